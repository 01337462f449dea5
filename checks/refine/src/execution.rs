//! Collects executions from an engine, which runs on an operating-system thread of its own.
//!
//! An engine's threads are coroutines, and a panic in one leaves the engine unusable. Unwinding
//! through a driver's destructors would then panic again and abort the process. So a panic is
//! reported from its hook, and the engine's thread is parked for good if it goes on to use a
//! primitive.

use crate::Schedule;
use std::cell::{Cell, RefCell};
use std::panic::{self, PanicHookInfo};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use tenure_judge::{End, Record, Turn};
use tenure_runner::Recorder;

/// How many executions an engine may be ahead of the judge.
const BACKLOG: usize = 64;

/// An explorer has no clock, but it knows that nothing more can happen: any wait would do.
const WAITED_MS: u64 = 1;

/// One run of the scenario.
pub(crate) struct Execution {
    pub records: Vec<Record>,
    pub schedule: Schedule,
    pub halt: Option<Halt>,
}

/// Why an engine cannot go on to its next execution.
pub(crate) enum Halt {
    Panic(String),
    Cut(String),
}

/// The execution that is under way. No engine can see its lock.
pub(crate) struct Tape {
    records: Mutex<Vec<Record>>,
    schedule: Mutex<Schedule>,
    /// Lets the engine switch threads.
    pause: fn(),
}

struct Session {
    executions: SyncSender<Execution>,
    tape: Option<Arc<Tape>>,
}

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
    static IS_HALTED: Cell<bool> = const { Cell::new(false) };
}

/// Runs an engine. It calls [`Tape::begin`] and [`deliver`] for each execution.
pub(crate) fn collect(engine: impl FnOnce() + Send + 'static) -> impl Iterator<Item = Execution> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        // shuttle sets a talkative hook on its first run. This one must come before it.
        shuttle::check_dfs(|| {}, None);
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !report(panic) {
                previous(panic);
            }
        }));
    });
    let (executions, received) = sync_channel(BACKLOG);
    let mut thread = Some(std::thread::spawn(move || {
        SESSION.set(Some(Session { executions, tape: None }));
        engine();
        SESSION.take();
    }));
    // Whoever is given a halt stops there. To come to the end, the engine must have returned.
    received.into_iter().chain(std::iter::from_fn(move || {
        thread.take()?.join().expect("an engine panics only inside an execution");
        None
    }))
}

/// Hands over the execution that is under way, if any. False means that no more are wanted.
pub(crate) fn deliver(halt: Option<Halt>) -> bool {
    IS_HALTED.set(halt.is_some());
    SESSION.with_borrow_mut(|session| {
        let Some(Session { executions, tape }) = session else { return false };
        let Some(tape) = tape.take() else { return true };
        let (records, schedule) = (std::mem::take(&mut *lock(&tape.records)), lock(&tape.schedule));
        executions.send(Execution { records, schedule: schedule.clone(), halt }).is_ok()
    })
}

/// Ends the search in the middle of an execution.
pub(crate) fn cut(reason: String) -> ! {
    deliver(Some(Halt::Cut(reason)));
    park_for_good()
}

/// Every primitive calls this first.
pub(crate) fn stay_if_halted() {
    if IS_HALTED.get() {
        park_for_good();
    }
}

fn park_for_good() -> ! {
    loop {
        std::thread::park();
    }
}

/// Whether the panic is an execution's.
fn report(panic: &PanicHookInfo) -> bool {
    let tape = SESSION.try_with(|session| session.try_borrow().ok()?.as_ref()?.tape.clone());
    let Ok(Some(tape)) = tape else { return IS_HALTED.get() };
    let payload = panic.payload();
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    // A panic is loom's only way to say this.
    if message.starts_with("deadlock; threads = ") {
        tape.end();
        deliver(Some(Halt::Cut("loom cannot search past a deadlock".to_owned())));
    } else {
        let detail = Some(message.to_owned());
        tape.write(Record::End { how: End::Crash, waited_ms: None, detail });
        let place = panic.location().map(|place| format!(" ({place})")).unwrap_or_default();
        deliver(Some(Halt::Panic(format!("{message}{place}"))));
    }
    true
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tape {
    pub fn begin(schedule: Schedule, pause: fn()) -> Arc<Tape> {
        let tape = Arc::new(Tape { records: Mutex::default(), schedule: schedule.into(), pause });
        SESSION.with_borrow_mut(|session| {
            session.as_mut().expect("an engine runs inside `collect`").tape = Some(tape.clone());
        });
        tape
    }

    pub fn note_choice(&self, choice: u8) {
        if let Schedule::Shuttle(choices) = &mut *lock(&self.schedule) {
            choices.push(choice);
        }
    }

    /// Ends the trace, now that no thread can move. Tells whether the application has finished.
    pub fn end(&self) -> bool {
        let change = |record: &Record| match record {
            Record::Completion { completion, .. } if completion.more => 0,
            Record::Spawn { .. } | Record::Callback { .. } | Record::Completion { .. } => 1,
            Record::Exit { .. } | Record::CallbackReturn { .. } => -1,
            _ => 0,
        };
        let running = 1 + lock(&self.records).iter().map(change).sum::<isize>();
        let how = if running == 0 { End::Finished } else { End::Timeout };
        let detail = Some("no thread can move".to_owned());
        self.write(Record::End { how, waited_ms: Some(WAITED_MS), detail });
        running == 0
    }
}

impl Recorder for Tape {
    fn write(&self, record: Record) {
        if !self.is_closed() {
            lock(&self.records).push(record);
        }
    }

    fn pace(&self, turn: Turn, take: &mut dyn FnMut()) {
        // A call that seems to last longer only hides what the driver did.
        if !matches!(turn, Turn::Return(_)) {
            (self.pause)();
        }
        take();
    }

    fn is_closed(&self) -> bool {
        matches!(lock(&self.records).last(), Some(Record::End { .. }))
    }
}
