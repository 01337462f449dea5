//! Enqueueing commands, and waiting for them.

use crate::draft::{Draft, Made, call_on, list, one};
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
            let query = call_on(Function::GetEventInfo, &[event]);
            self.call(routine, query.with(Param::Info, Value::Info(Info::EventStatus)));
        }
        Some(())
    }

    /// A marker, a barrier, or a command on memory objects.
    pub fn plain_command(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        use Param::{Buffer, Image, Queue, Target};
        let function = self.choose_function(|function| {
            function.operation() == Operation::Enqueue
                && function.makes().is_none()
                && function
                    .required()
                    .iter()
                    .all(|param| matches!(param, Queue | Buffer | Target | Image))
        })?;
        let mut operands = Vec::new();
        for param in function.required() {
            operands.push(match param {
                Queue => self.provide(routine, Kind::Queue)?,
                Image => self.provide(routine, Kind::Image)?,
                // A copy within one allocation could overlap itself.
                Target => self.create(routine, Kind::Buffer)?,
                _ => self.any_buffer(routine)?,
            });
        }
        Some(call_on(function, &operands))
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
        if call.get(Param::After).is_none() && self.choices.one_in(3) {
            let events = self.wait_list(routine, queue);
            call.set(Param::After, list(&events));
        }
        if !self.choices.one_in(3) {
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
        let (queue, buffer) = (self.provide(routine, Kind::Queue)?, self.any_buffer(routine)?);
        let map = call_on(Function::EnqueueMapBuffer, &[queue, buffer]);
        let mapping = self.enqueue(routine, map.with(Param::Blocking, Value::Flag(true)))?.result?;
        let stranger = self.choices.one_in(4).then(|| self.create(routine, Kind::Buffer));
        if let Some(stranger) = stranger.flatten() {
            let unmap = call_on(Function::EnqueueUnmapMemObject, &[queue, stranger, mapping]);
            self.call_in_vain(routine, unmap);
        }
        // The shadow's map never ends, so it would object.
        let unmap = call_on(Function::EnqueueUnmapMemObject, &[queue, buffer, mapping]);
        self.write_call(routine, unmap);
        routine.on_loan.remove(&mapping);
        Some(())
    }

    /// An allocation has no count, so its whole life stays within one action.
    pub fn use_svm(&mut self, routine: &mut Routine) -> Option<()> {
        (self.bounds.version >= Version::V2_0 && self.may_block(routine)).then_some(())?;
        let queue = self.provide(routine, Kind::Queue)?;
        let context = self.objects[queue].source?;
        let svm = self.call(routine, call_on(Function::SvmAlloc, &[context]))?.result?;
        if self.choices.one_in(2) {
            self.enqueue(routine, call_on(Function::EnqueueSvmMemFill, &[queue, svm]));
            self.call(routine, call_on(Function::Finish, &[queue]));
        }
        // A queued free leaks if it is terminated, by a failure or with its context.
        let queued =
            call_on(Function::EnqueueSvmFree, &[queue]).with(Param::Pointers, list(&[svm]));
        let is_queued = !self.allows_failure && self.choices.one_in(2);
        let free = if is_queued { queued } else { call_on(Function::SvmFree, &[context, svm]) };
        // The shadow's fill never ends, so it would object to what clFinish has made safe.
        self.write_call(routine, free);
        if is_queued {
            self.call(routine, call_on(Function::Finish, &[queue]));
        }
        routine.on_loan.remove(&svm);
        Some(())
    }
}
