//! What GNI's steps read and write. See [`dependence`](crate::dependence).

use super::rules::{failures, matching};
use crate::core::datagram::matching::Priority;
use crate::dependence::Access::*;
use crate::dependence::Resource::*;
use crate::dependence::{Accesses, Part, Program};
use crate::{Call, Function, Id, Param, Rule, Semantics, State, Step};

/// Gives `None` if the part depends on everything.
pub(crate) fn add(call: &Call, part: Part, program: &dyn Program, to: &mut Accesses) -> Option<()> {
    use Function::*;
    if call.function == NicAlloc {
        to.extend(call.get(Param::Service).map(|_| (Endpoints, Write)));
        return Some(());
    }
    let (subject, nic) = (call.subject()?, nic_of(call, program)?);
    let target = call.object(Param::To);
    // A post that times out can make its target drop a request, and one to itself can do either.
    let is_odd = call.flag(Param::Timeout) || target == Some(nic);
    let access = if is_odd { Write } else { Read };
    to.extend([nic].into_iter().chain(target).map(|end| (Life(end), access)));

    match (part, call.function) {
        (Part::Call, NicName) => {}
        (Part::Call, NicFree) => to.extend([(Life(nic), Write), (Endpoints, Update)]),
        (Part::Call, DgramAlloc) => to.push((Pools(nic), Write)),
        (Part::Call, DgramFree) => to.extend([(Pools(nic), Write), (Datagram(subject), Write)]),
        (_, DgramPack | DgramUnpack | DgramRewind) => to.push((Datagram(subject), Write)),
        (Part::Call, WildcardPost) => to.extend([(Datagram(subject), Write), (Posts(nic), Write)]),
        (Part::Call, BoundPost) => {
            to.extend([(Datagram(subject), Write), (Channel(nic, target?), Write)]);
        }
        (Part::Work, BoundPost) => {
            let channels = [Channel(nic, target?), Channel(target?, nic)];
            to.extend(channels.map(|channel| (channel, Update)));
            let crossing = Crossing(nic.min(target?), nic.max(target?));
            to.extend([(Requests(target?), Write), (crossing, Write)]);
        }
        (_, WildcardPost | BoundPost) => reaping(subject, nic, target, program, to),
        // These race the kernel, or hand the NIC to the connection manager.
        (Part::Call, PostCancel | DgramPoll | NicProgress | NicEnable | NicSend | VcConnect) => {
            to.extend([nic].into_iter().chain(target).map(|end| (Life(end), Write)));
        }
        _ => return None,
    }
    Some(())
}

fn nic_of(call: &Call, program: &dyn Program) -> Option<Id> {
    call.subject().map(|subject| program.parent(subject).unwrap_or(subject))
}

/// One thread reaps for the whole NIC, so what fails any of its posts can hold up this one.
fn reaping(datagram: Id, nic: Id, target: Option<Id>, program: &dyn Program, to: &mut Accesses) {
    to.push((Datagram(datagram), Update));
    to.extend(target.map(|target| (Channel(nic, target), Update)));
    for request in
        program.distinct_calls().iter().filter(|call| call.function == Function::BoundPost)
    {
        let Some((from, aim)) = nic_of(request, program).zip(request.object(Param::To)) else {
            continue;
        };
        if from == nic || aim == nic {
            to.extend([(Life(from), Read), (Life(aim), Read)]);
        }
        if aim == nic && target.is_none() {
            to.push((Channel(nic, from), Update));
        }
    }
}

pub(super) fn sure_part(state: &State, semantics: &Semantics, step: &Step) -> Option<(Id, Part)> {
    let gni = &*state.gni;
    match *step {
        Step::Match { receive, message } => {
            let nic = gni.posts.get(&receive)?.nic;
            let mailbox = &gni.nics.get(&nic)?.mailbox;
            let request = mailbox.offer(message)?;
            let best = mailbox.claimants(request, Priority::BoundFirst).next()?;
            let is_sure = best.id == receive
                && (best.from.is_some() || semantics.binds(Rule::GniOldestWildcard))
                && !matching::meets_failed_post(gni, nic, request);
            is_sure.then_some((message, Part::Work))
        }
        Step::Reap { operation, by } => {
            let nic = gni.posts.get(&operation)?.nic;
            let mut posts = gni.unreaped(nic).map(|(_, post)| post);
            let may_fail = posts.any(|post| post.has_failed() || failures::may_be_terminated(post));
            (by == nic && !may_fail).then_some((operation, Part::Callback))
        }
        _ => None,
    }
}
