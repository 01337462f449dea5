//! Decides what to record of a run, and records it.

use super::{Aspect, Note, Notes, Observation, Outcome};
use crate::{Expected, Fact, Host, Scenario, Site, Subject};
use std::collections::BTreeSet;
use tenure_model::{Answer, Code, Handle, Id, Info, Operation, Param, Reply};

/// What is recorded of a scenario's runs.
///
/// Tell it of everything that happens, or of everything that it [`sees`](Watch::sees): it ignores
/// the rest. Values that the scenario cannot tell apart are recorded as one.
#[derive(Clone, Debug)]
pub struct Watch {
    pub(super) scenario: Scenario,
    /// One for each note.
    pub(super) aspects: Vec<Aspect>,
    /// The lowest count that is recorded only as "or more".
    pub(super) ceiling: i32,
    pub(super) named_errors: BTreeSet<i32>,
    /// The pairs of a callback and a queue that some fact names.
    named_queues: BTreeSet<(usize, Id)>,
    /// The facts that name one code that a call returns or an operation gets.
    named_codes: Vec<(Aspect, Code)>,
    subjects: BTreeSet<Subject>,
    samples: Vec<i32>,
}

impl Watch {
    /// Watches `extra` and what the claims name. With no claims, that is the labelled results and
    /// the matches of the named receives.
    pub fn new(scenario: &Scenario, extra: &[Observation]) -> Watch {
        let claimed = scenario.claims.iter().flat_map(|claim| &claim.conjuncts).map(|c| c.fact);
        let mut facts: Vec<Fact> = claimed.collect();
        if facts.is_empty() {
            let labelled = scenario.sites.iter().enumerate().filter(|(_, s)| s.label.is_some());
            facts.extend(labelled.flat_map(|(site, _)| Observation::of_call(scenario, site).0));
            facts.extend(Observation::of_matches(scenario).0);
        }
        facts.extend(extra.iter().flat_map(|observation| &observation.0));
        Watch::of_facts(scenario, &facts)
    }

    /// Watches only how runs end, whatever the scenario claims or labels.
    pub fn of_endings(scenario: &Scenario) -> Watch {
        Watch::of_facts(scenario, &[])
    }

    pub(super) fn of_facts(scenario: &Scenario, facts: &[Fact]) -> Watch {
        let mut seen = BTreeSet::new();
        let aspects: Vec<Aspect> =
            facts.iter().filter_map(Aspect::deciding).filter(|&a| seen.insert(a)).collect();
        let named_queue = |fact: &Fact| match *fact {
            Fact::On(routine, Host::Queue(queue)) => Some((routine, queue)),
            _ => None,
        };
        let named_code = |fact: &Fact| match *fact {
            Fact::Returns(_, Expected::Code(code)) | Fact::Gets(_, Expected::Code(code)) => {
                Some((Aspect::deciding(fact)?, code))
            }
            _ => None,
        };
        let ceiling = count_ceiling(scenario, facts);
        let named_errors = named_errors(scenario, facts);
        let other_error = (i32::MIN..0).rev().find(|status| !named_errors.contains(status));
        Watch {
            scenario: scenario.clone(),
            subjects: aspects.iter().flat_map(|aspect| aspect.subjects()).collect(),
            named_queues: facts.iter().filter_map(named_queue).collect(),
            named_codes: facts.iter().filter_map(named_code).collect(),
            samples: (0..=ceiling).chain(named_errors.iter().copied()).chain(other_error).collect(),
            aspects,
            ceiling,
            named_errors,
        }
    }

    /// The notes of a run in which nothing has happened yet.
    pub fn notes(&self) -> Notes {
        Notes(vec![Note::Blank; self.aspects.len()].into())
    }

    /// A count or error status for each value that outcomes tell apart.
    pub fn samples(&self) -> &[i32] {
        &self.samples
    }

    /// The codes that facts say the call at this site returns.
    pub fn named_returns(&self, site: usize) -> impl Iterator<Item = Code> {
        self.codes_named_for(Aspect::Code(site))
    }

    /// The statuses that facts say the operation with this routine gets.
    pub fn named_statuses(&self, routine: usize) -> impl Iterator<Item = Code> {
        self.codes_named_for(Aspect::Status(routine))
    }

    fn codes_named_for(&self, aspect: Aspect) -> impl Iterator<Item = Code> {
        self.named_codes.iter().filter(move |named| named.0 == aspect).map(|named| named.1)
    }

    /// Whether the moment at which the subject ends is recorded.
    pub fn sees_end_of(&self, subject: Subject) -> bool {
        self.aspects
            .iter()
            .any(|aspect| matches!(*aspect, Aspect::Order(first, _) if first == subject))
    }

