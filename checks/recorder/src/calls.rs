//! Turns the words of a call's entry and return into what the judge takes.

use crate::regions::{Mappings, Regions};
use crate::svm::Allocations;
use foldhash::HashMap;
use tenure_judge::Returned;
use tenure_layer::table::{Capture, ROWS, Row};
use tenure_layer::wire::{Body, Gap, MAX_LIST};
use tenure_model::c::{Need, Operand, Returns, Role};
use tenure_model::{Function, Info, Kind, Operation, Param};

const OUT_OF_ORDER: u64 = 1;
const ON_DEVICE: u64 = 1 << 2;
const QUEUE_PROPERTIES: u64 = 0x1093;
const USE_HOST_PTR: u64 = 1 << 3;
const READ_ONLY: u64 = 1 << 2;
const FINE_GRAINED: u64 = 1 << 10;
/// `CL_MAP_WRITE` and `CL_MAP_WRITE_INVALIDATE_REGION`.
const MAP_FOR_WRITING: u64 = 1 << 1 | 1 << 2;
/// The values of `access`.
pub(crate) const READ: u64 = 0;
pub(crate) const WRITE: u64 = 1;
const SVM_ATOMICS: u64 = 1 << 11;
/// The settings of `clSetKernelExecInfo` that list pointers: SVM's and USM's.
const SVM_POINTERS: u32 = 0x11b6;
const USM_POINTERS: u32 = 0x4203;
/// Stands for the handles of a list that cannot be read.
const GARBAGE: u64 = u64::MAX;

/// Why a process cannot be followed any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lost {
    Malformed,
    ListTooLong,
    /// The program left a call or callback without returning from it.
    Jumped,
}

impl std::fmt::Display for Lost {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Lost::Malformed => f.write_str("it wrote over the layer's memory"),
            Lost::ListTooLong => write!(f, "it passed a list of more than {MAX_LIST} handles"),
            Lost::Jumped => f.write_str("it left a call or callback by a jump or an exception"),
        }
    }
}

/// What the entries for one function hold.
pub(crate) struct Signature {
    pub function: Function,
    inputs: Vec<Input>,
    outputs: Vec<Role>,
    operands: Vec<Operand>,
}

#[derive(Clone, Copy)]
struct Input {
    role: Role,
    is_list: bool,
    /// NULL means that the argument is not given, and is no invalid handle.
    may_be_null: bool,
}

pub(crate) struct Signatures {
    by_row: Vec<Signature>,
    queries: HashMap<(Function, u32), Info>,
}

/// What a return needs to know of its call.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pending {
    query: Option<Info>,
    pub svm_size: Option<u64>,
    /// How many bytes of a buffer it maps.
    pub mapped_size: Option<u64>,
    /// It allocates SVM through which a running kernel can signal to the host.
    pub has_atomics: bool,
    /// It makes a queue on a device that has no SVM.
    pub lacks_svm: bool,
}

impl Signatures {
    pub fn new() -> Signatures {
        let by_row: Vec<_> = Function::TABLE.iter().zip(ROWS).map(Signature::new).collect();
        let queries = (by_row.iter().map(|signature| signature.function))
            .flat_map(|function| function.infos().map(move |info| (function, info)))
            // The layer can neither number the thread that the one gives nor copy the other's text.
            .filter(|(_, info)| !matches!(info, Info::QueueThread | Info::PlatformProfile))
            .map(|(function, info)| ((function, info.number()), info))
            .collect();
        Signatures { by_row, queries }
    }

    #[inline]
    pub fn get(&self, row: u16) -> Result<&Signature, Lost> {
        self.by_row.get(usize::from(row)).ok_or(Lost::Malformed)
    }

