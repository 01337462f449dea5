//! Writes what a completion said, for a listing.

use crate::trace::hex;
use tenure_model::{Api, Completion, Payload};

/// Such as ` with FI_SUCCESS, matching hello, from b, length 16`.
pub(super) fn describe(completion: &Completion<String, &str>) -> String {
    let message = match completion.message {
        Payload::Of(sent) => Some(format!("matching {sent}")),
        Payload::Absent => Some("no message".to_owned()),
        Payload::Corrupt => Some("corrupt".to_owned()),
        _ => None,
    };
    let details = [
        // GNI has libfabric's codes.
        Some(format!(" with {}", Api::Fabric.describe(completion.status))),
        message,
        completion.source.as_ref().map(|source| format!("from {source}")),
        completion.tag.map(|tag| format!("tag {}", hex::write_bits(tag))),
        completion.length.map(|length| format!("length {length}")),
        completion.overflow.map(|overflow| format!("overflow {overflow}")),
        completion.cq_data.flatten().map(|data| format!("data {}", hex::write_bits(data))),
        completion.offset.map(|offset| format!("offset {offset}")),
        completion.data.as_deref().map(|data| format!("data {}", hex::write_bytes(data))),
    ];
    details.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
