//! What a thread that reads a queue or a counter in vain may be waiting for.

use crate::core::datagram::matching::{Offer, Post};
use crate::fabric::{Delivery, Fabric, Fate};
use crate::*;

/// How many unmatched messages are named for a receive.
const CLOSEST: usize = 2;
/// Another sender, or another receiver, counts as much as this many bits of a tag.
const WRONG_PEER: u32 = 4;

/// An operation that has not ended, and why.
#[derive(Clone, Debug)]
pub struct Outstanding {
    /// The operation, then the others that its explanation names.
    pub parties: Vec<Id>,
    explanation: String,
}

impl Outstanding {
    pub fn explanation(&self, name: &dyn Fn(Id) -> String) -> String {
        Id::spell_out(&self.explanation, name)
    }
}

impl State {
    /// The operations that a queue or a counter is to report, the likeliest to be awaited first.
    /// A multi-receive buffer, or a receive that takes anything, is often posted just in case.
    pub fn awaited_through(&self, object: Id) -> Vec<Id> {
        let fabric = &self.fabric;
        let is_reported = |&id: &Id| {
            let Some((endpoint, direction)) = fabric.poster(id) else { return false };
            let queue = fabric.queue_of(endpoint, direction).map(|queue| queue.id);
            !fabric.is_closed(endpoint)
                && (queue == Some(object) && !fabric.is_silent(id)
                    || fabric.counter_of(endpoint, direction) == Some(object))
        };
        let takes_anything = |id| {
            let post = fabric.unmatched_post(id);
            post.is_some_and(|post| post.from.is_none() && post.filter.is_none())
        };
        let mut awaited = Vec::from_iter(fabric.unread(Scope::ALL).filter(is_reported));
        awaited.sort_by_key(|&id| (fabric.pools.contains(&id), takes_anything(id), id));
        awaited
    }

    pub fn outstanding(&self, id: Id) -> Outstanding {
        let (fabric, mut parties) = (&self.fabric, vec![id]);
        let explanation = match (fabric.sends.get(&id), fabric.receives.get(&id)) {
            (Some(send), _) => {
                let fate = match send.delivery {
                    _ if fabric.is_closed(send.to) => "which has been closed",
                    Delivery::Unmatched { .. } => "where no receive is known to have taken it",
                    Delivery::Reserved => "where it is reserved and not claimed",
                    Delivery::Matched { .. } => "where a receive has taken it",
                    Delivery::Cancelled => "and which has been cancelled",
                };
                format!("{id}, which sends {} to {}, {fate}", content(send.message.offer), send.to)
            }
            (_, Some(receive)) => match (fabric.unmatched_post(id), receive.fate) {
                (Some(post), _) => fabric.explain_receive(receive.endpoint, post, &mut parties),
                (_, Fate::Matched(message)) => {
                    parties.push(message.offer.id);
                    format!("{id}, which has matched {}", message.offer.id)
                }
                _ => format!("{id}, which has ended without an entry so far"),
            },
            _ => id.to_string(),
        };
        Outstanding { parties, explanation }
    }
}

impl Fabric {
    fn unmatched_post(&self, id: Id) -> Option<Post> {
        self.mailboxes.get(&self.receives.get(&id)?.endpoint)?.post(id)
    }

    fn explain_receive(&self, endpoint: Id, post: Post, parties: &mut Vec<Id>) -> String {
        let wanted = match post.filter {
            None => "an untagged message".to_owned(),
            Some(filter) if filter.ignore == 0 => format!("tag {:#x}", filter.tag),
            Some(filter) => format!("tag {:#x} (ignoring {:#x})", filter.tag, filter.ignore),
        };
        let sender = post.from.map_or("anyone".to_owned(), |from| from.to_string());
        let mut text = format!("{}, which wants {wanted} from {sender}", post.id);

        let open = self.mailboxes.iter().filter(|&(&to, _)| !self.is_closed(to));
        let offers =
            open.flat_map(|(&to, mailbox)| mailbox.offers.iter().map(move |offer| (to, offer)));
        // A message to another endpoint is of interest only if that is all that is wrong with it.
        let near = offers.filter(|(to, offer)| *to == endpoint || post.fits(offer));
        let distance = |&(to, offer): &(Id, Offer)| {
            let peers = u32::from(to != endpoint) + u32::from(!post.takes_sender(&offer));
            (
                !post.takes_kind(&offer),
                wrong_bits(post, offer).count_ones() + WRONG_PEER * peers,
                offer.id,
            )
        };
        let mut closest = Vec::from_iter(near);
        closest.sort_by_key(distance);
        if closest.is_empty() {
            text += ", and has no unmatched message";
        }
        for (nth, &(to, offer)) in closest.iter().take(CLOSEST).enumerate() {
            let bits = wrong_bits(post, offer);
            let differences = [
                (!post.takes_kind(&offer)).then(|| "is of the other kind".to_owned()),
                (bits != 0).then(|| format!("differs in the bits {bits:#x}")),
                (!post.takes_sender(&offer)).then(|| format!("comes from {}", offer.from)),
                (to != endpoint).then(|| format!("went to {to}")),
            ];
            let mut verdict = Vec::from_iter(differences.into_iter().flatten()).join(" and ");
            if verdict.is_empty() {
                verdict += "fits";
            }
            let lead = if nth == 0 { ": the closest unmatched message is" } else { ", then" };
            text += &format!("{lead} {} ({}), which {verdict}", offer.id, content(offer));
            parties.push(offer.id);
        }
        text
    }
}

fn wrong_bits(post: Post, offer: Offer) -> u64 {
    post.filter.zip(offer.tag).map_or(0, |(filter, tag)| (filter.tag ^ tag) & !filter.ignore)
}

fn content(offer: Offer) -> String {
    offer.tag.map_or("an untagged message".to_owned(), |tag| format!("tag {tag:#x}"))
}
