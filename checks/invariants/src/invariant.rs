//! What must hold on every run that the model allows.

use std::fmt;

/// A property of the model itself, as opposed to a rule that it sets for drivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Invariant {
    /// The model's counts and live objects are those that the calls add up to.
    CountsAgree,
    NotDeletedWhileValid,
    NotDeletedWhileNeeded,
    DeletedOnce,
    CalledBackOnce,
    /// A legal program that releases everything ends with nothing alive and nothing owed.
    EndsClean,
    /// Whatever the driver owes, it is allowed to do.
    DutiesCanBeMet,
    /// A profile allows nothing new, except after misuse, which permits everything.
    ProfileOnlyRemoves,
}

impl Invariant {
    pub const ALL: &[Invariant] = &[
        Invariant::CountsAgree,
        Invariant::NotDeletedWhileValid,
        Invariant::NotDeletedWhileNeeded,
        Invariant::DeletedOnce,
        Invariant::CalledBackOnce,
        Invariant::EndsClean,
        Invariant::DutiesCanBeMet,
        Invariant::ProfileOnlyRemoves,
    ];

    /// What is always so.
    pub fn statement(self) -> &'static str {
        self.texts().0
    }

    /// What must sometimes be so, or the invariant has not been put to the test.
    pub fn witness(self) -> &'static str {
        self.texts().1
    }

    fn texts(self) -> (&'static str, &'static str) {
        match self {
            Self::CountsAgree => ("the counts agree", "an object has two references"),
            Self::NotDeletedWhileValid => {
                ("nothing is deleted while valid", "one object is deleted and another is valid")
            }
            Self::NotDeletedWhileNeeded => {
                ("nothing is deleted while needed", "a released object is still needed")
            }
            Self::DeletedOnce => {
                ("nothing is deleted twice", "the client holds the handle of a deleted object")
            }
            Self::CalledBackOnce => ("no callback runs twice", "a callback has returned"),
            Self::EndsClean => (
                "releasing everything leaves nothing alive or owed",
                "everything is deleted, and a callback has returned",
            ),
            Self::DutiesCanBeMet => ("every obligation can be met", "the driver owes something"),
            Self::ProfileOnlyRemoves => {
                ("a profile only removes outcomes", "a profile removes an outcome")
            }
        }
    }

    pub(crate) fn require(
        self,
        holds: bool,
        detail: impl FnOnce() -> String,
    ) -> Result<(), Violation> {
        if holds { Ok(()) } else { Err(Violation { invariant: self, detail: detail() }) }
    }
}

/// An invariant that a run has broken, which is a bug in the model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Violation {
    pub invariant: Invariant,
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the model breaks \"{}\": {}", self.invariant.statement(), self.detail)
    }
}

impl std::error::Error for Violation {}
