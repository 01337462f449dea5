//! One thread's share of a search. It has a table of its own, so it never waits for another.

use super::Stop;
use super::cursor::{Choice, Cursor};
use super::footprints::Footprints;
use super::stubborn::Stubborn;
use super::table::{ActorId, Edge, KnownTurn};
use crate::Cut;
use crate::end::End;
use crate::limits::Budget;
use crate::stepper::{Actors, Expansion, Stepper, Turn};
use crate::survey::Survey;
use crate::trail::Trail;
use crate::world::Past;
use std::sync::Arc;
use tenure_model::RuleSet;

/// A table with more turns than this is begun again, so that it cannot use up the memory.
const MAX_TURNS: usize = 200_000;
/// A reduced search may have the model work out this many turns, some more for each actor, and then
/// one for every few states.
const FREE_TURNS: usize = 10_000;
const FREE_TURNS_PER_ACTOR: usize = 20;
const VISITS_PER_TURN: usize = 4;
/// Asking the model is slow and takes memory, so the budget is checked after this many turns too.
const TURNS_PER_CHECK: usize = 64;
const WALKED_STATES_PER_CHECK: usize = 64;

pub(super) struct Worker {
    pub survey: Survey,
    pub consulted: RuleSet,
    stepper: Arc<Stepper>,
    actors: Arc<Actors>,
    cursor: Cursor,
    /// Those of the turns that it has met, if the search has a use for them.
    pub footprints: Option<Footprints>,
    stubborn: Stubborn,
    movers: Vec<ActorId>,
    visits: usize,
    worked_out: usize,
}

impl Worker {
    pub fn new(stepper: Arc<Stepper>, actors: Arc<Actors>, learns: bool) -> Worker {
        Worker {
            survey: Survey::new(&stepper.semantics),
            consulted: RuleSet::default(),
            cursor: Cursor::new(stepper.start(), actors.size()),
            footprints: learns.then(Footprints::default),
            stubborn: Stubborn::default(),
            movers: Vec::new(),
            visits: 0,
            worked_out: 0,
            stepper,
            actors,
        }
    }

    /// How many turns the model has worked out for the present table.
    fn turns(&self) -> usize {
        self.cursor.table.turns.len()
    }

    pub fn begin_pass(&mut self) {
        self.stubborn = Stubborn::default();
    }

    /// Goes to the end of a route, and writes down the runs that end there.
    pub fn visit(&mut self, route: &Trail<Choice>) -> Result<(), Stop> {
        self.visits += 1;
        let free = FREE_TURNS + FREE_TURNS_PER_ACTOR * self.actors.size();
        if self.footprints.is_some() && self.worked_out > free + self.visits / VISITS_PER_TURN {
            return Err(Stop::TooFewHits);
        }
        if self.turns() > MAX_TURNS {
            self.cursor = Cursor::new(self.stepper.start(), self.actors.size());
            self.begin_pass();
        }
        self.settle()?;
        match route.split() {
            Some((_, earlier)) if self.cursor.has_followed(earlier) => {
                self.cursor.retreat(earlier.length());
                self.advance(route)?;
            }
            _ => self.retrace(route)?,
        }

        let at = &self.cursor;
        let Some(rule) = at.obliged().find_map(|actor| at.turn(actor).obligation) else {
            self.rest();
            return Ok(());
        };
        let has_end = |actor| at.turn(actor).has_end;
        let can_go_on = at.movers().next().is_some() || (0..self.actors.size()).any(has_end);
        if can_go_on { Ok(()) } else { Err(Cut::Stuck(rule).into()) }
    }

    /// Chooses who moves from the state last visited: a stubborn set if the footprints are `known`,
    /// and otherwise everyone. Gives whether anyone is left out.
    pub fn choose_movers(&mut self, known: Option<&Footprints>) -> bool {
        self.movers.clear();
        self.movers.extend(self.cursor.movers());
        known.is_some_and(|known| self.stubborn.narrow(&mut self.movers, &mut self.cursor, known))
    }

