//! `tenure replay`: runs scenarios and saved traces on real drivers.

mod args;
mod expectation;
mod report;
mod runs;
mod script;

use crate::results::Results;
use crate::terminal::show_progress;
use crate::verdict::Status;
use crate::{drivers, inputs, interrupt};
use anyhow::Context;
pub use args::Args;
use rayon::prelude::*;
use runs::{DriverResult, Replayer};
use script::Script;
use std::sync::atomic::{AtomicUsize, Ordering};

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = Results::new(&args.reports)?;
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

    args.conditions.note_exceptions(&drivers);
    let replayer = Replayer { launcher, args };
    if let Some(directory) = &args.save {
        let pairs = || scripts.iter().flat_map(|script| drivers.iter().map(move |on| (script, on)));
        let is_saved = |name: &str| pairs().any(|(script, on)| replayer.may_save(name, script, on));
        results.guard.admit_directory(directory, is_saved)?;
    }
    let finished = AtomicUsize::new(0);
    let replay = |script: &Script| {
        let row = replayer.replay(script, &drivers);
        let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
        show_progress(&format!("replayed {finished} of {}", scripts.len()));
        row
    };
    let mut rows: Vec<Vec<DriverResult>> = scripts.par_iter().map(replay).collect();
    show_progress("");

    rows.retain(|row| !row.is_empty());
    rows.iter_mut().flatten().for_each(|result| results.mark_expected(&mut result.entry));
    report::print(&rows);
    for DriverResult { entry, unsaved, .. } in rows.into_iter().flatten() {
        unsaved.iter().for_each(|error| results.reject(&entry.subject, format!("{error:#}")));
        results.push(entry);
    }
    Ok(results.conclude(&args.common))
}
