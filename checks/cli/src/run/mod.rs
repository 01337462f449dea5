//! `tenure run`: records an unmodified program, and judges both it and its driver.

mod args;
mod chaos;
mod live;
mod objects;
mod once;
mod printer;

pub use args::Args;

use crate::outputs::{Flag, Output};
use crate::results::Results;
use crate::schema::Entry;
use crate::terminal::{self, counted};
use crate::traces;
use crate::verdict::Status;
use anyhow::Context;
use once::Outcome;
use printer::Printer;
use std::io::IsTerminal;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use tenure_recorder::{Recording, Stop};

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let (mut results, common) = (Results::new(&args.reports)?, &args.common);
    // Whatever can be wrong with the arguments should show before a long run, not after it.
    let Some(suppressions) = args.suppressions.load(&mut results) else {
        return Ok(results.conclude(common));
    };
    let (program, arguments) = (&args.command[0], &args.command[1..]);
    results.guard.protect(which::which(program).unwrap_or(program.into()), "the program");
    // An argument may name a script or an input, also as in `--input=FILE`.
    let values = arguments.iter().filter_map(|word| Some(word.to_str()?.split_once('=')?.1));
    for path in
        arguments.iter().map(Path::new).chain(values.map(Path::new)).filter(|path| path.is_file())
    {
        results.guard.protect(path, "an argument of the program");
    }
    results.check_outputs(common)?;
    args.suppressions.check_output(&mut results)?;
    results.guard.admit(Flag::Trace, args.trace.as_deref())?;
    let trace = args.trace.as_deref().map(Output::create).transpose();
    let trace = trace.context("cannot write the trace")?;
    // The page is drawn from the trace, and `--trace` may name something that cannot be read back.
    let copy = args.reports.html.as_ref().map(|_| traces::spool()).transpose()?;

    let (subject, mut printer) = (args.subject(), Printer::new(&results));
    let files = Vec::from_iter(trace.iter().map(Output::file).chain(&copy));
    let outcome = match args.chaos.is_on {
        true => chaos::run(args, &suppressions, &mut printer, !files.is_empty())
            .map(|outcome| outcome.save_to(&files)),
        false => once::record(args, &args.options(), &suppressions, &files, Some(&mut printer)),
    };
    let Outcome { mut entry, recording, saved, .. } = match outcome {
        Ok(outcome) => outcome,
        Err(error) => {
            results.reject(&subject, format!("cannot run it: {error}"));
            return Ok(results.conclude(common));
        }
    };
    // The findings are reported even if the trace could not be saved.
    let saved = saved.and_then(|()| trace.map_or(Ok(()), Output::finish));
    let copy = copy.filter(|_| saved.is_ok());
    if let Err(error) = saved {
        results.reject(&subject, format!("cannot write the trace: {error}"));
    }
    results.mark_expected(&mut entry);
    if let Some(copy) = &copy {
        traces::draw(&mut entry, copy).context("cannot read the trace back")?;
    }
    // Where nothing is wrong, a script sees the program's output and no more.
    if entry.needs_attention() || printer.has_printed() || std::io::stderr().is_terminal() {
        printer.conclude(&entry);
        terminal::print_error(&format!("\ntenure: {}", summary(&entry, &recording)));
    }

    results.push(entry);
    args.suppressions.generate(&mut results);
    match results.conclude(common) {
        Status::Fault => std::process::exit(args.error_exitcode.into()),
        Status::Success => tenure_recorder::end_like(recording.status),
        // A shell stops its script only for a command that Ctrl-C has really ended.
        _ if recording.stop == Some(Stop::Interrupted) => {
            tenure_recorder::end_like(recording.status)
        }
        status => Ok(status),
    }
}

fn summary(entry: &Entry, recording: &Recording) -> String {
    let ending = match (recording.stop, recording.status.signal()) {
        (Some(stop), _) => stop.to_string(),
        (None, Some(_)) => format!("the program was ended by {}", recording.status),
        (None, None) => format!("the program ended with {}", recording.status),
    };
    let suppressed = entry.run.as_ref().map_or(0, |run| run.suppressed);
    let suppressed =
        if suppressed > 0 { format!(" ({suppressed} suppressed)") } else { String::new() };
    let warnings = entry.findings.iter().filter(|finding| finding.warning).count();
    let mut findings = counted(entry.findings.len() - warnings, "finding");
    if warnings > 0 {
        findings += &format!(" and {}", counted(warnings, "warning"));
    }
    let calls = counted(recording.calls as usize, "call");
    let seed = entry.seed.map_or(String::new(), |seed| format!("under chaos with seed {seed}, "));
    format!("{}: {findings}{suppressed} in {calls}; {seed}{ending}", entry.verdict)
}
