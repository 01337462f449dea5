//! `--junit`: a suite for each driver, and a case for each result or for each of a test runner's tests.

use crate::findings;
use crate::schema::{Entry, InputError, Run};
use crate::terminal::printable;
use crate::verdict::{Status, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::collections::BTreeMap;
use std::io::Write;
use tenure_judge::Test;

/// The suite of what has run on no driver.
const NO_DRIVER: &str = "tenure";

pub fn write(
    entries: &[Entry],
    errors: &[InputError],
    strict: bool,
    file: impl Write,
) -> anyhow::Result<()> {
    let mut suites = BTreeMap::new();
    for entry in entries {
        let name = entry.driver.as_deref().unwrap_or(NO_DRIVER);
        let suite =
            suites.entry(name).or_insert_with(|| {
                let mut suite = TestSuite::new(text(name));
                let version = entry.driver_version.iter();
                suite.add_properties(
                    version.map(|version| ("driver_version".to_owned(), text(version))),
                );
                let device = entry.device_number.zip(entry.device.as_ref());
                suite.add_properties(device.map(|(number, name)| {
                    ("device".to_owned(), text(&format!("{number}: {name}")))
                }));
                suite
            });
        let parts = by_test(entry);
        for entry in if parts.is_empty() { std::slice::from_ref(entry) } else { &parts } {
            let mut case = TestCase::new(text(&entry.subject), status(entry, strict));
            case.set_classname(text(name));
            let has_details = !entry.findings.is_empty() || !entry.unchecked.is_empty();
            if matches!(case.status, TestCaseStatus::Success { .. }) && has_details {
                case.set_system_out(details(entry));
            }
            suite.add_test_case(case);
        }
    }
    for error in errors {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("bad input").set_message(text(&error.message));
        let mut case = TestCase::new(text(&error.subject), status);
        case.set_classname(NO_DRIVER);
        suites.entry(NO_DRIVER).or_insert_with(|| TestSuite::new(NO_DRIVER)).add_test_case(case);
    }
    let mut report = Report::new("tenure");
    report.add_test_suites(suites.into_values());
    Ok(report.serialize(file)?)
}

/// A result for each test, then one for the run if anything belongs to no test. It is empty if
/// there was no test runner.
fn by_test(entry: &Entry) -> Vec<Entry> {
    let Some(run) = entry.run.as_ref().filter(|run| !is_one_case(&run.tests)) else {
        return Vec::new();
    };
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for finding in &entry.findings {
        let test = finding.sites.as_ref().and_then(|sites| sites.test.as_deref());
        by_name.entry(test).or_default().push(finding.clone());
    }
    let mut part = |test| {
        let subject = Option::unwrap_or(test, entry.subject.as_str()).to_owned();
        let mut part = Entry { subject, run: Some(Run::default()), ..Entry::default() };
        let findings = by_name.remove(&test).unwrap_or_default();
        findings.into_iter().for_each(|finding| part.add(finding));
        part
    };
    let mut parts = Vec::new();
    for test in &run.tests {
        let mut part = part(Some(test.name.as_str()));
        // A fault explains why its test went no further.
        let unfinished =
            test.unfinished.clone().filter(|_| part.for_exit_status().0 < Verdict::Misuse);
        unfinished.into_iter().for_each(|reason| part.cut_short(reason));
        parts.push(part);
    }
    let mut rest = part(None);
    entry.reason.iter().for_each(|reason| rest.cut_short(reason.clone()));
    parts.extend(rest.needs_attention().then_some(rest));
    // Nothing says which tests a dropped check would have failed.
    parts.iter_mut().for_each(|part| part.unchecked.clone_from(&entry.unchecked));
    parts
}

/// Whether there were no tests, or only the one of pytest's that has started Tenure itself.
fn is_one_case(tests: &[Test]) -> bool {
    let own = std::env::var("PYTEST_CURRENT_TEST").unwrap_or_default();
    tests.iter().all(|test| own.rsplit_once(" (").is_some_and(|(name, _)| name == test.name))
}

/// A case fails where the command would, had it no other result.
fn status(entry: &Entry, strict: bool) -> TestCaseStatus {
    let counted = entry.for_exit_status();
    let is_expected = entry.findings.iter().any(|finding| finding.expected == Some(true));
    let mut status = match Status::of(&[counted], strict) {
        _ if counted.0 == Verdict::Unsupported => TestCaseStatus::skipped(),
        Status::Success if is_expected => TestCaseStatus::skipped(),
        Status::Success => return TestCaseStatus::success(),
        Status::Fault => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let rules =
        entry.findings.iter().filter(|finding| !finding.claimed).map(|finding| {
            match finding.expected {
                Some(true) => format!("{} (expected)", finding.rule),
                _ => finding.rule.to_string(),
            }
        });
    let claims = entry
        .claims
        .iter()
        .filter(|claim| claim.result == "refuted")
        .map(|claim| claim.claim.clone());
    let causes: Vec<_> = rules.chain(claims).chain(entry.reason.clone()).collect();
    status.set_type(entry.verdict.to_string()).set_message(text(&causes.join(", ")));
    status.set_description(details(entry));
    status
}

fn details(entry: &Entry) -> String {
    let found = entry.findings.iter();
    let found = found
        .map(|finding| (findings::headline(entry, finding), findings::all_rows(entry, finding)));
    let paragraphs = found.chain(findings::unchecked(entry)).map(|(headline, rows)| {
        let lines = [headline].into_iter().chain(rows.into_iter().map(findings::line));
        lines.collect::<Vec<_>>().join("\n")
    });
    text(&paragraphs.collect::<Vec<_>>().join("\n\n"))
}

/// XML has no way to write these two, nor most control characters.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
