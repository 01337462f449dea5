//! Which handles a call may be given. The standard has a driver detect NULL and mixed
//! contexts; any other invalid handle is the application's fault, unless a profile says more.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(crate) fn check_handles(&mut self, call: &Call) {
        for (param, value) in call.args() {
            let class = match param.ty() {
                // Pointers are not objects, and have rules of their own.
                Type::Handle(Class::Svm | Class::Mapping | Class::Host)
                | Type::Handles(Class::Svm) => continue,
                Type::Handle(class) | Type::Handles(class) => class,
                Type::KernelArgument => self.argument_class(call),
                _ => continue,
            };
            let code = match (param, call.function) {
                (Param::After, _) => Code::INVALID_EVENT_WAIT_LIST,
                (Param::Buffer, function) if function.makes() == Some(Kind::Image) => {
                    Code::INVALID_IMAGE_DESCRIPTOR
                }
                _ => class.invalid(),
            };
            for &handle in value.handles() {
                match handle {
                    Handle::Null => {
                        self.refuse_if(!self.takes_null(call, param), code, Rule::NullIsRefused);
                        // This function is older than wait lists and their error.
                        let is_older = (call.function, param)
                            == (Function::EnqueueWaitForEvents, Param::After);
                        self.refuse_if(is_older, Code::INVALID_EVENT, Rule::NullIsRefused);
                    }
                    _ => self.check_handle(call, handle, class, code),
                }
            }
        }
        self.check_same_context(call);
        self.check_host_pointer(call);
    }

    fn takes_null(&self, call: &Call, param: Param) -> bool {
        match param {
            Param::Platform => true,
            Param::Value => self.parameter_kind(call).is_none_or(|kind| kind == Kind::Buffer),
            Param::Buffer => call.function.makes() == Some(Kind::Image),
            Param::Memories => call.function == Function::EnqueueNativeKernel,
            _ => call.function == Function::SvmFree,
        }
    }

    fn check_handle(&mut self, call: &Call, handle: Handle, class: Class, code: Code) {
        let function = call.function;
        let Some(id) = handle.id() else {
            return self.invalid_handle(code, Rule::NeverValid, call.id, || {
                (format!("{function} was given {handle}"), format!("a valid {class}"))
            });
        };
        let found = self.object(id).map(|object| (object.kind, object.is_valid()));
        if !found.is_some_and(|(_, is_valid)| is_valid) {
            let rule = self.rule_against_released(call, id);
            self.invalid_handle(code, rule, id, || {
                let seen = format!("{function} was given {id} after its last release");
                (seen, "a handle to which the application holds a reference".to_owned())
            });
        }
        if let Some((kind, _)) = found.filter(|(kind, _)| kind.class() != class) {
            self.invalid_handle(code, Rule::WrongType, id, || {
                (format!("{function} was given the {kind} {id}"), format!("a valid {class}"))
            });
        }
    }

    fn rule_against_released(&self, call: &Call, id: Id) -> Rule {
        let is_own = |callback: &Callback| self.handle_for(*callback) == Some(id);
        let own_callback = self.registrations_around(call.id).filter(is_own).last();
        // No reading lets the application use what the driver has begun to destroy.
        let stands = |id| self.object(id).is_some_and(|object| !object.dying);
        let needs_context = self.event(id).is_none();
        let intact = stands(id) && (!needs_context || self.context_of(id).is_none_or(stands));
        match own_callback.map(|callback| callback.trigger) {
            Some(Trigger::Deletion(_)) => Rule::DestructorHandleIsDead,
            _ if call.function.operation() == Operation::Release => Rule::DoubleRelease,
            _ if !intact => Rule::UseAfterRelease,
            Some(Trigger::Status { .. } | Trigger::Build | Trigger::FreeFunction) => {
                Rule::CallbackNeedsReference
            }
            _ if self.object(id).is_some_and(|object| object.recovered) => Rule::RecoveredByQuery,
            _ => Rule::UseAfterRelease,
        }
    }

    /// Misuse under `rule`, or the error `code` from a driver that promises to check handles.
    pub(crate) fn invalid_handle(
        &mut self,
        code: Code,
        rule: Rule,
        about: Id,
        describe: impl FnOnce() -> (String, String),
    ) {
        if self.semantics.binds(Rule::HandleIsChecked) && self.semantics.stance(rule) != Stance::Off
        {
            self.refuse_if(true, code, Rule::HandleIsChecked);
        } else {
            self.require(rule, about, false, describe);
        }
    }

    fn check_same_context(&mut self, call: &Call) {
        use Operation::{Build, Create, Enqueue, Wait};
        let function = call.function;
        if !matches!(
            function.operation(),
            Enqueue | Wait | Build | Create(Kind::Image | Kind::Program)
        ) {
            return;
        }
        let mut is_unlisted = false;
        for param in self.foreign_arguments(call) {
            match listed_for_foreign(function, param, self.semantics.version()) {
                Some(code) => self.refuse_if(true, code, Rule::SameContext),
                None => is_unlisted = true,
            }
        }
        if self.semantics.binds(Rule::HandleIsChecked) {
            for code in FITTING_FOR_FOREIGN {
                self.refuse_if(is_unlisted, code, Rule::HandleIsChecked);
            }
        } else if is_unlisted {
            // A call that must fail anyway does no harm.
            require!(self, Rule::OwnContext, call.id, !self.report.refusals.is_empty(),
                seen: "{function} was given objects of two contexts",
                allowed: "objects of one context");
        }
    }

    /// The parameters that have an object of another context than the call's first.
    fn foreign_arguments(&self, call: &Call) -> Vec<Param> {
        let context = |handle: &Handle| match self.object(handle.id()?)? {
            Object { kind: Kind::Svm | Kind::Mapping, .. } => None,
            Object { kind: Kind::Context, .. } => handle.id(),
            object => object.context,
        };
        let mut contexts = call.args().flat_map(|(param, value)| {
            value.handles().iter().filter_map(context).map(move |context| (param, context))
        });
        let own = contexts.next().map(|(_, context)| context);
        contexts.filter(|&(_, context)| Some(context) != own).map(|(param, _)| param).collect()
    }

    /// A valid memory object of the wrong sort is an ordinary error.
    pub(crate) fn check_memory_kind(&mut self, call: &Call, param: Param, kinds: &[Kind]) {
        let has_region = param != Param::Value && call.function != Function::EnqueueNativeKernel;
        for id in call.ids(param) {
            let Some(kind) = self.kind(id) else { continue };
            let wrong = kind.class() == Class::Memory && !kinds.contains(&kind);
            self.refuse_if(wrong, Code::INVALID_MEM_OBJECT, Rule::MemoryKindIsChecked);
            // An image has no bytes and a buffer no pixels, so any region is out of bounds as well.
            let misfits = has_region && (kind == Kind::Image) != kinds.contains(&Kind::Image);
            self.refuse_if(wrong && misfits, Code::INVALID_VALUE, Rule::MemoryKindIsChecked);
        }
    }
}

/// What a driver that checks handles may answer where the standard lists nothing.
const FITTING_FOR_FOREIGN: [Code; 5] = [
    Code::INVALID_CONTEXT,
    Code::INVALID_EVENT_WAIT_LIST,
    Code::INVALID_IMAGE_DESCRIPTOR,
    Code::INVALID_MEM_OBJECT,
    Code::INVALID_VALUE,
];

/// The error that the standard lists for another context's object in this argument.
fn listed_for_foreign(function: Function, param: Param, version: Version) -> Option<Code> {
    use Function::*;
    match (function, param) {
        (CreateImage | CreateImageWithProperties | EnqueueSvmFree, _) => None,
        (EnqueueAcquireGlObjects | EnqueueReleaseGlObjects, _) => None,
        (EnqueueAcquireEglObjectsKhr | EnqueueReleaseEglObjectsKhr, _) => {
            (param == Param::Memories).then_some(Code::INVALID_MEM_OBJECT)
        }
        (EnqueueNativeKernel, Param::Memories) => None,
        (CompileProgram | LinkProgram, _) if version < Version::V3_1 => None,
        _ => Some(Code::INVALID_CONTEXT),
    }
}
