//! Feeds the entries of one process to the judge.

use crate::calls::{Lost, READ, Signatures, WRITE};
use crate::chaos::Liberties;
use crate::current_test::CurrentTest;
use crate::driver_code::DriverCode;
use crate::job::intake::Intake;
use crate::live::Observer;
use crate::parameters::{Parameter, Parameters};
use crate::regions::{Mappings, mapped_image};
use crate::stacks::Stacks;
use crate::svm::Allocations;
use crate::threads::{Open, Threads};
use crate::watchdog::Watchdog;
use crate::{Driver, Options};
use std::process::ExitStatus;
use tenure_judge::{Judge, Note, Returned};
use tenure_layer::python::Interpreter;
use tenure_layer::wire::{
    Body, Header, MAX_ERROR_CALLBACKS, MAX_WATCHED, Tag, UNRECORDED_CALLBACK,
};
use tenure_model::c::Returns;
use tenure_model::opencl::Tampering;
use tenure_model::{Class, Effect, Function, Kind, Operation, Param, Region, Rule, Type, Version};

/// Where the entries of every process go.
pub(crate) struct Sink<'a> {
    pub judge: &'a mut Judge,
    pub options: &'a Options,
    pub observer: Option<&'a mut dyn Observer>,
    pub stacks: Stacks,
    pub calls: u64,
    pub driver: Option<Driver>,
    pub provider: Option<Driver>,
    /// libfabric's entries, which wait for those of other processes.
    pub intake: Intake,
    /// Why some of the run could not be followed.
    pub gap: Option<String>,
    /// The processes that a signal from outside has ended, with that signal.
    pub killed: Vec<(String, ExitStatus)>,
    pub watchdog: Watchdog,
    pub liberties: Liberties,
    pub driver_may_have_failed: bool,
    pub has_asked_of_events: bool,
    signatures: Signatures,
    has_unrecorded_callback: bool,
    args: Vec<(Param, u64)>,
}

impl<'a> Sink<'a> {
    pub fn new(
        judge: &'a mut Judge,
        options: &'a Options,
        observer: Option<&'a mut dyn Observer>,
    ) -> Sink<'a> {
        let (stacks, signatures) = (Stacks::default(), Signatures::new());
        Sink {
            judge,
            options,
            observer,
            stacks,
            calls: 0,
            driver: None,
            provider: None,
            intake: Intake::new(),
            gap: None,
            killed: Vec::new(),
            watchdog: Watchdog::new(options.timeout),
            liberties: Liberties::default(),
            driver_may_have_failed: false,
            has_asked_of_events: false,
            signatures,
            has_unrecorded_callback: false,
            args: Vec::new(),
        }
    }
}

impl From<Lost> for String {
    fn from(lost: Lost) -> String {
        lost.to_string()
    }
}

#[derive(Default)]
pub(crate) struct Stream {
    pub threads: Threads,
    pub driver_code: DriverCode,
    pub test: CurrentTest,
    /// Its interpreter, and the address of the oldest thread's state.
    pub python: Option<(Interpreter, usize)>,
    svm: Allocations,
    mappings: Mappings,
    has_svm_atomics: bool,
    parameters: Parameters,
    /// Of the latest context.
    driver: Option<Driver>,
    /// Something other than polling has happened since this was last cleared.
    pub has_progressed: bool,
    /// What the process passed to `exit`.
    pub exit_code: Option<i32>,
    /// The threads that could have acted when chaos last supplied a flush, if that is known.
    pub active: Option<Vec<u32>>,
    /// Under chaos, the thread that has crashed, and the [`Owner`](tenure_layer::wire::Owner) of its stack.
    pub crashed: Option<(u32, u64)>,
}

impl Stream {
    /// An error says why the process cannot be followed any further.
    #[inline]
    pub fn feed(&mut self, header: Header, body: &[u64], sink: &mut Sink) -> Result<(), String> {
        let body = Body(body);
        match header.tag {
            Tag::Call => self.enter(header, body, sink),
            Tag::Return => self.leave(header, body, sink),
            _ => self.feed_other(header, body, sink),
        }
    }