    /// Whether anything about the subject is recorded: its moment, its result or its thread.
    pub fn sees(&self, subject: Subject) -> bool {
        self.subjects.contains(&subject)
    }

    /// The indices of the only notes that news of this subject can depend on or change.
    #[doc(hidden)]
    pub fn notes_about(&self, subject: Subject) -> impl Iterator<Item = usize> {
        let concerns =
            move |index: &usize| self.aspects[*index].subjects().any(|named| named == subject);
        (0..self.aspects.len()).filter(concerns)
    }

    /// Whether the code or the answer of the call at this site is recorded.
    pub fn sees_reply_of(&self, site: usize) -> bool {
        self.aspects
            .iter()
            .any(|aspect| [Aspect::Code(site), Aspect::Answer(site)].contains(aspect))
    }

    /// Whether the status that is passed to the callback with this routine is recorded.
    pub fn sees_status_of(&self, routine: usize) -> bool {
        self.aspects.contains(&Aspect::Status(routine))
    }

    /// The queues on whose threads some fact places the callback with this routine.
    pub fn queues_named_for(&self, routine: usize) -> impl Iterator<Item = Id> {
        self.named_queues.iter().filter(move |named| named.0 == routine).map(|named| named.1)
    }

    /// Whether the two say the same about the order of things. No other note depends on when it is
    /// made.
    pub fn have_same_orders(&self, one: &Notes, other: &Notes) -> bool {
        let notes = self.aspects.iter().zip(one.0.iter().zip(&other.0));
        notes.filter(|(aspect, _)| matches!(aspect, Aspect::Order(..))).all(|(_, (a, b))| a == b)
    }

    /// Whether the thread of the callback with this routine is recorded.
    pub fn sees_thread_of(&self, routine: usize) -> bool {
        self.aspects.contains(&Aspect::Thread(routine))
    }

    /// A call is entered, or a thread or callback starts. For an instant, call [`Watch::ended`] too.
    pub fn began(&self, notes: &mut Notes, subject: Subject) {
        self.update(notes, |aspect, note| match (aspect, note) {
            (Aspect::Runs(watched), _) if watched == subject => Some(Note::Ran),
            (Aspect::Repeats(routine), _) if Subject::Routine(routine) == subject => {
                Some(if *note == Note::Blank { Note::Once } else { Note::Ran })
            }
            (Aspect::Order(_, second), Note::FirstEnded) if second == subject => {
                Some(Note::InOrder)
            }
            (Aspect::Order(_, second), Note::Blank) if second == subject => Some(Note::OutOfOrder),
            _ => None,
        });
    }

    /// A call or callback returns, or a thread ends.
    pub fn ended(&self, notes: &mut Notes, subject: Subject) {
        self.update(notes, |aspect, note| match (aspect, note) {
            (Aspect::Order(first, _), Note::Blank) if first == subject => Some(Note::FirstEnded),
            _ => None,
        });
    }

    /// The call at `site` returns `reply`. This includes [`Watch::ended`].
    pub fn replied(&self, notes: &mut Notes, site: usize, reply: Reply) {
        self.ended(notes, Subject::Call(site));
        self.update(notes, |aspect, _| match aspect {
            Aspect::Code(watched) if watched == site => Some(Note::Code(reply.code)),
            Aspect::Answer(watched) if watched == site => Some(self.answer(site, reply)),
            _ => None,
        });
    }

    /// The callback with this routine is entered. This includes [`Watch::began`].
    pub fn called_back(&self, notes: &mut Notes, routine: usize, host: Host, status: Option<i32>) {
        self.began(notes, Subject::Routine(routine));
        let host = match host {
            Host::Queue(queue) if !self.named_queues.contains(&(routine, queue)) => Host::Driver,
            _ => host,
        };
        self.update(notes, |aspect, _| match (aspect, status) {
            (Aspect::Thread(watched), _) if watched == routine => Some(Note::Host(host)),
            (Aspect::Status(watched), Some(status)) if watched == routine => {
                Some(self.status(status))
            }
            _ => None,
        });
    }

    /// The callback with this routine is passed this handle.
    pub fn passed(&self, notes: &mut Notes, routine: usize, handle: Handle) {
        self.update(notes, |aspect, _| {
            (aspect == Aspect::Argument(routine)).then_some(Note::Handle(handle))
        });
    }

    /// The process crashes, which it never does in the model.
    pub fn crashed(&self, notes: &mut Notes) {
        self.update(notes, |aspect, _| (aspect == Aspect::Crash).then_some(Note::Ran));
    }

