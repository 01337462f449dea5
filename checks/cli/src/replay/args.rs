//! The flags of `tenure replay`.

use crate::options::{Common, Conditions, jobs_parser};
use crate::{reports, wrap};
use clap::builder::ArgPredicate;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Scenarios, saved traces, directories, or names of built-in scenarios or folders [default: the suite]
    #[arg(value_name = "FILE|DIR")]
    pub inputs: Vec<PathBuf>,

    /// A name from `tenure drivers` such as fabric:tcp, an .icd file or a vendor library [default: all that work]
    #[arg(long = "driver", value_name = "D")]
    pub drivers: Vec<String>,

    /// How often to run each scenario on each driver
    #[arg(long, value_name = "N", default_value = "3")]
    #[arg(default_value_if("wrap", ArgPredicate::IsPresent, "1"))]
    pub runs: NonZeroUsize,

    /// Chooses the first run's delays; each later run takes the next seed, and 0 has no delays
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,

    /// How many runs go on at once [default: one for each core, and without a GPU ten more]
    #[arg(long, value_name = "N", value_parser = jobs_parser())]
    pub jobs: Option<NonZeroUsize>,

    /// Start a new process for every run, even if the driver is slow to load
    #[arg(long)]
    pub fresh: bool,

    /// With many scenarios, print every verdict and finding before the summary
    #[arg(long)]
    pub verbose: bool,

    /// For each cause, write a C program that is tried on the driver, and a report to paste
    #[arg(long, value_name = "DIR")]
    pub report: Option<PathBuf>,

    /// Keep every run's trace in DIR
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,

    /// Run the driver's process under COMMAND, such as 'gdb --args' or 'valgrind --error-exitcode=9'; --runs is then 1
    #[arg(long, value_name = "COMMAND", value_parser = wrap::parse)]
    pub wrap: Option<wrap::Words>,

    #[command(flatten)]
    pub conditions: Conditions,

    #[command(flatten)]
    pub reports: reports::Args,

    #[command(flatten)]
    pub common: Common,
}
