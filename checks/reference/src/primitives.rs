//! The synchronisation that a driver is written against, and its implementation by `std`.
//!
//! Code that is generic over [`Primitives`] runs unchanged on real threads and under an explorer.

use std::ops::DerefMut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{self, PoisonError};

/// Tells apart the threads of one run. It is never zero.
pub type ThreadId = u64;

/// A family of locks, atomics and threads.
pub trait Primitives: Sized + Send + Sync + 'static {
    type Mutex<T: Send + 'static>: Mutex<T>;
    type Condvar: Condvar<Self>;
    type AtomicU32: AtomicU32;
    type Cell<T: Send + 'static>: Cell<T>;
    type JoinHandle: JoinHandle;

    fn spawn(body: impl FnOnce() + Send + 'static) -> Self::JoinHandle;
    fn current_thread() -> ThreadId;
}

/// A lock that knows no poisoning.
pub trait Mutex<T>: Send + Sync + 'static {
    type Guard<'a>: DerefMut<Target = T>;

    fn new(value: T) -> Self;
    fn lock(&self) -> Self::Guard<'_>;
}

/// What locking a `P::Mutex<T>` gives.
pub type Guard<'a, P, T> = <<P as Primitives>::Mutex<T> as Mutex<T>>::Guard<'a>;

pub trait Condvar<P: Primitives>: Send + Sync + 'static {
    fn new() -> Self;
    fn notify_all(&self);

    /// Sleeps, with the lock released, for as long as `condition` holds.
    fn wait_while<'a, T: Send + 'static>(
        &self,
        guard: Guard<'a, P, T>,
        condition: impl FnMut(&mut T) -> bool,
    ) -> Guard<'a, P, T>;
}

/// The methods are those of [`std::sync::atomic::AtomicU32`].
pub trait AtomicU32: Send + Sync + 'static {
    fn new(value: u32) -> Self;
    fn load(&self, order: Ordering) -> u32;
    fn store(&self, value: u32, order: Ordering);
    fn fetch_add(&self, value: u32, order: Ordering) -> u32;
    fn fetch_sub(&self, value: u32, order: Ordering) -> u32;
    fn compare_exchange(
        &self,
        current: u32,
        new: u32,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u32, u32>;
}

/// Plain data, whose accesses the driver must order by other means. loom checks that it does.
///
/// The closures must not block or use another primitive.
pub trait Cell<T>: Send + Sync + 'static {
    fn new(value: T) -> Self;
    fn with<R>(&self, read: impl FnOnce(&T) -> R) -> R;
    fn with_mut<R>(&self, write: impl FnOnce(&mut T) -> R) -> R;
}

pub trait JoinHandle: Send + 'static {
    /// What [`Primitives::current_thread`] gives on that thread.
    fn id(&self) -> ThreadId;
    fn join(self);
}

/// The operating system's threads.
#[derive(Debug)]
pub struct Std;

static NEXT_THREAD: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static THREAD: std::cell::OnceCell<ThreadId> = const { std::cell::OnceCell::new() };
}

impl Primitives for Std {
    type Mutex<T: Send + 'static> = sync::Mutex<T>;
    type Condvar = sync::Condvar;
    type AtomicU32 = sync::atomic::AtomicU32;
    type Cell<T: Send + 'static> = sync::Mutex<T>;
    type JoinHandle = (ThreadId, std::thread::JoinHandle<()>);

    fn spawn(body: impl FnOnce() + Send + 'static) -> Self::JoinHandle {
        let id = NEXT_THREAD.fetch_add(1, Ordering::Relaxed);
        let thread = std::thread::spawn(move || {
            THREAD.with(|own| *own.get_or_init(|| id));
            body();
        });
        (id, thread)
    }

    fn current_thread() -> ThreadId {
        THREAD.with(|own| *own.get_or_init(|| NEXT_THREAD.fetch_add(1, Ordering::Relaxed)))
    }
}

impl<T: Send + 'static> Mutex<T> for sync::Mutex<T> {
    type Guard<'a> = sync::MutexGuard<'a, T>;

    fn new(value: T) -> Self {
        sync::Mutex::new(value)
    }

    fn lock(&self) -> Self::Guard<'_> {
        sync::Mutex::lock(self).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Condvar<Std> for sync::Condvar {
    fn new() -> Self {
        sync::Condvar::new()
    }

    fn notify_all(&self) {
        sync::Condvar::notify_all(self);
    }

    fn wait_while<'a, T: Send + 'static>(
        &self,
        guard: Guard<'a, Std, T>,
        condition: impl FnMut(&mut T) -> bool,
    ) -> Guard<'a, Std, T> {
        sync::Condvar::wait_while(self, guard, condition).unwrap_or_else(PoisonError::into_inner)
    }
}

impl AtomicU32 for sync::atomic::AtomicU32 {
    fn new(value: u32) -> Self {
        Self::new(value)
    }

    fn load(&self, order: Ordering) -> u32 {
        self.load(order)
    }

    fn store(&self, value: u32, order: Ordering) {
        self.store(value, order);
    }

    fn fetch_add(&self, value: u32, order: Ordering) -> u32 {
        self.fetch_add(value, order)
    }

    fn fetch_sub(&self, value: u32, order: Ordering) -> u32 {
        self.fetch_sub(value, order)
    }

    fn compare_exchange(
        &self,
        current: u32,
        new: u32,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u32, u32> {
        self.compare_exchange(current, new, success, failure)
    }
}

/// Safe Rust has no shared data without a lock. A correct driver never contends for this one.
impl<T: Send + 'static> Cell<T> for sync::Mutex<T> {
    fn new(value: T) -> Self {
        sync::Mutex::new(value)
    }

    fn with<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&Mutex::lock(self))
    }

    fn with_mut<R>(&self, write: impl FnOnce(&mut T) -> R) -> R {
        write(&mut Mutex::lock(self))
    }
}

impl JoinHandle for (ThreadId, std::thread::JoinHandle<()>) {
    fn id(&self) -> ThreadId {
        self.0
    }

    fn join(self) {
        self.1.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
}
