//! Which handles a call may be given. The standard has a driver detect NULL and mixed
//! contexts; any other invalid handle is the application's fault, unless a profile says more.

use crate::machine::Machine;
use crate::state::Trigger;
use crate::*;

impl Machine<'_> {
    pub(crate) fn check_handles(&mut self, call: &Call) {
        for (param, value) in call.args() {
            let class = match param.ty() {
                // Pointers are not objects, and have rules of their own.
                Type::Handle(Class::Svm | Class::Mapping) | Type::Handles(Class::Svm) => continue,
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
                    }
                    _ => self.check_handle(call, handle, class, code),
                }
            }
        }
        self.check_same_context(call);
    }

    fn takes_null(&self, call: &Call, param: Param) -> bool {
        match param {
            Param::Platform => true,
            Param::Value => self.parameter_kind(call).is_none_or(|kind| kind == Kind::Buffer),
            Param::Buffer => call.function.makes() == Some(Kind::Image),
            _ => call.function == Function::SvmFree,
        }
    }

    fn check_handle(&mut self, call: &Call, it: Handle, class: Class, code: Code) {
        let function = call.function;
        let Some(id) = it.id() else {
            return self.invalid_handle(code, Rule::NeverValid, call.id, || {
                (format!("{function} was given {it}"), format!("a valid {class}"))
            });
        };
        if !self.is_valid(id) {
            let rule = self.rule_against_released(call, id);
            self.invalid_handle(code, rule, id, || {
                let seen = format!("{function} was given {id} after its last release");
                (seen, "a handle to which the application holds a reference".to_owned())
            });
        }
        if let Some(kind) = self.kind(id).filter(|kind| kind.class() != class) {
            self.invalid_handle(code, Rule::WrongType, id, || {
                (format!("{function} was given the {kind} {id}"), format!("a valid {class}"))
            });
        }
    }

    fn rule_against_released(&self, call: &Call, id: Id) -> Rule {
        let own_callback = self.callbacks_around(call.id).filter(|it| it.object == id).last();
        // No reading lets the application use what the driver has begun to destroy.
        let stands = |id| self.object(id).is_some_and(|it| !it.dying);
        let needs_context = self.event(id).is_none();
        let intact = stands(id) && (!needs_context || self.context_of(id).is_none_or(stands));
        match own_callback.map(|callback| callback.trigger) {
            Some(Trigger::Deletion(_)) => Rule::DestructorHandleIsDead,
            _ if call.function.operation() == Operation::Release => Rule::DoubleRelease,
            _ if !intact => Rule::UseAfterRelease,
            Some(Trigger::Status { .. } | Trigger::Build) => Rule::CallbackNeedsReference,
            _ if self.object(id).is_some_and(|it| it.recovered) => Rule::RecoveredByQuery,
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
        let function = call.function;
        // The text names no code for the first two, so a driver that checks may give any that fits.
        let unlisted_codes: &[Code] = match (function, function.operation()) {
            (Function::CreateImage, _) => {
                &[Code::INVALID_IMAGE_DESCRIPTOR, Code::INVALID_MEM_OBJECT, Code::INVALID_VALUE]
            }
            (Function::EnqueueSvmFree, _) => &[Code::INVALID_EVENT_WAIT_LIST, Code::INVALID_VALUE],
            (_, Operation::Enqueue | Operation::Wait) => &[],
            _ => return,
        };
        let is_object = |&id: &Id| !matches!(self.kind(id), Some(Kind::Svm | Kind::Mapping));
        let objects = call.mentioned().filter(is_object);
        let mixed = {
            let mut contexts = objects.filter_map(|id| self.context_of(id));
            contexts.next().is_some_and(|first| contexts.any(|context| context != first))
        };
        if unlisted_codes.is_empty() {
            self.refuse_if(mixed, Code::INVALID_CONTEXT, Rule::SameContext);
        } else if self.semantics.binds(Rule::HandleIsChecked) {
            for &code in [Code::INVALID_CONTEXT].iter().chain(unlisted_codes) {
                self.refuse_if(mixed, code, Rule::HandleIsChecked);
            }
        } else {
            require!(self, Rule::OwnContext, call.id, !mixed,
                seen: "{function} was given objects of two contexts",
                allowed: "objects of one context");
        }
    }

    /// A valid memory object of the wrong sort is an ordinary error.
    pub(crate) fn check_memory_kind(&mut self, call: &Call, param: Param, kinds: &[Kind]) {
        let kind = call.object(param).and_then(|id| self.kind(id));
        let wrong = kind.is_some_and(|it| it.class() == Class::Memory && !kinds.contains(&it));
        self.refuse_if(wrong, Code::INVALID_MEM_OBJECT, Rule::MemoryKindIsChecked);
    }
}
