//! What keeps a program's trace from proving a breach of the rules about shared bytes.

use super::ledger::Doubt;
use super::process::Process;
use foldhash::{HashMap, HashSet};
use tenure_model::opencl::{Claim, Extent};
use tenure_model::*;

/// When the objects that are made from the host's memory were in use.
#[derive(Default)]
pub(super) struct Turns {
    /// Those that were made while no command had their memory.
    made_at_rest: HashSet<Id>,
    /// The latest command on each.
    latest: HashMap<Id, Id>,
}

impl Turns {
    pub fn note(&mut self, state: &State, call: &Call, claims: &[Claim]) {
        if let (Operation::Create(_), Some(bytes)) =
            (call.function.operation(), call.region(Param::HostBytes))
        {
            let space = call.object(Param::Svm).or(call.object(Param::Host));
            let extent = Extent { space: space.unwrap_or(Id::ADDRESS_SPACE), bytes };
            if state.readers_of(extent).chain(state.writers_of(extent)).next().is_none() {
                self.made_at_rest.insert(call.id);
            }
        }
        if !self.made_at_rest.is_empty() {
            let is_wrapper =
                |&id: &Id| state.memory(id).is_some_and(|memory| memory.wrapper.is_some());
            let used =
                claims.iter().filter_map(|claim| state.lineage(claim.memory).find(is_wrapper));
            self.latest.extend(used.map(|wrapper| (wrapper, call.id)));
        }
    }

    pub fn sweep(&mut self, is_alive: impl Fn(Id) -> bool) {
        self.made_at_rest.retain(|&id| is_alive(id));
        self.latest.retain(|&id, _| is_alive(id));
    }

    fn are_apart(&self, older: Id, newer: Id) -> bool {
        self.made_at_rest.contains(&newer)
            && self.latest.get(&older).is_none_or(|&last| last < newer)
    }
}

impl Process {
    /// For a breach that has just been found, at a call's entry.
    pub(super) fn doubt_about(&self, breach: &Breach) -> Option<Doubt> {
        match breach.rule {
            Rule::HostOneBuffer => {
                let older = breach.mentioned().into_iter().min()?;
                self.turns.are_apart(older, breach.about).then_some(Doubt::BuffersInTurn)
            }
            Rule::CommandNeedsOrder if self.unmaps.is_guessed(breach.about) => {
                Some(Doubt::WhichMap)
            }
            Rule::CommandNeedsOrder | Rule::UnmapBeforeUse => {
                self.is_behind_native_kernel(breach.mentioned()).then_some(Doubt::NativeKernelWaits)
            }
            _ => None,
        }
    }

    /// A native kernel's function can wait for the host, and so give order as a user event does.
    fn is_behind_native_kernel(&self, parties: Vec<Id>) -> bool {
        let running = self.noted.native_kernels.values().flatten();
        let natives: Vec<Id> = self.names.native_kernels.values().chain(running).copied().collect();
        if natives.is_empty() {
            return false;
        }
        let state = self.with_calls_done(self.state());
        let before = parties.into_iter().flat_map(|id| state.prerequisites(id));
        state.waited_for(before.map(|(id, _)| id)).iter().any(|id| natives.contains(id))
    }
}
