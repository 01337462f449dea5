//! The command line's fixed interface: exit statuses, JSON results and answers to bad input.

use crate::common::{DESTRUCTORS, Sandbox};
use serde_json::json;

const LEAK: &str = "opencl 1.2\nctx = clCreateContext()\n";
const TYPO: &str = "opencl 1.2\nctx = clCreateContext()\nclReleaseContxt(ctx)\n";

const HEADER: &str = r#"{"tenure_trace":1,"api":"opencl","version":"3.0","driver":"acme"}"#;
const CREATE: &str = r#"{"thread":0,"call":"clCreateContext","args":{}}
{"thread":0,"return":0,"handle":"0x10"}"#;
const RELEASE: &str = r#"{"thread":0,"call":"clReleaseContext","args":{"context":"0x10"}}
{"thread":0,"return":0}"#;
const ACCEPT_NULL: &str = r#"{"thread":0,"call":"clRetainContext","args":{"context":null}}
{"thread":0,"return":0}"#;
const COUNT_FIVE: &str = r#"{"thread":0,"call":"clGetContextInfo","args":{"context":"0x10","info":"CL_CONTEXT_REFERENCE_COUNT"}}
{"thread":0,"return":0,"value":5}"#;
const FINISH: &str = r#"{"thread":0,"exit":true}
{"end":"finished"}"#;

fn trace(parts: &[&str]) -> String {
    format!("{HEADER}\n{}\n", parts.join("\n"))
}

fn with(file: &str, text: impl AsRef<[u8]>) -> Sandbox {
    Sandbox::without_drivers().file(file, text)
}

#[test]
fn check_gives_each_verdict_its_exit_status() {
    for (text, verdict, status) in [
        (DESTRUCTORS.to_owned(), "allowed", 0),
        (format!("{DESTRUCTORS}always first before second\n"), "refuted", 1),
        (LEAK.to_owned(), "misuse", 1),
        (format!("{LEAK}always leak\n"), "allowed", 0),
    ] {
        let ran = with("a.scenario", text).report("check a.scenario").exits(status);
        assert_eq!(ran.json["results"][0]["verdict"], verdict);
    }
}

#[test]
fn a_leak_is_blamed_on_the_call_that_created_the_object() {
    let ran = with("a.scenario", LEAK).report("check a.scenario");
    let finding = &ran.json["results"][0]["findings"][0];
    assert_eq!(finding["rule"], "leak.reference");
    assert_eq!(finding["blame"], "application");
    assert_eq!(finding["call"], "clCreateContext");
}

#[test]
fn a_mistake_is_located_and_the_other_files_are_still_checked() {
    let sandbox = with("bad.scenario", TYPO).file("leak.scenario", LEAK);
    let ran = sandbox.report("check bad.scenario absent.scenario leak.scenario").exits(2);
    ran.complains(&["bad.scenario:3:1", "clReleaseContext", "absent.scenario: no such file"]);
    assert_eq!(ran.json["results"][0]["subject"], "leak.scenario");
    assert_eq!(ran.json["errors"].as_array().unwrap().len(), 2);
}

#[test]
fn the_editor_makes_no_difference() {
    let text =
        format!("\u{feff}# größe\n{DESTRUCTORS}").replace(")\n", ");\n").replace('\n', "\r\n\t");
    with("a.scenario", text).run("check a.scenario").exits(0);
    for end in ["\r", "\r\n"] {
        let ran = with("a.scenario", TYPO.replace('\n', end)).report("check a.scenario").exits(2);
        ran.complains(&["a.scenario:3:1"]);
        assert_eq!(ran.json["errors"][0]["line"], 3);
    }
}

#[test]
fn directories_are_searched_to_any_depth() {
    let sandbox = with("all/b/c.scenario", DESTRUCTORS).file("all/a.scenario", DESTRUCTORS);
    let ran = sandbox.file("all/notes.txt", "prose").report("check all").exits(0);
    let subjects: Vec<_> =
        ran.json["results"].as_array().unwrap().iter().map(|r| &r["subject"]).collect();
    assert_eq!(subjects, ["all/a.scenario", "all/b/c.scenario"]);
    with("none/notes.txt", "").run("check none").exits(2).complains(&["no .scenario file"]);
}

