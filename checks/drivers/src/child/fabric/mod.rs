//! A libfabric provider, as the target of a scenario's calls.
//!
//! One lock is held round every call into libfabric, and never while a completion's block runs.

mod abi;
mod fids;
mod library;
mod loopback;
mod objects;
mod operations;
mod payload;
mod probe;
mod progress;
mod settling;
mod setup;

pub(super) use library::Library;
pub(super) use loopback::Guard;
pub(super) use probe::open;
pub(super) use settling::Settling;
pub(super) use setup::Setup;

use super::give_up;
use objects::Objects;
use operations::Operations;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;
use tenure_model::{Api, Call, Code, Function, Param};
use tenure_reference::{Completer, Primitives, RawHandle, Returned, Std, ThreadId};
use tenure_runner::{Request, Target};
use tenure_staging::{is_automatic, is_directed};

/// The answer to a misuse that is kept from the provider.
const INVALID: Code = Code(-Code::FI_EINVAL.0);

/// A handle that no call returns.
const GARBAGE: RawHandle = 0xdead_beef;

/// These errors are about the machine, and say nothing about the provider.
const SHORTAGES: &[i32] = &[
    libc::EMFILE,
    libc::ENFILE,
    libc::ENOSPC,
    libc::ENOBUFS,
    libc::EADDRINUSE,
    libc::EADDRNOTAVAIL,
    libc::EACCES,
    libc::EPERM,
];

pub(super) struct Fabric {
    shared: Mutex<Shared>,
    poller: OnceLock<Thread>,
    /// Completions that have been read from a queue and are not in the trace yet.
    unrecorded: AtomicUsize,
    /// How long the parent waits for a silent driver.
    patience: Duration,
}

struct Shared {
    objects: Objects,
    operations: Operations,
    /// How many calls have been made and completions read.
    events: u64,
    /// How often the poller has been round its queues.
    rounds: u64,
    /// Whether the poller is handing over a completion.
    is_delivering: bool,
    /// Whether the run is over, and everything closed.
    is_over: bool,
}

/// What the call at a site makes. Unlike an address, it is never used again.
fn handle_of(site: usize) -> RawHandle {
    0x1000 + site as RawHandle
}

impl Fabric {
    pub fn start(setup: Setup, patience: Duration) -> Arc<Fabric> {
        let (objects, operations) = (Objects::new(setup), Operations::default());
        let shared = Shared {
            objects,
            operations,
            events: 0,
            rounds: 0,
            is_delivering: false,
            is_over: false,
        };
        let (poller, unrecorded) = Default::default();
        let fabric = Arc::new(Fabric { shared: Mutex::new(shared), poller, unrecorded, patience });
        let polled = fabric.clone();
        fabric.poller.get_or_init(|| thread::spawn(move || polled.poll()).thread().clone());
        fabric
    }

    /// Ends the run. If that goes wrong, so does the process, and the parent starts another.
    pub fn stop(&self) {
        let mut shared = self.shared();
        shared.is_over = true;
        objects::or_give_up("close everything", shared.objects.close_all());
        self.wake_poller();
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().expect("no thread unwinds")
    }

    fn wake_poller(&self) {
        self.poller.get().inspect(|poller| poller.unpark());
    }

    fn perform(
        &self,
        new: RawHandle,
        call: &Call<RawHandle>,
        complete: Option<Completer>,
    ) -> Result<(), Code> {
        let handle = |param| call.handles(param).first().copied().unwrap_or(0);
        let (automatic, by_hand) = (is_automatic(call), call.flag(Param::ByHand));
        let mut shared = self.shared();
        let Shared { objects, operations, .. } = &mut *shared;
        if let Some(complete) = complete {
            let operation = operations.prepare(objects, call, complete)?;
            drop(shared);
            return self.post(new, operation);
        }
        let directed = is_directed(call, objects.setup.offer.version);
        match call.function {
            Function::FiFabric => objects.open_fabric(new),
            Function::FiDomain => objects.open_domain(new, handle(Param::Fabric), automatic),
            Function::FiAvOpen => objects.open_vector(new, handle(Param::Domain)),
            Function::FiCqOpen => objects.open_queue(new, handle(Param::Domain), by_hand),
            Function::FiEndpoint if call.get(Param::Domain).is_none() => {
                objects.open_bare(new, automatic, directed, by_hand)
            }
            Function::FiEndpoint => objects.open_endpoint(new, handle(Param::Domain), directed),
            Function::FiEpBind => objects.bind(handle(Param::Endpoint), handle(Param::Fid)),
            Function::FiEnable => objects.enable(handle(Param::Endpoint)),
            Function::FiAvInsert => {
                objects.insert(handle(Param::AddressVector), handle(Param::Endpoint))
            }
            Function::FiClose => {
                self.await_records();
                objects.close(handle(Param::Fid))
            }
            Function::FiCancel => {
                drop(shared);
                self.cancel(handle(Param::Endpoint), handle(Param::Posted))
            }
            Function::FiCqRead | Function::FiCqSread => {
                drop(shared);
                self.read_by_hand(handle(Param::CompletionQueue), call.blocks())
            }
            other => give_up(&format!("{other} is not a function of libfabric")),
        }
    }
}

/// [`Fabric`] as a [`Target`].
pub(super) struct Calls(pub Arc<Fabric>);

impl Target for Calls {
    fn call(&self, Request { site, call, complete, .. }: Request) -> Returned {
        let result = self.0.perform(handle_of(site), &call, complete);
        self.0.shared().events += 1;
        self.0.wake_poller();
        match result {
            Ok(()) if call.function.makes().is_some() => Returned::handle(handle_of(site)),
            Ok(()) => Returned::SUCCESS,
            Err(code) if SHORTAGES.contains(&(-code).0) => {
                let cause = std::io::Error::from_raw_os_error((-code).0);
                give_up(&format!("{} gave {}: {cause}", call.function, Api::Fabric.describe(code)))
            }
            Err(code) => Returned::code(code),
        }
    }

    fn garbage(&self) -> RawHandle {
        GARBAGE
    }

    fn current_thread(&self) -> ThreadId {
        Std::current_thread()
    }
}
