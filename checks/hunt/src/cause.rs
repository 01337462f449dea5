//! Failures, and when two have the same cause.

use crate::posts::{self, Mechanism};
use crate::shrink::simpler;
use std::collections::BTreeSet;
use std::fmt;
use tenure_drivers::{Evidence, Run};
use tenure_judge::{End, Finding, Record};
use tenure_model::{Api, Call, Effect, Operation, Param, Party, Rule, Type, Value, Version};
use tenure_scenario::{Operand, Scenario};

/// A fault of the driver, with the smallest scenario that was found to show it.
#[derive(Clone, Debug)]
pub struct Cause {
    /// Its claim, if the language can state one, is true in the model and false of the failed run.
    pub scenario: Scenario,
    /// Its line is that of the scenario as it prints.
    pub finding: Finding,
    /// What the driver printed in the failed run, and where its threads were.
    pub evidence: Evidence,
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

/// What stays the same of a failure while its scenario is shrunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Symptom {
    pub rule: Rule,
    pub disputed: bool,
}

/// Whether a rule is so general that unrelated mistakes can break it.
pub fn has_many_causes(rule: Rule) -> bool {
    Symptom { rule, disputed: false }.is_generic()
}

impl Symptom {
    pub fn is_generic(self) -> bool {
        use Rule::*;
        matches!(self.rule, CallDoesNotCrash | CallReturns | CallSucceeds)
            || matches!(self.rule, DestructorEventually | MessageArrives)
            || self.is_of_a_missing_callback()
    }

    /// Whether one mistake can show as both.
    pub fn resembles(self, other: Symptom) -> bool {
        self == other
            || self.disputed == other.disputed
                && self.is_of_a_missing_callback()
                && other.is_of_a_missing_callback()
    }

    /// A trace does not tell a command that never ended from one that did not call back.
    fn is_of_a_missing_callback(self) -> bool {
        use Rule::*;
        matches!(self.rule, CallbackEventually | FlushStartsCommands | FlushOnQueueRelease)
    }

    pub fn of(run: &Run) -> Option<Symptom> {
        first_fault(run).map(|found| Symptom { rule: found.rule, disputed: found.disputed })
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

/// The calls that a minimal scenario needs, whatever their order and their objects.
///
/// A scenario that has them all is likely to fail for the same cause, if it fails in the same way.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    significant: Vec<Call<Operand>>,
    /// How many calls the scenario has in all.
    pub calls: usize,
}

impl Pattern {
    pub fn of(scenario: &Scenario) -> Pattern {
        let calls = scenario.sites.iter().map(|site| &site.call);
        // Every legal scenario releases what it has made, so releases say nothing. In
        // libfabric, closing is optional.
        let significant = calls.filter(|call| {
            call.function.operation() != Operation::Release || call.function.api() == Api::Fabric
        });
        Pattern { significant: significant.cloned().collect(), calls: scenario.sites.len() }
    }

    pub fn is_in(&self, other: &Pattern) -> bool {
        // Each needs a call of its own, so those with the fewest matches choose first.
        let fits = |wanted| other.significant.iter().filter(|call| is_like(wanted, call)).count();
        let mut wanted: Vec<_> = self.significant.iter().collect();
        wanted.sort_by_cached_key(|call| fits(call));
        let mut left: Vec<_> = other.significant.iter().collect();
        wanted.into_iter().all(|wanted| {
            let place = left.iter().position(|call| is_like(wanted, call));
            place.map(|place| left.swap_remove(place)).is_some()
        })
    }

    pub fn mechanisms(&self) -> BTreeSet<Mechanism> {
        self.significant.iter().flat_map(Mechanism::used_by).collect()
    }

