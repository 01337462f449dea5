//! Turns breaches into findings, naming causes and not their consequences.

use super::names::Names;
use crate::Finding;
use tenure_model::{Breach, Party, Stance};

/// The most findings kept for one rule. One more would not change the verdict.
pub(crate) const MAX_PER_RULE: usize = 100;

/// What each party has done so far that bears on whether the other can be blamed.
#[derive(Default)]
pub(crate) struct Standing {
    /// The application has broken its side, so nothing after that says anything of the driver.
    pub misused: bool,
    /// The application has broken its side under one reading.
    doubted: bool,
    /// The driver has left the script: the application's next moves may be answers to that.
    pub derailed: bool,
}

impl Standing {
    /// Whether a breach is a disputed finding or a firm one. A mere consequence is neither.
    pub fn weigh(&mut self, breach: &Breach) -> Option<bool> {
        let of_driver = breach.rule.party() == Party::Driver;
        self.misused |= breach.is_misuse();
        if !of_driver && self.derailed {
            return None;
        }
        self.doubted |= !of_driver;
        self.derailed |= of_driver && (breach.after_termination || !breach.is_disputed());
        self.derailed |= breach.after_refusal.is_some();
        Some(breach.is_disputed() || (of_driver && self.doubted))
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    pub findings: Vec<Finding>,
    pub standing: Standing,
}

impl Ledger {
    pub fn add(&mut self, names: &Names, breach: &Breach, record: usize, waited_ms: Option<u64>) {
        let breach = &breach.restated();
        let weight = self.standing.weigh(breach).filter(|_| breach.stance != Stance::Off);
        let Some(disputed) = weight else { return };
        let shown_in = breach.call.map_or(breach.about, |(call, _)| call);
        let origin = names.origin(shown_in);
        let finding = Finding {
            call: origin.map(|origin| origin.function),
            line: origin.and_then(|origin| origin.line),
            waited_ms,
            ..Finding::new(breach, disputed, record, &|id| names.describe(id))
        };
        let alike = |old: &&Finding| old.rule == finding.rule && old.disputed == finding.disputed;
        let alike: Vec<&Finding> = self.findings.iter().filter(alike).collect();
        let repeats = |old: &&Finding| old.seen == finding.seen && old.line == finding.line;
        if alike.len() < MAX_PER_RULE && !alike.iter().any(repeats) {
            self.findings.push(finding);
        }
    }
}

/// The breaches of one call that are worth a finding: its first misuse, if it has any.
pub(crate) fn foremost(mut breaches: Vec<Breach>) -> Vec<Breach> {
    match breaches.iter().position(Breach::is_misuse) {
        Some(first) => vec![breaches.swap_remove(first)],
        None => breaches,
    }
}
