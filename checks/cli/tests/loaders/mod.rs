//! Drivers are found and called as an ICD loader would. `driver.c` stands in for a vendor's library.

use crate::common::{Ran, Sandbox, TENURE};

const EVERY_CLASS: &str = "opencl 1.1
ctx = clCreateContext()
gate = clCreateUserEvent(ctx)
clSetUserEventStatus(gate, CL_COMPLETE)
clWaitForEvents([gate])
clReleaseEvent(gate)
clReleaseContext(ctx)
";

/// With `lib/libacme.so`, built with these flags, and `vendors/acme.icd`, which names it.
fn with_driver(flags: &str) -> Sandbox {
    let sandbox = Sandbox::without_drivers()
        .file("lib/driver.c", include_str!("driver.c"))
        .file("vendors/acme.icd", "lib/libacme.so\n")
        .file("a.scenario", EVERY_CLASS);
    let arguments = format!("-shared -fPIC {flags} lib/driver.c -o lib/libacme.so");
    Ran::from(sandbox.command("cc", &arguments).output().unwrap()).exits(0);
    sandbox
}

/// Runs `tenure` with no loader's variable but those in `settings`.
fn run(sandbox: &Sandbox, settings: &str, arguments: &str) -> Ran {
    let unset = "-u OCL_ICD_VENDORS -u OPENCL_VENDOR_PATH -u OCL_ICD_FILENAMES";
    let mut command = sandbox.command("env", &format!("{unset} {settings}"));
    command.arg(TENURE).args(arguments.split(' ')).output().unwrap().into()
}

fn replay(flags: &str) -> Ran {
    with_driver(flags).run("replay a.scenario --driver vendors/acme.icd --runs 1")
}

