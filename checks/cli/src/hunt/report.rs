//! Saves and reports each fault that a hunt finds.

use super::args::Args;
use super::files;
use crate::findings;
use crate::options::replay_command;
use crate::results::Results;
use crate::schema::{ClaimResult, Entry, Finding, Shrunk};
use crate::terminal::{Stream, counted, is_control, print_error, show_progress};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tenure_drivers::Probed;
use tenure_hunt::{Cause, Plan, Tally};
use tenure_model::Rule;

/// How often a log, which cannot rewrite a line, is told of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Report<'a> {
    args: &'a Args,
    on: &'a Probed,
    plan: &'a Plan,
    /// By the number of the cause.
    found: BTreeMap<usize, (Entry, Option<PathBuf>)>,
    logged: Duration,
}

impl<'a> Report<'a> {
    pub fn new(args: &'a Args, on: &'a Probed, plan: &'a Plan) -> Report<'a> {
        Report { args, on, plan, found: BTreeMap::new(), logged: Duration::ZERO }
    }

    pub fn show_progress(&mut self, tally: &Tally) {
        let line = format!(
            "{} s: {}, {} rules, {} found, {} shrinking",
            tally.elapsed.as_secs(),
            counted(tally.scenarios as usize, "scenario"),
            self.coverage(tally).0.len(),
            self.found.len(),
            tally.shrinking
        );
        show_progress(&line);
        if !std::io::stderr().is_terminal() && tally.elapsed >= self.logged + LOG_INTERVAL {
            self.logged += LOG_INTERVAL;
            print_error(&line);
        }
    }

    pub fn add(&mut self, number: usize, cause: Cause, results: &mut Results) {
        let heading = self.heading(&cause);
        let text = format!("{heading}{}", cause.scenario);
        let driver = self.on.driver.name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let stem = format!("{}.{driver}", cause.finding.rule);
        let saved = match self.found.remove(&number) {
            Some((earlier, Some(path))) if earlier.findings[0].rule == cause.finding.rule => {
                crate::outputs::save(&path, &text).map(|()| path)
            }
            // The earlier file is named after another rule.
            Some((_, Some(path))) => files::create(&self.args.out, &stem, &text)
                .inspect(|_| _ = std::fs::remove_file(path)),
            _ => files::create(&self.args.out, &stem, &text),
        };
        show_progress("");
        let path =
            saved.map_err(|error| results.reject(&self.args.out.display().to_string(), error)).ok();
        let subject = path.as_ref().map_or(stem, |path| path.display().to_string());
        match path {
            Some(_) => say!("found {subject}"),
            None => say!("{text}"),
        }
        let entry = self.entry(&subject, cause, heading.lines().count() as u32);
        self.found.insert(number, (entry, path));
    }

    fn heading(&self, cause: &Cause) -> String {
        let Cause { finding, rate, found_in, .. } = cause;
        let capabilities = &self.on.capabilities;
        let version = capabilities.driver_version.trim_start_matches(&capabilities.platform);
        let driver = format!("{} {}", capabilities.platform, version.trim_start());
        let disputed =
            finding.question.map(|question| format!(", which is disputed under {question}"));
        let disputed = disputed.unwrap_or_default();
        let mut lines = vec![
            format!("{driver} breaks {}{disputed}.", finding.rule),
            format!("Seen: {}.", finding.seen),
            format!("Allowed: {}.", finding.allowed),
            format!(
                "It failed {rate}. It was shrunk from scenario {found_in} of seed {}.",
                self.plan.seed
            ),
        ];
        let is_separate = capabilities.separates(&self.plan.options);
        lines.extend(is_separate.then(|| "It was run with --separate.".to_owned()));
        lines.extend((!cause.is_minimal).then(|| "The shrinking was cut short.".to_owned()));
        lines.extend(cause.scenario.claims.is_empty().then(|| NO_CLAIM.to_owned()));
        // A driver's own words must stay inside the comment.
        let comment =
            |line: &String| format!("# {}\n", line.replace(|c| is_control(c) || c == '\n', " "));
        lines.iter().map(comment).collect()
    }

    fn entry(&self, subject: &str, cause: Cause, heading_lines: u32) -> Entry {
        let Cause { scenario, rate, seed, .. } = &cause;
        let Args { common, conditions, .. } = self.args;
        let command =
            replay_command(subject, self.on, *seed, rate.runs_to_see(), common, conditions);
        let claim = |claim: &tenure_scenario::Claim| ClaimResult {
            claim: claim.text.clone(),
            line: claim.line + heading_lines,
            result: "broken",
        };
        let mut entry = Entry {
            seed: Some(*seed),
            runs: Some(rate.runs as usize),
            claims: scenario.claims.iter().map(claim).collect(),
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
        entry.add(Finding {
            line: cause.finding.line.map(|line| line + heading_lines),
            record: None,
            reproduce: Some(command),
            ..Finding::from(cause.finding).with(cause.evidence)
        });
        entry
    }

    /// The driver's rules that were exercised, and those that were not.
    fn coverage(&self, tally: &Tally) -> (BTreeSet<Rule>, BTreeSet<Rule>) {
        self.plan.rules(self.on).into_iter().partition(|&rule| tally.coverage.of(rule) > 0)
    }

    pub fn finish(mut self, tally: &Tally, results: &mut Results) {
        show_progress("");
        let entries = self.found.values_mut().map(|(entry, _)| entry);
        super::reproducers::attach(entries.collect(), self.on, results);
        self.found.values().for_each(|(entry, _)| print_cause(entry));
        let (exercised, missed) = self.coverage(tally);
        let names = |rules: &BTreeSet<Rule>| Vec::from_iter(rules.iter().map(|rule| rule.name()));
        let seconds = tally.elapsed.as_secs_f64();
        let is_interrupted = self.plan.options.interrupted.load(Relaxed);
        say!(
            "\n{} on {}{} in {seconds:.1} s{}: {}",
            counted(tally.scenarios as usize, "scenario"),
            self.on.driver.name,
            if self.on.capabilities.separates(&self.plan.options) {
                " with --separate"
            } else {
                ""
            },
            if is_interrupted { ", then interrupted" } else { "" },
            counted(self.found.len(), "fault")
        );
        let asides = [
            (tally.repeats, "failed like an earlier one"),
            (tally.skipped, "more were left out, as likely to"),
            (tally.unconfirmed, "failed in a way that a new process did not repeat"),
        ];
        asides
            .iter()
            .filter(|(count, _)| *count > 0)
            .for_each(|(count, what)| say!("  {count} {what}"));
        tally
            .inconclusive
            .iter()
            .for_each(|(reason, count)| say!("  {count} inconclusive: {reason}"));
        say!(
            "Rule coverage: {} of {} rules, and {} pairs of rules",
            exercised.len(),
            exercised.len() + missed.len(),
            tally.coverage.pairs()
        );
        if !missed.is_empty() {
            say!("  not exercised: {}", names(&missed).join(", "));
        }

        let inconclusive: u64 = tally.inconclusive.values().sum();
        results.add_fields(json!({
            "scenarios": tally.scenarios,
            "seed": self.plan.seed,
            "seconds": seconds,
            "interrupted": is_interrupted,
            "repeats": tally.repeats,
            "skipped": tally.skipped,
            "unconfirmed": tally.unconfirmed,
            "inconclusive": inconclusive,
            "coverage": {"exercised": names(&exercised), "missed": names(&missed), "pairs": tally.coverage.pairs()},
        }));
        if self.found.is_empty() {
            let semantics = self.plan.semantics(self.on, self.plan.versions(self.on)[0]);
            let mut entry = Entry {
                seed: Some(self.plan.seed),
                ..Entry::on("hunt", self.on, &self.plan.options, &semantics)
            };
            if is_interrupted {
                entry.cut_short("the hunt was interrupted".to_owned());
            } else if 2 * inconclusive >= tally.scenarios {
                entry.cut_short("too few scenarios were judged".to_owned());
            }
            findings::print(&entry, Stream::Output);
            results.push(entry);
        }
        self.found.into_values().for_each(|(entry, _)| results.push(entry));
    }
}

const NO_CLAIM: &str = "No claim was found for it, so only `tenure replay` shows it.";

fn print_cause(entry: &Entry) {
    findings::print(entry, Stream::Output);
    let Some(Shrunk { failures, calls, .. }) = entry.shrunk else { return };
    say!(
        "  fails      {failures} of {} runs, in {}",
        entry.runs.unwrap_or(0),
        counted(calls, "call")
    );
    for ClaimResult { claim, .. } in &entry.claims {
        say!("  breaks     {claim}");
    }
}
