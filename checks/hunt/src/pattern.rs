//! The ingredients of a scenario, by which one failure is recognised in another.

use crate::lineage::{Lineage, callback_of, subject};
use crate::posts::{self, Mechanism};
use crate::shrink::simpler;
use std::collections::BTreeSet;
use tenure_generate::Callback;
use tenure_model::{Api, Call, Class, Effect, Kind, Operation, Param, Type, Value};
use tenure_scenario::{Operand, Role, Scenario};

/// The calls that a minimal scenario needs, whatever their order and their objects.
///
/// A scenario that has them all is likely to fail for the same cause, if it fails in the same way.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    significant: Vec<Ingredient>,
    has_threads: bool,
    /// How many calls the scenario has in all.
    pub calls: usize,
}

#[derive(Clone, Debug)]
struct Ingredient {
    call: Call<Operand>,
    inside: Option<Callback>,
    /// The two kinds of event share their functions, and little else.
    event: Option<Kind>,
}

impl Pattern {
    pub fn of(scenario: &Scenario) -> Pattern {
        let lineage = Lineage::of(scenario);
        let mut significant = Vec::new();
        for (index, site) in scenario.sites.iter().enumerate() {
            let (call, inside) = (&site.call, callback_of(scenario, site.routine));
            // Every legal scenario releases what it has made, so a release says something only in
            // a callback, ahead of the object's children, or on NULL. In libfabric, closing is optional.
            let is_outlived = |object| {
                let later = scenario.sites[index..].iter();
                let later = later.filter(|later| callback_of(scenario, later.routine).is_none());
                later.filter_map(|later| subject(&later.call)).any(|used| lineage.has(used, object))
            };
            if call.function.operation() != Operation::Release
                || call.function.api() == Api::Fabric
                || inside.is_some()
                || subject(call).is_none_or(is_outlived)
            {
                let kind = subject(call).and_then(|object| scenario.kind_of(object));
                let event = kind.filter(|kind| kind.class() == Class::Event);
                significant.push(Ingredient { call: call.clone(), inside, event });
            }
        }
        let has_threads = scenario.routines.iter().any(|routine| routine.role == Role::Thread);
        Pattern { significant, has_threads, calls: scenario.sites.len() }
    }

    pub fn is_in(&self, other: &Pattern) -> bool {
        if self.significant.len() > other.significant.len()
            || self.has_threads && !other.has_threads
        {
            return false;
        }
        // Each needs a call of its own, so those with the fewest matches choose first.
        let mut wanted = Vec::new();
        for own in &self.significant {
            match other.significant.iter().filter(|found| own.is_like(found)).count() {
                0 => return false,
                matches => wanted.push((matches, own)),
            }
        }
        wanted.sort_by_key(|&(matches, _)| matches);
        let mut left: Vec<_> = other.significant.iter().collect();
        wanted.into_iter().all(|(_, wanted)| {
            let place = left.iter().position(|found| wanted.is_like(found));
            place.map(|place| left.swap_remove(place)).is_some()
        })
    }

    /// Whether the two make the same objects in the same ways, whatever they do with them.
    pub fn has_objects_of(&self, other: &Pattern) -> bool {
        let creations = |whole: &Pattern| {
            let mut part = Pattern { has_threads: false, ..whole.clone() };
            part.significant.retain(Ingredient::creates);
            part
        };
        let [own, its] = [self, other].map(creations);
        own.is_in(&its) && its.is_in(&own)
    }

    pub fn mechanisms(&self) -> BTreeSet<Mechanism> {
        self.significant.iter().flat_map(|own| Mechanism::used_by(&own.call)).collect()
    }

    /// Whether `other` also makes them in the same order, the creation of objects aside.
    pub fn is_in_order_in(&self, other: &Pattern) -> bool {
        let mut rest = other.significant.iter();
        let mut uses = self.significant.iter().filter(|own| !own.creates());
        uses.all(|wanted| rest.any(|found| wanted.is_like(found)))
    }
}

impl Ingredient {
    fn creates(&self) -> bool {
        matches!(self.call.function.operation(), Operation::Create(_))
    }

    /// Shrinking can move a call out of a callback, but not into one.
    fn is_like(&self, found: &Ingredient) -> bool {
        self.inside.is_none_or(|_| self.inside == found.inside)
            && self.event.is_none_or(|_| self.event == found.event)
            && is_like(&self.call, &found.call)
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
    fn a_release_counts_in_a_callback_or_ahead_of_a_child() {
        let watched = "clSetEventCallback(u, CL_COMPLETE, done); clSetUserEventStatus(u, 0)\n";
        let tidy = pattern(&format!("{watched} clReleaseEvent(u); clReleaseContext(c)"));
        for other in
            ["callback done { clReleaseEvent(u) }", "clReleaseContext(c); clReleaseEvent(u)"]
        {
            let other = pattern(&format!("{watched} {other}"));
            assert!(tidy.is_in(&other) && !other.is_in(&tidy));
        }
    }

    #[test]
    fn a_race_is_not_in_a_scenario_with_one_thread() {
        let (race, calm) = ("thread t { clFlush(q) }; clFinish(q)", "clFlush(q); clFinish(q)");
        assert!(pattern(calm).is_in(&pattern(race)) && !pattern(race).is_in(&pattern(calm)));
    }
}
