//! What the judge concludes.

use crate::Frame;
use tenure_model::{Breach, Function, Id, Rule};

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
    /// How often it happened at this site. This field and the rest are for a recorded program.
    pub count: u64,
    /// The object concerned, such as `buffer#3`: the first one, if it happened more than once.
    pub object: Option<String>,
    /// Where the fault shows, innermost frame first. For a leak, where the object was created.
    pub at: Vec<Frame>,
    pub created: Vec<Frame>,
    /// Where the object's last reference was released.
    pub released: Vec<Frame>,
    pub process: Option<u64>,
    pub driver: Option<String>,
    /// What else could be the cause, which a trace cannot show.
    pub caution: Option<String>,
}

impl Finding {
    pub(crate) fn new(
        breach: &Breach,
        disputed: bool,
        record: usize,
        name: &dyn Fn(Id) -> String,
    ) -> Finding {
        Finding {
            rule: breach.rule,
            disputed,
            call: None,
            seen: breach.seen(name),
            allowed: breach.allowed(name),
            record,
            line: None,
            waited_ms: None,
            count: 1,
            object: None,
            at: Vec::new(),
            created: Vec::new(),
            released: Vec::new(),
            process: None,
            driver: None,
            caution: None,
        }
    }
}

/// What one thread of a recorded program was doing when its time ran out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    pub process: u64,
    pub thread: u64,
    /// The call that it is in, or polls with.
    pub call: Option<Function>,
    pub at: Vec<Frame>,
    /// The rest of a sentence about the thread: what it waits for, and why that does not come.
    pub explanation: String,
}

/// Everything that the judge has to say about a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Why the trace could not be judged to its end.
    pub inconclusive: Option<String>,
    /// For a recorded program whose time ran out, each of its threads.
    pub waits: Vec<Waiting>,
}
