//! The flags of `tenure hunt`.

use crate::options::{Common, Conditions, jobs_parser, seconds};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;
use tenure_drivers::Probed;
use tenure_hunt::Plan;
use tenure_model::Api;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A name from `tenure drivers` such as fabric:tcp, an .icd file or a vendor library
    #[arg(long, value_name = "D")]
    pub driver: String,

    /// How long to hunt, shrinking included [default: 60, or no limit with --scenarios]
    #[arg(long, value_name = "N", value_parser = seconds)]
    seconds: Option<Duration>,

    /// Stop after this many scenarios
    #[arg(long, value_name = "N")]
    scenarios: Option<NonZeroU64>,

    /// Stop once this many new faults have been found
    #[arg(long, value_name = "N")]
    faults: Option<NonZeroUsize>,

    /// Chooses the scenarios; give each job of a campaign its own
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// Where to write a .scenario file for each fault
    #[arg(long, value_name = "DIR", default_value = "findings")]
    pub out: PathBuf,

    /// Skip the faults in FILE, which --json of a hunt or replay has written, and fail only on new ones
    #[arg(long, value_name = "FILE")]
    pub expect: Vec<PathBuf>,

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
    pub conditions: Conditions,

    #[command(flatten)]
    pub common: Common,
}

fn api_parser() -> impl TypedValueParser<Value = Api> {
    PossibleValuesParser::new(Api::ALL.iter().map(|api| api.name()))
        .try_map(|name| Api::from_name(&name).ok_or("no such API"))
}

impl Args {
    pub fn plan(&self, on: &Probed) -> Plan {
        let mut options = self.conditions.options_on(on);
        options.profiles = self.common.profiles.clone();
        options.readings = self.common.readings.clone();
        let duration =
            if self.scenarios.is_some() { Duration::MAX } else { Plan::default().duration };
        Plan {
            seed: self.seed,
            duration: self.seconds.unwrap_or(duration),
            scenarios: self.scenarios.map_or(u64::MAX, NonZeroU64::get),
            causes: self.faults.map_or(usize::MAX, NonZeroUsize::get),
            jobs: self.jobs,
            fresh: self.fresh,
            strict: self.common.strict,
            api: self.api,
            expected: Vec::new(),
            options,
        }
    }
}
