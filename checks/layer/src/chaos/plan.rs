//! What chaos is told to do, which is all that a run needs to be repeated.

use std::time::Duration;

/// Something that the standard lets a driver do, and that most drivers seldom do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liberty {
    /// A read's destination holds poison, and the read starts late.
    Poison,
    /// A command starts only when something needs it, and after others that it has no order with.
    LateCommand,
    /// A command does not start before its queue is flushed.
    Unflushed,
    /// A command ends before its enqueue returns.
    EarlyCommand,
    /// A callback comes on another thread, well after it was due.
    LateCallback,
    /// A callback runs inside one of the program's calls.
    InlineCallback,
}

impl Liberty {
    pub const ALL: [Liberty; 6] = [
        Liberty::Poison,
        Liberty::LateCommand,
        Liberty::Unflushed,
        Liberty::EarlyCommand,
        Liberty::LateCallback,
        Liberty::InlineCallback,
    ];
}

/// A liberty with the calls of one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    pub liberty: Liberty,
    /// It is the same in every run of a program.
    pub site: u64,
}

/// Which of the seed's liberties are taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    Only(Vec<Choice>, Rest),
}

/// What becomes of the commands and callbacks with which no liberty is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// Each is over before the program goes on, so that the driver's timing plays no part.
    Prompt,
    /// They keep the driver's timing.
    Bare,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub seed: u64,
    /// How late a command or callback is at first. Every other time is a multiple of this.
    pub delay: Duration,
    pub scope: Scope,
}

impl Plan {
    /// Longer than the sleeps by which programs hope that something has happened.
    pub const FOR_PROGRAMS: Duration = Duration::from_millis(200);
    /// Far shorter than any time for which a replay waits.
    pub const FOR_SCENARIOS: Duration = Duration::from_millis(2);

    pub fn new(seed: u64, delay: Duration) -> Plan {
        Plan { seed, delay, scope: Scope::All }
    }

    /// The nearest seed, up to this one, with which every command and callback is late.
    pub fn latest_style(seed: u64) -> u64 {
        seed - seed % 4
    }

    /// How long a flush may be missing before it is reported and supplied. It is no round number,
    /// so that a program's own sleep hardly ends at the same moment.
    pub fn patience(&self) -> Duration {
        self.delay * 33 / 2
    }

    /// How long chaos waits for the driver to do something.
    pub(super) fn stall(&self) -> Duration {
        self.delay * 15 / 2
    }

    pub fn to_words(&self) -> Vec<u64> {
        let (rest, choices) = match &self.scope {
            Scope::All => (0, &[][..]),
            Scope::Only(choices, Rest::Prompt) => (1, &choices[..]),
            Scope::Only(choices, Rest::Bare) => (2, &choices[..]),
        };
        let choices = choices.iter().flat_map(|choice| [choice.liberty as u64, choice.site]);
        [self.seed, self.delay.as_micros() as u64, rest].into_iter().chain(choices).collect()
    }

    pub(crate) fn from_words(words: &[u64]) -> Option<Plan> {
        let &[seed, micros, rest, ref choices @ ..] = words else { return None };
        let choice = |&[liberty, site]: &[u64; 2]| {
            Some(Choice { liberty: *Liberty::ALL.get(liberty as usize)?, site })
        };
        let choices = choices.as_chunks().0.iter().map(choice).collect::<Option<_>>()?;
        let scope = match rest {
            0 => Scope::All,
            1 => Scope::Only(choices, Rest::Prompt),
            _ => Scope::Only(choices, Rest::Bare),
        };
        Some(Plan { seed, delay: Duration::from_micros(micros), scope })
    }
}
