//! Traces on either side of a rule's edge, in the abbreviations of the faulty ones.

mod fabric;
mod gni;
mod opencl;
mod wording;

use crate::shorthand::broken;
use tenure_judge::Judgement;

/// The rules broken, each with `?` if it is disputed, and the trace.
type Case = (&'static str, &'static str);

#[track_caller]
fn assert_verdicts(judge: impl Fn(&str) -> Judgement, cases: &[Case]) {
    let complaint = |&(rules, trace): &Case| {
        let judgement = judge(trace);
        let found = broken(&judgement).join(" ");
        let doubt = judgement.inconclusive.filter(|why| !why.contains("no end record"));
        (found != rules || doubt.is_some()).then(|| format!("{trace}: found `{found}`, {doubt:?}"))
    };
    let wrong: Vec<String> = cases.iter().filter_map(complaint).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn opencl(header: &str) -> impl Fn(&str) -> Judgement {
    move |trace| crate::shorthand::judge(header, &crate::faulty_traces::spell_out(trace))
}
