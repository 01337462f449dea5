//! The result for a recorded program. `run` and `judge` share it, so a saved trace reads the same
//! as the run did.

use crate::reports;
use crate::schema::{Entry, Finding, Run, Sites, Stack, Wait};
use crate::suppressions::Suppressions;
use crate::verdict::Verdict;
use tenure_judge::{Frame, Judgement};
use tenure_model::Version;

/// Until the program's first context shows its driver's.
pub const ASSUMED_VERSION: Version = Version::V3_0;

/// Puts a judgement into `entry`. Repeats from one site are one finding, whoever called the site.
pub fn fill(
    entry: &mut Entry,
    mut judgement: Judgement,
    suppressions: &Suppressions,
    reports: &reports::Args,
    again: &str,
) {
    let suppressed = judgement.findings.extract_if(.., |found| suppressions.cover(found)).count();
    judgement.merge_findings(|finding| Some(finding.site().map(Frame::to_string)));
    for found in judgement.findings {
        let (file, line) = found.site().map(|site| (site.file.clone(), site.line)).unzip();
        let sites = Sites {
            count: found.count,
            object: found.object.clone(),
            file: file.flatten(),
            at: Stack(found.at.clone()),
            created: Stack(found.created.clone()),
            released: Stack(found.released.clone()),
            process: found.process,
            driver: found.driver.clone(),
            caution: found.caution.clone(),
        };
        let (line, reproduce) = (line.flatten(), Some(again.to_owned()));
        entry.add(Finding { line, reproduce, sites: Some(sites), ..found.into() });
    }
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
        thread: wait.thread,
        call: wait.call.map(|call| call.name()),
        at: Stack(wait.at),
        explanation: wait.explanation,
        related: wait.related.into_iter().map(Into::into).collect(),
    });
    entry.run = Some(Run { suppressed, waits: waits.collect() });
}
