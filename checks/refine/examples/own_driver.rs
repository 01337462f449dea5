//! Checks a driver of one's own. This one has a single context, and needs only what the scenario
//! calls. With `Relaxed` in the place of `AcqRel`, loom reports the race on `destructors`.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use tenure_explore::Limits;
use tenure_model::{Call, Function, Semantics, Version};
use tenure_reference::{AtomicU32, Callback, Cell, Driver, Primitives, RawHandle, Returned};
use tenure_refine::{Bounds, Check, Loom, Schedules, Shuttle};

const SCENARIO: &str = "opencl 3.0
    ctx = clCreateContext()
    clRetainContext(ctx)
    thread other {
        clSetContextDestructorCallback(ctx, gone)
        clReleaseContext(ctx)
    }
    clReleaseContext(ctx)
    sometimes gone on main";

const CONTEXT: RawHandle = 1;

struct Tiny<P: Primitives> {
    count: P::AtomicU32,
    destructors: P::Cell<Vec<Callback>>,
}

impl<P: Primitives> Driver<P> for Tiny<P> {
    fn new() -> Arc<Self> {
        Arc::new(Tiny { count: AtomicU32::new(1), destructors: Cell::new(Vec::new()) })
    }

    fn call(self: &Arc<Self>, call: &Call<RawHandle>, notify: Option<Callback>) -> Returned {
        match call.function {
            Function::CreateContext => return Returned::handle(CONTEXT),
            Function::RetainContext => _ = self.count.fetch_add(1, Relaxed),
            Function::SetContextDestructorCallback => {
                self.destructors.with_mut(|stack| stack.extend(notify));
            }
            Function::ReleaseContext => {
                if self.count.fetch_sub(1, AcqRel) == 1 {
                    let stack = self.destructors.with_mut(std::mem::take);
                    stack.iter().rev().for_each(|destructor| destructor(CONTEXT, None));
                }
            }
            other => panic!("this driver has no {other}"),
        }
        Returned::SUCCESS
    }

    fn shut_down(&self) {}
}

fn main() {
    let scenario = tenure_scenario::parse(SCENARIO).unwrap();
    let check = Check::new(&scenario, Semantics::new(Version::V3_0));
    let check = check.comparing_outcomes(&Limits::default()).unwrap();

    let loom = check.loom(Tiny::<Loom>::new, Bounds::preemptions(3)).unwrap();
    let schedules = Schedules::Pct { seed: 1, depth: 3, executions: 100 };
    let shuttle = check.shuttle(Tiny::<Shuttle>::new, schedules).unwrap();

    assert_eq!(loom.outcomes, shuttle.outcomes);
    loom.outcomes.iter().for_each(|outcome| println!("{}", check.describe(outcome)));
}

#[test]
fn the_example_passes() {
    main();
}
