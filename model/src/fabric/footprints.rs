//! What libfabric's steps read and write. See [`dependence`](crate::dependence).

use super::rules::objects::directs;
use crate::core::datagram::matching::{Offer, Post};
use crate::dependence::Access::*;
use crate::dependence::Resource::*;
use crate::dependence::{Accesses, Part, Program};
use crate::{Call, Effect, Function, Id, Intent, Kind, Operation, Param, Semantics, State, Step};
use std::collections::BTreeSet;

/// Gives `None` if the part depends on everything.
pub(crate) fn add(
    call: &Call,
    part: Part,
    program: &dyn Program,
    semantics: &Semantics,
    to: &mut Accesses,
) -> Option<()> {
    use Function::*;
    let subject = call.subject();
    let needed = call.mentioned().filter(|&id| part == Part::Call || Some(id) == subject);
    to.extend(needed.map(|id| (Life(id), Read)));
    match (part, call.function) {
        (Part::Call, FiFabric | FiDomain | FiAvOpen | FiCqOpen | FiCntrOpen | FiEndpoint) => {
            to.push((Dependants, Update));
        }
        (Part::Call, FiEpBind | FiEnable) => {
            to.extend([(Life(subject?), Write), (Endpoints, Update), (Dependants, Update)]);
        }
        (Part::Call, FiSetopt) => to.extend([(Life(subject?), Write)]),
        (Part::Call, Malloc) => {}
        (Part::Call, HostRead | HostWrite) => to.push((Claims, Read)),
        (Part::Call, Free) => to.extend([(Life(subject?), Write), (Claims, Read)]),
        (Part::Call, FiCntrRead | FiCntrWait) => {
            to.extend([(Counters, Write), (Claims, Write), (Polling, Write), (Endpoints, Read)]);
        }
        (Part::Call, FiAvInsert) => to.push((Addresses, Update)),
        (Part::Call, FiClose) => {
            to.push((Life(subject?), Write));
            match program.kind(subject?)? {
                Kind::Endpoint => {
                    to.extend([(Endpoints, Update), (Dependants, Update), (Claims, Update)])
                }
                Kind::AddressVector => to.extend([(Dependants, Write), (Addresses, Update)]),
                _ => to.push((Dependants, Write)),
            }
        }
        (Part::Call, _) if call.function.direction().is_some() && !call.blocks() => {
            let order = match call.object(Param::To) {
                Some(peer) => Channel(subject?, peer),
                None => Posts(subject?),
            };
            to.extend([(order, Write), (Addresses, Read), (Counters, Update)]);
            to.extend(lends(call).then_some((Claims, Write)));
            // A peek asks what is in the mailbox already, and a claim changes what a send can get.
            to.extend((!is_plain(call)).then_some((Cancels, Write)));
        }
        (Part::Call, FiCancel) => {
            to.extend(subject.map(|id| (Handle(id), Read)));
            to.extend(
                subject.map(|id| (Cancelled(id), Update)).into_iter().chain([(Cancels, Update)]),
            );
        }
        (Part::Call, FiCqRead | FiCqSread) => {
            to.push((Polling, Update));
            // A ready-made endpoint's queue is its own. Any other must have one bound to it.
            to.extend(
                (program.kind(subject?) != Some(Kind::Endpoint)).then_some((Endpoints, Read)),
            );
            // A read that waits loses nothing by beginning early. One that does not may find nothing.
            to.extend((!call.blocks()).then_some((Entries, Read)));
        }
        (Part::Work | Part::Callback, _)
            if call.function.direction().is_some() && is_plain(call) =>
        {
            transfer(call, part, program, semantics, to)?;
        }
        _ => return None,
    }
    Some(())
}

/// Whether a post is a send, or a receive that takes one message.
fn is_plain(post: &Call) -> bool {
    post.intent() == Some(Intent::Take)
}

fn lends(post: &Call) -> bool {
    [Param::Host, Param::HostBytes, Param::OpContext].iter().any(|&param| post.get(param).is_some())
}

