//! Which pending steps cannot simply be put off. Two steps are *dependent* if their order can make
//! a difference, as in Mazurkiewicz's theory of traces.

use crate::inference::Hypothesis;
use tenure_model::*;

impl Hypothesis {
    /// The effects of calls that have been entered, and the ends of running builds. Unlike the
    /// progress of commands, these can change what another of them does, so the judge orders them.
    /// The other APIs have none: there [`Hypothesis::observe`] tries the orders itself.
    pub fn pending_steps(&self) -> Vec<Step> {
        let calls = self.pending_calls().filter(|call| call.function.api() == Api::OpenCl);
        let builds = self.opencl.builds.keys().map(|&program| Step::EndBuild(program));
        calls.map(|call| Step::TakeEffect(call.id)).chain(builds).collect()
    }

    /// Whether a pending step could make another thread's visible step legal, or excusable.
    pub fn may_enable(&self, step: &Step) -> bool {
        self.call_of(step).is_none_or(|call| self.call_may_enable(call))
    }

    pub(super) fn call_may_enable(&self, call: &Call) -> bool {
        match call.function.operation() {
            Operation::Release | Operation::SvmFree | Operation::SetUserEventStatus => true,
            Operation::Enqueue => {
                let is_gate = |event| self.kind(event) == Some(Kind::UserEvent);
                call.function.has(Effect::Frees)
                    || call.ids(Param::After).any(|event| self.has_failed(event) || is_gate(event))
            }
            _ => false,
        }
    }

    /// Whether the order of two pending steps can matter, misuse apart.
    pub fn are_dependent(&self, semantics: &Semantics, a: &Step, b: &Step) -> bool {
        let affects = |first: &Step, second: &Step| match (first, self.call_of(second)) {
            (&Step::EndBuild(program), Some(call)) => call.mentioned().any(|id| id == program),
            (_, Some(other)) => {
                self.call_of(first).is_some_and(|call| self.affects(semantics, call, other))
            }
            (_, None) => false,
        };
        a != b && (affects(a, b) || affects(b, a))
    }

    /// Whether some pending step and the call's effect are dependent.
    pub(super) fn has_dependent_step(&self, semantics: &Semantics, call: &Call) -> bool {
        let is_dependent = |other: &Call| {
            self.affects(semantics, call, other) || self.affects(semantics, other, call)
        };
        let builds = &self.opencl.builds;
        (!builds.is_empty() && call.mentioned().any(|id| builds.contains(&id)))
            || self
                .calls_near(call)
                .any(|other| other.result.is_none() && is_dependent(&other.call))
    }

    fn affects(&self, semantics: &Semantics, call: &Call, other: &Call) -> bool {
        use Operation::*;
        let Some(subject) = call.subject() else { return false };
        let (same, theirs) = (other.subject() == Some(subject), other.function.operation());
        let uses_subject = || self.operands(other).any(|id| id == subject);
        match call.function.operation() {
            // The model keeps the partial order of calls that overlap on a queue.
            Enqueue => {
                let mapping = call.object(Param::Mapping);
                mapping.is_some() && mapping == other.object(Param::Mapping)
            }
            ours @ (SetDestructor | SetUserEventStatus) => same && theirs == ours,
            SetArgument => uses_subject() && !matches!(theirs, Retain | Release | Query),
            Build => other.mentioned().any(|id| self.lineage(id).any(|id| id == subject)),
            // In a program, a count that overlaps another call is not judged.
            Query if call.has_unknown_arguments => false,
            Query => call.info().is_some_and(Info::is_count) && uses_subject() && theirs != Query,
            // Otherwise a call that could come after the last release is misuse.
            Release => {
                semantics.binds(Rule::HandleIsChecked) && uses_subject() && {
                    let releases = self.pending_calls().filter(|pending| {
                        pending.id != other.id
                            && pending.function.operation() == Release
                            && pending.subject() == Some(subject)
                    });
                    let references = self.object(subject).map_or(0, |object| object.references);
                    releases.count() >= references as usize
                }
            }
            _ => false,
        }
    }

    /// The objects that a call names, and the arguments of its kernel.
    pub(super) fn operands(&self, call: &Call) -> impl Iterator<Item = Id> {
        call.mentioned().chain(call.ids(Param::Kernel).flat_map(|kernel| self.arguments(kernel)))
    }

    pub(super) fn call_of(&self, step: &Step) -> Option<&Call> {
        let &Step::TakeEffect(id) = step else { return None };
        Some(&self.activation(id)?.1.call)
    }
}
