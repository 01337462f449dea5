//! The operations that have not ended, and the loops that wait for one of them.

use super::GniReference;
use super::decisions::Decisions;
use super::kernel::PortId;
use crate::{Completer, Mutex, Primitives, RawHandle};
use std::collections::BTreeMap;
use tenure_api::{Code, Completion, Id};

/// No port is numbered this high, so an operation's handle is never a NIC's or a datagram's.
const FIRST_HANDLE: RawHandle = 1 << 63;

#[derive(Clone)]
pub struct Operation {
    pub handle: RawHandle,
    pub call: Id,
    pub complete: Completer,
}

/// A callback that is ready to run.
pub struct Delivery {
    pub operation: Operation,
    pub completion: Completion<RawHandle, Id>,
}

impl Operation {
    pub fn ending(self, status: Code, peer: Option<PortId>) -> Delivery {
        let mut completion = Completion::new(status);
        completion.source = peer.map(|peer| peer.handle(0));
        Delivery { operation: self, completion }
    }
}

impl Delivery {
    pub fn carrying(mut self, data: Vec<u8>) -> Delivery {
        self.completion.length = Some(data.len() as u64);
        self.completion.data = Some(data);
        self
    }
}

pub struct Operations<P: Primitives>(P::Mutex<Table>);

struct Table {
    next_handle: RawHandle,
    /// Each with the ports on which a loop sleeps until it ends. One that is silenced never does.
    open: BTreeMap<RawHandle, Vec<PortId>>,
}

impl<P: Primitives> Operations<P> {
    pub fn new() -> Self {
        Operations(Mutex::new(Table { next_handle: FIRST_HANDLE, open: BTreeMap::new() }))
    }

    pub fn begin(&self, call: Id, complete: Completer) -> Operation {
        let mut table = self.0.lock();
        let handle = table.next_handle;
        table.next_handle += 1;
        table.open.insert(handle, Vec::new());
        Operation { handle, call, complete }
    }

    /// Gives whether the operation is open. If it is, its end will ring `port`.
    pub fn watch(&self, operation: RawHandle, port: PortId) -> bool {
        let mut table = self.0.lock();
        let Some(watchers) = table.open.get_mut(&operation) else { return false };
        if !watchers.contains(&port) {
            watchers.push(port);
        }
        true
    }

    /// Gives the ports that are to be rung.
    pub fn end(&self, operation: RawHandle) -> Vec<PortId> {
        self.0.lock().open.remove(&operation).unwrap_or_default()
    }
}

impl<P: Primitives, D: Decisions> GniReference<P, D> {
    /// Runs a callback on this thread, which must hold no lock.
    pub(super) fn deliver(&self, Delivery { operation, completion }: Delivery) {
        self.decisions.call_back(&operation.complete, completion);
        for port in self.operations.end(operation.handle) {
            self.kernel.signal(port);
        }
    }
}
