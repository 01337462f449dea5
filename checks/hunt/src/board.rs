//! What the workers of a hunt know between them, and how they ration their time.

use crate::Coverage;
use crate::cause::{Ingredients, Symptom};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The share of the time that the repeats of one shrunk failure may take.
const ONE_IN_FOR_REPEATS: u32 = 200;
/// The share for shrinking failures whose symptom has been shrunk before.
const ONE_IN_FOR_SECOND_LOOKS: u32 = 10;

/// What a hunt has done so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// The generated scenarios that were run. The runs for shrinking are not counted.
    pub scenarios: u64,
    /// Those that were left out because they would most likely fail for a known cause.
    pub skipped: u64,
    /// Those that failed for a known cause, or in a known way when there was no time to look closer.
    pub repeats: u64,
    /// Those whose failure did not come again.
    pub unconfirmed: u64,
    /// Those that could not be judged, by the reason.
    pub inconclusive: BTreeMap<String, u64>,
    /// How many failures are being shrunk.
    pub shrinking: usize,
    pub coverage: Coverage,
    pub elapsed: Duration,
}

pub(crate) struct Board {
    pub tally: Tally,
    began: Instant,
    jobs: u32,
    known: Vec<Known>,
    /// The symptoms that some worker is shrinking.
    taken: Vec<Symptom>,
    /// Those that have been shrunk before, whatever came of it.
    seen: Vec<Symptom>,
    second_looks: Duration,
}

/// One shrunk failure.
struct Known {
    cause: usize,
    symptom: Symptom,
    ingredients: Ingredients,
    /// The time lost to its repeats: those with its calls in another order, and in the same.
    /// Another order may well show another fault, so it has a share of its own.
    wasted: [Duration; 2],
}

impl Known {
    fn account(&self, scenario: &Ingredients) -> usize {
        self.ingredients.are_in_order_in(scenario).into()
    }
}

impl Board {
    pub fn new(jobs: usize) -> Board {
        let (tally, known, taken, seen, second_looks) = Default::default();
        let jobs = jobs.try_into().unwrap_or(u32::MAX);
        Board { tally, began: Instant::now(), jobs, known, taken, seen, second_looks }
    }

    pub fn tally(&self) -> Tally {
        Tally { elapsed: self.began.elapsed(), shrinking: self.taken.len(), ..self.tally.clone() }
    }

    fn share(&self, one_in: u32) -> Duration {
        self.began.elapsed().saturating_mul(self.jobs) / one_in
    }

    /// Whether a scenario may well fail for a cause that has had its share of the time.
    pub fn should_skip(&self, scenario: &Ingredients) -> bool {
        let share = self.share(ONE_IN_FOR_REPEATS);
        let is_spent = |it: &Known| it.wasted[it.account(scenario)] > share;
        self.known.iter().any(|it| is_spent(it) && it.ingredients.are_in(scenario))
    }

    /// Whether a failure that took so long is worth shrinking. If so, its symptom is now taken.
    pub fn take(&mut self, symptom: Symptom, scenario: &Ingredients, cost: Duration) -> bool {
        let has_time = !self.seen.contains(&symptom)
            || self.second_looks < self.share(ONE_IN_FOR_SECOND_LOOKS);
        if let Some(place) = self.explaining(symptom, scenario) {
            let known = &mut self.known[place];
            known.wasted[known.account(scenario)] += cost;
        } else if has_time && !self.taken.contains(&symptom) {
            self.taken.push(symptom);
            return true;
        }
        self.tally.repeats += 1;
        false
    }

    /// Ends the shrinking that [`Board::take`] began.
    pub fn give_back(&mut self, symptom: Symptom, cost: Duration) {
        self.taken.retain(|&other| other != symptom);
        if self.seen.contains(&symptom) {
            self.second_looks += cost;
        } else {
            self.seen.push(symptom);
        }
    }

    /// The known pattern that accounts for this failure.
    fn explaining(&self, symptom: Symptom, scenario: &Ingredients) -> Option<usize> {
        self.known.iter().position(|it| it.symptom == symptom && it.ingredients.are_in(scenario))
    }

