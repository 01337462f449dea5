//! Enqueueing commands, and waiting for them.

use crate::draft::{Draft, Made, call_on, list, one, takes};
use crate::routine::{Role, Routine, Var};
use tenure_model::*;
use tenure_scenario::Operand;

impl Draft<'_, '_> {
    pub fn transfer(&mut self, routine: &mut Routine) -> Option<()> {
        let call = self.plain_command(routine)?;
        self.enqueue(routine, call)?;
        self.choices.one_in(6).then(|| self.query_statuses(routine))?
    }

    /// Asks after the newest events first, so that one which has overtaken another shows.
    pub fn query_statuses(&mut self, routine: &mut Routine) -> Option<()> {
        let mut events = Vec::from_iter(routine.usable());
        events.retain(|&event| self.class_of(event) == Some(Class::Event));
        for event in events.into_iter().rev().take(1 + self.choices.up_to(2)) {
            if self.choices.one_in(4) {
                self.call(routine, call_on(Function::GetEventProfilingInfo, &[event]));
            }
            let query = call_on(Function::GetEventInfo, &[event]);
            self.call(routine, query.with(Param::Info, Value::Info(Info::EventStatus)));
        }
        Some(())
    }

    /// A marker, a barrier, or a command on memory objects. It can take a wait list.
    pub fn plain_command(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        use Param::{After, Buffer, Image, Memories, Queue, Target};
        let is_plain = |param: &Param| matches!(param, Queue | Buffer | Target | Image | Memories);
        let function = self.choose_function(|function| {
            function.operation() == Operation::Enqueue
                && !function.maps()
                && takes(function, After)
                && function.required().iter().all(is_plain)
        })?;
        let mut call = call_on(function, &[]);
        for &param in function.required() {
            // A copy within one allocation could overlap itself, or be refused.
            let is_fresh = param == Target || (param == Buffer && takes(function, Image));
            let operand = match param {
                _ if is_fresh => one(self.create(routine, Kind::Buffer)?),
                Queue => one(self.provide(routine, Kind::Queue)?),
                Image => one(self.provide(routine, Kind::Image)?),
                Memories if function == Function::EnqueueCopyImage => {
                    let source = self.provide(routine, Kind::Image)?;
                    let target = call_on(Function::CreateImage, &[self.objects[source].source?]);
                    list(&[source, self.call(routine, target)?.result?])
                }
                Memories => list(&[self.any_buffer(routine)?]),
                _ => one(self.any_buffer(routine)?),
            };
            call.set(param, operand);
        }
        Some(call)
    }

    /// OpenCL 1.1's marker, barrier or wait.
    pub fn fence(&mut self, routine: &mut Routine) -> Option<()> {
        use Function::{EnqueueBarrier, EnqueueMarker, EnqueueWaitForEvents};
        let queue = self.provide(routine, Kind::Queue)?;
        let function = self.choices.pick(&[EnqueueMarker, EnqueueBarrier, EnqueueWaitForEvents])?;
        let mut call = call_on(function, &[queue]);
        if function == EnqueueWaitForEvents {
            call.set(Param::After, list(&self.wait_list(routine, queue)));
        }
        self.enqueue(routine, call).map(drop)
    }

    /// Its function does nothing, since a command that is terminated never calls it.
    pub fn native_kernel(&mut self, routine: &mut Routine) -> Option<()> {
        let queue = self.provide(routine, Kind::Queue)?;
        let mut call = call_on(Function::EnqueueNativeKernel, &[queue]);
        call.set(Param::Notify, Value::Flag(true));
        if self.choices.one_in(2) {
            call.set(Param::Memories, list(&[self.provide(routine, Kind::Buffer)?]));
        }
        self.enqueue(routine, call)?;
        self.choices.one_in(2).then(|| self.flush_or_wait(routine))?
    }

    pub fn any_buffer(&mut self, routine: &mut Routine) -> Option<Var> {
        self.choose(routine, |draft, object| {
            draft.is(object, Kind::Buffer) || draft.is(object, Kind::SubBuffer)
        })
        .or_else(|| self.create(routine, Kind::Buffer))
    }

    /// Writes a command, with a wait list and flags drawn from the input.
    pub fn enqueue(&mut self, routine: &mut Routine, mut call: Call<Operand>) -> Option<Made> {
        let &Operand::Variable(queue) = call.first_handle()? else { return None };
        let function = call.function;
        if takes(function, Param::After)
            && call.get(Param::After).is_none()
            && self.choices.one_in(3)
        {
            let events = self.wait_list(routine, queue);
            call.set(Param::After, list(&events));
        }
        if takes(function, Param::WantEvent) && !self.choices.one_in(3) {
            call.set(Param::WantEvent, Value::Flag(true));
        }
        if self.may_block(routine) {
            self.maybe_flag(&mut call, Param::Blocking, 5);
        }
        if self.bounds.long_commands {
            self.maybe_flag(&mut call, Param::Long, 3);
        }
        if self.allows_failure && self.bounds.injection {
            self.maybe_flag(&mut call, Param::Abort, 6);
            self.has_failure |= call.flag(Param::Abort);
        }

        // Anything written later can still overtake a routine other than `main`.
        let meets_failure = self.has_failure || (self.allows_failure && routine.role != Role::Main);
        let may_fail = meets_failure && (call.blocks() || call.get(Param::After).is_some());
        let made = self.call(routine, call)?;
        if let Some(event) = made.event {
            self.objects[event].may_be_null = may_fail;
        }
        Some(made)
    }

