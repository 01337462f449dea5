//! Records and judges one run of the program.

use super::Args;
use super::live::Live;
use super::printer::Printer;
use crate::program::{self, ASSUMED_VERSION};
use crate::schema::Entry;
use crate::suppressions::Suppressions;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use tenure_judge::{Header, Judge};
use tenure_recorder::{Options, Recording};

pub struct Outcome {
    /// Its findings are not yet marked as expected, and have no timelines.
    pub entry: Entry,
    pub recording: Recording,
    /// Whether all of the trace was written.
    pub saved: io::Result<()>,
    pub spool: Option<File>,
}

/// Each of the `traces` gets the trace. With no `printer`, Tenure says nothing during the run.
/// An error means that the program could not be run.
pub fn record(
    args: &Args,
    options: &Options,
    suppressions: &Suppressions,
    traces: &[&File],
    printer: Option<&mut Printer>,
) -> io::Result<Outcome> {
    let (program, arguments) = (&args.command[0], &args.command[1..]);
    let mut judge = judge(args, traces)?;
    let seed = options.chaos.as_ref().map(|plan| plan.seed);
    let again = args.reproduction(seed, None);
    let mut live = printer.map(|printer| Live::new(args, suppressions, printer, &again));
    let observer = live.as_mut().map(|live| live as _);
    let recording = tenure_recorder::record(program, arguments, options, &mut judge, observer)?;
    let saved = judge.close_trace();

    let driver = recording.driver.clone();
    let version = driver.as_ref().map_or(ASSUMED_VERSION, |driver| driver.opencl);
    let (driver, driver_version) = driver.map(|driver| (driver.name, driver.version)).unzip();
    let semantics = args.common.semantics(version, &[], &[]);
    let mut entry =
        Entry { driver, driver_version, seed, ..Entry::new(&args.subject(), &semantics) };
    program::fill(&mut entry, judge.finish(), suppressions, &args.reports, &again);
    Ok(Outcome { entry, recording, saved, spool: None })
}

/// The same, for one of several runs. Its trace is kept aside, if at all.
pub fn record_aside(
    args: &Args,
    options: &Options,
    suppressions: &Suppressions,
    keeps_trace: bool,
    printer: Option<&mut Printer>,
) -> io::Result<Outcome> {
    let spool = keeps_trace.then(tempfile::tempfile).transpose()?;
    let outcome = record(args, options, suppressions, &Vec::from_iter(&spool), printer)?;
    Ok(Outcome { spool, ..outcome })
}

impl Outcome {
    /// Each of the `traces` gets the trace that was kept aside.
    pub fn save_to(mut self, traces: &[&File]) -> Outcome {
        if let Some(mut spool) = self.spool.take() {
            let copy = |mut trace: &File| {
                spool.rewind().and_then(|()| io::copy(&mut spool, &mut trace)).map(drop)
            };
            self.saved = self.saved.and_then(|()| traces.iter().copied().try_for_each(copy));
        }
        self
    }
}

fn judge(args: &Args, traces: &[&File]) -> io::Result<Judge> {
    let mut header = Header::new(ASSUMED_VERSION);
    header.program = Some(args.subject());
    header.profiles = args.common.profiles.clone();
    header.readings = args.common.readings.clone();
    let mut judge = Judge::for_program(header.semantics());
    let files: Vec<_> = traces.iter().map(|file| file.try_clone()).collect::<Result<_, _>>()?;
    if !files.is_empty() {
        judge.save_to(&header, Box::new(BufWriter::new(Copies(files))));
    }
    Ok(judge)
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
