//! Searches one scenario by each method, with and without reductions.

use std::collections::BTreeSet;
use tenure_explore::{Cut, Deed, Exploration, Explorer, Limits, Method, Witness};
use tenure_model::{Party, Stance, State, Step};
use tenure_scenario::outcome::Watch;
use tenure_scenario::{Scenario, Subject};

/// The direct search is this many times slower for each state.
const SLOWNESS: usize = 40;

#[derive(Debug, Default)]
pub struct Tally {
    scenarios: usize,
    /// Those that have been searched to the end without reductions.
    complete: usize,
    reduced_states: usize,
    unreduced_states: usize,
}

impl Tally {
    /// A comparison of searches that were cut short, or that reduced nothing, shows little.
    pub fn check(&self) {
        println!("{self:?}");
        assert!(2 * self.complete >= self.scenarios, "{self:?}");
        assert!(2 * self.reduced_states < self.unreduced_states, "{self:?}");
    }
}

pub fn compare(
    scenario: &Scenario,
    watch: &Watch,
    max_states: usize,
    tally: &mut Tally,
) -> Result<(), String> {
    let search = |reduces, method, max_states| {
        let explorer = Explorer::new(Limits { max_states, max_memory: usize::MAX });
        let explorer = explorer.reducing(reduces).with_method(method);
        explorer.with_jobs(2.try_into().unwrap()).explore(scenario, &scenario.semantics(), watch)
    };
    let direct_limit = (max_states / SLOWNESS).min(50_000);
    let searches = [
        ("tabled and reduced", search(true, Method::Tabled, max_states)),
        ("tabled", search(false, Method::Tabled, max_states)),
        ("with invisible steps", search(true, Method::Direct, direct_limit)),
        ("with coarse steps", search(true, Method::Shortest, direct_limit)),
        ("direct", search(false, Method::Shortest, direct_limit)),
    ];
    let [reduced, full, _, _, direct] = searches.each_ref().map(|(_, found)| found);

    agree(&searches, watch)?;
    if direct.cut.is_none() && direct.states != full.states {
        return Err(format!("{} states by table, but {} directly", full.states, direct.states));
    }
    let faults = reduced.faults.iter().map(|fault| (&fault.witness, Some(fault.breach.rule)));
    for (witness, rule) in
        reduced.outcomes.iter().map(|allowed| (&allowed.witness, None)).chain(faults)
    {
        let misuses = replay(scenario, watch, witness)?;
        if !misuses.is_empty() && rule.is_some_and(|rule| !misuses.contains(&rule)) {
            return Err(format!("a witness of {rule:?} breaks {misuses:?}"));
        }
    }

    tally.scenarios += 1;
    if full.cut.is_none() {
        tally.complete += 1;
        tally.reduced_states += reduced.states;
        tally.unreduced_states += full.states;
    }
    Ok(())
}

/// Compares a search with invisible steps and symmetry against one without, and gives whether both
/// came to their ends.
pub fn compare_shortcuts(
    scenario: &Scenario,
    watch: &Watch,
    max_states: usize,
) -> Result<bool, String> {
    let search = |method| {
        let explorer = Explorer::new(Limits { max_states, max_memory: usize::MAX });
        explorer.with_method(method).explore(scenario, &scenario.semantics(), watch)
    };
    let searches =
        [("with shortcuts", search(Method::Direct)), ("without", search(Method::Shortest))];
    agree(&searches, watch)?;
    Ok(searches.iter().all(|(_, found)| found.cut.is_none()))
}

fn agree(searches: &[(&str, Exploration)], watch: &Watch) -> Result<(), String> {
    for (name, found) in searches {
        if let Some(cut @ Cut::Stuck(_)) = &found.cut {
            return Err(format!("{name}: {cut}"));
        }
        // Even a search that is cut short must find nothing that a complete one lacks.
        for (other_name, other) in searches.iter().filter(|(_, other)| other.cut.is_none()) {
            let [found, other] =
                [found, other].map(|search| answers(search, watch, found.cut.is_none()));
            if let Some(extra) = found.difference(&other).next() {
                return Err(format!("`{name}` has what `{other_name}` lacks: {extra}"));
            }
        }
    }
    Ok(())
}

/// Only a complete search can say what depends on a reading, and whether claims hold.
fn answers(found: &Exploration, watch: &Watch, in_full: bool) -> BTreeSet<String> {
    let outcomes = found.outcomes.iter();
    let outcomes = outcomes
        .map(|allowed| (watch.describe(&allowed.outcome), allowed.disputed, &allowed.readings));
    let faults = found.faults.iter().map(|fault| {
        (
            format!("{:?}", (fault.breach.rule, fault.breach.about, fault.breach.call)),
            fault.disputed,
            &fault.readings,
        )
    });
    let findings = outcomes.chain(faults).map(|(what, is_disputed, readings)| {
        if in_full { format!("{what} {is_disputed} {readings:?}") } else { what }
    });
    let claims = found.claims.iter().enumerate().filter(|_| in_full);
    findings
        .chain(
            claims.map(|(index, claim)| {
                format!("claim {index}: {:?} {:?}", claim.status, claim.needs)
            }),
        )
        .collect()
}

/// Takes a witness's steps, which must all be allowed, and gives the application's breaches.
fn replay(
    scenario: &Scenario,
    watch: &Watch,
    witness: &Witness,
) -> Result<Vec<tenure_model::Rule>, String> {
    let (mut state, semantics) =
        (State::default(), scenario.semantics().with_readings(&witness.readings));
    let mut broken = Vec::new();
    for one in witness.moves() {
        let Deed::Model(step) = &one.deed else { continue };
        let breaches = state.step(&semantics, step).breaches;
        broken.extend(
            breaches
                .iter()
                .filter(|breach| breach.stance == Stance::Binding)
                .map(|breach| breach.rule),
        );
        if let Step::TakeEffect(call) = *step {
            let made = scenario.site_of(call).unwrap().call.product().into_iter().chain([call]);
            made.filter(|&object| watch.sees(Subject::Deletion(object)))
                .for_each(|object| state.watch(object));
        }
    }
    match broken.iter().find(|rule| rule.party() == Party::Driver) {
        Some(rule) => Err(format!("a witness breaks {rule}: {:?}", witness.moves())),
        None => Ok(broken),
    }
}
