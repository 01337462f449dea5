//! The steps that an OpenCL driver might take next. These lists only have to leave nothing out:
//! whether a step is allowed is for the rules to say when it is taken.

use crate::core::cells::{Group, Scope};
use crate::core::state::{Callback, Expected, Trigger};
use crate::opencl::object::Failure;
use crate::*;

impl State {
    pub(crate) fn opencl_hidden_steps(&self, semantics: &Semantics, scope: Scope) -> Vec<Step> {
        let mut steps = self.pending_steps_in(scope);
        for (id, object) in self.objects.within(scope) {
            if let Some(event) = self.event(id).filter(|event| event.command.is_some()) {
                let later = Stage::ALL.iter().filter(|&&stage| stage > event.stage);
                steps.extend(later.map(|&stage| Step::Advance(id, stage)));
                steps.push(Step::Terminate(id));
            }
            // A context's early deletion shows only in the commands that it terminates.
            let matters = || object.kind != Kind::Context || self.commands().next().is_some();
            if object.destructors.is_empty()
                && (object.watched || (!object.is_valid() && matters()))
            {
                steps.push(Step::Delete(id));
            }
        }
        if !semantics.binds(Rule::FailureStaysLocal) {
            steps.extend(self.spoiled.first().filter(|&it| scope.has(it)).map(Step::Abandon));
        }
        steps
    }

    pub(crate) fn opencl_replies(
        &self,
        semantics: &Semantics,
        thread: Thread,
        samples: &[i32],
    ) -> Vec<Reply> {
        let Some(activation) = self.current_call(thread) else { return Vec::new() };
        let call = &*activation.call;
        let creates = call.function.makes().is_some() || call.flag(Param::WantEvent);
        let success = Reply::success(if creates {
            Answer::Created { reuses: None }
        } else {
            Answer::Nothing
        });
        let number = |number| Reply::success(Answer::Number(number));
        let failed = Reply::code(Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        if !self.awaited_by(activation).is_empty() {
            return Vec::new();
        }

        match &activation.result {
            None => match call.function {
                Function::GetPlatformInfo => vec![Reply::code(Code::INVALID_PLATFORM)],
                function if function.makes() == Some(Kind::Queue) => {
                    vec![Reply::code(Code::INVALID_DEVICE)]
                }
                Function::BuildProgram | Function::SetProgramReleaseCallback => {
                    vec![Reply::code(Code::INVALID_OPERATION)]
                }
                _ if call.blocks() && call.ids(Param::After).any(|it| self.has_failed(it)) => {
                    vec![failed]
                }
                _ => Vec::new(),
            },
            Some(Expected::Undefined | Expected::Datagram(_)) => Vec::new(),
            Some(Expected::Success | Expected::Drained(_)) => vec![success],
            Some(Expected::Refusal(errors)) => errors.iter().map(|it| Reply::code(it.0)).collect(),
            Some(Expected::Waited(..)) => vec![success, failed],
            Some(Expected::Built(_)) => vec![success, Reply::code(Code::BUILD_PROGRAM_FAILURE)],
            &Some(Expected::Count(references, _)) => {
                let least = references.cast_signed();
                let more = samples.iter().copied().filter(|&count| count > least);
                std::iter::once(least).chain(more).map(number).collect()
            }
            Some(Expected::Owner(owner)) => {
                vec![Reply::success(Answer::Handle(owner.map_or(Handle::Null, Handle::Of)))]
            }
            &Some(Expected::Status(event)) => self.statuses(event, samples).map(number).collect(),
            &Some(Expected::BuildStatus(_, status)) => vec![number(status)],
            &Some(Expected::QueueThread(queue)) => {
                let named = Reply::success(Answer::Thread(Thread::OfQueue(queue)));
                let lacking = !semantics.binds(Rule::QueueThread);
                [named]
                    .into_iter()
                    .chain(lacking.then_some(Reply::code(Code::INVALID_VALUE)))
                    .collect()
            }
        }
    }

    fn statuses(&self, event: Id, samples: &[i32]) -> impl Iterator<Item = i32> {
        let errors = match self.event(event).and_then(|event| event.failure) {
            Some(Failure::Code(code)) => vec![code],
            Some(Failure::AnyCode) => samples.iter().copied().filter(|&it| it < 0).collect(),
            None => Vec::new(),
        };
        Stage::ALL.iter().map(|stage| stage.number()).chain(errors)
    }

    /// A spare thread of the driver can do all that any other can, so others are offered only
    /// where `any_thread` asks or a profile needs them.
    pub(crate) fn opencl_callback_starts(
        &self,
        semantics: &Semantics,
        scope: Scope,
        samples: &[i32],
        any_thread: &dyn Fn(Id) -> bool,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        for (id, &Callback { object, trigger, .. }) in self.callbacks.within(scope) {
            let statuses: Vec<Option<i32>> = match trigger {
                Trigger::Deletion(_) if self.is_valid(object) => continue,
                Trigger::Status { stage, .. } => {
                    if !self.event(object).is_some_and(|event| event.has_reached(stage)) {
                        continue;
                    }
                    let statuses = self.statuses(object, samples);
                    statuses.filter(|&status| status <= stage.number()).map(Some).collect()
                }
                _ => vec![None],
            };
            let of_command = self.kind(object) == Some(Kind::Event);
            let bound = of_command && semantics.binds(Rule::QueueThread);
            let mut threads = if bound { Vec::new() } else { vec![Thread::Spare(id)] };
            if bound || any_thread(id) {
                threads.extend(self.hosts(self.parent(object).filter(|_| of_command)));
            }
            for thread in threads {
                let handle = Some(Handle::Of(object));
                let begin = |&status| Step::BeginCallback { thread, callback: id, handle, status };
                steps.extend(statuses.iter().map(begin));
            }
        }
        steps
    }

    /// Threads that are inside a call, and the idle threads of queues.
    fn hosts(&self, own_queue: Option<Id>) -> Vec<Thread> {
        let queues = self.objects.keys_in(Group::Queues);
        let queues = queues.filter(|&queue| Some(queue) != own_queue).chain(own_queue);
        let idle = queues.map(Thread::OfQueue).filter(|&it| self.activity(it).is_none());
        self.frames.threads_in(Group::Calling).chain(idle).collect()
    }
}
