//! Finds the operation that an entry ends, by its context, and says what the entry shows.

use super::addresses::Peer;
use super::intake::is_miss;
use super::objects::{Endpoint, Handle};
use super::posts::{Key, REMOVED_ADDRESS, UNRECORDED_PEER, carried, has_destination};
use super::translator::Translator;
use super::window::{Entry as Recorded, Place, Step};
use foldhash::HashMap;
use std::collections::VecDeque;
use tenure_judge::Returned;
use tenure_layer::fabric::abi;
use tenure_layer::fabric::wire::{Entry, Posting, Verb, marks};
use tenure_model::{Code, Function, Param, Payload};

/// How many contexts of ended operations are remembered.
const REMEMBERED: usize = 1 << 16;
const ONE_SIDED: u64 = abi::RMA | abi::ATOMIC | abi::COLLECTIVE | abi::REMOTE_WRITE;
const SHARED_CONTEXT: &str =
    "several of its operations have one context, so an entry does not say which has ended";

#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub number: u64,
    pub endpoint: Handle,
    /// For a send that the judge has had.
    pub recipient: Option<Handle>,
    pub posting: Posting,
    /// The places of its call and of that call's return, if the judge is to have them.
    pub entered: Option<Place>,
    pub returned: Option<Place>,
}

#[derive(Default)]
pub(super) struct Contexts {
    outstanding: HashMap<Key, VecDeque<Operation>>,
    /// The latest that has ended or is silent: its number if the judge has had it, and whether it is silent.
    ended: HashMap<Key, (Option<u64>, bool)>,
}

impl Contexts {
    pub fn at(&self, key: Key) -> impl Iterator<Item = &Operation> {
        self.outstanding.get(&key).into_iter().flatten()
    }

    pub fn find(&mut self, key: Key, number: u64) -> Option<&mut Operation> {
        self.outstanding.get_mut(&key)?.iter_mut().rfind(|own| own.number == number)
    }

    pub fn remove(&mut self, key: Key, number: u64) -> Option<Operation> {
        let all = self.outstanding.get_mut(&key)?;
        let removed = all.remove(all.binary_search_by_key(&number, |own| own.number).ok()?);
        if all.is_empty() {
            self.outstanding.remove(&key);
        }
        removed
    }

    pub fn note_ended(&mut self, key: Key, number: Option<u64>, is_silent: bool) {
        if self.ended.len() >= REMEMBERED {
            self.ended.clear();
        }
        self.ended.insert(key, (number, is_silent));
    }

    pub fn was_silent(&self, key: Key) -> bool {
        self.ended.get(&key).is_some_and(|&(_, is_silent)| is_silent)
    }

    /// Ends the peeks that an endpoint has posted, and gives the numbers of those that are judged.
    pub fn take_peeks(&mut self, endpoint: Handle) -> Vec<u64> {
        let all = self.outstanding.values_mut().flatten();
        let peeks =
            all.filter(|own| own.endpoint == endpoint && own.posting.flags & abi::PEEK != 0);
        let mut numbers =
            Vec::from_iter(peeks.filter_map(|own| own.returned.take().map(|_| own.number)));
        numbers.sort_unstable();
        numbers
    }

    pub fn forget_queue(&mut self, queue: Handle) {
        self.outstanding.retain(|key, _| key.queue != queue);
    }
}

impl Translator {
    pub fn begin(&mut self, key: Key, operation: Operation) {
        let sharers =
            self.contexts.outstanding.entry(key).or_insert_with(|| VecDeque::with_capacity(1));
        let other = sharers.back().map(|last| last.endpoint);
        sharers.push_back(operation);
        if let Some(other) = other.filter(|&other| other != operation.endpoint) {
            [other, operation.endpoint]
                .into_iter()
                .for_each(|own| self.unfollow(own, SHARED_CONTEXT));
        }
    }

    /// An operation no longer has its buffer.
    pub fn release(&mut self, operation: &Operation) {
        if has_destination(&operation.posting) {
            self.member().destinations.remove(operation.posting.start);
        }
    }

