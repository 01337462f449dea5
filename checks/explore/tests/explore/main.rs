//! The explorer's own work: quantifiers, readings, limits, witnesses and walks.

mod operations;

use std::collections::BTreeSet;
use tenure_explore::ClaimStatus::{Disputed, Holds, Refuted, Unknown};
use tenure_explore::*;
use tenure_model::{Reading, Rule, State, Step};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::{Ending, Watch};

const RACE: &str = "opencl 1.2
    ctx = clCreateContext()
    buf = clCreateBuffer(ctx)
    clSetMemObjectDestructorCallback(buf, gone)
    released: clReleaseMemObject(buf)
    clReleaseContext(ctx)
";

const IDLE_COUNT: &str = "opencl 1.2
    ctx = clCreateContext()
    count: clGetContextInfo(ctx, CL_CONTEXT_REFERENCE_COUNT)
    clReleaseContext(ctx)
";

fn parse(program: &str, claims: &str) -> (Scenario, Watch) {
    let scenario = tenure_scenario::parse(&format!("{program}\n{claims}")).unwrap();
    let watch = Watch::new(&scenario, &[]);
    (scenario, watch)
}

fn check_within(program: &str, claims: &str, limits: Limits) -> Exploration {
    let (scenario, watch) = parse(program, claims);
    explore(&scenario, &scenario.semantics(), &watch, &limits)
}

fn check(program: &str, claims: &str) -> Exploration {
    let exploration = check_within(program, claims, Limits::default());
    assert_eq!(exploration.cut, None);
    exploration
}

fn statuses(exploration: &Exploration) -> Vec<ClaimStatus> {
    exploration.claims.iter().map(|claim| claim.status).collect()
}

fn reading(name: &str) -> Reading {
    Reading::from_name(name).unwrap()
}

/// Threads that each retain and release one context.
fn crowd(threads: usize) -> String {
    let thread = |n| format!("thread t{n} {{\nclRetainContext(ctx)\nclReleaseContext(ctx)\n}}\n");
    format!("opencl 1.2\nctx = clCreateContext()\n{}", (0..threads).map(thread).collect::<String>())
}

#[test]
fn each_quantifier_can_hold_and_can_be_refuted() {
    let claims = "always gone runs\nsometimes released before gone\nnever leak
        always released before gone\nsometimes deadlock\nnever gone on main";
    let found = check(RACE, claims);
    assert_eq!(statuses(&found), [Holds, Holds, Holds, Refuted, Refuted, Refuted]);
    let has_witness: Vec<_> = found.claims.iter().map(|claim| claim.witness.is_some()).collect();
    assert_eq!(has_witness, [false, true, false, true, false, true]);
}

#[test]
fn the_state_count_is_pinned() {
    // The start, one state after each of two calls, and one after main's exit.
    let program = "opencl 1.2\nctx = clCreateContext()\nclReleaseContext(ctx)";
    assert_eq!(check(program, "").states, 4);

    // Unreduced, each call has three steps.
    let (scenario, watch) = parse(program, "");
    let full = explore_unreduced(&scenario, &scenario.semantics(), &watch, &Limits::default());
    assert_eq!(full.states, 8);
}

#[test]
fn a_claim_that_needs_a_reading_is_disputed_and_names_it() {
    let claims = "always count answers 1
        always count answers 1 under idle-count-is-exact
        always count answers 1 under count-may-exceed
        always count answers at least 1";
    let found = check(IDLE_COUNT, claims);
    assert_eq!(statuses(&found), [Disputed, Holds, Refuted, Holds]);
    assert_eq!(found.claims[0].needs, [reading("idle-count-is-exact")]);

    let needs: Vec<_> =
        found.outcomes.iter().map(|allowed| (allowed.disputed, allowed.readings.clone())).collect();
    assert_eq!(needs, [(false, vec![]), (true, vec![reading("count-may-exceed")])]);
}

