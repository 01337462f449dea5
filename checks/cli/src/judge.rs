//! `tenure judge`: checks saved traces, a record at a time.

mod read_ahead;

use crate::options::Common;
use crate::results::{Entry, Finding, Results};
use crate::run::report;
use crate::run::suppressions::{self, Suppressions};
use crate::terminal::{counted, print_line, shell_command};
use crate::verdict::Status;
use crate::{findings, inputs, traces};
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use tenure_judge::{Judge, ProgramJudge, Reader, TraceError};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Traces, or directories that hold .jsonl files
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,

    #[command(flatten)]
    suppressions: suppressions::Args,

    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut results = Results::default();
    let Some(suppressions) = args.suppressions.load(&mut results) else {
        return results.conclude(&args.common);
    };
    for path in inputs::files(&args.traces, &[inputs::TRACE], &mut results) {
        let subject = path.display().to_string();
        match File::open(&path).map(|file| judge(&subject, file, &suppressions, &args.common)) {
            Ok(Ok((entry, records))) => {
                say!("{subject}: {} ({})", entry.verdict, counted(records, "record"));
                match entry.run {
                    Some(_) => report::print(&entry, print_line),
                    None => findings::print(&entry, |finding| finding.record),
                }
                results.push(entry);
            }
            Ok(Err(error)) => {
                // Opening a pipe for a second time would block.
                let again = path.is_file().then(|| File::open(&path).ok()).flatten();
                traces::reject(&subject, error, again.map(BufReader::new), &mut results);
            }
            Err(error) => results.reject(&subject, error),
        }
    }
    results.conclude(&args.common)
}

/// The result for one trace, and the number of its records.
fn judge(
    subject: &str,
    file: File,
    suppressions: &Suppressions,
    common: &Common,
) -> Result<(Entry, usize), TraceError> {
    let may_stall = !file.metadata().is_ok_and(|it| it.is_file());
    let reader = Reader::new(BufReader::new(file))?;
    let header = reader.header().clone();
    let semantics = common.semantics(header.version, &header.profiles, &header.readings);
    let mut entry = Entry {
        driver: header.driver,
        driver_version: header.driver_version,
        seed: header.seed,
        ..Entry::new(subject, &semantics)
    };

    let mut command = ["tenure", "judge", subject].map(String::from).to_vec();
    command.extend(common.flags());
    if header.program.is_some() {
        let mut judge = ProgramJudge::new(semantics);
        let records = read_ahead::feed(reader, may_stall, |line, record| judge.feed(line, record))?;
        let judgement = judge.finish().expect("only saving a trace can fail");
        report::fill(&mut entry, judgement, suppressions, &shell_command(&command));
        return Ok((entry, records));
    }
    let mut judge = Judge::new(semantics);
    let records = read_ahead::feed(reader, may_stall, |line, record| judge.feed(line, record))?;
    let judgement = judge.finish();
    for finding in judgement.findings {
        entry.add(Finding { reproduce: Some(shell_command(&command)), ..finding.into() });
    }
    if let Some(reason) = judgement.inconclusive {
        entry.cut_short(reason);
    }
    Ok((entry, records))
}
