//! One recorded process, from when it is attached until the judge has been told how it ended.

use crate::Options;
use crate::breakpoints::Breakpoints;
use crate::calls::Lost;
use crate::handle::{Death, ProcessHandle};
use crate::idle::{IdleClock, ThreadState};
use crate::job::Departure;
use crate::job::intake::{Checkpoint, Event, Feeder};
use crate::job::launcher::Placement;
use crate::live::{Announcer, Concern, Holder, Stage};
use crate::snapshot::{Camera, Pause, Snapshot};
use crate::stream::{Sink, Stream};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use tenure_judge::{End, Note, THREADS_PER_PROCESS};
use tenure_layer::ring::{Ring, Writers};
use tenure_layer::shared::Mapped;
use tenure_layer::wire::{Body, Header, Owner, Tag};
use tenure_model::opencl::Tampering;

/// How long threads must have slept, each until another wakes it, to count as deadlocked.
const DEADLOCK: Duration = Duration::from_millis(600);

/// How a process's records come to an end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    Died(Death),
    /// It has loaded the layer anew, as another program.
    Replaced,
    /// The timeout or Ctrl-C has ended it.
    Stopped,
}

pub(crate) struct Process {
    /// The judge's number for it.
    pub number: u64,
    pub slot: usize,
    pub handle: ProcessHandle,
    pub program: String,
    command: String,
    announcer: Announcer,
    breakpoints: Breakpoints,
    ring: Mapped<Ring>,
    stream: Stream,
    /// For what it does with libfabric.
    feeder: Feeder,
    placement: Placement,
    idle_clock: IdleClock,
    camera: Camera,
    /// The latest, unless the process has moved on since.
    snapshot: Option<Snapshot>,
    /// Why it is no longer followed. Its ring is still emptied, so that it can go on.
    lost: Option<String>,
    body: Vec<u64>,
}

impl Process {
    pub fn new(
        number: u64,
        slot: usize,
        handle: ProcessHandle,
        (program, command): (String, String),
        ring: Mapped<Ring>,
    ) -> Self {
        let (stream, idle_clock, body) = (Stream::default(), IdleClock::new(), Vec::new());
        let (announcer, breakpoints, camera, snapshot) = Default::default();
        Process {
            feeder: Feeder::default(),
            placement: Placement::of(&handle),
            number,
            slot,
            handle,
            program,
            command,
            announcer,
            breakpoints,
            ring,
            stream,
            idle_clock,
            camera,
            snapshot,
            lost: None,
            body,
        }
    }

    /// `test` is the one that the whole process belongs to, if any.
    pub fn begin(&mut self, forked: bool, test: Option<String>, sink: &mut Sink) {
        self.stream.test.outer = test;
        let mut introduce = || {
            sink.judge.process(self.number)?;
            sink.judge.note(Note::Started { program: self.program.clone(), forked })?;
            sink.judge.note(Note::Command { line: self.command.clone() })?;
            self.stream.test.update("", sink.judge)
        };
        self.lost = introduce().err();
    }

    /// Judges a batch of entries, and says whether there were any.
    pub fn drain(&mut self, writers: Writers, sink: &mut Sink) -> bool {
        if self.lost.is_some() {
            self.ring.abandon();
            self.ring.gate.lift();
            return false;
        }
        self.feeder.before_reading(&self.ring, &sink.intake);
        let Process { number, ring, stream, feeder, idle_clock, lost, body, .. } = self;
        let (mut is_selected, breaks) = (false, sink.options.breaks);
        let read = ring.read(writers, body, |header, body| {
            if sink.watchdog.has_expired() {
                lost.get_or_insert("the judge was still behind when it had to stop".to_owned());
            }
            if lost.is_some() {
                return;
            }
            let mut in_job =
                || *number * THREADS_PER_PROCESS + stream.threads.get(header.thread).number;
            if header.tag == Tag::Fabric {
                let (thread, placement) = (in_job(), self.placement);
                let joining = || {
                    let joined = Event::Joined { placement, command: self.command.clone() };
                    vec![joined, Event::Test(stream.test.name.clone())]
                };
                match feeder.take(thread, header.row, Body(body), &mut sink.intake, joining) {
                    Ok(is_progress) => stream.has_progressed |= is_progress,
                    Err(why) => *lost = Some(why.into()),
                }
                return self.breakpoints.note(header.thread, Concern::None);
            }
            let thread = feeder.has_joined.then(in_job);
            if header.tag == Tag::Withheld {
                stream.active = idle_clock.active().filter(|_| !stream.has_progressed);
            }
            let mut select = || {
                sink.judge.process(*number)?;
                let idle = idle_clock
                    .unreported_wait()
                    .map(|wait| Note::Idle { ms: wait.as_millis() as u64 });
                idle.map_or(Ok(()), |note| sink.judge.note(note))
            };
            let selected =
                if std::mem::replace(&mut is_selected, true) { Ok(()) } else { select() };
            if let Err(why) = selected.and_then(|()| stream.feed(header, body, sink)) {
                *lost = Some(why);
            }
            if breaks {
                let concern = self.announcer.announce(*number, Stage::Standing, sink);
                self.breakpoints.note(header.thread, concern);
            }
            match (thread, for_job(header, body, stream)) {
                (Some(thread), Some(event)) => feeder.push(thread, event, &mut sink.intake),
                (_, Some(Event::Checkpoint(Checkpoint { thread, slot })))
                    if writers == Writers::Alive =>
                {
                    ring.gate.answer(slot, self.breakpoints.answer(thread, &self.handle, sink));
                }
                _ => {}
            }
        });
        self.feeder.after_reading(&self.ring, &mut sink.intake);
        self.announcer.announce(self.number, Stage::Standing, sink);
        if std::mem::take(&mut self.stream.has_progressed) {
            self.idle_clock = IdleClock::new();
            self.snapshot.take_if(|snapshot| !snapshot.is_final);
        }
        if read.is_err() {
            self.lost.get_or_insert(Lost::Malformed.into());
        }
        if self.lost.is_some() {
            self.leave_job(Departure::Lost, sink);
        }
        read.unwrap_or(false)
    }

