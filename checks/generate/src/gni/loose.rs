//! Posts that fail, and posts that nobody waits for. One of those is freed by its callback, or
//! else goes with its NIC.
//!
//! Their NICs have manual progress, so no callback runs beside a cancel or the NIC's end.

use super::Draft;
use super::datagrams::Pool;
use super::rendezvous::post_of;
use crate::draft::call_on;
use crate::routine::Var;
use tenure_model::{Function, Param, Value};

impl Draft<'_, '_> {
    fn is_aimed_at(&self, nic: Var) -> bool {
        self.world.nics.values().any(|other| other.aimed_at.contains(&nic))
    }

    pub(super) fn is_quiet(&self, nic: Var) -> bool {
        !self.world.nics[&nic].has_loose_posts() && !self.is_aimed_at(nic)
    }

    /// A post that was refused would never call back, and its datagram would leak.
    fn may_be_busy(&self, nic: Var, peer: Var) -> bool {
        let (own, theirs) = (&self.world.nics[&nic], &self.world.nics[&peer]);
        own.aimed_at.contains(&peer) || (own.has_loose_wildcard && theirs.aimed_at.contains(&nic))
    }

    pub(super) fn post_loose(&mut self) -> Option<()> {
        let nic = self.choose_nic(|draft, nic| !draft.world.nics[&nic].is_automatic)?;
        let peer = if self.choices.one_in(6) { nic } else { self.choose_peer(nic)? };
        let is_bound = !self.may_be_busy(nic, peer) && !self.choices.one_in(3);
        let slot = self.take_slot(nic, if is_bound { Pool::Bound } else { Pool::Wildcard })?;
        let times_out = is_bound && self.bounds.injection && self.choices.one_in(5);
        let mut call = post_of(slot, peer);
        if times_out {
            call.set(Param::Timeout, Value::Flag(true));
        }
        let operation = self.make("post", &call);
        // Whether a wildcard calls back after a cancel depends on whether it was matched.
        let is_cancelled = (is_bound || !self.is_aimed_at(nic)) && self.choices.one_in(3);
        if is_cancelled {
            self.call(&call_on(Function::PostCancel, &[slot.datagram]));
        }
        let fails = is_bound && (times_out || is_cancelled);
        if fails {
            self.nic(peer).expect_failures();
            if self.slips() {
                // A request that meets a failed post may be dropped.
                let reply = self.take_slot(peer, Pool::Bound)?;
                let reply = self.make("post", &post_of(reply, nic));
                self.drive_until(peer, reply);
            }
        }

        if fails && self.is_quiet(nic) {
            // Nothing else is there to reap.
            self.poll_blocking(nic);
            self.put_back(slot);
            // A wildcard that it has matched keeps the peer busy with this NIC.
            if self.nic(peer).has_loose_wildcard {
                self.nic(peer).aimed_at.push(nic);
            }
        } else if is_cancelled && !is_bound {
            self.put_back(slot);
        } else {
            self.on_completion(operation, |callback| callback.free(slot));
            let own = self.nic(nic);
            own.aimed_at.extend(is_bound.then_some(peer));
            own.has_loose_wildcard |= !is_bound;
            own.must_not_poll |= fails;
        }

        if !self.nic(nic).must_not_poll && self.choices.one_in(2) {
            self.aside(|racer| racer.poll(nic));
            self.poll(nic);
            self.join_all();
        }
        Some(())
    }
}