    fn wait_list(&mut self, routine: &mut Routine, queue: Var) -> Vec<Var> {
        let mut events = Vec::new();
        for _ in 0..=self.choices.up_to(1) {
            let event = self.choose(routine, |draft, event| {
                draft.is(event, Kind::Event)
                    || (draft.is(event, Kind::UserEvent) && draft.is_known_settled(routine, event))
            });
            events.extend(event.filter(|&event| {
                // Waiting on one queue flushes no other.
                self.is(event, Kind::UserEvent)
                    || self.objects[event].source == Some(queue)
                    || self.flush_queue_of(routine, event).is_some()
            }));
        }
        events
    }

    pub fn flush_queue_of(&mut self, routine: &mut Routine, event: Var) -> Option<Made> {
        self.call(routine, call_on(Function::Flush, &[self.objects[event].source?]))
    }

    pub fn flush_or_wait(&mut self, routine: &mut Routine) -> Option<()> {
        let can_end = |draft: &Self, event: Var| {
            draft.is(event, Kind::Event)
                || (draft.is(event, Kind::UserEvent) && draft.objects[event].settles_unaided)
        };
        let functions =
            [Function::Finish, Function::WaitForEvents, Function::Flush, Function::GetEventInfo];
        let call = match self.choices.pick(&functions)? {
            function @ Function::WaitForEvents => {
                let mut events = vec![self.choose(routine, can_end)?];
                events
                    .extend(self.choose(routine, can_end).filter(|event| !events.contains(event)));
                call_on(function, &[]).with(Param::Events, list(&events))
            }
            function @ Function::GetEventInfo => {
                let event = self.choose(routine, |draft, object| draft.is(object, Kind::Event))?;
                self.flush_queue_of(routine, event)?;
                call_on(function, &[event])
                    .with(Param::Info, Value::Info(Info::EventStatus))
                    .with(Param::Until, Value::Number(Stage::Complete.number()))
            }
            function => {
                call_on(function, &[self.choose(routine, |d, object| d.is(object, Kind::Queue))?])
            }
        };
        self.call(routine, call)?;
        self.choices.one_in(2).then(|| self.query_statuses(routine))?
    }

    /// The argument is set anew for each launch, since the last one may have been released.
    pub fn launch(&mut self, routine: &mut Routine) -> Option<()> {
        let queue = self.provide(routine, Kind::Queue)?;
        let kernel = self.own_kernel(routine).or_else(|| self.create(routine, Kind::Kernel))?;
        let argument = self.provide(routine, self.objects[kernel].parameter?)?;
        self.set_argument(routine, kernel, argument)?;
        self.enqueue(routine, call_on(Function::EnqueueNDRangeKernel, &[queue, kernel])).map(drop)
    }

    pub fn set_argument(&mut self, routine: &mut Routine, kernel: Var, to: Var) -> Option<Made> {
        let set = call_on(Function::SetKernelArg, &[kernel]).with(Param::Index, Value::Number(0));
        self.call(routine, set.with(Param::Value, one(to)))
    }

    /// The map blocks, since under one reading it must have ended before the unmap is enqueued.
    pub fn map_and_unmap(&mut self, routine: &mut Routine) -> Option<()> {
        self.may_block(routine).then_some(())?;
        let queue = self.provide(routine, Kind::Queue)?;
        let (function, memory) = match self.choices.one_in(4) {
            true => (Function::EnqueueMapImage, self.provide(routine, Kind::Image)?),
            false => (Function::EnqueueMapBuffer, self.any_buffer(routine)?),
        };
        let map = call_on(function, &[queue, memory]);
        let mapping = self.enqueue(routine, map.with(Param::Blocking, Value::Flag(true)))?.result?;
        let stranger = self.choices.one_in(4).then(|| self.create(routine, Kind::Buffer));
        if let Some(stranger) = stranger.flatten() {
            let unmap = call_on(Function::EnqueueUnmapMemObject, &[queue, stranger, mapping]);
            self.call_in_vain(routine, unmap);
        }
        // The shadow's map never ends, so it would object.
        let unmap = call_on(Function::EnqueueUnmapMemObject, &[queue, memory, mapping]);
        self.write_call(routine, unmap);
        routine.on_loan.remove(&mapping);
        Some(())
    }
}
