//! What the judge has concluded about commands, beyond what the model's state says.

use imbl::OrdMap;
use tenure_model::opencl::Due;
use tenure_model::*;

#[derive(Clone, Default, PartialEq)]
pub(in crate::inference) struct Inferences {
    /// The rule from which an event's progress was inferred, to blame if a query denies it.
    reasons: OrdMap<Id, Rule>,
    /// The commands of in-order queues that are known to have started, and not to have ended.
    running: Vec<Id>,
    /// For a status query, the commands that were running at its entry and are unordered with its own.
    overtaking: OrdMap<Id, Vec<Id>>,
    /// For a command, those that the model leaves unordered and a query has shown to be ahead of it.
    ahead: OrdMap<Id, Vec<Id>>,
}

impl Inferences {
    pub fn step(&mut self, state: &mut State, semantics: &Semantics, step: &Step) -> Vec<Breach> {
        let mut denied = None;
        match *step {
            Step::Enter(_, ref call) if call.info() == Some(Info::EventStatus) => {
                self.note_query(state, call);
            }
            Step::Return(thread, reply) => {
                if let Some(query) = state.current_call(thread) {
                    denied = self.denied_by(state, query, reply.answer);
                    remove(&mut self.overtaking, query.id);
                }
            }
            _ => {}
        }

        let Report { mut breaches, deleted, .. } = state.step(semantics, step);
        if let Some(rule) = denied
            && let Some(breach) =
                breaches.iter_mut().find(|breach| breach.rule == Rule::StatusAdvances)
        {
            (breach.rule, breach.stance) = (rule, semantics.stance(rule));
        }
        match *step {
            Step::Advance(id, Stage::Running) if may_be_unordered(state, id) => {
                self.running.push(id)
            }
            Step::Advance(id, Stage::Complete) | Step::Terminate(id) => {
                self.running.retain(|&other| other != id);
                remove(&mut self.ahead, id);
            }
            _ => {}
        }
        deleted.into_iter().for_each(|id| remove(&mut self.reasons, id));
        breaches
    }

    pub(super) fn set_reason(&mut self, event: Id, reason: Option<Rule>) {
        match reason {
            Some(rule) => drop(self.reasons.insert(event, rule)),
            None => remove(&mut self.reasons, event),
        }
    }

    /// A query has found its command unfinished. An in-order queue runs one command at a time, so
    /// any that had started by then is ahead of it.
    pub(super) fn note_unfinished(&mut self, query: Id, command: Id) {
        if let Some(others) = self.overtaking.get(&query) {
            let ahead = self.ahead.entry(command).or_default();
            ahead.extend(others);
            ahead.sort();
            ahead.dedup();
        }
    }

    pub(super) fn ahead_of(&self, command: Id) -> &[Id] {
        self.ahead.get(&command).map_or(&[], Vec::as_slice)
    }

    fn note_query(&mut self, state: &State, query: &Call) {
        let is_unordered =
            |&id: &Id| query.subject().is_some_and(|own| state.are_unordered(own, id));
        let others: Vec<Id> = self.running.iter().copied().filter(is_unordered).collect();
        if !others.is_empty() {
            self.overtaking.insert(query.id, others);
        }
    }

    /// The rule from which some progress was inferred, if this answer takes that progress back.
    fn denied_by(&self, state: &State, query: &Activation, answer: Answer) -> Option<Rule> {
        let (&Due::Status(event), Answer::Number(status)) = (query.due()?, answer) else {
            return None;
        };
        let had_it = Stage::from_number(status)? <= state.event(event)?.stage;
        self.reasons.get(&event).copied().filter(|_| had_it && status > query.at_entry.status)
    }
}

fn may_be_unordered(state: &State, command: Id) -> bool {
    state.parent(command).and_then(|queue| state.queue(queue)).is_some_and(|queue| queue.in_order)
}

/// Removing copies the nodes that are shared, even if the key is not there.
fn remove<V: Clone>(map: &mut OrdMap<Id, V>, id: Id) {
    if map.contains_key(&id) {
        map.remove(&id);
    }
}
