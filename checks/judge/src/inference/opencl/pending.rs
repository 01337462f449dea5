//! The steps that the judge has put off, and which of them it must order against each other.

use super::digests::Digest;
use crate::inference::Hypothesis;
use crate::inference::dependence::{footprint, order_shows};
use tenure_model::dependence::{Access, Footprint, Resource};
use tenure_model::*;

impl Hypothesis {
    /// The effects of calls that have been entered, and the ends of running builds. Unlike the
    /// progress of commands, these can change what another of them does, so the judge orders them.
    /// The other APIs have none: there [`Hypothesis::observe`] tries the orders itself.
    pub fn pending_steps(&self) -> Vec<Step> {
        let calls = self.pending_calls().filter(|_| self.api == Api::OpenCl);
        let builds = self.opencl.builds.keys().map(|&program| Step::EndBuild(program));
        calls.map(|call| Step::TakeEffect(call.id)).chain(builds).collect()
    }

    /// Whether a pending step could make another thread's visible step legal, or excusable.
    pub fn may_enable(&self, step: &Step) -> bool {
        self.call_of(step).is_none_or(|call| self.call_may_enable(self.digest(call)))
    }

    pub(super) fn call_may_enable(&self, digest: &Digest) -> bool {
        // A command behind a failed event is bound to fail too.
        digest.can_enable || digest.call.ids(Param::After).any(|event| self.has_failed(event))
    }

    /// Whether the order of two pending steps can matter, misuse apart.
    pub fn are_dependent(&self, semantics: &Semantics, a: &Step, b: &Step) -> bool {
        let footprint_of = |step: &Step| match (step, self.call_of(step)) {
            (_, Some(call)) => footprint(self, semantics, call),
            (&Step::EndBuild(program), _) => {
                Footprint::Only([(Resource::Build(program), Access::Write)].into_iter().collect())
            }
            _ => Footprint::Everything,
        };
        let are_near = || match self.call_of(a).zip(self.call_of(b)) {
            Some((one, other)) => self.may_depend(self.digest(one), self.digest(other)),
            None => true,
        };
        a != b && are_near() && {
            let (one, other) = (footprint_of(a), footprint_of(b));
            order_shows(&one, &other)
                || self.call_of(a).zip(self.call_of(b)).is_some_and(|(a, b)| self.may_refuse(a, b))
                || self.may_invalidate(semantics, a, (b, &other))
                || self.may_invalidate(semantics, b, (a, &one))
        }
    }

    fn may_depend(&self, one: &Digest, other: &Digest) -> bool {
        one.may_conflict(other) || one.may_share_bytes(other, self)
    }

    /// Whether some pending step and the call's effect are dependent.
    pub(super) fn has_dependent_step(&self, semantics: &Semantics, call: &Call) -> bool {
        let own = self.digest(call);
        let calls = self.digests_beside(call);
        let calls = calls.filter(|other| self.may_depend(own, other) && self.is_pending(other));
        let builds = self.opencl.builds.keys().map(|&program| Step::EndBuild(program));
        let mut others = calls.map(|other| Step::TakeEffect(other.call.id)).chain(builds);
        others.any(|other| self.are_dependent(semantics, &Step::TakeEffect(call.id), &other))
    }

    /// Where a driver checks handles, a use after the last release is no misuse but an error, so
    /// their order shows.
    fn may_invalidate(
        &self,
        semantics: &Semantics,
        step: &Step,
        (user, uses): (&Step, &Footprint),
    ) -> bool {
        let released = |call: &Call| {
            call.subject().filter(|_| call.function.operation() == Operation::Release)
        };
        let Some(object) = self.call_of(step).and_then(released) else { return false };
        let is_other = |pending: &&Call| Step::TakeEffect(pending.id) != *user;
        let releases =
            || self.pending_calls().filter(is_other).filter(|call| released(call) == Some(object));
        semantics.binds(Rule::HandleIsChecked)
            && uses.accesses().iter().any(|&(resource, _)| resource == Resource::Validity(object))
            && releases().count()
                >= self.object(object).map_or(0, |found| found.references) as usize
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
