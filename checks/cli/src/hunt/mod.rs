//! `tenure hunt`: runs generated scenarios on a driver, and keeps a minimal one for each fault.

mod args;
mod files;
mod report;
mod reproducers;

use crate::drivers;
use crate::results::Results;
use crate::verdict::Status;
use anyhow::Context;
pub use args::Args;
use report::Report;
use tenure_hunt::Event;

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = Results::default();
    results.add_command();
    let launcher = drivers::launcher()?;
    let selectors = std::slice::from_ref(&args.driver);
    let Some(on) =
        drivers::choose(&launcher, selectors, args.conditions.device, |_| true, &mut results)
            .drivers
            .pop()
    else {
        return Ok(results.conclude(&args.common));
    };
    args.conditions.note_exceptions(std::slice::from_ref(&on));
    let mut plan = args.plan();
    if let (Some(api), []) = (plan.api, &plan.versions(&on)[..]) {
        results.reject("--api", format!("{} does not implement {}", on.driver.name, api.title()));
        return Ok(results.conclude(&args.common));
    }
    // A long hunt must not end by finding that it has nowhere to write.
    files::prepare(&args.out).with_context(|| format!("cannot write in {}", args.out.display()))?;
    results.guard.protect(&args.driver, "a driver");
    results.check_outputs(&args.common)?;
    plan.options.interrupted = crate::interrupt::catch()?;

    let mut report = Report::new(args, &on, &plan);
    let tally = tenure_hunt::hunt(&launcher, &on, &plan, |event| match event {
        Event::Found(number, cause) => report.add(number, *cause, &mut results),
        Event::Progress(tally) => report.show_progress(&tally),
    });
    report.finish(&tally, &mut results);
    Ok(results.conclude(&args.common))
}
