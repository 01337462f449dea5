//! The buffers that wait in one mailbox, in the order of their posts.

use super::lanes::Lanes;
use super::matching::{Offer, Post};
use crate::Id;
use itertools::Itertools;
use std::hash::{Hash, Hasher};

/// A post's lane is the one tag that it takes, if there is just one.
#[derive(Clone, Debug, Default)]
pub struct Posts(Lanes<Option<u64>, Post>);

impl Posts {
    pub fn push(&mut self, post: Post) {
        let tag = post.filter.filter(|filter| filter.ignore == 0).map(|filter| filter.tag);
        self.0.push(tag, post.id, post);
    }

    pub fn get(&self, id: Id) -> Option<Post> {
        self.0.get(id)
    }

    pub fn remove(&mut self, id: Id) {
        self.0.remove(id);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = Post> {
        self.0.all().sorted_unstable_by_key(|(place, _)| place.1).map(|(_, &post)| post)
    }

    /// Those that fit a message, oldest first.
    pub fn fitting(&self, offer: Offer) -> impl Iterator<Item = Post> {
        let exact = offer.tag.map(|tag| self.0.lane(Some(tag))).into_iter().flatten();
        let candidates = self.0.lane(None).merge_by(exact, |(a, _), (b, _)| a.1 < b.1);
        candidates.map(|(_, &post)| post).filter(move |post| post.fits(&offer))
    }
}

impl PartialEq for Posts {
    fn eq(&self, other: &Posts) -> bool {
        self.0.is_plainly_equal(&other.0).unwrap_or_else(|| self.iter().eq(other.iter()))
    }
}

impl Eq for Posts {}

impl Hash for Posts {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.0.len());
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
