//! What recorded processes have sent to an endpoint. Anyone else can send to it too, unannounced.

use super::posts::is_copied;
use super::window::{Entry, Place};
use foldhash::{HashMap, HashSet};
use tenure_layer::fabric::wire::Posting;

/// How many messages are remembered at least, and how many that have not been received at most.
const RECENT: usize = 1 << 12;
const MOST: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Expected {
    by_digest: HashMap<u64, Copies>,
    /// How many digests there were after the last pruning.
    kept: usize,
    /// The newer ones first.
    tags: [HashSet<u64>; 2],
    /// Every bit that has been set in a tag.
    pub tag_bits: u64,
    /// How many of the sends may have had other bytes than are known.
    unverified: u64,
    /// The entries whose digests no send has had, and are left out until all sends are verified.
    doubted: Vec<(Place, u64)>,
}

/// The messages that have one digest.
#[derive(Default)]
struct Copies {
    /// At least as many as have yet to be received.
    waiting: u64,
    latest: u64,
}

impl Expected {
    pub fn add(&mut self, number: u64, send: &Posting) {
        if self.by_digest.len() >= 2 * (self.kept + RECENT) {
            self.prune();
        }
        let copies = self.by_digest.entry(send.digest).or_default();
        *copies = Copies { waiting: copies.waiting + 1, latest: number };
        self.unverified += u64::from(!is_copied(send) || send.digest == 0);

        if self.tags[0].len() >= 4 * RECENT {
            self.tags.swap(0, 1);
            self.tags[0].clear();
        }
        self.tags[0].insert(send.tag);
        self.tag_bits |= send.tag;
    }

    fn prune(&mut self) {
        let mut numbers = Vec::from_iter(self.by_digest.values().map(|copies| copies.latest));
        let place = numbers.len() - RECENT;
        let recent = *numbers.select_nth_unstable(place).1;
        self.by_digest.retain(|_, copies| copies.waiting > 0 || copies.latest >= recent);
        if self.by_digest.len() > MOST {
            self.by_digest.clear();
            self.unverified += 1;
        }
        self.kept = self.by_digest.len();
    }

    /// A send's buffer has stayed as it was. It gives the digests that are no longer in doubt.
    pub fn verify(&mut self) -> Vec<(Place, u64)> {
        self.unverified = self.unverified.saturating_sub(1);
        if self.unverified == 0 { std::mem::take(&mut self.doubted) } else { Vec::new() }
    }

    /// Whether bytes that no send has had may come from a buffer that the program has changed.
    pub fn doubts(&self, digest: u64) -> bool {
        self.unverified > 0 && !self.by_digest.contains_key(&digest)
    }

    pub fn set_aside(&mut self, receipt: Place, digest: u64) {
        self.doubted.extend((self.doubted.len() < RECENT).then_some((receipt, digest)));
    }

    /// Counts a message as received. If those bytes have come more often than they were sent, it
    /// gives their latest send.
    pub fn take(&mut self, digest: u64) -> Option<u64> {
        let copies = self.by_digest.get_mut(&digest)?;
        let is_repeat = copies.waiting == 0 && self.unverified == 0;
        copies.waiting = copies.waiting.saturating_sub(1);
        is_repeat.then_some(copies.latest)
    }

    pub fn has_tag(&self, tag: u64) -> bool {
        self.tags.iter().any(|tags| tags.contains(&tag))
    }

    pub fn may_explain(&self, entry: &Entry) -> bool {
        let digest = entry.digest.filter(|_| self.unverified == 0);
        !self.tags[0].is_empty()
            && digest.is_none_or(|digest| self.by_digest.contains_key(&digest))
            && entry.tag.is_none_or(|tag| self.has_tag(tag))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_waits_long_is_no_repeat_and_the_rest_are_forgotten() {
        const INJECT: u64 = 6;
        let mut expected = Expected::default();
        let send = |digest| Posting { verb: INJECT, digest, ..Posting::default() };
        expected.add(1, &send(1));
        for number in 2..20 * RECENT as u64 {
            expected.add(number, &send(number));
            assert_eq!(expected.take(number), None);
        }
        assert!(expected.by_digest.len() < 5 * RECENT);
        expected.add(1 << 20, &send(1));
        assert_eq!([1, 1, 1].map(|digest| expected.take(digest)), [None, None, Some(1 << 20)]);
    }
}
