//! Which receive, and which message, has the better claim.
//!
//! A mailbox has its posts in the order in which they took effect. A judge cannot know that order
//! where calls overlap, and trying each would take time that is exponential in the number of
//! threads. So it has the model leave such posts *unordered*: neither stands in the other's way.

use super::operations::Search;
use crate::core::datagram::matching::{Mailbox, Offer, Post};
use crate::core::machine::Machine;
use crate::*;

/// Whose messages a directed receive is taken to recognise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Senders {
    /// Those whose address the endpoint had when they sent.
    Known,
    /// Also those whose address was inserted afterwards.
    All,
}

/// The order of one endpoint's mailbox.
#[derive(Clone, Copy)]
pub struct Precedence<'a> {
    pub mailbox: &'a Mailbox,
    state: &'a State,
    semantics: &'a Semantics,
    senders: Senders,
}

impl<'a> Precedence<'a> {
    pub fn at(state: &'a State, semantics: &'a Semantics, endpoint: Id, senders: Senders) -> Self {
        Precedence { mailbox: &state.fabric.mailboxes[&endpoint], state, semantics, senders }
    }

    pub fn fits(self, post: Post, offer: Offer) -> bool {
        let is_stranger = || self.state.fabric.sends[&offer.id].message.from_stranger;
        post.fits(&offer) && (self.senders == Senders::All || post.from.is_none() || !is_stranger())
    }

    /// The receives that fit a message, oldest first.
    pub fn claimants(self, offer: Offer) -> impl Iterator<Item = Post> {
        self.mailbox.posts.fitting(offer).filter(move |&post| self.fits(post, offer))
    }

    /// The first receive that has a better claim to a message than `post`.
    pub fn older_receive(self, post: Post, offer: Offer) -> Option<Post> {
        let mut older = self.mailbox.posts.fitting(offer).take_while(|older| *older != post);
        older.find(|&older| self.fits(older, offer) && !self.may_pass(post, older))
    }

    /// Whether a receive may go ahead of an older one. A peek that is repeated gives up its place
    /// each time.
    pub fn may_pass(self, post: Post, older: Post) -> bool {
        self.state.fabric.receives[&older.id].search == Search::UntilFound
            || self.are_unordered(older.id, post.id)
    }

    /// The unmatched messages that a message's sender sent to the same endpoint before it.
    pub fn sent_before(self, offer: Offer) -> impl Iterator<Item = Offer> {
        let line = self.mailbox.offers.sent_by(offer.from);
        let earlier = line.take_while(move |older| *older != offer);
        earlier.filter(move |older| !self.are_unordered(older.id, offer.id))
    }

    /// The first message of the same sender that has a better claim to a receive than `offer`.
    pub fn older_message(self, post: Post, offer: Offer) -> Option<Offer> {
        self.semantics.binds(Rule::SenderOrder).then_some(())?;
        self.sent_before(offer)
            .find(|&older| self.fits(post, older) && !self.state.fabric.is_in_doubt(older))
    }

    fn are_unordered(self, one: Id, other: Id) -> bool {
        let unordered = &self.state.fabric.unordered;
        self.semantics.leaves_enqueues_unordered()
            && (unordered.contains(&(one, other))
                || unordered.contains(&(other, one))
                || [one, other].iter().all(|&id| self.state.activation(id).is_some()))
    }
}

/// A post returns, while others of its sort may be in progress on its endpoint.
pub(crate) fn note_overlaps(m: &mut Machine, post: &Call) {
    let Some(endpoint) = post.subject().filter(|_| m.semantics.leaves_enqueues_unordered()) else {
        return;
    };
    let sort = |call: &Call| (call.function.direction(), call.object(Param::To));
    if m.fabric.is_in_mailbox(post.object(Param::To).unwrap_or(endpoint), post.id) {
        let others = m.calls_on(endpoint).filter(|(_, other)| sort(&other.call) == sort(post));
        for other in Vec::from_iter(others.map(|(_, other)| other.id)) {
            m.fabric_mut().unordered.add((post.id, other));
        }
    }
}