    /// No entry of its own that is still to be read can have caused one with a lower ticket.
    pub fn horizon(&self) -> Option<u64> {
        self.lost.is_none().then(|| self.feeder.horizon())
    }

    /// The job has been judged up to a thread's checkpoint.
    pub fn answer(
        &mut self,
        Checkpoint { thread, slot }: Checkpoint,
        concern: Concern,
        sink: &mut Sink,
    ) {
        self.breakpoints.note(thread, concern);
        self.ring.gate.answer(slot, self.breakpoints.answer(thread, &self.handle, sink));
    }

    pub fn is_in_job(&self) -> bool {
        self.feeder.has_joined
    }

    fn leave_job(&mut self, departure: Departure, sink: &mut Sink) {
        if std::mem::take(&mut self.feeder.has_joined) {
            let event = Event::Left(Box::new(departure));
            self.feeder.push(self.number * THREADS_PER_PROCESS, event, &mut sink.intake);
        }
    }

    fn departure(&mut self, ending: Ending, sink: &Sink) -> Departure {
        let first = self.number * THREADS_PER_PROCESS;
        let status = match ending {
            _ if self.handle.has_execed() => None,
            Ending::Stopped => {
                let notes = self
                    .snapshot
                    .iter()
                    .flat_map(|own| own.notes(&mut self.stream.threads, &sink.stacks));
                let renumber = |note| match note {
                    Note::Stack { thread, stack } => Note::Stack { thread: first + thread, stack },
                    other => other,
                };
                return Departure::Stopped(notes.map(renumber).collect());
            }
            Ending::Died(death) if self.breakpoints.explain(death.status) => None,
            Ending::Died(Death { status: Some(status), main_thread_crashed })
                if has_crashed(status) =>
            {
                let thread = self.crashed_thread(main_thread_crashed).map(|thread| first + thread);
                return Departure::Crashed { thread, detail: status.to_string() };
            }
            Ending::Died(Death { status: None, .. }) => self.stream.exit_code.map(|code| code == 0),
            Ending::Died(Death { status: Some(status), .. }) => Some(status.success()),
            Ending::Replaced => None,
        };
        Departure::Ended { leaks: sink.options.leaks.or((status != Some(true)).then_some(false)) }
    }

    pub fn has_backlog(&self) -> bool {
        self.ring.has_backlog()
    }

    pub fn waits_at_checkpoint(&self) -> bool {
        self.lost.is_none() && self.ring.gate.has_waiters()
    }

    pub fn list_objects(&self, has_ended: bool, sink: &mut Sink) {
        match &self.lost {
            Some(why) => sink.tell(&format!("the objects of {} are unknown: {why}", self.program)),
            None => {
                sink.list_objects(Holder { number: self.number, command: &self.command, has_ended })
            }
        }
    }

    /// The time so far was spent in a debugger, and is no wait.
    pub fn forget_wait(&mut self) {
        self.idle_clock = IdleClock::new();
    }

    pub fn is_in_a_call(&self) -> bool {
        !self.handle.has_execed() && self.stream.threads.calls().next().is_some()
    }

