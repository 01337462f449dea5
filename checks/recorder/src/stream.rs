//! Feeds the entries of one process to the judge.

use crate::Driver;
use crate::calls::{Lost, Pending, Signatures};
use crate::quiet::Occupation;
use crate::stacks::Stacks;
use crate::svm::Allocations;
use foldhash::HashMap;
use tenure_judge::{Note, ProgramJudge, Returned};
use tenure_layer::wire::{Body, Header, Tag};
use tenure_model::{Function, Param, Version};

/// Where the entries of every process go.
pub(crate) struct Sink<'a> {
    pub judge: &'a mut ProgramJudge,
    pub stacks: Stacks,
    pub calls: u64,
    pub driver: Option<Driver>,
    /// Why some of the run could not be followed.
    pub gap: Option<String>,
    signatures: Signatures,
    args: Vec<(Param, u64)>,
}

impl<'a> Sink<'a> {
    pub fn new(judge: &'a mut ProgramJudge) -> Sink<'a> {
        let (stacks, signatures) = (Stacks::default(), Signatures::new());
        Sink { judge, stacks, calls: 0, driver: None, gap: None, signatures, args: Vec::new() }
    }
}

impl From<Lost> for String {
    fn from(lost: Lost) -> String {
        lost.to_string()
    }
}

/// A call or callback in progress, with the number of the thread that the judge sees it on.
#[derive(Clone, Copy)]
enum Open {
    Call { on: u64, function: Function, stack: u64, first: Option<(Param, u64)>, pending: Pending },
    Callback { on: u64, number: u64 },
}

struct Thread {
    number: u64,
    /// It has made a call outside any callback.
    is_programs: bool,
    open: Vec<Open>,
}

impl Thread {
    fn current(&self) -> u64 {
        match self.open.last() {
            Some(Open::Call { on, .. } | Open::Callback { on, .. }) => *on,
            None => self.number,
        }
    }

    fn call(&self) -> Option<Function> {
        self.open.iter().rev().find_map(|open| match open {
            Open::Call { function, .. } => Some(*function),
            Open::Callback { .. } => None,
        })
    }
}

#[derive(Default)]
pub(crate) struct Stream {
    /// By the kernel's number. The judge's count from 1, in order of appearance.
    threads: HashMap<u32, Thread>,
    numbered: u64,
    svm: Allocations,
    /// Of the latest context.
    driver: Option<Driver>,
    /// Something other than polling has happened since this was last cleared.
    pub has_progressed: bool,
    /// What the process passed to `exit`.
    pub exit_code: Option<i32>,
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
        let Some(signature) = sink.signatures.get(header.slot) else { return Ok(()) };
        let (function, stack) = (signature.function, body.word().ok_or(Lost::Malformed)?);
        sink.args.clear();
        let pending = sink.signatures.read_call(signature, body, &self.svm, &mut sink.args)?;
        if let Function::SvmFree | Function::EnqueueSvmFree = function {
            let is_freed =
                |(param, _): &&(Param, u64)| matches!(param, Param::Svm | Param::Pointers);
            sink.args.iter().filter(is_freed).for_each(|&(_, start)| self.svm.free(start));
        }
        if pending.has_free_function {
            sink.judge.note(Note::Extension { name: function.name().to_owned() })?;
        }
        self.has_progressed |= function != Function::GetEventInfo;

        let thread = thread(&mut self.threads, &mut self.numbered, header.thread);
        thread.is_programs |= thread.open.is_empty();
        // The driver has run code of the program's that has no trampoline, such as a context's
        // error handler. To the judge that is a short-lived thread.
        let is_nested = matches!(thread.open.last(), Some(Open::Call { .. }));
        self.numbered += u64::from(is_nested);
        let on = if is_nested { self.numbered } else { thread.current() };
        thread.open.push(Open::Call {
            on,
            function,
            stack,
            first: sink.args.first().copied(),
            pending,
        });
        sink.judge.enter(on, stack, function, &sink.args)
    }

