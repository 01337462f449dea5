//! The states that the driver could be in, each as little advanced as the trace allows.
//!
//! A call's effect is put off until its return, unless a visible step needs it sooner or another
//! pending step depends on it. Only dependent steps make more than one candidate.

use super::hypothesis::{Hypothesis, Observed};
use super::{Charge, Forks, Sight, StateSet, TooAmbiguous};
use tenure_model::{Activity, Breach, Code, Id, Rule, Semantics, State, Step};

/// The most states that the judge keeps at once.
const MAX_CANDIDATES: usize = 512;

struct Candidate {
    state: Hypothesis,
    /// What this explanation of the trace holds against the driver, and some other does not.
    charges: Vec<Charge>,
}

pub(crate) struct Candidates {
    semantics: Semantics,
    all: Vec<Candidate>,
}

/// Firm breaches, then disputed ones. The driver gets the explanation for which this is least.
fn severity<'a>(breaches: impl IntoIterator<Item = &'a Breach>) -> (usize, usize) {
    breaches.into_iter().fold((0, 0), |(firm, disputed), breach| match breach.is_disputed() {
        true => (firm, disputed + 1),
        false => (firm + 1, disputed),
    })
}

/// The severity of the mildest outcome, and the rules that it breaks.
fn mildest(outcomes: &[Observed]) -> ((usize, usize), Vec<Rule>) {
    let weigh = |(_, breaches): &Observed| {
        (severity(breaches), breaches.iter().map(|breach| breach.rule).collect())
    };
    outcomes.iter().map(weigh).min().unwrap_or_default()
}

impl StateSet for Candidates {
    fn semantics(&self) -> &Semantics {
        &self.semantics
    }

    fn semantics_mut(&mut self) -> &mut Semantics {
        &mut self.semantics
    }

    fn states(&self) -> Box<dyn Iterator<Item = &State> + '_> {
        let blameless = self.all.iter().filter(|candidate| candidate.charges.is_empty());
        Box::new(blameless.map(|candidate| &*candidate.state))
    }

    fn any(&self) -> &State {
        &self.all[0].state
    }

    fn apply(&mut self, step: &Step) {
        for candidate in &mut self.all {
            candidate.state.step(&self.semantics, step);
        }
    }

    fn hazards(&mut self, call: Id) -> Forks<Breach> {
        // The application is not judged by an explanation that needs the driver to be at fault.
        let blameless = self.all.iter_mut().filter(|candidate| candidate.charges.is_empty());
        Ok(blameless.flat_map(|candidate| candidate.state.hazards(&self.semantics, call)).collect())
    }

    fn observe(&mut self, visible: &Step, line: usize, sight: Sight) -> Forks<Charge> {
        if let [only] = self.all.as_mut_slice()
            && let Some(breaches) = only.state.observe_in_place(&self.semantics, visible, sight)
        {
            return Ok(breaches.into_iter().map(|breach| (breach, line)).collect());
        }
        self.advance(line, |this, state| {
            let mut outcomes = Vec::new();
            for start in this.before(state, visible)? {
                outcomes.extend(this.explain(start, visible, sight)?);
            }
            // The search gives none if it has too many orders of its own to try.
            if outcomes.is_empty() { Err(TooAmbiguous(MAX_CANDIDATES)) } else { Ok(outcomes) }
        })
    }

    fn fall_silent(&mut self, line: usize) -> Forks<Charge> {
        let mut charges = self.advance(line, |this, state| {
            let steps = state.pending_steps();
            let owed = |mut state: Hypothesis| {
                let breaches = state.fall_silent(&this.semantics);
                Ok((state, breaches.ok_or(TooAmbiguous(MAX_CANDIDATES))?))
            };
            this.take_all(state, &steps, Self::take)?.into_iter().map(owed).collect()
        })?;
        // Some candidate has no charge left, and it is the one that explains a deadlock.
        self.all.sort_by_key(|candidate| candidate.charges.len());
        charges.append(&mut self.all[0].charges);
        Ok(charges)
    }

    fn observe_running(&mut self, command: Id) -> Vec<Breach> {
        let states = self.all.iter_mut().map(|candidate| &mut candidate.state);
        let outcomes = states.map(|state| state.observe_running(&self.semantics, command));
        outcomes.min_by_key(|breaches| severity(breaches)).unwrap_or_default()
    }

    fn holds_charges(&self) -> bool {
        self.all.iter().any(|candidate| !candidate.charges.is_empty())
    }

    fn compact(&mut self, is_recent: &dyn Fn(Id) -> bool) {
        for candidate in &mut self.all {
            candidate.state.compact(&self.semantics, is_recent);
        }
    }
}

