//! Programs that use libfabric. Each runs in a network namespace that has only the loopback device.

use super::bench::{Bench, SOURCES, build, findings, marked_line, result, rules, source};
use super::sites::place;
use crate::common::{Ran, is_ci};
use libtest_mimic::Trial;
use serde_json::{Value, json};
use std::process::Command;
use std::sync::LazyLock;

super::tests![
    legal_calls_are_judged_and_undisturbed,
    each_fault_of_a_program_has_its_line,
    each_fault_of_a_provider_is_caught,
    a_lost_message_is_the_providers_hang,
    a_hang_names_the_receive_and_the_closest_messages,
    what_is_not_modelled_is_named_and_no_finding,
    providers_in_the_default_places_are_still_loaded,
    break_stops_in_the_faulty_post,
    fi_pingpong_is_recorded,
    open_mpi_is_undisturbed,
    a_fault_beneath_open_mpi_has_the_rank_and_its_line,
];

const PROGRAM: &str = "fabric";
const MPIEXEC: &str = "mpiexec.openmpi --allow-run-as-root --oversubscribe --mca pml cm --mca mtl ofi \
    --mca mtl_ofi_provider_include tcp --mca btl self -n 2";

pub fn can_run() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let script = "command -v fi_pingpong && command -v mpicc.openmpi \
            && echo '#include <rdma/fabric.h>' | cc -E - >/dev/null";
        Bench::without_driver().on_loopback().script(script).status == Some(0)
    });
    *CAN || is_ci()
}

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| {
        let trial = Trial::test(format!("libfabric: {name}"), move || {
            test();
            Ok(())
        });
        trial.with_ignored_flag(!can_run())
    })
}

fn bench() -> Bench {
    let bench = Bench::without_driver().on_loopback().with("FI_PROVIDER", "tcp;ofi_rxm");
    // Open MPI names its files by process numbers, which are the same in each namespace.
    let directory = bench.path("").display().to_string();
    bench.with("TMPDIR", &directory)
}

/// Puts `faulty-provider.c` into the bench's directory.
fn install_faulty_hook(bench: &Bench) -> String {
    let hook = build("faulty-provider", &["-shared", "-fPIC"]);
    std::os::unix::fs::symlink(hook, bench.path("libfaulty-fi.so")).unwrap();
    bench.path("").display().to_string()
}

/// The user's own hook and path stay in force, beneath Tenure's.
fn with_fault(fault: &str) -> Bench {
    let bench = bench().with("FI_HOOK", "faulty").with("FAULT", fault);
    let directory = install_faulty_hook(&bench);
    bench.with("FI_PROVIDER_PATH", &directory)
}

fn case(name: &str) -> String {
    format!("{} {name}", build(PROGRAM, &["-lfabric"]))
}

fn mpi(name: &str) -> String {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/mpi");
        let arguments = ["-g", "-pthread", &format!("{SOURCES}/mpi.c"), "-o", program];
        assert!(Command::new("mpicc.openmpi").args(arguments).status().unwrap().success());
        program.to_owned()
    });
    format!("{MPIEXEC} {} {name}", *BUILT)
}

#[track_caller]
fn assert_clean(ran: &Ran) {
    let essence = ["verdict", "findings", "unchecked"].map(|field| &result(ran)[field]);
    assert_eq!(essence, [&json!("allowed"), &json!([]), &json!([])], "{}", ran.stderr);
}

fn trace(bench: &Bench) -> String {
    std::fs::read_to_string(bench.path("trace.jsonl")).unwrap()
}

fn legal_calls_are_judged_and_undisturbed() {
    let bench = bench();
    let ran = bench.run_and_judge(&case("legal")).exits(0);
    assert_clean(&ran);
    assert_eq!((&ran.stdout, &*ran.stderr), (&bench.script(&case("legal")).stdout, ""));
    assert_eq!(result(&ran)["driver"], "tcp;ofi_rxm");
    let recorded = trace(&bench);
    for piece in ["fi_tinjectdata", "fi_tsendv", "fi_cancel", "\"claim\"", "\"more\"", "\"digest\""]
    {
        assert!(recorded.contains(piece), "{piece}");
    }
    assert!(recorded.matches("FI_PEEK").count() < 100, "a thousand misses were not folded");

    let bench = bench.with("COUNTED", "1");
    assert_clean(&bench.run_and_judge(&case("counted")).exits(0));
    assert!(trace(&bench).contains("fi_cntr_read"));
}

fn each_fault_of_a_program_has_its_line() {
    let source = source(PROGRAM);
    let marks = source.lines().zip(1..).filter_map(|(line, number)| {
        let (name, rule) = line
            .split_once("; /* ")
            .or(line.split_once(") /* "))?
            .1
            .strip_suffix(" */")?
            .split_once(": ")?;
        Some((name, rule, number))
    });
    let marks = Vec::from_iter(marks);
    assert_eq!(marks.len(), 5);
    for (name, rule, line) in marks {
        let ran = bench().run_and_judge(&case(name)).exits(1);
        let found =
            findings(&ran).iter().map(|own| ["rule", "line", "blame"].map(|key| own[key].clone()));
        assert_eq!(
            Vec::from_iter(found),
            [[json!(rule), json!(line), json!("application")]],
            "{}",
            ran.stderr
        );
        assert!(findings(&ran)[0]["process"].as_u64().is_some_and(|process| process <= 2));
    }
}

