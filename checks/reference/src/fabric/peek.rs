//! Peeks and claims, which look only at the messages that have arrived.

use super::decisions::Decisions;
use super::endpoint::{Endpoint, Life};
use super::matching::{Message, Receive};
use super::{FabricReference, Fallible};
use crate::{Completer, Condvar, Guard, Mutex, Primitives, RawHandle};
use std::sync::Arc;
use tenure_api::{Code, Completion, Direction, Intent};

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    /// A peek always has an entry, and is not counted.
    pub(super) fn peek(
        self: &Arc<Self>,
        endpoint: &Endpoint<P>,
        mut life: Guard<'_, P, Life<P>>,
        peek: &Receive,
    ) -> Fallible<()> {
        let found = self.find(&mut life, peek);
        let active = life.active()?;
        let queue = active.half(Direction::Receive).queue.clone();
        let Some(place) = found else {
            let miss = Completion::new(self.decisions.error_field(Code::FI_ENOMSG));
            if self.decisions.reports_miss() {
                self.write(&queue, peek.request.complete.clone(), miss);
            }
            return Ok(());
        };
        let message = &active.unexpected[place];
        let mut answer = peek.describe(message, &active.peers, &self.decisions);
        answer.length = Some(self.decisions.peeked_length(message.length));
        answer.cq_data = Some(self.decisions.peeked_data(message.data));

        match peek.intent {
            Intent::Reserve => self.decisions.reserve(endpoint, life, peek.operation, place)?,
            Intent::PeekAndDiscard => {
                let message = self.decisions.take_discarded(&mut active.unexpected, place);
                drop(life);
                message.iter().for_each(|message| self.discard(message));
            }
            _ => drop(life),
        }
        self.write(&queue, peek.request.complete.clone(), answer);
        Ok(())
    }

    fn find(&self, life: &mut Life<P>, peek: &Receive) -> Option<usize> {
        let active = life.active().ok()?;
        let pattern = peek.pattern.map(|pattern| self.decisions.peeked_pattern(pattern));
        let peek = Receive { pattern, ..peek.clone() };
        let fits = |message: &Message<P>| peek.fits(message, &active.peers, &self.decisions);
        active.unexpected.iter().position(fits)
    }

    /// Stands for a loop of peeks. It sleeps where that would spin, which an explorer would follow
    /// for ever, and returns once the answer has been handed over.
    pub(super) fn peek_until_found(
        self: &Arc<Self>,
        endpoint: &Endpoint<P>,
        mut life: Guard<'_, P, Life<P>>,
        mut peek: Receive,
    ) -> Fallible<()> {
        life.active()?.is_watched = true;
        let life = endpoint.arrived.wait_while(life, |life: &mut Life<P>| {
            life.active().is_ok() && self.find(life, &peek).is_none()
        });
        let handed_over = Arc::new((P::Mutex::<bool>::new(false), P::Condvar::new()));
        let (latch, complete) = (handed_over.clone(), peek.request.complete);
        let and_tell: Completer = Arc::new(move |answer| {
            complete(answer);
            *latch.0.lock() = true;
            latch.1.notify_all();
        });
        peek.request.complete = and_tell;
        self.peek(endpoint, life, &peek)?;
        drop(handed_over.1.wait_while::<bool>(handed_over.0.lock(), |is_done| !*is_done));
        Ok(())
    }

    pub(super) fn claim(
        self: &Arc<Self>,
        mut life: Guard<'_, P, Life<P>>,
        mut claim: Receive,
        peek: RawHandle,
    ) -> Fallible<()> {
        let active = life.active()?;
        let message = self.decisions.take_claimed(&mut active.reserved, peek);
        let message = message.ok_or(Code::FI_EINVAL)?;
        if claim.intent == Intent::ClaimAndDiscard {
            let done = Completion::new(Code::SUCCESS);
            self.report(active.half(Direction::Receive), &claim.request, done);
            drop(life);
            self.discard(&message);
        } else {
            self.deliver(active, &mut claim, &message);
            drop(life);
            self.acknowledge(&message, Code::SUCCESS);
        }
        Ok(())
    }

    fn discard(self: &Arc<Self>, message: &Message<P>) {
        if self.decisions.acknowledges_discarded() {
            self.acknowledge(message, Code::SUCCESS);
        }
    }
}
