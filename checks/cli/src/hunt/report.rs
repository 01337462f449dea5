//! Saves and reports each fault that a hunt finds.

use super::args::Args;
use super::expected::Expected;
use super::files::{Directory, Kept};
use super::heading;
use super::reproducers::Reproducers;
use super::summary::Summary;
use crate::findings;
use crate::options::replay_command;
use crate::results::Results;
use crate::schema::{ClaimResult, Entry, Finding, Shrunk};
use crate::terminal::{Stream, counted, print_error, show_progress};
use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;
use tenure_drivers::Probed;
use tenure_hunt::{Cause, Plan, Tally};
use tenure_scenario::Scenario;

/// How often a log, which cannot rewrite a line, is told of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// For reproducing a fault with a scenario whose rate this hunt has not measured.
const RUNS_OF_ANOTHER_SCENARIO: u32 = 10;

pub struct Report<'a> {
    args: &'a Args,
    on: &'a Probed,
    plan: &'a Plan,
    directory: Directory<'a>,
    /// By the number of the cause, with the file if this hunt has written it.
    found: BTreeMap<usize, (Entry, Option<PathBuf>)>,
    /// The expected faults that have come again.
    seen_again: Vec<Entry>,
    reproducers: Reproducers,
    logged: Duration,
}

impl<'a> Report<'a> {
    pub fn new(args: &'a Args, on: &'a Probed, plan: &'a Plan, directory: Directory<'a>) -> Self {
        let (found, seen_again, reproducers, logged) = Default::default();
        Report { args, on, plan, directory, found, seen_again, reproducers, logged }
    }

    pub fn show_progress(&mut self, tally: &Tally) {
        self.reproducers.advance(self.found.values().map(|(entry, _)| entry), self.on);
        let line = Summary { on: self.on, plan: self.plan, tally }.progress(self.found.len());
        show_progress(&line);
        if !std::io::stderr().is_terminal() && tally.elapsed >= self.logged + LOG_INTERVAL {
            self.logged += LOG_INTERVAL;
            print_error(&line);
        }
    }

    pub fn add(&mut self, number: usize, cause: &Cause, results: &mut Results) {
        let text = format!("{}{}", heading::write(cause, self.on, self.plan), cause.scenario);
        let own = self.found.remove(&number).and_then(|(_, path)| path);
        let kept = self.directory.keep(cause, &text, own.as_deref());
        show_progress("");
        let as_saved = tenure_scenario::parse(&text).ok();
        let (mut entry, own) = match kept {
            Ok(Kept::Written(path)) => {
                say!("found {}", path.display());
                (self.entry(&path.display().to_string(), cause, as_saved.as_ref()), Some(path))
            }
            Ok(Kept::Earlier(path, saved)) => {
                say!("found again {}", path.display());
                (self.entry(&path.display().to_string(), cause, Some(&saved.scenario)), None)
            }
            Err(error) => {
                results.reject(&self.args.out.display().to_string(), error);
                say!("{text}");
                (self.entry(&self.directory.stem(cause), cause, as_saved.as_ref()), None)
            }
        };
        entry.findings[0].expected = (!self.args.expect.is_empty()).then_some(false);
        // Two causes can turn out to be one only by way of another hunt's file.
        if self.found.values().all(|(other, _)| other.subject != entry.subject) {
            self.found.insert(number, (entry, own));
        }
    }

    pub fn add_expected(&mut self, expected: &Expected, cause: &Cause) {
        let mut entry = self.entry(&expected.subject, cause, expected.scenario.as_ref());
        entry.findings[0].expected = Some(true);
        // What came again has not been shrunk, and would tell a later `--expect` less.
        if let (Some(shrunk), Some(scenario)) = (&mut entry.shrunk, &expected.scenario) {
            (shrunk.scenario, shrunk.calls) = (scenario.to_string(), scenario.sites.len());
            shrunk.minimal = expected.is_minimal;
        }
        self.seen_again.push(entry);
    }

