//! The moves of a search: everything that the client and the driver can do next, less reductions.

use crate::ledger::objects_made_by;
use crate::world::{Ruling, Setting, World};
use crate::{Plan, Violation, client, driver};
use std::sync::Arc;
use tenure_model::{
    Activity, Basis, Call, Effect, Function, Handle, Operation, Param, RuleSet, Stage, Step, Thread,
};
use tenure_scenario::Operand;

/// One or more steps, taken with nothing in between.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Move {
    pub steps: Vec<Step>,
    pub result: Result<World, Violation>,
}

/// The moves from one world, and what turned up in looking for them.
pub(crate) struct Moves<'a> {
    plan: &'a Plan,
    setting: &'a Setting,
    pub found: Vec<Move>,
    pub tried: usize,
    pub misuses: RuleSet,
    /// A profile forbade a step, or gave misuse a defined result.
    pub is_narrowed: bool,
}

impl<'a> Moves<'a> {
    pub fn new(plan: &'a Plan, setting: &'a Setting) -> Self {
        let misuses = RuleSet::default();
        Moves { plan, setting, found: Vec::new(), tried: 0, misuses, is_narrowed: false }
    }

    /// Ends a wait that is over, if there is one. That changes no object and frees a thread, so
    /// every other move can as well come after it.
    pub fn end_a_wait(&mut self, world: &World) -> bool {
        let is_wait = |call: &Call| {
            matches!(
                call.function.operation(),
                Operation::Wait | Operation::Finish | Operation::Build
            )
        };
        world.model.activities().any(|(thread, activity)| {
            matches!(activity, Activity::Call(call) if is_wait(call))
                && self.give_replies(world, &[], thread)
        })
    }

    /// Leaves out the calls that would make more objects or callbacks than `start` leaves room for.
    pub fn of_client(&mut self, world: &World, start: &World) {
        let Plan { family, threads, bad_arguments, reduces, .. } = *self.plan;
        // Threads keep nothing between calls, so one idle thread is as good as another.
        let idle = client::idle_threads(&world.model, threads);
        let idle = idle.take(if reduces { 1 } else { usize::MAX });
        let callers: Vec<Thread> = idle.chain(client::callback_threads(&world.model)).collect();
        let (now, at_first) = (&world.monitor, &start.monitor);
        let room = (at_first.objects() + family.new_objects).saturating_sub(now.objects());
        let may_register = now.callbacks() < at_first.callbacks() + family.new_callbacks;

        for function in family.functions().filter(|&function| objects_made_by(function) <= room) {
            let calls = client::calls(now, function, family.optional, bad_arguments);
            for call in calls.filter(|call| may_register || !call.flag(Param::Notify)) {
                let call = Arc::new(call);
                callers.iter().for_each(|&thread| self.call(world, thread, &call, reduces));
            }
        }
    }

    pub fn of_driver(&mut self, world: &World) {
        let mut steps = driver::candidates(world, self.setting, !self.plan.reduces);
        if self.plan.reduces && !self.plan.family.functions().any(shows_stages) {
            steps.retain(|step| !matches!(*step, Step::Advance(_, to) if to != Stage::Complete));
        }
        let unprompted_steps = driver::unprompted_steps(world).filter(|step| !steps.contains(step));
        steps.extend(unprompted_steps.collect::<Vec<_>>());
        for step in steps {
            self.tried += 1;
            let after = self.then(world.clone(), Vec::new(), step);
            self.keep(after);
        }
    }

    /// An atomic call takes effect as it is entered, and returns at once if it can.
    fn call(&mut self, world: &World, thread: Thread, call: &Arc<Call>, is_atomic: bool) {
        self.tried += 1;
        let entered = self.then(world.clone(), Vec::new(), Step::Enter(thread, call.clone()));
        let (true, Some((entered, steps))) = (is_atomic, &entered) else {
            return self.keep(entered);
        };
        self.give_replies(entered, steps, thread);
        let working = self.then(entered.clone(), steps.clone(), Step::TakeEffect(call.id));
        if working.as_ref().is_some_and(|(world, steps)| !self.give_replies(world, steps, thread)) {
            self.keep(working);
        }
    }

    /// Says whether the model allowed any.
    fn give_replies(&mut self, world: &World, steps: &[Step], thread: Thread) -> bool {
        let before = self.found.len();
        for reply in driver::returns(world, self.setting, thread) {
            let returned = self.then(world.clone(), steps.to_vec(), reply);
            self.keep(returned);
        }
        self.found.len() > before
    }

    /// Adds a step to a move, unless that ends the run.
    fn then(
        &mut self,
        mut world: World,
        mut steps: Vec<Step>,
        step: Step,
    ) -> Option<(World, Vec<Step>)> {
        let was_legal = world.bare.is_some();
        let ruling = world.take(self.setting, &step);
        steps.push(step);
        match ruling {
            Ok(Ruling::Allowed) => {
                self.is_narrowed |= was_legal && world.bare.is_none();
                return Some((world, steps));
            }
            Ok(Ruling::Forbidden(rule)) => {
                self.is_narrowed |= matches!(rule.basis(), Basis::Promised(_));
            }
            Ok(Ruling::Misuse(rule)) => self.misuses.insert(rule),
            Err(violation) => self.found.push(Move { steps, result: Err(violation) }),
        }
        None
    }

    fn keep(&mut self, allowed: Option<(World, Vec<Step>)>) {
        self.found.extend(allowed.map(|(world, steps)| Move { steps, result: Ok(world) }));
    }

    /// The world after the family's set-up, and the steps that lead there.
    pub fn set_up(mut self) -> (World, Vec<Step>) {
        let text = format!("opencl 3.0\n{}", self.plan.family.set_up);
        let scenario = tenure_scenario::parse(&text).expect("a set-up is a scenario");
        let (mut world, mut steps) = (World::new(self.setting), Vec::new());
        for site in &scenario.sites {
            let call = site.call.map(|_, operand| match *operand {
                Operand::Variable(variable) => {
                    scenario.object_of(variable).map_or(Handle::Null, Handle::Of)
                }
                Operand::Null => Handle::Null,
                Operand::Garbage => Handle::Garbage,
            });
            self.call(&world, Thread::Numbered(0), &Arc::new(call), true);
            loop {
                // The last move is the one in which the call does its work.
                let next = self.found.pop().expect("a set-up is legal");
                self.found.clear();
                world = next.result.unwrap_or_else(|violation| panic!("{violation}"));
                steps.extend(next.steps);
                if world.model.activities().next().is_none() {
                    break;
                }
                // Only a build waits, and only for its own end.
                let mut waits = world.model.hidden_steps(&self.setting.semantics);
                waits.retain(|step| matches!(step, Step::TakeEffect(_) | Step::EndBuild(_)));
                let returns = driver::returns(&world, self.setting, Thread::Numbered(0));
                let step = waits.into_iter().chain(returns).next().expect("a set-up never hangs");
                let after = self.then(world.clone(), Vec::new(), step);
                self.keep(after);
            }
        }
        (world, steps)
    }
}

/// Whether a function lets anything depend on a command's stages before the last.
fn shows_stages(function: Function) -> bool {
    let calls_back = function.required().contains(&Param::Notify)
        && function.operation() != Operation::SetDestructor;
    calls_back || function == Function::GetEventInfo || function.has(Effect::Frees)
}
