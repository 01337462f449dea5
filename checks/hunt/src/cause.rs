//! Failures, and when two have the same cause.

use crate::pattern::Pattern;
use crate::site;
use std::fmt;
use std::sync::Arc;
use tenure_drivers::Run;
use tenure_judge::{End, Finding, Record};
use tenure_model::{Code, Function, Operation, Party, Rule, Version};
use tenure_scenario::Scenario;

/// A fault of the driver, with the smallest scenario that was found to show it.
#[derive(Clone, Debug)]
pub struct Cause {
    /// Its claim, if the language can state one, is true in the model and false of the failed run.
    pub scenario: Scenario,
    /// Its line is that of the scenario as it prints.
    pub finding: Finding,
    /// The failed run, of the scenario before it was given its claim.
    pub run: Arc<Run>,
    /// The version of the rules that the driver was held to.
    pub version: Version,
    /// The seed of the failed run's delays.
    pub seed: u64,
    pub rate: Rate,
    /// Whether the shrinking ran to its end.
    pub is_minimal: bool,
    /// The place in the hunt of the scenario that first showed it, counted from 1.
    pub found_in: u64,
}

/// How often a scenario failed, over runs with different delays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub failures: u32,
    pub runs: u32,
}

impl Cause {
    pub fn fingerprint(&self) -> Fingerprint {
        let symptom = Symptom::of(&self.finding);
        Fingerprint::new(symptom, site::of_run(&self.run, &self.finding), Some(&self.scenario))
    }
}

impl Rate {
    /// How many runs show the failure nineteen times in twenty.
    pub fn runs_to_see(self) -> u32 {
        if self.failures == self.runs { 1 } else { (3 * self.runs).div_ceil(self.failures.max(1)) }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} runs", self.failures, self.runs)
    }
}

/// Whether a rule is so general that unrelated mistakes can break it.
pub fn has_many_causes(rule: Rule) -> bool {
    use Rule::*;
    matches!(rule, CallDoesNotCrash | CallReturns | CallSucceeds | CommandArguments)
        || matches!(rule, DestructorEventually | MessageArrives)
        || is_of_a_missing_callback(rule)
}

/// A trace does not tell a command that never ended from one that did not call back.
fn is_of_a_missing_callback(rule: Rule) -> bool {
    matches!(rule, Rule::CallbackEventually | Rule::FlushStartsCommands | Rule::FlushOnQueueRelease)
}

/// What a finding says of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symptom {
    pub rule: Rule,
    pub disputed: bool,
    /// If a call returned wrongly, its family. A driver checks each family in other code.
    culprit: Option<Operation>,
    /// The family of the call that crashed or hung.
    during: Option<Operation>,
    /// The function that refused a legal call, and its code.
    refusal: Option<(Function, Code)>,
}

impl Symptom {
    /// That of a finding with these fields, as saved results have them.
    pub fn new(rule: Rule, disputed: bool, seen: &str) -> Symptom {
        let family = |name| Function::from_name(name).map(Function::operation);
        let culprit = seen.split_once(" returned ").and_then(|(name, _)| family(name));
        let during = seen.split(' ').find_map(family).filter(|_| stops_the_run(rule));
        let refusal = refusal_in(seen).filter(|_| rule == Rule::CallSucceeds);
        Symptom { rule, disputed, culprit, during, refusal }
    }

    pub fn of(finding: &Finding) -> Symptom {
        Symptom::new(finding.rule, finding.disputed, &finding.seen)
    }

    /// Whether it has all that must stay the same while a scenario is shrunk.
    pub(crate) fn is_like(self, other: Symptom) -> bool {
        Symptom { during: other.during, refusal: other.refusal, ..self } == other
    }

    /// Whether one mistake can show as both.
    fn resembles(self, other: Symptom) -> bool {
        self.is_like(other)
            || self.disputed == other.disputed
                && is_of_a_missing_callback(self.rule)
                && is_of_a_missing_callback(other.rule)
    }

    /// One function's refusals with one code come from one check, whatever calls led up to them.
    fn is_same_refusal(self, other: Symptom) -> bool {
        self.refusal.is_some() && self == other
    }

    fn is_in_the_call_of(self, other: Symptom) -> bool {
        self.during.zip(other.during).is_none_or(|(own, its)| own == its)
    }
}

fn refusal_in(seen: &str) -> Option<(Function, Code)> {
    let (function, rest) = seen.split_once(" returned ")?;
    let (function, name) = (Function::from_name(function)?, rest.split([' ', ',']).next()?);
    let mut codes = function.api().codes().iter();
    codes
        .find(|(known, _)| *known == name.trim_start_matches('-'))
        .map(|&(_, code)| (function, code))
}

