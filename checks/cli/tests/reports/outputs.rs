//! No output destroys a file that it was not meant for, or is left half written.

use crate::common::{DESTRUCTORS, Ran, Sandbox, TENURE};
use crate::trials;
use libtest_mimic::Trial;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use std::time::Duration;

const TRACE: &str = "{\"tenure_trace\":1,\"api\":\"opencl\",\"version\":\"3.0\"}\n";

pub fn trials() -> Vec<Trial> {
    trials! {
        "reference": an_output_that_would_destroy_something_is_refused,
        "reference": a_command_with_no_result_leaves_old_files_alone,
        "reference": a_write_that_fails_leaves_the_old_file_and_no_fragment,
        "reference": a_file_keeps_its_links_and_permissions,
        "reference": a_failed_write_to_standard_output_exits_with_2,
        "reference": an_interrupted_replay_writes_what_it_has,
        "reference": an_interrupted_judge_writes_what_it_has,
        "reference": a_folder_yields_files_in_capitals_and_behind_links,
    }
}

/// Each file's name and content.
fn contents(sandbox: &Sandbox) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(sandbox.path("")).unwrap().map(|file| file.unwrap().path());
    let mut all = Vec::from_iter(
        files.filter_map(|path| Some((path.display().to_string(), fs::read(&path).ok()?))),
    );
    all.sort();
    all
}

