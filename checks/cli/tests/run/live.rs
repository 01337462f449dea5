//! What `tenure run` says while the program runs, and where `--break` stops it.

use super::bench::{Bench, build, findings, marked_line, result, rules};
use crate::common::Ran;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};

super::tests![
    a_finding_is_printed_once_while_the_program_runs,
    no_more_than_a_hundred_findings_of_a_rule_are_printed,
    a_provisional_warning_is_marked_and_then_settled,
    live_objects_are_listed_on_a_signal_and_at_exit,
    with_no_debugger_a_break_ends_the_program_and_blames_no_driver,
    known_findings_and_mere_warnings_do_not_end_the_program,
];

pub mod in_gdb {
    use super::*;

    crate::run::tests![a_debugger_lands_on_each_faulty_call, time_in_a_debugger_is_no_hang];
}

fn site(mark: &str) -> String {
    format!("steps.c:{}", marked_line("steps", mark).unwrap())
}

/// A run whose `pause` lasts until it is resumed.
struct Paused {
    tenure: Child,
    errors: BufReader<ChildStderr>,
    so_far: String,
}

impl Paused {
    fn start(bench: &Bench, flags: &str, steps: &str) -> Paused {
        // The timeout ends a test whose text never comes.
        let run = format!("tenure run --json results.json --timeout 60 {flags}");
        let mut command = bench.command(&format!("{run} -- {} {steps}", build("steps", &[])));
        let mut tenure = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let errors = BufReader::new(tenure.stderr.take().unwrap());
        Paused { tenure, errors, so_far: String::new() }
    }

