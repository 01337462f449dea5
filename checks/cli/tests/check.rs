//! What `tenure check` prints and saves, and its own flags.

use crate::common::{DESTRUCTORS, Ran, Sandbox, TENURE};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const COUNT: &str = "opencl 1.2
ctx = clCreateContext()
count: clGetContextInfo(ctx, CL_CONTEXT_REFERENCE_COUNT)
clReleaseContext(ctx)
always count answers 1
";

fn with(text: &str) -> Sandbox {
    Sandbox::without_drivers().file("a.scenario", text)
}

/// The rows of the first schedule, with their columns one space apart.
fn schedule(ran: &Ran) -> Vec<String> {
    let rows = ran.stdout.lines().skip_while(|line| !line.contains("a shortest schedule")).skip(2);
    let rows = rows.take_while(|line| !line.is_empty());
    rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_refuted_claim_comes_with_its_schedule() {
    let text = "opencl 1.2\nflushed: clFlush(NULL)\nalways flushed returns CL_SUCCESS\n";
    let ran = with(text).run("check a.scenario").exits(1);
    ran.says(&["refuted: always flushed returns CL_SUCCESS", "a.scenario:3", "5 states"]);
    let rows = ["2 main flushed: clFlush(NULL) -> CL_INVALID_COMMAND_QUEUE", "main ends"];
    assert_eq!(schedule(&ran), rows);
}

#[test]
fn a_schedule_shows_a_callback_inside_a_call() {
    let text = format!("{DESTRUCTORS}never first on main\n");
    let rows = schedule(&with(&text).run("check a.scenario").exits(1));
    let called = rows.iter().position(|row| row == "first on main is called").unwrap();
    assert!(rows[..called].iter().any(|row| row.contains("clRelease") && row.ends_with("ed)")));
    assert!(rows[called..].iter().any(|row| row.contains("clRelease") && row.ends_with("returns")));
}

#[test]
fn a_deadlock_ends_at_the_line_that_waits() {
    let text = DESTRUCTORS.replace("clReleaseMemObject", "await first\nclReleaseMemObject");
    let ran = with(&text.replace("always second before first", "")).report("check a.scenario");
    let ran = ran.exits(1);
    assert_eq!(schedule(&ran).last().unwrap(), "6 main await first (never ends)");
    assert_eq!(ran.json["results"][0]["findings"][0]["line"], 6);
}

#[test]
fn a_reading_settles_a_disputed_claim() {
    let sandbox = with(COUNT);
    let ran = sandbox.run("check a.scenario").exits(0);
    ran.says(&["holds only under idle-count-is-exact", "(only under count-may-exceed)"]);
    sandbox.run("check a.scenario --strict").exits(1);
    sandbox.run("check a.scenario --strict --reading idle-count-is-exact").exits(0);
    sandbox.run("check a.scenario --reading count-may-exceed").exits(1);
}

#[test]
fn a_profile_gives_a_misuse_a_result() {
    let sandbox = with("opencl 1.2\nretained: clRetainContext(GARBAGE)\n");
    sandbox.run("check a.scenario").exits(1).says(&["handle.never-valid"]);
    let ran = sandbox.run("check a.scenario --profile checked-handles").exits(0);
    ran.says(&["retained returns CL_INVALID_CONTEXT"]);
}

#[test]
fn observing_tells_more_outcomes_apart() {
    let sandbox = with(DESTRUCTORS);
    sandbox.run("check a.scenario").exits(0).says(&["(1 outcome,"]);
    let ran = sandbox.run("check a.scenario --observe first").exits(0);
    ran.says(&["(2 outcomes,", "first on main", "first on driver"]);
    sandbox.run("check a.scenario --observe frist").exits(2).complains(&["`first`"]);
}

#[test]
fn a_limit_makes_the_result_inconclusive() {
    let ran = with(DESTRUCTORS).report("check a.scenario --max-states 3").exits(3);
    ran.says(&["--max-states"]);
    assert_eq!(ran.json["results"][0]["claims"][0]["result"], "unknown");
    with(DESTRUCTORS).run("check a.scenario --max-states 0").exits(2);
}

const CROWD: &str = "opencl 1.2
ctx = clCreateContext()
repeat 20 { thread user { clRetainContext(ctx); clReleaseContext(ctx) } }
repeat 20 { join user }
clReleaseContext(ctx)
never misuse
";

#[test]
fn without_reductions_there_are_more_states_and_the_same_results() {
    let sandbox = with(&CROWD.replace("20", "4"));
    let [mut reduced, mut full] = ["", "--no-reduce --jobs 3"]
        .map(|flags| sandbox.report(&format!("check a.scenario {flags}")).exits(0).json);
    let states = |json: &mut serde_json::Value| json["results"][0]["states"].take().as_u64();
    assert!(states(&mut reduced) < states(&mut full));
    assert_eq!(reduced, full);
    sandbox.run("check a.scenario --jobs 0").exits(2).complains(&["--jobs"]);
}

#[test]
fn a_search_that_runs_out_of_memory_says_how_far_it_got() {
    let ran = with(CROWD).run("check a.scenario --no-reduce --max-memory 1").exits(3);
    ran.says(&["inconclusive", "limit of 1 MiB after ", " states; see --max-memory"]);
}

#[test]
fn a_long_search_shows_progress_and_can_be_interrupted() {
    let sandbox = with(CROWD).file("b.scenario", DESTRUCTORS);
    let arguments = "check a.scenario b.scenario --no-reduce --jobs 1 --json results.json";
    let mut command = sandbox.command(TENURE, arguments);
    let mut tenure = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let progress = BufReader::new(tenure.stderr.as_mut().unwrap()).lines().next();
    sandbox.command("sh", &format!("-c 'kill -INT {}'", tenure.id())).status().unwrap();

    let ran = sandbox.with_results(tenure.wait_with_output().unwrap().into()).exits(3);
    assert!(progress.unwrap().unwrap().contains("states visited"));
    ran.says(&["inconclusive a.scenario", "the search was interrupted after "]);
    assert_eq!(ran.json["results"][0]["claims"][0]["result"], "unknown");
    assert_eq!(ran.json["results"][1]["verdict"], "inconclusive");
}

#[test]
fn saved_schedules_are_traces_that_the_judge_allows() {
    let sandbox = with(DESTRUCTORS).file("other/a.scenario", DESTRUCTORS);
    sandbox.run("check a.scenario other --observe first --save traces").exits(0);
    let ran = sandbox.report("judge traces").exits(0);
    assert_eq!(ran.json["results"].as_array().unwrap().len(), 4);
}

#[test]
fn saving_replaces_only_what_it_has_saved() {
    let foreign = r#"{"tenure_trace":1,"api":"opencl","version":"3.0","driver":"acme"}"#;
    for (command, saved) in [
        ("check a.scenario --save traces", "traces/a.1.jsonl"),
        (
            "replay a.scenario --driver reference --runs 1 --save traces",
            "traces/a.reference.0.jsonl",
        ),
    ] {
        let mut sandbox = with(DESTRUCTORS);
        sandbox.run(command).exits(0);
        sandbox.run(&command.replace("a.scenario", "./a.scenario")).exits(0);
        for content in ["notes", foreign] {
            sandbox = sandbox.file(saved, content);
            sandbox.run(command).exits(2).complains(&["would overwrite", saved]);
            assert_eq!(std::fs::read_to_string(sandbox.path(saved)).unwrap(), content);
        }
    }
}

const TRUNCATION: &str = "libfabric rdm
a = fi_endpoint()
b = fi_endpoint()
r = fi_recv(a, len: 4)
s = fi_send(b, to: a)
";

#[test]
fn a_schedule_shows_a_match_and_its_completion() {
    let ran = with(&format!("{TRUNCATION}never r gets error\n")).run("check a.scenario").exits(1);
    ran.says(&["rules: libfabric rdm", "r gets FI_SUCCESS", "r gets an error"]);
    let rows = schedule(&ran);
    let row = |text: &str| rows.iter().position(|row| row == text).expect(text);
    let completion =
        "4 r on driver completes with FI_ETRUNC, the message of s, length 4, overflow 12";
    assert!(row("4 driver r matches s") < row(completion));
}

#[test]
fn results_name_their_api_and_flags_reach_only_their_own() {
    let sandbox = with(DESTRUCTORS).file("b.scenario", TRUNCATION).file("c.scenario", "gni");
    let ran = sandbox.report("check . --profile checked-handles --reading queries-revive").exits(0);
    let rules = |index: usize| {
        let fields = ["api", "version", "profiles", "readings"];
        json!(fields.map(|field| &ran.json["results"][index][field]))
    };
    assert_eq!(rules(0), json!(["opencl", "1.1", ["checked-handles"], ["queries-revive"]]));
    assert_eq!(rules(1), json!(["libfabric", "rdm", [], []]));
    assert_eq!(rules(2), json!(["gni", "1.19", [], []]));
}

#[test]
fn saved_completions_are_traces_that_the_judge_allows() {
    let sandbox = with(TRUNCATION);
    let checked = sandbox.report("check a.scenario --observe r --save traces").exits(0);
    checked.says(&["r overflows 0", "r overflows 12"]);
    let outcomes = checked.json["results"][0]["outcomes"].as_array().unwrap();
    let judged = sandbox.report("judge traces").exits(0);
    assert_eq!(judged.json["results"].as_array().unwrap().len(), outcomes.len());
}

#[test]
fn the_manuals_examples_hold() {
    let manual = include_str!("../../../docs/datagram-scenarios.md");
    let blocks = manual.split("```scenario").skip(1);
    let examples: Vec<&str> = blocks.map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!examples.is_empty());
    for example in examples {
        with(example).run("check a.scenario --strict").exits(0);
    }
}
