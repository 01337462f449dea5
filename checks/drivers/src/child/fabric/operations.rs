//! A scenario's sends and receives, from their posting to their completion.

use super::objects::Objects;
use super::orders::{Contents, Entry, Form, Outcome, Post};
use super::rank::{FI_ADDR_NOTAVAIL, FI_ADDR_UNSPEC, FI_MULTI_RECV, FI_RECV, FI_REMOTE_CQ_DATA};
use super::{GARBAGE, INVALID, give_up};
use crate::offers::Offer;
use std::collections::BTreeMap;
use tenure_model::{Api, Call, Code, Completion, Direction, Effect, Flag, Id, Intent};
use tenure_model::{Param, Payload};
use tenure_reference::{Completer, RawHandle};
use tenure_scenario::Scenario;

pub struct Operations {
    offer: Offer,
    /// The call that sends each message.
    sends: Vec<Id>,
    /// None is forgotten unless it is refused, so that a second completion is reported too.
    posted: BTreeMap<RawHandle, Operation>,
}

struct Operation {
    post: Post,
    vector: RawHandle,
    queue: Option<RawHandle>,
    /// The target of a send.
    peer: Option<RawHandle>,
    intent: Intent,
    is_silent: bool,
    /// Whether it is a peek that is repeated until it finds a message.
    repeats: bool,
    complete: Completer,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Pending,
    /// A peek that is to be repeated.
    Missed,
    /// A peek whose message awaits its claim.
    Reserved,
    Completed,
}

/// A completion that has been read, and who is to get it.
pub type Delivery = (Completer, Completion<RawHandle>);

impl Operations {
    pub fn new(scenario: &Scenario, offer: Offer) -> Operations {
        let sends = super::sends(scenario).map(|send| send.id).collect();
        Operations { offer, sends, posted: BTreeMap::new() }
    }

    /// Notes an operation that is about to be posted.
    ///
    /// It refuses an endpoint that is not enabled, an address that it does not know, too long an
    /// inject and a claim with no reservation. Each could make the provider bind or send to an
    /// address that no one has checked.
    pub fn add(
        &mut self,
        objects: &mut Objects,
        new: RawHandle,
        call: &Call<RawHandle>,
        complete: Completer,
    ) -> Result<Post, Code> {
        let handle = |param| call.handles(param).first().copied();
        let (endpoint, peer) = (handle(Param::Endpoint).ok_or(INVALID)?, handle(Param::To));
        let open = objects.endpoints.get(&endpoint).ok_or(INVALID)?;
        let vector = open.vector.filter(|_| objects.is_enabled(endpoint));
        let (vector, traits) = (vector.ok_or(-Code::FI_EOPBADSTATE)?, open.traits);
        let binding = call.function.direction().and_then(|half| open.queues.get(&half).copied());
        if call.injects() && call.length() > open.inject_size {
            return Err(INVALID);
        }
        let source = handle(Param::From).filter(|&source| source != 0);
        let address = match peer.or(source).map(|other| objects.address(endpoint, other)) {
            Some(None) if peer.is_some() || traits.directed => return Err(INVALID),
            address => address.flatten().unwrap_or(FI_ADDR_UNSPEC),
        };
        let (intent, repeats) =
            (call.intent().ok_or(INVALID)?, call.get(Param::UntilFound).is_some());
        let mut post = self.lower(new, endpoint, address, call, intent);
        if let Some(peek) = post.claims {
            self.pair(&mut post, peek)?;
        }
        let is_silent = post.form == Form::Inject
            || binding.is_some_and(|binding| binding.is_selective)
                && !call.asks_for_completion(traits.completes);
        let (queue, stage) = (binding.map(|binding| binding.queue), Stage::Pending);
        let operation =
            Operation { post, vector, queue, peer, intent, is_silent, repeats, complete, stage };
        self.posted.insert(new, operation);
        Ok(post)
    }

