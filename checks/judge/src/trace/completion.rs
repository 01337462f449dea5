//! Reads and writes the record of a completion.

use super::fields::{BITS, BYTES, FLAG, Fault, Fields, INTEGER, NATURAL, Shape, TEXT};
use super::hex;
use serde_json::{Value as Json, json};
use tenure_model::{Code, Completion, Payload};

/// A completion whose source is a name or an address, and whose message is an operation's number.
pub(crate) type Recorded = Completion<Option<String>, u64>;

/// `null` cannot stand for this source, because it means that none was recorded.
pub(crate) const UNKNOWN_SOURCE: &str = "FI_ADDR_NOTAVAIL";
const CORRUPT: &str = "corrupt";
const NONE: &str = "none";

const MESSAGE: Shape<Payload<u64>> =
    Shape("an operation's number, \"corrupt\" or \"none\"", |json| match json.as_str() {
        Some(CORRUPT) => Some(Payload::Corrupt),
        Some(NONE) => Some(Payload::Absent),
        _ => json.as_u64().map(Payload::Of),
    });
const CQ_DATA: Shape<Option<u64>> =
    Shape("a string of at most 64 bits in hex, or \"none\"", |json| {
        if json == NONE { Some(None) } else { BITS.1(json).map(Some) }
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
    completion.cq_data = fields.optional("cq_data", CQ_DATA)?;
    completion.digest = fields.optional("digest", BITS)?;
    completion.offset = fields.optional("offset", NATURAL)?;
    completion.more = fields.optional("more", FLAG)?.unwrap_or(false);
    Ok(completion)
}

pub(crate) fn write(thread: u64, id: u64, completion: &Recorded) -> Json {
    let message = match completion.message {
        Payload::Of(sent) => json!(sent),
        Payload::Corrupt => json!(CORRUPT),
        Payload::Absent => json!(NONE),
        Payload::Unknown => Json::Null,
    };
    json!({
        "thread": thread, "completion": id, "status": completion.status.0, "message": message,
        "source": completion.source.as_ref().map(|source| source.as_deref().unwrap_or(UNKNOWN_SOURCE)),
        "tag": completion.tag.map(hex::write_bits),
        "length": completion.length, "overflow": completion.overflow,
        "data": completion.data.as_deref().map(hex::write_bytes),
        "cq_data": completion.cq_data.map(|data| data.map_or(NONE.to_owned(), hex::write_bits)),
        "digest": completion.digest.map(hex::write_bits),
        "offset": completion.offset, "more": completion.more.then_some(true),
    })
}
