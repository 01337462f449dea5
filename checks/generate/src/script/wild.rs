//! Statements filled in from the model's table of functions alone. Nothing keeps track of them.

use super::{MAIN, Script, World};
use crate::draft::call_on;
use tenure_model::*;
use tenure_scenario::Operand;

impl<W: World> Script<'_, '_, W> {
    /// Any call on anything, or a wait for any operation.
    pub(super) fn wild_statement(&mut self) -> Option<()> {
        if self.choices.one_in(4) {
            let Operand::Variable(operation) = self.any_of(|kind| kind == Kind::Operation) else {
                return None;
            };
            // The language refuses a callback that awaits itself.
            return (!self.is_in_callback()).then(|| self.await_operation(operation));
        }

        // Lifetimes go wrong at releases, so those come up more often.
        let releases = self.choices.one_in(6);
        // Posts have so many forms that they would crowd out the rest.
        let posts = self.choices.one_in(3);
        let functions = self.bounds.version.api().functions().filter(|function| {
            let operation = function.operation();
            if releases {
                operation == Operation::Release
            } else {
                posts == (operation == Operation::Post)
            }
        });
        let function = self.choices.pick(&functions.collect::<Vec<_>>())?;
        let mut call = call_on(function, &[]);
        for param in function.params() {
            let is_given = function.required().contains(&param)
                || (may_take(&call, param) && self.choices.one_in(3));
            if is_given {
                call.set(param, self.wild_value(function, param)?);
            }
            if param == Param::Flags && call.intent()?.claims() {
                call.set(Param::Claim, self.wild_value(function, Param::Claim)?);
            }
        }
        let is_split = call.get(Param::IovCount).is_some();
        (!(is_split && call.has_flag(Flag::MultiRecv))).then_some(())?;
        match function.makes() {
            None => self.call(&call),
            Some(kind) => {
                let made = self.make("stray", &call);
                if kind == Kind::Operation && self.actor == MAIN && self.choices.one_in(3) {
                    self.on_completion(made, |script| {
                        script.wild_statement();
                    });
                }
            }
        }
        Some(())
    }

    fn wild_value(&mut self, function: Function, param: Param) -> Option<Value<Operand>> {
        Some(match param.ty() {
            Type::Handle(class) => Value::Handle(self.wild_operand(param, class)),
            Type::Index => Value::Number(self.choices.pick(&[0, 1])?),
            Type::UpTo(_) if matches!(param, Param::IovCount | Param::Threshold) => {
                Value::Number(self.choices.pick(&[1, 2, 3])?)
            }
            Type::UpTo(_) => Value::Number(self.choices.pick(&[16, 0, 4, 128, 129, 3000])?),
            Type::Choice(names) => Value::Number(self.choices.up_to(names.len() - 1) as i32),
            Type::Bits => Value::Bits(self.choices.pick(&[0, 1, 2, u64::MAX])?),
            Type::Flags => {
                let flags = function.flags_for(param).iter().copied();
                Flag::list(flags.filter(|_| self.choices.one_in(2)))
            }
            Type::Region => Value::Region(Region::run(self.choices.pick(&[0, 8, 4096])?, 16)),
            Type::Bytes(_) => Value::Bytes(self.choices.bytes()),
            _ => Value::Flag(true),
        })
    }

    /// Mostly a handle of the right kind, whoever is using it and whether or not it is closed.
    fn wild_operand(&mut self, param: Param, class: Class) -> Operand {
        let fits = |kind: Kind| match param {
            Param::Fabric => kind == Kind::Fabric,
            Param::Domain => kind == Kind::Domain,
            Param::AddressVector => kind == Kind::AddressVector,
            Param::CompletionQueue => matches!(kind, Kind::CompletionQueue | Kind::Endpoint),
            Param::Counter => matches!(kind, Kind::Counter | Kind::Endpoint),
            Param::Endpoint | Param::From | Param::To => matches!(kind, Kind::Endpoint | Kind::Nic),
            _ => kind.class() == class,
        };
        match self.choices.up_to(23) {
            23 => Operand::Garbage,
            22 => Operand::Null,
            21 => self.any_of(|_| true),
            _ => self.any_of(fits),
        }
    }

    fn any_of(&mut self, fits: impl Fn(Kind) -> bool) -> Operand {
        let fitting = (0..self.variables.len()).rev().filter(|&variable| fits(self.kind(variable)));
        self.choices.pick(&fitting.collect::<Vec<_>>()).map_or(Operand::Null, Operand::Variable)
    }
}

/// Whether the language lets a call have an option, given the arguments that come before it.
fn may_take(call: &Call<Operand>, param: Param) -> bool {
    let has = |param| call.get(param).is_some();
    match param {
        // The language fills these in itself, or takes them from the domain and the bindings.
        Param::Endpoint => call.function != Function::FiCancel,
        Param::Progress | Param::ByHand | Param::Selective | Param::Counted => {
            call.function != Function::FiEndpoint || !has(Param::Domain)
        }
        Param::HostBytes => has(Param::Host),
        Param::UntilFound => call.intent().is_some_and(Intent::peeks),
        // It comes with its flag.
        Param::Claim => false,
        _ => true,
    }
}