    fn lower(
        &self,
        operation: RawHandle,
        endpoint: RawHandle,
        address: u64,
        call: &Call<RawHandle>,
        intent: Intent,
    ) -> Post {
        let takes = |param| call.function.params().any(|own| own == param);
        let form = match (takes(Param::Flags), takes(Param::IovCount)) {
            _ if call.function.has(Effect::Injects) => Form::Inject,
            (true, _) => Form::Message,
            (_, true) => Form::Vector,
            _ => Form::Plain,
        };
        let implied = [
            call.cq_data().map(|_| Flag::RemoteCqData),
            // The loop could not end without an entry.
            call.get(Param::UntilFound).map(|_| Flag::Completion),
        ];
        let flags = Flag::set_in(call.bits(Param::Flags)).chain(implied.into_iter().flatten());
        let (length, pieces) = match intent.has_buffer() {
            true => (call.length() as usize, call.number(Param::IovCount).unwrap_or(1) as usize),
            false => (0, 0),
        };
        Post {
            operation,
            endpoint,
            form,
            message: self.sends.iter().position(|&send| send == call.id),
            address,
            tag: call.function.has(Effect::Tagged).then(|| call.bits(Param::Tag)),
            // No tag has a reserved bit, so leaving those out of the mask changes no match.
            ignore: call.bits(Param::Ignore) & self.offer.tag_bits.unwrap_or(0),
            data: call.cq_data(),
            flags: flags.fold(0, |bits, flag| bits | flag.in_c()),
            length,
            pieces,
            claims: call.handles(Param::Claim).first().copied(),
        }
    }

    /// The manual does not say that a claim's tag and source are ignored, so it repeats its peek's.
    fn pair(&mut self, claim: &mut Post, peek: RawHandle) -> Result<(), Code> {
        let has_reserved = |peek: &&mut Operation| {
            peek.stage == Stage::Reserved && peek.post.endpoint == claim.endpoint
        };
        let peek = self.posted.get_mut(&peek).filter(has_reserved).ok_or(INVALID)?;
        peek.stage = Stage::Completed;
        let Post { address, tag, ignore, .. } = peek.post;
        *claim = Post { address, tag, ignore, ..*claim };
        Ok(())
    }

    /// Forgets an operation that the provider has refused.
    pub fn withdraw(&mut self, post: &Post) {
        self.posted.remove(&post.operation);
        post.claims.inspect(|&peek| self.set_stage(peek, Stage::Reserved));
    }

    pub fn stage(&self, handle: RawHandle) -> Option<Stage> {
        self.posted.get(&handle).map(|operation| operation.stage)
    }

    pub fn set_stage(&mut self, handle: RawHandle, stage: Stage) {
        self.posted.entry(handle).and_modify(|operation| operation.stage = stage);
    }

    /// Whether a provider has a reason to answer `-FI_EAGAIN` for ever: the peer is gone, or
    /// earlier operations may have used up its room.
    pub fn may_stay_refused(&self, objects: &Objects, handle: RawHandle) -> bool {
        let operation = &self.posted[&handle];
        let competes = |other: &Operation| {
            other.post.operation != handle
                && other.post.endpoint == operation.post.endpoint
                && other.peer.is_some() == operation.peer.is_some()
                && other.stage == Stage::Pending
        };
        operation.peer.is_some_and(|peer| !objects.is_enabled(peer))
            || self.posted.values().any(competes)
    }

    /// Whether this is a send whose completion, if it has one, a poller is still to read.
    pub fn is_under_way(&self, objects: &Objects, handle: RawHandle) -> bool {
        let is_pending = |send: &&Operation| {
            send.peer.is_some()
                && send.stage == Stage::Pending
                && objects.is_enabled(send.post.endpoint)
        };
        let send = self.posted.get(&handle).filter(is_pending);
        send.and_then(|send| objects.queues.get(&send.queue?)).is_some_and(|queue| !queue.by_hand)
    }

