//! Everything that can be asked of a state. The API's own rulebook gives the answers, so a caller
//! never needs to know which API it is dealing with.

use crate::core::machine::{Guards, Machine};
use crate::dependence::Part;
use crate::*;

/// One API's rules.
pub(crate) trait Rulebook {
    /// What a call's return will need to know of the state at its entry.
    fn at_entry(&self, _: &State, _: &Call) -> opencl::AtEntry {
        opencl::AtEntry::default()
    }

    /// A call's guards and its effect. Gives `None` if it did not proceed.
    fn perform(&self, guards: Guards, call: &Call) -> Option<Expected>;

    /// What a call leaves behind although it did not proceed.
    fn note_refusal(&self, _: &mut Machine, _: &Call) {}

    /// The guards on a return, other than that a refusal has the right code.
    fn check_return(&self, m: &mut Machine, activation: &Activation, reply: Reply);

    /// A step that is not a call's: a callback, a completion or the driver's hidden progress.
    fn advance(&self, m: &mut Machine, step: &Step);

    /// Runs after every step, to drop what no later step can observe.
    fn tidy(&self, _: &mut Machine) {}

    fn owe(&self, m: &Machine, scope: Scope, owed: &mut Vec<Obligation>);

    /// A callback or a completion that was owed under `rule` never came.
    fn blame_missing_callback(&self, m: &mut Machine, operation: Id, rule: Rule) {
        require!(m, rule, operation, false,
            seen: "{operation} was due to complete and did not", allowed: "one completion");
    }

    fn check_leaks(&self, _: &mut Machine) {}

    fn explain_deadlock(&self, m: &mut Machine, awaited: &[Id], may_set_event: &dyn Fn(Id) -> bool);

    /// Candidates for a hidden step other than a call's effect.
    fn progress(&self, state: &State, semantics: &Semantics, scope: Scope) -> Vec<Step>;

    /// Candidates for the return of a call that has not been refused.
    fn replies(&self, state: &State, freedom: Freedom, call: &Activation) -> Vec<Reply>;

    fn callback_starts(&self, state: &State, freedom: Freedom, scope: Scope) -> Vec<Step>;

    fn sure_part(&self, state: &State, semantics: &Semantics, step: &Step) -> Option<(Id, Part)>;
}

/// How widely to offer what the standard leaves free.
#[derive(Clone, Copy)]
pub(crate) struct Freedom<'a> {
    pub semantics: &'a Semantics,
    pub samples: &'a [i32],
    pub any_thread: &'a dyn Fn(Id) -> bool,
}

fn rulebook(semantics: &Semantics) -> &'static dyn Rulebook {
    match semantics.version().api() {
        Api::OpenCl => &opencl::Rules,
        Api::Fabric => &fabric::Rules,
        Api::Gni => &gni::Rules,
    }
}

impl State {
    /// Takes a step and reports the rules that it breaks.
    ///
    /// A step that breaks a rule is still taken, as far as it makes sense, so that a judge can go
    /// on. One that does not apply, such as a return with no call, does nothing.
    pub fn step(&mut self, semantics: &Semantics, step: &Step) -> Report {
        let rules = rulebook(semantics);
        Machine::run(self, semantics, |m| {
            match *step {
                Step::Enter(thread, ref call) => m.enter(rules, thread, call),
                Step::TakeEffect(call) => m.take_effect(rules, call),
                Step::Return(thread, reply) => m.give_reply(rules, thread, reply),
                _ => rules.advance(m, step),
            }
            rules.tidy(m);
        })
    }

    /// What [`Step::TakeEffect`] would report of this call's guards. The state stays as it is.
    pub fn check_guards(&mut self, semantics: &Semantics, call: Id) -> Report {
        Machine::run(self, semantics, |m| m.check_guards(rulebook(semantics), call))
    }

    /// Everything that the driver owes and could do now.
    pub fn obligations(&self, semantics: &Semantics) -> Vec<Obligation> {
        self.obligations_in(semantics, Scope::ALL)
    }

    pub fn obligations_in(&self, semantics: &Semantics, scope: Scope) -> Vec<Obligation> {
        let mut owed = Vec::new();
        self.inspect(semantics, |m| rulebook(semantics).owe(m, scope, &mut owed));
        owed
    }

