//! The moves that the program and the driver can make from one world.

use crate::end::End;
use crate::reduction::Reduction;
use crate::world::{Progress, World};
use crate::{Deed, Move};
use std::sync::Arc;
use tenure_model::{
    Activity, Breach, Debt, Duty, Id, Party, Report, Rule, RuleSet, Semantics, Stage, Stance, Step,
    Thread,
};
use tenure_scenario::outcome::{Ending, Watch};
use tenure_scenario::{Action, Host, Role, Scenario, Site, Subject};

/// A scenario under one choice of semantics.
pub(crate) struct Stepper {
    pub scenario: Scenario,
    pub semantics: Semantics,
    pub watch: Watch,
    pub reduction: Reduction,
}

/// Everything that can follow one world.
#[derive(Default)]
pub(crate) struct Expansion {
    pub next: Vec<World>,
    /// The ways in which a run can stop here, or with one more move.
    pub ends: Vec<End>,
    pub consulted: RuleSet,
    /// The rules of open questions whose strict reading would have changed what can follow.
    pub disputes: RuleSet,
    /// A duty, if the model allows no step at all.
    pub stuck_on: Option<Rule>,
}

impl Stepper {
    pub fn start(&self) -> World {
        World::new(&self.scenario, &self.watch)
    }

    pub fn expand(&self, world: &World) -> Expansion {
        let mut found = Expansion::default();
        let mut blocked = Vec::new();
        let mut runnable = Vec::new();
        for (thread, routine, position) in world.between_statements(&self.scenario) {
            let statement = self.scenario.routines[routine].body.get(position);
            let action = statement.map(|statement| statement.action);
            let deed = self.deed(world, thread, routine, action);
            let is_blocked = matches!(deed, Deed::Join(_, other) | Deed::Await(_, other)
                if world.progress[other] != Progress::Done);
            let next = Move { deed, routine: Some(routine), line: statement.map(|s| s.line) };
            if is_blocked {
                blocked.push(next);
            } else if self.reduction.hurries(routine, action) {
                self.run_statement(world, next, &mut found);
                return found;
            } else {
                runnable.push(next);
            }
        }

        let duties = world.model.duties(&self.semantics);
        duties.iter().for_each(|duty| found.consulted.insert(duty.rule));
        let owed = duties.iter().find(|duty| duty.stance == Stance::Binding);
        if runnable.is_empty() && owed.is_none() {
            self.come_to_rest(world, &duties, blocked, &mut found);
        }
        for next in runnable {
            self.run_statement(world, next, &mut found);
        }
        for step in self.driver_steps(world) {
            let after = self.attempt(world, step, &mut found);
            found.next.extend(after);
        }
        if found.next.is_empty() && found.ends.is_empty() {
            found.stuck_on = Some(owed.map_or(Rule::CallReturns, |duty| duty.rule));
        }
        found
    }

    /// What a routine does for `action`, or at its end.
    fn deed(&self, world: &World, thread: Thread, routine: usize, action: Option<Action>) -> Deed {
        match (action, self.scenario.routines[routine].role) {
            (Some(Action::Call(site)), _) => {
                Deed::Model(Step::Enter(thread, Arc::new(world.bind(&self.scenario.sites[site]))))
            }
            (Some(Action::Spawn(child)), _) => Deed::Spawn(thread, child),
            (Some(Action::Join(child)), _) => Deed::Join(thread, child),
            (Some(Action::Await(callback)), _) => Deed::Await(thread, callback),
            (None, Role::Callback { .. }) => Deed::Model(Step::EndCallback(thread)),
            (None, Role::Main | Role::Thread) => Deed::Exit(thread),
        }
    }

    fn run_statement(&self, world: &World, next: Move, found: &mut Expansion) {
        let routine = next.routine.expect("a statement belongs to a routine");
        if let Deed::Model(step) = next.deed {
            let atomic = match &step {
                Step::Enter(thread, call) if self.reduction.is_atomic(call.id) => {
                    Some((*thread, call.id))
                }
                _ => None,
            };
            match (self.attempt(world, step, found), atomic) {
                (Some(entered), Some((thread, call))) => {
                    self.hurry_call(entered, thread, call, found)
                }
                (after, _) => found.next.extend(after),
            }
            return;
        }
        let mut after = world.clone();
        after.finish_statement(routine);
        match next.deed {
            Deed::Spawn(_, child) => {
                after.progress[child] = Progress::At(0);
                self.watch.began(&mut after.notes, Subject::Routine(child));
            }
            Deed::Exit(_) => self.finish_routine(&mut after, routine),
            Deed::Model(_) | Deed::Join(..) | Deed::Await(..) => {}
        }
        after.past.trail.push(next);
        found.next.push(after);
    }