fn each_fault_of_a_provider_is_caught() {
    for (fault, rule) in [
        ("reorder", "message.sender-order"),
        ("repeat", "message.delivered-once"),
        ("corrupt", "message.intact"),
        ("mismatch", "receive.tag-matches"),
    ] {
        let ran =
            with_fault(fault).run_and_judge(&format!("--timeout 20 {}", case("exchange"))).exits(1);
        let first = &findings(&ran)[0];
        assert_eq!([&first["rule"], &first["blame"]], [rule, "driver"], "{fault}\n{}", ran.stderr);
        assert_eq!(first["line"], marked_line(PROGRAM, "RECEIVE").unwrap());
    }
}

fn a_lost_message_is_the_providers_hang() {
    let ran =
        with_fault("lose").run_into_hang(&case("exchange"), |ran| rules(ran).len() > 1).exits(1);
    assert!(findings(&ran).iter().all(|finding| finding["blame"] == "driver"), "{}", ran.stderr);
    ran.complains(&["was due to complete and did not", "which fits"]);
}

fn a_hang_names_the_receive_and_the_closest_messages() {
    let explained = |ran: &Ran| {
        let waits = result(ran)["waits"].as_array().into_iter().flatten();
        waits.into_iter().find(|wait| wait["related"][1].is_object()).cloned()
    };
    let bench = bench();
    let both_wait = |ran: &Ran| explained(ran).is_some() && ran.stderr.contains("wants tag 0x20");
    let ran = bench.run_into_hang(&case("mistagged"), both_wait).exits(3);
    assert_eq!(rules(&ran), [""; 0]);
    ran.complains(&[
        "wants tag 0x10 from endpoint#",
        "(tag 0x11), which differs in the bits 0x1, then",
    ]);
    ran.complains(&["wants tag 0x20 from endpoint#", "and has no unmatched message"]);
    let line = |mark| format!("{PROGRAM}.c:{}", marked_line(PROGRAM, mark).unwrap());
    let related = explained(&ran).unwrap_or(Value::Null)["related"].clone();
    assert_eq!([place(&related[0]), place(&related[1])], [line("WANTED"), line("NEAR")]);

    bench.output("tenure judge --html page.html trace.jsonl");
    assert!(
        std::fs::read_to_string(bench.path("page.html")).unwrap().contains("differs in the bits")
    );
}

fn what_is_not_modelled_is_named_and_no_finding() {
    for (name, said) in [
        ("shared", "have one context"),
        ("one_sided", "unchecked: RMA"),
        ("unrecorded", "a peer that is not recorded"),
        ("removed", "an address has been removed"),
    ] {
        let ran = bench().run_and_judge(&case(name)).exits(0);
        assert_eq!(rules(&ran), [""; 0], "{}", ran.stderr);
        ran.complains(&[said]);
    }
}

/// libfabric stops looking there once its path is set, as Tenure has to do.
fn providers_in_the_default_places_are_still_loaded() {
    let bench = bench().with("FI_HOOK", "faulty").with("FAULT", "reorder");
    let directory = install_faulty_hook(&bench);
    let ran = bench.with("LD_LIBRARY_PATH", &directory).run(&case("exchange"));
    assert!(ran.stdout.contains("message 1\nmessage 0"), "{}", ran.stdout);
}

fn break_stops_in_the_faulty_post() {
    let ran = bench().run(&format!("--break --timeout 20 {}", case("context"))).exits(1);
    assert_eq!(rules(&ran), ["operation.context-in-use"], "{}", ran.stderr);
    ran.complains(&["--break ends"]);
}

fn fi_pingpong_is_recorded() {
    let bench = bench();
    let side = "fi_pingpong -e rdm -m tagged -p tcp -I 5 -S 100 -c";
    let client = format!(
        "for try in $(seq 200); do {side} 127.0.0.1 2>/dev/null && break; sleep 0.05; done"
    );
    assert_clean(
        &bench.run_and_judge(&format!("--timeout 60 sh -c '{side} & {client}; wait $!'")).exits(0),
    );
    assert!(trace(&bench).matches("\"completion\"").count() >= 20);
}

fn open_mpi_is_undisturbed() {
    let bench = bench();
    let ran = bench.run_and_judge(&format!("--timeout 120 -- {}", mpi("")));
    // A peek's entry lacks FI_REMOTE_CQ_DATA on rxm 1.17.
    assert!(rules(&ran).iter().all(|&rule| rule == "peek.reports-message"), "{}", ran.stderr);
    assert_eq!([&result(&ran)["unchecked"], &result(&ran)["reason"]], [&json!([]), &Value::Null]);
    assert_eq!(ran.stdout, bench.script(&mpi("")).stdout);
    assert!(trace(&bench).contains("FI_CLAIM"));
}

fn a_fault_beneath_open_mpi_has_the_rank_and_its_line() {
    let ran = with_fault("reorder").run(&format!("--timeout 120 -- {}", mpi("exchange"))).exits(1);
    let first = &findings(&ran)[0];
    let expected = [json!("message.sender-order"), json!(0), json!(marked_line("mpi", "RECEIVE"))];
    assert_eq!(["rule", "rank", "line"].map(|key| first[key].clone()), expected, "{}", ran.stderr);
}

pub fn opencl_and_libfabric_are_both_judged() {
    let program = build(PROGRAM, &["-lfabric", "-DCL_TARGET_OPENCL_VERSION=300"]);
    let bench = Bench::on("pocl").on_loopback().with("FI_PROVIDER", "tcp;ofi_rxm");
    let ran = bench.run_and_judge(&format!("{program} both")).exits(1);
    assert_eq!(rules(&ran), ["leak.reference", "operation.context-in-use"], "{}", ran.stderr);
    assert_eq!(findings(&ran)[0]["process"], findings(&ran)[1]["process"]);
}
