//! The progress of commands and deletions that a visible step implies.

use crate::inference::Hypothesis;
use crate::inference::hypothesis::Observed;
use std::collections::BTreeSet;
use tenure_model::opencl::{Due, Trigger};
use tenure_model::*;

/// A hypothesis being advanced, with the disputed or application rules broken on the way.
pub(super) struct CatchUp<'a> {
    pub state: &'a mut Hypothesis,
    semantics: &'a Semantics,
    pub breaches: Vec<Breach>,
}

impl Hypothesis {
    /// Makes the progress that a running command implies, and gives the breaches on the way.
    pub(in crate::inference) fn observe_running(
        &mut self,
        semantics: &Semantics,
        command: Id,
    ) -> Vec<Breach> {
        // A command can run before its enqueue returns.
        self.step(semantics, &Step::TakeEffect(command));
        let mut catch_up = CatchUp::new(self, semantics);
        catch_up.reach(command, Stage::Running, None);
        catch_up.breaches
    }
}

/// There are several results only when a wait reports that one of several events failed.
pub(in crate::inference) fn observe(
    mut hypothesis: Hypothesis,
    semantics: &Semantics,
    visible: &Step,
) -> Vec<Observed> {
    let mut catch_up = CatchUp::new(&mut hypothesis, semantics);
    let suspects = match *visible {
        Step::Return(thread, reply) => catch_up.prepare_return(thread, reply),
        Step::BeginCallback { callback, status, .. } => catch_up.prepare_callback(callback, status),
        _ => Vec::new(),
    };
    let breaches = catch_up.breaches;
    let terminate = |&event: &Id| {
        let mut fork = hypothesis.clone();
        let mut catch_up = CatchUp { state: &mut fork, semantics, breaches: breaches.clone() };
        catch_up.attempt(&Step::Terminate(event));
        let breaches = catch_up.breaches;
        (fork, breaches)
    };
    let mut forks: Vec<_> = suspects.iter().map(terminate).collect();
    if forks.is_empty() {
        forks.push((hypothesis, breaches));
    }
    for (fork, breaches) in &mut forks {
        breaches.extend(fork.step(semantics, visible));
    }
    forks
}

impl<'a> CatchUp<'a> {
    pub fn new(state: &'a mut Hypothesis, semantics: &'a Semantics) -> Self {
        CatchUp { state, semantics, breaches: Vec::new() }
    }

    /// Gives the events of which one must have failed unseen.
    pub fn prepare_return(&mut self, thread: Thread, reply: Reply) -> Vec<Id> {
        if let Answer::Created { reuses: Some(old) } = reply.answer {
            let frees_it =
                |&id: &Id| self.state.command(id).is_some_and(|free| free.frees.contains(&old));
            let freer = self.state.opencl.queued_frees.keys().copied().find(frees_it);
            if let Some(freer) = freer {
                self.reach(freer, Stage::Running, Some(Rule::HandleIsUnique));
            }
        }
        let Some(open) = self.state.current_call(thread) else { return Vec::new() };
        let (call, due, has_acted) =
            (open.call.clone(), open.due().cloned(), open.result.is_some());
        let failed = reply.code == Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let excused = Excuse::of(&call, reply.code, self.semantics).is_some();
        match (due, reply.answer) {
            (Some(Due::Drained(commands)), _) if reply.code == Code::SUCCESS => {
                self.end_all(&commands, Rule::FinishWaitsForCommands);
            }
            (Some(Due::Waited(events, rule)), _) if failed || reply.code == Code::SUCCESS => {
                self.end_all(&events, rule);
                if failed {
                    return self.suspects(&events);
                }
            }
            // Any other error from a wait may be how a driver shows that a command has failed.
            (Some(Due::Drained(events) | Due::Waited(events, _)), _) if !excused => {
                self.end_all(&events, Rule::CallSucceeds);
                return self.suspects(&events).into_iter().take(1).collect();
            }
            _ if failed && !has_acted => {
                let list: Vec<Id> = call.ids(Param::After).collect();
                self.end_all(&list, Rule::WaitReportsFailure);
                return self.suspects(&list);
            }
            (Some(Due::Times(event)), _) if reply.code == Code::SUCCESS => {
                self.reach(event, Stage::Complete, Some(Rule::ProfilingNeedsCompletion));
            }
            (Some(Due::Status(event)), Answer::Number(status)) => {
                let stage = Stage::from_number(status);
                if stage.is_some_and(|stage| stage < Stage::Complete) {
                    self.note_unfinished(call.id, event);
                }
                if stage.is_some() || status < 0 {
                    self.reach(event, stage.unwrap_or(Stage::Complete), None);
                }
                if status < 0 {
                    return self.suspects(&[event]);
                }
            }
            _ => {}
        }
        Vec::new()
    }

