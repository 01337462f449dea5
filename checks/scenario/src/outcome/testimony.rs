//! Turns a run into claims: the raw material for one that tells it from every allowed run.

use super::completion::asking;
use super::watch::has_recorded_answer;
use super::{Aspect, Note, Outcome, Watch};
use crate::operation::Field;
use crate::{Claim, Conjunct, Expected, Fact, Host, Quantifier, Scenario, Site, Subject};
use tenure_model::{Function, Handle, Id};

impl Watch {
    /// Watches what every call and callback gives, whether the process crashes, and what the
    /// claims name.
    pub fn of_results(scenario: &Scenario) -> Watch {
        Watch::of_facts(scenario, &results(scenario))
    }

    /// Like [`Watch::of_results`], and also the callbacks' threads, and the order of all things
    /// that the text leaves unordered.
    pub fn of_everything(scenario: &Scenario) -> Watch {
        let mut facts = results(scenario);
        facts.extend(callbacks(scenario).map(|(routine, _)| Fact::On(routine, Host::Driver)));
        let calls =
            scenario.sites.iter().enumerate().map(|(at, site)| (Subject::Call(at), site.routine));
        let begun = callbacks(scenario).map(|(routine, _)| (Subject::Routine(routine), routine));
        let subjects: Vec<(Subject, usize)> = calls.chain(begun).collect();
        for &(first, routine) in &subjects {
            let elsewhere = subjects.iter().filter(|other| other.1 != routine);
            facts.extend(elsewhere.map(|&(second, _)| Fact::Before(first, second)));
        }
        Watch::of_facts(scenario, &facts)
    }

    /// For each thing watched, a `sometimes` claim of one fact that is true of the outcome.
    pub fn testimony(&self, outcome: &Outcome) -> Vec<Claim> {
        let claim = |(&aspect, note): (&Aspect, &Note)| {
            let mut claim = Claim::blank(Quantifier::Sometimes);
            claim.conjuncts.push(self.conjunct(aspect, note)?);
            if let Note::Bytes(bytes) = note {
                claim.payloads.push(bytes.to_vec());
            }
            Some(claim.respelt(&self.scenario))
        };
        self.aspects.iter().zip(&outcome.notes.0).filter_map(claim).collect()
    }

    fn conjunct(&self, aspect: Aspect, note: &Note) -> Option<Conjunct> {
        let value = match *note {
            Note::Code(code) => Some(Expected::Code(code)),
            Note::Number(number) => Some(Expected::Number(number)),
            Note::Many => Some(Expected::AtLeast(self.ceiling)),
            Note::OtherError => Some(Expected::Error),
            Note::Handle(Handle::Garbage) => None,
            Note::Handle(handle) => Some(Expected::Handle(handle)),
            _ => None,
        };
        let fact = match (aspect, note) {
            (_, Note::Hidden | Note::Unrecorded) | (Aspect::Answer(_), Note::Code(_)) => {
                return None;
            }
            (Aspect::Runs(subject), _) => Fact::Runs(subject),
            (Aspect::Order(first, second), _) => Fact::Before(first, second),
            (Aspect::Repeats(routine), _) => Fact::Repeats(routine),
            (Aspect::Crash, _) => Fact::Crash,
            (Aspect::Thread(routine), &Note::Host(host)) => Fact::On(routine, host),
            (Aspect::Code(site), _) => Fact::Returns(site, value?),
            (Aspect::Answer(site), _) => Fact::Answers(site, value?),
            (Aspect::Status(routine), _) => Fact::Gets(routine, value?),
            (Aspect::Argument(routine), Note::Handle(handle)) => Fact::Given(routine, handle.id()?),
            (Aspect::Report(routine, _), &Note::Message(send)) => Fact::Matches(routine, send),
            (Aspect::Report(routine, _), Note::Messages(sends)) => {
                Fact::Matches(routine, *sends.last()?)
            }
            (Aspect::Report(routine, _), &Note::Handle(peer)) => {
                value.map(|_| Fact::From(routine, peer))?
            }
            (Aspect::Report(routine, _), Note::Bytes(_)) => Fact::Carries(routine, 0),
            (Aspect::Report(routine, Field::Length), &Note::Size(size)) => {
                Fact::Receives(routine, size)
            }
            (Aspect::Report(routine, Field::Overflow), &Note::Size(size)) => {
                Fact::Overflows(routine, size)
            }
            (Aspect::Report(routine, Field::CqData), &Note::Size(data)) => {
                Fact::CqData(routine, data)
            }
            (Aspect::Report(routine, Field::Tag), &Note::Size(size)) => Fact::Tagged(routine, size),
            _ => return None,
        };
        let negated =
            matches!(note, Note::Blank | Note::Once | Note::FirstEnded | Note::OutOfOrder);
        Some(Conjunct { negated, fact })
    }
}

/// The routine of each callback and completion, with the site that registers or posts it.
fn callbacks(scenario: &Scenario) -> impl Iterator<Item = (usize, &Site)> {
    let routines = 0..scenario.routines.len();
    routines.filter_map(|routine| Some((routine, scenario.registration_of(routine)?)))
}

/// One fact for each aspect, with any value, and the claims' own facts.
fn results(scenario: &Scenario) -> Vec<Fact> {
    let mut facts = vec![Fact::Crash];
    for (routine, site) in callbacks(scenario) {
        facts.push(Fact::Runs(Subject::Routine(routine)));
        facts.extend((!site.call.reports_errors()).then_some(Fact::Repeats(routine)));
        if site.posts() || site.call.function == Function::SetEventCallback {
            facts.push(Fact::Gets(routine, Expected::Error));
        }
        facts.extend(site.passes_handle().then_some(Fact::Given(routine, Id::nth(0))));
        facts.extend(Field::ALL.into_iter().filter_map(|field| asking(scenario, routine, field)));
    }
    for (site, call) in scenario.sites.iter().map(|site| &site.call).enumerate() {
        facts.push(Fact::Returns(site, Expected::Error));
        if call.function.answers_number() || call.info().is_some_and(has_recorded_answer) {
            facts.push(Fact::Answers(site, Expected::Error));
        }
    }
    facts.extend(
        scenario.claims.iter().flat_map(|claim| &claim.conjuncts).map(|conjunct| conjunct.fact),
    );
    facts
}
