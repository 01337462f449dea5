//! Takes [quiet](crate::quiet) steps.

use super::{Expansion, Stepper};
use crate::quiet::{Quiet, Sequels};
use crate::world::World;
use tenure_model::{Id, Owed, Stage, Stance, Step};
use tenure_scenario::Action;

impl Stepper {
    /// Takes the quiet steps that the moves in the world's past have left due, and so on.
    pub(super) fn hasten(&self, world: &mut World, sequels: &Sequels, found: &mut Expansion) {
        let (mut pending, mut heeded) = (Vec::new(), 0);
        loop {
            pending.extend(
                world.past.trail.steps_from(heeded).iter().flat_map(|it| sequels.after(it)),
            );
            heeded = world.past.trail.length();
            let Some(quiet) = pending.pop() else { return };
            if let Some(after) = self.take_if_due(world, quiet, found) {
                *world = after;
            }
        }
    }

    fn take_if_due(&self, world: &World, quiet: Quiet, found: &mut Expansion) -> Option<World> {
        match quiet {
            Quiet::Command(id) => {
                self.pay(world, id, |step| *step == Step::Advance(id, Stage::Complete), found)
            }
            Quiet::Callback(id) => self.run_if_owed(world, id, id, found),
            Quiet::Destructor { object, callback } => {
                self.run_if_owed(world, object, callback, found)
            }
            Quiet::Post(site) => self.call_if_next(world, site, found),
            Quiet::Pairing(nic) => {
                self.pay(world, nic, |it| matches!(it, Step::Match { .. }), found)
            }
            Quiet::Reaping(post) => {
                let reaped = self.pay(world, post, |it| matches!(it, Step::Reap { .. }), found)?;
                self.call_back(&reaped, post, found)
            }
        }
    }

    fn owed(&self, world: &World, id: Id, found: &mut Expansion) -> impl Iterator<Item = Owed> {
        let obligations = world.model.obligations_in(&self.semantics, self.scope_of(id));
        obligations.iter().for_each(|obligation| found.consulted.insert(obligation.rule));
        obligations
            .into_iter()
            .filter(|obligation| obligation.stance == Stance::Binding)
            .map(|obligation| obligation.owed)
    }

    /// Takes a hidden step of this sort, if one is owed.
    fn pay(
        &self,
        world: &World,
        id: Id,
        is_wanted: impl Fn(&Step) -> bool,
        found: &mut Expansion,
    ) -> Option<World> {
        let step = self.owed(world, id, found).find_map(|owed| match owed {
            Owed::Hidden(step) if is_wanted(&step) => Some(step),
            _ => None,
        })?;
        self.attempt(world, step, found)
    }

    /// Begins and ends a callback, if that is among the obligations of `owner`.
    fn run_if_owed(
        &self,
        world: &World,
        owner: Id,
        id: Id,
        found: &mut Expansion,
    ) -> Option<World> {
        self.owed(world, owner, found).find(|owed| *owed == Owed::Callback(id))?;
        let begun = self.call_back(world, id, found)?;
        self.attempt(&begun, Step::EndCallback(begun.model.thread_running(id)?), found)
    }

    fn call_back(&self, world: &World, id: Id, found: &mut Expansion) -> Option<World> {
        let mut starts = self.callback_starts(world, self.scope_of(id)).into_iter();
        starts.find_map(|start| self.attempt(world, start, found))
    }

    /// Makes the call if its routine stands before it, and it can go only one way.
    fn call_if_next(&self, world: &World, site: usize, found: &mut Expansion) -> Option<World> {
        let routine = self.scenario.sites[site].routine;
        let (thread, position) = self.standing(world, routine)?;
        let statement = self.scenario.routines[routine].body.get(position);
        statement.filter(|it| it.action == Action::Call(site))?;
        let mut ways = Expansion::default();
        self.run_statement(world, self.next_move(world, thread, routine, position), &mut ways);
        found.consulted |= ways.consulted;
        found.disputes |= ways.disputes;
        ways.next.pop().filter(|_| ways.next.is_empty() && ways.ends.is_empty())
    }
}