    #[inline]
    fn enter(&mut self, header: Header, mut body: Body, sink: &mut Sink) -> Result<(), String> {
        sink.calls += 1;
        let signature = sink.signatures.get(header.row)?;
        if is_lookup(signature.function) {
            return Ok(());
        }
        let (function, stack) = (signature.function, body.word().ok_or(Lost::Malformed)?);
        sink.args.clear();
        let mut pending = sink.signatures.read_call(
            signature,
            body,
            &self.svm,
            &self.mappings,
            &mut sink.args,
        )?;
        if !function.is_extension() {
            forget_undelivered(&mut sink.args);
        }
        match function {
            Function::SetKernelArg => self.type_argument(&mut sink.args),
            Function::SetKernelArgSvmPointer | Function::SetKernelArgMemPointerIntel => {
                if let [(_, kernel), (_, index), _, (Param::Access, access)] = &mut sink.args[..]
                    && self.parameters.get(*kernel, *index) == Parameter::ReadOnly
                {
                    *access = READ;
                }
            }
            Function::EnqueueUnmapMemObject => {
                let pointer = sink.args.iter().find(|&&(param, _)| param == Param::Mapping);
                pointer.into_iter().for_each(|&(_, start)| self.mappings.unmap(start));
            }
            _ if function.operation() == Operation::SvmFree || function.has(Effect::Frees) => {
                self.free_svm(function, &mut sink.args)
            }
            _ if function.makes() == Some(Kind::Context) => note_unrecorded_callback(sink)?,
            _ if function.makes() == Some(Kind::Queue) => {
                pending.lacks_svm = sink.args.iter().any(|&(_, word)| self.svm.lacks_support(word));
            }
            _ => {}
        }
        if pending.has_atomics && !std::mem::replace(&mut self.has_svm_atomics, true) {
            sink.judge.note(Note::SvmAtomics)?;
        }
        self.has_progressed |= function != Function::GetEventInfo;
        sink.has_asked_of_events |= function == Function::GetEventInfo;

        let first = sink.args.first().copied();
        let on = self.threads.enter(header.thread, |on| Open::Call {
            on,
            function,
            stack,
            first,
            pending,
        });
        sink.judge.enter(on, stack, function, &sink.args)
    }

    fn free_svm(&mut self, function: Function, args: &mut [(Param, u64)]) {
        // Where there is no SVM, the standard's own frees ignore their pointers, whatever they are.
        let is_ignored = !function.is_extension()
            && args.first().is_some_and(|&(_, owner)| self.svm.lacks_support(owner));
        // A function that the program gives is called in place of freeing, and may take host memory.
        let is_left_to_program =
            args.iter().any(|&(param, word)| param == Param::Notify && word != 0);
        for (param, start) in args {
            if !matches!(param, Param::Svm | Param::Pointers) {
                continue;
            }
            if (is_ignored || is_left_to_program) && self.svm.live(*start).is_none() {
                *start = 0;
            }
            if !is_left_to_program {
                self.svm.free(*start);
            }
        }
    }

    #[inline]
    fn type_argument(&self, args: &mut Vec<(Param, u64)>) {
        let [(_, kernel), (_, index), (_, value @ 1..)] = &mut args[..] else { return };
        match self.parameters.get(*kernel, *index) {
            Parameter::Object => args.extend([(Param::IsObject, 1), (Param::Access, WRITE)]),
            Parameter::ReadOnly => args.extend([(Param::IsObject, 1), (Param::Access, READ)]),
            Parameter::Number => *value = 0,
            Parameter::Unknown => args.push((Param::Access, WRITE)),
        }
    }

    #[inline]
    fn leave(&mut self, header: Header, body: Body, sink: &mut Sink) -> Result<(), String> {
        let signature = sink.signatures.get(header.row)?;
        if is_lookup(signature.function) {
            return Ok(());
        }
        let thread = self.threads.get(header.thread);
        let Some(Open::Call { on, function, stack, first, pending }) = thread.open.pop() else {
            return Err(Lost::Jumped.into());
        };
        if function != signature.function {
            return Err(Lost::Jumped.into());
        }
        self.has_progressed |= function != Function::GetEventInfo;

        let (returned, further) =
            signature.read_return(pending, body.clone(), &mut self.svm).ok_or(Lost::Malformed)?;
        sink.judge.leave(on, returned)?;
        match (function.makes(), body.0) {
            (Some(Kind::Queue), &[_, queue]) => self.svm.note_support(queue, !pending.lacks_svm),
            (Some(Kind::Mapping), &[0, start, _event, ref rest @ ..]) => {
                let run = Region::run(start, pending.mapped_size.unwrap_or(1));
                let region @ Region { width, rows, slices, .. } =
                    mapped_image(Body(rest)).unwrap_or(run);
                self.mappings.map(region);
                sink.judge
                    .set_size(start, width.saturating_mul(u64::from(rows) * u64::from(slices)));
            }
            (Some(Kind::Svm), &[_, start, ..]) => {
                sink.judge.set_size(start, pending.svm_size.unwrap_or(0))
            }
            (Some(Kind::Program), &[_, program]) => self.parameters.forget_program(program),
            _ => {}
        }
        if function.has(Effect::Untracked) && body.0.first() == Some(&0) {
            sink.judge.note(Note::Extension { name: function.name().to_owned() })?;
        }
        // To the judge a call makes one thing. Those that make several take at most one handle.
        for &handle in further {
            sink.judge.enter(on, stack, function, first.as_slice())?;
            sink.judge.leave(on, Returned::new(0).handle(handle))?;
        }
        if on != thread.current() {
            sink.judge.exit(on)?;
        }
        Ok(())
    }

