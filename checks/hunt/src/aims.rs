//! The situations that a hunt aims at, the order in which it does, and which of them real runs have reached.

use crate::observe::Observation;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use tenure_drivers::Probed;
use tenure_generate::{Act, Callback, Relation, Situation, Verb, situations, sketch};
use tenure_model::{Function, Kind, Operation, Version};

/// A function that has never succeeded is taken to be missing after so many refusals.
const REFUSALS: u32 = 3;

pub(crate) struct Aims {
    seed: u64,
    goals: Vec<Goal>,
    /// By situation, how many runs have reached it.
    reached: BTreeMap<Situation, u32>,
    /// Each round tries every goal, with other variants than the last.
    round: u32,
    /// What is left of this one, the next last.
    ahead: Vec<Aim>,
    refusals: BTreeMap<Function, u32>,
    succeeded: BTreeSet<Function>,
}

struct Goal {
    situation: Situation,
    /// Those in which the driver can run its sketch.
    versions: Vec<Version>,
    /// What its plainest sketch calls.
    functions: Vec<Function>,
}

/// One attempt at a situation.
#[derive(Clone, Copy)]
pub(crate) struct Aim {
    goal: usize,
    pub situation: Situation,
    pub version: Version,
    /// It chooses the variant of the sketch. With none, that is the plainest.
    pub variant: Option<u64>,
}

impl Aims {
    pub fn new(on: &Probed, versions: &[Version], seed: u64) -> Aims {
        let mut goals = BTreeMap::<Situation, Goal>::new();
        for &version in versions {
            for situation in situations(version.api()) {
                let plainest = sketch(situation, version, &[]);
                let Some(plainest) = plainest.filter(|own| on.capabilities.lacks(own).is_none())
                else {
                    continue;
                };
                let functions = plainest.sites.iter().map(|site| site.call.function).collect();
                let new = Goal { situation, versions: Vec::new(), functions };
                goals.entry(situation).or_insert(new).versions.push(version);
            }
        }
        let (reached, round, ahead, refusals, succeeded) = Default::default();
        Aims {
            seed,
            goals: goals.into_values().collect(),
            reached,
            round,
            ahead,
            refusals,
            succeeded,
        }
    }

    /// The next attempt. If it `heeds_runs`, it passes over those that real runs have made needless.
    pub fn next(&mut self, heeds_runs: bool) -> Option<Aim> {
        if self.ahead.is_empty() {
            self.begin_round();
        }
        while let Some(aim) = self.ahead.pop() {
            let goal = &self.goals[aim.goal];
            // A last release can come about in several ways, which a count does not tell apart.
            let is_wanted = attempts(goal.situation) > 1 || self.runs(goal.situation) < self.round;
            if !heeds_runs || is_wanted && self.is_possible(goal) {
                return Some(aim);
            }
        }
        None
    }

    pub fn is_in_first_round(&self) -> bool {
        self.round <= 1
    }

    /// Orders the attempts by a weighted draw, so that the weightiest mostly come first.
    fn begin_round(&mut self) {
        let mut random = crate::stream::random_for(!self.seed, self.round.into());
        let mut drawn = Vec::new();
        for (goal, Goal { situation, versions, .. }) in self.goals.iter().enumerate() {
            for attempt in 0..attempts(*situation) {
                let is_plain = self.round == 0 && attempt == 0 && attempts(*situation) > 1;
                let variant = Some(random.u64(..)).filter(|_| !is_plain);
                let version = choose_version(versions, &mut random);
                let key = (f64::from(attempt) + random.f64()) / weight(*situation);
                drawn.push((key, Aim { goal, situation: *situation, version, variant }));
            }
        }
        drawn.sort_by(|one, other| other.0.total_cmp(&one.0));
        self.ahead = drawn.into_iter().map(|(_, aim)| aim).collect();
        self.round += 1;
    }

