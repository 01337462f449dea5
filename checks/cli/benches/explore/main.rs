//! `tenure check` beside SPIN.
//!
//! `cargo bench --bench explore -- [FAMILY...] [--seconds S]`. See `docs/performance.md`.

mod families;
#[path = "../common/measure.rs"]
mod measure;
mod spin;

use anyhow::{Context, ensure};
use clap::Parser;
use families::{FAMILIES, Family};
use measure::Run;
use std::path::Path;
use std::process::Command;

/// The status with which `timeout` says that it has stopped its command.
const TIMED_OUT: i32 = 124;

#[derive(Parser)]
struct Args {
    /// [default: all]
    #[arg(value_parser = FAMILIES.map(|it| it.name))]
    families: Vec<String>,

    /// N grows for as long as a search ends within this time
    #[arg(long, default_value_t = 60)]
    seconds: u32,

    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

/// A search that has ended.
struct Search {
    n: usize,
    states: f64,
    run: Run,
}

struct Bench<'a> {
    seconds: u32,
    directory: &'a Path,
}

fn main() -> anyhow::Result<()> {
    let (args, directory) = (Args::parse(), tempfile::tempdir()?);
    let bench = Bench { seconds: args.seconds, directory: directory.path() };
    let is_chosen = |family: &&Family| {
        args.families.is_empty() || args.families.iter().any(|it| it == family.name)
    };
    for family in FAMILIES.iter().filter(is_chosen) {
        bench.compare(family)?;
    }
    println!("threads with buffers of their own\n{HEADING}");
    for n in [8, 12] {
        bench.tenure(families::private_buffers, n, &[])?.context("out of time")?.print("tenure");
    }
    Ok(())
}

impl Bench<'_> {
    fn compare(&self, family: &Family) -> anyhow::Result<()> {
        let small = [family.least, family.least + 1, family.least + 2];
        let outcomes =
            small.iter().map(|&n| spin::check_twin(family, n)).collect::<Result<Vec<_>, _>>()?;
        println!(
            "{}: at N = {small:?}, twin and scenario have the same {outcomes:?} outcomes",
            family.name
        );
        println!("{HEADING}");

        let tenure = |n, flags: &[&str]| self.tenure(family.scenario, n, flags);
        let spin = largest(family, |n| self.spin(family, n))?;
        spin.print("SPIN");
        let reduced = tenure(spin.n, &["--jobs=1"])?.context("out of time")?;
        reduced.print("tenure, 1 core");
        let one = largest(family, |n| tenure(n, &["--no-reduce", "--jobs=1"]))?;
        one.print("--no-reduce, 1 core");
        let two = tenure(one.n, &["--no-reduce", "--jobs=2"])?.context("out of time")?;
        two.print("--no-reduce, 2 cores");

        println!(
            "verdict {:.1}x sooner, in {:.3}x the memory; unreduced, {:.2}x the states a second; \
             two cores {:.2}x one\n",
            spin.run.seconds / reduced.run.seconds,
            reduced.run.peak_bytes / spin.run.peak_bytes,
            one.rate() / spin.rate(),
            one.run.seconds / two.run.seconds,
        );
        Ok(())
    }

    fn spin(&self, family: &Family, n: usize) -> anyhow::Result<Option<Search>> {
        let verifier = spin::compile(family, n, spin::Purpose::Speed, self.directory)?;
        // The table has room for all the states that fit in the time, so it is never rebuilt.
        let Some(run) = self.in_time(&verifier, &["-n", "-w26"])? else { return Ok(None) };
        ensure!(spin::is_verified(&run.output), "SPIN failed: {}", run.output);
        Ok(Some(Search { n, states: number_before(" states, stored", &run)?, run }))
    }

    fn tenure(
        &self,
        scenario: fn(usize) -> String,
        n: usize,
        flags: &[&str],
    ) -> anyhow::Result<Option<Search>> {
        std::fs::write(self.directory.join("case.scenario"), scenario(n))?;
        let args =
            [&["check", "case.scenario", "--max-states=1000000000", "--max-memory=16000"], flags]
                .concat();
        let Some(run) = self.in_time(Path::new(env!("CARGO_BIN_EXE_tenure")), &args)? else {
            return Ok(None);
        };
        ensure!(!run.output.contains("inconclusive"), "tenure gave up: {}", run.output);
        Ok(Some(Search { n, states: number_before(" states)", &run)?, run }))
    }

    fn in_time(&self, program: &Path, args: &[&str]) -> anyhow::Result<Option<Run>> {
        let mut command = Command::new("timeout");
        command.arg(self.seconds.to_string()).arg(program).args(args).current_dir(self.directory);
        Ok(Some(measure::run(&mut command)?).filter(|run| run.status.code() != Some(TIMED_OUT)))
    }
}

/// The search at the largest N that ends in time.
fn largest(
    family: &Family,
    search: impl Fn(usize) -> anyhow::Result<Option<Search>>,
) -> anyhow::Result<Search> {
    let mut last = search(family.least)?.context("even the least N is out of time")?;
    while let Some(next) = search(last.n + 1)? {
        last = next;
    }
    Ok(last)
}

fn number_before(words: &str, run: &Run) -> anyhow::Result<f64> {
    let number =
        run.output.split_once(words).and_then(|(before, _)| before.split_whitespace().last());
    Ok(number.with_context(|| format!("no count of states in: {}", run.output))?.parse()?)
}

const HEADING: &str =
    "                       N      states  seconds   CPU s     MiB   states/s  bytes/state";

impl Search {
    fn rate(&self) -> f64 {
        self.states / self.run.seconds
    }

    fn print(&self, name: &str) {
        let Search { n, states, run } = self;
        println!(
            "{name:<21} {n:>2} {states:>11} {:>8.2} {:>7.2} {:>7.0} {:>10.0} {:>12.0}",
            run.seconds,
            run.cpu_seconds,
            run.mebibytes(),
            self.rate(),
            run.peak_bytes / states,
        );
    }
}