    /// How long it has recorded nothing but polling.
    pub fn silence(&self) -> Duration {
        self.idle_clock.began.elapsed()
    }

    /// Only a signal could wake it now.
    pub fn is_asleep_for_good(&self) -> bool {
        self.idle_clock.asleep >= DEADLOCK && !self.idle_clock.has_timers
    }

    pub fn starves(&self, limit: Duration, sink: &Sink) -> bool {
        self.idle_clock.silent >= limit
            && self.lost.is_none()
            && sink.judge.lacks_flush(self.number)
    }

    pub fn is_in_callback(&self) -> bool {
        self.stream.threads.in_callbacks().next().is_some()
    }

    /// Whether a callback waits for a lock that nothing still to come will release.
    pub fn is_stuck_in_callback(&self) -> bool {
        let IdleClock { asleep, self_locked, .. } = self.idle_clock;
        let is_stuck =
            |(thread, is_inline)| is_inline && asleep >= DEADLOCK || self_locked == Some(thread);
        self.stream.threads.in_callbacks().any(is_stuck)
    }

    pub fn watch(&mut self) {
        if !self.handle.has_execed() {
            let Stream { threads, driver_code, .. } = &self.stream;
            self.idle_clock.look(&self.handle, driver_code, |thread| threads.state(thread));
        }
    }

    /// Notes where its threads are, in case it is stopped before it does anything more.
    pub fn take_snapshot(&mut self, pause: Pause) {
        if !self.handle.has_execed() && self.lost.is_none() {
            let latest = self.camera.take(&self.handle, &self.stream, pause);
            self.snapshot = latest.or(self.snapshot.take());
        }
    }

    pub fn finish(mut self, ending: Ending, options: &Options, sink: &mut Sink) {
        while self.drain(Writers::Dead, sink) {}
        // A job lists its processes' objects, and explains their waits.
        let is_jobs = self.is_in_job();
        if is_jobs {
            let departure = self.departure(ending, sink);
            self.leave_job(departure, sink);
        }
        if options.objects_at_exit && (!is_jobs || self.stream.has_made_context()) {
            self.list_objects(true, sink);
        }
        let concluded = match self.lost.take() {
            Some(why) => Err(why),
            None if is_jobs
                && !self.stream.has_made_context()
                && matches!(ending, Ending::Stopped) =>
            {
                sink.judge
                    .process(self.number)
                    .and_then(|()| sink.judge.end(End::Finished, 0, Some("stopped")))
            }
            None => self.conclude(ending, options, sink),
        };
        self.ring.witness.dismiss();
        // What a hang shows is printed with the threads' waits.
        if !matches!(ending, Ending::Stopped) {
            self.announcer.announce(self.number, Stage::Final, sink);
        }
        if let Err(why) = concluded {
            sink.gap.get_or_insert(format!("{} was not followed to its end: {why}", self.program));
        }
    }

    fn conclude(
        &mut self,
        ending: Ending,
        options: &Options,
        sink: &mut Sink,
    ) -> Result<(), String> {
        sink.judge.process(self.number)?;
        if matches!(ending, Ending::Died(death) if self.breakpoints.explain(death.status)) {
            // The trap is no crash, and the program has had no chance to release anything.
            let reason = format!("{} was ended where --break had stopped it", self.program);
            sink.judge.note(Note::Unfinished { reason })?;
            sink.judge.note(Note::Leaks { report: false })?;
            return sink.judge.end(End::Finished, 0, Some("--break"));
        }
        let (end, detail, has_succeeded) = match ending {
            Ending::Replaced => (End::Finished, Some("exec".to_owned()), false),
            // Its calls ended at the `exec`, and have no part in what came after.
            _ if self.handle.has_execed() => {
                let status = if let Ending::Died(death) = ending { death.status } else { None };
                (
                    End::Finished,
                    Some("exec".to_owned()),
                    status.is_some_and(|status| status.success()),
                )
            }
            Ending::Stopped => {
                let threads = &self.stream.threads;
                sink.driver_may_have_failed |= !self.is_in_callback()
                    && threads
                        .calls()
                        .any(|(thread, _)| threads.state(thread) == ThreadState::InCall);
                for sleeper in &self.idle_clock.sleepers {
                    let thread = self.stream.threads.get(sleeper.thread).current();
                    sink.judge.note(Note::Asleep { thread, timed: sleeper.is_timed })?;
                }
                if let Some(snapshot) = self.snapshot.take() {
                    let notes = snapshot.notes(&mut self.stream.threads, &sink.stacks);
                    notes.into_iter().try_for_each(|note| sink.judge.note(note))?;
                }
                sink.judge.note(Note::Silent { ms: self.idle_clock.silent.as_millis() as u64 })?;
                (End::Timeout, None, false)
            }
            Ending::Died(Death { status: Some(status), main_thread_crashed }) => {
                let has_crashed = has_crashed(status);
                if matches!(status.signal(), Some(SIGSEGV | SIGBUS)) {
                    self.note_unmapped_loans(sink)?;
                }
                if let Some(thread) =
                    self.crashed_thread(main_thread_crashed).filter(|_| has_crashed)
                {
                    sink.judge.note(Note::Crashed { thread })?;
                }
                sink.driver_may_have_failed |=
                    has_crashed && !self.is_programs_crash(main_thread_crashed);
                if status.signal().is_some() && !has_crashed {
                    sink.killed.push((self.program.clone(), status));
                }
                let end = if has_crashed { End::Crash } else { End::Finished };
                (end, Some(status.to_string()), status.success())
            }
            Ending::Died(Death { status: None, .. }) => {
                if let (None, Some((_, call))) =
                    (self.stream.exit_code, self.stream.threads.calls().next())
                {
                    return Err(format!(
                        "it ended inside {call}, and only its parent knows how; run it directly"
                    ));
                }
                (End::Finished, None, self.stream.exit_code == Some(0))
            }
        };
        if let Some(report) = options.leaks.or((!has_succeeded).then_some(false)) {
            sink.judge.note(Note::Leaks { report })?;
        }
        sink.judge.end(end, self.idle_clock.waited.as_millis() as u64, detail.as_deref())
    }