    /// The entries of a closed endpoint may still be in its queues, and the judge hears of none.
    pub fn orphan_operations(&mut self, endpoint: Handle) {
        let all = self.contexts.outstanding.values_mut().flatten();
        let mut orphans = Vec::new();
        for operation in all.filter(|own| own.endpoint == endpoint) {
            orphans.push(*operation);
            (operation.entered, operation.posting.end) = (None, 0);
        }
        if self.members.contains_key(&self.process()) {
            orphans.iter().for_each(|orphan| self.release(orphan));
        }
    }

    pub fn read_entry(&mut self, entry: &Entry) {
        let Some(queue) = self.object(entry.queue) else { return };
        let is_error = entry.marks & marks::ERROR != 0;
        if entry.flags & ONE_SIDED != 0 {
            // Such an entry may take a receive, and such an error may disable the endpoint.
            let is_affected = |own: &Endpoint| {
                let takes_receive = entry.flags & abi::REMOTE_CQ_DATA != 0
                    && own.opened.mode & abi::RX_CQ_DATA != 0;
                own.queues.contains(&Some(queue)) && (is_error || takes_receive)
            };
            let affected = (is_error || entry.flags & abi::REMOTE_CQ_DATA != 0)
                .then(|| self.objects.endpoints(is_affected));
            let why = "a one-sided operation has failed, or has taken a receive";
            return affected.into_iter().flatten().for_each(|own| self.unfollow(own, why));
        }

        let key = |receives| Key { queue, context: entry.context, receives };
        let is_there =
            [false, true].map(|receives| self.contexts.at(key(receives)).next().is_some());
        let direction = entry.flags & (abi::SEND | abi::RECV);
        let receives = match is_there {
            [true, true] if direction == abi::SEND || direction == abi::RECV => {
                direction == abi::RECV
            }
            [true, true] => {
                self.unfollow_users_of(queue, SHARED_CONTEXT);
                true
            }
            [false, false] => return self.read_stray(queue, entry),
            // A send that asks for no entry may fail all the same.
            [false, true] if direction == abi::SEND && is_error => {
                return self.read_stray(queue, entry);
            }
            [_, receives] => receives,
        };
        self.end_operation(key(receives), entry);
    }

    /// An entry for which no operation is outstanding on its queue.
    fn read_stray(&mut self, queue: Handle, entry: &Entry) {
        let keys = [true, false].map(|receives| Key { queue, context: entry.context, receives });
        let ended = keys.iter().filter_map(|key| self.contexts.ended.get(key).copied()).max();
        let is_doubtful = self.member().has_unseen_operations
            || self.objects.queue(queue).is_none_or(|own| own.has_strays || own.format == 0)
            || ended.is_some_and(|(number, _)| number.is_none());
        if entry.marks & marks::ERROR != 0
            && (is_doubtful || ended.is_none_or(|(_, is_silent)| is_silent) || entry.context == 0)
        {
            return self.unfollow_users_of(
                queue,
                "an operation that has asked for no entry, or that is not followed, has failed",
            );
        }
        if is_doubtful {
            return;
        }
        let own = self.objects.of_process(self.process());
        let elsewhere = own.iter().flat_map(|&queue| keys.map(|key| Key { queue, ..key }));
        let elsewhere = elsewhere
            .into_iter()
            .find(|&key| self.contexts.at(key).any(|own| own.entered.is_some()));
        match (elsewhere, ended) {
            (Some(key), None)
                if !self
                    .objects
                    .endpoints(|own| own.is_enabled && own.queues.contains(&Some(queue)))
                    .is_empty() =>
            {
                self.window.enter(0, Function::FiCqRead, &[(Param::CompletionQueue, queue)]);
                self.end_operation(key, entry);
                self.window.push(Step::Leave(Returned::new(0)));
            }
            _ => {
                let number =
                    ended.and_then(|(number, _)| number).unwrap_or_else(|| self.next_serial());
                self.window.complete(number, Recorded::new(Code(entry.error as i32)), false);
            }
        }
    }