/// The drivers that a replay has run on, besides `reference`.
fn tried(sandbox: &Sandbox, settings: &str) -> Vec<String> {
    let ran = run(sandbox, settings, "replay a.scenario --runs 1 --json results.json").exits(0);
    let results = sandbox.with_results(ran).json["results"].take();
    let results = results.as_array().unwrap();
    assert!(results.iter().all(|result| result["verdict"] == "allowed"), "{settings}: {results:?}");
    results[1..].iter().map(|result| result["driver"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_variable_finds_a_driver() {
    let sandbox = with_driver("")
        .file("acme.icd", "libabsent.so")
        .file("windows/acme.icd", "\u{feff}lib/libacme.so \r\n")
        .file("other.icd", "lib/libother.so");
    std::fs::copy(sandbox.path("lib/libacme.so"), sandbox.path("lib/libother.so")).unwrap();
    for (settings, expected) in [
        ("OCL_ICD_VENDORS=vendors", "acme"),
        ("OCL_ICD_VENDORS=windows", "acme"),
        ("OCL_ICD_VENDORS=vendors/acme.icd", "acme"),
        ("OCL_ICD_VENDORS=lib/libacme.so", "acme"),
        ("OCL_ICD_VENDORS=libacme.so LD_LIBRARY_PATH=lib", "acme"),
        ("OPENCL_VENDOR_PATH=vendors", "acme"),
        ("OPENCL_VENDOR_PATH=vendors OCL_ICD_VENDORS=", "acme"),
        ("OPENCL_VENDOR_PATH=vendors OCL_ICD_VENDORS=acme.icd", "acme"),
        ("OPENCL_VENDOR_PATH=vendors OCL_ICD_VENDORS=other.icd", "other"),
        ("OCL_ICD_VENDORS=vendors OCL_ICD_FILENAMES=lib/libother.so", "other acme"),
        ("OCL_ICD_VENDORS=vendors OCL_ICD_FILENAMES=lib/libacme.so::lib/libother.so", "acme other"),
    ] {
        assert_eq!(tried(&sandbox, settings).join(" "), expected, "{settings}");
    }
}

#[test]
fn two_releases_are_named_apart_and_keep_their_expected_findings() {
    let sandbox = with_driver("-DCRASHES").file("vendors/acme.new.icd", "lib/libnew.so");
    let newer = r#"-shared -fPIC -DRELEASE='"8.1"' lib/driver.c -o lib/libnew.so"#;
    Ran::from(sandbox.command("cc", newer).output().unwrap()).exits(0);
    let both = |arguments: &str| run(&sandbox, "OCL_ICD_VENDORS=vendors", arguments);
    both("drivers").says(&["acme-7 ", "acme-8.1 "]);
    both("replay a.scenario --json both.json").exits(1).says(&["--driver acme-7 "]);
    both("replay a.scenario --driver acme-7 --expect both.json").exits(0);
    both("replay a.scenario --driver acme-8.1").exits(0);
    both("replay a.scenario --driver acme-2").exits(0);
    both("replay a.scenario --driver acme-9").exits(2);

    // Alone it has no release in its name.
    let alone = "replay a.scenario --driver vendors/acme.icd";
    sandbox
        .run(&format!("{alone} --expect both.json --json alone.json"))
        .exits(0)
        .says(&["on acme\n"]);
    both("replay a.scenario --expect alone.json").exits(0);
}

/// This driver can release only one context in its life.
#[test]
fn only_a_driver_that_loads_slowly_gets_several_runs_in_a_process() {
    let command = "replay a.scenario --driver vendors/acme.icd --runs 2";
    with_driver("").run(command).exits(0);
    let slow = with_driver("-DLOADS_SLOWLY");
    slow.run(command).exits(1).says(&["call.succeeds", "--seed 0 --runs 2"]);
    slow.run(&format!("{command} --fresh")).exits(0);
}

#[test]
fn a_built_in_folder_stands_for_its_scenarios() {
    let ran =
        Sandbox::without_drivers().report("replay buffer --driver reference --runs 1").exits(0);
    let subjects = ran.json["results"].as_array().unwrap().iter().map(|result| &result["subject"]);
    let expected = ["buffer/outlives-images.scenario", "buffer/outlives-sub-buffers.scenario"];
    assert_eq!(Vec::from_iter(subjects), expected);
}

#[test]
fn a_variable_that_gives_no_driver_is_an_error() {
    let sandbox = with_driver("").file("blank/a.icd", "\r\n").file("stale/a.icd", "libgone.so");
    for (settings, cause) in [
        ("OCL_ICD_VENDORS=lib", "no .icd file"),
        ("OCL_ICD_VENDORS=./absent", "no such file"),
        ("OCL_ICD_VENDORS=absent.icd", "no such file"),
        ("OCL_ICD_VENDORS=libabsent.so", "cannot open shared object"),
        ("OCL_ICD_VENDORS=lib/driver.c", "ELF"),
        ("OCL_ICD_VENDORS=libm.so.6", "not an OpenCL vendor library"),
        ("OCL_ICD_VENDORS=blank", "blank/a.icd: it should name a library"),
        ("OCL_ICD_VENDORS=stale", "libgone.so"),
        ("OPENCL_VENDOR_PATH=absent", "cannot read the directory"),
        ("OPENCL_VENDOR_PATH=stale", "libgone.so"),
        ("OCL_ICD_FILENAMES=lib/libacme.so:libgone.so OCL_ICD_VENDORS=vendors", "libgone.so"),
    ] {
        let variable = settings.split('=').next().unwrap();
        for command in ["drivers", "replay a.scenario --runs 1", "hunt --driver pocl"] {
            run(&sandbox, settings, command).exits(2).complains(&[variable, cause]);
        }
    }
    let ran = run(&sandbox, "OCL_ICD_VENDORS=stale", "hunt --driver a");
    ran.exits(2).complains(&["OCL_ICD_VENDORS", "libgone.so"]);
}

#[test]
fn a_directory_needs_only_one_driver_that_works() {
    let sandbox = with_driver("").file("vendors/stale.icd", "libgone.so");
    let ran = run(&sandbox, "OCL_ICD_VENDORS=vendors", "replay a.scenario --runs 1");
    ran.exits(0).complains(&["note: OCL_ICD_VENDORS", "libgone.so"]);
}

#[test]
fn a_variable_that_is_not_needed_does_no_harm() {
    let sandbox = with_driver("").file("b.scenario", "libfabric rdm\nfi_endpoint()");
    for arguments in
        ["b.scenario", "a.scenario --driver reference", "a.scenario --driver lib/libacme.so"]
    {
        let ran =
            run(&sandbox, "OCL_ICD_VENDORS=./absent", &format!("replay {arguments}")).exits(0);
        assert!(!ran.stderr.contains("OCL_ICD_VENDORS"), "{}", ran.stderr);
    }
}

#[test]
fn every_way_of_dispatching_works() {
    for flags in [
        "-DOWN_TABLES=0",
        "-DOWN_TABLES=1",
        "-DONLY_EXPORTS",
        "-DTAGS=3",
        "-DTAGS=3 -DONLY_EXPORTS",
    ] {
        replay(flags).exits(0).says(&["allowed"]);
    }
}

#[test]
fn a_library_that_no_loader_could_call_is_unusable() {
    for (flags, cause) in [
        ("-DNULL_TABLE=PLATFORM", "its platform has a NULL dispatch table"),
        ("-DNULL_TABLE=DEVICE", "its device has a NULL dispatch table"),
        ("-DTAGS=1", "only one of the two tags"),
        ("-DTAGS=2", "only one of the two tags"),
        ("-DTAGS=3 -DNO_SETTER", "lacks clIcdSetPlatformDispatchDataKHR"),
        ("-DTAGS=3 -DFORGETS_DATA", "its device is tagged as ICD 2, but has NULL dispatch data"),
    ] {
        replay(flags).exits(2).complains(&["--driver", cause]);
    }
}

#[test]
fn an_object_with_no_table_ends_the_run() {
    replay("-DNULL_TABLE=EVENT")
        .exits(3)
        .says(&["clCreateUserEvent made has a NULL dispatch table"]);
}

#[test]
fn an_empty_slot_is_unsupported() {
    let sandbox = with_driver("").file("a.scenario", "opencl 1.1\nclRetainContext(NULL)");
    let ran = sandbox.run("replay a.scenario --driver vendors/acme.icd");
    ran.exits(3).says(&["needs clRetainContext"]);
}

#[test]
fn a_stale_handle_is_the_drivers_to_refuse() {
    let twice = format!("{EVERY_CLASS}clReleaseContext(ctx)");
    let sandbox = with_driver("-DOWN_TABLES=1").file("a.scenario", twice);
    sandbox.run("replay a.scenario --driver lib/libacme.so --profile checked-handles").exits(0);
}

#[test]
fn a_name_is_not_repeated_in_the_version() {
    run(&with_driver(""), "OCL_ICD_VENDORS=vendors", "drivers").exits(0).says(&["1.2, Acme 7\n"]);
}

#[test]
fn a_child_is_still_ours_when_sigchld_was_left_ignored() {
    let arguments = "replay a.scenario --driver lib/libacme.so --runs 1";
    run(&with_driver("-DCRASHES"), "--ignore-signal=CHLD", arguments).exits(1).says(&["SIGABRT"]);
}
