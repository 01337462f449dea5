//! What a driver that has fallen silent still owes.

use super::catch_up::CatchUp;
use crate::inference::Hypothesis;
use std::collections::BTreeMap;
use tenure_model::opencl::Due;
use tenure_model::*;

/// How many commands a queue can take, with no wait, before an earlier one's claims are forgotten.
const CLAIMS_KEPT: u64 = 10_000;

impl Hypothesis {
    pub(in crate::inference) fn overdue(&mut self, semantics: &Semantics) -> Vec<Breach> {
        let has_function = |id| self.opencl.callbacks.contains(&id);
        let fork = self.commands().any(has_function).then(|| self.clone());
        let owed = self.overdue_if_commands_run(semantics);
        let Some(mut fork) = fork.filter(|_| !owed.is_empty()) else { return owed };
        // A command that is terminated does not call its function.
        let disputes = fork.terminate_what_may_fail(semantics);
        if !fork.overdue_if_commands_run(semantics).is_empty() {
            return owed;
        }
        *self = fork;
        disputes
    }

    /// Gives the disputed rules that this breaks, by deleting a released context early.
    fn terminate_what_may_fail(&mut self, semantics: &Semantics) -> Vec<Breach> {
        let mut catch_up = CatchUp::new(self, semantics);
        for id in catch_up.state.commands().collect::<Vec<_>>() {
            if let Some(context) = catch_up.state.context_of(id) {
                catch_up.attempt(&Step::Delete(context));
            }
            if catch_up.state.command(id).is_some_and(|command| command.may_fail) {
                for (earlier, _) in catch_up.state.prerequisites(id).collect::<Vec<_>>() {
                    catch_up.reach(earlier, Stage::Complete, None);
                }
            }
            if catch_up.state.has_cause_to_fail(id) {
                catch_up.attempt(&Step::Terminate(id));
            }
        }
        catch_up.breaches
    }

    fn overdue_if_commands_run(&mut self, semantics: &Semantics) -> Vec<Breach> {
        let mut causes = BTreeMap::new();
        for least in [Stance::Binding, Stance::Open] {
            let premise = self.settle(semantics, least, &mut causes);
            let mut due = self.obligations(semantics);
            due.retain(|obligation| obligation.stance >= least);
            // A driver that hangs in a call may be failing to call back only because of that.
            let is_return = |obligation: &Obligation| matches!(obligation.owed, Owed::Return(_));
            if due.iter().any(is_return) {
                due.retain(is_return);
            }
            let blame = |Obligation { owed, rule, stance }: &Obligation| {
                let cause = self.event_behind(owed).and_then(|event| causes.get(&event)).copied();
                let root = premise.or(cause).filter(|_| *stance == Stance::Binding);
                self.omission(semantics, owed, root.unwrap_or(*rule))
            };
            let breaches: Vec<Breach> = due.iter().flat_map(blame).collect();
            if !breaches.is_empty() {
                return breaches;
            }
        }
        Vec::new()
    }

    /// The callbacks that are due even if no command has come further than the trace has shown,
    /// other than to a termination, which takes no time.
    pub(crate) fn overdue_callbacks(mut self, semantics: &Semantics) -> Vec<Breach> {
        let termination = |obligation: Obligation| match obligation.owed {
            Owed::Hidden(step @ Step::Terminate(_)) => Some(step),
            _ => None,
        };
        while let Some(step) = self.obligations(semantics).into_iter().find_map(termination) {
            self.step(semantics, &step);
        }
        let due = self.obligations(semantics).into_iter();
        let callbacks = due.filter(|obligation| matches!(obligation.owed, Owed::Callback(_)));
        callbacks
            .flat_map(|missing| self.omission(semantics, &missing.owed, missing.rule))
            .collect()
    }

    /// Takes the hidden steps that are owed, and notes the rule under which each command had to end.
    /// Gives a disputed rule if one was needed: what follows from that is disputed too.
    fn settle(
        &mut self,
        semantics: &Semantics,
        least: Stance,
        causes: &mut BTreeMap<Id, Rule>,
    ) -> Option<Rule> {
        let mut premise = None;
        let mut meet = |hypothesis: &mut Hypothesis, obligations: Vec<Obligation>| {
            let mut met_any = false;
            for Obligation { owed, rule, stance } in obligations {
                let (Owed::Hidden(step), true) = (owed, stance >= least) else { continue };
                if let Step::Advance(command, _) | Step::Terminate(command) = step {
                    causes.insert(command, rule);
                }
                premise = premise.or((stance == Stance::Open).then_some(rule));
                hypothesis.step(semantics, &step);
                met_any = true;
            }
            met_any
        };
        loop {
            let obligations = self.obligations(semantics);
            let advances = |obligation: &Obligation| {
                matches!(obligation.owed, Owed::Hidden(Step::Advance(..)))
            };
            let has_progress = obligations.iter().any(advances);
            if !meet(self, obligations) {
                return premise;
            }
            // One pass, oldest first, drains a deep queue without asking for everything each time.
            for command in self.commands().filter(|_| has_progress).collect::<Vec<_>>() {
                let obligations = self.obligations_in(semantics, Scope::of(command));
                meet(self, obligations);
            }
        }
    }

    /// The event whose progress a callback or a polling loop is waiting for.
    fn event_behind(&self, owed: &Owed) -> Option<Id> {
        match *owed {
            // With a blocking call stuck too, the callback's own rule says more.
            Owed::Callback(_) if self.activations().any(|(_, open)| open.call.blocks()) => None,
            Owed::Callback(id) => Some(self.opencl.callbacks.get(&id)?.object),
            Owed::Return(id) => match self.activation(id)?.1 {
                open if !open.call.blocks() => None,
                open => {
                    if let &Due::Status(event) = open.due()? {
                        Some(event)
                    } else {
                        None
                    }
                }
            },
            Owed::Hidden(_) => None,
        }
    }

    /// Ends the commands that are bound to end and of which no record can tell any more, so that
    /// a program that never waits does not fill the memory.
    pub fn end_unobservable_commands(&mut self, semantics: &Semantics) {
        for id in self.commands().collect::<Vec<_>>() {
            let Some((event, command)) = self.object(id).zip(self.command(id)) else { continue };
            let is_svm = |&used: &Id| self.lineage(used).any(|id| self.kind(id) == Some(Kind::Svm));
            let queue = event.parent.and_then(|queue| self.queue(queue));
            let is_recent = queue.is_some_and(|queue| queue.enqueued - command.place < CLAIMS_KEPT);
            let is_unobservable = !event.is_valid()
                && (command.claims.is_empty() || !is_recent)
                && !self.has_callbacks(id)
                && !self.is_valid(id.mapping())
                && !command.uses.iter().any(is_svm);
            let is_bound_to_end = command.flushed.is_some()
                && self.obstacle(id).is_none()
                && self.stuck_peer(id).is_none();
            if is_unobservable && is_bound_to_end {
                self.step(semantics, &Step::Advance(id, Stage::Complete));
            }
        }
    }
}
