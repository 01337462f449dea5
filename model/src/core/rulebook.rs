//! Everything that can be asked of a state. The API's own rulebook gives the answers, so a caller
//! never needs to know which API it is dealing with.

use crate::core::cells::Scope;
use crate::core::machine::Machine;
use crate::*;
use crate::{fabric::rules::Libfabric, gni::rules::GniProvider};

/// A state after a visible step, with the rules broken on the way there.
pub(crate) type Observed = (State, Vec<Breach>);

/// One API's rules. Each method answers the method of [`State`] that has its name.
pub(crate) trait Rulebook {
    fn step(&self, machine: &mut Machine, step: &Step);
    fn duties(&self, machine: &Machine, scope: Scope) -> Vec<Duty>;
    fn leaks(&self, machine: &mut Machine);
    fn deadlock(&self, machine: &mut Machine, awaited: &[Id]);

    fn hidden_steps(&self, state: &State, semantics: &Semantics, scope: Scope) -> Vec<Step>;
    fn replies(
        &self,
        state: &State,
        semantics: &Semantics,
        thread: Thread,
        samples: &[i32],
    ) -> Vec<Reply>;
    fn callback_starts(
        &self,
        state: &State,
        semantics: &Semantics,
        scope: Scope,
        samples: &[i32],
        any_thread: &dyn Fn(Id) -> bool,
    ) -> Vec<Step>;

    fn observe(&self, state: State, semantics: &Semantics, visible: &Step) -> Vec<Observed>;
    fn hazards(&self, state: &State, semantics: &Semantics, newest: Id) -> Vec<Breach>;
    fn fall_silent(&self, state: &mut State, semantics: &Semantics) -> Option<Vec<Breach>>;
}

fn rulebook(semantics: &Semantics) -> &'static dyn Rulebook {
    match semantics.version().api() {
        Api::OpenCl => &OpenCl,
        Api::Fabric => &Libfabric,
        Api::Gni => &GniProvider,
    }
}

impl State {
    /// Takes a step and reports the rules that it breaks.
    ///
    /// A step that breaks a driver's rule is still taken, as far as it makes sense, so that a
    /// judge can go on. One that does not apply, such as a return with no call, does nothing.
    pub fn step(&mut self, semantics: &Semantics, step: &Step) -> Report {
        let mut machine = Machine::new(self, semantics);
        rulebook(semantics).step(&mut machine, step);
        machine.report
    }

    /// The breaches of a call's effect. It leaves the state in no shape to go on from.
    pub(crate) fn guard(&mut self, semantics: &Semantics, call: Id) -> Vec<Breach> {
        let mut machine = Machine::new(self, semantics);
        machine.skips_effect = true;
        rulebook(semantics).step(&mut machine, &Step::TakeEffect(call));
        machine.report.breaches
    }

    /// Everything that the driver owes and could do now.
    pub fn duties(&self, semantics: &Semantics) -> Vec<Duty> {
        self.duties_in(semantics, Scope::ALL)
    }

    #[doc(hidden)]
    pub fn duties_in(&self, semantics: &Semantics, scope: Scope) -> Vec<Duty> {
        rulebook(semantics).duties(&Machine::new(&mut self.clone(), semantics), scope)
    }

    /// What the application has left behind, supposing that it has ended.
    pub fn leaks(&self, semantics: &Semantics) -> Report {
        self.inspect(semantics, |machine| rulebook(semantics).leaks(machine))
    }

    /// Why the application is stuck, supposing that a thread waits and the driver owes nothing.
    /// `awaited` are the callbacks that threads wait for outside any call.
    pub fn deadlock(&self, semantics: &Semantics, awaited: &[Id]) -> Report {
        self.inspect(semantics, |machine| rulebook(semantics).deadlock(machine, awaited))
    }

    /// Like [`State::deadlock`], but it looks behind a user event that is not set: the cause may be
    /// that a callback which `may_set` it lacks a flush.
    pub fn deadlock_with_setters(
        &self,
        semantics: &Semantics,
        awaited: &[Id],
        may_set: &dyn Fn(Id) -> bool,
    ) -> Report {
        let report = self.deadlock(semantics, awaited);
        let unset = report.breaches.iter().find(|it| it.rule == Rule::UserEventNeverSet);
        let Some((unset, (_, hindrance))) = unset.zip(self.unflushed_setter(may_set)) else {
            return report;
        };
        self.inspect(semantics, |machine| {
            machine.call = unset.call;
            machine.blame_hindrance(hindrance);
        })
    }

    /// The driver's breach, supposing that the process has crashed.
    pub fn crash(&self, semantics: &Semantics) -> Report {
        self.inspect(semantics, |machine| machine.blame_crash(None))
    }

    /// The driver's breach, supposing that the process has crashed in this call.
    pub fn crash_in(&self, semantics: &Semantics, call: Id) -> Report {
        self.inspect(semantics, |machine| machine.blame_crash(Some(call)))
    }

    /// Candidates for the driver's next hidden step.
    pub fn hidden_steps(&self, semantics: &Semantics) -> Vec<Step> {
        self.hidden_steps_in(semantics, Scope::ALL)
    }

