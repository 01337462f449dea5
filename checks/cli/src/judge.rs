//! `tenure judge`: checks saved traces, a record at a time.

mod read_ahead;

use crate::interrupt::{self, Interruptible};
use crate::options::Common;
use crate::program::{self, ASSUMED_VERSION};
use crate::results::Results;
use crate::schema::{Entry, Finding, Origin};
use crate::suppressions::{self, Suppressions};
use crate::terminal::{Stream, counted};
use crate::verdict::Status;
use crate::{files, findings, inputs, libraries, reports, traces};
use rustix::fs::OFlags;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use tenure_judge::{Judge, Reader, TraceError};

const INTERRUPTED: &str = "the judge was interrupted";

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Traces, or directories that hold .jsonl files
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,

    #[command(flatten)]
    libraries: libraries::Args,

    #[command(flatten)]
    suppressions: suppressions::Args,

    #[command(flatten)]
    reports: reports::Args,

    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = Results::new(&args.reports)?;
    let Some(suppressions) = args.suppressions.load(&mut results) else {
        return Ok(results.conclude(&args.common));
    };
    let draws = args.reports.html.is_some();
    let paths = inputs::files(&args.traces, &[files::TRACE], &mut results);
    results.check_outputs(&args.common)?;
    args.suppressions.check_output(&mut results)?;
    interrupt::catch()?;
    for path in paths {
        let subject = path.display().to_string();
        let file = match open(&path, draws) {
            Ok(file) => file,
            Err(error) => {
                results.reject(&subject, format!("{error:#}"));
                continue;
            }
        };
        match judge(&subject, &file, &suppressions, args) {
            Ok((mut entry, records)) => {
                results.mark_expected(&mut entry);
                let verdict = entry.verdict;
                let line = format!("{subject}: {verdict} ({})", counted(records, "record"));
                Stream::Output.print_verdicts(&line, subject.len() + 2..line.len());
                findings::print(&entry, Stream::Output);
                if let Some(Err(error)) =
                    (draws && records > 0).then(|| traces::draw(&mut entry, &file))
                {
                    results.reject(&subject, error);
                }
                results.push(entry);
            }
            Err(error) => {
                // A pipe cannot be read again.
                let again = (&file).rewind().ok().map(|()| BufReader::new(&file));
                traces::reject(&subject, error, again, &mut results);
            }
        }
    }
    args.suppressions.generate(&mut results);
    Ok(results.conclude(&args.common))
}

/// A pipe is copied to a file if its trace will be needed `twice`.
fn open(path: &Path, twice: bool) -> anyhow::Result<File> {
    // Otherwise a named pipe with no writer would hold this up past an interrupt.
    let file =
        File::options().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)?;
    if !twice || !file.metadata()?.file_type().is_fifo() {
        return Ok(file);
    }
    let mut copy = traces::spool()?;
    std::io::copy(&mut Interruptible(&file), &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

/// The result for one trace, and the number of its records.
fn judge(
    subject: &str,
    file: &File,
    suppressions: &Suppressions,
    args: &Args,
) -> Result<(Entry, usize), TraceError> {
    let common = &args.common;
    let may_stall = !file.metadata().is_ok_and(|metadata| metadata.is_file());
    let reader = match Reader::new(BufReader::with_capacity(64 << 10, Interruptible(file))) {
        Err(_) if interrupt::is_requested() => {
            // With no header, not even the API is known.
            let mut entry = Entry::new(subject, &common.semantics(ASSUMED_VERSION, &[], &[]));
            entry.cut_short(INTERRUPTED.to_owned());
            return Ok((entry, 0));
        }
        reader => reader?,
    };
    let header = reader.header().clone();
    let semantics = common.semantics(header.version, &header.profiles, &header.readings);
    // Whatever its header says, a program may use any API.
    let of_any_api =
        header.program.as_ref().map(|_| semantics.clone().with_readings(&common.readings));
    let mut judge = Judge::for_trace(&header, of_any_api.unwrap_or(semantics.clone()))
        .passing_through(&args.libraries.patterns);
    let mut entry = Entry {
        driver: header.driver,
        driver_version: header.driver_version,
        seed: header.seed,
        origin: Origin::Trace,
        ..Entry::new(subject, &semantics)
    };

    let records = read_ahead::feed(reader, may_stall, &mut judge)?;
    let mut judgement = judge.finish();
    if interrupt::is_requested() {
        judgement.inconclusive = Some(INTERRUPTED.to_owned());
    }
    let flags: Vec<_> = args.libraries.flags().collect();
    let words = ["judge", subject].into_iter().chain(flags.iter().map(String::as_str));
    let command = common.command(&Vec::from_iter(words));
    if header.program.is_some() {
        program::fill(&mut entry, judgement, suppressions, &args.reports, &command);
        return Ok((entry, records));
    }
    for finding in judgement.findings {
        entry.add(Finding { reproduce: Some(command.clone()), ..finding.into() });
    }
    if let Some(reason) = judgement.inconclusive {
        entry.cut_short(reason);
    }
    Ok((entry, records))
}
