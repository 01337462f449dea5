//! What libfabric and GNI share: how a call must return, completions, and the matching core.

pub mod matching;

mod lanes;
mod offers;
mod posts;

use crate::core::machine::Machine;
use crate::*;

/// How a call that has taken effect must return.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Due {
    /// With this code, by this rule.
    Code(Rule, Code),
    /// With success and this count or id, by this rule.
    Number(Rule, i32),
    /// With any code but an excuse. These stand for the rest.
    Any(&'static [Code]),
    /// Not yet, by this rule. A later step settles how.
    Waiting(Rule),
    /// With one of these codes. The API's own rules say which, and when the return is owed.
    Guarded(&'static [Code]),
}

impl Due {
    pub(crate) fn success(rule: Rule) -> Due {
        Due::Code(rule, Code::SUCCESS)
    }
}

impl Activation {
    pub(crate) fn datagram_due(&self) -> Option<&Due> {
        if let Some(Expected::Datagram(due)) = &self.result { Some(due) } else { None }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self.datagram_due(), Some(Due::Waiting(_) | Due::Guarded(_)))
    }
}

impl State {
    pub(crate) fn set_due(&mut self, call: Id, due: Due) {
        self.expect(call, Expected::Datagram(due));
    }

    /// The calls in which threads are blocked.
    pub(crate) fn waiting_calls(&self, scope: Scope) -> impl Iterator<Item = &Call> {
        self.current_calls(scope).filter(|(_, open)| open.is_waiting()).map(|(_, open)| &*open.call)
    }
}

/// `unless_excused` is the rule, if any, that the call breaks by failing and doing nothing.
pub(crate) fn check_return(
    m: &mut Machine,
    activation: &Activation,
    Reply { code, answer }: Reply,
    unless_excused: impl FnOnce(&Machine) -> Option<Rule>,
) {
    let call = &*activation.call;
    let (function, api) = (call.function, m.semantics.version().api());
    let returned = || format!("{function} returned {}", api.describe(code));

    if activation.result.is_none()
        && let Some(rule) = if code.0 < 0 { unless_excused(m) } else { Some(Rule::CallSucceeds) }
    {
        m.require(rule, call.id, m.is_excused(call, code), || {
            (returned() + " and did nothing", api.describe(Code::SUCCESS))
        });
    }
    match activation.datagram_due() {
        Some(&Due::Code(rule, due)) => {
            m.require(rule, call.id, code == due, || (returned(), api.describe(due)))
        }
        Some(&Due::Number(rule, due)) => {
            let is_right = code == Code::SUCCESS && answer == Answer::Number(due);
            m.require(rule, call.id, is_right, || match answer {
                Answer::Number(number) => (format!("{function} gave {number}"), due.to_string()),
                _ => (returned(), due.to_string()),
            })
        }
        Some(&Due::Waiting(rule)) => m.require(rule, call.id, false, || {
            (returned() + " before what it waits for had come", "waiting on".to_owned())
        }),
        Some(Due::Any(_)) => {
            m.require(Rule::CallSucceeds, call.id, !m.is_excused(call, code), || {
                (returned() + " and went ahead", "doing nothing".to_owned())
            })
        }
        Some(Due::Guarded(_)) | None => true,
    };
}

pub(crate) fn replies(activation: &Activation) -> Vec<Reply> {
    let reply = |&code: &Code| match activation.call.function.makes() {
        Some(_) if code == Code::SUCCESS => Reply::success(Answer::Created { reuses: None }),
        _ => Reply::code(code),
    };
    match activation.datagram_due() {
        Some(Due::Code(_, code)) => vec![reply(code)],
        Some(Due::Any(codes) | Due::Guarded(codes)) => codes.iter().map(reply).collect(),
        Some(&Due::Number(_, number)) => vec![Reply::success(Answer::Number(number))],
        Some(Due::Waiting(_)) | None => Vec::new(),
    }
}

pub(crate) fn owe_returns(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for (_, activation) in m.current_calls(scope) {
        if m.owe_effect(activation, owed) && !activation.is_waiting() {
            m.owe(owed, Rule::CallReturns, Owed::Return(activation.id));
        }
    }
}

/// If the step hands an operation's result to the application, has `check` judge that, and begins
/// the application's reaction. A trace may write a completion that has only a status as a callback.
pub(crate) fn complete(
    m: &mut Machine,
    step: &Step,
    check: fn(&mut Machine, Thread, Id, &Completion),
) {
    let (thread, operation, completion) = match *step {
        Step::Complete { thread, operation, ref completion } => (thread, operation, &**completion),
        Step::BeginCallback { thread, callback, status, .. } => {
            (thread, callback, &Completion::new(Code(status.unwrap_or(0))))
        }
        _ => return,
    };
    check(m, thread, operation, completion);
    if !completion.more {
        m.enter_callback(thread, operation, None);
    }
}

/// A deadlock shows in the first call that is blocked.
pub(crate) fn attend_to_blocked_call(m: &mut Machine) {
    let blocked = m.waiting_calls(Scope::ALL).next().map(|call| (call.id, call.function));
    m.call = blocked;
}
