//! The runs of one script on one driver, summed up as one result.

use super::args::Args;
use super::expectation::Expectation;
use super::script::Script;
use crate::options::replay_command;
use crate::schema::{ClaimResult, Entry, Finding};
use crate::verdict::Verdict;
use crate::{interrupt, traces};
use std::collections::BTreeMap;
use std::sync::Arc;
use tenure_drivers::{Launcher, Options, Probed, Replay, Run, Session};
use tenure_judge::{End, Record, Unchecked};
use tenure_model::{Party, Semantics};
use tenure_runner::observe;
use tenure_scenario::outcome::Outcome;

/// The reason given for runs that Ctrl-C has kept from starting.
pub const INTERRUPTED: &str = "the replay was interrupted";

pub struct DriverResult {
    pub entry: Entry,
    /// How many calls its script has.
    pub calls: usize,
    /// Why the model's outcomes in the entry may be incomplete.
    pub gap: Option<String>,
    /// Why a trace could not be saved.
    pub unsaved: Option<anyhow::Error>,
}

/// What all runs share.
pub struct Replayer<'a> {
    pub launcher: Launcher,
    pub args: &'a Args,
}

/// A script and a driver, with what the model allows that driver to do.
pub struct Task<'a> {
    script: &'a Script,
    on: &'a Probed,
    expectation: Option<Arc<Expectation<'a>>>,
}

impl Replayer<'_> {
    /// A task for each driver that the script is meant for. Those with the same rules share a search.
    pub fn prepare<'t>(&self, script: &'t Script, drivers: &'t [Probed]) -> Vec<Task<'t>> {
        // A driver of another API is worth a result only if both were asked for by name.
        let is_named = !self.args.inputs.is_empty() && !self.args.drivers.is_empty();
        let is_meant =
            |on: &&Probed| is_named || on.driver.implements(script.scenario.version.api());
        let drivers: Vec<&Probed> = drivers.iter().filter(is_meant).collect();

        // A saved trace is one schedule with no claims, so there is nothing to explore.
        let explores = |on: &&Probed| {
            script.saved.is_none()
                && self.unsupported(script, on).is_none()
                && !interrupt::is_requested()
        };
        let rules = |on: &Probed| {
            let promised = on.capabilities.semantics(&script.scenario);
            (promised.version(), promised.profiles().to_vec())
        };
        let mut expectations = BTreeMap::new();
        for on in drivers.iter().copied().filter(explores) {
            let semantics = self.semantics(script, on);
            let expect =
                || Arc::new(Expectation::new(&script.subject, &script.scenario, semantics));
            expectations.entry(rules(on)).or_insert_with(expect);
        }
        let task = |on| Task { script, on, expectation: expectations.get(&rules(on)).cloned() };
        drivers.into_iter().map(task).collect()
    }

    fn semantics(&self, script: &Script, on: &Probed) -> Semantics {
        let promised = on.capabilities.semantics(&script.scenario);
        self.args.common.semantics(
            promised.version(),
            promised.profiles(),
            &script.scenario.readings,
        )
    }

    /// Why the script is not for this driver.
    fn unsupported(&self, script: &Script, on: &Probed) -> Option<String> {
        let promised = self.semantics(script, on);
        let unpromised =
            script.scenario.profiles.iter().find(|profile| !promised.profiles().contains(profile));
        match unpromised.filter(|_| on.driver.implements(script.scenario.version.api())) {
            Some(profile) => {
                Some(format!("needs --profile {profile}, if the driver promises that"))
            }
            None => on.capabilities.lacks_with(&script.scenario, &self.args.conditions.options()),
        }
    }

    pub fn replay(&self, task: &Task) -> DriverResult {
        let (script, on, expectation) = (task.script, task.on, task.expectation.as_deref());
        let mut entry = Entry {
            seed: Some(self.args.seed),
            origin: script.origin.clone(),
            ..Entry::on(
                &script.subject,
                on,
                &self.args.conditions.options(),
                &self.semantics(script, on),
            )
        };
        let (mut runs, mut seen, mut unsaved) = (0, BTreeMap::new(), None);
        let mut unsupported = self.unsupported(script, on);
        let mut session = match self.args.fresh {
            true => Session::fresh(&self.launcher, on),
            false => Session::for_one_scenario(&self.launcher, on),
        };
        while unsupported.is_none() && runs < self.args.runs.get() {
            if interrupt::is_requested() {
                entry.cut_short(INTERRUPTED.to_owned());
                break;
            }
            let seed = self.args.seed.wrapping_add(runs as u64);
            let _turn = crate::wrap::take_turn(on, &script.subject, seed);
            let mut run = match session.run(&script.scenario, &self.options(script, on, seed)) {
                Ok(Replay::Ran(run)) => run,
                Ok(Replay::Unsupported(reason)) => {
                    unsupported = Some(reason);
                    break;
                }
                Err(error) => {
                    entry.cut_short(error.to_string());
                    break;
                }
            };
            runs += 1;
            run.header.scenario = Some(script.subject.clone());
            unsaved = unsaved.or(self.save(script, on, seed, &run).err());
            let earlier = entry.findings.len();
            let Args { common, conditions, .. } = self.args;
            // The finding may need the runs that the process has made before this one.
            let needed = session.runs_in_process();
            let first = seed.wrapping_sub(u64::from(needed) - 1);
            let command = replay_command(&script.subject, on, first, needed, common, conditions);
            add_findings(&mut entry, &run, expectation, &command);
            if self.args.reports.html.is_some() {
                // The header is a trace's first line.
                let records = (2..).zip(&run.records);
                traces::attach_timelines(&mut entry.findings[earlier..], &run.header, records);
            }
            if let Some(expectation) = expectation {
                *seen.entry(outcome(&mut entry, script, &run, expectation)).or_insert(0) += 1;
            }
            if let Some(saved) = script.saved.as_ref().filter(|_| runs == 1) {
                entry.differences = Some(saved.differences_to(&run.records));
            }
            // Each further run would cost the same wait, and most likely say the same.
            if matches!(run.records.last(), Some(Record::End { how: End::Timeout, .. })) {
                break;
            }
        }
        entry.runs = Some(runs);
        if let Some(saved) = &script.saved {
            for finding in &mut entry.findings {
                finding.line = finding.line.and_then(|line| saved.line_behind(line));
            }
        }
        match (unsupported, expectation) {
            (Some(reason), _) if runs == 0 => {
                (entry.verdict, entry.reason) = (Verdict::Unsupported, Some(reason));
            }
            (_, Some(expectation)) => self.compare(&mut entry, script, expectation, &seen),
            _ => {}
        }
        let calls = script.scenario.sites.len();
        DriverResult { entry, calls, gap: expectation.and_then(Expectation::gap), unsaved }
    }

    /// Adds what the model knows and the runs alone do not show.
    fn compare(
        &self,
        entry: &mut Entry,
        script: &Script,
        expectation: &Expectation,
        seen: &BTreeMap<Outcome, usize>,
    ) {
        entry.outcomes = expectation.outcomes(seen);
        if let Some(gap) = expectation.gap() {
            let why = format!("{gap}; `tenure check` searches further");
            entry.unchecked.push(Unchecked::new("misuse on other schedules", why));
        }
        for claim in &script.scenario.claims {
            let result = expectation.result_of(claim, seen);
            entry.claims.push(ClaimResult { claim: claim.text.clone(), line: claim.line, result });
        }
        let command = self.args.common.command(&["check", &script.subject]);
        for fault in expectation.unclaimed_faults() {
            if entry.findings.iter().all(|found| found.rule != fault.rule) {
                entry.add(Finding { reproduce: Some(command.clone()), ..fault });
            }
        }
    }

    fn options(&self, script: &Script, on: &Probed, seed: u64) -> Options {
        let mut options = self.args.conditions.options_on(on);
        (options.seed, options.interrupted) = (seed, interrupt::flag());
        let semantics = self.semantics(script, on);
        options.profiles = semantics.profiles().to_vec();
        options.readings = semantics.readings().to_vec();
        options.order = script.saved.as_ref().map_or(Vec::new(), |saved| saved.order.clone());
        options
    }

    /// Whether one of the script's runs on this driver would be saved under `name`.
    pub fn may_save(&self, name: &str, script: &Script, on: &Probed) -> bool {
        let seed = name.rsplit('.').nth(1).and_then(|seed| seed.parse::<u64>().ok());
        seed.is_some_and(|seed| {
            seed.wrapping_sub(self.args.seed) < self.args.runs.get() as u64
                && name == saved_name(script, on, seed)
        })
    }

    fn save(&self, script: &Script, on: &Probed, seed: u64, run: &Run) -> anyhow::Result<()> {
        let Some(directory) = &self.args.save else { return Ok(()) };
        traces::save(&directory.join(saved_name(script, on, seed)), &run.header, &run.records)
    }
}

