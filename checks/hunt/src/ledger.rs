//! All that a hunt's workers share, and the entries that they make in it.

use crate::backlog::{Backlog, Turn};
use crate::case::Case;
use crate::observe::Observation;
use crate::pattern::Pattern;
use crate::stream::{Draw, Generated, Stream};
use crate::triage::{Need, Standing, Triage};
use crate::{Cause, Event, Plan, Tally};
use std::time::Duration;
use tenure_drivers::{Probed, Run};
use tenure_model::{Function, Party};

/// The patience of a first try. A failure is then confirmed with the full patience.
const FIRST_PATIENCE: Duration = Duration::from_millis(100);

pub(crate) struct Ledger {
    pub stream: Stream,
    pub triage: Triage,
    pub backlog: Backlog,
    /// It grows whenever the driver turns out to have been only slow.
    pub patience: Duration,
    full_patience: Duration,
    is_strict: bool,
    /// The time of a case counts as shrinking until it is known what the case was.
    tally: Tally,
}

impl Ledger {
    pub fn new(on: &Probed, plan: &Plan) -> Ledger {
        Ledger {
            stream: Stream::new(on, plan),
            triage: Triage::new(&plan.expected),
            backlog: Backlog::default(),
            patience: FIRST_PATIENCE.min(plan.options.patience),
            full_patience: plan.options.patience,
            is_strict: plan.strict,
            tally: Tally::default(),
        }
    }

    /// As it would be if the hunt ended now.
    pub fn tally(&self) -> Tally {
        let mut tally = self.tally.clone();
        tally.situations = self.stream.aims.coverage();
        tally.shrinking = self.backlog.unexplained().count();
        for case in self.backlog.waiting().filter(|case| self.counts(case)) {
            match self.triage.cause_of(&case.fingerprint) {
                Some(_) => tally.repeats += 1,
                None => tally.unexamined += 1,
            }
        }
        tally
    }

    pub fn has_run(&self) -> bool {
        self.tally.scenarios > 0
    }

    fn counts(&self, case: &Case) -> bool {
        self.is_strict || !case.signature.symptom.disputed
    }

    /// The faults that have been reported, or look as if they will be.
    pub fn prospects(&self) -> usize {
        let open = self.backlog.unexplained();
        self.triage.reported()
            + open.filter(|open| self.is_strict || !open.symptom.disputed).count()
    }

    pub fn draw(&mut self) -> Option<Draw> {
        self.stream.draw(&self.tally.coverage)
    }

    pub fn admits(&mut self, scenario: &Pattern, is_novel: bool, time: Duration) -> bool {
        let is_admitted = self.triage.admits(scenario, is_novel, time);
        self.tally.skipped += u64::from(!is_admitted);
        is_admitted
    }

    /// If the driver refused a call, the reason begins with the function's name.
    pub fn note_unsupported(&mut self, reason: &str) -> Option<Case> {
        self.stream.aims.note_refusal(Function::from_name(reason.split(' ').next()?)?);
        None
    }

    pub fn note_error(&mut self, reason: String) -> Option<Case> {
        self.tally.scenarios += 1;
        *self.tally.inconclusive.entry(reason).or_default() += 1;
        None
    }

    pub fn enter_run(&mut self, generated: &Generated, run: &Run, observation: &Observation) {
        // The scenario is legal, so a misuse must come of something that the driver did.
        let first = run.judgement.findings.first();
        let misuse = first.filter(|found| found.rule.party() == Party::Application);
        let misuse = misuse.map(|found| format!("the run ended in {}", found.rule));
        self.tally.scenarios += 1;
        match run.judgement.inconclusive.clone().or(misuse) {
            Some(reason) => *self.tally.inconclusive.entry(reason).or_default() += 1,
            None => {
                self.stream.enter(generated, observation, &self.tally.coverage);
                self.tally.coverage.add(generated.exercises);
            }
        }
    }

    /// Enters the time of one generated scenario, and its failure if it had one.
    pub fn enter_search(&mut self, case: Option<Case>, cost: Duration) {
        let is_known =
            case.as_ref().is_some_and(|case| self.triage.charge(&case.fingerprint, cost));
        *(if is_known { &mut self.tally.time.known } else { &mut self.tally.time.finding }) += cost;
        case.into_iter().for_each(|case| self.file(case));
    }

    /// Takes back a case that has had a turn of this length.
    pub fn give_back(&mut self, mut case: Case, turn: &Turn, cost: Duration) {
        case.spent += cost;
        self.end_turn(turn, cost);
        self.file(case);
    }

    fn end_turn(&mut self, turn: &Turn, cost: Duration) {
        self.tally.time.shrinking += cost;
        self.backlog.end(turn, cost);
    }

    fn file(&mut self, case: Case) {
        match need(&self.triage, &case) {
            Need::Nothing => self.enter_repeat(&case),
            need => {
                // Smaller ones like it are waiting.
                if let Some(surplus) = self.backlog.add(case, need) {
                    self.enter_repeat(&surplus);
                }
            }
        }
    }

    fn enter_repeat(&mut self, case: &Case) {
        self.tally.repeats += u64::from(self.counts(case));
        self.tally.time.shrinking -= case.spent;
        self.tally.time.known += case.spent;
    }

    /// Whether a case is worth confirming.
    pub fn is_news(&self, case: &Case) -> bool {
        self.counts(case) && self.triage.is_news(&case.fingerprint)
    }

    /// Closes one that is not.
    pub fn dismiss(&mut self, case: Case, turn: &Turn) {
        self.end_turn(turn, Duration::ZERO);
        self.enter_repeat(&case);
        let is_minimal = case.is_minimal();
        self.triage.enter(case.fingerprint, is_minimal, Standing::Ignored);
        self.close_explained(turn);
    }

    /// Closes a case that did not come again. It had taken `earlier` before this turn.
    pub fn enter_miss(&mut self, turn: &Turn, earlier: Duration, cost: Duration, was_a_wait: bool) {
        self.end_turn(turn, cost);
        self.backlog.close(turn, false);
        self.tally.unconfirmed += 1;
        self.tally.time.shrinking -= earlier + cost;
        self.tally.time.unconfirmed += earlier + cost;
        self.patience = self.full_patience.min(self.patience * (1 + u32::from(was_a_wait)));
    }

    /// Closes a confirmed case. Another worker may have found its cause meanwhile.
    pub fn enter_cause(
        &mut self,
        cause: Cause,
        turn: &Turn,
        earlier: Duration,
        cost: Duration,
    ) -> Option<Event> {
        self.end_turn(turn, cost);
        let fingerprint = cause.fingerprint();
        let (is_new, is_news) =
            (self.triage.cause_of(&fingerprint).is_none(), self.triage.is_news(&fingerprint));
        let (number, standing) =
            self.triage.enter(fingerprint, cause.is_minimal, Standing::Reported);
        if !is_new {
            self.tally.repeats += 1;
            self.tally.time.shrinking -= earlier + cost;
            self.tally.time.known += earlier + cost;
        }
        self.close_explained(turn);
        let event = if standing == Standing::Reported { Event::Found } else { Event::Expected };
        is_news.then(|| event(number, Box::new(cause)))
    }

    fn close_explained(&mut self, turn: &Turn) {
        self.backlog.close(turn, true);
        for case in self.backlog.review(|case| need(&self.triage, case)) {
            self.enter_repeat(&case);
        }
    }
}

fn need(triage: &Triage, case: &Case) -> Need {
    triage.need(&case.fingerprint, case.is_costly())
}
