//! Turns a call into a statement, and names what it makes.

use crate::Mode;
use crate::draft::{Draft, Made, Object, variables};
use crate::routine::{Routine, Var};
use tenure_model::*;
use tenure_scenario::Operand;

pub(crate) fn callback_name(registration: usize) -> String {
    format!("callback{registration}")
}

impl Draft<'_, '_> {
    pub fn write_call(&mut self, routine: &mut Routine, mut call: Call<Operand>) -> Made {
        let number = self.calls;
        call.id = Id::nth(number as u64);
        self.calls += 1;
        routine.past.insert(number);
        if call.flag(Param::Notify) {
            self.callback_names.push(callback_name(number));
        }

        // Only an unchecked statement can use a handle that a query has returned.
        let recovers = self.mode == Mode::Any && call.info().and_then(Info::handle_class).is_some();
        let (makes, product) = (call.function.makes(), call.product().unwrap_or(call.id));
        let mut define = |id, kind| self.define(routine, &call, id, kind);
        let result = (makes.is_some() || recovers).then(|| define(product, makes));
        let event = call.flag(Param::WantEvent).then(|| define(call.id, Some(Kind::Event)));

        let results = commas(result.iter().chain(&event).map(|&object| &self.objects[object].name));
        let is_observed =
            matches!(call.function.operation(), Operation::Query | Operation::Profile)
                || call.blocks();
        let prefix = match results.is_empty() {
            false => format!("{results} = "),
            true if is_observed => format!("call{number}: "),
            true => String::new(),
        };
        let arguments = call.args().filter(|&(param, _)| param != Param::WantEvent);
        let arguments = arguments
            .map(|(param, value)| format!("{param}: {}", self.spell(number, param, value)));
        routine.lines.push(format!("{prefix}{}({})", call.function, commas(arguments)));
        Made { number, result, event }
    }

    fn define(&mut self, maker: &Routine, call: &Call<Operand>, id: Id, kind: Option<Kind>) -> Var {
        let (variable, source) = (self.objects.len(), variables(call).next());
        let declared = call.signature().and_then(|kinds| kinds.first().copied());
        let parameter = declared.or_else(|| self.objects[source?].parameter);
        self.objects.push(Object {
            name: format!("{}{variable}", kind.map_or("answer", Kind::name).replace('-', "_")),
            id,
            kind,
            maker: maker.name.clone(),
            source,
            parameter,
            may_be_null: false,
            settled_by: None,
            settles_unaided: false,
            is_gate: false,
        });
        variable
    }

    fn spell(&self, call: usize, param: Param, value: &Value<Operand>) -> String {
        let callback = matches!(value, Value::Flag(true)).then(|| callback_name(call));
        tenure_scenario::value_text(param, value, callback.as_deref(), |object| {
            &self.objects[object].name
        })
    }
}

fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
