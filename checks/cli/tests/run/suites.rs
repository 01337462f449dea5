//! `tenure run` on test suites: whose finding is whose, tests with no calls, and generated suppressions.

use super::bench::{Bench, SOURCES, build, findings, result};
use crate::common::Ran;

super::tests![
    each_test_of_one_process_has_its_own_findings,
    a_test_that_crashes_does_not_pass,
    only_a_program_that_could_have_been_seen_may_make_no_call,
    generated_suppressions_silence_those_findings_and_no_others,
    generating_suppressions_destroys_nothing,
];

/// Each finding's test, with the first word of its rule.
fn owners(ran: &Ran) -> Vec<String> {
    let owner = |finding: &serde_json::Value| {
        let family = finding["rule"].as_str().unwrap().split('.').next().unwrap();
        format!("{}: {family}", finding["test"].as_str().unwrap_or("none"))
    };
    findings(ran).iter().map(owner).collect()
}

/// The name of each case in `junit.xml`, with what became of it.
fn cases(bench: &Bench) -> Vec<String> {
    let xml = std::fs::read_to_string(bench.path("junit.xml")).unwrap();
    let case = |text: &str| {
        let outcome =
            ["failure", "error"].into_iter().find(|tag| text.contains(&format!("<{tag}")));
        format!("{}: {}", text.split('"').next().unwrap(), outcome.unwrap_or("passed"))
    };
    xml.split("<testcase name=\"").skip(1).map(case).collect()
}

fn each_test_of_one_process_has_its_own_findings() {
    let (bench, program) = (Bench::on("pocl"), build("steps", &[]));
    let steps =
        "change 'test=a (setup)' leak 'test=a (call)' use no-test test=b legal test=c use use";
    let flags = "--leaks --junit junit.xml --html page.html";
    let ran = bench.run_and_judge(&format!("{flags} {program} {steps}")).exits(1);
    assert_eq!(owners(&ran), ["none: host", "a: handle", "c: handle", "a: leak"]);
    assert_eq!(findings(&ran)[2]["count"], 2);
    let command = shlex::split(findings(&ran)[0]["command"].as_str().unwrap()).unwrap();
    assert_eq!(command[..3], [&program, "change", "test=a (setup)"]);
    assert_eq!(
        cases(&bench),
        ["a: failure", "b: passed", "c: failure", &format!("{program}: failure")]
    );
    ran.complains(&["  test       c\n  command    "]);
}

fn a_test_that_crashes_does_not_pass() {
    let (bench, program) = (Bench::on("pocl"), build("steps", &[]));
    bench.run(&format!("--junit junit.xml {program} test=a legal test=b legal abort")).exits(3);
    assert_eq!(cases(&bench), ["a: passed", "b: error", &format!("{program}: error")]);
}

pub fn pytest_names_its_tests() {
    let bench = Bench::on("pocl").with("STEPS", &build("steps", &[]));
    let tests = "
import ctypes, os, subprocess
cl = ctypes.CDLL('libOpenCL.so.1')
def test_legal(): cl.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
def test_child(): subprocess.run([os.environ['STEPS'], 'use'])
def test_leak(): cl.clCreateContextFromType(None, ctypes.c_ulong(0xffffffff), None, None, None)
";
    std::fs::write(bench.path("test_it.py"), tests).unwrap();
    let ran = bench.run("--leaks --junit junit.xml -- pytest-3 -q").exits(1);
    assert_eq!(owners(&ran), ["test_it.py::test_leak: leak", "test_it.py::test_child: handle"]);
    let expected = ["legal: passed", "child: failure", "leak: failure"];
    assert_eq!(cases(&bench), expected.map(|case| format!("test_it.py::test_{case}")));
}