    /// The outcome without what no trace can show: starts, ends and deletions.
    ///
    /// Apply it to the model's outcomes and to a driver's before comparing them.
    pub fn visible(&self, outcome: &Outcome) -> Outcome {
        let mut outcome = outcome.clone();
        self.update(&mut outcome.notes, |aspect, _| {
            aspect.subjects().any(Subject::is_hidden).then_some(Note::Hidden)
        });
        outcome
    }

    pub(super) fn update(&self, notes: &mut Notes, revise: impl Fn(Aspect, &Note) -> Option<Note>) {
        for (&aspect, note) in self.aspects.iter().zip(&mut notes.0) {
            if let Some(revised) = revise(aspect, note) {
                *note = revised;
            }
        }
    }

    fn answer(&self, site: usize, reply: Reply) -> Note {
        let call = &self.scenario.sites[site].call;
        match (reply.answer, call.info()) {
            (Answer::Number(status), Some(Info::EventStatus)) => self.status(status),
            (Answer::Number(count), Some(info)) if info.is_count() && count >= self.ceiling => {
                Note::Many
            }
            (Answer::Number(number), _) => Note::Number(number),
            (Answer::Handle(handle), _) => Note::Handle(handle),
            // The model has no number for an id that the provider is free to choose.
            _ if reply.code == Code::SUCCESS && call.function.answers_number() => Note::Unrecorded,
            _ => Note::Code(reply.code),
        }
    }

    fn status(&self, status: i32) -> Note {
        let is_told_apart = status >= 0 || self.named_errors.contains(&status);
        if is_told_apart { Note::Number(status) } else { Note::OtherError }
    }
}

impl Fact {
    /// The calls, routines and instants that it is about.
    pub fn subjects(self) -> impl Iterator<Item = Subject> {
        Aspect::deciding(&self).into_iter().flat_map(Aspect::subjects)
    }
}

impl Aspect {
    fn subjects(self) -> impl Iterator<Item = Subject> {
        let (first, second) = match self {
            Aspect::Runs(subject) => (Some(subject), None),
            Aspect::Order(first, second) => (Some(first), Some(second)),
            Aspect::Code(site) | Aspect::Answer(site) => (Some(Subject::Call(site)), None),
            Aspect::Thread(routine)
            | Aspect::Status(routine)
            | Aspect::Report(routine, _)
            | Aspect::Repeats(routine)
            | Aspect::Argument(routine) => (Some(Subject::Routine(routine)), None),
            Aspect::Crash => (None, None),
        };
        first.into_iter().chain(second)
    }
}

impl Observation {
    /// A call's answer, if it is a query with one worth recording, or else its code.
    pub(crate) fn of_call(scenario: &Scenario, site: usize) -> Observation {
        let call = &scenario.sites[site].call;
        let answers =
            call.function.answers_number() || call.info().is_some_and(has_recorded_answer);
        let fact = if answers { Fact::Answers } else { Fact::Returns };
        Observation(vec![fact(site, Expected::Error)])
    }
}

pub(super) fn has_recorded_answer(info: Info) -> bool {
    info.is_count()
        || info.handle_class().is_some()
        || matches!(info, Info::EventStatus | Info::BuildStatus)
}

/// Above every count that a fact names and every count that the application's own references
/// can explain, so that the samples always hold a legal answer.
fn count_ceiling(scenario: &Scenario, facts: &[Fact]) -> i32 {
    let is_retain = |site: &&Site| site.call.function.operation() == Operation::Retain;
    let references = scenario.sites.iter().filter(is_retain).fold(1, |count, _| count + 1);
    let counts = |site: usize| scenario.sites[site].call.info().is_some_and(Info::is_count);
    let named = facts.iter().filter_map(|fact| match *fact {
        Fact::Answers(site, Expected::Number(count)) if counts(site) => Some(count + 1),
        Fact::Answers(site, Expected::AtLeast(count)) if counts(site) => Some(count),
        _ => None,
    });
    named.fold(references + 1, i32::max)
}

fn named_errors(scenario: &Scenario, facts: &[Fact]) -> BTreeSet<i32> {
    let asks_status = |site: usize| scenario.sites[site].call.info() == Some(Info::EventStatus);
    let claimed = facts.iter().filter_map(|fact| match *fact {
        Fact::Answers(site, Expected::Number(status)) if asks_status(site) => Some(status),
        Fact::Gets(_, Expected::Number(status)) => Some(status),
        _ => None,
    });
    let passed = scenario.sites.iter().filter_map(|site| site.call.number(Param::Status));
    claimed.chain(passed).filter(|&status| status < 0).collect()
}
