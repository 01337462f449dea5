//! How long `tenure judge` takes, beside only parsing the same file.
//!
//! `cargo bench --bench judge -- [WORKLOAD...] [--records N]`. See `docs/performance.md`.

#[path = "../common/measure.rs"]
mod measure;
mod workloads;

use anyhow::ensure;
use clap::Parser;
use measure::Run;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::process::Command;
use tenure_judge::Reader;
use workloads::{WORKLOADS, Workload};

#[derive(Parser)]
struct Args {
    /// [default: all]
    #[arg(value_parser = WORKLOADS.map(|(name, _)| name))]
    workloads: Vec<String>,

    /// The length of the long trace. The short one has a tenth of it
    #[arg(long, default_value_t = 10_000_000)]
    records: usize,

    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,

    /// Only parse this trace, as the benchmark has itself do
    #[arg(long, hide = true)]
    parse: Option<PathBuf>,

    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    if let Some(path) = &args.parse {
        let mut records = Reader::new(BufReader::new(File::open(path)?))?;
        return Ok(records.try_for_each(|record| record.map(drop))?);
    }
    println!(
        "workload     records  parse s  judge s  ratio  CPU ratio  MiB  | a tenth: s  MiB  growth"
    );
    let is_chosen = |name: &str| {
        args.workloads.is_empty() || args.workloads.iter().any(|chosen| chosen == name)
    };
    for (name, workload) in WORKLOADS.into_iter().filter(|(name, _)| is_chosen(name)) {
        let (records, [parse, long, short]) = time(workload, &args)?;
        println!(
            "{name:<9} {records:>10} {:>8.2} {:>8.2} {:>6.2} {:>10.2} {:>4.0}  | {:>10.2} {:>4.0} {:>7.1}",
            parse.seconds,
            long.seconds,
            long.seconds / parse.seconds,
            long.cpu_seconds / parse.cpu_seconds,
            long.mebibytes(),
            short.seconds,
            short.mebibytes(),
            long.seconds / short.seconds,
        );
    }
    Ok(())
}

/// The long trace's length, and median runs of parsing it, judging it and judging the short one.
fn time(workload: Workload, args: &Args) -> anyhow::Result<(usize, [Run; 3])> {
    let directory = tempfile::tempdir()?;
    let [long, short] = ["long.jsonl", "short.jsonl"].map(|file| directory.path().join(file));
    let write = |path: &Path, records| {
        workloads::write(workload, records, &mut BufWriter::new(File::create(path)?))
    };
    let records = write(&long, args.records)?;
    write(&short, args.records / 10)?;

    let tenure = PathBuf::from(env!("CARGO_BIN_EXE_tenure"));
    let tasks = [
        (&std::env::current_exe()?, "--parse", &long),
        (&tenure, "judge", &long),
        (&tenure, "judge", &short),
    ];
    let mut runs: [Vec<Run>; 3] = Default::default();
    for _ in 0..args.runs {
        for ((program, verb, trace), runs) in tasks.iter().zip(&mut runs) {
            let run = measure::run(Command::new(program).arg(verb).arg(trace))?;
            ensure!(run.status.success(), "a legal trace was not allowed: {}", run.output);
            runs.push(run);
        }
    }
    let median = |mut runs: Vec<Run>| {
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        runs.swap_remove(runs.len() / 2)
    };
    Ok((records, runs.map(median)))
}
