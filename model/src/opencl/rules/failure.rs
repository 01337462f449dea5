//! Terminated commands, and how far the damage goes.

use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

impl State {
    /// Whether an event in the command's wait list has failed, so that it can never run.
    pub fn is_doomed(&self, id: Id) -> bool {
        let mut prerequisites = self.prerequisites(id);
        prerequisites
            .any(|(event, rule)| rule == Rule::CommandWaitsForList && self.has_failed(event))
    }

    pub fn has_lost_context(&self, id: Id) -> bool {
        let context = self.context_of(id).and_then(|context| self.object(context));
        context.is_none_or(|context| context.dying)
    }

    pub fn has_cause_to_fail(&self, id: Id) -> bool {
        let may_fail = self.command(id).is_some_and(|command| command.may_fail);
        self.is_doomed(id) || self.has_lost_context(id) || (may_fail && self.obstacle(id).is_none())
    }

    /// Whether a command could turn out to have failed, though it seems to have completed or, as a
    /// native kernel, to be ready.
    pub fn may_have_failed_unseen(&self, id: Id, semantics: &Semantics) -> bool {
        let is_unproven = |event: &Event| event.stage == Stage::Complete && !event.known_good;
        semantics.admits_incidental_failures()
            && (self.event(id).is_some_and(is_unproven)
                || self.awaits_only_function(id) && !self.is_running(id))
    }

    pub(crate) fn spoil(&mut self, event: Id) {
        if let Some(context) = self.context_of(event) {
            self.opencl.spoiled.add(context);
        }
    }
}

impl Machine<'_> {
    /// Whether a termination has made this step's context implementation-defined.
    pub(crate) fn follows_termination(&self) -> bool {
        let spoiled = match self.context {
            Some(context) => self.opencl.spoiled.contains(&context),
            None => self.call.is_none() && !self.opencl.spoiled.is_empty(),
        };
        spoiled && !self.semantics.binds(Rule::FailureStaysLocal)
    }

    /// Terminates a command. Where incidental failures are admitted, it can also turn a command
    /// that has ended, and has not been seen to succeed, into one that failed.
    pub(crate) fn terminate(&mut self, id: Id) {
        let unseen = self.may_have_failed_unseen(id, self.semantics);
        if self.command(id).is_none() && !unseen {
            return;
        }
        self.context = self.context_of(id);
        require!(self, Rule::FailureNeedsCause, id, unseen || self.has_cause_to_fail(id),
            seen: "{id} was terminated for no reason", allowed: "completion");
        if self.is_running(id) {
            self.check_function_has_returned(id);
        }

        self.cancel_function(id);
        if let Some(event) = self.event_mut(id) {
            event.stage = event.stage.clamp(Stage::Submitted, Stage::Running);
            event.failure = Some(Failure::AnyCode);
        }
        // Whether what comes next in the queue still runs is not specified.
        let queued: Vec<Id> =
            self.parent(id).into_iter().flat_map(|queue| self.users(queue)).collect();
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
