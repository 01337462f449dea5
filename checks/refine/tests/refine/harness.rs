//! The checks themselves, tried on a small driver that can be given one flaw.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use tenure_explore::Limits;
use tenure_model::{Call, Code, Function, Rule, Semantics, Version};
use tenure_reference::*;
use tenure_refine::{Bounds, Cause, Check, Coverage, Failure, Loom, Schedule, Schedules, Shuttle};
use tenure_scenario::outcome::Ending;

const SHARED: &str = "opencl 3.0
    ctx = clCreateContext()
    retained: clRetainContext(ctx)
    thread other {
        clSetContextDestructorCallback(ctx, gone)
        clReleaseContext(ctx)
    }
    clReleaseContext(ctx)
    await gone";

const STUCK: &str = "opencl 3.0
    ctx = clCreateContext()
    clSetContextDestructorCallback(ctx, gone)
    thread other { clRetainContext(ctx) }
    clRetainContext(ctx)
    await gone";

const RANDOM: Schedules = Schedules::Random { seed: 1, executions: 200 };

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    RelaxedRelease,
    LostUpdate,
    Hangs,
    Panics,
    OutOfMemory,
}

struct Flawed<P: Primitives> {
    flaw: Flaw,
    count: P::AtomicU32,
    destructor: P::Cell<Option<Callback>>,
    lock: P::Mutex<()>,
}

/// Like a driver's hold on an object, it uses a primitive when it is dropped.
struct Hold<'a, P: Primitives>(&'a Flawed<P>);

impl<P: Primitives> Drop for Hold<'_, P> {
    fn drop(&mut self) {
        drop(self.0.lock.lock());
    }
}

impl<P: Primitives> Flawed<P> {
    fn with(flaw: Flaw) -> Arc<Self> {
        let (count, destructor, lock) = (AtomicU32::new(1), Cell::new(None), Mutex::new(()));
        Arc::new(Flawed { flaw, count, destructor, lock })
    }

    /// Gives the count before.
    fn release(&self) -> u32 {
        match self.flaw {
            Flaw::RelaxedRelease => self.count.fetch_sub(1, Relaxed),
            Flaw::LostUpdate => {
                let count = self.count.load(Acquire);
                self.count.store(count - 1, Release);
                count
            }
            Flaw::Hangs => {
                let _hold = Hold(self);
                drop(P::Condvar::new().wait_while::<()>(self.lock.lock(), |_| true));
                unreachable!("nothing wakes it")
            }
            Flaw::Panics => {
                let _hold = Hold(self);
                panic!("a named assertion")
            }
            Flaw::None | Flaw::OutOfMemory => self.count.fetch_sub(1, AcqRel),
        }
    }
}

impl<P: Primitives> Driver<P> for Flawed<P> {
    fn new() -> Arc<Self> {
        Flawed::with(Flaw::None)
    }

    fn call(self: &Arc<Self>, call: &Call<RawHandle>, notify: Option<Callback>) -> Returned {
        match call.function {
            Function::CreateContext if self.flaw == Flaw::OutOfMemory => {
                return Returned::code(Code::OUT_OF_HOST_MEMORY);
            }
            Function::CreateContext => return Returned::handle(1),
            Function::RetainContext => _ = self.count.fetch_add(1, Relaxed),
            Function::SetContextDestructorCallback => {
                self.destructor.with_mut(|slot| *slot = notify)
            }
            _ if self.release() > 1 => {}
            _ => self.destructor.with_mut(Option::take).iter().for_each(|gone| gone(1, None)),
        }
        Returned::SUCCESS
    }

    fn shut_down(&self) {}
}

type Checked = Result<Coverage, Box<Failure>>;

fn check(text: &str) -> Check {
    let check = Check::new(&tenure_scenario::parse(text).unwrap(), Semantics::new(Version::V3_0));
    check.comparing_outcomes(&Limits::default()).unwrap()
}

fn loom(text: &str, flaw: Flaw) -> Checked {
    check(text).loom(move || Flawed::<Loom>::with(flaw), Bounds::preemptions(3))
}

fn shuttle(text: &str, flaw: Flaw, schedules: Schedules) -> Checked {
    check(text).shuttle(move || Flawed::<Shuttle>::with(flaw), schedules)
}

