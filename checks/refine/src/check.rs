//! Holds each execution against the judge and against the explorer's outcomes.

use crate::execution::{Execution, Halt};
use crate::{Bounds, Cause, Failure, Loom, Schedules, Shuttle, under_loom, under_shuttle};
use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use tenure_explore::{Cut, Limits, explore};
use tenure_judge::{Finding, Judge, Judgement, Record};
use tenure_model::{Party, Semantics};
use tenure_reference::Driver;
use tenure_runner::observe::{self, FIRST_RECORD};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::{Outcome, Watch};

/// A scenario, and the rules that a driver must keep in it.
pub struct Check {
    scenario: Arc<Scenario>,
    semantics: Semantics,
    watch: Watch,
    allowed: Option<BTreeSet<Outcome>>,
}

/// What a check that passed has seen.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub executions: usize,
    /// How many different traces they gave.
    pub traces: usize,
    pub outcomes: BTreeSet<Outcome>,
}

impl Check {
    /// `driver` has the driver's version, profiles and readings. The scenario's own are added.
    ///
    /// A rule that hangs on an open question binds the driver too, unless a reading lifts it.
    pub fn new(scenario: &Scenario, driver: Semantics) -> Check {
        Check {
            semantics: driver.with_profiles(&scenario.profiles).with_readings(&scenario.readings),
            watch: Watch::new(scenario, &[]),
            scenario: Arc::new(scenario.clone()),
            allowed: None,
        }
    }

    /// Also requires every outcome to be one that `tenure check` lists.
    pub fn comparing_outcomes(self, limits: &Limits) -> Result<Check, Cut> {
        let exploration = explore(&self.scenario, &self.semantics, &self.watch, limits);
        if let Some(cut) = exploration.cut {
            return Err(cut);
        }
        let allowed = exploration.outcomes.iter().map(|found| self.watch.visible(&found.outcome));
        Ok(Check { allowed: Some(allowed.collect()), ..self })
    }

    /// An outcome in the scenario's own words.
    pub fn describe(&self, outcome: &Outcome) -> String {
        self.watch.describe(outcome)
    }

    /// Runs every schedule within the bounds, with weak memory, on a new driver each.
    pub fn loom<D: Driver<Loom>>(
        &self,
        new_driver: impl Fn() -> Arc<D> + Send + Sync + 'static,
        bounds: Bounds,
    ) -> Result<Coverage, Box<Failure>> {
        self.examine(under_loom::search(self.scenario.clone(), new_driver, bounds))
    }

    /// Runs these schedules, on a new driver each.
    pub fn shuttle<D: Driver<Shuttle>>(
        &self,
        new_driver: impl Fn() -> Arc<D> + Send + Sync + 'static,
        schedules: Schedules,
    ) -> Result<Coverage, Box<Failure>> {
        self.examine(under_shuttle::search(self.scenario.clone(), new_driver, schedules))
    }

    fn examine(
        &self,
        executions: impl Iterator<Item = Execution>,
    ) -> Result<Coverage, Box<Failure>> {
        let mut coverage = Coverage::default();
        let (hasher, mut fingerprints) = (RandomState::new(), HashSet::new());
        for Execution { records, schedule, halt } in executions {
            coverage.executions += 1;
            // Most schedules differ only inside the driver, and judging is the larger cost.
            if !fingerprints.insert(hasher.hash_one(&records)) && halt.is_none() {
                continue;
            }
            coverage.traces += 1;
            let judgement = self.judge(&records);
            match self.outcome(&records, &judgement, halt) {
                Ok(outcome) => coverage.outcomes.insert(outcome),
                Err(cause) => {
                    let (findings, execution) = (judgement.findings, coverage.executions);
                    return Err(Box::new(Failure {
                        cause,
                        findings,
                        records,
                        execution,
                        schedule,
                    }));
                }
            };
        }
        Ok(coverage)
    }

    fn judge(&self, records: &[Record]) -> Judgement {
        let mut judge = Judge::new(self.semantics.clone());
        let mut lines = records.iter().zip(FIRST_RECORD..);
        let fed = lines.try_for_each(|(record, line)| judge.feed(line, record));
        let mut judgement = judge.finish();
        judgement.inconclusive = fed.err().or(judgement.inconclusive);
        judgement
    }

    fn outcome(
        &self,
        records: &[Record],
        judgement: &Judgement,
        halt: Option<Halt>,
    ) -> Result<Outcome, Cause> {
        let is_drivers = |found: &&Finding| found.rule.party() == Party::Driver;
        match (halt, judgement.findings.iter().find(is_drivers), &judgement.inconclusive) {
            (Some(Halt::Panic(message)), _, _) => return Err(Cause::Panic(message)),
            (_, Some(finding), _) => return Err(Cause::Rule(finding.rule)),
            (Some(Halt::Cut(reason)), _, _) => return Err(Cause::Cut(reason)),
            (_, _, Some(reason)) => return Err(Cause::Cut(reason.clone())),
            (None, None, None) => {}
        }
        let outcome = observe::outcome(&self.scenario, &self.watch, records, &judgement.findings);
        // A driver need not record all that the model knows of a completion.
        let explains = |allowed: &Outcome| self.watch.explains(allowed, &outcome);
        match &self.allowed {
            Some(allowed) if !allowed.contains(&outcome) && !allowed.iter().any(explains) => {
                Err(Cause::Outcome(self.describe(&outcome)))
            }
            _ => Ok(outcome),
        }
    }
}
