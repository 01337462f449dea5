//! The flags of `tenure run`.

use crate::options::Common;
use crate::terminal::shell_command;
use crate::verdict::Status;
use crate::{libraries, reports, suppressions};
use signal_hook::consts::{SIGHUP, SIGURG, SIGUSR1, SIGUSR2};
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;
use tenure_recorder::Options;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Also save the trace, for `tenure judge`
    #[arg(long, value_name = "FILE")]
    pub(super) trace: Option<PathBuf>,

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

    #[command(flatten)]
    pub(super) chaos: Chaos,

    /// Stop the program inside each faulty call, for a debugger that runs it
    #[arg(long = "break")]
    pub(super) breaks: bool,

    /// List each process's live objects by site when it ends, and with a value that often too
    #[arg(long, value_name = "SECONDS", value_parser = crate::options::seconds)]
    #[arg(num_args = 0..=1, require_equals = true)]
    live_objects: Option<Option<Duration>>,

    /// The signal on which Tenure lists the live objects; the program does not get it
    #[arg(long, value_name = "SIGNAL", value_enum, ignore_case = true, default_value = "URG")]
    live_objects_signal: Signal,

    /// Let a program that makes no OpenCL call pass
    #[arg(long)]
    allow_no_calls: bool,

    /// The exit status when there are findings
    #[arg(long, value_name = "N", default_value_t = Status::Fault as u8)]
    pub(super) error_exitcode: u8,

    #[command(flatten)]
    libraries: libraries::Args,

    #[command(flatten)]
    pub(super) suppressions: suppressions::Args,

    #[command(flatten)]
    pub(super) reports: reports::Args,

    #[command(flatten)]
    pub(super) common: Common,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub(super) command: Vec<OsString>,
}

#[derive(clap::Args, Debug)]
pub struct Chaos {
    /// Make the driver as awkward as the standard allows: late commands, late or inline callbacks
    #[arg(long = "chaos")]
    pub is_on: bool,

    /// Chooses what --chaos does; each later run takes the next seed [default: 0]
    #[arg(long, value_name = "S", requires = "is_on")]
    seed: Option<u64>,

    /// Run the program plainly and then with N seeds, and narrow a failure down; 4 tries each style
    #[arg(long, value_name = "N", requires = "is_on", conflicts_with = "breaks")]
    pub runs: Option<NonZeroU32>,
}

impl Chaos {
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Leaks {
    /// For a process that ends with status 0 and no earlier fault; what it keeps in a context that it never released is a warning
    Auto,
    Always,
    Never,
}

/// SIGURG is the one that would not otherwise be forwarded, and that harms no process.
#[derive(clap::ValueEnum, Clone, Copy, Debug)]
#[value(rename_all = "UPPER")]
#[repr(i32)]
enum Signal {
    #[value(alias = "SIGURG")]
    Urg = SIGURG,
    #[value(alias = "SIGUSR1")]
    Usr1 = SIGUSR1,
    #[value(alias = "SIGUSR2")]
    Usr2 = SIGUSR2,
    #[value(alias = "SIGHUP")]
    Hup = SIGHUP,
}

impl Args {
    pub(super) fn subject(&self) -> String {
        self.command[0].display().to_string()
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.timeout = self.timeout;
        options.stacks = self.stacks;
        options.breaks = self.breaks;
        options.stops_deadlocks = self.chaos.is_on;
        options.allows_no_calls = self.allow_no_calls;
        options.lacks_driver = self.allow_no_calls
            && tenure_drivers::discover().drivers.iter().all(|driver| driver.library.is_none());
        options.objects_at_exit = self.live_objects.is_some();
        options.objects_interval = self.live_objects.flatten();
        options.objects_signal = Some(self.live_objects_signal as i32);
        options.libraries = self.libraries.patterns.clone();
        options.leaks = match self.leaks {
            Leaks::Auto => None,
            Leaks::Always => Some(true),
            Leaks::Never => Some(false),
        };
        options
    }

    /// The command for a run under chaos with this `seed`, or for a plain one.
    pub(super) fn reproduction(&self, seed: Option<u64>, runs: Option<u32>) -> String {
        let mut words = vec!["tenure".to_owned(), "run".to_owned()];
        if let Some(seed) = seed {
            words.extend(["--chaos".to_owned(), "--seed".to_owned(), seed.to_string()]);
            words.extend(runs.into_iter().flat_map(|runs| ["--runs".to_owned(), runs.to_string()]));
        }
        words.extend(self.common.flags().into_iter().map(String::from));
        words.extend(self.timeout.map(|timeout| format!("--timeout={}", timeout.as_secs_f64())));
        words.extend(matches!(self.leaks, Leaks::Always).then(|| "--leaks".to_owned()));
        words.extend(self.libraries.flags());
        words.push("--".to_owned());
        words.extend(self.command.iter().map(|word| word.display().to_string()));
        shell_command(words)
    }
}
