//! Builds a family's twin with SPIN, and checks it against the scenario.

use super::families::Family;
use anyhow::{Context, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use tenure_explore::{Limits, explore};
use tenure_scenario::outcome::{Ending, Watch};

/// What a verifier is built for. Both have SPIN's partial-order reduction.
pub enum Purpose {
    /// SPIN drops the variables that no assertion reads, so it decides only the `always` claims.
    #[cfg_attr(test, allow(dead_code))]
    Speed,
    Outcomes,
}

/// Compiles a verifier in `directory`.
pub fn compile(
    family: &Family,
    n: usize,
    purpose: Purpose,
    directory: &Path,
) -> anyhow::Result<PathBuf> {
    let (for_spin, for_compiler) = match purpose {
        Purpose::Speed => (None, "-O2"),
        Purpose::Outcomes => (Some("-o2"), "-DPRINTF"),
    };
    std::fs::write(directory.join("twin.pml"), family.promela)?;
    let mut spin = Command::new("spin");
    spin.args(for_spin).args([&format!("-DN={n}"), "-a", "twin.pml"]);
    output_of(spin.current_dir(directory))?;
    let mut compiler = Command::new("cc");
    compiler.args([for_compiler, "-w", "-DSAFETY", "-DNOFAIR", "-DMEMLIM=16000"]);
    compiler.arg("-DVECTORSZ=4096");
    output_of(compiler.args(["-o", "pan", "pan.c"]).current_dir(directory))?;
    Ok(directory.join("pan"))
}

/// Gives the number of outcomes, if the twin has just the scenario's. An outcome is the truth of
/// each claim.
pub fn check_twin(family: &Family, n: usize) -> anyhow::Result<usize> {
    let directory = tempfile::tempdir()?;
    let verifier = compile(family, n, Purpose::Outcomes, directory.path())?;
    let printed = output_of(Command::new(verifier).arg("-n").current_dir(&directory))?;
    ensure!(is_verified(&printed), "the twin has an error:\n{printed}");
    let of_twin: BTreeSet<&str> =
        printed.lines().filter_map(|line| line.strip_prefix("outcome ")).collect();

    let scenario = tenure_scenario::parse(&(family.scenario)(n))
        .map_err(|mistakes| anyhow::anyhow!("{}", mistakes[0]))?;
    let watch = Watch::new(&scenario, &[]);
    let found = explore(&scenario, &scenario.semantics(), &watch, &Limits::default());
    ensure!(found.cut.is_none(), "the search was cut short");
    let mut of_scenario = BTreeSet::new();
    for outcome in found.outcomes.iter().map(|allowed| &allowed.outcome) {
        ensure!(outcome.ending == Ending::Clean, "{}", watch.describe(outcome));
        let digit = |claim| if watch.holds(claim, outcome) == Some(true) { '1' } else { '0' };
        of_scenario.insert(scenario.claims.iter().map(digit).collect::<String>());
    }
    ensure!(
        of_scenario.iter().eq(&of_twin),
        "{} {n}: the scenario has {of_scenario:?}, and its twin {of_twin:?}",
        family.name
    );
    Ok(of_twin.len())
}

/// Whether a verifier says that it has searched everything and found nothing wrong.
pub fn is_verified(printed: &str) -> bool {
    printed.contains("errors: 0")
        && !printed.contains("not completed")
        && !printed.contains("too small")
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed: {printed}");
    Ok(printed)
}
