//! libfabric's connectionless endpoints, reliable and not.

mod choices;
pub(crate) mod footprints;
mod forgetting;
mod loans;
mod operations;
mod precedence;
pub(crate) mod rules;
mod state;

pub use choices::{exits, matches_of};
pub use operations::*;
pub use precedence::{Precedence, Senders};
pub use rules::stalls::Outstanding;
pub use state::*;

use crate::core::datagram;
use crate::core::machine::{Guards, Machine};
use crate::core::rulebook::{Freedom, Rulebook};
use crate::dependence::Part;
use crate::*;
use rules::*;

pub(crate) struct Rules;

impl Rulebook for Rules {
    fn perform(&self, guards: Guards, call: &Call) -> Option<Expected> {
        use Function::*;
        let due = match call.function {
            FiFabric | FiDomain | FiAvOpen | FiCqOpen | FiCntrOpen | FiEndpoint | Malloc => {
                objects::open(guards, call)
            }
            FiEpBind => objects::bind(guards, call),
            FiSetopt => pools::set_minimum(guards, call),
            FiEnable => objects::enable(guards, call),
            FiAvInsert => objects::insert_address(guards, call),
            FiClose => closing::close(guards, call),
            FiCancel => posting::cancel(guards, call),
            FiCqRead | FiCqSread => queues::read(guards, call),
            FiCntrRead | FiCntrWait => counters::read(guards, call),
            Free | HostRead | HostWrite => memory::touch(guards, call),
            function if function.has(Effect::Receives) => posting::receive(guards, call),
            function if function.has(Effect::Sends) => posting::send(guards, call),
            _ => None,
        };
        due.map(Expected::Datagram)
    }

    fn note_refusal(&self, m: &mut Machine, call: &Call) {
        closing::note_refusal(m, call);
    }

    fn check_return(&self, m: &mut Machine, activation: &Activation, reply: Reply) {
        let rule = |m: &Machine| posting::rule_against_failing(m, &activation.call);
        datagram::check_return(m, activation, reply, rule);
        closing::note_excused_refusal(m, &activation.call, reply.code);
        counters::check_return(m, activation, reply);
        precedence::note_overlaps(m, &activation.call);
    }

    fn advance(&self, m: &mut Machine, step: &Step) {
        match *step {
            Step::Match { receive, message } => _ = matching::pair(m, receive, message),
            Step::Withdraw(operation) => posting::withdraw(m, operation),
            Step::Retire(pool) if m.fabric.pools.contains(&pool) => pools::release(m, pool),
            Step::Retire(peek) => peeks::miss(m, peek),
            Step::Abandon(object) => closing::abandon(m, object),
            Step::EndCallback(thread) => drop(m.leave_callback(thread)),
            _ => datagram::complete(m, step, queues::hand_over),
        }
    }

    fn owe(&self, m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
        datagram::owe_returns(m, scope, owed);
        progress::owe(m, scope, owed);
        counters::owe_returns(m, scope, owed);
    }

    fn check_leaks(&self, m: &mut Machine) {
        closing::check_refusals_were_heeded(m);
        peeks::check_all_claimed(m);
    }

    fn explain_deadlock(&self, m: &mut Machine, awaited: &[Id], _: &dyn Fn(Id) -> bool) {
        datagram::attend_to_blocked_call(m);
        deadlock::explain(m, awaited);
    }

    fn progress(&self, state: &State, _: &Semantics, scope: Scope) -> Vec<Step> {
        choices::progress(state, scope)
    }

    fn replies(&self, state: &State, _: Freedom, call: &Activation) -> Vec<Reply> {
        choices::counts(&state.fabric, call).unwrap_or_else(|| datagram::replies(call))
    }

    fn callback_starts(&self, state: &State, _: Freedom, scope: Scope) -> Vec<Step> {
        choices::completions(state, scope)
    }

    fn sure_part(&self, state: &State, _: &Semantics, step: &Step) -> Option<(Id, Part)> {
        footprints::sure_part(state, step)
    }
}
