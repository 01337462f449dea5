//! What the completion of each kind of operation reports, and so what a claim can ask of it.

use tenure_model::Function::{self, *};

/// A part of a completion besides its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Field {
    Message,
    Source,
    Length,
    Overflow,
    Data,
    Tag,
}

impl Field {
    pub const ALL: [Field; 6] =
        [Field::Message, Field::Source, Field::Length, Field::Overflow, Field::Data, Field::Tag];

    /// The word of a claim that asks for it.
    pub fn verb(self) -> &'static str {
        match self {
            Field::Message => "matches",
            Field::Source => "from",
            Field::Length => "receives",
            Field::Overflow => "overflows",
            Field::Data => "carries",
            Field::Tag => "tagged",
        }
    }

    pub fn is_reported_by(self, function: Function) -> bool {
        match self {
            Field::Message => matches!(function, FiRecv | FiTrecv | WildcardPost | BoundPost),
            Field::Source => {
                Field::Message.is_reported_by(function) || matches!(function, NicSend | VcConnect)
            }
            Field::Length | Field::Overflow => matches!(function, FiRecv | FiTrecv),
            Field::Data => matches!(function, DgramUnpack | NicSend),
            Field::Tag => function == FiTrecv,
        }
    }
}

/// Whether the function sends something that another operation can match.
pub(crate) fn sends(function: Function) -> bool {
    matches!(function, FiSend | FiTsend | WildcardPost | BoundPost)
}
