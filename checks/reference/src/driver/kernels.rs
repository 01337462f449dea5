//! Kernels. An argument is only a copied handle, which each launch looks up afresh.

use super::context::Lists;
use super::decisions::Decisions;
use super::object::{Blueprint, Object, Ref};
use super::request::{Outcome, Request, invalid, is_buffer};
use crate::{Primitives, RawHandle, Returned};
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use tenure_api::{Class, Code, Function, Kind, Param};

pub struct Kernel<P: Primitives> {
    object: Weak<Object<P>>,
    /// Without a signature, any index takes any memory object or sampler.
    signature: Option<Vec<Kind>>,
    arguments: BTreeMap<usize, RawHandle>,
    /// The allocations that `clSetKernelExecInfo` last named.
    named_svm: Vec<RawHandle>,
}

impl<P: Primitives> Kernel<P> {
    pub fn is_attached_to(&self, program: &Object<P>) -> bool {
        let is_of = |kernel: &Ref<P>| {
            kernel.parent.as_ref().is_some_and(|parent| parent.handle == program.handle)
        };
        self.object.upgrade().is_some_and(|kernel| is_of(&kernel) && kernel.is_valid())
    }
}

impl<P: Primitives> Lists<P> {
    fn kernel(&mut self, handle: RawHandle) -> Result<&mut Kernel<P>, Code> {
        self.kernels.get_mut(&handle).ok_or(Code::INVALID_KERNEL)
    }
}

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    pub fn create_kernel(&mut self) -> Result<Ref<P>, Code> {
        let source = self.subject()?;
        let program = source.parent.as_ref().unwrap_or(&source);
        self.make_listed(Blueprint::from_parent(Kind::Kernel, program), |request, lists, kernel| {
            let (signature, arguments, named_svm) = if request.call.function
                == Function::CloneKernel
            {
                let original = lists.kernel(source.handle)?;
                (original.signature.clone(), original.arguments.clone(), original.named_svm.clone())
            } else if lists.program(program.handle)?.is_executable() {
                (request.call.signature().map(<[Kind]>::to_vec), BTreeMap::new(), Vec::new())
            } else {
                return Err(Code::INVALID_PROGRAM_EXECUTABLE);
            };
            let object = Arc::downgrade(kernel);
            lists.kernels.insert(kernel.handle, Kernel { object, signature, arguments, named_svm });
            Ok(())
        })
    }

    pub fn set_argument(&mut self) -> Outcome {
        let object = self.subject()?;
        if self.call.function == Function::SetKernelExecInfo {
            let named = self.call.handles(Param::Regions).to_vec();
            self.lock(object.home()?)?.kernel(object.handle)?.named_svm = named;
            return Ok(Returned::SUCCESS);
        }
        let index = self.call.number(Param::Index).and_then(|index| usize::try_from(index).ok());
        let index = index.ok_or(Code::INVALID_ARG_INDEX)?;

        let mut lists = self.lock(object.home()?)?;
        let kernel = lists.kernel(object.handle)?;
        let parameter = match &kernel.signature {
            Some(kinds) => Some(*kinds.get(index).ok_or(Code::INVALID_ARG_INDEX)?),
            None => None,
        };
        let value = self.argument(parameter)?;
        self.check_one_context(Code::INVALID_CONTEXT)?;
        let stored = value.map_or(0, |value| self.driver.decisions.store_argument(&value));
        kernel.arguments.insert(index, stored);
        Ok(Returned::SUCCESS)
    }

    /// The object passed for a parameter. Only pointers and buffers may be NULL.
    fn argument(&mut self, parameter: Option<Kind>) -> Result<Option<Ref<P>>, Code> {
        let is_pointer = self.call.function == Function::SetKernelArgSvmPointer;
        let handle = self.handle(if is_pointer { Param::Svm } else { Param::Value });
        let memory = invalid(Class::Memory);
        match parameter {
            _ if is_pointer && handle == 0 => return Ok(None),
            _ if is_pointer => self.object(handle, Class::Svm),
            None | Some(Kind::Buffer) if handle == 0 => return Ok(None),
            Some(Kind::Buffer) => self.look_up(handle, is_buffer, memory),
            Some(wanted) => self.look_up(handle, |kind| kind == wanted, invalid(wanted.class())),
            None => {
                let fits = |kind: Kind| matches!(kind.class(), Class::Memory | Class::Sampler);
                self.look_up(handle, fits, memory)
            }
        }
        .map(Some)
    }

    /// Holds the arguments of a launch, which must all be set and still valid.
    pub fn hold_arguments(&mut self, lists: &mut Lists<P>, kernel: RawHandle) -> Result<(), Code> {
        let Kernel { signature, arguments, named_svm, .. } = lists.kernel(kernel)?;
        if signature.as_ref().is_some_and(|kinds| arguments.len() < kinds.len()) {
            return Err(Code::INVALID_KERNEL_ARGS);
        }
        for &argument in arguments.values().filter(|&&argument| argument != 0) {
            self.look_up(argument, |_| true, Code::INVALID_KERNEL_ARGS)?;
        }
        for &allocation in named_svm.iter() {
            // One that has been freed is of no use to the kernel, and no reason to refuse it.
            _ = self.object(allocation, Class::Svm);
        }
        Ok(())
    }
}
