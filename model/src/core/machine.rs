//! What a rule is written against: a state in the middle of a step, and the report on that step.

use crate::{
    Breach, Code, Function, Id, Party, Presumption, Report, Rule, Semantics, Stance, State,
};
use std::ops::{Deref, DerefMut};

/// A step of the driver. It is taken even if it breaks a rule, so guards and changes may alternate.
pub(crate) struct Machine<'a> {
    state: &'a mut State,
    pub semantics: &'a Semantics,
    pub report: &'a mut Report,
    /// The call that the step belongs to.
    pub call: Option<(Id, Function)>,
    /// The context that the step concerns.
    pub context: Option<Id>,
}

/// The first half of a call's effect. It can only read the state, and [`Guards::proceed`] gives it
/// up in exchange for a state that can be changed. So a call that fails a guard changes nothing,
/// and no guard can follow a change.
pub(crate) struct Guards<'a> {
    machine: Machine<'a>,
    wants_effect: bool,
}

impl<'a> Machine<'a> {
    /// Runs `rules` on a state, and gives what they report.
    pub fn run(
        state: &mut State,
        semantics: &Semantics,
        rules: impl FnOnce(&mut Machine),
    ) -> Report {
        let mut report = Report::default();
        rules(&mut Machine { state, semantics, report: &mut report, call: None, context: None });
        report
    }

    pub fn guards(&mut self) -> Guards<'_> {
        let Machine { semantics, call, context, .. } = *self;
        let machine = Machine { state: self.state, report: self.report, semantics, call, context };
        Guards { machine, wants_effect: true }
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
                self.frames.note_forbidden_step();
                after_refusal = self.weight_after_refusal(rule);
            }
            let (seen, allowed) = describe();
            // Behaviour that is implementation-defined is still behaviour, which a crash is not.
            let is_excusable = rule.party() == Party::Driver && rule != Rule::CallDoesNotCrash;
            let after_termination = is_excusable && self.follows_termination();
            let call = self.call;
            self.report.breaches.push(Breach {
                rule,
                stance,
                after_termination,
                after_refusal,
                about,
                call,
                presumes: None,
                seen,
                allowed,
            });
        }
        holds
    }

    /// Says what the breach that has just been reported takes for granted.
    pub fn presume(&mut self, presumption: Option<Presumption>) {
        if let Some(breach) = self.report.breaches.last_mut() {
            breach.presumes = presumption;
        }
    }
}

impl<'a> Guards<'a> {
    /// Guards that never proceed, to learn what they say of a call without taking its effect.
    pub fn without_effect(self) -> Self {
        Guards { wants_effect: false, ..self }
    }

    pub fn require(
        &mut self,
        rule: Rule,
        about: Id,
        holds: bool,
        describe: impl FnOnce() -> (String, String),
    ) -> bool {
        self.machine.require(rule, about, holds, describe)
    }

    pub fn presume(&mut self, presumption: Option<Presumption>) {
        self.machine.presume(presumption);
    }

    /// If `wrong`, then `rule` has the call fail with `code`.
    pub fn refuse_if(&mut self, wrong: bool, code: Code, rule: Rule) {
        let refusals = &mut self.machine.report.refusals;
        if wrong && !refusals.contains(&(code, rule)) {
            refusals.push((code, rule));
        }
    }

    /// `None` if the call has failed a guard, for use before guards that depend on earlier ones.
    pub fn go_on(&self) -> Option<()> {
        (self.report.refusals.is_empty() && !self.report.voids_call()).then_some(())
    }

    /// Ends the guards. Gives the state for the call to change, unless the call must stop here.
    pub fn proceed(self) -> Option<&'a mut State> {
        self.go_on()?;
        self.wants_effect.then_some(self.machine.state)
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

impl<'a> Deref for Guards<'a> {
    type Target = Machine<'a>;

    fn deref(&self) -> &Machine<'a> {
        &self.machine
    }
}
