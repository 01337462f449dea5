//! Every schedule within a bound, with weak memory.

use crate::execution::{self, Execution, Tape};
use crate::{Loom, Schedule};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tenure_reference::{Driver, JoinHandle, Primitives};
use tenure_runner::{Embedded, Runner};
use tenure_scenario::Scenario;

/// The most steps in one execution. Only a thread that spins needs more.
const MAX_BRANCHES: usize = 20_000;

/// How far loom searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// How often one execution may switch away from a thread that could go on.
    pub preemptions: usize,
    /// A search that needs more executions than this fails.
    pub max_executions: usize,
}

impl Bounds {
    pub fn preemptions(preemptions: usize) -> Bounds {
        Bounds { preemptions, max_executions: 10_000_000 }
    }
}

pub(crate) fn search<D: Driver<Loom>>(
    scenario: Arc<Scenario>,
    new_driver: impl Fn() -> Arc<D> + Send + Sync + 'static,
    Bounds { preemptions, max_executions }: Bounds,
) -> impl Iterator<Item = Execution> {
    // loom reads these from the environment, and passes a search that reaches one of its limits.
    let mut builder = loom::model::Builder::new();
    (builder.max_duration, builder.max_permutations, builder.checkpoint_file) = (None, None, None);
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), MAX_BRANCHES);

    let (new_driver, executions) = (Arc::new(new_driver), AtomicUsize::new(0));
    let execute = move || {
        // Only now is the previous execution over: the driver's threads may outlast its `main`.
        if !execution::deliver(None) {
            std::panic::resume_unwind(Box::new("no more executions are wanted"));
        }
        let tape = Tape::begin(Schedule::Loom { preemptions }, || {});
        if executions.fetch_add(1, Ordering::Relaxed) == max_executions {
            execution::cut(format!("loom has more than {max_executions} executions to run"));
        }
        let (scenario, new_driver) = (scenario.clone(), new_driver.clone());
        Loom::begin_execution();
        // The stack of loom's first thread is too small for a driver.
        JoinHandle::join(Loom::spawn(move || {
            let driver = new_driver();
            let runner = Runner::<Loom>::new(scenario, Embedded::new(driver.clone()), tape.clone());
            runner.run();
            driver.shut_down();
            tape.end();
        }));
    };
    execution::collect(move || {
        builder.check(execute);
        execution::deliver(None);
    })
}
