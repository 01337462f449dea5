//! What correct text turns into.

use crate::{DESTRUCTORS, EVERYTHING, FINISH, after_set_up, parsed};
use tenure_model::{Code, Function, Id, Kind, Param, Profile, Value, Version};
use tenure_scenario::{Action, Expected, Fact, Host, Operand, Quantifier, Role};
use tenure_scenario::{Scenario, Site, Subject};

fn site<'a>(scenario: &'a Scenario, start: &str) -> &'a Site {
    scenario.sites.iter().find(|site| site.text.starts_with(start)).expect(start)
}

fn facts(scenario: &Scenario) -> Vec<(Quantifier, Fact)> {
    scenario.claims.iter().map(|claim| (claim.quantifier, claim.conjuncts[0].fact)).collect()
}

#[test]
fn callbacks_without_blocks_get_empty_routines() {
    let scenario = parsed(DESTRUCTORS);
    assert_eq!(scenario.version, Version::V1_1);
    let routines: Vec<_> =
        scenario.routines.iter().map(|r| (r.name.as_str(), r.role, r.body.len())).collect();
    let registered = |site| Role::Callback { site };
    assert_eq!(
        routines,
        [("main", Role::Main, 6), ("first", registered(2), 0), ("second", registered(3), 0)]
    );
    let [first, second] = [1, 2].map(Subject::Routine);
    assert_eq!(
        facts(&scenario),
        [
            (Quantifier::Always, Fact::Runs(first)),
            (Quantifier::Always, Fact::Before(second, first))
        ]
    );
}

#[test]
fn threads_callbacks_and_claims_refer_to_each_other() {
    let scenario = parsed(FINISH);
    let (done, opener, opened, finished) = (1, 2, 6, 7);
    let main: Vec<Action> = scenario.routines[0].body.iter().map(|s| s.action).collect();
    assert_eq!(main[6..9], [Action::Spawn(opener), Action::Call(finished), Action::Join(opener)]);
    assert_eq!(scenario.sites[opened].routine, opener);
    assert_eq!(site(&scenario, "clReleaseEvent(write)").routine, done);
    assert_eq!(
        facts(&scenario),
        [
            (Quantifier::Always, Fact::Returns(opened, Expected::Code(Code::SUCCESS))),
            (Quantifier::Sometimes, Fact::Before(Subject::Call(finished), Subject::Routine(done))),
            (Quantifier::Sometimes, Fact::On(done, Host::Thread(opener))),
            (Quantifier::Never, Fact::Deadlock),
        ]
    );

    let write = &scenario.sites[4];
    assert_eq!((write.call.id, write.call.function), (Id::nth(4), Function::EnqueueWriteBuffer));
    assert_eq!(write.call.handles(Param::After), [Operand::Variable(3)]);
    assert!(write.call.flag(Param::WantEvent) && !write.call.flag(Param::Blocking));
    assert_eq!((write.result, write.event, write.line), (None, Some(4), 8));
    assert_eq!(FINISH[write.span.clone()], write.text);
}

#[test]
fn header_lines_select_the_semantics() {
    let semantics = parsed(EVERYTHING).semantics();
    assert_eq!(semantics.profiles(), [Profile::AmdQueueThread, Profile::CheckedHandles]);
    assert_eq!(semantics.readings()[0].name(), "queries-revive");
}

#[test]
fn each_turn_of_a_repeat_has_its_own_names() {
    let scenario = parsed(EVERYTHING);
    let callback = site(&scenario, "clSetEventCallback(run[2], CL_RUNNING, started[2])").callback;
    assert_eq!(Some(site(&scenario, "clReleaseEvent(run[2])").routine), callback);
    let worker = site(&scenario, "held[2][1]: clRetainMemObject(buf)").routine;
    assert_eq!(scenario.routines[worker].name, "worker[2]");
    assert!(scenario.routines[0].body.iter().any(|s| s.action == Action::Join(worker)));
}

#[test]
fn a_kernels_parameters_come_from_its_arguments_unless_written() {
    let scenario = parsed(EVERYTHING);
    let inferred = [Kind::Image, Kind::Buffer, Kind::Sampler];
    assert_eq!(site(&scenario, "kernel =").call.signature(), Some(&inferred[..]));
    assert_eq!(site(&scenario, "unset =").call.signature(), Some(&[Kind::Image][..]));
}

#[test]
fn a_null_callback_differs_from_none() {
    let scenario = parsed(&after_set_up("clBuildProgram(NULL); clBuildProgram(NULL, NULL)"));
    assert_eq!(scenario.sites[3].call.get(Param::Notify), None);
    assert_eq!(scenario.sites[4].call.get(Param::Notify), Some(&Value::Flag(false)));
    assert_eq!(scenario.routines.len(), 1);
}

#[test]
fn ids_have_the_scenarios_names() {
    let scenario = parsed(EVERYTHING);
    let call = |start| &site(&scenario, start).call;
    let name = |id| scenario.name_of(id);
    assert_eq!(name(call("second =").product().unwrap()), "second");
    assert_eq!(name(call("ptr, mapped").product().unwrap()), "ptr");
    assert_eq!(name(call("ptr, mapped").id), "mapped");
    assert_eq!(name(call("clBuildProgram").id), "built");
    assert_eq!(name(call("unmap:").id), "unmap");
    assert_eq!(name(call("clWaitForEvents").id), "the clWaitForEvents of line 48");
}

#[test]
fn everyday_words_are_free_for_names() {
    let scenario = parsed(&after_set_up(
        "start = clCreateUserEvent(ctx); reading = clEnqueueReadBuffer(queue, buf)
         end = clFinish(queue); clSetEventCallback(start, CL_COMPLETE, error); thread driver {}
         always start before end and end of reading before end and error on driver",
    ));
    let facts: Vec<Fact> = scenario.claims[0].conjuncts.iter().map(|c| c.fact).collect();
    assert_eq!(
        facts,
        [
            Fact::Before(Subject::Call(3), Subject::Call(5)),
            Fact::Before(Subject::End(Id::nth(4)), Subject::Call(5)),
            Fact::On(1, Host::Thread(2)),
        ]
    );
}
