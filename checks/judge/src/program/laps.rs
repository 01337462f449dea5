//! Spares the model the laps of a loop that it has already seen change nothing.
//!
//! A program in its steady state repeats itself: it retains and releases, makes and drops,
//! enqueues and waits. Each thread's calls are held back until they form a [`Lap`]. If the model
//! has taken a lap of that shape from this very state, with no breach, and come back to an equal
//! state, it need not take it again. A record that fits no lap first lets through all that is held.

use super::ending::Conclusion;
use super::lap::Lap;
use super::moment::{Entry, Returned};
use super::process::Process;
use crate::judge::account::Account;
use foldhash::HashMap;

/// The most threads whose calls are held at once.
const MAX_THREADS: usize = 64;
/// The most shapes that are remembered.
const MAX_SHAPES: usize = 256;

pub(super) struct Laps {
    process: Process,
    held: Vec<Lap>,
    /// Each shape seen, with the epoch in which it was last shown to change nothing.
    shapes: HashMap<Vec<u64>, Option<u64>>,
    /// It goes up whenever the model's state may have changed.
    epoch: u64,
}

impl Laps {
    pub fn new(process: Process) -> Laps {
        Laps { process, held: Vec::new(), shapes: HashMap::default(), epoch: 0 }
    }

    #[inline]
    pub fn enter(&mut self, line: usize, thread: u64, entry: Entry) -> Result<(), String> {
        let index = self.held.iter().position(|lap| lap.thread == thread);
        match index.or_else(|| self.make_room(thread)) {
            Some(index) if self.held[index].enter(line, entry) => Ok(()),
            _ => self.catch_up()?.enter(line, thread, entry),
        }
    }

    #[inline]
    pub fn leave(&mut self, line: usize, thread: u64, returned: Returned) -> Result<(), String> {
        match self.held.iter().position(|lap| lap.thread == thread) {
            Some(index) if self.held[index].leave(line, returned) => {
                if self.held[index].is_complete() { self.complete(index) } else { Ok(()) }
            }
            _ => self.catch_up()?.leave(line, thread, returned),
        }
    }

    /// Gives the process every record that is held, in order, and then the caller the process.
    pub fn catch_up(&mut self) -> Result<&mut Process, String> {
        self.epoch += 1;
        loop {
            let waiting = self.held.iter_mut().filter_map(|lap| Some((lap.next_line()?, lap)));
            let Some((_, lap)) = waiting.min_by_key(|it| it.0) else { break };
            lap.let_one_through(&mut self.process)?;
        }
        self.held.iter_mut().for_each(Lap::clear);
        Ok(&mut self.process)
    }

    pub fn break_off(&mut self) -> Conclusion {
        // A held record that is out of place is not judged, like those that never came.
        self.catch_up().ok();
        self.process.break_off()
    }

    #[cold]
    fn make_room(&mut self, thread: u64) -> Option<usize> {
        let is_spare = |lap: &Lap| lap.is_empty() && lap.retraces.is_none();
        if self.held.len() < MAX_THREADS && !self.held.iter().any(is_spare) {
            self.held.push(Lap::default());
        }
        let index = self
            .held
            .iter()
            .position(is_spare)
            .or_else(|| self.held.iter().position(Lap::is_empty))?;
        self.held[index].clear();
        self.held[index].thread = thread;
        Some(index)
    }

    /// A complete lap may go ahead of what other threads hold, if they have nothing in common.
    #[inline]
    fn complete(&mut self, index: usize) -> Result<(), String> {
        let lap = &self.held[index];
        let mut others = self.held.iter().filter(|it| it.thread != lap.thread && !it.is_empty());
        if others.any(|other| lap.disturbs(other) || other.disturbs(lap)) {
            return self.catch_up().map(drop);
        }

        let lap = &mut self.held[index];
        let known = match lap.retraces {
            Some(epoch) => Some(Some(epoch)),
            None => self.shapes.get(lap.shape.as_slice()).copied(),
        };
        if known == Some(Some(self.epoch)) && self.process.skip(lap) {
            lap.expect_again(self.epoch);
        } else {
            self.take(index, known.is_some())?;
            self.held[index].clear();
        }
        Ok(())
    }

    /// Takes a lap through the model. Only one that `repeats` is worth a copy of the state.
    #[inline(never)]
    fn take(&mut self, index: usize, repeats: bool) -> Result<(), String> {
        let (lap, process) = (&mut self.held[index], &mut self.process);
        let (before, upsets) =
            (process.account.sole().filter(|_| repeats).cloned(), process.upsets);
        while lap.next_line().is_some() {
            lap.let_one_through(process)?;
        }
        let is_idle = before.is_some()
            && process.upsets == upsets
            && before.as_ref() == process.account.sole();
        self.epoch += u64::from(!is_idle);
        if let Some(proof) = self.shapes.get_mut(lap.shape.as_slice()) {
            *proof = is_idle.then_some(self.epoch);
        } else {
            if self.shapes.len() == MAX_SHAPES {
                self.shapes.clear();
            }
            self.shapes.insert(lap.shape.clone(), None);
        }
        Ok(())
    }
}

impl Process {
    /// Leaves what a lap would have: names that are used, and addresses that are dead. It fails if
    /// the driver gave out the address of a valid object, which is for the model to judge.
    #[inline]
    fn skip(&mut self, lap: &Lap) -> bool {
        if lap.made.is_empty() && lap.commands == 0 {
            return true;
        }
        let state = self.account.any();
        if lap
            .made
            .iter()
            .any(|made| self.registry.modelled(made.address).is_some_and(|id| state.is_valid(id)))
        {
            return false;
        }
        self.registry.pass_by(&lap.made, lap.commands);
        self.sweep_if_due();
        true
    }
}
