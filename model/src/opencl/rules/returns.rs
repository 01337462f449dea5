//! The codes that a call may return, and when it may return without having done anything.

use super::links::NOTHING_TO_LINK;
use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

pub(crate) fn excuse<H>(call: &Call<H>, code: Code, version: Version) -> Option<Excuse> {
    use Function::*;
    let lacks_feature = match (call.function, code) {
        (_, Code::OUT_OF_HOST_MEMORY | Code::OUT_OF_RESOURCES)
        | (_, Code::MEM_OBJECT_ALLOCATION_FAILURE) => return Some(Excuse::Resources),
        (SetProgramReleaseCallback, Code::INVALID_OPERATION) => version != Version::V2_2,
        // Early texts let a driver offer CL_COMPLETE callbacks only.
        (SetEventCallback, Code::INVALID_VALUE) => {
            version < Version::V2_0
                && call.flag(Param::Notify)
                && matches!(call.number(Param::Status), Some(1 | 2))
        }
        (_, Code::INVALID_QUEUE_PROPERTIES) => call.flag(Param::OutOfOrder),
        (function, Code::INVALID_OPERATION) if function.group() == Group::Svm => {
            matches!(function.operation(), Operation::Enqueue | Operation::SetArgument)
        }
        (GetDeviceIDs, Code::DEVICE_NOT_FOUND)
        | (CreateContext | CreateContextFromType, Code::DEVICE_NOT_AVAILABLE)
        | (BuildProgram | CompileProgram, Code::COMPILER_NOT_AVAILABLE)
        | (LinkProgram, Code::LINKER_NOT_AVAILABLE)
        | (CreateImage, Code::IMAGE_FORMAT_NOT_SUPPORTED)
        | (CreateImage | CreateSampler | EnqueueNativeKernel, Code::INVALID_OPERATION)
        | (CreateSubDevices, Code::INVALID_VALUE | Code::DEVICE_PARTITION_FAILED)
        | (CreateSubDevices, Code::INVALID_DEVICE_PARTITION_COUNT) => true,
        _ => false,
    };
    lacks_feature.then_some(Excuse::Feature)
}

impl Semantics {
    /// Whether a call may have come to nothing, with this reply, because of an argument that the
    /// trace does not give.
    pub fn unknown_argument_explains(&self, call: &Call, reply: Reply) -> bool {
        use Operation::*;
        let function = call.function;
        call.has_unknown_arguments
            && match reply.code {
                Code::SUCCESS => function.makes_several() && reply.answer == Answer::Nothing,
                code if code == function.build_failure() && function.operation() == Build => false,
                _ if call.flag(Param::Unseen) || function.since() > self.version() => true,
                Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST if call.blocks() => false,
                _ => match function.operation() {
                    // A device can be older than any that has a context.
                    Retain | Release => function.required() == [Param::Device],
                    SetDestructor | SetEventCallback | SetUserEventStatus | Wait => false,
                    // Even a flush fails on some drivers, once a kernel has gone out of bounds.
                    operation => operation != Create(Kind::UserEvent),
                },
            }
    }
}

