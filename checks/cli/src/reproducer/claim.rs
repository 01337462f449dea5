//! What a program must check, and then show, for that to be the finding and no other fault.

use super::Case;
use crate::schema::Finding;
use crate::{drivers, interrupt};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use tenure_drivers::{Options, Replay};
use tenure_export::Failure;
use tenure_model::{Profile, Question, Reading, Rule};
use tenure_scenario::{Claim, Conjunct, Fact, Quantifier, Role, Scenario, Subject};

/// For seeing a finding again, and then as long for finding a claim about it.
const SEARCH: Duration = Duration::from_secs(5);

/// The scenario with one claim, which is about the finding. If that is disputed, its question is
/// read in the given way.
pub fn focused(case: &Case, strict: bool) -> Option<Scenario> {
    let (mut scenario, finding) = (case.scenario.clone(), case.finding);
    scenario.claims.clear();
    let claim = match finding.rule {
        Rule::CallDoesNotCrash => Some(never(&scenario, Fact::Crash)),
        Rule::CallReturns => Some(never(&scenario, Fact::Deadlock)),
        _ if !is_first_at_its_call(case) => return None,
        _ => own(case).cloned(),
    };
    let chosen = case.entry.readings.iter().filter_map(|name| Reading::from_name(name));
    let question = finding.question.and_then(Question::from_name);
    let disputed = question.map(|question| Reading { question, strict });
    let under = claim.iter().flat_map(|claim| claim.under.iter().copied());
    let readings = Vec::from_iter(chosen.chain(disputed).chain(under));
    scenario.readings = scenario.semantics().with_readings(&readings).readings().to_vec();
    scenario.claims.extend(claim);
    if scenario.claims.is_empty() { derived(case, &scenario) } else { Some(scenario) }
}

/// A claim about a call does not tell one of its findings from another, so it stands for the first.
fn is_first_at_its_call(case: &Case) -> bool {
    let finding = case.finding;
    let is_alike = |other: &&Finding| {
        (other.blame, other.line, other.disputed) == (finding.blame, finding.line, finding.disputed)
    };
    case.entry.findings.iter().find(is_alike).is_none_or(|first| first.rule == finding.rule)
}

fn never(scenario: &Scenario, fact: Fact) -> Claim {
    let (quantifier, conjuncts) = (Quantifier::Never, vec![Conjunct { negated: false, fact }]);
    let (under, text, payloads) = Default::default();
    Claim { quantifier, conjuncts, under, span: 0..0, line: 0, text, payloads }.respelt(scenario)
}

/// Whether the claim is about a call that the finding names, or about that call's callback.
fn concerns(case: &Case, claim: &Claim) -> bool {
    let (scenario, finding) = (&case.scenario, case.finding);
    let lines =
        Vec::from_iter(finding.related.iter().map(|other| other.line).chain([finding.line]));
    let site = |subject| match subject {
        Subject::Call(site) => Some(site),
        Subject::Routine(routine) => match scenario.routines.get(routine)?.role {
            Role::Callback { site } => Some(site),
            _ => None,
        },
        _ => None,
    };
    let mut sites =
        claim.conjuncts.iter().flat_map(|conjunct| conjunct.fact.subjects()).filter_map(site);
    sites.any(|site| lines.contains(&Some(scenario.sites[site].line)))
}

/// One of the scenario's claims that the finding has broken.
fn own<'a>(case: &'a Case) -> Option<&'a Claim> {
    let entry = case.entry;
    // A hunt's scenario has no other claim.
    let is_broken = |claim: &&Claim| {
        entry.shrunk.is_some()
            || entry
                .claims
                .iter()
                .any(|result| result.claim == claim.text && result.result == "broken")
    };
    // What is misuse in the scenario's version may have a required result in the driver's.
    let is_checkable = |claim: &&Claim| {
        claim.conjuncts.iter().all(|conjunct| !matches!(conjunct.fact, Fact::Misuse(_)))
    };
    let broken = || case.scenario.claims.iter().filter(is_broken).filter(is_checkable);
    // With no other finding, whatever was broken follows from this one.
    broken()
        .find(|claim| concerns(case, claim))
        .or(broken().next().filter(|_| entry.findings.len() == 1))
}

/// Runs the scenario until it shows the finding again, and gives it a claim as a hunt would.
fn derived(case: &Case, scenario: &Scenario) -> Option<Scenario> {
    let (entry, finding, launcher) = (case.entry, case.finding, drivers::launcher().ok()?);
    let mut options = Options::default();
    options.separate = entry.separate.unwrap_or_default();
    options.profiles = entry.profiles.iter().filter_map(|name| Profile::from_name(name)).collect();
    options.interrupted = interrupt::flag();
    let began = Instant::now();
    let seeds = (0..).map(|run| entry.seed.unwrap_or_default().wrapping_add(run));
    let mut runs = seeds
        .take_while(|_| began.elapsed() < SEARCH && !interrupt::is_requested())
        .map_while(|seed| {
            options.seed = seed;
            match launcher.run(case.on, scenario, &options) {
                Ok(Replay::Ran(run)) => Some(run),
                _ => None,
            }
        });
    let run =
        runs.find(|run| run.judgement.findings.iter().any(|found| found.rule == finding.rule))?;

    let site = scenario.sites.iter().position(|site| Some(site.line) == finding.line);
    let semantics = case.on.capabilities.semantics(scenario).with_readings(&scenario.readings);
    let mut asked = scenario.clone();
    asked.version = semantics.version();
    let claimed = tenure_hunt::with_claim(
        &asked,
        &run,
        Some(finding.rule),
        site,
        &semantics,
        Instant::now() + SEARCH,
    );
    let is_alone = run.judgement.findings.iter().all(|found| found.rule == finding.rule);
    let is_apt = claimed.claims.first().is_some_and(|claim| is_alone || concerns(case, claim));
    is_apt.then_some(claimed)
}

/// Whether a program that ended so, and printed this, has shown the finding.
pub fn is_shown(case: &Case, status: ExitStatus, output: &str) -> bool {
    let told = match status.signal() {
        None => Failure::told_in(output).filter(|_| status.code() == Some(1)),
        // LLVM's handler, for one, keeps an abort from the program's own.
        Some(signal) => [SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP]
            .contains(&signal)
            .then_some((Failure::Crash, Vec::new())),
    };
    let Some((failure, told)) = told else { return false };
    let (finding, told) = (case.finding, told.join("\n"));
    // A call that is merely slow, such as a build, is not the one that the finding waited for.
    let calls = finding.call.into_iter().chain(finding.related.iter().map(|other| other.call));
    let waits =
        ["the wait for", "pthread_join(", "clFinish(", "clWaitForEvents(", "wait_for_", "poll"];
    let is_its_wait = calls.chain(waits).any(|call| told.contains(call));
    match failure {
        Failure::Crash => finding.rule == Rule::CallDoesNotCrash,
        Failure::Hang => finding.waited_ms.is_some() && is_its_wait,
        Failure::Claim => !matches!(finding.rule, Rule::CallDoesNotCrash | Rule::CallReturns),
    }
}