fn an_output_that_would_destroy_something_is_refused() {
    let sandbox = Sandbox::without_drivers()
        .file("a.scenario", DESTRUCTORS)
        .file("b.scenario", DESTRUCTORS)
        .file("plain", format!("\u{feff}# No extension.\r\n{DESTRUCTORS}"))
        .file("a.reference.1.jsonl", TRACE)
        .file("app", "#!/bin/sh\n")
        .file("script.py", "print()")
        .file("known", "leak.* *");
    fs::set_permissions(sandbox.path("app"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("known", sandbox.path("link")).unwrap();
    sandbox.run("check a.scenario --json old.json").exits(0);
    let before = contents(&sandbox);
    for (command, what) in [
        ("check --json a.scenario b.scenario", "a scenario"),
        ("check --junit plain b.scenario", "a scenario"),
        ("check known --json link", "an input"),
        ("check a.scenario --json new --junit ./new", "the output of --json"),
        ("replay a.scenario --driver reference --expect old.json --html old.json", "--expect"),
        ("replay a.scenario a.reference.1.jsonl --driver reference --save .", "an input"),
        ("judge --json a.reference.1.jsonl b.jsonl", "a trace"),
        ("hunt --driver reference --json a.scenario", "a scenario"),
        ("run --trace ./app -- ./app", "the program"),
        ("run --trace app true", "a program"),
        ("run --trace script.py python3 script.py", "an argument"),
        ("run --json script.py true --input=script.py", "an argument"),
        ("run --suppressions known --json known true", "suppressions"),
        ("run --json new --trace new true", "the output of --json"),
    ] {
        sandbox.run(command).exits(2).complains(&["would overwrite", what]);
        assert!(contents(&sandbox) == before, "{command}");
    }
}

fn a_command_with_no_result_leaves_old_files_alone() {
    let sandbox = Sandbox::without_drivers().file("a.scenario", DESTRUCTORS).file("old", "kept");
    let before = contents(&sandbox);
    for command in [
        "replay a.scenario --driver refrence --json old",
        "replay a.scenario --driver reference --driver pcol --html old",
        "hunt --driver refrence --junit old",
        "check absent.scenario --json old",
        "judge missing.jsonl --json old",
        "run --json old ./missing",
        "run --trace old ./missing",
    ] {
        sandbox.run(command).exits(2);
        assert!(contents(&sandbox) == before, "{command}");
    }
    // The layer never attaches, so there is nothing to put in a baseline.
    let baseline = sandbox.report("check a.scenario").json;
    assert_eq!(
        sandbox
            .with_results(
                sandbox.run("run --expect results.json --json results.json true").exits(3)
            )
            .json,
        baseline
    );
}

fn in_shell(sandbox: &Sandbox, script: &str) -> Ran {
    sandbox.command("sh", "-c").arg(script).env("TENURE", TENURE).output().unwrap().into()
}

fn a_write_that_fails_leaves_the_old_file_and_no_fragment() {
    let sandbox = Sandbox::without_drivers().file("a.scenario", DESTRUCTORS).file("old", "kept");
    let before = contents(&sandbox);
    let script = "trap '' XFSZ; ulimit -f 1; $TENURE check a.scenario --json old --save .";
    in_shell(&sandbox, script).exits(2).complains(&["cannot write old"]);
    assert!(contents(&sandbox) == before);
}

fn a_file_keeps_its_links_and_permissions() {
    let sandbox = Sandbox::without_drivers().file("a.scenario", DESTRUCTORS).file("real", "");
    fs::set_permissions(sandbox.path("real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", sandbox.path("results.json")).unwrap();
    sandbox.report("check a.scenario").exits(0);
    let real = fs::metadata(sandbox.path("real")).unwrap();
    assert!(real.len() > 0 && real.permissions().mode() & 0o777 == 0o640);

    let ran = in_shell(&sandbox, "$TENURE check a.scenario --json /dev/stdout > log; cat log");
    ran.says(&["always second before first", "\"results\""]);
}

fn a_failed_write_to_standard_output_exits_with_2() {
    let sandbox = Sandbox::without_drivers().file("a.scenario", DESTRUCTORS);
    for command in
        ["check a.scenario --json results.json", "explain", "export --c a.scenario", "-h"]
    {
        let ran = in_shell(&sandbox, &format!("$TENURE {command} > /dev/full")).exits(2);
        ran.complains(&["cannot write to standard output"]);
    }
    assert!(sandbox.path("results.json").exists());
}

/// Runs a command with `input` on a pipe that stays open, and signals it once it `has_begun`.
fn interrupted(sandbox: &Sandbox, command: &str, input: &str, has_begun: impl Fn() -> bool) -> Ran {
    let mut command = sandbox.command(TENURE, &format!("{command} --json results.json"));
    let command = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut tenure = command.spawn().unwrap();
    let mut pipe = tenure.stdin.take().unwrap();
    pipe.write_all(input.as_bytes()).unwrap();
    while !has_begun() {
        std::thread::sleep(Duration::from_millis(10));
    }
    in_shell(sandbox, &format!("kill -INT {}", tenure.id())).exits(0);
    sandbox.with_results(tenure.wait_with_output().unwrap().into())
}

fn an_interrupted_replay_writes_what_it_has() {
    let sandbox = Sandbox::without_drivers().file("a.scenario", DESTRUCTORS);
    let command = "replay a.scenario --driver reference --runs 1000000 --save saved";
    let has_begun = || sandbox.path("saved/a.reference.1.jsonl").exists();
    let ran = interrupted(&sandbox, command, "", has_begun).exits(3);
    let result = &ran.json["results"][0];
    assert!(result["verdict"] == "inconclusive" && result["runs"].as_u64() >= Some(2), "{result}");

    // Half a run must not replace a baseline.
    fs::remove_dir_all(sandbox.path("saved")).unwrap();
    let whole = sandbox.report("replay a.scenario --driver reference").json;
    let ran = interrupted(&sandbox, &format!("{command} --expect results.json"), "", has_begun);
    assert_eq!(ran.exits(3).json, whole);
}

fn an_interrupted_judge_writes_what_it_has() {
    let sandbox = Sandbox::without_drivers();
    // More than a pipe holds, so that the write ends only once the judge is reading.
    let input = format!("{TRACE}{}", "{\"thread\":1,\"exit\":true}\n".repeat(20_000));
    let ran = interrupted(&sandbox, "judge /dev/stdin", &input, || true).exits(3);
    assert_eq!(ran.json["results"][0]["reason"], "the judge was interrupted");
}

fn a_folder_yields_files_in_capitals_and_behind_links() {
    let sandbox = Sandbox::without_drivers()
        .file("folder/B.SCENARIO", DESTRUCTORS)
        .file("elsewhere/c.scenario", DESTRUCTORS);
    for (target, link) in [("../elsewhere", "linked"), (".", "loop"), ("nowhere", "dangling")] {
        symlink(target, sandbox.path("folder").join(link)).unwrap();
    }
    sandbox.run("check folder").exits(0).says(&["B.SCENARIO", "c.scenario", "2 results"]);
}
