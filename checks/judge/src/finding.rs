//! What the judge concludes.

use crate::judge::ledger::Weight;
use crate::{Frame, site_depth};
use serde::Serialize;
use std::collections::HashMap;
use std::hash::Hash;
use tenure_model::{Breach, Function, Id, Kind, Operation, Question, Rule};

/// A rule that a trace breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    pub rule: Rule,
    /// Wrong under one reading only, or after behaviour had become implementation-defined.
    pub disputed: bool,
    /// The open question that it hangs on, if it is disputed.
    pub question: Option<Question>,
    /// It is probably a fault, but the trace cannot prove it. `caution` says why.
    pub warning: bool,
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
    /// The objects and operations that it names, as far as the trace had shown them by then.
    pub histories: Vec<History>,
    /// The other calls that are party to it.
    pub related: Vec<Related>,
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
    /// Its rank, if MPI's launcher has given it one.
    pub rank: Option<u64>,
    /// That process's command line, quoted for a shell.
    pub command: Option<String>,
    /// The test that made the call, or for a leak the one that created the object.
    pub test: Option<String>,
    pub driver: Option<String>,
    /// What else could be the cause, which a trace cannot show.
    pub caution: Option<String>,
}

impl Finding {
    pub(crate) fn new(
        breach: &Breach,
        weight: Weight,
        record: usize,
        name: &dyn Fn(Id) -> String,
    ) -> Finding {
        let (question, doubt) = match weight {
            Weight::Firm => (None, None),
            Weight::Disputed(question) => (Some(question), None),
            Weight::Unproven(doubt) => (None, Some(doubt)),
        };
        Finding {
            rule: breach.rule,
            disputed: question.is_some(),
            question,
            warning: doubt.is_some(),
            call: None,
            seen: breach.seen(name),
            allowed: breach.allowed(name),
            record,
            line: None,
            waited_ms: None,
            histories: Vec::new(),
            related: Vec::new(),
            count: 1,
            object: None,
            at: Vec::new(),
            created: Vec::new(),
            released: Vec::new(),
            process: None,
            rank: None,
            command: None,
            test: None,
            driver: None,
            caution: doubt.map(|doubt| doubt.caution().to_owned()),
        }
    }

    /// Whether it is a fault under every reading, and proved.
    pub fn is_firm(&self) -> bool {
        !self.disputed && !self.warning
    }

    /// The frames by which it is known: where it shows, or else where its object was made.
    pub fn frames(&self) -> &[Frame] {
        if self.at.is_empty() { &self.created } else { &self.at }
    }

    pub fn site(&self) -> Option<&Frame> {
        self.frames().get(site_depth(self.frames()))
    }
}

/// A call that is party to a finding or a wait, although that does not show in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Related {
    pub call: Function,
    /// What the text calls the command, callback or object that the call concerns.
    pub name: String,
    /// The line of the trace.
    pub record: usize,
    /// The line of the scenario.
    pub line: Option<u32>,
    /// The program's stack, innermost frame first.
    pub at: Vec<Frame>,
    pub(crate) stack: u64,
}

impl Related {
    /// The part that a call of this function plays.
    pub fn role(function: Function) -> &'static str {
        match function.operation() {
            _ if function.maps() || function == Function::EnqueueSvmMap => "map",
            Operation::Enqueue | Operation::Record => "enqueue",
            Operation::Post => "post",
            Operation::SetEventCallback | Operation::SetDestructor | Operation::Build => {
                "registration"
            }
            Operation::SetArgument => "argument",
            Operation::Release | Operation::SvmFree => "release",
            Operation::Create(_) | Operation::Discover(_) => "creation",
            _ => "call",
        }
    }

    pub fn site(&self) -> Option<&Frame> {
        self.at.get(site_depth(&self.at))
    }
}

/// The life of an object or an operation, in lines of the trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    pub id: Id,
    pub name: String,
    pub kind: Kind,
    pub created: usize,
    /// Where the application gave up its last reference, or an operation completed.
    pub released: Option<usize>,
    /// Without a destructor callback, its deletion leaves no record.
    pub has_destructor: bool,
    /// Where its first destructor callback began.
    pub destroyed: Option<usize>,
}

/// A check that was dropped.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Unchecked {
    pub what: String,
    pub why: String,
}

impl Unchecked {
    pub fn new(what: impl Into<String>, why: impl Into<String>) -> Unchecked {
        Unchecked { what: what.into(), why: why.into() }
    }
}

/// What one thread of a recorded program was doing when its time ran out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    pub process: u64,
    pub rank: Option<u64>,
    pub thread: u64,
    /// The call that it is in, or polls with.
    pub call: Option<Function>,
    /// Where it made that call, or else where it is.
    pub at: Vec<Frame>,
    /// Its whole stack, if the recorder could read it.
    pub stack: Vec<Frame>,
    /// The function of the innermost callback that it is in.
    pub callback: Option<Frame>,
    /// The rest of a sentence about the thread: what it waits for, and why that does not come.
    pub explanation: String,
    /// The calls behind what the explanation names.
    pub related: Vec<Related>,
}

/// A test of a test runner's, in which a recorded program made calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Test {
    pub name: String,
    /// Why it was not judged to its end, such as a crash.
    pub unfinished: Option<String>,
}

impl Test {
    /// Makes one of those that have the same name, as the processes of one test do.
    pub(crate) fn merge(tests: impl Iterator<Item = Test>) -> Vec<Test> {
        let (mut merged, mut indices) = (Vec::<Test>::new(), HashMap::new());
        for test in tests {
            let index = *indices.entry(test.name.clone()).or_insert(merged.len());
            match merged.get_mut(index) {
                Some(first) => first.unfinished = first.unfinished.take().or(test.unfinished),
                None => merged.push(test),
            }
        }
        merged
    }
}

/// Everything that the judge has to say about a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Why the trace could not be judged to its end.
    pub inconclusive: Option<String>,
    /// Why a recorded program did not run to its own end. Unless a finding that counts explains
    /// that, it is inconclusive too.
    pub unfinished: Option<String>,
    pub unchecked: Vec<Unchecked>,
    /// For a recorded program whose time ran out, each of its threads.
    pub waits: Vec<Waiting>,
    /// In the order of their first calls.
    pub tests: Vec<Test>,
}

impl Judgement {
    /// Makes like findings that have the same test and `place` one, with the sum of their counts.
    pub fn merge_findings<P: Eq + Hash>(&mut self, place: impl Fn(&Finding) -> Option<P>) {
        let (mut merged, mut indices) = (Vec::<Finding>::new(), HashMap::new());
        for finding in std::mem::take(&mut self.findings) {
            let kind = (finding.rule, finding.question, finding.warning, finding.call);
            let kind = (kind, finding.test.clone());
            // One wait may bring the faults of several transfers to light.
            let others = finding.related.iter().filter(|_| finding.rule.guards_contents());
            let kind = (kind, Vec::from_iter(others.map(|other| other.site().map(Frame::place))));
            let next = merged.len();
            let index =
                place(&finding).map_or(next, |place| *indices.entry((kind, place)).or_insert(next));
            match merged.get_mut(index) {
                Some(first) => first.count += finding.count,
                None => merged.push(finding),
            }
        }
        self.findings = merged;
    }
}
