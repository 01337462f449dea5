//! A program that calls extension functions keeps its checks, if the table has rows for them.

use super::bench::{Bench, build, result, rules};
use crate::common::Ran;
use serde_json::json;

super::tests![
    mistakes_with_usm_are_found,
    mistakes_with_command_buffers_are_found,
    a_program_made_from_il_is_followed,
    each_platform_gets_the_calls_of_its_own_function,
    only_revisions_with_the_tables_signatures_are_decoded,
    an_untracked_function_drops_checks,
];

fn run(revision: &str, arguments: &str) -> Ran {
    let bench = Bench::on_library(&build("extension-driver", &["-shared", "-fPIC"]));
    let program = build("extensions", &[]);
    bench.with("REVISION", revision).run_and_judge(&format!("{program} {arguments}"))
}

#[track_caller]
fn keeps_every_check(arguments: &str) -> Ran {
    let ran = run("0.9.6", arguments).exits(0);
    assert_eq!((rules(&ran), &result(&ran)["unchecked"]), (vec![], &json!([])), "{}", ran.stderr);
    ran
}

#[track_caller]
fn breaks(arguments: &str, rule: &str) {
    let ran = run("0.9.6", arguments).exits(1);
    assert_eq!(rules(&ran), [rule], "{}", ran.stderr);
    ran.complains(&["extensions.c:"]);
}

fn mistakes_with_usm_are_found() {
    keeps_every_check("usm none");
    keeps_every_check("usm blocking-free");
    breaks("usm no-wait", "svm.free-after-commands");
    breaks("usm leak", "leak.svm");
}

fn mistakes_with_command_buffers_are_found() {
    keeps_every_check("commands none").says(&["point 23"]);
    breaks("commands early-release", "handle.use-after-release");
    breaks("commands leaked-event", "leak.reference");
    breaks("commands leak", "leak.reference");
}

fn a_program_made_from_il_is_followed() {
    keeps_every_check("il none");
    breaks("il leak", "leak.reference");
}

fn each_platform_gets_the_calls_of_its_own_function() {
    keeps_every_check("usm none").says(&["first", "second"]);
}

fn only_revisions_with_the_tables_signatures_are_decoded() {
    for revision in ["0.9.5", "1.0.0"] {
        assert_eq!(rules(&run(revision, "commands early-release")), ["handle.use-after-release"]);
    }
    for revision in ["0.9.4", "2.0.0"] {
        let ran = run(revision, "commands none").exits(0);
        ran.complains(&["unchecked: ", "the program calls clCreateCommandBufferKHR"]);
        ran.says(&["point 23"]);
    }
}

fn an_untracked_function_drops_checks() {
    let ran = run("0.9.6", "untracked none").exits(0);
    ran.complains(&["unchecked: ", "the program calls clSetContentSizeBufferPoCL"]);
}
