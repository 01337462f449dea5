//! Which processes a run may end. Each test has a PID namespace of its own, so that a mistake here
//! can harm nothing else.

use super::bench::{Bench, build, rules};

super::tests![
    a_program_in_a_pid_namespace_is_judged_and_bystanders_live,
    a_program_with_its_own_proc_is_refused_with_the_cause,
    a_run_with_a_foreign_proc_is_refused,
    a_stranger_that_loads_the_layer_is_not_killed,
    a_child_that_the_shell_left_to_tenure_is_not_killed,
    a_timeout_ends_orphans_too,
];

/// Says whether the process that the script started last in the background still sleeps.
const REPORT: &str = "echo \"bystander: $(cut -d ' ' -f 3 /proc/$!/stat)\"";

fn a_program_in_a_pid_namespace_is_judged_and_bystanders_live() {
    let (bench, program) = (Bench::on("pocl"), build("hang-on-user-event", &[]));
    let attempt = |seconds| {
        let run = format!("run --json results.json --timeout {seconds}");
        bench.script(&format!("sleep 100 & $TENURE {run} unshare --pid --fork {program}; {REPORT}"))
    };
    let ran = [2, 8, 24].into_iter().map(attempt).find(|ran| !rules(ran).is_empty()).unwrap();
    assert_eq!(rules(&ran), ["user-event.never-set"]);
    ran.says(&["bystander: S"]);
}

fn a_program_with_its_own_proc_is_refused_with_the_cause() {
    let hidden = format!("unshare --pid --fork --mount-proc {} exec 1", build("keeps", &[]));
    let ran = Bench::on("pocl").script(&format!("$TENURE run {hidden}")).exits(3);
    ran.complains(&["never attached", "PID namespace"]);
}

fn a_run_with_a_foreign_proc_is_refused() {
    let ran = Bench::on("pocl").script("unshare --pid --fork $TENURE run echo ran").exits(2);
    assert_eq!(ran.stdout, "");
    ran.complains(&["another PID namespace"]);
}

fn a_stranger_that_loads_the_layer_is_not_killed() {
    let program = build("hang-on-user-event", &[]);
    let stranger = format!("(OPENCL_LAYERS=$(cat layers) exec {program}) &");
    let run = "$TENURE run --timeout 2 sh -c 'echo $OPENCL_LAYERS > layers; sleep 100'";
    let ran = Bench::on("pocl").script(&format!("mkfifo layers; {stranger} {run}; {REPORT}"));
    ran.says(&["bystander: S"]);
}

fn a_child_that_the_shell_left_to_tenure_is_not_killed() {
    let inner = "sleep 100 & echo $! > left; exec $TENURE run --timeout 0.5 sleep 100";
    let report = REPORT.replace("$!", "$(cat left)");
    Bench::on("pocl").script(&format!("sh -c '{inner}'; {report}")).says(&["bystander: S"]);
}

fn a_timeout_ends_orphans_too() {
    let run = "$TENURE run --timeout 1 sh -c '(setsid sleep 100 & echo $! > orphan); sleep 100'";
    let ran = Bench::on("pocl").script(&format!("{run}; test -e /proc/$(cat orphan) || echo gone"));
    ran.says(&["gone"]);
}
