//! What the judge concludes.

use tenure_model::{Function, Rule};

/// A rule that a trace breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    pub rule: Rule,
    /// Wrong under one reading only, or after behaviour had become implementation-defined.
    pub disputed: bool,
    /// The function in which the fault shows. For a leak, the one that created the object.
    pub call: Option<Function>,
    pub seen: String,
    pub allowed: String,
    /// The line of the trace at which the fault shows.
    pub record: usize,
    /// The line of the program or scenario, if the trace gives it.
    pub line: Option<u32>,
    /// How long the recorder waited, if the finding is that something never came.
    pub waited_ms: Option<u64>,
}

/// Everything that the judge has to say about a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Why the trace could not be judged to its end.
    pub inconclusive: Option<String>,
}