    /// `file` is what the subject holds. Its lines and claims apply if that is the cause's scenario.
    fn entry(&self, subject: &str, cause: &Cause, file: Option<&Scenario>) -> Entry {
        let Cause { scenario, rate, .. } = cause;
        let Args { common, conditions, .. } = self.args;
        let file = file.filter(|file| file.to_string() == scenario.to_string());
        let (seed, runs) = match file {
            Some(_) => (cause.seed, rate.runs_to_see()),
            None => (0, rate.runs_to_see().max(RUNS_OF_ANOTHER_SCENARIO)),
        };
        let claim = |claim: &tenure_scenario::Claim| ClaimResult {
            claim: claim.text.clone(),
            line: claim.line,
            result: "broken",
        };
        let mut entry = Entry {
            seed: Some(cause.seed),
            runs: Some(rate.runs as usize),
            claims: file.iter().flat_map(|file| &file.claims).map(claim).collect(),
            shrunk: Some(Shrunk {
                failures: rate.failures,
                calls: scenario.sites.len(),
                minimal: cause.is_minimal,
                found_in: cause.found_in,
                scenario: scenario.to_string(),
            }),
            ..Entry::on(
                subject,
                self.on,
                &self.plan.options,
                &self.plan.semantics(self.on, cause.version),
            )
        };
        let site = scenario.sites.iter().position(|site| Some(site.line) == cause.finding.line);
        entry.add(Finding {
            line: file.zip(site).map(|(file, site)| file.sites[site].line),
            record: None,
            reproduce: Some(replay_command(subject, self.on, seed, runs, common, conditions)),
            ..Finding::from(cause.finding.clone()).with(cause.run.evidence(&cause.finding))
        });
        entry
    }

    pub fn finish(mut self, tally: &Tally, results: &mut Results) {
        show_progress("");
        let entries = self.found.values_mut().map(|(entry, _)| entry);
        self.reproducers.attach(entries.collect(), self.on, tally.elapsed, results);
        self.found.values().for_each(|(entry, _)| print_cause(entry));
        let summary = Summary { on: self.on, plan: self.plan, tally };
        if self.args.expect.is_empty() {
            summary.print(&counted(self.found.len(), "fault"));
        } else {
            if !self.seen_again.is_empty() {
                say!();
            }
            for Entry { findings, subject, .. } in &self.seen_again {
                say!("expected: {}, as in {subject}", findings[0].rule);
            }
            let new = counted(self.found.len(), "new fault");
            summary.print(&format!("{new}, and {} expected", self.seen_again.len()));
        }
        results.add_fields(summary.fields());
        if self.found.is_empty() {
            let semantics = self.plan.semantics(self.on, self.plan.versions(self.on)[0]);
            let mut entry = Entry {
                seed: Some(self.plan.seed),
                ..Entry::on("hunt", self.on, &self.plan.options, &semantics)
            };
            if summary.is_interrupted() {
                entry.cut_short("the hunt was interrupted".to_owned());
            } else if 2 * summary.inconclusive() >= tally.scenarios {
                entry.cut_short("too few scenarios were judged".to_owned());
            }
            findings::print(&entry, Stream::Output);
            results.push(entry);
        }
        let new = self.found.into_values().map(|(entry, _)| entry);
        new.chain(self.seen_again).for_each(|entry| results.push(entry));
    }
}

fn print_cause(entry: &Entry) {
    findings::print(entry, Stream::Output);
    let Some(Shrunk { failures, calls, minimal, .. }) = entry.shrunk else { return };
    say!(
        "  fails      {failures} of {} runs, in {}{}",
        entry.runs.unwrap_or(0),
        counted(calls, "call"),
        if minimal { "" } else { "; the shrinking was cut short" }
    );
    for ClaimResult { claim, .. } in &entry.claims {
        say!("  breaks     {claim}");
    }
}