    #[doc(hidden)]
    pub fn hidden_steps_in(&self, semantics: &Semantics, scope: Scope) -> Vec<Step> {
        rulebook(semantics).hidden_steps(self, semantics, scope)
    }

    /// Candidates for the return of a thread's innermost call. Where the answer could be any of
    /// endlessly many counts or error statuses, it is drawn from `samples`.
    pub fn replies(&self, semantics: &Semantics, thread: Thread, samples: &[i32]) -> Vec<Reply> {
        rulebook(semantics).replies(self, semantics, thread, samples)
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

    #[doc(hidden)]
    pub fn callback_starts_in(
        &self,
        semantics: &Semantics,
        scope: Scope,
        samples: &[i32],
        any_thread: &dyn Fn(Id) -> bool,
    ) -> Vec<Step> {
        rulebook(semantics).callback_starts(self, semantics, scope, samples, any_thread)
    }

    /// Makes the least progress that `visible` needs, as far as the rules allow, then takes it.
    /// There is a result for each way to do so, and none if there are too many ways to try.
    pub fn observe(self, semantics: &Semantics, visible: &Step) -> Vec<(State, Vec<Breach>)> {
        rulebook(semantics).observe(self, semantics, visible)
    }

    /// The application's breaches in the worst orders of the calls now in progress, of which
    /// `newest` has just been entered. Hazards among the others were found when they were.
    pub fn hazards(&self, semantics: &Semantics, newest: Id) -> Vec<Breach> {
        rulebook(semantics).hazards(self, semantics, newest)
    }

    /// Takes every hidden step that is owed, and reports the returns and callbacks then due.
    /// Those that are due under one reading only are reported if no others are.
    ///
    /// `None` means that there are too many orders of the hidden steps to try.
    pub fn fall_silent(&mut self, semantics: &Semantics) -> Option<Vec<Breach>> {
        rulebook(semantics).fall_silent(self, semantics)
    }

    /// What [`State::fall_silent`] can prove.
    pub fn overdue(&mut self, semantics: &Semantics) -> Vec<Breach> {
        self.fall_silent(semantics).unwrap_or_default()
    }

    pub(crate) fn inspect(&self, semantics: &Semantics, ask: impl FnOnce(&mut Machine)) -> Report {
        let mut copy = self.clone();
        let mut machine = Machine::new(&mut copy, semantics);
        ask(&mut machine);
        machine.report
    }
}

struct OpenCl;

impl Rulebook for OpenCl {
    fn step(&self, machine: &mut Machine, step: &Step) {
        match *step {
            Step::Enter(thread, ref call) => machine.enter(thread, call),
            Step::TakeEffect(call) => machine.take_effect(call),
            Step::Return(thread, reply) => machine.give_reply(thread, reply),
            Step::BeginCallback { thread, callback, handle, status } => {
                machine.begin_callback(thread, callback, handle, status);
            }
            Step::Complete { thread, operation, .. } => {
                machine.begin_callback(thread, operation, None, None);
            }
            Step::EndCallback(thread) => machine.end_callback(thread),
            Step::Advance(command, stage) => machine.advance(command, stage),
            Step::Terminate(command) => machine.terminate(command),
            Step::EndBuild(program) => machine.end_build(program),
            Step::Delete(object) => machine.delete(object),
            Step::Abandon(context) => machine.abandon(context),
            _ => {}
        }
        machine.forget_unneeded();
    }

    fn duties(&self, machine: &Machine, scope: Scope) -> Vec<Duty> {
        machine.duties(scope)
    }

    fn leaks(&self, machine: &mut Machine) {
        machine.check_leaks();
    }

    fn deadlock(&self, machine: &mut Machine, awaited: &[Id]) {
        machine.explain_deadlock(awaited);
    }

    fn hidden_steps(&self, state: &State, semantics: &Semantics, scope: Scope) -> Vec<Step> {
        state.opencl_hidden_steps(semantics, scope)
    }

    fn replies(
        &self,
        state: &State,
        semantics: &Semantics,
        thread: Thread,
        samples: &[i32],
    ) -> Vec<Reply> {
        state.opencl_replies(semantics, thread, samples)
    }

    fn callback_starts(
        &self,
        state: &State,
        semantics: &Semantics,
        scope: Scope,
        samples: &[i32],
        any_thread: &dyn Fn(Id) -> bool,
    ) -> Vec<Step> {
        state.opencl_callback_starts(semantics, scope, samples, any_thread)
    }

    fn observe(&self, state: State, semantics: &Semantics, visible: &Step) -> Vec<Observed> {
        state.opencl_observe(semantics, visible)
    }

    fn hazards(&self, state: &State, semantics: &Semantics, newest: Id) -> Vec<Breach> {
        state.opencl_hazards(semantics, newest)
    }

    fn fall_silent(&self, state: &mut State, semantics: &Semantics) -> Option<Vec<Breach>> {
        Some(state.opencl_overdue(semantics))
    }
}
