//! What a program's own order, spawns, joins and awaits force to come first, on every schedule.

use fixedbitset::FixedBitSet;
use tenure_scenario::{Action, Scenario};

/// A graph of *points*: one before each statement of a routine, and one at its end.
pub(super) struct Precedence {
    first_points: Vec<usize>,
    site_points: Vec<usize>,
    later: Vec<Vec<usize>>,
    earlier: Vec<Vec<usize>>,
}

impl Precedence {
    pub fn of(scenario: &Scenario) -> Precedence {
        let mut first_points = vec![0];
        for (index, routine) in scenario.routines.iter().enumerate() {
            first_points.push(first_points[index] + routine.body.len() + 1);
        }
        let points = vec![Vec::new(); first_points[scenario.routines.len()]];
        let (mut later, mut earlier) = (points.clone(), points);
        let mut site_points = vec![0; scenario.sites.len()];
        let mut order = |first: usize, second: usize| {
            later[first].push(second);
            earlier[second].push(first);
        };
        for (routine, &first_point) in scenario.routines.iter().zip(&first_points) {
            for (point, statement) in (first_point..).zip(&routine.body) {
                order(point, point + 1);
                match statement.action {
                    Action::Call(site) => site_points[site] = point,
                    Action::Spawn(child) => order(point, first_points[child]),
                    Action::Join(other) | Action::Await(other) => {
                        order(first_points[other + 1] - 1, point + 1);
                    }
                }
            }
        }
        Precedence { first_points, site_points, later, earlier }
    }

    /// A test for the sites whose calls have returned whenever the call at `site` is made.
    pub fn before(&self, site: usize) -> impl Fn(usize) -> bool {
        let reached = reach(&self.earlier, self.site_points[site]);
        move |other| reached.contains(self.site_points[other] + 1)
    }

    /// A test for the sites whose calls are made only once `routine` has begun.
    pub fn after_start_of(&self, routine: usize) -> impl Fn(usize) -> bool {
        let reached = reach(&self.later, self.first_points[routine]);
        move |other| reached.contains(self.site_points[other])
    }
}

fn reach(neighbours: &[Vec<usize>], from: usize) -> FixedBitSet {
    let (mut reached, mut pending) = (FixedBitSet::with_capacity(neighbours.len()), vec![from]);
    while let Some(point) = pending.pop() {
        if !reached.put(point) {
            pending.extend(&neighbours[point]);
        }
    }
    reached
}
