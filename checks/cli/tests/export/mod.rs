//! `tenure export --c`: the programs compile cleanly, and say what `replay` says.

mod plain;
mod reports;

use crate::common::{DESTRUCTORS, Ran, Sandbox, is_ci};
use libtest_mimic::Trial;
use tenure_export::{Options, to_c};
use tenure_model::Api;
use tenure_scenario::{Scenario, parse};

const STRICT: &str = "-Wall -Wextra -Werror";
const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![
        "reference": the_suite_compiles_without_a_warning,
        "reference": a_scenarios_words_stay_text,
        "pocl": a_use_of_freed_memory_fails_with_no_claim,
        "pocl": the_calls_that_a_replay_makes_succeed_in_c_too,
        "pocl": true_claims_of_every_kind_pass,
        "pocl": false_claims_of_every_kind_fail,
        "pocl": a_callback_that_never_comes_is_a_failure,
        "pocl": a_misuse_is_never_the_drivers_fault,
        "pocl": a_kernel_that_is_too_long_gives_no_answer,
        "oclgrind": a_crash_is_seen_though_sigchld_was_left_ignored,
        "fabric:shm": another_programs_shared_memory_is_left_alone,
        "oclgrind": a_fault_fails_on_its_driver_and_says_why,
        "oclgrind": a_crash_is_reported,
        "oclgrind": a_missing_version_is_told_from_a_failure,
        "fabric:sockets": claims_about_messages_are_checked,
        "fabric:sockets": claims_about_peeks_data_and_counters_are_checked,
        "fabric:sockets": claims_about_multi_receive_buffers_are_checked,
        "fabric:sockets": every_form_of_post_delivers_its_message,
        "fabric:net@1.17": a_providers_fault_fails_on_it_alone,
    ];
    trials.extend(plain::trials().into_iter().chain(reports::trials()));
    let headers = "#include <CL/cl.h>\n#include <rdma/fabric.h>\n";
    let sandbox = Sandbox::with_drivers().file("a.c", headers);
    if !is_ci()
        && !sandbox.command("cc", "-E a.c").output().is_ok_and(|output| output.status.success())
    {
        trials = trials.into_iter().map(|trial| trial.with_ignored_flag(true)).collect();
    }
    trials.push(Trial::test("what_cannot_be_c_is_refused", || {
        what_cannot_be_c_is_refused();
        Ok(())
    }));
    trials
}

fn run(sandbox: &Sandbox, program: &str, arguments: &str) -> Ran {
    sandbox.command(program, arguments).output().unwrap().into()
}

/// Exports a file or a built-in scenario, and compiles it to `a.out` with `flags`.
fn build(sandbox: Sandbox, scenario: &str, flags: &str) -> Sandbox {
    let source = sandbox.run(&format!("export --c {scenario} --runs 2")).exits(0).stdout;
    let sandbox = sandbox.file("a.c", source);
    run(&sandbox, "cc", &format!("{STRICT} a.c {flags} -pthread")).exits(0);
    sandbox
}

fn on_opencl(vendor: &str, sandbox: Sandbox, scenario: &str) -> Ran {
    run(&build(sandbox, scenario, "-lOpenCL").env("OCL_ICD_VENDORS", vendor), "./a.out", "")
}

fn on_pocl(text: &str) -> Ran {
    on_opencl("pocl.icd", Sandbox::with_drivers().file("a.scenario", text), "a.scenario")
}

fn broken(ran: &Ran) -> Vec<&str> {
    ran.stdout.lines().filter_map(|line| line.strip_prefix("BROKEN: ")).collect()
}

fn claims(quantifier: &str, facts: &[&str]) -> Vec<String> {
    facts.iter().map(|fact| format!("{quantifier} {fact}")).collect()
}

/// Of all that a test could try, it takes one in so many, unless `TENURE_DEEP` is set.
fn one_in(many: usize) -> usize {
    if std::env::var_os("TENURE_DEEP").is_some() { 1 } else { many }
}

fn suite() -> impl Iterator<Item = Scenario> {
    let parsed = tenure_spec::scenarios().into_iter().map(|file| parse(file.text).unwrap());
    parsed.filter(|scenario| scenario.version.api() != Api::Gni)
}

/// None for a scenario that only the reference driver can run.
fn source(scenario: &Scenario, plain: bool) -> Option<String> {
    let mut options = Options::default();
    (options.plain, options.heading) = (plain, "One sentence. ".repeat(30));
    let refused = |reason: String| assert!(reason.contains("real driver"), "{scenario}{reason}");
    to_c(scenario, &options).map_err(refused).ok().map(|program| program.source)
}

