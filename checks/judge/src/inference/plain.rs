//! The definition of judging: keep every state that the driver could be in.
//!
//! It explodes on all but small traces, and serves as the oracle for the judge that people use.
//! It is exact up to the first fault, and only with every question settled.

use super::{Charge, Forks, Hypothesis, Sight, StateSet, TooAmbiguous};
use std::collections::HashSet;
use tenure_model::{Answer, Breach, Code, Id, Party, Rule, Semantics, Stage, State, Step};

const MAX_STATES: usize = 600;

pub(crate) struct Plain {
    semantics: Semantics,
    states: Vec<State>,
    calls: Vec<Id>,
}

impl Plain {
    pub fn new(semantics: Semantics) -> Plain {
        Plain { semantics, states: vec![State::default()], calls: Vec::new() }
    }

    /// Adds every state that hidden steps reach, and gives the misuse met on the way.
    fn close(&mut self, failures: &[Step]) -> Forks<Breach> {
        let mut seen: HashSet<State> = self.states.iter().cloned().collect();
        let (mut misuse, mut next) = (Vec::new(), 0);
        while let Some(state) = self.states.get(next).cloned() {
            let mut steps = state.hidden_steps(&self.semantics);
            steps.retain(|step| !matches!(step, Step::Abandon(_)));
            steps.retain(
                |step| !matches!(*step, Step::Terminate(id) if !state.has_cause_to_fail(id)),
            );
            steps
                .extend(failures.iter().filter(|step| !self.comes_too_late(&state, step)).cloned());
            for step in steps {
                let mut successor = state.clone();
                let breaches = successor.step(&self.semantics, &step).breaches;
                if breaches.is_empty() {
                    self.states.extend(seen.insert(successor.clone()).then_some(successor));
                } else if breaches.iter().all(|breach| breach.rule.party() == Party::Application) {
                    misuse.extend(breaches);
                }
            }
            if self.states.len() > MAX_STATES {
                return Err(TooAmbiguous(MAX_STATES));
            }
            next += 1;
        }
        Ok(misuse)
    }

    /// An event cannot turn out to have failed once it has let a native kernel start. The state in
    /// which it has not is kept too.
    fn comes_too_late(&self, state: &State, failure: &Step) -> bool {
        let &Step::Terminate(event) = failure else { return false };
        self.calls.iter().any(|&id| {
            state.command(id).is_some_and(|command| command.awaits_function)
                && state.event(id).is_some_and(|own| own.stage == Stage::Running)
                && state.thread_running(id).is_none()
                && state.prerequisites(id).any(|own| own == (event, Rule::CommandWaitsForList))
        })
    }

    fn failures_behind(&self, visible: &Step) -> Vec<Step> {
        match visible {
            Step::Complete { operation, completion, .. }
                if completion.status == Code::FI_ETIMEDOUT =>
            {
                vec![Step::TimeOut(*operation)]
            }
            _ if reports_failure(visible) => {
                self.calls.iter().map(|&id| Step::Terminate(id)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Keeps the states that `test` passes. If it passes none, gives what it held against one.
    fn keep(&mut self, line: usize, test: impl Fn(&mut State) -> Vec<Breach>) -> Vec<Charge> {
        let (mut passed, mut failed) = (Vec::new(), None);
        let mut seen = HashSet::new();
        for mut state in std::mem::take(&mut self.states) {
            let breaches = test(&mut state);
            if !breaches.is_empty() {
                failed.get_or_insert((state, breaches));
            } else if seen.insert(state.clone()) {
                passed.push(state);
            }
        }
        let (state, breaches) = failed.filter(|_| passed.is_empty()).unzip();
        self.states = passed.into_iter().chain(state).collect();
        breaches.into_iter().flatten().map(|breach| (breach, line)).collect()
    }
}

/// A command's unprompted failure is believed only when the driver reports one. Otherwise it
/// would excuse almost anything.
fn reports_failure(visible: &Step) -> bool {
    match *visible {
        Step::Return(_, reply) => {
            reply.code == Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                || matches!(reply.answer, Answer::Number(..0))
        }
        Step::BeginCallback { status, .. } => matches!(status, Some(..0)),
        _ => false,
    }
}

impl StateSet for Plain {
    fn semantics(&self) -> &Semantics {
        &self.semantics
    }

    fn semantics_mut(&mut self) -> &mut Semantics {
        &mut self.semantics
    }

    fn states(&self) -> Box<dyn Iterator<Item = &State> + '_> {
        Box::new(self.states.iter())
    }

    fn any(&self) -> &State {
        &self.states[0]
    }

    fn apply(&mut self, step: &Step) {
        for state in &mut self.states {
            state.step(&self.semantics, step);
        }
    }

    fn hazards(&mut self, call: Id) -> Forks<Breach> {
        self.calls.push(call);
        self.close(&[])
    }

    fn observe(&mut self, visible: &Step, line: usize, _: Sight) -> Forks<Charge> {
        self.close(&self.failures_behind(visible))?;
        let semantics = self.semantics.clone();
        Ok(self.keep(line, |state| state.step(&semantics, visible).breaches))
    }

    fn observe_running(&mut self, command: Id) -> Vec<Breach> {
        let misuse = self.close(&[]).unwrap_or_default();
        let is_running =
            |state: &State| state.event(command).is_some_and(|event| event.stage == Stage::Running);
        if self.states.iter().any(is_running) {
            self.states.retain(is_running);
        }
        misuse
    }

    fn fall_silent(&mut self, line: usize) -> Forks<Charge> {
        self.close(&[])?;
        let is_at_rest = |state: &State| state.obligations(&self.semantics).is_empty();
        let at_rest: Vec<State> =
            self.states.iter().filter(|state| is_at_rest(state)).cloned().collect();
        if at_rest.is_empty() {
            let overdue = Hypothesis::new(self.states[0].clone(), &self.semantics)
                .fall_silent(&self.semantics);
            return Ok(overdue.into_iter().flatten().map(|breach| (breach, line)).collect());
        }
        self.states = at_rest;
        Ok(Vec::new())
    }
}
