//! Collects what the guards say of one step.

use crate::{Breach, Code, Function, Id, Party, Report, Rule, Semantics, Stance, State};
use std::ops::{Deref, DerefMut};

/// A state in the middle of a step. The rules are methods of this.
pub(crate) struct Machine<'a> {
    state: &'a mut State,
    pub semantics: &'a Semantics,
    pub report: Report,
    /// The call that the step belongs to.
    pub call: Option<(Id, Function)>,
    /// The context that the step concerns.
    pub context: Option<Id>,
    /// The errors that the current call has earned so far.
    pub refusals: Vec<(Code, Rule)>,
    /// Only what a call's guards say is wanted, and its effect may be left out.
    pub skips_effect: bool,
    /// Objects that the step may have left unneeded.
    pub loosened: smallvec::SmallVec<[Id; 8]>,
}

impl<'a> Machine<'a> {
    pub fn new(state: &'a mut State, semantics: &'a Semantics) -> Self {
        let (refusals, loosened) = Default::default();
        let (report, call, context, skips_effect) = Default::default();
        Machine { state, semantics, report, call, context, refusals, skips_effect, loosened }
    }

    /// The body of `require!`. A rule that is not in force always holds.
    pub fn require(
        &mut self,
        rule: Rule,
        about: Id,
        holds: bool,
        describe: impl FnOnce() -> (String, String),
    ) -> bool {
        let stance = self.semantics.stance(rule);
        if stance == Stance::Off {
            return true;
        }
        self.report.consulted.insert(rule);
        if !holds {
            let mut after_refusal = None;
            if stance == Stance::Binding && rule.party() == Party::Driver {
                self.frames.mute_probe();
                after_refusal = self.weight_after_refusal(rule);
            }
            let (seen, allowed) = describe();
            // Behaviour that is implementation-defined is still behaviour, which a crash is not.
            let is_excusable = rule.party() == Party::Driver && rule != Rule::CallDoesNotCrash;
            let after_termination = is_excusable && self.is_spoiled();
            let call = self.call;
            self.report.breaches.push(Breach {
                rule,
                stance,
                after_termination,
                after_refusal,
                about,
                call,
                seen,
                allowed,
            });
        }
        holds
    }

    /// A guard on a call's arguments: if `wrong`, then `rule` has the call fail with `code`.
    pub fn refuse_if(&mut self, wrong: bool, code: Code, rule: Rule) {
        if wrong && !self.refusals.contains(&(code, rule)) {
            self.refusals.push((code, rule));
        }
    }

    /// Whether the call is misuse that leaves its effect undefined.
    pub fn is_misused(&self) -> bool {
        let voids = |breach: &Breach| !self.semantics.is_for_program() || breach.voids_call();
        self.report.breaches.iter().any(|breach| breach.is_misuse() && voids(breach))
    }

    /// Whether the call has failed a guard, and so must change nothing.
    pub fn is_stopped(&self) -> bool {
        !self.refusals.is_empty() || self.is_misused()
    }

    fn is_spoiled(&self) -> bool {
        let spoiled = match self.context {
            Some(context) => self.spoiled.contains(&context),
            None => self.call.is_none() && !self.spoiled.is_empty(),
        };
        spoiled && !self.semantics.binds(Rule::FailureStaysLocal)
    }
}

impl Deref for Machine<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state
    }
}

impl DerefMut for Machine<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state
    }
}
