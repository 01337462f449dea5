//! Feeds a child's records to the judge, and decides when the run is over.

use crate::activity::{Allowance, Expiry, Silence};
use crate::job::{Dying, INTERNAL_ERROR, TURN_WAIT};
use crate::messages::Message;
use crate::output::Output;
use crate::process::{self, Process};
use crate::session::Reuse;
use crate::{Capabilities, Error, Options, Replay, Run, Stacks};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tenure_judge::{End, Header, Judge, Record};
use tenure_model::{Excuse, Rule, Semantics};
use tenure_staging::kernels::is_long_kernel;

/// How long a finished run goes on, in case the driver calls a callback a second time.
const LINGER: Duration = Duration::from_millis(10);
/// The same where the process is kept, and many runs make up for what one may miss.
const WARM_LINGER: Duration = Duration::from_millis(1);

/// For a run that the driver cannot be blamed for any more. It goes on only to show what happens.
const BRIEF: Allowance =
    Allowance { idle: Duration::from_millis(300), busy: Duration::from_secs(2) };

/// Far more than the longest scenario records, unless the driver calls back without end.
const MAX_RECORDS: usize = 200_000;

const STILL_COMPUTING: &str = "a `long` kernel may still have been running when time ran out";
const TOO_SLOW: &str =
    "the driver was still computing when time ran out, perhaps for the wrapper's slowness";

enum Ending {
    Finished,
    Silent {
        waited: Duration,
        busy: bool,
    },
    Died(Option<Dying>),
    /// Cut off for a reason that is no evidence against anyone.
    Abandoned(&'static str),
}

struct Supervisor {
    judge: Judge,
    records: Vec<Record>,
    /// Application threads that have not exited, and callbacks that have not returned.
    running: usize,
    /// Whether a kernel can be running while the driver's process sleeps.
    is_accelerator: bool,
}

/// The process is left alive if it can be used again.
pub(crate) fn supervise(
    process: &mut Process,
    reuse: Reuse,
    capabilities: &Capabilities,
    header: Header,
    semantics: Semantics,
    options: &Options,
) -> Result<Replay, Error> {
    let reuse = if process.is_wrapped() { Reuse::Never } else { reuse };
    let linger = if reuse == Reuse::WhileAtRest { WARM_LINGER } else { LINGER };
    let (mut supervisor, ending, stacks) = loop {
        let mut supervisor = Supervisor {
            judge: Judge::new(semantics.clone()),
            records: vec![],
            running: 1,
            is_accelerator: capabilities.accelerator,
        };
        let ending = supervisor.watch(process, linger, options)?;
        let stacks = match ending {
            Ending::Died(Some(dying)) => process.stacks(Some(dying)),
            Ending::Silent { .. } if !supervisor.cannot_blame_driver() => process.stacks(None),
            _ => Stacks::default(),
        };
        match ending {
            Ending::Died(dying) => process.await_exit(dying),
            _ => process.dismiss(matches!(ending, Ending::Finished)),
        }
        // Of a debugger's runs, the last is judged.
        if !process.is_run_again()? {
            break (supervisor, ending, stacks);
        }
    };
    let keeps = match ending {
        Ending::Finished => reuse != Reuse::Never,
        Ending::Silent { busy: false, .. } => {
            reuse == Reuse::WhileAtRest && supervisor.running == 0
        }
        _ => false,
    };
    let (status, output) = if keeps { (None, process.output()) } else { process.end() };
    let is_killed = status.is_some_and(|status| match status.signal() {
        Some(libc::SIGKILL | libc::SIGTERM) => true,
        signal => signal == Some(libc::SIGINT) && process.is_wrapped(),
    });
    let code = status.and_then(|status| status.code());
    let has_finished = matches!(ending, Ending::Finished);
    let ending = match ending {
        Ending::Died(_) if code == Some(INTERNAL_ERROR) => {
            return Err(Error::Child(output.text.trim().to_owned()));
        }
        Ending::Died(None) if is_killed => {
            Ending::Abandoned("the driver's process was killed from outside")
        }
        // That is how valgrind tells of the errors that it has found.
        Ending::Finished if process.is_wrapped() && code.is_some_and(|code| code != 0) => {
            Ending::Died(None)
        }
        ending => ending,
    };
    if let Some((function, code, Excuse::Feature)) = supervisor.judge.refusal() {
        let code = function.api().describe(code);
        return Ok(Replay::Unsupported(format!("{function} is refused with {code}")));
    }

    let (how, waited_ms, detail) = match ending {
        Ending::Finished => (End::Finished, None, None),
        Ending::Silent { waited, busy } => {
            let detail = busy.then(|| "the driver was still busy".to_owned());
            (End::Timeout, Some(waited.as_millis() as u64), detail)
        }
        Ending::Died(dying) => {
            let signal = dying.map(|dying| dying.signal).filter(|&signal| signal != 0);
            let status = status.filter(|_| !is_killed).or(signal.map(ExitStatus::from_raw));
            (End::Crash, None, cause_of_death(status, &output))
        }
        Ending::Abandoned(reason) => {
            // With no end record the trace counts as cut off, now and when it is judged again.
            let mut judgement = supervisor.judge.finish();
            judgement.inconclusive = Some(reason.to_owned());
            let (records, output) = (supervisor.records, output.text);
            return Ok(Replay::Ran(Box::new(Run { header, records, judgement, output, stacks })));
        }
    };
    supervisor.take(Record::End { how, waited_ms, detail: detail.clone() })?;
    let Supervisor { judge, records, .. } = supervisor;
    let (mut judgement, output) = (judge.finish(), output.text);
    let crash = judgement.findings.iter_mut().find(|found| found.rule == Rule::CallDoesNotCrash);
    if let (true, Some(crash), Some(detail)) = (has_finished, crash, detail) {
        crash.seen = format!("the calls returned, and the process then failed ({detail})");
    }
    Ok(Replay::Ran(Box::new(Run { header, records, judgement, output, stacks })))
}

fn cause_of_death(status: Option<ExitStatus>, output: &Output) -> Option<String> {
    let parts = output.summary.clone().into_iter().chain(status.map(process::describe));
    parts.reduce(|summary, status| format!("{summary}; {status}"))
}

impl Supervisor {
    fn watch(
        &mut self,
        process: &Process,
        linger: Duration,
        options: &Options,
    ) -> Result<Ending, Error> {
        let mut silence = Silence::begin();
        // Asking the judge costs something, and only a new record can change its answer.
        let mut allowance = None;
        while self.records.len() < MAX_RECORDS {
            if options.interrupted.load(Relaxed) {
                return Ok(Ending::Abandoned("the run was interrupted"));
            }
            match process.next(if allowance.is_none() { linger } else { LINGER }) {
                Some(Message::Record(record)) => {
                    self.take(record)?;
                    (silence, allowance) = (Silence::begin(), None);
                }
                Some(Message::Garbled(reason)) => return Err(Error::Child(reason)),
                Some(Message::Dying(dying)) => return Ok(Ending::Died(Some(dying))),
                Some(_) => return Ok(Ending::Died(None)),
                None if allowance.is_none() && self.is_finished() => return Ok(Ending::Finished),
                None => {
                    let allowance = *allowance.get_or_insert_with(|| self.allowance(options));
                    let Some(expiry) = process.expiry(&mut silence, allowance) else { continue };
                    return Ok(match expiry {
                        _ if process.has_died() => Ending::Died(None),
                        Expiry::Busy if process.is_emulated() && !self.cannot_blame_driver() => {
                            Ending::Abandoned(TOO_SLOW)
                        }
                        Expiry::Starved => Ending::Abandoned("the driver got too little CPU time"),
                        _ if self.may_be_in_long_kernel(&expiry) => {
                            Ending::Abandoned(STILL_COMPUTING)
                        }
                        _ => Ending::Silent {
                            waited: silence.length(),
                            busy: expiry == Expiry::Busy,
                        },
                    });
                }
            }
        }
        Ok(Ending::Abandoned("the driver kept calling back"))
    }

