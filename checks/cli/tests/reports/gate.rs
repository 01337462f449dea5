//! What a CI system uses: `--expect` and `--junit`.

use super::{DEFUSED, HOSTILE, early_destructor, read, with_a_fault, with_program};
use crate::common::Sandbox;
use libtest_mimic::Trial;
use quick_junit::{NonSuccessKind, Report, TestCaseStatus};
use serde_json::{Value, json};

pub fn trials() -> Vec<Trial> {
    crate::trials! {
        "reference": an_expected_finding_keeps_its_verdict_and_passes,
        "reference": any_other_finding_is_new,
        "reference": an_expected_finding_does_not_hide_a_limit,
        "reference": one_known_finding_does_not_excuse_two,
        "oclgrind": a_scenario_that_no_longer_runs_does_not_pass,
        "pocl": an_expected_finding_does_not_hide_a_hang,
        "reference": saved_results_open_as_people_save_them,
        "reference": junit_has_a_case_for_each_result,
        "reference": junit_keeps_names_as_text,
        "oclgrind": results_of_the_first_release_are_expected,
    }
}

fn an_expected_finding_keeps_its_verdict_and_passes() {
    let sandbox = with_a_fault();
    sandbox.report("judge t.jsonl").exits(1);
    // The finding moves to another line, and its file is both read and written.
    let sandbox = sandbox.file("t.jsonl", early_destructor("buf", 3));
    let ran = sandbox.report("judge ./t.jsonl --expect results.json").exits(0);
    ran.complains(&["0 new findings, 1 expected, 0 expected and not seen"]);
    let result = &ran.json["results"][0];
    assert_eq!(
        (&result["verdict"], &result["findings"][0]["expected"]),
        (&json!("violation"), &json!(true))
    );
}

fn any_other_finding_is_new() {
    let sandbox = with_a_fault();
    let baseline = sandbox.report("judge t.jsonl").json;
    let mut sandbox = sandbox.file("right.json", baseline.to_string());
    for (field, other, gone) in [
        ("/subject", json!("other.jsonl"), 0),
        ("/driver", json!("other"), 0),
        ("/findings/0/rule", json!("a.later-rule"), 1),
        ("/findings/0/call", json!("clFinish"), 1),
        ("/findings/0/disputed", json!(true), 1),
        ("/findings/0/claimed", json!(true), 0),
    ] {
        let mut changed = baseline.clone();
        *changed["results"][0].pointer_mut(field).unwrap() = other;
        sandbox = sandbox.file("wrong.json", changed.to_string());
        sandbox.run("judge t.jsonl --expect wrong.json").exits(1).complains(&[
            "new violation: object.outlives-references (clSetMemObjectDestructorCallback) in t.jsonl on buf",
            &format!("1 new finding, 0 expected, {gone} expected and not seen"),
        ]);
        sandbox.run("judge t.jsonl --expect wrong.json --expect right.json").exits(0);
    }
}

fn an_expected_finding_does_not_hide_a_limit() {
    let broken_off = early_destructor("buf", 0).replace("{\"end\":\"finished\"}\n", "");
    let sandbox = Sandbox::without_drivers().file("t.jsonl", broken_off);
    sandbox.report("judge t.jsonl").exits(1);
    sandbox.run("judge t.jsonl --expect results.json").exits(3);
}

fn one_known_finding_does_not_excuse_two() {
    let leaks = |count| {
        format!(
            "opencl 1.1\n{}",
            (0..count).map(|n| format!("c{n} = clCreateContext()\n")).collect::<String>()
        )
    };
    let sandbox = Sandbox::without_drivers().file("s.scenario", leaks(1));
    sandbox.report("replay s.scenario --driver reference").exits(1);
    sandbox.run("replay s.scenario --driver reference --expect results.json").exits(0);
    let ran = sandbox
        .file("s.scenario", leaks(2))
        .run("replay s.scenario --driver reference --expect results.json");
    ran.exits(1).complains(&["1 new finding, 1 expected"]);
}

fn a_scenario_that_no_longer_runs_does_not_pass() {
    let sandbox = Sandbox::with_drivers();
    let replay = "replay reverse-order affinity/queue-thread --runs 1 --driver oclgrind";
    let mut baseline = sandbox.report(replay).exits(0).json;
    sandbox.run(&format!("{replay} --expect results.json")).exits(0);
    baseline["results"][1]["verdict"] = json!("allowed");
    let sandbox = sandbox.file("results.json", baseline.to_string());
    let ran = sandbox.run(&format!("{replay} --expect results.json")).exits(3);
    ran.complains(&["no longer supported: affinity/queue-thread.scenario on oclgrind"]);
}

