//! Terminated commands, and how far the damage goes.

use crate::core::machine::Machine;
use crate::opencl::object::Failure;
use crate::*;

impl State {
    /// Whether an event in the command's wait list has failed, so that it can never run.
    pub(crate) fn is_doomed(&self, id: Id) -> bool {
        let mut prerequisites = self.prerequisites(id);
        prerequisites.any(|(it, rule)| rule == Rule::CommandWaitsForList && self.has_failed(it))
    }

    fn has_lost_context(&self, id: Id) -> bool {
        let context = self.context_of(id).and_then(|context| self.object(context));
        context.is_none_or(|context| context.dying)
    }

    fn has_cause_to_fail(&self, id: Id) -> bool {
        let may_fail = self.command(id).is_some_and(|command| command.may_fail);
        self.is_doomed(id) || self.has_lost_context(id) || (may_fail && self.obstacle(id).is_none())
    }

    /// Whether a command that seems to have completed could turn out to have failed instead.
    pub(crate) fn may_have_failed_unseen(&self, id: Id, semantics: &Semantics) -> bool {
        semantics.admits_mishaps()
            && self.event(id).is_some_and(|it| it.stage == Stage::Complete && !it.known_good)
    }
}

impl Machine<'_> {
    /// Terminates a command. Where mishaps are admitted, this also reveals that one which
    /// ended without anything showing how did in fact fail.
    pub(crate) fn terminate(&mut self, id: Id) {
        let unseen = self.may_have_failed_unseen(id, self.semantics);
        if self.command(id).is_none() && !unseen {
            return;
        }
        self.context = self.context_of(id);
        require!(self, Rule::FailureNeedsCause, id, unseen || self.has_cause_to_fail(id),
            seen: "{id} was terminated for no reason", allowed: "completion");

        if let Some(event) = self.event_mut(id) {
            event.stage = event.stage.clamp(Stage::Submitted, Stage::Running);
            event.failure = Some(Failure::AnyCode);
        }
        // Whether what comes next in the queue still runs is not specified.
        let queued: Vec<Id> = self.parent(id).into_iter().flat_map(|it| self.users(it)).collect();
        for later in queued {
            if self.prerequisites(later).any(|(other, _)| other == id)
                && let Some(command) = self.command_mut(later)
            {
                command.may_fail = true;
            }
        }
        if !self.has_lost_context(id) {
            self.spoil(id);
        }
        self.retire(id);
    }

    pub(crate) fn spoil(&mut self, event: Id) {
        if let Some(context) = self.context_of(event) {
            self.spoiled.add(context);
        }
    }

    pub(crate) fn confirm_success(&mut self, id: Id) {
        if self.may_have_failed_unseen(id, self.semantics)
            && let Some(event) = self.event_mut(id)
        {
            event.known_good = true;
        }
    }

    pub(crate) fn abandon(&mut self, context: Id) {
        require!(self, Rule::FailureStaysLocal, context, false,
            seen: "{context} became unusable after a command was terminated",
            allowed: "no effect beyond the commands that depend on it");
    }
}
