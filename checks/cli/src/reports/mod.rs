//! What `replay`, `judge` and `run` can do with their results besides printing them.

pub mod expect;
mod figure;
pub mod html;
pub mod junit;

use crate::results::Results;
use expect::Baseline;
use std::path::PathBuf;

#[derive(clap::Args, Debug)]
#[group(id = "reports")]
pub struct Args {
    /// Also write a self-contained page that draws each finding on a timeline
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,

    /// Fail only on findings that are not in FILE, which an earlier --json has written
    #[arg(long, value_name = "FILE")]
    pub expect: Vec<PathBuf>,
}

impl Args {
    /// No results yet. A file that cannot be read shows now, before a long run.
    pub fn begin(&self) -> anyhow::Result<Results> {
        let baseline = (!self.expect.is_empty()).then(|| Baseline::read(&self.expect));
        let baseline = baseline.transpose()?;
        Ok(Results::new(baseline, self.html.clone()))
    }
}