impl Machine<'_> {
    pub(crate) fn check_return(&mut self, activation: &Activation, reply: Reply) {
        let (call, code) = (&*activation.call, reply.code);
        self.opencl.maybe_unneeded.extend(call.ids(Param::Event).chain(call.ids(Param::Events)));

        let is_explained = self.semantics.unknown_argument_explains(call, reply);
        let may_act_and_fail =
            call.function.may_act_and_fail() || call.function.creates_despite_errors();
        match (&activation.result, activation.due()) {
            (Some(Expected::Undefined), _) => return self.forget_argument(call),
            (None, _) => self.decline(activation, reply),
            (_, None) => {
                self.name_overlapped_map(call);
                if code == Code::SUCCESS {
                    self.follow_acceptance(call);
                }
            }
            _ if is_explained && may_act_and_fail => {}
            // It has called back, and then turned out to have a wrong option or the like.
            (_, Some(Due::Built(_))) if is_explained => self.lose_track_of_build(call),
            (_, Some(due)) => self.check_due(activation, due, reply),
        }
        if !(is_explained && code == Code::SUCCESS) {
            self.check_creation(activation, reply);
        }
    }

    fn check_due(&mut self, activation: &Activation, due: &Due, reply: Reply) {
        let (call, code) = (&*activation.call, reply.code);
        match *due {
            Due::Drained(ref commands) => self.check_drained(call, commands, code),
            Due::Waited(ref events, rule) => self.check_waited(call, events, rule, code),
            Due::Built(program) => {
                if !self.blames_busy_kernels(activation, code) {
                    self.check_built(call, program, code);
                }
            }
            Due::NothingLinked if NOTHING_TO_LINK.contains(&code) => {}
            Due::Times(event) => self.check_times(activation, event, code),
            Due::QueueThread(queue) => self.check_queue_thread(call, queue, reply),
            _ => {
                if self.check_success(call, code) {
                    self.check_answer(activation, due, reply.answer);
                }
            }
        }
    }

    pub(crate) fn check_success(&mut self, call: &Call, code: Code) -> bool {
        let function = call.function;
        require!(self, Rule::CallSucceeds, call.id, code == Code::SUCCESS,
            seen: "{function} returned {code}", allowed: "CL_SUCCESS")
    }

    /// The driver has accepted a call that it had to refuse. That is one fault, so a later call is
    /// not blamed for what this one may have done.
    fn follow_acceptance(&mut self, call: &Call) {
        match (call.function.operation(), call.subject()) {
            (Operation::SetArgument, _) => self.accept_unfit_argument(call),
            (Operation::Build, _) => self.forget_build(call),
            (Operation::SetEventCallback, Some(event)) if call.flag(Param::Notify) => {
                self.register(call, event, Trigger::Stray);
            }
            _ => {}
        }
    }

    /// The call returns without having taken effect, which needs a reason.
    fn decline(&mut self, activation: &Activation, reply: Reply) {
        let (call, code) = (&*activation.call, reply.code);
        let function = call.function;
        match function.operation() {
            Operation::Build if call.has_unknown_arguments => self.lose_track_of_build(call),
            Operation::SetArgument => self.unsettle_arguments(call),
            _ => self.allow_callback_of_failed_call(call),
        }
        if self.semantics.unknown_argument_explains(call, reply)
            || self.blames_busy_kernels(activation, code)
        {
            return;
        }
        // A command behind a failed event is bound to be terminated, even if it is turned down.
        if let Some(failed) = call.ids(Param::After).find(|&event| self.has_failed(event)) {
            self.spoil(failed);
        }
        require!(self, Rule::CallSucceeds, call.id, self.may_decline(call, code),
            seen: "{function} returned {code} and did nothing", allowed: "CL_SUCCESS");
    }

    fn may_decline(&self, call: &Call, code: Code) -> bool {
        // The standard leaves open what a NULL platform means.
        let null_platform = call.handles(Param::Platform) == [Handle::Null];
        let failed_dependency = call.ids(Param::After).any(|event| self.has_failed(event));
        let unbuilt = |id| self.may_be_unbuilt(id);
        match code {
            Code::INVALID_PLATFORM => null_platform,
            Code::INVALID_DEVICE => self.names_unlisted_device(call),
            Code::INVALID_KERNEL_ARGS => {
                call.ids(Param::Kernel)
                    .any(|id| self.kernel(id).is_some_and(|kernel| kernel.maybe_unset))
                    && call.function.has(Effect::Launches)
            }
            Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => failed_dependency && call.blocks(),
            Code::INVALID_PROGRAM_EXECUTABLE => {
                call.function == Function::CreateKernel && call.subject().is_some_and(unbuilt)
            }
            _ if call.function.has(Effect::Links) && NOTHING_TO_LINK.contains(&code) => {
                call.ids(Param::Programs).any(unbuilt)
            }
            _ => self.is_excused(call, code),
        }
    }
}
