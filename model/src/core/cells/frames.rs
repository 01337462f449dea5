//! The calls and callbacks in progress. Each thread's stack is a cell.

use super::journal::Journal;
use super::probe::Tap;
use super::{Cell, Group, Key, Place, Store};
use crate::Thread;
use crate::core::state::{Callback, Frame, Trigger};
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;

/// By thread, and then outermost first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Frames {
    entries: Vec<(Thread, Frame)>,
    tap: Tap,
    journal: Journal<(Thread, SmallVec<[Frame; 1]>)>,
}

type Stack = [(Thread, Frame)];

impl Frames {
    pub fn stack(&self, thread: Thread) -> impl DoubleEndedIterator<Item = &Frame> {
        self.tap.read(Key::Thread(thread));
        self.entries[span(&self.entries, thread)].iter().map(|(_, frame)| frame)
    }

    pub fn stack_mut(&mut self, thread: Thread) -> impl Iterator<Item = &mut Frame> {
        let span = self.span_to_change(thread);
        self.entries[span].iter_mut().map(|(_, frame)| frame)
    }

    pub fn push(&mut self, thread: Thread, frame: Frame) {
        let span = self.span_to_change(thread);
        self.entries.insert(span.end, (thread, frame));
    }

    pub fn pop(&mut self, thread: Thread) -> Option<Frame> {
        let top = self.span_to_change(thread).last()?;
        Some(self.entries.remove(top).1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Thread, Frame)> {
        self.tap.read(Group::All);
        self.entries.iter().inspect(|(thread, _)| self.tap.read(Key::Thread(*thread)))
    }

    /// The frames that put their threads in a group.
    pub fn group(&self, group: Group) -> impl Iterator<Item = &(Thread, Frame)> {
        self.tap.read(group);
        let members = self.entries.iter().filter(move |(_, frame)| frame.is_in(group));
        members.inspect(|(thread, _)| self.tap.read(Key::Thread(*thread)))
    }

    pub fn threads_in(&self, group: Group) -> impl Iterator<Item = Thread> {
        self.tap.read(group);
        let stacks = self.entries.chunk_by(|a, b| a.0 == b.0);
        stacks.filter(move |stack| is_in(stack, group)).map(|stack| stack[0].0)
    }

    pub fn has_thread_in(&self, group: Group) -> bool {
        self.threads_in(group).next().is_some()
    }

    /// Tells the probe, if there is one, that the step being taken is forbidden.
    pub fn mute_probe(&self) {
        self.tap.mute();
    }

    fn span_to_change(&mut self, thread: Thread) -> Range<usize> {
        self.tap.read(Key::Thread(thread));
        let stack = span(&self.entries, thread);
        let frames = self.entries[stack.clone()].iter().map(|(_, frame)| frame.clone());
        self.journal.record(|| (thread, frames.collect()));
        stack
    }
}

fn span(entries: &[(Thread, Frame)], thread: Thread) -> Range<usize> {
    let start = entries.partition_point(|(owner, _)| *owner < thread);
    start..start + entries[start..].iter().take_while(|it| it.0 == thread).count()
}

fn is_in(stack: &Stack, group: Group) -> bool {
    match group {
        Group::All => true,
        Group::Calling => matches!(stack.last(), Some((_, Frame::Call(_)))),
        Group::OfDriver => matches!(stack.first(), Some((_, Frame::Callback(..)))),
        _ => stack.iter().any(|(_, frame)| frame.is_in(group)),
    }
}

impl Frame {
    #[inline]
    fn is_in(&self, group: Group) -> bool {
        match (self, group) {
            (Frame::Call(it), Group::Making(id)) => it.id == id,
            (Frame::Call(it), Group::CallingOn(id)) => it.subject == Some(id),
            (Frame::Call(it), Group::AskingAbout(id)) => it.asked_about().contains(&id),
            (Frame::Callback(own, _), Group::Running(id)) => *own == id,
            (Frame::Callback(_, Callback { object, trigger, .. }), Group::Destroying(id)) => {
                *object == id && matches!(trigger, Trigger::Deletion(_))
            }
            (Frame::Callback(..), Group::CalledBack) => true,
            _ => false,
        }
    }

    /// The groups that it could put its thread in.
    fn candidate_groups(&self) -> Vec<Group> {
        match self {
            Frame::Call(it) => ([Group::Making(it.id), Group::Calling].into_iter())
                .chain(it.subject.map(Group::CallingOn))
                .chain(it.asked_about().iter().copied().map(Group::AskingAbout))
                .collect(),
            &Frame::Callback(id, Callback { object, .. }) => {
                vec![
                    Group::Running(id),
                    Group::Destroying(object),
                    Group::CalledBack,
                    Group::OfDriver,
                ]
            }
        }
    }
}

impl Store for Frames {
    fn tap(&mut self) -> &mut Tap {
        &mut self.tap
    }

    fn cell(&self, place: Place) -> Option<Cell> {
        let Key::Thread(thread) = place.key else { return None };
        let stack =
            Some(&self.entries[span(&self.entries, thread)]).filter(|stack| !stack.is_empty())?;
        let groups = stack.iter().flat_map(|(_, frame)| frame.candidate_groups());
        Some(
            Cell::new(place, stack.to_vec())
                .in_groups(place, groups.filter(|&it| is_in(stack, it))),
        )
    }

    fn put(&mut self, place: Place, cell: Option<&Cell>) {
        if let Key::Thread(thread) = place.key {
            let stack: Vec<(Thread, Frame)> = cell.map(Cell::value).unwrap_or_default();
            self.entries.splice(span(&self.entries, thread), stack);
        }
    }

    fn open_journal(&mut self) {
        self.journal.open();
    }

    fn close_journal(&mut self, keep: bool) {
        for (thread, stack) in self.journal.close(keep) {
            self.entries
                .splice(span(&self.entries, thread), stack.into_iter().map(|it| (thread, it)));
        }
    }
}

impl fmt::Debug for Frames {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.entries.fmt(f)
    }
}
