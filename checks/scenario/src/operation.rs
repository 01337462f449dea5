//! What the completion of each kind of operation reports, and so what a claim can ask of it.

use tenure_model::Function::{self, *};
use tenure_model::{Api, Effect};

/// A part of a completion besides its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Field {
    Message,
    Source,
    Length,
    Overflow,
    Data,
    Tag,
    CqData,
}

impl Field {
    pub const ALL: [Field; 7] = [
        Field::Message,
        Field::Source,
        Field::Length,
        Field::Overflow,
        Field::Data,
        Field::Tag,
        Field::CqData,
    ];

    /// The word of a claim that asks for it.
    pub fn verb(self) -> &'static str {
        match self {
            Field::Message => "matches",
            Field::Source => "from",
            Field::Length => "receives",
            Field::Overflow => "overflows",
            Field::Data | Field::CqData => "carries",
            Field::Tag => "tagged",
        }
    }

    pub fn is_reported_by(self, function: Function) -> bool {
        match self {
            Field::Message => {
                function.has(Effect::Receives) || matches!(function, WildcardPost | BoundPost)
            }
            Field::Source => {
                Field::Message.is_reported_by(function) || matches!(function, NicSend | VcConnect)
            }
            Field::Length | Field::Overflow | Field::CqData => function.has(Effect::Receives),
            Field::Data => matches!(function, DgramUnpack | NicSend),
            Field::Tag => function.has(Effect::Receives) && function.has(Effect::Tagged),
        }
    }

    /// The field that a verb asks for. Of two with one verb, it is the one that this API has.
    pub fn asked_by(verb: &str, api: Api) -> Option<Field> {
        let named = Field::ALL.into_iter().filter(|field| field.verb() == verb);
        named.min_by_key(|field| !api.functions().any(|function| field.is_reported_by(function)))
    }
}

/// Whether the function sends something that another operation can match.
pub(crate) fn sends(function: Function) -> bool {
    function.has(Effect::Sends) || matches!(function, WildcardPost | BoundPost)
}
