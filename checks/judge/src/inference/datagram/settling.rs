//! Finds the matches behind a libfabric completion directly, where a search would have too many
//! to try.
//!
//! A receive can take a message only once the older receives that fit it, and the sender's older
//! messages, are out of its way. What those took is in their own entries, which come later in the
//! trace. With [`Sight`] of them, each obstacle has one way to go.

use super::Sight;
use super::suspects::{has_overlap, is_sure_to_come, suspects};
use tenure_model::datagram::matching::Post;
use tenure_model::fabric::{Fate, Message, Precedence, Senders};
use tenure_model::*;

/// The longest chain of receives that wait for one another.
const MAX_CHAIN: usize = 1024;

/// How the matches were chosen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::inference) enum Choice {
    /// There was no other way.
    Forced,
    /// Some messages could not be told apart.
    Guessed,
    /// The same, and it may show even after every message has been taken.
    GuessedForGood,
}

pub(super) struct Settler<'a> {
    pub state: &'a mut State,
    pub semantics: &'a Semantics,
    pub sight: Sight<'a>,
    /// Of receives that were posted at once and have like entries, the first to return gets the first
    /// message. That leaves the most room for those that were posted after it.
    pub serves_earliest: bool,
    pub choice: Choice,
}

/// What a receive needs next.
enum Need {
    Nothing,
    Step(Step),
    /// Another receive must go first, and has this entry.
    Other(Id, Completion),
}

