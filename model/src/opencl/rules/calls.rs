//! The life of a call: entry, effect and return.

use crate::core::machine::Machine;
use crate::core::state::{Activation, Expected, Frame};
use crate::lazy::Reach;
use crate::opencl::object::Build;
use crate::*;
use std::sync::Arc;

/// Why a driver may turn down a call that has nothing wrong with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// It ran out of something.
    Resources,
    /// It lacks an optional feature.
    Feature,
}

impl Excuse {
    /// The excuse that returning `code` from `call` amounts to.
    pub fn of<H>(call: &Call<H>, code: Code, semantics: &Semantics) -> Option<Excuse> {
        use Function::*;
        if call.function.api() != Api::OpenCl {
            return crate::core::datagram::excuse(call.function, code);
        }
        let lacks_feature = match (call.function, code) {
            (_, Code::OUT_OF_HOST_MEMORY | Code::OUT_OF_RESOURCES)
            | (_, Code::MEM_OBJECT_ALLOCATION_FAILURE) => return Some(Excuse::Resources),
            (SetProgramReleaseCallback, Code::INVALID_OPERATION) => {
                semantics.version() != Version::V2_2
            }
            // Early texts let a driver offer CL_COMPLETE callbacks only.
            (SetEventCallback, Code::INVALID_VALUE) => {
                semantics.version() < Version::V2_0
                    && call.flag(Param::Notify)
                    && matches!(call.number(Param::Status), Some(1 | 2))
            }
            (_, Code::INVALID_QUEUE_PROPERTIES) => call.flag(Param::OutOfOrder),
            (GetDeviceIDs, Code::DEVICE_NOT_FOUND)
            | (CreateContext, Code::DEVICE_NOT_AVAILABLE)
            | (BuildProgram, Code::COMPILER_NOT_AVAILABLE)
            | (CreateImage, Code::IMAGE_FORMAT_NOT_SUPPORTED)
            | (CreateImage | CreateSampler, Code::INVALID_OPERATION)
            | (
                SetKernelArgSvmPointer | EnqueueSvmMemFill | EnqueueSvmFree,
                Code::INVALID_OPERATION,
            )
            | (CreateSubDevices, Code::INVALID_VALUE | Code::DEVICE_PARTITION_FAILED)
            | (CreateSubDevices, Code::INVALID_DEVICE_PARTITION_COUNT) => true,
            _ => false,
        };
        lacks_feature.then_some(Excuse::Feature)
    }
}

