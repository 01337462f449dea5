//! Two commands on the same bytes, one of which writes, need an order.
//!
//! A command that has ended is in nobody's way, which is how the host's own waits give order. One
//! that a user event holds back is in nobody's way yet. So a command is judged at the moment when
//! it is *free*: when the application has nothing left to do before a driver may get to it.

use super::claims::NO_QUEUE;
use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;
use std::cell::LazyCell;

/// What a command that becomes free runs into.
#[derive(Default)]
pub(super) struct Clashes {
    /// One of its claims, and that of a command which need not come first.
    race: Option<(Claim, Claim)>,
    /// One of its claims, and that of a map which stands against it.
    pub mapped: Option<(Claim, Claim)>,
}

impl Guards<'_> {
    pub(super) fn check_clashes(&mut self, clashes: Clashes) {
        let words = |(own, other): (Claim, Claim)| {
            let memory = self.describe_memory(own.memory);
            let presumption = own.presumption().or(other.presumption());
            (own.memory, own.by, own.verb(), memory, other.by, other.verb(), presumption)
        };
        forbid!(self, Rule::CommandNeedsOrder,
            (about, own, does, memory, other, also, presumption) = clashes.race.map(words) => about,
            seen: "{own} {does} bytes of {memory} that {other} {also}, and nothing orders the two",
            allowed: "an event in a wait list, a barrier, one in-order queue, or a wait for {other} first",
            presuming: presumption);
        self.check_not_mapped(clashes.mapped);
    }

    /// Setting a user event frees the commands behind it, one after another.
    pub(super) fn check_commands_behind(&mut self, gate: Id) {
        if self.has_claims() && self.opencl.held_back.partners(gate).next().is_some() {
            State::clone(self).free_commands_behind(gate, |ahead, queue, command| {
                self.check_clashes(ahead.clashes(queue, command));
            });
        }
    }
}

impl State {
    pub(super) fn clashes(&self, queue: Id, command: &Command) -> Clashes {
        // After a termination, the standard no longer says which commands run.
        let is_spoiled = self.context_of(queue).is_some_and(|id| self.opencl.spoiled.contains(&id));
        let is_doomed = command.prerequisites.iter().any(|&(event, _)| self.has_failed(event));
        if is_spoiled || is_doomed || command.held_back_by.is_some() {
            return Clashes::default();
        }
        Clashes { race: self.race(queue, command), mapped: self.map_against(command) }
    }

    /// A certain race if there is one, or else a presumed one.
    fn race(&self, queue: Id, command: &Command) -> Option<(Claim, Claim)> {
        let may_race = |other: Id| {
            self.queue(other).is_some_and(|line| {
                !(other == queue && line.in_order || command.past.includes(other, 0..line.enqueued))
            })
        };
        let ancestors =
            LazyCell::new(|| self.waited_for(command.prerequisites.iter().map(|&(id, _)| id)));
        let comes_first = |other: Id| {
            let place = self.command(other).map(|other| other.place..other.place + 1);
            let line = self.parent(other).zip(place);
            line.is_none_or(|(queue, place)| command.past.includes(queue, place))
                || command.past.is_partial && ancestors.binary_search(&other).is_ok()
        };

        let mut presumed = None;
        for &own in &command.claims {
            let others = self.claims_against(own.extent, own.writes, may_race);
            for other in others.filter(|&other| !own.agrees_with(other) && !comes_first(other.by)) {
                if own.presumption().or(other.presumption()).is_none() {
                    return Some((own, other));
                }
                presumed = presumed.or(Some((own, other)));
                if own.presumption().is_some() {
                    break;
                }
            }
        }
        presumed
    }

    /// Whether the order in which two enqueues take effect can decide that one of them is misuse or
    /// is refused.
    pub fn may_contend(&self, one: &Call, other: &Call) -> bool {
        if [one, other].iter().any(|call| call.function.operation() != Operation::Enqueue) {
            return false;
        }
        let claims = self.claims_of(one);
        let queue = self.queue_of(one).filter(|&id| self.queue(id).is_some_and(|own| own.in_order));
        let is_in_line = queue.is_some() && queue == self.queue_of(other);
        let contend = |a: &Claim, b: &Claim| match (a.via, b.via) {
            (Via::Map | Via::Unmap(_), Via::Map | Via::Unmap(_)) => a.extent.overlaps(b.extent),
            (Via::Map, _) | (_, Via::Map) => self.outermost(a.memory) == self.outermost(b.memory),
            _ => !is_in_line && a.extent.overlaps(b.extent),
        };
        let others = if claims.is_empty() { Vec::new() } else { self.claims_of(other) };
        claims.iter().any(|a| others.iter().any(|b| a.may_meet(*b) && contend(a, b)))
    }