    /// Puts a call's arguments in `args`.
    #[inline]
    pub fn read_call(
        &self,
        signature: &Signature,
        mut body: Body,
        svm: &Allocations,
        mappings: &Mappings,
        args: &mut Vec<(Param, u64)>,
    ) -> Result<Pending, Lost> {
        let (function, mut pending) = (signature.function, Pending::default());
        let (mut uses_host_memory, mut setting) = (false, 0);
        for &Input { role, is_list, may_be_null } in &signature.inputs {
            if is_list {
                read_list(role, setting, body.list().ok_or(Lost::Malformed)?, svm, args)?;
                continue;
            }
            let word = body.word().ok_or(Lost::Malformed)?;
            // By far the commonest role, so it is tested first.
            if let Role::Handle(param) = role {
                args.extend((word != 0 || !may_be_null).then_some((param, word)));
                continue;
            }
            match role {
                Role::MemoryFlags | Role::ImageFlags | Role::SubBufferFlags => {
                    uses_host_memory = word & USE_HOST_PTR != 0;
                    args.extend((word & READ_ONLY != 0).then_some((Param::Access, READ)));
                }
                Role::MapFlags => {
                    args.push((
                        Param::Access,
                        if word & MAP_FOR_WRITING == 0 { READ } else { WRITE },
                    ));
                }
                Role::SvmFlags => {
                    pending.has_atomics = word & SVM_ATOMICS != 0;
                    args.extend((word & FINE_GRAINED != 0).then_some((Param::FineGrained, 1)));
                }
                Role::SvmSize => {
                    pending.svm_size = Some(word);
                    // Intel's unified memory has no maps.
                    args.extend(function.is_extension().then_some((Param::FineGrained, 1)));
                }
                Role::SvmPointer(param) if function == Function::EnqueueSvmUnmap => {
                    args.extend(svm.required(word).map(|start| (param, start)));
                    let bytes = svm.live(word).into_iter().flat_map(|start| [word - start, 0]);
                    args.extend(bytes.map(|number| (Param::Bytes, number)));
                }
                Role::SvmPointer(_) | Role::AnyPointer
                    if function.operation() == Operation::SetArgument =>
                {
                    args.extend(role.param().zip(value(function, role, word, svm)));
                    args.extend((word != 0).then_some((Param::Access, WRITE)));
                }
                Role::ExecInfoName => setting = word as u32,
                Role::Query => pending.query = self.queries.get(&(function, word as u32)).copied(),
                Role::Answer => {
                    let size = |info: Info| if info.handle_class().is_some() { 8 } else { 4 };
                    pending.query.take_if(|info| word < size(*info));
                    args.extend(pending.query.map(|info| (Param::Info, info as u64)));
                }
                Role::HostPointer if !uses_host_memory => {}
                _ => args.extend(role.param().zip(value(function, role, word, svm))),
            }
        }
        Regions { function, operands: &signature.operands, svm, mappings }.read(body, args)?;
        if let (Function::EnqueueMapBuffer, &[.., (Param::Bytes, size)]) = (function, &args[..]) {
            pending.mapped_size = Some(size);
        }
        Ok(pending)
    }
}

/// What the judge is given for an argument of one word, if anything.
#[inline]
fn value(function: Function, role: Role, word: u64, svm: &Allocations) -> Option<u64> {
    let flag = |is_set: bool| is_set.then_some(1);
    match role {
        Role::Number(_) => Some(word as i32 as u64),
        // A kernel's argument counts as set even if it lies in no allocation.
        Role::AnyPointer => svm.live(word).or(Some(0)),
        Role::SvmPointer(_) if function.operation() == Operation::SetArgument => {
            svm.required(word).or(Some(0))
        }
        Role::SvmPointer(_) => svm.required(word),
        Role::NthPointer(_) | Role::HostPointer => svm.live(word),
        Role::Blocking => flag(word as u32 != 0),
        Role::QueueFlags => flag(word & OUT_OF_ORDER != 0),
        Role::EventOut => flag(word != 0),
        Role::ImageDescription | Role::NativeFunction => (word != 0).then_some(word),
        _ => Some(word),
    }
}

/// `setting` is the name of the value that `clSetKernelExecInfo` sets.
fn read_list(
    role: Role,
    setting: u32,
    list: Result<&[u64], Gap>,
    svm: &Allocations,
    args: &mut Vec<(Param, u64)>,
) -> Result<(), Lost> {
    let Some(param) = role.param() else { return Ok(()) };
    let allocation = |&address: &u64| match setting {
        USM_POINTERS => svm.live(address),
        _ => svm.required(address),
    };
    let regions = |addresses: &[u64]| -> Vec<_> {
        addresses.iter().filter_map(allocation).map(|start| (param, start)).collect()
    };
    match (role, list) {
        (Role::QueueProperties, list) => {
            let mut pairs = list.unwrap_or_default().chunks_exact(2);
            let flags = pairs.find(|pair| pair[0] == QUEUE_PROPERTIES).map_or(0, |pair| pair[1]);
            args.extend((flags & OUT_OF_ORDER != 0).then_some((param, 1)));
            // A device's default queue is handed out again and again, and commands go unseen.
            args.extend((flags & ON_DEVICE != 0).then_some((Param::Unseen, 1)));
        }
        (Role::ExecInfo, _) if !matches!(setting, SVM_POINTERS | USM_POINTERS) => {}
        (_, Err(Gap::TooLong)) => return Err(Lost::ListTooLong),
        (_, Err(Gap::Unreadable)) => args.push((param, GARBAGE)),
        // An empty list replaces the one before, so it must differ from no list.
        (Role::ExecInfo, list) => match regions(list.unwrap_or_default()) {
            regions if regions.is_empty() => args.push((param, 0)),
            regions => args.extend(regions.into_iter().chain([(Param::Access, WRITE)])),
        },
        (_, Err(Gap::Absent)) => {}
        (Role::List(Param::Regions), Ok(addresses)) => args.extend(regions(addresses)),
        (Role::Queues, Ok(queues)) => {
            args.extend(queues.first().map(|&queue| (param, queue)));
            // To the model, a command runs on one queue.
            args.extend((queues.len() > 1).then_some((Param::Unseen, 1)));
        }
        (_, Ok(handles)) => args.extend(handles.iter().map(|&handle| (param, handle))),
    }
    Ok(())
}

