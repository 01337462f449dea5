//! Sends, receives and cancels.

use super::addresses::Peer;
use super::entries::Operation;
use super::objects::{Endpoint, Handle};
use super::translator::{OpenCall, Purpose, Translator};
use super::window::{Arguments, Place, Step};
use std::collections::BTreeMap;
use tenure_layer::fabric::abi;
use tenure_layer::fabric::wire::{Cancelling, Posting, Verb};
use tenure_model::{Flag, Function, Param};

/// In the order of the [`Verb`]s.
const FUNCTIONS: [Function; 18] = {
    use Function::*;
    [
        FiRecv,
        FiRecvv,
        FiRecvmsg,
        FiSend,
        FiSendv,
        FiSendmsg,
        FiInject,
        FiSenddata,
        FiInjectdata,
        FiTrecv,
        FiTrecvv,
        FiTrecvmsg,
        FiTsend,
        FiTsendv,
        FiTsendmsg,
        FiTinject,
        FiTsenddata,
        FiTinjectdata,
    ]
};

pub(super) const UNRECORDED_PEER: &str =
    "it has a peer that is not recorded, such as one on another host";
pub(super) const REMOVED_ADDRESS: &str =
    "it is used after an address has been removed from its vector";

/// What an entry shows of the operation that it ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub queue: Handle,
    pub context: u64,
    pub receives: bool,
}

pub(super) fn function_of(posting: &Posting) -> Function {
    FUNCTIONS[posting.verb as usize % FUNCTIONS.len()]
}

impl Translator {
    pub fn post(&mut self, posting: &Posting) {
        let Some(handle) = self.object(posting.endpoint) else { return };
        let (verb, number) = (Verb(posting.verb as u8), self.next_serial());
        let is_open = self.objects.is_open(handle);
        let Some(endpoint) = self.objects.endpoint(handle) else { return };
        let half = usize::from(verb.receives());
        let is_silent =
            verb.injects() || endpoint.is_selective[half] && posting.flags & abi::COMPLETION == 0;
        let key = endpoint.queues[half].filter(|_| is_open && !verb.injects());
        let key =
            key.map(|queue| Key { queue, context: posting.context, receives: verb.receives() });
        let is_ready = is_open && endpoint.is_enabled;
        endpoint.expects_more = posting.flags & abi::MORE != 0;
        let mut args = arguments(handle, endpoint, posting, is_silent);

        // The rest of a call that is misuse does not matter.
        let peer = if is_ready { self.admit(handle, posting, is_silent) } else { Ok(None) };
        let param = if verb.receives() { Param::From } else { Param::To };
        let is_judged = self.objects.is_followed(handle) && peer.is_ok();
        let peer = peer.unwrap_or_default();
        args.extend(peer.or((!verb.receives()).then_some(0)).map(|peer| (param, peer)));
        if verb.receives() && posting.flags & abi::PEEK != 0 && is_judged {
            self.note_peek(posting, &args);
        }
        let (site, function) = (posting.stack, function_of(posting));
        let step =
            is_judged.then_some(Step::Enter { site, function, args, operation: Some(number) });
        let entered = step.map(|step| self.window.push(step));
        let recipient = peer.filter(|_| is_judged && !verb.receives());
        if let Some(own) = recipient.and_then(|peer| self.objects.endpoint(peer)) {
            own.expected.add(number, posting);
        }

        let purpose = Purpose::Post { number, key: key.filter(|_| !is_silent) };
        self.thread().call = Some(OpenCall { judged: is_judged.then_some(handle), purpose });
        let Some(key) = key else { return };
        if is_silent {
            return self.contexts.note_ended(key, is_judged.then_some(number), true);
        }
        if has_destination(posting) {
            self.member().destinations.add(posting.start, posting.end);
        }
        let (endpoint, posting, returned) = (handle, *posting, None);
        self.begin(key, Operation { number, endpoint, recipient, posting, entered, returned });
    }

