//! How a run ends. Shell scripts stand in for the child, so these need no driver.

use std::time::Duration;
use tenure_drivers::{Driver, Error, Launcher, Options, Replay, Run};
use tenure_judge::{End, Record};
use tenure_model::Rule;

const GREET: &str = r#"
    echo '{"Ok":{"version":"1.2","platform":"","device":"","driver_version":"0","devices":1,'\
'"compiler":true,"images":false,"svm":false,"sub_devices":false,"out_of_order":false,'\
'"simulated":false,"profiles":[],'\
'"compute_units":1,"max_allocation":1000000,"missing_functions":["clCreateUserEvent"]}}'
    echo '{"tenure_trace":1,"api":"opencl","version":"1.2"}'"#;
const CALL: &str = r#"echo '{"thread":0,"call":"clRetainContext","args":{"context":null}}'"#;
const FINISH: &str = r#"echo '{"thread":0,"return":-34}'; echo '{"thread":0,"exit":true}'"#;
const SLEEP: &str = "sleep 600";
const SPIN: &str = "while :; do :; done";

fn shell(steps: &[&str]) -> Launcher {
    Launcher::new("sh", &["-c", &steps.join("\n")])
}

/// Any file will do, since the scripts load nothing.
fn driver() -> Driver {
    Driver::named("/bin/sh").unwrap()
}

fn replay(scenario: &str, steps: &[&str], deadline_ms: u64) -> Result<Replay, Error> {
    let greeting = steps.iter().find(|step| step.contains("platform")).unwrap_or(&GREET);
    let probed = shell(&[greeting]).probe(&driver())?;
    let mut options = Options::default();
    options.patience = Duration::from_millis(200);
    options.deadline = Duration::from_millis(deadline_ms);
    shell(steps).run(&probed, &tenure_scenario::parse(scenario).unwrap(), &options)
}

fn run(steps: &[&str], deadline_ms: u64) -> Run {
    match replay("opencl 1.1\nclRetainContext(NULL)", steps, deadline_ms).unwrap() {
        Replay::Ran(run) => *run,
        Replay::Unsupported(reason) => panic!("{reason}"),
    }
}

fn ending(run: &Run) -> (End, Option<&str>, Vec<Rule>) {
    let Some(Record::End { how, detail, .. }) = run.records.last() else { panic!("{run:?}") };
    (*how, detail.as_deref(), run.judgement.findings.iter().map(|found| found.rule).collect())
}

#[test]
fn a_run_ends_once_nothing_is_owed() {
    let run = run(&[GREET, "echo chatter >&2", CALL, FINISH, SLEEP], 60_000);
    assert_eq!(ending(&run), (End::Finished, None, vec![]));
    assert_eq!(run.output, "chatter\n");
}

#[test]
fn an_idle_driver_runs_out_of_patience() {
    let run = run(&[GREET, CALL, SLEEP], 60_000);
    assert_eq!(ending(&run), (End::Timeout, None, vec![Rule::CallReturns]));
    assert!(run.judgement.findings[0].waited_ms >= Some(200));
}

#[test]
fn a_busy_subprocess_is_waited_for() {
    let compile = format!("timeout --foreground 1 sh -c '{SPIN}'");
    let run = run(&[GREET, CALL, &compile, FINISH, SLEEP], 60_000);
    assert_eq!(ending(&run), (End::Finished, None, vec![]));
}

#[test]
fn a_spinning_driver_meets_the_deadline() {
    let run = run(&[GREET, CALL, SPIN], 400);
    let expected = (End::Timeout, Some("the driver was still busy"), vec![Rule::CallReturns]);
    // On a machine that is loaded enough, there is rightly no verdict.
    assert!(run.judgement.inconclusive.is_some() || ending(&run) == expected, "{run:?}");
}

const LONG_LAUNCH: &str = r#"
    echo '{"thread":0,"call":"clEnqueueNDRangeKernel","args":{"queue":null,"kernel":null,"long":true}}'"#;

#[test]
fn a_long_kernel_that_may_still_be_running_accuses_nobody() {
    let on_gpu = GREET.replace(r#""devices":1"#, r#""devices":1,"accelerator":true"#);
    for steps in [[GREET, LONG_LAUNCH, SPIN], [&on_gpu, LONG_LAUNCH, SLEEP]] {
        let run = run(&steps, 400);
        assert_eq!(run.judgement.findings, []);
        assert!(run.judgement.inconclusive.is_some());
    }
    let asleep = run(&[GREET, LONG_LAUNCH, SLEEP], 60_000);
    assert_eq!(ending(&asleep), (End::Timeout, None, vec![Rule::CallReturns]));
}

#[test]
fn a_crash_is_recorded_with_its_signal() {
    let run = run(&[GREET, CALL, "ulimit -c 0; kill -SEGV $$"], 60_000);
    assert_eq!(ending(&run), (End::Crash, Some("SIGSEGV"), vec![Rule::CallDoesNotCrash]));
}

#[test]
fn a_crash_leaves_no_shared_memory() {
    let share = r#"file=/dev/shm/$(sed 's/.*"prefix":"\([^"]*\)".*/\1/; q')0
        touch "$file" && echo "$file" >&2"#;
    let run = run(&[share, GREET, CALL, "ulimit -c 0; kill -SEGV $$"], 60_000);
    assert!(run.output.starts_with("/dev/shm/tenure-"), "{}", run.output);
    assert!(!std::path::Path::new(run.output.trim()).exists());
}

#[test]
fn a_kill_from_outside_accuses_nobody() {
    let run = run(&[GREET, CALL, "kill -KILL $$"], 60_000);
    assert_eq!(run.judgement.findings, []);
    assert!(run.judgement.inconclusive.is_some());
}

#[test]
fn a_fault_of_the_child_is_not_the_drivers() {
    let steps = [GREET, CALL, "echo oops >&2; exit 121"];
    let error = replay("opencl 1.1\nclRetainContext(NULL)", &steps, 60_000).unwrap_err();
    assert_eq!(error, Error::Child("oops".to_owned()));
}

#[test]
fn a_driver_that_dies_while_loading_is_unusable() {
    let error = shell(&["echo no luck >&2; exit 3"]).probe(&driver()).unwrap_err();
    assert!(error.to_string().ends_with("exit status 3 while loading: no luck"), "{error}");
}

#[test]
fn what_a_driver_lacks_is_named() {
    for (version, call, expected) in [
        ("2.0", "", "needs OpenCL 2.0, not 1.2"),
        ("1.2", "clCreateSampler(ctx)", "needs images"),
        ("1.2", "clCreateCommandQueue(ctx, out_of_order: true)", "needs out-of-order queues"),
        ("1.2", "clGetDeviceIDs(index: 1)", "needs another device"),
        ("1.2", "clCreateSubDevices(NULL)", "needs sub-devices"),
        ("1.2", "clCreateUserEvent(ctx)", "needs clCreateUserEvent"),
        ("1.2", "clEnqueueFillBuffer(NULL, NULL, long: true)", "needs too much memory"),
        ("1.2", "clCreateBuffer(ctx, fail: CL_OUT_OF_HOST_MEMORY)", "made to fail"),
    ] {
        let scenario = format!("opencl {version}\nctx = clCreateContext()\n{call}");
        let replay = replay(&scenario, &[], 0).unwrap();
        assert!(
            matches!(&replay, Replay::Unsupported(why) if why.contains(expected)),
            "{replay:?}"
        );
    }
}
