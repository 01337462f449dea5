//! A run of one thread's calls that may leave everything as it found it.
//!
//! Nothing here decides that it does. This only tells which calls are worth holding back, where a
//! run of them might end, and whether two threads' runs have anything to do with each other.

mod extend;
mod retrace;

use super::moment::{Entry, Returned};
use super::process::Process;
use std::ops::Range;
use tenure_model::{Function, Kind, Param};

struct HeldCall {
    site: u64,
    function: Function,
    args: Range<usize>,
    /// The lines of its entry and its return.
    lines: [usize; 2],
    returned: Returned,
    /// The places in `made` of the objects that it makes and releases.
    makes: Option<usize>,
    releases: Option<usize>,
}

/// An object that the lap has made.
pub(super) struct Made {
    pub address: u64,
    pub kind: Kind,
    pub function: Function,
    pub created: u64,
    pub released: u64,
    /// The place of the oldest object of the lap that was still held when this was made.
    eldest: usize,
}

/// A reference that the lap has taken and not given back.
struct Reference {
    address: u64,
    /// Its object's place in `made`.
    own: Option<usize>,
}

#[derive(Default)]
pub(super) struct Lap {
    pub thread: u64,
    /// Equal for laps that differ only in their sites and in the addresses of what they make.
    pub shape: Vec<u64>,
    pub made: Vec<Made>,
    /// Its enqueues that ask for no event.
    pub commands: u64,
    /// Set while the thread goes over its last lap again: the epoch in which that changed nothing.
    pub retraces: Option<u64>,
    /// How many entries and returns are held. While retracing, `calls` has the rest of the lap too.
    records: usize,
    /// How many of those the process has been given.
    let_through: usize,
    calls: Vec<HeldCall>,
    args: Vec<(Param, u64)>,
    /// For each of `args`, its place in `made` if it has one.
    owners: Vec<Option<usize>>,
    references: Vec<Reference>,
    /// The older handles that it mentions, each with whether it changes what that stands for.
    borrowed: Vec<(u64, bool)>,
    /// It has enqueued something since it last waited.
    is_busy: bool,
}

impl Lap {
    pub fn is_empty(&self) -> bool {
        self.records == 0
    }

    /// Holds an entry if it fits. Once one has not, the lap is good only for letting through.
    #[inline]
    pub fn enter(&mut self, line: usize, entry: Entry) -> bool {
        let fits = self.records.is_multiple_of(2)
            && (self.retrace_entry(line, entry) || self.add_entry(line, entry));
        self.records += usize::from(fits);
        fits
    }

    /// Holds a return if it fits, as [`Lap::enter`] does an entry.
    #[inline]
    pub fn leave(&mut self, line: usize, returned: Returned) -> bool {
        let fits = !self.records.is_multiple_of(2)
            && (self.retrace_return(line, returned) || self.add_return(line, returned));
        self.records += usize::from(fits);
        fits
    }

    /// After a return: whether it has given back every reference, and waited for its commands.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.records == 2 * self.calls.len() && self.references.is_empty() && !self.is_busy
    }

    /// Whether it makes or changes something that `other` mentions.
    #[inline]
    pub fn disturbs(&self, other: &Lap) -> bool {
        other.borrowed.iter().any(|&(address, _)| {
            self.borrowed.contains(&(address, true))
                || self.made.iter().any(|it| it.address == address)
        })
    }

    /// The line of the first record that the process has not been given.
    pub fn next_line(&self) -> Option<usize> {
        let next = self.let_through;
        (next < self.records).then(|| self.calls[next / 2].lines[next % 2])
    }

    /// Gives the process the record on [`Lap::next_line`].
    pub fn let_one_through(&mut self, process: &mut Process) -> Result<(), String> {
        let next = self.let_through;
        self.let_through += 1;
        let call = &self.calls[next / 2];
        match next % 2 {
            0 => process.enter(call.lines[0], self.thread, self.entry(call)),
            _ => process.leave(call.lines[1], self.thread, call.returned),
        }
    }

    /// Empties it, and keeps its buffers.
    pub fn clear(&mut self) {
        self.shape.clear();
        self.made.clear();
        self.calls.clear();
        self.args.clear();
        self.owners.clear();
        self.references.clear();
        self.borrowed.clear();
        (self.commands, self.retraces, self.is_busy) = (0, None, false);
        (self.records, self.let_through) = (0, 0);
    }

    fn entry(&self, call: &HeldCall) -> Entry<'_> {
        Entry { site: call.site, function: call.function, args: &self.args[call.args.clone()] }
    }
}
