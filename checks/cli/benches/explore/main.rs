//! `tenure check` on ordinary scenarios, and beside SPIN.
//!
//! `cargo bench --bench explore -- [scenarios | unreduced | FAMILY]... [--seconds S]`. See `docs/performance.md`.

mod families;
#[path = "../common/measure.rs"]
mod measure;
mod spin;
mod workloads;

use anyhow::{Context, ensure};
use clap::Parser;
use families::{FAMILIES, Family};
use measure::Run;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// The status with which `timeout` says that it has stopped its command.
const TIMED_OUT: i32 = 124;
/// SPIN is timed with each of these sizes of hash table, and its best run counts.
const TABLES: [&str; 3] = ["-w18", "-w22", "-w26"];

const SCENARIOS: &str = "scenarios";
const UNREDUCED: &str = "unreduced";

#[derive(Parser)]
struct Args {
    /// [default: all]
    #[arg(value_parser = [SCENARIOS, UNREDUCED].into_iter().chain(FAMILIES.map(|family| family.name)).collect::<Vec<_>>())]
    parts: Vec<String>,

    /// The most that one search may take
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
    let is_chosen =
        |part: &str| args.parts.is_empty() || args.parts.iter().any(|name| name == part);
    if is_chosen(SCENARIOS) {
        bench.time_workloads()?;
    }
    if is_chosen(UNREDUCED) {
        FAMILIES.iter().try_for_each(|family| bench.time_unreduced(family))?;
    }
    FAMILIES
        .iter()
        .filter(|family| is_chosen(family.name))
        .try_for_each(|family| bench.compare(family))
}

impl Bench<'_> {
    fn time_workloads(&self) -> anyhow::Result<()> {
        println!("{:<26} {:>7} {:>6} {:>4}  with unrelated calls", "", "states", "CPU s", "MiB");
        for (name, text) in workloads::all()? {
            let time = |text: &str| self.check(text, 0, &["--jobs=1"])?.context("out of time");
            let Search { states, run, .. } = time(&text)?;
            let api =
                tenure_scenario::parse(&text).ok().context("it has just parsed")?.version.api();
            let mut slowest = 0.0_f64;
            for longer in workloads::with_unrelated_calls(&text, api) {
                slowest = slowest.max(time(&longer)?.run.cpu_seconds / run.cpu_seconds);
            }
            let (seconds, memory) = (run.cpu_seconds, run.mebibytes());
            println!("{name:<26} {states:>7} {seconds:>6.2} {memory:>4.0}  {slowest:.1}x at worst");
        }
        println!();
        Ok(())
    }

    fn compare(&self, family: &Family) -> anyhow::Result<()> {
        let small = [family.least, family.least + 1, family.least + 2];
        let outcomes =
            small.iter().map(|&n| spin::check_twin(family, n)).collect::<Result<Vec<_>, _>>()?;
        println!(
            "{}: at N = {small:?}, twin and scenario have the same {outcomes:?} outcomes",
            family.name
        );
        println!("{HEADING}");

        family.sizes.iter().try_for_each(|&n| self.race(family, n))
    }

    fn time_unreduced(&self, family: &Family) -> anyhow::Result<()> {
        println!("{}\n{HEADING}", family.name);
        let tenure = |n, flags: &[&str]| self.check(&(family.scenario)(n), n, flags);
        let one = largest(family, |n| tenure(n, &["--no-reduce", "--jobs=1"]))?;
        one.print("--no-reduce, 1 core");
        let two = tenure(one.n, &["--no-reduce", "--jobs=2"])?.context("out of time")?;
        two.print("--no-reduce, 2 cores");

        println!("two cores are {:.2}x one\n", one.run.seconds / two.run.seconds);
        Ok(())
    }

    /// Times both checkers on one case.
    fn race(&self, family: &Family, n: usize) -> anyhow::Result<()> {
        let began = Instant::now();
        let verifier = spin::compile(family, n, spin::Purpose::Speed, self.directory)?;
        let compiling = began.elapsed().as_secs_f64();
        let mut searches = Vec::new();
        for table in TABLES {
            let Some(run) = self.in_time(&verifier, &["-n", table])? else { continue };
            ensure!(spin::is_verified(&run.output), "SPIN failed: {}", run.output);
            searches.push(Search { n, states: number_before(" states, stored", &run)?, run });
        }
        let spin = searches.iter().min_by(|a, b| a.run.cpu_seconds.total_cmp(&b.run.cpu_seconds));
        let spin = spin.context("SPIN is out of time")?;
        spin.print("SPIN");
        println!("  after {compiling:.1} s of compiling");
        match self.check(&(family.scenario)(n), n, &["--jobs=1"])? {
            Some(tenure) => {
                tenure.print("tenure, 1 core");
                println!("  {:.3}x SPIN's CPU time", tenure.run.cpu_seconds / spin.run.cpu_seconds);
            }
            None => println!("tenure, 1 core: unfinished after {} s", self.seconds),
        }
        Ok(())
    }

    fn check(&self, scenario: &str, n: usize, flags: &[&str]) -> anyhow::Result<Option<Search>> {
        std::fs::write(self.directory.join("case.scenario"), scenario)?;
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
            "{name:<21} {n:>2} {states:>11} {:>8.2} {:>7.3} {:>7.0} {:>10.0} {:>12.0}",
            run.seconds,
            run.cpu_seconds,
            run.mebibytes(),
            self.rate(),
            run.peak_bytes / states,
        );
    }
}