    /// Whether the command that a call would enqueue needs a user event that is not set.
    pub fn would_be_held_back(&self, call: &Call) -> bool {
        let prerequisites =
            self.queue_of(call).and_then(|queue| self.prerequisites_of(call, queue));
        prerequisites.is_some_and(|all| self.holdup(&all).is_some())
    }

    /// The first of a command's prerequisites that needs a user event to be set.
    pub(super) fn holdup(&self, prerequisites: &[(Id, Rule)]) -> Option<Id> {
        let holds_back = |&id: &Id| match self.event(id) {
            Some(Event { command: Some(command), .. }) => command.held_back_by.is_some(),
            event => event.is_some_and(|event| !event.has_ended()),
        };
        prerequisites.iter().map(|&(id, _)| id).find(holds_back)
    }

    /// Enters a command's claims in the tables, as those of a free one unless it is held back.
    pub(super) fn stake(&mut self, id: Id, queue: Id, command: &Command) {
        if let Some(holdup) = command.held_back_by {
            self.opencl.held_back.add((holdup, id));
            return command.claims.iter().for_each(|&claim| self.file(claim, NO_QUEUE));
        }
        for &claim in &command.claims {
            self.drop_claims_under(claim, queue);
            self.file(claim, queue);
            self.note_map_or_unmap(claim);
        }
    }

    pub(super) fn unstake(&mut self, id: Id, queue: Id, command: &Command) {
        if let Some(holdup) = command.held_back_by {
            self.opencl.held_back.remove(&(holdup, id));
        }
        let queue = if command.held_back_by.is_some() { NO_QUEUE } else { queue };
        command.claims.iter().for_each(|&claim| self.unfile(claim, queue));
    }

    /// A write comes after the claims on its bytes, so whatever races with them races with it.
    fn drop_claims_under(&mut self, write: Claim, queue: Id) {
        if write.writes && self.queue(queue).is_some_and(|queue| !queue.in_order) {
            let is_covered = |other: &Claim| {
                write.extent.bytes.covers(other.extent.bytes)
                    && (other.via == write.via || write.via == Via::Object)
                    && !write.agrees_with(*other)
            };
            let earlier = self.claims_against(write.extent, true, |other| other == queue);
            for claim in earlier.filter(is_covered).collect::<Vec<_>>() {
                self.unfile(claim, queue);
            }
        }
    }

    /// Frees the commands that nothing else holds back, each after those that it waits for.
    /// `inspect` is shown each, with its queue, just before its claims count.
    pub(super) fn free_commands_behind(
        &mut self,
        gate: Id,
        mut inspect: impl FnMut(&State, Id, &Command),
    ) {
        let mut behind: Vec<Id> = self.opencl.held_back.partners(gate).collect();
        while let Some(id) = behind.pop() {
            let Some((queue, mut command)) = self.parent(id).zip(self.command(id).cloned()) else {
                continue;
            };
            self.unstake(id, queue, &command);
            let mut others = command.prerequisites.clone();
            others.retain(|&(other, _)| other != gate);
            command.held_back_by = self.holdup(&others);
            if command.held_back_by.is_none() {
                inspect(self, queue, &command);
                behind.extend(self.opencl.held_back.partners(id));
            }
            self.stake(id, queue, &command);
            if let Some(stored) = self.command_mut(id) {
                stored.held_back_by = command.held_back_by;
            }
        }
    }

    /// What a message calls some memory.
    pub(super) fn describe_memory(&self, id: Id) -> String {
        if id == Id::ADDRESS_SPACE { "host memory".to_owned() } else { id.to_string() }
    }
}

impl Claim {
    /// Maps do not race with each other, nor with their own unmaps: those have rules of their own.
    fn agrees_with(self, other: Claim) -> bool {
        match (self.via, other.via) {
            (Via::Map, Via::Map) => true,
            (Via::Unmap(map), Via::Map) => map == other.by,
            (Via::Map, Via::Unmap(map)) => map == self.by,
            _ => self.by == other.by,
        }
    }
}
