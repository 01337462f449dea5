//! What the model says about a scenario, to set beside what a driver does with it.

use crate::schema::{Finding, OutcomeResult};
use std::collections::BTreeMap;
use tenure_explore::{ClaimStatus, Exploration, Explorer, Fault, Monitor};
use tenure_model::{Party, Reading, Semantics};
use tenure_runner::observe;
use tenure_scenario::outcome::{Outcome, Watch};
use tenure_scenario::{Claim, Quantifier, Scenario, parse_observation};

pub struct Expectation<'a> {
    scenario: &'a Scenario,
    semantics: Semantics,
    pub watch: Watch,
    exploration: Exploration,
    /// The allowed outcomes as a trace would show them, and the readings that each needs.
    needs: BTreeMap<Outcome, Vec<Reading>>,
}

impl<'a> Expectation<'a> {
    /// The judge needs no exploration, so a scenario that is too large for one still replays.
    pub fn new(subject: &str, scenario: &'a Scenario, semantics: Semantics) -> Expectation<'a> {
        // The model never crashes, so this adds no outcome of its own.
        let crash = parse_observation(scenario, "crash").expect("it names nothing");
        let watch = Watch::new(scenario, &[crash]);
        let monitor = Monitor::interrupted_by(crate::interrupt::flag());
        let explorer = Explorer::modest().with_monitor(&monitor);
        let search = || explorer.explore(scenario, &semantics, &watch);
        let mut exploration = crate::progress::during(subject, &monitor, search);
        // Their schedules are dropped, or they would count against the memory of later searches.
        let mut needs = BTreeMap::new();
        for allowed in std::mem::take(&mut exploration.outcomes) {
            // Outcomes that look alike in a trace need only what all of them need.
            let outcome = watch.visible(&allowed.outcome);
            let readings: &mut Vec<_> = needs.entry(outcome).or_insert(allowed.readings.clone());
            readings.retain(|reading| allowed.readings.contains(reading));
        }
        Expectation { scenario, semantics, watch, exploration, needs }
    }

    /// Why some allowed outcomes may be missing.
    pub fn gap(&self) -> Option<String> {
        self.exploration.cut.as_ref().map(ToString::to_string)
    }

    /// The allowed outcomes as a trace would show them, each with how often it was `seen`.
    pub fn outcomes(&self, seen: &BTreeMap<Outcome, usize>) -> Vec<OutcomeResult> {
        let needs = &self.needs;
        // One with something unrecorded is not the model's own, and is listed as it was seen.
        let others = seen.keys().filter(|outcome| !needs.contains_key(outcome));
        let describe = |outcome: &Outcome| OutcomeResult {
            outcome: self.watch.describe(outcome),
            readings: needs.get(outcome).into_iter().flatten().map(ToString::to_string).collect(),
            count: Some(seen.get(outcome).copied().unwrap_or(0)),
            in_model: Some(
                needs.contains_key(outcome)
                    || needs.keys().any(|allowed| self.watch.explains(allowed, outcome)),
            ),
        };
        needs.keys().chain(others).map(describe).collect()
    }

    /// Whether the scenario's claims announce this fault.
    pub fn is_claimed(&self, found: &tenure_judge::Finding) -> bool {
        let rule = found.rule;
        if let Some(fault) = self.exploration.faults.iter().find(|fault| fault.breach.rule == rule)
        {
            return fault.claimed;
        }
        // The search did not get that far, so the claims are taken at their word.
        let ending = observe::ending(&[found]);
        let affirmed = self.scenario.claims.iter().filter(|c| c.quantifier != Quantifier::Never);
        rule.party() == Party::Application
            && (affirmed.flat_map(|claim| &claim.conjuncts))
                .any(|conjunct| !conjunct.negated && ending.is_named_by(&conjunct.fact))
    }

    /// The faults that no claim announces. They count even if a driver's schedule hides them.
    pub fn unclaimed_faults(&self) -> impl Iterator<Item = Finding> {
        let finding = |Fault { breach, question, .. }: &Fault| {
            let name = |id| self.scenario.name_of(id);
            let seen =
                format!("on a schedule that these runs did not take, {}", breach.seen(&name));
            let call = breach.call.map(|(_, function)| function);
            let site = self.scenario.site_of(breach.call.map_or(breach.about, |(id, _)| id));
            Finding {
                line: site.map(|site| site.line),
                ..Finding::new(breach.rule, *question, call, seen, breach.allowed(&name))
            }
        };
        self.exploration.faults.iter().filter(|fault| !fault.claimed).map(finding)
    }

    /// A claim that is true in the model and that this outcome tells against.
    pub fn contradicted_by(&self, outcome: &Outcome) -> Option<&Claim> {
        let results = self.scenario.claims.iter().zip(&self.exploration.claims);
        let mut true_claims = results.filter(|(_, result)| result.status == ClaimStatus::Holds);
        true_claims.find(|(claim, _)| self.contradicts(claim, outcome)).map(|(claim, _)| claim)
    }

    /// What a driver's outcomes make of a claim.
    pub fn result_of(&self, claim: &Claim, seen: &BTreeMap<Outcome, usize>) -> &'static str {
        let truths: Vec<_> = seen.keys().map(|outcome| self.watch.holds(claim, outcome)).collect();
        let is_decided = self.applies(claim) && !truths.is_empty() && !truths.contains(&None);
        match claim.quantifier {
            Quantifier::Sometimes if truths.contains(&Some(true)) => "seen",
            Quantifier::Sometimes if is_decided => "unseen",
            _ if seen.keys().any(|outcome| self.contradicts(claim, outcome)) => "broken",
            _ if is_decided => "holds",
            _ => "unknown",
        }
    }

    fn applies(&self, claim: &Claim) -> bool {
        claim.under.iter().all(|reading| self.semantics.readings().contains(reading))
    }

    fn contradicts(&self, claim: &Claim, outcome: &Outcome) -> bool {
        self.applies(claim)
            && matches!(
                (claim.quantifier, self.watch.holds(claim, outcome)),
                (Quantifier::Always, Some(false)) | (Quantifier::Never, Some(true))
            )
    }
}
