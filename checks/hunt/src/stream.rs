//! The scenarios of a seed, steered toward the rules and pairs of rules that are rarest so far.
//!
//! The steering goes by the model's runs and never by the driver's, whose races would make each
//! hunt a different one.

use crate::{Coverage, Plan};
use fastrand::Rng;
use tenure_drivers::Probed;
use tenure_explore::rehearse;
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_model::{RuleSet, Semantics, State, Version};
use tenure_scenario::Scenario;

/// More than the generator uses for the longest scenario here.
const INPUT_BYTES: usize = 400;
const ACTIONS: std::ops::RangeInclusive<usize> = 2..=12;
const THREADS: usize = 3;
/// Builds and long commands each take as long as dozens of other scenarios.
const ONE_IN_WITH_BUILDS: u32 = 24;
const ONE_IN_WITH_LONG_COMMANDS: u32 = 40;
/// How many kept inputs compete to be the next one varied.
const TOURNAMENT: usize = 3;

pub(crate) struct Stream<'a> {
    on: &'a Probed,
    /// Each version once for every share that it has of the scenarios.
    semantics: Vec<Semantics>,
    random: Rng,
    /// The inputs that were the first to exercise some pair, without builds and with them.
    kept: [Vec<(Input, RuleSet)>; 2],
    coverage: Coverage,
    generated: u64,
    limit: u64,
}

#[derive(Clone)]
struct Input {
    semantics: usize,
    bounds: Bounds,
    bytes: Vec<u8>,
    /// How many of them the generator has used.
    used: usize,
}

pub(crate) struct Generated {
    /// Its place in the stream, counted from 1.
    pub number: u64,
    pub scenario: Scenario,
    /// The version of the rules that the driver is held to in it.
    pub version: Version,
    pub delay_seed: u64,
    pub exercises: RuleSet,
}

impl<'a> Stream<'a> {
    pub fn new(on: &'a Probed, plan: &Plan) -> Stream<'a> {
        let shares = |version| if version == Version::Dgram { 1 } else { 4 };
        let versions = plan
            .versions(on)
            .into_iter()
            .flat_map(|version| std::iter::repeat_n(version, shares(version)));
        Stream {
            on,
            semantics: versions.map(|version| plan.semantics(on, version)).collect(),
            random: Rng::with_seed(plan.seed),
            kept: Default::default(),
            coverage: Coverage::default(),
            generated: 0,
            limit: plan.scenarios,
        }
    }

    fn draw(&mut self) -> Input {
        // Slow features are drawn at a fixed rate, or the steering would favour them for being rare.
        let is_simulated = self.on.capabilities.simulated;
        let builds = is_simulated || self.random.u32(..ONE_IN_WITH_BUILDS) == 0;
        let varied = if self.random.bool() { self.vary(builds) } else { None };
        let mut input = varied.unwrap_or_else(|| self.invent());
        input.bounds.builds = builds;
        input.bounds.long_commands =
            !is_simulated && self.random.u32(..ONE_IN_WITH_LONG_COMMANDS) == 0;
        input
    }

    fn invent(&mut self) -> Input {
        let semantics = self.random.usize(..self.semantics.len());
        let mut bounds = Bounds::new(self.random.usize(ACTIONS), THREADS);
        bounds.version = self.semantics[semantics].version();
        bounds.injection = self.on.capabilities.simulated;
        let mut bytes = vec![0; INPUT_BYTES];
        self.random.fill(&mut bytes);
        Input { semantics, bounds, bytes, used: 0 }
    }

    /// A kept input with a rare pair, with a few choices changed or all from some point on.
    fn vary(&mut self, builds: bool) -> Option<Input> {
        let kept = &self.kept[usize::from(builds)];
        let drawn = (0..TOURNAMENT).filter_map(|_| self.random.choice(kept));
        let mut input = drawn.min_by_key(|input| self.coverage.rarity(input.1))?.0.clone();
        let used = input.used.max(1);
        if self.random.bool() {
            let from = self.random.usize(..used);
            self.random.fill(&mut input.bytes[from..]);
            input.bounds.actions = self.random.usize(input.bounds.actions..=*ACTIONS.end());
        } else {
            for _ in 0..self.random.usize(1..4) {
                input.bytes[self.random.usize(..used)] = self.random.u8(..);
            }
        }
        Some(input)
    }
}

impl Iterator for Stream<'_> {
    /// None stands for a scenario that this driver cannot run.
    type Item = Option<Generated>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.generated == self.limit || self.semantics.is_empty() {
            return None;
        }
        let mut input = self.draw();
        let semantics = &self.semantics[input.semantics];
        let mut bytes = Unstructured::new(&input.bytes);
        let scenario = tenure_generate::scenario(&mut bytes, Mode::Legal, input.bounds).ok()?;
        input.used = INPUT_BYTES - bytes.len();
        if self.on.capabilities.lacks(&scenario).is_some() {
            return Some(None);
        }
        let rehearsal = rehearse(&scenario, semantics, self.random.u64(..));
        let mut exercises = rehearsal.map(|run| run.consulted).unwrap_or_default();
        // The model never crashes, but what it says of a crash bears on every legal scenario.
        exercises |= State::default().crash(semantics, None).consulted;
        let version = semantics.version();
        if self.coverage.rarity(exercises) == 0 {
            self.kept[usize::from(input.bounds.builds)].push((input, exercises));
        }
        self.coverage.add(exercises);
        self.generated += 1;
        let delay_seed = if self.random.bool() { 0 } else { self.random.u64(1..1000) };
        Some(Some(Generated { number: self.generated, scenario, version, delay_seed, exercises }))
    }
}
