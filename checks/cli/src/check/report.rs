//! One scenario's exploration, as a result and as text.

use super::schedule;
use crate::findings;
use crate::schema::{ClaimResult, Entry, Finding, OutcomeResult, Related};
use crate::terminal::{Stream, counted, table};
use crate::verdict::Verdict;
use tenure_explore::{Allowed, ClaimStatus, Cut, Exploration, Fault, Witness};
use tenure_model::{Reading, Semantics};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

pub struct Report<'a> {
    pub subject: &'a str,
    pub scenario: &'a Scenario,
    pub semantics: &'a Semantics,
    pub watch: &'a Watch,
    pub exploration: &'a Exploration,
    /// The command line that gives this report again.
    pub command: String,
}

impl Report<'_> {
    pub fn entry(&self) -> Entry {
        let exploration = self.exploration;
        let mut entry = Entry::new(self.subject, self.semantics);
        entry.states = Some(exploration.states);
        entry.outcomes = exploration.outcomes.iter().map(|allowed| self.outcome(allowed)).collect();
        for (claim, result) in self.scenario.claims.iter().zip(&exploration.claims) {
            let (result, verdict) = match result.status {
                ClaimStatus::Holds => ("holds", Verdict::Allowed),
                ClaimStatus::Refuted => ("refuted", Verdict::Refuted),
                ClaimStatus::Disputed => ("disputed", Verdict::Disputed),
                ClaimStatus::Unknown => ("unknown", Verdict::Inconclusive),
            };
            entry.raise(verdict);
            entry.claims.push(ClaimResult { claim: claim.text.clone(), line: claim.line, result });
        }
        for fault in &exploration.faults {
            entry.add(self.finding(fault));
        }
        let states = counted(exploration.states, "state");
        match &exploration.cut {
            Some(cut @ Cut::States(_)) => entry.cut_short(format!("{cut}; see --max-states")),
            Some(cut @ Cut::Memory(_)) => {
                entry.cut_short(format!("{cut} after {states}; see --max-memory"))
            }
            Some(cut @ Cut::Interrupted) => entry.cut_short(format!("{cut} after {states}")),
            Some(cut) => entry.cut_short(cut.to_string()),
            None => {}
        }
        entry
    }

    fn outcome(&self, allowed: &Allowed) -> OutcomeResult {
        OutcomeResult {
            outcome: self.watch.describe(&allowed.outcome),
            readings: allowed.readings.iter().map(Reading::to_string).collect(),
            count: None,
            in_model: None,
        }
    }

    fn finding(&self, fault: &Fault) -> Finding {
        let Fault { breach, question, .. } = fault;
        let name = |id| self.scenario.name_of(id);
        // A fault that shows in no call, such as a leak, is put down to where its object was made.
        let site = self.scenario.site_of(breach.call.map_or(breach.about, |(call, _)| call));
        let blocked_line = fault.witness.blocked.first().and_then(|wait| wait.line);
        let line = blocked_line.filter(|_| breach.call.is_none());
        let function = site.map(|site| site.call.function).filter(|_| line.is_none());
        let mut finding = Finding::new(
            breach.rule,
            *question,
            function,
            breach.seen(&name),
            breach.allowed(&name),
        );
        finding.line = line.or(site.map(|site| site.line));
        let mut others = breach.mentioned();
        others.retain(|&id| breach.call.is_none_or(|(call, _)| call != id));
        others.retain(|_| !breach.rule.is_leak() || breach.presumes.is_some());
        others.sort();
        others.dedup();
        let related = others.into_iter().filter_map(|id| {
            let site = self.scenario.site_of(id)?;
            Some(Related::new(site.call.function, name(id), Some(site.line)))
        });
        finding.related = related.collect();
        finding.claimed = fault.claimed;
        finding.reproduce = Some(self.command.clone());
        finding
    }

    pub fn print_heading(&self, entry: &Entry) {
        let outcomes = counted(entry.outcomes.len(), "outcome");
        let states = counted(self.exploration.states, "state");
        let heading = format!("{:<12} {} ({outcomes}, {states})", entry.verdict, self.subject);
        Stream::Output.print_verdict_first(&heading);
    }

    pub fn print_details(&self, entry: &Entry) {
        let version = self.semantics.version().title();
        let choices = entry.profiles.iter().chain(&entry.readings).copied();
        say!(
            "\nrules: {}",
            [version.as_str()].into_iter().chain(choices).collect::<Vec<_>>().join(", ")
        );
        self.print_outcomes(entry);
        self.print_claims(entry);
        self.print_counterexamples(entry);
        self.print_faults(entry);
    }

    fn print_outcomes(&self, entry: &Entry) {
        let so_far = if self.exploration.cut.is_some() { " found so far" } else { "" };
        say!("\noutcomes{so_far}:{}", if entry.outcomes.is_empty() { " none" } else { "" });
        for (index, allowed) in self.exploration.outcomes.iter().enumerate() {
            let condition = match &allowed.readings[..] {
                _ if !allowed.disputed => String::new(),
                [] => "  (under some readings only)".to_owned(),
                readings => format!("  (only under {})", list(readings)),
            };
            say!("{:>4}  {}{condition}", index + 1, entry.outcomes[index].outcome);
        }
    }

    fn print_claims(&self, entry: &Entry) {
        let rows = entry.claims.iter().zip(&self.exploration.claims).map(|(claim, result)| {
            let condition = match &result.needs[..] {
                [] => String::new(),
                readings => format!("  (holds only under {})", list(readings)),
            };
            vec![format!("  {}", claim.result), format!("{}{condition}", claim.claim)]
        });
        if !entry.claims.is_empty() {
            say!("\nclaims:\n{}", table(rows));
        }
    }

    fn print_counterexamples(&self, entry: &Entry) {
        let claims = self.scenario.claims.iter().zip(&self.exploration.claims).zip(&entry.claims);
        for ((claim, result), shown) in claims {
            if !matches!(result.status, ClaimStatus::Refuted | ClaimStatus::Disputed) {
                continue;
            }
            Stream::Output.print_verdict_first(&format!("\n{}: {}", shown.result, claim.text));
            say!("  at         {}:{}", self.subject, claim.line);
            match &result.witness {
                Some(witness) => {
                    say!("  seen       {}", self.watch.describe(&witness.outcome));
                    say!("  reproduce  {}", self.command);
                    self.print_schedule(witness);
                }
                None => {
                    say!("  seen       no schedule has such an outcome");
                    say!("  reproduce  {}", self.command);
                }
            }
        }
    }

    /// Faults of one run, such as several leaks, share its schedule.
    fn print_faults(&self, entry: &Entry) {
        let faults: Vec<_> = self.exploration.faults.iter().zip(&entry.findings).collect();
        let only = |findings| Entry { findings, ..Entry::new(self.subject, self.semantics) };
        for run in faults.chunk_by(|a, b| a.0.witness.is_same_run_as(&b.0.witness)) {
            let findings = run.iter().map(|&(_, finding)| finding.clone()).collect();
            findings::print(&only(findings), Stream::Output);
            self.print_schedule(&run[0].0.witness);
        }
        let cut = Entry { reason: entry.reason.clone(), ..only(Vec::new()) };
        findings::print(&cut, Stream::Output);
    }

    fn print_schedule(&self, witness: &Witness) {
        let mut assumed = witness.readings.clone();
        assumed.retain(|reading| !self.semantics.readings().contains(reading));
        let under =
            if assumed.is_empty() { String::new() } else { format!(", under {}", list(&assumed)) };
        let shortest = if witness.is_shortest() { "shortest " } else { "" };
        say!("\n  a {shortest}schedule{under}:");
        for line in table(schedule::rows(self.scenario, witness)).lines() {
            say!("    {line}");
        }
    }
}

fn list(readings: &[Reading]) -> String {
    readings.iter().map(|reading| reading.name()).collect::<Vec<_>>().join(", ")
}