fn stops_the_run(rule: Rule) -> bool {
    matches!(rule, Rule::CallDoesNotCrash | Rule::CallReturns)
}

/// All that tells the cause of one failure from that of another.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    pub symptom: Symptom,
    /// [Where](site) in the driver it crashed or hung.
    pub site: Option<String>,
    pub(crate) pattern: Option<Pattern>,
}

impl Fingerprint {
    /// The smaller the scenario is, the more it says. Without one, a failure under a rule that
    /// [has many causes](has_many_causes) can be recognised only by its site.
    pub fn new(symptom: Symptom, site: Option<String>, scenario: Option<&Scenario>) -> Fingerprint {
        Fingerprint { symptom, site, pattern: scenario.map(Pattern::of) }
    }

    pub fn is_same_cause(&self, other: &Fingerprint) -> bool {
        let patterns = self.pattern.as_ref().zip(other.pattern.as_ref());
        let is_in = || patterns.map_or([false; 2], |(own, its)| [own.is_in(its), its.is_in(own)]);
        if !self.symptom.resembles(other.symptom) {
            // One use of freed memory can end in a crash or in a hang.
            return stops_the_run(self.symptom.rule)
                && stops_the_run(other.symptom.rule)
                && self.symptom.disputed == other.symptom.disputed
                && is_in() == [true; 2];
        }
        match self.site.as_ref().zip(other.site.as_ref()) {
            Some((own, its)) if own == its => true,
            Some((own, its)) if site::end_alike(own, its) => {
                is_in().contains(&true)
                    || !site::is_abort(own)
                        && patterns.is_some_and(|(own, its)| own.has_objects_of(its))
            }
            // It can also crash in several places.
            Some(_) => is_in() == [true; 2],
            None if self.symptom.is_same_refusal(other.symptom) => true,
            None if !self.symptom.is_in_the_call_of(other.symptom) => is_in() == [true; 2],
            None if has_many_causes(self.symptom.rule) => is_in().contains(&true),
            None => {
                patterns.is_none_or(|(own, its)| own.mechanisms() == its.mechanisms())
                    || is_in().contains(&true)
            }
        }
    }

    /// Whether a larger scenario has all that this one fails by, and fails under the same rule.
    fn is_part_of(&self, larger: &Fingerprint) -> bool {
        let patterns = self.pattern.as_ref().zip(larger.pattern.as_ref());
        self.symptom.resembles(larger.symptom) && patterns.is_some_and(|(own, its)| own.is_in(its))
    }

    /// Whether it does so in the same place too, as far as that is known.
    pub(crate) fn explains(&self, larger: &Fingerprint) -> bool {
        let sites = self.site.as_ref().zip(larger.site.as_ref());
        let is_in_its_call = self.symptom.is_in_the_call_of(larger.symptom);
        let is_in_its_place = sites.map_or(is_in_its_call, |(own, its)| site::end_alike(own, its));
        is_in_its_place && self.is_part_of(larger) || self.symptom.is_same_refusal(larger.symptom)
    }

    /// Whether a failure that is not shrunk yet may well turn out to have this one's cause.
    pub(crate) fn foreshadows(&self, larger: &Fingerprint) -> bool {
        let sites = self.site.as_ref().zip(larger.site.as_ref());
        self.is_part_of(larger)
            || self.symptom.is_same_refusal(larger.symptom)
            || sites.is_some_and(|(own, its)| site::end_alike(own, its) && !site::is_abort(own))
    }

    pub(crate) fn calls(&self) -> usize {
        self.pattern.as_ref().map_or(usize::MAX, |pattern| pattern.calls)
    }
}

/// The driver's first fault, a firm one if it has any. What follows may be only a consequence.
pub(crate) fn first_fault(run: &Run) -> Option<&Finding> {
    let faults = run.judgement.findings.iter().filter(|found| found.rule.party() == Party::Driver);
    faults.min_by_key(|found| found.disputed)
}