    #[inline]
    fn leave(&mut self, header: Header, body: Body, sink: &mut Sink) -> Result<(), String> {
        let Some(signature) = sink.signatures.get(header.slot) else { return Ok(()) };
        let thread = thread(&mut self.threads, &mut self.numbered, header.thread);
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
        // This relic of OpenCL 1.0 can change the order of a queue, which the model cannot follow.
        if function == Function::SetCommandQueueProperty && body.0.first() == Some(&0) {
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
                let (number, handle, status) = (word()?, word()?, word().ok());
                let thread = thread(&mut self.threads, &mut self.numbered, header.thread);
                let on = thread.current();
                thread.open.push(Open::Callback { on, number });
                self.has_progressed = true;
                sink.judge.begin_callback(on, number, handle, status.map(|it| it as i32))
            }
            Tag::CallbackReturn => {
                self.has_progressed = true;
                match self.threads.get_mut(&header.thread).and_then(|thread| thread.open.pop()) {
                    Some(Open::Callback { on, number }) if number == word()? => {
                        sink.judge.end_callback(on, number)
                    }
                    _ => Err(Lost::Jumped.into()),
                }
            }
            Tag::Stack => Ok(sink.stacks.add(body).ok_or(Lost::Malformed)?),
            Tag::Driver => self.meet_driver(header, body, sink),
            Tag::Extension => sink.judge.note(Note::Extension { name: text(&mut body)? }),
            Tag::ThreadExit => match self.threads.remove(&header.thread) {
                Some(thread) if thread.open.is_empty() => sink.judge.exit(thread.number),
                Some(_) => Err(Lost::Jumped.into()),
                None => Ok(()),
            },
            Tag::Exit => {
                self.exit_code = Some(word()? as i32);
                Ok(())
            }
            Tag::Call | Tag::Return => unreachable!("`feed` takes these"),
        }
    }

    fn meet_driver(
        &mut self,
        header: Header,
        mut body: Body,
        sink: &mut Sink,
    ) -> Result<(), String> {
        const FINE_GRAIN_SYSTEM: u64 = 1 << 2;
        let devices = body.list().ok_or(Lost::Malformed)?.unwrap_or_default();
        self.svm.is_system_wide |= body.word().ok_or(Lost::Malformed)? & FINE_GRAIN_SYSTEM != 0;
        let name = text(&mut body)?;
        let mut stated = || text(&mut body).map(|it| tenure_drivers::parse_version(&it).ok());
        // The model's oldest version also serves for 1.0, and for a driver that does not say.
        let opencl = stated()?.min(stated()?).unwrap_or(Version::V1_1);
        let version = text(&mut body)?;
        let driver = Driver { name, version, opencl };
        if self.driver.replace(driver.clone()).as_ref() != Some(&driver) {
            sink.judge.note(Note::Driver { version: opencl, name: driver.name.clone() })?;
        }
        sink.driver.get_or_insert(driver);

        // A context that was made from a device type has devices that no call has handed out.
        let thread = thread(&mut self.threads, &mut self.numbered, header.thread);
        let is_from_type = sink.signatures.get(header.slot).map(|signature| signature.function)
            == Some(Function::CreateContextFromType);
        if is_from_type && !matches!(thread.open.last(), Some(Open::Call { .. })) {
            for &device in devices {
                sink.judge.enter(thread.current(), 0, Function::GetDeviceIDs, &[])?;
                sink.judge.leave(thread.current(), Returned::new(0).handle(device))?;
            }
        }
        Ok(())
    }

    /// The judge's number for a thread.
    pub fn number_of(&mut self, id: u32) -> u64 {
        thread(&mut self.threads, &mut self.numbered, id).current()
    }

    pub fn occupation(&self, id: u32) -> Occupation {
        let Some(thread) = self.threads.get(&id) else { return Occupation::Unknown };
        match thread.open.last() {
            None if !thread.is_programs => Occupation::Unknown,
            Some(&Open::Call { function, .. }) if function != Function::GetEventInfo => {
                Occupation::InCall
            }
            _ => Occupation::Program,
        }
    }

    pub fn program_threads(&self) -> impl Iterator<Item = u32> {
        self.threads.iter().filter(|(_, thread)| thread.is_programs).map(|(&id, _)| id)
    }

    /// Each thread that is in a call, if only by way of a callback, with that call.
    pub fn calls(&self) -> impl Iterator<Item = (u32, Function)> {
        self.threads.iter().filter_map(|(&id, thread)| Some((id, thread.call()?)))
    }
}

#[inline]
fn thread<'a>(
    threads: &'a mut HashMap<u32, Thread>,
    numbered: &mut u64,
    id: u32,
) -> &'a mut Thread {
    threads.entry(id).or_insert_with(|| {
        *numbered += 1;
        Thread { number: *numbered, is_programs: false, open: Vec::new() }
    })
}

fn text(body: &mut Body) -> Result<String, Lost> {
    Ok(String::from_utf8_lossy(&body.text().ok_or(Lost::Malformed)?).trim().to_owned())
}
