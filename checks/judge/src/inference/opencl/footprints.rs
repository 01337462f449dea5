//! A quick test that two calls have nothing to do with each other, for programs with many threads.

use crate::inference::Hypothesis;
use tenure_model::*;

/// A summary of what a call could have to do with. Two calls whose footprints do not meet are
/// independent, do not clash, and cannot help to explain each other's returns.
#[derive(Clone, Copy)]
struct Footprint {
    /// A bit for each object that it uses, shared with some others.
    uses: u64,
    /// The same, if it can change or tell what another call does with them.
    affects: u64,
}

impl Footprint {
    const EVERYTHING: Footprint = Footprint { uses: u64::MAX, affects: u64::MAX };

    fn of(call: &Call) -> Footprint {
        use Operation::*;
        let bit = |id: Id| 1 << (id.call_number().unwrap_or(0) % 61);
        let uses = call.mentioned().chain([call.id]).fold(0, |bits, id| bits | bit(id));
        match call.function.operation() {
            // A call that is given a kernel concerns its arguments too.
            _ if call.get(Param::Kernel).is_some() => Footprint::EVERYTHING,
            Create(_) | Retain | SetEventCallback | Flush | Finish => {
                Footprint { uses, affects: 0 }
            }
            Release | Query | SetDestructor => Footprint { uses, affects: uses },
            _ => Footprint::EVERYTHING,
        }
    }

    fn meets(self, other: Footprint) -> bool {
        self.affects & other.uses != 0 || other.affects & self.uses != 0
    }
}

/// One for each call in progress, in the order of [`State::activations`].
#[derive(Clone)]
pub(in crate::inference) struct Footprints(Vec<(Thread, Footprint)>);

impl Footprints {
    pub fn of(state: &State) -> Footprints {
        let calls = state.activations();
        Footprints(calls.map(|(thread, open)| (thread, Footprint::of(&open.call))).collect())
    }

    /// Keeps up with a step that `state` is about to take.
    pub fn follow(&mut self, state: &State, step: &Step) {
        let end_of = |thread: Thread| self.0.partition_point(|&(owner, _)| owner <= thread);
        match *step {
            Step::Enter(thread, ref call) => {
                self.0.insert(end_of(thread), (thread, Footprint::of(call)));
            }
            Step::Return(thread, _) if state.current_call(thread).is_some() => {
                self.0.remove(end_of(thread) - 1);
            }
            _ => {}
        }
    }
}

impl Hypothesis {
    /// The other calls in progress that may have something to do with this one.
    pub(super) fn calls_near(&self, call: &Call) -> impl Iterator<Item = &Activation> {
        let (id, own) = (call.id, Footprint::of(call));
        let calls = self.activations().map(|(_, open)| open).zip(&self.footprints.0);
        calls.filter_map(move |(open, &(_, theirs))| {
            (theirs.meets(own) && open.id != id).then_some(open)
        })
    }
}
