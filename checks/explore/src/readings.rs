//! Searches a scenario under every combination of the readings that matter to it.

use crate::limits::Budget;
use crate::reduction::Reduction;
use crate::stepper::Stepper;
use crate::survey::{Effort, Survey};
use crate::tabled::Stop;
use crate::{Explorer, direct, tabled};
use std::collections::BTreeSet;
use tenure_model::{Question, Reading, Rule, Semantics};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// The searches of one exploration.
pub(crate) struct Surveyor<'a> {
    pub scenario: &'a Scenario,
    pub watch: &'a Watch,
    pub budget: Budget,
    pub explorer: &'a Explorer,
    pub effort: Effort,
}

/// Surveys of which exactly one applies, however the open questions are answered.
pub(crate) struct Cover {
    pub surveys: Vec<Survey>,
    /// If not, there is one survey, with runs that are possible under every reading.
    pub is_complete: bool,
}

impl Surveyor<'_> {
    pub fn cover(&mut self, semantics: &Semantics) -> Cover {
        let mut open = self.survey(semantics.clone());
        let mut surveys = Vec::new();
        self.settle(open.clone(), &mut surveys);
        if self.effort.cut.is_none() {
            return Cover { surveys, is_complete: true };
        }
        open.outcomes.retain(|_, end| end.is_undisputed());
        open.faults.retain(|_, end| end.is_undisputed());
        Cover { surveys: vec![open], is_complete: false }
    }

    /// Keeps a survey that no open question affects, and repeats any other for each answer.
    fn settle(&mut self, survey: Survey, settled: &mut Vec<Survey>) {
        let questions: BTreeSet<Question> =
            survey.disputes.iter().filter_map(Rule::question).collect();
        if questions.is_empty() {
            return settled.push(survey);
        }
        for readings in combinations(&questions) {
            if self.effort.cut.is_some() {
                return;
            }
            let pinned = self.survey(survey.semantics.clone().with_readings(&readings));
            self.settle(pinned, settled);
        }
    }

    fn survey(&mut self, semantics: Semantics) -> Survey {
        let reduction = if self.explorer.reduces {
            Reduction::of(self.scenario, &semantics, self.watch)
        } else {
            Reduction::default()
        };
        let stepper = Stepper::new(self.scenario, &semantics, self.watch, reduction);
        let (budget, effort) = (&self.budget, &mut self.effort);
        let earlier_states = effort.states;
        // A long scenario has many states even if it has few schedules, and its table is costly.
        let max_states =
            self.explorer.direct_states.saturating_mul(1 + self.scenario.sites.len() / 500);
        let mut survey = Survey::new(&semantics);
        if direct::search(&stepper, budget, max_states, &mut survey, effort).is_break() {
            return survey;
        }
        effort.states = earlier_states;
        match tabled::search(stepper.clone(), budget, self.explorer, &mut survey, effort) {
            Ok(()) => {}
            Err(Stop::Cut(cut)) => effort.cut = Some(cut),
            Err(Stop::TooFewHits) => {
                let tabled = std::mem::replace(&mut survey, Survey::new(&semantics));
                effort.states = earlier_states;
                let _ = direct::search(&stepper, budget, usize::MAX, &mut survey, effort);
                survey.absorb(&tabled);
            }
        }
        survey
    }
}

fn combinations(questions: &BTreeSet<Question>) -> impl Iterator<Item = Vec<Reading>> {
    (0..1_usize << questions.len()).map(|choice| {
        let pick = |(bit, question): (usize, &Question)| question.readings()[choice >> bit & 1];
        questions.iter().enumerate().map(pick).collect()
    })
}

/// Whether `semantics` answers none of the questions otherwise than `readings` does.
pub(crate) fn agrees(semantics: &Semantics, readings: &[Reading]) -> bool {
    readings
        .iter()
        .all(|&wanted| semantics.reading_of(wanted.question).is_none_or(|given| given == wanted))
}

/// The readings that all of `surveys` have and `given` does not.
pub(crate) fn shared_readings(surveys: &[&Survey], given: &Semantics) -> Vec<Reading> {
    let has = |semantics: &Semantics, reading: &Reading| semantics.readings().contains(reading);
    let is_shared =
        |reading: &Reading| surveys.iter().all(|survey| has(&survey.semantics, reading));
    let candidates = surveys.first().map_or(&[][..], |first| first.semantics.readings());
    candidates
        .iter()
        .copied()
        .filter(|reading| is_shared(reading) && !has(given, reading))
        .collect()
}