#[test]
fn a_claim_keeps_its_own_reading_against_the_users() {
    let claims = "always count answers 1\nalways count answers 1 under idle-count-is-exact";
    let (scenario, watch) = parse(IDLE_COUNT, claims);
    let lenient = scenario.semantics().with_readings(&[reading("count-may-exceed")]);
    let found = explore(&scenario, &lenient, &watch, &Limits::default());
    assert_eq!(statuses(&found), [Refuted, Holds]);
    assert!(found.outcomes.iter().all(|outcome| !outcome.disputed));
}

#[test]
fn only_a_true_and_positive_claim_announces_a_fault() {
    let program =
        "opencl 1.2\nctx = clCreateContext()\nclReleaseContext(ctx)\nclReleaseContext(ctx)";
    for (claims, claimed) in [
        ("", false),
        ("always misuse", true),
        ("sometimes misuse handle.double-release", true),
        ("never misuse", false),
        ("always not leak", false),
        ("always misuse and leak", false),
    ] {
        let faults = check(program, claims).faults;
        let faults: Vec<_> =
            faults.iter().map(|fault| (fault.breach.rule, fault.claimed)).collect();
        assert_eq!(faults, [(Rule::DoubleRelease, claimed)], "{claims}");
    }
}

#[test]
fn a_disputed_misuse_does_not_excuse_a_later_fault() {
    let program = "opencl 1.2
        ctx = clCreateContext()
        buf = clCreateBuffer(ctx)
        clReleaseContext(ctx)
        again = clGetMemObjectInfo(buf, CL_MEM_CONTEXT)
        clGetContextInfo(again, CL_CONTEXT_REFERENCE_COUNT)";
    let faults = check(program, "").faults;
    let faults: Vec<_> = faults.iter().map(|fault| (fault.breach.rule, fault.disputed)).collect();
    assert_eq!(faults, [(Rule::RecoveredByQuery, true), (Rule::LeakedReference, false)]);
}

#[test]
fn a_deadlock_names_the_statement_that_waits() {
    let program = "opencl 1.2
        ctx = clCreateContext()
        gate = clCreateUserEvent(ctx)
        clSetEventCallback(gate, CL_COMPLETE, opened)
        await opened";
    let [fault] = &check(program, "").faults[..] else { panic!("expected one fault") };
    assert_eq!(fault.breach.rule, Rule::UserEventNeverSet);
    assert!(matches!(fault.witness.outcome.ending, Ending::Deadlock(_)));
    assert_eq!(fault.witness.blocked.iter().map(|wait| wait.line).collect::<Vec<_>>(), [Some(5)]);
}

#[test]
fn a_witness_leaves_out_what_need_not_happen() {
    let program = format!("{}clReleaseContext(ctx)\nclReleaseContext(ctx)", crowd(2));
    let faults = check(&program, "").faults;
    let fault = faults.iter().find(|fault| fault.breach.rule == Rule::UseAfterRelease);
    let is_call = |one: &&Move| matches!(one.deed, Deed::Model(Step::Enter(..)));
    // The creation, a release, and the call that comes too late.
    assert_eq!(fault.unwrap().witness.moves().iter().filter(is_call).count(), 3);
}

#[test]
fn a_witness_is_a_run_of_the_model() {
    let (scenario, watch) = parse(RACE, "sometimes gone on main\nsometimes released before gone");
    let found = explore(&scenario, &scenario.semantics(), &watch, &Limits::default());
    assert!(found.outcomes.len() > 2);
    for Allowed { witness, .. } in &found.outcomes {
        let (mut state, semantics) = (State::default(), scenario.semantics());
        for one in witness.moves() {
            if let Deed::Model(step) = &one.deed {
                assert_eq!(state.step(&semantics, step).breaches, []);
            }
        }
        assert_eq!((state.activities().count(), state.obligations(&semantics)), (0, vec![]));
    }
}

#[test]
fn nothing_passes_by_running_out_of_states() {
    let limits = Limits { max_states: 50, ..Limits::default() };
    let found = check_within(&crowd(6), "never misuse\nalways leak\nsometimes deadlock", limits);
    assert_eq!((&found.cut, found.states), (&Some(Cut::States(50)), 50));
    assert_eq!(statuses(&found), [Unknown; 3]);
}

