//! The scenario suite against the model: one case for each scenario, and one for each rule.

use libtest_mimic::{Failed, Trial};
use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};
use tenure_explore::{ClaimStatus, Exploration, Limits, explore};
use tenure_model::{Rule, State};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

pub fn trials() -> Vec<Trial> {
    let scenarios = tenure_spec::scenarios().into_iter().map(|file| {
        Trial::test(format!("scenario::{}", file.name), move || {
            explored(file.name)?.is_as_claimed()
        })
    });
    let rules = Rule::ALL.iter().filter(|rule| !rule.concerns_results()).map(|&rule| {
        Trial::test(format!("rule::{rule}"), move || is_consulted_by_its_scenarios(rule))
    });
    scenarios.chain(rules).collect()
}

struct Case {
    scenario: Scenario,
    exploration: Exploration,
}

/// Explores a scenario once, however many cases ask for it.
fn explored(name: &str) -> Result<&'static Case, Failed> {
    type Cases = BTreeMap<&'static str, (&'static str, OnceLock<Result<Case, String>>)>;
    static CASES: LazyLock<Cases> = LazyLock::new(|| {
        let files = tenure_spec::scenarios().into_iter();
        files.map(|file| (file.name, (file.text, OnceLock::new()))).collect()
    });
    let (text, case) = CASES.get(name).ok_or_else(|| format!("there is no scenario {name}"))?;
    let case = case.get_or_init(|| Case::new(text)).as_ref();
    case.map_err(|mistake| format!("{name}:{mistake}").into())
}

impl Case {
    fn new(text: &str) -> Result<Case, String> {
        let scenario = tenure_scenario::parse(text)
            .map_err(|mistakes| format!("{}: {}", mistakes[0].position(text).0, mistakes[0]))?;
        let watch = Watch::new(&scenario, &[]);
        let exploration = explore(&scenario, &scenario.semantics(), &watch, &Limits::default());
        Ok(Case { scenario, exploration })
    }

    fn consults(&self, rule: Rule) -> bool {
        // The model never crashes, but what it says of a crash bears on every legal program.
        let of_crashes = State::default().crash(&self.scenario.semantics(), None).consulted;
        self.exploration.consulted.contains(rule)
            || of_crashes.contains(rule) && self.exploration.faults.is_empty()
    }

    fn is_as_claimed(&self) -> Result<(), Failed> {
        let Exploration { claims, faults, cut, .. } = &self.exploration;
        let mut problems: Vec<String> = cut.iter().map(ToString::to_string).collect();
        if claims.is_empty() {
            problems.push("it claims nothing".to_owned());
        }
        for (claim, result) in self.scenario.claims.iter().zip(claims) {
            if result.status != ClaimStatus::Holds {
                problems.push(format!("{:?}: {}", result.status, claim.text));
            }
        }
        for fault in faults.iter().filter(|fault| !fault.claimed) {
            let seen = fault.breach.seen(&|id| self.scenario.name_of(id));
            problems.push(format!("unclaimed {}: {seen}", fault.breach.rule));
        }
        fail_on(&problems)
    }
}

fn is_consulted_by_its_scenarios(rule: Rule) -> Result<(), Failed> {
    let prose = tenure_spec::entry(rule.name()).ok_or("it has no prose")?;
    let mut problems = Vec::new();
    if prose.scenarios().next().is_none() {
        problems.push("its prose lists no scenario".to_owned());
    }
    for name in prose.scenarios() {
        if !explored(name)?.consults(rule) {
            problems.push(format!("{name} never consults it"));
        }
    }
    fail_on(&problems)
}

fn fail_on(problems: &[String]) -> Result<(), Failed> {
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}
