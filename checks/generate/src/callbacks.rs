//! Callbacks. One that makes calls is given references, and releases them before it returns. So
//! it must be bound to come, and must hold nothing that its own coming depends on. It may also
//! borrow, if its parent can await it.

use crate::draft::{Draft, call_on};
use crate::routine::{Role, Routine, Var};
use crate::writing::callback_name;
use tenure_model::*;
use tenure_scenario::Operand;

impl Draft<'_, '_> {
    pub fn add_event_callback(&mut self, routine: &mut Routine) -> Option<()> {
        let existing =
            self.choose(routine, |draft, object| draft.class_of(object) == Some(Class::Event));
        let event = existing.or_else(|| {
            let command = self.plain_command(routine)?.with(Param::WantEvent, Value::Flag(true));
            self.enqueue(routine, command)?.event
        })?;
        self.add_callback_to(routine, event)
    }

    /// A new user event, which is set just before or just after it gets a callback.
    pub fn watch_a_user_event(&mut self, routine: &mut Routine) -> Option<()> {
        let event = self.create(routine, Kind::UserEvent)?;
        if self.choices.one_in(2) {
            self.set_user_event(routine, event)?;
        }
        self.add_callback_to(routine, event)?;
        self.is_unset(event).then(|| self.set_user_event(routine, event))?
    }

    fn add_callback_to(&mut self, routine: &mut Routine, event: Var) -> Option<()> {
        let stages = [(4, Stage::Complete), (1, Stage::Running), (1, Stage::Submitted)];
        let stage = self.choices.weighted(&stages)?;
        let status = Value::Number(stage.number());
        let call = call_on(Function::SetEventCallback, &[event]).with(Param::Status, status);

        // An event can skip any other stage.
        let comes = stage == Stage::Complete && !self.objects[event].may_be_null;
        let prompt = comes
            && self.is(event, Kind::Event)
            && !self.choices.one_in(3)
            && self.flush_queue_of(routine, event).is_some();
        self.register(routine, call, prompt, |_, _| comes)
    }

    pub fn add_destructor(&mut self, routine: &mut Routine) -> Option<()> {
        let classes = [(4, Class::Memory), (1, Class::Context), (1, Class::Program)];
        let class = self.choices.weighted(&classes)?;
        let object = self.choose(routine, |draft, object| draft.class_of(object) == Some(class));
        let object = object.or_else(|| self.create(routine, Kind::Buffer))?;
        let function = self.function_for(object, Operation::SetDestructor)?;
        // Only younger objects keep an object alive, so holding older ones closes no cycle. A
        // driver may drop a program's callback, and may keep what a lingering event has used: one
        // that is held, or that failed before a callback's stage.
        let may_hold = |draft: &Self, held| {
            held < object
                && !draft.allows_failure
                && !draft.is(object, Kind::Program)
                && draft.class_of(held) != Some(Class::Event)
        };
        self.register(routine, call_on(function, &[object]), false, may_hold)
    }

    pub fn build_with_callback(&mut self, routine: &mut Routine) -> Option<()> {
        self.bounds.builds.then_some(())?;
        let mut creation =
            call_on(Function::CreateProgramWithSource, &[self.provide(routine, Kind::Context)?]);
        self.maybe_flag(&mut creation, Param::Broken, 4);
        let program = self.call(routine, creation)?.result?;
        let function = self.function_for(program, Operation::Build)?;
        let build = call_on(function, &[program]);
        self.register(routine, build.clone(), true, |_, _| true)?;
        // It is refused or not, depending on whether the first has ended.
        self.choices.one_in(4).then(|| self.call(routine, build))?.map(drop)
    }

    fn register(
        &mut self,
        parent: &mut Routine,
        call: Call<Operand>,
        prompt: bool,
        may_hold: impl Fn(&Self, Var) -> bool,
    ) -> Option<()> {
        let prompt = prompt && parent.role != Role::Callback { prompt: false };
        let role = Role::Callback { prompt };
        let mut callback = Routine { role, past: parent.past.clone(), ..Routine::default() };
        for _ in 0..self.choices.up_to(2) {
            self.hand_over(parent, &mut callback, &may_hold);
        }

        // A build's callback can come before the call returns, and must not end its program then.
        if let (Operation::Build, Some(&Operand::Variable(program))) =
            (call.function.operation(), call.first_handle())
            && parent.references_to(program) == 0
        {
            parent.owned.push(program);
            self.retain(parent, program);
            parent.give_up(program);
        }

        // The registration itself may still use a reference that has just been handed over.
        let kept = parent.owned.len();
        parent.owned.extend(&callback.owned);
        let registration = self.call(parent, call.with(Param::Notify, Value::Flag(true)))?;
        parent.owned.truncate(kept);

        callback.name = callback_name(registration.number);
        let may_borrow = prompt && !parent.is_callback() && self.choices.one_in(2);
        if may_borrow {
            callback.on_loan = parent.usable();
        }
        if !callback.usable().is_empty() {
            let actions = self.choices.up_to(2);
            self.fill(&mut callback, actions);
            self.callback_blocks.extend(callback.block("callback"));
        }
        if may_borrow && !callback.borrowed.is_empty() {
            parent.adopt(callback);
        } else if prompt {
            parent.awaitable.push(callback);
        }
        Some(())
    }

    /// Gives the heir a reference: one that its parent can spare, or a new one.
    pub fn hand_over(
        &mut self,
        parent: &mut Routine,
        heir: &mut Routine,
        may_hold: impl Fn(&Self, Var) -> bool,
    ) -> Option<()> {
        let object = self.choose(parent, |draft, held| {
            may_hold(draft, held)
                && draft.objects[held].kind.is_some_and(|kind| draft.may_own(heir, kind))
        })?;
        if !self.can_spare(parent, object) || self.choices.one_in(2) {
            self.retain(parent, object)?;
        }
        parent.give_up(object);
        heir.owned.push(object);
        Some(())
    }
}
