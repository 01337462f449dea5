//! The same for libfabric and GNI.

pub mod fabric;
pub mod gni;

use crate::shorthand::{broken, judge_alone};
use tenure_model::{Api, Party, Rule};

/// A rule, with `?` if it is disputed, and a trace that breaks it alone.
type Fault = (&'static str, &'static str);

/// The set-up and then the trace, with the abbreviations spelt out in order.
fn spell_out(abbreviations: &[(&str, &str)], trace: &str) -> String {
    let expand = |text: String, &(short, long): &(&str, &str)| text.replace(short, long);
    abbreviations.iter().fold(format!("$set_up; {trace}"), expand)
}

/// The faults whose traces are judged otherwise.
fn misjudged(header: &str, abbreviations: &[(&str, &str)], faults: &[Fault]) -> Vec<String> {
    let complaint = |&(rule, trace): &Fault| {
        let trace = spell_out(abbreviations, trace);
        let found = broken(&judge_alone(header, &trace));
        (found != [rule]).then(|| format!("{rule}: found {found:?} in {header} {trace}"))
    };
    faults.iter().filter_map(complaint).collect()
}

fn assert_covers(api: Api, faults: &[Fault]) {
    let binds = |rule: &&Rule| rule.party() == Party::Driver && rule.concerns(api);
    let has_trace =
        |rule: &Rule| faults.iter().any(|fault| fault.0.trim_end_matches('?') == rule.name());
    let is_amiss = |rule: &&Rule| has_trace(rule) == crate::faulty_traces::is_unseen(**rule);
    let amiss: Vec<_> = Rule::ALL.iter().filter(binds).filter(is_amiss).collect();
    assert!(amiss.is_empty(), "each needs a faulty trace, or prose that says why not: {amiss:?}");
}