    fn await_text(&mut self, text: &str) {
        while !self.so_far.contains(text) {
            let length = self.errors.read_line(&mut self.so_far).unwrap();
            assert!(length > 0, "no `{text}` in:\n{}", self.so_far);
        }
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.tenure.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn resume(mut self, bench: &Bench) -> Ran {
        drop(self.tenure.stdin.take());
        self.errors.read_to_string(&mut self.so_far).unwrap();
        Ran { stderr: self.so_far, ..bench.collect(self.tenure.wait_with_output().unwrap()) }
    }
}

fn a_finding_is_printed_once_while_the_program_runs() {
    let bench = Bench::on("pocl");
    std::fs::write(bench.path("known"), "host.in-use *").unwrap();
    let mut run = Paused::start(&bench, "--suppressions known", "change use pause use use");
    run.await_text(&site("use"));
    let ran = run.resume(&bench).exits(1);
    assert_eq!(findings(&ran)[0]["count"], 3);
    assert_eq!(ran.stderr.matches("misuse: handle.").count(), 1, "{}", ran.stderr);
    assert!(!ran.stderr.contains(": host.in-use"), "{}", ran.stderr);
    ran.complains(&["repeated: handle.", "3 times", "ended with exit status: 0"]);
}

fn no_more_than_a_hundred_findings_of_a_rule_are_printed() {
    let ran = Bench::on("pocl").run(&format!("{} many", build("steps", &[]))).exits(1);
    assert_eq!((findings(&ran).len(), ran.stderr.matches("misuse: handle.").count()), (110, 100));
    ran.complains(&["not shown: 10 more findings"]);
}

fn a_provisional_warning_is_marked_and_then_settled() {
    for (rest, status, word) in [("flush", 0, "withdrawn"), ("", 1, "misuse")] {
        let bench = Bench::on("pocl");
        let mut run = Paused::start(&bench, "", &format!("unflushed pause {rest}"));
        run.await_text("provisional warning: flush.cross-queue");
        let ran = run.resume(&bench).exits(status);
        assert_eq!(findings(&ran).len(), status as usize);
        ran.complains(&[&format!("\n{word}: flush.cross-queue")]);
    }
}

fn live_objects_are_listed_on_a_signal_and_at_exit() {
    for (flags, signal) in [("", "URG"), ("--live-objects-signal usr1", "USR1")] {
        let bench = Bench::on("pocl");
        let flags = format!("--leaks=never --live-objects {flags}");
        let mut run = Paused::start(&bench, &flags, "hold pause");
        run.await_text("paused");
        run.signal(signal);
        run.await_text("holds 7 objects");
        let ran = run.resume(&bench).exits(0);
        let (_, at_exit) = ran.stderr.split_once("ended with 5 objects").unwrap();
        let rows = at_exit
            .lines()
            .skip(2)
            .take_while(|row| !row.is_empty())
            .map(|row| Vec::from_iter(row.split_whitespace()));
        let expected = [("5000 1 svm", "svm"), ("300 3 buffer", "small"), ("40 1 mapping", "map")];
        assert_eq!(rows.clone().count(), expected.len(), "{at_exit}");
        for (row, (sums, mark)) in rows.zip(expected) {
            assert!(row[..3].join(" ") == sums && row[3].ends_with(&site(mark)), "{at_exit}");
        }
    }
    let bench = Bench::on("pocl");
    let mut run = Paused::start(&bench, "--live-objects=0.05", "pause");
    run.await_text("holds 2 objects");
    run.resume(&bench).exits(0);
}

fn with_no_debugger_a_break_ends_the_program_and_blames_no_driver() {
    let (bench, program) = (Bench::on("pocl"), build("steps", &[]));
    // The driver would crash on this handle.
    let ran = bench.run_and_judge(&format!("--break {program} ignore-traps wild went-on")).exits(1);
    assert_eq!(
        findings(&ran).iter().map(|found| &found["blame"]).collect::<Vec<_>>(),
        ["application"]
    );
    assert!(!ran.stderr.contains("\nwent-on"), "{}", ran.stderr);
    ran.complains(&[&site("wild"), "no debugger is attached", "(SIGTRAP)"]);

    let ran =
        Bench::with_fault("twice").run_and_judge(&format!("--break {}", build("ordinary", &[])));
    assert_eq!(rules(&ran), ["callback.once"]);
    assert_eq!(ran.exits(1).stdout.matches("destroyed").count(), 1);
}

fn known_findings_and_mere_warnings_do_not_end_the_program() {
    let (bench, program) = (Bench::on("pocl"), build("steps", &[]));
    bench.run(&format!("--gen-suppressions known {program} use")).exits(1);
    std::fs::rename(bench.path("results.json"), bench.path("known.json")).unwrap();
    for flags in ["--suppressions known", "--expect known.json"] {
        let ran = bench.run(&format!("--break {flags} {program} unflushed flush use went-on"));
        ran.exits(0).complains(&["went-on\n"]);
    }
}

fn gdb(commands: &[&str], steps: &str) -> String {
    let commands = String::from_iter(commands.iter().map(|command| format!("-ex '{command}' ")));
    // To read the symbols of the driver's compiler would take seconds.
    let quiet = "-nx -batch -iex 'set auto-solib-add off'";
    format!("gdb {quiet} {commands}--args {} {steps}", build("steps", &[]))
}

fn a_debugger_lands_on_each_faulty_call() {
    let symbols = r"sharedlibrary libOpenCL\|/proc/";
    let commands = ["run", symbols, "bt", "continue", "bt", "continue", "bt"];
    let ran =
        Bench::on("pocl").run(&format!("--break -- {}", gdb(&commands, "change use use wild")));
    let ran = ran.exits(1);
    let stops = Vec::from_iter(ran.stdout.split("received signal SIGTRAP").skip(1));
    assert_eq!((stops.len(), rules(&ran).len()), (3, 3), "{}{}", ran.stdout, ran.stderr);
    for (stop, mark) in stops.iter().zip(["change", "use", "wild"]) {
        assert!(stop.contains(&site(mark)), "{stop}");
    }
    assert_eq!(result(&ran)["verdict"], "misuse");
}

fn time_in_a_debugger_is_no_hang() {
    let attempt = |seconds: u32| {
        // Ctrl-C at gdb's prompt reaches Tenure too.
        let tenure = "$(cut -d \" \" -f 4 /proc/$PPID/stat)";
        let interrupt = format!("shell kill -INT {tenure}; sleep {}", seconds + 1);
        let commands = ["handle SIGINT nostop noprint nopass", "run", &interrupt, "continue"];
        let command = gdb(&commands, "use went-on");
        Bench::on("pocl").run(&format!("--break --timeout {seconds} -- {command}"))
    };
    // A loaded machine may use up the shorter time outside the stop.
    let has_ended = |ran: &Ran| ran.stderr.contains("the program ended with exit status");
    let ran = Some(attempt(3)).filter(has_ended).unwrap_or_else(|| attempt(20));
    assert!(has_ended(&ran) && ran.stderr.contains("\nwent-on\n"), "{}", ran.stderr);
    assert_eq!((rules(&ran).len(), &result(&ran)["waits"]), (1, &serde_json::json!([])));
}
