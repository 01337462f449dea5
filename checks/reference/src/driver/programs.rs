//! Building programs. A build runs on its caller's thread, even when it has a callback.

use super::context::Lists;
use super::decisions::Decisions;
use super::object::Object;
use super::request::{Outcome, Request};
use crate::{Assertion, Primitives, RawHandle, Returned};
use tenure_api::Code;

pub struct Program {
    broken: bool,
    build: Build,
}

/// The values are those of `CL_PROGRAM_BUILD_STATUS`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Build {
    Succeeded = 0,
    None = -1,
    Failed = -2,
    InProgress = -3,
}

impl Program {
    pub fn new(broken: bool) -> Self {
        Program { broken, build: Build::None }
    }

    pub fn is_built(&self) -> bool {
        self.build == Build::Succeeded
    }
}

impl<P: Primitives> Lists<P> {
    pub fn program(&mut self, handle: RawHandle) -> Result<&mut Program, Code> {
        self.programs.get_mut(&handle).ok_or(Code::INVALID_PROGRAM)
    }
}

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    pub fn build(&mut self) -> Outcome {
        let program = self.subject()?;
        let broken = self.begin_build(&program)?;
        // The compiler would run here, with no lock held.
        let build = if broken { Build::Failed } else { Build::Succeeded };

        let mut lists = program.home()?.lock();
        let before = std::mem::replace(&mut lists.program(program.handle)?.build, build);
        drop(lists);
        Assertion::SoleBuild.check(before == Build::InProgress);

        if let Some(callback) = &self.notify {
            callback(program.handle, None);
        }
        if broken { Err(Code::BUILD_PROGRAM_FAILURE) } else { Ok(Returned::SUCCESS) }
    }

    /// Gives whether the source is broken.
    fn begin_build(&self, program: &Object<P>) -> Result<bool, Code> {
        let mut lists = program.home()?.lock();
        // A released kernel does not count, though a command may still be holding it.
        let has_kernels = lists.kernels.values().any(|kernel| kernel.is_attached_to(program));
        // Releases take no lock, so the program is checked after its kernels, as in `confirm`.
        if !program.is_valid() {
            return Err(Code::INVALID_PROGRAM);
        }
        let state = lists.program(program.handle)?;
        if !self.driver.decisions.may_build(state.build == Build::InProgress, has_kernels) {
            return Err(Code::INVALID_OPERATION);
        }
        state.build = Build::InProgress;
        Ok(state.broken)
    }

    pub fn build_status(&self, program: &Object<P>) -> Outcome {
        let build = self.lock(program.home()?)?.program(program.handle)?.build;
        Ok(Returned::value(build as i32))
    }
}
