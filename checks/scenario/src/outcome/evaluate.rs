//! Decides whether a claim's facts are true of an outcome.

use super::{Aspect, Ending, Note, Outcome, Watch};
use crate::{Claim, Expected, Fact, Host};
use tenure_model::Code;

impl Watch {
    /// Whether the claim's conjunction is true of the outcome. Its quantifier and its readings are
    /// the caller's business.
    ///
    /// `None` means that the outcome cannot tell: the run became implementation-defined while a
    /// fact could still have come true, a completion did not record what the fact needs, or
    /// [`Watch::visible`] has dropped it.
    pub fn holds(&self, claim: &Claim, outcome: &Outcome) -> Option<bool> {
        let mut truth = Some(true);
        for conjunct in &claim.conjuncts {
            match self.is_true(claim, &conjunct.fact, outcome) {
                Some(is_true) if is_true == conjunct.negated => return Some(false),
                Some(_) => {}
                None => truth = None,
            }
        }
        truth
    }

    fn is_true(&self, claim: &Claim, fact: &Fact, outcome: &Outcome) -> Option<bool> {
        let Some(aspect) = Aspect::deciding(fact) else {
            return Some(outcome.ending.is_named_by(fact));
        };
        let index = self.aspects.iter().position(|&watched| watched == aspect)?;
        let note = outcome.notes.0.get(index)?;
        let was_cut_off = outcome.ending == Ending::ImplementationDefined;
        Some(match (*fact, note) {
            (_, Note::Hidden | Note::Unrecorded) => return None,
            // Implementation-defined behaviour does not include a crash.
            (Fact::Crash, Note::Blank) => false,
            (_, Note::Blank | Note::FirstEnded | Note::Once) if was_cut_off => return None,
            (_, Note::Ran | Note::InOrder) => true,
            (Fact::On(_, Host::Driver), Note::Host(Host::Queue(_))) => true,
            (Fact::On(_, expected), Note::Host(host)) => expected == *host,
            (
                Fact::Returns(_, Expected::Code(expected))
                | Fact::Gets(_, Expected::Code(expected)),
                Note::Code(code),
            ) => expected == *code,
            (Fact::Gets(_, Expected::Error), Note::Code(code)) => *code != Code::SUCCESS,
            (Fact::Matches(_, expected), Note::Message(send)) => expected == *send,
            (Fact::Matches(_, expected), Note::Messages(sends)) => sends.contains(&expected),
            (Fact::From(_, expected), Note::Handle(peer)) => expected == *peer,
            (Fact::Given(_, expected), Note::Handle(handle)) => Some(expected) == handle.id(),
            (
                Fact::Receives(_, expected)
                | Fact::Overflows(_, expected)
                | Fact::Tagged(_, expected)
                | Fact::CqData(_, expected),
                Note::Size(size),
            ) => expected == *size,
            (Fact::Carries(_, index), Note::Bytes(bytes)) => *claim.payloads.get(index)? == **bytes,
            (Fact::Returns(_, Expected::Error), Note::Code(code)) => code.0 < 0,
            (Fact::Answers(_, expected) | Fact::Gets(_, expected), _) => admits(expected, note),
            _ => false,
        })
    }
}

fn admits(expected: Expected, note: &Note) -> bool {
    match (expected, note) {
        (Expected::Number(expected), &Note::Number(number)) => number == expected,
        (Expected::AtLeast(least), &Note::Number(number)) => number >= least,
        (Expected::Error, &Note::Number(number)) => number < 0,
        (Expected::Handle(expected), &Note::Handle(handle)) => handle == expected,
        (Expected::AtLeast(_), Note::Many) | (Expected::Error, Note::OtherError) => true,
        _ => false,
    }
}
