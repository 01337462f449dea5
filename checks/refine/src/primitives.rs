//! loom's and shuttle's locks, atomics and threads, as [`Primitives`].

use crate::execution::{cut, stay_if_halted};
use std::sync::atomic::Ordering;
use std::sync::{self, PoisonError};
use tenure_reference::{self as api, Cell, Guard, Primitives, ThreadId};

pub(crate) const STACK_BYTES: usize = 256 << 10;

/// loom has room for five threads, and the first only starts the scenario's `main`.
const MAX_LOOM_THREADS: ThreadId = 4;

/// The primitives for [`Check::loom`](crate::Check::loom).
#[derive(Debug)]
pub struct Loom;

/// The primitives for [`Check::shuttle`](crate::Check::shuttle).
#[derive(Debug)]
pub struct Shuttle;

/// One of an engine's own types. Using it after a panic parks the thread instead of aborting.
pub struct Guarded<T>(T);

impl<T> Guarded<T> {
    fn made_by(make: impl FnOnce() -> T) -> Self {
        stay_if_halted();
        Guarded(make())
    }

    fn get(&self) -> &T {
        stay_if_halted();
        &self.0
    }
}

/// Both engines copy the interface of `std`.
macro_rules! like_std {
    ($family:ident, $engine:ident) => {
        impl<T: Send + 'static> api::Mutex<T> for Guarded<$engine::sync::Mutex<T>> {
            type Guard<'a> = $engine::sync::MutexGuard<'a, T>;

            fn new(value: T) -> Self {
                Guarded::made_by(|| $engine::sync::Mutex::new(value))
            }

            fn lock(&self) -> Self::Guard<'_> {
                self.get().lock().unwrap_or_else(PoisonError::into_inner)
            }
        }

        impl api::Condvar<$family> for Guarded<$engine::sync::Condvar> {
            fn new() -> Self {
                Guarded::made_by($engine::sync::Condvar::new)
            }

            fn notify_all(&self) {
                self.get().notify_all();
            }

            fn wait_while<'a, T: Send + 'static>(
                &self,
                mut guard: Guard<'a, $family, T>,
                mut condition: impl FnMut(&mut T) -> bool,
            ) -> Guard<'a, $family, T> {
                while condition(&mut guard) {
                    guard = self.get().wait(guard).unwrap_or_else(PoisonError::into_inner);
                }
                guard
            }
        }

        impl api::AtomicU32 for Guarded<$engine::sync::atomic::AtomicU32> {
            fn new(value: u32) -> Self {
                Guarded::made_by(|| $engine::sync::atomic::AtomicU32::new(value))
            }

            fn load(&self, order: Ordering) -> u32 {
                self.get().load(order)
            }

            fn store(&self, value: u32, order: Ordering) {
                self.get().store(value, order);
            }

            fn fetch_add(&self, value: u32, order: Ordering) -> u32 {
                self.get().fetch_add(value, order)
            }

            fn fetch_sub(&self, value: u32, order: Ordering) -> u32 {
                self.get().fetch_sub(value, order)
            }

            fn compare_exchange(
                &self,
                current: u32,
                new: u32,
                success: Ordering,
                failure: Ordering,
            ) -> Result<u32, u32> {
                self.get().compare_exchange(current, new, success, failure)
            }
        }

        impl api::JoinHandle for Guarded<(ThreadId, $engine::thread::JoinHandle<()>)> {
            fn id(&self) -> ThreadId {
                self.0.0
            }

            fn join(self) {
                stay_if_halted();
                self.0.1.join().expect("a panic ends the search");
            }
        }
    };
}

like_std!(Loom, loom);
like_std!(Shuttle, shuttle);

thread_local! {
    /// How many threads the execution under way has started.
    static LOOM_THREADS: std::cell::Cell<ThreadId> = const { std::cell::Cell::new(0) };
}

loom::thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro takes no `const`")]
    static LOOM_THREAD: std::cell::Cell<ThreadId> = std::cell::Cell::new(0);
}