    pub fn prepare_callback(&mut self, id: Id, status: Option<i32>) -> Vec<Id> {
        let Some(&callback) = self.state.opencl.callbacks.get(&id) else { return Vec::new() };
        match callback.trigger {
            Trigger::Deletion(_) => self.free_up(callback.object, None),
            Trigger::Status { stage, .. } => {
                let failed = status.is_some_and(|status| status < 0);
                let passed = status.and_then(Stage::from_number);
                let stage =
                    match passed.filter(|_| self.semantics.binds(Rule::CallbackStatusReached)) {
                        _ if failed => Stage::Complete,
                        Some(passed) => passed.max(stage),
                        None => stage,
                    };
                self.reach(callback.object, stage, Some(Rule::CallbackNotEarly));
                if failed {
                    return self.suspects(&[callback.object]);
                }
            }
            Trigger::NativeKernel => {
                self.reach(id, Stage::Running, Some(Rule::NativeRunsAsCommand))
            }
            Trigger::FreeFunction => {
                self.reach(id, Stage::Running, Some(Rule::SvmCallsFreeFunction))
            }
            Trigger::Build | Trigger::Error(_) | Trigger::Stray => {}
        }
        Vec::new()
    }

    fn note_unfinished(&mut self, query: Id, command: Id) {
        self.state.inferences.note_unfinished(query, command);
        if self.state.event(command).is_some_and(|event| event.has_reached(Stage::Running)) {
            let ahead = self.state.inferences.ahead_of(command).to_vec();
            self.end_all(&ahead, Rule::QueueInOrder);
        }
    }

    /// The events that may have failed unseen, unless one is known to have.
    fn suspects(&self, events: &[Id]) -> Vec<Id> {
        if events.iter().any(|&event| self.state.has_failed(event)) {
            return Vec::new();
        }
        let unproven = |&event: &Id| self.state.may_have_failed_unseen(event, self.semantics);
        events.iter().copied().filter(unproven).collect()
    }

    fn end_all(&mut self, events: &[Id], because: Rule) {
        // These come first, since each may need an earlier one to have failed.
        let awaits_function =
            |&&id: &&Id| self.state.command(id).is_some_and(|command| command.awaits_function);
        let natives: Vec<&Id> = events.iter().filter(awaits_function).collect();
        for &event in natives.into_iter().chain(events) {
            self.reach(event, Stage::Complete, Some(because));
        }
    }