    /// The driver's breaches of `rule`, supposing that what it owes never comes. Nothing can show
    /// that a hidden step is missing.
    pub fn omission(&self, semantics: &Semantics, owed: &Owed, rule: Rule) -> Vec<Breach> {
        let blame = |m: &mut Machine| match *owed {
            Owed::Return(call) => m.blame_missing_return(call, rule),
            Owed::Callback(id) => rulebook(semantics).blame_missing_callback(m, id, rule),
            Owed::Hidden(_) => {}
        };
        self.inspect(semantics, blame).breaches
    }

    /// What the application has left behind, supposing that it has ended.
    pub fn leaks(&self, semantics: &Semantics) -> Report {
        self.inspect(semantics, |m| rulebook(semantics).check_leaks(m))
    }

    /// Why the application is stuck, supposing that a thread waits and the driver owes nothing.
    /// `awaited` are the callbacks that threads wait for outside any call. `may_set_event` tells
    /// the callbacks that might set a user event if they ran.
    pub fn deadlock(
        &self,
        semantics: &Semantics,
        awaited: &[Id],
        may_set_event: &dyn Fn(Id) -> bool,
    ) -> Report {
        self.inspect(semantics, |m| rulebook(semantics).explain_deadlock(m, awaited, may_set_event))
    }

    /// The driver's breach, supposing that the process has crashed: in this call, if one is given.
    pub fn crash(&self, semantics: &Semantics, call: Option<Id>) -> Report {
        self.inspect(semantics, |m| m.blame_crash(call))
    }

    /// Candidates for the driver's next hidden step.
    pub fn hidden_steps(&self, semantics: &Semantics) -> Vec<Step> {
        self.hidden_steps_in(semantics, Scope::ALL)
    }

    pub fn hidden_steps_in(&self, semantics: &Semantics, scope: Scope) -> Vec<Step> {
        let pending = self.calls_in(scope).filter(|(_, open)| open.result.is_none());
        let effects = pending.map(|(_, open)| Step::TakeEffect(open.id));
        effects.chain(rulebook(semantics).progress(self, semantics, scope)).collect()
    }

    /// Candidates for the return of a thread's innermost call. Where the answer could be any of
    /// endlessly many counts or error statuses, it is drawn from `samples`.
    pub fn replies(&self, semantics: &Semantics, thread: Thread, samples: &[i32]) -> Vec<Reply> {
        let Some(call) = self.current_call(thread) else { return Vec::new() };
        let freedom = Freedom { semantics, samples, any_thread: &|_| false };
        match &call.result {
            Some(Expected::Undefined) => Vec::new(),
            Some(Expected::Refusal(errors)) => {
                errors.iter().map(|&(code, _)| Reply::code(code)).collect()
            }
            _ => rulebook(semantics).replies(self, freedom, call),
        }
    }

    /// Candidates for the next callback or completion to begin. `any_thread` asks that a callback
    /// be offered on every thread that could run it, not only on one that stands for them all.
    pub fn callback_starts(
        &self,
        semantics: &Semantics,
        samples: &[i32],
        any_thread: &dyn Fn(Id) -> bool,
    ) -> Vec<Step> {
        self.callback_starts_in(semantics, Scope::ALL, samples, any_thread)
    }

    pub fn callback_starts_in(
        &self,
        semantics: &Semantics,
        scope: Scope,
        samples: &[i32],
        any_thread: &dyn Fn(Id) -> bool,
    ) -> Vec<Step> {
        rulebook(semantics).callback_starts(self, Freedom { semantics, samples, any_thread }, scope)
    }

    /// The call and the part of it that a hidden step belongs to, if the driver has no other way
    /// to go on with that part. Footprints say what could give it one later.
    pub fn sure_part(&self, semantics: &Semantics, step: &Step) -> Option<(Id, Part)> {
        rulebook(semantics).sure_part(self, semantics, step)
    }

    pub(crate) fn inspect(&self, semantics: &Semantics, ask: impl FnOnce(&mut Machine)) -> Report {
        Machine::run(&mut self.clone(), semantics, ask)
    }
}