    fn end_operation(&mut self, key: Key, entry: &Entry) {
        let Some(&operation) = self.contexts.at(key).next() else { return };
        let Operation { number, endpoint, posting, .. } = operation;
        let is_error = entry.marks & marks::ERROR != 0;
        let is_pool = key.receives && posting.flags & abi::MULTI_RECV != 0;
        let is_cancelled = (entry.error as i32).saturating_abs() == Code::FI_ECANCELED.0;
        let more = is_pool && entry.flags & abi::MULTI_RECV == 0 && !is_cancelled;
        // Sends that succeed are alike, so the oldest stands for any.
        if (key.receives || is_error) && self.contexts.at(key).nth(1).is_some() {
            self.unfollow(endpoint, SHARED_CONTEXT);
        }

        let mut recorded = Recorded { more, ..Recorded::new(Code(entry.error as i32)) };
        if key.receives {
            self.describe_receipt(&operation, entry, &mut recorded);
        } else {
            self.describe_send(&operation, entry, &mut recorded);
        }
        if let Some(why) = self.doubt_about(&operation, entry, &recorded) {
            self.unfollow(endpoint, why);
        }
        let is_judged = operation.entered.is_some() && self.objects.is_followed(endpoint);
        if !more {
            self.contexts.remove(key, number);
            self.release(&operation);
        }
        let is_folded = is_judged && self.follow_peek(&operation, entry);
        if !more {
            self.contexts.note_ended(key, (is_judged && !is_folded).then_some(number), false);
        }
        if is_judged && !is_folded {
            let expected = self.objects.endpoint(endpoint).map(|own| &mut own.expected);
            let is_doubted =
                |digest: &mut u64| expected.as_ref().is_some_and(|own| own.doubts(*digest));
            let doubted = recorded.digest.take_if(is_doubted);
            let place = self.window.complete(number, recorded, key.receives);
            doubted
                .zip(expected)
                .into_iter()
                .for_each(|(digest, own)| own.set_aside(place, digest));
        }
    }

    fn describe_send(&mut self, send: &Operation, entry: &Entry, recorded: &mut Recorded) {
        let is_counted = self.objects.endpoint(send.endpoint).is_some_and(|own| own.counts_sends);
        if entry.marks & marks::CHANGED != 0 && !is_counted {
            recorded.message = Payload::Corrupt;
        }
        let Some((entered, recipient)) = send.entered.zip(send.recipient) else { return };
        if entry.marks & marks::CHANGED != 0 {
            self.window.withdraw_digest(entered);
        } else if entry.marks & marks::UNCHANGED != 0 && send.posting.length > 0 {
            let cleared = self.objects.endpoint(recipient).map(|own| own.expected.verify());
            for (receipt, digest) in cleared.into_iter().flatten() {
                self.window.restore_digest(receipt, digest);
            }
        }
    }

    fn describe_receipt(&mut self, receive: &Operation, entry: &Entry, recorded: &mut Recorded) {
        let Operation { endpoint: handle, posting, .. } = *receive;
        let is_pool = posting.flags & abi::MULTI_RECV != 0;
        if entry.marks & marks::ERROR != 0 {
            if entry.overflow > 0 {
                (recorded.length, recorded.overflow) = (Some(entry.length), Some(entry.overflow));
            }
            return;
        }
        let has_no_message =
            entry.flags & (abi::RECV | abi::MSG) == 0 || entry.length == 0 && entry.buffer == 0;
        let queue = self.object(entry.queue).and_then(|queue| self.objects.queue(queue));
        let format = queue.map_or(0, |queue| queue.format);
        if is_pool && !recorded.more && has_no_message {
            return recorded.message = Payload::Absent;
        }
        if posting.flags & (abi::PEEK | abi::DISCARD) == abi::DISCARD {
            return;
        }
        let is_shared =
            has_destination(&posting) && self.member().destinations.is_shared(posting.start);
        let Some(endpoint) = self.objects.endpoint(handle) else { return };
        recorded.length = (format >= abi::FORMAT_MSG).then_some(entry.length);
        recorded.digest = (entry.digest != 0 && !is_shared).then_some(entry.digest);
        if let Some(repeated) = recorded.digest.and_then(|digest| endpoint.expected.take(digest)) {
            recorded.message = Payload::Of(repeated);
        }
        if format >= abi::FORMAT_DATA && endpoint.opened.cq_data_size > 0 {
            let has_data = entry.flags & abi::REMOTE_CQ_DATA != 0;
            recorded.cq_data = Some(has_data.then(|| carried(endpoint, entry.data)));
        }
        if format >= abi::FORMAT_DATA && is_pool {
            recorded.offset = Some(entry.buffer.wrapping_sub(posting.start).min(i64::MAX as u64));
        }
        if format >= abi::FORMAT_TAGGED && Verb(posting.verb as u8).is_tagged() {
            recorded.tag = Some(entry.tag);
        }
        if entry.marks & marks::HAS_SOURCE != 0 && endpoint.opened.caps & abi::SOURCE != 0 {
            recorded.source = match self.peer(handle, entry.source, false) {
                Some(Peer::Followed(peer)) => Some(Some(format!("{peer:#x}"))),
                _ => (entry.source == abi::NO_ADDRESS).then_some(None),
            };
        }
    }

