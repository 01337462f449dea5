//! Which pending steps cannot simply be put off: those whose order shows.

use crate::core::cells::Scope;
use crate::*;

impl State {
    /// The effects of calls that have been entered, and the ends of running builds. Unlike the
    /// progress of commands, these can change what another of them does, so a judge orders them.
    /// The other APIs have none: there [`State::observe`] tries the orders itself.
    pub fn pending_steps(&self) -> Vec<Step> {
        self.pending_steps_in(Scope::ALL)
    }

    pub(crate) fn pending_steps_in(&self, scope: Scope) -> Vec<Step> {
        let pending = self.calls_in(scope).filter(|(_, it)| it.result.is_none());
        let pending = pending.filter(|(_, it)| it.call.function.api() == Api::OpenCl);
        let effects = pending.map(|(_, it)| Step::TakeEffect(it.call.id));
        effects
            .chain(self.builds.within(scope).map(|(program, ())| Step::EndBuild(program)))
            .collect()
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
                call.function == Function::EnqueueSvmFree
                    || call.ids(Param::After).any(|event| self.has_failed(event) || is_gate(event))
            }
            _ => false,
        }
    }

    /// Whether the order of two pending steps can matter, misuse apart.
    pub fn are_rivals(&self, semantics: &Semantics, a: &Step, b: &Step) -> bool {
        let disturbs = |first: &Step, second: &Step| match (first, self.call_of(second)) {
            (&Step::EndBuild(program), Some(call)) => call.subject() == Some(program),
            (_, Some(other)) => {
                self.call_of(first).is_some_and(|call| self.disturbs(semantics, call, other))
            }
            (_, None) => false,
        };
        a != b && (disturbs(a, b) || disturbs(b, a))
    }

    pub(super) fn disturbs(&self, semantics: &Semantics, call: &Call, other: &Call) -> bool {
        use Operation::*;
        let Some(subject) = call.subject() else { return false };
        let (same, theirs) = (other.subject() == Some(subject), other.function.operation());
        let uses_subject = other.mentioned().any(|id| id == subject)
            || other.ids(Param::Kernel).any(|it| self.arguments(it).any(|id| id == subject));
        match call.function.operation() {
            // A program's enqueues are left unordered, and a count that overlaps a call unread.
            Enqueue | Query if semantics.is_for_program() => false,
            Enqueue => {
                let mapping = call.object(Param::Mapping);
                (same && matches!(theirs, Enqueue | Flush | Finish | Release))
                    || other.ids(Param::Events).any(|event| self.parent(event) == Some(subject))
                    || (mapping.is_some() && mapping == other.object(Param::Mapping))
            }
            ours @ (SetDestructor | SetUserEventStatus) => same && theirs == ours,
            SetArgument => uses_subject && !matches!(theirs, Retain | Release | Query),
            Build => same || other.subject().and_then(|it| self.parent(it)) == Some(subject),
            Query => call.info().is_some_and(Info::is_count) && uses_subject && theirs != Query,
            // Otherwise a call that could come after the last release is misuse.
            Release => {
                semantics.binds(Rule::HandleIsChecked) && uses_subject && {
                    let releases = self.activations().filter(|(_, it)| {
                        it.result.is_none()
                            && it.call.id != other.id
                            && it.call.function.operation() == Release
                            && it.call.subject() == Some(subject)
                    });
                    releases.count() >= self.object(subject).map_or(0, |it| it.references as usize)
                }
            }
            _ => false,
        }
    }

    pub(super) fn call_of(&self, step: &Step) -> Option<&Call> {
        let &Step::TakeEffect(id) = step else { return None };
        Some(&self.activation(id)?.1.call)
    }
}
