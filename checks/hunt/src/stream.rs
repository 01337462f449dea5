//! The scenarios of a hunt. Every other one is a sketch of some situation, and once each situation
//! has been tried, every fourth. Another fourth vary a random scenario whose real run reached
//! something rare, and the rest are new random ones.

use crate::aims::{Aim, Aims};
use crate::observe::Observation;
use crate::{Coverage, Plan, legality};
use fastrand::Rng;
use tenure_drivers::Probed;
use tenure_explore::rehearse;
use tenure_generate::{Bounds, Mode, Situation, Unstructured, sketch};
use tenure_model::{RuleSet, Semantics, State, Version};
use tenure_scenario::Scenario;

/// More than the generator uses for the longest scenario here.
const INPUT_BYTES: usize = 400;
const ACTIONS: std::ops::RangeInclusive<usize> = 2..=12;
/// The first random scenarios are small. The most actions grow by one in so many scenarios.
const GROWTH: u64 = 10;
const THREADS: usize = 3;
/// Builds and long commands each take as long as dozens of other scenarios.
const ONE_IN_WITH_BUILDS: u32 = 16;
const ONE_IN_WITH_LONG_COMMANDS: u32 = 40;
/// How many kept inputs compete to be the next one varied.
const TOURNAMENT: usize = 3;
/// So many scenarios depend on the seed alone, before real runs begin to steer.
const UNSTEERED: u64 = 100;
/// How many variants of a sketch are searched for a legal one, before the plainest is taken.
const VARIANTS: usize = 3;
/// How many random scenarios are made in search of one that the driver can run.
const ATTEMPTS: usize = 200;

pub(crate) struct Stream {
    seed: u64,
    pub aims: Aims,
    /// The inputs whose runs were the first to reach something, without builds and with them.
    kept: [Vec<Kept>; 2],
    drawn: u64,
    limit: u64,
    is_simulated: bool,
}

struct Kept {
    input: Input,
    rules: RuleSet,
    situations: Vec<Situation>,
}

#[derive(Clone)]
struct Input {
    bounds: Bounds,
    bytes: Vec<u8>,
    /// How many of them the generator has used.
    used: usize,
}

/// What a scenario is to be made from. Making it takes far longer, and needs no lock.
pub(crate) struct Draw {
    number: u64,
    random: Rng,
    builds: bool,
    aim: Option<Aim>,
    /// No run has reached the aim's situation.
    pub is_novel: bool,
    varied: Option<Input>,
}

pub(crate) struct Generated {
    /// Its place in the stream, counted from 1.
    pub number: u64,
    pub scenario: Scenario,
    /// The rules that the driver is held to in it.
    pub semantics: Semantics,
    pub delay_seed: u64,
    pub exercises: RuleSet,
    input: Option<Input>,
}

/// The choices for one thing of a hunt, which are the same whatever else the hunt has drawn.
pub(crate) fn random_for(seed: u64, number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number).u64(..))
}

