//! Misuse in some order of the steps to come, found as a call is entered.

use super::run::{MAIN, Run, rules, standard};
use std::collections::BTreeSet;
use tenure_model::*;

fn hazards(script: &str, newest: &str) -> Vec<Breach> {
    let mut run = Run::new(standard(), script);
    let call = run.enter(MAIN, newest);
    run.hypothesis().hazards(&run.semantics, call.id)
}

#[test]
fn a_retain_in_progress_protects_no_other_call_from_the_last_release() {
    let racing = "@1 RetainMemObject memory=b; @2 CreateSubBuffer buffer=b";
    let found = hazards(racing, "ReleaseMemObject memory=b");
    let victims: BTreeSet<Function> = found.iter().map(|breach| breach.call.unwrap().1).collect();
    assert_eq!(victims, [Function::RetainMemObject, Function::CreateSubBuffer].into());
}

#[test]
fn a_queued_free_is_taken_to_run_as_soon_as_it_may() {
    let free = "EnqueueSVMFree queue=q pointers=v";
    for (before, newest, rule) in [
        ("EnqueueSVMMemFill queue=q svm=v", free, None),
        ("EnqueueSVMMemFill queue=r svm=v", free, Some(Rule::SvmFreeAfterCommands)),
        ("", "EnqueueSVMFree queue=q pointers=v,v", Some(Rule::SvmUseAfterFree)),
        (free, free, Some(Rule::SvmUseAfterFree)),
        (free, "CreateBuffer context=c svm=v", Some(Rule::SvmUseAfterFree)),
    ] {
        let found = rules(&hazards(&format!("v = SVMAlloc context=c; {before}"), newest));
        assert_eq!(rule.is_none(), found.is_empty(), "{before}; {newest}: {found:?}");
        assert!(rule.is_none_or(|rule| found.contains(&rule)), "{before}; {newest}: {found:?}");
    }
}
