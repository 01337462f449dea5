//! Keeps the processors busy, though many runs do nothing but wait for a driver that hangs.

use super::runs::{DriverResult, Replayer};
use super::script::Script;
use crate::progress;
use crate::verdict::Verdict;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tenure_drivers::Probed;

/// How many runs are expected to be waiting at any time.
const THAT_WAIT: usize = 10;

/// A row for each script that some driver is meant for, with a result for each such driver.
pub fn replay_all(
    replayer: &Replayer,
    scripts: &[Script],
    drivers: &[Probed],
) -> anyhow::Result<Vec<Vec<DriverResult>>> {
    // The searches have a time limit, so they get the processors to themselves.
    let prepare = |script| replayer.prepare(script, drivers);
    let mut tasks: Vec<_> = scripts.par_iter().map(prepare).collect();
    tasks.retain(|row| !row.is_empty());

    let total = tasks.iter().flatten().count();
    let jobs = replayer.args.jobs.map_or_else(|| default_jobs(drivers), NonZeroUsize::get);
    let runners = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(total)).build()?;
    let (done, violations) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let run = |(place, task)| {
        let result = replayer.replay(task);
        done.fetch_add(1, Relaxed);
        violations.fetch_add(usize::from(result.entry.verdict == Verdict::Violation), Relaxed);
        (place, result)
    };
    let describe = || {
        let (done, violations) = (done.load(Relaxed), violations.load(Relaxed));
        format!("{done} of {total} results, {violations} with a violation,")
    };
    // A bridge hands out one task at a time, so no slow one holds up others behind it.
    let run_all = || tasks.iter().flatten().enumerate().par_bridge().map(run).collect();
    // A debugger needs the terminal for itself.
    let results: BTreeMap<_, _> = match total > 1 && replayer.args.wrap.is_none() {
        true => progress::showing(describe, || runners.install(run_all)),
        false => runners.install(run_all),
    };

    let mut results = results.into_values();
    Ok(tasks.iter().map(|row| results.by_ref().take(row.len()).collect()).collect())
}

/// Processes that share a GPU slow one another down, and rayon's own variable is a user's choice.
fn default_jobs(drivers: &[Probed]) -> usize {
    let is_limited = drivers.iter().any(|on| on.capabilities.accelerator)
        || std::env::var_os("RAYON_NUM_THREADS").is_some();
    rayon::current_num_threads() + if is_limited { 0 } else { THAT_WAIT }
}
