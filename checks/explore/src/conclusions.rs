//! Draws outcomes, claims' results and faults from the searches.

use crate::end::End;
use crate::readings::{Cover, agrees, shared_readings};
use crate::survey::{Effort, FaultKey, Survey, fault_key};
use crate::surveyor::Surveyor;
use crate::{Allowed, ClaimResult, ClaimStatus, Exploration, Fault, Witness};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use tenure_model::{Rule, Semantics};
use tenure_scenario::outcome::{Ending, Outcome, Watch};
use tenure_scenario::{Claim, Fact, Quantifier};

pub(crate) fn conclude(mut surveyor: Surveyor, semantics: &Semantics) -> Exploration {
    let (scenario, watch) = (surveyor.scenario, surveyor.watch);
    let cover = surveyor.cover(semantics);
    let decide_claim = |claim: &Claim| {
        let given = semantics.clone().with_readings(&claim.under);
        if agrees(semantics, &claim.under) {
            decide(claim, watch, &cover, &given)
        } else {
            // A claim about one reading stays about it when the user has chosen the other.
            decide(claim, watch, &surveyor.cover(&given), &given)
        }
    };
    let claims: Vec<ClaimResult> = scenario.claims.iter().map(decide_claim).collect();

    let unrefuted = scenario.claims.iter().zip(&claims);
    let unrefuted = unrefuted.filter(|(_, result)| result.status != ClaimStatus::Refuted);
    let unrefuted: Vec<&Claim> = unrefuted.map(|(claim, _)| claim).collect();
    let Effort { states, consulted, cut } = surveyor.effort;
    Exploration {
        outcomes: outcomes(&cover, semantics),
        faults: faults(&cover, semantics, &unrefuted),
        claims,
        states,
        cut,
        consulted,
    }
}

fn outcomes(cover: &Cover, given: &Semantics) -> Vec<Allowed> {
    let describe = |(outcome, occurrences): (&Outcome, Occurrences)| Allowed {
        outcome: outcome.clone(),
        disputed: occurrences.len() < cover.surveys.len(),
        readings: shared_readings(&surveys_of(&occurrences), given),
        witness: witness(&occurrences).expect("an outcome has been seen"),
    };
    occurrences_by_key(cover, |survey| &survey.outcomes).into_iter().map(describe).collect()
}

fn faults(cover: &Cover, given: &Semantics, claims: &[&Claim]) -> Vec<Fault> {
    let depends_on_a_reading =
        |rule: Rule| rule.question().is_some_and(|question| given.reading_of(question).is_none());
    // A misuse that one reading adds ends the run early, and so can hide a fault that is common
    // to all readings. The program is no better off for that.
    let ends_early = |survey: &Survey| survey.faults.keys().any(|key| depends_on_a_reading(key.0));

    let describe = |(key, occurrences): (&FaultKey, Occurrences)| {
        let is_free_of_it =
            |survey: &Survey| !survey.faults.contains_key(key) && !ends_early(survey);
        let disputed = depends_on_a_reading(key.0) || cover.surveys.iter().any(is_free_of_it);
        let (survey, end) = shortest(&occurrences).expect("a fault has been seen");
        let breach = end.breaches.iter().find(|&breach| fault_key(breach) == *key);
        let is_announced = |&(survey, end): &(&Survey, &End)| {
            let applies = |claim: &&&Claim| agrees(&survey.semantics, &claim.under);
            claims.iter().filter(applies).any(|claim| announces(claim, key.0, &end.outcome.ending))
        };
        let mut readings = shared_readings(&surveys_of(&occurrences), given);
        readings.retain(|_| disputed);
        let assumed = survey
            .semantics
            .readings()
            .iter()
            .filter(|reading| !given.readings().contains(reading));
        let own = key.0.question().filter(|&question| given.reading_of(question).is_none());
        let question =
            own.or(readings.iter().chain(assumed).map(|reading| reading.question).next());
        Fault {
            question: question.filter(|_| disputed),
            breach: breach.expect("a fault's run breaks its rule").clone(),
            disputed,
            readings,
            claimed: occurrences.iter().any(is_announced),
            witness: end.witness(&survey.semantics),
        }
    };
    occurrences_by_key(cover, |survey| &survey.faults).into_iter().map(describe).collect()
}

