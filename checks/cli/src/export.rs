//! `tenure export`: writes a scenario as a stand-alone C program.

use crate::results::Results;
use crate::terminal::note;
use crate::verdict::Status;
use crate::{inputs, progress};
use anyhow::{anyhow, bail};
use std::path::PathBuf;
use tenure_export::{Options, to_c};
use tenure_model::Reading;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// An OpenCL or libfabric scenario, or the name of a built-in one
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// Write C, on standard output
    #[arg(long, required = true)]
    c: bool,

    /// Write a short program for a bug report, which runs the scenario once
    #[arg(long, conflicts_with = "runs")]
    plain: bool,

    /// How often the program runs the scenario; a race needs many runs
    #[arg(long, value_name = "N", default_value_t = Options::default().runs)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: u32,

    /// Settle an open question, so that the claims under that reading are checked
    #[arg(long = "reading", value_name = "NAME", value_parser = crate::options::reading_parser())]
    #[arg(hide_possible_values = true)]
    readings: Vec<Reading>,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    if args.input.is_dir() {
        bail!(
            "{}: this is a directory, and a program is made from one scenario",
            args.input.display()
        );
    }
    let scenarios = inputs::scenarios(std::slice::from_ref(&args.input), &mut Results::default());
    let Some((source, mut scenario)) = scenarios.into_iter().next() else {
        return Ok(Status::BadInput);
    };
    let api = scenario.version.api();
    let flags = Vec::from_iter(
        args.readings.iter().copied().filter(|reading| reading.question.concerns(api)),
    );
    scenario.readings = scenario.semantics().with_readings(&flags).readings().to_vec();

    let mut options = Options::default();
    let name = args.input.file_name().unwrap_or_default().to_string_lossy();
    let (origin, comment) =
        (format!("Made by `tenure export` from {name}."), opening_comment(&source.text));
    // A plain program may have room for only the first sentence.
    options.heading =
        if args.plain { format!("{comment}{origin}") } else { format!("{origin}\n\n{comment}") };
    options.plain = args.plain;
    options.runs = args.runs;
    let program = progress::during(&source.subject, &options.monitor, || to_c(&scenario, &options))
        .map_err(|reason| anyhow!("{}: cannot be exported: {reason}", source.subject))?;
    program.cautions.iter().for_each(|caution| note(caution));
    crate::terminal::print_exactly(&program.source);
    Ok(Status::Success)
}

/// The comment with which a scenario begins, which says what it is about.
fn opening_comment(text: &str) -> String {
    let lines = text
        .trim_start_matches('\u{feff}')
        .trim_start()
        .split(['\r', '\n'])
        .filter(|line| !line.is_empty());
    let comments = lines.map_while(|line| line.trim_start().strip_prefix('#'));
    comments.map(|line| format!("{}\n", line.trim())).collect()
}
