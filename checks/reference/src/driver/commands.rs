//! Enqueueing commands, and waiting for a queue to drain.

use super::context::Lists;
use super::decisions::Decisions;
use super::object::{Blueprint, Ref};
use super::queue::Command;
use super::request::{Outcome, Request, is_buffer, is_image};
use crate::{Condvar, Primitives, Returned};
use std::sync::Arc;
use tenure_api::{Class, Code, Effect, Function, Kind, Param, Stage};

/// The arguments that an enqueue does more with than hold.
struct Operands<P: Primitives> {
    /// The memory object that it reads, writes, maps or unmaps.
    memory: Option<Ref<P>>,
    maps: Option<Ref<P>>,
    unmaps: Option<Ref<P>>,
    frees: Vec<Ref<P>>,
}

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    pub fn enqueue(&mut self) -> Outcome {
        let queue = self.subject()?;
        self.check_is_whole()?;
        let operands = self.hold_operands()?;
        self.check_one_context(Code::INVALID_CONTEXT)?;

        match operands.memory.clone().filter(|_| self.call.function.maps()) {
            Some(memory) => {
                let mapping = self.make(Blueprint::from_parent(Kind::Mapping, &memory))?;
                let submitted =
                    self.submit(&queue, Operands { maps: Some(mapping.clone()), ..operands });
                Ok(Returned { handle: mapping.handle, ..self.or_undo(&mapping, submitted)? })
            }
            None => self.submit(&queue, operands),
        }
    }

    /// Refuses an enqueue that lacks what its command is about.
    fn check_is_whole(&self) -> Result<(), Code> {
        let is_whole = match self.call.function {
            Function::EnqueueMarker => self.call.flag(Param::WantEvent),
            Function::EnqueueWaitForEvents => !self.call.handles(Param::After).is_empty(),
            Function::EnqueueMigrateMemObjects => !self.call.handles(Param::Memories).is_empty(),
            Function::EnqueueSvmMigrateMem => !self.call.handles(Param::Regions).is_empty(),
            Function::EnqueueNativeKernel => self.notify.is_some(),
            _ => true,
        };
        if is_whole { Ok(()) } else { Err(Code::INVALID_VALUE) }
    }

    fn hold_operands(&mut self) -> Result<Operands<P>, Code> {
        let mut operands = Operands { memory: None, maps: None, unmaps: None, frees: Vec::new() };
        if self.call.handles(Param::Host) == [0] {
            return Err(Code::INVALID_VALUE);
        }
        let bad_memory = Code::INVALID_MEM_OBJECT;
        for &param in self.call.function.required() {
            let handle = self.handle(param);
            match param {
                Param::Buffer => {
                    operands.memory = Some(self.look_up(handle, is_buffer, bad_memory)?)
                }
                Param::Memory => operands.memory = Some(self.object(handle, Class::Memory)?),
                Param::Mapping => operands.unmaps = Some(self.object(handle, Class::Mapping)?),
                Param::Target => _ = self.look_up(handle, is_buffer, bad_memory)?,
                Param::Image => operands.memory = Some(self.look_up(handle, is_image, bad_memory)?),
                Param::Kernel => _ = self.object(handle, Class::Kernel)?,
                Param::Svm => _ = self.object(handle, Class::Svm)?,
                _ => {}
            }
        }
        if let Some(mapping) = &operands.unmaps
            && mapping.parent.as_ref().map(|parent| parent.handle)
                != Some(self.handle(Param::Memory))
        {
            return Err(Code::INVALID_VALUE);
        }
        if let ([image], [buffer]) =
            (self.call.handles(Param::Image), self.call.handles(Param::Buffer))
            && let Some(image) = self.driver.handles.find(*image)
            && image.parent.as_ref().is_some_and(|source| source.handle == *buffer)
        {
            return Err(bad_memory);
        }
        for &memory in self.call.handles(Param::Memories) {
            match self.call.function {
                Function::EnqueueNativeKernel if memory == 0 => continue,
                Function::EnqueueNativeKernel => self.look_up(memory, is_buffer, bad_memory)?,
                Function::EnqueueCopyImage => self.look_up(memory, is_image, bad_memory)?,
                _ => self.object(memory, Class::Memory)?,
            };
        }
        for &region in self.call.handles(Param::Regions) {
            self.object(region, Class::Svm)?;
        }
        // A function frees in the driver's place, and may be given any of the host's memory.
        let pointers = if self.notify.is_none() { self.call.handles(Param::Pointers) } else { &[] };
        for &pointer in pointers.iter().filter(|&&pointer| pointer != 0) {
            operands.frees.push(self.object(pointer, Class::Svm)?);
        }
        for &event in self.call.handles(Param::After) {
            self.look_up(
                event,
                |kind| kind.class() == Class::Event,
                Code::INVALID_EVENT_WAIT_LIST,
            )?;
        }
        Ok(operands)
    }

    /// Every command has an event. Its first reference is the call's, until the call hands it out.
    fn submit(&mut self, queue: &Ref<P>, operands: Operands<P>) -> Outcome {
        let plan = Blueprint { queue: queue.handle, ..Blueprint::beside(Kind::Event, queue) };
        let event =
            self.make_listed(plan, |request, lists, event| request.append(lists, event, operands))?;

        if self.driver.decisions.blocks(self.call) {
            let context = event.home()?;
            let ended = self.wait(context, context.lock(), &[event.handle]);
            self.or_undo(&event, ended)?;
        }
        if self.call.flag(Param::WantEvent) {
            return Ok(Returned::SUCCESS.with_event(event.handle));
        }
        self.driver.disown(&event);
        Ok(Returned::SUCCESS)
    }

    fn append(
        &mut self,
        lists: &mut Lists<P>,
        event: &Ref<P>,
        operands: Operands<P>,
    ) -> Result<(), Code> {
        if self.call.function.has(Effect::Launches) {
            self.hold_arguments(lists, self.handle(Param::Kernel))?;
        }
        if let Some(mapping) = &operands.maps {
            self.list_mapping(lists, mapping)?;
        }
        let queue = lists.queues.get_mut(&event.queue).ok_or(Code::INVALID_COMMAND_QUEUE)?;

        // Nothing can fail from here on. Under the lock, only one of two unmaps gets this far.
        if let Some(mapping) = &operands.unmaps {
            lists.write_maps.remove(&mapping.handle);
            self.driver.disown(mapping);
        }
        let decisions = &self.driver.decisions;
        if decisions.queue_holds_event() {
            event.hold();
        }
        let passed = if self.call.function.has(Effect::Frees) { event.queue } else { 0 };
        queue.commands.push_back(Arc::new(Command {
            place: queue.enqueued,
            event: event.clone(),
            wait_list: decisions.wait_list(self.call),
            fence: decisions.fence(queue.in_order, self.call),
            uses: self.hand_over(),
            frees: operands.frees,
            function: self.notify.take().map(|function| (function, passed)),
            aborts: self.call.flag(Param::Abort),
        }));
        queue.enqueued += 1;
        lists.events.add(event.handle, Stage::Queued, queue.is_timed);
        lists.wake_workers();
        Ok(())
    }

    /// Waits for the commands enqueued so far, so other threads cannot keep it waiting for ever.
    pub fn finish(&mut self) -> Outcome {
        let object = self.subject()?;
        let context = object.home()?;
        let lists = self.lock(context)?;
        let horizon = lists.queues.get(&object.handle).map_or(0, |queue| queue.enqueued);

        drop(context.progress.wait_while(lists, |lists| {
            let commands =
                lists.queues.get(&object.handle).into_iter().flat_map(|queue| &queue.commands);
            let mut earlier = commands.take_while(|command| command.place < horizon);
            earlier.any(|command| {
                self.driver.decisions.delays_finish(lists.events.status(command.event.handle))
            })
        }));
        Ok(Returned::SUCCESS)
    }
}
