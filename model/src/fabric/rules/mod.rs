//! libfabric's connectionless endpoints, reliable and not.

mod choices;
mod closing;
mod deadlock;
mod matching;
mod objects;
mod overrun;
mod posting;
mod progress;
mod queues;
mod receives;
mod sends;

use crate::core::cells::Scope;
use crate::core::datagram::{Due, Protocol};
use crate::core::machine::Machine;
use crate::fabric::state::Fabric;
use crate::*;
use std::sync::Arc;

pub(crate) struct Libfabric;

impl Protocol for Libfabric {
    fn perform(&self, m: &mut Machine, call: &Call) -> Option<Due> {
        use Function::*;
        match call.function {
            FiFabric | FiDomain | FiAvOpen | FiCqOpen | FiEndpoint => objects::open(m, call),
            FiEpBind => objects::bind(m, call),
            FiEnable => objects::enable(m, call),
            FiAvInsert => objects::insert_address(m, call),
            FiClose => closing::close(m, call),
            FiRecv | FiTrecv => posting::receive(m, call),
            FiSend | FiTsend => posting::send(m, call),
            FiCancel => posting::cancel(m, call),
            FiCqRead | FiCqSread => queues::read(m, call),
            _ => None,
        }
    }

    fn rule_against_failing(&self, state: &State, call: &Call) -> Option<Rule> {
        posting::rule_against_failing(&state.fabric, call)
    }

    fn advance(&self, m: &mut Machine, step: &Step) {
        match *step {
            Step::Match { receive, message } => drop(matching::pair(m, receive, message)),
            Step::Withdraw(operation) => posting::withdraw(m, operation),
            Step::Abandon(object) => closing::abandon(m, object),
            _ => {}
        }
    }

    fn complete(&self, m: &mut Machine, thread: Thread, operation: Id, completion: &Completion) {
        queues::hand_over(m, thread, operation, completion);
    }

    fn owe(&self, m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
        progress::owe(m, scope, duties);
    }

    fn explain_deadlock(&self, m: &mut Machine, awaited: &[Id]) {
        deadlock::explain(m, awaited);
    }

    fn progress(&self, state: &State, scope: Scope) -> Vec<Step> {
        let mut steps = choices::matches_and_withdrawals(&state.fabric, scope);
        steps.extend(closing::abandonments(state, scope));
        steps
    }

    fn completions(&self, state: &State, scope: Scope) -> Vec<Step> {
        choices::completions(state, scope)
    }

    fn steps_bearing_on(&self, state: &State, _: &Semantics, visible: &Step) -> Vec<Step> {
        choices::steps_bearing_on(state, visible)
    }
}

impl State {
    fn fabric_mut(&mut self) -> &mut Fabric {
        Arc::make_mut(&mut self.fabric)
    }
}

fn is_reliable(m: &Machine) -> bool {
    m.semantics.version() == Version::Rdm
}

/// What is owed only if two rules both hold is owed under the weaker, or else under the first.
fn weaker(m: &Machine, first: Rule, second: Rule) -> Rule {
    std::cmp::min_by_key(first, second, |&rule| m.semantics.stance(rule))
}

fn spell(code: Code) -> String {
    Api::Fabric.describe(code)
}