    /// Takes a call that has just been entered as far as it can go without waiting.
    fn hurry_call(&self, entered: World, thread: Thread, call: Id, found: &mut Expansion) {
        let try_returns = |world: &World, found: &mut Expansion| {
            for step in self.returns(world, thread) {
                let after = self.attempt(world, step, found);
                found.next.extend(after);
            }
        };
        try_returns(&entered, found);
        let Some(working) = self.attempt(&entered, Step::TakeEffect(call), found) else {
            return;
        };
        let duties = working.model.duties(&self.semantics);
        let must_return =
            |duty: &&Duty| duty.debt == Debt::Return(call) && duty.stance == Stance::Binding;
        let Some(duty) = duties.iter().find(must_return) else {
            return found.next.push(working);
        };
        found.consulted.insert(duty.rule);
        let before = found.next.len();
        try_returns(&working, found);
        if found.next.len() == before {
            found.next.push(working);
        }
    }

    fn returns(&self, world: &World, thread: Thread) -> impl Iterator<Item = Step> + use<> {
        let replies = world.model.replies(&self.semantics, thread, self.watch.samples());
        replies.into_iter().map(move |reply| Step::Return(thread, reply))
    }

    /// The model's candidates, of which it may yet forbid any.
    fn driver_steps(&self, world: &World) -> Vec<Step> {
        let mut steps = world.model.hidden_steps(&self.semantics);
        steps.retain(|step| !self.reduction.skips(step));
        for (thread, activity) in world.model.activities() {
            if let Activity::Call(_) = activity {
                steps.extend(self.returns(world, thread));
            }
        }
        let any_thread = |callback| self.reduction.tries_every_thread(callback);
        steps.extend(world.model.callback_starts(
            &self.semantics,
            self.watch.samples(),
            &any_thread,
        ));
        steps
    }

    /// The world after `step`, unless the model forbids the step or the run ends with it.
    fn attempt(&self, world: &World, step: Step, found: &mut Expansion) -> Option<World> {
        let mut model = world.model.clone();
        let report = model.step(&self.semantics, &step);
        found.consulted |= report.consulted;
        let forbids = |b: &Breach| b.rule.party() == Party::Driver && b.stance == Stance::Binding;
        if report.breaches.iter().any(forbids) {
            return None;
        }

        let mut after = World { model, ..world.clone() };
        let (routine, line) = self.follow(world, &step, &mut after);
        for &object in &report.deleted {
            self.instant(&mut after, Subject::Deletion(object));
        }
        let abandons = matches!(step, Step::Abandon(_));
        after.past.trail.push(Move { deed: Deed::Model(step), routine, line });

        let misuses = firm_breaches(report, &mut after, found);
        if !misuses.is_empty() {
            found.ends.push(End::new(after, Ending::Misuse, misuses));
        } else if abandons {
            found.ends.push(End::new(after, |_| Ending::ImplementationDefined, Vec::new()));
        } else {
            return Some(after);
        }
        None
    }

