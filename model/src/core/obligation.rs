//! What the driver must do sooner or later. No standard says how soon.

use crate::core::machine::Machine;
use crate::{Id, Rule, Stance, Step};

/// Something that the driver must do, and could do now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obligation {
    pub owed: Owed,
    pub rule: Rule,
    pub stance: Stance,
}

/// The step that meets an [`Obligation`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owed {
    Hidden(Step),
    /// The return of this call.
    Return(Id),
    /// This callback, or the completion of this operation.
    Callback(Id),
}

impl Machine<'_> {
    /// The third kind of guard: under `rule`, the step must come.
    pub(crate) fn owe(&self, obligations: &mut Vec<Obligation>, rule: Rule, owed: Owed) {
        let stance = self.semantics.stance(rule);
        if stance != Stance::Off {
            obligations.push(Obligation { owed, rule, stance });
        }
    }
}

/// Whose steps and obligations are asked for. Each belongs to exactly one object, call or callback.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub(crate) only: Option<Id>,
    pub(crate) callbacks_return: bool,
}

impl Scope {
    pub const ALL: Scope = Scope { only: None, callbacks_return: false };

    pub fn of(id: Id) -> Scope {
        Scope { only: Some(id), ..Scope::ALL }
    }

    /// If no callback [may block](crate::Call::may_block), what the driver owes once the running
    /// ones have returned is as good as owed now.
    pub fn if_callbacks_return(self, callbacks_return: bool) -> Scope {
        Scope { callbacks_return, ..self }
    }

    pub(crate) fn has(self, id: Id) -> bool {
        self.only.is_none_or(|only| only == id)
    }
}
