//! What a hunt did besides finding faults: its counts, its coverage, and where its time went.

use crate::terminal::counted;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use tenure_drivers::Probed;
use tenure_hunt::{Plan, Situation, Tally, Time};
use tenure_model::Rule;

/// How many of a family's missed situations the terminal shows.
const SHOWN: usize = 3;

pub struct Summary<'a> {
    pub on: &'a Probed,
    pub plan: &'a Plan,
    pub tally: &'a Tally,
}

/// One family of situations.
struct Family {
    name: &'static str,
    reached: Vec<Situation>,
    missed: Vec<Situation>,
}

impl Summary<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.plan.options.interrupted.load(Relaxed)
    }

    pub fn inconclusive(&self) -> u64 {
        self.tally.inconclusive.values().sum()
    }

    /// The names of the driver's rules that were exercised, and of those that were not.
    fn rules(&self) -> [Vec<&'static str>; 2] {
        let (exercised, missed): (BTreeSet<Rule>, _) = self
            .plan
            .rules(self.on)
            .into_iter()
            .partition(|&rule| self.tally.coverage.of(rule) > 0);
        [exercised, missed].map(|rules| rules.into_iter().map(Rule::name).collect())
    }

    fn families(&self) -> Vec<Family> {
        let family = |members: &[(Situation, u32)]| {
            let those =
                |is_reached| members.iter().filter(move |(_, runs)| (*runs > 0) == is_reached);
            let [reached, missed] =
                [true, false].map(|is_reached| those(is_reached).map(|member| member.0).collect());
            Family { name: members[0].0.family(), reached, missed }
        };
        self.tally
            .situations
            .chunk_by(|one, other| one.0.family() == other.0.family())
            .map(family)
            .collect()
    }

    fn reached(&self) -> usize {
        self.tally.situations.iter().filter(|(_, runs)| *runs > 0).count()
    }

    fn times(&self) -> [(&'static str, f64); 4] {
        let Time { finding, shrinking, known, unconfirmed } = self.tally.time;
        [
            ("finding", finding),
            ("shrinking", shrinking),
            ("known", known),
            ("unconfirmed", unconfirmed),
        ]
        .map(|(name, time)| (name, time.as_secs_f64()))
    }

    pub fn progress(&self, found: usize) -> String {
        let Tally { elapsed, scenarios, shrinking, .. } = *self.tally;
        format!(
            "{} s: {}, {}, {found} found, {shrinking} shrinking",
            elapsed.as_secs(),
            counted(scenarios as usize, "scenario"),
            counted(self.reached(), "situation"),
        )
    }

    /// `outcome` says what was found.
    pub fn print(&self, outcome: &str) {
        let tally = self.tally;
        let is_separate = self.on.capabilities.separates(&self.plan.options);
        say!(
            "\n{} on {}{} in {:.1} s{}: {outcome}",
            counted(tally.scenarios as usize, "scenario"),
            self.on.driver.name,
            if is_separate { " with --separate" } else { "" },
            tally.elapsed.as_secs_f64(),
            if self.is_interrupted() { ", then interrupted" } else { "" },
        );
        let asides = [
            (tally.repeats, "failed like an earlier one"),
            (tally.skipped, "more were left out, as likely to"),
            (tally.unexamined, "failed like another, with no time left to tell them apart"),
            (tally.unconfirmed, "failed in a way that a new process did not repeat"),
        ];
        for (count, what) in asides.into_iter().filter(|(count, _)| *count > 0) {
            say!("  {count} {what}");
        }
        for (reason, count) in &tally.inconclusive {
            say!("  {count} inconclusive: {reason}");
        }
        self.print_time();
        self.print_coverage();
    }

    fn print_time(&self) {
        let times = self.times();
        let total = times.iter().map(|(_, time)| time).sum::<f64>().max(f64::MIN_POSITIVE);
        let [finding, shrinking, known, unconfirmed] = times.map(|(_, time)| 100.0 * time / total);
        say!(
            "Time: {finding:.0}% finding, {shrinking:.0}% shrinking, {known:.0}% on known faults, \
             {unconfirmed:.0}% on unconfirmed ones"
        );
    }

    fn print_coverage(&self) {
        let [exercised, missed] = self.rules();
        let (all, pairs) = (exercised.len() + missed.len(), self.tally.coverage.pairs());
        say!("Rule coverage: {} of {all} rules, and {pairs} pairs of rules", exercised.len());
        if !missed.is_empty() {
            say!("  not exercised: {}", missed.join(", "));
        }
        if !self.tally.situations.is_empty() {
            say!("Situations reached: {} of {}", self.reached(), self.tally.situations.len());
        }
        for Family { name, reached, missed } in self.families() {
            say!(
                "  {}: {} of {}",
                name.replace('_', " "),
                reached.len(),
                reached.len() + missed.len()
            );
            missed.iter().take(SHOWN).for_each(|situation| say!("    not reached: {situation}"));
            if missed.len() > SHOWN {
                say!("    and {} more, which --json lists", missed.len() - SHOWN);
            }
        }
    }

    /// The fields that it adds to the JSON document.
    pub fn fields(&self) -> Value {
        let (tally, [exercised, missed]) = (self.tally, self.rules());
        let texts = |all: Vec<Situation>| Vec::from_iter(all.iter().map(Situation::to_string));
        let family = |Family { name, reached, missed }| {
            (name, json!({"reached": texts(reached), "missed": texts(missed)}))
        };
        json!({
            "scenarios": tally.scenarios,
            "seed": self.plan.seed,
            "seconds": tally.elapsed.as_secs_f64(),
            "interrupted": self.is_interrupted(),
            "repeats": tally.repeats,
            "skipped": tally.skipped,
            "unexamined": tally.unexamined,
            "unconfirmed": tally.unconfirmed,
            "inconclusive": self.inconclusive(),
            "jobs": self.plan.jobs(self.on),
            "time": Value::from_iter(self.times()),
            "coverage": {"exercised": exercised, "missed": missed, "pairs": tally.coverage.pairs()},
            "situations": Value::from_iter(self.families().into_iter().map(family)),
        })
    }
}
