//! Keeps the processors busy, though many runs do nothing but wait for a driver that hangs.

use super::runs::{DriverResult, Replayer};
use super::script::Script;
use crate::progress;
use crate::verdict::Verdict;
use rayon::prelude::*;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::channel;
use tenure_drivers::Probed;

/// How many runs are expected to be waiting at any time.
const THAT_WAIT: usize = 10;

/// A row for each script that some driver is meant for, with a result for each such driver.
pub fn replay_all(
    replayer: &Replayer,
    scripts: &[Script],
    drivers: &[Probed],
) -> anyhow::Result<Vec<Vec<DriverResult>>> {
    let total: usize = scripts.iter().map(|script| replayer.meant(script, drivers).len()).sum();
    let jobs = replayer.args.jobs.map_or_else(|| default_jobs(drivers), NonZeroUsize::get);
    let runners = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(total)).build()?;
    let (done, violations) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let (to_run, tasks) = channel();

    // The searches have a time limit, so they stay with one thread for each core.
    let search = || {
        scripts.iter().enumerate().par_bridge().for_each_with(to_run, |to_run, (row, script)| {
            for (column, task) in replayer.prepare(script, drivers).into_iter().enumerate() {
                to_run.send(((row, column), task)).expect("the runners outlast the searches");
            }
        })
    };
    let run = |(place, task)| {
        let result = replayer.replay(&task);
        done.fetch_add(1, Relaxed);
        violations.fetch_add(usize::from(result.entry.verdict == Verdict::Violation), Relaxed);
        (place, result)
    };
    let describe = || {
        let (done, violations) = (done.load(Relaxed), violations.load(Relaxed));
        format!("{done} of {total} results, {violations} with a violation,")
    };
    let mut results: Vec<_> = progress::showing(describe, || {
        std::thread::scope(|scope| {
            scope.spawn(search);
            runners.install(|| tasks.into_iter().par_bridge().map(run).collect())
        })
    });

    results.sort_by_key(|&(place, _)| place);
    let mut rows = Vec::from_iter(scripts.iter().map(|_| Vec::new()));
    results.into_iter().for_each(|((row, _), result)| rows[row].push(result));
    rows.retain(|row| !row.is_empty());
    Ok(rows)
}

/// Processes that share a GPU slow one another down, and rayon's own variable is a user's choice.
fn default_jobs(drivers: &[Probed]) -> usize {
    let is_limited = drivers.iter().any(|on| on.capabilities.accelerator)
        || std::env::var_os("RAYON_NUM_THREADS").is_some();
    rayon::current_num_threads() + if is_limited { 0 } else { THAT_WAIT }
}
