//! libfabric's posts have many forms. These say which is simpler, and which do the same thing.

use tenure_model::{Api, Call, Direction, Effect, Flag, Function, Param};
use tenure_scenario::Operand;

/// The things that a form can do beyond the plainest, as a set of bits.
fn abilities(function: Function) -> u32 {
    let takes = |param| function.params().any(|own| own == param);
    let abilities = [
        function.has(Effect::Tagged),
        function.has(Effect::Injects) || takes(Param::Flags),
        takes(Param::CqData),
        takes(Param::IovCount),
        takes(Param::Flags),
    ];
    abilities.into_iter().fold(0, |bits, has| bits << 1 | u32::from(has))
}

/// The forms that can do only some of what this one can, the simplest first.
pub(crate) fn simpler(function: Function, direction: Direction) -> Vec<Function> {
    let own = abilities(function);
    let is_simpler = |&other: &Function| {
        other != function && other.direction() == Some(direction) && abilities(other) & !own == 0
    };
    let mut forms: Vec<Function> = Api::Fabric.functions().filter(is_simpler).collect();
    forms.sort_by_key(|&form| abilities(form).count_ones());
    forms
}

/// The same form with no tag. Any other function stands for itself.
pub(crate) fn untagged(function: Function) -> Function {
    let name = function.name().replacen("fi_t", "fi_", 1);
    Api::Fabric.functions().find(|form| form.name() == name).unwrap_or(function)
}

/// Whether `call` does all that `wanted` does, in whichever form.
pub(crate) fn does_as_much(wanted: &Call<Operand>, call: &Call<Operand>) -> bool {
    wanted.intent() == call.intent()
        && (call.injects() || !wanted.injects())
        && (call.cq_data().is_some() || wanted.cq_data().is_none())
}

/// Something for which a provider has code of its own, and so faults of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mechanism {
    Inject,
    Vector,
    MultiReceive,
    Peek,
    Claim,
    Discard,
    Counter,
}

impl Mechanism {
    pub fn used_by(call: &Call<Operand>) -> impl Iterator<Item = Mechanism> {
        let counts = call.function == Function::FiCntrOpen || call.get(Param::Counted).is_some();
        let all = [
            (Mechanism::Inject, call.injects()),
            (Mechanism::Vector, call.get(Param::IovCount).is_some()),
            (Mechanism::MultiReceive, call.has_flag(Flag::MultiRecv)),
            (Mechanism::Peek, call.has_flag(Flag::Peek)),
            (Mechanism::Claim, call.has_flag(Flag::Claim)),
            (Mechanism::Discard, call.has_flag(Flag::Discard)),
            (Mechanism::Counter, counts),
        ];
        all.into_iter().filter_map(|(mechanism, is_used)| is_used.then_some(mechanism))
    }
}
