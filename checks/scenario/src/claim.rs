//! What a scenario says about its own runs.

use crate::Scenario;
use crate::print::claim_text;
use std::ops::Range;
use tenure_model::{Code, Handle, Id, Reading, Rule};

/// A statement about every run, some run or no run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub quantifier: Quantifier,
    /// All must be true of the same run.
    pub conjuncts: Vec<Conjunct>,
    /// The claim is made for these readings only.
    pub under: Vec<Reading>,
    pub span: Range<usize>,
    pub line: u32,
    /// The claim on one line, as the printer writes it.
    pub text: String,
    /// The bytes that its [`Fact::Carries`] name.
    pub payloads: Vec<Vec<u8>>,
}

impl Claim {
    /// The same claim, with its `text` made anew from its parts and the scenario's names.
    pub fn respelt(self, scenario: &Scenario) -> Claim {
        Claim { text: claim_text(scenario, &self), ..self }
    }

    /// Makes one claim of the facts of several, which must all be about `scenario`.
    pub fn joining(scenario: &Scenario, quantifier: Quantifier, parts: &[&Claim]) -> Claim {
        let mut claim = Claim::blank(quantifier);
        for part in parts {
            for &(mut conjunct) in &part.conjuncts {
                if let Fact::Carries(_, index) = &mut conjunct.fact {
                    claim.payloads.push(part.payloads[*index].clone());
                    *index = claim.payloads.len() - 1;
                }
                claim.conjuncts.push(conjunct);
            }
        }
        claim.respelt(scenario)
    }

    pub(crate) fn blank(quantifier: Quantifier) -> Claim {
        let (conjuncts, under, text, payloads) = Default::default();
        Claim { quantifier, conjuncts, under, span: 0..0, line: 0, text, payloads }
    }
}

/// Of how many runs a claim is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Always,
    Sometimes,
    Never,
}

impl Quantifier {
    pub(crate) const ALL: [Quantifier; 3] = [Self::Always, Self::Sometimes, Self::Never];

    /// The word that begins the claim.
    pub fn name(self) -> &'static str {
        match self {
            Quantifier::Always => "always",
            Quantifier::Sometimes => "sometimes",
            Quantifier::Never => "never",
        }
    }
}

/// A fact, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conjunct {
    pub negated: bool,
    pub fact: Fact,
}

/// Something that is true or false of a finished run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// The subject began.
    Runs(Subject),
    /// The first ended, and then the second began.
    Before(Subject, Subject),
    /// The callback with this routine ran on this thread.
    On(usize, Host),
    /// The call at this site returned such a code.
    Returns(usize, Expected),
    /// The call at this site gave such an answer.
    Answers(usize, Expected),
    /// The event callback or the operation with this routine was given such a status.
    Gets(usize, Expected),
    Deadlock,
    Leak,
    /// Without a rule, any misuse. With one, a misuse, leak or deadlock under that rule.
    Misuse(Option<Rule>),
    /// The operation with this routine completed with the message of this send or post.
    Matches(usize, Id),
    /// The operation with this routine reported this peer. `FI_ADDR_NOTAVAIL` is NULL.
    From(usize, Handle),
    /// The operation with this routine received so many bytes.
    Receives(usize, u64),
    /// The operation with this routine had no room for so many bytes.
    Overflows(usize, u64),
    /// The operation with this routine gave the bytes with this index in [`Claim::payloads`].
    Carries(usize, usize),
    /// The operation with this routine reported this tag.
    Tagged(usize, u64),
    /// The operation with this routine reported this remote completion data.
    CqData(usize, u64),
    /// The callback or completion with this routine began more than once.
    Repeats(usize),
    /// The callback with this routine was passed this object's handle.
    Given(usize, Id),
    /// The process crashed.
    Crash,
}

/// Something that begins and ends in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// The call at this site, from entry to return.
    Call(usize),
    /// The thread, callback or completion with this routine.
    Routine(usize),
    /// The instant at which this command begins to run.
    Start(Id),
    /// The instant at which this command completes or is terminated.
    End(Id),
    /// The instant at which this object is deleted.
    Deletion(Id),
}

impl Subject {
    /// Whether it happens inside the driver, where no trace can show it.
    pub fn is_hidden(self) -> bool {
        !matches!(self, Subject::Call(_) | Subject::Routine(_))
    }
}

/// The thread that a callback runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Host {
    /// The application's thread with this routine.
    Thread(usize),
    /// The driver's own thread for this queue.
    Queue(Id),
    /// A thread of the driver. In a claim, that includes the queues' threads.
    Driver,
}

/// The codes, answers or statuses that make a fact true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Code(Code),
    /// A count, an execution status or a build status.
    Number(i32),
    AtLeast(i32),
    /// Any negative code or status, and any completion but a success.
    Error,
    Handle(Handle),
}