    /// Brings the program and the notes in line with a step, and says where the step belongs.
    fn follow(
        &self,
        before: &World,
        step: &Step,
        after: &mut World,
    ) -> (Option<usize>, Option<u32>) {
        let site_on = |thread| match before.model.activity(thread) {
            Some(Activity::Call(call)) => self.site(call.id),
            Some(Activity::Callback(callback)) => self.site(callback),
            _ => unreachable!("only a busy thread returns"),
        };
        match *step {
            Step::Enter(_, ref call) => {
                let (index, site) = self.site(call.id);
                self.watch.began(&mut after.notes, Subject::Call(index));
                (Some(site.routine), Some(site.line))
            }
            Step::Return(thread, reply) => {
                let (index, site) = site_on(thread);
                self.watch.replied(&mut after.notes, index, reply);
                after.assign(site, reply);
                after.finish_statement(site.routine);
                (Some(site.routine), Some(site.line))
            }
            Step::BeginCallback { thread, callback, status, .. } => {
                let site = self.site(callback).1;
                let routine = site.callback.expect("a registered callback has a routine");
                self.watch.called_back(&mut after.notes, routine, host(thread), status);
                after.progress[routine] = Progress::At(0);
                (Some(routine), None)
            }
            Step::EndCallback(thread) => {
                let routine = site_on(thread).1.callback;
                self.finish_routine(after, routine.expect("a running callback has a routine"));
                (routine, None)
            }
            Step::TakeEffect(call) => {
                let site = self.site(call).1;
                for made in site.call.product().into_iter().chain([call]) {
                    if self.watch.sees(Subject::Deletion(made)) {
                        after.model.watch(made);
                    }
                }
                (None, Some(site.line))
            }
            Step::Advance(command, stage) => {
                // A command that skips ahead still starts, and only its first start is noted.
                if stage >= Stage::Running {
                    self.instant(after, Subject::Start(command));
                }
                if stage == Stage::Complete {
                    self.instant(after, Subject::End(command));
                }
                (None, Some(self.site(command).1.line))
            }
            Step::Terminate(command) => {
                self.instant(after, Subject::End(command));
                (None, Some(self.site(command).1.line))
            }
            _ => (None, None),
        }
    }

    /// Ends a run in which nothing more has to happen.
    fn come_to_rest(
        &self,
        world: &World,
        duties: &[Duty],
        blocked: Vec<Move>,
        found: &mut Expansion,
    ) {
        let mut world = world.clone();
        for duty in duties.iter().filter(|duty| duty.stance == Stance::Open) {
            dispute(duty.rule, &mut world, found);
        }
        let is_deadlocked = world.progress.iter().any(|at| matches!(at, Progress::At(_)));
        let report = if is_deadlocked {
            let awaited: Vec<Id> = blocked.iter().filter_map(|wait| self.awaited(wait)).collect();
            world.model.deadlock(&self.semantics, &awaited)
        } else {
            world.model.leaks(&self.semantics)
        };
        found.consulted |= report.consulted;
        let faults = firm_breaches(report, &mut world, found);
        let ending = match (is_deadlocked, faults.is_empty()) {
            (true, _) => Ending::Deadlock,
            (false, false) => Ending::Leak,
            (false, true) => |_| Ending::Clean,
        };
        found.ends.push(End { blocked, ..End::new(world, ending, faults) });
    }

    fn awaited(&self, wait: &Move) -> Option<Id> {
        let Deed::Await(_, routine) = wait.deed else { return None };
        let Role::Callback { site } = self.scenario.routines[routine].role else { return None };
        Some(self.scenario.sites[site].call.id)
    }

    fn finish_routine(&self, world: &mut World, routine: usize) {
        world.progress[routine] = Progress::Done;
        self.watch.ended(&mut world.notes, Subject::Routine(routine));
    }

    fn instant(&self, world: &mut World, subject: Subject) {
        self.watch.began(&mut world.notes, subject);
        self.watch.ended(&mut world.notes, subject);
    }

    fn site(&self, id: Id) -> (usize, &Site) {
        let index = id.call_number().expect("every call, command and callback has a site") as usize;
        (index, &self.scenario.sites[index])
    }
}

/// The report's binding breaches. The others are noted as disputes.
fn firm_breaches(report: Report, world: &mut World, found: &mut Expansion) -> Vec<Breach> {
    let mut breaches = report.breaches;
    for breach in breaches.extract_if(.., |breach| breach.stance == Stance::Open) {
        dispute(breach.rule, world, found);
    }
    breaches
}

fn dispute(rule: Rule, world: &mut World, found: &mut Expansion) {
    world.past.disputes.insert(rule);
    found.disputes.insert(rule);
}

fn host(thread: Thread) -> Host {
    match thread {
        Thread::Numbered(routine) => Host::Thread(routine as usize),
        Thread::OfQueue(queue) => Host::Queue(queue),
        _ => Host::Driver,
    }
}
