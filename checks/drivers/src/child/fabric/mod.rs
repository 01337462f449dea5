//! A libfabric provider, as the target of a scenario's calls.
//!
//! The calls are made by *ranks*. Either there is one, in this process, which makes one call at a
//! time; or each fabric has its own, in another process, whose calls overlap. What is here keeps
//! the books for them all. It holds its lock while a rank opens, binds or closes something, and
//! never during another call or while a completion's block runs.

mod objects;
mod operations;
mod orders;
mod progress;
mod rank;
mod reads;
mod remote;
mod settling;

pub(super) use orders::{Obey, Plan};
pub(super) use rank::{Guard, Library, Rank, open};
pub(super) use remote::{Pool, serve};
pub(super) use settling::Settling;

use super::give_up;
use crate::job::Script;
use objects::Objects;
use operations::Operations;
use orders::{Answer, Order};
use progress::Poller;
use reads::Reads;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;
use tenure_model::{Api, Call, Code, Direction, Effect, Flag, Function, Operation, Param};
use tenure_reference::{Completer, Primitives, RawHandle, Returned, Std, ThreadId};
use tenure_runner::{Request, Target};
use tenure_scenario::{Operand, Scenario};

/// A panic ends the process before any lock is released.
const UNPOISONED: &str = "no thread unwinds";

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
    /// The thread that polls each rank's queues.
    pollers: Vec<OnceLock<Thread>>,
    reads: Reads,
    /// How long the parent waits for a silent driver.
    patience: Duration,
    is_separate: bool,
}

struct Shared {
    objects: Objects,
    operations: Operations,
    pollers: Vec<Poller>,
    /// How many calls have begun that a poller could race with.
    calls: u64,
    /// How many calls have returned and completions been read.
    events: u64,
    has_posted: bool,
    longest_send: usize,
    /// Whether the run is over, and everything closed.
    is_over: bool,
}

/// What the call at a site makes. Unlike an address, it is never used again.
fn handle_of(site: usize) -> RawHandle {
    0x1000 + site as RawHandle
}

/// A scenario's sends, in the order of their messages' numbers.
fn sends(scenario: &Scenario) -> impl Iterator<Item = &Call<Operand>> {
    scenario.sites.iter().map(|site| &site.call).filter(|call| call.function.has(Effect::Sends))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect(UNPOISONED)
}

/// The result of a call that is Tenure's own and not the scenario's. An error ends the process.
fn or_give_up<T>(purpose: &str, result: Result<T, Code>) -> T {
    result.unwrap_or_else(|code| {
        give_up(&format!("cannot {purpose}: {}", Api::Fabric.describe(code)))
    })
}

impl Fabric {
    pub fn start(
        scenario: Arc<Scenario>,
        script: &Script,
        plan: &Plan,
        ranks: Vec<Arc<dyn Obey>>,
    ) -> Arc<Fabric> {
        let pollers = vec![OnceLock::new(); ranks.len()];
        let shared = Shared {
            operations: Operations::new(&scenario, plan.offer),
            objects: Objects::new(scenario, plan, ranks),
            pollers: vec![Poller::default(); pollers.len()],
            calls: 0,
            events: 0,
            has_posted: false,
            longest_send: 0,
            is_over: false,
        };
        let fabric = Arc::new(Fabric {
            shared: Mutex::new(shared),
            pollers,
            // A multi-receive buffer's release must not be recorded ahead of its messages.
            reads: Reads::new(plan.multi_receive),
            patience: script.patience,
            is_separate: script.separate,
        });
        for (home, poller) in fabric.pollers.iter().enumerate() {
            let polled = fabric.clone();
            poller.get_or_init(|| thread::spawn(move || polled.poll(home)).thread().clone());
        }
        fabric
    }