impl Machine<'_> {
    pub(crate) fn enter(&mut self, thread: Thread, call: &Arc<Call>) {
        let subject = call.subject();
        let context = subject.and_then(|id| self.context_of(id));
        let activation = Activation {
            call: call.clone(),
            id: call.id,
            subject,
            reach: Reach::of(call),
            context,
            oldest_status: subject.map_or(0, |id| self.status_number(id)),
            busy_kernels: self.may_have_busy_kernels(call),
            unset_event: self.may_await_unset_event(call, context),
            horizon: self.horizon_at_entry(call),
            result: None,
        };
        self.frames.push(thread, Frame::Call(activation));
    }

    pub(crate) fn take_effect(&mut self, id: Id) {
        let Some((_, activation @ Activation { result: None, .. })) = self.activation(id) else {
            return;
        };
        let call = activation.call.clone();
        (self.call, self.context) = (Some((id, call.function)), activation.context);

        self.check_handles(&call);
        self.check_call_from_callback(&call);
        if let Some(injected) = call.number(Param::Fail) {
            self.refuse_if(true, Code(injected), Rule::CreationAllOrNothing);
        }
        let performed = self.perform(&call);
        if self.skips_effect {
            return;
        }
        let result = if self.is_misused() || call.is_opaque() {
            Expected::Undefined
        } else {
            performed.unwrap_or_else(|| Expected::Refusal(std::mem::take(&mut self.refusals)))
        };
        self.expect(id, result);
    }

    /// Gives `None`, and changes nothing, if the call fails a guard.
    fn perform(&mut self, call: &Call) -> Option<Expected> {
        match call.function.operation() {
            _ if call.is_opaque() => None,
            Operation::Discover(kind) => self.discover(call, kind),
            Operation::Create(kind) => self.create(call, kind),
            Operation::Retain => self.retain(call),
            Operation::Release => self.release(call),
            Operation::Query => self.query(call),
            Operation::SetDestructor => self.set_destructor(call),
            Operation::SetEventCallback => self.set_event_callback(call),
            Operation::SetUserEventStatus => self.set_user_event_status(call),
            Operation::SetArgument => self.set_argument(call),
            Operation::Build => self.build(call),
            Operation::Enqueue => self.enqueue(call),
            Operation::Flush => self.flush(call),
            Operation::Finish => self.finish(call),
            Operation::Wait => self.wait_for_events(call),
            Operation::SvmFree => self.svm_free(call),
            Operation::Compile => self.build_unmodelled(call),
            Operation::Use | Operation::Profile | Operation::Record => Some(Expected::Undefined),
            Operation::Post | Operation::Poll | Operation::Cancel | Operation::Configure => None,
        }
    }

    /// Ends a run of guards: `None` if the call must stop here.
    pub(crate) fn proceed(&self) -> Option<()> {
        (!self.is_stopped()).then_some(())
    }

    /// Like [`Machine::proceed`], after a call's last guard. A judge that looks only for misuse
    /// stops here, so no `require!` may follow.
    pub(crate) fn proceed_to_effect(&self) -> Option<()> {
        self.proceed().filter(|()| !self.skips_effect)
    }

    pub(crate) fn give_reply(&mut self, thread: Thread, reply: Reply) {
        let Some(activation) = self.end_call(thread) else { return };
        let (call, code) = (&*activation.call, reply.code);
        (self.call, self.context) = (Some((call.id, call.function)), activation.context);
        self.loosened.extend(call.ids(Param::Event).chain(call.ids(Param::Events)));

        let overlooked = self.semantics.overlooks(call, reply);
        // These can take effect, by the look of it, before the driver turns them down.
        let is_hasty = call.function.acts_at_entry() || call.function.creates_despite_errors();
        match &activation.result {
            Some(Expected::Undefined) => return self.forget_argument(call),
            None => self.decline(&activation, reply),
            Some(Expected::Refusal(_)) if overlooked => {}
            Some(_) if overlooked && is_hasty => {}
            Some(Expected::Refusal(refusals)) => self.check_refusal(call, refusals, code),
            Some(Expected::Drained(commands)) => self.check_drained(call, commands, code),
            Some(Expected::Waited(events, rule)) => self.check_waited(call, events, *rule, code),
            Some(Expected::Built(program)) => {
                if !self.blames_busy_kernels(&activation, code) {
                    self.check_built(call, *program, code);
                }
            }
            Some(Expected::QueueThread(queue)) => self.check_queue_thread(call, *queue, reply),
            Some(expected) => {
                if self.check_success(call, code) {
                    self.check_answer(&activation, expected, reply.answer);
                }
            }
        }
        if !(overlooked && code == Code::SUCCESS) {
            self.check_creation(call, reply);
        }
    }

    pub(crate) fn check_success(&mut self, call: &Call, code: Code) -> bool {
        let function = call.function;
        require!(self, Rule::CallSucceeds, call.id, code == Code::SUCCESS,
            seen: "{function} returned {code}", allowed: "CL_SUCCESS")
    }

    /// With several things wrong, the driver may report any one of them.
    fn check_refusal(&mut self, call: &Call, refusals: &[(Code, Rule)], code: Code) {
        let reported = refusals.iter().find(|(required, _)| *required == code);
        let Some(&(_, rule)) = reported.or(refusals.first()) else { return };
        self.require(rule, call.id, reported.is_some(), || {
            let codes: Vec<_> = refusals.iter().map(|(code, _)| code.to_string()).collect();
            (format!("{} returned {code}", call.function), codes.join(" or "))
        });
    }

    /// The call returns without having taken effect, which needs a reason.
    fn decline(&mut self, activation: &Activation, reply: Reply) {
        let (call, code) = (&*activation.call, reply.code);
        let function = call.function;
        match function.operation() {
            Operation::Build | Operation::Compile if self.semantics.is_for_program() => {
                self.lose_track_of_build(call);
            }
            Operation::Build => self.allow_stray_callback(call),
            Operation::Create(Kind::Program) => self.allow_stray_callback(call),
            Operation::SetArgument => self.unsettle_arguments(call),
            _ => {}
        }
        if self.semantics.overlooks(call, reply) || self.blames_busy_kernels(activation, code) {
            return;
        }
        // A command behind a failed event is bound to be terminated, even if it is turned down.
        if let Some(failed) = call.ids(Param::After).find(|&event| self.has_failed(event)) {
            self.spoil(failed);
        }
        require!(self, Rule::CallSucceeds, call.id, self.may_decline(call, code),
            seen: "{function} returned {code} and did nothing", allowed: "CL_SUCCESS");
    }

    pub(crate) fn is_excused(&self, call: &Call, code: Code) -> bool {
        match Excuse::of(call, code, self.semantics) {
            Some(Excuse::Feature) if call.function == Function::SetProgramReleaseCallback => true,
            excuse => excuse.is_some() && self.semantics.admits_mishaps(),
        }
    }

    fn may_decline(&self, call: &Call, code: Code) -> bool {
        // The standard leaves open what a NULL platform means.
        let null_platform = call.handles(Param::Platform) == [Handle::Null];
        let failed_dependency = call.ids(Param::After).any(|event| self.has_failed(event));
        // A build that went on in the background may have failed unseen.
        let unbuilt = |id| self.program(id).is_some_and(|it| it.build == Build::Presumed);
        match code {
            Code::INVALID_PLATFORM => null_platform,
            Code::INVALID_DEVICE => self.names_unlisted_device(call),
            Code::INVALID_KERNEL_ARGS => {
                call.ids(Param::Kernel).any(|id| self.kernel(id).is_some_and(|it| it.maybe_unset))
                    && call.function == Function::EnqueueNDRangeKernel
            }
            Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => failed_dependency && call.blocks(),
            Code::INVALID_PROGRAM_EXECUTABLE => {
                call.function == Function::CreateKernel && call.subject().is_some_and(unbuilt)
            }
            _ => self.is_excused(call, code),
        }
    }
}
