//! What a provider owes. It may always do more, but under manual progress it owes nothing to an
//! endpoint whose queue no one is reading, nor to that endpoint's peers.

use super::is_reliable;
use super::overrun::owed_under;
use super::posting::may_withdraw;
use crate::cells::{Group, Scope};
use crate::datagram::fabric::{Fate, Receive, Send};
use crate::datagram::matching::Mailbox;
use crate::machine::Machine;
use crate::*;

impl State {
    /// One background thread reads the queues that the program does not, unless it is reacting to
    /// an entry.
    pub(super) fn is_poller_free(&self) -> bool {
        !self.frames.has_thread_in(Group::OfDriver)
    }

    /// Whether an open endpoint's queue is being read, and will be until it has an entry.
    pub(super) fn is_polled(&self, endpoint: Id) -> bool {
        let queue = self.fabric.queue_of(endpoint).filter(|_| !self.fabric.is_closed(endpoint));
        queue.is_some_and(|queue| {
            (!queue.by_hand && self.is_poller_free())
                || self
                    .calls_on(queue.id)
                    .any(|(thread, it)| it.is_waiting() && self.is_current(thread, it))
        })
    }

    pub(super) fn is_driven(&self, endpoint: Id) -> bool {
        self.is_polled(endpoint)
            || (self.fabric.endpoints[&endpoint].automatic && !self.fabric.is_closed(endpoint))
    }
}

pub(super) fn owe(m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
    for (id, endpoint) in m.fabric.endpoints.within(scope) {
        if is_reliable(m) && m.is_driven(id) {
            owe_matches(m, &endpoint.mailbox, duties);
        }
    }
    for (id, &receive) in m.fabric.receives.within(scope) {
        owe_receive(m, id, receive, duties);
    }
    for (id, &send) in m.fabric.sends.within(scope) {
        owe_send(m, id, send, duties);
    }
}

fn owe_matches(m: &Machine, mailbox: &Mailbox, duties: &mut Vec<Duty>) {
    let fabric = &m.fabric;
    let is_bound_to_come = |offer: &_| !fabric.is_in_doubt(*offer) && m.is_driven(offer.from);
    for offer in mailbox.offers.iter().copied().filter(is_bound_to_come) {
        let first = mailbox.posts.fitting(offer).find(|&post| fabric.surely_fits(post, offer));
        let Some(post) = first else { continue };
        if fabric.older_message(mailbox, post, offer).is_none() {
            let rule = match fabric.sent_before(mailbox, offer).next() {
                Some(_) => Rule::PassesUnexpected,
                None => delivery_rule(m, fabric.receives[&post.id], offer.from),
            };
            m.owe(duties, rule, Debt::Hidden(Step::Match { receive: post.id, message: offer.id }));
        }
    }
}

fn owe_receive(m: &Machine, id: Id, receive: Receive, duties: &mut Vec<Duty>) {
    if may_withdraw(&m.fabric, id) && m.is_driven(receive.endpoint) {
        let rule = owed_under(&m.fabric, &[receive.endpoint], Rule::CancelCompletes);
        m.owe(duties, rule, Debt::Hidden(Step::Withdraw(id)));
    }
    let rule = match receive.fate {
        _ if !m.is_polled(receive.endpoint) => return,
        Fate::Cancelled => Rule::CancelCompletes,
        Fate::Matched(_) if !is_reliable(m) => Rule::CompletionOnce,
        // The rest of a long message may still be with its sender.
        Fate::Matched(it) if m.is_driven(it.offer.from) => delivery_rule(m, receive, it.offer.from),
        Fate::Matched(_) | Fate::Unmatched => return,
    };
    m.owe(duties, rule, Debt::Callback(id));
}

fn owe_send(m: &Machine, id: Id, send: Send, duties: &mut Vec<Duty>) {
    let (from, to) = (send.message.offer.from, send.to);
    let has_unmatched = || m.fabric.endpoints[&to].mailbox.offers.iter().any(|it| it.from == from);
    let rule = match send.fate {
        _ if send.succeeded.is_some() || !m.is_polled(from) => return,
        Fate::Cancelled => Rule::CancelCompletes,
        _ if !is_reliable(m) && m.fabric.is_closed(to) => Rule::SendCompletes,
        _ if !m.is_driven(to) => return,
        _ if !is_reliable(m) => Rule::SendCompletes,
        // A provider may retry a message until there is a receive for it.
        Fate::Unmatched => return,
        Fate::Matched(_) if has_unmatched() => Rule::PassesUnexpected,
        Fate::Matched(_) if !m.is_polled(to) => Rule::ProgressIsAutomatic,
        Fate::Matched(_) => Rule::SendCompletes,
    };
    m.owe(duties, owed_under(&m.fabric, &[from, to], rule), Debt::Callback(id));
}

/// The most telling of the rules by which a receive must get a message from `sender`.
fn delivery_rule(m: &Machine, receive: Receive, sender: Id) -> Rule {
    let ends = [receive.endpoint, sender];
    let rule = if ends.iter().any(|&it| m.fabric.survived_close(it)) {
        Rule::RefusalChangesNothing
    } else if receive.ignored_source.is_some_and(|it| it != sender) {
        Rule::SourceIsIgnored
    } else if !ends.iter().all(|&it| m.is_polled(it)) {
        Rule::ProgressIsAutomatic
    } else if receive.late {
        Rule::TakesUnexpected
    } else {
        Rule::MessageArrives
    };
    owed_under(&m.fabric, &ends, rule)
}
