//! `tenure hunt` as its users meet it. A hunt here ends by its count of scenarios or of faults, so a
//! slow machine changes no result.

use crate::common::{Ran, Sandbox, TENURE};
use libtest_mimic::Trial;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use tenure_drivers::{Driver, Launcher};
use tenure_hunt::{Event, Plan};

/// Far more than any fault here needs.
const UNTIL_FOUND: &str = "--faults 1 --scenarios 20000 --jobs 2";

pub fn trials() -> Vec<Trial> {
    crate::trials![
        "reference": the_correct_driver_has_no_fault,
        "reference": a_seed_decides_the_scenarios,
        "reference": a_fault_is_shrunk_and_carries_a_true_claim,
        "reference": each_kind_of_fault_gets_its_claim,
        "reference": a_providers_fault_keeps_only_the_mechanism_that_it_needs,
        "reference": a_fault_that_is_found_again_is_one_result,
        "reference": an_earlier_file_is_never_overwritten,
        "reference": hunts_that_share_a_directory_share_a_causes_file,
        "reference": an_expected_fault_is_neither_saved_nor_failed_on,
        "reference": a_replays_fault_can_be_expected,
        "reference": an_expected_crash_hides_no_other,
        "reference": an_interrupt_keeps_what_was_found,
        "reference": bad_arguments_are_refused_before_the_hunt,
        "oclgrind": a_real_fault_is_found_and_reproduced,
        "pocl": a_last_release_in_a_callback_is_tried_early,
        "pocl": few_processes_share_an_accelerator,
        "fabric:udp": a_provider_is_hunted_on_its_own_endpoints,
    ]
}

