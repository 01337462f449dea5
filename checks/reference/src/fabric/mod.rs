//! A libfabric provider. `docs/reference-libfabric.md` gives an order in which to read it.
//!
//! A send only puts a packet on its target's wire. Matching is *progress*: it happens when the
//! target's completion queue or counter is read, or on the provider's own thread if progress is
//! automatic.
//!
//! Locks are taken in this order: the table of fids, one endpoint, an address vector, a counter or
//! a completion queue, the background threads' list of jobs. None is held while the application runs.

pub(crate) mod address_vector;
mod background;
mod control;
pub(crate) mod counter;
pub(crate) mod decisions;
pub(crate) mod endpoint;
mod fids;
pub(crate) mod matching;
mod multi_receive;
mod peek;
mod progress;
pub(crate) mod queue;
pub(crate) mod reporting;
mod transfer;

use crate::{Callback, Completer, Correct, Driver, Mutex, Primitives, RawHandle, Returned};
use address_vector::AddressVector;
use background::Background;
use decisions::Decisions;
use fids::Fids;
use std::sync::Arc;
use tenure_api::{Call, Code, Direction, Function, Param, Version};

/// A value, or the code for it, which the call will negate.
type Fallible<T> = Result<T, Code>;

/// The reference provider, on the primitives `P`. Only planted faults change `D`.
///
/// [`Driver::new`] gives one whose endpoints are reliable.
pub struct FabricReference<P: Primitives, D = Correct> {
    decisions: D,
    is_reliable: bool,
    fids: P::Mutex<Fids<P>>,
    /// Every endpoint that has been enabled. Bare endpoints use it as their address vector.
    everyone: Arc<AddressVector<P>>,
    background: Background<P>,
}

impl<P: Primitives> FabricReference<P> {
    /// A provider of datagram endpoints for [`Version::Dgram`], and else of reliable ones.
    pub fn of(version: Version) -> Arc<Self> {
        Self::deciding(Correct, version)
    }
}

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    pub(crate) fn deciding(decisions: D, version: Version) -> Arc<Self> {
        Arc::new(FabricReference {
            decisions,
            is_reliable: version != Version::Dgram,
            fids: Mutex::new(Fids::default()),
            everyone: AddressVector::new(),
            background: Background::new(),
        })
    }
}

impl<P: Primitives, D: Decisions + Default> Driver<P> for FabricReference<P, D> {
    fn new() -> Arc<Self> {
        Self::deciding(D::default(), Version::Rdm)
    }

    fn call(self: &Arc<Self>, call: &Call<RawHandle>, _: Option<Callback>) -> Returned {
        let subject = call.first_handle().copied().unwrap_or(0);
        let nothing = |()| 0;
        answer(match call.function {
            Function::FiFabric => Ok(self.open_fabric()),
            Function::FiDomain => self.open_domain(subject, call),
            Function::FiAvOpen => self.open_address_vector(subject),
            Function::FiCqOpen => self.open_queue(subject, call),
            Function::FiCntrOpen => self.open_counter(subject),
            Function::FiEndpoint => self.open_endpoint(call),
            Function::FiEpBind => self.bind(call).map(nothing),
            Function::FiSetopt => self.set_minimum(call).map(nothing),
            Function::FiEnable => self.enable(subject).map(nothing),
            Function::FiAvInsert => {
                self.insert(subject, handle(call, Param::Endpoint)).map(nothing)
            }
            Function::FiClose => self.close(subject).map(nothing),
            Function::FiCancel => self.cancel(call).map(nothing),
            Function::FiCqRead => self.read(subject).map(nothing),
            Function::FiCqSread => self.read_blocking(subject).map(nothing),
            Function::FiCntrRead => {
                return self
                    .read_counter(subject)
                    .map_or_else(|code| answer(Err(code)), Returned::value);
            }
            Function::FiCntrWait => self
                .wait_for_count(subject, call.number(Param::Threshold).unwrap_or(0))
                .map(nothing),
            // No bytes are copied, so the host's memory is only a name.
            Function::Malloc => Ok(self.fids.lock().take_handle()),
            Function::Free | Function::HostRead | Function::HostWrite => Ok(0),
            _ => Err(Code::FI_ENOSYS),
        })
    }

    fn post(self: &Arc<Self>, call: &Call<RawHandle>, complete: Completer) -> Returned {
        answer(match call.function.direction() {
            Some(Direction::Receive) => self.receive(call, complete),
            Some(Direction::Transmit) => self.send(call, complete),
            None => Err(Code::FI_ENOSYS),
        })
    }

    fn shut_down(&self) {
        self.background.stop();
        // Endpoints refer to each other and, through their operations, to the application.
        let left_open = std::mem::take(&mut *self.fids.lock());
        left_open.tear_down();
        self.everyone.clear();
    }
}

fn answer(result: Fallible<RawHandle>) -> Returned {
    result.map_or_else(|code| Returned::code(-code), Returned::handle)
}

/// What was passed for a parameter. One that was left out is NULL.
fn handle(call: &Call<RawHandle>, param: Param) -> RawHandle {
    call.handles(param).first().copied().unwrap_or(0)
}
