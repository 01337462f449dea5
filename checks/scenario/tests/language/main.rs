//! The scenario language, as a user of the crate sees it.

mod limits;
mod meaning;
mod mistakes;
mod operations;
mod outcomes;
mod printing;
mod spelling;

use tenure_scenario::{Diagnostic, Scenario, parse};

const DESTRUCTORS: &str = include_str!("samples/destructors.scenario");
const FINISH: &str = include_str!("samples/finish.scenario");
const EVERYTHING: &str = include_str!("samples/everything.scenario");
const FABRIC: &str = include_str!("samples/fabric.scenario");
const GNI: &str = include_str!("samples/gni.scenario");
const SAMPLES: [&str; 5] = [DESTRUCTORS, FINISH, EVERYTHING, FABRIC, GNI];

#[track_caller]
fn parsed(text: &str) -> Scenario {
    parse(text).unwrap_or_else(|mistakes| panic!("{mistakes:#?}\nin:\n{text}"))
}

#[track_caller]
fn only_mistake(text: &str) -> Diagnostic {
    let Err(mut mistakes) = parse(text) else { panic!("accepted:\n{text}") };
    assert_eq!(mistakes.len(), 1, "{mistakes:#?}");
    mistakes.remove(0)
}

/// `statements` on line 3, after `ctx`, `queue` and `buf` have been created as sites 0 to 2.
fn after_set_up(statements: &str) -> String {
    let set_up =
        "ctx = clCreateContext(); queue = clCreateCommandQueue(ctx); buf = clCreateBuffer(ctx)";
    format!("opencl 2.1\n{set_up}\n{statements}\n")
}