    /// The process may have died of memory that it had lent and then freed.
    fn note_unmapped_loans(&self, sink: &mut Sink) -> Result<(), String> {
        for (loan, bytes) in sink.judge.open_loans() {
            let is_unmapped = |address: u64| self.ring.witness.is_unmapped(address as usize);
            let Some(first) = is_unmapped(bytes.start) else { break };
            if first || is_unmapped(bytes.end().saturating_sub(1)) == Some(true) {
                sink.judge.note(Note::Lent { thread: 0, loan, tampering: Tampering::Freed })?;
            }
        }
        Ok(())
    }

    /// Whether the thread that has crashed was in the program's own code, or in what that calls
    /// besides OpenCL.
    fn is_programs_crash(&self, main_thread_crashed: Option<bool>) -> bool {
        let (threads, main) = (&self.stream.threads, self.handle.own_id);
        let is_in_program = |thread| threads.state(thread) == ThreadState::Program;
        let is_in_callback = |thread| threads.in_callbacks().any(|(other, _)| other == thread);
        match (self.stream.crashed, main_thread_crashed) {
            (Some((thread, _)), _) if is_in_callback(thread) => true,
            (Some((_, owner)), _) if owner == Owner::Driver as u64 => false,
            (Some((thread, owner)), _) => match threads.state(thread) {
                ThreadState::Unknown => owner == Owner::Program as u64,
                state => state == ThreadState::Program,
            },
            // The program has a handler of its own.
            (None, Some(true)) => is_in_program(main),
            (None, Some(false)) => threads.in_callbacks().any(|(thread, _)| thread != main),
            (None, None) => threads.calls().next().is_none(),
        }
    }

    /// The thread that crashed, where that is known. 0 is one that was in no call.
    fn crashed_thread(&mut self, main_thread_crashed: Option<bool>) -> Option<u64> {
        let main = self.handle.own_id;
        if let Some((thread, _)) = self.stream.crashed {
            return Some(self.stream.threads.get(thread).current());
        }
        if main_thread_crashed? {
            return Some(self.stream.threads.get(main).current());
        }
        let others: Vec<_> =
            self.stream.threads.calls().filter(|&(thread, _)| thread != main).collect();
        match others[..] {
            [] => Some(0),
            [(only, _)]
                if self
                    .stream
                    .threads
                    .of_program()
                    .all(|thread| thread == main || thread == only) =>
            {
                Some(self.stream.threads.get(only).current())
            }
            _ => None,
        }
    }
}

fn has_crashed(status: ExitStatus) -> bool {
    let crashes = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP];
    status.signal().is_some_and(|signal| crashes.contains(&signal))
}

/// What an entry that is not the hook's means to a job.
#[inline]
fn for_job(Header { tag, thread, .. }: Header, body: &[u64], stream: &Stream) -> Option<Event> {
    match (tag, body) {
        (Tag::Checkpoint, &[slot]) => Some(Event::Checkpoint(Checkpoint { thread, slot })),
        (Tag::ThreadExit, _) => Some(Event::ThreadExit),
        (Tag::Test, _) => Some(Event::Test(stream.test.name.clone())),
        _ => None,
    }
}
