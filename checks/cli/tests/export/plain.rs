//! `tenure export --c --plain`. The tests of the full program try its claims on it too.

use super::{OCLGRIND, STRICT, assert_are_c_and_cpp, one_in, run, source, suite};
use crate::common::{Ran, Sandbox};
use libtest_mimic::Trial;
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_model::Api;
use tenure_scenario::{Scenario, parse};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        "reference": ten_calls_fit_in_eighty_lines,
        "oclgrind": a_plain_program_fails_on_a_known_fault_alone,
        "oclgrind": a_plain_program_ends_a_hang,
        "oclgrind": a_callback_may_get_any_error,
        "oclgrind": a_plain_program_tells_what_it_lacks,
        "fabric:net@1.17": a_plain_program_fails_on_the_faulty_provider_alone,
    ]
}

/// Builds a scenario's program after a change to its source, and runs it on a driver or a provider.
fn changed_on(driver: &str, text: &str, change: impl Fn(String) -> String) -> Ran {
    let scenario = parse(text).unwrap();
    let library = if scenario.version.api() == Api::Fabric { "fabric" } else { "OpenCL" };
    let vendor = if driver == "oclgrind" { OCLGRIND.to_owned() } else { format!("{driver}.icd") };
    let sandbox = Sandbox::with_drivers().file("a.c", change(source(&scenario, true).unwrap()));
    run(&sandbox, "cc", &format!("{STRICT} a.c -l{library} -pthread")).exits(0);
    run(&sandbox.env("OCL_ICD_VENDORS", vendor), "./a.out", driver)
}

pub fn on(driver: &str, text: &str) -> Ran {
    changed_on(driver, text, |source| source)
}

/// A program stops at the first claim that is broken, so here it is made to go on.
pub fn assert_breaks_each(driver: &str, program: &str, claims: &[String]) {
    let go_on = |source: String| {
        let source = source.replace("STOP(1, \"FAIL: expected", "printf(\"FAIL: expected");
        source.replace("time(NULL) + 3", "time(NULL) + 2")
    };
    let ran = changed_on(driver, &format!("{program}\n{}", claims.join("\n")), go_on);
    claims.iter().for_each(|claim| ran.says(&[&format!("FAIL: expected `{claim}`")]));
}

fn built_in(name: &str) -> &'static str {
    tenure_spec::scenario(&format!("{name}.scenario")).unwrap().text
}

/// Each spends its ten calls on what takes many lines, and none on releases.
const CROWDED: [&str; 4] = [
    "ctx = clCreateContext(); queue = clCreateCommandQueue(ctx); image = clCreateImage(ctx)
     program = clCreateProgramWithSource(ctx); clBuildProgram(program); kernel = clCreateKernel(program)
     clSetKernelArg(kernel, 0, image); launch = clEnqueueNDRangeKernel(queue, kernel)
     clSetEventCallback(launch, CL_COMPLETE, done); thread worker { finished: clFinish(queue) }
     always done gets CL_COMPLETE",
    "device = clGetDeviceIDs(); part = clCreateSubDevices(device); ctx = clCreateContext(devices: [part])
     queue = clCreateCommandQueue(ctx); image = clCreateImage(ctx); read = clEnqueueReadImage(queue, image)
     clSetEventCallback(read, CL_COMPLETE, done); clSetMemObjectDestructorCallback(image, gone)
     callback done { clReleaseMemObject(image) }; clFinish(queue)
     always gone runs",
    "ctx = clCreateContext(); buffer = clCreateBuffer(ctx)
     repeat 2 { clSetMemObjectDestructorCallback(buffer, gone) }; clReleaseMemObject(buffer)
     repeat 5 { thread worker { clRetainContext(ctx) } }
     always gone[2] before gone[1]",
    "ctx = clCreateContext(); first = clCreateUserEvent(ctx); second = clCreateUserEvent(ctx)
     clSetEventCallback(first, CL_COMPLETE, one); clSetEventCallback(second, CL_COMPLETE, two)
     callback one { clSetUserEventStatus(second, CL_COMPLETE) }; callback two { clReleaseEvent(first) }
     thread worker { clSetUserEventStatus(first, CL_COMPLETE) }
     join worker; clWaitForEvents([second]); clReleaseContext(ctx)
     always two runs",
];

