//! The cases of `timing.c`, each a test of its own, and what `--runs` says of other failures.

use super::bench::{Bench, build, findings, result, rules, trial};
use super::latent::{Mark, cases};
use super::tests;
use crate::common::Ran;
use libtest_mimic::Trial;
use serde_json::{Value, json};

tests![
    one_run_reports_a_failure_with_its_seed,
    a_program_that_fails_anyway_is_not_blamed,
    a_wait_that_is_not_proved_is_no_fault,
    other_output_alone_is_a_warning,
    a_failure_that_does_not_repeat_is_inconclusive,
    every_run_gets_the_same_input,
    a_crash_of_the_driver_is_not_the_programs,
    a_driver_that_reads_a_list_late_does_no_harm,
    the_judge_allows_what_chaos_does,
    the_programs_own_layer_sees_only_its_calls,
    a_suppressed_failure_is_not_reported,
];

pub fn trials() -> Vec<Trial> {
    let to_trial = |(name, marks): (String, Vec<Mark>)| {
        trial("pocl", &format!("chaos/{name}"), &[], move || match marks.is_empty() {
            true => is_unharmed("pocl", &name),
            false => is_caught(&name, &marks),
        })
    };
    // Its clFinish overlooks commands that were flushed before, and its events keep kernels alive.
    let on_rusticl = ["images_and_svm", "released_objects_leave_no_trace"].map(|name| {
        trial("rusticl", &format!("chaos/{name}"), &[], move || is_unharmed("rusticl", name))
    });
    let others =
        TESTS.iter().map(|&(name, test)| trial("pocl", &format!("chaos/{name}"), &[], test));
    cases("timing").into_iter().map(to_trial).chain(on_rusticl).chain(others).collect()
}

fn program(case: &str) -> String {
    format!("{} {case}", build("timing", &["-rdynamic"]))
}

fn is_unharmed(driver: &str, case: &str) {
    let ran = Bench::on(driver).run(&format!("--chaos --runs 4 --timeout 60 -- {}", program(case)));
    assert_eq!((ran.status, rules(&ran)), (Some(0), vec![]), "{}{}", ran.stdout, ran.stderr);
    assert_eq!((&result(&ran)["runs"], &result(&ran)["unchecked"]), (&json!(5), &json!([])));
    assert!(!ran.stderr.contains("output differs"), "{}", ran.stderr);
}

