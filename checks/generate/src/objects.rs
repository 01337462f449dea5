//! Making, retaining, releasing and querying objects.

use crate::draft::{Draft, call_on, list, one, takes};
use crate::routine::{Routine, Var};
use tenure_model::*;
use tenure_scenario::Operand;

impl Draft<'_, '_> {
    /// An object of this kind that the routine may use, made on the spot if there is none.
    pub fn provide(&mut self, routine: &mut Routine, kind: Kind) -> Option<Var> {
        self.choose(routine, |draft, object| draft.is(object, kind))
            .or_else(|| self.create(routine, kind))
    }

    pub fn create_any(&mut self, routine: &mut Routine) -> Option<()> {
        let kind = self.choices.weighted(&[
            (4, Kind::Buffer),
            (8, Kind::SubBuffer),
            (3, Kind::Image),
            (4, Kind::Queue),
            (2, Kind::UserEvent),
            (2, Kind::Sampler),
            (2, Kind::Kernel),
            (2, Kind::SubDevice),
            (2, Kind::Context),
            (1, Kind::Platform),
        ])?;
        if self.bounds.injection && self.choices.one_in(8) {
            let failure = Value::Number(Code::OUT_OF_HOST_MEMORY.0);
            let call = self.creation(routine, kind)?.with(Param::Fail, failure);
            return self.call(routine, call).map(drop);
        }
        self.create(routine, kind).map(drop)
    }

    pub fn create(&mut self, routine: &mut Routine, kind: Kind) -> Option<Var> {
        let call = self.creation(routine, kind)?;
        self.call(routine, call)?.result
    }

    fn creation(&mut self, routine: &mut Routine, kind: Kind) -> Option<Call<Operand>> {
        if kind == Kind::Kernel {
            return self.kernel_creation(routine);
        }
        let function = self.choose_function(|function| {
            function.makes() == Some(kind) && !function.has(Effect::Links)
        })?;
        let is_device = |draft: &Self, object| draft.class_of(object) == Some(Class::Device);
        let subject = match kind {
            Kind::Platform | Kind::RootDevice | Kind::Context => None,
            Kind::SubDevice => Some(self.provide(routine, Kind::RootDevice)?),
            Kind::SubBuffer => Some(self.provide(routine, Kind::Buffer)?),
            _ => Some(self.provide(routine, Kind::Context)?),
        };
        let mut call = call_on(function, subject.as_slice());
        match kind {
            Kind::Context => {
                self.maybe_flag(&mut call, Param::Notify, 6);
                let device = self.choose(routine, is_device);
                if let Some(device) = device.filter(|_| takes(function, Param::Devices)) {
                    let mut devices = vec![device];
                    let is_other = |draft: &Self, other: Var| {
                        is_device(draft, other)
                            && draft.objects[other].id != draft.objects[device].id
                    };
                    devices
                        .extend(self.choose(routine, is_other).filter(|_| self.choices.one_in(2)));
                    call.set(Param::Devices, list(&devices));
                }
            }
            Kind::Queue => {
                if let Some(device) = self.objects[subject?].source {
                    call.set(Param::Device, one(device));
                }
                self.maybe_flag(&mut call, Param::OutOfOrder, 3);
                self.maybe_flag(&mut call, Param::Profiling, 2);
            }
            Kind::Image if self.bounds.version >= Version::V2_0 && self.choices.one_in(2) => {
                call.set(Param::Buffer, one(self.provide(routine, Kind::Buffer)?));
            }
            _ => {}
        }
        Some(call)
    }

    /// A queue that alone holds its sub-device. It may be refused, so nothing relies on it.
    pub fn outlive_a_sub_device(&mut self, routine: &mut Routine) -> Option<()> {
        (self.may_block(routine) && self.may_release(routine)).then_some(())?;
        let context = self.provide(routine, Kind::Context)?;
        let part = self.create(routine, Kind::SubDevice)?;
        let creation =
            call_on(Function::CreateCommandQueue, &[context]).with(Param::Device, one(part));
        routine.note_use(context);
        let queue = self.write_call(routine, creation).result?;
        self.release(routine, part);
        self.write_call(routine, call_on(Function::EnqueueMarkerWithWaitList, &[queue]));
        self.write_call(routine, call_on(Function::Finish, &[queue]));
        let release = self.write_call(routine, call_on(Function::ReleaseCommandQueue, &[queue]));
        self.releases.push(release.number);
        Some(())
    }

