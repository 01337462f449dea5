//! Asks a question about the driver's next steps for one object, call or callback at a time.

use crate::Id;

/// Whose steps and duties are asked for. Each belongs to exactly one [`Id`].
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    only: Option<Id>,
    callbacks_return: bool,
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

    pub(crate) fn only(self) -> Option<Id> {
        self.only
    }

    pub(crate) fn has(self, id: Id) -> bool {
        self.only.is_none_or(|only| only == id)
    }

    pub(crate) fn callbacks_return(self) -> bool {
        self.callbacks_return
    }
}
