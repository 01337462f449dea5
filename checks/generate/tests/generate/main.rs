//! What the generator promises. `TENURE_DEEP=1` tries twenty times as many scenarios.

mod operations;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use tenure_explore::{Cut, Limits, explore, walk};
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_model::{Api, Function, Kind, Operation, Param, Question, RuleSet, Version};
use tenure_scenario::outcome::{Ending, Watch};
use tenure_scenario::{Action, Operand, Role, Scenario, parse};

fn generate(bytes: &[u8], mode: Mode, bounds: Bounds) -> Scenario {
    tenure_generate::scenario(&mut Unstructured::new(bytes), mode, bounds).unwrap()
}

fn for_all(
    cases: u32,
    mode: Mode,
    bounds: Bounds,
    property: impl Fn(&Scenario) -> Result<(), TestCaseError>,
) {
    let is_deep = std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1");
    let cases = if is_deep { 20 * cases } else { cases };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let inputs = prop::collection::vec(any::<u8>(), 1..30 * bounds.actions);
    let result = TestRunner::new(config).run(&inputs, |bytes| {
        let scenario = generate(&bytes, mode, bounds);
        property(&scenario).map_err(|error| TestCaseError::fail(format!("{error}\n{scenario}")))
    });
    if let Err(TestError::Fail(reason, _) | TestError::Abort(reason)) = result {
        panic!("{reason}");
    }
}

fn samples(mode: Mode, bounds: Bounds) -> impl Iterator<Item = Scenario> {
    (0..1000).map(move |seed| {
        let mut bytes = [0; 400];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        generate(&bytes, mode, bounds)
    })
}

/// How one random run ends, under random answers to the open questions.
fn random_ending(scenario: &Scenario, seed: u64) -> Ending {
    let mut random = fastrand::Rng::with_seed(seed);
    let readings: Vec<_> =
        Question::ALL.iter().map(|question| question.readings()[random.usize(..2)]).collect();
    let semantics = scenario.semantics().with_readings(&readings);
    let run = walk(scenario, &semantics, &Watch::new(scenario, &[]), seed);
    run.unwrap_or_else(|cut| panic!("{cut}\n{scenario}")).outcome.ending
}

fn is_blameless(ending: &Ending) -> bool {
    matches!(ending, Ending::Clean | Ending::ImplementationDefined)
}

/// Explores legal scenarios, and gives the rules that had a say in them.
fn explore_legal(cases: u32, bounds: Bounds) -> RuleSet {
    let limits = Limits { max_states: 4_000, ..Limits::default() };
    let consulted = RefCell::new(RuleSet::default());
    let (tried, cut) = (Cell::new(0), Cell::new(0));
    for_all(cases, Mode::Legal, bounds, |scenario| {
        let found = explore(scenario, &scenario.semantics(), &Watch::new(scenario, &[]), &limits);
        let faults: Vec<_> = found.faults.iter().map(|fault| fault.breach.rule).collect();
        prop_assert_eq!(faults, []);
        prop_assert!(matches!(found.cut, None | Some(Cut::States(_))), "{:?}", found.cut);
        *consulted.borrow_mut() |= found.consulted;
        tried.set(tried.get() + 1);
        cut.set(cut.get() + usize::from(found.cut.is_some()));
        Ok(())
    });
    let (tried, cut) = (tried.get(), cut.get());
    println!("{cut} of {tried} searches were cut at {} states", limits.max_states);
    assert!(cut * 4 <= tried, "{cut} of {tried} searches were cut short");
    consulted.into_inner()
}

#[test]
fn no_schedule_of_a_small_legal_scenario_is_at_fault() {
    explore_legal(200, Bounds::new(4, 2));
}

#[test]
fn random_runs_of_a_large_legal_scenario_are_blameless() {
    walk_legal(300, Bounds::new(20, 4));
}

fn walk_legal(cases: u32, bounds: Bounds) {
    for_all(cases, Mode::Legal, bounds, |scenario| {
        let first = scenario.to_string().len() as u64;
        for seed in first..first + 4 {
            let ending = random_ending(scenario, seed);
            prop_assert!(is_blameless(&ending), "run {} ended in {:?}", seed, ending);
        }
        Ok(())
    });
}

#[test]
fn printing_then_parsing_changes_nothing() {
    print_and_parse(500, Bounds::new(20, 4));
}

