//! Waiting for a destructor in the middle of a scenario. A driver that keeps an object too long,
//! but not for ever, shows only that way.

use crate::draft::{Draft, call_on};
use crate::routine::{Routine, Var};
use crate::writing::callback_name;
use tenure_model::*;

impl Draft<'_, '_> {
    /// The object's whole life stays within this action, so that nothing else can be holding it.
    /// No command uses it, since a driver may then keep it for as long as any event.
    pub fn destroy_and_await(&mut self, routine: &mut Routine) -> Option<()> {
        (self.may_block(routine) && self.may_release(routine)).then_some(())?;
        let kernel = (self.bounds.builds && !self.choices.one_in(3))
            .then(|| self.own_kernel(routine).or_else(|| self.create(routine, Kind::Kernel)));
        let kernel = kernel
            .flatten()
            .filter(|&kernel| self.objects[kernel].parameter != Some(Kind::Sampler));
        let kind = kernel.and_then(|kernel| self.objects[kernel].parameter).unwrap_or(Kind::Buffer);
        let context = match kernel {
            Some(kernel) => self.context_of(kernel)?,
            None => self.provide(routine, Kind::Context)?,
        };
        let function = self.choose_function(|function| function.makes() == Some(kind))?;
        let object = self.call(routine, call_on(function, &[context]))?.result?;

        let mut family = vec![object];
        if kind == Kind::Buffer && self.choices.one_in(3) {
            family
                .extend(self.call(routine, call_on(Function::CreateSubBuffer, &[object]))?.result);
        }
        if let Some(kernel) = kernel {
            self.set_argument(routine, kernel, object)?;
        }
        let mut destructors = Vec::new();
        for &member in &family {
            let register = call_on(Function::SetMemObjectDestructorCallback, &[member]);
            destructors.push(self.call(routine, register.with(Param::Notify, Value::Flag(true)))?);
        }
        for member in self.choices.shuffled(family) {
            self.release(routine, member)?;
        }
        routine.lines.push(format!("await {}", callback_name(destructors[0].number)));
        Some(())
    }

    fn context_of(&self, object: Var) -> Option<Var> {
        let mut sources =
            std::iter::successors(Some(object), |&source| self.objects[source].source);
        sources.find(|&source| self.is(source, Kind::Context))
    }
}