fn assert_are_c_and_cpp(sources: &[String]) {
    let (mut sandbox, mut files) = (Sandbox::with_drivers(), String::new());
    for (number, source) in sources.iter().enumerate() {
        sandbox = sandbox.file(&format!("{number}.c"), source);
        files += &format!(" {number}.c");
    }
    run(&sandbox, "cc", &format!("{STRICT} -std=c11 -fsyntax-only{files}")).exits(0);
    run(&sandbox, "c++", &format!("{STRICT} -x c++ -fsyntax-only{files}")).exits(0);
}

fn the_suite_compiles_without_a_warning() {
    let full = suite().step_by(one_in(50)).filter_map(|scenario| source(&scenario, false));
    let plain = suite().step_by(one_in(20)).filter_map(|scenario| source(&scenario, true));
    let sources = Vec::from_iter(full.chain(plain));
    assert!(sources.len() > 25);
    assert_are_c_and_cpp(&sources);
}

fn a_scenarios_words_stay_text() {
    let opencl = "# */ #error out ??/\n# %s %n \\\nopencl 1.1
        int = clCreateContext(); code = clCreateBuffer(int); errno = clCreateBuffer(int)
        class = clCreateCommandQueue(int); write = clEnqueueWriteBuffer(class, code)
        EOF = clCreateUserEvent(int); device = clCreateUserEvent(int); int_ = clCreateUserEvent(int)
        shared = clCreateUserEvent(int); __LINE__ = clCreateUserEvent(int); linux = clCreateSampler(int)
        clFinish = clCreateSampler(int); cl_mem = clCreateSampler(int); check = clCreateSampler(int)
        clSetMemObjectDestructorCallback(code, exit); clSetEventCallback(write, CL_COMPLETE, on_event)
        thread while { return: clReleaseMemObject(code); stdout: clWaitForEvents([write]) }
        callback exit { self: clReleaseSampler(linux); clReleaseSampler(check); clRetainEvent(shared) }
        printf: clReleaseMemObject(errno); join while; clWaitForEvents([write, write])
        clRetainEvent(EOF); clRetainEvent(device); clRetainEvent(int_); clRetainEvent(__LINE__)
        clReleaseSampler(clFinish); clReleaseSampler(cl_mem); clFinish(class)
        always exit given code and return returns CL_SUCCESS and stdout returns CL_SUCCESS
        always printf returns CL_SUCCESS and self returns CL_SUCCESS";
    let fabric = "libfabric rdm
        new = fi_endpoint(); socket = fi_endpoint(); progress = fi_recv(new); time = fi_recv(new)
        send = fi_send(socket, to: new); fi_recv = fi_sendv(socket, to: new, iov_count: 2)
        callback progress { Operation = fi_recv(socket) }
        always progress matches send and time matches fi_recv";
    let export = |(text, flag)| {
        let sandbox = Sandbox::with_drivers().file("a*/b*/c*.scenario", text);
        sandbox.run(&format!("export --c {flag} 'a*/b*/c*.scenario'")).exits(0).stdout
    };
    let sources = [(opencl, ""), (opencl, "--plain"), (fabric, "--plain")].map(export);
    assert!(sources[1].contains("FAIL: expected `always exit given code"), "{}", sources[1]);
    assert_are_c_and_cpp(&sources);
}

/// PoCL reads the sub-device after freeing it, and gets away with that on an ordinary heap.
fn a_use_of_freed_memory_fails_with_no_claim() {
    let text = "opencl 1.2
        context = clCreateContext(); device = clGetDeviceIDs(); part = clCreateSubDevices(device)
        queue = clCreateCommandQueue(context, device: part)
        clReleaseDevice(part); clReleaseContext(context); clReleaseCommandQueue(queue)";
    on_pocl(text).exits(1).says(&["BROKEN: never crash", "clReleaseCommandQueue"]);
    plain::on("pocl", text).exits(1).says(&["FAIL: crash", "clReleaseCommandQueue(queue)"]);
}

/// Between them, the drivers' own test scenarios have every kind of argument.
fn the_calls_that_a_replay_makes_succeed_in_c_too() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../drivers/tests/scenarios");
    for file in std::fs::read_dir(folder).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let (mut labelled, mut claims) = (String::new(), String::from("never crash\n"));
        for (number, line) in text.lines().enumerate() {
            if line.starts_with("cl") && line != "clBuildProgram(bad)" {
                labelled += &format!("line{number}: ");
                claims += &format!("always line{number} returns CL_SUCCESS\n");
            }
            labelled += &format!("{line}\n");
        }
        let text = labelled + &claims;
        on_pocl(&text).exits(0).says(&["No claim is broken"]);
        plain::on("pocl", &text).exits(0).says(&["PASS"]);
    }
}

