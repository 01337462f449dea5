//! One run, chosen at random.

use crate::reduction::Reduction;
use crate::stepper::Stepper;
use crate::{Cut, Witness};
use tenure_model::Semantics;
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
    let stepper = Stepper {
        scenario: scenario.clone(),
        semantics: semantics.clone(),
        watch: watch.clone(),
        reduction: Reduction::default(),
    };
    let mut random = fastrand::Rng::with_seed(seed);
    let mut world = stepper.start();
    loop {
        let mut found = stepper.expand(&world);
        if let Some(rule) = found.stuck_on {
            return Err(Cut::Stuck(rule));
        }
        let choice = random.usize(..found.ends.len() + found.next.len());
        match choice.checked_sub(found.ends.len()) {
            Some(next) => world = found.next.swap_remove(next),
            None => return Ok(found.ends[choice].witness(semantics)),
        }
    }
}
