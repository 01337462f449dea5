//! Cuts out of a trace what is needed to draw each finding. It describes, and knows no rule.
//!
//! A *line* is a record's place in the trace file, and serves as its time.

mod cast;
mod follower;

use crate::results::Finding;
use follower::Follower;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use tenure_judge::{Header, Note, Record};
use tenure_model::Kind;

/// The most records in one timeline. A trace that is no longer is shown whole.
pub const WINDOW: usize = 64;
/// How many of them follow the finding, unless the trace begins or ends nearby.
const AFTERMATH: usize = 12;
/// The most objects in one timeline.
const MAX_LIVES: usize = 40;
/// The most findings of one trace that are drawn.
pub const MAX_DRAWN: usize = 100;

/// A run of one process's records.
#[derive(Debug)]
pub struct Timeline {
    pub steps: Vec<Step>,
    /// How many of the process's records come before them.
    pub skipped: usize,
    pub lanes: Vec<Lane>,
    pub lives: Vec<Life>,
    /// How many further objects its records concern.
    pub omitted: usize,
}

/// One record, in words.
#[derive(Clone, Debug)]
pub struct Step {
    pub line: usize,
    /// The thread's name, or nothing for the end of the run.
    pub thread: Option<String>,
    pub text: String,
}

#[derive(Debug)]
pub struct Lane {
    pub thread: String,
    pub bars: Vec<Bar>,
}

/// A call, a callback or a wait, from its entry to its return.
#[derive(Clone, Debug)]
pub struct Bar {
    pub activity: Activity,
    /// How many other bars of its thread it stands in.
    pub depth: usize,
    pub title: String,
    /// What it acts on.
    pub subject: String,
    /// The error that it returned.
    pub error: Option<String>,
    pub begins: usize,
    pub ends: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Call,
    Callback,
    Wait,
}

/// What a trace shows of one object or operation.
#[derive(Clone, Debug)]
pub struct Life {
    pub name: String,
    pub kind: Kind,
    pub created: usize,
    /// Where the application gave up its last reference, or an operation completed.
    pub released: Option<usize>,
    /// Whether it has a destructor callback, without which its deletion leaves no record.
    pub is_watched: bool,
    /// Where its first destructor callback began.
    pub destroyed: Option<usize>,
}

/// Gives each finding the timeline round its record. It reads no further than it must.
pub fn attach(
    findings: &mut [Finding],
    header: &Header,
    records: impl Iterator<Item = (usize, impl std::borrow::Borrow<Record>)>,
) {
    let count = findings.len().min(MAX_DRAWN);
    let findings = &mut findings[..count];
    let named: HashSet<String> = findings.iter().flat_map(words).collect();
    let mut ahead: Vec<(usize, usize)> =
        (findings.iter().enumerate()).filter_map(|(index, it)| Some((it.record?, index))).collect();
    ahead.sort_by(|one, other| other.cmp(one));

    let mut processes = BTreeMap::new();
    let follow = || (Follower::new(header, &named), Vec::<Due>::new());
    let (mut current, mut undrawn) = (0, ahead.len());
    for (line, record) in records {
        if undrawn == 0 {
            break;
        }
        if let Record::Note(Note::Process { id }) = record.borrow() {
            current = *id;
        }
        let (follower, due) = processes.entry(current).or_insert_with(follow);
        follower.take(line, record.borrow());
        while let Some((_, finding)) = ahead.pop_if(|&mut (record, _)| record <= line) {
            due.push(Due { finding, after: WINDOW.max(follower.count() + AFTERMATH) });
        }
        let ripe = due.partition_point(|it| it.after <= follower.count());
        undrawn -= ripe;
        draw(findings, follower, due.drain(..ripe));
    }
    let (_, due) = processes.entry(current).or_insert_with(follow);
    due.extend(ahead.into_iter().map(|(_, finding)| Due { finding, after: 0 }));
    for (follower, due) in processes.into_values() {
        draw(findings, &follower, due.into_iter());
    }
}

/// A finding that is to be drawn once its process has had so many records.
struct Due {
    finding: usize,
    after: usize,
}

fn draw(findings: &mut [Finding], follower: &Follower, due: impl Iterator<Item = Due>) {
    for Due { finding, .. } in due {
        let finding = &mut findings[finding];
        let timeline = follower.timeline(finding.record.unwrap_or(0), words(finding).collect());
        finding.timeline = (!timeline.steps.is_empty()).then(|| Arc::new(timeline));
    }
}

/// Whatever in a finding could be an object's name. Such an object is drawn however old it is.
fn words(finding: &Finding) -> impl Iterator<Item = String> {
    let quoted = finding.seen.split('`').skip(1).step_by(2);
    let bare = finding.seen.split(|c: char| !c.is_alphanumeric() && !"#-_".contains(c));
    let object = finding.sites.as_ref().and_then(|sites| sites.object.as_deref());
    quoted.chain(bare).chain(object).map(str::to_owned)
}
