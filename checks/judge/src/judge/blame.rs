//! Turns breaches into findings, naming causes and not their consequences.

use super::names::Names;
use crate::Finding;
use foldhash::{HashMap, HashSet};
use tenure_model::{Breach, Party, Question, Rule, Stance};

/// The most findings kept for one rule.
const MAX_PER_RULE: usize = 10_000;

/// How firmly a breach can be laid on its party.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Weight {
    Firm,
    Disputed(Question),
    /// The trace cannot prove it, for this reason.
    Unproven(&'static str),
}

/// What each party has done so far that bears on whether the other can be blamed.
#[derive(Default)]
pub(crate) struct Standing {
    /// The application has broken its side, so nothing after that says anything of the driver.
    pub misused: bool,
    /// It has done so under one answer to this question.
    doubted: Option<Question>,
    /// It has probably done so.
    suspected: bool,
    /// The driver has left the script: the application's next moves may be answers to that.
    pub derailed: bool,
}

impl Standing {
    /// A mere consequence has no weight. `doubt` is why the trace cannot prove the breach.
    pub fn weigh(&mut self, breach: &Breach, doubt: Option<&'static str>) -> Option<Weight> {
        let question = breach.question();
        if breach.rule.party() == Party::Application {
            self.misused |= question.is_none() && doubt.is_none();
            if self.derailed {
                return None;
            }
            self.doubted = self.doubted.or(question);
            self.suspected |= doubt.is_some();
            let weight = question.map(Weight::Disputed).or(doubt.map(Weight::Unproven));
            return Some(weight.unwrap_or(Weight::Firm));
        }
        if self.misused {
            return None;
        }
        self.derailed |=
            breach.after_termination || breach.after_refusal.is_some() || question.is_none();
        Some(match question.or(self.doubted) {
            Some(question) => Weight::Disputed(question),
            None if self.suspected => Weight::Unproven("an earlier warning may be the real cause"),
            None => Weight::Firm,
        })
    }
}

/// Bounds the findings that are kept. One that is dropped may be the only one that is not known
/// already, so nothing passes after that.
#[derive(Default)]
pub(crate) struct Quota(HashMap<Rule, usize>);

impl Quota {
    pub fn admits(&mut self, rule: Rule) -> bool {
        let count = self.0.entry(rule).or_default();
        *count += 1;
        *count <= MAX_PER_RULE
    }

    /// Why the findings are incomplete, if they are.
    pub fn overrun(&self) -> Option<String> {
        let dropped: usize = self.0.values().map(|it| it.saturating_sub(MAX_PER_RULE)).sum();
        let reason = || format!("{dropped} findings were dropped, past {MAX_PER_RULE} for a rule");
        (dropped > 0).then(reason)
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    pub findings: Vec<Finding>,
    pub standing: Standing,
    pub quota: Quota,
    known: HashSet<(Rule, Weight, String, Option<u32>)>,
}

impl Ledger {
    pub fn add(&mut self, names: &Names, breach: &Breach, record: usize, waited_ms: Option<u64>) {
        let breach = &breach.restated();
        let weight = self.standing.weigh(breach, None).filter(|_| breach.stance != Stance::Off);
        let Some(weight) = weight else { return };
        let shown_in = breach.call.map_or(breach.about, |(call, _)| call);
        let origin = names.origin(shown_in);
        let finding = Finding {
            call: origin.map(|origin| origin.function),
            line: origin.and_then(|origin| origin.line),
            waited_ms,
            ..Finding::new(breach, weight, record, &|id| names.describe(id))
        };
        let key = (finding.rule, weight, finding.seen.clone(), finding.line);
        if !self.known.contains(&key) && self.quota.admits(finding.rule) {
            self.known.insert(key);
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
