//! Cuts out of a trace what is needed to draw each finding. The judge says what each handle
//! stands for, and what has become of each object.
//!
//! A *line* is a record's place in the trace file, and serves as its time.

mod commands;
mod follower;
mod parts;
mod words;

use follower::{Follower, WINDOW};
pub use parts::{Activity, Bar, Command, Lane, Step, Timeline};
use std::borrow::Borrow;
use std::collections::BTreeMap;
use tenure_judge::{Header, History, Note, Record};

/// How many records follow the finding, unless the trace begins or ends nearby.
const RECORDS_AFTER: usize = 12;
/// The most findings of one trace that are drawn.
pub const MAX_DRAWN: usize = 100;

/// What a timeline needs to know of its finding.
pub struct Mark {
    pub line: Option<usize>,
    /// The objects that it names, which are drawn however old they are.
    pub named: Vec<History>,
    /// The lines of the calls that are party to it.
    pub related: Vec<usize>,
}

/// A mark that is to be drawn once its process has had so many records.
struct Due {
    mark: usize,
    after: usize,
}

/// The timeline round each mark. It reads no further than it must.
pub fn cut(
    marks: &[Mark],
    header: &Header,
    records: impl Iterator<Item = (usize, impl Borrow<Record>)>,
) -> Vec<Option<Timeline>> {
    let mut ahead: Vec<(usize, usize)> =
        (marks.iter().enumerate()).filter_map(|(index, mark)| Some((mark.line?, index))).collect();
    ahead.sort_by(|one, other| other.cmp(one));

    let mut timelines: Vec<_> = marks.iter().map(|_| None).collect();
    let mut draw = |follower: &Follower, Due { mark, .. }| {
        let timeline = follower.timeline(&marks[mark]);
        timelines[mark] = (!timeline.steps.is_empty()).then_some(timeline);
    };
    let mut processes = BTreeMap::new();
    let parties = || marks.iter().flat_map(|mark| mark.related.iter().copied()).collect();
    let follow = || (Follower::new(header, parties()), Vec::<Due>::new());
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
        while let Some((_, mark)) = ahead.pop_if(|&mut (marked, _)| marked <= line) {
            due.push(Due { mark, after: WINDOW.max(follower.count() + RECORDS_AFTER) });
        }
        let ready = due.partition_point(|due| due.after <= follower.count());
        undrawn -= ready;
        due.drain(..ready).for_each(|due| draw(follower, due));
    }
    let (_, due) = processes.entry(current).or_insert_with(follow);
    due.extend(ahead.into_iter().map(|(_, mark)| Due { mark, after: 0 }));
    for (follower, due) in processes.into_values() {
        due.into_iter().for_each(|due| draw(&follower, due));
    }
    timelines
}
