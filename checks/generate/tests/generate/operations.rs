//! The same promises, for libfabric and GNI.

use super::*;
use tenure_explore::rehearse;
use tenure_model::{Call, Flag, Intent, Party, Rule};

const VERSIONS: [Version; 3] = [Version::Dgram, Version::Rdm, Version::Gni];

/// The rules of an API that bind `party` and are not in `reached`.
fn missing(api: Api, party: Party, reached: RuleSet) -> Vec<&'static str> {
    // No explored run crashes, and a scenario may try a close that a program must not.
    let beyond_scenarios = [Rule::CallDoesNotCrash, Rule::DependantsCloseFirst];
    let rules = Rule::ALL.iter().filter(|rule| !beyond_scenarios.contains(rule));
    let is_missing =
        |rule: &&Rule| rule.concerns(api) && rule.party() == party && !reached.contains(**rule);
    rules.filter(is_missing).map(|rule| rule.name()).collect()
}

#[test]
fn small_legal_libfabric_scenarios_are_never_at_fault() {
    explore_legal(40, Bounds::new(3, 2).with_version(Version::Dgram));
    explore_legal(140, Bounds::new(3, 2).with_version(Version::Rdm));
}

/// By one run of each, as a hunt counts them.
#[test]
fn legal_libfabric_scenarios_reach_every_rule() {
    let mut reached = RuleSet::default();
    for &version in Api::Fabric.versions() {
        let scenarios = samples(Mode::Legal, Bounds::default().with_version(version)).take(300);
        for (scenario, seed) in scenarios.zip(0..) {
            reached |= rehearse(&scenario, &scenario.semantics(), seed).unwrap().consulted;
        }
    }
    assert_eq!(missing(Api::Fabric, Party::Driver, reached), [""; 0]);
}

#[test]
fn small_legal_gni_scenarios_are_never_at_fault_and_reach_every_rule() {
    let reached = explore_legal(200, Bounds::new(3, 2).with_version(Version::Gni));
    assert_eq!(missing(Api::Gni, Party::Driver, reached), [""; 0]);
}

#[test]
fn random_runs_of_large_legal_scenarios_are_blameless() {
    for version in VERSIONS {
        walk_legal(100, Bounds::new(16, 4).with_version(version));
    }
}

#[test]
fn printing_then_parsing_changes_nothing() {
    for version in VERSIONS {
        print_and_parse(100, Bounds::new(20, 4).with_version(version));
    }
}

#[test]
fn bounds_are_kept() {
    for version in VERSIONS {
        let bounds = Bounds::new(12, 2).with_version(version).without_injection();
        for scenario in samples(Mode::Legal, bounds).take(200) {
            let threads = scenario.routines.iter().filter(|routine| routine.role == Role::Thread);
            assert!(threads.count() <= 1 && scenario.version == version, "{scenario}");
            assert!(
                scenario.sites.iter().all(|site| !site.call.flag(Param::Timeout)),
                "{scenario}"
            );
        }
        let mut bytes = vec![0; 1 << 16];
        fastrand::Rng::with_seed(0).fill(&mut bytes);
        let endless = Bounds::new(usize::MAX, usize::MAX).with_version(version);
        assert!(generate(&bytes, Mode::Any, endless).sites.len() > 200);
    }
}