    /// Why an entry may be right although the model would not allow it.
    fn doubt_about(
        &mut self,
        operation: &Operation,
        entry: &Entry,
        recorded: &Recorded,
    ) -> Option<&'static str> {
        let Operation { endpoint: handle, posting, recipient, .. } = *operation;
        let verb = Verb(posting.verb as u8);
        let is_error = entry.marks & marks::ERROR != 0;
        let has_message = verb.receives()
            && (!is_error || entry.overflow > 0)
            && recorded.message != Payload::Absent;
        let vector = self.vector_of(handle).filter(|_| operation.entered.is_some())?;
        let (has_removed, has_unknown) = (vector.has_removed, vector.unknown > 0);
        let was_cancelled = recorded.status.0.saturating_abs() == Code::FI_ECANCELED.0;
        let is_routine = !is_error || is_miss(entry.error) || verb.receives() && was_cancelled;
        let peer_has_removed = !is_routine
            && recipient.and_then(|own| self.vector_of(own)).is_some_and(|own| own.has_removed);
        // Every rank is recorded, and ranks talk only among themselves.
        let joined = self.joined;
        let is_closed_world = self.member().placement.ranks.is_some_and(|ranks| joined >= ranks);
        let has_omissions = self.has_omissions;
        let may_be_astray = has_message && self.astray.may_explain(recorded);
        let endpoint = self.objects.endpoint(handle)?;
        let is_directed =
            endpoint.opened.caps & abi::DIRECTED_RECV != 0 && posting.address != abi::NO_ADDRESS;
        let claims = posting.flags & (abi::PEEK | abi::CLAIM) == abi::CLAIM;
        let is_anonymous =
            has_message && !is_directed && !claims && !matches!(recorded.source, Some(Some(_)));
        let is_fragile = endpoint.opened.resource_management == abi::RM_DISABLED;
        // MPICH uses such bits, and they work. If they seem not to, that is no fault.
        let reserved = endpoint.reserved_bits() & (endpoint.expected.tag_bits | posting.tag);
        let is_intact = |tag: u64| {
            (tag ^ posting.tag) & !posting.ignore & reserved == 0 && endpoint.expected.has_tag(tag)
        };
        let may_be_masked = has_message
            && verb.is_tagged()
            && reserved != 0
            && !claims
            && !is_error
            && !recorded.tag.is_some_and(is_intact);
        let doubts = [
            (may_be_masked, "it has tags with bits outside its mem_tag_format"),
            (has_removed && (has_message || !is_routine) || peer_has_removed, REMOVED_ADDRESS),
            (is_anonymous && has_unknown, UNRECORDED_PEER),
            (
                may_be_astray,
                "it may have got a message that was sent to a name which is not its own",
            ),
            (
                is_anonymous && !is_closed_world && !endpoint.expected.may_explain(recorded),
                "it has got a message that no recorded process has sent; either the sender is not recorded, or the provider has changed the message",
            ),
            (
                !is_routine && !has_message && (has_omissions || is_fragile),
                "an operation has failed, and FI_RM_DISABLED or what is not followed may be the cause",
            ),
            (
                verb.receives()
                    && posting.flags & abi::MULTI_RECV != 0
                    && entry.marks & marks::CONTENDED != 0,
                "several threads read the entries of its multi-receive buffers at once",
            ),
        ];
        doubts.into_iter().find_map(|(holds, why)| holds.then_some(why))
    }
}
