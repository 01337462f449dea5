//! Turns the words of a call's entry and return into what the judge takes.

use crate::svm::Allocations;
use foldhash::HashMap;
use tenure_judge::Returned;
use tenure_layer::table::{Arg, Returns, SLOTS, Slot, TABLE};
use tenure_layer::wire::{Body, Gap, MAX_LIST};
use tenure_model::{Function, Info, Param};

const OUT_OF_ORDER: u64 = 1;
const ON_DEVICE: u64 = 1 << 2;
const QUEUE_PROPERTIES: u64 = 0x1093;
const USE_HOST_PTR: u64 = 1 << 3;
const SVM_ATOMICS: u64 = 1 << 11;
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

/// A row of the layer's table, in the model's terms.
pub(crate) struct Signature {
    pub function: Function,
    returns: Returns,
    /// The arguments that the entry has, each with its parameter if the table names one.
    inputs: Vec<(Arg, Option<Param>)>,
    outputs: Vec<Arg>,
}

pub(crate) struct Signatures {
    by_slot: Vec<Option<Signature>>,
    queries: HashMap<(Function, u32), Info>,
}

/// What a return needs to know of its call.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pending {
    query: Option<Info>,
    svm_size: Option<u64>,
    /// It allocates SVM through which a running kernel can signal to the host.
    pub has_atomics: bool,
    /// It makes a queue on a device that has no SVM.
    pub lacks_svm: bool,
    /// The program frees SVM with a function of its own, which the layer does not see.
    pub has_free_function: bool,
}

impl Signatures {
    pub fn new() -> Signatures {
        let row = |index| TABLE.iter().find(|slot| usize::from(slot.index) == index);
        let by_slot: Vec<_> = (0..SLOTS).map(|index| Signature::of(row(index)?)).collect();
        let queries = (by_slot.iter().flatten())
            .filter(|it| it.inputs.contains(&(Arg::Query, None)))
            .flat_map(|it| it.function.infos().map(|info| (it.function, info)))
            // Its answer is a thread, which the layer cannot number, and the other's is text.
            .filter(|(_, info)| !matches!(info, Info::QueueThread | Info::PlatformProfile))
            .map(|(function, info)| ((function, tenure_drivers::query_number(info)), info))
            .collect();
        Signatures { by_slot, queries }
    }

    /// There is none for a function that the judge has no use for.
    #[inline]
    pub fn get(&self, slot: u8) -> Option<&Signature> {
        self.by_slot.get(usize::from(slot))?.as_ref()
    }

    /// Puts a call's arguments in `args`.
    #[inline]
    pub fn read_call(
        &self,
        signature: &Signature,
        mut body: Body,
        svm: &Allocations,
        args: &mut Vec<(Param, u64)>,
    ) -> Result<Pending, Lost> {
        let (mut pending, mut uses_host_memory) = (Pending::default(), false);
        let flag = |param, is_set: bool| is_set.then_some((param, 1));
        for &(role, param) in &signature.inputs {
            // By far the commonest, so it does not wait its turn.
            if let (Arg::Handle(_), Some(param)) = (role, param) {
                args.push((param, body.word().ok_or(Lost::Malformed)?));
                continue;
            }
            if let Arg::List(_) | Arg::QueueProperties = role {
                read_list(param, body.list().ok_or(Lost::Malformed)?, svm, args)?;
                continue;
            }
            let word = body.word().ok_or(Lost::Malformed)?;
            let named = |value| param.map(|param| (param, value));
            let argument = match role {
                Arg::Number(_) => named(word as i32 as u64),
                // A kernel's argument must still count as set.
                Arg::SvmPointer(_) if signature.function == Function::SetKernelArgSvmPointer => {
                    named(svm.required(word).unwrap_or(0))
                }
                Arg::SvmPointer(_) => svm.required(word).and_then(named),
                Arg::AnyPointer => svm.live(word).map(|start| (Param::Regions, start)),
                Arg::HostPointer if !uses_host_memory => None,
                Arg::HostPointer => svm.live(word).map(|start| (Param::Svm, start)),
                Arg::Blocking => flag(Param::Blocking, word as u32 != 0),
                Arg::QueueFlags => flag(Param::OutOfOrder, word & OUT_OF_ORDER != 0),
                Arg::EventOut => flag(Param::WantEvent, word != 0),
                Arg::ImageDescription => (word != 0).then_some((Param::Buffer, word)),
                Arg::ArgumentValue => Some((Param::Value, word)),
                Arg::Notify(_) => Some((Param::Notify, word)),
                Arg::NativeFunction => (word != 0).then_some((Param::Notify, word)),
                Arg::Answer => {
                    let size = |info: Info| if info.handle_class().is_some() { 8 } else { 4 };
                    pending.query.take_if(|info| word < size(*info));
                    pending.query.map(|info| (Param::Info, info as u64))
                }
                _ => None,
            };
            args.extend(argument);
            match role {
                Arg::MemoryFlags => uses_host_memory = word & USE_HOST_PTR != 0,
                Arg::SvmFlags => pending.has_atomics = word & SVM_ATOMICS != 0,
                Arg::SvmSize => pending.svm_size = Some(word),
                Arg::Query => {
                    pending.query = self.queries.get(&(signature.function, word as u32)).copied()
                }
                Arg::FreeFunction if word != 0 => {
                    args.retain(|&(param, _)| param != Param::Pointers);
                    pending.has_free_function = true;
                }
                _ => {}
            }
        }
        Ok(pending)
    }
}

