//! What each of a program's threads is in the middle of.

use super::registry::Thing;
use foldhash::HashMap;
use std::sync::Arc;
use tenure_model::{Call, Function, Id};

/// How many times in a row a thread must find an event unfinished to count as waiting for it.
const POLLS: u32 = 10;

/// A call that has not returned.
pub(super) struct OpenCall {
    pub call: Arc<Call>,
    pub site: u64,
    pub line: usize,
    /// Nothing has yet looked at whether it is misuse.
    pub is_unchecked: bool,
    /// No other call or callback was in progress at its entry.
    pub began_alone: bool,
    /// The address of what it releases.
    pub address: u64,
    /// The mapping that it unmaps.
    pub mapping: Option<Box<Thing>>,
}

impl OpenCall {
    pub fn new(call: Arc<Call>, site: u64, line: usize) -> OpenCall {
        OpenCall {
            call,
            site,
            line,
            is_unchecked: false,
            began_alone: false,
            address: 0,
            mapping: None,
        }
    }
}

pub(super) enum Open {
    Call(OpenCall),
    Callback { number: u64, thing: Thing },
}

impl Open {
    /// Its identity, and the function and site that made or registered it.
    pub fn origin(&self) -> (Id, Function, u64) {
        match self {
            Open::Call(open) => (open.call.id, open.call.function, open.site),
            Open::Callback { thing, .. } => (thing.id, thing.function, thing.created),
        }
    }
}

/// A run of status queries with no other call among them.
#[derive(Default)]
pub(super) struct Polling {
    /// An event that has been unfinished each time, the site of its query, and how many times.
    unfinished: Option<(Id, u64, u32)>,
}

impl Polling {
    pub fn note(&mut self, event: Id, site: u64, has_ended: bool) {
        self.unfinished = match self.unfinished {
            Some((other, ..)) if other != event => self.unfinished,
            _ if has_ended => None,
            so_far => Some((event, site, so_far.map_or(1, |it| it.2.saturating_add(1)))),
        };
    }

    /// The event that the thread is waiting for, and where.
    pub fn awaited(&self) -> Option<(Id, u64)> {
        self.unfinished.filter(|it| it.2 >= POLLS).map(|(event, site, _)| (event, site))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sleep {
    /// It may wake by itself.
    Timed,
    UntilWoken,
}

#[derive(Default)]
pub(super) struct Strand {
    /// Outermost first.
    pub stack: Vec<Open>,
    /// It has made a call outside any callback.
    pub of_application: bool,
    pub polling: Option<Polling>,
    pub sleep: Option<Sleep>,
}

impl Strand {
    pub fn call(&self) -> Option<&OpenCall> {
        match self.stack.last()? {
            Open::Call(open) => Some(open),
            Open::Callback { .. } => None,
        }
    }
}

/// The application's live threads, and the driver's that are in a callback.
#[derive(Default)]
pub(super) struct Threads {
    pub all: HashMap<u64, Strand>,
    /// Calls and callbacks in progress.
    pub depth: usize,
}

impl Threads {
    pub fn push(&mut self, thread: u64, open: Open) {
        let strand = self.all.entry(thread).or_default();
        strand.of_application |= strand.stack.is_empty() && matches!(open, Open::Call(_));
        strand.stack.push(open);
        self.depth += 1;
    }

    pub fn pop(&mut self, thread: u64) -> Option<Open> {
        let strand = self.all.get_mut(&thread)?;
        let open = strand.stack.pop()?;
        self.depth -= 1;
        if strand.stack.is_empty() && !strand.of_application {
            self.all.remove(&thread);
        }
        Some(open)
    }

    /// A thread that is cancelled inside a call stays in it.
    pub fn exit(&mut self, thread: u64) {
        if self.all.get(&thread).is_some_and(|strand| strand.stack.is_empty()) {
            self.all.remove(&thread);
        }
    }

    pub fn open(&self) -> impl Iterator<Item = &Open> {
        self.all.values().flat_map(|strand| &strand.stack)
    }

    pub fn in_order(&self) -> Vec<(u64, &Strand)> {
        let mut all: Vec<_> = self.all.iter().map(|(&thread, strand)| (thread, strand)).collect();
        all.sort_by_key(|it| it.0);
        all
    }
}
