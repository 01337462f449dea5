//! A NIC, from its allocation to its teardown.

use super::circuits::Circuits;
use super::decisions::Decisions;
use super::kernel::PortId;
use super::operations::Delivery;
use super::pool::{Pools, SlotId};
use super::{Answer, GniReference};
use crate::{Guard, JoinHandle, Mutex, Primitives, RawHandle, Returned};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use tenure_api::{Call, Code, Param};

pub struct Nic<P: Primitives> {
    pub port: PortId,
    pub cdm_id: i32,
    pub is_automatic: bool,
    state: P::Mutex<NicState>,
    thread: P::Mutex<Option<P::JoinHandle>>,
}

#[derive(Default)]
pub struct NicState {
    is_freed: bool,
    pub pools: Pools,
    /// The datagrams that the application holds.
    pub datagrams: BTreeMap<RawHandle, SlotId>,
    pub datagrams_made: u32,
    pub circuits: Circuits,
    /// The connection layer's callbacks, oldest first.
    pub due: VecDeque<Delivery>,
}

pub type Locked<'n, P> = Guard<'n, P, NicState>;

impl<P: Primitives> Nic<P> {
    /// Fails once teardown has begun, so that nothing is posted after the posts are cancelled.
    pub fn lock(&self) -> Result<Locked<'_, P>, Code> {
        Some(self.state.lock()).filter(|state| !state.is_freed).ok_or(-Code::FI_EINVAL)
    }
}

impl<P: Primitives, D: Decisions> GniReference<P, D> {
    pub(super) fn nic(&self, handle: RawHandle) -> Result<Arc<Nic<P>>, Code> {
        self.nic_at(PortId::named_by(handle).ok_or(-Code::FI_EINVAL)?)
    }

    pub(super) fn nic_at(&self, port: PortId) -> Result<Arc<Nic<P>>, Code> {
        self.nics.lock().get(&port).cloned().ok_or(-Code::FI_EINVAL)
    }

    pub(super) fn alloc_nic(self: &Arc<Self>, call: &Call<RawHandle>) -> Answer {
        let is_automatic = call.choice(Param::Progress) != Some("FI_PROGRESS_MANUAL");
        let node = call.number(Param::Node).unwrap_or(0);
        let asked = self.decisions.cdm_id_of(call.number(Param::Service).unwrap_or(0));
        let (port, cdm_id) = self.kernel.open(node, asked, is_automatic)?;
        let (state, thread) = (Mutex::new(NicState::default()), Mutex::new(None));
        let nic = Arc::new(Nic::<P> { port, cdm_id, is_automatic, state, thread });
        self.nics.lock().insert(port, nic.clone());
        if is_automatic {
            let (driver, own) = (self.clone(), nic.clone());
            let thread = P::spawn(move || driver.run_progress_thread(&own));
            *nic.thread.lock() = Some(thread);
        }
        Ok(Returned::handle(port.handle(0)))
    }

    pub(super) fn free_nic(&self, handle: RawHandle) -> Answer {
        let nic = PortId::named_by(handle).and_then(|port| self.nics.lock().remove(&port));
        self.decisions.tear_down(self, &*nic.ok_or(-Code::FI_EINVAL)?);
        Ok(Returned::SUCCESS)
    }

    /// Ends every post so that its peer knows, and drops the callbacks that have not begun.
    pub(crate) fn cancel_posts(&self, nic: &Nic<P>) {
        let mut state = nic.state.lock();
        *state = NicState { is_freed: true, ..NicState::default() };
        self.kernel.enter(|network| {
            for slot in network.posted_slots(nic.port) {
                network.cancel(nic.port, slot, &self.decisions);
            }
        });
    }

    /// Wakes whoever sleeps on the NIC, and waits for a callback that its own thread is running.
    pub(crate) fn stop_progress(&self, nic: &Nic<P>) {
        self.kernel.hang_up(nic.port);
        let thread = nic.thread.lock().take();
        // A callback that frees its own NIC is in the wrong, but need not wait for itself.
        if let Some(thread) = thread.filter(|thread| thread.id() != P::current_thread()) {
            self.decisions.part_with::<P>(thread);
        }
    }

    pub(crate) fn release_port(&self, nic: &Nic<P>) {
        self.kernel.release(nic.port);
    }
}
