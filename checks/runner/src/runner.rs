//! Runs a scenario's routines, on threads of its own and on those that the driver calls back on.

use crate::journal::{Journal, recorded};
use crate::{Request, Target};
use std::sync::{self, Arc, Weak};
use tenure_judge::{Record, Turn};
use tenure_model::Effect;
use tenure_reference::{Callback, Completer, Condvar, JoinHandle, Mutex, Primitives, RawHandle};
use tenure_scenario::{Action, Scenario};

/// Takes a run's records, and may hold its threads back.
pub trait Recorder: Send + Sync + 'static {
    /// The runner writes one record at a time, in the trace's order.
    fn write(&self, record: Record);

    /// Calls `take` once, when the time for this turn has come.
    fn pace(&self, turn: Turn, take: &mut dyn FnMut());

    /// Whether the trace has ended. A callback that comes after that does nothing.
    fn is_closed(&self) -> bool {
        false
    }
}

/// One run of a scenario.
///
/// It uses `P` only for what the scenario itself says: `thread`, `join` and `await`. Its own
/// books are under `std` locks, which an explorer cannot see and so cannot take for an ordering
/// that the driver has provided. No primitive of `P` is used while one of them is held.
pub struct Runner<P: Primitives> {
    scenario: Arc<Scenario>,
    target: Box<dyn Target>,
    recorder: Arc<dyn Recorder>,
    journal: sync::Mutex<Journal>,
    threads: sync::Mutex<Vec<P::JoinHandle>>,
    /// One for each routine that some statement waits for.
    latches: Vec<Option<Latch<P>>>,
}

struct Latch<P: Primitives> {
    has_ended: P::Mutex<bool>,
    changed: P::Condvar,
}

impl<P: Primitives> Runner<P> {
    /// Keep it for as long as the driver may call back.
    pub fn new(
        scenario: Arc<Scenario>,
        target: impl Target,
        recorder: Arc<dyn Recorder>,
    ) -> Arc<Self> {
        let mut latches: Vec<_> = scenario.routines.iter().map(|_| None).collect();
        for statement in scenario.routines.iter().flat_map(|routine| &routine.body) {
            if let Action::Join(routine) | Action::Await(routine) = statement.action {
                latches[routine] =
                    Some(Latch { has_ended: Mutex::new(false), changed: Condvar::new() });
            }
        }
        Arc::new(Runner {
            journal: sync::Mutex::new(Journal::new(&scenario, target.garbage(), recorder.clone())),
            target: Box::new(target),
            threads: sync::Mutex::default(),
            scenario,
            recorder,
            latches,
        })
    }

    /// Runs `main` on the calling thread, then waits for the threads that it leaves behind.
    pub fn run(self: &Arc<Self>) {
        self.run_thread(0);
        let next = || Mutex::lock(&self.threads).pop();
        std::iter::from_fn(next).for_each(JoinHandle::join);
    }

