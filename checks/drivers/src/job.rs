//! What the parent and the child say to each other.
//!
//! The parent writes a [`Job`] as a line of JSON to the child's standard input, and the child
//! answers with a [`Handshake`]. Each further line is a [`Script`], which the child answers with a
//! trace. It closes that trace with an end record only when the next script comes.
//!
//! A wrapper needs the standard streams for itself. Under one, the child's last argument names a
//! socket, which it connects to and uses in their place.

use crate::shared_memory::FilePrefix;
use crate::{Capabilities, Driver, Options};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::time::Duration;
use tenure_judge::Turn;
use tenure_scenario::Scenario;

/// The child's exit status after a fault that is not the driver's.
pub(crate) const INTERNAL_ERROR: i32 = 121;

/// What comes before the path of that socket.
pub(crate) const SOCKET_FLAG: &str = "--socket=";

/// How long a forced order waits for a turn that does not come.
pub(crate) const TURN_WAIT: Duration = Duration::from_millis(500);

/// What the driver can do, or why it cannot be used.
pub(crate) type Handshake = Result<Capabilities, String>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// It only says what the driver can do.
    Probe,
    /// It runs scripts.
    Host,
    /// It loads libfabric, and then forks hosts.
    Template,
    /// It holds some of a host's libfabric objects, and speaks only with that host.
    Rank,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub role: Role,
    /// The process that the child must not outlive.
    pub parent: u32,
    /// Whether it is to say that it is [`Dying`].
    pub announces_death: bool,
    pub driver: Driver,
    /// How the child must name its shared memory.
    pub prefix: FilePrefix,
}

/// A line with which a process says that it is about to die. It then stops until it gets SIGCONT,
/// so that its stacks can be read.
#[derive(Clone, Copy)]
pub(crate) struct Dying {
    pub process: i32,
    pub thread: i32,
    /// It is 0 for a call of `exit`, or a sanitizer's report.
    pub signal: i32,
}

impl Dying {
    const MARK: &str = "dying ";

    /// It allocates nothing, so a signal handler may call it.
    pub fn write(self, to: &mut impl Write) -> io::Result<()> {
        let mut line = io::Cursor::new([0; 64]);
        writeln!(line, "{}{} {} {}", Dying::MARK, self.process, self.thread, self.signal)?;
        to.write_all(&line.get_ref()[..line.position() as usize])
    }

    pub fn from_line(line: &[u8]) -> Option<Dying> {
        let numbers = str::from_utf8(line.strip_prefix(Dying::MARK.as_bytes())?).ok()?;
        let mut numbers = numbers.split_whitespace().map(|number| number.parse().ok());
        Some(Dying {
            process: numbers.next()??,
            thread: numbers.next()??,
            signal: numbers.next()??,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Script {
    text: String,
    /// Each site's line in the original, which printing does not keep.
    lines: Vec<u32>,
    pub seed: u64,
    pub chaos: bool,
    pub separate: bool,
    pub order: Vec<Turn>,
    pub patience: Duration,
}

impl Script {
    pub fn new(scenario: &Scenario, options: &Options, on: &Capabilities) -> Script {
        let lines = scenario.sites.iter().map(|site| site.line).collect();
        Script {
            text: scenario.to_string(),
            lines,
            seed: options.seed,
            chaos: options.chaos,
            separate: on.separates(options),
            order: options.order.clone(),
            patience: options.patience,
        }
    }

    pub fn scenario(&self) -> Result<Scenario, String> {
        let mut scenario = tenure_scenario::parse(&self.text)
            .map_err(|mistakes| format!("the printed scenario does not parse: {mistakes:?}"))?;
        for (site, &line) in scenario.sites.iter_mut().zip(&self.lines) {
            site.line = line;
        }
        Ok(scenario)
    }
}
