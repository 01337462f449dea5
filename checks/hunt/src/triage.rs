//! The causes that a hunt knows, which decide what is skipped and what is shrunk.

use crate::cause::Fingerprint;
use crate::pattern::Pattern;
use std::time::Duration;

/// The share of the time that the repeats of one shrunk failure may take.
const ONE_IN_FOR_REPEATS: u32 = 400;
/// Calls that fail less often than this say too little about a scenario to have it skipped.
const ONE_IN_TO_PREDICT: u32 = 8;

/// How a cause stands with the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Reported,
    /// It is the plan's expected failure with the cause's number.
    Expected {
        is_seen: bool,
    },
    /// It is only disputed, and known so that its repeats can be skipped.
    Ignored,
}

/// What a failure is still needed for, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// It shows that an expected fault is still there.
    Confirming,
    /// It may have a new cause.
    Shrinking,
    /// It has the calls of a known crash but not its site, or nearly its site but not its calls.
    TellingApart,
    /// It has a known cause, but may show that in fewer calls, or show how to avoid it.
    Reshrinking,
    Nothing,
}

#[derive(Default)]
pub(crate) struct Triage {
    /// By the number of the cause. The expected ones come first.
    causes: Vec<Standing>,
    known: Vec<Known>,
}

/// One failure whose cause is known.
struct Known {
    cause: usize,
    fingerprint: Fingerprint,
    is_minimal: bool,
    /// The time lost to its repeats: those with its calls in another order, and in the same.
    /// Another order may well show another fault, so it has a share of its own.
    wasted: [Duration; 2],
    /// The scenarios with its calls that have been run, and those of them that repeated it.
    runs: u32,
    repeats: u32,
}

impl Known {
    fn is_in(&self, scenario: &Pattern) -> bool {
        self.fingerprint.pattern.as_ref().is_some_and(|own| own.is_in(scenario))
    }

    /// Which of the two times a repeat in this scenario counts against.
    fn account(&self, scenario: &Pattern) -> usize {
        self.fingerprint.pattern.as_ref().is_some_and(|own| own.is_in_order_in(scenario)).into()
    }
}

impl Triage {
    pub fn new(expected: &[Fingerprint]) -> Triage {
        let mut triage = Triage::default();
        for (cause, fingerprint) in expected.iter().enumerate() {
            triage.causes.push(Standing::Expected { is_seen: false });
            triage.learn(cause, fingerprint.clone(), true);
        }
        triage
    }

    fn learn(&mut self, cause: usize, fingerprint: Fingerprint, is_minimal: bool) {
        let (wasted, runs, repeats) = Default::default();
        self.known.push(Known { cause, fingerprint, is_minimal, wasted, runs, repeats });
    }

    pub fn reported(&self) -> usize {
        self.causes.iter().filter(|&&standing| standing == Standing::Reported).count()
    }

    /// Whether to run a scenario, when the jobs have had so much time. It is left out if it may
    /// well fail for a cause that has had its share. One that aims at a situation which nothing has
    /// reached is left out only if most like it have so failed.
    pub fn admits(&mut self, scenario: &Pattern, is_novel: bool, time: Duration) -> bool {
        let within = Vec::from_iter(self.known.iter_mut().filter(|known| known.is_in(scenario)));
        let bars = |known: &&mut Known| {
            known.wasted[known.account(scenario)] > time / ONE_IN_FOR_REPEATS
                && known.repeats * if is_novel { 2 } else { ONE_IN_TO_PREDICT } > known.runs
        };
        let is_admitted = !within.iter().any(bars);
        within.into_iter().for_each(|known| known.runs += u32::from(is_admitted));
        is_admitted
    }

    /// Charges a generated scenario's failure to the known one that explains it. Says whether its
    /// cause is known.
    pub fn charge(&mut self, failure: &Fingerprint, cost: Duration) -> bool {
        let known = self.known.iter_mut().find(|known| known.fingerprint.explains(failure));
        if let (Some(known), Some(scenario)) = (known, &failure.pattern) {
            known.wasted[known.account(scenario)] += cost;
            known.repeats += 1;
        }
        self.cause_of(failure).is_some()
    }

    /// The number and standing of the cause that a failure shares, if any.
    pub fn cause_of(&self, failure: &Fingerprint) -> Option<(usize, Standing)> {
        let explaining = self.known.iter().find(|known| known.fingerprint.explains(failure));
        let same = || self.known.iter().find(|known| known.fingerprint.is_same_cause(failure));
        explaining.or_else(same).map(|known| (known.cause, self.causes[known.cause]))
    }

    pub fn need(&self, failure: &Fingerprint, is_costly: bool) -> Need {
        let Some((cause, standing)) = self.cause_of(failure) else {
            let is_familiar = self.known.iter().any(|known| known.fingerprint.foreshadows(failure));
            return if is_familiar { Need::TellingApart } else { Need::Shrinking };
        };
        let of_cause = || self.known.iter().filter(|known| known.cause == cause);
        let is_avoidable = of_cause().any(|known| known.fingerprint.explains(failure));
        let is_rough = standing == Standing::Reported && of_cause().all(|known| !known.is_minimal);
        match standing {
            Standing::Expected { is_seen: false } => Need::Confirming,
            _ if is_costly && !is_avoidable || is_rough || self.is_news(failure) => {
                Need::Reshrinking
            }
            _ => Need::Nothing,
        }
    }

