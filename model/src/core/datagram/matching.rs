//! The matching core: buffers that wait for a message, and messages that wait for a buffer.
//!
//! libfabric and GNI agree on what fits what. They differ on who comes first.

use super::offers::Offers;
use super::posts::Posts;
use crate::Id;

/// Which of several fitting posts takes a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// The oldest, as in libfabric.
    Posted,
    /// One that names the sender, and else the oldest, as in GNI.
    BoundFirst,
}

/// A buffer that waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Post {
    pub id: Id,
    /// The only sender that it takes. A wildcard has none.
    pub from: Option<Id>,
    pub filter: Option<Filter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Filter {
    pub tag: u64,
    pub ignore: u64,
}

/// A message that waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offer {
    pub id: Id,
    pub from: Id,
    pub tag: Option<u64>,
}

impl Post {
    pub fn takes_kind(&self, offer: &Offer) -> bool {
        self.filter.is_some() == offer.tag.is_some()
    }

    pub fn takes_tag(&self, offer: &Offer) -> bool {
        let agree = |(filter, sent): (Filter, u64)| (filter.tag ^ sent) & !filter.ignore == 0;
        self.filter.zip(offer.tag).is_none_or(agree)
    }

    pub fn takes_sender(&self, offer: &Offer) -> bool {
        self.from.is_none_or(|from| from == offer.from)
    }

    pub fn fits(&self, offer: &Offer) -> bool {
        self.takes_kind(offer) && self.takes_tag(offer) && self.takes_sender(offer)
    }
}

/// What is still unmatched at one endpoint or NIC, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mailbox {
    pub posts: Posts,
    pub offers: Offers,
}

impl Mailbox {
    /// The posts that fit a message, the one with the best claim first.
    pub fn claimants(&self, offer: Offer, priority: Priority) -> impl Iterator<Item = Post> {
        let goes_first = move |post: &Post| priority == Priority::Posted || post.from.is_some();
        let rest = (priority != Priority::Posted).then(|| self.posts.fitting(offer));
        let rest = rest.into_iter().flatten().filter(move |post| !goes_first(post));
        self.posts.fitting(offer).filter(goes_first).chain(rest)
    }

    /// The messages that fit a post, oldest first.
    pub fn offers_for(&self, post: Post) -> impl Iterator<Item = Offer> {
        self.offers.iter().filter(move |offer| post.fits(offer))
    }

    pub fn post(&self, id: Id) -> Option<Post> {
        self.posts.get(id)
    }

    pub fn offer(&self, id: Id) -> Option<Offer> {
        self.offers.get(id)
    }

    /// Takes out the post or the message that has this id.
    pub fn remove(&mut self, id: Id) {
        self.posts.remove(id);
        self.offers.remove(id);
    }
}
