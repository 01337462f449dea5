//! Kernels and their arguments. An argument is a copied handle and keeps nothing alive.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

/// How many settings of one kernel are remembered, for threads that set and never launch.
const MAX_SETTINGS: usize = 1024;

impl State {
    /// The kind of the parameter that a call sets, if the kernel's signature is known.
    pub(crate) fn parameter_kind(&self, call: &Call) -> Option<Kind> {
        let index = usize::try_from(call.number(Param::Index)?).ok()?;
        self.kernel(call.subject()?)?.signature.as_ref()?.get(index).copied()
    }

    pub(crate) fn argument_class(&self, call: &Call) -> Class {
        match self.parameter_kind(call).or_else(|| self.kind(call.object(Param::Value)?)) {
            Some(Kind::Sampler) => Class::Sampler,
            _ => Class::Memory,
        }
    }

    /// The objects that a launch of the kernel would use, whether or not they still exist.
    pub fn arguments(&self, kernel: Id) -> impl Iterator<Item = Id> {
        self.kernel(kernel).into_iter().flat_map(|kernel| {
            let values = kernel.arguments.values().filter_map(|handle| handle.id());
            values.chain(kernel.named_svm.iter().copied())
        })
    }

    pub(crate) fn is_kernel_argument(&self, id: Id) -> bool {
        self.kernel_arguments().any(|other| other == id)
    }

    fn note_access(&mut self, call: &Call) -> Option<()> {
        let (accesses, index) =
            (&mut self.kernel_mut(call.subject()?)?.accesses, call.number(Param::Index));
        accesses.retain(|(other, _)| *other != index);
        accesses.extend(call.access().map(|access| (index, access)));
        accesses.sort_by_key(|&(index, _)| index);
        Some(())
    }

    /// A scenario's kernel ignores an argument that has no `access`, so its value does not matter.
    fn note_setting(&mut self, call: &Call, index: i32, value: Handle) -> Option<()> {
        let by = self.setter(call)?;
        let settings = &mut self.kernel_mut(call.subject()?)?.settings;
        settings.retain(|setting| (setting.by, setting.index) != (by, index));
        for other in settings.iter_mut().filter(|setting| setting.index == index) {
            // Any number is NULL to the model.
            let is_same = other.value == value && value != Handle::Null;
            other.replaced_by = (!is_same).then_some(call.id);
        }
        if call.has_unknown_arguments || call.access().is_some() {
            settings.drain(..settings.len().saturating_sub(MAX_SETTINGS - 1));
            settings.push(Setting { by, index, value, replaced_by: None });
        }
        Some(())
    }

    fn setter(&self, call: &Call) -> Option<Setter> {
        let thread = || Some(Setter::Thread(self.activation(call.id)?.0));
        self.callback_around(call.id).map(Setter::Callback).or_else(thread)
    }

    pub(crate) fn note_launch(&mut self, call: &Call) -> Option<()> {
        let id = call
            .object(Param::Kernel)
            .filter(|&id| self.kernel(id).is_some_and(|kernel| !kernel.settings.is_empty()))?;
        let by = self.setter(call)?;
        self.kernel_mut(id)?.settings.retain(|setting| setting.by != by);
        Some(())
    }

    /// A driver that runs out of memory while setting an argument may leave it unset.
    pub(crate) fn unsettle_arguments(&mut self, call: &Call) {
        if let Some(kernel) = call.subject().and_then(|id| self.kernel_mut(id)) {
            match call.get(Param::Index) {
                Some(_) => kernel.maybe_unset = true,
                None => kernel.named_svm.clear(),
            }
        }
        self.forget_argument(call);
    }

    /// A driver that takes a value which it had to refuse may or may not have set the argument.
    pub(crate) fn accept_unfit_argument(&mut self, call: &Call) {
        self.unsettle_arguments(call);
        if self.parameter_kind(call).is_some()
            && let Some(index) = call.number(Param::Index)
            && let Some(kernel) = call.subject().and_then(|id| self.kernel_mut(id))
        {
            kernel.arguments.insert(index, Handle::Null);
        }
    }

    /// Without the signature, nothing shows what a failed call has left of the old argument.
    pub(crate) fn forget_argument(&mut self, call: &Call) {
        if call.function.operation() == Operation::SetArgument
            && let Some(index) = call.number(Param::Index)
            && let Some(kernel) = call.subject().and_then(|id| self.kernel_mut(id))
            && kernel.signature.is_none()
        {
            kernel.arguments.remove(&index);
        }
    }
}

