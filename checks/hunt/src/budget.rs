//! How the jobs' time is divided between finding and shrinking.

use crate::triage::Need;
use std::time::Duration;

/// The percentage of the jobs' time that shrinking may take while there is more to find.
const FOR_SHRINKING: u32 = 30;
/// The most of that for failures which look like one whose cause is known.
const FOR_TELLING_APART: u32 = 12;
/// The most for failures which have a known cause.
const FOR_RESHRINKING: u32 = 3;
/// Once the scenarios have run out, each of those two gets this much more.
const AFTER_THE_SCENARIOS: Duration = Duration::from_secs(5);

/// How far shrinking has to give way to finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Finding,
    /// The hunt will soon end, so what looks new comes first.
    Late,
    /// There are no more scenarios.
    Draining,
    /// No time is left for shrinking. What looks new is saved as it is.
    Closing,
}

/// What shrinking has taken so far.
#[derive(Default)]
pub(crate) struct Budget {
    shrinking: Duration,
    telling_apart: Duration,
    reshrinking: Duration,
}

impl Budget {
    /// Whether a failure may have a turn, when the jobs have had so much time together.
    pub fn allows(&self, need: Need, phase: Phase, time: Duration) -> bool {
        let extra = if phase == Phase::Draining { AFTER_THE_SCENARIOS } else { Duration::ZERO };
        let may_shrink = phase > Phase::Finding || self.shrinking <= time * FOR_SHRINKING / 100;
        match need {
            Need::Confirming => true,
            Need::Shrinking => may_shrink,
            _ if phase == Phase::Closing || !may_shrink => false,
            Need::TellingApart => self.telling_apart <= time * FOR_TELLING_APART / 100 + extra,
            _ => self.reshrinking <= time * FOR_RESHRINKING / 100 + extra,
        }
    }

    pub fn charge(&mut self, need: Need, cost: Duration) {
        self.shrinking += cost;
        match need {
            Need::TellingApart => self.telling_apart += cost,
            Need::Reshrinking => self.reshrinking += cost,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 1,000 turns of a second go to a need that never ends.
    fn turns(need: Need, phase: Phase) -> usize {
        let mut budget = Budget::default();
        let is_taken = |&second: &u64| {
            let is_allowed = budget.allows(need, phase, Duration::from_secs(second));
            budget.charge(need, Duration::from_secs(is_allowed.into()));
            is_allowed
        };
        (0..1000).filter(is_taken).count()
    }

    #[test]
    fn most_of_the_time_goes_to_finding_and_little_to_known_causes() {
        let needs = [Need::Shrinking, Need::TellingApart, Need::Reshrinking];
        assert_eq!(needs.map(|need| turns(need, Phase::Finding)), [300, 120, 30]);
        assert_eq!(needs.map(|need| turns(need, Phase::Late)), [1000, 120, 30]);
        assert_eq!(needs.map(|need| turns(need, Phase::Closing)), [1000, 0, 0]);
    }
}
