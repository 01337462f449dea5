//! How a run of any API can end badly: a deadlock, a crash, or a call that never returns.

use crate::core::machine::Machine;
use crate::*;

impl Machine<'_> {
    /// A deadlock for which no more specific reason is known.
    pub(crate) fn blame_circular_wait(&mut self, awaited: Option<Id>) {
        let what = awaited.map_or("another thread".to_owned(), |id| id.to_string());
        require!(self, Rule::ProgramDeadlock, awaited.unwrap_or(Id::NOTHING), false,
            seen: "a thread waits for {what}, and the driver owes nothing that would end the wait",
            allowed: "waiting only for what is bound to come");
    }

    /// Unless the call is known, the newest one in progress is named.
    pub(super) fn blame_crash(&mut self, known: Option<Id>) {
        let calls = self.activations().map(|(_, open)| (open.id, open.call.function));
        let call = calls.filter(|&(id, _)| known.is_none_or(|known| known == id)).max();
        self.call = call;
        let (about, place) = match call {
            Some((id, function)) => (id, format!("in {function}")),
            None => (Id::NOTHING, "between calls".to_owned()),
        };
        require!(self, Rule::CallDoesNotCrash, about, false,
            seen: "the process died {place}", allowed: "no crash on a legal program");
    }

    pub(super) fn blame_missing_return(&mut self, id: Id, rule: Rule) {
        let Some((_, activation)) = self.activation(id) else { return };
        let function = activation.call.function;
        (self.call, self.context) = (Some((id, function)), activation.at_entry.context);
        require!(self, rule, id, false,
            seen: "{function} did not return", allowed: "a return, as nothing holds it up");
    }
}