fn an_expected_finding_does_not_hide_a_hang() {
    let sandbox = with_program("app-use-after-release");
    let run = "run --json results.json -- sh -c './app; sleep $0'";
    sandbox.run(&format!("{run} 0")).exits(1);
    let gated = run.replace("--json", "--expect");
    sandbox.run(&format!("{gated} 0")).exits(0).complains(&["0 new findings, 1 expected"]);
    sandbox.run(&format!("{} 100", gated.replace("run", "run --timeout 3"))).exits(3);
}

fn saved_results_open_as_people_save_them() {
    let sandbox = with_a_fault();
    let saved = serde_json::to_string_pretty(&sandbox.report("judge t.jsonl").json).unwrap();
    let sandbox = sandbox.file("windows.json", format!("\u{feff}{}", saved.replace('\n', "\r\n")));
    sandbox.run("judge t.jsonl --expect windows.json").exits(0);

    let utf16: Vec<u8> =
        format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [
        (&utf16[..], "not UTF-8"),
        (&saved.as_bytes()[..200], "not results that `--json` has written"),
        (b"", "not results that `--json` has written"),
        (br#"{"version": 2, "results": {}}"#, "its format is version 2"),
    ] {
        let sandbox = with_a_fault().file("bad.json", content);
        sandbox.run("judge t.jsonl --expect bad.json").exits(2).complains(&["bad.json", cause]);
        sandbox.run("report bad.json").exits(2).complains(&["bad.json", cause]);
    }
}

fn results_of_the_first_release_are_expected() {
    let sandbox = Sandbox::with_drivers().file("old.json", include_str!("first-release.json"));
    let replay = "replay --driver oclgrind --runs 1 --expect old.json outlives-sub-buffers";
    sandbox.run(replay).exits(0);
    sandbox.run(&format!("{replay} same-context")).exits(1).complains(&["new violation: handle."]);
    sandbox.run("report old.json").exits(0).says(&["| oclgrind<br>21.10 |", "Not recorded"]);
}

/// Each case's name, with what became of it.
fn cases(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.run(&format!("{arguments} --junit r.xml"));
    let report = Report::deserialize_from_str(&read(sandbox, "r.xml")).unwrap();
    let cases = report.test_suites.iter().flat_map(|suite| &suite.test_cases);
    let fate = |status: &TestCaseStatus| match status {
        TestCaseStatus::Success { .. } => "passed",
        TestCaseStatus::Skipped { .. } => "skipped",
        TestCaseStatus::NonSuccess { kind: NonSuccessKind::Failure, .. } => "failed",
        TestCaseStatus::NonSuccess { .. } => "error",
    };
    cases.map(|case| (case.name.as_str().to_owned(), fate(&case.status))).collect()
}

fn junit_has_a_case_for_each_result() {
    let header = r#"{"tenure_trace":1,"api":"opencl","version":"3.0"}"#;
    let sandbox = (with_a_fault().file("cut.jsonl", header).file("bad.jsonl", "{]\n"))
        .file("good.jsonl", format!("{header}\n{}", r#"{"end":"finished"}"#));
    let all = "judge t.jsonl cut.jsonl bad.jsonl good.jsonl";
    let mut fates = json!({
        "t.jsonl": "failed", "cut.jsonl": "error", "bad.jsonl": "error", "good.jsonl": "passed",
    });
    assert_eq!(cases(&sandbox, &format!("{all} --json known.json")), fates);
    assert!(read(&sandbox, "r.xml").contains("destruction after its last release"));
    fates["t.jsonl"] = json!("skipped");
    assert_eq!(cases(&sandbox, &format!("{all} --expect known.json")), fates);

    let scenario = tenure_spec::scenario("handle/recovered-by-query.scenario").unwrap().text;
    let is_claim =
        |line: &&str| ["always", "never", "sometimes"].iter().any(|word| line.starts_with(word));
    let unclaimed: Vec<_> = scenario.lines().filter(|line| !is_claim(line)).collect();
    let sandbox = sandbox.file("disputed", unclaimed.join("\n"));
    assert_eq!(cases(&sandbox, "check disputed"), json!({"disputed": "passed"}));
    assert_eq!(cases(&sandbox, "check disputed --strict"), json!({"disputed": "failed"}));
}

fn junit_keeps_names_as_text() {
    let sandbox = Sandbox::without_drivers().file("t.jsonl", early_destructor(HOSTILE, 0));
    sandbox.run("judge t.jsonl --junit r.xml").exits(1);
    let report = Report::deserialize_from_str(&read(&sandbox, "r.xml")).unwrap();
    let suite = &report.test_suites[0];
    assert_eq!(suite.name.as_str(), DEFUSED);
    let TestCaseStatus::NonSuccess { description, .. } = &suite.test_cases[0].status else {
        panic!("the case did not fail");
    };
    assert!(description.as_ref().unwrap().contains(&format!("`{DEFUSED}` was destroyed")));
}
