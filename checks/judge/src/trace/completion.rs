//! Reads and writes the record of a completion.

use super::fields::{BITS, BYTES, Fault, Fields, INTEGER, NATURAL, Shape, TEXT};
use super::hex;
use serde_json::{Value as Json, json};
use tenure_model::{Code, Completion, Payload};

/// A completion whose source is a name or an address, and whose message is an operation's number.
pub(crate) type Recorded = Completion<Option<String>, u64>;

/// `null` cannot stand for this source, because it means that none was recorded.
pub(crate) const UNKNOWN_SOURCE: &str = "FI_ADDR_NOTAVAIL";
const CORRUPT: &str = "corrupt";

const MESSAGE: Shape<Payload<u64>> = Shape("an operation's number, or \"corrupt\"", |json| {
    json.as_u64().map(Payload::Of).or((json == CORRUPT).then_some(Payload::Corrupt))
});

pub(crate) fn read(fields: Fields) -> Result<Recorded, Fault> {
    let mut completion = Completion::new(Code(fields.optional("status", INTEGER)?.unwrap_or(0)));
    let source = fields.optional("source", TEXT)?;
    completion.message = fields.optional("message", MESSAGE)?.unwrap_or(Payload::Unknown);
    completion.source = source.map(|source| (source != UNKNOWN_SOURCE).then_some(source));
    completion.tag = fields.optional("tag", BITS)?;
    completion.length = fields.optional("length", NATURAL)?;
    completion.overflow = fields.optional("overflow", NATURAL)?;
    completion.data = fields.optional("data", BYTES)?;
    Ok(completion)
}

pub(crate) fn write(thread: u64, id: u64, completion: &Recorded) -> Json {
    let message = match completion.message {
        Payload::Of(sent) => json!(sent),
        Payload::Corrupt => json!(CORRUPT),
        _ => Json::Null,
    };
    json!({
        "thread": thread, "completion": id, "status": completion.status.0, "message": message,
        "source": completion.source.as_ref().map(|source| source.as_deref().unwrap_or(UNKNOWN_SOURCE)),
        "tag": completion.tag.map(hex::write_bits),
        "length": completion.length, "overflow": completion.overflow,
        "data": completion.data.as_deref().map(hex::write_bytes),
    })
}