    /// The cause that a shrunk failure shares, if any.
    fn cause_of(&self, symptom: Symptom, shrunk: &Ingredients) -> Option<usize> {
        let is_akin = |it: &&Known| {
            !symptom.is_vague() || it.ingredients.are_in(shrunk) || shrunk.are_in(&it.ingredients)
        };
        self.known
            .iter()
            .filter(|it| it.symptom.resembles(symptom))
            .find(is_akin)
            .map(|it| it.cause)
    }

    /// Whether a shrunk failure has a new cause, or shows a known one in fewer calls.
    pub fn is_news(&self, symptom: Symptom, shrunk: &Ingredients) -> bool {
        let cause = self.cause_of(symptom, shrunk);
        self.known
            .iter()
            .filter(|it| Some(it.cause) == cause)
            .all(|it| shrunk.calls < it.ingredients.calls)
    }

    /// Enters a shrunk failure, and gives the number of its cause.
    pub fn enter(&mut self, symptom: Symptom, ingredients: Ingredients) -> usize {
        let cause = self.cause_of(symptom, &ingredients).unwrap_or(self.known.len());
        self.known.push(Known { cause, symptom, ingredients, wasted: Default::default() });
        cause
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tenure_model::Rule;

    const CRASH: Symptom = Symptom { rule: Rule::CallDoesNotCrash, disputed: false };
    const AGES: Duration = Duration::from_secs(1 << 20);

    fn calls(statements: &str) -> Ingredients {
        Ingredients::of(&tenure_scenario::parse(&format!("opencl 1.2; {statements}")).unwrap())
    }

    #[test]
    fn a_cause_is_avoided_once_it_has_had_its_time() {
        let (mut board, both) = (Board::new(1), calls("clFinish(NULL); clFlush(NULL)"));
        board.enter(CRASH, calls("clFlush(NULL)"));
        assert!(!board.should_skip(&both));
        assert!(!board.take(CRASH, &both, AGES));
        assert!(board.should_skip(&both) && !board.should_skip(&calls("clFinish(NULL)")));
    }

    #[test]
    fn another_order_of_the_same_calls_is_still_tried() {
        let forwards = calls("clFlush(NULL); clFinish(NULL)");
        let backwards = calls("clFinish(NULL); clFlush(NULL)");
        let mut board = Board::new(1);
        board.enter(CRASH, forwards.clone());
        board.take(CRASH, &forwards, AGES);
        assert!(board.should_skip(&forwards) && !board.should_skip(&backwards));
        board.take(CRASH, &backwards, AGES);
        assert!(board.should_skip(&backwards));
    }

    #[test]
    fn a_missing_callback_is_one_cause_whichever_rule_it_shows_under() {
        let (mut board, under) = (Board::new(1), |rule| Symptom { rule, ..CRASH });
        let more = || calls("clFlush(NULL); clFinish(NULL)");
        board.enter(under(Rule::FlushStartsCommands), calls("clFlush(NULL)"));
        assert!(!board.is_news(under(Rule::CallbackEventually), &more()));
        assert!(board.is_news(under(Rule::DestructorEventually), &more()));
    }

    #[test]
    fn a_new_symptom_is_shrunk_even_when_old_ones_have_used_their_time() {
        let (mut board, scenario) = (Board::new(1), calls("clFlush(NULL)"));
        for _ in 0..2 {
            assert!(board.take(CRASH, &scenario, Duration::ZERO));
            assert!(!board.take(CRASH, &scenario, Duration::ZERO), "it is taken");
            board.give_back(CRASH, AGES);
        }
        assert!(!board.take(CRASH, &scenario, Duration::ZERO));
        assert!(board.take(Symptom { rule: Rule::CallReturns, ..CRASH }, &scenario, AGES));
    }

    #[test]
    fn failures_share_a_cause_by_their_rule_unless_that_is_vague() {
        let shrunk = ["clFlush(NULL); clFinish(NULL)", "clRetainEvent(NULL)", "clFlush(NULL)"];
        let enter_all = |symptom| {
            let mut board = Board::new(1);
            shrunk.map(|it| (board.is_news(symptom, &calls(it)), board.enter(symptom, calls(it))))
        };
        assert_eq!(enter_all(CRASH), [(true, 0), (true, 1), (true, 0)]);
        let precise = Symptom { rule: Rule::NullIsRefused, ..CRASH };
        assert_eq!(enter_all(precise), [(true, 0), (true, 0), (false, 0)]);
    }
}
