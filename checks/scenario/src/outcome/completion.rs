//! What is recorded of an operation's completion.

use super::{Aspect, Note, Notes, Observation, Outcome, Watch};
use crate::operation::Field;
use crate::{Expected, Fact, Host, Scenario};
use tenure_model::{Code, Completion, Flag, Handle, Id, Payload};

impl Watch {
    /// The operation with this routine completes. This includes [`Watch::began`], unless more is
    /// to come: of a multi-receive buffer's earlier entries, only the messages are recorded.
    pub fn completed(&self, notes: &mut Notes, routine: usize, host: Host, result: &Completion) {
        let post = self.scenario.operation_of(routine).map(|site| &site.call);
        let takes_many = post.is_some_and(|call| call.has_flag(Flag::MultiRecv));
        let messages = Aspect::Report(routine, Field::Message);
        if takes_many {
            self.update(notes, |aspect, so_far| {
                (aspect == messages).then(|| with_message(so_far, report(result, Field::Message)))
            });
        }
        if result.more {
            return;
        }
        self.called_back(notes, routine, host, None);
        self.update(notes, |aspect, _| match aspect {
            _ if takes_many && aspect == messages => None,
            Aspect::Status(watched) if watched == routine => {
                // Providers differ in the code that they give for one cause, such as truncation.
                let is_told_apart =
                    matches!(result.status, Code::SUCCESS | Code::FI_ECANCELED | Code::FI_ENOMSG)
                        || result.status.0 < 0
                        || self.named_statuses(routine).any(|named| named == result.status);
                Some(if is_told_apart { Note::Code(result.status) } else { Note::OtherError })
            }
            Aspect::Report(watched, field) if watched == routine => Some(report(result, field)),
            _ => None,
        });
    }

    /// Whether `seen` may be the outcome `allowed`: they differ only where one of them left
    /// something unrecorded, as an empty buffer does its message.
    pub fn explains(&self, allowed: &Outcome, seen: &Outcome) -> bool {
        let agree = |pair: (&Note, &Note)| match pair {
            (Note::Unrecorded, other) | (other, Note::Unrecorded) => {
                !matches!(other, Note::Blank | Note::Cancelled | Note::Code(_))
            }
            (one, other) => one == other,
        };
        allowed.ending == seen.ending && allowed.notes.0.iter().zip(&seen.notes.0).all(agree)
    }
}

/// What a multi-receive buffer has taken, after one more entry.
fn with_message(so_far: &Note, entry: Note) -> Note {
    match (so_far.clone(), entry) {
        (Note::Blank, entry) => entry,
        (Note::Message(first), Note::Message(next)) => Note::Messages([first, next].into()),
        (Note::Messages(mut all), Note::Message(next)) => {
            all.insert(next);
            Note::Messages(all)
        }
        (_, spoilt @ (Note::Corrupt | Note::Unrecorded)) => spoilt,
        (so_far, _) => so_far,
    }
}

fn report(completion: &Completion, field: Field) -> Note {
    let recorded = match field {
        _ if completion.status == Code::FI_ECANCELED => Some(Note::Cancelled),
        _ if completion.status == Code::FI_ENOMSG || completion.message == Payload::Absent => {
            Some(Note::Nothing)
        }
        Field::Message => match completion.message {
            Payload::Of(send) => Some(Note::Message(send)),
            Payload::Corrupt => Some(Note::Corrupt),
            _ => None,
        },
        Field::Source => completion.source.map(Note::Handle),
        // Providers disagree on what the length in an error entry counts.
        Field::Length if completion.status != Code::SUCCESS => None,
        Field::Length => completion.length.map(Note::Size),
        // Only an error has room to report an overflow.
        Field::Overflow if completion.status == Code::SUCCESS => {
            Some(Note::Size(completion.overflow.unwrap_or(0)))
        }
        Field::Overflow => completion.overflow.map(Note::Size),
        Field::Tag => completion.tag.map(Note::Size),
        Field::CqData => completion.cq_data.map(|data| data.map_or(Note::Nothing, Note::Size)),
        Field::Data => completion.data.as_deref().map(|data| Note::Bytes(data.into())),
    };
    recorded.unwrap_or(Note::Unrecorded)
}

impl Observation {
    /// An operation's thread and status, and all else that its completion reports.
    pub(crate) fn of_operation(scenario: &Scenario, routine: usize) -> Observation {
        // These go with the message.
        let fields =
            Field::ALL.into_iter().filter(|field| !matches!(field, Field::Tag | Field::CqData));
        let fields = fields.filter_map(|field| asking(scenario, routine, field));
        let basics = [Fact::On(routine, Host::Driver), Fact::Gets(routine, Expected::Error)];
        Observation::of_facts(basics.into_iter().chain(fields))
    }

    /// The message that each named receive takes.
    pub(crate) fn of_matches(scenario: &Scenario) -> Observation {
        let named = scenario.sites.iter().filter(|site| site.result.is_some());
        Observation::of_facts(
            named.filter_map(|site| asking(scenario, site.callback?, Field::Message)),
        )
    }
}

/// Any one fact that the field decides, if the routine is that of an operation that reports it.
pub(super) fn asking(scenario: &Scenario, routine: usize, field: Field) -> Option<Fact> {
    let is_reported = field.is_reported_by(scenario.operation_of(routine)?.call.function);
    is_reported.then_some(match field {
        Field::Message => Fact::Matches(routine, Id::nth(0)),
        Field::Source => Fact::From(routine, Handle::Null),
        Field::Length => Fact::Receives(routine, 0),
        Field::Overflow => Fact::Overflows(routine, 0),
        Field::Data => Fact::Carries(routine, 0),
        Field::Tag => Fact::Tagged(routine, 0),
        Field::CqData => Fact::CqData(routine, 0),
    })
}