    /// A kernel has one parameter. Only its maker sets or clones it, since neither is thread-safe.
    fn kernel_creation(&mut self, routine: &mut Routine) -> Option<Call<Operand>> {
        if let Some(original) = self.own_kernel(routine).filter(|_| self.choices.one_in(2)) {
            return Some(call_on(Function::CloneKernel, &[original]));
        }
        let built = self.choose(routine, |draft, object| {
            draft.is(object, Kind::Program) && draft.is_known_settled(routine, object)
        });
        let program = built.or_else(|| self.build(routine))?;
        let parameter = self.choices.pick(Kind::PARAMETERS)?;
        let call = call_on(Function::CreateKernel, &[program]);
        Some(call.with(Param::Parameters, Value::Signature(vec![parameter])))
    }

    pub fn own_kernel(&mut self, routine: &Routine) -> Option<Var> {
        self.choose(routine, |draft, object| {
            draft.is(object, Kind::Kernel) && draft.objects[object].maker == routine.name
        })
    }

    fn build(&mut self, routine: &mut Routine) -> Option<Var> {
        (self.bounds.builds && self.may_block(routine)).then_some(())?;
        let source = self.create(routine, Kind::Program)?;
        let build = if self.bounds.version >= Version::V1_2 && self.choices.one_in(4) {
            self.call(routine, call_on(Function::CompileProgram, &[source]))?;
            let link = call_on(Function::LinkProgram, &[self.objects[source].source?]);
            self.call(routine, link.with(Param::Programs, list(&[source])))?
        } else {
            self.call(routine, call_on(Function::BuildProgram, &[source]))?
        };
        let program = build.result.unwrap_or(source);
        self.objects[program].settled_by = Some(build.number);
        Some(program)
    }

    /// The function with this operation for an object's class.
    pub fn function_for(&mut self, object: Var, operation: Operation) -> Option<Function> {
        let subject = Type::Handle(self.class_of(object)?);
        self.choose_function(|function| {
            function.operation() == operation && function.required()[0].ty() == subject
        })
    }

    pub fn retain_any(&mut self, routine: &mut Routine) -> Option<()> {
        let object = self.choose(routine, |_, _| true)?;
        self.retain(routine, object)
    }

    pub fn retain(&mut self, routine: &mut Routine, object: Var) -> Option<()> {
        self.may_own(routine, self.objects[object].kind?).then_some(())?;
        let function = self.function_for(object, Operation::Retain)?;
        self.call(routine, call_on(function, &[object]))?;
        routine.owned.push(object);
        Some(())
    }

    /// Whether the routine can do without one of its references.
    pub fn can_spare(&self, routine: &Routine, object: Var) -> bool {
        let must_set = self.is_unset(object) && self.objects[object].maker == routine.name;
        routine.references_to(object) > usize::from(must_set || routine.has_lent(object))
    }

    pub fn release_any(&mut self, routine: &mut Routine) -> Option<()> {
        let is_event = |draft: &Self, object| draft.class_of(object) == Some(Class::Event);
        let object = self.choose(routine, |draft, object| {
            draft.can_spare(routine, object)
                && (is_event(draft, object) || draft.may_release(routine))
        })?;
        self.release(routine, object)
    }

    pub fn release(&mut self, routine: &mut Routine, object: Var) -> Option<()> {
        let function = self.function_for(object, Operation::Release)?;
        let release = self.call(routine, call_on(function, &[object]))?;
        routine.give_up(object);
        if self.class_of(object) != Some(Class::Event) {
            self.releases.push(release.number);
        }
        Some(())
    }

    pub fn query(&mut self, routine: &mut Routine) -> Option<()> {
        let object = self.choose(routine, |_, _| true)?;
        let function = self.function_for(object, Operation::Query)?;
        // Without its profile, nothing is promised about a vendor's query.
        let infos: Vec<Info> = function.infos().filter(|&info| info != Info::QueueThread).collect();
        let info = Value::Info(self.choices.pick(&infos)?);
        self.call(routine, call_on(function, &[object]).with(Param::Info, info)).map(drop)
    }
}
