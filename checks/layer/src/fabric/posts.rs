//! Sends, receives and cancels. Each is recorded before it is made, since a peer may see its effect
//! before it returns.

use super::buffers::{self, Buffer, Loan};
use super::wire::{Cancelling, Posting, Returned, Verb};
use super::{Call, abi};
use crate::peek;
use std::sync::atomic::Ordering::Relaxed;

#[inline]
pub(super) fn post(call: &Call, verb: Verb) -> usize {
    let facts = &call.object.facts;
    let direction = usize::from(verb.receives());
    // What cannot be read is for the provider to refuse.
    let Some((mut posting, buffer)) = describe(call, verb, facts.op_flags[direction].load(Relaxed))
    else {
        return call.pass_on();
    };
    let Posting { flags, context, .. } = posting;
    let may_read = facts.caps.load(Relaxed) & abi::HMEM == 0;
    (posting.length, posting.pieces) = (buffer.length() as u64, buffer.pieces().len() as u64);
    (posting.start, posting.end) = buffer.hull();
    if may_read && !verb.receives() {
        posting.digest = buffer.digest(buffer.length());
    }
    let has_entry = !verb.injects()
        && (flags & abi::COMPLETION != 0 || !facts.is_selective[direction].load(Relaxed));
    if has_entry {
        let loan = match verb.receives() {
            _ if !may_read || flags & (abi::PEEK | abi::DISCARD) != 0 => Loan::Unread,
            false if flags & abi::INJECT != 0 => Loan::Unread,
            false => Loan::Source(buffer, posting.digest),
            true if flags & abi::MULTI_RECV != 0 => Loan::Pool(buffer),
            true => Loan::Destination(buffer),
        };
        buffers::lend(context, call.args[0], loan);
    }
    call.write(posting);
    call.session.checkpoint();

    let result = call.pass_on();
    if has_entry && result != 0 {
        buffers::take_back(context);
    }
    call.write(Returned { code: result as u64 });
    call.session.checkpoint();
    result
}

/// The arguments of the 18 functions differ in a few regular ways.
#[inline]
fn describe(call: &Call, verb: Verb, op_flags: u64) -> Option<(Posting, Buffer)> {
    let (stack, endpoint) = (call.stack(), call.subject());
    let mut posting = Posting { stack, verb: verb.0.into(), endpoint, ..Posting::default() };
    let &[_, first, second, third, ..] = call.args;
    if matches!(verb.place(), 2 | 5) {
        let words: [usize; 8] = match verb.is_tagged() {
            true => peek::words(first)?,
            false => {
                let [pieces, descriptors, count, address, context, data] = peek::words(first)?;
                [pieces, descriptors, count, address, 0, 0, context, data]
            }
        };
        let Posting { address, tag, ignore, context, data, flags, .. } = &mut posting;
        [_, _, _, *address, *tag, *ignore, *context, *data] = words.map(|word| word as u64);
        *flags = second as u64;
        // A peek need not have a buffer, and may leave anything in its place.
        let has_buffer = !verb.receives() || *flags & (abi::PEEK | abi::DISCARD) == 0;
        return Some((
            posting,
            Buffer::of_vector(words[0], if has_buffer { words[2] } else { 0 })?,
        ));
    }

    let is_vector = matches!(verb.place(), 1 | 4);
    let buffer =
        if is_vector { Buffer::of_vector(first, third)? } else { Buffer::One([[first, second]]) };
    let mut rest = call.args[if verb.injects() { 3 } else { 4 }..].iter();
    let mut next_if =
        |is_there: bool| is_there.then(|| rest.next()).flatten().map_or(0, |&word| word as u64);
    let has_data = matches!(verb.place(), 7 | 8);
    posting.data = next_if(has_data);
    posting.address = next_if(true);
    posting.tag = next_if(verb.is_tagged());
    posting.ignore = next_if(verb.is_tagged() && verb.receives());
    posting.context = next_if(!verb.injects());
    let defaults = match verb.receives() {
        true if verb.is_tagged() => abi::COMPLETION,
        true => abi::COMPLETION | abi::MULTI_RECV,
        false if verb.injects() => 0,
        false => abi::COMPLETION | abi::INJECT | abi::MULTICAST,
    };
    posting.flags = op_flags & defaults | if has_data { abi::REMOTE_CQ_DATA } else { 0 };
    Some((posting, buffer))
}

pub(super) fn cancel(call: &Call) -> usize {
    let (stack, endpoint, context) = (call.stack(), call.subject(), call.args[1] as u64);
    call.write(Cancelling { stack, endpoint, context });
    let result = call.pass_on();
    call.write(Returned { code: result as u64 });
    call.session.checkpoint();
    result
}
