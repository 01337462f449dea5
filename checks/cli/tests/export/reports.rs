//! The program and the report that a hunt writes beside each scenario.

use super::run;
use crate::common::Sandbox;
use libtest_mimic::Trial;
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        "oclgrind": a_report_is_verified_by_its_own_commands,
        "oclgrind": a_report_says_why_it_is_not_verified,
    ]
}

/// The first fault's `reproducer`, and its report.
fn hunt(sandbox: &Sandbox) -> (Value, String) {
    let ran = sandbox.report("hunt --driver oclgrind --faults 1 --jobs 1").exits(1);
    let reproducer = ran.json["results"][0]["findings"][0]["reproducer"].clone();
    let path = reproducer["report"].as_str().unwrap_or_else(|| panic!("{}", ran.stdout));
    ran.says(&[path]);
    let report = std::fs::read_to_string(sandbox.path(path)).unwrap();
    (reproducer, report)
}

fn a_report_is_verified_by_its_own_commands() {
    let sandbox = Sandbox::with_drivers();
    let (reproducer, report) = hunt(&sandbox);
    assert_eq!(reproducer["result"], "reproduced", "{report}");
    let program = std::fs::read_to_string(sandbox.path(reproducer["program"].as_str().unwrap()));
    for part in ["Oclgrind", "**Seen:**", "](https://registry.khronos.org/", &program.unwrap()] {
        assert!(report.contains(part), "no `{part}` in:\n{report}");
    }
    let commands = report.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next());
    let sandbox = sandbox.file("follow.sh", format!("cd findings\n{}", commands.unwrap()));
    run(&sandbox, "sh", "follow.sh").says(&["On Oclgrind", "FAIL: "]);
}

fn a_report_says_why_it_is_not_verified() {
    let sandbox = Sandbox::with_drivers().env("CC", "no-such-compiler");
    let (untried, first) = hunt(&sandbox);
    assert_eq!(untried["result"], "not-tried");
    assert!(first.contains("has not been tried") && first.contains("install gcc"), "{first}");

    // Whatever it is given, it makes a program that fails before it has found a device.
    let compiler = "#!/bin/sh\nprintf '#!/bin/sh\\necho FAIL: crash; exit 1' > $3; chmod +x $3";
    let sandbox = sandbox.file("wrong-cc", compiler).env("CC", "./wrong-cc");
    std::fs::set_permissions(sandbox.path("wrong-cc"), PermissionsExt::from_mode(0o755)).unwrap();
    let (failed, second) = hunt(&sandbox);
    assert_eq!(failed["result"], "not-reproduced", "{second}");
    assert_ne!(failed["report"], untried["report"]);
    assert_eq!(
        std::fs::read_to_string(sandbox.path(untried["report"].as_str().unwrap())).unwrap(),
        first
    );
}