const BUSY: &str = "opencl 1.2
ctx = clCreateContext(); queue = clCreateCommandQueue(ctx); buf = clCreateBuffer(ctx)
gate = clCreateUserEvent(ctx)
write = clEnqueueWriteBuffer(queue, buf, after: [gate])
clSetEventCallback(write, CL_COMPLETE, done)
thread opener { opened: clSetUserEventStatus(gate, CL_COMPLETE) }
finished: clFinish(queue)
join opener; await done
twice: clSetUserEventStatus(gate, CL_COMPLETE)
status: clGetEventInfo(write, CL_EVENT_COMMAND_EXECUTION_STATUS)
count: clGetMemObjectInfo(buf, CL_MEM_REFERENCE_COUNT)
owner: clGetMemObjectInfo(buf, CL_MEM_CONTEXT)
clReleaseEvent(write); clReleaseEvent(gate); clReleaseMemObject(buf)
clReleaseCommandQueue(queue); clReleaseContext(ctx)
";

const TRUE_OF_BUSY: [&str; 10] = [
    "done runs",
    "done gets CL_COMPLETE",
    "done given write",
    "opener before twice",
    "twice returns CL_INVALID_OPERATION",
    "status answers CL_COMPLETE",
    "count answers at least 1",
    "owner answers ctx",
    "not done repeats and not deadlock",
    "not crash",
];

const FALSE_OF_BUSY: [&str; 9] = [
    "done gets error",
    "done given gate",
    "twice before opened",
    "opened returns error",
    "status answers CL_QUEUED",
    "count answers 0",
    "owner answers NULL",
    "done runs and done repeats",
    "crash",
];

fn true_claims_of_every_kind_pass() {
    let claims = [claims("always", &TRUE_OF_BUSY), claims("never", &FALSE_OF_BUSY)].concat();
    let text = BUSY.to_owned() + &claims.join("\n");
    Sandbox::without_drivers().file("a.scenario", &text).run("check a.scenario").exits(0);
    on_pocl(&text).exits(0).says(&["No claim is broken in 2 runs"]);
    plain::on("pocl", &text).exits(0);
}

fn false_claims_of_every_kind_fail() {
    let claims = [claims("never", &TRUE_OF_BUSY), claims("always", &FALSE_OF_BUSY)].concat();
    let ran = on_pocl(&(BUSY.to_owned() + &claims.join("\n"))).exits(1);
    assert_eq!(broken(&ran), claims);
    ran.says(&["is false in the model"]);
    // A plain program's crash and hang are told by its signals.
    let claims = Vec::from_iter(claims.into_iter().filter(|claim| !claim.ends_with("crash")));
    plain::assert_breaks_each("pocl", BUSY, &claims);
}

fn a_callback_that_never_comes_is_a_failure() {
    let ran = on_opencl("pocl.icd", Sandbox::with_drivers(), "callback/on-failure");
    ran.exits(1).says(&["BROKEN: always", "did not happen"]);
}

fn a_misuse_is_never_the_drivers_fault() {
    let twice =
        DESTRUCTORS.replace("clReleaseContext", "clReleaseMemObject(buf); clReleaseContext");
    let text = twice + "never crash";
    let sandbox = Sandbox::with_drivers().file("a.scenario", &text);
    sandbox.run("export --c a.scenario").exits(0).complains(&["handle.double-release"]);
    on_pocl(&text).exits(0);
}

/// Whatever its parameters, no compiler may drop its loop, or it would end in time.
fn a_kernel_that_is_too_long_gives_no_answer() {
    for argument in ["", "clSetKernelArg(kernel, 0, buf)"] {
        let text = format!(
            "opencl 1.2
            ctx = clCreateContext(); queue = clCreateCommandQueue(ctx); buf = clCreateBuffer(ctx)
            program = clCreateProgramWithSource(ctx); clBuildProgram(program)
            kernel = clCreateKernel(program)
            {argument}
            clEnqueueNDRangeKernel(queue, kernel, long: true); clFinish(queue)
            never deadlock"
        );
        let sandbox = Sandbox::with_drivers().file("a.scenario", text);
        let source = sandbox.run("export --c a.scenario --runs 1").exits(0).stdout;
        // As if the timing had gone wrong, with less time for a driver that computes.
        let wrong = source.replace("time_a_kernel();", "time_a_kernel(), long_spins = 4e9;");
        let sandbox = sandbox
            .file("a.c", wrong.replace("? 10 * limit", "? record->has_long_kernel ? 0.5 : 60"));
        run(&sandbox, "cc", "a.c -lOpenCL -pthread").exits(0);
        let ran = run(&sandbox.env("OCL_ICD_VENDORS", "pocl.icd"), "./a.out", "");
        ran.exits(2).says(&["a long kernel may still be running"]);
    }
}