#[test]
fn a_built_in_scenario_is_found_by_name() {
    let name = tenure_spec::scenarios()[0].name;
    let ran =
        Sandbox::without_drivers().report(&format!("check {}", name.trim_end_matches(".scenario")));
    assert_eq!(ran.exits(0).json["results"][0]["subject"], name);
}

#[test]
fn what_is_no_scenario_is_refused() {
    for (bytes, complaint) in [
        (b"opencl 1.2\n# caf\xe9\n".to_vec(), "a:2:6"),
        (vec![b'#'; 17 << 20], "larger than"),
        (vec![b'#'; 2 << 20], "error"),
        (Vec::new(), "opencl"),
        (trace(&[FINISH]).into_bytes(), "tenure judge"),
    ] {
        let ran = with("a", bytes).run("check a").exits(2);
        ran.complains(&[complaint]);
        assert!(ran.stderr.len() < 2000, "the complaint is {} bytes long", ran.stderr.len());
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let named = CREATE.replace(r#""args":{}"#, r#""args":{},"name":"\u001b[2J""#);
    let sandbox = with("a.scenario", "opencl 1.2\n\x1b]0;title\x07 \u{9b}2J\n")
        .file("b\x1b[2J.jsonl", trace(&[&named, FINISH]))
        .file("c.jsonl", trace(&[r#"{"thread":0,"call":"\u001b[2J"}"#]));
    for command in ["check a.scenario", "judge .", "explain \x1b[2J", "check --reading \x1b[2J"] {
        let ran = sandbox.run(command);
        let printed = ran.stdout + &ran.stderr;
        assert!(printed.len() > 20);
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
    }
}

#[test]
fn bad_arguments_exit_with_2() {
    let sandbox = with("a.scenario", DESTRUCTORS);
    for (command, complaint) in [
        ("check a.scenario --profile checked-handle", "checked-handles"),
        ("check a.scenario --reading queries-revives", "queries-revive"),
        ("check a.scenario --json absent/results.json", "cannot write"),
        ("replay a.scenario --runs 0", "--runs"),
        ("replay a.scenario --patience NaN", "--patience"),
        ("replay a.scenario --driver absent", "absent"),
        ("replay a.scenario --driver ./a.scenario", "cannot use"),
        ("judge", "TRACE"),
        ("explain destructor.revers-order", "destructor.reverse-order"),
    ] {
        sandbox.run(command).exits(2).complains(&[complaint]);
    }
}

#[test]
fn judge_writes_the_fixed_json_fields() {
    let ran = with("a b.jsonl", trace(&[ACCEPT_NULL, FINISH])).report("judge .").exits(1);
    let (result, finding) = (&ran.json["results"][0], &ran.json["results"][0]["findings"][0]);
    assert_eq!(ran.json["version"], 1);
    assert_eq!(
        json!([result["subject"], result["driver"], result["verdict"]]),
        json!(["./a b.jsonl", "acme", "violation"])
    );
    assert_eq!(
        json!([finding["rule"], finding["blame"], finding["disputed"], finding["call"]]),
        json!(["handle.null-is-refused", "driver", false, "clRetainContext"])
    );
    assert!(finding["message"].as_str().unwrap().contains("CL_INVALID_CONTEXT"));
    ran.says(&["a b.jsonl:3", "tenure judge './a b.jsonl'"]);
}

#[test]
fn a_dispute_fails_only_when_strict_or_settled() {
    let sandbox = with("a.jsonl", trace(&[CREATE, COUNT_FIVE, RELEASE, FINISH]));
    for (flags, verdict, status) in [
        ("", "disputed", 0),
        ("--strict", "disputed", 1),
        ("--reading idle-count-is-exact", "violation", 1),
        ("--strict --reading count-may-exceed", "allowed", 0),
    ] {
        let ran = sandbox.report(&format!("judge a.jsonl {flags}")).exits(status);
        assert_eq!(ran.json["results"][0]["verdict"], verdict, "{flags}");
    }
}

#[test]
fn a_cut_off_trace_is_judged_as_far_as_it_goes() {
    let cut_off = |parts| trace(parts) + r#"{"thread":0,"ca"#;
    with("a.jsonl", cut_off(&[ACCEPT_NULL])).run("judge a.jsonl").exits(1);
    let ran = with("a.jsonl", cut_off(&[CREATE])).report("judge a.jsonl");
    assert_eq!(ran.json["results"][0]["findings"], json!([]));
}

#[test]
fn a_malformed_trace_is_located_and_the_others_are_still_judged() {
    let sandbox = with("a.jsonl", trace(&[&CREATE.replace("Context", "Contxt")]))
        .file("b.jsonl", trace(&[r#"{"thread":0,"return":0}"#]))
        .file("c.jsonl", trace(&[CREATE, RELEASE, FINISH]));
    let ran = sandbox.report("judge a.jsonl b.jsonl c.jsonl").exits(2);
    ran.complains(&["a.jsonl:2:13", "clCreateContext", "b.jsonl:2:1"]);
    assert_eq!(ran.json["results"][0]["verdict"], "allowed");
}

#[test]
fn replay_needs_no_installed_driver() {
    let sandbox = with("a.scenario", DESTRUCTORS);
    sandbox.run("replay a.scenario --driver reference").exits(0);
    sandbox.run("replay posted-order").exits(0).complains(&["no libfabric provider"]);
    let listing = ["reference", "profiles: amd-queue-thread, checked-handles", "built in"];
    sandbox.run("drivers").says(&listing);
}

#[test]
fn the_reference_driver_runs_the_whole_suite_without_a_fault() {
    let ran = Sandbox::without_drivers().report("replay --driver reference --runs 2").exits(0);
    let results = ran.json["results"].as_array().unwrap();
    assert_eq!(results.len(), tenure_spec::scenarios().len());
    for result in results {
        let findings = result["findings"].as_array().unwrap();
        assert!(findings.iter().all(|finding| finding["blame"] != "driver"), "{result:#}");
        assert!(result["runs"] != 0, "{result:#}");
    }
}

#[test]
fn explain_knows_rules_questions_and_readings() {
    let sandbox = Sandbox::without_drivers();
    sandbox.run("explain").exits(0).says(&[
        "destructor.reverse-order",
        "idle-count",
        "checked-handles",
    ]);
    let statement = |name| tenure_spec::entry(name).unwrap().statement();
    sandbox.run("explain leak.svm").exits(0).says(&[statement("leak.svm"), "since OpenCL 2.0"]);
    sandbox.run("explain leak.svm").says(&[
        "`clSVMAlloc` [1] and `clSVMFree` [2]",
        "\n[2] https://registry.khronos.org/OpenCL/specs/unified/html/OpenCL_API.html#clSVMFree",
    ]);
    sandbox.run("explain message.arrives").exits(0).says(&["in libfabric rdm only"]);
    sandbox.run("explain count-may-exceed").exits(0).says(&[statement("idle-count")]);
}

#[test]
fn a_finding_links_to_the_standard_of_its_own_api() {
    let source = |api: &str, version: &str| {
        let header = format!(r#"{{"tenure_trace": 1, "api": "{api}", "version": "{version}"}}"#);
        let trace = format!("{header}\n{}\n", r#"{"thread": 0, "end": "crash"}"#);
        let ran =
            Sandbox::without_drivers().file("t.jsonl", trace).report("judge t.jsonl").exits(1);
        ran.json["results"][0]["findings"][0]["source"].as_str().map(str::to_owned)
    };
    assert!(source("opencl", "3.0").unwrap().ends_with("OpenCL_API.html#valid-usage"));
    assert_eq!(source("libfabric", "rdm"), None);
}