    fn take(&mut self, record: Record) -> Result<(), Error> {
        match &record {
            // It begins no callback.
            Record::Completion { completion, .. } if completion.more => {}
            Record::Spawn { .. } | Record::Callback { .. } | Record::Completion { .. } => {
                self.running += 1;
            }
            Record::Exit { .. } | Record::CallbackReturn { .. } => {
                self.running = self.running.saturating_sub(1);
            }
            _ => {}
        }
        // Line 1 is the header.
        let line = self.records.len() + 2;
        let malformed = |reason| Error::Child(format!("line {line} of its trace: {reason}"));
        self.judge.feed(line, &record).map_err(malformed)?;
        self.records.push(record);
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.running == 0 && (self.judge.is_settled() || !self.judge.awaits_driver())
    }

    /// How long such a kernel takes is Tenure's choice, so the wait is no evidence against a driver.
    fn may_be_in_long_kernel(&self, expiry: &Expiry) -> bool {
        let launches =
            |record: &Record| matches!(record, Record::Call { call, .. } if is_long_kernel(call));
        (*expiry == Expiry::Busy || self.is_accelerator)
            && !self.cannot_blame_driver()
            && self.records.iter().any(launches)
    }

    fn cannot_blame_driver(&self) -> bool {
        self.judge.is_settled() || (self.judge.all_blocked() && !self.judge.awaits_driver())
    }

    fn allowance(&self, options: &Options) -> Allowance {
        let mut allowance = Allowance { idle: options.patience, busy: options.deadline };
        if self.cannot_blame_driver() {
            allowance.idle = allowance.idle.min(BRIEF.idle);
            allowance.busy = allowance.busy.min(BRIEF.busy);
        }
        if !options.order.is_empty() {
            // A call that waits for its turn is silent and idle too.
            allowance.idle = allowance.idle.saturating_add(TURN_WAIT);
        }
        allowance
    }
}
