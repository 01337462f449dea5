//! Runs become outcomes, and claims are evaluated on those.

use crate::{after_set_up, parsed};
use tenure_model::{Answer, Code, Handle, Id, Reply, Rule};
use tenure_scenario::outcome::{Ending, Outcome, Watch};
use tenure_scenario::{Fact, Host, Scenario, Subject, parse_observation};

const PROGRAM: &str = "write = clEnqueueWriteBuffer(queue, buf)
    clSetEventCallback(write, CL_COMPLETE, done)
    finished: clFinish(queue)
    count: clGetMemObjectInfo(buf, CL_MEM_REFERENCE_COUNT)
    owner = clGetMemObjectInfo(buf, CL_MEM_CONTEXT)
    clRetainMemObject(buf)";
const WRITE: u64 = 3;
const FINISHED: usize = 5;
const COUNT: usize = 6;
const OWNER: usize = 7;
const DONE: usize = 1;

#[derive(Clone, Copy)]
enum Event {
    Finish(Code),
    Done(Host, i32),
    Answered(usize, Answer),
    Instant(Subject),
}
use Event::{Answered, Done, Finish, Instant};

const FINISH: Event = Finish(Code::SUCCESS);
const CALL_BACK: Event = Done(Host::Driver, 0);

fn count(number: i32) -> Event {
    Answered(COUNT, Answer::Number(number))
}

fn watching(claims: &str) -> (Scenario, Watch) {
    let scenario = parsed(&after_set_up(&format!("{PROGRAM}\n{claims}")));
    let watch = Watch::new(&scenario, &[]);
    (scenario, watch)
}

fn run(watch: &Watch, events: &[Event]) -> Outcome {
    let mut notes = watch.notes();
    for &event in events {
        match event {
            Finish(code) => {
                watch.began(&mut notes, Subject::Call(FINISHED));
                watch.replied(&mut notes, FINISHED, Reply::code(code));
            }
            Done(host, status) => {
                watch.called_back(&mut notes, DONE, host, Some(status));
                watch.ended(&mut notes, Subject::Routine(DONE));
            }
            Answered(site, answer) => watch.replied(&mut notes, site, Reply::success(answer)),
            Instant(subject) => {
                watch.began(&mut notes, subject);
                watch.ended(&mut notes, subject);
            }
        }
    }
    Outcome { notes, ending: Ending::Clean }
}

fn truth(facts: &str, events: &[Event], ending: Ending) -> Option<bool> {
    let (scenario, watch) = watching(&format!("always {facts}"));
    watch.holds(&scenario.claims[0], &Outcome { ending, ..run(&watch, events) })
}

#[test]
fn each_fact_is_true_of_one_run_and_false_of_another() {
    let (queue, main) = (Done(Host::Queue(Id::nth(1)), 0), Done(Host::Thread(0), 0));
    let failed = |status| Done(Host::Driver, status);
    let refused = Finish(Code::OUT_OF_RESOURCES);
    let owner = |handle| Answered(OWNER, Answer::Handle(handle));
    let end = Instant(Subject::End(Id::nth(WRITE)));
    let cases: &[(&str, &[Event], &[Event])] = &[
        ("done runs", &[CALL_BACK], &[FINISH]),
        ("finished before done", &[FINISH, CALL_BACK], &[CALL_BACK, FINISH]),
        ("end of write before done", &[end, CALL_BACK], &[CALL_BACK, end]),
        ("done repeats", &[CALL_BACK, CALL_BACK], &[CALL_BACK]),
        ("done on main", &[main], &[CALL_BACK]),
        ("done on queue", &[queue], &[CALL_BACK]),
        ("done on driver", &[queue], &[main]),
        ("done on driver and done on queue", &[queue], &[CALL_BACK]),
        ("finished returns CL_SUCCESS", &[FINISH], &[refused]),
        ("finished returns error", &[refused], &[FINISH]),
        ("done gets -7", &[failed(-7)], &[failed(-8)]),
        ("done gets error", &[failed(-8)], &[CALL_BACK]),
        ("count answers 5", &[count(5)], &[count(6)]),
        ("count answers at least 9", &[count(500)], &[count(8)]),
        ("owner answers ctx", &[owner(Handle::Of(Id::nth(0)))], &[owner(Handle::Null)]),
        ("finished runs and not done runs", &[FINISH], &[FINISH, CALL_BACK]),
    ];
    for &(fact, for_it, against_it) in cases {
        assert_eq!(truth(fact, for_it, Ending::Clean), Some(true), "{fact}");
        assert_eq!(truth(fact, against_it, Ending::Clean), Some(false), "{fact}");
        assert_eq!(truth(fact, &[], Ending::Clean), Some(false), "{fact}, with no subject");
    }
}

#[test]
fn overlapping_subjects_are_in_neither_order() {
    let (scenario, watch) = watching("never finished before done\nnever done before finished");
    let mut notes = watch.notes();
    watch.began(&mut notes, Subject::Call(FINISHED));
    watch.called_back(&mut notes, DONE, Host::Thread(0), Some(0));
    watch.ended(&mut notes, Subject::Routine(DONE));
    watch.replied(&mut notes, FINISHED, Reply::code(Code::SUCCESS));
    let outcome = Outcome { notes, ending: Ending::Clean };
    assert!(scenario.claims.iter().all(|claim| watch.holds(claim, &outcome) == Some(false)));
}

