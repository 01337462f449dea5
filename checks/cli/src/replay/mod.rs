//! `tenure replay`: runs scenarios and saved traces on real drivers.

mod expectation;
mod report;
mod script;
mod trial;

use crate::options::{Common, Waits};
use crate::terminal::show_progress;
use crate::verdict::Status;
use crate::{drivers, inputs, interrupt, reports};
use anyhow::Context;
use rayon::prelude::*;
use script::Script;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use trial::{Bench, Trial};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Scenarios, saved traces, directories or names of built-in scenarios [default: the suite]
    #[arg(value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,

    /// A name from `tenure drivers` such as fabric:tcp, an .icd file or a vendor library [default: all that work]
    #[arg(long = "driver", value_name = "D")]
    drivers: Vec<String>,

    /// How often to run each scenario on each driver
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,

    /// Chooses the first run's delays; each later run takes the next seed, and 0 has no delays
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// Keep every run's trace in DIR
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    #[command(flatten)]
    waits: Waits,

    #[command(flatten)]
    reports: reports::Args,

    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = args.reports.begin()?;
    results.add_command();
    let scripts =
        script::load(inputs::scenarios_and_traces(&args.inputs, &mut results), &mut results);
    args.drivers.iter().for_each(|driver| results.guard.protect(driver, "a driver"));
    if let Some(directory) = &args.save {
        std::fs::create_dir_all(directory)
            .with_context(|| format!("cannot create {}", directory.display()))?;
    }
    results.check_outputs(&args.common)?;
    interrupt::catch()?;
    let launcher = drivers::launcher()?;
    let is_wanted = |api| scripts.iter().any(|script| script.scenario.version.api() == api);
    let mistakes = results.errors();
    let drivers = drivers::choose(&launcher, &args.drivers, is_wanted, &mut results);
    // Results that lack a driver must not replace ones that have it.
    if scripts.is_empty() || drivers.is_empty() || results.errors() > mistakes {
        return Ok(results.conclude(&args.common));
    }

    let bench = Bench { launcher, args };
    if let Some(directory) = &args.save {
        let pairs = || scripts.iter().flat_map(|it| drivers.iter().map(move |on| (it, on)));
        let is_saved = |name: &str| pairs().any(|(script, on)| bench.may_save(name, script, on));
        results.guard.admit_directory(directory, is_saved)?;
    }
    let finished = AtomicUsize::new(0);
    let replay = |script: &Script| {
        let trials = bench.try_all(script, &drivers);
        let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
        show_progress(&format!("replayed {finished} of {}", scripts.len()));
        trials
    };
    let mut rows: Vec<Vec<Trial>> = scripts.par_iter().map(replay).collect();
    show_progress("");

    rows.retain(|trials| !trials.is_empty());
    rows.iter_mut().flatten().for_each(|trial| results.mark_expected(&mut trial.entry));
    report::print(&rows);
    for Trial { entry, unsaved, .. } in rows.into_iter().flatten() {
        unsaved.iter().for_each(|error| results.reject(&entry.subject, format!("{error:#}")));
        results.push(entry);
    }
    Ok(results.conclude(&args.common))
}