impl Stream {
    pub fn new(on: &Probed, plan: &Plan) -> Stream {
        let versions = plan.versions(on);
        Stream {
            seed: plan.seed,
            aims: Aims::new(on, &versions, plan.seed),
            kept: Default::default(),
            drawn: 0,
            limit: if versions.is_empty() { 0 } else { plan.scenarios },
            is_simulated: on.capabilities.simulated,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.drawn == self.limit
    }

    pub fn draw(&mut self, coverage: &Coverage) -> Option<Draw> {
        (!self.is_spent()).then(|| self.drawn += 1)?;
        let (number, is_steered) = (self.drawn, self.drawn > UNSTEERED);
        let mut random = random_for(self.seed, number);
        // Slow features are drawn at a fixed rate, or the steering would favour them for being rare.
        let builds = self.is_simulated || random.u32(..ONE_IN_WITH_BUILDS) == 0;
        let aims = number % 4 == 1 || number % 4 == 3 && self.aims.is_in_first_round();
        let aim = aims.then(|| self.aims.next(is_steered)).flatten();
        let is_novel = aim.is_some_and(|aim| self.aims.runs(aim.situation) == 0);
        let varies = number % 4 == 0 && is_steered;
        let varied = varies.then(|| self.vary(builds, coverage, &mut random)).flatten();
        Some(Draw { number, random, builds, aim, is_novel, varied })
    }

    /// Enters a run. `coverage` must not have its rules yet.
    pub fn enter(&mut self, generated: &Generated, observation: &Observation, coverage: &Coverage) {
        let is_new = self.aims.enter(observation) || coverage.rarity(generated.exercises) == 0;
        if let Some(input) = generated.input.clone().filter(|_| is_new) {
            let situations = Vec::from_iter(observation.situations.iter().copied());
            let kept = &mut self.kept[usize::from(input.bounds.builds)];
            kept.push(Kept { input, rules: generated.exercises, situations });
        }
    }

    /// A small kept input with something rare, with a few choices changed or all from some point on.
    fn vary(&self, builds: bool, coverage: &Coverage, random: &mut Rng) -> Option<Input> {
        let rarity = |kept: &&Kept| {
            let runs = kept.situations.iter().map(|&situation| self.aims.runs(situation));
            (runs.fold(coverage.rarity(kept.rules), u32::min), kept.input.used)
        };
        let drawn = (0..TOURNAMENT).filter_map(|_| random.choice(&self.kept[usize::from(builds)]));
        let mut input = drawn.min_by_key(rarity)?.input.clone();
        let used = input.used.max(1);
        if random.bool() {
            let from = random.usize(..used);
            random.fill(&mut input.bytes[from..]);
            input.bounds.actions = random.usize(input.bounds.actions..=*ACTIONS.end());
        } else {
            for _ in 0..random.usize(1..4) {
                input.bytes[random.usize(..used)] = random.u8(..);
            }
        }
        Some(input)
    }
}

impl Draw {
    /// Its scenario, or a random one in place of what the driver cannot run. `admits` has the last word.
    pub fn generate(
        mut self,
        on: &Probed,
        plan: &Plan,
        admits: impl FnOnce(&Scenario) -> bool,
    ) -> Option<Generated> {
        let sketched = self.aim.and_then(|aim| Some((sketched(aim, on)?, aim.version, None)));
        let (scenario, version, input) = sketched.or_else(|| {
            let (scenario, input) = (0..ATTEMPTS).find_map(|_| self.random_scenario(on, plan))?;
            Some((scenario, input.bounds.version, Some(input)))
        })?;
        admits(&scenario).then_some(())?;
        let semantics = plan.semantics(on, version);
        let rehearsal = rehearse(&scenario, &semantics, self.random.u64(..));
        let mut exercises = rehearsal.map(|run| run.consulted).unwrap_or_default();
        // The model never crashes, but what it says of a crash bears on every legal scenario.
        exercises |= State::default().crash(&semantics, None).consulted;
        // A delay would only keep apart the calls that are meant to overlap.
        let is_race = self.aim.is_some_and(|aim| matches!(aim.situation, Situation::Overlap(..)));
        let delay_seed = if is_race || self.random.bool() { 0 } else { self.random.u64(1..1000) };
        Some(Generated { number: self.number, scenario, semantics, delay_seed, exercises, input })
    }

    fn random_scenario(&mut self, on: &Probed, plan: &Plan) -> Option<(Scenario, Input)> {
        let mut input = self.varied.take().or_else(|| self.invent(on, plan))?;
        input.bounds.builds = self.builds;
        input.bounds.long_commands =
            !on.capabilities.simulated && self.random.u32(..ONE_IN_WITH_LONG_COMMANDS) == 0;
        let mut bytes = Unstructured::new(&input.bytes);
        let scenario = tenure_generate::scenario(&mut bytes, Mode::Legal, input.bounds).ok()?;
        input.used = INPUT_BYTES - bytes.len();
        on.capabilities.lacks(&scenario).is_none().then_some((scenario, input))
    }

    fn invent(&mut self, on: &Probed, plan: &Plan) -> Option<Input> {
        let shares =
            |version| std::iter::repeat_n(version, if version == Version::Dgram { 1 } else { 4 });
        let versions = Vec::from_iter(plan.versions(on).into_iter().flat_map(shares));
        let grown = usize::try_from(self.number / GROWTH).unwrap_or(usize::MAX);
        let most = grown.saturating_add(2 * ACTIONS.start()).min(*ACTIONS.end());
        let mut bounds = Bounds::new(self.random.usize(*ACTIONS.start()..=most), THREADS);
        bounds.version = self.random.choice(versions)?;
        bounds.injection = on.capabilities.simulated;
        let mut bytes = vec![0; INPUT_BYTES];
        self.random.fill(&mut bytes);
        Some(Input { bounds, bytes, used: 0 })
    }
}

fn sketched(aim: Aim, on: &Probed) -> Option<Scenario> {
    let variants = aim.variant.into_iter().flat_map(|seed| {
        let mut random = Rng::with_seed(seed);
        [(); VARIANTS].map(|()| Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(64)))
    });
    let mut sketches =
        variants.chain([Vec::new()]).filter_map(|bytes| sketch(aim.situation, aim.version, &bytes));
    sketches
        .find(|sketch| on.capabilities.lacks(sketch).is_none() && legality::is_surely_legal(sketch))
}