/// Whether the claim says that a run breaks `rule`, or ends in the way that breaking it does.
fn announces(claim: &Claim, rule: Rule, ending: &Ending) -> bool {
    let names_it = |fact: &Fact| match *fact {
        Fact::Misuse(Some(named)) => named == rule,
        _ => ending.is_named_by(fact),
    };
    claim.quantifier != Quantifier::Never
        && claim.conjuncts.iter().any(|conjunct| !conjunct.negated && names_it(&conjunct.fact))
}

fn decide(claim: &Claim, watch: &Watch, cover: &Cover, given: &Semantics) -> ClaimResult {
    // One run of this truth refutes an `always` or a `never`, and proves a `sometimes`.
    let decisive = claim.quantifier != Quantifier::Always;
    let (if_found, if_absent) = match claim.quantifier {
        Quantifier::Sometimes => (ClaimStatus::Holds, ClaimStatus::Refuted),
        Quantifier::Always | Quantifier::Never => (ClaimStatus::Refuted, ClaimStatus::Holds),
    };
    let (mut found, mut undefined, mut holding) = (Vec::new(), Vec::new(), Vec::new());
    let mut statuses = Vec::new();
    for survey in cover.surveys.iter().filter(|survey| agrees(&survey.semantics, &claim.under)) {
        let runs = |truth: Option<bool>| -> Occurrences {
            let ends = survey.outcomes.values();
            let ends = ends.filter(|end| watch.holds(claim, &end.outcome) == truth);
            ends.map(|end| (survey, &**end)).collect()
        };
        let (decisive_runs, undefined_runs) = (runs(Some(decisive)), runs(None));
        let status = if !decisive_runs.is_empty() {
            if_found
        } else if !cover.is_complete {
            ClaimStatus::Unknown
        } else if !undefined_runs.is_empty() {
            ClaimStatus::Disputed
        } else {
            if_absent
        };
        found.extend(decisive_runs);
        undefined.extend(undefined_runs);
        holding.extend((status == ClaimStatus::Holds).then_some(survey));
        statuses.push(status);
    }

    statuses.dedup();
    let status = if let [unanimous] = statuses[..] { unanimous } else { ClaimStatus::Disputed };
    let is_disputed = status == ClaimStatus::Disputed;
    ClaimResult {
        status,
        needs: if is_disputed { shared_readings(&holding, given) } else { Vec::new() },
        witness: witness(&found).or_else(|| witness(&undefined).filter(|_| is_disputed)),
    }
}

/// Runs that have something in common, each with the survey that found it.
type Occurrences<'a> = Vec<(&'a Survey, &'a End)>;

fn occurrences_by_key<'a, K: Ord>(
    cover: &'a Cover,
    table: fn(&Survey) -> &BTreeMap<K, Arc<End>>,
) -> Vec<(&'a K, Occurrences<'a>)> {
    let keys: BTreeSet<&K> = cover.surveys.iter().flat_map(|survey| table(survey).keys()).collect();
    let occurrences = |key| {
        cover
            .surveys
            .iter()
            .filter_map(|survey| Some((survey, &**table(survey).get(key)?)))
            .collect()
    };
    keys.into_iter().map(|key| (key, occurrences(key))).collect()
}

fn surveys_of<'a>(occurrences: &Occurrences<'a>) -> Vec<&'a Survey> {
    occurrences.iter().map(|&(survey, _)| survey).collect()
}

fn shortest<'a>(occurrences: &Occurrences<'a>) -> Option<(&'a Survey, &'a End)> {
    occurrences.iter().copied().min_by_key(|(_, end)| end.past.trail.length())
}

fn witness(occurrences: &Occurrences) -> Option<Witness> {
    shortest(occurrences).map(|(survey, end)| end.witness(&survey.semantics))
}
