//! libfabric's rules, a file for each subject.

pub(crate) mod closing;
pub(crate) mod counters;
pub(crate) mod deadlock;
pub(crate) mod matching;
pub(crate) mod memory;
pub(crate) mod objects;
pub(crate) mod peeks;
pub(crate) mod pools;
pub(crate) mod posting;
pub(crate) mod progress;
pub(crate) mod queues;
pub(crate) mod stalls;

mod overrun;
mod pool_entries;
mod receives;
mod sends;

use crate::core::machine::Machine;
use crate::*;

fn is_reliable(m: &Machine) -> bool {
    m.semantics.version() == Version::Rdm
}

/// What is owed only if two rules both hold is owed under the weaker, or else under the first.
fn weaker(m: &Machine, first: Rule, second: Rule) -> Rule {
    std::cmp::min_by_key(first, second, |&rule| m.semantics.stance(rule))
}

fn spell(code: Code) -> String {
    Api::Fabric.describe(code)
}
