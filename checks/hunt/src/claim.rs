//! Finds a claim that is true in the model and false of a failed run.

use crate::cause::first_fault;
use crate::legality::explorer;
use crate::naming;
use crate::shrink::reparse;
use std::collections::BTreeSet;
use std::time::Instant;
use tenure_drivers::Run;
use tenure_explore::ClaimStatus;
use tenure_model::{Basis, Question, Reading, Rule, Semantics};
use tenure_runner::observe;
use tenure_scenario::outcome::{Outcome, Watch};
use tenure_scenario::{Claim, Fact, Quantifier, Role, Scenario, Subject};

/// Enough outcomes to suggest claims. Each is then checked in a search of its own.
const SURVEY: usize = 10_000;
const PROOF: usize = 60_000;

/// The scenario with such a claim if there is one, and the lowest version in which that holds.
///
/// `site` is the call that the run's finding names. The sites keep their numbers.
pub(crate) fn attach(
    scenario: &Scenario,
    run: &Run,
    site: Option<usize>,
    semantics: &Semantics,
    deadline: Instant,
) -> Scenario {
    let rule = first_fault(run).map(|found| found.rule);
    with_claim(scenario, run, rule, site, semantics, deadline)
}

/// The scenario with a claim that is true in the model and false of the run, if one is found in
/// time. It prefers one about the call at `site`, where the run has broken `rule`.
///
/// The scenario must have no claims yet. Its sites keep their numbers.
pub fn with_claim(
    scenario: &Scenario,
    run: &Run,
    rule: Option<Rule>,
    site: Option<usize>,
    semantics: &Semantics,
    deadline: Instant,
) -> Scenario {
    let mut scenario = scenario.clone();
    scenario.readings = semantics.readings().to_vec();
    match rule.map(|rule| rule.basis()) {
        Some(Basis::Promised(profile)) => scenario.profiles = vec![profile],
        Some(Basis::Disputed(question)) if semantics.reading_of(question).is_none() => {
            scenario.readings.push(Reading { question, strict: true });
        }
        _ => {}
    }
    // A driver may give up on its context after a failure, and then no claim at all is true.
    let mut despite_failure = scenario.clone();
    despite_failure.readings.push(Reading { question: Question::FailureScope, strict: true });
    let is_open = Question::FailureScope.concerns(scenario.version.api())
        && scenario.semantics().reading_of(Question::FailureScope).is_none();

    let variants = [Some(&scenario), is_open.then_some(&despite_failure)];
    let watches: [fn(&Scenario) -> Watch; 2] = [Watch::of_results, Watch::of_everything];
    let attempts = watches
        .into_iter()
        .flat_map(|watch| variants.into_iter().flatten().map(move |variant| (variant, watch)));
    let mut claimed = attempts.filter_map(|(scenario, watch)| {
        let claims = Evidence::gather(scenario, watch, run, site, deadline).claims();
        claims.into_iter().find_map(|claim| proven(&labelled(scenario, claim)?, deadline))
    });
    claimed.next().or_else(|| reparse(&scenario)).unwrap_or(scenario.clone())
}

/// A failed run beside the model's runs.
struct Evidence<'a> {
    scenario: &'a Scenario,
    watch: Watch,
    seen: Outcome,
    allowed: Vec<Outcome>,
    site: Option<usize>,
}

impl<'a> Evidence<'a> {
    fn gather(
        scenario: &'a Scenario,
        watch_of: fn(&Scenario) -> Watch,
        run: &Run,
        site: Option<usize>,
        deadline: Instant,
    ) -> Self {
        let outcome = |watch: &Watch| observe::outcome(scenario, watch, &run.records, &[]);
        // The model tells a value from others only if a claim names it.
        let mut naming_values = scenario.clone();
        let first = watch_of(scenario);
        naming_values.claims = first.testimony(&outcome(&first));
        let watch = watch_of(&naming_values);
        let allowed =
            explorer(SURVEY, deadline).explore(scenario, &scenario.semantics(), &watch).outcomes;
        let allowed = allowed.into_iter().map(|allowed| allowed.outcome).collect();
        Evidence { scenario, seen: outcome(&watch), watch, allowed, site }
    }

