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
pub struct Posts {
    by_place: OrdMap<Place, Post>,
    places: OrdMap<Id, Place>,
    posted: u64,
}

impl Posts {
    pub fn push(&mut self, post: Post) {
        let place =
            (post.filter.filter(|filter| filter.ignore == 0).map(|filter| filter.tag), self.posted);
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

#[cfg(test)]
mod tests {
    use super::super::matching::Filter;
    use super::*;

    fn post(n: u64, filter: Option<(u64, u64)>) -> Post {
        Post {
            id: Id::nth(n),
            from: None,
            filter: filter.map(|(tag, ignore)| Filter { tag, ignore }),
        }
    }

    #[test]
    fn exact_and_masked_posts_keep_one_order() {
        let all = [(9, 4, 0), (2, 0, 7), (5, 4, 0), (1, 3, 0), (7, 5, 1)]
            .map(|(n, tag, ignore)| post(n, Some((tag, ignore))));
        let mut posts = Posts::default();
        all.into_iter().chain([post(0, None)]).for_each(|each| posts.push(each));
        let fitting =
            |tag| posts.fitting(Offer { id: Id::nth(20), from: Id::nth(21), tag }).collect_vec();
        assert_eq!(fitting(Some(4)), [all[0], all[1], all[2], all[4]]);
        assert_eq!(fitting(None), [post(0, None)]);
    }

    #[test]
    fn only_the_order_of_what_is_left_makes_a_difference() {
        let after = |posted: &[u64]| {
            let mut posts = Posts::default();
            posted.iter().for_each(|&n| posts.push(post(n, None)));
            posts.remove(Id::nth(0));
            posts
        };
        assert_eq!(after(&[0, 1, 2]), after(&[1, 2]));
        assert_ne!(after(&[2, 1]), after(&[1, 2]));
    }
}
