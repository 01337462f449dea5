//! One run, chosen at random.

use crate::end::End;
use crate::plan::{Evidence, Plan};
use crate::stepper::Stepper;
use crate::{Cut, Witness};
use tenure_model::{Breach, Party, RuleSet, Semantics};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// A complete run that depends only on the arguments. Any run that the model allows can come up.
///
/// The run may rely on the lenient reading of any question that `semantics` leaves open.
///
/// # Errors
///
/// [`Cut::Stuck`], if the run comes upon a bug in the model.
pub fn walk(
    scenario: &Scenario,
    semantics: &Semantics,
    watch: &Watch,
    seed: u64,
) -> Result<Witness, Cut> {
    let stepper = Stepper::new(scenario, semantics, watch, Default::default());
    random_run(&stepper, seed).map(|(end, _)| end.witness(semantics))
}

/// What one random run shows of a scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rehearsal {
    /// The rules that had a say in it.
    pub consulted: RuleSet,
    /// The misuse, leaks or deadlock with which it ended.
    pub faults: Vec<Breach>,
    /// Whether the application did something that a reading which was left open forbids.
    pub is_doubtful: bool,
}

/// Like [`walk`], but quicker: it takes the coarser steps that [`explore`](crate::explore) does.
///
/// # Errors
///
/// [`Cut::Stuck`], if the run comes upon a bug in the model.
pub fn rehearse(scenario: &Scenario, semantics: &Semantics, seed: u64) -> Result<Rehearsal, Cut> {
    let watch = Watch::of_endings(scenario);
    let plan = Plan::of(scenario, semantics, &watch, &Evidence::default()).without_shortcuts();
    let (end, consulted) =
        random_run(&Stepper::new(scenario, semantics, &watch, plan.into()), seed)?;
    let is_doubtful = end.past.disputes.iter().any(|rule| rule.party() == Party::Application);
    Ok(Rehearsal { consulted, faults: end.breaches, is_doubtful })
}

fn random_run(stepper: &Stepper, seed: u64) -> Result<(End, RuleSet), Cut> {
    let mut consulted = RuleSet::default();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut world = stepper.start();
    loop {
        let mut found = stepper.expand(&world);
        consulted |= found.consulted;
        if let Some(cut) = found.cut {
            return Err(cut);
        }
        let choice = random.usize(..found.ends.len() + found.next.len());
        match choice.checked_sub(found.ends.len()) {
            Some(next) => world = found.next.swap_remove(next),
            None => return Ok((found.ends.swap_remove(choice), consulted)),
        }
    }
}
