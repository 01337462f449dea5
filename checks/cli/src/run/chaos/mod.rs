//! `tenure run --chaos`: runs the program under one seed or several, and says whose fault a failure is.

mod explain;
mod failure;
mod narrow;
mod output;
mod runner;

use super::Args;
use super::once::Outcome;
use super::printer::{Identity, Printer};
use crate::schema::{Entry, Finding};
use crate::suppressions::Suppressions;
use crate::terminal::note;
use crate::verdict::Verdict;
use explain::Cause;
use failure::{Ending, Failure, Symptom};
use narrow::Narrowed;
use runner::{Attempt, Error, Runner};
use std::io;
use tenure_judge::Unchecked;
use tenure_model::Party;
use tenure_recorder::chaos::{Plan, Rest, Scope};

/// The result of the run that matters most, with the findings of those before it.
pub fn run(
    args: &Args,
    suppressions: &Suppressions,
    printer: &mut Printer,
    keeps_trace: bool,
) -> io::Result<Outcome> {
    let mut trial =
        Trial { runner: Runner::new(args, suppressions, keeps_trace)?, printer, shown: Vec::new() };
    let tried = match args.chaos.runs {
        None => trial.once(),
        Some(runs) => trial.several(runs.get()),
    };
    let mut shown = trial.shown;
    match (tried, shown.last_mut()) {
        (Ok(()), _) => {}
        (Err(Error::Interrupted), Some(last)) => {
            last.outcome.entry.cut_short("it was interrupted before all runs were done".to_owned());
        }
        (Err(Error::Io(error)), _) => return Err(error),
        (Err(Error::Interrupted), None) => return Err(io::ErrorKind::Interrupted.into()),
    }
    let (runs, mut outcomes) =
        (shown.len(), shown.into_iter().rev().map(|attempt| attempt.outcome));
    let mut last = outcomes.next().ok_or(io::ErrorKind::Interrupted)?;
    outcomes.for_each(|earlier| merge(&mut last.entry, earlier.entry));
    last.entry.runs = args.chaos.runs.map(|_| runs);
    Ok(last)
}

struct Trial<'a> {
    runner: Runner<'a>,
    printer: &'a mut Printer,
    /// The runs that the user has seen. The last is the one to report.
    shown: Vec<Attempt>,
}

