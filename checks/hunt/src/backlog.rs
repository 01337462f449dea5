//! The failures that wait to be shrunk, and how the time for that is shared among them.

use crate::budget::{Budget, Phase};
use crate::case::{Case, Signature};
use crate::triage::Need;
use std::cmp::Reverse;
use std::time::Duration;

/// Of the failures with one signature, only the smallest few are kept.
const MOST_ALIKE: usize = 6;

#[derive(Default)]
pub(crate) struct Backlog {
    groups: Vec<Group>,
    budget: Budget,
}

/// The failures with one signature. One of them at a time is worked on, the smallest.
struct Group {
    signature: Signature,
    waiting: Vec<(Case, Need)>,
    is_busy: bool,
    spent: Duration,
    /// One of them has been traced to its cause.
    is_explained: bool,
    /// How many have not come again.
    misses: u32,
}

impl Group {
    /// The place of the case to work on, and what for.
    fn next(&self) -> Option<(usize, Need)> {
        let order = |(place, (case, need)): (usize, &(Case, Need))| {
            let need = match need {
                _ if case.is_done() => Need::Confirming,
                Need::Shrinking if self.is_explained || self.misses > 1 => Need::TellingApart,
                _ => *need,
            };
            (need, case.fingerprint.calls(), Reverse(case.spent), place)
        };
        let first = self.waiting.iter().enumerate().map(order).min().filter(|_| !self.is_busy);
        first.map(|(need, .., place)| (place, need))
    }
}

/// A case that a worker has taken, and must give back or close.
pub(crate) struct Turn {
    group: usize,
    need: Need,
}

impl Backlog {
    /// Gives back a case that there is no more room for.
    pub fn add(&mut self, case: Case, need: Need) -> Option<Case> {
        let place = self.groups.iter().position(|group| group.signature == case.signature);
        let place = place.unwrap_or_else(|| {
            let (waiting, is_busy, spent, is_explained, misses) = Default::default();
            let signature = case.signature.clone();
            self.groups.push(Group { signature, waiting, is_busy, spent, is_explained, misses });
            self.groups.len() - 1
        });
        let waiting = &mut self.groups[place].waiting;
        waiting.push((case, need));
        if waiting.len() > MOST_ALIKE {
            waiting.sort_by_key(|(case, need)| (*need, case.fingerprint.calls()));
        }
        (waiting.len() > MOST_ALIKE).then(|| waiting.pop())?.map(|(case, _)| case)
    }

    /// The case whose signature has had the least time, if its turn has come. `time` is what the
    /// jobs have had together. The flag says that it must be concluded now.
    pub fn take(&mut self, phase: Phase, time: Duration) -> Option<(Case, bool, Turn)> {
        let offer = |(number, group): (usize, &Group)| {
            let (place, need) =
                group.next().filter(|&(_, need)| self.budget.allows(need, phase, time))?;
            Some((need, group.spent, number, place))
        };
        let (need, _, number, place) = self.groups.iter().enumerate().filter_map(offer).min()?;
        let group = &mut self.groups[number];
        group.is_busy = true;
        let must_end = need == Need::Confirming || phase == Phase::Closing;
        Some((group.waiting.remove(place).0, must_end, Turn { group: number, need }))
    }

    /// Ends a turn that took so long. The case may then be added again.
    pub fn end(&mut self, turn: &Turn, cost: Duration) {
        let group = &mut self.groups[turn.group];
        (group.is_busy, group.spent) = (false, group.spent + cost);
        self.budget.charge(turn.need, cost);
    }

    /// Notes what came of a turn's case: its cause, or that it did not come again.
    pub fn close(&mut self, turn: &Turn, is_explained: bool) {
        let group = &mut self.groups[turn.group];
        group.is_explained |= is_explained;
        group.misses += u32::from(!is_explained);
    }

    /// Asks anew what each case is needed for, and gives up those that no longer are.
    pub fn review(&mut self, need_of: impl Fn(&Case) -> Need) -> Vec<Case> {
        let mut needless = Vec::new();
        for group in &mut self.groups {
            for (case, _) in std::mem::take(&mut group.waiting) {
                match need_of(&case) {
                    Need::Nothing => needless.push(case),
                    need => group.waiting.push((case, need)),
                }
            }
        }
        needless
    }

    /// The signatures that are being shrunk or wait for that, and have no cause yet.
    pub fn unexplained(&self) -> impl Iterator<Item = &Signature> {
        let is_open =
            |group: &&Group| !group.is_explained && (group.is_busy || !group.waiting.is_empty());
        self.groups.iter().filter(is_open).map(|group| &group.signature)
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Case> {
        self.groups.iter().flat_map(|group| &group.waiting).map(|(case, _)| case)
    }
}
