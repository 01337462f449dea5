//! Building and compiling programs.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

impl State {
    /// The answer to `CL_PROGRAM_BUILD_STATUS`, numbered as in [`Info::BUILD_STATUSES`].
    pub(crate) fn build_status(&self, id: Id) -> Option<i32> {
        let program = self.program(id)?;
        Some(match program.build {
            Build::None if program.is_linked => return None,
            Build::Succeeded | Build::Presumed => 0,
            Build::None => -1,
            Build::Failed => BUILD_ERROR,
            Build::Running(_) => -3,
            Build::Unknown => return None,
        })
    }

    pub(crate) fn is_building(&self, program: Id, call: Id) -> bool {
        self.program(program).is_some_and(|program| program.build == Build::Running(call))
    }

    /// For a build: whether a released kernel of its program may still be held by a command.
    pub(crate) fn may_have_busy_kernels(&self, call: &Call) -> bool {
        // Nothing shows when a driver lets go of a kernel that has been launched.
        let busy = |program| {
            self.object(program).is_some_and(|object| object.ever_used)
                && self.holders(program).all(|kernel| !self.is_valid(kernel))
        };
        call.function.operation() == Operation::Build && call.subject().is_some_and(busy)
    }

    /// From here on the program may or may not have an executable.
    pub(crate) fn lose_track_of_build(&mut self, call: &Call) {
        self.allow_stray_callback(call);
        self.forget_build(call);
    }

    pub(crate) fn forget_build(&mut self, call: &Call) {
        let idle = call.subject().filter(|id| !self.opencl.builds.contains(id));
        if let Some(program) = idle.and_then(|id| self.program_mut(id)) {
            (program.build, program.is_object) = (Build::Unknown, false);
        }
    }

    /// The call's callback may come, and is never owed.
    pub(crate) fn allow_stray_callback(&mut self, call: &Call) {
        if call.flag(Param::Notify) {
            self.register(call, call.built().unwrap_or(call.id), Trigger::Stray);
        }
    }

    pub(crate) fn begin_build(&mut self, call: &Call) -> Option<Due> {
        let id = call.built()?;
        if call.flag(Param::Notify) {
            self.register(call, id, Trigger::Build);
        }
        let program = self.program_mut(id)?;
        program.build = Build::Running(call.id);
        program.is_object = call.function.has(Effect::Compiles);
        self.opencl.builds.add(id);
        Some(Due::Built(id))
    }

    pub(crate) fn may_be_unbuilt(&self, id: Id) -> bool {
        self.program(id)
            .is_some_and(|program| matches!(program.build, Build::Presumed | Build::Unknown))
    }

    /// Whether a build that went on in the background may have failed unseen.
    pub(crate) fn is_presumed_built(&self, id: Id) -> bool {
        self.program(id).is_some_and(|program| program.build == Build::Presumed)
    }
}

impl Guards<'_> {
    pub(crate) fn build(mut self, call: &Call) -> Option<Due> {
        if let Some(id) = call.subject() {
            let building = self.opencl.builds.contains(&id);
            let attached = self.holders(id).any(|kernel| self.is_valid(kernel));
            let linked = self.program(id).is_some_and(|program| program.is_linked);
            self.refuse_if(linked, Code::INVALID_OPERATION, Rule::BuildNeedsSource);
            self.refuse_if(building, Code::INVALID_OPERATION, Rule::BuildOneAtATime);
            self.refuse_if(attached, Code::INVALID_OPERATION, Rule::BuildWithoutKernels);
        }
        let state = self.proceed()?;

        let id = call.subject()?;
        // Each device has a build of its own, and nothing shows which ones this call is for.
        if call.has_unknown_arguments && state.devices_of(state.context_of(id)).len() != 1 {
            state.lose_track_of_build(call);
            return Some(Due::Anything);
        }
        state.begin_build(call)
    }

    /// A build's callback can come before the call returns, and is a natural place for a release.
    pub(crate) fn check_release_against_build(&mut self, id: Id) {
        if !self
            .object(id)
            .is_some_and(|object| object.kind == Kind::Program && object.references == 1)
        {
            return;
        }
        let is_build = |open: &Activation| open.call.built() == Some(id) && open.result.is_some();
        let is_building =
            self.calls_on(id).chain(self.activation(id)).any(|(_, open)| is_build(open));
        let has_kernel = self.holders(id).any(|kernel| self.is_valid(kernel));
        require!(self, Rule::BuildNeedsReference, id, !is_building || has_kernel,
            seen: "the last reference to {id} was released before the call that builds it returned",
            allowed: "keeping a reference until that call returns");
    }
}

impl Machine<'_> {
    /// Whether `code` refuses a build on account of kernels that have all been released.
    pub(crate) fn blames_busy_kernels(&mut self, build: &Activation, code: Code) -> bool {
        let blames = code == Code::INVALID_OPERATION
            && (build.at_entry.busy_kernels || self.may_have_busy_kernels(&build.call));
        if blames {
            let function = build.call.function;
            require!(self, Rule::BuildDespiteBusyKernels, build.call.id, false,
                seen: "{function} returned {code} although every kernel had been released",
                allowed: "CL_SUCCESS");
        }
        blames
    }

    pub(crate) fn end_build(&mut self, id: Id) {
        let good = if self.semantics.admits_incidental_failures() {
            Build::Presumed
        } else {
            Build::Succeeded
        };
        if self.opencl.builds.remove(&id).is_some()
            && let Some(program) = self.program_mut(id)
        {
            program.build = if program.broken { Build::Failed } else { good };
        }
    }

    pub(crate) fn begin_build_callback(&mut self, callback: Id, program: Id) {
        require!(self, Rule::BuildCallsBack, program, !self.is_building(program, callback),
            seen: "{callback} was called before the build of {program} had ended",
            allowed: "a call when it ends");
    }

    pub(crate) fn check_built(&mut self, call: &Call, id: Id, code: Code) {
        let Some(program) = self.program(id) else { return };
        let (broken, presumed) = (program.broken, program.build == Build::Presumed);
        let (blocks, ended) = (call.blocks(), !self.is_building(id, call.id));
        let (function, failure) = (call.function, call.function.build_failure());
        if blocks {
            require!(self, Rule::BuildBlocks, id, ended,
                seen: "{function} returned before the build ended", allowed: "a return after");
        }

        let failed = code == failure;
        let incidental =
            self.semantics.admits_incidental_failures() && (failed || self.is_excused(call, code));
        if broken && (blocks || failed) {
            require!(self, Rule::BuildStatus, id, (failed || incidental) && ended,
                seen: "{function} returned {code} for a source that cannot compile",
                allowed: "{failure}, once the build has ended");
        } else if !incidental {
            self.check_success(call, code);
        }
        if presumed
            && (blocks || incidental)
            && let Some(program) = self.program_mut(id)
        {
            program.build = if incidental { Build::Failed } else { Build::Succeeded };
        }
    }

    pub(crate) fn check_build_status(&mut self, id: Id, status: i32, answer: i32) {
        let presumed = self.is_presumed_built(id);
        let (got, due) = (Info::BuildStatus.describe(answer), Info::BuildStatus.describe(status));
        require!(self, Rule::BuildStatus, id, answer == status || (presumed && answer == BUILD_ERROR),
            seen: "the build status of {id} was {got}", allowed: "{due}");
    }
}

const BUILD_ERROR: i32 = -2;
