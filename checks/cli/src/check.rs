//! `tenure check`: explores scenarios, and tests their claims against the model.

mod report;
mod save;
mod schedule;

use crate::inputs;
use crate::options::Common;
use crate::results::Results;
use crate::terminal::shell_command;
use crate::verdict::{Status, Verdict};
use clap::builder::RangedU64ValueParser;
use report::Report;
use std::path::PathBuf;
use tenure_explore::{Limits, explore};
use tenure_scenario::outcome::{Observation, Watch};
use tenure_scenario::{Scenario, parse_observation};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Scenario files, directories of them, or names of built-in ones [default: the built-in suite]
    #[arg(value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,

    /// Also tell outcomes apart by a label, a callback or a fact such as 'done before finished'
    #[arg(long = "observe", value_name = "NAME|FACT")]
    observations: Vec<String>,

    /// Give up on a scenario after this many states
    #[arg(long, value_name = "N", value_parser = positive())]
    #[arg(default_value_t = Limits::default().max_states)]
    max_states: usize,

    /// Give up on a scenario when the process has grown to this many MiB
    #[arg(long, value_name = "MIB", value_parser = positive())]
    #[arg(default_value_t = Limits::default().max_memory >> 20)]
    max_memory: usize,

    /// Write a shortest schedule for each outcome to DIR, as a trace for `judge` or `replay`
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    /// With several scenarios, report in full on the allowed ones too
    #[arg(long, short)]
    verbose: bool,

    #[command(flatten)]
    common: Common,
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = Results::default();
    let scenarios = inputs::scenarios(&args.inputs, &mut results);
    let mut saver = args.save.as_deref().map(save::Saver::new).transpose()?;
    let limits =
        Limits { max_states: args.max_states, max_memory: args.max_memory.saturating_mul(1 << 20) };

    // One at a time, because the limit on memory is the whole process's.
    for (source, scenario) in &scenarios {
        let watch = match args.observations_of(scenario) {
            Ok(observations) => Watch::new(scenario, &observations),
            Err(message) => {
                results.reject(&source.subject, message);
                continue;
            }
        };
        let semantics =
            args.common.semantics(scenario.version, &scenario.profiles, &scenario.readings);
        let exploration = explore(scenario, &semantics, &watch, &limits);
        let report = Report {
            subject: &source.subject,
            scenario,
            semantics: &semantics,
            watch: &watch,
            exploration: &exploration,
            command: args.command_for(&source.subject),
        };

        let entry = report.entry();
        report.print_heading(&entry);
        if args.verbose || scenarios.len() == 1 || entry.verdict != Verdict::Allowed {
            report.print_details(&entry);
            if scenarios.len() > 1 {
                say!();
            }
        }
        if let Some(Err(error)) = saver.as_mut().map(|saver| saver.save(&report)) {
            results.reject(&source.subject, format!("{error:#}"));
        }
        results.push(entry);
    }
    results.conclude(&args.common)
}

impl Args {
    fn observations_of(&self, scenario: &Scenario) -> Result<Vec<Observation>, String> {
        let parse = |text: &String| {
            parse_observation(scenario, text)
                .map_err(|mistake| format!("--observe {text}: {mistake}"))
        };
        self.observations.iter().map(parse).collect()
    }

    /// The command that checks one subject again.
    fn command_for(&self, subject: &str) -> String {
        let words = ["tenure", "check", subject].map(String::from);
        shell_command(&words.into_iter().chain(self.common.flags()).collect::<Vec<_>>())
    }
}
