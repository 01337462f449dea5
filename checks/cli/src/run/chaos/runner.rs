//! One of the runs that `--chaos` makes.

use super::failure::Ending;
use super::output::Output;
use crate::run::Args;
use crate::run::once::{self, Outcome};
use crate::run::printer::Printer;
use crate::suppressions::Suppressions;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tenure_recorder::chaos::{Plan, Scope};
use tenure_recorder::{Input, Options, Streams};

/// Longer than chaos ever holds a command.
const PATIENCE: Duration = Duration::from_secs(12);
/// How many times its plain run a program may be silent for, and may take in all.
const SILENCES: u32 = 3;
const SLOWDOWN: u32 = 100;

pub struct Attempt {
    pub outcome: Outcome,
    /// `None` for a plain run.
    pub seed: Option<u64>,
    pub ending: Ending,
    /// Empty without `--runs`.
    pub output: Output,
    pub took: Duration,
}

pub enum Error {
    Interrupted,
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::Io(error)
    }
}

pub struct Runner<'a> {
    pub args: &'a Args,
    pub suppressions: &'a Suppressions,
    options: Options,
    /// With `--runs`.
    input: Option<Arc<Input>>,
    keeps_trace: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        args: &'a Args,
        suppressions: &'a Suppressions,
        keeps_trace: bool,
    ) -> io::Result<Self> {
        let input = args.chaos.runs.map(|_| Input::new().map(Arc::new)).transpose()?;
        Ok(Runner { args, suppressions, options: args.options(), input, keeps_trace })
    }

    /// Whether a plain run is stopped if it seems to lack a flush.
    pub fn stop_starving(&mut self, stops: bool) {
        self.options.stops_starving = stops.then(|| Plan::new(0, Plan::FOR_PROGRAMS).patience());
    }

    /// The plain run shows how long is too long.
    pub fn expect_about(&mut self, plain: Duration) {
        self.options.patience = Some(PATIENCE + SILENCES * plain);
        self.options.timeout.get_or_insert(10 * PATIENCE + SLOWDOWN * plain);
    }

    /// Without a `printer` the run is unseen, and an interruption is an error.
    pub fn run(
        &mut self,
        plan: Option<Plan>,
        printer: Option<&mut Printer>,
    ) -> Result<Attempt, Error> {
        let (mut options, is_shown) = (self.options.clone(), printer.is_some());
        let seed = plan.as_ref().map(|plan| plan.seed);
        options.locates_liberties = plan.as_ref().is_some_and(|plan| plan.scope != Scope::All);
        options.chaos = plan;
        options.streams = self.input.clone().map(|input| Streams { input, is_shown });
        options.breaks &= is_shown;

        let (began, keeps_trace) = (Instant::now(), self.keeps_trace && is_shown);
        let mut outcome =
            once::record_aside(self.args, &options, self.suppressions, keeps_trace, printer)?;
        let (ending, took) = (Ending::of(&outcome.recording), began.elapsed());
        if ending == Ending::Interrupted && !is_shown {
            return Err(Error::Interrupted);
        }
        let output =
            Output::from(&*String::from_utf8_lossy(&std::mem::take(&mut outcome.recording.output)));
        Ok(Attempt { outcome, seed, ending, output, took })
    }
}
