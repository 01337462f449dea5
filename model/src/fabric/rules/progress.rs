//! What a provider owes. It may always do more, but under manual progress it owes nothing to a
//! direction of an endpoint that no one attends to, nor to that direction's peers.

use super::closing::owed_despite_refusal;
use super::overrun::owed_under;
use super::posting::may_withdraw;
use super::{is_reliable, weaker};
use crate::Direction::{Receive as Inward, Transmit as Outward};
use crate::core::datagram::matching::Offer;
use crate::core::machine::Machine;
use crate::fabric::{
    Delivery, Fate, Message, Pool, Precedence, Reader, Receive, Search, Send, Senders,
};
use crate::*;

impl State {
    /// Whether an open endpoint's queue is being read, and will be until it has an entry. One
    /// background thread reads the queues that the program does not, unless it is in a callback.
    pub(crate) fn is_polled(&self, endpoint: Id, direction: Direction) -> bool {
        let queue = self.fabric.queue_of(endpoint, direction);
        queue.filter(|_| !self.fabric.is_closed(endpoint)).is_some_and(|queue| {
            (queue.reader == Reader::Background && !self.is_driver_thread_busy())
                || self.is_blocked_in(Function::FiCqSread, queue.id)
        })
    }

    /// Whether its queue is being read, or its counter waited for.
    fn is_attended(&self, endpoint: Id, direction: Direction) -> bool {
        let counter = self
            .fabric
            .counter_of(endpoint, direction)
            .filter(|_| !self.fabric.is_closed(endpoint));
        self.is_polled(endpoint, direction)
            || counter.is_some_and(|id| self.is_blocked_in(Function::FiCntrWait, id))
    }

    pub(crate) fn is_driven(&self, endpoint: Id, direction: Direction) -> bool {
        self.is_attended(endpoint, direction)
            || (!self.fabric.is_closed(endpoint) && self.fabric.endpoints[&endpoint].automatic)
    }

    /// Whether a message to an endpoint has no one to move it. What its peer sends next, such as an
    /// acknowledgement, may be stuck behind that.
    pub(crate) fn neglects_messages(&self, endpoint: Id) -> bool {
        let is_filling =
            |own: &Receive| own.endpoint == endpoint && matches!(own.fate, Fate::Matched(_));
        !self.is_driven(endpoint, Inward)
            && (self.fabric.mailboxes[&endpoint].offers.iter().next().is_some()
                || self.fabric.receives.values().any(is_filling))
    }

    fn is_blocked_in(&self, function: Function, subject: Id) -> bool {
        self.calls_on(subject).any(|(thread, open)| {
            open.call.function == function && open.is_waiting() && self.is_current(thread, open)
        })
    }
}

pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for (id, _) in m.fabric.mailboxes.within(scope) {
        if is_reliable(m) && m.is_driven(id, Inward) {
            owe_matches(m, id, owed);
        }
    }
    for (id, &receive) in m.fabric.receives.within(scope) {
        owe_receive(m, id, receive, owed);
    }
    for (id, &send) in m.fabric.sends.within(scope) {
        owe_send(m, id, send, owed);
    }
}

fn owe_matches(m: &Machine, endpoint: Id, owed: &mut Vec<Obligation>) {
    let fabric = &m.fabric;
    let [known, all] = [Senders::Known, Senders::All]
        .map(|senders| Precedence::at(m, m.semantics, endpoint, senders));
    let is_bound_to_come =
        |offer: &Offer| !fabric.is_in_doubt(*offer) && m.is_driven(offer.from, Outward);
    for offer in all.mailbox.offers.iter().filter(is_bound_to_come) {
        let taker = |order: Precedence| {
            order.claimants(offer).next().filter(|&post| order.older_message(post, offer).is_none())
        };
        // Until the reading is strict, what the lenient one owes is owed as well.
        let by_all = taker(all);
        let by_known = if m.semantics.binds(Rule::KnowsLateSender) { None } else { taker(known) };
        for post in by_known.into_iter().chain(by_all.filter(|_| by_all != by_known)) {
            let mut rule = match all.mailbox.offers.sent_by(offer.from).next() == Some(offer) {
                false => Rule::PassesUnexpected,
                true => delivery_rule(m, fabric.receives[&post.id], offer.from),
            };
            if !known.fits(post, offer) {
                rule = weaker(m, Rule::KnowsLateSender, rule);
            }
            m.owe(owed, rule, Owed::Hidden(Step::Match { receive: post.id, message: offer.id }));
        }
    }
}

fn owe_receive(m: &Machine, id: Id, receive: Receive, owed: &mut Vec<Obligation>) {
    let Receive { endpoint, intent, silent, .. } = receive;
    // A provider may ignore the context of a silent operation, and then cannot find it to cancel it.
    if may_withdraw(&m.fabric, id) && m.is_driven(endpoint, Inward) && !silent && !intent.peeks() {
        let rule = owed_under(m, &[endpoint], Rule::CancelCompletes);
        m.owe(owed, rule, Owed::Hidden(Step::Withdraw(id)));
    }
    if !m.is_polled(endpoint, Inward) {
        return;
    }
    let rule = match (receive.fate, m.fabric.pools.get(&id)) {
        (_, Some(pool)) => pool_rule(m, receive, pool),
        (Fate::Cancelled, _) => Some(Rule::CancelCompletes),
        (Fate::Retired, _) => Some(owed_under(m, &[endpoint], Rule::PeekCompletes)),
        _ if silent => None,
        (Fate::Matched(message), _) => message_rule(m, receive, message),
        (Fate::Unmatched, _) if intent.peeks() && receive.search != Search::UntilFound => {
            Some(owed_under(m, &[endpoint], Rule::PeekCompletes))
        }
        (Fate::Unmatched, _) => None,
    };
    if let Some(rule) = rule {
        m.owe(owed, rule, Owed::Callback(id));
    }
}

