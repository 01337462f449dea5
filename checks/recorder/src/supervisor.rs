//! Starts the program, and attends to its processes and to signals until all have ended.

use crate::channel::{Channel, LAYERS};
use crate::life::{Life, kill_families};
use crate::os::{self, Signals};
use crate::overtime::Overtime;
use crate::process::{Ending, Process};
use crate::stacks::up_to_site;
use crate::stream::Sink;
use crate::{Options, Recording, Stop};
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use tenure_judge::{Note, ProgramJudge};
use tenure_layer::ring::Writers;
use tenure_layer::shared::SEATS;

/// Enough to get out of the C++ bindings' wrappers and a container, even without optimisation.
const FRAMES: u32 = 12;
const WHOLE_STACK: u32 = 256;

/// The bounds of the pause between two rounds. Within them it is a hundredth of the time so far.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(20));
/// How long a program may stay in a call after Ctrl-C.
const GRACE: Duration = Duration::from_secs(2);
/// How long to wait for killed processes, which a driver can hold in the kernel for ever.
const DYING: Duration = Duration::from_secs(5);
/// How long descendants may outlive the program before the user is told why nothing happens.
const LINGERING: Duration = Duration::from_secs(2);

struct Supervisor<'a> {
    options: &'a Options,
    sink: Sink<'a>,
    channel: Channel,
    signals: Signals,
    child: Child,
    processes: Vec<Process>,
    admitted: u64,
    started: Instant,
    /// How and when the program itself ended.
    ended: Option<(ExitStatus, Instant)>,
    interrupted: Option<Instant>,
    killed: Option<(Stop, Instant)>,
}

pub(crate) fn supervise(
    program: &OsString,
    arguments: &[OsString],
    options: &Options,
    judge: &mut ProgramJudge,
    tell: &dyn Fn(&str),
) -> io::Result<Recording> {
    let channel = Channel::new(if options.stacks { WHOLE_STACK } else { FRAMES })?;
    let signals = Signals::hold();
    let child =
        signals.spawn(Command::new(program).args(arguments).env(LAYERS, channel.layers()))?;
    let mut supervisor = Supervisor {
        options,
        sink: Sink::new(judge, Overtime::new(options.timeout)),
        channel,
        signals,
        child,
        processes: Vec::new(),
        admitted: 0,
        started: Instant::now(),
        ended: None,
        interrupted: None,
        killed: None,
    };
    supervisor.attend(tell)?;
    supervisor.conclude()
}

