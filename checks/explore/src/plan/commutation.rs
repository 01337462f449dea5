//! Steps whose footprints do not conflict must commute, in the states of random runs.

use super::objects::{Objects, site_of, sources};
use super::precedence::Precedence;
use super::{Evidence, Granularity, Plan};
use crate::stepper::Stepper;
use crate::world::World;
use crate::{Deed, Move};
use std::collections::{BTreeSet, HashSet};
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_model::dependence::{Footprint, Part, Resource};
use tenure_model::{Activity, Api, Id, Step, Version};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::{Outcome, Watch};

/// Where the two orders give different states, their futures are compared if they are this small.
const MAX_FUTURE: usize = 150;

struct Trial<'a> {
    stepper: Stepper,
    objects: &'a Objects,
}

/// A move of the model, and the world after it.
struct Choice {
    step: Step,
    call: Id,
    footprint: Footprint,
    after: World,
}

impl Trial<'_> {
    fn steps(&self, world: &World) -> impl Iterator<Item = (Step, World)> {
        let with_step = |after: World| {
            let first: Move = after.past.trail.steps_from(world.past.trail.length()).remove(0);
            let Deed::Model(step) = first.deed else { return None };
            Some((step, after))
        };
        self.stepper.expand(world).next.into_iter().filter_map(with_step)
    }

    fn choices(&self, world: &World) -> Vec<Choice> {
        let with_footprint = |(step, after): (Step, World)| {
            let (call, part) = self.part_of(world, &step)?;
            let call_at_site = &self.objects.calls()[site_of(call)?];
            let footprint =
                Footprint::of(call_at_site, part, self.objects, &self.stepper.semantics);
            Some(Choice { step, call, footprint, after })
        };
        self.steps(world).filter_map(with_footprint).collect()
    }

    /// `None` for the steps that no search moves ahead of another.
    fn part_of(&self, world: &World, step: &Step) -> Option<(Id, Part)> {
        let is_instant = |id| self.stepper.plan.granularity.instant_operations.contains(&id);
        match *step {
            Step::Enter(_, ref call) => Some((call.id, Part::Call)),
            Step::TakeEffect(call) => Some((call, Part::Call)),
            Step::Return(thread, _) | Step::EndCallback(thread) => {
                match world.model.activity(thread)? {
                    Activity::Call(call) => Some((call.id, Part::Call)),
                    Activity::Callback(id) => Some((id, Part::Callback)),
                }
            }
            Step::BeginCallback { callback, .. } => Some((callback, Part::Callback)),
            Step::Complete { operation, .. } => {
                is_instant(operation).then_some((operation, Part::Callback))
            }
            _ => world
                .model
                .sure_part(&self.stepper.semantics, step)
                .filter(|(_, part)| *part == Part::Work),
        }
    }

    /// The footprints leave it to the program to say which calls are passed which handles.
    fn passes_handle(&self, one: &Choice, other: &Choice) -> bool {
        let mut given = sources(&self.stepper.scenario, site_of(other.call).unwrap());
        given.any(|source| Some(source) == site_of(one.call))
    }

    fn future(&self, start: &World) -> Option<BTreeSet<Outcome>> {
        let (mut seen, mut pending) = (HashSet::new(), vec![start.clone()]);
        let mut outcomes = BTreeSet::new();
        while let Some(world) = pending.pop() {
            let found = self.stepper.expand(&world);
            outcomes.extend(found.ends.into_iter().map(|end| end.outcome));
            #[allow(clippy::mutable_key_type, reason = "a world's hash leaves its hook out")]
            pending.extend(found.next.into_iter().filter(|next| seen.insert(next.clone())));
            (seen.len() <= MAX_FUTURE).then_some(())?;
        }
        Some(outcomes)
    }

    /// Gives the number of independent pairs that it has checked.
    fn check(&self, world: &World, choices: &[Choice]) -> Result<usize, String> {
        let mut checked = 0;
        for (index, one) in choices.iter().enumerate() {
            for other in &choices[..index] {
                // Only a callback that is watched or that waits is offered another call's thread.
                let matters = |resource| resource != Resource::Threads;
                if one.call == other.call
                    || one.footprint.conflicts(&other.footprint, matters)
                    || self.passes_handle(one, other)
                    || self.passes_handle(other, one)
                {
                    continue;
                }
                let then = |first: &Choice, second: &Choice| {
                    let same = self.steps(&first.after).find(|(step, _)| *step == second.step);
                    same.map(|(_, after)| after).ok_or(format!(
                        "{:?} disables {:?} in {:?}",
                        first.step, second.step, world.model
                    ))
                };
                let (one_way, other_way) = (then(one, other)?, then(other, one)?);
                if one_way != other_way
                    && let Some(ours) = self.future(&one_way)
                    && self.future(&other_way).is_some_and(|theirs| theirs != ours)
                {
                    return Err(format!("{:?} and {:?} do not commute", one.step, other.step));
                }
                checked += 1;
            }
        }
        Ok(checked)
    }
}

fn check_run(scenario: &Scenario, random: &mut fastrand::Rng) -> Result<usize, String> {
    let (semantics, watch) = (scenario.semantics(), Watch::new(scenario, &[]));
    let mut objects = Objects::of(scenario);
    objects.trace_arguments(scenario, &Precedence::of_program(scenario, &objects), |_| false);
    let coarse = Plan::of(scenario, &semantics, &watch, &Evidence::default()).granularity;
    let granularity = Granularity {
        one_thread_callbacks: scenario.sites.iter().map(|site| site.call.id).collect(),
        instant_operations: coarse.instant_operations,
        ..Granularity::default()
    };
    let stepper =
        Stepper::new(scenario, &semantics, &watch, Plan { granularity, shortcuts: None }.into());
    let trial = Trial { stepper, objects: &objects };

    let (mut world, mut checked) = (trial.stepper.start(), 0);
    loop {
        let mut choices = trial.choices(&world);
        random.shuffle(&mut choices);
        choices.truncate(4);
        checked += trial.check(&world, &choices)?;
        let Some(next) = random.choice(trial.stepper.expand(&world).next) else {
            return Ok(checked);
        };
        world = next;
    }
}

fn check_generated(version: Version, cases: u64) {
    let is_deep = std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1");
    let mut checked = 0;
    for seed in 0..if is_deep { 20 * cases } else { cases } {
        let (random, mut bytes) = (&mut fastrand::Rng::with_seed(seed), [0; 300]);
        random.fill(&mut bytes);
        let mode = if random.bool() { Mode::Legal } else { Mode::Any };
        let bounds = Bounds::new(random.usize(3..=8), 3).with_version(version);
        let mut scenario =
            tenure_generate::scenario(&mut Unstructured::new(&bytes), mode, bounds).unwrap();
        scenario.claims.clear();
        checked += check_run(&scenario, random)
            .unwrap_or_else(|problem| panic!("seed {seed}: {problem}\n{scenario}"));
    }
    assert!(checked as u64 > 2 * cases, "only {checked} pairs in {}", Api::title(version.api()));
}

#[test]
fn independent_steps_commute_in_opencl() {
    check_generated(Version::V3_0, 150);
}

#[test]
fn independent_steps_commute_in_libfabric() {
    check_generated(Version::Rdm, 60);
    check_generated(Version::Dgram, 30);
}

#[test]
fn independent_steps_commute_in_gni() {
    check_generated(Version::Gni, 60);
}