impl Trial<'_> {
    fn show(&mut self, seed: Option<u64>) -> Result<&Attempt, Error> {
        if let Some(earlier) = self.shown.last_mut() {
            self.printer.settle(&earlier.outcome.entry);
        }
        let plan = seed.map(|seed| Plan::new(seed, Plan::FOR_PROGRAMS));
        let attempt = self.runner.run(plan, Some(self.printer))?;
        self.shown.push(attempt);
        Ok(&self.shown[self.shown.len() - 1])
    }

    fn once(&mut self) -> Result<(), Error> {
        let attempt = self.show(Some(self.runner.args.chaos.seed()))?;
        if let Some(failure) = unexplained_failure(attempt, &[]) {
            let cause = Cause::of_hang(&attempt.outcome.entry).unwrap_or(Cause::Untried);
            self.blame(self.shown.len() - 1, &Symptom::Failure(failure), cause);
        }
        Ok(())
    }

    fn several(&mut self, runs: u32) -> Result<(), Error> {
        note("running it plainly");
        let (ending, took) = self.show(None).map(|plain| (plain.ending, plain.took))?;
        match ending {
            Ending::Passed if self.shown[0].outcome.recording.processes > 0 => {}
            Ending::Passed => return Ok(()),
            Ending::Interrupted => return Err(Error::Interrupted),
            Ending::Failed(_) | Ending::TooSlow => {
                let why = format!("the program also fails plainly, without chaos: it {ending}");
                self.shown[0].outcome.entry.unchecked.push(Unchecked::new("chaos", why));
                return Ok(());
            }
        }
        self.runner.expect_about(took);

        for seed in (0..runs).map(|nth| self.runner.args.chaos.seed().wrapping_add(nth.into())) {
            note(&format!("running it under chaos, with seed {seed}"));
            self.show(Some(seed))?;
            let [plain, .., attempt] = &self.shown[..] else {
                unreachable!("there have been two runs")
            };
            let known = &plain.outcome.entry.findings;
            let has_fault = new_findings(attempt, known).any(Finding::is_firm);
            match (attempt.ending, unexplained_failure(attempt, known)) {
                (Ending::Interrupted, _) => return Err(Error::Interrupted),
                (_, Some(failure)) => {
                    return self.investigate(self.shown.len() - 1, Symptom::Failure(failure));
                }
                (Ending::Passed, _) if !has_fault => {}
                _ => return Ok(()),
            }
        }
        self.compare_outputs()
    }

    /// Some programs print a wrong result and exit as if all were well.
    fn compare_outputs(&mut self) -> Result<(), Error> {
        let outputs = Vec::from_iter(self.shown.iter().map(|attempt| &attempt.output));
        let Some(grain) = output::Grain::that_differs(&outputs) else { return Ok(()) };
        note("the output differs between the runs; finding out why");
        let seed = self.runner.args.chaos.seed();
        let prompt = Plan {
            scope: Scope::Only(Vec::new(), Rest::Prompt),
            ..Plan::new(seed, Plan::FOR_PROGRAMS)
        };
        let mut prompt_output = || -> Result<_, Error> {
            let attempt = self.runner.run(Some(prompt.clone()), None)?;
            Ok((attempt.ending == Ending::Passed).then_some(attempt.output))
        };
        let (Some(right), Some(again)) = (prompt_output()?, prompt_output()?) else {
            return Ok(());
        };
        let is_wrong =
            |attempt: &Attempt| attempt.seed.is_some() && grain.differ(&attempt.output, &right);
        match self.shown.iter().position(is_wrong) {
            Some(index) if !grain.differ(&right, &again) => {
                self.investigate(index, Symptom::Output { right, grain })
            }
            _ => Ok(()),
        }
    }

    fn investigate(&mut self, index: usize, symptom: Symptom) -> Result<(), Error> {
        let attempt = &self.shown[index];
        if let Symptom::Failure(failure) = symptom {
            note(&format!("it {failure}; running it again, unseen, to find out why"));
        }
        let narrowed = narrow::narrow(&mut self.runner, attempt, &symptom);
        match (narrowed, &symptom) {
            (Ok(Narrowed::To(taken)), _) => self.blame(index, &symptom, Cause::Liberties(taken)),
            (Ok(_), Symptom::Output { .. }) => {}
            (Ok(Narrowed::Erratic), _) => self.blame(index, &symptom, Cause::Erratic),
            (Ok(Narrowed::NoLiberty { fails_plainly }), _) => {
                let why = match fails_plainly {
                    true => {
                        "the program also fails plainly, without chaos, though not in its first run"
                    }
                    false => {
                        "the program fails under chaos even with no liberty taken, so the driver may be at fault"
                    }
                };
                self.shown[index].outcome.entry.cut_short(why.to_owned());
            }
            (Err(error), Symptom::Failure(_)) => {
                self.blame(index, &symptom, Cause::Untried);
                return Err(error);
            }
            (Err(error), Symptom::Output { .. }) => return Err(error),
        }
        Ok(())
    }

    /// Adds the finding to a run, and makes that the one to report.
    fn blame(&mut self, index: usize, symptom: &Symptom, cause: Cause) {
        let mut attempt = self.shown.remove(index);
        let finding = explain::finding(self.runner.args, &attempt, symptom, cause);
        let entry = &mut attempt.outcome.entry;
        let frames = finding.sites.as_ref().map_or(&[][..], |sites| &sites.at.0);
        if self.runner.suppressions.cover_at(finding.rule, frames) {
            entry.run.get_or_insert_default().suppressed += 1;
        } else {
            // The finding is why the program did not run to its end.
            if !finding.warning && attempt.ending != Ending::Passed {
                entry.reason = None;
            }
            entry.add(finding);
        }
        self.shown.push(attempt);
    }
}

fn new_findings<'a>(attempt: &'a Attempt, known: &[Finding]) -> impl Iterator<Item = &'a Finding> {
    let known = Vec::from_iter(known.iter().map(Identity::of));
    attempt
        .outcome
        .entry
        .findings
        .iter()
        .filter(move |finding| !known.contains(&Identity::of(finding)))
}

/// A run's failure, unless a new finding explains it or the driver may have caused it.
fn unexplained_failure(attempt: &Attempt, known: &[Finding]) -> Option<Failure> {
    let Ending::Failed(failure) = attempt.ending else { return None };
    let explains = |finding: &Finding| {
        finding.blame == Party::Driver && !finding.disputed
            || finding.is_firm() && !finding.rule.is_leak()
    };
    let recording = &attempt.outcome.recording;
    let is_open = !recording.choices.is_empty() && !recording.driver_may_have_failed;
    (is_open && !new_findings(attempt, known).any(explains)).then_some(failure)
}

/// Adds what only an earlier run has found. That run's trace is gone.
fn merge(entry: &mut Entry, earlier: Entry) {
    for mut finding in earlier.findings {
        let identity = Identity::of(&finding);
        match entry.findings.iter_mut().find(|own| Identity::of(own) == identity) {
            // The simplest command that shows it.
            Some(own) => own.reproduce = finding.reproduce,
            None => {
                (finding.record, finding.histories) = (None, Vec::new());
                finding.related.iter_mut().for_each(|other| other.record = None);
                entry.add(finding);
            }
        }
    }
    let unchecked = earlier.unchecked.into_iter().filter(|check| !entry.unchecked.contains(check));
    entry.unchecked.extend(Vec::from_iter(unchecked));
    if let Some(reason) = earlier.reason.filter(|_| entry.verdict < Verdict::Misuse) {
        entry.cut_short(reason);
    }
}
