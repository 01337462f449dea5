//! The posts of every NIC, and how they pair. A request reaches its target at once.

use super::PortId;
use crate::Assertion;
use crate::gni::decisions::Decisions;
use crate::gni::operations::Operation;
use crate::gni::pool::{DATAGRAM_BYTES, SlotId};
use std::collections::BTreeMap;
use tenure_api::Code;

/// What one side of an exchange gives the other.
#[derive(Clone)]
pub struct Payload {
    pub bytes: [u8; DATAGRAM_BYTES],
    /// No wire carries this. It lets a trace say whose bytes arrived, and how many were meant.
    pub label: Option<(Operation, usize)>,
}

/// Where a bound post is to go.
#[derive(Clone, Copy)]
pub struct Aim {
    pub peer: PortId,
    /// Every transmission fails.
    pub times_out: bool,
}

/// Names one post for good, where a slot is posted again and again.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Ticket {
    port: PortId,
    serial: u64,
}

/// A post that has not been reaped.
pub struct Post {
    ticket: Ticket,
    pub slot: SlotId,
    /// A wildcard has none until it is matched.
    pub peer: Option<PortId>,
    sent: Payload,
    state: PostState,
}

enum PostState {
    Pending,
    Completed { partner: Ticket, received: Box<Payload> },
    Failed(Code),
}

impl Post {
    pub fn is_pending(&self) -> bool {
        matches!(self.state, PostState::Pending)
    }
}

/// A post that the kernel has given back.
pub struct Reaped {
    pub slot: SlotId,
    pub peer: Option<PortId>,
    /// The peer's payload, or why there is none.
    pub received: Result<Payload, Code>,
}

/// What a bound post sends to its target.
struct Request {
    from: Ticket,
    payload: Payload,
}

#[derive(Default)]
struct Port {
    /// Oldest first.
    posts: Vec<Post>,
    /// The requests that no post has taken yet, oldest first.
    parked: Vec<Request>,
}

#[derive(Default)]
pub struct Network {
    ports: BTreeMap<PortId, Port>,
    posts_made: u64,
    /// The ports at which a post has finished since [`Network::take_news`].
    news: Vec<PortId>,
}

impl Network {
    pub fn attach(&mut self, port: PortId) {
        self.ports.insert(port, Port::default());
    }

    /// Forgets the port's posts, and tells no peer.
    pub fn detach(&mut self, port: PortId) {
        self.ports.remove(&port);
    }

    pub fn take_news(&mut self) -> Vec<PortId> {
        std::mem::take(&mut self.news)
    }

    /// A wildcard has no aim.
    pub fn post(
        &mut self,
        port: PortId,
        slot: SlotId,
        aim: Option<Aim>,
        sent: Payload,
        decisions: &impl Decisions,
    ) -> Result<(), Code> {
        let ticket = Ticket { port, serial: self.posts_made };
        self.posts_made += 1;
        let (own, peer) = (self.own(port), aim.map(|aim| aim.peer));
        if peer.is_some_and(|peer| own.posts.iter().any(|post| decisions.occupies(post, peer))) {
            return Err(-Code::FI_EBUSY);
        }
        own.posts.push(Post { ticket, slot, peer, sent: sent.clone(), state: PostState::Pending });
        match aim {
            None if own.parked.is_empty() => {}
            None => {
                let oldest = own.parked.remove(0);
                self.pair(oldest, ticket);
            }
            Some(Aim { times_out: true, .. }) => self.fail(ticket, Code::FI_ETIMEDOUT),
            Some(Aim { peer, .. }) => {
                self.transmit(Request { from: ticket, payload: sent }, peer, decisions);
            }
        }
        Ok(())
    }

    /// A request to a port that is gone is never answered.
    fn transmit(&mut self, request: Request, to: PortId, decisions: &impl Decisions) {
        let Some(target) = self.ports.get_mut(&to) else { return };
        match decisions.claimant(&target.posts, request.from.port).map(|post| post.ticket) {
            Some(taker) => self.pair(request, taker),
            None if decisions.parks_requests() => target.parked.push(request),
            None => {}
        }
    }

    /// Swaps two payloads. A post to its own port is on both sides.
    fn pair(&mut self, request: Request, taker: Ticket) {
        // If two bound posts have crossed, the taker's own request is answered too.
        self.withdraw(taker);
        let Some(answer) = self.find(taker).map(|post| post.sent.clone()) else { return };
        self.complete(taker, request.from, request.payload);
        self.complete(request.from, taker, answer);
    }

    fn complete(&mut self, ticket: Ticket, partner: Ticket, received: Payload) {
        if let Some(post) = self.find(ticket).filter(|post| post.is_pending()) {
            post.peer = Some(partner.port);
            post.state = PostState::Completed { partner, received: Box::new(received) };
            self.news.push(ticket.port);
        }
    }

    /// A post that has failed already keeps its first cause.
    fn fail(&mut self, ticket: Ticket, cause: Code) {
        if let Some(post) =
            self.find(ticket).filter(|post| !matches!(post.state, PostState::Failed(_)))
        {
            post.state = PostState::Failed(cause);
            self.news.push(ticket.port);
        }
    }

    /// Takes back a bound post's request, if that is parked.
    fn withdraw(&mut self, ticket: Ticket) {
        let peer = self.find(ticket).and_then(|post| post.peer);
        if let Some(target) = peer.and_then(|peer| self.ports.get_mut(&peer)) {
            target.parked.retain(|request| request.from != ticket);
        }
    }

    /// Gives whether the post is still there to be reaped, or `None` if there was none.
    pub fn cancel(
        &mut self,
        port: PortId,
        slot: SlotId,
        decisions: &impl Decisions,
    ) -> Option<bool> {
        let posts = &mut self.own(port).posts;
        let place = posts.iter().position(|post| post.slot == slot)?;
        if decisions.vanishes_on_cancel(&posts[place]) {
            posts.remove(place);
            return Some(false);
        }
        let ticket = posts[place].ticket;
        if let PostState::Completed { partner, .. } = posts[place].state {
            self.fail(partner, Code::FI_ECANCELED);
        }
        if decisions.cancel_tells_peer() {
            self.withdraw(ticket);
        }
        self.fail(ticket, Code::FI_ECANCELED);
        Some(true)
    }

    pub fn posted_slots(&mut self, port: PortId) -> Vec<SlotId> {
        self.own(port).posts.iter().map(|post| post.slot).collect()
    }

    /// The oldest post that has finished. It stays where it is.
    pub fn probe(&self, port: PortId) -> Option<SlotId> {
        self.ports.get(&port)?.posts.iter().find(|post| !post.is_pending()).map(|post| post.slot)
    }

    /// Takes out a slot's post, if that has finished.
    pub fn reap(&mut self, port: PortId, slot: SlotId) -> Option<Reaped> {
        let posts = &mut self.own(port).posts;
        let place = posts.iter().position(|post| post.slot == slot)?;
        let received = match &posts[place].state {
            PostState::Pending => return None,
            PostState::Completed { received, .. } => Ok(Payload::clone(received)),
            PostState::Failed(cause) => Err(*cause),
        };
        Some(Reaped { slot, peer: posts.remove(place).peer, received })
    }

    /// The caller's own port, which it must not have released.
    fn own(&mut self, port: PortId) -> &mut Port {
        Assertion::NoUseAfterFree.check(self.ports.contains_key(&port));
        self.ports.entry(port).or_default()
    }

    fn find(&mut self, ticket: Ticket) -> Option<&mut Post> {
        self.ports.get_mut(&ticket.port)?.posts.iter_mut().find(|post| post.ticket == ticket)
    }
}