    /// Whether `other` also makes them in the same order, the creation of objects aside.
    pub fn is_in_order_in(&self, other: &Pattern) -> bool {
        let mut rest = other.significant.iter();
        let mut uses = self
            .significant
            .iter()
            .filter(|call| !matches!(call.function.operation(), Operation::Create(_)));
        uses.all(|wanted| rest.any(|call| is_like(wanted, call)))
    }
}

/// Whether shrinking could turn `call` into `wanted`.
fn is_like(wanted: &Call<Operand>, call: &Call<Operand>) -> bool {
    let is_same_function = wanted.function == call.function;
    let has = |(param, value): (Param, &Value<Operand>)| match (param.ty(), call.get(param)) {
        (_, None) => !is_same_function && wanted.function.required().contains(&param),
        (Type::Handle(_) | Type::Handles(_) | Type::KernelArgument, Some(own)) => {
            value.handles().contains(&Operand::Null) == own.handles().contains(&Operand::Null)
                && value.handles().is_empty() == own.handles().is_empty()
        }
        (Type::Flags, Some(_)) => wanted.bits(param) & !call.bits(param) == 0,
        // Shrinking leaves a message long only if the fault needs that.
        (_, Some(_)) if param == Param::Length && wanted.function.has(Effect::Sends) => {
            wanted.length() <= call.length()
        }
        (Type::Bits | Type::Bytes(_) | Type::UpTo(_) | Type::Signature, Some(_)) => true,
        (_, Some(own)) => own == value,
    };
    posts::does_as_much(wanted, call)
        && wanted.args().all(has)
        && (is_same_function || simpler(call.function).contains(&wanted.function))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(statements: &str) -> Pattern {
        let text = format!(
            "opencl 1.2; c = clCreateContext(); q = clCreateCommandQueue(c); u = clCreateUserEvent(c)
             {statements}"
        );
        Pattern::of(&tenure_scenario::parse(&text).unwrap())
    }

    #[test]
    fn a_larger_scenario_has_the_ingredients_of_its_minimal_one() {
        let minimal = pattern("clEnqueueMarkerWithWaitList(q, after: [u]); clReleaseEvent(u)");
        let larger = pattern("b = clCreateBuffer(c); e = clEnqueueReadBuffer(q, b, after: [u])");
        assert!(minimal.is_in(&larger) && !larger.is_in(&minimal));
        for other in
            ["clEnqueueMarkerWithWaitList(q)", "clEnqueueMarkerWithWaitList(q, after: [NULL])"]
        {
            assert!(!minimal.is_in(&pattern(other)), "{other}");
        }
    }

    #[test]
    fn statuses_and_numbers_of_calls_tell_causes_apart() {
        let set = |status| format!("clSetUserEventStatus(u, {status});");
        let twice = pattern(&set("CL_COMPLETE").repeat(2));
        assert!(twice.is_in(&pattern(&set("CL_COMPLETE").repeat(3))));
        assert!(!twice.is_in(&pattern(&(set("CL_COMPLETE") + &set("CL_RUNNING")))));
    }

    #[test]
    fn a_post_is_like_one_in_a_simpler_form_that_does_no_more() {
        let pattern = |post: &str| {
            let text = format!("libfabric rdm; a = fi_endpoint(); {post}");
            Pattern::of(&tenure_scenario::parse(&text).unwrap())
        };
        for (minimal, larger, other) in [
            ("fi_inject(a, a)", "fi_tsendmsg(a, a, flags: [FI_INJECT])", "fi_tsendmsg(a, a)"),
            ("fi_senddata(a, a, 1)", "fi_injectdata(a, a, 2)", "fi_sendmsg(a, a)"),
            ("fi_send(a, a, len: 5000)", "fi_sendv(a, a, len: 9000)", "fi_send(a, a, len: 64)"),
            ("fi_recv(a)", "fi_trecvmsg(a)", "fi_trecvmsg(a, flags: [FI_PEEK])"),
        ] {
            assert!(pattern(minimal).is_in(&pattern(larger)), "{larger}");
            assert!(!pattern(minimal).is_in(&pattern(other)), "{other}");
        }
    }

    #[test]
    fn a_rare_failure_needs_more_runs() {
        let runs = |failures, runs| Rate { failures, runs }.runs_to_see();
        assert_eq!([runs(5, 5), runs(10, 20), runs(2, 200)], [1, 6, 300]);
    }
}
