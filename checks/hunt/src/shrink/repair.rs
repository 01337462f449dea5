//! Makes an edited scenario legal again, as far as a few random runs of the model can tell.

use super::rewrite::{append, reparse, without};
use tenure_explore::rehearse;
use tenure_model::{
    Breach, Call, Flag, Function, Id, Operation, Param, Question, Reading, Rule, Semantics, Type,
    Value,
};
use tenure_scenario::{Action, Operand, Scenario};

const MOST_REPAIRS: usize = 6;
const CLEAN_RUNS: u64 = 2;

/// Those under which to repair. A run that ended at a failure would not show what leaks after it.
pub(super) fn semantics(held_to: &Semantics) -> Semantics {
    let (portable, question) = (crate::legality::portable(held_to), Question::FailureScope);
    match question.concerns(portable.version().api()) {
        true => portable.with_readings(&[Reading { question, strict: true }]),
        false => portable,
    }
}

/// Releases what would leak, reserves nothing that is not claimed, and drops each call that would be a misuse.
pub(super) fn repaired(edited: &Scenario, semantics: &Semantics) -> Option<Scenario> {
    let mut scenario = reparse(edited)?;
    for _ in 0..=MOST_REPAIRS {
        let mut runs = (0..CLEAN_RUNS).map(|seed| rehearse(&scenario, semantics, seed));
        let Some(run) = runs
            .find(|run| !run.as_ref().is_ok_and(|run| run.faults.is_empty() && !run.is_doubtful))
        else {
            return reparse(&without(&scenario, |action| enables_again(&scenario, action)));
        };
        let mut faults = run.ok()?.faults;
        if faults.first()?.rule == Rule::LeakedReference {
            faults.sort_by_key(|leak| std::cmp::Reverse(leak.about));
            faults.iter().try_for_each(|leak| release(&mut scenario, leak))?;
        } else if faults[0].rule == Rule::LeakedClaim {
            let peek =
                &mut scenario.sites.iter_mut().find(|site| site.call.id == faults[0].about)?.call;
            peek.set(Param::Flags, Value::Bits(peek.bits(Param::Flags) & !Flag::Claim.bit()));
        } else {
            let site = faults[0].call?.0.call_number()? as usize;
            scenario = without(&scenario, |action| action == Action::Call(site));
        }
        scenario = reparse(&scenario)?;
    }
    None
}

/// An endpoint with no binding is a bare one, which is enabled already. The man pages do not say what
/// enabling it again does, so a provider's author would reject a report that rests on that.
fn enables_again(scenario: &Scenario, action: Action) -> bool {
    let Action::Call(site) = action else { return false };
    let call = &scenario.sites[site].call;
    let binds_it = |other: &Call<Operand>| {
        other.function == Function::FiEpBind
            && other.handles(Param::Endpoint) == call.handles(Param::Endpoint)
    };
    call.function == Function::FiEnable && !scenario.sites.iter().any(|site| binds_it(&site.call))
}

fn release(scenario: &mut Scenario, leak: &Breach) -> Option<()> {
    let variable = (0..scenario.variables.len())
        .find(|&variable| scenario.object_of(variable) == Some(leak.about))?;
    let subject = Type::Handle(scenario.kind_of(variable)?.class());
    let mut functions = scenario.version.api().functions();
    let function = functions.find(|function| {
        function.operation() == Operation::Release && function.required()[0].ty() == subject
    })?;
    let handle = Value::Handle(Operand::Variable(variable));
    append(scenario, Call::new(Id::nth(0), function).with(function.required()[0], handle))
}
