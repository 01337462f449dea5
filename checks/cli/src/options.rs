//! The flags that `check`, `replay`, `judge`, `run` and `hunt` share.

use crate::terminal::{note, shell_command};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use tenure_drivers::{Driver, Options, Probed};
use tenure_model::{Profile, Reading, Semantics, Version};

pub const MAX_JOBS: u64 = 256;

/// A provider compiles no program and runs no kernel.
const PROVIDER_DEADLINE: Duration = Duration::from_secs(5);

#[derive(clap::Args, Debug)]
pub struct Common {
    /// Add a driver's own promises to the standard's
    #[arg(long = "profile", value_name = "NAME", value_parser = profile_parser())]
    pub profiles: Vec<Profile>,

    /// Settle an open question; `tenure explain` lists the readings
    #[arg(long = "reading", value_name = "NAME", value_parser = reading_parser())]
    #[arg(hide_possible_values = true)]
    pub readings: Vec<Reading>,

    /// Exit with status 1 on a disputed result or a warning too
    #[arg(long)]
    pub strict: bool,

    /// Also write the results to FILE as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,

    /// Also write the results to FILE as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl Common {
    /// What a scenario or trace states for itself, plus the flags. A flag's reading wins.
    pub fn semantics(
        &self,
        version: Version,
        profiles: &[Profile],
        readings: &[Reading],
    ) -> Semantics {
        // One command may cover several APIs, and a flag is meant for those that it applies to.
        let api = version.api();
        let (mut more_profiles, mut more_readings) = (self.profiles.clone(), self.readings.clone());
        more_profiles.retain(|&profile| profile.concerns(api));
        more_readings.retain(|reading| reading.question.concerns(api));
        Semantics::new(version)
            .with_profiles(profiles)
            .with_profiles(&more_profiles)
            .with_readings(readings)
            .with_readings(&more_readings)
    }

    /// A command line of `tenure`, with the flags that select these semantics again.
    pub fn command(&self, arguments: &[&str]) -> String {
        shell_command([&["tenure"], arguments, &self.flags()].concat())
    }

    pub fn flags(&self) -> Vec<&str> {
        let profiles = self.profiles.iter().map(|profile| ["--profile", profile.name()]);
        let readings = self.readings.iter().map(|reading| ["--reading", reading.name()]);
        profiles.chain(readings).flatten().collect()
    }
}

/// How a driver is run, and how long it is waited for when it is silent.
#[derive(clap::Args, Debug)]
pub struct Conditions {
    /// Use the device with this number in `tenure drivers` [default: the first that works]
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,

    /// Put the chaos of `tenure run --chaos` on top of each OpenCL vendor's driver, and judge both as one
    #[arg(long)]
    chaos: bool,

    /// Give each libfabric endpoint a process of its own, as far as it shares no fabric, and let calls overlap
    #[arg(long)]
    separate: bool,

    /// How long an idle driver may owe a return or a callback [default: 2]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    patience: Option<Duration>,

    /// How long a busy driver may stay silent [default: 15, or 5 in libfabric]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    deadline: Option<Duration>,
}

impl Conditions {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.chaos = self.chaos;
        options.separate = self.separate;
        options.patience = self.patience.unwrap_or(options.patience);
        options.deadline = self.deadline.unwrap_or(options.deadline);
        options
    }

    /// The same, with the deadline that suits this driver.
    pub fn options_on(&self, on: &Probed) -> Options {
        let mut options = self.options();
        if on.driver.provider.is_some() {
            options.deadline = self.deadline.unwrap_or(PROVIDER_DEADLINE);
        }
        options
    }

    /// Tells of the drivers to which `--chaos` or `--separate` makes no difference.
    pub fn note_exceptions(&self, drivers: &[Probed]) {
        let note_others = |flag: &str, meant: &str, is_meant: fn(&Driver) -> bool| {
            let others = drivers.iter().map(|on| &on.driver).filter(|driver| !is_meant(driver));
            let others = Vec::from_iter(others.map(|driver| driver.name.as_str())).join(", ");
            if !others.is_empty() {
                note(&format!("{flag} is for {meant}, and does not apply to {others}"));
            }
        };
        if self.chaos {
            note_others("--chaos", "OpenCL vendors' drivers", Driver::is_vendors);
        }
        if self.separate {
            note_others("--separate", "libfabric's providers", |driver| driver.provider.is_some());
        }
    }

    /// The flags that select the same again.
    fn flags(&self) -> Vec<String> {
        let flag = |(name, wait): (&str, Option<Duration>)| {
            Some([name.to_owned(), wait?.as_secs_f64().to_string()])
        };
        [("--patience", self.patience), ("--deadline", self.deadline)]
            .into_iter()
            .filter_map(flag)
            .flatten()
            .chain(self.device.map(|number| format!("--device {number}")))
            .chain(self.chaos.then(|| "--chaos".to_owned()))
            .chain(self.separate.then(|| "--separate".to_owned()))
            .collect()
    }
}

/// The command that runs a scenario again on one driver.
pub fn replay_command(
    subject: &str,
    on: &Probed,
    seed: u64,
    runs: u32,
    common: &Common,
    conditions: &Conditions,
) -> String {
    let (driver, seed, runs) = (&on.driver.selector, seed.to_string(), runs.to_string());
    let replay = ["replay", subject, "--driver", driver, "--seed", &seed, "--runs", &runs];
    let wrap = crate::wrap::flag(&on.wrapper);
    [vec![common.command(&replay)], conditions.flags(), Vec::from_iter(wrap)].concat().join(" ")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.001 to 86400")
}

pub fn jobs_parser() -> impl TypedValueParser<Value = NonZeroUsize> {
    clap::value_parser!(u64)
        .range(1..=MAX_JOBS)
        .try_map(|jobs| NonZeroUsize::try_from(jobs as usize))
}

fn profile_parser() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(Profile::ALL.iter().map(|profile| profile.name()))
        .try_map(|name| Profile::from_name(&name).ok_or("no such profile"))
}

pub fn reading_parser() -> impl TypedValueParser<Value = Reading> {
    PossibleValuesParser::new(Reading::all().map(Reading::name))
        .try_map(|name| Reading::from_name(&name).ok_or("no such reading"))
}