    /// Ends the run. If that goes wrong, so does the process, and the parent starts another.
    pub fn stop(&self) {
        let mut shared = self.shared();
        shared.is_over = true;
        or_give_up("close everything", shared.objects.close_all());
        self.wake_pollers();
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared)
    }

    fn wake_pollers(&self) {
        self.pollers.iter().filter_map(OnceLock::get).for_each(Thread::unpark);
    }

    /// Gives an order to the rank that has an object, and leaves other threads free to do the same.
    fn tell(&self, owner: RawHandle, order: Order) -> Result<Answer, Code> {
        let rank = self.shared().objects.rank(owner)?;
        rank.obey(order)
    }

    /// Waits until the completions that this object's rank has read are in the trace.
    fn await_records(&self, object: RawHandle) -> Result<(), Code> {
        let home = self.shared().objects.home(object)?;
        self.reads.await_records(home);
        Ok(())
    }

    fn start_operation(
        &self,
        new: RawHandle,
        call: &Call<RawHandle>,
        complete: Completer,
    ) -> Result<(), Code> {
        let post = {
            let Shared { objects, operations, .. } = &mut *self.shared();
            operations.add(objects, new, call, complete)?
        };
        self.post(post)?;
        if call.get(Param::UntilFound).is_some() { self.repeat_until_found(post) } else { Ok(()) }
    }

    fn perform(
        &self,
        new: RawHandle,
        call: &Call<RawHandle>,
        complete: Option<Completer>,
    ) -> Result<Returned, Code> {
        if let Some(complete) = complete {
            return self.start_operation(new, call, complete).map(|()| Returned::handle(new));
        }
        let handle = |param| call.handles(param).first().copied().unwrap_or(0);
        let number = |param| call.number(param).unwrap_or(0).unsigned_abs();
        let endpoint = handle(Param::Endpoint);
        match call.function {
            // The host's memory matters only to the model: each operation has a buffer of its own.
            Function::Malloc | Function::Free | Function::HostRead | Function::HostWrite => {}
            function if matches!(function.operation(), Operation::Create(_)) => {
                self.shared().objects.create(new, call)?
            }
            Function::FiEpBind => {
                let halves =
                    Vec::from_iter(Direction::BOTH.into_iter().filter(|&half| call.binds(half)));
                let is_selective = call.has_flag(Flag::SelectiveCompletion);
                self.shared().objects.bind(endpoint, handle(Param::Fid), &halves, is_selective)?
            }
            Function::FiSetopt => {
                let bytes = number(Param::MinMultiRecv) as usize;
                self.shared().objects.set_min_multi_recv(endpoint, bytes)?
            }
            Function::FiEnable => self.shared().objects.enable(endpoint)?,
            Function::FiAvInsert => {
                self.shared().objects.insert(handle(Param::AddressVector), endpoint)?
            }
            Function::FiClose => {
                self.shared().objects.close(handle(Param::Fid))?;
                // No completion may appear in the trace after its queue's close.
                self.await_records(handle(Param::Fid))?
            }
            Function::FiCancel => self.cancel(endpoint, handle(Param::Posted))?,
            Function::FiCqRead | Function::FiCqSread => {
                self.read_by_hand(handle(Param::CompletionQueue), call.blocks())?
            }
            Function::FiCntrRead => {
                let count = self.count(handle(Param::Counter))?;
                return Ok(Returned::value(count.try_into().unwrap_or(i32::MAX)));
            }
            Function::FiCntrWait => {
                self.await_count(handle(Param::Counter), number(Param::Threshold).into())?
            }
            other => give_up(&format!("{other} is not a function of libfabric")),
        }
        Ok(if call.function.makes().is_some() { Returned::handle(new) } else { Returned::SUCCESS })
    }
}

/// [`Fabric`] as a [`Target`].
pub(super) struct Calls(pub Arc<Fabric>);

impl Target for Calls {
    fn call(&self, Request { site, call, complete, .. }: Request) -> Returned {
        if self.0.is_separate {
            self.0.shared().calls += 1;
            self.0.wake_pollers();
        }
        let result = self.0.perform(handle_of(site), &call, complete);
        self.0.shared().events += 1;
        self.0.wake_pollers();
        match result {
            Ok(returned) => returned,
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
