//! `tenure run`: records an unmodified program, and judges both it and its driver.

use crate::options::Common;
use crate::outputs::{Flag, Output};
use crate::program::{self, ASSUMED_VERSION};
use crate::results::Results;
use crate::schema::Entry;
use crate::terminal::{self, Stream, counted, shell_command};
use crate::verdict::Status;
use crate::{findings, reports, suppressions, traces};
use anyhow::Context;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tenure_judge::{Header, Judge};
use tenure_recorder::{Options, Recording, Stop};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Also save the trace, for `tenure judge`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Stop the program after this long, and say what each thread waits for
    #[arg(long, value_name = "SECONDS", value_parser = crate::options::seconds)]
    timeout: Option<Duration>,

    /// Give whole stacks, not just source lines
    #[arg(long)]
    stacks: bool,

    /// When to report leaks; alone, it means always
    #[arg(long, value_name = "WHEN", value_enum, default_value = "auto")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "always")]
    leaks: Leaks,

    /// The exit status when there are findings
    #[arg(long, value_name = "N", default_value_t = Status::Fault as u8)]
    error_exitcode: u8,

    #[command(flatten)]
    suppressions: suppressions::Args,

    #[command(flatten)]
    reports: reports::Args,

    #[command(flatten)]
    common: Common,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Leaks {
    /// For a process that ends with status 0 and no earlier fault; what it keeps in a context that it never released is a warning
    Auto,
    Always,
    Never,
}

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
    results.guard.admit(Flag::Trace, args.trace.as_deref())?;
    let trace = args.trace.as_deref().map(Output::create).transpose();
    let trace = trace.context("cannot write the trace")?;
    // The page is drawn from the trace, and `--trace` may name something that cannot be read back.
    let copy = args.reports.html.as_ref().map(|_| traces::spool()).transpose()?;

    let subject = args.command[0].display().to_string();
    let mut judge = args.judge(&subject, trace.iter().map(Output::file).chain(&copy))?;
    let recording = match tenure_recorder::record(
        program,
        arguments,
        &args.options(),
        &mut judge,
        &terminal::note,
    ) {
        Ok(recording) => recording,
        Err(error) => {
            results.reject(&subject, format!("cannot run it: {error}"));
            return Ok(results.conclude(common));
        }
    };
    // The findings are reported even if the trace could not be saved.
    let saved = judge.close_trace().and_then(|()| trace.map_or(Ok(()), Output::finish));
    let copy = copy.filter(|_| saved.is_ok());
    if let Err(error) = saved {
        results.reject(&subject, format!("cannot write the trace: {error}"));
    }
    let judgement = judge.finish();

    let driver = recording.driver.clone();
    let version = driver.as_ref().map_or(ASSUMED_VERSION, |driver| driver.opencl);
    let (driver, driver_version) = driver.map(|driver| (driver.name, driver.version)).unzip();
    let semantics = common.semantics(version, &[], &[]);
    let mut entry = Entry { driver, driver_version, ..Entry::new(&subject, &semantics) };
    program::fill(&mut entry, judgement, &suppressions, &args.reports, &args.reproduction());
    results.mark_expected(&mut entry);
    if let Some(copy) = &copy {
        traces::draw(&mut entry, copy).context("cannot read the trace back")?;
    }
    // Where nothing is wrong, a script sees the program's output and no more.
    if entry.needs_attention() || std::io::stderr().is_terminal() {
        findings::print(&entry, Stream::Error);
        terminal::print_error(&format!("\ntenure: {}", summary(&entry, &recording)));
    }

    results.push(entry);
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

impl Args {
    fn judge<'a>(
        &self,
        subject: &str,
        traces: impl Iterator<Item = &'a File>,
    ) -> io::Result<Judge> {
        let mut header = Header::new(ASSUMED_VERSION);
        header.program = Some(subject.to_owned());
        header.profiles = self.common.profiles.clone();
        header.readings = self.common.readings.clone();
        let mut judge = Judge::for_program(header.semantics());
        let files: Vec<_> = traces.map(File::try_clone).collect::<Result<_, _>>()?;
        if !files.is_empty() {
            judge.save_to(&header, Box::new(BufWriter::new(Copies(files))));
        }
        Ok(judge)
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.timeout = self.timeout;
        options.stacks = self.stacks;
        options.leaks = match self.leaks {
            Leaks::Auto => None,
            Leaks::Always => Some(true),
            Leaks::Never => Some(false),
        };
        options
    }

    fn reproduction(&self) -> String {
        let mut words = vec!["tenure".to_owned(), "run".to_owned()];
        words.extend(self.common.flags().into_iter().map(String::from));
        words.extend(self.timeout.map(|timeout| format!("--timeout={}", timeout.as_secs_f64())));
        words.extend(matches!(self.leaks, Leaks::Always).then(|| "--leaks".to_owned()));
        words.push("--".to_owned());
        words.extend(self.command.iter().map(|word| word.display().to_string()));
        shell_command(words)
    }
}

/// Files that all get the same bytes.
struct Copies(Vec<File>);

impl Write for Copies {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.iter_mut().try_for_each(|file| file.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.iter_mut().try_for_each(File::flush)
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
    format!("{}: {findings}{suppressed} in {calls}; {ending}", entry.verdict)
}
