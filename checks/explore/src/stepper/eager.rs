//! Takes [invisible](crate::invisible) steps.

use super::{Expansion, Stepper};
use crate::invisible::{Invisible, Triggers};
use crate::world::World;
use tenure_model::{Id, Owed, Stage, Stance, Step};
use tenure_scenario::Action;

impl Stepper {
    /// Takes the invisible steps that the moves in the world's past have made due, and any that follow from those.
    pub(super) fn take_invisible_steps(
        &self,
        world: &mut World,
        triggers: &Triggers,
        found: &mut Expansion,
    ) {
        let (mut pending, mut handled) = (Vec::new(), 0);
        loop {
            pending.extend(
                world.past.trail.steps_from(handled).iter().flat_map(|done| triggers.after(done)),
            );
            handled = world.past.trail.length();
            let Some(invisible) = pending.pop() else { return };
            if let Some(after) = self.take_if_due(world, invisible, found) {
                *world = after;
            }
        }
    }

    fn take_if_due(
        &self,
        world: &World,
        invisible: Invisible,
        found: &mut Expansion,
    ) -> Option<World> {
        match invisible {
            Invisible::Command(id) => self.take_if_owed(
                world,
                id,
                |step| *step == Step::Advance(id, Stage::Complete),
                found,
            ),
            Invisible::Callback(id) => self.run_if_owed(world, id, id, found),
            Invisible::Destructor { object, callback } => {
                self.run_if_owed(world, object, callback, found)
            }
            Invisible::Post(site) => self.call_if_next(world, site, found),
            Invisible::Pairing(nic) => {
                self.take_if_owed(world, nic, |step| matches!(step, Step::Match { .. }), found)
            }
            Invisible::Reaping(post) => {
                let reaped = self.take_if_owed(
                    world,
                    post,
                    |step| matches!(step, Step::Reap { .. }),
                    found,
                )?;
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
    fn take_if_owed(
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

    /// Makes the call if it is its routine's next statement, and has only one result.
    fn call_if_next(&self, world: &World, site: usize, found: &mut Expansion) -> Option<World> {
        let routine = self.scenario.sites[site].routine;
        let (thread, position) = self.position_of(world, routine)?;
        let statement = self.scenario.routines[routine].body.get(position);
        statement.filter(|statement| statement.action == Action::Call(site))?;
        let mut ways = Expansion::default();
        self.run_statement(world, self.next_move(world, thread, routine, position), &mut ways);
        found.consulted |= ways.consulted;
        found.disputes |= ways.disputes;
        ways.next.pop().filter(|_| ways.next.is_empty() && ways.ends.is_empty())
    }
}
