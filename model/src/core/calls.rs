//! The life of a call in every API: entry, effect and return.

use crate::core::machine::Machine;
use crate::core::rulebook::Rulebook;
use crate::core::state::Frame;
use crate::*;
use std::sync::Arc;

/// A call between its entry and its return.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Activation {
    pub call: Arc<Call>,
    /// The call's id and subject, which are looked for far more often than the rest of it.
    pub id: Id,
    pub subject: Option<Id>,
    pub at_entry: opencl::AtEntry,
    /// None until the call takes effect.
    pub result: Option<Expected>,
}

/// How a call that has taken effect must return.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expected {
    /// With any one of these errors, each required by its rule.
    Refusal(Vec<(Code, Rule)>),
    OpenCl(opencl::Due),
    Datagram(datagram::Due),
    /// In any way: the application broke its side, or the model cannot follow the call.
    Undefined,
}

/// Why a driver may turn down a call that has nothing wrong with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// It ran out of something.
    Resources,
    /// It lacks an optional feature.
    Feature,
}

impl Excuse {
    /// The excuse that returning `code` from `call` amounts to. In GNI such codes have rules.
    pub fn of<H>(call: &Call<H>, code: Code, semantics: &Semantics) -> Option<Excuse> {
        match semantics.version().api() {
            Api::OpenCl => opencl::rules::returns::excuse(call, code, semantics.version()),
            Api::Fabric => fabric::rules::posting::excuse(call, code),
            Api::Gni => None,
        }
    }
}

impl Machine<'_> {
    pub(super) fn enter(&mut self, rules: &dyn Rulebook, thread: Thread, call: &Arc<Call>) {
        let (id, subject, at_entry) = (call.id, call.subject(), rules.at_entry(self, call));
        let activation = Activation { call: call.clone(), id, subject, at_entry, result: None };
        self.frames.push(thread, Frame::Call(activation));
    }

    pub(super) fn take_effect(&mut self, rules: &dyn Rulebook, id: Id) {
        let Some(call) = self.attend_to_pending(id) else { return };
        let performed = rules.perform(self.guards(), &call);
        let expected = match performed {
            Some(expected) => expected,
            None => {
                rules.note_refusal(self, &call);
                match self.report.refusals.clone() {
                    errors if errors.is_empty() || self.report.voids_call() => Expected::Undefined,
                    errors => Expected::Refusal(errors),
                }
            }
        };
        self.expect(id, expected);
    }

    /// Runs a call's guards, and leaves the call as it is.
    pub(super) fn check_guards(&mut self, rules: &dyn Rulebook, id: Id) {
        if let Some(call) = self.attend_to_pending(id) {
            rules.perform(self.guards().without_effect(), &call);
        }
    }

    pub(super) fn give_reply(&mut self, rules: &dyn Rulebook, thread: Thread, reply: Reply) {
        let Some(activation) = self.end_call(thread) else { return };
        let call = &*activation.call;
        (self.call, self.context) = (Some((call.id, call.function)), activation.at_entry.context);

        if let Some(Expected::Refusal(errors)) = &activation.result
            && !self.semantics.unknown_argument_explains(call, reply)
        {
            self.check_refusal(call, errors, reply.code);
        }
        rules.check_return(self, &activation, reply);
    }

    /// With several things wrong, the driver may report any one of them.
    fn check_refusal(&mut self, call: &Call, refusals: &[(Code, Rule)], code: Code) {
        let (function, api) = (call.function, call.function.api());
        let reported = refusals.iter().find(|(required, _)| *required == code);
        let Some(&(_, rule)) = reported.or(refusals.first()) else { return };
        self.require(rule, call.id, reported.is_some(), || {
            let codes: Vec<_> = refusals.iter().map(|&(code, _)| api.describe(code)).collect();
            (format!("{function} returned {}", api.describe(code)), codes.join(" or "))
        });
    }

    /// Makes the step one of this call, if the call has yet to take effect.
    fn attend_to_pending(&mut self, id: Id) -> Option<Arc<Call>> {
        let (_, activation) = self.activation(id).filter(|(_, call)| call.result.is_none())?;
        let (call, context) = (activation.call.clone(), activation.at_entry.context);
        (self.call, self.context) = (Some((id, call.function)), context);
        Some(call)
    }

    pub(crate) fn is_excused(&self, call: &Call, code: Code) -> bool {
        match Excuse::of(call, code, self.semantics) {
            Some(Excuse::Feature) if call.function == Function::SetProgramReleaseCallback => true,
            excuse => excuse.is_some() && self.semantics.admits_incidental_failures(),
        }
    }

    /// A call that has been entered must take effect. Gives whether it already has.
    pub(crate) fn owe_effect(&self, call: &Activation, owed: &mut Vec<Obligation>) -> bool {
        if call.result.is_none() {
            self.owe(owed, Rule::CallReturns, Owed::Hidden(Step::TakeEffect(call.id)));
        }
        call.result.is_some()
    }
}
