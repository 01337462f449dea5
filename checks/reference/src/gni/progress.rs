//! Reaping: by the NIC's own thread, by a poll, and by the loop that waits for an operation.
//!
//! The provider's thread wakes every 100 ms while it has a backlog. This one needs no clock:
//! only a reap can make room for a datagram that was refused, so the backlog is tried after each,
//! and a call that queues work signals the port.

use super::decisions::Decisions;
use super::kernel::{PortId, Sleeper, Wake};
use super::nic::Nic;
use super::pool::{Duty, SlotId};
use super::{Answer, GniReference};
use crate::{Primitives, RawHandle, Returned};
use tenure_api::Code;

/// Says, before each callback, whether the reaper is still to run any.
type GoOn<'a> = &'a dyn Fn() -> bool;

const ALWAYS: GoOn = &|| true;

impl<P: Primitives, D: Decisions> GniReference<P, D> {
    pub(super) fn run_progress_thread(&self, nic: &Nic<P>) {
        let mut seen = 0;
        while let Some(wake) = self.kernel.wait(nic.port, Sleeper::ProgressThread, &mut seen) {
            // There is nobody to tell of an error.
            if self.attend(nic, wake, ALWAYS).is_err() {
                return self.kernel.lose_thread(nic.port);
            }
        }
    }

    /// `_gnix_dgram_poll`.
    pub(super) fn poll(&self, nic: RawHandle, blocking: bool) -> Answer {
        let nic = self.nic(nic)?;
        let mut finished = if self.decisions.blocks(blocking) {
            let mut seen = 0;
            let wait = || self.kernel.wait(nic.port, Sleeper::Poller, &mut seen);
            std::iter::from_fn(wait).find_map(|wake| match wake {
                Wake::Finished(slot) => Some(slot),
                Wake::Signalled => None,
            })
        } else {
            self.probe(&nic)
        };
        while let Some(slot) = finished {
            self.reap(&nic, slot, ALWAYS)?;
            finished = self.decisions.poll_goes_on().then(|| self.probe(&nic)).flatten();
        }
        Ok(Returned::SUCCESS)
    }

    /// `_gnix_cm_nic_progress`: once or, unless `awaited` is NULL, until that operation has ended.
    pub(super) fn progress(&self, nic: RawHandle, awaited: RawHandle) -> Answer {
        let nic = self.nic(nic)?;
        let reaps = self.decisions.progress_call_reaps(nic.is_automatic);
        if awaited != 0 {
            self.progress_until(&nic, awaited, reaps)?;
            return Ok(Returned::SUCCESS);
        }
        if let Some(slot) = reaps.then(|| self.probe(&nic)).flatten() {
            self.reap(&nic, slot, ALWAYS)?;
        }
        self.work(&nic, ALWAYS)?;
        Ok(Returned::SUCCESS)
    }

    /// The provider's tests spin here. This sleeps whenever another turn would do nothing.
    fn progress_until(&self, nic: &Nic<P>, awaited: RawHandle, reaps: bool) -> Result<(), Code> {
        let is_open = || self.operations.watch(awaited, nic.port);
        let sleeper = if reaps { Sleeper::Poller } else { Sleeper::Bystander };
        // Whoever has queued work has rung, so the first wait does not sleep on it.
        let mut seen = 0;
        while is_open() {
            let wake = self.kernel.wait(nic.port, sleeper, &mut seen).ok_or(-Code::FI_EINVAL)?;
            if reaps {
                self.attend(nic, wake, &is_open)?;
            }
        }
        Ok(())
    }

    pub(super) fn announce_work(&self, port: PortId) {
        if self.decisions.rings_for_work() {
            self.kernel.signal(port);
        }
    }

    fn attend(&self, nic: &Nic<P>, wake: Wake, go_on: GoOn) -> Result<(), Code> {
        match wake {
            Wake::Finished(slot) => self.reap(nic, slot, go_on),
            Wake::Signalled => self.work(nic, go_on),
        }
    }

    /// Looks without the NIC's lock, so what it finds may be gone by the time that is taken.
    fn probe(&self, nic: &Nic<P>) -> Option<SlotId> {
        self.kernel.enter(|network| network.probe(nic.port))
    }

    fn reap(&self, nic: &Nic<P>, slot: SlotId, go_on: GoOn) -> Result<(), Code> {
        let mut state = nic.lock()?;
        let Some(post) = self.kernel.enter(|network| network.reap(nic.port, slot)) else {
            return self.decisions.race_lost();
        };
        match std::mem::take(&mut state.pools[slot].duty) {
            Duty::None => {}
            Duty::CallBack(operation) => {
                let delivery = self.conclude(&mut state.pools[slot], post, operation)?;
                drop(state);
                self.deliver(delivery);
            }
            Duty::Manage => {
                let had_message = self.receive(nic.port, &mut state, post)?;
                drop(state);
                if self.decisions.works_after_reaping(had_message) {
                    self.work(nic, go_on)?;
                }
            }
        }
        Ok(())
    }

    /// Tries the backlog, and runs the callbacks that are then due. Those that come due meanwhile
    /// have been announced, and wait for the next turn: so a progress call always returns.
    fn work(&self, nic: &Nic<P>, go_on: GoOn) -> Result<(), Code> {
        let mut state = nic.lock()?;
        self.retry_backlog(nic.port, &mut state);
        let count = state.due.len();
        drop(state);
        for _ in 0..count {
            if !go_on() {
                self.announce_work(nic.port);
                break;
            }
            let Some(delivery) = nic.lock()?.due.pop_front() else { break };
            self.deliver(delivery);
        }
        Ok(())
    }
}