fn ten_calls_fit_in_eighty_lines() {
    let generate = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes = Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(200));
        let bounds = Bounds::new(1 + seed as usize % 4, 3).without_injection();
        tenure_generate::scenario(&mut Unstructured::new(&bytes), Mode::Legal, bounds).unwrap()
    };
    let is_small =
        |scenario: &Scenario| scenario.version.api() == Api::OpenCl && scenario.sites.len() <= 10;
    let crowded = CROWDED.map(|text| parse(&format!("opencl 1.2\n{text}")).unwrap());
    assert!(crowded.iter().all(|scenario| scenario.sites.len() == 10));
    let generated = (0..3000).step_by(one_in(20)).map(generate);
    let (mut sources, mut too_long) = (Vec::new(), String::new());
    for scenario in crowded.into_iter().chain(generated).chain(suite()).filter(is_small) {
        let Some(source) = source(&scenario, true) else { continue };
        if source.lines().count() > 80 || source.lines().any(|line| line.len() > 100) {
            too_long += &format!("{} lines:\n{scenario}{source}\n", source.lines().count());
        }
        sources.push(source);
    }
    assert!(too_long.is_empty(), "{too_long}");
    assert!(sources.len() > 100);
    assert_are_c_and_cpp(&sources[..(sources.len() / one_in(20)).max(CROWDED.len())]);
}

fn a_plain_program_fails_on_a_known_fault_alone() {
    let known = include_str!("../known-faults.txt");
    for (name, rule, seen) in [
        ("buffer/outlives-sub-buffers", "buffer.outlives-sub-buffers", "began at tick"),
        ("profiling/needs-flag", "profiling.needs-flag", "returned 0"),
        ("cases/null-kernel-is-not-launched", "call.does-not-crash", "clEnqueueNDRangeKernel"),
    ] {
        let is_known = |driver| {
            known.lines().any(|line| line.split_whitespace().take(3).eq([driver, name, rule]))
        };
        assert!(is_known("oclgrind"));
        on("oclgrind", built_in(name)).exits(1).says(&["On Oclgrind", "FAIL: ", seen]);
        on("pocl", built_in(name)).exits(i32::from(is_known("pocl")));
    }
}

fn a_callback_may_get_any_error() {
    let text = "opencl 1.1; ctx = clCreateContext(); gate = clCreateUserEvent(ctx)
        clSetEventCallback(gate, CL_COMPLETE, done); clSetUserEventStatus(gate, -5); await done
        clReleaseEvent(gate); clReleaseContext(ctx)
        always done gets -5";
    let passing = |status| move |source: String| source.replace(", -5)", &format!(", {status})"));
    changed_on("oclgrind", text, passing("-14")).exits(0);
    changed_on("oclgrind", text, passing("CL_COMPLETE")).exits(1);
}

fn a_plain_program_ends_a_hang() {
    let sooner = |source: String| source.replace("alarm(9)", "alarm(2)");
    let ran = changed_on("oclgrind", built_in("cases/flush-behind-a-gate"), sooner);
    ran.exits(1).says(&["FAIL: hang", "clFlush("]);
    // Without a flush, the hang is the scenario's own fault.
    changed_on("oclgrind", built_in("flush/missing"), sooner).exits(2).says(&["as it may"]);
}

fn a_plain_program_tells_what_it_lacks() {
    let ran = on("oclgrind", built_in("device/outlives-queues"));
    ran.exits(77).says(&["SKIP: no sub-devices"]);
    on("oclgrind", "opencl 3.0\nclCreateContext()").exits(77).says(&["SKIP: not for OpenCL 1.2"]);
    on("nonesuch", "opencl 1.1\nclCreateContext()").exits(2).says(&["ERROR", "clGetPlatformIDs"]);
}

fn a_plain_program_fails_on_the_faulty_provider_alone() {
    let text = built_in("receive/source-matches");
    on("net", text).exits(1).says(&["On net", "only_b holds \"A\""]);
    on("shm", text).exits(0);
    // Only the providers that are known to stay on this machine can be named.
    on("verbs", text).exits(77);
}
