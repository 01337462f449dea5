//! The latest commands, and those that are party to a finding.

use super::follower::WINDOW;
use super::parts::Command;
use std::collections::BTreeSet;
use tenure_judge::{Judge, Record};
use tenure_model::{Id, Operation};

pub(super) struct Commands {
    /// The lines of the enqueues that are kept however old they are.
    parties: BTreeSet<usize>,
    kept: Vec<(Id, Command)>,
}

impl Commands {
    pub fn new(parties: BTreeSet<usize>) -> Commands {
        Commands { parties, kept: Vec::new() }
    }

    /// The judge has just had this record.
    pub fn follow(&mut self, judge: &Judge, line: usize, record: &Record) {
        if let Record::Call { thread, .. } = *record
            && let Some(call) = judge.call_on(thread)
            && call.function.operation() == Operation::Enqueue
        {
            let command = Command {
                name: String::new(),
                call: call.function.name(),
                enqueued: line,
                ended: None,
            };
            self.kept.push((call.id, command));
            if let Some((_, oldest)) = self.kept.iter().rev().nth(WINDOW)
                && !self.parties.contains(&oldest.enqueued)
            {
                self.kept.remove(self.kept.len() - 1 - WINDOW);
            }
        }
        for (id, command) in self.kept.iter_mut().filter(|(_, command)| command.ended.is_none()) {
            if command.name.is_empty() {
                command.name = judge.name(*id).unwrap_or_default();
            }
            command.ended = (!judge.is_unfinished(*id)).then_some(line);
        }
    }

    /// Those of a timeline that begins at `first`: the `related`, then the nearest to the mark.
    pub fn around(&self, first: usize, marked: usize, related: &[usize]) -> Vec<Command> {
        let mut all: Vec<_> = self.kept.iter().map(|(_, command)| command.clone()).collect();
        let is_party = |command: &Command| related.contains(&command.enqueued);
        all.retain(|command| is_party(command) || command.ended.is_none_or(|line| line >= first));
        all.sort_by_key(|command| (!is_party(command), command.enqueued.abs_diff(marked)));
        all
    }
}