fn executions_are_counted() {
    assert!(loom(SHARED, Flaw::None).unwrap().executions > 1);
    assert_eq!(shuttle(SHARED, Flaw::None, RANDOM).unwrap().executions, 200);
}

fn any_bytes_are_a_schedule() {
    for bytes in [vec![], vec![255; 1000], (0..9).collect()] {
        assert_eq!(shuttle(SHARED, Flaw::None, Schedules::Exactly(bytes)).unwrap().executions, 1);
    }
}

fn one_thread_has_one_schedule() {
    let pct = Schedules::Pct { seed: 1, depth: 3, executions: 9 };
    assert_eq!(shuttle("opencl 3.0\nclCreateContext()", Flaw::None, pct).unwrap().executions, 1);
}

fn recording_hides_no_relaxed_ordering_from_loom() {
    let cause = loom(SHARED, Flaw::RelaxedRelease).unwrap_err().cause;
    assert!(matches!(&cause, Cause::Panic(why) if why.contains("Causality violation")), "{cause}");
    shuttle(SHARED, Flaw::RelaxedRelease, RANDOM).unwrap();
}

fn the_printed_schedule_replays_a_failure() {
    let failure = shuttle(SHARED, Flaw::LostUpdate, RANDOM).unwrap_err();
    assert_eq!(failure.cause, Cause::Rule(Rule::from_name("destructor.eventually").unwrap()));
    assert!(matches!(&failure.schedule, Schedule::Shuttle(bytes) if bytes.iter().any(|&b| b > 0)));

    let printed = failure.to_string();
    let schedule = Schedules::from_hex(printed.rsplit('"').nth(1).unwrap()).unwrap();
    assert_eq!(shuttle(SHARED, Flaw::LostUpdate, schedule).unwrap_err().records, failure.records);
}

fn a_hang_is_judged_under_its_rule() {
    for checked in [loom(SHARED, Flaw::Hangs), shuttle(SHARED, Flaw::Hangs, RANDOM)] {
        let rule = Rule::from_name("call.returns").unwrap();
        assert_eq!(checked.unwrap_err().cause, Cause::Rule(rule));
    }
}

fn a_panic_is_reported_with_its_message() {
    for checked in [loom(SHARED, Flaw::Panics), shuttle(SHARED, Flaw::Panics, RANDOM)] {
        let cause = checked.unwrap_err().cause;
        assert!(matches!(&cause, Cause::Panic(why) if why.contains("named assertion")), "{cause}");
    }
}

fn an_outcome_outside_the_model_fails_although_the_judge_allows_it() {
    let failure = loom("opencl 3.0\nmade: clCreateContext()", Flaw::OutOfMemory).unwrap_err();
    assert!(matches!(failure.cause, Cause::Outcome(_)) && failure.findings.is_empty(), "{failure}");
}

fn the_applications_deadlock_is_an_outcome_for_shuttle_and_a_cut_for_loom() {
    let coverage = shuttle(STUCK, Flaw::None, RANDOM).unwrap();
    assert_eq!(coverage.executions, 200);
    assert!(coverage.outcomes.iter().all(|outcome| matches!(outcome.ending, Ending::Deadlock(_))));
    assert!(matches!(loom(STUCK, Flaw::None).unwrap_err().cause, Cause::Cut(_)));
}

fn a_search_that_is_cut_short_fails() {
    let mut bounds = Bounds::preemptions(3);
    bounds.max_executions = 1;
    let too_long = check(SHARED).loom(Flawed::<Loom>::new, bounds);
    let too_wide = loom("opencl 3.0\nrepeat 4 { thread idle {} }", Flaw::None);
    for checked in [too_long, too_wide] {
        assert!(matches!(checked.unwrap_err().cause, Cause::Cut(_)));
    }
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    trials![
        "harness";
        executions_are_counted,
        any_bytes_are_a_schedule,
        one_thread_has_one_schedule,
        recording_hides_no_relaxed_ordering_from_loom,
        the_printed_schedule_replays_a_failure,
        a_hang_is_judged_under_its_rule,
        a_panic_is_reported_with_its_message,
        an_outcome_outside_the_model_fails_although_the_judge_allows_it,
        the_applications_deadlock_is_an_outcome_for_shuttle_and_a_cut_for_loom,
        a_search_that_is_cut_short_fails,
    ]
}
