//! Making objects. A creation either gives one reference to a new object or changes nothing.

use crate::core::machine::Machine;
use crate::core::state::Expected;
use crate::opencl::object::{Build, Detail, Event, Object, Program, Queue};
use crate::*;
use std::sync::Arc;

impl Machine<'_> {
    pub(crate) fn discover(&mut self, call: &Call, kind: Kind) -> Option<Expected> {
        self.proceed()?;
        self.add(call.product()?, Object::new(kind, None, None, Detail::None));
        Some(Expected::Success)
    }

    pub(crate) fn create(&mut self, call: &Call, kind: Kind) -> Option<Expected> {
        let (parent, detail) = match kind {
            Kind::Context => (None, self.new_context(call)),
            Kind::Queue => self.new_queue(call),
            Kind::SubDevice => (call.subject(), Detail::None),
            Kind::Buffer => {
                self.check_svm_pointers(call, Param::Svm);
                (call.object(Param::Svm), Detail::None)
            }
            Kind::SubBuffer => {
                self.check_memory_kind(call, Param::Buffer, &[Kind::Buffer]);
                (call.subject(), Detail::None)
            }
            Kind::Image => (call.object(Param::Buffer), Detail::None),
            Kind::Program => {
                let broken = call.flag(Param::Broken);
                let is_source = call.function == Function::CreateProgramWithSource;
                let build = if is_source { Build::None } else { Build::Unknown };
                self.allow_stray_callback(call);
                (None, Detail::Program(Program { broken, build }))
            }
            Kind::Kernel => self.new_kernel(call),
            Kind::UserEvent => (None, Detail::Event(Event::new(Stage::Submitted, None))),
            _ => (None, Detail::None),
        };
        self.proceed_to_effect()?;

        let context = call.subject().and_then(|id| self.context_of(id));
        self.add(call.id, Object::new(kind, context, parent, detail));
        Some(Expected::Success)
    }

    fn new_context(&mut self, call: &Call) -> Detail {
        let devices = match call.get(Param::Devices) {
            Some(list) => {
                let empty = list.handles().is_empty();
                self.refuse_if(empty, Code::INVALID_VALUE, Rule::ContextNeedsDevice);
                call.ids(Param::Devices).collect()
            }
            // Nothing shows which devices the driver picked.
            None if call.function == Function::CreateContextFromType => Vec::new(),
            None => {
                let first = Id::FIRST_DEVICE;
                self.add(first, Object::new(Kind::RootDevice, None, None, Detail::None));
                vec![first]
            }
        };
        Detail::Context { devices }
    }

    fn new_queue(&mut self, call: &Call) -> (Option<Id>, Detail) {
        let devices = self.devices_of_context(call);
        let device = call.object(Param::Device).or(devices.first().copied());
        let mut lineage = std::iter::successors(device, |&device| self.parent(device));
        let foreign = !devices.is_empty() && !lineage.any(|it| devices.contains(&it));
        self.refuse_if(foreign, Code::INVALID_DEVICE, Rule::QueueDeviceInContext);

        let in_order = !call.flag(Param::OutOfOrder);
        let queue = Queue { in_order, enqueued: 0, fences: Default::default(), tangled: false };
        (device, Detail::Queue(queue))
    }

    /// A driver may refuse a queue on a mere part of one of the context's devices, or accept it.
    pub(crate) fn names_unlisted_device(&self, call: &Call) -> bool {
        call.function.makes() == Some(Kind::Queue)
            && call.ids(Param::Device).any(|it| !self.devices_of_context(call).contains(&it))
    }

    fn devices_of_context(&self, call: &Call) -> &[Id] {
        self.devices_of(call.subject())
    }

    pub(crate) fn devices_of(&self, context: Option<Id>) -> &[Id] {
        match context.and_then(|id| self.object(id)).map(|it| &it.detail) {
            Some(Detail::Context { devices }) => devices,
            _ => &[],
        }
    }

    /// Brings an object into being, holding whatever it was made from.
    pub(crate) fn add(&mut self, id: Id, object: Object) {
        for owner in object.owners() {
            self.hold(owner, id);
        }
        self.objects.insert(id, Arc::new(object));
    }

    /// At a call's return: there is a handle exactly if the call succeeded, and it is unique.
    pub(crate) fn check_creation(&mut self, call: &Call, reply: Reply) {
        let (function, code) = (call.function, reply.code);
        if call.function.makes().is_none() && !call.flag(Param::WantEvent) {
            return;
        }
        let created = matches!(reply.answer, Answer::Created { .. });
        if code == Code::SUCCESS {
            require!(self, Rule::CreationAllOrNothing, call.id, created,
                seen: "{function} returned CL_SUCCESS and NULL", allowed: "a handle, or an error");
        } else if matches!(function.operation(), Operation::Create(_)) {
            require!(self, Rule::CreationAllOrNothing, call.id, !created,
                seen: "{function} returned a handle with {code}", allowed: "NULL with an error");
        }
        if let Answer::Created { reuses } = reply.answer {
            let old = reuses.unwrap_or(call.id);
            require!(self, Rule::HandleIsUnique, old, !reuses.is_some_and(|it| self.is_valid(it)),
                seen: "{function} returned the handle of {old}, which is still valid",
                allowed: "a handle that no valid object has");
        }

        // A blocking enqueue can fail after its command was made. It hands nothing out.
        if code != Code::SUCCESS || !created {
            self.disown(call.id);
            self.disown(call.id.mapping());
        }
    }
}
