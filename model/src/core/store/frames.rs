//! The calls and callbacks in progress. Each thread's stack is one entry.

use super::{Collection, Content, Group, Key, Member, Tap, unwrap};
use crate::Thread;
use crate::core::state::Frame;
use crate::opencl::{Callback, Trigger};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// By thread, and then outermost first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Frames {
    entries: Vec<(Thread, Frame)>,
    tap: Tap,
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

    pub fn note_forbidden_step(&self) {
        self.tap.hook.iter().for_each(|hook| hook.forbidden());
    }

    fn span_to_change(&mut self, thread: Thread) -> Range<usize> {
        self.tap.read(Key::Thread(thread));
        self.tap.write(Key::Thread(thread), || self.content(Key::Thread(thread)));
        span(&self.entries, thread)
    }
}

fn span(entries: &[(Thread, Frame)], thread: Thread) -> Range<usize> {
    let start = entries.partition_point(|(owner, _)| *owner < thread);
    start..start + entries[start..].iter().take_while(|(owner, _)| *owner == thread).count()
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
            (Frame::Call(open), Group::Making(id)) => open.id == id,
            (Frame::Call(open), Group::CallingOn(id)) => open.subject == Some(id),
            (Frame::Call(open), Group::AskingAbout(id)) => open.asked_about().contains(&id),
            (Frame::Callback(own, _), Group::Running(id)) => *own == id,
            (Frame::Callback(_, Some(Callback { object, trigger, .. })), Group::Destroying(id)) => {
                *object == id && matches!(trigger, Trigger::Deletion(_))
            }
            (Frame::Callback(..), Group::CalledBack) => true,
            _ => false,
        }
    }

    /// The groups that it could put its thread in.
    fn candidate_groups(&self) -> Vec<Group> {
        match self {
            Frame::Call(open) => ([Group::Making(open.id), Group::Calling].into_iter())
                .chain(open.subject.map(Group::CallingOn))
                .chain(open.asked_about().iter().copied().map(Group::AskingAbout))
                .collect(),
            Frame::Callback(id, callback) => {
                let groups = [Group::Running(*id), Group::CalledBack, Group::OfDriver].into_iter();
                groups.chain(callback.map(|callback| Group::Destroying(callback.object))).collect()
            }
        }
    }
}

impl Member for Vec<(Thread, Frame)> {
    fn groups(&self) -> impl Iterator<Item = Group> {
        let groups = self.iter().flat_map(|(_, frame)| frame.candidate_groups());
        groups.filter(|&group| is_in(self, group))
    }
}

impl Collection for Frames {
    fn tap(&mut self) -> &mut Tap {
        &mut self.tap
    }

    fn content(&self, key: Key) -> Option<Content> {
        let Key::Thread(thread) = key else { return None };
        let stack = &self.entries[span(&self.entries, thread)];
        (!stack.is_empty()).then(|| Arc::new(stack.to_vec()) as Content)
    }

    fn put(&mut self, key: Key, content: Option<&Content>) {
        if let Key::Thread(thread) = key {
            let stack: Vec<(Thread, Frame)> = content.map(unwrap).unwrap_or_default();
            self.entries.splice(span(&self.entries, thread), stack);
        }
    }
}

impl fmt::Debug for Frames {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.entries.fmt(f)
    }
}