    /// Whether the user should hear of a failure: its cause is new, or is reported with more calls,
    /// or is expected and has not been seen.
    pub fn is_news(&self, failure: &Fingerprint) -> bool {
        match self.cause_of(failure) {
            None | Some((_, Standing::Expected { is_seen: false })) => true,
            Some((cause, Standing::Reported)) => (self.known.iter())
                .all(|known| known.cause != cause || failure.calls() < known.fingerprint.calls()),
            Some(_) => false,
        }
    }

    /// Enters a failure, and gives its cause. A new one gets this standing.
    pub fn enter(
        &mut self,
        failure: Fingerprint,
        is_minimal: bool,
        standing: Standing,
    ) -> (usize, Standing) {
        let (cause, standing) = self.cause_of(&failure).unwrap_or((self.causes.len(), standing));
        self.causes.resize(self.causes.len().max(cause + 1), standing);
        if let Standing::Expected { is_seen } = &mut self.causes[cause] {
            *is_seen = true;
        }
        // A larger scenario of a known cause has calls that have nothing to do with it, and another
        // fault that needs only those would be taken for this one.
        if is_minimal || self.is_news(&failure) {
            self.learn(cause, failure, is_minimal);
        }
        (cause, standing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cause::tests::failure;
    use tenure_model::Rule;

    const MINUTE: Duration = Duration::from_secs(60);
    const FORWARDS: &str = "clFlush(NULL); clFinish(NULL)";

    fn crash(statements: &str) -> Fingerprint {
        failure(Rule::CallDoesNotCrash, None, statements)
    }

    fn admits(triage: &mut Triage, statements: &str, is_novel: bool) -> bool {
        triage.admits(&crash(statements).pattern.unwrap(), is_novel, MINUTE)
    }

    fn knowing(statements: &str) -> Triage {
        let mut triage = Triage::default();
        triage.enter(crash(statements), true, Standing::Reported);
        triage
    }

    #[test]
    fn a_cause_is_avoided_once_it_has_had_its_time() {
        let mut triage = knowing("clFlush(NULL)");
        assert!(admits(&mut triage, FORWARDS, false));
        assert!(triage.charge(&crash(FORWARDS), MINUTE));
        assert!(!admits(&mut triage, FORWARDS, false) && !admits(&mut triage, FORWARDS, true));
        assert!(admits(&mut triage, "clFinish(NULL)", false));
    }

    #[test]
    fn a_new_situation_is_tried_if_the_known_calls_seldom_fail() {
        let mut triage = knowing("clFlush(NULL)");
        assert!((0..3).all(|_| admits(&mut triage, FORWARDS, false)));
        triage.charge(&crash(FORWARDS), MINUTE);
        assert!(!admits(&mut triage, FORWARDS, false) && admits(&mut triage, FORWARDS, true));
        assert!((0..4).all(|_| admits(&mut triage, FORWARDS, true)));
        assert!(admits(&mut triage, FORWARDS, false), "only one in eight has failed");
    }

    #[test]
    fn another_order_of_the_same_calls_is_still_tried() {
        let (mut triage, backwards) = (knowing(FORWARDS), "clFinish(NULL); clFlush(NULL)");
        triage.charge(&crash(FORWARDS), MINUTE);
        assert!(!admits(&mut triage, FORWARDS, false) && admits(&mut triage, backwards, false));
        triage.charge(&crash(backwards), MINUTE);
        assert!(!admits(&mut triage, backwards, false));
    }

    #[test]
    fn a_known_cause_is_news_only_in_fewer_calls() {
        let mut triage = knowing(FORWARDS);
        assert!(!triage.is_news(&crash(FORWARDS)) && triage.is_news(&crash("clFlush(NULL)")));
        assert_eq!(triage.enter(crash("clFlush(NULL)"), true, Standing::Reported).0, 0);
        assert_eq!(triage.enter(crash("clRetainEvent(NULL)"), true, Standing::Reported).0, 1);
        assert_eq!(triage.reported(), 2);
    }

    #[test]
    fn an_expected_crash_is_confirmed_once_and_hides_no_other() {
        let mut triage = Triage::new(&[crash("clFlush(NULL)")]);
        assert_eq!(triage.need(&crash(FORWARDS), true), Need::Confirming);
        triage.enter(crash(FORWARDS), false, Standing::Reported);
        assert_eq!(triage.need(&crash(FORWARDS), true), Need::Nothing);
        assert_eq!(triage.need(&crash("clFinish(NULL)"), true), Need::Shrinking);
        assert_eq!(triage.reported(), 0);
    }
}
