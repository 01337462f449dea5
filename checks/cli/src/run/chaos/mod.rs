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
use tenure_model::{Party, Rule};
use tenure_recorder::Stop;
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
        let has_done_nothing = attempt.outcome.recording.choices.is_empty();
        if let Some(failure) = unexplained_failure(attempt, &[]).filter(|_| !has_done_nothing) {
            let cause = Cause::of_hang(&attempt.outcome.entry).unwrap_or(Cause::Untried);
            self.blame(self.shown.len() - 1, &Symptom::Failure(failure), cause);
        }
        Ok(())
    }

    fn several(&mut self, runs: u32) -> Result<(), Error> {
        self.runner.stop_starving(true);
        self.run_plainly()?;
        self.runner.stop_starving(false);
        if self.shown[0].outcome.recording.stop == Some(Stop::Starved) {
            return self.follow_up_starving(runs);
        }
        self.try_seeds(runs)
    }

    fn run_plainly(&mut self) -> Result<(), Error> {
        note("running it plainly");
        match self.show(None)?.ending {
            Ending::Interrupted => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }

    /// Chaos can tell a wait from a long sleep, since it supplies the flush and sees what happens.
    fn follow_up_starving(&mut self, runs: u32) -> Result<(), Error> {
        let seed = Plan::latest_style(self.runner.args.chaos.seed());
        note(&format!("it seems to lack a flush; running it under chaos, with seed {seed}"));
        self.forget();
        let found = &self.show(Some(seed))?.outcome.entry.findings;
        let is_flush = |rule| matches!(rule, Rule::FlushMissing | Rule::FlushCrossQueue);
        if found.iter().any(|finding| finding.is_firm() && is_flush(finding.rule)) {
            note("the program also fails plainly, without chaos: it hangs");
            return Ok(());
        }
        self.forget();
        self.run_plainly()?;
        self.try_seeds(runs)
    }

    /// The runs so far are not to be reported.
    fn forget(&mut self) {
        self.shown.drain(..).for_each(|attempt| self.printer.settle(&attempt.outcome.entry));
    }

    fn try_seeds(&mut self, runs: u32) -> Result<(), Error> {
        let plain = &self.shown[0];
        if plain.outcome.recording.processes == 0 {
            return Ok(());
        }
        if plain.ending != Ending::Passed {
            return self.look_into_plain_failure();
        }
        self.runner.expect_about(plain.took);
        for nth in 0..runs {
            let (ending, has_fault, failure) = self.try_seed(nth)?;
            match failure {
                Some(failure) => {
                    return self.investigate(self.shown.len() - 1, Symptom::Failure(failure));
                }
                None if ending == Ending::Passed && !has_fault => {}
                None => return Ok(()),
            }
        }
        self.compare_outputs()
    }

    /// How the run ends, whether it has a new fault, and its failure if that remains to be explained.
    fn try_seed(&mut self, nth: u32) -> Result<(Ending, bool, Option<Failure>), Error> {
        let seed = self.runner.args.chaos.seed().wrapping_add(nth.into());
        note(&format!("running it under chaos, with seed {seed}"));
        self.show(Some(seed))?;
        let (plain, attempt) = (&self.shown[0], &self.shown[self.shown.len() - 1]);
        let known = &plain.outcome.entry.findings;
        let has_fault = new_findings(attempt, known).any(Finding::is_firm);
        match attempt.ending {
            Ending::Interrupted => Err(Error::Interrupted),
            ending => Ok((ending, has_fault, unexplained_failure(attempt, known))),
        }
    }

    /// The driver may have taken a liberty by itself. One seed is enough to find which.
    fn look_into_plain_failure(&mut self) -> Result<(), Error> {
        let plain = &self.shown[0];
        let (took, failure) = (plain.took, unexplained_failure(plain, &[]));
        let why = format!("the program also fails plainly, without chaos: it {}", plain.ending);
        let (hang, check) =
            (Cause::of_hang(&plain.outcome.entry), Unchecked::new("further seeds", why));
        match (failure, hang) {
            (Some(failure), Some(cause)) => self.blame(0, &Symptom::Failure(failure), cause),
            (Some(_), None) => {
                self.runner.expect_about(took);
                let (_, has_fault, failure) = self.try_seed(0)?;
                let symptom = failure.map(Symptom::Failure);
                let narrow = |symptom| narrow::narrow(&mut self.runner, &self.shown[1], symptom);
                match (symptom.as_ref().map(narrow).transpose()?, &symptom) {
                    (Some(Narrowed::To(culprits)), Some(symptom)) => {
                        self.blame(1, symptom, Cause::Liberties(culprits))
                    }
                    _ if has_fault => {}
                    _ => self.shown.truncate(1),
                }
            }
            (None, _) => {}
        }
        self.shown
            .last_mut()
            .into_iter()
            .for_each(|last| last.outcome.entry.unchecked.push(check.clone()));
        Ok(())
    }

    /// Some programs print a wrong result and exit as if all were well.
    fn compare_outputs(&mut self) -> Result<(), Error> {
        if self.shown[0].outcome.entry.findings.iter().any(explains_failure) {
            return Ok(());
        }
        let outputs = Vec::from_iter(self.shown.iter().map(|attempt| &attempt.output));
        let mut noise = output::Noise::default();
        noise.add(&outputs);
        if outputs.iter().all(|output| !noise.differ(output, outputs[0])) {
            return Ok(());
        }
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
        noise.add(&[&right, &again]);
        let is_wrong =
            |attempt: &Attempt| attempt.seed.is_some() && noise.differ(&attempt.output, &right);
        match self.shown.iter().position(is_wrong) {
            Some(index) if !noise.differ(&right, &again) => {
                self.investigate(index, Symptom::Output { right, noise })
            }
            _ => Ok(()),
        }
    }

    fn investigate(&mut self, index: usize, symptom: Symptom) -> Result<(), Error> {
        let attempt = &self.shown[index];
        if let Some(cause) = Cause::of_hang(&attempt.outcome.entry) {
            self.blame(index, &symptom, cause);
            return Ok(());
        }
        if let Symptom::Failure(failure) = symptom {
            note(&format!("it {failure}; running it again, unseen, to find out why"));
        }
        let narrowed = narrow::narrow(&mut self.runner, attempt, &symptom);
        match (narrowed, &symptom) {
            (Ok(Narrowed::To(culprits)), _) => {
                self.blame(index, &symptom, Cause::Liberties(culprits))
            }
            (Ok(_), Symptom::Output { .. }) => {}
            (Ok(Narrowed::Erratic), _) => self.blame(index, &symptom, Cause::Erratic),
            (Ok(Narrowed::Unrepeatable), _) => {
                let why = "the program has failed under chaos, but further runs do not show that chaos is the cause";
                self.shown[index].outcome.entry.cut_short(why.to_owned());
            }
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

fn explains_failure(finding: &Finding) -> bool {
    finding.blame == Party::Driver && !finding.disputed
        || finding.is_firm() && !finding.rule.is_leak()
}

/// A run's failure, unless a new finding explains it or the driver may have caused it.
fn unexplained_failure(attempt: &Attempt, known: &[Finding]) -> Option<Failure> {
    let Ending::Failed(failure) = attempt.ending else { return None };
    let is_open = !attempt.outcome.recording.driver_may_have_failed;
    (is_open && !new_findings(attempt, known).any(explains_failure)).then_some(failure)
}

/// Adds what only an earlier run has found. That run's trace is gone.
fn merge(entry: &mut Entry, earlier: Entry) {
    for mut finding in earlier.findings {
        let identity = Identity::of(&finding);
        let is_proved = entry.findings.iter().any(|own| Identity::of(own) == identity.proved());
        match entry.findings.iter_mut().find(|own| Identity::of(own) == identity) {
            None if is_proved => {}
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
