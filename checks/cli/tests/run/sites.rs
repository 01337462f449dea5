//! A finding's site is the user's own line, through Python, bindings and named libraries.

use super::bench::{Bench, SOURCES, build, findings, marked_line, result};
use crate::common::Ran;
use serde_json::Value;
use std::collections::BTreeMap;

super::tests![
    a_named_library_is_passed_through_by_run_and_by_judge,
    a_function_is_named_by_its_symbol_or_not_at_all,
    a_rust_site_lies_outside_its_binding,
];

pub mod with_python {
    use super::*;

    crate::run::tests![each_python_line_is_a_site];

    fn each_python_line_is_a_site() {
        let bench = python_bench();
        let ran = bench.run_and_judge(&format!("python3 {SOURCES}/script.py everywhere")).exits(1);
        let line = |mark| format!("script.py:{}", line_with("script.py", mark));
        let once = ["THREAD", "GENERATOR", "CONSTRUCTOR", "COLLECTOR", "CALLBACK", "EXIT"];
        let mut expected = BTreeMap::from(once.map(|mark| (line(mark), 1)));
        expected.extend([(line("LOOP"), 100), (line("FIRST"), 60), (line("SECOND"), 60)]);
        expected.extend([1, 2, 3].map(|line| (format!("made.py:{line}"), 1)));
        assert_eq!(counts(&ran, "clCreateBuffer"), expected, "{}", ran.stderr);
        ran.complains(&[&format!("{} (größe)", line("THREAD"))]);
        assert!(!ran.stderr.contains("libffi"), "{}", ran.stderr);
        let failing = findings(&ran).iter().filter(|finding| finding["warning"] == false);
        assert_eq!(Vec::from_iter(failing.map(place)), [line("LOOP")]);

        // This is how a file of suppressions had to name any Python line.
        std::fs::write(bench.path("known"), "leak.* libffi*").unwrap();
        let command = "tenure judge --json results.json --suppressions known trace.jsonl";
        assert!(findings(&bench.collect(bench.output(command)).exits(0)).is_empty());
    }
}

/// With an installed package, through which `script.py` makes some of its calls.
pub fn python_bench() -> Bench {
    let bench = Bench::on("pocl").with("PYTHONPATH", "site-packages");
    std::fs::create_dir(bench.path("site-packages")).unwrap();
    let helper = "def checked(function, *args):\n    assert function(*args)\n";
    std::fs::write(bench.path("site-packages/helper.py"), helper).unwrap();
    bench
}

/// The line of a source file that ends with `mark`.
pub fn line_with(file: &str, mark: &str) -> usize {
    let source = std::fs::read_to_string(format!("{SOURCES}/{file}")).unwrap();
    source.lines().position(|line| line.ends_with(&format!(" {mark}"))).unwrap() + 1
}

/// Of a finding or a frame, with no directory.
pub fn place(located: &Value) -> String {
    let file = located["file"].as_str().unwrap_or_default();
    format!("{}:{}", file.rsplit('/').next().unwrap(), located["line"])
}

fn counts(ran: &Ran, call: &str) -> BTreeMap<String, u64> {
    let made = findings(ran).iter().filter(|finding| finding["call"] == call);
    made.map(|finding| (place(finding), finding["count"].as_u64().unwrap())).collect()
}

fn a_named_library_is_passed_through_by_run_and_by_judge() {
    let (bench, name) = (Bench::on("pocl"), "app-leak-in-a-loop");
    let program = build(name, &[]);
    let sites = |ran: Ran| Vec::from_iter(findings(&ran).iter().map(site_function));
    assert_eq!(sites(bench.run_and_judge(&program)), ["forget_a_buffer"]);
    let line = marked_line(name, "FAULT").unwrap();
    for pattern in ["forget_*".to_owned(), format!("./programs/{name}.c:{line}")] {
        let command = format!("tenure judge --json results.json --library {pattern} trace.jsonl");
        assert_eq!(sites(bench.collect(bench.output(&command))), ["main"; 2], "{pattern}");
    }
    let ran = bench.run_and_judge(&format!("--library 'forget_*' {program}"));
    ran.complains(&["--library=forget_*"]);
    assert_eq!(sites(ran), ["main"; 2]);
    bench.run(&format!("--library . {program}")).exits(2).complains(&["expected the name"]);
}

/// The function of the last frame that is shown, which with a line is the site.
fn site_function(finding: &Value) -> Value {
    finding["at"].as_array().unwrap().last().unwrap()["function"].clone()
}

fn a_function_is_named_by_its_symbol_or_not_at_all() {
    let functions = |flags| {
        let ran = Bench::on("pocl").run(&build("app-leak-in-a-loop", flags));
        Vec::from_iter(
            findings(&ran)[0]["at"].as_array().unwrap().iter().map(|at| at["function"].clone()),
        )
    };
    assert_eq!(functions(&["-g0"]), ["new_buffer", "forget_a_buffer"]);
    // Only `main` is exported, and the static functions lie just behind other symbols.
    assert_eq!(functions(&["-s", "-rdynamic"]), [Value::Null, Value::Null]);
    let ran = Bench::on("pocl").run(&build("app-use-after-release", &["-s", "-rdynamic"]));
    assert_eq!(findings(&ran)[0]["at"][0]["function"], "main");
}

fn a_rust_site_lies_outside_its_binding() {
    let (bench, library) = (Bench::on("pocl"), "cargo/registry/src/index/cl3-0.9.0/src");
    std::fs::create_dir_all(bench.path(library)).unwrap();
    std::fs::copy(format!("{SOURCES}/binding.rs"), bench.path(library).join("lib.rs")).unwrap();
    let build_and_run = |level: u8| {
        let binding = format!("--crate-type=lib --crate-name=cl3 {library}/lib.rs");
        let program = format!("--extern cl3=libcl3.rlib -o app {SOURCES}/through-a-binding.rs");
        for arguments in [binding, program] {
            let built =
                bench.output(&format!("rustc --edition=2024 -Cdebuginfo={level} {arguments}"));
            assert!(built.status.success(), "{built:?}");
        }
        bench.run_and_judge("./app")
    };
    let line = |mark| format!("through-a-binding.rs:{}", line_with("through-a-binding.rs", mark));
    let expected = BTreeMap::from([(line("FIRST"), 1), (line("SECOND"), 1)]);
    assert_eq!(counts(&build_and_run(1), "clCreateContextFromType"), expected);

    let ran = build_and_run(0);
    assert_eq!((findings(&ran).len(), &result(&ran)["verdict"]), (2, &"allowed".into()));
    ran.complains(&["(through_a_binding::first)", "(through_a_binding::second)"]);
    assert!(!ran.stderr.contains("cl3::"), "{}", ran.stderr);
}
