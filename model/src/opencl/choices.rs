//! The steps that an OpenCL driver might take next. These lists only have to leave nothing out:
//! whether a step is allowed is for the rules to say when it is taken.

use super::rules::links::NOTHING_TO_LINK;
use crate::core::rulebook::Freedom;
use crate::opencl::*;
use crate::*;

pub(super) fn progress(state: &State, semantics: &Semantics, scope: Scope) -> Vec<Step> {
    let builds = state.opencl.builds.within(scope);
    let mut steps: Vec<Step> = builds.map(|(program, ())| Step::EndBuild(program)).collect();
    for (id, object) in state.opencl.objects.within(scope) {
        if let Some(event) = state.event(id).filter(|event| event.command.is_some()) {
            let later = Stage::ALL.iter().filter(|&&stage| stage > event.stage);
            steps.extend(later.map(|&stage| Step::Advance(id, stage)));
            steps.push(Step::Terminate(id));
        }
        // A context's early deletion shows only in the commands that it terminates.
        let matters = || object.kind != Kind::Context || state.commands().next().is_some();
        if object.destructors.is_empty() && (object.watched || (!object.is_valid() && matters())) {
            steps.push(Step::Delete(id));
        }
    }
    if !semantics.binds(Rule::FailureStaysLocal) {
        steps.extend(
            state.opencl.spoiled.first().filter(|&context| scope.has(context)).map(Step::Abandon),
        );
    }
    steps
}

pub(super) fn replies(state: &State, freedom: Freedom, activation: &Activation) -> Vec<Reply> {
    let Freedom { semantics, samples, .. } = freedom;
    let call = &*activation.call;
    let creates = call.function.makes().is_some() || call.flag(Param::WantEvent);
    let success =
        Reply::success(if creates { Answer::Created { reuses: None } } else { Answer::Nothing });
    let number = |number| Reply::success(Answer::Number(number));
    let failed = Reply::code(Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    if !state.awaited_by(activation).is_empty() {
        return Vec::new();
    }

    match activation.due() {
        None => match call.function {
            Function::GetPlatformInfo => vec![Reply::code(Code::INVALID_PLATFORM)],
            function if function.makes() == Some(Kind::Queue) => {
                vec![Reply::code(Code::INVALID_DEVICE)]
            }
            Function::BuildProgram
            | Function::CompileProgram
            | Function::SetProgramReleaseCallback => {
                vec![Reply::code(Code::INVALID_OPERATION)]
            }
            _ if call.blocks() && call.ids(Param::After).any(|event| state.has_failed(event)) => {
                vec![failed]
            }
            _ => Vec::new(),
        },
        Some(Due::Anything) => Vec::new(),
        Some(Due::Success | Due::Drained(_)) => vec![success],
        Some(Due::Waited(..)) => vec![success, failed],
        Some(Due::Built(_)) => vec![success, Reply::code(call.function.build_failure())],
        Some(Due::NothingLinked) => {
            [success].into_iter().chain(NOTHING_TO_LINK.map(Reply::code)).collect()
        }
        Some(Due::Times(_)) => vec![success, Reply::code(Code::PROFILING_INFO_NOT_AVAILABLE)],
        Some(&Due::Count(references, _)) => {
            let least = references.cast_signed();
            let more = samples.iter().copied().filter(|&count| count > least);
            std::iter::once(least).chain(more).map(number).collect()
        }
        Some(Due::Owner(owner)) => {
            vec![Reply::success(Answer::Handle(owner.map_or(Handle::Null, Handle::Of)))]
        }
        Some(&Due::Status(event)) => statuses(state, event, samples).map(number).collect(),
        Some(&Due::BuildStatus(_, status)) => vec![number(status)],
        Some(&Due::QueueThread(queue)) => {
            let named = Reply::success(Answer::Thread(Thread::OfQueue(queue)));
            let lacking = !semantics.binds(Rule::QueueThread);
            [named].into_iter().chain(lacking.then_some(Reply::code(Code::INVALID_VALUE))).collect()
        }
    }
}

fn statuses(state: &State, event: Id, samples: &[i32]) -> impl Iterator<Item = i32> {
    let errors = match state.event(event).and_then(|event| event.failure) {
        Some(Failure::Code(code)) => vec![code],
        Some(Failure::AnyCode) => samples.iter().copied().filter(|&status| status < 0).collect(),
        None => Vec::new(),
    };
    Stage::ALL.iter().map(|stage| stage.number()).chain(errors)
}

/// A spare thread of the driver can do all that any other can, so others are offered only
/// where `any_thread` asks or a profile needs them.
pub(super) fn callback_starts(state: &State, freedom: Freedom, scope: Scope) -> Vec<Step> {
    let Freedom { semantics, samples, any_thread } = freedom;
    let mut steps = Vec::new();
    for (id, &callback @ Callback { object, trigger, .. }) in state.opencl.callbacks.within(scope) {
        let statuses: Vec<Option<i32>> = match trigger {
            Trigger::Deletion(_) if state.is_valid(object) => continue,
            Trigger::NativeKernel | Trigger::FreeFunction if !state.has_started(object) => continue,
            // A run has only the first call of an error callback, or it would never end.
            Trigger::Error(Reporting::Begun | Reporting::Closed) => continue,
            Trigger::Status { stage, .. } => {
                if !state.event(object).is_some_and(|event| event.has_reached(stage)) {
                    continue;
                }
                let possible = statuses(state, object, samples);
                possible.filter(|&status| status <= stage.number()).map(Some).collect()
            }
            _ => vec![None],
        };
        let of_command =
            matches!(trigger, Trigger::Status { .. }) && state.kind(object) == Some(Kind::Event);
        let bound = of_command && semantics.binds(Rule::QueueThread);
        let mut threads = if bound { Vec::new() } else { vec![Thread::Spare(id)] };
        if bound || any_thread(id) {
            threads.extend(hosts(state, state.parent(object).filter(|_| of_command)));
        }
        for thread in threads {
            let handle = state.handle_for(callback).map(Handle::Of);
            let begin = |&status| Step::BeginCallback { thread, callback: id, handle, status };
            steps.extend(statuses.iter().map(begin));
        }
    }
    steps
}

/// Threads that are inside a call, and the idle threads of queues.
fn hosts(state: &State, own_queue: Option<Id>) -> Vec<Thread> {
    let queues = state.queues();
    let queues = queues.filter(|&queue| Some(queue) != own_queue).chain(own_queue);
    let idle = queues.map(Thread::OfQueue).filter(|&thread| state.activity(thread).is_none());
    state.calling_threads().chain(idle).collect()
}