impl Guards<'_> {
    pub(crate) fn new_kernel(&mut self, call: &Call) -> (Option<Id>, Detail) {
        let Some(subject) = call.subject() else { return (None, Detail::None) };
        if let Some(original) = self.kernel(subject).cloned() {
            self.check_sole_setter(call, subject);
            let copy = Kernel { settings: Vec::new(), ..original };
            return (self.parent(subject), Detail::Kernel(copy));
        }
        let unbuilt = self.program(subject).is_some_and(|program| {
            program.is_object
                || !matches!(program.build, Build::Succeeded | Build::Presumed | Build::Unknown)
        });
        self.refuse_if(unbuilt, Code::INVALID_PROGRAM_EXECUTABLE, Rule::KernelNeedsBuild);
        // With no executable, no name can be found either.
        self.refuse_if(unbuilt, Code::INVALID_KERNEL_NAME, Rule::KernelNeedsBuild);

        let signature = call.signature().map(<[Kind]>::to_vec);
        (Some(subject), Detail::Kernel(Kernel { signature, ..Kernel::default() }))
    }

    /// Each list of allocations replaces the one before. A call with no list sets something else.
    fn set_exec_info(mut self, call: &Call) -> Option<Due> {
        let kernel = call.subject()?;
        self.check_sole_setter(call, kernel);
        self.check_svm_pointers(call, Param::Regions);
        let state = self.proceed()?;

        if call.get(Param::Regions).is_some() {
            state.kernel_mut(kernel)?.named_svm = call.ids(Param::Regions).collect();
            state.note_access(call);
        }
        Some(Due::Success)
    }

    pub(crate) fn set_argument(mut self, call: &Call) -> Option<Due> {
        if call.function == Function::SetKernelExecInfo {
            return self.set_exec_info(call);
        }
        let (kernel, index) = (call.subject()?, call.number(Param::Index)?);
        let value = *call.handles(Param::Value).first().or(call.handles(Param::Svm).first())?;
        let has_signature = self.kernel(kernel)?.signature.is_some();

        self.check_sole_setter(call, kernel);
        self.check_svm_pointers(call, Param::Svm);
        match self.parameter_kind(call) {
            Some(Kind::Image) => self.check_memory_kind(call, Param::Value, &[Kind::Image]),
            Some(_) => self.check_memory_kind(call, Param::Value, &[Kind::Buffer, Kind::SubBuffer]),
            None => {
                self.refuse_if(has_signature, Code::INVALID_ARG_INDEX, Rule::KernelArgumentsSet)
            }
        }
        if let Some(object) = call.object(Param::Value).filter(|&id| self.is_valid(id)) {
            self.check_argument_context(kernel, object);
        }
        // Before 3.1 one general code covers any value that does not fit its parameter.
        if let Some(&(_, rule)) = self.report.refusals.first() {
            self.refuse_if(self.semantics.version() < Version::V3_1, Code::INVALID_ARG_VALUE, rule);
        }
        let state = self.proceed()?;

        state.kernel_mut(kernel)?.arguments.insert(index, value);
        state.note_access(call);
        state.note_setting(call, index, value);
        Some(Due::Success)
    }

    /// Only from 3.1 must a driver detect an argument from another context.
    fn check_argument_context(&mut self, kernel: Id, object: Id) {
        if self.context_of(object) == self.context_of(kernel) {
            return;
        }
        if self.semantics.binds(Rule::ArgumentContext) {
            self.invalid_handle(Code::INVALID_CONTEXT, Rule::ArgumentContext, object, || {
                let seen =
                    format!("{object} was set as an argument of {kernel}, in another context");
                (seen, "an object from the kernel's own context".to_owned())
            });
        } else if self.semantics.version() >= Version::V3_1 {
            self.refuse_if(true, Code::INVALID_CONTEXT, Rule::SameContext);
            // That is the code for any memory object that does not suit its parameter.
            let is_memory = self.kind(object).is_some_and(|kind| kind.class() == Class::Memory);
            self.refuse_if(is_memory, Code::INVALID_MEM_OBJECT, Rule::SameContext);
        }
    }

    /// The calls that change or copy a kernel are the only ones that are not thread-safe.
    fn check_sole_setter(&mut self, call: &Call, kernel: Id) {
        let is_shared = self.calls_on(kernel).any(|(_, other)| {
            let function = other.call.function;
            (function.operation() == Operation::SetArgument || function.has(Effect::Clones))
                && other.call.id != call.id
        });
        require!(self, Rule::KernelOneSetter, kernel, !is_shared,
            seen: "two threads changed or cloned {kernel} at once", allowed: "one at a time");
    }

    /// Nothing makes a thread's setting of arguments and its launch one step.
    pub(crate) fn check_own_arguments(&mut self, call: &Call) {
        let Some(id) = call.object(Param::Kernel) else { return };
        let settings = self.kernel(id).map_or(&[][..], |kernel| &kernel.settings);
        let replaced = settings.iter().find_map(|setting| {
            Some((
                setting.index,
                setting.replaced_by.filter(|_| self.setter(call) == Some(setting.by))?,
            ))
        });
        forbid!(self, Rule::KernelOwnArguments, (index, other) = replaced => id,
            seen: "a thread set argument {index} of {id}, and before its launch another replaced it, in {other}",
            allowed: "a kernel for each thread, or a lock from the first setting to the launch",
            presuming: call.has_unknown_arguments.then_some(Presumption::NoAgreement));
    }

    /// The arguments that a launch will use, which must all be set and still valid.
    pub(crate) fn arguments_to_launch(&mut self, call: &Call) -> Vec<Id> {
        let Some(id) = call.object(Param::Kernel) else { return Vec::new() };
        let Some(kernel) = self.kernel(id) else { return Vec::new() };
        let unset = kernel.signature.as_ref().is_some_and(|all| kernel.arguments.len() < all.len());
        let mut arguments: Vec<Id> =
            kernel.arguments.values().filter_map(|handle| handle.id()).collect();
        // A kernel need not touch what was named for it, so a freed allocation only drops out.
        let named: Vec<Id> =
            kernel.named_svm.iter().copied().filter(|&svm| self.is_valid(svm)).collect();
        self.refuse_if(unset, Code::INVALID_KERNEL_ARGS, Rule::KernelArgumentsSet);

        for &argument in &arguments {
            if !self.is_valid(argument) {
                self.invalid_handle(
                    Code::INVALID_KERNEL_ARGS,
                    Rule::ArgumentReleased,
                    argument,
                    || {
                        let seen =
                            format!("{id} was enqueued after its argument {argument} was released");
                        (seen, "keeping a reference until the enqueue returns".to_owned())
                    },
                );
            }
        }
        arguments.extend(named);
        arguments
    }
}
