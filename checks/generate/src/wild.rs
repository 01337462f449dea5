//! Statements filled in from the model's table of functions alone.

use crate::choices::Choices;
use crate::draft::{Draft, call_on, takes};
use crate::routine::{Role, Routine};
use crate::writing::callback_name;
use tenure_model::*;
use tenure_scenario::Operand;

/// Now and then, a line that answers one of the API's open questions.
pub(crate) fn reading_line(choices: &mut Choices, api: Api) -> Option<String> {
    choices.one_in(4).then_some(())?;
    let readings: Vec<_> =
        Reading::all().filter(|reading| reading.question.concerns(api)).collect();
    Some(format!("reading {}", choices.pick(&readings)?))
}

impl Draft<'_, '_> {
    pub fn wild_header(&mut self) -> Vec<String> {
        let profiles = Profile::ALL.iter().filter(|_| self.choices.one_in(4));
        let mut lines: Vec<String> = profiles.map(|profile| format!("profile {profile}")).collect();
        lines.extend(reading_line(&mut self.choices, Api::OpenCl));
        lines
    }

    /// Any call on anything, or a wait for any thread or callback. Nothing keeps track of it.
    pub fn wild_statement(&mut self, routine: &mut Routine) -> Option<()> {
        if self.choices.one_in(8) {
            let joins = self.thread_names.iter().map(|name| ("join", name));
            let awaits = self.callback_names.iter().map(|name| ("await", name));
            let waits: Vec<_> =
                joins.chain(awaits).filter(|wait| *wait.1 != routine.name).collect();
            let (keyword, name) = self.choices.pick(&waits)?;
            routine.lines.push(format!("{keyword} {name}"));
            return Some(());
        }

        // Lifetimes go wrong at releases, so those come up more often.
        let releases = self.choices.one_in(4);
        let function = self
            .choose_function(|function| !releases || function.operation() == Operation::Release)?;
        let mut call = call_on(function, &[]);
        for param in function.params() {
            let rarity = if param == Param::Fail { 16 } else { 3 };
            let has = |param| call.get(param).is_some();
            let fits = match param {
                Param::Until => call.info() == Some(Info::EventStatus),
                Param::Host => !has(Param::Svm),
                Param::HostBytes => has(Param::Host),
                Param::Access => has(Param::Bytes) || !takes(function, Param::Bytes),
                Param::TargetBytes => false,
                _ => true,
            };
            let is_needed = param == Param::TargetBytes && has(Param::Bytes);
            if is_needed
                || function.required().contains(&param)
                || (fits && self.choices.one_in(rarity))
            {
                call.set(param, self.wild_value(function, param, Self::wild_operand)?);
            }
        }
        let registers = call.flag(Param::Notify);
        let name = callback_name(self.write_call(routine, call).number);
        if registers && self.choices.one_in(2) {
            let role = Role::Callback { prompt: false };
            let mut callback = Routine { name, role, ..Routine::default() };
            callback.on_loan = routine.usable();
            self.fill(&mut callback, 2);
            self.callback_blocks.extend(callback.block("callback"));
        }
        Some(())
    }

    /// A call that the standard requires to fail, and that is legal for that reason.
    pub fn call_on_null(&mut self, routine: &mut Routine) -> Option<()> {
        // A NULL platform or pointer has a meaning.
        let has_meaning = |param: &Param| {
            matches!(
                param,
                Param::Platform | Param::Host | Param::Svm | Param::Pointers | Param::Regions
            )
        };
        let function = self.choose_function(|function| {
            !function.required().is_empty() && !function.required().iter().any(has_meaning)
        })?;
        let mut call = call_on(function, &[]);
        for &param in function.required() {
            call.set(param, self.wild_value(function, param, |_, _| Operand::Null)?);
        }
        self.call(routine, call).map(drop)
    }

    fn wild_value(
        &mut self,
        function: Function,
        param: Param,
        operand: fn(&mut Self, Class) -> Operand,
    ) -> Option<Value<Operand>> {
        Some(match param.ty() {
            Type::Handle(class) => Value::Handle(operand(self, class)),
            Type::Handles(class) => {
                let length = function.list_length(param).unwrap_or_else(|| self.choices.up_to(2));
                Value::Handles((0..length).map(|_| operand(self, class)).collect())
            }
            Type::KernelArgument => Value::Handle(operand(self, Class::Memory)),
            Type::Index => Value::Number(self.choices.pick(&[0, 0, 1])?),
            Type::Status if param == Param::Until => Value::Number(self.choices.pick(&[0, 1, 2])?),
            Type::Status => Value::Number(self.choices.pick(&[0, 0, 1, 2, 3, -5])?),
            Type::Code => Value::Number(Code::OUT_OF_HOST_MEMORY.0),
            Type::Callback => Value::Flag(!self.choices.one_in(8)),
            Type::Info => Value::Info(self.choices.pick(&function.infos().collect::<Vec<_>>())?),
            Type::Signature => Value::Signature(vec![self.choices.pick(Kind::PARAMETERS)?]),
            Type::Region => Value::Region(Region::run(self.choices.pick(&[0, 0, 32, 4096])?, 64)),
            Type::Choice(_) => Value::Number(self.choices.up_to(1) as i32),
            _ => Value::Flag(true),
        })
    }

    /// Mostly a handle of the right class, whoever holds it and whether or not it is released.
    fn wild_operand(&mut self, class: Class) -> Operand {
        let any_class = self.choices.one_in(8);
        let fits = |&object: &usize| any_class || self.class_of(object).is_none_or(|c| c == class);
        let fitting: Vec<usize> = (0..self.objects.len()).rev().filter(fits).collect();
        match self.choices.up_to(15) {
            15 => Operand::Garbage,
            14 => Operand::Null,
            _ => self.choices.pick(&fitting).map_or(Operand::Null, Operand::Variable),
        }
    }
}
