//! GNI's datagrams, from the kernel up. `docs/reference-gni.md` gives an order in which to read it.
//!
//! Three invariants keep it right under any schedule:
//!
//! - A call changes a NIC's slots and the kernel's posts together, under that NIC's lock.
//! - A thread sleeps only in the kernel, on the very condition that it has just found false.
//! - No callback runs while a lock is held, and its slot is finished with before it does.
//!
//! A NIC's lock may be held while the kernel's is taken. No other two locks are held at once.

mod circuits;
mod datagrams;
pub(crate) mod decisions;
pub(crate) mod kernel;
mod messages;
pub(crate) mod nic;
pub(crate) mod operations;
pub(crate) mod pool;
pub(crate) mod progress;

use crate::{Callback, Completer, Correct, Driver, Mutex, Primitives, RawHandle, Returned};
use decisions::Decisions;
use kernel::{Kernel, PortId};
use nic::Nic;
use operations::{Operation, Operations};
use std::collections::BTreeMap;
use std::sync::Arc;
use tenure_api::{Call, Code, Function, Param};

/// What a call gives back, or the negative code with which it fails.
type Answer = Result<Returned, Code>;

/// The reference for GNI, on the primitives `P`. Only planted faults change `D`.
pub struct GniReference<P: Primitives, D = Correct> {
    decisions: D,
    kernel: Kernel<P>,
    nics: P::Mutex<BTreeMap<PortId, Arc<Nic<P>>>>,
    operations: Operations<P>,
}

impl<P: Primitives, D: Decisions> GniReference<P, D> {
    pub(crate) fn deciding(decisions: D) -> Arc<Self> {
        Arc::new(GniReference {
            decisions,
            kernel: Kernel::new(),
            nics: Mutex::new(BTreeMap::new()),
            operations: Operations::new(),
        })
    }

    fn serve(self: &Arc<Self>, call: &Call<RawHandle>) -> Answer {
        let subject = handle(call, Param::Nic) | handle(call, Param::Datagram);
        match call.function {
            Function::NicAlloc => self.alloc_nic(call),
            Function::NicFree => self.free_nic(subject),
            Function::NicName => Ok(Returned::value(self.nic(subject)?.cdm_id)),
            Function::DgramAlloc => self.alloc_datagram(subject, call),
            Function::DgramFree => self.free_datagram(subject),
            Function::DgramPack => self.pack(subject, call),
            Function::DgramRewind => self.rewind(subject, call),
            Function::PostCancel => self.cancel(subject),
            Function::DgramPoll => self.poll(subject, call.flag(Param::Blocking)),
            Function::NicProgress => self.progress(subject, handle(call, Param::Awaiting)),
            Function::NicEnable => self.enable(subject),
            _ => Err(-Code::FI_ENOSYS),
        }
    }

    fn start(self: &Arc<Self>, call: &Call<RawHandle>, operation: Operation) -> Answer {
        let subject = handle(call, Param::Nic) | handle(call, Param::Datagram);
        let peer = PortId::named_by(handle(call, Param::To)).ok_or(-Code::FI_EINVAL);
        match call.function {
            Function::DgramUnpack => self.unpack(subject, call, operation),
            Function::WildcardPost => self.post_datagram(subject, None, operation),
            Function::BoundPost => {
                let aim = kernel::Aim { peer: peer?, times_out: call.flag(Param::Timeout) };
                self.post_datagram(subject, Some(aim), operation)
            }
            Function::NicSend => self.send(subject, peer?, call.data(), operation),
            Function::VcConnect => self.connect(subject, peer?, operation),
            _ => Err(-Code::FI_ENOSYS),
        }
    }
}

impl<P: Primitives, D: Decisions + Default> Driver<P> for GniReference<P, D> {
    fn new() -> Arc<Self> {
        Self::deciding(D::default())
    }

    fn call(self: &Arc<Self>, call: &Call<RawHandle>, _: Option<Callback>) -> Returned {
        self.serve(call).unwrap_or_else(Returned::code)
    }

    fn post(self: &Arc<Self>, call: &Call<RawHandle>, complete: Completer) -> Returned {
        // It is on the books first, since it may complete before this call returns.
        let operation = self.operations.begin(call.id, complete);
        let handle = operation.handle;
        match self.start(call, operation) {
            Ok(returned) => Returned { handle, ..returned },
            Err(code) => {
                self.operations.end(handle);
                Returned::code(code)
            }
        }
    }

    fn shut_down(&self) {
        self.kernel.await_idle();
        let leaked = std::mem::take(&mut *self.nics.lock());
        // No NIC is torn down, or the others' threads would be given failures to report.
        leaked.values().for_each(|nic| self.stop_progress(nic));
    }
}

/// NULL if the call has no such argument.
fn handle(call: &Call<RawHandle>, param: Param) -> RawHandle {
    call.handles(param).first().copied().unwrap_or(0)
}