    /// The chosen movers' moves, each with what it XORs into the state's fingerprint.
    pub fn choices(&self) -> impl Iterator<Item = (Choice, u64)> {
        self.movers.iter().flat_map(|&actor| {
            let edges = (0..).zip(&self.cursor.turn(actor).edges);
            edges.map(move |(edge, way)| (Choice { actor: actor as u32, edge }, way.fingerprint))
        })
    }

    /// Makes random moves from the start for as long as there are any. An actor tends to keep its
    /// turn, since some footprints show only when one is far ahead of the rest.
    pub fn walk(&mut self, random: &mut fastrand::Rng, budget: &Budget) -> Result<(), Stop> {
        let ranks: Vec<u32> = (0..self.actors.size()).map(|_| random.u32(..)).collect();
        let fairness = random.f32();
        let mut route = Trail::default();
        loop {
            if route.length().is_multiple_of(WALKED_STATES_PER_CHECK) {
                budget.check()?;
            }
            self.visit(&route)?;
            self.choose_movers(None);
            let actor = if random.f32() < fairness {
                random.choice(&self.movers)
            } else {
                self.movers.iter().max_by_key(|&&actor| ranks[actor])
            };
            let Some(&actor) = actor else { return Ok(()) };
            let edge = random.u32(..self.cursor.turn(actor).edges.len() as u32);
            route.push(Choice { actor: actor as u32, edge });
        }
    }

    /// Follows a route that another worker may have made.
    fn retrace(&mut self, route: &Trail<Choice>) -> Result<(), Cut> {
        let mut ahead = Vec::new();
        let mut known = route;
        while let Some((_, earlier)) = known.split().filter(|_| !self.cursor.has_followed(known)) {
            ahead.push(known);
            known = earlier;
        }
        self.cursor.retreat(known.length());
        ahead.into_iter().rev().try_for_each(|route| self.advance(route))
    }

    fn advance(&mut self, route: &Trail<Choice>) -> Result<(), Cut> {
        self.cursor.advance(route.clone());
        self.settle()
    }

    fn settle(&mut self) -> Result<(), Cut> {
        while let Some(actor) = self.cursor.settle() {
            let turn = self.work_out(actor)?;
            if let Some(footprints) = &mut self.footprints {
                footprints.learn(actor, &turn, &self.cursor.layout);
            }
            self.cursor.supply(actor, turn);
        }
        Ok(())
    }

    /// Asks the model. An end depends only on what its turn reads, so it is written down just once.
    #[cold]
    fn work_out(&mut self, actor: ActorId) -> Result<KnownTurn, Cut> {
        self.worked_out += 1;
        if let Some(budget) = &self.stepper.budget
            && self.worked_out.is_multiple_of(TURNS_PER_CHECK)
        {
            budget.check()?;
        }
        let layout = &mut self.cursor.layout;
        let (Turn { mut found, obligation, age }, reads) =
            layout.ask(|world| self.stepper.turn(world, &self.actors, actor));
        found.cut.take().map_or(Ok(()), Err)?;
        let edges = found.next.drain(..).filter_map(|mut after| {
            let changes = layout.changes(&reads, &mut after);
            let fingerprint = layout.fingerprint(&changes);
            (!changes.is_empty()).then_some(Edge { changes, fingerprint, moves: after.past })
        });
        let edges = edges.collect();
        let turn = KnownTurn { reads, edges, obligation, has_end: !found.ends.is_empty(), age };
        let past = if turn.has_end { self.cursor.causes(&turn) } else { Past::default() };
        self.record(found, &past);
        Ok(turn)
    }

    #[cold]
    fn rest(&mut self) {
        let (mut found, _) = self.cursor.layout.ask(|world| self.stepper.rest(world));
        found.ends.retain(|end| !self.survey.covers(end));
        let past = if found.ends.is_empty() { Past::default() } else { self.cursor.past() };
        self.record(found, &past);
    }

    fn record(&mut self, found: Expansion, past: &Past) {
        self.consulted |= found.consulted;
        self.survey.disputes |= found.disputes;
        self.survey.evidence.absorb(&found.evidence);
        for end in found.ends {
            let mut past = past.clone();
            past.extend(&end.past);
            self.survey.add(Arc::new(End { past, ..end }));
        }
    }
}
