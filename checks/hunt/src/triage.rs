//! The failures that a hunt's workers have seen, which decide what is skipped and what is shrunk.

use crate::Coverage;
use crate::cause::{Pattern, Symptom};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The share of the time that the repeats of one shrunk failure may take.
const ONE_IN_FOR_REPEATS: u32 = 200;
/// The share for shrinking failures whose symptom has been shrunk before.
const ONE_IN_FOR_RESHRINKING: u32 = 10;

/// What a hunt has done so far.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The generated scenarios that were run. The runs for shrinking are not counted.
    pub scenarios: u64,
    /// Those that were left out because they would most likely fail for a known cause.
    pub skipped: u64,
    /// Those that failed for a known cause, or in a known way when there was no time to look closer.
    pub repeats: u64,
    /// Those whose failure did not come again.
    pub unconfirmed: u64,
    /// Those that could not be judged, by the reason.
    pub inconclusive: BTreeMap<String, u64>,
    /// How many failures are being shrunk.
    pub shrinking: usize,
    pub coverage: Coverage,
    pub elapsed: Duration,
}

pub(crate) struct Triage {
    pub tally: Tally,
    began: Instant,
    jobs: u32,
    known: Vec<KnownFailure>,
    /// The symptoms that some worker is shrinking.
    shrinking: Vec<Symptom>,
    /// Those that have been shrunk before, whatever came of it.
    seen: Vec<Symptom>,
    reshrinking_time: Duration,
}

/// One shrunk failure.
struct KnownFailure {
    cause: usize,
    symptom: Symptom,
    pattern: Pattern,
    /// The time lost to its repeats: those with its calls in another order, and in the same.
    /// Another order may well show another fault, so it has a share of its own.
    wasted: [Duration; 2],
}

impl KnownFailure {
    /// Which of the two times a repeat in this scenario counts against.
    fn account(&self, scenario: &Pattern) -> usize {
        self.pattern.is_in_order_in(scenario).into()
    }
}

impl Triage {
    pub fn new(jobs: usize) -> Triage {
        let (tally, known, shrinking, seen, reshrinking_time) = Default::default();
        let jobs = jobs.try_into().unwrap_or(u32::MAX);
        Triage { tally, began: Instant::now(), jobs, known, shrinking, seen, reshrinking_time }
    }

    pub fn tally(&self) -> Tally {
        Tally {
            elapsed: self.began.elapsed(),
            shrinking: self.shrinking.len(),
            ..self.tally.clone()
        }
    }

    fn share(&self, one_in: u32) -> Duration {
        self.began.elapsed().saturating_mul(self.jobs) / one_in
    }

    /// Whether a scenario may well fail for a cause that has had its share of the time.
    pub fn should_skip(&self, scenario: &Pattern) -> bool {
        let share = self.share(ONE_IN_FOR_REPEATS);
        let is_spent = |known: &KnownFailure| known.wasted[known.account(scenario)] > share;
        self.known.iter().any(|known| is_spent(known) && known.pattern.is_in(scenario))
    }

    /// Whether a failure that took so long is worth shrinking. If so, its symptom is now being shrunk.
    pub fn begin_shrinking(
        &mut self,
        symptom: Symptom,
        scenario: &Pattern,
        cost: Duration,
    ) -> bool {
        let has_time = !self.seen.contains(&symptom)
            || self.reshrinking_time < self.share(ONE_IN_FOR_RESHRINKING);
        if let Some(place) = self.explaining(symptom, scenario) {
            let known = &mut self.known[place];
            known.wasted[known.account(scenario)] += cost;
        } else if has_time && !self.shrinking.contains(&symptom) {
            self.shrinking.push(symptom);
            return true;
        }
        self.tally.repeats += 1;
        false
    }

    /// Ends the shrinking that [`Triage::begin_shrinking`] began.
    pub fn end_shrinking(&mut self, symptom: Symptom, cost: Duration) {
        self.shrinking.retain(|&other| other != symptom);
        if self.seen.contains(&symptom) {
            self.reshrinking_time += cost;
        } else {
            self.seen.push(symptom);
        }
    }

    /// The known pattern that accounts for this failure.
    fn explaining(&self, symptom: Symptom, scenario: &Pattern) -> Option<usize> {
        self.known
            .iter()
            .position(|known| known.symptom == symptom && known.pattern.is_in(scenario))
    }

    /// The cause that a shrunk failure shares, if any.
    fn cause_of(&self, symptom: Symptom, shrunk: &Pattern) -> Option<usize> {
        let is_related = |known: &&KnownFailure| {
            let is_precise =
                !symptom.is_generic() && known.pattern.mechanisms() == shrunk.mechanisms();
            is_precise || known.pattern.is_in(shrunk) || shrunk.is_in(&known.pattern)
        };
        self.known
            .iter()
            .filter(|known| known.symptom.resembles(symptom))
            .find(is_related)
            .map(|known| known.cause)
    }

