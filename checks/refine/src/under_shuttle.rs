//! Chosen schedules, for any number of threads.

use crate::execution::{self, Execution, Tape};
use crate::primitives::STACK_BYTES;
use crate::{Schedule, Shuttle};
use shuttle::scheduler::{self, PctScheduler, Scheduler, Task, TaskId};
use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};
use tenure_reference::{Driver, Primitives};
use tenure_runner::{Embedded, Runner};
use tenure_scenario::Scenario;

/// Which schedules shuttle runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedules {
    /// Random priorities that change at `depth - 1` random points: good at rare orders.
    Pct { seed: u64, depth: usize, executions: usize },
    /// A random thread at every step.
    Random { seed: u64, executions: usize },
    /// One execution. Wherever several threads can move, the next byte picks one.
    ///
    /// Any bytes will do. Zero keeps the running thread, and so does running out of bytes.
    Exactly(Vec<u8>),
}

impl Schedules {
    /// The schedule that a [`Failure`](crate::Failure) prints.
    pub fn from_hex(text: &str) -> Option<Schedules> {
        hex::decode(text).ok().map(Schedules::Exactly)
    }
}

// shuttle's threads and its scheduler all run on one thread of the operating system.
thread_local! {
    static TAPE: RefCell<Option<Arc<Tape>>> = const { RefCell::new(None) };
    static IS_OVER: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn search<D: Driver<Shuttle>>(
    scenario: Arc<Scenario>,
    new_driver: impl Fn() -> Arc<D> + Send + Sync + 'static,
    schedules: Schedules,
) -> impl Iterator<Item = Execution> {
    let mut config = shuttle::Config::new();
    config.stack_size = STACK_BYTES;
    config.failure_persistence = shuttle::FailurePersistence::None;
    // It warns that it treats every atomic as sequentially consistent.
    config.silence_warnings = true;
    let new_driver = Arc::new(new_driver);
    execution::collect(move || {
        let runner = shuttle::Runner::new(Director::new(schedules), config);
        runner.run(move || supervise(scenario.clone(), new_driver.clone()));
    })
}

/// The first thread of an execution. It moves only when no other can, so it sees a deadlock or a
/// lost wake-up before shuttle does, and before `shut_down` can make up for it.
fn supervise<D: Driver<Shuttle>>(
    scenario: Arc<Scenario>,
    new_driver: Arc<impl Fn() -> Arc<D> + Send + Sync + 'static>,
) {
    let tape = TAPE.with_borrow(Option::clone).expect("an execution has begun");
    let parts = Arc::new(OnceLock::new());
    let (recorder, made) = (tape.clone(), parts.clone());
    run_until_still(move || {
        let driver = new_driver();
        let runner = Runner::<Shuttle>::new(scenario, Embedded::new(driver.clone()), recorder);
        made.get_or_init(|| (driver, runner)).1.run();
    });
    if tape.end() {
        run_until_still(move || parts.get().expect("the scenario has run").0.shut_down());
    }
    IS_OVER.set(true);
    Shuttle::pause();
}

fn run_until_still(body: impl FnOnce() + Send + 'static) {
    Shuttle::spawn(body);
    Shuttle::pause();
}

/// Keeps the supervisor for last, leaves the other choices to a strategy, and notes them down.
struct Director {
    strategy: Strategy,
    executions_left: usize,
    /// An execution with no choice in it is the only one that there is.
    may_vary: bool,
}

enum Strategy {
    Pct(Box<PctScheduler>),
    Random(fastrand::Rng),
    Follow(std::vec::IntoIter<u8>),
}

impl Director {
    fn new(schedules: Schedules) -> Director {
        let (strategy, executions_left) = match schedules {
            Schedules::Pct { seed, depth, executions } => {
                let pct = PctScheduler::new_from_seed(seed, depth, executions);
                (Strategy::Pct(Box::new(pct)), executions)
            }
            Schedules::Random { seed, executions } => {
                (Strategy::Random(fastrand::Rng::with_seed(seed)), executions)
            }
            Schedules::Exactly(choices) => (Strategy::Follow(choices.into_iter()), 1),
        };
        Director { strategy, executions_left, may_vary: true }
    }
}

impl Scheduler for Director {
    fn new_execution(&mut self) -> Option<scheduler::Schedule> {
        if !execution::deliver(None) || !std::mem::take(&mut self.may_vary) {
            return None;
        }
        self.executions_left = self.executions_left.checked_sub(1)?;
        if let Strategy::Pct(pct) = &mut self.strategy {
            pct.new_execution()?;
        }
        IS_OVER.set(false);
        TAPE.set(Some(Tape::begin(Schedule::Shuttle(Vec::new()), Shuttle::pause)));
        Some(scheduler::Schedule::new(0))
    }

    fn next_task(
        &mut self,
        runnable: &[&Task],
        current: Option<TaskId>,
        is_yielding: bool,
    ) -> Option<TaskId> {
        let supervisor = TaskId::from(0);
        let mut tasks: Vec<&Task> =
            runnable.iter().copied().filter(|task| task.id() != supervisor).collect();
        tasks.sort_by_key(|task| Some(task.id()) != current);
        match tasks[..] {
            _ if IS_OVER.get() => return None,
            [] => return Some(supervisor),
            [only] => return Some(only.id()),
            _ => self.may_vary = true,
        }
        let choice = match &mut self.strategy {
            Strategy::Random(random) => random.usize(..tasks.len()),
            Strategy::Pct(pct) => {
                let chosen = pct.next_task(&tasks, current, is_yielding)?;
                tasks.iter().position(|task| task.id() == chosen)?
            }
            Strategy::Follow(choices) => usize::from(choices.next().unwrap_or(0)) % tasks.len(),
        };
        let Ok(byte) = u8::try_from(choice) else {
            execution::cut("more threads can move than a byte can pick from".to_owned())
        };
        TAPE.with_borrow(|tape| tape.iter().for_each(|tape| tape.note_choice(byte)));
        Some(tasks[choice].id())
    }

    /// The primitives offer no random numbers, so nothing asks for one.
    fn next_u64(&mut self) -> u64 {
        0
    }
}
