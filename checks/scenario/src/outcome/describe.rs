//! Puts an outcome into words, as near to those of a claim as it can.

use super::{Aspect, Ending, Note, Outcome, Watch};
use crate::print::{handle_text, host_text, subject_text};
use tenure_model::{Info, Rule};

impl Watch {
    /// The outcome on one line. Outcomes that differ read differently.
    pub fn describe(&self, outcome: &Outcome) -> String {
        let noted = self.aspects.iter().zip(&outcome.notes.0);
        let mut parts: Vec<String> = noted
            .filter(|&(_, &note)| note != Note::Hidden)
            .map(|(&aspect, &note)| self.describe_note(aspect, note))
            .collect();
        let rules = outcome.ending.rules().map(Rule::name).collect::<Vec<_>>().join(", ");
        match outcome.ending {
            Ending::Clean if parts.is_empty() => parts.push("ends cleanly".to_owned()),
            Ending::Clean => {}
            Ending::Leak(_) => parts.push(format!("leak ({rules})")),
            Ending::Deadlock(_) => parts.push(format!("deadlock ({rules})")),
            Ending::Misuse(_) => parts.push(format!("misuse ({rules})")),
            Ending::ImplementationDefined => parts.push("then implementation-defined".to_owned()),
        }
        parts.join(", ")
    }

    fn describe_note(&self, aspect: Aspect, note: Note) -> String {
        let scenario = &self.scenario;
        match aspect {
            Aspect::Runs(subject) => {
                let verb = if note == Note::Ran { "runs" } else { "does not run" };
                format!("{} {verb}", subject_text(scenario, subject))
            }
            Aspect::Order(first, second) => {
                let [first, second] = [first, second].map(|s| subject_text(scenario, s));
                match note {
                    Note::InOrder => format!("{first} before {second}"),
                    Note::OutOfOrder => format!("{first} not before {second}"),
                    Note::FirstEnded => format!("{first} without {second}"),
                    _ => format!("neither {first} nor {second}"),
                }
            }
            Aspect::Thread(routine) => {
                let callback = &scenario.routines[routine].name;
                match note {
                    Note::Host(host) => format!("{callback} on {}", host_text(scenario, host)),
                    _ => format!("{callback} on no thread"),
                }
            }
            Aspect::Code(site) | Aspect::Answer(site) => {
                let call = scenario.site_name(site);
                match (note, scenario.sites[site].call.info()) {
                    (Note::Code(code), _) => format!("{call} returns {code}"),
                    (Note::Blank, _) | (_, None) => format!("{call} does not return"),
                    (_, Some(info)) => format!("{call} answers {}", self.value_text(info, note)),
                }
            }
            Aspect::Status(routine) => {
                let status = self.value_text(Info::EventStatus, note);
                format!("{} gets {status}", scenario.routines[routine].name)
            }
        }
    }

    fn value_text(&self, info: Info, note: Note) -> String {
        match note {
            Note::Number(number) => info.describe(number),
            Note::Many => format!("{} or more", self.ceiling),
            Note::OtherError if self.named_errors.is_empty() => "an error".to_owned(),
            Note::OtherError => "another error".to_owned(),
            Note::Handle(handle) => handle_text(&self.scenario, handle),
            _ => "nothing".to_owned(),
        }
    }
}
