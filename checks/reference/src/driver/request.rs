//! One call in progress: finding its objects, and keeping them until it returns.

use super::Reference;
use super::context::{Context, Locked};
use super::decisions::Decisions;
use super::object::Ref;
use crate::{Callback, Primitives, RawHandle, Returned};
use std::sync::Arc;
use tenure_api::{Call, Class, Code, Kind, Operation, Param, Type};

pub type Outcome = Result<Returned, Code>;

pub struct Request<'a, P: Primitives, D> {
    pub driver: &'a Arc<Reference<P, D>>,
    pub call: &'a Call<RawHandle>,
    pub notify: Option<Callback>,
    /// What the call holds, each with the error for its handle being invalid.
    held: Vec<(Ref<P>, Code)>,
}

impl<'a, P: Primitives, D: Decisions> Request<'a, P, D> {
    pub fn serve(
        driver: &'a Arc<Reference<P, D>>,
        call: &'a Call<RawHandle>,
        notify: Option<Callback>,
    ) -> Returned {
        let mut request = Request { driver, call, notify, held: Vec::new() };
        let outcome = request.dispatch();
        if outcome.is_err()
            && let Some(context) = request.held.first().and_then(|(subject, _)| subject.home().ok())
        {
            context.report_error();
        }
        for (object, _) in &request.held {
            driver.let_go(object);
        }
        outcome.unwrap_or_else(Returned::code)
    }

    fn dispatch(&mut self) -> Outcome {
        match (self.call.function.operation(), self.injected_failure()) {
            (Operation::Create(kind), _) => self.create(kind),
            (_, Some(code)) => Err(code),
            (Operation::Discover(kind), _) => self.discover(kind),
            (Operation::Retain, _) => self.retain(),
            (Operation::Release, _) => self.release(),
            (Operation::SvmFree, _) => self.svm_free(),
            // What the host does with its own memory is nothing to a driver.
            (Operation::Touch, _) => Ok(Returned::SUCCESS),
            (Operation::SetDestructor, _) => self.set_destructor(),
            (Operation::Query, _) => self.query(),
            (Operation::Profile, _) => self.profile(),
            (Operation::SetEventCallback, _) => self.set_event_callback(),
            (Operation::SetUserEventStatus, _) => self.set_user_event_status(),
            (Operation::Wait, _) => self.wait_for_events(),
            (Operation::Build, _) => self.build(),
            (Operation::SetArgument, _) => self.set_argument(),
            (Operation::Enqueue, _) => self.enqueue(),
            // Every command goes to the worker as it is enqueued, so there is nothing to flush.
            (Operation::Flush, _) => self.subject().map(|_| Returned::SUCCESS),
            (Operation::Finish, _) => self.finish(),
            _ => Err(Code::INVALID_OPERATION),
        }
    }

    pub fn injected_failure(&self) -> Option<Code> {
        self.call.number(Param::Fail).map(Code)
    }

    /// The handle passed for a parameter, or NULL if it was left out.
    pub fn handle(&self, param: Param) -> RawHandle {
        self.call.handles(param).first().copied().unwrap_or(0)
    }

    /// The handle that the function is applied to, and the class that it should have.
    pub fn subject_handle(&self) -> Result<(RawHandle, Class), Code> {
        match self.call.function.required().first().map(|&param| (param, param.ty())) {
            Some((param, Type::Handle(class))) => Ok((self.handle(param), class)),
            _ => Err(Code::INVALID_VALUE),
        }
    }

    pub fn subject(&mut self) -> Result<Ref<P>, Code> {
        let (handle, class) = self.subject_handle()?;
        self.object(handle, class)
    }

    pub fn object(&mut self, handle: RawHandle, class: Class) -> Result<Ref<P>, Code> {
        self.look_up(handle, |kind| kind.class() == class, invalid(class))
    }

    /// Holds, for the rest of the call, the object of a valid handle whose kind `fits`.
    pub fn look_up(
        &mut self,
        handle: RawHandle,
        fits: impl Fn(Kind) -> bool,
        error: Code,
    ) -> Result<Ref<P>, Code> {
        let found = self.driver.handles.find(handle);
        match found.filter(|object| fits(object.kind) && object.is_valid() && object.try_hold()) {
            Some(object) => {
                self.held.push((object.clone(), error));
                Ok(object)
            }
            // An earlier argument may have been released first, and then that is the error.
            None => self.confirm().and(Err(error)),
        }
    }

    /// Takes the context's lock, under which the call takes effect.
    ///
    /// The handles are checked again. Otherwise another thread could release one, find the
    /// context without this call's effect, and still see this call succeed.
    pub fn lock<'c>(&self, context: &'c Context<P>) -> Result<Locked<'c, P>, Code> {
        let lists = context.lock();
        self.confirm()?;
        Ok(lists)
    }

    /// Checks the handles last to first, so that those before the one blamed were still valid
    /// when it was not.
    pub fn confirm(&self) -> Result<(), Code> {
        let released = self.held.iter().rev().filter(|(object, _)| !object.is_valid());
        let errors: Vec<Code> = released.map(|&(_, error)| error).collect();
        errors.last().copied().map_or(Ok(()), Err)
    }

    pub fn check_one_context(&self, error: Code) -> Result<(), Code> {
        let alike = self.held.windows(2).all(|pair| pair[0].0.shares_context_with(&pair[1].0));
        if alike { Ok(()) } else { Err(error) }
    }

    /// Passes the call's holds on to its command, and gives the objects concerned.
    pub fn hand_over(&mut self) -> Vec<Ref<P>> {
        let objects = self.held.iter().map(|(object, _)| object.clone()).collect();
        self.held.retain(|(object, _)| !self.driver.decisions.command_holds(object.kind));
        objects
    }
}

/// The error for a handle that is not a valid one of this class.
pub fn invalid(class: Class) -> Code {
    match class {
        Class::Platform => Code::INVALID_PLATFORM,
        Class::Device => Code::INVALID_DEVICE,
        Class::Context => Code::INVALID_CONTEXT,
        Class::Queue => Code::INVALID_COMMAND_QUEUE,
        Class::Memory => Code::INVALID_MEM_OBJECT,
        Class::Sampler => Code::INVALID_SAMPLER,
        Class::Program => Code::INVALID_PROGRAM,
        Class::Kernel => Code::INVALID_KERNEL,
        Class::Event => Code::INVALID_EVENT,
        _ => Code::INVALID_VALUE,
    }
}

pub fn is_buffer(kind: Kind) -> bool {
    matches!(kind, Kind::Buffer | Kind::SubBuffer)
}

pub fn is_image(kind: Kind) -> bool {
    kind == Kind::Image
}
