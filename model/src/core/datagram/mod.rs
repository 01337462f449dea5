//! What libfabric and GNI share: the life of a call, the matching core, and the judge's search.

pub(crate) mod matching;

mod calls;
mod posts;
mod search;

pub(crate) use calls::{Due, excuse};

use crate::core::cells::Scope;
use crate::core::machine::Machine;
use crate::core::rulebook::{Observed, Rulebook};
use crate::core::state::{Callback, Frame, Trigger};
use crate::*;

/// The rules of an API in which operations are posted, matched and completed.
pub(crate) trait Protocol {
    /// A call's effect. Gives `None`, and changes nothing, if the call fails a guard.
    fn perform(&self, m: &mut Machine, call: &Call) -> Option<Due>;

    /// The rule that a call breaks if it fails with no excuse and does nothing, as things stand.
    fn rule_against_failing(&self, _: &State, _: &Call) -> Option<Rule> {
        Some(Rule::CallSucceeds)
    }

    /// The guards on the return of a call that is [`Due::Guarded`].
    fn check_return(&self, _: &mut Machine, _: &Call, _: Code) {}

    /// A hidden step other than a call's effect.
    fn advance(&self, m: &mut Machine, step: &Step);

    /// An operation's result is handed over on `thread`.
    fn complete(&self, m: &mut Machine, thread: Thread, operation: Id, completion: &Completion);

    /// The application has finished reacting to an operation's result.
    fn end_callback(&self, _: &mut Machine, _operation: Id) {}

    /// The hidden steps, completions and guarded returns that are owed. Effects always are.
    fn owe(&self, m: &Machine, scope: Scope, duties: &mut Vec<Duty>);

    fn check_leaks(&self, _: &mut Machine) {}

    fn explain_deadlock(&self, m: &mut Machine, awaited: &[Id]);

    /// Candidates for [`Protocol::advance`].
    fn progress(&self, state: &State, scope: Scope) -> Vec<Step>;

    /// Candidates for [`Protocol::complete`].
    fn completions(&self, state: &State, scope: Scope) -> Vec<Step>;

    /// The hidden steps, effects included, that may have had to come before `visible`. Any other
    /// must be just as possible after it, with the same result.
    fn steps_bearing_on(&self, state: &State, semantics: &Semantics, visible: &Step) -> Vec<Step>;
}

impl<P: Protocol> Rulebook for P {
    fn step(&self, m: &mut Machine, step: &Step) {
        match *step {
            Step::Enter(thread, ref call) => m.enter(thread, call),
            Step::TakeEffect(call) => calls::take_effect(self, m, call),
            Step::Return(thread, reply) => calls::give_reply(self, m, thread, reply),
            Step::Complete { thread, operation, ref completion } => {
                begin_completion(self, m, thread, operation, completion);
            }
            Step::BeginCallback { thread, callback, status, .. } => {
                let bare = Completion::new(Code(status.unwrap_or(0)));
                begin_completion(self, m, thread, callback, &bare);
            }
            Step::EndCallback(thread) => {
                if let Some(Activity::Callback(operation)) = m.activity(thread) {
                    m.frames.pop(thread);
                    self.end_callback(m, operation);
                }
            }
            _ => self.advance(m, step),
        }
    }

    fn duties(&self, m: &Machine, scope: Scope) -> Vec<Duty> {
        let mut duties = Vec::new();
        calls::owe_returns(m, scope, &mut duties);
        self.owe(m, scope, &mut duties);
        duties
    }

    fn leaks(&self, m: &mut Machine) {
        self.check_leaks(m);
    }

    fn deadlock(&self, m: &mut Machine, awaited: &[Id]) {
        let blocked = m.waiting_calls(Scope::ALL).next().map(|(_, call)| (call.id, call.function));
        m.call = blocked;
        self.explain_deadlock(m, awaited);
    }

    fn hidden_steps(&self, state: &State, _: &Semantics, scope: Scope) -> Vec<Step> {
        calls::effects(state, scope).chain(self.progress(state, scope)).collect()
    }

    fn replies(&self, state: &State, _: &Semantics, thread: Thread, _: &[i32]) -> Vec<Reply> {
        calls::replies(state, thread)
    }

    fn callback_starts(
        &self,
        state: &State,
        _: &Semantics,
        scope: Scope,
        _: &[i32],
        _: &dyn Fn(Id) -> bool,
    ) -> Vec<Step> {
        self.completions(state, scope)
    }

    fn observe(&self, state: State, semantics: &Semantics, visible: &Step) -> Vec<Observed> {
        search::explain(self, state, semantics, visible)
    }

    fn hazards(&self, state: &State, semantics: &Semantics, newest: Id) -> Vec<Breach> {
        search::hazards(state, semantics, newest)
    }

    fn fall_silent(&self, state: &mut State, semantics: &Semantics) -> Option<Vec<Breach>> {
        search::fall_silent(state, semantics)
    }
}

fn begin_completion(
    protocol: &impl Protocol,
    m: &mut Machine,
    thread: Thread,
    operation: Id,
    completion: &Completion,
) {
    protocol.complete(m, thread, operation, completion);
    let callback = Callback { object: operation, context: None, trigger: Trigger::Stray };
    m.frames.push(thread, Frame::Callback(operation, callback));
}
