//! The buffers that wait in one mailbox, in the order of their posts.
//!
//! An application may keep thousands posted. So they are found by id and by tag without a scan, and
//! a copy costs the same at any size.

use super::matching::{Offer, Post};
use crate::Id;
use imbl::OrdMap;
use itertools::Itertools;
use std::hash::{Hash, Hasher};

/// The one tag that a post takes, if there is just one, and a number that grows with each post.
type Place = (Option<u64>, u64);

#[derive(Clone, Debug, Default)]
pub(crate) struct Posts {
    by_place: OrdMap<Place, Post>,
    places: OrdMap<Id, Place>,
    posted: u64,
}

impl Posts {
    pub fn push(&mut self, post: Post) {
        let place = (post.filter.filter(|it| it.ignore == 0).map(|it| it.tag), self.posted);
        self.posted += 1;
        self.by_place.insert(place, post);
        self.places.insert(post.id, place);
    }

    pub fn get(&self, id: Id) -> Option<Post> {
        self.by_place.get(self.places.get(&id)?).copied()
    }

    pub fn remove(&mut self, id: Id) {
        // Removing copies the nodes that are shared, even if the key is not there.
        if let Some(&place) = self.places.get(&id) {
            self.places.remove(&id);
            self.by_place.remove(&place);
        }
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = Post> {
        self.by_place.iter().sorted_unstable_by_key(|(place, _)| place.1).map(|(_, &post)| post)
    }

    /// Those that fit a message, oldest first.
    pub fn fitting(&self, offer: Offer) -> impl Iterator<Item = Post> {
        let taking = |tag| self.by_place.range((tag, 0)..=(tag, u64::MAX));
        let exact = offer.tag.map(|tag| taking(Some(tag))).into_iter().flatten();
        let candidates = taking(None).merge_by(exact, |(a, _), (b, _)| a.1 < b.1);
        candidates.map(|(_, &post)| post).filter(move |post| post.fits(&offer))
    }
}

impl PartialEq for Posts {
    fn eq(&self, other: &Posts) -> bool {
        self.places.len() == other.places.len()
            && (self.by_place.ptr_eq(&other.by_place) || self.iter().eq(other.iter()))
    }
}

impl Eq for Posts {}

impl Hash for Posts {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.places.len());
        self.iter().for_each(|post| post.hash(hasher));
    }
}