fn read_list(
    param: Option<Param>,
    list: Result<&[u64], Gap>,
    svm: &Allocations,
    args: &mut Vec<(Param, u64)>,
) -> Result<(), Lost> {
    match (param, list) {
        (_, Err(Gap::Absent)) | (None, Err(_)) => {}
        (_, Err(Gap::TooLong)) => return Err(Lost::ListTooLong),
        (Some(param), Err(Gap::Unreadable)) => args.push((param, GARBAGE)),
        (Some(Param::Regions), Ok(addresses)) => {
            let starts = addresses.iter().filter_map(|&address| svm.required(address));
            args.extend(starts.map(|start| (Param::Regions, start)));
        }
        (Some(param), Ok(handles)) => args.extend(handles.iter().map(|&handle| (param, handle))),
        (None, Ok(properties)) => {
            let flags = properties.chunks_exact(2).find(|pair| pair[0] == QUEUE_PROPERTIES);
            let flags = flags.map_or(0, |pair| pair[1]);
            args.extend((flags & OUT_OF_ORDER != 0).then_some((Param::OutOfOrder, 1)));
            // A device's default queue is handed out again and again, and commands go unseen.
            args.extend((flags & ON_DEVICE != 0).then_some((Param::Unseen, 1)));
        }
    }
    Ok(())
}

impl Signature {
    fn of(slot: &Slot) -> Option<Signature> {
        let param = |role| match role {
            Arg::Handle(name) | Arg::List(name) | Arg::Number(name) | Arg::SvmPointer(name) => {
                Some(Param::from_name(name).expect("the layer's table names real parameters"))
            }
            _ => None,
        };
        let roles = || slot.args.iter().copied();
        let is_input = |role: &Arg| !matches!(role, Arg::X | Arg::Products | Arg::CodeOut);
        let is_output = |role: &Arg| matches!(role, Arg::Answer | Arg::Products | Arg::EventOut);
        Some(Signature {
            function: Function::recorded(slot.name)?,
            returns: slot.returns,
            inputs: roles().filter(is_input).map(|role| (role, param(role))).collect(),
            outputs: roles().filter(is_output).collect(),
        })
    }

    /// What a call returned, and any handles beyond the first that it made.
    #[inline]
    pub fn read_return<'a>(
        &self,
        pending: Pending,
        mut body: Body<'a>,
        svm: &mut Allocations,
    ) -> Option<(Returned, &'a [u64])> {
        let code = body.word()? as i32;
        let (mut returned, mut further) = (Returned::new(code), &[][..]);
        let result = if self.returns == Returns::Code { 0 } else { body.word()? };
        if result != 0 && self.returns == Returns::Pointer {
            returned = returned.handle(result);
            if let Some(size) = pending.svm_size {
                svm.allocate(result, size);
            }
        }
        for role in &self.outputs {
            if matches!(role, Arg::Products) {
                if let Ok([first, rest @ ..]) = body.list()? {
                    (returned, further) = (returned.handle(*first), rest);
                }
                continue;
            }
            let word = body.word()?;
            returned = match (role, pending.query.filter(|_| code == 0)) {
                (Arg::EventOut, _) if word != 0 => returned.event(word),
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

    #[test]
    fn the_judge_knows_every_function_and_parameter_that_the_layer_records() {
        let signatures = Signatures::new();
        let is_exempt = |slot: &Slot| {
            slot.returns == Returns::Function
                || slot.name.contains("D3D")
                || slot.name.contains("DX9")
        };
        for slot in TABLE.iter().filter(|slot| !is_exempt(slot)) {
            let signature = signatures.get(slot.index).unwrap_or_else(|| panic!("{}", slot.name));
            let known: Vec<_> = signature.function.recorded_params().collect();
            for param in signature.inputs.iter().filter_map(|&(_, param)| param) {
                assert!(known.contains(&param), "{} has no {param}", slot.name);
            }
        }
    }
}