    fn journal(&self) -> sync::MutexGuard<'_, Journal> {
        Mutex::lock(&self.journal)
    }

    fn run_thread(self: &Arc<Self>, routine: usize) {
        let (thread, id) = (routine as u64, self.target.current_thread());
        self.journal().threads.insert(id, thread);
        self.run_body(thread, routine);
        // A thread that the driver starts later may get the same id.
        self.journal().threads.remove(&id);
        self.journal().write(Record::Exit { thread });
        self.open_latch(routine);
    }

    /// The driver keeps callbacks and the runner keeps the driver, so a callback's link is weak.
    fn still_running(link: &Weak<Self>) -> Option<Arc<Self>> {
        link.upgrade().filter(|runner| !runner.recorder.is_closed())
    }

    fn callback(self: &Arc<Self>, routine: usize) -> Callback {
        let runner = Arc::downgrade(self);
        Arc::new(move |handle, status| {
            let Some(runner) = Self::still_running(&runner) else { return };
            let site = runner.scenario.registration_of(routine).expect("a call registered it");
            // A link's callback can use the new program before the call has returned it.
            let product = site.result.filter(|_| site.call.function.has(Effect::Links));
            let assignment = product.map(|variable| (variable, handle));
            // NULL is written out, because a callback with no handle is one whose handle is unknown.
            let handle = site.passes_handle().then(|| format!("{handle:#x}"));
            runner.run_callback(routine, assignment, |thread, id| Record::Callback {
                thread,
                id,
                handle,
                status,
            });
        })
    }

    fn completer(self: &Arc<Self>, routine: usize) -> Completer {
        let runner = Arc::downgrade(self);
        Arc::new(move |completion| {
            let Some(runner) = Self::still_running(&runner) else { return };
            let completion = recorded(&runner.scenario, &completion);
            if completion.more {
                let (id, host) = (routine as u64, runner.target.current_thread());
                let mut journal = runner.journal();
                let thread = journal.number(host);
                return journal.write(Record::Completion { thread, id, completion });
            }
            runner.run_callback(routine, None, |thread, id| Record::Completion {
                thread,
                id,
                completion,
            });
        })
    }

    /// `entry` makes the first record from the numbers of the thread and the callback.
    /// `assignment` gives a variable its value along with that record.
    fn run_callback(
        self: &Arc<Self>,
        routine: usize,
        assignment: Option<(usize, RawHandle)>,
        entry: impl FnOnce(u64, u64) -> Record,
    ) {
        let (id, host) = (routine as u64, self.target.current_thread());
        let mut journal = self.journal();
        let thread = journal.number(host);
        journal.write(entry(thread, id));
        if let Some((variable, handle)) = assignment {
            journal.variables[variable].get_or_insert(handle);
        }
        if std::mem::replace(&mut journal.called_back[routine], true) {
            // Running the body again would turn the driver's fault into the application's.
            return journal.write(Record::CallbackReturn { thread, id });
        }
        drop(journal);

        self.run_body(thread, routine);
        let mut end = || self.journal().write(Record::CallbackReturn { thread, id });
        self.recorder.pace(Turn::CallbackReturn(routine), &mut end);
        self.open_latch(routine);
    }

    fn run_body(self: &Arc<Self>, thread: u64, routine: usize) {
        for statement in &self.scenario.routines[routine].body {
            match statement.action {
                Action::Call(site) => self.call(thread, site),
                Action::Spawn(child) => self.spawn(thread, child),
                Action::Join(child) => {
                    self.wait(thread, child, Record::Join { thread, child: child as u64 });
                }
                Action::Await(routine) => {
                    self.wait(thread, routine, Record::Await { thread, callback: routine as u64 });
                }
            }
        }
    }

    fn call(self: &Arc<Self>, thread: u64, index: usize) {
        let site = &self.scenario.sites[index];
        let mut call = None;
        let mut enter = || call = Some(self.journal().enter(&self.scenario, thread, site));
        self.recorder.pace(Turn::Enter(index), &mut enter);
        let posts =
            site.callback.is_some_and(|routine| self.scenario.operation_of(routine).is_some());
        let returned = self.target.call(Request {
            site: index,
            call: call.expect("the recorder lets every turn be taken"),
            notify: site.callback.filter(|_| !posts).map(|routine| self.callback(routine)),
            complete: site.callback.filter(|_| posts).map(|routine| self.completer(routine)),
            variables: &|variable| self.journal().variables[variable],
        });
        let mut leave = || self.journal().leave(thread, site, returned);
        self.recorder.pace(Turn::Return(index), &mut leave);
    }

    fn spawn(self: &Arc<Self>, thread: u64, child: usize) {
        let name = Some(self.scenario.routines[child].name.clone());
        self.journal().write(Record::Spawn { thread, child: child as u64, name });
        let runner = self.clone();
        let spawned = P::spawn(move || runner.run_thread(child));
        Mutex::lock(&self.threads).push(spawned);
    }

    fn wait(&self, thread: u64, routine: usize, announcement: Record) {
        self.journal().write(announcement);
        let latch = self.latches[routine].as_ref().expect("what is waited for has a latch");
        drop(latch.changed.wait_while::<bool>(latch.has_ended.lock(), |has_ended| !*has_ended));
        self.journal().write(Record::Resume { thread });
    }

    fn open_latch(&self, routine: usize) {
        if let Some(latch) = &self.latches[routine] {
            *latch.has_ended.lock() = true;
            latch.changed.notify_all();
        }
    }
}