impl Candidate {
    fn initial(semantics: &Semantics) -> Candidate {
        Candidate { state: Hypothesis::new(State::default(), semantics), charges: Vec::new() }
    }

    fn severity(&self) -> (usize, usize) {
        severity(self.charges.iter().map(|(breach, _)| breach))
    }
}

impl Candidates {
    pub fn new(semantics: Semantics) -> Self {
        let semantics = semantics.with_unordered_enqueues();
        Candidates { all: vec![Candidate::initial(&semantics)], semantics }
    }

    fn advance(
        &mut self,
        line: usize,
        successors: impl Fn(&Self, Hypothesis) -> Forks<Observed>,
    ) -> Forks<Charge> {
        let next = self.successors(line, successors);
        // Should the cap be hit, an empty state stands in for the ones that were given up.
        let mut next =
            next.inspect_err(|_| self.all = vec![Candidate::initial(&self.semantics)])?;
        let least = next.iter().min_by_key(|candidate| candidate.severity());
        let charges = least.map(|least| least.charges.clone()).unwrap_or_default();
        if !charges.is_empty() {
            next.iter_mut().for_each(|candidate| candidate.charges.clear());
        }
        self.all = next;
        Ok(charges)
    }

    fn successors(
        &mut self,
        line: usize,
        successors: impl Fn(&Self, Hypothesis) -> Forks<Observed>,
    ) -> Forks<Candidate> {
        let mut next: Vec<Candidate> = Vec::new();
        for Candidate { state, charges } in std::mem::take(&mut self.all) {
            for (state, breaches) in successors(self, state)? {
                let fresh = breaches.into_iter().map(|breach| (breach, line));
                let new =
                    Candidate { state, charges: charges.iter().cloned().chain(fresh).collect() };
                match next.iter_mut().find(|old| old.state == new.state) {
                    Some(old) if new.severity() < old.severity() => *old = new,
                    Some(_) => {}
                    None => next.push(new),
                }
            }
            let fewest_firm = next.iter().map(|candidate| candidate.severity().0).min();
            next.retain(|candidate| Some(candidate.severity().0) == fewest_firm);
            if next.len() > MAX_CANDIDATES {
                return Err(TooAmbiguous(MAX_CANDIDATES));
            }
        }
        Ok(next)
    }

    /// A call has taken effect once its callback begins, or it returns other than an error.
    fn before(&self, state: Hypothesis, visible: &Step) -> Forks<Hypothesis> {
        if let Step::BeginCallback { callback, .. } = *visible {
            // An error callback may be telling of a creation that is about to fail.
            if state.activation(callback).is_some_and(|(_, open)| open.call.reports_errors()) {
                return Ok(vec![state]);
            }
            return self.take(state, &Step::TakeEffect(callback));
        }
        let &Step::Return(thread, reply) = visible else { return Ok(vec![state]) };
        let Some(Activity::Call(call)) = state.activity(thread) else { return Ok(vec![state]) };
        let effect = Step::TakeEffect(call.id);
        if self.semantics.unknown_argument_explains(call, reply) {
            let has_acted = call.function.may_act_and_fail();
            return if has_acted { self.take(state, &effect) } else { Ok(vec![state]) };
        }
        let may_decline = reply.code != Code::SUCCESS && state.pending_steps().contains(&effect);
        let declined = may_decline.then(|| state.clone());
        let mut starts = self.take(state, &effect)?;
        starts.extend(declined);
        Ok(starts)
    }