    /// How many runs have reached a situation.
    pub fn runs(&self, situation: Situation) -> u32 {
        self.reached.get(&situation).copied().unwrap_or(0)
    }

    /// Enters a real run. Says whether it was the first to reach some situation.
    pub fn enter(&mut self, observation: &Observation) -> bool {
        let known = self.reached.len();
        for &situation in &observation.situations {
            let runs = self.reached.entry(situation).or_default();
            *runs = runs.saturating_add(1);
        }
        self.succeeded.extend(&observation.succeeded);
        self.reached.len() > known
    }

    /// Notes that the driver has refused a function as a feature that it lacks.
    pub fn note_refusal(&mut self, function: Function) {
        *self.refusals.entry(function).or_default() += 1;
    }

    fn is_possible(&self, goal: &Goal) -> bool {
        let is_missing = |function: &Function| {
            self.refusals.get(function).is_some_and(|&refusals| refusals >= REFUSALS)
                && !self.succeeded.contains(function)
        };
        !goal.functions.iter().any(is_missing)
    }

    /// Each goal that the driver has the functions for, and the runs that have reached it.
    pub fn coverage(&self) -> Vec<(Situation, u32)> {
        let possible = self.goals.iter().filter(|goal| self.is_possible(goal));
        possible.map(|goal| (goal.situation, self.runs(goal.situation))).collect()
    }
}

/// Mostly the last, which for libfabric is the reliable type of endpoint.
fn choose_version(versions: &[Version], random: &mut Rng) -> Version {
    let place = if random.u32(..2) == 0 { random.usize(..versions.len()) } else { usize::MAX };
    versions[place.min(versions.len() - 1)]
}

/// How often a round tries a situation.
fn attempts(situation: Situation) -> u32 {
    match situation {
        Situation::Inside { act: Act { verb: Verb::LastRelease, .. }, relation, .. } => {
            if relation == Relation::Other { 2 } else { 4 }
        }
        _ => 1,
    }
}

/// How early in a round it comes. A driver is likeliest to trip where an object goes away under it.
fn weight(situation: Situation) -> f64 {
    let builds = |act: Act| {
        act.kind == Kind::Kernel
            || matches!(act.verb, Verb::Call(function) if function.operation() == Operation::Build)
    };
    let (weight, is_slow) = match situation {
        Situation::Inside { callback, act, relation } => {
            let weight = match (act.verb, relation) {
                (Verb::LastRelease, Relation::Other) => 16.0,
                (Verb::LastRelease, _) => 64.0,
                (_, Relation::Own) => 4.0,
                _ => 1.0,
            };
            (weight, callback == Callback::Build || builds(act))
        }
        Situation::Outlives { parent, act } => (4.0, parent == Kind::Kernel || builds(act)),
        Situation::Overlap(one, other) => (1.0, builds(one) || builds(other)),
        Situation::Close { .. } => (4.0, false),
        Situation::Match { .. } => (1.0, false),
    };
    // A build takes as long as dozens of other scenarios.
    if is_slow { weight / 4.0 } else { weight }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legality::is_surely_legal;
    use tenure_model::Api;

    /// Every twelfth, or with `TENURE_DEEP=1` all. The last releases are always among them.
    #[test]
    fn the_plainest_sketch_of_each_situation_is_legal() {
        let is_deep = std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1");
        let mut faulty = Vec::new();
        for (api, version) in [(Api::OpenCl, Version::V3_0), (Api::Fabric, Version::Rdm)] {
            for (place, situation) in situations(api).into_iter().enumerate() {
                let is_searched = is_deep || place % 12 == 0 || attempts(situation) > 1;
                match sketch(situation, version, &[]) {
                    Some(scenario) if !is_searched || is_surely_legal(&scenario) => {}
                    Some(scenario) => faulty.push(format!("{situation} is not legal:\n{scenario}")),
                    None => faulty.push(format!("{situation} has no sketch")),
                }
            }
        }
        assert!(faulty.is_empty(), "{}", faulty.join("\n"));
    }
}