    /// Brings a command to `stage`, and first whatever it needs to its end. `because` is the
    /// rule to blame should a query later deny this progress.
    pub fn reach(&mut self, target: Id, stage: Stage, because: Option<Rule>) {
        let needs = |id: Id, rule: Rule| {
            let submitting = id == target && stage < Stage::Running;
            let held_back = self.semantics.binds(Rule::SubmittedAfterWaitList);
            !submitting || (held_back && rule == Rule::CommandWaitsForList)
        };
        if self.state.event(target).is_none_or(|event| event.has_reached(stage)) {
            return;
        }
        // A queue can be far deeper than the call stack.
        let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
        let mut pending = vec![(target, because, false)];
        while let Some((id, because, expanded)) = pending.pop() {
            if expanded {
                order.push((id, because));
            } else if self.state.command(id).is_some() && seen.insert(id) {
                pending.push((id, because, true));
                if !self.state.is_doomed(id) {
                    let ahead = self.state.inferences.ahead_of(id).iter();
                    let ahead = ahead.map(|&other| (other, Rule::QueueInOrder));
                    let earlier = self.state.prerequisites(id).chain(ahead);
                    let needed = earlier.filter(|&(_, rule)| needs(id, rule));
                    let next =
                        needed.map(|(other, rule)| (other, self.reason(because, rule), false));
                    pending.extend(next);
                }
            }
        }

        let aborted = self.causes_of_skips(order.iter().map(|&(id, _)| id), (target, stage));
        for (id, because) in order {
            let stage = if id == target { stage } else { Stage::Complete };
            // A native kernel that ends without its function has failed.
            let is_skipped = stage == Stage::Complete
                && self.state.awaits_only_function(id)
                && self.state.command(id).is_some_and(|command| command.may_fail);
            let doomed = is_skipped
                || aborted.contains(&id)
                || stage >= Stage::Running && self.state.is_doomed(id);
            let step = if doomed { Step::Terminate(id) } else { Step::Advance(id, stage) };
            if self.attempt(&step) && self.state.event(id).is_some() {
                self.state.inferences.set_reason(id, because);
            }
        }
    }

    /// For each native kernel that has to end without its function, and may not fail by itself, the
    /// last command before it that may.
    fn causes_of_skips(&self, order: impl Iterator<Item = Id>, goal: (Id, Stage)) -> Vec<Id> {
        let (mut abortable, mut causes) = (Vec::new(), Vec::new());
        for (id, command) in order.filter_map(|id| Some((id, self.state.command(id)?))) {
            let must_end = id != goal.0 || goal.1 == Stage::Complete;
            if command.may_fail {
                abortable.push(id);
            } else if must_end && command.awaits_function && self.state.thread_running(id).is_none()
            {
                let earlier = self.state.waited_for([id]);
                causes.extend(abortable.iter().rfind(|other| earlier.contains(other)));
            }
        }
        causes
    }

    /// Ends the holds that the standard puts on an object.
    fn free_up(&mut self, id: Id, because: Option<Rule>) {
        let semantics = self.semantics;
        for holder in self.state.holders(id).collect::<Vec<_>>() {
            let rule = self.state.hold_rule(id, holder);
            let Some(rule) = rule.filter(|&rule| semantics.stance(rule) != Stance::Off) else {
                continue;
            };
            let because = self.reason(because, rule);
            if self.state.command(holder).is_some_and(|command| command.uses.contains(&id)) {
                self.reach(holder, Stage::Complete, because);
            } else if !self.state.is_valid(holder) {
                self.free_up(holder, because);
                self.attempt(&Step::Delete(holder));
            }
        }
    }

    /// The rule to blame one inference further on. What follows from a disputed rule is itself
    /// no more than disputed.
    fn reason(&self, so_far: Option<Rule>, next: Rule) -> Option<Rule> {
        so_far.filter(|&rule| !self.semantics.binds(rule)).or(Some(next))
    }

    /// Takes a hidden step if no rule forbids the driver to.
    pub fn attempt(&mut self, step: &Step) -> bool {
        // The commonest step by far needs no copy to go back to.
        let is_safe = matches!(*step, Step::Advance(id, _)
            if self.state.obstacle(id).is_none() && !self.state.awaits_only_function(id));
        let before = (!is_safe).then(|| self.state.clone());
        let breaches = self.state.step(self.semantics, step);
        let forbids = |breach: &Breach| {
            breach.stance == Stance::Binding && breach.rule.party() == Party::Driver
        };
        if let Some(before) = before.filter(|_| breaches.iter().any(forbids)) {
            *self.state = before;
            return false;
        }
        self.breaches.extend(breaches);
        true
    }
}
