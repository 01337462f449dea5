//! What a scenario's calls are made on.

use std::marker::PhantomData;
use std::sync::Arc;
use tenure_model::Call;
use tenure_reference::{Callback, Completer, Driver, Primitives, RawHandle, Returned, ThreadId};

/// A driver, as a [`Runner`](crate::Runner) sees it.
pub trait Target: Send + Sync + 'static {
    fn call(&self, request: Request) -> Returned;

    /// What to pass for a handle that no call has returned.
    fn garbage(&self) -> RawHandle;

    /// The calling thread, in the terms of [`Returned::queue_thread`].
    fn current_thread(&self) -> ThreadId;
}

/// One call of a scenario, with its variables replaced by their values.
pub struct Request<'a> {
    pub site: usize,
    pub call: Call<RawHandle>,
    pub notify: Option<Callback>,
    /// Where the result goes, if the call starts an operation. It then has no `notify`.
    pub complete: Option<Completer>,
    /// The value of any of the scenario's variables, once its call has returned.
    pub variables: &'a dyn Fn(usize) -> Option<RawHandle>,
}

/// A [`Driver`] in this process.
pub struct Embedded<P, D>(Arc<D>, PhantomData<P>);

impl<P: Primitives, D: Driver<P>> Embedded<P, D> {
    pub fn new(driver: Arc<D>) -> Self {
        Embedded(driver, PhantomData)
    }
}

impl<P: Primitives, D: Driver<P>> Target for Embedded<P, D> {
    fn call(&self, request: Request) -> Returned {
        match request.complete {
            Some(complete) => self.0.post(&request.call, complete),
            None => self.0.call(&request.call, request.notify),
        }
    }

    fn garbage(&self) -> RawHandle {
        0xdead_beef_dead_beef
    }

    fn current_thread(&self) -> ThreadId {
        P::current_thread()
    }
}
