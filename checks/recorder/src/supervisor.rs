//! Starts the program, and polls its processes and the signals until all have ended.

use crate::attachment::{self, Obstacle};
use crate::channel::Channel;
use crate::ctest::Ctest;
use crate::job::Jobs;
use crate::live::Observer;
use crate::os;
use crate::process::{Ending, Process};
use crate::signals::Signals;
use crate::snapshot::Pause;
use crate::stream::Sink;
use crate::streams::Capture;
use crate::tree::ProcessTree;
use crate::{Options, Recording, Stop};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use tenure_judge::{Judge, Note};
use tenure_layer::ring::Writers;
use tenure_layer::shared::{FRAMES, RING_SLOTS};

const WHOLE_STACK: u32 = 256;

/// The bounds of the pause between two rounds. Within them it is a hundredth of the time so far.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(20));
/// How long a program may stay in a call after Ctrl-C.
const GRACE: Duration = Duration::from_secs(2);
/// How long to wait for killed processes, which a driver can hold in the kernel for ever.
const DYING: Duration = Duration::from_secs(5);
/// How long descendants may outlive the program before the user is told why nothing happens.
const LINGER: Duration = Duration::from_secs(2);
/// How long a descendant that has outlived the program gets for its first call, as a daemon needs.
const FIRST_CALL: Duration = Duration::from_secs(1);
/// Looking for descendants takes one part in this many of the time.
const SCAN_SHARE: u32 = 50;
/// How long a process must be silent before its stacks are read, and how often they are read again.
const SNAPSHOTS: Duration = Duration::from_millis(250);

struct Supervisor<'a> {
    options: &'a Options,
    sink: Sink<'a>,
    channel: Channel,
    signals: Signals,
    /// The program's process.
    child: u32,
    capture: Option<Capture>,
    /// How long all processes had been silent when they were killed.
    silence: Duration,
    tree: ProcessTree,
    next_scan: Instant,
    next_snapshot: Instant,
    /// The names of descendants that cannot load the layer.
    hidden: BTreeMap<String, Obstacle>,
    processes: Vec<Process>,
    jobs: Jobs,
    ctest: Ctest,
    attached: u64,
    started: Instant,
    /// How long a debugger has held the program, which does not count towards the timeout.
    held: Duration,
    /// When the live objects are next to be listed.
    objects_due: Option<Instant>,
    /// How and when the program itself ended.
    ended: Option<(ExitStatus, Instant)>,
    /// Since when neither the program nor any recorded process has been running.
    idle: Option<Instant>,
    interrupted: Option<Instant>,
    killed: Option<(Stop, Instant)>,
}

pub(crate) fn supervise(
    program: &OsString,
    arguments: &[OsString],
    options: &Options,
    judge: &mut Judge,
    observer: Option<&mut dyn Observer>,
) -> io::Result<Recording> {
    // Nothing shows how deep a library goes that the user names.
    let is_deep = options.stacks || !options.libraries.is_empty();
    let channel = Channel::new(
        if is_deep { WHOLE_STACK } else { FRAMES },
        options.breaks,
        options.chaos.as_ref(),
    )?;
    let sites = Note::Sites { libraries: options.libraries.clone(), whole: options.stacks };
    judge.note(sites).map_err(io::Error::other)?;
    let signals = Signals::hold(options.objects_signal);
    let mut tree = ProcessTree::new()?;
    let mut command = Command::new(program);
    command.args(arguments).envs(channel.variables());
    let capture =
        options.streams.as_ref().map(|streams| streams.attach(&mut command)).transpose()?;
    let child = signals.spawn(&mut command)?;
    // It holds ends of the program's pipes open.
    drop(command);
    tree.set_root(child);
    let mut supervisor = Supervisor {
        options,
        sink: Sink::new(judge, options, observer.map(|observer| observer as _)),
        channel,
        signals,
        child,
        capture,
        silence: Duration::ZERO,
        tree,
        next_scan: Instant::now(),
        next_snapshot: Instant::now(),
        hidden: BTreeMap::new(),
        processes: Vec::new(),
        jobs: Jobs::default(),
        ctest: Ctest::default(),
        attached: 0,
        started: Instant::now(),
        held: Duration::ZERO,
        objects_due: next_listing(options),
        ended: None,
        idle: None,
        interrupted: None,
        killed: None,
    };
    supervisor.poll()?;
    supervisor.conclude(program)
}

