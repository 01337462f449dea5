//! Adds a record to a lap, and works out its shape.

use super::{HeldCall, Lap, Made, Reference};
use crate::program::moment::{Entry, Returned};
use tenure_model::Operation::*;
use tenure_model::{Class, Code, Kind, Param, Type};

const MAX_CALLS: usize = 512;

/// What a word of a shape begins, when that is not a call.
const OLDER_ARGUMENT: u64 = 1 << 32;
const OWN_ARGUMENT: u64 = 2 << 32;
const PRODUCT: u64 = 3 << 32;

impl Lap {
    pub(super) fn add_entry(&mut self, line: usize, entry: Entry) -> bool {
        self.stop_retracing();
        let Entry { site, function, args } = entry;
        let operation = function.operation();
        let drives = matches!(operation, SetArgument | Enqueue | Flush | Finish);
        let fits = drives || matches!(operation, Create(_) | Retain | Release | Query | Use | Wait);
        if !fits || self.calls.len() == MAX_CALLS {
            return false;
        }

        // What is legal on one thread need not be on another, which may be inside a callback.
        self.shape.extend([function as u64, self.thread]);
        let first = self.args.len();
        if !args.iter().all(|&(param, word)| self.add_argument(param, word, drives)) {
            return false;
        }
        let mut releases = None;
        match (operation, args) {
            (Retain, &[(_, address)]) => {
                self.references.push(Reference { address, own: self.owners[first] })
            }
            (Release, &[(_, address)]) => {
                let Some(index) = self.references.iter().rposition(|it| it.address == address)
                else {
                    return false;
                };
                releases = self.references.remove(index).own;
                releases.into_iter().for_each(|own| self.made[own].released = site);
            }
            (Retain | Release, _) => return false,
            (Enqueue, _) => self.is_busy = !args.contains(&(Param::Blocking, 1)),
            (Finish | Wait, _) => self.is_busy = false,
            _ => {}
        }
        let (args, lines, returned) = (first..self.args.len(), [line; 2], Returned::new(0));
        self.calls.push(HeldCall { site, function, args, lines, returned, makes: None, releases });
        true
    }

    pub(super) fn add_return(&mut self, line: usize, returned: Returned) -> bool {
        self.stop_retracing();
        let Some(call) = self.calls.last_mut() else { return false };
        let product = match (call.function.operation(), returned.handle, returned.event) {
            _ if returned.code != Code::SUCCESS => return false,
            (Create(kind), address @ 1.., 0) if kind.class() != Class::Svm => Some((kind, address)),
            (Enqueue, 0, address @ 1..) => Some((Kind::Event, address)),
            (operation, 0, 0) => {
                self.commands += u64::from(operation == Enqueue);
                None
            }
            _ => return false,
        };
        if let Some((kind, address)) = product {
            if self.references.iter().any(|it| it.address == address) {
                return false;
            }
            let (own, function, created) = (self.made.len(), call.function, call.site);
            let eldest = self.references.iter().filter_map(|it| it.own).min().unwrap_or(own);
            self.shape.push(PRODUCT);
            self.references.push(Reference { address, own: Some(own) });
            self.made.push(Made { address, kind, function, created, released: 0, eldest });
            call.makes = Some(own);
        }
        (call.lines[1], call.returned) = (line, returned);
        true
    }

    fn add_argument(&mut self, param: Param, word: u64, drives: bool) -> bool {
        let is_handle =
            matches!(param.ty(), Type::Handle(_) | Type::Handles(_) | Type::KernelArgument);
        let reference = self.references.iter().rfind(|it| is_handle && it.address == word);
        let own = reference.and_then(|it| it.own);
        match (param, own) {
            (Param::Notify | Param::Info | Param::Mapping | Param::Pointers, _) => return false,
            // Waiting for an older event can flush any queue, or depend on any thread.
            (Param::After | Param::Events, None) => return false,
            (_, Some(own)) => self.shape.extend([OWN_ARGUMENT | param as u64, own as u64]),
            (_, None) => {
                self.shape.extend([OLDER_ARGUMENT | param as u64, word]);
                let loan = (word, drives && matches!(param, Param::Queue | Param::Kernel));
                if is_handle && word != 0 && !self.borrowed.contains(&loan) {
                    self.borrowed.push(loan);
                }
            }
        }
        self.args.push((param, word));
        self.owners.push(own);
        true
    }
}