impl Signature {
    fn new((&function, row): (&Function, &Row)) -> Signature {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (arg, &capture) in function.args().iter().zip(row.args) {
            let is_list =
                matches!(capture, Capture::Handles | Capture::Bytes | Capture::Properties);
            // Only a scenario may leave out a queue's device.
            let may_be_null = arg.need == Need::Optional && function.makes() != Some(Kind::Queue);
            if !matches!(capture, Capture::Skip | Capture::Products | Capture::CodeOut) {
                inputs.push(Input { role: arg.role, is_list, may_be_null });
            }
            if matches!(capture, Capture::Answer | Capture::Products | Capture::EventOut) {
                outputs.push(arg.role);
            }
        }
        Signature { function, inputs, outputs, operands: function.operands().collect() }
    }

    /// What a call returned, and any handles beyond the first that it made.
    #[inline]
    pub fn read_return<'a>(
        &self,
        pending: Pending,
        mut body: Body<'a>,
        svm: &mut Allocations,
    ) -> Option<(Returned, &'a [u64])> {
        let (code, returns) = (body.word()? as i32, self.function.returns());
        let (mut returned, mut further) = (Returned::new(code), &[][..]);
        let result = if returns == Returns::Code { 0 } else { body.word()? };
        if result != 0 && returns == Returns::Pointer {
            returned = returned.handle(result);
            if let Some(size) = pending.svm_size {
                svm.allocate(result, size);
            }
        }
        for role in &self.outputs {
            if matches!(role, Role::Products) {
                if let Ok([first, rest @ ..]) = body.list()? {
                    (returned, further) = (returned.handle(*first), rest);
                }
                continue;
            }
            let word = body.word()?;
            returned = match (role, pending.query.filter(|_| code == 0)) {
                (Role::EventOut, _) if word != 0 => returned.event(word),
                (_, Some(info)) if info.handle_class().is_none() => returned.value(word as i32),
                (_, Some(_)) if word != 0 => returned.handle(word),
                _ => returned,
            };
        }
        Some((returned, further))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arguments that are read from an entry with this body. SVM is allocated at 100.
    fn read(function: Function, body: &[u64]) -> Vec<(Param, u64)> {
        let (signatures, mut svm, mut args) = (Signatures::new(), Allocations::default(), vec![]);
        svm.allocate(100, 50);
        let signature = signatures.get(function as u16).unwrap();
        signatures.read_call(signature, Body(body), &svm, &Mappings::default(), &mut args).unwrap();
        args
    }

    #[test]
    fn only_a_list_of_pointers_among_a_kernels_settings_names_allocations() {
        let set = |name: u32, list: &[u64]| {
            let body = [&[8, name.into(), list.len() as u64], list].concat();
            read(Function::SetKernelExecInfo, &body).split_off(1)
        };
        assert_eq!(set(SVM_POINTERS, &[120]), [(Param::Regions, 100), (Param::Access, WRITE)]);
        assert_eq!(set(USM_POINTERS, &[7, 149]), [(Param::Regions, 100), (Param::Access, WRITE)]);
        assert_eq!(set(SVM_POINTERS, &[]), [(Param::Regions, 0)]);
        assert_eq!(set(SVM_POINTERS + 1, &[120]), []);
    }

    #[test]
    fn a_command_buffer_has_one_queue_or_is_not_followed() {
        let create = |body| read(Function::CreateCommandBufferKhr, body);
        assert_eq!(create(&[1, 8]), [(Param::Queue, 8)]);
        assert_eq!(create(&[2, 8, 16]), [(Param::Queue, 8), (Param::Unseen, 1)]);
        let barrier = read(Function::CommandBarrierWithWaitListKhr, &[24, 0]);
        assert_eq!(barrier, [(Param::CommandBuffer, 24)]);
    }
}