pub fn ctest_names_its_tests() {
    let (bench, program) = (Bench::on("pocl"), build("steps", &[]));
    let tests = format!(
        r#"add_test(legal "{program}" legal)
           add_test([=[leaks a lot]=] "{program}" leak)
           add_test(twin "{program}" leak)
           set_tests_properties(twin PROPERTIES ENVIRONMENT TWIN=1)
           add_test(scripted sh -c "'{program}' use; true")"#
    );
    std::fs::create_dir(bench.path("my build")).unwrap();
    std::fs::write(bench.path("my build/CTestTestfile.cmake"), tests).unwrap();
    let ran = bench.run_and_judge("--junit junit.xml -- ctest --test-dir 'my build'").exits(1);
    assert_eq!(owners(&ran), ["leaks a lot: leak", "twin: leak", "scripted: handle"]);
    let expected = ["legal: passed", "leaks a lot: failure", "twin: failure", "scripted: failure"];
    assert_eq!(cases(&bench)[..4], expected);
    let log = std::fs::read_to_string(bench.path("my build/Testing/Temporary/LastTest.log"));
    assert_eq!(log.unwrap().matches("Test Passed").count(), 4);
}

fn only_a_program_that_could_have_been_seen_may_make_no_call() {
    let bench = Bench::on("pocl");
    let ran = bench.run_and_judge("--allow-no-calls true").exits(0);
    assert_eq!((&*ran.stderr, &result(&ran)["verdict"]), ("", &"allowed".into()));
    bench.run("--allow-no-calls sh -c 'exit 7'").exits(7);

    let unseen = format!("env -u OPENCL_LAYERS {} pause", build("steps", &[]));
    let ran = bench.run(&format!("--allow-no-calls sh -c 'sleep 1 | {unseen}'"));
    ran.exits(3).complains(&["started without Tenure's entry"]);
    let ran = Bench::without_driver().run(&format!("--allow-no-calls {}", build("steps", &[])));
    ran.exits(3).complains(&["no driver is installed"]);
    std::fs::write(bench.path("static.c"), "int main(void) { return 0; }").unwrap();
    assert!(bench.output("cc -static static.c").status.success());
    bench.run("--allow-no-calls ./a.out").exits(3).complains(&["linked statically"]);
}

fn generated_suppressions_silence_those_findings_and_no_others() {
    let bench = Bench::on("pocl");
    std::fs::copy(build("steps", &["-g0"]), bench.path("no #debug*")).unwrap();
    std::fs::copy(format!("{SOURCES}/steps.c"), bench.path("a #b?.c")).unwrap();
    assert!(
        bench.output(&format!("cc -g -I{SOURCES} 'a #b?.c' -lOpenCL -pthread")).status.success()
    );
    for program in ["'./no #debug*'", "./a.out"] {
        bench.run(&format!("--leaks --gen-suppressions known {program} use leak")).exits(1);
        let ran = bench.run(&format!("--leaks --suppressions known {program} use leak")).exits(0);
        assert_eq!(result(&ran)["suppressed"], 2);
        let ran = bench.run(&format!("--leaks --suppressions known {program} use leak hold"));
        assert_eq!(owners(&ran.exits(1)), ["none: leak"; 2]);
    }
}

fn generating_suppressions_destroys_nothing() {
    let (bench, program) = (Bench::on("pocl"), build("steps", &[]));
    let old = "\u{feff}# ours\r\nleak.svm  pool.c  # not seen today";
    std::fs::write(bench.path("known"), old).unwrap();
    for (steps, status, lines) in [("use", 1, 3), ("change use", 1, 4), ("change use", 0, 4)] {
        let flags = "--suppressions known --gen-suppressions ./known";
        bench.run(&format!("{flags} {program} {steps}")).exits(status);
        let new = std::fs::read_to_string(bench.path("known")).unwrap();
        assert!(new.starts_with(old) && new.lines().count() == lines, "{new}");
    }
    for (flags, what) in [
        (format!("--gen-suppressions {program}"), "the program"),
        ("--gen-suppressions results.json".to_owned(), "the output of --json"),
        ("--suppressions known --gen-suppressions known --junit known".to_owned(), "--junit"),
    ] {
        bench.run(&format!("{flags} {program}")).exits(2).complains(&["would overwrite", what]);
    }
}