#[test]
fn legal_scenarios_have_every_feature() {
    fn calls(scenario: &Scenario, function: Function) -> bool {
        scenario.sites.iter().any(|site| site.call.function == function)
    }
    fn passes(scenario: &Scenario, param: Param) -> bool {
        scenario.sites.iter().any(|site| site.call.get(param).is_some())
    }
    fn any_call(scenario: &Scenario, fits: impl Fn(&Call<Operand>) -> bool) -> bool {
        scenario.sites.iter().any(|site| fits(&site.call))
    }
    fn has_intent(scenario: &Scenario, intent: Intent) -> bool {
        any_call(scenario, |call| call.intent() == Some(intent))
    }
    fn has_block(scenario: &Scenario, keyword: &str) -> bool {
        scenario.to_string().lines().any(|line| line.starts_with(keyword))
    }
    type Feature = (&'static str, fn(&Scenario) -> bool);
    let of_all: [Feature; 3] = [
        ("a thread", |scenario| has_block(scenario, "thread ")),
        ("calls in a callback", |scenario| has_block(scenario, "callback ")),
        ("an await", |scenario| has_block(scenario, "await ")),
    ];
    let of_libfabric: [Feature; 12] = [
        ("an inject", |scenario| any_call(scenario, Call::injects)),
        ("remote data", |scenario| passes(scenario, Param::CqData)),
        ("a vector", |scenario| passes(scenario, Param::IovCount)),
        ("a multi-receive", |scenario| has_intent(scenario, Intent::TakeMany)),
        ("selective completion", |scenario| passes(scenario, Param::Selective)),
        ("a wait on a counter", |scenario| calls(scenario, Function::FiCntrWait)),
        ("a queue for one direction", |scenario| {
            any_call(scenario, |call| call.has_flag(Flag::Recv))
        }),
        ("a blocking read", |scenario| calls(scenario, Function::FiCqSread)),
        ("a cancel", |scenario| calls(scenario, Function::FiCancel)),
        ("a domain", |scenario| calls(scenario, Function::FiDomain)),
        ("a mask", |scenario| passes(scenario, Param::Ignore)),
        ("automatic progress", |scenario| passes(scenario, Param::Progress)),
    ];
    let of_rdm: [Feature; 4] = [
        ("a peek that waits", |scenario| passes(scenario, Param::UntilFound)),
        ("a claim", |scenario| has_intent(scenario, Intent::Claim)),
        ("a discard", |scenario| any_call(scenario, |call| call.has_flag(Flag::Discard))),
        ("a long message", |scenario| any_call(scenario, |call| call.length() > 1 << 22)),
    ];
    let of_gni: [Feature; 4] = [
        ("a blocking poll", |scenario| passes(scenario, Param::Blocking)),
        ("a cancel", |scenario| calls(scenario, Function::PostCancel)),
        ("a timeout", |scenario| passes(scenario, Param::Timeout)),
        ("a connect", |scenario| calls(scenario, Function::VcConnect)),
    ];
    for version in VERSIONS {
        let bounds = Bounds::default().with_version(version);
        let scenarios: Vec<Scenario> = samples(Mode::Legal, bounds).take(300).collect();
        let own = match version {
            Version::Gni => of_gni.to_vec(),
            Version::Rdm => [&of_libfabric[..], &of_rdm].concat(),
            _ => of_libfabric.to_vec(),
        };
        for (feature, has_it) in of_all.iter().chain(&own) {
            let count = scenarios.iter().filter(|scenario| has_it(scenario)).count();
            println!("{version}: {count} of {} have {feature}", scenarios.len());
            assert!(count >= scenarios.len() / 20, "only {count} of {version} have {feature}");
        }
    }
}

#[test]
fn legal_scenarios_call_every_function_of_libfabric() {
    let mut unused: BTreeSet<&str> = Api::Fabric.functions().map(Function::name).collect();
    for scenario in samples(Mode::Legal, Bounds::default().with_version(Version::Rdm)).take(300) {
        unused.retain(|&name| scenario.sites.iter().all(|site| site.call.function.name() != name));
    }
    assert_eq!(unused, BTreeSet::new());
}

#[test]
fn the_other_mode_breaks_every_rule_that_binds_applications() {
    for api in [Api::Fabric, Api::Gni] {
        let mut broken = RuleSet::default();
        for &version in api.versions() {
            for (scenario, seed) in
                samples(Mode::Any, Bounds::new(6, 3).with_version(version)).zip(0..)
            {
                random_ending(&scenario, seed).rules().for_each(|rule| broken.insert(rule));
            }
        }
        assert_eq!(missing(api, Party::Application, broken), [""; 0]);
    }
}
