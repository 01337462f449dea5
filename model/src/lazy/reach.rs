//! A quick test that two calls have nothing to do with each other.

use crate::*;

/// A summary of what a call could have to do with. Two calls whose reaches do not meet are no
/// rivals, do not clash, and cannot help to explain each other's returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reach {
    /// A bit for each object that it uses, shared with some others.
    uses: u64,
    /// The same, if it can change or tell what another call does with them.
    affects: u64,
}

impl Reach {
    pub fn of(call: &Call) -> Reach {
        use Operation::*;
        let bit = |id: Id| 1 << (id.call_number().unwrap_or(0) % 61);
        let uses = call.mentioned().chain([call.id]).fold(0, |bits, id| bits | bit(id));
        match call.function.operation() {
            // A call that is given a kernel concerns its arguments too.
            _ if call.get(Param::Kernel).is_some() => Reach::EVERYTHING,
            Create(_) | Retain | SetEventCallback | Flush | Finish => Reach { uses, affects: 0 },
            Release | Query | SetDestructor => Reach { uses, affects: uses },
            _ => Reach::EVERYTHING,
        }
    }

    const EVERYTHING: Reach = Reach { uses: u64::MAX, affects: u64::MAX };

    pub fn meets(self, other: Reach) -> bool {
        self.affects & other.uses != 0 || other.affects & self.uses != 0
    }
}
