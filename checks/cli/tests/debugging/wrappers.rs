//! `--wrap`.

use super::{REPLAY, finding, output, replay, with_driver};
use crate::common::{Ran, TENURE};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

pub fn a_wrapper_keeps_its_streams_and_may_take_its_time() {
    // It stays as a process in between, and its own status means nothing.
    let script = "sleep 0.3; cat; echo before; \"$@\"; echo after >&2; exit 7";
    let sandbox = with_driver("").file("my wrapper", script);
    let wrap = r#"--wrap 'sh "my wrapper"'"#;
    let clean = replay(&sandbox, "none", wrap).exits(0);
    clean.complains(&["a.scenario on acme, seed 0, under sh\nbefore\ncontext on Small", "after\n"]);

    let ran = replay(&sandbox, "segv", wrap).exits(1);
    assert_eq!(finding(&ran)["crash_site"][0]["function"], "poke");
    assert!(output(&ran).ends_with("after\n"));
    let again = shlex::split(finding(&ran)["reproduce"].as_str().unwrap()).unwrap();
    assert_eq!(again[again.len() - 2..], ["--wrap", "sh 'my wrapper'"]);
}

pub fn a_wrapper_that_cannot_start_is_an_error() {
    let sandbox = with_driver("");
    for (wrapper, cause) in [
        ("no-such-debugger", "there is no program `no-such-debugger`"),
        ("'gdb \"-ex'", "a quote is not closed"),
        ("''", "it is empty"),
        ("A=1", "write `env A=1`"),
        ("'env --no-such-flag'", "no-such-flag"),
    ] {
        sandbox.run(&format!("{REPLAY} --wrap {wrapper}")).exits(2).complains(&["--wrap", cause]);
    }
    replay(&sandbox, "none", "--wrap true").exits(3).says(&["`true` did not start it"]);
}

pub fn the_driver_does_not_outlive_tenure() {
    let sandbox = with_driver("").env("FAULT", "spin").env("TMPDIR", ".");
    let sandbox = sandbox.file("wrapper", "\"$@\" & echo guest $!; wait");
    let mut command = sandbox.command(TENURE, &format!("{REPLAY} --wrap 'sh wrapper'"));
    let mut tenure = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(tenure.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut lines = Vec::from_iter(lines.skip(1).take(2));
    lines.sort();
    assert!(lines[0].starts_with("context on"), "{lines:?}");
    let guest = procfs::process::Process::new(lines[1]["guest ".len()..].parse().unwrap()).unwrap();
    tenure.kill().and_then(|()| tenure.wait()).unwrap();
    let is_dead = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        !guest.stat().is_ok_and(|stat| stat.state != 'Z')
    };
    assert!((0..2000).any(is_dead));
}

pub fn under_gdb_only_a_crash_is_a_crash() {
    let (sandbox, wrap) =
        (with_driver(""), "--wrap 'gdb -nx -readnever -batch -ex run -ex bt --args'");
    replay(&sandbox, "none", wrap).exits(0).complains(&["No stack."]);
    let ran = replay(&sandbox, "segv", wrap).exits(1);
    assert_eq!(finding(&ran)["seen"], "the process died in clCreateContext (SIGSEGV)");
    assert!(output(&ran).contains(" in misbehave ()"), "{}", output(&ran));
}

pub fn gdb_on_a_terminal_may_wait_and_run_again() {
    let sandbox = with_driver("").env("TERM", "dumb").env("SHELL", "/bin/sh");
    let sandbox =
        sandbox.file("setup", "set confirm off\nset breakpoint pending on\nbreak misbehave");
    let replay = format!("{REPLAY} --deadline 0.01 --wrap 'gdb -nx -readnever -q -x setup --args'");
    let mut script = sandbox.command("script", "/dev/null --quiet --return --command");
    script.arg(format!("exec {} {replay}", shlex::try_quote(TENURE).unwrap()));
    let mut script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut screen = BufReader::new(script.stdout.as_mut().unwrap()).bytes().map(Result::unwrap);
    let mut seen = Vec::new();
    for keys in ["run\n", "\x03", "run\n", "shell sleep 0.6\n", "continue\n", "quit\n"] {
        let start = seen.len();
        while !seen[start..].ends_with(b"(gdb) ") {
            seen.push(
                screen.next().unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&seen))),
            );
        }
        script.stdin.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
    }
    seen.extend(screen);
    let mut ran = Ran::from(script.wait_with_output().unwrap());
    ran.stdout = String::from_utf8(seen).unwrap();
    assert_eq!(ran.stdout.matches("hit Breakpoint 1").count(), 2, "{}", ran.stdout);
    ran.exits(0).says(&["allowed"]);
}

pub fn valgrinds_errors_count_and_its_slowness_does_not() {
    // With this run path, the dynamic linker has an error of its own that comes first.
    let sandbox = with_driver("-Wl,-rpath,$ORIGIN/../lib,--no-as-needed -lm");
    let wrap =
        "--wrap 'valgrind -q --error-exitcode=9 --read-inline-info=no --undef-value-errors=no'";
    let ran = replay(&sandbox, "freed", wrap).exits(1);
    let seen = finding(&ran)["seen"].as_str().unwrap();
    assert!(seen.ends_with("(valgrind: Invalid read of size 4; exit status 9)"), "{seen}");
    assert!(output(&ran).contains("use_after_free (driver.c:"));
    let slow = replay(&sandbox, "spin", "--deadline 0.01 --wrap 'valgrind --tool=none'");
    slow.exits(3).says(&["the wrapper's slowness"]);
}
