//! Building, compiling and linking. Each runs on its caller's thread, even when it has a callback.

use super::context::Lists;
use super::decisions::Decisions;
use super::object::{Blueprint, Object, Ref};
use super::request::{Outcome, Request};
use crate::{Assertion, Primitives, RawHandle, Returned};
use tenure_api::{Class, Code, Effect, Kind, Param};

pub struct Program {
    broken: bool,
    build: Build,
    /// Its last build was only a compile.
    is_object: bool,
    is_linked: bool,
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
        Program { broken, build: Build::None, is_object: false, is_linked: false }
    }

    pub fn is_executable(&self) -> bool {
        self.build == Build::Succeeded && !self.is_object
    }

    fn is_compiled(&self) -> bool {
        self.build == Build::Succeeded && self.is_object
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
        self.hold_inputs()?;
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
        match (broken, self.call.function.has(Effect::Compiles)) {
            (false, _) => Ok(Returned::SUCCESS),
            (true, false) => Err(Code::BUILD_PROGRAM_FAILURE),
            (true, true) => Err(Code::COMPILE_PROGRAM_FAILURE),
        }
    }

    pub fn link(&mut self) -> Result<Ref<P>, Code> {
        let context = self.subject()?;
        self.hold_inputs()?;
        let inputs = self.call.handles(Param::Programs);
        if inputs.is_empty() {
            return Err(Code::INVALID_VALUE);
        }
        let plan = Blueprint::beside(Kind::Program, &context);
        let program = self.make_listed(plan, |request, lists, program| {
            let is_compiled = |input| lists.programs.get(input).is_some_and(Program::is_compiled);
            if !request.driver.decisions.may_link(inputs.iter().map(is_compiled)) {
                return Err(Code::INVALID_OPERATION);
            }
            let linked =
                Program { build: Build::Succeeded, is_linked: true, ..Program::new(false) };
            lists.programs.insert(program.handle, linked);
            Ok(())
        })?;
        if let Some(callback) = self.notify.take() {
            // The callback may release the only reference.
            self.object(program.handle, Class::Program)?;
            callback(program.handle, None);
        }
        Ok(program)
    }

    /// Holds the inputs of a link, or the headers of a compile.
    fn hold_inputs(&mut self) -> Result<(), Code> {
        for &input in self.call.handles(Param::Programs) {
            self.object(input, Class::Program)?;
        }
        self.check_one_context(Code::INVALID_CONTEXT)
    }

    /// Gives whether the source is broken.
    fn begin_build(&self, program: &Object<P>) -> Result<bool, Code> {
        let mut lists = program.home()?.lock();
        // A released kernel does not count, though a command may still be holding it.
        let has_kernels = lists.kernels.values().any(|kernel| kernel.is_attached_to(program));
        // Releases take no lock, so the program is checked after its kernels.
        self.confirm()?;
        let state = lists.program(program.handle)?;
        let decisions = &self.driver.decisions;
        if !decisions.has_source(state.is_linked)
            || !decisions.may_build(state.build == Build::InProgress, has_kernels)
        {
            return Err(Code::INVALID_OPERATION);
        }
        state.build = Build::InProgress;
        state.is_object = self.call.function.has(Effect::Compiles);
        Ok(state.broken)
    }

    pub fn build_status(&self, program: &Object<P>) -> Outcome {
        let build = self.lock(program.home()?)?.program(program.handle)?.build;
        Ok(Returned::value(build as i32))
    }
}
