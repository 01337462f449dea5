//! User events, and the limits that a *gate* (an unset one in a wait list) puts on everyone.
//!
//! Under the strictest reading, only events may be released while any gate is closed. So `main`
//! alone closes gates, and only when no release can be running beside it. It does not block until
//! it has opened them, or has started a thread that opens them without blocking first.

use crate::draft::{Draft, call_on, list};
use crate::routine::{Role, Routine, Var};
use tenure_model::*;

impl Draft<'_, '_> {
    /// Whether this is a user event that nothing written so far sets.
    pub fn is_unset(&self, object: Var) -> bool {
        self.is(object, Kind::UserEvent) && self.objects[object].settled_by.is_none()
    }

    pub fn is_known_settled(&self, routine: &Routine, object: Var) -> bool {
        self.objects[object].settled_by.is_some_and(|call| routine.past.contains(&call))
    }

    fn gates(&self) -> impl Iterator<Item = Var> {
        (0..self.objects.len()).filter(|&object| self.objects[object].is_gate)
    }

    pub fn has_closed_gate(&self) -> bool {
        self.gates().any(|gate| self.is_unset(gate))
    }

    pub fn may_block(&self, routine: &Routine) -> bool {
        routine.role == Role::Thread || (routine.role == Role::Main && !self.has_closed_gate())
    }

    /// Whether the routine may release objects other than events.
    pub fn may_release(&self, routine: &Routine) -> bool {
        self.gates().all(|gate| self.is_known_settled(routine, gate))
    }

    /// A callback may own only what it may release. That excludes a queue, whose release may block.
    pub fn may_own(&self, routine: &Routine, kind: Kind) -> bool {
        !routine.is_callback()
            || kind.class() == Class::Event
            || (kind != Kind::Queue && self.may_release(routine))
    }

    pub fn gate_a_command(&mut self, routine: &mut Routine) -> Option<()> {
        let is_quiet = self.releases.iter().all(|release| routine.past.contains(release));
        (routine.role == Role::Main && is_quiet).then_some(())?;
        let command = self.plain_command(routine)?;
        let unset = self.choose(routine, Self::is_unset).filter(|_| !self.choices.one_in(3));
        let gate = unset.or_else(|| self.create(routine, Kind::UserEvent))?;
        self.objects[gate].is_gate = true;
        self.enqueue(routine, command.with(Param::After, list(&[gate]))).map(drop)
    }

    pub fn set_any_user_event(&mut self, routine: &mut Routine) -> Option<()> {
        let event = self.choose(routine, |draft, event| {
            let is_gate = draft.objects[event].is_gate;
            draft.is_unset(event)
                && match routine.role {
                    Role::Callback { prompt } => prompt && !is_gate,
                    Role::Main | Role::Thread => !(is_gate && routine.is_stalled),
                }
        })?;
        self.set_user_event(routine, event)
    }

    /// Every user event is set in the end, by its maker if by nobody else.
    pub fn set_own_user_events(&mut self, routine: &mut Routine) {
        for event in routine.usable() {
            if self.is_unset(event) && self.objects[event].maker == routine.name {
                self.set_user_event(routine, event);
            }
        }
    }

    pub fn set_user_event(&mut self, routine: &mut Routine, event: Var) -> Option<()> {
        let fails = self.allows_failure && !self.choices.one_in(3);
        let status = Value::Number(if fails { -5 } else { Stage::Complete.number() });
        let call = call_on(Function::SetUserEventStatus, &[event]).with(Param::Status, status);
        self.objects[event].settled_by = Some(self.call(routine, call)?.number);
        self.objects[event].settles_unaided = !routine.is_callback();
        self.has_failure |= fails;
        Some(())
    }
}
