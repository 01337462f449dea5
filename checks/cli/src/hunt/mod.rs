//! `tenure hunt`: runs generated scenarios on a driver, and keeps a minimal one for each fault.

mod files;
pub mod report;

use crate::drivers;
use crate::options::{Common, Waits, seconds};
use crate::results::Results;
use crate::verdict::Status;
use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use report::Report;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;
use tenure_hunt::{Event, Plan};
use tenure_model::Api;

const MAX_JOBS: u64 = 256;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A name from `tenure drivers` such as fabric:tcp, an .icd file or a vendor library
    #[arg(long, value_name = "D")]
    driver: String,

    /// How long to hunt [default: 60, or no limit with --scenarios]
    #[arg(long, value_name = "N", value_parser = seconds)]
    seconds: Option<Duration>,

    /// Stop after this many scenarios
    #[arg(long, value_name = "N")]
    scenarios: Option<NonZeroU64>,

    /// Stop once this many faults have been found
    #[arg(long, value_name = "N")]
    faults: Option<NonZeroUsize>,

    /// Chooses the scenarios; give each job of a campaign its own
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// Where to write a .scenario file for each fault
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,

    /// How many processes run at once [default: two for each core, and eight more; on a GPU, four]
    #[arg(long, value_name = "N", value_parser = jobs_parser())]
    jobs: Option<NonZeroUsize>,

    /// Start a new process for every run
    #[arg(long)]
    fresh: bool,

    /// Hunt in only one of the built-in driver's APIs
    #[arg(long, value_name = "API", value_parser = api_parser())]
    api: Option<Api>,

    #[command(flatten)]
    waits: Waits,

    #[command(flatten)]
    common: Common,
}

fn jobs_parser() -> impl TypedValueParser<Value = NonZeroUsize> {
    clap::value_parser!(u64)
        .range(1..=MAX_JOBS)
        .try_map(|jobs| NonZeroUsize::try_from(jobs as usize))
}

fn api_parser() -> impl TypedValueParser<Value = Api> {
    PossibleValuesParser::new(Api::ALL.iter().map(|api| api.name()))
        .try_map(|name| Api::from_name(&name).ok_or("no such API"))
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = Results::default();
    results.add_command();
    let launcher = drivers::launcher()?;
    let selectors = std::slice::from_ref(&args.driver);
    let Some(on) = drivers::choose(&launcher, selectors, |_| true, &mut results).pop() else {
        return Ok(results.conclude(&args.common));
    };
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
        _ => {}
    });
    report.finish(&tally, &mut results);
    Ok(results.conclude(&args.common))
}

impl Args {
    fn plan(&self) -> Plan {
        let mut plan = Plan::default();
        (plan.seed, plan.fresh, plan.strict, plan.api) =
            (self.seed, self.fresh, self.common.strict, self.api);
        if let Some(scenarios) = self.scenarios {
            (plan.scenarios, plan.duration) = (scenarios.get(), Duration::MAX);
        }
        plan.duration = self.seconds.unwrap_or(plan.duration);
        plan.causes = self.faults.map_or(plan.causes, NonZeroUsize::get);
        plan.jobs = self.jobs;
        plan.options = self.waits.options();
        plan.options.profiles = self.common.profiles.clone();
        plan.options.readings = self.common.readings.clone();
        plan
    }
}
