//! Puts an outcome into words, as near to those of a claim as it can.

use super::{Aspect, Ending, Note, Outcome, Subject, Watch};
use crate::operation::Field;
use crate::print::{
    bits_text, handle_text, host_text, quote, source_text, subject_name, subject_text,
};
use tenure_model::{Code, Id, Info, Rule};

impl Watch {
    /// The outcome on one line. Outcomes that differ read differently.
    pub fn describe(&self, outcome: &Outcome) -> String {
        let noted = self.aspects.iter().zip(&outcome.notes.0);
        let mut parts = Vec::new();
        let is_news = |&(aspect, note): &(&Aspect, &Note)| {
            *note != Note::Hidden && (*aspect != Aspect::Crash || *note == Note::Ran)
        };
        for (&aspect, note) in noted.filter(is_news) {
            match self.describe_absence(aspect, note) {
                Some(absence) if parts.contains(&absence) => {}
                Some(absence) => parts.push(absence),
                None => parts.push(self.describe_note(aspect, note)),
            }
        }
        let rules = outcome.ending.rules().map(Rule::name).collect::<Vec<_>>().join(", ");
        match outcome.ending {
            Ending::Clean if parts.is_empty() => parts.push("ends cleanly".to_owned()),
            Ending::Clean => {}
            Ending::Leak(_) => parts.push(format!("leak ({rules})")),
            Ending::Deadlock(_) if rules.is_empty() => parts.push("deadlock".to_owned()),
            Ending::Deadlock(_) => parts.push(format!("deadlock ({rules})")),
            Ending::Misuse(_) => parts.push(format!("misuse ({rules})")),
            Ending::ImplementationDefined => parts.push("then implementation-defined".to_owned()),
        }
        parts.join(", ")
    }

    /// Why a callback or an operation has nothing to report, which is said once for all its aspects.
    fn describe_absence(&self, aspect: Aspect, note: &Note) -> Option<String> {
        let (Aspect::Runs(Subject::Routine(routine))
        | Aspect::Thread(routine)
        | Aspect::Status(routine)
        | Aspect::Repeats(routine)
        | Aspect::Argument(routine)
        | Aspect::Report(routine, _)) = aspect
        else {
            return None;
        };
        if *note == Note::Blank {
            return Some(self.beginning(Subject::Routine(routine), false));
        }
        let operation = self.scenario.name_of(self.scenario.operation_of(routine)?.call.id);
        matches!(note, Note::Cancelled | Note::Code(Code::FI_ECANCELED))
            .then(|| format!("{operation} gets FI_ECANCELED"))
    }

    /// That a subject begins, or that it does not.
    fn beginning(&self, subject: Subject, happens: bool) -> String {
        let verbs = match subject {
            Subject::Call(_) => ["runs", "is never reached"],
            Subject::Routine(routine) if self.scenario.operation_of(routine).is_some() => {
                ["completes", "does not complete"]
            }
            Subject::Routine(_) => ["runs", "does not run"],
            Subject::Start(_) => ["starts", "never starts"],
            Subject::End(_) => ["ends", "never ends"],
            Subject::Deletion(_) => ["is deleted", "is never deleted"],
        };
        format!("{} {}", subject_name(&self.scenario, subject), verbs[usize::from(!happens)])
    }

    /// That a subject ends, or that it does not.
    fn ending(&self, subject: Subject, happens: bool) -> String {
        let verbs = match subject {
            Subject::Call(_) => ["returns", "does not return"],
            Subject::Routine(_) => ["finishes", "does not finish"],
            _ => return self.beginning(subject, happens),
        };
        format!("{} {}", subject_name(&self.scenario, subject), verbs[usize::from(!happens)])
    }