fn a_crash_is_seen_though_sigchld_was_left_ignored() {
    let sandbox = build(Sandbox::with_drivers(), "cases/null-kernel-is-not-launched", "-lOpenCL");
    let ran = run(&sandbox.env("OCL_ICD_VENDORS", OCLGRIND), "env", "--ignore-signal=CHLD ./a.out");
    ran.exits(1).says(&["The process crashed"]);
}

/// Two containers can share /dev/shm and a process id. Here `getpid` is the same for all.
fn another_programs_shared_memory_is_left_alone() {
    let spy = "#include <stdio.h>\nint getpid(void) { return 7; }
        int shm_unlink(const char *name) { return puts(name), 0; }";
    let sandbox = Sandbox::with_drivers().file("spy.c", spy).file("a.scenario", "libfabric rdm");
    let sandbox = build(sandbox, "a.scenario", "spy.c -DRUNS=0 -DPATIENCE=0 -lfabric");
    let [first, second] = [(); 2].map(|()| run(&sandbox, "./a.out", "shm").exits(0).stdout);
    let removed: Vec<_> = first.lines().filter(|line| line.starts_with("scenario-")).collect();
    assert!(!removed.is_empty() && !removed.iter().any(|name| second.contains(name)), "{first}");
}

fn a_fault_fails_on_its_driver_and_says_why() {
    let ran = on_opencl(OCLGRIND, Sandbox::with_drivers(), "buffer/outlives-sub-buffers");
    ran.exits(1).says(&["On Oclgrind", "BROKEN: always", "lasted from step"]);
}

fn a_crash_is_reported() {
    let text = "opencl 1.2
        ctx = clCreateContext(); queue = clCreateCommandQueue(ctx)
        clEnqueueMarkerWithWaitList(queue, after: [NULL])
        clReleaseCommandQueue(queue); clReleaseContext(ctx)
        never crash";
    let ran = on_opencl(OCLGRIND, Sandbox::with_drivers().file("a.scenario", text), "a.scenario");
    ran.exits(1).says(&["BROKEN: never crash", "A thread was in:", "clEnqueueMarkerWithWaitList"]);
}

fn a_missing_version_is_told_from_a_failure() {
    let sandbox = Sandbox::with_drivers().file("a.scenario", DESTRUCTORS.replace("1.1", "3.0"));
    on_opencl(OCLGRIND, sandbox, "a.scenario").exits(77).says(&["OpenCL 3.0"]);
}

fn claims_about_messages_are_checked() {
    let program = "libfabric rdm
        a = fi_endpoint(); b = fi_endpoint()
        first = fi_trecv(a, tag: 1, ignore: 2, len: 64); idle = fi_trecv(a, tag: 8)
        hello = fi_tsend(b, to: a, tag: 3, len: 16); other = fi_tsend(b, to: a, tag: 4)\n";
    let truths = ["first matches hello", "first from b", "first receives 16", "first tagged 3"];
    let lies = ["first matches other", "first from a", "first tagged 1", "idle completes"];
    tell_apart(program, &truths, &lies);
}

fn on_sockets(program: &str, claims: &[String]) -> Ran {
    let text = format!("{program}\n{}", claims.join("\n"));
    let sandbox = Sandbox::with_drivers().file("a.scenario", text);
    run(&build(sandbox, "a.scenario", "-DPATIENCE=0.5 -lfabric"), "./a.out", "sockets")
}

fn tell_apart(program: &str, truths: &[&str], lies: &[&str]) {
    let right = [claims("always", truths), claims("never", lies)].concat();
    on_sockets(program, &right).exits(0);
    let wrong = [claims("never", truths), claims("always", lies)].concat();
    assert_eq!(broken(&on_sockets(program, &wrong).exits(1)), wrong);
    plain::on("sockets", &format!("{program}\n{}", right.join("\n"))).exits(0);
    plain::assert_breaks_each("sockets", program, &wrong);
}

