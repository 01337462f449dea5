//! A run of one thread's calls that may leave everything as it found it.
//!
//! Nothing here decides that it does. This only tells which calls are worth holding back, where a
//! run of them might end, and whether two threads' runs have anything to do with each other.

use super::moment::{Entry, Returned};
use super::process::Process;
use std::ops::Range;
use tenure_model::{Class, Code, Function, Kind, Operation, Param, Type};

const MAX_CALLS: usize = 512;

/// Marks a handle that the lap itself made, and so knows by its place and not by its address.
const OWN: u64 = 1 << 32;

struct HeldCall {
    site: u64,
    function: Function,
    args: Range<usize>,
    entered: usize,
    left: Option<(usize, Returned)>,
}

/// An object that the lap has made.
pub(super) struct Made {
    pub address: u64,
    pub kind: Kind,
    pub function: Function,
    pub created: u64,
    pub released: u64,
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
    calls: Vec<HeldCall>,
    args: Vec<(Param, u64)>,
    references: Vec<Reference>,
    /// The older handles that it mentions, each with whether it changes what that stands for.
    borrowed: Vec<(u64, bool)>,
    /// It has enqueued something since it last waited.
    is_busy: bool,
    /// How many entries and returns the process has been given.
    let_through: usize,
}

impl Lap {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Holds an entry if it fits. Once one has not, the lap is good only for letting through.
    #[inline]
    pub fn enter(&mut self, line: usize, Entry { site, function, args }: Entry) -> bool {
        use Operation::*;
        let operation = function.operation();
        let is_free = self.calls.last().is_none_or(|call| call.left.is_some());
        let fits = matches!(
            operation,
            Create(_)
                | Retain
                | Release
                | Query
                | Use
                | SetArgument
                | Enqueue
                | Flush
                | Finish
                | Wait
        );
        if !(fits && is_free && self.calls.len() < MAX_CALLS) {
            return false;
        }
        let drives = matches!(operation, SetArgument | Enqueue | Flush | Finish);
        let first = self.args.len();
        self.shape.push(function as u64);
        for &(param, word) in args {
            let own = self.references.iter().rfind(|it| it.address == word).and_then(|it| it.own);
            match (param, own) {
                (Param::Notify | Param::Info | Param::Mapping | Param::Pointers, _) => {
                    return false;
                }
                // Waiting for an older event can flush any queue, or depend on any thread.
                (Param::After | Param::Events, None) => return false,
                (_, Some(own)) => self.shape.extend([OWN | (param as u64) << 16, own as u64]),
                (_, None) => {
                    self.shape.extend([2 * OWN | (param as u64) << 16, word]);
                    if matches!(
                        param.ty(),
                        Type::Handle(_) | Type::Handles(_) | Type::KernelArgument
                    ) {
                        self.borrow(word, drives && matches!(param, Param::Queue | Param::Kernel));
                    }
                }
            }
            self.args.push((param, word));
        }
        match (operation, args) {
            (Retain, &[(_, address)]) => {
                let own =
                    self.references.iter().rfind(|it| it.address == address).and_then(|it| it.own);
                self.references.push(Reference { address, own });
            }
            (Release, &[(_, address)]) => {
                let Some(index) = self.references.iter().rposition(|it| it.address == address)
                else {
                    return false;
                };
                if let Some(own) = self.references.swap_remove(index).own {
                    self.made[own].released = site;
                }
            }
            (Retain | Release, _) => return false,
            (Enqueue, _) => self.is_busy = !args.contains(&(Param::Blocking, 1)),
            (Finish | Wait, _) => self.is_busy = false,
            _ => {}
        }
        self.calls.push(HeldCall {
            site,
            function,
            args: first..self.args.len(),
            entered: line,
            left: None,
        });
        true
    }

    /// Holds a return if it fits, as [`Lap::enter`] does an entry.
    #[inline]
    pub fn leave(&mut self, line: usize, returned: Returned) -> bool {
        let Some(call) = self.calls.last_mut().filter(|call| call.left.is_none()) else {
            return false;
        };
        let function = call.function;
        let product = match (function.operation(), returned.handle, returned.event) {
            _ if returned.code != Code::SUCCESS => return false,
            (Operation::Create(kind), address @ 1.., 0) if kind.class() != Class::Svm => {
                Some((kind, address))
            }
            (Operation::Enqueue, 0, address @ 1..) => Some((Kind::Event, address)),
            (Operation::Enqueue, 0, 0) => {
                self.commands += 1;
                None
            }
            (_, 0, 0) => None,
            _ => return false,
        };
        if let Some((kind, address)) = product {
            if self.references.iter().any(|it| it.address == address) {
                return false;
            }
            self.shape.push(3 * OWN);
            self.references.push(Reference { address, own: Some(self.made.len()) });
            self.made.push(Made { address, kind, function, created: call.site, released: 0 });
        }
        call.left = Some((line, returned));
        true
    }

    /// After a return: whether it has given back every reference, and waited for its commands.
    pub fn is_complete(&self) -> bool {
        self.references.is_empty() && !self.is_busy
    }

    /// Whether it makes or changes something that `other` mentions.
    pub fn disturbs(&self, other: &Lap) -> bool {
        other.borrowed.iter().any(|&(address, _)| {
            self.borrowed.contains(&(address, true))
                || self.made.iter().any(|it| it.address == address)
        })
    }

    /// The line of the first record that the process has not been given.
    pub fn next_line(&self) -> Option<usize> {
        let call = self.calls.get(self.let_through / 2)?;
        if self.let_through.is_multiple_of(2) { Some(call.entered) } else { Some(call.left?.0) }
    }

    /// Gives the process the record on [`Lap::next_line`].
    pub fn let_one_through(&mut self, process: &mut Process) -> Result<(), String> {
        let HeldCall { site, function, ref args, entered, left } = self.calls[self.let_through / 2];
        self.let_through += 1;
        match left.filter(|_| self.let_through.is_multiple_of(2)) {
            Some((line, returned)) => process.leave(line, self.thread, returned),
            None => process.enter(
                entered,
                self.thread,
                Entry { site, function, args: &self.args[args.clone()] },
            ),
        }
    }

    /// Empties it, and keeps its buffers.
    #[inline]
    pub fn clear(&mut self) {
        self.shape.clear();
        self.made.clear();
        self.calls.clear();
        self.args.clear();
        self.references.clear();
        self.borrowed.clear();
        (self.commands, self.is_busy, self.let_through) = (0, false, 0);
    }

    fn borrow(&mut self, address: u64, changes: bool) {
        if address != 0 && !self.borrowed.contains(&(address, changes)) {
            self.borrowed.push((address, changes));
        }
    }
}
