//! Calls that a driver must refuse. Each is wrong in a way that no schedule can put right.

use crate::draft::{Draft, call_on, list, one};
use crate::routine::Routine;
use tenure_model::*;
use tenure_scenario::Operand;

type Mistake<D> = fn(&mut D, &mut Routine) -> Option<Call<Operand>>;

impl Draft<'_, '_> {
    pub fn provoke_refusal(&mut self, routine: &mut Routine) -> Option<()> {
        let mistakes: [(usize, Mistake<Self>); 11] = [
            (3, Self::set_again),
            (2, Self::set_what_cannot_be),
            (2, Self::mistake_a_kind),
            (2, Self::mix_contexts),
            (1, Self::wait_on_nothing),
            (1, Self::register_nonsense),
            (1, Self::queue_on_another_device),
            (1, Self::skip_a_step),
            (1, Self::rebuild),
            (1, Self::link_a_source),
            (1, |_, _| Some(call_on(Function::CreateContext, &[]).with(Param::Devices, list(&[])))),
        ];
        let call = self.choices.weighted(&mistakes)?(self, routine)?;
        self.call_in_vain(routine, call)
    }

    fn set_again(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        let settled = self.choose(routine, |draft, object| {
            draft.is(object, Kind::UserEvent) && draft.is_known_settled(routine, object)
        });
        let event = settled.or_else(|| {
            let event = self.create(routine, Kind::UserEvent)?;
            self.set_user_event(routine, event).map(|()| event)
        })?;
        let status = Value::Number(self.choices.pick(&[0, -5])?);
        Some(call_on(Function::SetUserEventStatus, &[event]).with(Param::Status, status))
    }

    fn set_what_cannot_be(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        let event =
            self.choose(routine, |draft, object| draft.class_of(object) == Some(Class::Event))?;
        let stage = if self.is(event, Kind::Event) { Stage::Complete } else { Stage::Running };
        let status = Value::Number(stage.number());
        Some(call_on(Function::SetUserEventStatus, &[event]).with(Param::Status, status))
    }

    fn mistake_a_kind(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        let (function, kind) = self.choices.pick(&[
            (Function::CreateSubBuffer, Kind::SubBuffer),
            (Function::CreateSubBuffer, Kind::Image),
            (Function::EnqueueReadImage, Kind::Buffer),
            (Function::EnqueueWriteBuffer, Kind::Image),
        ])?;
        let mut operands = vec![self.provide(routine, kind)?];
        if function.operation() == Operation::Enqueue {
            operands.insert(0, self.provide(routine, Kind::Queue)?);
        }
        Some(call_on(function, &operands))
    }

    fn mix_contexts(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        let command = self.plain_command(routine)?;
        let event = self.choose(routine, |draft, object| draft.is(object, Kind::Event));
        let context = self.call(routine, call_on(Function::CreateContext, &[]))?.result?;
        let queue = self.call(routine, call_on(Function::CreateCommandQueue, &[context]))?.result?;
        let command = command.with(Param::Queue, one(queue));
        Some(match event.filter(|_| self.choices.one_in(2)) {
            Some(event) => command.with(Param::After, list(&[event])),
            None => command,
        })
    }

    fn wait_on_nothing(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        Some(match self.choices.one_in(2) {
            true => call_on(Function::WaitForEvents, &[]).with(Param::Events, list(&[])),
            false => {
                self.plain_command(routine)?.with(Param::After, Value::Handles(vec![Operand::Null]))
            }
        })
    }

    fn register_nonsense(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        let event =
            self.choose(routine, |draft, object| draft.class_of(object) == Some(Class::Event));
        Some(match event {
            Some(event) => {
                let has_function = self.choices.one_in(2);
                let stage = if has_function { Stage::Queued } else { Stage::Complete };
                call_on(Function::SetEventCallback, &[event])
                    .with(Param::Status, Value::Number(stage.number()))
                    .with(Param::Notify, Value::Flag(has_function))
            }
            None => call_on(Function::SetMemObjectDestructorCallback, &[self.any_buffer(routine)?])
                .with(Param::Notify, Value::Flag(false)),
        })
    }

    fn queue_on_another_device(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        let own = self.create(routine, Kind::SubDevice)?;
        let context = call_on(Function::CreateContext, &[]).with(Param::Devices, list(&[own]));
        let context = self.call(routine, context)?.result?;
        let kind = self.choices.pick(&[Kind::SubDevice, Kind::RootDevice])?;
        let other = self.create(routine, kind)?;
        Some(call_on(Function::CreateCommandQueue, &[context]).with(Param::Device, one(other)))
    }

    /// A kernel from a program that is not built, or a launch with no argument set.
    fn skip_a_step(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        if !self.bounds.builds || self.choices.one_in(2) {
            return Some(call_on(Function::CreateKernel, &[self.create(routine, Kind::Program)?]));
        }
        let queue = self.provide(routine, Kind::Queue)?;
        Some(call_on(Function::EnqueueNDRangeKernel, &[queue, self.create(routine, Kind::Kernel)?]))
    }

    /// A link of a compiled program and one that is not.
    fn link_a_source(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        self.bounds.builds.then_some(())?;
        let inputs = [self.create(routine, Kind::Program)?, self.create(routine, Kind::Program)?];
        self.call(routine, call_on(Function::CompileProgram, &[inputs[0]]))?;
        let link = call_on(Function::LinkProgram, &[self.objects[inputs[0]].source?]);
        Some(link.with(Param::Programs, list(&inputs)))
    }

    fn rebuild(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        let kernel = self.provide(routine, Kind::Kernel)?;
        let program =
            self.objects[kernel].source.filter(|&source| self.is(source, Kind::Program))?;
        routine.note_use(kernel);
        Some(call_on(Function::BuildProgram, &[program]))
    }
}