    /// Whether a shrunk failure has a new cause, or shows a known one in fewer calls.
    pub fn is_improvement(&self, symptom: Symptom, shrunk: &Pattern) -> bool {
        let cause = self.cause_of(symptom, shrunk);
        self.known
            .iter()
            .filter(|known| Some(known.cause) == cause)
            .all(|known| shrunk.calls < known.pattern.calls)
    }

    /// Enters a shrunk failure, and gives the number of its cause.
    pub fn enter(&mut self, symptom: Symptom, pattern: Pattern) -> usize {
        let cause = self.cause_of(symptom, &pattern).unwrap_or(self.known.len());
        self.known.push(KnownFailure { cause, symptom, pattern, wasted: Default::default() });
        cause
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tenure_model::Rule;

    const CRASH: Symptom = Symptom { rule: Rule::CallDoesNotCrash, disputed: false };
    const AGES: Duration = Duration::from_secs(1 << 20);

    fn calls(statements: &str) -> Pattern {
        Pattern::of(&tenure_scenario::parse(&format!("opencl 1.2; {statements}")).unwrap())
    }

    #[test]
    fn a_cause_is_avoided_once_it_has_had_its_time() {
        let (mut triage, both) = (Triage::new(1), calls("clFinish(NULL); clFlush(NULL)"));
        triage.enter(CRASH, calls("clFlush(NULL)"));
        assert!(!triage.should_skip(&both));
        assert!(!triage.begin_shrinking(CRASH, &both, AGES));
        assert!(triage.should_skip(&both) && !triage.should_skip(&calls("clFinish(NULL)")));
    }

    #[test]
    fn another_order_of_the_same_calls_is_still_tried() {
        let forwards = calls("clFlush(NULL); clFinish(NULL)");
        let backwards = calls("clFinish(NULL); clFlush(NULL)");
        let mut triage = Triage::new(1);
        triage.enter(CRASH, forwards.clone());
        triage.begin_shrinking(CRASH, &forwards, AGES);
        assert!(triage.should_skip(&forwards) && !triage.should_skip(&backwards));
        triage.begin_shrinking(CRASH, &backwards, AGES);
        assert!(triage.should_skip(&backwards));
    }

    #[test]
    fn a_missing_callback_is_one_cause_whichever_rule_it_shows_under() {
        let (mut triage, under) = (Triage::new(1), |rule| Symptom { rule, ..CRASH });
        let more = || calls("clFlush(NULL); clFinish(NULL)");
        triage.enter(under(Rule::FlushStartsCommands), calls("clFlush(NULL)"));
        assert!(!triage.is_improvement(under(Rule::CallbackEventually), &more()));
        assert!(triage.is_improvement(under(Rule::DestructorEventually), &more()));
    }

    #[test]
    fn a_new_symptom_is_shrunk_even_when_old_ones_have_used_their_time() {
        let (mut triage, scenario) = (Triage::new(1), calls("clFlush(NULL)"));
        for _ in 0..2 {
            assert!(triage.begin_shrinking(CRASH, &scenario, Duration::ZERO));
            assert!(
                !triage.begin_shrinking(CRASH, &scenario, Duration::ZERO),
                "it is being shrunk"
            );
            triage.end_shrinking(CRASH, AGES);
        }
        assert!(!triage.begin_shrinking(CRASH, &scenario, Duration::ZERO));
        assert!(triage.begin_shrinking(
            Symptom { rule: Rule::CallReturns, ..CRASH },
            &scenario,
            AGES
        ));
    }

    #[test]
    fn failures_share_a_cause_by_their_rule_unless_that_is_vague() {
        let shrunk = ["clFlush(NULL); clFinish(NULL)", "clRetainEvent(NULL)", "clFlush(NULL)"];
        let enter_all = |symptom| {
            let mut triage = Triage::new(1);
            shrunk.map(|text| {
                (triage.is_improvement(symptom, &calls(text)), triage.enter(symptom, calls(text)))
            })
        };
        assert_eq!(enter_all(CRASH), [(true, 0), (true, 1), (true, 0)]);
        let precise = Symptom { rule: Rule::NullIsRefused, ..CRASH };
        assert_eq!(enter_all(precise), [(true, 0), (true, 0), (false, 0)]);
    }

    #[test]
    fn one_rule_broken_through_different_mechanisms_has_a_cause_for_each() {
        let (mut triage, symptom) = (Triage::new(1), Symptom { rule: Rule::PostedOrder, ..CRASH });
        let multi = "fi_recvmsg(NULL, flags: [FI_MULTI_RECV])";
        let causes = ["fi_trecv(NULL)", multi, "fi_recv(NULL); fi_recv(NULL)"].map(|posts| {
            let scenario = tenure_scenario::parse(&format!("libfabric rdm; {posts}")).unwrap();
            triage.enter(symptom, Pattern::of(&scenario))
        });
        assert_eq!(causes, [0, 1, 0]);
    }
}