fn hunt(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.report(&format!("hunt {arguments}"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

/// Runs the command that a result gives for seeing its fault again.
fn reproduce(sandbox: &Sandbox, result: &Value) -> Ran {
    sandbox.report(text(&result["findings"][0]["reproduce"]).trim_start_matches("tenure "))
}

fn the_correct_driver_has_no_fault() {
    let sandbox = Sandbox::without_drivers();
    let ran = hunt(&sandbox, "--driver reference --scenarios 300").exits(0);
    assert_eq!(ran.json["scenarios"], 300);
    assert_eq!(ran.json["results"][0]["verdict"], "allowed");
    let exercised = ran.json["coverage"]["exercised"].as_array().unwrap();
    for rule in ["destructor.reverse-order", "receive.posted-order"] {
        assert!(exercised.contains(&rule.into()), "{rule}");
    }
    assert_eq!(std::fs::read_dir(sandbox.path("findings")).unwrap().count(), 0);
    ran.says(&["300 scenarios on reference", "Rule coverage:", "not reached: ", "% finding"]);

    let in_callbacks = &ran.json["situations"]["in_callbacks"];
    let [reached, missed] =
        ["reached", "missed"].map(|list| in_callbacks[list].as_array().unwrap());
    for situation in [
        "command's callback: last release on its own event",
        "command's callback: last release on its parent queue",
        "user event's callback: last release on its own user-event",
        "memory destructor: last release on its parent context",
        "context destructor: last release on its parent sub-device",
        "SVM free function: last release on its parent context",
        "native kernel: last release on its own event",
    ] {
        assert!(reached.contains(&situation.into()), "{situation}");
    }
    assert!(!missed.is_empty() && missed.iter().all(|situation| !reached.contains(situation)));
    for family in ["outliving", "matches", "closes"] {
        assert!(ran.json["situations"][family]["reached"][0].is_string(), "{family}");
    }
    let time = |part: &str| ran.json["time"][part].as_f64().unwrap();
    assert!(time("finding") > 0.0 && time("known") == 0.0);
}

fn a_seed_decides_the_scenarios() {
    let coverage = |flags: &str| {
        let arguments = format!("--driver reference --api opencl --scenarios 25 {flags}");
        hunt(&Sandbox::without_drivers(), &arguments).exits(0).json["coverage"].take()
    };
    let first = coverage("--seed 1 --jobs 1");
    assert_eq!(first, coverage("--seed 1 --jobs 3 --fresh"));
    assert_ne!(first, coverage("--seed 2 --jobs 1"));
}

fn a_fault_is_shrunk_and_carries_a_true_claim() {
    let sandbox = Sandbox::without_drivers();
    let arguments = format!("--driver reference:DestructorsOldestFirst --api opencl {UNTIL_FOUND}");
    let ran = hunt(&sandbox, &format!("{arguments} --out 'my faults'")).exits(1);
    let result = &ran.json["results"][0];
    let file = text(&result["subject"]);
    assert!(file.starts_with("my faults/destructor.reverse-order."), "{file}");
    // An object, its two callbacks and its release, and at most a context and its release.
    assert!(matches!(result["calls"].as_u64(), Some(4..=6)), "{result}");
    assert_eq!(result["failures"], result["runs"]);

    let checked = sandbox.report("check 'my faults'").exits(0);
    assert_eq!(checked.json["results"][0]["claims"][0]["result"], "holds");
    let again = reproduce(&sandbox, result).exits(1).json["results"][0].take();
    assert_eq!(again["claims"][0]["result"], "broken");
    assert_eq!(again["findings"][0]["line"], result["findings"][0]["line"]);
    sandbox.run("replay 'my faults' --driver reference").exits(0);
}

fn each_kind_of_fault_gets_its_claim() {
    for (fault, word) in [
        ("DestructorsTwice", "repeats"),
        ("CallbackGetsWrongHandle", "given"),
        ("CommandForgetsQueue", "never crash"),
    ] {
        let sandbox = Sandbox::without_drivers();
        let ran = hunt(&sandbox, &format!("--driver reference:{fault} --api opencl {UNTIL_FOUND}"));
        let ran = ran.exits(1);
        assert!(
            text(&ran.json["results"][0]["claims"][0]["claim"]).contains(word),
            "{}",
            ran.stdout
        );
        sandbox.run("check findings").exits(0);
    }
}

fn a_providers_fault_keeps_only_the_mechanism_that_it_needs() {
    for (fault, needed) in [("PeekReportsNoLength", "FI_PEEK"), ("DataCutShort", "data: ")] {
        let sandbox = Sandbox::without_drivers();
        let arguments = format!("--driver reference:{fault} --api libfabric {UNTIL_FOUND}");
        let result = hunt(&sandbox, &arguments).exits(1).json["results"][0].take();
        // At most two endpoints, a send, and a receive or a peek.
        assert!(matches!(result["calls"].as_u64(), Some(3..=4)), "{result}");
        assert!(text(&result["scenario"]).contains(needed), "{result}");
        let checked = sandbox.report("check findings").exits(0);
        assert_eq!(checked.json["results"][0]["claims"][0]["result"], "holds");
    }
}

fn a_fault_that_is_found_again_is_one_result() {
    let sandbox = Sandbox::without_drivers();
    let arguments = "--driver reference:DestructorsOldestFirst --api opencl --scenarios 150";
    let ran = hunt(&sandbox, arguments).exits(1);
    assert!(ran.json["repeats"].as_u64() > Some(0), "{}", ran.stdout);
    assert_eq!(ran.json["results"].as_array().unwrap().len(), 1, "{}", ran.stdout);
    assert_eq!(std::fs::read_dir(sandbox.path("findings")).unwrap().count(), 1);
}

fn an_earlier_file_is_never_overwritten() {
    let earlier = "findings/callback.once.reference-DestructorsTwice.scenario";
    let sandbox = Sandbox::without_drivers().file(earlier, "# mine");
    let arguments = format!("--driver reference:DestructorsTwice --api opencl {UNTIL_FOUND}");
    let ran = hunt(&sandbox, &arguments).exits(1);
    assert_eq!(ran.json["results"][0]["subject"], earlier.replace(".scenario", "-2.scenario"));
    assert_eq!(std::fs::read_to_string(sandbox.path(earlier)).unwrap(), "# mine");
}

const TWICE: &str = "--driver reference:DestructorsTwice --api opencl";

fn files(sandbox: &Sandbox, directory: &str) -> usize {
    std::fs::read_dir(sandbox.path(directory)).unwrap().count()
}

fn hunts_that_share_a_directory_share_a_causes_file() {
    let sandbox = Sandbox::without_drivers();
    let hunt = |seed| hunt(&sandbox, &format!("{TWICE} {UNTIL_FOUND} --seed {seed}")).exits(1);
    let first = hunt(1).json["results"][0].take();
    let path = sandbox.path(text(&first["subject"]));
    let saved = std::fs::read_to_string(&path).unwrap();
    let second = hunt(2);
    second.says(&["found again"]);
    assert_eq!(second.json["results"][0]["subject"], first["subject"]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), saved);
    reproduce(&sandbox, &second.json["results"][0]).exits(1);

    // A longer scenario makes way only if its shrinking was cut short, and nobody has edited it.
    let spare = "other = clCreateContext()\nclReleaseContext(other)\n".repeat(4);
    let spare = (0..4).fold(spare, |text, n| text.replacen("other", &format!("spare{n}"), 2));
    let longer = saved.replacen("\n\n", &format!("\n\n{spare}"), 1);
    let cut_short = format!("# The shrinking was cut short.\n{longer}");
    for (text, stays) in [
        (format!("{cut_short}# mine\n"), true),
        (format!("# mine\n{cut_short}"), true),
        (cut_short, false),
    ] {
        std::fs::write(&path, &text).unwrap();
        hunt(2);
        assert_eq!(std::fs::read_to_string(&path).unwrap() == text, stays);
    }
    assert_eq!(files(&sandbox, "findings"), 1);
}

fn an_expected_fault_is_neither_saved_nor_failed_on() {
    let sandbox = Sandbox::without_drivers();
    sandbox.run(&format!("hunt {TWICE} {UNTIL_FOUND} --out old --json old.json")).exits(1);
    let again = format!("{TWICE} --scenarios 30 --jobs 2 --seed 5 --expect old.json");
    let ran = hunt(&sandbox, &again).exits(0);
    ran.says(&["expected: callback.once, as in old/", "0 new faults, and 1 expected"]);
    assert_eq!(ran.json["results"][1]["findings"][0]["expected"], true);
    assert_eq!(
        (files(&sandbox, "findings"), ran.json["time"]["shrinking"].as_f64()),
        (0, Some(0.0))
    );
    sandbox.run(&format!("hunt {again} --json old.json")).exits(2).complains(&["--expect"]);

    let other = "--driver reference:DestructorsOldestFirst --api opencl --expect old.json";
    let ran = hunt(&sandbox, &format!("{other} {UNTIL_FOUND}")).exits(1);
    ran.complains(&["old.json has no results on a driver named"]);
}

fn a_replays_fault_can_be_expected() {
    let sandbox = Sandbox::without_drivers();
    let replay = "replay destructor/reverse-order --driver reference:DestructorsTwice";
    sandbox.run(&format!("{replay} --json old.json")).exits(1);
    let ran = hunt(&sandbox, &format!("{TWICE} --scenarios 30 --jobs 2 --expect old.json"));
    ran.exits(0).says(&["expected: callback.once, as in destructor/reverse-order"]);
}

/// The earlier results are as the first release wrote them, with no stacks.
fn an_expected_crash_hides_no_other() {
    let driver = "reference:CommandForgetsQueue";
    let earlier = serde_json::json!({"version": 1, "results": [{
        "subject": "crash.scenario", "driver": driver, "verdict": "violation", "opencl": "3.0",
        "findings": [{"rule": "call.does-not-crash", "blame": "driver", "disputed": false,
            "seen": "the process died in clFinish (SIGSEGV)"}],
        "scenario": "opencl 1.1\nc = clCreateContext()\nq = clCreateCommandQueue(c)\nclFinish(NULL)",
    }]});
    let sandbox = Sandbox::without_drivers().file("old.json", earlier.to_string());
    let arguments = format!(
        "--driver {driver} --api opencl --faults 1 --scenarios 1000 --jobs 2 --expect old.json"
    );
    let finding = hunt(&sandbox, &arguments).exits(1).json["results"][0]["findings"][0].take();
    assert_eq!(
        (text(&finding["rule"]), &finding["expected"]),
        ("call.does-not-crash", &false.into())
    );
}

fn an_interrupt_keeps_what_was_found() {
    let sandbox = Sandbox::without_drivers();
    let arguments = "hunt --driver reference:DestructorsTwice --api opencl --jobs 2 --seconds 300 \
                     --json results.json";
    let mut tenure = sandbox.command(TENURE, arguments).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tenure.stdout.as_mut().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().starts_with("found "));
    sandbox.command("sh", &format!("-c 'kill -INT {}'", tenure.id())).status().unwrap();

    let ran = sandbox.with_results(tenure.wait_with_output().unwrap().into()).exits(1);
    assert_eq!(ran.json["interrupted"], true);
    assert!(sandbox.path(text(&ran.json["results"][0]["subject"])).is_file());
    ran.says(&["callback.once", "then interrupted", "Rule coverage:"]);
}

fn bad_arguments_are_refused_before_the_hunt() {
    let sandbox = Sandbox::without_drivers().file("taken", "");
    for (arguments, complaint) in [
        ("", "--driver"),
        ("--driver nonesuch", "nonesuch"),
        ("--driver reference:Nonesuch", "Nonesuch"),
        ("--driver reference --seconds 0", "--seconds"),
        ("--driver reference --jobs 0", "--jobs"),
        ("--driver reference --expect taken", "not results"),
        ("--driver reference --out taken", "cannot write in taken"),
        ("--driver reference --json nowhere/results.json", "cannot write nowhere/results.json"),
    ] {
        sandbox.run(&format!("hunt {arguments}")).exits(2).complains(&[complaint]);
    }
}

fn a_real_fault_is_found_and_reproduced() {
    let sandbox = Sandbox::with_drivers();
    let ran = hunt(&sandbox, &format!("--driver oclgrind --patience 0.5 {UNTIL_FOUND}")).exits(1);
    let result = &ran.json["results"][0];
    assert_eq!((text(&result["driver"]), text(&result["verdict"])), ("oclgrind", "violation"));
    // Oclgrind has many faults, and any may be the first.
    sandbox.run("replay findings --driver reference").exits(0);
    let again = sandbox.run("replay findings --driver oclgrind --patience 0.5 --runs 5");
    again.exits(1).says(&["violation"]);
}

/// PoCL 3.1 uses a user event after its callback, which may have released it.
fn a_last_release_in_a_callback_is_tried_early() {
    let launcher = Launcher::new(TENURE, &["host-driver"]);
    let pocl = launcher.probe(&Driver::named("pocl").unwrap()).unwrap();
    let mut plan = Plan { scenarios: 40, jobs: std::num::NonZeroUsize::new(4), ..Plan::default() };
    plan.options.patience = std::time::Duration::from_millis(200);
    let mut crashes = Vec::new();
    let tally = tenure_hunt::hunt(&launcher, &pocl, &plan, |event| match event {
        Event::Found(_, cause) if cause.finding.seen.contains("died in clSetUserEventStatus") => {
            crashes.push(cause.scenario.to_string());
        }
        _ => {}
    });
    let wanted = "user event's callback: last release on its own user-event";
    let mut situations = tally.situations.iter();
    assert!(situations.any(|(situation, runs)| situation.to_string() == wanted && *runs > 0));
    if pocl.capabilities.driver_version.starts_with("3.1") {
        let released = "callback on_complete {\n    clReleaseEvent(user_event)\n}";
        assert!(crashes.iter().any(|text| text.contains(released)), "{crashes:?}");
    }
}

fn few_processes_share_an_accelerator() {
    let launcher = Launcher::new(TENURE, &["host-driver"]);
    let mut pocl = launcher.probe(&Driver::named("pocl").unwrap()).unwrap();
    let plan = Plan::default();
    assert!(plan.jobs(&pocl) >= 10);
    pocl.capabilities.accelerator = true;
    assert_eq!(plan.jobs(&pocl), 4);
    let plan = Plan { jobs: std::num::NonZeroUsize::new(7), ..plan };
    assert_eq!(plan.jobs(&pocl), 7);
}

fn a_provider_is_hunted_on_its_own_endpoints() {
    let sandbox = Sandbox::with_drivers();
    let ran = hunt(&sandbox, "--driver fabric:udp --scenarios 20 --jobs 2").exits(0);
    assert_eq!(ran.json["results"][0]["version"], "dgram");
    assert!(ran.json["scenarios"].as_u64() > Some(0));
    let other_api = sandbox.run("hunt --driver fabric:udp --api opencl").exits(2);
    other_api.complains(&["does not implement OpenCL"]);
}