fn print_and_parse(cases: u32, bounds: Bounds) {
    for mode in [Mode::Legal, Mode::Any] {
        for_all(cases, mode, bounds, |scenario| {
            let again = parse(&scenario.to_string()).map(Scenario::without_positions);
            prop_assert_eq!(again, Ok(scenario.clone().without_positions()));
            Ok(())
        });
    }
}

#[test]
fn bounds_are_kept() {
    let bounds = Bounds::new(20, 2).with_version(Version::V1_2).without_injection();
    for scenario in samples(Mode::Legal, bounds) {
        let threads = scenario.routines.iter().filter(|routine| routine.role == Role::Thread);
        assert!(threads.count() <= 1 && scenario.version <= Version::V1_2, "{scenario}");
        let mut calls = scenario.sites.iter().map(|site| &site.call);
        assert!(calls.all(|call| call.get(Param::Fail).is_none() && !call.flag(Param::Abort)));
    }
    let mut bytes = vec![0; 1 << 16];
    fastrand::Rng::with_seed(0).fill(&mut bytes);
    assert!(generate(&bytes, Mode::Any, Bounds::new(usize::MAX, usize::MAX)).sites.len() > 300);
}

/// Whether `main` releases an object for good, and later uses one that was made from it.
fn releases_early(scenario: &Scenario) -> bool {
    let on = |operation, object: &Operand| {
        let object = *object;
        scenario.sites.iter().enumerate().filter(move |(_, site)| {
            site.call.function.operation() == operation && site.call.first_handle() == Some(&object)
        })
    };
    scenario.variables.iter().enumerate().any(|(child, variable)| {
        let Some(parent) = scenario.sites[variable.site].call.first_handle() else { return false };
        let Some((gone, _)) = on(Operation::Release, parent).next_back() else { return false };
        scenario.sites[gone..].iter().any(|site| {
            site.routine == 0
                && site.call.function.operation() != Operation::Release
                && site.call.first_handle() == Some(&Operand::Variable(child))
        })
    })
}

#[test]
fn legal_scenarios_have_every_feature() {
    fn makes_calls(scenario: &Scenario, has_role: fn(Role) -> bool) -> usize {
        let busy = scenario.routines.iter().filter(|routine| has_role(routine.role));
        busy.filter(|routine| {
            routine.body.iter().any(|step| matches!(step.action, Action::Call(_)))
        })
        .count()
    }
    fn fails_a_gate(scenario: &Scenario) -> bool {
        let calls = || scenario.sites.iter().map(|site| &site.call);
        let failing =
            calls().filter(|call| call.number(Param::Status).is_some_and(|status| status < 0));
        let mut failed = failing.filter_map(|call| call.first_handle());
        failed.any(|event| calls().any(|call| call.handles(Param::After).contains(event)))
    }
    type Feature = (&'static str, fn(&Scenario) -> bool);
    let features: [Feature; 5] = [
        ("three threads", |scenario| makes_calls(scenario, |role| role == Role::Thread) >= 2),
        ("calls in a callback", |scenario| {
            makes_calls(scenario, |r| matches!(r, Role::Callback { .. })) >= 1
        }),
        ("a failing user event in a wait list", fails_a_gate),
        ("an early release", releases_early),
        ("a sub-buffer", |scenario| {
            (0..scenario.variables.len()).any(|v| scenario.kind_of(v) == Some(Kind::SubBuffer))
        }),
    ];
    let scenarios: Vec<Scenario> = samples(Mode::Legal, Bounds::default()).collect();
    for (feature, has_it) in features {
        let count = scenarios.iter().filter(|scenario| has_it(scenario)).count();
        println!("{count} of {} have {feature}", scenarios.len());
        assert!(count >= scenarios.len() / 20, "only {count} have {feature}");
    }
}

#[test]
fn the_other_mode_calls_every_function_and_ends_in_every_way() {
    let mut unused: BTreeSet<&str> = Api::OpenCl.functions().map(Function::name).collect();
    let mut endings = std::collections::HashSet::new();
    for (scenario, seed) in samples(Mode::Any, Bounds::default()).zip(0..) {
        unused.retain(|&name| scenario.sites.iter().all(|site| site.call.function.name() != name));
        endings.insert(std::mem::discriminant(&random_ending(&scenario, seed)));
    }
    assert_eq!(unused, BTreeSet::new());
    assert_eq!(endings.len(), 5, "only {endings:?} came up");
}