impl Settler<'_> {
    /// Takes the hidden steps that `receive` needs before this entry. After `None`, they must be undone.
    pub fn settle(&mut self, receive: Id, entry: &Completion) -> Option<()> {
        let mut chain = vec![(receive, entry.clone())];
        while let Some((id, entry)) = chain.last() {
            match self.need_of(*id, entry)? {
                Need::Nothing => drop(chain.pop()),
                Need::Step(step) => take_hidden(self.state, self.semantics, &step)?,
                Need::Other(other, entry) => {
                    let is_new =
                        chain.len() < MAX_CHAIN && chain.iter().all(|(id, _)| *id != other);
                    is_new.then(|| chain.push((other, entry)))?;
                }
            }
        }
        Some(())
    }

    fn need_of(&mut self, id: Id, entry: &Completion) -> Option<Need> {
        let (state, fabric) = (&*self.state, &self.state.fabric);
        if is_pending(state, id) {
            return Some(Need::Step(Step::TakeEffect(id)));
        }
        let receive = fabric.receives.get(&id)?;
        let is_packed = fabric.pools.get(&id).is_some_and(|pool| pool.position(entry).is_some());
        if receive.fate != Fate::Unmatched || is_packed {
            return Some(Need::Nothing);
        }
        match entry.status {
            Code::FI_ENOMSG if receive.intent.peeks() => return Some(Need::Step(Step::Retire(id))),
            Code::FI_ECANCELED if receive.cancelling => {
                return Some(Need::Step(Step::Withdraw(id)));
            }
            Code::FI_ECANCELED => {
                let cancel =
                    state.pending_calls().find(|call| call.object(Param::Posted) == Some(id))?;
                return Some(Need::Step(Step::TakeEffect(cancel.id)));
            }
            _ => {}
        }

        let order = Precedence::at(state, self.semantics, receive.endpoint, Senders::Known);
        let post = order.mailbox.post(id)?;
        let suspects = suspects(state, self.semantics, id, entry);
        let message = *suspects
            .iter()
            .min_by_key(|message| (is_pending(state, message.offer.id), message.offer.id))?;
        let offer = message.offer;
        // Of one sender's messages that are in order, only the first can be next.
        let is_in_order =
            |other: &Message| other.offer.from == offer.from && is_sure_to_come(state, *other);
        let has_overlap = has_overlap(state, receive.endpoint, offer.from);
        let has_order = self.semantics.binds(Rule::SenderOrder) && !has_overlap;
        let is_forced = suspects.len() == 1 || (has_order && suspects.iter().all(is_in_order));
        if !is_forced {
            self.sight.may_guess.then_some(())?;
            let guess = if receive.intent == Intent::Reserve {
                Choice::GuessedForGood
            } else {
                Choice::Guessed
            };
            self.choice = self.choice.max(guess);
        }

        if is_pending(state, offer.id) {
            Some(Need::Step(Step::TakeEffect(offer.id)))
        } else if let Some(older) = order.older_receive(post, offer) {
            Some(Need::Other(older.id, self.entry_of(older.id)?))
        } else if let Some(older) = order.older_message(post, offer) {
            let older = fabric.sends[&older.id].message;
            if has_overlap && self.takers(older, order).nth(1).is_some() {
                self.sight.may_guess.then_some(())?;
                self.choice = self.choice.max(Choice::Guessed);
            }
            self.taker_of(order, older, id)
        } else {
            let rival = (self.serves_earliest && !is_forced)
                .then(|| self.ready_taker(order, message))
                .flatten();
            let is_earlier = |(rival, _): &(Id, Completion)| {
                order
                    .claimants(offer)
                    .take_while(|other| other.id != id)
                    .any(|other| other.id == *rival)
            };
            Some(match rival.filter(is_earlier) {
                Some((rival, _)) => Need::Step(Step::Match { receive: rival, message: offer.id }),
                None => Need::Step(Step::Match { receive: id, message: offer.id }),
            })
        }
    }

    /// The one entry that a receive is to have.
    fn entry_of(&self, id: Id) -> Option<Completion> {
        (self.sight.entry_of)(id).filter(|_| !self.state.fabric.pools.contains(&id))
    }

    /// The receives, posted or being posted, whose entries could be about a message.
    fn takers(
        &self,
        message: Message,
        order: Precedence,
    ) -> impl Iterator<Item = (Id, Completion)> {
        let fabric = &self.state.fabric;
        let endpoint = fabric.sends.get(&message.offer.id).map(|send| send.to);
        let posted = order
            .claimants(message.offer)
            .take(MAX_CHAIN)
            .map(|post| (post.id, fabric.receives[&post.id].capacity));
        let unposted = self.state.pending_calls().filter(move |call| {
            call.subject() == endpoint
                && call.function.has(Effect::Receives)
                && !call.intent().is_some_and(Intent::claims)
                && Post::of(call, call.object(Param::From)).fits(&message.offer)
        });
        posted.chain(unposted.map(|call| (call.id, call.length()))).filter_map(
            move |(id, capacity)| {
                Some((id, self.entry_of(id).filter(|entry| message.may_explain(entry, capacity))?))
            },
        )
    }

    /// The first of those that could take it now.
    fn ready_taker(&self, order: Precedence, message: Message) -> Option<(Id, Completion)> {
        let is_ready = |post| order.older_receive(post, message.offer).is_none();
        self.takers(message, order).find(|&(id, _)| order.mailbox.post(id).is_some_and(is_ready))
    }

    /// What gets a message out of the way.
    fn taker_of(&self, order: Precedence, message: Message, waiting: Id) -> Option<Need> {
        let first = order.claimants(message.offer).next()?;
        if self.state.fabric.pools.contains(&first.id) {
            let older = order.older_message(first, message.offer).unwrap_or(message.offer);
            let is_forced = first.id == waiting
                && is_sure_to_come(self.state, self.state.fabric.sends[&older.id].message);
            return (is_forced || self.sight.may_guess)
                .then_some(Need::Step(Step::Match { receive: first.id, message: older.id }));
        }
        let unposted = || self.takers(message, order).find(|&(id, _)| is_pending(self.state, id));
        let (taker, entry) = (self.ready_taker(order, message).or_else(unposted))
            .or_else(|| self.takers(message, order).next())
            .or_else(|| Some((first.id, self.entry_of(first.id)?)))?;
        Some(Need::Other(taker, entry))
    }
}

/// Takes a hidden step, and gives `None` if the driver may not. The application's breaches were found
/// when its call was entered.
pub(super) fn take_hidden(state: &mut State, semantics: &Semantics, step: &Step) -> Option<()> {
    let breaches = state.step(semantics, step).breaches;
    breaches.iter().all(|breach| breach.rule.party() == Party::Application).then_some(())
}

fn is_pending(state: &State, call: Id) -> bool {
    state.activation(call).is_some_and(|(_, open)| open.result.is_none())
}