fn next_listing(options: &Options) -> Option<Instant> {
    Instant::now().checked_add(options.objects_interval?)
}

impl Supervisor<'_> {
    fn poll(&mut self) -> io::Result<()> {
        let (mut last_round, mut next_round, mut has_told) = (self.started, self.started, false);
        loop {
            self.accept_requests()?;
            let has_read = self.drain();
            let now = Instant::now();
            if now >= next_round {
                self.sink.watchdog.reset(now);
                self.discount_debugging(now - std::mem::replace(&mut last_round, now));
                self.check_processes()?;
                if self.is_over() {
                    return Ok(());
                }
                if self.objects_due.is_some_and(|due| due <= Instant::now()) {
                    self.list_objects();
                }
                if !has_told
                    && self.ended.is_some_and(|(_, when)| when.elapsed() > LINGER)
                    && let Some(Process { program, handle, .. }) = self.processes.first()
                {
                    self.sink.tell(&format!(
                        "waiting for {program} ({}), which is still running",
                        handle.id
                    ));
                    has_told = true;
                }
                next_round = now + (self.started.elapsed() / 100).clamp(PAUSES.0, PAUSES.1);
            }
            let has_backlog = || self.processes.iter().any(Process::has_backlog);
            if !has_read && has_backlog() {
                // A writer has lost its processor in the middle of an entry, and needs one back.
                std::thread::sleep(PAUSES.0 / 10);
            }
            let is_awaited =
                || self.options.breaks && self.processes.iter().any(Process::waits_at_checkpoint);
            let has_work = || self.channel.has_requests() || has_backlog() || is_awaited();
            self.channel.control.reader.wait(next_round - now, has_work);
        }
    }

    /// Judges a batch of each process's entries, and says whether there were any.
    fn drain(&mut self) -> bool {
        let intake = &mut self.sink.intake;
        (intake.ticket, intake.now) = (self.channel.control.tickets.load(SeqCst), Instant::now());
        let mut has_read = false;
        for process in &mut self.processes {
            has_read |= process.drain(Writers::Alive, &mut self.sink);
        }
        let horizons = self.processes.iter().filter_map(Process::horizon);
        self.jobs.advance(horizons.fold(self.sink.intake.ticket, u64::min), &mut self.sink);
        for (number, checkpoint, concern) in std::mem::take(&mut self.jobs.answers) {
            if let Some(process) = self.processes.iter_mut().find(|own| own.number == number) {
                process.answer(checkpoint, concern, &mut self.sink);
            }
        }
        has_read
    }

    fn discount_debugging(&mut self, round: Duration) {
        if self.options.breaks && self.processes.iter().any(|process| process.handle.is_held()) {
            self.held += round;
            // The others may be waiting for the one that is held.
            self.processes.iter_mut().for_each(Process::forget_wait);
        }
    }

    fn list_objects(&mut self) {
        self.drain();
        for process in &mut self.processes {
            process.list_objects(false, &mut self.sink);
        }
        self.objects_due = next_listing(self.options);
    }

    fn is_over(&mut self) -> bool {
        if self.killed.is_some_and(|(_, when)| when.elapsed() > DYING) {
            return true;
        }
        if self.ended.is_none() || !self.processes.is_empty() {
            self.idle = None;
            return false;
        }
        self.tree.refresh();
        let has_waited = self.idle.get_or_insert_with(Instant::now).elapsed() > FIRST_CALL;
        self.tree.members().is_empty() || has_waited && self.killed.is_none()
    }

    fn accept_requests(&mut self) -> io::Result<()> {
        for (slot, request) in self.channel.requests() {
            // Only a wild write can make a request in a slot that is in use.
            let is_free = self.processes.iter().all(|process| process.slot != slot);
            let Some(handle) = self.channel.identify(slot).filter(|_| is_free) else {
                self.channel.refuse(slot);
                continue;
            };
            if let Some(index) =
                self.processes.iter().position(|process| process.handle.id == handle.id)
            {
                let death = self.processes[index].handle.death();
                self.finish(index, death.map_or(Ending::Replaced, Ending::Died))?;
            }
            // Once it has lost its parent, nothing may show any more whose child it was.
            if !self.tree.adopts_orphans() {
                self.tree.refresh();
            }
            self.attached += 1;
            // The process waits for its ring, and so is sure to be there.
            let (program, test) =
                ((handle.program(), handle.command()), self.ctest.test_of(handle.id));
            let ring = self.channel.accept(slot)?;
            let mut process = Process::new(self.attached, slot, handle, program, ring);
            process.begin(request.is_fork, test, &mut self.sink);
            self.processes.push(process);
        }
        Ok(())
    }

    fn check_processes(&mut self) -> io::Result<()> {
        while let Ok(Some((child, status))) = os::ended_child() {
            let recorded = self.processes.iter_mut().filter(|process| process.handle.id == child);
            recorded.for_each(|process| _ = process.handle.death());
            if child == self.child {
                self.ended.get_or_insert((status, Instant::now()));
            }
            os::reap(child)?;
        }
        // Deaths are noted before signals, so that a Ctrl-C that caused one is known by then.
        let deaths: Vec<_> =
            self.processes.iter_mut().map(|process| process.handle.death()).collect();
        self.relay_signals();
        for (index, death) in deaths.into_iter().enumerate().rev() {
            match death {
                Some(death)
                    if self.was_stopped(death.status)
                        || self.was_torn_down(index, death.status) =>
                {
                    self.finish(index, Ending::Stopped)?
                }
                Some(death) => self.finish(index, Ending::Died(death))?,
                None if self.killed.is_none() => self.processes[index].watch(),
                None => {}
            }
        }
        if self.killed.is_none()
            && let Some(stop) = self.reason_to_kill()
        {
            self.silence = self.processes.iter().map(Process::silence).min().unwrap_or_default();
            self.take_snapshots(Pause::All);
            self.killed = Some((stop, Instant::now()));
        }
        if self.killed.is_some() {
            // In every round, since a process can fork just before it is killed.
            self.tree.kill();
        } else if Instant::now() >= self.next_scan {
            self.scan_descendants();
        }
        if self.killed.is_none() && Instant::now() >= self.next_snapshot {
            // A terminal's Ctrl-C ends a process before it could be looked at.
            self.take_snapshots(Pause::Nothing);
        }
        Ok(())
    }

    /// Notes where the threads of the program's descendants are. Without a pause, it looks only at
    /// the processes that have fallen silent.
    fn take_snapshots(&mut self, pause: Pause) {
        let began = Instant::now();
        if pause != Pause::Nothing {
            self.tree.refresh();
        }
        for process in &mut self.processes {
            let is_member = self.tree.members().iter().any(|member| member.id == process.handle.id);
            if is_member && (pause != Pause::Nothing || process.silence() >= SNAPSHOTS) {
                process.take_snapshot(pause);
            }
        }
        self.next_snapshot = began + SNAPSHOTS.max(began.elapsed() * SCAN_SHARE);
    }

    fn scan_descendants(&mut self) {
        let began = Instant::now();
        let is_unattached = self.options.allows_no_calls && self.attached == 0;
        self.tree.refresh();
        for member in self.tree.members() {
            let is_recorded = self.processes.iter().any(|process| process.handle.id == member.id);
            let obstacle =
                (!is_recorded).then(|| Obstacle::of(member.id, &self.channel, is_unattached));
            if let Some(obstacle) = obstacle.flatten() {
                let surest = self.hidden.entry(member.name.clone()).or_insert(obstacle);
                *surest = obstacle.max(*surest);
            }
        }
        self.next_scan = began + began.elapsed() * SCAN_SHARE;
    }

    /// Whether a process that ended so was ended by the timeout or by Ctrl-C.
    fn was_stopped(&self, status: Option<ExitStatus>) -> bool {
        let is_by = |signal| status.is_none_or(|status| status.signal() == Some(signal));
        self.killed.is_some() && is_by(libc::SIGKILL)
            || self.interrupted.is_some() && is_by(libc::SIGINT)
    }

    /// MPI's launcher answers Ctrl-C by ending its ranks with signals of its own.
    fn was_torn_down(&self, index: usize, status: Option<ExitStatus>) -> bool {
        let is_by_launcher = |signal| [libc::SIGTERM, libc::SIGKILL].contains(&signal);
        self.interrupted.is_some()
            && self.processes[index].is_in_job()
            && status.and_then(|status| status.signal()).is_some_and(is_by_launcher)
    }

    fn relay_signals(&mut self) {
        while let Some(signal) = self.signals.next() {
            if Some(signal.number) == self.options.objects_signal {
                self.objects_due = Some(Instant::now());
                if self.processes.is_empty() {
                    self.sink.tell("no live objects: no running process has made a call");
                }
                continue;
            }
            let is_recorded = |id| self.processes.iter().any(|process| process.handle.id == id);
            if signal.sender.is_some_and(|id| id == self.child || is_recorded(id)) {
                continue;
            }
            if signal.number == libc::SIGINT {
                self.interrupted = Some(Instant::now());
            }
            // The terminal has sent these two to the program already.
            if signal.sender.is_none() && matches!(signal.number, libc::SIGINT | libc::SIGQUIT) {
                continue;
            }
            if signal.number == libc::SIGINT {
                self.take_snapshots(Pause::Running);
            }
            let is_recorded = |id| self.processes.iter().any(|process| process.handle.id == id);
            match self.ended {
                None => os::send_to_child(self.child, signal.number),
                Some(_) => {
                    self.tree.refresh();
                    let awaited =
                        self.tree.members().iter().filter(|member| is_recorded(member.id));
                    awaited.for_each(|member| member.signal(signal.number));
                }
            }
        }
    }

    fn reason_to_kill(&self) -> Option<Stop> {
        if self.ended.is_some() && self.processes.is_empty() {
            return None;
        }
        let has_run = self.started.elapsed().saturating_sub(self.held);
        if self.options.timeout.is_some_and(|timeout| has_run >= timeout) {
            return Some(Stop::Timeout);
        }
        if self.options.stops_deadlocks && self.has_hung() {
            return Some(Stop::Hung);
        }
        let starves =
            |limit| self.processes.iter().any(|process| process.starves(limit, &self.sink));
        if self.options.stops_starving.is_some_and(starves) {
            return Some(Stop::Starved);
        }
        // A program that handles Ctrl-C is left to it, unless a call keeps it from doing so.
        let since = self.interrupted?.elapsed();
        // In a debugger, Ctrl-C is meant for the debugger.
        let is_stuck = |process: &Process| {
            process.is_in_a_call() && process.silence() >= since && !process.handle.is_traced()
        };
        (since >= GRACE && (self.ended.is_some() || self.processes.iter().any(is_stuck)))
            .then_some(Stop::Stuck)
    }

    fn has_hung(&self) -> bool {
        // Only chaos can tell that no callback is still to come.
        let is_asleep =
            |process: &Process| self.options.chaos.is_some() && process.is_asleep_for_good();
        let is_deadlocked = |process: &Process| {
            process.is_stuck_in_callback() || process.is_in_callback() && is_asleep(process)
        };
        let is_out_of_patience = |patience| {
            let is_stalled =
                |process: &Process| process.silence() >= patience || is_asleep(process);
            !self.processes.is_empty() && self.processes.iter().all(is_stalled)
        };
        self.processes.iter().any(is_deadlocked)
            || self.options.patience.is_some_and(is_out_of_patience)
    }

    fn finish(&mut self, index: usize, ending: Ending) -> io::Result<()> {
        let process = self.processes.remove(index);
        let slot = process.slot;
        process.finish(ending, self.options, &mut self.sink);
        self.channel.free(slot)
    }

    fn conclude(mut self, program: &OsString) -> io::Result<Recording> {
        for process in std::mem::take(&mut self.processes) {
            process.finish(Ending::Stopped, self.options, &mut self.sink);
        }
        self.jobs.advance(u64::MAX, &mut self.sink);
        let status = self.ended.map_or(ExitStatus::from_raw(libc::SIGKILL), |(status, _)| status);
        let interrupted = self.was_stopped(Some(status)).then_some(Stop::Interrupted);
        let stop = self.killed.map(|(stop, _)| stop).or(interrupted);

        let gap = self.gap(program);
        let notes = self.omissions(stop, status);
        let no_calls = (self.attached == 0 && gap.is_none()).then_some(Note::NoCalls);
        for note in gap.map(|reason| Note::Gap { reason }).into_iter().chain(no_calls).chain(notes)
        {
            self.sink.judge.note(note).map_err(io::Error::other)?;
        }
        for site in self.sink.judge.sites() {
            let frames = self.sink.stacks.frames(site);
            self.sink.judge.note(Note::Site { site, frames }).map_err(io::Error::other)?;
        }
        let liberties = self
            .options
            .locates_liberties
            .then(|| self.sink.liberties.resolve(|site| self.sink.frames(site)));
        Ok(Recording {
            status,
            stop,
            processes: self.attached,
            calls: self.sink.calls,
            silence: self.silence,
            output: self
                .capture
                .map_or(Vec::new(), |capture| capture.finish(!self.tree.members().is_empty())),
            driver_may_have_failed: self.sink.driver_may_have_failed,
            has_asked_of_events: self.sink.has_asked_of_events,
            choices: self.sink.liberties.choices(),
            liberties: liberties.unwrap_or_default(),
            driver: self.sink.driver.or(self.sink.provider),
        })
    }

    /// Why calls have gone unrecorded.
    fn gap(&self, program: &OsString) -> Option<String> {
        if self.channel.control.refused.load(SeqCst) > 0 {
            return Some(format!(
                "a process was not recorded: more than {RING_SLOTS} made calls at one time, or it was \
                 outside Tenure's PID namespace"
            ));
        }
        match (self.hidden.iter().max_by_key(|(_, obstacle)| **obstacle), self.attached) {
            (Some((name, obstacle @ Obstacle::LoaderWithOwnProc)), _)
            | (Some((name, obstacle)), 0) => {
                Some(format!("the layer never attached to {name}: {}", obstacle.cause()))
            }
            (None, 0) => {
                let cause = attachment::likely_cause(program, self.options)?;
                Some(format!("the layer never attached, so nothing was checked: {cause}"))
            }
            _ => self.sink.gap.clone(),
        }
    }

    /// Notes of what has not run to its end, or has run out of sight.
    fn omissions(&self, stop: Option<Stop>, status: ExitStatus) -> Vec<Note> {
        let unchecked = |what: String, why: &str| Note::Unchecked { what, why: why.to_owned() };
        let ended_by = |name: &str, status| format!("{name} was ended by {status}");
        let reason = match (stop, self.sink.killed.first()) {
            (Some(stop), _) => Some(stop.to_string()),
            _ if status.signal().is_some() => Some(ended_by("the program", status)),
            (_, Some((name, signal))) if !status.success() => Some(ended_by(name, *signal)),
            _ => None,
        };
        let mut notes = Vec::from_iter(reason.map(|reason| Note::Unfinished { reason }));
        // A program that succeeds may end its own workers by a signal.
        for (name, signal) in self.sink.killed.iter().filter(|_| status.success()) {
            notes.push(unchecked(format!("the rest of {name}"), &ended_by("it", *signal)));
        }
        for (name, obstacle) in self.hidden.iter().filter(|_| self.attached > 0) {
            notes.push(unchecked(format!("any calls of {name}"), obstacle.cause()));
        }
        if let Err(error) = &self.channel.providers {
            let why = format!("the hook needs a temporary directory: {error}");
            notes.push(unchecked("any calls of libfabric".to_owned(), &why));
        }
        for member in self.tree.members().iter().filter(|_| stop.is_none()) {
            let why = "it was still running after the program had ended, and had made no call yet";
            notes.push(unchecked(format!("any later calls of {}", member.name), why));
        }
        notes
    }
}
