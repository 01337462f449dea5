//! What a hunt has done so far.

use crate::Coverage;
use std::collections::BTreeMap;
use std::time::Duration;
use tenure_generate::Situation;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The generated scenarios that were run. The runs for shrinking are not counted.
    pub scenarios: u64,
    /// Those that were left out because they would most likely fail for a known cause.
    pub skipped: u64,
    /// Those that failed for a known cause, or like several smaller ones that were waiting.
    pub repeats: u64,
    /// Those that failed like another, and that there was no time to tell apart from it.
    pub unexamined: u64,
    /// Those whose failure did not come again.
    pub unconfirmed: u64,
    /// Those that could not be judged, by the reason.
    pub inconclusive: BTreeMap<String, u64>,
    /// How many kinds of failure are being shrunk, or wait for that.
    pub shrinking: usize,
    pub coverage: Coverage,
    /// Each situation that the hunt can aim at on this driver, and how many runs have reached it.
    pub situations: Vec<(Situation, u32)>,
    pub time: Time,
    pub elapsed: Duration,
}

/// Where the time went, summed over the jobs. Replacing a process counts with what ended it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Time {
    /// Generating and running scenarios, other than those that failed for a known cause.
    pub finding: Duration,
    /// Shrinking and confirming new faults, and finding their claims.
    pub shrinking: Duration,
    /// Failures that had a known cause, or were only disputed, with any shrinking that showed it.
    pub known: Duration,
    /// Failures that did not come again.
    pub unconfirmed: Duration,
}