    fn describe_note(&self, aspect: Aspect, note: &Note) -> String {
        let scenario = &self.scenario;
        let api = scenario.version.api();
        match aspect {
            Aspect::Runs(subject) => self.beginning(subject, *note == Note::Ran),
            Aspect::Order(first, second) => {
                let [earlier, later] = [first, second].map(|side| subject_text(scenario, side));
                let absent = self.beginning(second, false);
                match note {
                    Note::InOrder => format!("{earlier} before {later}"),
                    Note::OutOfOrder => format!("{earlier} not before {later}"),
                    Note::FirstEnded => format!("{} but {absent}", self.ending(first, true)),
                    _ => format!("{} and {absent}", self.ending(first, false)),
                }
            }
            Aspect::Thread(routine) => {
                let callback = &scenario.routines[routine].name;
                match *note {
                    Note::Host(host) => format!("{callback} on {}", host_text(scenario, host)),
                    _ => self.beginning(Subject::Routine(routine), false),
                }
            }
            Aspect::Code(site) | Aspect::Answer(site) => {
                let call = scenario.site_name(site);
                match (note, scenario.sites[site].call.info()) {
                    (&Note::Code(code), _) => format!("{call} returns {}", api.describe(code)),
                    (Note::Number(number), None) => format!("{call} answers {number}"),
                    (Note::Unrecorded, _) => format!("{call} answers some number"),
                    (Note::Blank, _) | (_, None) => format!("{call} does not return"),
                    (_, Some(info)) => format!("{call} answers {}", self.value_text(info, note)),
                }
            }
            Aspect::Status(routine) => {
                let status = match *note {
                    Note::Code(code) => api.describe(code),
                    Note::OtherError if scenario.operation_of(routine).is_some() => {
                        let is_error =
                            |status| !matches!(status, Code::SUCCESS | Code::FI_ECANCELED);
                        error_text(self.named_statuses(routine).any(is_error))
                    }
                    _ => self.value_text(Info::EventStatus, note),
                };
                format!("{} gets {status}", scenario.routines[routine].name)
            }
            Aspect::Report(routine, field) => {
                let name = &scenario.routines[routine].name;
                format!("{name} {} {}", field.verb(), self.report_text(field, note))
            }
            Aspect::Repeats(routine) => {
                let name = &scenario.routines[routine].name;
                match note {
                    Note::Ran => format!("{name} repeats"),
                    _ => format!("{name} comes once"),
                }
            }
            Aspect::Argument(routine) => {
                let argument = match *note {
                    Note::Handle(handle) => handle_text(scenario, handle),
                    _ => "nothing".to_owned(),
                };
                format!("{} given {argument}", scenario.routines[routine].name)
            }
            Aspect::Crash => "crash".to_owned(),
        }
    }

    fn report_text(&self, field: Field, note: &Note) -> String {
        match (note, field) {
            (&Note::Message(send), _) => self.message_text(send),
            (Note::Messages(sends), _) => {
                Vec::from_iter(sends.iter().map(|&send| self.message_text(send))).join(" and ")
            }
            (Note::Nothing, _) => "nothing".to_owned(),
            (&Note::Handle(peer), _) => source_text(&self.scenario, peer),
            (&Note::Size(bits), Field::Tag | Field::CqData) => bits_text(bits),
            (Note::Size(size), _) => size.to_string(),
            (Note::Bytes(bytes), _) => quote(bytes),
            (Note::Corrupt, _) => "bytes that no one sent".to_owned(),
            (_, Field::Message) => "an unrecorded message".to_owned(),
            (_, Field::Source) => "an unrecorded source".to_owned(),
            (_, Field::Tag) => "an unrecorded tag".to_owned(),
            _ => "unrecorded bytes".to_owned(),
        }
    }

    /// Unnamed sends of one line, as in a `repeat`, are told apart by their turn.
    fn message_text(&self, send: Id) -> String {
        let name = self.scenario.name_of(send);
        let Some(site) = self.scenario.site_of(send) else { return name };
        let on_its_line = self.scenario.sites.iter().filter(|other| other.line == site.line);
        let namesakes: Vec<Id> = (on_its_line.map(|other| other.call.id))
            .filter(|&other| self.scenario.name_of(other) == name)
            .collect();
        match namesakes.iter().position(|&other| other == send) {
            Some(turn) if namesakes.len() > 1 => format!("{name} (number {})", turn + 1),
            _ => name,
        }
    }

    fn value_text(&self, info: Info, note: &Note) -> String {
        match *note {
            Note::Number(number) => info.describe(number),
            Note::Many => format!("{} or more", self.ceiling),
            Note::OtherError => error_text(!self.named_errors.is_empty()),
            Note::Handle(handle) => handle_text(&self.scenario, handle),
            _ => "nothing".to_owned(),
        }
    }
}

fn error_text(names_others: bool) -> String {
    if names_others { "another error" } else { "an error" }.to_owned()
}