fn is_caught(case: &str, marks: &[Mark]) {
    let (others, faults): (Vec<_>, Vec<_>) = marks.iter().partition(|mark| mark.text == "other");
    let [seed, rule, once @ ..] = &Vec::from_iter(faults[0].text.split(' '))[..] else {
        panic!("a mark has a seed and a rule");
    };
    let runs = if once.is_empty() { "--runs 4" } else { "" };
    let (bench, flags) = (Bench::on("pocl"), format!("--chaos --seed {seed} {runs} --timeout 60"));
    let arguments = format!("{flags} -- {}", program(case));
    // The judge's own findings are in the trace.
    let is_judges = !once.is_empty() && !rule.starts_with("timing.");
    let ran = if is_judges { bench.run_and_judge(&arguments) } else { bench.run(&arguments) };

    let firm = Vec::from_iter(findings(&ran).iter().filter(|finding| finding["warning"] == false));
    let summary = |finding: &&Value| json!([finding["rule"], finding["blame"], finding["line"]]);
    let expected = json!([rule, "application", faults[0].line]);
    assert_eq!(
        Vec::from_iter(firm.iter().map(summary)),
        [expected],
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    assert_eq!((ran.status, &result(&ran)["verdict"]), (Some(1), &json!("misuse")));
    assert!(firm[0]["reproduce"].as_str().unwrap().contains(&format!("--chaos --seed {seed} ")));
    assert!(!ran.stderr.contains("timeout\n") && !is_refusal_missing(case, &ran), "{}", ran.stderr);
    for other in others {
        let related = firm[0]["related"].as_array().unwrap();
        assert!(related.iter().any(|party| party["line"] == other.line), "{}", ran.stderr);
    }
}

/// These cases check the code with which their stale handle is refused.
fn is_refusal_missing(case: &str, ran: &Ran) -> bool {
    case.starts_with("stale_") && !ran.stderr.contains("ended with exit status: 0")
}

fn one_run_reports_a_failure_with_its_seed() {
    let ran =
        Bench::on("pocl").run(&format!("--chaos -- {}", program("callback_assumed_after_finish")));
    assert_eq!((ran.status, rules(&ran)), (Some(1), vec!["timing.any-schedule"]), "{}", ran.stderr);
    assert_eq!((&result(&ran)["seed"], &result(&ran)["runs"]), (&json!(0), &Value::Null));
    ran.complains(&["SIGABRT", "--runs 1", "tenure run --chaos --seed 0 -- "]);
}

fn a_program_that_fails_anyway_is_not_blamed() {
    let (bench, legal) = (Bench::on("pocl"), program("images_and_svm"));
    let always = bench.run(&format!("--chaos --runs 4 -- sh -c '{legal}; exit 7'"));
    assert_eq!((always.status, rules(&always)), (Some(7), vec![]), "{}", always.stderr);
    always.complains(&["also fails plainly", "exits with status 7"]);

    let later = bench.run(&format!("--chaos --runs 4 -- sh -c '{legal}; mkdir made'"));
    assert_eq!((later.status, rules(&later)), (Some(3), vec![]), "{}", later.stderr);
    later.complains(&["also fails plainly", "not in its first run"]);
}

fn a_wait_that_is_not_proved_is_no_fault() {
    let [shows, flushes] =
        ["shows_progress_without_a_flush", "flushes_when_a_timer_runs_out"].map(program);
    let ran =
        Bench::on("pocl").run_and_judge(&format!("--chaos -- sh -c '{shows} & {flushes}; wait'"));
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    assert!(
        findings(&ran).iter().all(|finding| finding["call"] != "clGetEventInfo"),
        "{}",
        ran.stderr
    );
}

fn other_output_alone_is_a_warning() {
    let ran = Bench::on("pocl")
        .run(&format!("--chaos --runs 2 -- {}", program("reports_when_its_callback_came")));
    assert_eq!(
        (ran.status, rules(&ran)),
        (Some(0), vec!["timing.late-callback"]),
        "{}",
        ran.stderr
    );
    ran.complains(&["warning: ", r#"prints "late" in place of "promptly""#]);
}

fn a_failure_that_does_not_repeat_is_inconclusive() {
    let script = format!("{}; echo >>runs; test $(wc -l <runs) != 2", program("images_and_svm"));
    let ran = Bench::on("pocl").run(&format!("--chaos --runs 4 -- sh -c '{script}'"));
    assert_eq!((ran.status, rules(&ran)), (Some(3), vec![]), "{}", ran.stderr);
    ran.complains(&["do not show that chaos is the cause"]);
}

fn every_run_gets_the_same_input() {
    let run = format!(
        "$TENURE run --chaos --runs 2 -- sh -c \"{}; cat >/dev/stdout\"",
        program("images_and_svm")
    );
    let script = format!(
        "export TENURE={}; echo piped | {run} && echo kept >input && {run} <input",
        crate::common::TENURE
    );
    let output = Bench::on("pocl").command("sh -c").arg(script).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "piped\n".repeat(3) + &"kept\n".repeat(3));
    assert!(output.status.success());
}

fn on_fragile_driver() -> Bench {
    let driver = build("fragile-driver", &["-shared", "-fPIC"]);
    Bench::on_library(&driver).with("REAL_DRIVER", &super::bench::library_of("pocl"))
}

/// The one crash comes inside a call, and the other on a thread of chaos.
fn a_crash_of_the_driver_is_not_the_programs() {
    let bench = on_fragile_driver();
    for case in ["images_and_svm", "waits_in_a_loop_do_not_crawl"] {
        let ran = bench.run(&format!("--chaos --runs 1 -- {}", program(case)));
        assert!(
            findings(&ran).iter().all(|finding| finding["blame"] == "driver"),
            "{}",
            ran.stderr
        );
        ran.complains(&["under chaos with seed 0, the program was ended by signal: 6"]);
        assert!(matches!(ran.status, Some(1 | 3)), "{}", ran.stderr);
    }
}

fn a_driver_that_reads_a_list_late_does_no_harm() {
    let bench = on_fragile_driver().with("LATE_LISTS", "1");
    let ran = bench.run(&format!("--chaos -- {}", program("list_is_reused_at_once")));
    assert_eq!((ran.status, rules(&ran)), (Some(0), vec![]), "{}", ran.stderr);
}

fn the_judge_allows_what_chaos_does() {
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec/scenarios");
    let folders = ["timing", "destructor", "flush", "finish"].map(|name| format!("{suite}/{name}"));
    let flags = "--driver only.icd --chaos --runs 4";
    let output = Bench::on("pocl").output(&format!("tenure replay {} {flags}", folders.join(" ")));
    assert!(output.status.success(), "{output:?}");
}

fn the_programs_own_layer_sees_only_its_calls() {
    let (bench, legal) = (Bench::with_fault("none"), program("callback_opens_a_gate"));
    // The layer prints a line in each flush, and chaos makes several of its own.
    let ran = bench.run(&format!("--chaos -- sh -c '{legal}; {legal}'"));
    assert_eq!((ran.status, &*ran.stdout), (Some(0), &*"the other layer was called\n".repeat(2)));
    let caught = bench.run(&format!("--chaos -- {}", program("destination_read_after_a_sleep")));
    assert_eq!(rules(&caught), ["timing.any-schedule"], "{}", caught.stderr);
}

fn a_suppressed_failure_is_not_reported() {
    let bench = Bench::on("pocl");
    std::fs::write(bench.path("known"), "timing.* *").unwrap();
    let ran =
        bench.run(&format!("--chaos --suppressions known -- {}", program("build_assumed_done")));
    assert_eq!((ran.status, &result(&ran)["suppressed"]), (Some(2), &json!(1)), "{}", ran.stderr);
}
