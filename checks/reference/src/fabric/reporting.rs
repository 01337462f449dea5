//! Tells the application that an operation has ended: by a count, an entry, both or neither.

use super::FabricReference;
use super::counter::Counter;
use super::decisions::Decisions;
use super::queue::Queue;
use crate::{Completer, Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Code, Completion, Id};

/// What one direction of an endpoint is bound to.
pub struct Half<P: Primitives> {
    pub queue: Arc<Queue<P>>,
    /// It was bound with `FI_SELECTIVE_COMPLETION`.
    pub is_selective: bool,
    pub counter: Option<Arc<Counter<P>>>,
}

impl<P: Primitives> Clone for Half<P> {
    fn clone(&self) -> Self {
        Half { queue: self.queue.clone(), counter: self.counter.clone(), ..*self }
    }
}

/// What an operation keeps in order to report its end.
#[derive(Clone)]
pub struct Request {
    pub complete: Completer,
    /// It gets an entry only if it fails.
    pub is_silent: bool,
}

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    /// The count comes first, so that whoever has read the entry finds it counted.
    pub(super) fn report(
        self: &Arc<Self>,
        half: &Half<P>,
        request: &Request,
        completion: Completion<RawHandle, Id>,
    ) {
        if let Some(counter) = &half.counter {
            for _ in 0..self.decisions.counts(request) {
                counter.count(completion.status, &self.decisions);
            }
        }
        if !request.is_silent || completion.status != Code::SUCCESS {
            self.write(&half.queue, request.complete.clone(), completion);
        }
    }
}
