//! `tenure hunt`: runs generated scenarios on a driver, and keeps a minimal one for each fault.

mod args;
mod expected;
mod files;
mod heading;
mod report;
mod reproducers;
mod summary;

use crate::drivers;
use crate::results::Results;
use crate::verdict::Status;
use anyhow::Context;
pub use args::Args;
use files::Directory;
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
    let mut plan = args.plan(&on);
    if let (Some(api), []) = (plan.api, &plan.versions(&on)[..]) {
        results.reject("--api", format!("{} does not implement {}", on.driver.name, api.title()));
        return Ok(results.conclude(&args.common));
    }
    let expected = expected::read(&args.expect, &on)?;
    plan.expected = expected.iter().map(|known| known.fingerprint.clone()).collect();
    // A long hunt must not end by finding that it has nowhere to write.
    let directory = Directory::prepare(&args.out, &on)
        .with_context(|| format!("cannot write in {}", args.out.display()))?;
    // A hunt need not see every known fault, so its results cannot take the place of such a file.
    args.expect.iter().for_each(|path| results.guard.protect(path, "the file of --expect"));
    results.guard.protect(&args.driver, "a driver");
    results.check_outputs(&args.common)?;
    plan.options.interrupted = crate::interrupt::catch()?;

    let mut report = Report::new(args, &on, &plan, directory);
    let tally = tenure_hunt::hunt(&launcher, &on, &plan, |event| match event {
        Event::Found(number, cause) => report.add(number, &cause, &mut results),
        Event::Expected(index, cause) => report.add_expected(&expected[index], &cause),
        Event::Progress(tally) => report.show_progress(&tally),
    });
    report.finish(&tally, &mut results);
    Ok(results.conclude(&args.common))
}
