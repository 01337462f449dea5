//! What a provider owes. It may always do more, but under manual progress it owes nothing to an
//! endpoint whose queue no one is reading, nor to that endpoint's peers.

use super::closing::owed_despite_refusal;
use super::overrun::owed_under;
use super::posting::may_withdraw;
use super::{is_reliable, weaker};
use crate::core::datagram::matching::Mailbox;
use crate::core::machine::Machine;
use crate::fabric::state::{Fate, Receive, Send, Senders};
use crate::*;

impl State {
    /// Whether an open endpoint's queue is being read, and will be until it has an entry. One
    /// background thread reads the queues that the program does not, unless it is in a callback.
    pub(crate) fn is_polled(&self, endpoint: Id) -> bool {
        let queue = self.fabric.queue_of(endpoint).filter(|_| !self.fabric.is_closed(endpoint));
        queue.is_some_and(|queue| {
            (!queue.by_hand && !self.is_driver_thread_busy())
                || self
                    .calls_on(queue.id)
                    .any(|(thread, call)| call.is_waiting() && self.is_current(thread, call))
        })
    }

    pub(crate) fn is_driven(&self, endpoint: Id) -> bool {
        self.is_polled(endpoint)
            || (self.fabric.endpoints[&endpoint].automatic && !self.fabric.is_closed(endpoint))
    }
}

pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for (id, mailbox) in m.fabric.mailboxes.within(scope) {
        if is_reliable(m) && m.is_driven(id) {
            owe_matches(m, mailbox, owed);
        }
    }
    for (id, &receive) in m.fabric.receives.within(scope) {
        owe_receive(m, id, receive, owed);
    }
    for (id, &send) in m.fabric.sends.within(scope) {
        owe_send(m, id, send, owed);
    }
}

fn owe_matches(m: &Machine, mailbox: &Mailbox, owed: &mut Vec<Obligation>) {
    let fabric = &m.fabric;
    let is_bound_to_come = |offer: &_| !fabric.is_in_doubt(*offer) && m.is_driven(offer.from);
    for offer in mailbox.offers.iter().copied().filter(is_bound_to_come) {
        let taker = |senders| {
            let first =
                mailbox.posts.fitting(offer).find(|&post| fabric.fits(post, offer, senders));
            first.filter(|&post| fabric.older_message(mailbox, post, offer, senders).is_none())
        };
        // Until the reading is strict, what the lenient one owes is owed as well.
        let by_all = taker(Senders::All);
        let by_known =
            if m.semantics.binds(Rule::KnowsLateSender) { None } else { taker(Senders::Known) };
        for post in by_known.into_iter().chain(by_all.filter(|_| by_all != by_known)) {
            let mut rule = match fabric.sent_before(mailbox, offer).next() {
                Some(_) => Rule::PassesUnexpected,
                None => delivery_rule(m, fabric.receives[&post.id], offer.from),
            };
            if !fabric.fits(post, offer, Senders::Known) {
                rule = weaker(m, Rule::KnowsLateSender, rule);
            }
            m.owe(owed, rule, Owed::Hidden(Step::Match { receive: post.id, message: offer.id }));
        }
    }
}

fn owe_receive(m: &Machine, id: Id, receive: Receive, owed: &mut Vec<Obligation>) {
    if may_withdraw(&m.fabric, id) && m.is_driven(receive.endpoint) {
        let rule = owed_under(m, &[receive.endpoint], Rule::CancelCompletes);
        m.owe(owed, rule, Owed::Hidden(Step::Withdraw(id)));
    }
    let rule = match receive.fate {
        _ if !m.is_polled(receive.endpoint) => return,
        Fate::Cancelled => Rule::CancelCompletes,
        Fate::Matched(_) if !is_reliable(m) => Rule::CompletionOnce,
        // The rest of a long message may still be with its sender.
        Fate::Matched(matched) if m.is_driven(matched.offer.from) => {
            delivery_rule(m, receive, matched.offer.from)
        }
        Fate::Matched(matched) if receive.cancelling => {
            cancel_rule(m, receive.endpoint, matched.offer.from)
        }
        Fate::Matched(_) | Fate::Unmatched => return,
    };
    m.owe(owed, rule, Owed::Callback(id));
}

fn owe_send(m: &Machine, id: Id, send: Send, owed: &mut Vec<Obligation>) {
    let (from, to) = (send.message.offer.from, send.to);
    if send.succeeded.is_some() || !m.is_polled(from) {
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
fn send_rule(m: &Machine, send: Send) -> Option<Rule> {
    let (from, to) = (send.message.offer.from, send.to);
    let has_unmatched = || m.fabric.mailboxes[&to].offers.iter().any(|offer| offer.from == from);
    Some(match send.fate {
        Fate::Cancelled => Rule::CancelCompletes,
        _ if !is_reliable(m) && m.fabric.is_closed(to) => Rule::SendCompletes,
        _ if m.fabric.is_closed(to) => Rule::SendEndsIfPeerCloses,
        _ if !m.is_driven(to) => return None,
        _ if !is_reliable(m) => Rule::SendCompletes,
        // A provider may retry a message until there is a receive for it.
        Fate::Unmatched => return None,
        Fate::Matched(_) if has_unmatched() => Rule::PassesUnexpected,
        Fate::Matched(_) if !m.is_polled(to) => Rule::ProgressIsAutomatic,
        Fate::Matched(_) => Rule::SendCompletes,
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
    } else if !ends.iter().all(|&end| m.is_polled(end)) {
        Rule::ProgressIsAutomatic
    } else if receive.late {
        Rule::TakesUnexpected
    } else {
        Rule::MessageArrives
    };
    owed_under(m, &ends, rule)
}