    fn feed_other(
        &mut self,
        header: Header,
        mut body: Body,
        sink: &mut Sink,
    ) -> Result<(), String> {
        let mut word = || body.word().ok_or(Lost::Malformed);
        match header.tag {
            Tag::Callback => {
                let (number, function, handle, status) = (word()?, word()?, word()?, word().ok());
                let thread = self.threads.get(header.thread);
                let on = thread.current();
                thread.open.push(Open::Callback { on, number, function });
                self.has_progressed = true;
                sink.judge.begin_callback(on, number, handle, status.map(|status| status as i32))
            }
            Tag::CallbackReturn => {
                self.has_progressed = true;
                match self.threads.get(header.thread).open.pop() {
                    Some(Open::Callback { on, number, .. }) if number == word()? => {
                        sink.judge.end_callback(on, number)
                    }
                    _ => Err(Lost::Jumped.into()),
                }
            }
            Tag::Stack => Ok(sink.stacks.add(body).ok_or(Lost::Malformed)?),
            Tag::Interpreter => {
                let words = [word()?, word()?, word()?].map(|word| word as usize);
                self.python = Interpreter::new(words).zip(Some(word()? as usize));
                Ok(())
            }
            Tag::Driver => self.read_driver(header, body, sink),
            Tag::Source => {
                let program = word()?;
                self.parameters.add_source(program, body.text().ok_or(Lost::Malformed)?);
                Ok(())
            }
            Tag::Kernel => {
                let (kernel, program) = (word()?, word()?);
                self.parameters.add_kernel(kernel, program, &text(&mut body)?);
                Ok(())
            }
            Tag::Native => {
                self.has_progressed = true;
                sink.judge.note(Note::Native { id: word()? })
            }
            Tag::NativeReturn => {
                self.has_progressed = true;
                sink.judge.note(Note::NativeReturn { id: word()? })
            }
            Tag::Changed | Tag::Unmapped => {
                let tampering =
                    if header.tag == Tag::Changed { Tampering::Changed } else { Tampering::Freed };
                let thread = self.threads.get(header.thread).current();
                sink.judge.note(Note::Lent { thread, loan: word()?, tampering })
            }
            Tag::Unwatched => {
                let why = match word()? {
                    0 => format!(
                        "more than {MAX_WATCHED} commands had the program's memory at one time"
                    ),
                    error => {
                        let error = std::io::Error::from_raw_os_error(error as i32);
                        format!("the layer could not call process_vm_readv: {error}")
                    }
                };
                sink.judge.note(Note::Unchecked { what: Rule::HostInUse.to_string(), why })
            }
            Tag::Threads => sink.judge.note(Note::Threads { others: word()? != 0 }),
            Tag::Test => self.test.update(&text(&mut body)?, sink.judge),
            Tag::Checkpoint => Ok(()),
            Tag::Liberty => Ok(sink.liberties.add(body)?),
            Tag::Withheld => {
                let (thread, alone) =
                    (self.threads.get(header.thread).current(), self.was_alone(header.thread));
                sink.judge.note(Note::Withheld { thread, ms: word()?, alone })?;
                match self.active.as_deref() {
                    Some([]) => sink.judge.note(Note::Awaited { thread: 0, sure: true }),
                    _ => Ok(()),
                }
            }
            Tag::Awaited => {
                let sure = word()? != 0 && self.was_alone(header.thread);
                sink.judge
                    .note(Note::Awaited { thread: self.threads.get(header.thread).current(), sure })
            }
            Tag::GaveWay => sink.judge.note(Note::Unchecked {
                what: "late commands".to_owned(),
                why:
                    "chaos stopped holding them, as it could not follow one of the program's calls"
                        .to_owned(),
            }),
            Tag::Crashed => {
                self.crashed.get_or_insert((header.thread, word()?));
                Ok(())
            }
            Tag::Jumped => Err(Lost::Jumped.into()),
            Tag::Extension => sink.judge.note(Note::Extension { name: text(&mut body)? }),
            Tag::ThreadExit => match self.threads.remove(header.thread) {
                Some(thread) if thread.open.is_empty() => sink.judge.exit(thread.number),
                Some(_) => Err(Lost::Jumped.into()),
                None => Ok(()),
            },
            Tag::Exit => {
                self.exit_code = Some(word()? as i32);
                Ok(())
            }
            Tag::Call | Tag::Return | Tag::Fabric => unreachable!("these are taken before"),
        }
    }

