//! The arguments of a libfabric call that make no sense together.

use super::cursor::{Parsed, Word};
use tenure_model::{Call, Function, Intent, Param};

/// What only a bare endpoint takes, and where to say the same of any other.
const OF_BARE_ENDPOINTS: [(Param, &str); 4] = [
    (Param::Progress, "give it to `fi_domain`"),
    (Param::ByHand, "give it to `fi_cq_open`"),
    (Param::Selective, "give `fi_ep_bind` the flag FI_SELECTIVE_COMPLETION"),
    (Param::Counted, "bind a counter from `fi_cntr_open`"),
];

pub(super) fn check(call: &Call<Word>, name: &Word) -> Parsed<()> {
    let has = |param| call.get(param).is_some();
    if call.function == Function::FiEndpoint
        && has(Param::Domain)
        && let Some((param, help)) = OF_BARE_ENDPOINTS.into_iter().find(|&(param, _)| has(param))
    {
        return Err(name.mistake(format!("only a bare endpoint takes `{param}`")).help(help));
    }
    let parts = call.number(Param::IovCount).unwrap_or(1);
    let (message, help) = match call.intent() {
        None => (
            "FI_DISCARD needs exactly one of FI_PEEK and FI_CLAIM",
            "discard with the peek, or with the claim that follows it",
        ),
        Some(intent) if intent.claims() != has(Param::Claim) => (
            "`claim` goes with the flag FI_CLAIM, and without FI_PEEK",
            "name the peek that reserved the message: `flags: [FI_CLAIM], claim: look`",
        ),
        Some(intent) if has(Param::UntilFound) && !intent.peeks() => {
            ("`until` can repeat only a peek", "add `flags: [FI_PEEK]`")
        }
        Some(Intent::TakeMany) if parts != 1 => {
            ("a multi-receive buffer is in one piece", "leave out `iov_count`")
        }
        Some(intent) if parts == 0 && call.length() > 0 && intent.has_buffer() => {
            ("an empty vector has no bytes", "add `len: 0`")
        }
        Some(_) => return Ok(()),
    };
    Err(name.mistake(message.to_owned()).help(help))
}