impl Supervisor<'_> {
    fn attend(&mut self, tell: &dyn Fn(&str)) -> io::Result<()> {
        let (mut next_round, mut has_told) = (self.started, false);
        loop {
            self.admit_newcomers()?;
            let mut has_read = false;
            for process in &mut self.processes {
                has_read |= process.drain(Writers::Alive, &mut self.sink);
            }
            let now = Instant::now();
            if now >= next_round {
                self.sink.overtime.note_round(now);
                self.make_round()?;
                let is_over = self.ended.is_some() && self.processes.is_empty();
                if is_over || self.killed.is_some_and(|(_, when)| when.elapsed() > DYING) {
                    return Ok(());
                }
                if !has_told && self.ended.is_some_and(|(_, when)| when.elapsed() > LINGERING) {
                    let Process { program, life, .. } = &self.processes[0];
                    tell(&format!("waiting for {program} ({}), which is still running", life.id));
                    has_told = true;
                }
                next_round = now + (self.started.elapsed() / 100).clamp(PAUSES.0, PAUSES.1);
            }
            let has_backlog = || self.processes.iter().any(Process::has_backlog);
            if !has_read && has_backlog() {
                // A writer has lost its processor in the middle of an entry, and needs one back.
                std::thread::sleep(PAUSES.0 / 10);
            }
            let has_work = || self.channel.has_newcomers() || has_backlog();
            self.channel.lobby.reader.wait(next_round - now, has_work);
        }
    }

    fn admit_newcomers(&mut self) -> io::Result<()> {
        for (seat, guest) in self.channel.newcomers() {
            if let Some(index) = self.processes.iter().position(|it| it.life.id == guest.process) {
                let death = self.processes[index].life.death();
                self.finish(index, death.map_or(Ending::Replaced, Ending::Died))?;
            }
            self.admitted += 1;
            let life = Life::of(guest.process);
            let program = life.program();
            let ring = self.channel.admit(seat)?;
            let mut process = Process::new(self.admitted, seat, life, program, ring);
            process.begin(guest.is_fork, &mut self.sink);
            self.processes.push(process);
        }
        Ok(())
    }

    fn make_round(&mut self) -> io::Result<()> {
        if self.ended.is_none() {
            self.ended = os::peek_status(&self.child)?.map(|status| (status, Instant::now()));
        }
        // Deaths are noted before signals, so that a Ctrl-C that caused one is known by then.
        let deaths: Vec<_> = self.processes.iter().map(|process| process.life.death()).collect();
        self.relay_signals();
        for (index, death) in deaths.into_iter().enumerate().rev() {
            match death {
                Some(death) if self.was_stopped(death.status) => {
                    self.finish(index, Ending::Stopped)?
                }
                Some(death) => self.finish(index, Ending::Died(death))?,
                None if self.killed.is_none() => self.processes[index].watch(),
                None => {}
            }
        }
        if let Some(stop) = self.reason_to_kill().filter(|_| self.killed.is_none()) {
            self.killed = Some((stop, Instant::now()));
            let recorded = self.processes.iter().map(|process| process.life.id);
            kill_families(std::iter::once(self.child.id()).chain(recorded).collect());
        }
        Ok(())
    }

    /// Whether a process that ended so was ended by the timeout or by Ctrl-C.
    fn was_stopped(&self, status: Option<ExitStatus>) -> bool {
        let is_by = |signal| status.is_none_or(|status| status.signal() == Some(signal));
        self.killed.is_some() && is_by(libc::SIGKILL)
            || self.interrupted.is_some() && is_by(libc::SIGINT)
    }

    fn relay_signals(&mut self) {
        while let Some(signal) = self.signals.next() {
            let is_family =
                |id| id == self.child.id() || self.processes.iter().any(|it| it.life.id == id);
            if signal.sender.is_some_and(is_family) {
                continue;
            }
            if signal.number == libc::SIGINT {
                self.interrupted = Some(Instant::now());
            }
            // The terminal has sent these two to the program already.
            if signal.sender.is_none() && matches!(signal.number, libc::SIGINT | libc::SIGQUIT) {
                continue;
            }
            match self.ended {
                None => os::send(self.child.id(), signal.number),
                Some(_) => self.processes.iter().for_each(|it| os::send(it.life.id, signal.number)),
            }
        }
    }

    fn reason_to_kill(&self) -> Option<Stop> {
        if self.ended.is_some() && self.processes.is_empty() {
            return None;
        }
        if self.options.timeout.is_some_and(|timeout| self.started.elapsed() >= timeout) {
            return Some(Stop::Timeout);
        }
        // A program that handles Ctrl-C is left to it, unless a call keeps it from doing so.
        let since = self.interrupted?.elapsed();
        let is_stuck = |process: &Process| process.is_in_a_call() && process.silence() >= since;
        (since >= GRACE && (self.ended.is_some() || self.processes.iter().any(is_stuck)))
            .then_some(Stop::Stuck)
    }

    fn finish(&mut self, index: usize, ending: Ending) -> io::Result<()> {
        let process = self.processes.remove(index);
        let seat = process.seat;
        process.finish(ending, self.options, &mut self.sink);
        self.channel.vacate(seat)
    }

    fn conclude(mut self) -> io::Result<Recording> {
        for process in std::mem::take(&mut self.processes) {
            process.finish(Ending::Stopped, self.options, &mut self.sink);
        }
        let status = self.child.try_wait()?.unwrap_or(ExitStatus::from_raw(libc::SIGKILL));
        let interrupted = self.was_stopped(Some(status)).then_some(Stop::Interrupted);
        let stop = self.killed.map(|(stop, _)| stop).or(interrupted);

        let Sink { judge, stacks, calls, driver, mut gap, .. } = self.sink;
        for site in judge.sites() {
            let mut frames = stacks.frames(site);
            if !self.options.stacks {
                frames = up_to_site(frames);
            }
            judge.note(Note::Site { site, frames }).map_err(io::Error::other)?;
        }
        if self.channel.lobby.turned_away.load(SeqCst) > 0 {
            gap.get_or_insert(format!("more than {SEATS} processes used OpenCL at one time"));
        }
        Ok(Recording { status, stop, processes: self.admitted, calls, driver, gap })
    }
}
