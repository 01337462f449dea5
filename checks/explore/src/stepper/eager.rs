//! Takes the steps that the [plan](crate::plan) calls invisible, as part of the move that makes
//! them due.

use super::{Expansion, Stepper, is_blocked};
use crate::plan::{Milestone, Shortcuts};
use crate::world::{Progress, World};
use crate::{Deed, Move};
use tenure_model::dependence::Part;
use tenure_model::{Code, Id, Obligation, Operation, Owed, Param, Scope, Stage, Stance, Step};
use tenure_scenario::Action;

const CANDIDATES_PER_CHECK: usize = 1024;

/// Where to look for an invisible step.
#[derive(Clone, Copy, PartialEq)]
enum Candidate {
    Routine(usize),
    /// What the driver owes about this call, command, callback or object.
    Driver(Id),
}

/// A routine goes on only when the driver has caught up with it, so that little work is outstanding
/// at any time.
#[derive(Default)]
struct Worklist {
    routines: Vec<usize>,
    ids: Vec<Id>,
}

impl Worklist {
    fn pop(&mut self) -> Option<Candidate> {
        self.ids
            .pop()
            .map(Candidate::Driver)
            .or_else(|| self.routines.pop().map(Candidate::Routine))
    }
}

/// How far to look for invisible steps. Every cell that a turn reads makes it depend on more.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Only where the moves so far suggest.
    Nearby,
    Everywhere,
}

/// The search for invisible steps in one world.
struct Finder<'a> {
    stepper: &'a Stepper,
    shortcuts: &'a Shortcuts,
    world: &'a World,
    found: &'a mut Expansion,
}

impl Stepper {
    /// Extends each of the moves that lead from a world with this many behind it.
    pub(super) fn take_invisible_steps(&self, found: &mut Expansion, moves: usize, reach: Reach) {
        let Some(shortcuts) = &self.plan.shortcuts else { return };
        let mut next = std::mem::take(&mut found.next);
        let mut tried = 0_usize;
        for world in &mut next {
            let (mut worklist, mut followed) = (Worklist::default(), moves);
            while found.cut.is_none() {
                tried += 1;
                if tried.is_multiple_of(CANDIDATES_PER_CHECK) {
                    found.cut = self.budget.as_ref().and_then(|budget| budget.check().err());
                }
                for done in world.past.trail.steps_from(followed) {
                    self.add_candidates(shortcuts, world, &done, &mut worklist);
                }
                followed = world.past.trail.length();
                let mut finder = Finder { stepper: self, shortcuts, world, found };
                match (worklist.pop(), reach) {
                    (Some(candidate), _) => {
                        finder.follow(candidate).into_iter().for_each(|after| *world = after)
                    }
                    (None, Reach::Nearby) => break,
                    (None, Reach::Everywhere) => match finder.look_everywhere() {
                        Some(after) => *world = after,
                        None => break,
                    },
                }
            }
        }
        found.next = next;
    }

    fn add_candidates(
        &self,
        shortcuts: &Shortcuts,
        world: &World,
        done: &Move,
        worklist: &mut Worklist,
    ) {
        let held_back = |call: Id| shortcuts.held_back.get(&call).into_iter().flatten().copied();
        let successors = |call: Id| held_back(call).chain(shortcuts.owners[&call].iter().copied());
        let Worklist { routines, ids } = worklist;
        routines.extend(done.routine);
        match done.deed {
            Deed::Spawn(_, child) => routines.push(child),
            Deed::Model(Step::Enter(_, ref call)) => ids.push(call.id),
            Deed::Model(Step::TakeEffect(id)) => {
                ids.extend([id].into_iter().chain(successors(id)));
                let call = &self.site(id).1.call;
                let given = call.first_handle().into_iter().chain(call.handles(Param::Events));
                let given = given.filter_map(|&operand| world.handle(operand).id());
                let held: Vec<Id> = match call.function.operation() {
                    Operation::Wait => {
                        given.filter_map(|event| world.model.parent(event)).collect()
                    }
                    Operation::Flush | Operation::Finish | Operation::Release => given.collect(),
                    Operation::SetUserEventStatus => given.collect(),
                    _ => Vec::new(),
                };
                ids.extend(held.into_iter().flat_map(|held| world.model.next_in_line(held)));
            }
            Deed::Model(Step::Advance(id, _) | Step::Terminate(id)) => {
                let queue = self.site(id).1.call.first_handle();
                let queue = queue.and_then(|&operand| world.handle(operand).id());
                let waiting =
                    queue.into_iter().chain([id]).flat_map(|held| world.model.next_in_line(held));
                ids.extend(successors(id).chain(waiting));
            }
            Deed::Model(Step::Match { receive, message }) => {
                ids.extend(successors(receive).chain([receive, message]));
            }
            Deed::Model(Step::Return(..)) => {
                ids.extend(self.last_call_of(world, done).into_iter().flat_map(held_back))
            }
            Deed::Model(Step::EndCallback(_)) => {
                match done.routine.and_then(|own| self.scenario.registration_of(own)) {
                    Some(site) if site.call.function.operation() == Operation::Post => {
                        ids.extend(held_back(site.call.id));
                    }
                    site => ids.extend(site.into_iter().flat_map(|site| successors(site.call.id))),
                }
            }
            _ => {}
        }
    }

