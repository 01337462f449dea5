//! The tests that are listed at run time: for each installed driver, scenario or page.
//!
//! Each group's name is printed in brackets before its tests' names, and selects them as a filter.

mod common;
mod debugging;
mod drivers;
mod export;
mod hunt;
mod manual;
mod replay;
mod reports;
mod run;
mod spin;
mod suite;

use libtest_mimic::{Arguments, Trial};
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    // Many of these tests only wait for a driver.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    arguments.test_threads.get_or_insert(2 * cores);

    let groups: &[(&str, &dyn Fn() -> Vec<Trial>)] = &[
        ("suite", &suite::trials),
        ("spin", &spin::trials),
        ("manual", &manual::trials),
        ("hunt", &hunt::trials),
        ("export", &export::trials),
        ("run", &run::trials),
        ("replay", &replay::trials),
        ("debugging", &debugging::trials),
        ("reports", &reports::trials),
        (drivers::GROUP, &|| drivers::trials(&arguments)),
    ];
    // To list most groups takes a probe of every driver, so a filter that names one lists no other.
    let named =
        arguments.filter.as_deref().and_then(|text| text.strip_prefix('[')?.split_once(']'));
    let chosen = groups.iter().filter(|(group, _)| named.is_none_or(|(name, _)| name == *group));
    let trials = chosen
        .flat_map(|(group, trials)| trials().into_iter().map(|trial| trial.with_kind(*group)));
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