    /// The peer that a post names, unless the post is not to be judged. It drops what follows from that.
    fn admit(
        &mut self,
        handle: Handle,
        posting: &Posting,
        is_silent: bool,
    ) -> Result<Option<Handle>, ()> {
        let receives = Verb(posting.verb as u8).receives();
        if let Some(why) = self.obstacle_to(handle, posting, is_silent) {
            self.unfollow(handle, why);
        }
        let caps = self.objects.endpoint(handle).map_or(0, |own| own.opened.caps);
        let claims = posting.flags & (abi::PEEK | abi::CLAIM) == abi::CLAIM;
        if receives
            && (caps & abi::DIRECTED_RECV == 0 || posting.address == abi::NO_ADDRESS || claims)
        {
            return Ok(None);
        }
        match self.peer(handle, posting.address, !receives) {
            Some(Peer::Followed(peer)) if self.objects.is_followed(handle) => {
                return Ok(Some(peer));
            }
            Some(Peer::Unfollowed) if receives => {
                self.unfollow(handle, "it receives from an endpoint that is not followed")
            }
            Some(Peer::Unrecorded) if receives => self.unfollow(handle, UNRECORDED_PEER),
            Some(Peer::Unrecorded) => self.omit(
                "messages to other processes",
                "they are not recorded, and may be on other hosts",
            ),
            None => {
                self.unfollow(handle, "it names an address that has not been seen to be inserted")
            }
            Some(_) => {}
        }
        match self.recipient(handle, posting.address) {
            _ if receives => {}
            Some(recipient) => {
                self.unfollow(recipient, "an endpoint that is not followed sends to it")
            }
            None => self.astray.add(self.serial, posting),
        }
        Err(())
    }

    fn obstacle_to(
        &mut self,
        handle: Handle,
        posting: &Posting,
        is_silent: bool,
    ) -> Option<&'static str> {
        if self.vector_of(handle)?.has_removed {
            return Some(REMOVED_ADDRESS);
        }
        let (verb, flags) = (Verb(posting.verb as u8), posting.flags);
        let is_pool = verb.receives() && flags & abi::MULTI_RECV != 0;
        let queue = self.objects.endpoint(handle)?.queues[1].filter(|_| is_pool);
        let format = queue.and_then(|queue| Some(self.objects.queue(queue)?.format));
        let endpoint = self.objects.endpoint(handle)?;
        let is_pointless =
            flags & abi::DISCARD != 0 && (flags & abi::PEEK == 0) == (flags & abi::CLAIM == 0);
        let obstacles = [
            (is_silent && verb.receives(), "it has a receive that asks for no entry"),
            (
                flags & (abi::TRIGGER | abi::MULTICAST | abi::AUTH_KEY) != 0,
                "it has a post with FI_TRIGGER, FI_MULTICAST or FI_AUTH_KEY",
            ),
            (
                verb.receives() && is_pointless,
                "it has a receive with FI_DISCARD, and not just one of FI_PEEK and FI_CLAIM",
            ),
            (
                !verb.is_tagged() && verb.receives() && flags & (abi::PEEK | abi::CLAIM) != 0,
                "it peeks at untagged messages",
            ),
            (is_pool && verb.is_tagged(), "it has a tagged multi-receive buffer"),
            (
                is_pool
                    && (!endpoint.knows_minimum
                        || format < Some(abi::FORMAT_MSG)
                        || posting.pieces > 1),
                "it has a multi-receive buffer whose minimum or release does not show",
            ),
            (
                !verb.receives() && posting.length >= i32::MAX as u64,
                "it sends 2 GiB or more at once",
            ),
        ];
        obstacles.into_iter().find_map(|(holds, why)| holds.then_some(why))
    }

    pub fn finish_post(&mut self, key: Key, number: u64, code: i32, place: Option<Place>) {
        if code == 0 {
            self.contexts.find(key, number).into_iter().for_each(|own| own.returned = place);
        } else if let Some(operation) = self.contexts.remove(key, number) {
            self.release(&operation);
        }
    }

    pub fn cancel(&mut self, &Cancelling { stack, endpoint, context }: &Cancelling) {
        let Some(handle) = self.object(endpoint) else { return };
        let queues = self.objects.endpoint(handle).map(|own| own.queues).unwrap_or_default();
        let keys = [false, true]
            .into_iter()
            .zip(queues)
            .filter_map(|(receives, queue)| Some(Key { queue: queue?, context, receives }));
        let keys = Vec::from_iter(keys);
        let operations = keys.iter().flat_map(|&key| self.contexts.at(key));
        let operations =
            Vec::from_iter(operations.take(2).map(|own| own.entered.map(|_| own.number)));
        // A send that asks for no entry may be meant.
        let may_be_silent = keys.iter().any(|&key| self.contexts.was_silent(key));
        if operations.len() > 1 || may_be_silent {
            self.unfollow(handle, "it cancels by a context that does not name one operation");
        }
        let number = operations.first().copied().flatten();
        let Some(number) = number.filter(|_| self.objects.is_followed(handle)) else { return };
        self.window.enter(
            stack,
            Function::FiCancel,
            &[(Param::Posted, number), (Param::Endpoint, handle)],
        );
        self.thread().call = Some(OpenCall { judged: Some(handle), purpose: Purpose::Other });
    }
}

pub(super) fn has_destination(posting: &Posting) -> bool {
    Verb(posting.verb as u8).receives() && posting.start < posting.end
}

