//! What a completion says, as conditions in C.

use super::Plain;
use crate::fabric::posts::has_buffer;
use crate::plain::{Condition, Test};
use tenure_model::{Flag, Handle, Intent, Kind, Param};
use tenure_scenario::{Expected, Fact, Subject};

impl Plain<'_> {
    pub(super) fn test_of_completion(&self, fact: Fact) -> Option<Test> {
        let (shared, writer, subject) = (self.shared, self.writer, fact.subjects().next()?);
        let Subject::Routine(routine) = subject else { return None };
        let (site, operation, title) = (
            shared.scenario.operation_of(routine)?,
            writer.names.mark(routine),
            writer.title(subject),
        );
        let (status, field) =
            (format!("{operation}.entry.err"), |name| format!("{operation}.entry.{name}"));
        let completed = writer.ran(subject).seeing("with status %d".to_owned(), &status);
        let is_a_message = Condition::all(
            ["FI_ECANCELED", "FI_ENOMSG"].map(|none| !Condition::equal(&status, none)),
        );
        // An error entry has no source and no agreed length, and nor has a discarded claim's.
        let is_vague = match site.call.intent() {
            Some(Intent::ClaimAndDiscard) => Condition::TRUE,
            _ => Condition::all([Condition::is(&status), is_a_message.clone()]),
        };
        let reports = |test: Test, value: &str, expected: &str, words: &str| {
            let test = test.and(!Condition::is(&status)).and(Condition::equal(value, expected));
            Test {
                is_open: is_vague.clone(),
                ..test.seeing(words.to_owned(), &format!("(long long){value}"))
            }
        };
        Some(match fact {
            Fact::Gets(_, Expected::Error) => completed.and(Condition::is(&status)),
            Fact::Gets(_, expected) => {
                completed.and(Condition::equal(&status, &writer.checks.value(expected, None)?))
            }
            Fact::Receives(_, length) => {
                reports(completed, &field("len"), &length.to_string(), "len %lld")
            }
            Fact::Tagged(_, tag) => {
                reports(completed, &field("tag"), &format!("{tag:#x}"), "tag %#llx")
            }
            Fact::CqData(_, data) => {
                let has_data = Condition::is(&format!("({} & FI_REMOTE_CQ_DATA)", field("flags")));
                let test = completed
                    .and(has_data)
                    .seeing("flags %#llx".to_owned(), &format!("(long long){}", field("flags")));
                reports(test, &field("data"), &format!("{data:#x}"), "data %#llx")
            }
            Fact::Overflows(_, length) => {
                let holds = Condition::all([
                    is_a_message,
                    Condition::equal(&field("olen"), &length.to_string()),
                ]);
                completed.and(holds).seeing("olen %zu".to_owned(), &field("olen"))
            }
            Fact::From(_, Handle::Null) => reports(
                completed,
                &format!("{operation}.source"),
                "FI_ADDR_NOTAVAIL",
                "source %lld",
            ),
            Fact::From(_, peer) => {
                let (on, peer) = (
                    shared.name(site, Param::Endpoint, Kind::Endpoint).ok()?,
                    shared.scenario.site_of(peer.id()?)?,
                );
                let address = format!("find_address({on}.av, &{})", shared.object(peer));
                let test =
                    reports(completed, &format!("{operation}.source"), &address, "source %lld");
                let words = format!("{} is %lld", shared.scenario.name_of(peer.call.id));
                test.and(!Condition::equal(&address, "FI_ADDR_NOTAVAIL"))
                    .seeing(words, &format!("(long long){address}"))
            }
            Fact::Matches(_, send) if has_buffer(&site.call) => {
                let (letter, holds) =
                    (self.letter(shared.scenario.site_of(send)?)?, format!("{operation}.holds"));
                let has = |letter| Condition::is(&format!("strchr({holds}, '{letter}')"));
                let words = format!(
                    "{title} holds \"%s\", {} is \"{letter}\"",
                    shared.scenario.name_of(send)
                );
                let is_open = match site.call.has_flag(Flag::MultiRecv) {
                    true => Condition::all([has('?'), !has(letter)]),
                    false => has('?'),
                };
                Test { holds: has(letter), is_open, ..completed.seeing(words, &holds) }
            }
            Fact::Matches(..) => Test {
                is_open: Condition::all([completed.holds.clone(), is_a_message]),
                holds: Condition::FALSE,
                ..completed
            },
            _ => return None,
        })
    }
}