impl Loom {
    pub(crate) fn begin_execution() {
        LOOM_THREADS.set(0);
    }
}

impl Primitives for Loom {
    type Mutex<T: Send + 'static> = Guarded<loom::sync::Mutex<T>>;
    type Condvar = Guarded<loom::sync::Condvar>;
    type AtomicU32 = Guarded<loom::sync::atomic::AtomicU32>;
    type Cell<T: Send + 'static> = LoomCell<T>;
    type JoinHandle = Guarded<(ThreadId, loom::thread::JoinHandle<()>)>;

    fn spawn(body: impl FnOnce() + Send + 'static) -> Self::JoinHandle {
        stay_if_halted();
        let id = LOOM_THREADS.get() + 1;
        if id > MAX_LOOM_THREADS {
            cut(format!("loom has room for only {MAX_LOOM_THREADS} threads"));
        }
        LOOM_THREADS.set(id);
        // loom counts this size in words.
        let builder = loom::thread::Builder::new().stack_size(STACK_BYTES / size_of::<usize>());
        let thread = builder.spawn(move || {
            LOOM_THREAD.with(|own| own.set(id));
            body();
        });
        Guarded((id, thread.expect("a coroutine always starts")))
    }

    fn current_thread() -> ThreadId {
        stay_if_halted();
        LOOM_THREAD.with(std::cell::Cell::get)
    }
}

/// The data is behind a lock that loom cannot see, so loom checks the accesses as if it were bare.
pub struct LoomCell<T>(Guarded<sync::Mutex<(loom::cell::UnsafeCell<()>, T)>>);

impl<T: Send + 'static> Cell<T> for LoomCell<T> {
    fn new(value: T) -> Self {
        LoomCell(Guarded::made_by(|| sync::Mutex::new((loom::cell::UnsafeCell::new(()), value))))
    }

    fn with<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        self.0.get().with(|(accesses, value)| accesses.with(|_| read(value)))
    }

    fn with_mut<R>(&self, write: impl FnOnce(&mut T) -> R) -> R {
        self.0.get().with_mut(|(accesses, value)| accesses.with_mut(|_| write(value)))
    }
}

impl Shuttle {
    /// Lets any thread move. Unlike a yield, it does not cost this one its priority.
    pub(crate) fn pause() {
        stay_if_halted();
        if !std::thread::panicking() {
            shuttle::thread::sleep(std::time::Duration::ZERO);
        }
    }
}

impl Primitives for Shuttle {
    type Mutex<T: Send + 'static> = Guarded<shuttle::sync::Mutex<T>>;
    type Condvar = Guarded<shuttle::sync::Condvar>;
    type AtomicU32 = Guarded<shuttle::sync::atomic::AtomicU32>;
    type Cell<T: Send + 'static> = ShuttleCell<T>;
    type JoinHandle = Guarded<(ThreadId, shuttle::thread::JoinHandle<()>)>;

    fn spawn(body: impl FnOnce() + Send + 'static) -> Self::JoinHandle {
        stay_if_halted();
        let thread = shuttle::thread::spawn(body);
        Guarded((usize::from(thread.thread().id()) as ThreadId, thread))
    }

    fn current_thread() -> ThreadId {
        stay_if_halted();
        usize::from(shuttle::thread::current().id()) as ThreadId
    }
}

/// shuttle finds no data races, but it can show their effects if it may switch before an access.
pub struct ShuttleCell<T>(sync::Mutex<T>);

impl<T: Send + 'static> Cell<T> for ShuttleCell<T> {
    fn new(value: T) -> Self {
        ShuttleCell(sync::Mutex::new(value))
    }

    fn with<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        Shuttle::pause();
        self.0.with(read)
    }

    fn with_mut<R>(&self, write: impl FnOnce(&mut T) -> R) -> R {
        Shuttle::pause();
        self.0.with_mut(write)
    }
}
