//! Verdicts, and the exit status that follows from them.

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};
use std::fmt;
use tenure_model::Party;

/// What a command concludes about one subject. Where several apply, the greatest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Unsupported,
    #[default]
    Allowed,
    Disputed,
    Inconclusive,
    Misuse,
    Violation,
    Refuted,
}

impl Verdict {
    pub fn from_name(name: &str) -> Option<Verdict> {
        Verdict::deserialize(StrDeserializer::<Error>::new(name)).ok()
    }

    /// The verdict for a rule that `party` broke.
    pub fn of_fault(party: Party, disputed: bool) -> Verdict {
        match party {
            _ if disputed => Verdict::Disputed,
            Party::Driver => Verdict::Violation,
            _ => Verdict::Misuse,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Verdict::Unsupported => "unsupported",
            Verdict::Allowed => "allowed",
            Verdict::Disputed => "disputed",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Misuse => "misuse",
            Verdict::Violation => "violation",
            Verdict::Refuted => "refuted",
        })
    }
}

/// How the process exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    Fault = 1,
    BadInput = 2,
    Undecided = 3,
}

impl Status {
    /// The status of a command whose input was all good. Each verdict comes with whether a
    /// disputed finding or a warning lies beneath it, on which `--strict` fails.
    pub fn of(verdicts: &[(Verdict, bool)], strict: bool) -> Status {
        let fails = |&(verdict, is_doubtful): &(Verdict, bool)| {
            verdict >= Verdict::Misuse || strict && (is_doubtful || verdict == Verdict::Disputed)
        };
        if verdicts.iter().any(fails) {
            Status::Fault
        } else if verdicts.iter().any(|&(verdict, _)| verdict == Verdict::Inconclusive)
            || verdicts.iter().all(|&(verdict, _)| verdict == Verdict::Unsupported)
        {
            Status::Undecided
        } else {
            Status::Success
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    fn status(verdicts: &[Verdict], strict: bool) -> Status {
        Status::of(&verdicts.iter().map(|&verdict| (verdict, false)).collect::<Vec<_>>(), strict)
    }

    #[test]
    fn a_fault_outranks_an_inconclusive_result() {
        for fault in [Misuse, Violation, Refuted] {
            assert_eq!(status(&[Inconclusive, fault, Allowed], false), Status::Fault);
        }
        assert_eq!(status(&[Inconclusive, Allowed], false), Status::Undecided);
    }

    #[test]
    fn disputes_fail_only_when_strict() {
        assert_eq!(status(&[Disputed], false), Status::Success);
        assert_eq!(status(&[Disputed], true), Status::Fault);
        assert_eq!(Status::of(&[(Inconclusive, true)], true), Status::Fault);
    }

    #[test]
    fn nothing_passes_by_being_unsupported() {
        assert_eq!(status(&[Unsupported, Unsupported], false), Status::Undecided);
        assert_eq!(status(&[Unsupported, Allowed], false), Status::Success);
    }
}
