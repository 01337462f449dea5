//! The life of a call in libfabric and GNI: entry, effect and return.

use super::Protocol;
use crate::core::cells::Scope;
use crate::core::machine::Machine;
use crate::core::state::{Activation, Expected};
use crate::*;

/// How a call that has taken effect must return.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Due {
    /// With one of these codes, by this rule.
    OneOf(Rule, Vec<Code>),
    /// With success and this count or id, by this rule.
    Number(Rule, i32),
    /// With any code but an excuse. These stand for the rest.
    Any(&'static [Code]),
    /// Not yet, by this rule. A later step settles how.
    Waiting(Rule),
    /// As [`Protocol::check_return`] allows, with one of these codes. The protocol says when it is
    /// owed.
    Guarded(&'static [Code]),
}

impl Due {
    pub fn success(rule: Rule) -> Due {
        Due::OneOf(rule, vec![Code::SUCCESS])
    }
}

/// The excuse that returning `code` amounts to. In GNI such codes have rules of their own.
pub(crate) fn excuse(function: Function, code: Code) -> Option<Excuse> {
    match (function.operation(), -code) {
        _ if function.api() != Api::Fabric => None,
        (Operation::Post | Operation::Cancel, Code::FI_EAGAIN) | (_, Code::FI_ENOMEM) => {
            Some(Excuse::Resources)
        }
        // A signal or a timeout has ended the wait.
        (_, Code::FI_EAGAIN) if function == Function::FiCqSread => Some(Excuse::Resources),
        (_, Code::FI_ENOSYS | Code::FI_EOPNOTSUPP) => Some(Excuse::Feature),
        (Operation::Create(_), Code::FI_ENODATA) => Some(Excuse::Feature),
        (Operation::Post, Code::FI_EMSGSIZE) => Some(Excuse::Feature),
        _ => None,
    }
}

impl Activation {
    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self.result, Some(Expected::Datagram(Due::Waiting(_) | Due::Guarded(_))))
    }
}

impl State {
    /// How a thread's innermost call must return, once it has taken effect.
    pub(crate) fn due(&self, thread: Thread) -> Option<(&Call, &Due)> {
        match self.current_call(thread)? {
            Activation { call, result: Some(Expected::Datagram(due)), .. } => Some((call, due)),
            _ => None,
        }
    }

    pub(crate) fn set_due(&mut self, call: Id, due: Due) {
        self.expect(call, Expected::Datagram(due));
    }

    /// The threads that are blocked in a call, each with that call.
    pub(crate) fn waiting_calls(&self, scope: Scope) -> impl Iterator<Item = (Thread, &Call)> {
        let waiting = self.current_calls(scope).filter(|(_, it)| it.is_waiting());
        waiting.map(|(thread, it)| (thread, &*it.call))
    }

    /// The calls that have been entered and have not taken effect.
    pub(crate) fn pending_calls(&self) -> impl Iterator<Item = &Call> {
        self.activations().filter(|(_, it)| it.result.is_none()).map(|(_, it)| &*it.call)
    }
}

pub(super) fn effects(state: &State, scope: Scope) -> impl Iterator<Item = Step> {
    state
        .calls_in(scope)
        .filter(|(_, it)| it.result.is_none())
        .map(|(_, it)| Step::TakeEffect(it.id))
}

pub(super) fn take_effect(protocol: &impl Protocol, m: &mut Machine, id: Id) {
    let Some((_, Activation { call, result: None, .. })) = m.activation(id) else { return };
    let call = call.clone();
    m.call = Some((id, call.function));

    let performed = m.semantics.version().has(call.function).then(|| protocol.perform(m, &call));
    let refusal = m
        .refusals
        .first()
        .map(|&(_, rule)| Due::OneOf(rule, m.refusals.iter().map(|it| it.0).collect()));
    let due = performed.flatten().or(refusal).filter(|_| !m.is_misused());
    m.expect(id, due.map_or(Expected::Undefined, Expected::Datagram));
}

pub(super) fn give_reply(
    protocol: &impl Protocol,
    m: &mut Machine,
    thread: Thread,
    Reply { code, answer }: Reply,
) {
    let Some(Activation { call, result, .. }) = m.end_call(thread) else { return };
    let (function, api) = (call.function, call.function.api());
    m.call = Some((call.id, function));

    let returned = || format!("{function} returned {}", api.describe(code));
    match result {
        None => {
            let rule = if code.0 < 0 {
                protocol.rule_against_failing(m, &call)
            } else {
                Some(Rule::CallSucceeds)
            };
            rule.is_none_or(|rule| {
                m.require(rule, call.id, m.is_excused(&call, code), || {
                    (returned() + " and did nothing", api.describe(Code::SUCCESS))
                })
            })
        }
        Some(Expected::Datagram(Due::OneOf(rule, codes))) => {
            m.require(rule, call.id, codes.contains(&code), || {
                let codes: Vec<_> = codes.iter().map(|&code| api.describe(code)).collect();
                (returned(), codes.join(" or "))
            })
        }
        Some(Expected::Datagram(Due::Number(rule, due))) => {
            let is_right = code == Code::SUCCESS && answer == Answer::Number(due);
            m.require(rule, call.id, is_right, || match answer {
                Answer::Number(number) => (format!("{function} gave {number}"), due.to_string()),
                _ => (returned(), due.to_string()),
            })
        }
        Some(Expected::Datagram(Due::Waiting(rule))) => m.require(rule, call.id, false, || {
            (returned() + " before what it waits for had come", "waiting on".to_owned())
        }),
        Some(Expected::Datagram(Due::Guarded(_))) => {
            protocol.check_return(m, &call, code);
            true
        }
        Some(Expected::Datagram(Due::Any(_))) => {
            m.require(Rule::CallSucceeds, call.id, !m.is_excused(&call, code), || {
                (returned() + " and went ahead", "doing nothing".to_owned())
            })
        }
        Some(_) => true,
    };
}

pub(super) fn replies(state: &State, thread: Thread) -> Vec<Reply> {
    let Some((call, due)) = state.due(thread) else { return Vec::new() };
    let reply = |&code: &Code| match call.function.makes() {
        Some(_) if code == Code::SUCCESS => Reply::success(Answer::Created { reuses: None }),
        _ => Reply::code(code),
    };
    match due {
        Due::OneOf(_, codes) => codes.iter().map(reply).collect(),
        Due::Any(codes) | Due::Guarded(codes) => codes.iter().map(reply).collect(),
        &Due::Number(_, number) => vec![Reply::success(Answer::Number(number))],
        Due::Waiting(_) => Vec::new(),
    }
}

pub(super) fn owe_returns(m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
    for (_, activation) in m.current_calls(scope) {
        let id = activation.call.id;
        match activation.result {
            None => m.owe(duties, Rule::CallReturns, Debt::Hidden(Step::TakeEffect(id))),
            Some(Expected::Datagram(Due::Waiting(_) | Due::Guarded(_))) => {}
            Some(_) => m.owe(duties, Rule::CallReturns, Debt::Return(id)),
        }
    }
}