    /// The call that a routine has just returned from.
    fn last_call_of(&self, world: &World, done: &Move) -> Option<Id> {
        let Progress::At(next) = world.progress(done.routine?) else { return None };
        let body = &self.scenario.routines[done.routine?].body;
        let Action::Call(site) = body.get(next.checked_sub(1)? as usize)?.action else {
            return None;
        };
        Some(self.scenario.sites[site].call.id)
    }
}

impl Finder<'_> {
    fn follow(&mut self, candidate: Candidate) -> Option<World> {
        match candidate {
            Candidate::Routine(routine) => self.run_routine(routine),
            Candidate::Driver(id) => self.serve(Scope::of(id)).or_else(|| self.take_unowed(id)),
        }
    }

    fn look_everywhere(&mut self) -> Option<World> {
        let (model, scenario) = (&self.world.model, &self.stepper.scenario);
        let operations = model.fabric.unread(Scope::ALL);
        self.serve(Scope::ALL)
            .or_else(|| model.commands().chain(operations).find_map(|id| self.take_unowed(id)))
            .or_else(|| {
                let mut routines = self.world.between_statements(scenario).into_iter();
                routines.find_map(|(_, routine, _)| self.run_routine(routine))
            })
    }

    fn run_routine(&mut self, routine: usize) -> Option<World> {
        let Finder { stepper, world, .. } = *self;
        let (thread, position) = stepper.position_of(world, routine)?;
        let next = stepper.next_move(world, thread, routine, position);
        let is_invisible = match &next.deed {
            Deed::Model(Step::Enter(_, call)) => self.is_invisible(call.id, Part::Call),
            Deed::Model(_) => self
                .is_invisible(stepper.scenario.registration_of(routine)?.call.id, Part::Callback),
            _ => !is_blocked(world, &next),
        };
        is_invisible.then_some(())?;
        self.only_way(|ways| stepper.run_statement(world, next, ways))
    }

    /// Meets an obligation. One of a callback that nothing would miss need not be binding.
    fn serve(&mut self, scope: Scope) -> Option<World> {
        let Finder { stepper, shortcuts, world, .. } = *self;
        // A callback that may wait conflicts with everything, so those that are running do return.
        let scope = scope.if_callbacks_return(true);
        let owed = world.model.obligations_in(&stepper.semantics, scope);
        owed.iter().for_each(|obligation| self.found.consulted.insert(obligation.rule));
        let mut binding =
            owed.into_iter().filter(|obligation| obligation.stance == Stance::Binding);
        binding.find_map(|obligation| self.meet(obligation.owed)).or_else(|| {
            let is_unnoticed = |obligation: &Obligation| matches!(obligation.owed, Owed::Callback(id) if shortcuts.unnoticed.contains(&id));
            let any_reading = stepper.any_reading.as_ref().filter(|_| !shortcuts.unnoticed.is_empty())?;
            let owed = world.model.obligations_in(any_reading, scope).into_iter();
            owed.filter(is_unnoticed).find_map(|obligation| self.meet(obligation.owed))
        })
    }

    /// Takes a step that is not owed yet, but is either bound to be or would not be missed.
    fn take_unowed(&mut self, id: Id) -> Option<World> {
        let Finder { stepper, shortcuts, world, .. } = *self;
        let will_be_flushed = |command| shortcuts.flushed.contains(&command);
        if will_be_flushed(id) && world.model.lacks_only_flush(id, will_be_flushed) {
            return self.meet(Owed::Hidden(Step::Advance(id, Stage::Complete)));
        }
        let is_post = stepper.scenario.site_of(id)?.call.function.operation() == Operation::Post;
        let is_success = |start: &Step| matches!(start, Step::Complete { completion, .. } if completion.status == Code::SUCCESS);
        (is_post
            && shortcuts.unnoticed.contains(&id)
            && stepper.callback_starts(world, Scope::of(id)).iter().any(is_success))
        .then(|| self.meet(Owed::Callback(id)))?
    }

    fn meet(&mut self, owed: Owed) -> Option<World> {
        let Finder { stepper, world, .. } = *self;
        match owed {
            Owed::Return(call) | Owed::Hidden(Step::TakeEffect(call)) => {
                self.is_invisible(call, Part::Call).then_some(())?;
                let (thread, activation) = world.model.activation(call)?;
                let effect = activation.result.is_none().then_some(Step::TakeEffect(call));
                self.only_step(world, stepper.returns(world, thread).chain(effect))
            }
            Owed::Callback(id) => self.call_back(world, id),
            Owed::Hidden(step) => {
                let (id, part) = world.model.sure_part(&stepper.semantics, &step)?;
                self.is_invisible(id, part).then_some(())?;
                let after = self.only_step(world, [step])?;
                // A post that has been reaped holds up its thread until its callback has run.
                if part == Part::Callback { self.call_back(&after, id) } else { Some(after) }
            }
        }
    }

    fn call_back(&mut self, world: &World, id: Id) -> Option<World> {
        // One thread hands over all completions, so one that takes time holds up the rest.
        let holds_up_others = self.stepper.site(id).1.call.function.operation() == Operation::Post
            && !self.stepper.plan.granularity.instant_operations.contains(&id);
        (!holds_up_others && self.is_invisible(id, Part::Callback)).then_some(())?;
        self.only_step(world, self.stepper.callback_starts(world, Scope::of(id)))
    }

    fn is_invisible(&self, call: Id, part: Part) -> bool {
        let is_past = |milestone: &Milestone| {
            let has_got_there = match milestone.statements {
                None => self.world.is_done(milestone.routine),
                Some(needed) => match self.world.progress(milestone.routine) {
                    Progress::NotStarted => false,
                    Progress::At(finished) => finished >= needed,
                    Progress::Done => true,
                },
            };
            has_got_there
                && !(milestone.includes_work
                    && self.stepper.has_work_left(self.world, milestone.call))
        };
        self.shortcuts.invisible.get(&(call, part)).is_some_and(|all| all.iter().all(is_past))
    }

    fn only_step(&mut self, world: &World, steps: impl IntoIterator<Item = Step>) -> Option<World> {
        let stepper = self.stepper;
        self.only_way(|ways| {
            for step in steps {
                let after = stepper.attempt(world, step, ways);
                ways.next.extend(after);
            }
        })
    }

    /// The world that all the ways lead to, unless one of them shows in the outcome.
    fn only_way(&mut self, try_ways: impl FnOnce(&mut Expansion)) -> Option<World> {
        let mut ways = Expansion::default();
        try_ways(&mut ways);
        self.found.consulted |= ways.consulted;
        let after = ways.next.pop()?;
        let (old, new) = (self.world.unlogged_notes(), after.unlogged_notes());
        let is_unseen = match self.shortcuts.runs_end_early {
            true => old == new,
            false => self.stepper.watch.have_same_orders(old, new),
        };
        let is_only_way = ways.ends.is_empty()
            && ways.disputes.iter().next().is_none()
            && ways.next.iter().all(|other| *other == after);
        (is_unseen && is_only_way).then(|| {
            self.found.evidence.absorb(&ways.evidence);
            after
        })
    }
}
