//! Making objects. A creation that fails part of the way is undone by ordinary destruction.

use super::context::{Context, Lists};
use super::decisions::Decisions;
use super::device;
use super::object::{Blueprint, Ref};
use super::programs::Program;
use super::queue::Queue;
use super::request::{Outcome, Request};
use crate::{Primitives, Returned};
use std::sync::Arc;
use tenure_api::{Class, Code, Effect, Function, Kind, Param, Stage};

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    pub fn discover(&mut self, kind: Kind) -> Outcome {
        if kind == Kind::Platform {
            return Ok(Returned::handle(self.driver.platform.handle));
        }
        let index = usize::try_from(self.call.number(Param::Index).unwrap_or(0));
        let device = index.ok().and_then(|index| self.driver.root_devices.get(index));
        Ok(Returned::handle(device.ok_or(Code::DEVICE_NOT_FOUND)?.handle))
    }

    pub fn create(&mut self, kind: Kind) -> Outcome {
        let object = match kind {
            Kind::SubDevice => self.create_sub_device(),
            Kind::Context => self.create_context(),
            Kind::Queue => self.create_queue(),
            Kind::Buffer => self.create_buffer(),
            Kind::SubBuffer => self.create_sub_buffer(),
            Kind::Image => self.create_image(),
            Kind::Program if self.call.function.has(Effect::Links) => self.link(),
            Kind::Program => self.create_program(),
            Kind::Kernel => self.create_kernel(),
            Kind::HostMemory => self.make(Blueprint::new(kind)),
            Kind::UserEvent => self.create_user_event(),
            _ => self.subject().and_then(|context| self.make(Blueprint::beside(kind, &context))),
        };
        let object = object.map_err(|code| self.driver.decisions.creation_error(code))?;
        Ok(Returned::handle(object.handle))
    }

    /// Makes an object, with one reference, and sets it up on each device of its context.
    pub fn make(&self, blueprint: Blueprint<P>) -> Result<Ref<P>, Code> {
        let object = self.driver.handles.insert(blueprint);
        let owners = object.surroundings().iter().chain(&object.parent);
        let held =
            owners.filter(|owner| self.driver.decisions.object_holds(object.kind, owner.kind));
        held.for_each(|owner| owner.hold());

        self.or_undo(&object, self.set_up(&object))?;
        Ok(object)
    }

    /// Makes an object that has an entry in its context's lists. `enlist` may still refuse it.
    pub fn make_listed(
        &mut self,
        blueprint: Blueprint<P>,
        enlist: impl FnOnce(&mut Self, &mut Lists<P>, &Ref<P>) -> Result<(), Code>,
    ) -> Result<Ref<P>, Code> {
        let object = self.make(blueprint)?;
        let listed = object.home().and_then(|context| {
            let mut lists = self.lock(context)?;
            enlist(self, &mut lists, &object)
        });
        self.or_undo(&object, listed)?;
        Ok(object)
    }

    /// Destroys an object that the application has not been given, if `result` is an error.
    pub fn or_undo<T>(&self, object: &Ref<P>, result: Result<T, Code>) -> Result<T, Code> {
        result.inspect_err(|_| _ = self.driver.disown(object))
    }

    /// An injected failure strikes at the last device, which leaves the most to undo.
    fn set_up(&self, object: &Ref<P>) -> Result<(), Code> {
        let devices = object.devices();
        for (index, device) in devices.iter().enumerate() {
            let failure = self.injected_failure().filter(|_| index + 1 == devices.len());
            object.keep_resource(index, device::set_up(device, failure)?);
        }
        // A sub-device has no context, and so no devices to fail on.
        self.injected_failure().map_or(Ok(()), Err)
    }

    fn create_sub_device(&mut self) -> Result<Ref<P>, Code> {
        let parent = self.subject()?;
        self.make(Blueprint::from_parent(Kind::SubDevice, &parent))
    }

    fn create_context(&mut self) -> Result<Ref<P>, Code> {
        let roots = self.driver.root_devices.each_ref().map(|device| device.handle);
        let by_type = self.call.function == Function::CreateContextFromType;
        let implied = if by_type { &roots[..] } else { &roots[..1] };
        let handles = self.call.get(Param::Devices).map_or(implied, |list| list.handles());
        if handles.is_empty() {
            return Err(Code::INVALID_VALUE);
        }
        let on_error = self.notify.clone();
        let devices = handles.iter().map(|&device| self.object(device, Class::Device));
        let home = Arc::new(Context::new(devices.collect::<Result<_, _>>()?, on_error));
        let plan = Blueprint { home: Some(home.clone()), ..Blueprint::new(Kind::Context) };
        self.make(plan).inspect_err(|_| home.report_error())
    }

    fn create_queue(&mut self) -> Result<Ref<P>, Code> {
        let context = self.subject()?;
        let device = match self.call.get(Param::Device) {
            Some(_) => self.object(self.handle(Param::Device), Class::Device)?,
            None => context.devices().first().ok_or(Code::INVALID_DEVICE)?.clone(),
        };
        let mut lineage = std::iter::successors(Some(&device), |device| device.parent.as_ref());
        if !lineage.any(|device| context.devices().iter().any(|own| Arc::ptr_eq(own, device))) {
            return Err(Code::INVALID_DEVICE);
        }

        let in_order = !self.call.flag(Param::OutOfOrder);
        let is_timed = self.call.flag(Param::Profiling);
        let plan = Blueprint { parent: Some(device), ..Blueprint::beside(Kind::Queue, &context) };
        let queue = self.make_listed(plan, |_, lists, queue| {
            lists.queues.insert(queue.handle, Queue::new(in_order, is_timed));
            Ok(())
        })?;
        self.driver.start_worker(context.home()?, queue.handle);
        Ok(queue)
    }

    fn create_buffer(&mut self) -> Result<Ref<P>, Code> {
        let context = self.subject()?;
        self.make_memory(Kind::Buffer, &context, Param::Svm, Class::Svm, Code::INVALID_VALUE)
    }

    fn create_image(&mut self) -> Result<Ref<P>, Code> {
        let (context, error) = (self.subject()?, Code::INVALID_IMAGE_DESCRIPTOR);
        self.make_memory(Kind::Image, &context, Param::Buffer, Class::Memory, error)
    }

    /// Makes memory of its own, or a view of the `source` if the call gives one.
    fn make_memory(
        &mut self,
        kind: Kind,
        context: &Ref<P>,
        source: Param,
        class: Class,
        error: Code,
    ) -> Result<Ref<P>, Code> {
        let parent = match self.handle(source) {
            0 => None,
            handle => Some(self.look_up(handle, |kind| kind.class() == class, error)?),
        };
        self.check_one_context(error)?;
        self.make(Blueprint { parent, ..Blueprint::beside(kind, context) })
    }

    fn create_sub_buffer(&mut self) -> Result<Ref<P>, Code> {
        let is_whole = |kind| kind == Kind::Buffer;
        let buffer =
            self.look_up(self.handle(Param::Buffer), is_whole, Code::INVALID_MEM_OBJECT)?;
        // One that names no bytes lies where no other does.
        let apart = (self.call.id.call_number().unwrap_or(0) + 1) << 32;
        let origin = self.call.region(Param::Bytes).map_or(apart, |bytes| bytes.start);
        self.make(Blueprint { origin, ..Blueprint::from_parent(Kind::SubBuffer, &buffer) })
    }

    fn create_program(&mut self) -> Result<Ref<P>, Code> {
        let (context, broken) = (self.subject()?, self.call.flag(Param::Broken));
        self.make_listed(Blueprint::beside(Kind::Program, &context), |_, lists, program| {
            lists.programs.insert(program.handle, Program::new(broken));
            Ok(())
        })
    }

    fn create_user_event(&mut self) -> Result<Ref<P>, Code> {
        let context = self.subject()?;
        self.make_listed(Blueprint::beside(Kind::UserEvent, &context), |_, lists, event| {
            lists.events.add(event.handle, Stage::Submitted, false);
            Ok(())
        })
    }
}
