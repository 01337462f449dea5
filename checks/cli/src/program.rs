//! The result for a recorded program. `run` and `judge` share it, so a saved trace reads the same
//! as the run did.

use crate::reports;
use crate::schema::{Entry, Finding, Run, Sites, Stack, Wait};
use crate::suppressions::Suppressions;
use crate::verdict::Verdict;
use tenure_judge::{Frame, Judgement};
use tenure_model::{Function, Version};

/// Until the program's first context shows its driver's.
pub const ASSUMED_VERSION: Version = Version::V3_0;

/// Puts a judgement into `entry`.
pub fn fill(
    entry: &mut Entry,
    judgement: Judgement,
    suppressions: &Suppressions,
    reports: &reports::Args,
    again: &str,
) {
    let (findings, suppressed) = sift(judgement.findings, suppressions, again);
    findings.into_iter().for_each(|finding| entry.add(finding));
    // A finding that turns out to be expected would no longer make the run fail.
    let is_explained = entry.verdict >= Verdict::Misuse && reports.expect.is_empty();
    let unfinished = judgement.unfinished.filter(|_| !is_explained);
    let reasons = Vec::from_iter(unfinished.into_iter().chain(judgement.inconclusive));
    if !reasons.is_empty() {
        entry.cut_short(reasons.join("; "));
    }
    entry.unchecked = judgement.unchecked;
    let waits = judgement.waits.into_iter().map(|wait| Wait {
        process: wait.process,
        rank: wait.rank,
        thread: wait.thread,
        call: wait.call.map(|call| call.name()),
        at: Stack(wait.at),
        stack: Stack(wait.stack),
        callback: wait.callback,
        explanation: wait.explanation,
        related: wait.related.into_iter().map(Into::into).collect(),
    });
    entry.run = Some(Run { suppressed, waits: waits.collect(), tests: judgement.tests });
}

/// The findings to report, and how many are suppressed. One test's repeats from one site are one
/// finding, whoever called the site.
pub fn sift(
    findings: Vec<tenure_judge::Finding>,
    suppressions: &Suppressions,
    again: &str,
) -> (Vec<Finding>, usize) {
    let mut judgement = Judgement::default();
    judgement.findings = findings;
    let suppressed = judgement.findings.extract_if(.., |found| suppressions.cover(found)).count();
    judgement.merge_findings(|finding| Some(finding.site().map(Frame::to_string)));
    let convert = |found: tenure_judge::Finding| {
        let site = found.site().cloned();
        let (line, reproduce) = (site.as_ref().and_then(|site| site.line), Some(again.to_owned()));
        let sites = Sites {
            count: found.count,
            object: found.object.clone(),
            file: site.as_ref().and_then(|site| site.file.clone()),
            at: Stack(found.at.clone()),
            created: Stack(found.created.clone()),
            released: Stack(found.released.clone()),
            site,
            process: found.process,
            rank: found.rank,
            command: found.command.clone(),
            test: found.test.clone(),
            driver: found.driver.clone(),
            caution: found.caution.clone(),
        };
        // It may be printed at once, before it has a result to tell it the API.
        let api = found.call.map(Function::api);
        let mut finding = Finding { line, reproduce, sites: Some(sites), ..found.into() };
        api.into_iter().for_each(|api| finding.cite(api));
        finding
    };
    (judgement.findings.into_iter().map(convert).collect(), suppressed)
}