    /// The likeliest claims, the simplest first.
    fn claims(&self) -> Vec<Claim> {
        let is =
            |truth, fact: &Claim, outcome: &Outcome| self.watch.holds(fact, outcome) == Some(truth);
        let mut texts = BTreeSet::new();
        let mut missed: Vec<Claim> =
            self.allowed.iter().flat_map(|outcome| self.watch.testimony(outcome)).collect();
        missed.retain(|fact| is(false, fact, &self.seen) && texts.insert(fact.text.clone()));
        missed.sort_by_key(|fact| self.distance(fact));
        let mut shown = self.watch.testimony(&self.seen);
        shown.extend(missed.iter().cloned().map(negated));
        shown.sort_by_key(|fact| self.distance(fact));

        let crash = shown
            .iter()
            .filter(|fact| fact.conjuncts[0].fact == Fact::Crash && !fact.conjuncts[0].negated);
        let certain =
            missed.iter().filter(|fact| self.allowed.iter().all(|outcome| is(true, fact, outcome)));
        let mut claims: Vec<Claim> = crash
            .cloned()
            .map(negated)
            .chain(certain.take(2).cloned())
            .map(|fact| self.always(fact))
            .collect();
        claims.extend(
            self.ruling_out(&shown)
                .map(|facts| Claim::joining(self.scenario, Quantifier::Never, &facts)),
        );
        // One about a mere consequence is a last resort.
        claims.sort_by_key(|claim| self.distance(claim));
        claims
    }

    fn always(&self, fact: Claim) -> Claim {
        match fact.conjuncts[0].negated {
            true => Claim::joining(self.scenario, Quantifier::Never, &[&negated(fact)]),
            false => Claim::joining(self.scenario, Quantifier::Always, &[&fact]),
        }
    }

    /// A few of the facts, which no allowed run has together.
    fn ruling_out<'f>(&self, facts: &'f [Claim]) -> Option<Vec<&'f Claim>> {
        let excludes =
            |fact: &Claim, outcome: &Outcome| self.watch.holds(fact, outcome) == Some(false);
        let (mut left, mut chosen): (Vec<&Outcome>, Vec<&Claim>) =
            (self.allowed.iter().collect(), Vec::new());
        while !left.is_empty() {
            let survivors =
                |fact: &&Claim| left.iter().filter(|outcome| !excludes(fact, outcome)).count();
            let best =
                facts.iter().min_by_key(survivors).filter(|best| survivors(best) < left.len())?;
            left.retain(|outcome| !excludes(best, outcome));
            chosen.push(best);
        }
        (!chosen.is_empty()).then_some(chosen)
    }

    /// 0 for a claim about a crash, 1 for one about the finding's call or its callback, else 2.
    fn distance(&self, claim: &Claim) -> usize {
        let site = |subject| match subject {
            Subject::Call(site) => Some(site),
            Subject::Routine(routine) => match self.scenario.routines[routine].role {
                Role::Callback { site } => Some(site),
                _ => None,
            },
            _ => None,
        };
        let distance = |fact: Fact| match fact {
            Fact::Crash => 0,
            _ if fact.subjects().any(|subject| site(subject) == self.site) => 1,
            _ => 2,
        };
        claim.conjuncts.iter().map(|conjunct| distance(conjunct.fact)).min().unwrap_or(2)
    }
}

fn negated(mut fact: Claim) -> Claim {
    fact.conjuncts[0].negated ^= true;
    fact
}

/// The scenario with the claim, and a label on each call that it needs one for.
fn labelled(scenario: &Scenario, claim: Claim) -> Option<Scenario> {
    let mut scenario = scenario.clone();
    let needs_label = |fact: Fact| {
        let sites = &scenario.sites;
        fact.subjects().filter_map(move |subject| match subject {
            // An operation's name stands for its completion, except before `returns`.
            Subject::Call(site) if sites[site].result.or(sites[site].event).is_none() => Some(site),
            Subject::Call(site)
                if sites[site].callback.is_some() && matches!(fact, Fact::Before(..)) =>
            {
                Some(site)
            }
            _ => None,
        })
    };
    let sites: BTreeSet<usize> =
        claim.conjuncts.iter().flat_map(|conjunct| needs_label(conjunct.fact)).collect();
    let labels = naming::labels(&Vec::from_iter(sites.iter().map(|&site| &scenario.sites[site])));
    for (site, label) in sites.into_iter().zip(labels) {
        scenario.sites[site].label = Some(label);
    }
    scenario.claims = vec![claim];
    reparse(&scenario)
}

/// The scenario in the lowest version in which its claim holds, if it does in its own.
fn proven(scenario: &Scenario, deadline: Instant) -> Option<Scenario> {
    let holds = |scenario: &Scenario| {
        let found = explorer(PROOF, deadline).explore(
            scenario,
            &scenario.semantics(),
            &Watch::new(scenario, &[]),
        );
        found.claims[0].status == ClaimStatus::Holds && found.faults.is_empty()
    };
    holds(scenario).then_some(())?;
    // Types of endpoint are not older or newer.
    let older = tenure_model::Version::ALL
        .iter()
        .filter(|&&version| version < scenario.version && version.api() == scenario.version.api());
    let in_version = |&version| {
        let mut older = scenario.clone();
        older.version = version;
        reparse(&older).filter(holds)
    };
    older.filter_map(in_version).next().or(Some(scenario.clone()))
}
