//! `tenure report`.

use super::{DEFUSED, HOSTILE};
use crate::common::Sandbox;
use libtest_mimic::Trial;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

pub fn trials() -> Vec<Trial> {
    crate::trials! {
        "reference": a_cell_says_only_what_was_shown,
        "reference": machines_merge_and_versions_stay_apart,
        "reference": names_stay_text_in_markdown,
        "reference": the_old_field_for_the_version_is_read,
        "reference": a_replay_can_be_reported,
    }
}

fn result(version: &str, scenario: &str, verdict: &str, broken: &[(&str, bool)]) -> Value {
    let finding = |&(rule, disputed): &(&str, bool)| json!({"rule": rule, "blame": "driver", "disputed": disputed, "seen": "it"});
    json!({
        "subject": format!("{scenario}.scenario"), "driver": "acme", "driver_version": version,
        "api": "opencl", "version": "1.2", "verdict": verdict,
        "findings": broken.iter().map(finding).collect::<Vec<_>>(),
    })
}

fn report(files: &[&[Value]], flags: &str) -> String {
    let mut sandbox = Sandbox::without_drivers();
    for (number, results) in files.iter().enumerate() {
        let document =
            json!({"version": 1, "command": format!("run {number}"), "results": results});
        sandbox = sandbox.file(&format!("all/{number}.json"), document.to_string());
    }
    sandbox.run(&format!("report all {flags}")).exits(0).stdout
}

#[track_caller]
fn has_rows(report: &str, rows: &[(&str, &str)]) {
    for (rule, cells) in rows {
        let row = report.lines().find(|line| line.starts_with(&format!("| `{rule}` |")));
        assert_eq!(row, Some(&*format!("| `{rule}` | {cells} |")));
    }
}

fn a_cell_says_only_what_was_shown() {
    let crash = [("call.does-not-crash", false)];
    let results = [
        result("1", "destructor/reverse-order", "allowed", &[]),
        result("1", "buffer/outlives-images", "disputed", &[("buffer.outlives-images", true)]),
        result("1", "buffer/outlives-sub-buffers", "violation", &crash),
        result("1", "cases/null-kernel-is-not-launched", "violation", &crash),
        result("1", "queue/in-order", "inconclusive", &[]),
        result("1", "queue/outlives-commands", "allowed", &[]),
        result("1", "marker/waits-for-earlier", "unsupported", &[]),
        result("1", "cases/queue-thread-needs-the-gate", "allowed", &[]),
        result("1", "affinity/queue-thread", "allowed", &[]),
    ];
    let text = report(&[&results], "");
    has_rows(
        &text,
        &[
            ("destructor.reverse-order", "ok"),
            ("buffer.outlives-images", "[disputed](#bufferoutlives-imagesscenario)"),
            ("call.does-not-crash", "[**fault**](#casesnull-kernel-is-not-launchedscenario)"),
            ("buffer.outlives-sub-buffers", "[?](#bufferoutlives-sub-buffersscenario)"),
            ("queue.in-order", "[?](#queuein-orderscenario)"),
            ("queue.outlives-commands", "unseen"),
            ("marker.waits-for-earlier", "–"),
            // Its scenarios ran, but without the profile that puts it in force.
            ("affinity.queue-thread", "–"),
        ],
    );
    assert!(text.contains("### cases/null-kernel-is-not-launched.scenario\n\n```text\n#"));
    assert!(!text.contains("handle.double-release") && !text.contains("## libfabric"));
}

fn machines_merge_and_versions_stay_apart() {
    let (scenario, rule) = ("destructor/reverse-order", "destructor.reverse-order");
    let passed = [result("1", scenario, "allowed", &[]), result("2", scenario, "allowed", &[])];
    let failed =
        [result("1", &format!("../spec/scenarios/{scenario}"), "violation", &[(rule, false)])];
    let text = report(&[&passed, &failed], "");
    assert!(text.contains("| Rule | acme<br>1 | acme<br>2 |"), "{text}");
    has_rows(&text, &[(rule, "[**fault**](#destructorreverse-orderscenario) | ok")]);
    assert!(text.contains("| acme 1 |  | 1 | 1 result: 1 violation | `run 1` |"), "{text}");

    let mut chosen = failed.clone();
    chosen[0]["readings"] = json!(["failure-stays-local"]);
    has_rows(
        &report(&[&chosen], ""),
        &[(rule, "[fault if read so](#destructorreverse-orderscenario)")],
    );

    let linked = report(&[&failed], "--spec https://example.org/spec/");
    assert!(linked.contains(&format!("(https://example.org/spec/scenarios/{scenario}.scenario)")));
    assert!(!linked.contains("## Scenarios"));
}

fn the_old_field_for_the_version_is_read() {
    let mut old = result("1", "destructor/reverse-order", "allowed", &[]);
    old["opencl"] = old["version"].take();
    old["api"].take();
    has_rows(&report(&[&[old]], ""), &[("destructor.reverse-order", "ok")]);
}

fn names_stay_text_in_markdown() {
    let mut hostile = result(HOSTILE, "javascript:a(1)", "violation", &[(HOSTILE, false)]);
    hostile["findings"][0]["seen"] = json!(format!("`{HOSTILE}`\n# {{{{#include x}}}}"));
    let text = report(&[&[hostile]], "");
    let mut shown = String::new();
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) | Event::Code(text) => shown += &text,
            Event::Html(tag) | Event::InlineHtml(tag) => assert_eq!(&*tag, "<br>"),
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert_eq!(&*dest_url, "javascript%3Aa%281%29.scenario");
            }
            _ => {}
        }
    }
    // The version stands in two tables and a heading.
    assert_eq!(shown.matches(DEFUSED).count(), 5, "{text}");
    assert!(!text.contains("{{#"));
}

fn a_replay_can_be_reported() {
    let sandbox = Sandbox::without_drivers();
    sandbox.report("replay reverse-order posted-order --driver reference --runs 2").exits(0);
    sandbox.run("report results.json").exits(0).says(&[
        "| `destructor.reverse-order` | ok |",
        "| `receive.posted-order` | ok |",
        // In OpenCL's table it is untested, since none of its own scenarios has run.
        "| `call.does-not-crash` | ok |",
        "`tenure replay reverse-order posted-order --driver reference --runs 2 --json results.json`",
    ]);
    let one = sandbox.run("report results.json --scenario posted-order").exits(0);
    one.says(&["| allowed | 2 runs: older matches hello, newer matches again |"]);
    sandbox.run("report results.json --scenario in-order").exits(2).complains(&["none of these"]);

    sandbox.report("check reverse-order").exits(0);
    sandbox.run("report results.json").exits(2).complains(&["no result on a driver"]);
}
