//! What runs have shown that a plan cannot read from the scenario's text.
//!
//! A plan supposes that all goes well: no call is refused, no command fails, and no run ends early.
//! Up to the first step that does otherwise, every run is as the plan supposes. So a search by that
//! plan does come to such a step, and is then made again by a plan that allows for it.

use std::collections::BTreeSet;
use tenure_model::Id;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Evidence {
    /// The calls that have returned an error.
    pub refused: BTreeSet<Id>,
    /// The commands that have been terminated with their context intact, and the operations that
    /// have completed with an error.
    pub failed: BTreeSet<Id>,
    /// The objects that some run has left over.
    pub leaked: BTreeSet<Id>,
    /// Some run has ended in a misuse, or with the driver giving up.
    pub ends_early: bool,
    pub deadlocks: bool,
}

impl Evidence {
    /// Gives whether `more` had anything new.
    pub fn absorb(&mut self, more: &Evidence) -> bool {
        let size = |all: &Evidence| {
            let ids = all.refused.len() + all.failed.len() + all.leaked.len();
            (ids, all.ends_early, all.deadlocks)
        };
        let before = size(self);
        self.refused.extend(&more.refused);
        self.failed.extend(&more.failed);
        self.leaked.extend(&more.leaked);
        self.ends_early |= more.ends_early;
        self.deadlocks |= more.deadlocks;
        size(self) != before
    }

    /// Whether the call always does all that it is meant to.
    pub fn trusts(&self, call: Id) -> bool {
        !self.refused.contains(&call) && !self.failed.contains(&call)
    }
}