    /// Takes a visible step, after the fewest pending steps that make it as legal as it can be.
    fn explain(&self, state: Hypothesis, visible: &Step, sight: Sight) -> Forks<Observed> {
        if !state.pending_steps().iter().any(|step| state.may_enable(step)) {
            return Ok(state.observe(&self.semantics, visible, sight));
        }
        let after = |steps: &[Step]| -> Forks<Observed> {
            let states = self.take_all(state.clone(), steps, Self::take_as_helper)?.into_iter();
            Ok(states.flat_map(|state| state.observe(&self.semantics, visible, sight)).collect())
        };
        let direct = after(&[])?;
        if mildest(&direct).1.is_empty() {
            return Ok(direct);
        }

        let (mut helpers, mut ahead) = (Vec::new(), state.clone());
        while let Some(step) = ahead.pending_steps().into_iter().find(|step| ahead.may_enable(step))
        {
            ahead.step(&self.semantics, &step);
            helpers.push(step);
        }
        let mut best = after(&helpers)?;
        // A step that trades one breach for another is kept: a callback with a wrong argument,
        // say, is likelier than one that also came before its cause.
        let is_as_good = |without: &[Observed], with: &[Observed]| {
            let (without, with) = (mildest(without), mildest(with));
            without.0 < with.0 || without == with
        };
        if is_as_good(&direct, &best) {
            return Ok(direct);
        }
        for index in (0..helpers.len()).rev() {
            let helper = helpers.remove(index);
            let without = after(&helpers)?;
            if is_as_good(&without, &best) {
                best = without;
            } else {
                helpers.insert(index, helper);
            }
        }
        Ok(best)
    }

    fn take_all(
        &self,
        state: Hypothesis,
        steps: &[Step],
        take: fn(&Self, Hypothesis, &Step) -> Forks<Hypothesis>,
    ) -> Forks<Hypothesis> {
        steps.iter().try_fold(vec![state], |states, step| {
            let mut next = Vec::new();
            for state in states {
                for state in take(self, state, step)? {
                    add_new(&mut next, state)?;
                }
            }
            Ok(next)
        })
    }

    /// Takes a pending step, once after each sequence of dependent steps that could have come first.
    fn take(&self, state: Hypothesis, step: &Step) -> Forks<Hypothesis> {
        if !state.pending_steps().contains(step) {
            return Ok(vec![state]);
        }
        let dependent = self.dependent(&state, step);
        let mut states = self.sequences(state, &dependent)?;
        for state in &mut states {
            state.step(&self.semantics, step);
        }
        Ok(states)
    }

    /// Takes a step that may be what a visible step needs. If others depend on it, the need may really
    /// be for one of them, so every sequence is kept and the visible step chooses among them.
    fn take_as_helper(&self, state: Hypothesis, step: &Step) -> Forks<Hypothesis> {
        let mut group = self.dependent(&state, step);
        if group.is_empty() {
            return self.take(state, step);
        }
        group.push(step.clone());
        self.sequences(state, &group)
    }

    /// The states after every sequence of these steps, the empty one included.
    fn sequences(&self, state: Hypothesis, steps: &[Step]) -> Forks<Hypothesis> {
        let mut states = vec![state];
        let mut next = 0;
        while let Some(state) = states.get(next).filter(|_| !steps.is_empty()).cloned() {
            for step in state.pending_steps().iter().filter(|step| steps.contains(step)) {
                let mut fork = state.clone();
                fork.step(&self.semantics, step);
                add_new(&mut states, fork)?;
            }
            next += 1;
        }
        Ok(states)
    }

    /// The pending steps whose order against `step` matters, directly or through one another.
    fn dependent(&self, state: &Hypothesis, step: &Step) -> Vec<Step> {
        let mut others = state.pending_steps();
        let mut group: Vec<Step> = others.extract_if(.., |other| other == step).collect();
        let mut next = 0;
        while let Some(member) = group.get(next).cloned() {
            group.extend(
                others.extract_if(.., |other| state.are_dependent(&self.semantics, &member, other)),
            );
            next += 1;
        }
        group.into_iter().skip(1).collect()
    }
}

fn add_new(states: &mut Vec<Hypothesis>, state: Hypothesis) -> Result<(), TooAmbiguous> {
    if !states.contains(&state) {
        states.push(state);
    }
    if states.len() > MAX_CANDIDATES { Err(TooAmbiguous(MAX_CANDIDATES)) } else { Ok(()) }
}