#[test]
fn nothing_passes_by_running_out_of_memory() {
    let limits = Limits { max_memory: 1 << 20, ..Limits::default() };
    let found = check_within(&crowd(20), "never misuse", limits);
    assert_eq!(found.cut, Some(Cut::Memory(1 << 20)));
    assert_eq!(statuses(&found), [Unknown]);
}

#[test]
fn a_limit_that_is_just_enough_cuts_nothing() {
    let claims = "always count answers 1";
    let states = check(IDLE_COUNT, claims).states;
    let within =
        |max_states| check_within(IDLE_COUNT, claims, Limits { max_states, ..Limits::default() });
    assert_eq!(within(states).cut, None);
    // By now a run with another count has been seen, but only one reading allows it.
    assert_eq!(statuses(&within(states - 1)), [Unknown]);
}

#[test]
fn a_cut_search_keeps_the_counterexample_that_it_has_found() {
    let program = format!("{}clReleaseContext(GARBAGE)", crowd(10));
    let found =
        check_within(&program, "never misuse", Limits { max_states: 200, ..Limits::default() });
    assert!(found.cut.is_some());
    assert_eq!(statuses(&found), [Refuted]);
}

#[test]
fn walks_repeat_by_seed_and_reach_every_outcome() {
    let (scenario, watch) = parse(RACE, "sometimes gone on main\nsometimes released before gone");
    let semantics = scenario.semantics();
    let run = |seed| walk(&scenario, &semantics, &watch, seed).unwrap();
    assert_eq!(run(7).moves(), run(7).moves());

    let walked: BTreeSet<_> = (0..300).map(|seed| run(seed).outcome).collect();
    let explored = explore(&scenario, &semantics, &watch, &Limits::default()).outcomes;
    assert_eq!(walked, explored.into_iter().map(|allowed| allowed.outcome).collect());
}

#[test]
fn reductions_keep_the_outcomes_and_drop_most_states() {
    let program = "opencl 1.2
        ctx = clCreateContext()
        queue = clCreateCommandQueue(ctx)
        repeat 3 {
            marker = clEnqueueMarkerWithWaitList(queue)
            clSetEventCallback(marker, CL_COMPLETE, done)
            clReleaseEvent(marker)
        }
        await done[2]
        clReleaseCommandQueue(queue)
        clReleaseContext(ctx)";
    let (scenario, watch) = parse(program, "sometimes deadlock\nsometimes done[3] runs");
    let [reduced, full] = [explore, explore_unreduced]
        .map(|search| search(&scenario, &scenario.semantics(), &watch, &Limits::default()));
    let outcomes = |found: &Exploration| {
        found.outcomes.iter().map(|allowed| allowed.outcome.clone()).collect::<Vec<_>>()
    };
    assert_eq!(full.cut, None);
    assert_eq!(outcomes(&reduced), outcomes(&full));
    assert!(reduced.states * 10 < full.states, "{} of {}", reduced.states, full.states);
}

fn tabled(program: &str, claims: &str, explorer: Explorer) -> Exploration {
    let (scenario, watch) = parse(program, claims);
    explorer.with_method(Method::Tabled).explore(&scenario, &scenario.semantics(), &watch)
}

#[test]
fn the_number_of_threads_changes_no_count() {
    for (reduces, threads) in [(true, 12), (false, 5)] {
        let [one, four] = [1, 4].map(|jobs| {
            let explorer = Explorer::new(Limits::default()).reducing(reduces);
            tabled(&crowd(threads), "", explorer.with_jobs(jobs.try_into().unwrap())).states
        });
        assert_eq!(one, four);
    }
}

#[test]
fn a_tabled_search_keeps_to_its_limits() {
    let within = |limits| tabled(&crowd(20), "never misuse", Explorer::new(limits).reducing(false));
    let found = within(Limits { max_states: 30_000, ..Limits::default() });
    assert_eq!((&found.cut, statuses(&found)), (&Some(Cut::States(30_000)), vec![Unknown]));
    assert!((1..=30_000).contains(&found.states), "{}", found.states);
}

