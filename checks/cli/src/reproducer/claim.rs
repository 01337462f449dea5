//! What a program must check, and then show, for that to be the finding and no other fault.

use super::Case;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use tenure_export::Failure;
use tenure_model::{Code, Question, Reading, Rule};
use tenure_scenario::{Claim, Conjunct, Expected, Fact, Quantifier, Role, Scenario, Subject};

/// The scenario with only the claims that are about the finding, if there is any to make.
pub fn focused(case: &Case) -> Option<Scenario> {
    let (mut scenario, finding) = (case.scenario.clone(), case.finding);
    scenario.claims = match finding.rule {
        Rule::CallDoesNotCrash => vec![new(&scenario, Quantifier::Never, Fact::Crash)],
        Rule::CallReturns => vec![new(&scenario, Quantifier::Never, Fact::Deadlock)],
        _ => {
            Some(own(case)).filter(|own| !own.is_empty()).or_else(|| Some(vec![implied(case)?]))?
        }
    };
    let strict = finding
        .question
        .and_then(Question::from_name)
        .map(|question| Reading { question, strict: true });
    let chosen = case.entry.readings.iter().filter_map(|name| Reading::from_name(name));
    let under = scenario.claims.iter().flat_map(|claim| claim.under.iter().copied());
    let readings = Vec::from_iter(chosen.chain(strict).chain(under));
    scenario.readings = scenario.semantics().with_readings(&readings).readings().to_vec();
    Some(scenario)
}

fn new(scenario: &Scenario, quantifier: Quantifier, fact: Fact) -> Claim {
    let (under, text, payloads) = Default::default();
    let conjuncts = vec![Conjunct { negated: false, fact }];
    Claim { quantifier, conjuncts, under, span: 0..0, line: 0, text, payloads }.respelt(scenario)
}

/// One that the driver broke, or else all that it may have broken under the strict reading.
fn own(case: &Case) -> Vec<Claim> {
    let (scenario, finding) = (&case.scenario, case.finding);
    let lines =
        Vec::from_iter(finding.related.iter().map(|other| other.line).chain([finding.line]));
    let is_named = |subject| match subject {
        Subject::Call(site) => lines.contains(&Some(scenario.sites[site].line)),
        Subject::Routine(routine) => match scenario.routines[routine].role {
            Role::Callback { site } => lines.contains(&Some(scenario.sites[site].line)),
            _ => false,
        },
        _ => false,
    };
    let concerns = |claim: &&Claim| {
        claim.conjuncts.iter().any(|conjunct| conjunct.fact.subjects().any(is_named))
    };
    let is_broken = |claim: &&Claim| {
        // A hunt's scenario has no other claim.
        case.entry.shrunk.is_some()
            || case
                .entry
                .claims
                .iter()
                .any(|result| result.claim == claim.text && result.result == "broken")
    };
    let binding =
        || scenario.claims.iter().filter(|claim| claim.quantifier != Quantifier::Sometimes);
    // With no other finding, whatever was broken follows from this one.
    let consequence = || binding().find(is_broken).filter(|_| case.entry.findings.len() == 1);
    match binding().filter(concerns).find(is_broken).or_else(consequence) {
        Some(claim) => vec![claim.clone()],
        None => binding().filter(concerns).filter(|_| finding.disputed).cloned().collect(),
    }
}

/// What the finding itself says, where that is one fact.
fn implied(case: &Case) -> Option<Claim> {
    let (scenario, finding) = (&case.scenario, case.finding);
    let is_meant = |site: &tenure_scenario::Site| {
        Some(site.line) == finding.line && Some(site.call.function.name()) == finding.call
    };
    let site = scenario.sites.iter().position(is_meant)?;
    let fact = match finding.rule {
        Rule::CallSucceeds => Fact::Returns(site, Expected::Code(Code::SUCCESS)),
        _ => Fact::Runs(Subject::Routine(finding.waited_ms.and(scenario.sites[site].callback)?)),
    };
    Some(new(scenario, Quantifier::Always, fact))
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
