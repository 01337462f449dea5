//! What `tenure run` does with bad arguments, and with programs that never use OpenCL.

use super::bench::{Bench, result};

super::tests![
    a_program_that_never_loads_the_layer_is_inconclusive,
    a_timeout_ends_the_programs_descendants_too,
    bad_arguments_are_refused_before_the_program_runs,
];

fn a_program_that_never_loads_the_layer_is_inconclusive() {
    let ran = Bench::without_driver().run("-- echo --json 'as typed'").exits(3);
    assert_eq!(
        (&*ran.stdout, &result(&ran)["verdict"]),
        ("--json as typed\n", &"inconclusive".into())
    );
    ran.complains(&["the layer never attached", "never used OpenCL"]);
}

fn a_timeout_ends_the_programs_descendants_too() {
    // A survivor would keep the pipe open, and then write to it.
    let script = "(sleep 30; echo survived) & wait";
    let ran = Bench::without_driver().run(&format!("--timeout 0.5 sh -c '{script}'")).exits(3);
    assert_eq!(ran.stdout, "");
    ran.complains(&["stopped at the timeout"]);
}

fn bad_arguments_are_refused_before_the_program_runs() {
    let bench = Bench::without_driver();
    std::fs::write(bench.path("misspelt"), "\nleak.referense a.c:1\n").unwrap();
    std::fs::write(bench.path("no-site"), "leak.svm\n").unwrap();
    std::fs::write(bench.path("utf-16"), b"\xff\xfel\0").unwrap();
    for (arguments, complaint) in [
        ("--suppressions misspelt echo ran", "did you mean `leak.reference`"),
        ("--suppressions no-site echo ran", "a rule and then a site"),
        ("--suppressions utf-16 echo ran", "UTF-8"),
        ("--suppressions missing echo ran", "missing: No such file"),
        ("--trace no/such/folder echo ran", "cannot write no/such/folder"),
        ("--json no/such/folder echo ran", "cannot write no/such/folder"),
        ("--timeout 0 echo ran", "expected a number"),
        ("--error-exitcode 256 echo ran", "256"),
        ("./missing", "cannot run it"),
        ("", "PROGRAM"),
    ] {
        let ran = bench.collect(bench.output(&format!("tenure run {arguments}"))).exits(2);
        assert_eq!(ran.stdout, "");
        ran.complains(&[complaint]);
    }
}