    /// MPI's libraries list OpenCL's devices, and do no more with it.
    pub fn has_made_context(&self) -> bool {
        self.driver.is_some()
    }

    fn was_alone(&self, thread: u32) -> bool {
        self.active.as_ref().is_some_and(|active| active.iter().all(|&other| other == thread))
    }

    fn read_driver(
        &mut self,
        header: Header,
        mut body: Body,
        sink: &mut Sink,
    ) -> Result<(), String> {
        const FINE_GRAIN_SYSTEM: u64 = 1 << 2;
        let context = body.word().ok_or(Lost::Malformed)?;
        self.driver_code.add(body.word().ok_or(Lost::Malformed)?);
        let devices = body.list().ok_or(Lost::Malformed)?.unwrap_or_default();
        let capabilities = body.list().ok_or(Lost::Malformed)?.unwrap_or_default();
        for (&device, &svm) in devices.iter().zip(capabilities) {
            self.svm.note_support(device, svm != 0);
            self.svm.is_system_wide |= svm & FINE_GRAIN_SYSTEM != 0;
        }
        self.svm.note_support(context, capabilities.iter().any(|&svm| svm != 0));
        let name = text(&mut body)?;
        let mut stated = || text(&mut body).map(|stated| Version::stated_in(&stated));
        // The model's oldest version also serves for 1.0, and for a driver that does not say.
        let opencl = stated()?.min(stated()?).unwrap_or(Version::V1_1);
        let version = text(&mut body)?;
        let driver = Driver { name, version, opencl };
        if self.driver.replace(driver.clone()).as_ref() != Some(&driver) {
            sink.judge.note(Note::Driver { version: opencl, name: driver.name.clone() })?;
        }
        sink.driver.get_or_insert(driver);

        // A context that was made from a device type has devices that no call has handed out.
        let thread = self.threads.get(header.thread);
        let is_from_type =
            sink.signatures.get(header.row)?.function == Function::CreateContextFromType;
        if is_from_type && !matches!(thread.open.last(), Some(Open::Call { .. })) {
            for &device in devices {
                sink.judge.enter(thread.current(), 0, Function::GetDeviceIDs, &[])?;
                sink.judge.leave(thread.current(), Returned::new(0).handle(device))?;
            }
        }
        Ok(())
    }
}

/// The layer has only so many trampolines for error callbacks.
fn note_unrecorded_callback(sink: &mut Sink) -> Result<(), String> {
    let unrecorded = (Param::Notify, UNRECORDED_CALLBACK);
    let Some(at) = sink.args.iter().position(|&arg| arg == unrecorded) else { return Ok(()) };
    sink.args.remove(at);
    if std::mem::replace(&mut sink.has_unrecorded_callback, true) {
        return Ok(());
    }
    let why =
        format!("a process made more than {MAX_ERROR_CALLBACKS} contexts with error callbacks");
    sink.judge.note(Note::Unchecked { what: Rule::NoErrorAfterDestructor.to_string(), why })
}

/// A loader finds the driver through a call's first handle. If that is NULL no driver gets the call,
/// so its other handles can do no harm, whatever they are.
#[inline]
fn forget_undelivered(args: &mut [(Param, u64)]) {
    let is_object =
        |param: Param| matches!(param.ty(), Type::Handle(class) if class != Class::Platform);
    if let [(first, 0), rest @ ..] = args
        && is_object(*first)
    {
        let is_handle =
            |ty| matches!(ty, Type::Handle(_) | Type::Handles(_) | Type::KernelArgument);
        rest.iter_mut().filter(|(param, _)| is_handle(param.ty())).for_each(|(_, word)| *word = 0);
    }
}

/// Looking up a function touches no object, so the judge does not hear of it.
#[inline]
fn is_lookup(function: Function) -> bool {
    function.returns() == Returns::Function
}

fn text(body: &mut Body) -> Result<String, Lost> {
    Ok(String::from_utf8_lossy(&body.text().ok_or(Lost::Malformed)?).trim().to_owned())
}
