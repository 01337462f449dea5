//! What a check reports when it does not pass.

use std::fmt;
use tenure_judge::{Finding, Record};
use tenure_model::{Party, Rule};
use tenure_runner::observe::FIRST_RECORD;

/// The first execution that went wrong. `Display` and `Debug` both tell its whole story.
pub struct Failure {
    pub cause: Cause,
    /// Everything that the judge found, the application's faults included.
    pub findings: Vec<Finding>,
    pub records: Vec<Record>,
    /// Its place in the search, counted from 1.
    pub execution: usize,
    pub schedule: Schedule,
}

/// Why a check failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The judge blames the driver. This is the first rule that it broke.
    Rule(Rule),
    /// The driver panicked or loom found a data race, with this message.
    Panic(String),
    /// The judge allows the trace, but the model's runs do not include this outcome.
    Outcome(String),
    /// The search or the judge stopped early, for this reason, so nothing is proved.
    Cut(String),
}

/// How to get an execution again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// loom's order is fixed: with this many preemptions it comes to the same execution again.
    Loom { preemptions: usize },
    /// For [`Schedules::Exactly`](crate::Schedules::Exactly).
    Shuttle(Vec<u8>),
}

impl Failure {
    /// The rules that the judge says the driver broke.
    pub fn rules(&self) -> impl Iterator<Item = Rule> {
        self.findings.iter().map(|found| found.rule).filter(|rule| rule.party() == Party::Driver)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Rule(rule) => write!(f, "the driver breaks {rule}"),
            Cause::Panic(message) => write!(f, "panic: {message}"),
            Cause::Outcome(outcome) => write!(f, "the model has no such outcome: {outcome}"),
            Cause::Cut(reason) => write!(f, "cut short: {reason}"),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "execution {}: {}", self.execution, self.cause)?;
        for (record, line) in self.records.iter().zip(FIRST_RECORD..) {
            writeln!(f, "{line:4} {}", record.to_line())?;
        }
        for Finding { rule, record, seen, allowed, .. } in &self.findings {
            writeln!(f, "{rule}, at {record}\n     seen: {seen}\n  allowed: {allowed}")?;
        }
        match &self.schedule {
            Schedule::Loom { preemptions } => write!(
                f,
                "replay: loom with Bounds::preemptions({preemptions}) stops at this execution again"
            ),
            Schedule::Shuttle(choices) => {
                write!(f, "replay: shuttle with Schedules::from_hex({:?})", hex::encode(choices))
            }
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
