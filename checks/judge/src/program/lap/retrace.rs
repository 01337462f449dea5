//! Follows a thread that goes over its last lap again, which takes only a comparison per record.

use super::Lap;
use crate::program::moment::{Entry, Returned};

impl Lap {
    /// Empties a complete lap that changed nothing in this epoch, and expects it to come again.
    #[inline]
    pub fn expect_again(&mut self, epoch: u64) {
        (self.retraces, self.records, self.let_through) = (Some(epoch), 0, 0);
    }

    #[inline]
    pub(super) fn retrace_entry(&mut self, line: usize, entry: Entry) -> bool {
        // Only a lap that is being retraced has calls beyond its records.
        let Some(call) = self.calls.get_mut(self.records / 2) else { return false };
        if call.function != entry.function || call.args.len() != entry.args.len() {
            return false;
        }
        for (index, &given) in call.args.clone().zip(entry.args) {
            let expected = &mut self.args[index];
            if let Some(own) = self.owners[index] {
                expected.1 = self.made[own].address;
            }
            if given != *expected {
                return false;
            }
        }
        (call.site, call.lines[0]) = (entry.site, line);
        if let Some(own) = call.releases {
            self.made[own].released = entry.site;
        }
        true
    }

    #[inline]
    pub(super) fn retrace_return(&mut self, line: usize, returned: Returned) -> bool {
        let call = &mut self.calls[self.records / 2];
        let form = |it: Returned| (it.code, it.handle == 0, it.event == 0);
        if self.retraces.is_none() || form(returned) != form(call.returned) {
            return false;
        }
        if let Some(own) = call.makes {
            let address = returned.handle | returned.event;
            let elders = &self.made[self.made[own].eldest..own];
            if elders.iter().any(|it| it.address == address)
                || self.borrowed.iter().any(|it| it.0 == address)
            {
                return false;
            }
            (self.made[own].address, self.made[own].created) = (address, call.site);
        }
        (call.lines[1], call.returned) = (line, returned);
        true
    }

    /// Forgets the rest of the lap that was expected, and keeps the records that have come.
    pub(super) fn stop_retracing(&mut self) {
        if self.retraces.is_none() {
            return;
        }
        if self.is_empty() {
            return self.clear();
        }
        let old = std::mem::replace(self, Lap { thread: self.thread, ..Lap::default() });
        for record in 0..old.records {
            let call = &old.calls[record / 2];
            let fits = match record % 2 {
                0 => self.enter(call.lines[0], old.entry(call)),
                _ => self.leave(call.lines[1], call.returned),
            };
            assert!(fits, "a record that follows a lap fits one");
        }
    }
}
