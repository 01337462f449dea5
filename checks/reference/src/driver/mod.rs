//! The driver. `docs/reference-driver.md` gives an order in which to read it.
//!
//! Three invariants keep it right under any schedule:
//!
//! - A call *holds* every object that it looks up, so that none is destroyed beneath it.
//! - Whatever changes after creation is in its context's lists, under the context's lock.
//! - No callback runs, and no hold is dropped, while a lock is held.
//!
//! The context's lock may be held while the handle table's is taken, never the reverse.

mod commands;
pub(crate) mod context;
mod count;
mod creation;
pub(crate) mod decisions;
pub(crate) mod device;
mod events;
mod handles;
mod kernels;
mod lifetime;
mod mappings;
pub(crate) mod object;
mod programs;
mod queries;
pub(crate) mod queue;
mod request;
mod worker;

use crate::{Callback, Driver, Mutex, Primitives, RawHandle, Returned};
use decisions::{Correct, Decisions};
use handles::Handles;
use object::{Blueprint, Ref};
use request::Request;
use std::sync::Arc;
use tenure_api::{Call, Kind, Version};
use worker::Worker;

/// The version of OpenCL that the reference driver implements.
pub const VERSION: Version = Version::V3_1;

/// How many root devices it has.
pub const ROOT_DEVICES: usize = 2;

/// The reference driver, on the primitives `P`. Only planted faults change `D`.
pub struct Reference<P: Primitives, D = Correct> {
    decisions: D,
    handles: Handles<P>,
    platform: Ref<P>,
    root_devices: [Ref<P>; ROOT_DEVICES],
    workers: P::Mutex<Vec<Worker<P>>>,
}

impl<P: Primitives, D: Decisions> Reference<P, D> {
    pub(crate) fn deciding(decisions: D) -> Arc<Self> {
        let handles = Handles::new();
        let platform = handles.insert(Blueprint::new(Kind::Platform));
        let root_devices =
            [(); ROOT_DEVICES].map(|()| handles.insert(Blueprint::new(Kind::RootDevice)));
        let workers = Mutex::new(Vec::new());
        Arc::new(Reference { decisions, handles, platform, root_devices, workers })
    }
}

impl<P: Primitives, D: Decisions + Default> Driver<P> for Reference<P, D> {
    fn new() -> Arc<Self> {
        Self::deciding(D::default())
    }

    fn call(self: &Arc<Self>, call: &Call<RawHandle>, notify: Option<Callback>) -> Returned {
        Request::serve(self, call, notify)
    }

    fn shut_down(&self) {
        self.stop_workers();
        // The callbacks of leaked objects may refer to the driver, and so keep it for ever.
        self.handles.clear();
    }
}
