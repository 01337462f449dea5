//! Linking. A link makes a program and builds it, so the rules of `programs.rs` apply from there on.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

/// The errors that fit a link none of whose inputs is compiled. The standard requires neither.
pub(crate) const NOTHING_TO_LINK: [Code; 2] = [Code::INVALID_OPERATION, Code::LINK_PROGRAM_FAILURE];

impl Guards<'_> {
    pub(crate) fn link(mut self, call: &Call) -> Option<Due> {
        let has_work = call.ids(Param::Programs).any(|input| self.is_compiled(input));
        // Options and devices decide what a link takes and makes.
        let is_known = !call.has_unknown_arguments;
        if is_known {
            let is_unfit =
                |input| self.opencl.builds.contains(&input) || has_work && !self.is_compiled(input);
            let unfit = call.ids(Param::Programs).any(is_unfit);
            let empty = call.handles(Param::Programs).is_empty();
            self.refuse_if(unfit, Code::INVALID_OPERATION, Rule::LinkNeedsCompiledInputs);
            self.refuse_if(empty, Code::INVALID_VALUE, Rule::LinkNeedsCompiledInputs);
        }
        let state = self.proceed()?;

        let build = if is_known { Build::None } else { Build::Unknown };
        let program = Detail::Program(Program { is_linked: true, ..Program::new(build) });
        state.add(call.id, Object::new(Kind::Program, call.subject(), None, program));
        if is_known && has_work {
            return state.begin_build(call);
        }
        state.allow_stray_callback(call);
        Some(if is_known { Due::NothingLinked } else { Due::Success })
    }
}

impl State {
    fn is_compiled(&self, id: Id) -> bool {
        self.program(id).is_some_and(|program| {
            program.is_object && matches!(program.build, Build::Succeeded | Build::Presumed)
        })
    }
}