fn saved_name(script: &Script, on: &Probed, seed: u64) -> String {
    format!("{}.{}.{seed}.jsonl", script.stem, on.driver.name)
}

/// Adds a run's findings, less those that an earlier run has made already.
fn add_findings(entry: &mut Entry, run: &Run, expectation: Option<&Expectation>, command: &str) {
    for found in &run.judgement.findings {
        let key = (found.rule, found.disputed, found.line);
        if entry.findings.iter().any(|old| (old.rule, old.disputed, old.line) == key) {
            continue;
        }
        let is_own_fault = found.rule.party() == Party::Application;
        entry.add(Finding {
            claimed: expectation.is_some_and(|expectation| expectation.is_claimed(found)),
            aftermath: observe::aftermath(&run.records, found).filter(|_| is_own_fault),
            reproduce: Some(command.to_owned()),
            ..Finding::from(found.clone()).with(run.evidence(found))
        });
    }
    if let Some(reason) = &run.judgement.inconclusive {
        entry.cut_short(reason.clone());
    }
}

/// A run's outcome. If it contradicts a true claim and the judge has found nothing, the result is
/// inconclusive.
fn outcome(entry: &mut Entry, script: &Script, run: &Run, expectation: &Expectation) -> Outcome {
    let findings = &run.judgement.findings;
    let outcome = observe::outcome(&script.scenario, &expectation.watch, &run.records, findings);
    if let Some(claim) = expectation.contradicted_by(&outcome).filter(|_| findings.is_empty()) {
        entry.cut_short(format!(
            "a run went against `{}` without breaking a rule, as when a command fails by itself",
            claim.text
        ));
    }
    outcome
}