#[test]
fn an_interrupted_search_decides_nothing() {
    let interrupt = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let monitor = Monitor::interrupted_by(interrupt.clone());
    let explorer = Explorer::new(Limits::default()).reducing(false).with_monitor(&monitor);
    let found = std::thread::scope(|scope| {
        let search = scope.spawn(|| tabled(&crowd(20), "never misuse", explorer));
        while monitor.visits() < 10_000 && !search.is_finished() {
            std::thread::yield_now();
        }
        interrupt.store(true, std::sync::atomic::Ordering::Relaxed);
        search.join().unwrap()
    });
    assert_eq!((&found.cut, statuses(&found)), (&Some(Cut::Interrupted), vec![Unknown]));
    assert!(found.states > 0);
}

#[test]
fn a_tabled_witness_of_misuse_has_only_its_causes() {
    let busy = "thread busy { other = clCreateContext(); clReleaseContext(other) }";
    let program = format!("{}{busy}\nclReleaseContext(ctx)\nclReleaseContext(ctx)", crowd(0));
    let [fault] =
        &tabled(&program, "", Explorer::new(Limits::default()).reducing(false)).faults[..]
    else {
        panic!()
    };
    let is_call = |one: &&Move| matches!(one.deed, Deed::Model(Step::Enter(..)));
    assert_eq!(fault.witness.moves().iter().filter(is_call).count(), 3);
    assert!(!fault.witness.is_shortest());
}

#[test]
fn racing_senders_give_every_interleaving_of_their_messages() {
    let program = "libfabric rdm
        a = fi_endpoint(); b = fi_endpoint(); c = fi_endpoint()
        repeat 6 { r = fi_recv(a) }
        thread t { repeat 3 { fi_send(b, to: a) } }
        repeat 3 { fi_send(c, to: a) }
        repeat 6 { await r }";
    let found = tabled(program, "", Explorer::new(Limits::default()));
    assert_eq!((&found.cut, found.outcomes.len()), (&None, 20));
}

#[test]
fn the_benchmarks_scenarios_end_in_few_states_and_their_claims_hold() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/benches/explore/scenarios");
    let paths: Vec<_> =
        std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 20);
    for path in paths {
        let (scenario, watch) = parse(&std::fs::read_to_string(&path).unwrap(), "");
        let limits = Limits { max_states: 20_000, ..Limits::default() };
        let found = explore(&scenario, &scenario.semantics(), &watch, &limits);
        assert_eq!(found.cut, None, "{path:?}");
        assert!(!statuses(&found).contains(&Refuted), "{path:?}");
    }
}

#[test]
fn parts_that_share_nothing_cost_their_sum() {
    let states = |parts: usize| {
        let program = format!(
            "opencl 1.2; ctx = clCreateContext()
            repeat {parts} {{
                queue = clCreateCommandQueue(ctx); buf = clCreateBuffer(ctx)
                thread writer {{ clEnqueueWriteBuffer(queue, buf); clFinish(queue) }}
                thread reader {{ clEnqueueReadBuffer(queue, buf, blocking: true) }}
            }}"
        );
        tabled(&program, "", Explorer::new(Limits::default())).states
    };
    let (few, many) = (states(4), states(12));
    assert!(many < 4 * few, "{few} and {many} states");
}

#[test]
fn like_threads_with_their_own_objects_count_once() {
    let states = |second: &str| {
        let body = "up = clEnqueueWriteBuffer(queue, buf); clEnqueueWriteBuffer(queue, buf); clReleaseEvent(up)";
        let program = format!(
            "opencl 1.2; ctx = clCreateContext(); queue = clCreateCommandQueue(ctx)
            repeat 6 {{ buf = clCreateBuffer(ctx); thread worker {{ {body}; clFlush(queue) }} }}
            {second}"
        );
        let (scenario, watch) = parse(&program, "");
        let explorer = Explorer::new(Limits::default()).with_method(Method::Direct);
        explorer.explore(&scenario, &scenario.semantics(), &watch).states
    };
    let alike = states("repeat 6 { join worker } \n repeat 6 { clReleaseMemObject(buf) }");
    // Main can tell which worker has finished first.
    let told_apart = states("repeat 6 { join worker; clReleaseMemObject(buf) }");
    assert!(alike < 40 && told_apart > 500, "{alike} and {told_apart} states");
}
