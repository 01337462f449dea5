//! Long runs of the arbitrary client, over all families at once.

use std::collections::BTreeSet;
use tenure_invariants::{Run, drive};
use tenure_model::{Api, Step};

fn run(seed: u64) -> Run {
    let mut bytes = vec![0; 1000];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    drive(&bytes)
}

#[test]
fn seeded_runs_call_every_function_and_break_no_invariant() {
    let is_deep = std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1");
    let (mut called, mut callbacks) = (BTreeSet::new(), 0);
    for seed in 0..if is_deep { 20_000 } else { 600 } {
        let run = run(seed);
        assert!(run.violation.is_none(), "seed {seed}\n{run}");
        for step in run.steps {
            match step {
                Step::Enter(_, call) => called.extend([call.function]),
                Step::BeginCallback { .. } => callbacks += 1,
                _ => {}
            }
        }
    }
    let uncalled: Vec<_> =
        Api::OpenCl.functions().filter(|function| !called.contains(function)).collect();
    assert!(uncalled.is_empty(), "{uncalled:?}");
    assert!(callbacks > 50, "only {callbacks} callbacks ran");
}

#[test]
fn a_run_depends_on_its_bytes_alone() {
    assert_eq!(run(1).steps, run(1).steps);
    assert_ne!(run(1).steps, run(2).steps);
    assert!(drive(&[]).steps.is_empty());
}
