//! Outcomes: runs reduced to what the claims name.
//!
//! The explorer and the replayer both tell a [`Watch`] what happens in a run, so an outcome seen
//! on a driver equals the model's exactly when the two agree on everything watched.
//!
//! ```
//! use tenure_model::{Code, Reply};
//! use tenure_scenario::outcome::{Ending, Outcome, Watch};
//!
//! let scenario = tenure_scenario::parse("opencl 1.2\nflushed: clFlush(NULL)").unwrap();
//! let watch = Watch::new(&scenario, &[]);
//! let mut notes = watch.notes();
//! watch.replied(&mut notes, 0, Reply::code(Code::INVALID_COMMAND_QUEUE));
//!
//! let outcome = Outcome { notes, ending: Ending::Clean };
//! assert_eq!(watch.describe(&outcome), "flushed returns CL_INVALID_COMMAND_QUEUE");
//! ```

mod completion;
mod describe;
mod evaluate;
mod testimony;
mod watch;

pub use crate::{Host, Subject, parse_observation};
pub use watch::Watch;

use crate::Fact;
use crate::operation::Field;
use std::collections::BTreeSet;
use std::sync::Arc;
use tenure_model::{Code, Handle, Id, Rule};

/// Something for a [`Watch`] to record besides what the claims name. See [`parse_observation`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation(Vec<Fact>);

impl Observation {
    pub(crate) fn of_facts(facts: impl IntoIterator<Item = Fact>) -> Observation {
        Observation(facts.into_iter().collect())
    }
}

/// One thing about a run that an outcome records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Aspect {
    Runs(Subject),
    Order(Subject, Subject),
    /// Where the callback with this routine ran.
    Thread(usize),
    /// What the call at this site returned.
    Code(usize),
    /// What the query at this site answered.
    Answer(usize),
    /// The status given to the event callback or the operation with this routine.
    Status(usize),
    /// Another part of the completion of the operation with this routine.
    Report(usize, Field),
    /// How often the callback or completion with this routine began.
    Repeats(usize),
    /// The handle passed to the callback with this routine.
    Argument(usize),
    Crash,
}

impl Aspect {
    /// The aspect that decides a fact. The ending decides the others.
    fn deciding(fact: &Fact) -> Option<Aspect> {
        Some(match *fact {
            Fact::Runs(subject) => Aspect::Runs(subject),
            Fact::Before(first, second) => Aspect::Order(first, second),
            Fact::On(routine, _) => Aspect::Thread(routine),
            Fact::Returns(site, _) => Aspect::Code(site),
            Fact::Answers(site, _) => Aspect::Answer(site),
            Fact::Gets(routine, _) => Aspect::Status(routine),
            Fact::Matches(routine, _) => Aspect::Report(routine, Field::Message),
            Fact::From(routine, _) => Aspect::Report(routine, Field::Source),
            Fact::Receives(routine, _) => Aspect::Report(routine, Field::Length),
            Fact::Overflows(routine, _) => Aspect::Report(routine, Field::Overflow),
            Fact::Carries(routine, _) => Aspect::Report(routine, Field::Data),
            Fact::Tagged(routine, _) => Aspect::Report(routine, Field::Tag),
            Fact::CqData(routine, _) => Aspect::Report(routine, Field::CqData),
            Fact::Repeats(routine) => Aspect::Repeats(routine),
            Fact::Given(routine, _) => Aspect::Argument(routine),
            Fact::Crash => Aspect::Crash,
            Fact::Deadlock | Fact::Leak | Fact::Misuse(_) => return None,
        })
    }
}

/// What a [`Watch`] has seen of one run so far. [`Watch::notes`] makes blank ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Notes(Box<[Note]>);

impl Notes {
    /// The one note at this index.
    #[doc(hidden)]
    pub fn part(&self, index: usize) -> Notes {
        Notes([self.0[index].clone()].into())
    }

    /// Puts back what [`Notes::part`] gave.
    #[doc(hidden)]
    pub fn set_part(&mut self, index: usize, part: &Notes) {
        self.0[index].clone_from(&part.0[0]);
    }

    #[doc(hidden)]
    pub fn indices(&self) -> std::ops::Range<usize> {
        0..self.0.len()
    }
}

/// What is known of one [`Aspect`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Note {
    Blank,
    Ran,
    /// It began for the first time, and may yet repeat.
    Once,
    /// The first subject of an order has ended and the second has not begun.
    FirstEnded,
    InOrder,
    OutOfOrder,
    Host(Host),
    Code(Code),
    Number(i32),
    /// A count at or above the ceiling.
    Many,
    /// An error status that the scenario does not name.
    OtherError,
    Handle(Handle),
    Message(Id),
    /// Those that a multi-receive buffer has taken, if they are several.
    Messages(BTreeSet<Id>),
    /// The entry had no remote completion data, or no message.
    Nothing,
    /// Bytes that no one sent.
    Corrupt,
    Size(u64),
    Bytes(Arc<[u8]>),
    /// The operation was cancelled, and so has nothing else to report.
    Cancelled,
    /// The operation completed or the call succeeded, without a record of this part of its result.
    Unrecorded,
    /// Dropped by [`Watch::visible`].
    Hidden,
}

/// A finished run, as far as it was watched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Outcome {
    pub notes: Notes,
    pub ending: Ending,
}

/// How a run ended, with the application's rules that it broke.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ending {
    Clean,
    Leak(BTreeSet<Rule>),
    Deadlock(BTreeSet<Rule>),
    Misuse(BTreeSet<Rule>),
    /// A command was terminated and the driver gave up on its context.
    ImplementationDefined,
}

impl Ending {
    /// The rules that the application broke.
    pub fn rules(&self) -> impl Iterator<Item = Rule> {
        let rules = match self {
            Ending::Leak(rules) | Ending::Deadlock(rules) | Ending::Misuse(rules) => Some(rules),
            Ending::Clean | Ending::ImplementationDefined => None,
        };
        rules.into_iter().flatten().copied()
    }

    /// Whether `fact` is a `deadlock`, `leak` or `misuse` that this ending makes true.
    pub fn is_named_by(&self, fact: &Fact) -> bool {
        match *fact {
            Fact::Deadlock => matches!(self, Ending::Deadlock(_)),
            Fact::Leak => matches!(self, Ending::Leak(_)),
            Fact::Misuse(None) => matches!(self, Ending::Misuse(_)),
            Fact::Misuse(Some(rule)) => self.rules().any(|broken| broken == rule),
            _ => false,
        }
    }
}