/// The match of a receive, or the completion of either sort of post.
fn transfer(
    post: &Call,
    part: Part,
    program: &dyn Program,
    semantics: &Semantics,
    to: &mut Accesses,
) -> Option<()> {
    let endpoint = post.subject()?;
    let is_send = post.get(Param::To).is_some();
    let ends = |other| if is_send { (other, post) } else { (post, other) };
    let pairs = program.distinct_calls().iter().map(ends);
    let pairs: Vec<(&Call, &Call)> =
        pairs.filter(|(receive, send)| may_match(receive, send, program, semantics)).collect();

    to.extend([(Cancelled(post.id), Read), (Polling, Assume), (Counters, Update)]);
    // A peer that closes takes away obligations, and forbids nothing that was allowed.
    to.extend(post.ids(Param::To).map(|peer| (Life(peer), Assume)));
    // A later message of the same sender cannot get there first, but another sender's can.
    let has_race = pairs.iter().any(|(_, send)| send.subject() != pairs[0].1.subject());
    let destination = post.object(Param::To).unwrap_or(endpoint);
    let mut receives: Vec<&Call> = (program.distinct_calls().iter())
        .filter(|call| call.subject() == Some(destination) && Part::has_work(call))
        .collect();
    // A multi-receive buffer may have any room left, and a reserved message may go to any claim.
    let room = |receive: &Call| if is_plain(receive) { receive.length() } else { 0 };
    receives.sort_by_key(|receive| room(receive));
    let mut seen = BTreeSet::new();
    for &(receive, send) in &pairs {
        let ends = [receive.subject()?, send.subject()?];
        // A message can disable both ends for as long as it might go to a receive that is too short.
        let mut too_short = receives.iter().take_while(|other| room(other) < send.length());
        let overruns = too_short.any(|other| may_match(other, send, program, semantics));
        if seen.insert((ends, overruns)) {
            to.extend(ends.map(|end| (Life(end), if overruns { Write } else { Assume })));
            let may_lose = part == Part::Work && has_race;
            to.extend(may_lose.then_some((Channel(ends[1], endpoint), Assume)));
        }
    }
    to.extend((part == Part::Work).then_some((Cancels, Read)));
    if part == Part::Callback {
        // A read takes one entry, so completions compete for the program's own reads.
        let is_read = |call: &Call| call.function.operation() == Operation::Poll;
        to.extend(program.distinct_calls().iter().any(is_read).then_some((Entries, Write)));
        to.push((Addresses, Read));
        // Any entry ends the loans of its endpoint's silent operations.
        to.extend(program.distinct_calls().iter().any(lends).then_some((Claims, Update)));
        // A later message that stays unmatched can excuse the completion of a send.
        to.extend(post.ids(Param::To).map(|peer| (Channel(endpoint, peer), Assume)));
    }
    Some(())
}

fn may_match(receive: &Call, send: &Call, program: &dyn Program, semantics: &Semantics) -> bool {
    let (Some(endpoint), Some(from)) = (receive.subject(), send.subject()) else { return false };
    if !receive.function.has(Effect::Receives) || send.object(Param::To) != Some(endpoint) {
        return false;
    }
    let is_directed = program.maker(endpoint).is_some_and(|opening| directs(opening, semantics));
    Post::of(receive, receive.object(Param::From).filter(|_| is_directed))
        .fits(&Offer::of(send, from))
}

/// A match is sure if nothing that waits now could take the place of either side.
pub(super) fn sure_part(state: &State, step: &Step) -> Option<(Id, Part)> {
    let &Step::Match { receive, message } = step else { return None };
    let fabric = &state.fabric;
    let (own, send) = (fabric.receives.get(&receive)?, fabric.sends.get(&message)?);
    let is_orderly = |other: super::Send| {
        other.message.offer.from == send.message.offer.from
            && !(other.cancelling || other.message.from_stranger)
            && !fabric.is_in_doubt(other.message.offer)
    };
    // After an overrun the send may yet fail, and then its message need not arrive.
    let may_fail = fabric.endpoints[&send.message.offer.from].overrun;
    (own.intent == Intent::Take
        && !own.cancelling
        && !may_fail
        && fabric.sends_for(receive).all(is_orderly))
    .then_some((receive, Part::Work))
}
