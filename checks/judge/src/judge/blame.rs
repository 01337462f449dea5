//! Turns breaches into findings, naming causes and not their consequences.

use super::names::Names;
use crate::Finding;
use tenure_model::{Breach, Party};

/// The most findings kept for one rule. One more would not change the verdict.
const MAX_PER_RULE: usize = 100;

#[derive(Default)]
pub(super) struct Ledger {
    pub findings: Vec<Finding>,
    /// The application has broken its side, so nothing after that says anything.
    pub misused: bool,
    /// The application has broken its side under one reading.
    doubted: bool,
    /// The driver has left the script: the application's next moves may be answers to that.
    derailed: bool,
}

impl Ledger {
    pub fn add(&mut self, names: &Names, breach: &Breach, record: usize, waited_ms: Option<u64>) {
        let of_driver = breach.rule.party() == Party::Driver;
        self.misused |= breach.is_misuse();
        if !of_driver && self.derailed {
            return;
        }
        self.doubted |= !of_driver;
        self.derailed |= of_driver && (breach.after_termination || !breach.is_disputed());

        let shown_in = breach.call.map_or(breach.about, |(call, _)| call);
        let origin = names.origin(shown_in);
        let name = |id| names.describe(id);
        let finding = Finding {
            rule: breach.rule,
            disputed: breach.is_disputed() || (of_driver && self.doubted),
            call: origin.map(|origin| origin.function),
            seen: breach.seen(&name),
            allowed: breach.allowed(&name),
            record,
            line: origin.and_then(|origin| origin.line),
            waited_ms,
        };
        let alike = |old: &&Finding| old.rule == finding.rule && old.disputed == finding.disputed;
        let alike: Vec<&Finding> = self.findings.iter().filter(alike).collect();
        let repeats = |old: &&Finding| old.seen == finding.seen && old.line == finding.line;
        if alike.len() < MAX_PER_RULE && !alike.iter().any(repeats) {
            self.findings.push(finding);
        }
    }
}
