//! `tenure replay`: runs scenarios and saved traces on real drivers.

mod args;
mod expectation;
mod report;
mod reproducers;
mod runs;
mod schedule;
mod script;
mod summary;

use crate::drivers::Choice;
use crate::results::Results;
use crate::terminal::note;
use crate::verdict::Status;
use crate::{drivers, files, inputs, interrupt};
use anyhow::Context;
pub use args::Args;
use runs::{DriverResult, Replayer};

/// Up to so many scenarios, every verdict and finding is printed.
const FEW: usize = 8;

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = Results::new(&args.reports)?;
    results.add_command();
    let scripts =
        script::load(inputs::scenarios_and_traces(&args.inputs, &mut results), &mut results);
    args.drivers.iter().for_each(|driver| results.guard.protect(driver, "a driver"));
    for directory in args.save.iter().chain(&args.report) {
        files::prepare_directory(directory)
            .with_context(|| format!("cannot write in {}", directory.display()))?;
    }
    results.check_outputs(&args.common)?;
    let wrapper = args.wrap.as_deref().unwrap_or_default();
    let launcher = drivers::launcher()?.wrapped(wrapper, interrupt::catch()?);
    let is_wanted = |api| scripts.iter().any(|script| script.scenario.version.api() == api);
    let mistakes = results.errors();
    let Choice { drivers, left_out } =
        drivers::choose(&launcher, &args.drivers, args.conditions.device, is_wanted, &mut results);
    // Results that lack a driver must not replace ones that have it.
    if scripts.is_empty() || drivers.is_empty() || results.errors() > mistakes {
        return Ok(results.conclude(&args.common));
    }

    args.conditions.note_exceptions(&drivers);
    results.note_drivers(&drivers);
    let replayer = Replayer { launcher, args };
    if let Some(directory) = &args.save {
        let pairs = || scripts.iter().flat_map(|script| drivers.iter().map(move |on| (script, on)));
        let is_saved = |name: &str| pairs().any(|(script, on)| replayer.may_save(name, script, on));
        results.guard.admit_directory(directory, is_saved)?;
    }
    let mut rows = schedule::replay_all(&replayer, &scripts, &drivers)?;
    rows.iter_mut().flatten().for_each(|result| results.mark_expected(&mut result.entry));
    if let Some(directory) = &args.report {
        let subjects = (&scripts[..], &drivers[..]);
        reproducers::attach(directory, args.common.strict, subjects, &mut rows, &mut results);
    }
    let is_many = rows.len() > FEW;
    if args.verbose || !is_many {
        report::print(&rows);
    } else {
        summary::print_new(&rows, &drivers);
    }
    if is_many {
        if args.verbose {
            say!();
        }
        summary::print(&rows, &drivers);
        match args.report {
            Some(_) => reproducers::print(&rows),
            None => summary::print_next_steps(&rows, &drivers),
        }
    }
    left_out.iter().for_each(|driver| note(&driver.to_string()));
    results.add_fields(serde_json::json!({"left_out": left_out}));
    for DriverResult { entry, unsaved, .. } in rows.into_iter().flatten() {
        unsaved.iter().for_each(|error| results.reject(&entry.subject, format!("{error:#}")));
        results.push(entry);
    }
    Ok(results.conclude(&args.common))
}
