//! What `replay`, `judge` and `run` can do with their results besides printing them.

pub mod expect;
mod figure;
pub mod html;
pub mod junit;
mod text;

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
