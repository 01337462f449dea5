//! Names, identities and tables.

use crate::run::{call, standard};
use std::collections::BTreeSet;
use tenure_model::*;

#[test]
fn a_version_has_its_own_apis_functions_from_their_first_version_on() {
    assert_eq!(Version::from_name("2.1"), Some(Version::V2_1));
    assert_eq!(Version::from_name("rdm"), None);
    assert!(Version::V2_1.has(Function::CloneKernel));
    assert!(!Version::V2_0.has(Function::CloneKernel));
    assert!(!Version::Gni.has(Function::FiSend));
}

#[test]
fn a_rule_is_in_force_only_in_its_api_and_its_versions() {
    let stance = |version, rule| Semantics::new(version).stance(rule);
    assert_eq!(stance(Version::V3_0, Rule::PostedOrder), Stance::Off);
    assert_eq!(stance(Version::V1_2, Rule::CallbackStatusReached), Stance::Binding);
    assert_eq!(stance(Version::V2_0, Rule::CallbackStatusReached), Stance::Off);
}

#[test]
fn the_leaks_are_told_from_other_rules() {
    use Rule::*;
    let leaks: Vec<Rule> = Rule::ALL.iter().copied().filter(|rule| rule.is_leak()).collect();
    assert_eq!(
        leaks,
        [
            LeakedReference,
            LeakedSvm,
            LeakedMapping,
            HostNeverAwaited,
            LeakedClaim,
            LeakedDatagram,
            LeakedNic
        ]
    );
}

#[test]
fn what_no_call_makes_has_an_identity_of_its_own() {
    let product = |text: &str| call(text).product().unwrap();
    let devices = (0..Id::ROOT_DEVICES).map(|n| product(&format!("GetDeviceIDs index={n}")));
    let nothing = State::default().crash(&standard(), None).breaches[0].about;
    let ids: BTreeSet<Id> = devices.chain([product("GetPlatformIDs"), nothing]).collect();
    assert_eq!(ids.len() as u64, Id::ROOT_DEVICES + 2);
    assert!(ids.iter().all(|id| id.call_number().is_none()));
    assert_eq!(product("GetDeviceIDs"), Id::FIRST_DEVICE);
}

#[test]
fn build_statuses_have_the_headers_numbers() {
    assert_eq!(
        [0, -1, -2, -3, 1].map(|number| Info::BuildStatus.describe(number)),
        ["CL_BUILD_SUCCESS", "CL_BUILD_NONE", "CL_BUILD_ERROR", "CL_BUILD_IN_PROGRESS", "1"]
    );
}

#[test]
fn a_hidden_step_says_what_it_does_and_whose_work_it_is() {
    let (a, b) = (Id::nth(0), Id::nth(1));
    let name = |id| if id == a { "a" } else { "b" }.to_owned();
    for (step, text, continues) in [
        (Step::Advance(a, Stage::Running), "a reaches CL_RUNNING", Some(a)),
        (Step::Terminate(a), "a is terminated", Some(a)),
        (Step::EndBuild(a), "the build of a ends", None),
        (Step::Delete(a), "a is deleted", None),
        (Step::Abandon(a), "a becomes unusable", None),
        (Step::Match { receive: a, message: b }, "a matches b", Some(a)),
        (Step::Retire(a), "a stops looking for messages", Some(a)),
        (Step::Withdraw(a), "a is cancelled", Some(a)),
        (Step::Reap { operation: a, by: b }, "b reaps a", Some(a)),
        (Step::Lose(a), "the request of a is dropped", Some(a)),
        (Step::TimeOut(a), "a times out", Some(a)),
    ] {
        assert_eq!((step.describe(&name).as_deref(), step.continues()), (Some(text), continues));
    }
}

#[test]
fn a_state_can_cross_threads_and_panics() {
    fn clone_elsewhere<
        T: Clone + Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe,
    >(
        value: &T,
    ) -> T {
        std::thread::scope(|scope| scope.spawn(|| value.clone()).join().unwrap())
    }
    let state = tenure_model::State::default();
    assert_eq!(clone_elsewhere(&state), state);
}