/// Whether the run used up a wait or its process.
pub(crate) fn was_costly(run: &Run) -> bool {
    !matches!(run.records.last(), Some(Record::End { how: End::Finished, .. }))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn failure(rule: Rule, site: Option<&str>, statements: &str) -> Fingerprint {
        let api = if statements.starts_with("fi_") { "libfabric rdm" } else { "opencl 1.2" };
        let scenario = tenure_scenario::parse(&format!("{api}; {statements}")).unwrap();
        Fingerprint::new(Symptom::new(rule, false, ""), site.map(str::to_owned), Some(&scenario))
    }

    const FLUSH: &str = "clFlush(NULL)";
    const BOTH: &str = "clFlush(NULL); clFinish(NULL)";
    const OTHER: &str = "clRetainEvent(NULL)";

    #[test]
    fn failures_share_a_cause_by_their_rule_unless_that_is_vague() {
        let with_flush =
            |rule, other| failure(rule, None, FLUSH).is_same_cause(&failure(rule, None, other));
        assert!(with_flush(Rule::NullIsRefused, OTHER));
        assert!(with_flush(Rule::CallDoesNotCrash, BOTH));
        assert!(!with_flush(Rule::CallDoesNotCrash, OTHER));
    }

    #[test]
    fn crashes_are_told_apart_by_their_sites() {
        let crash = |site, calls| failure(Rule::CallDoesNotCrash, Some(site), calls);
        assert!(crash("here", FLUSH).is_same_cause(&crash("here", OTHER)));
        assert!(crash("here", FLUSH).is_same_cause(&crash("there", FLUSH)));
        assert!(!crash("here", FLUSH).is_same_cause(&crash("there", BOTH)));
        let sampler = "clCreateSampler(NULL)";
        assert!(crash("here from a", FLUSH).is_same_cause(&crash("here from b", OTHER)));
        assert!(!crash("here from a", FLUSH).is_same_cause(&crash("here from b", sampler)));
        assert!(!crash("here", FLUSH).explains(&crash("there", BOTH)));
    }

    #[test]
    fn a_crash_and_a_hang_share_a_cause_only_if_they_need_the_same_calls() {
        let crash = failure(Rule::CallDoesNotCrash, None, FLUSH);
        assert!(crash.is_same_cause(&failure(Rule::CallReturns, None, FLUSH)));
        assert!(!crash.is_same_cause(&failure(Rule::CallReturns, None, BOTH)));
    }

    #[test]
    fn without_sites_crashes_are_told_apart_by_the_call_in_progress() {
        let crash = |call, calls| Fingerprint {
            symptom: Symptom::new(
                Rule::CallDoesNotCrash,
                false,
                &format!("it died in {call} (SIGBUS)"),
            ),
            ..failure(Rule::CallDoesNotCrash, None, calls)
        };
        let (known, other) = (crash("clFlush", FLUSH), crash("clFinish", BOTH));
        assert!(known.explains(&crash("clFlush", BOTH)));
        assert!(!known.explains(&other) && !known.is_same_cause(&other));
    }

    #[test]
    fn wrong_returns_are_told_apart_by_the_family_of_the_call() {
        let wrong = |call| Symptom::new(Rule::SameContext, false, &format!("{call} returned 0"));
        assert_eq!(wrong("clEnqueueReadBuffer"), wrong("clEnqueueCopyImage"));
        assert_ne!(wrong("clEnqueueReadBuffer"), wrong("clWaitForEvents"));
    }

    #[test]
    fn one_functions_refusals_with_one_code_are_one_cause() {
        let refused = |code, calls| Fingerprint {
            symptom: Symptom::new(Rule::CallSucceeds, false, &format!("clFlush returned {code}")),
            ..failure(Rule::CallSucceeds, None, calls)
        };
        let known = refused("CL_INVALID_VALUE", FLUSH);
        assert!(known.is_same_cause(&refused("CL_INVALID_VALUE", OTHER)));
        assert!(!known.is_same_cause(&refused("CL_INVALID_DEVICE", OTHER)));
    }

    #[test]
    fn each_commands_own_check_is_a_cause() {
        let unchecked = |call| failure(Rule::CommandArguments, None, call);
        let marker = unchecked("clEnqueueMarker(NULL)");
        assert!(!marker.is_same_cause(&unchecked("clEnqueueCopyBufferToImage(NULL, NULL, NULL)")));
    }

    #[test]
    fn a_missing_callback_is_one_cause_whichever_rule_it_shows_under() {
        let known = failure(Rule::FlushStartsCommands, None, FLUSH);
        assert!(known.is_same_cause(&failure(Rule::CallbackEventually, None, BOTH)));
        assert!(!known.is_same_cause(&failure(Rule::DestructorEventually, None, BOTH)));
    }

    #[test]
    fn one_rule_broken_through_different_mechanisms_has_a_cause_for_each() {
        let posts = |posts| failure(Rule::PostedOrder, None, posts);
        let tagged = posts("fi_trecv(NULL)");
        assert!(tagged.is_same_cause(&posts("fi_recv(NULL); fi_recv(NULL)")));
        assert!(!tagged.is_same_cause(&posts("fi_recvmsg(NULL, flags: [FI_MULTI_RECV])")));
    }

    #[test]
    fn a_rare_failure_needs_more_runs() {
        let runs = |failures, runs| Rate { failures, runs }.runs_to_see();
        assert_eq!([runs(5, 5), runs(10, 20), runs(2, 200)], [1, 6, 300]);
    }
}