/// The rule, if any, by which a receive must report the message that it has matched.
fn message_rule(m: &Machine, receive: Receive, message: Message) -> Option<Rule> {
    let sender = message.offer.from;
    if !is_reliable(m) {
        Some(Rule::CompletionOnce)
    } else if receive.intent.peeks() && receive.search != Search::UntilFound {
        Some(owed_under(m, &[receive.endpoint], Rule::PeekCompletes))
    } else if m.is_driven(sender, Outward) {
        // The rest of a long message may still be with its sender.
        Some(delivery_rule(m, receive, sender))
    } else {
        receive.cancelling.then(|| cancel_rule(m, receive.endpoint, sender))
    }
}

/// The same for a multi-receive buffer's next entry, which may be its last.
fn pool_rule(m: &Machine, receive: Receive, pool: &Pool) -> Option<Rule> {
    let rules = || pool.unreported.iter().map(|packed| message_rule(m, receive, packed.message));
    let of_message = rules().flatten().max_by_key(|&rule| m.semantics.stance(rule));
    let last = match receive.fate {
        _ if pool.is_handed_back => None,
        Fate::Retired => Some(Rule::PoolIsReleased),
        Fate::Cancelled => Some(Rule::CancelCompletes),
        _ => None,
    };
    let is_finished = || rules().all(|rule| rule.is_some_and(|rule| m.semantics.binds(rule)));
    let last = last.filter(|_| is_finished()).map(|rule| owed_under(m, &[receive.endpoint], rule));
    of_message.filter(|_| !receive.silent).or(last)
}

fn owe_send(m: &Machine, id: Id, send: Send, owed: &mut Vec<Obligation>) {
    let (from, to) = (send.message.offer.from, send.to);
    let is_quiet = send.silent && send.delivery != Delivery::Cancelled;
    if send.succeeded.is_some() || is_quiet || !m.is_polled(from, Outward) {
        return;
    }
    let anyway = send_rule(m, send).map(|rule| owed_under(m, &[from, to], rule));
    let needs_cancel = send.cancelling && !anyway.is_some_and(|rule| m.semantics.binds(rule));
    let by_cancel = needs_cancel.then(|| cancel_rule(m, from, to));
    for rule in by_cancel.into_iter().chain(anyway) {
        m.owe(owed, rule, Owed::Callback(id));
    }
}

/// The rule, if any, by which a send must complete without a further cancel.
pub(crate) fn send_rule(m: &Machine, send: Send) -> Option<Rule> {
    let (from, to) = (send.message.offer.from, send.to);
    let has_unmatched = || m.fabric.mailboxes[&to].offers.sent_by(from).next().is_some();
    Some(match send.delivery {
        Delivery::Cancelled => Rule::CancelCompletes,
        _ if !is_reliable(m) && m.fabric.is_closed(to) => Rule::SendCompletes,
        _ if m.fabric.is_closed(to) => Rule::SendEndsIfPeerCloses,
        _ if !m.is_driven(to, Inward) => return None,
        _ if !is_reliable(m) => Rule::SendCompletes,
        _ if m.neglects_messages(from) => return None,
        // A provider may keep a message's bytes with its sender until there is a buffer for them.
        Delivery::Unmatched { .. } | Delivery::Reserved => return None,
        Delivery::Matched { .. } if has_unmatched() => Rule::PassesUnexpected,
        Delivery::Matched { .. } if !m.is_attended(to, Inward) => Rule::ProgressIsAutomatic,
        Delivery::Matched { .. } => Rule::SendCompletes,
    })
}

/// The rule by which a cancel ends a transfer that is under way. With the peer closed, the transfer
/// has no course left to run, so both readings agree.
fn cancel_rule(m: &Machine, endpoint: Id, peer: Id) -> Rule {
    let rule =
        if m.fabric.is_closed(peer) { Rule::CancelCompletes } else { Rule::CancelDespitePeer };
    owed_under(m, &[endpoint, peer], rule)
}

/// The most telling of the rules by which a receive must get a message from `sender`.
fn delivery_rule(m: &Machine, receive: Receive, sender: Id) -> Rule {
    let ends = [receive.endpoint, sender];
    let rule = if let Some(rule) = owed_despite_refusal(m, ends) {
        rule
    } else if receive.ignored_source.is_some_and(|source| source != sender) {
        Rule::SourceIsIgnored
    } else if !m.is_attended(receive.endpoint, Inward) || !m.is_attended(sender, Outward) {
        Rule::ProgressIsAutomatic
    } else if receive.intent.peeks() {
        Rule::PeekFindsWaiting
    } else if receive.intent.claims() {
        Rule::ClaimGetsReserved
    } else if receive.late {
        Rule::TakesUnexpected
    } else {
        Rule::MessageArrives
    };
    owed_under(m, &ends, rule)
}