/// Whether a send's bytes are the provider's own once the call has returned.
pub(super) fn is_copied(posting: &Posting) -> bool {
    Verb(posting.verb as u8).injects() || posting.flags & abi::INJECT != 0 || posting.length == 0
}

/// A provider carries only so many bytes of remote data.
pub(super) fn carried(endpoint: &Endpoint, data: u64) -> u64 {
    let size = endpoint.opened.cq_data_size;
    if size >= 8 { data } else { data & ((1 << (8 * size)) - 1) }
}

/// All but the peer.
fn arguments(
    handle: Handle,
    endpoint: &mut Endpoint,
    posting: &Posting,
    is_silent: bool,
) -> Arguments {
    let (verb, function) = (Verb(posting.verb as u8), function_of(posting));
    let has = |flag: Flag| posting.flags & flag.in_c() != 0;
    let mut args = Vec::with_capacity(12);
    args.extend([(Param::Endpoint, handle), (Param::Length, posting.length)]);
    if !verb.injects() {
        let flags = function.flags_for(Param::Flags).iter().filter(|&&flag| has(flag));
        let flags =
            flags.filter(|&&flag| flag != Flag::RemoteCqData || endpoint.opened.cq_data_size > 0);
        args.push((Param::Flags, flags.map(|flag| flag.bit()).sum()));
    }
    if verb.is_tagged() {
        args.push((Param::Tag, posting.tag));
        args.extend(verb.receives().then_some((Param::Ignore, posting.ignore)));
    }
    if !verb.receives() && has(Flag::RemoteCqData) && endpoint.opened.cq_data_size > 0 {
        args.push((Param::CqData, carried(endpoint, posting.data)));
    }
    if verb.receives() && has(Flag::Claim) && !has(Flag::Peek) {
        args.extend(
            endpoint.reservations.remove(&posting.context).map(|peek| (Param::Claim, peek)),
        );
    }
    if !verb.receives() && posting.digest != 0 {
        args.push((Param::Digest, posting.digest));
    }
    // Nothing shows when a silent operation gives them back.
    if !is_silent {
        let is_one_run = posting.length > 0 && posting.end - posting.start == posting.length;
        if is_one_run && (verb.receives() || !endpoint.counts_sends) {
            args.extend([(Param::HostBytes, posting.start), (Param::HostBytes, posting.length)]);
        }
        // A reservation is found by its context, whatever the mode.
        let is_free = endpoint.opened.mode & (abi::CONTEXT | abi::CONTEXT2) == 0
            && !(verb.receives() && has(Flag::Claim));
        args.extend((posting.context != 0).then_some((Param::OpContext, posting.context)));
        args.extend((posting.context != 0 && is_free).then_some((Param::ContextIsFree, 1)));
    }
    args
}

/// The memory that a process's receives may write, in spans that do not overlap.
#[derive(Default)]
pub(super) struct Destinations(BTreeMap<u64, Span>);

struct Span {
    end: u64,
    receives: usize,
    /// Two receives have had some of it at one time, so its bytes say nothing of either.
    is_shared: bool,
}

impl Destinations {
    fn add(&mut self, mut start: u64, end: u64) {
        let mut joined = Span { end, receives: 1, is_shared: false };
        while let Some((&first, _)) =
            self.0.range(..end).next_back().filter(|(_, span)| span.end > start)
        {
            let Some(Span { end, receives, .. }) = self.0.remove(&first) else { break };
            start = start.min(first);
            joined = Span {
                end: end.max(joined.end),
                receives: joined.receives + receives,
                is_shared: true,
            };
        }
        self.0.insert(start, joined);
    }

    pub fn is_shared(&self, start: u64) -> bool {
        self.0.range(..=start).next_back().is_some_and(|(_, span)| span.is_shared)
    }

    pub fn remove(&mut self, start: u64) {
        if let Some((&first, span)) = self.0.range_mut(..=start).next_back() {
            span.receives -= 1;
            if span.receives == 0 {
                self.0.remove(&first);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_shared_until_the_last_of_the_overlapping_receives_has_ended() {
        let mut destinations = Destinations::default();
        [(0, 8), (8, 16), (24, 32), (12, 26)]
            .into_iter()
            .for_each(|(start, end)| destinations.add(start, end));
        assert_eq!(
            [0, 8, 12, 24].map(|start| destinations.is_shared(start)),
            [false, true, true, true]
        );
        [12, 8].into_iter().for_each(|start| destinations.remove(start));
        assert!(destinations.is_shared(24));
        destinations.remove(24);
        destinations.add(24, 32);
        assert!(!destinations.is_shared(24));
    }
}