fn claims_about_peeks_data_and_counters_are_checked() {
    let program = "libfabric rdm
        a = fi_endpoint(); b = fi_endpoint(selective: true, counts: [FI_SEND])
        miss = fi_trecvmsg(a, tag: 1, flags: [FI_PEEK]); await miss
        take = fi_trecv(a, tag: 2); fi_tinjectdata(b, to: a, tag: 2, data: 9)
        hello = fi_tsend(b, to: a, tag: 1, len: 24)
        look = fi_trecvmsg(a, tag: 1, flags: [FI_PEEK, FI_CLAIM], until: found)
        mine = fi_trecvmsg(a, flags: [FI_CLAIM], claim: look, len: 64)
        waited: fi_cntr_wait(b, 2); count: fi_cntr_read(b)";
    let truths = [
        "miss gets FI_ENOMSG",
        "look receives 24",
        "mine matches hello",
        "take carries 9",
        "count answers 2",
    ];
    let lies = ["miss tagged 1", "take carries 8", "hello completes", "waited returns error"];
    tell_apart(program, &truths, &lies);
}

fn claims_about_multi_receive_buffers_are_checked() {
    let program = "libfabric rdm
        a = fi_endpoint(min_multi_recv: 256); b = fi_endpoint()
        full = fi_recvmsg(a, len: 640, flags: [FI_MULTI_RECV])
        roomy = fi_recvmsg(a, len: 4096, flags: [FI_MULTI_RECV])
        one = fi_send(b, to: a, len: 256); two = fi_send(b, to: a, len: 256)
        three = fi_send(b, to: a)";
    let truths = ["full matches one", "full matches two", "full completes", "roomy matches three"];
    tell_apart(program, &truths, &["full matches three", "roomy matches two", "roomy completes"]);
}

fn every_form_of_post_delivers_its_message() {
    let mut program = "libfabric rdm
        f = fi_fabric(); d = fi_domain(f); av = fi_av_open(d); n = fi_cntr_open(d)
        tx = fi_cq_open(d); rx = fi_cq_open(d); a = fi_endpoint(d); m = malloc(); free(m)
        fi_ep_bind(a, av); fi_ep_bind(a, n, flags: [FI_RECV])
        fi_ep_bind(a, tx, flags: [FI_TRANSMIT]); fi_ep_bind(a, rx, flags: [FI_RECV])
        fi_enable(a); fi_av_insert(av, a)\n"
        .to_owned();
    let receives = ["recv(a", "recvv(a, iov_count: 3", "recvmsg(a, iov_count: 2"];
    let sends = [
        "send(a",
        "sendv(a, iov_count: 2",
        "sendmsg(a, iov_count: 3, flags: [FI_INJECT], data: 7",
        "senddata(a, data: 7",
        "inject(a",
        "injectdata(a, data: 7",
    ];
    let mut truths = Vec::new();
    for (kind, tag) in [("", ""), ("t", ", tag: 5")] {
        for (number, (send, receive)) in sends.iter().zip(receives.iter().cycle()).enumerate() {
            let (sent, got) = (format!("s{kind}{number}"), format!("r{kind}{number}"));
            program += &format!("{got} = fi_{kind}{receive}{tag})\n");
            program += &format!("{sent} = fi_{kind}{send}, to: a{tag}); await {got}\n");
            truths.push(format!("always {got} matches {sent}"));
            truths.extend(send.contains("data").then(|| format!("always {got} carries 7")));
        }
    }
    on_sockets(&program, &truths).exits(0).says(&["No claim is broken in 2 runs"]);
    plain::on("sockets", &(program + &truths.join("\n"))).exits(0);
}

fn a_providers_fault_fails_on_it_alone() {
    let sandbox = build(Sandbox::with_drivers(), "receive/source-matches", "-lfabric");
    run(&sandbox, "./a.out", "net").exits(1).says(&["On net", "BROKEN:"]);
    run(&sandbox, "./a.out", "sockets").exits(0);
    // Only the providers that are known to stay on this machine can be named.
    run(&sandbox, "./a.out", "nonesuch").exits(77);
}

fn what_cannot_be_c_is_refused() {
    let sandbox = Sandbox::without_drivers()
        .file("gni.scenario", "gni")
        .file("injected.scenario", "opencl 1.1\nclCreateContext(fail: CL_OUT_OF_HOST_MEMORY)")
        .file("mistaken.scenario", "opencl 1.1\nclFlus(NULL)");
    for (arguments, complaint) in [
        ("--c gni.scenario", "no public interface"),
        ("--c injected.scenario", "cannot be exported"),
        ("--c mistaken.scenario", "clFlush"),
        ("--c nonesuch.scenario", "nonesuch.scenario"),
        ("--c .", "directory"),
        ("--c --plain injected.scenario", "cannot be exported"),
        ("--c --plain --runs 2 mistaken.scenario", "--runs"),
        ("gni.scenario", "--c"),
    ] {
        let ran = sandbox.run(&format!("export {arguments}")).exits(2);
        assert_eq!(ran.stdout, "");
        ran.complains(&[complaint]);
    }
}
