//! `tenure check`: explores scenarios, and tests their claims against the model.

mod report;
mod save;
mod schedule;

use crate::options::{Common, MAX_JOBS};
use crate::results::Results;
use crate::verdict::{Status, Verdict};
use crate::{inputs, interrupt};
use clap::builder::RangedU64ValueParser;
use report::Report;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use tenure_explore::{Cut, Explorer, Limits, Monitor};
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

    /// Visit every schedule, even those that cannot add an outcome
    #[arg(long)]
    no_reduce: bool,

    /// Search a large scenario on this many threads [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = positive().range(1..=MAX_JOBS))]
    jobs: Option<usize>,

    /// Write a schedule for each outcome to DIR, as a trace for `judge` or `replay`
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
    results.check_outputs(&args.common)?;
    if let Some(directory) = &args.save {
        results.guard.admit_directory(directory, save::is_saved)?;
    }
    let monitor = Monitor::interrupted_by(interrupt::catch()?);
    let explorer = args.explorer().with_monitor(&monitor);
    let mut has_stopped = false;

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
        let exploration = crate::progress::during(&source.subject, &monitor, || {
            explorer.explore(scenario, &semantics, &watch)
        });
        let report = Report {
            subject: &source.subject,
            scenario,
            semantics: &semantics,
            watch: &watch,
            exploration: &exploration,
            command: args.common.command(&["check", &source.subject]),
        };

        let entry = report.entry();
        // After Ctrl-C the rest are counted as inconclusive, with nothing to show.
        if std::mem::replace(&mut has_stopped, exploration.cut == Some(Cut::Interrupted)) {
            results.push(entry);
            continue;
        }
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
    Ok(results.conclude(&args.common))
}

impl Args {
    fn explorer(&self) -> Explorer {
        let max_memory = self.max_memory.saturating_mul(1 << 20);
        let explorer = Explorer::new(Limits { max_states: self.max_states, max_memory })
            .reducing(!self.no_reduce);
        match self.jobs.and_then(NonZeroUsize::new) {
            Some(jobs) => explorer.with_jobs(jobs),
            None => explorer,
        }
    }

    fn observations_of(&self, scenario: &Scenario) -> Result<Vec<Observation>, String> {
        let parse = |text: &String| {
            parse_observation(scenario, text)
                .map_err(|mistake| format!("--observe {text}: {mistake}"))
        };
        self.observations.iter().map(parse).collect()
    }
}
