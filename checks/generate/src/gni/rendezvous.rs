//! Exchanges that are certain to complete, between NICs with nothing else posted or aimed at them.

use super::Draft;
use super::datagrams::{IN, OUT, Pool, Slot};
use crate::draft::call_on;
use crate::routine::Var;
use tenure_model::{Call, Function};
use tenure_scenario::Operand;

/// One side of an exchange, once it is posted.
#[derive(Clone, Copy)]
struct Posted {
    slot: Slot,
    operation: Var,
    is_freed_by_callback: bool,
}

/// A wildcard has no use for `peer`.
pub fn post_of(slot: Slot, peer: Var) -> Call<Operand> {
    match slot.pool {
        Pool::Bound => call_on(Function::BoundPost, &[slot.datagram, peer]),
        Pool::Wildcard => call_on(Function::WildcardPost, &[slot.datagram]),
    }
}

impl Draft<'_, '_> {
    fn quiet_nic(&mut self, other: Option<Var>) -> Option<Var> {
        self.choose_nic(|draft, nic| Some(nic) != other && draft.is_quiet(nic))
            .or_else(|| self.add_nic())
    }

    /// A bound post meets a wildcard, or another that crosses it.
    pub(super) fn rendezvous(&mut self) -> Option<()> {
        let caller = self.quiet_nic(None)?;
        let callee = self.quiet_nic(Some(caller))?;
        let pool = if self.choices.one_in(3) { Pool::Bound } else { Pool::Wildcard };
        let answer = self.take_slot(callee, pool)?;
        let request = self.take_slot(caller, Pool::Bound)?;
        // It must not be the one to match: it is younger, or a bound post has the better claim.
        let spare =
            self.choices.one_in(3).then(|| self.take_slot(callee, Pool::Wildcard)).flatten();

        if self.may_spawn() && self.choices.one_in(3) {
            self.aside(|thread| {
                let answer = thread.answer(answer, spare, caller, false);
                thread.finish(answer);
            });
            let request = self.post(request, callee);
            self.finish(request);
        } else {
            let sides = if self.choices.one_in(2) {
                let request = self.post(request, callee);
                if self.choices.one_in(3) {
                    self.post_to_busy_peer(caller, callee);
                }
                vec![request, self.answer(answer, spare, caller, false)]
            } else {
                vec![self.answer(answer, spare, caller, true), self.post(request, callee)]
            };
            self.choices.shuffled(sides).into_iter().for_each(|side| self.finish(side));
        }
        self.join_all();
        if let Some(spare) = spare {
            self.call(&call_on(Function::PostCancel, &[spare.datagram]));
            self.put_back(spare);
        }
        Some(())
    }

    fn answer(&mut self, slot: Slot, spare: Option<Slot>, caller: Var, is_first: bool) -> Posted {
        let post_spare = |draft: &mut Self| {
            spare.map(|datagram| draft.make("spare", &post_of(datagram, caller)))
        };
        if is_first && slot.pool == Pool::Bound {
            post_spare(self);
            return self.post(slot, caller);
        }
        let posted = self.post(slot, caller);
        post_spare(self);
        posted
    }

    fn post(&mut self, slot: Slot, peer: Var) -> Posted {
        if !self.choices.one_in(3) {
            self.pack(slot, IN);
        }
        let operation = self.make("post", &post_of(slot, peer));
        let is_freed_by_callback = self.choices.one_in(3);
        if is_freed_by_callback {
            self.on_completion(operation, |callback| {
                callback.unpack(slot, OUT);
                callback.free(slot);
                if callback.slips() {
                    callback.call(&call_on(Function::NicFree, &[slot.nic]));
                }
            });
        }
        Posted { slot, operation, is_freed_by_callback }
    }

    /// The first post to this peer cannot have been reaped, so this one is refused.
    fn post_to_busy_peer(&mut self, nic: Var, peer: Var) -> Option<()> {
        let slot = self.take_slot(nic, Pool::Bound)?;
        self.call(&post_of(slot, peer));
        self.put_back(slot);
        Some(())
    }

    fn finish(&mut self, Posted { slot, operation, is_freed_by_callback }: Posted) {
        let nic = slot.nic;
        // A blocking poll needs to be the only reaper.
        if !self.nic(nic).is_automatic && self.choices.one_in(3) {
            self.poll_blocking(nic);
        } else {
            if self.choices.one_in(4) {
                self.aside(|racer| racer.poll(nic));
            }
            self.drive_until(nic, operation);
        }
        if is_freed_by_callback {
            // A spin loop may end while the callback is still running on another thread.
            return self.await_operation(operation);
        }
        self.unpack(slot, OUT);
        self.put_back(slot);
        if self.choices.one_in(8) {
            // There is nothing left to cancel.
            self.call(&call_on(Function::PostCancel, &[slot.datagram]));
        }
    }
}
