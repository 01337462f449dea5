//! Searches a scenario under every combination of the readings that matter to it.

use crate::survey::Survey;
use crate::surveyor::Surveyor;
use std::collections::BTreeSet;
use tenure_model::{Question, Reading, Rule, Semantics};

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