#[test]
fn endings_decide_leaks_deadlocks_and_misuse() {
    let leak = || Ending::Leak([Rule::LeakedReference].into());
    assert_eq!(truth("leak and misuse leak.reference", &[], leak()), Some(true));
    for fact in ["misuse", "deadlock", "misuse leak.svm"] {
        assert_eq!(truth(fact, &[], leak()), Some(false), "{fact}");
    }
    assert_eq!(truth("misuse", &[], Ending::Misuse([Rule::DoubleRelease].into())), Some(true));
    assert_eq!(truth("deadlock", &[], Ending::Deadlock([Rule::FlushMissing].into())), Some(true));
}

#[test]
fn crash_is_still_free_as_a_name() {
    let scenario = parsed(&after_set_up("crash: clFinish(queue)\nalways crash runs and not crash"));
    let facts = Vec::from_iter(scenario.claims[0].conjuncts.iter().map(|conjunct| conjunct.fact));
    assert!(matches!(facts[..], [Fact::Runs(_), Fact::Crash]), "{facts:?}");
}

#[test]
fn an_implementation_defined_ending_leaves_only_undecided_facts_unknown() {
    let truth = |facts| truth(facts, &[FINISH], Ending::ImplementationDefined);
    assert_eq!(truth("done runs"), None);
    assert_eq!(truth("not finished before done"), None);
    assert_eq!(truth("finished runs"), Some(true));
    assert_eq!(truth("done runs and done before finished"), Some(false));
}

#[test]
fn any_value_from_a_driver_matches_the_outcome_of_a_sample() {
    let (_, watch) = watching("sometimes count answers 1 and done gets -1");
    assert_eq!(watch.samples(), [0, 1, 2, 3, -1, -2], "two references, and one more");
    let real = run(&watch, &[count(40), Done(Host::Driver, -9999)]);
    assert_eq!(real, run(&watch, &[count(3), Done(Host::Driver, -2)]));
    assert_eq!(watch.describe(&real), "count answers 3 or more, done gets another error");
}

#[test]
fn without_claims_the_labelled_results_are_watched() {
    let (_, watch) = watching("");
    let ending = Ending::Leak([Rule::LeakedReference].into());
    let outcome = Outcome { ending, ..run(&watch, &[FINISH, CALL_BACK, count(1)]) };
    assert_eq!(
        watch.describe(&outcome),
        "finished returns CL_SUCCESS, count answers 1, leak (leak.reference)"
    );
    assert!(watch.sees(Subject::Call(COUNT)));
    assert!(!watch.sees(Subject::Call(OWNER)) && !watch.sees_thread_of(DONE));
}

#[test]
fn different_orders_read_differently() {
    let (_, watch) = watching("sometimes finished before done");
    let runs: [&[Event]; 4] = [&[FINISH, CALL_BACK], &[CALL_BACK, FINISH], &[FINISH], &[]];
    assert_eq!(
        runs.map(|events| watch.describe(&run(&watch, events))),
        [
            "finished before done",
            "finished not before done",
            "finished returns but done does not run",
            "finished does not return and done does not run"
        ]
    );
}

#[test]
fn what_did_not_happen_is_said_once_and_in_plain_words() {
    let (_, watch) = watching("sometimes deletion of buf runs and done on main and done gets -1");
    assert_eq!(watch.describe(&run(&watch, &[])), "buf is never deleted, done does not run");
    let deleted = run(&watch, &[Instant(Subject::Deletion(Id::nth(2)))]);
    assert_eq!(watch.describe(&deleted), "buf is deleted, done does not run");
}

#[test]
fn observations_add_to_what_is_watched() {
    let (scenario, _) = watching("never deadlock");
    let extra = ["done", "finished before done"].map(|o| parse_observation(&scenario, o).unwrap());
    let watch = Watch::new(&scenario, &extra);
    assert!(watch.sees_thread_of(DONE));
    assert_eq!(
        watch.describe(&run(&watch, &[FINISH, CALL_BACK])),
        "done on driver, done gets CL_COMPLETE, finished before done"
    );
    let mistake = parse_observation(&scenario, "finshed").unwrap_err();
    assert_eq!(mistake.help.as_deref(), Some("did you mean `finished`?"));
}

#[test]
fn visible_outcomes_drop_what_a_trace_cannot_show() {
    let (scenario, watch) = watching("always deletion of buf runs\nalways done runs");
    let modelled = run(&watch, &[Instant(Subject::Deletion(Id::nth(2))), CALL_BACK]);
    let traced = run(&watch, &[CALL_BACK]);
    assert_ne!(modelled, traced);
    let visible = watch.visible(&traced);
    assert_eq!(watch.visible(&modelled), visible);
    assert_eq!(watch.describe(&visible), "done runs");
    assert_eq!(watch.holds(&scenario.claims[0], &visible), None);
}