    /// A silent operation's entry need not have its context, and an inject has none. Of several
    /// that it could be, the latest to a closed peer is the likeliest to have failed.
    fn owner_of_anonymous(
        &self,
        objects: &Objects,
        queue: RawHandle,
        entry: &Entry,
    ) -> Option<RawHandle> {
        let direction =
            if entry.flags & FI_RECV == 0 { Direction::Transmit } else { Direction::Receive };
        let fits = |operation: &&Operation| {
            (operation.is_silent && operation.stage == Stage::Pending)
                && operation.queue == Some(queue)
                && operation.peer.is_some() == (direction == Direction::Transmit)
        };
        let is_doomed =
            |operation: &&Operation| operation.peer.is_some_and(|peer| !objects.is_enabled(peer));
        let owner = self.posted.values().filter(fits).max_by_key(is_doomed)?;
        Some(owner.post.operation)
    }

    /// A provider may treat `FI_INJECT` as an inject, and lose the context of a send that is owed
    /// an entry. To the application, that send then never completes.
    fn may_lose_context(&self, queue: RawHandle) -> bool {
        self.posted.values().any(|send| {
            send.post.flags & Flag::Inject.in_c() != 0
                && (!send.is_silent && send.stage == Stage::Pending)
                && send.queue == Some(queue)
        })
    }

    /// What to record of an entry, if anything. The misses of a repeated peek are left out.
    pub fn interpret(
        &mut self,
        objects: &Objects,
        queue: RawHandle,
        entry: &Entry,
    ) -> Option<Delivery> {
        let status = match entry.outcome {
            Outcome::Success { .. } => Code::SUCCESS,
            // An error entry with no code must not pass for a success.
            Outcome::Error { code: 0, .. } => Code::FI_EOTHER,
            Outcome::Error { code, .. } => Code(code),
        };
        if entry.operation.is_none() && self.may_lose_context(queue) {
            return None;
        }
        let handle = entry.operation.or_else(|| self.owner_of_anonymous(objects, queue, entry));
        let Some((&handle, operation)) =
            handle.and_then(|handle| self.posted.get_key_value(&handle))
        else {
            let status = Api::Fabric.describe(status);
            give_up(&format!("a completion with {status} names no operation that was posted"))
        };
        if operation.repeats && operation.stage == Stage::Pending && status == Code::FI_ENOMSG {
            self.set_stage(handle, Stage::Missed);
            return None;
        }
        let completion = self.describe(objects, operation, status, entry);
        let stage = match operation.intent {
            _ if completion.more => operation.stage,
            Intent::Reserve if status == Code::SUCCESS => Stage::Reserved,
            _ => Stage::Completed,
        };
        let complete = operation.complete.clone();
        self.set_stage(handle, stage);
        Some((complete, completion))
    }

    /// Only the fields that the manual defines for this kind of entry are passed on.
    fn describe(
        &self,
        objects: &Objects,
        operation: &Operation,
        status: Code,
        entry: &Entry,
    ) -> Completion<RawHandle> {
        let mut completion = Completion::new(status);
        if operation.peer.is_some() || operation.intent == Intent::ClaimAndDiscard {
            return completion;
        }
        if operation.intent == Intent::TakeMany {
            completion.more = entry.flags & FI_MULTI_RECV == 0 && status != Code::FI_ECANCELED;
            if status == Code::SUCCESS && entry.flags == FI_MULTI_RECV {
                return Completion { message: Payload::Absent, ..completion };
            }
        }
        match entry.outcome {
            Outcome::Success { source } => {
                completion.tag = operation.post.tag.map(|_| entry.tag);
                completion.cq_data =
                    Some((entry.flags & FI_REMOTE_CQ_DATA != 0).then_some(entry.data));
                completion.offset = entry.offset.map(|offset| offset as u64);
                completion.source = self.offer.source.then(|| match source {
                    FI_ADDR_NOTAVAIL => 0,
                    _ => objects.peer_at(operation.vector, source).unwrap_or(GARBAGE),
                });
            }
            Outcome::Error { .. } if operation.intent.peeks() => return completion,
            Outcome::Error { overflow, .. } => completion.overflow = Some(overflow as u64),
        }
        completion.length = Some(entry.length as u64);
        completion.message = match entry.contents {
            Contents::Unknown => Payload::Unknown,
            Contents::Message(number) => Payload::Of(self.sends[number]),
            Contents::Corrupt => Payload::Corrupt,
        };
        completion
    }
}
