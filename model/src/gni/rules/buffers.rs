//! Pack, unpack and rewind, on either of a datagram's buffers.

use super::handles;
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::gni::slot::{Buffer, CAPACITY};
use crate::gni::state::Unpacked;
use crate::*;

pub(crate) fn pack(mut m: Guards, call: &Call) -> Option<Due> {
    let (id, length) = (check_buffer(&mut m, call)?, call.length() as usize);
    let slot = &m.gni.datagrams[&id].slot;
    let room = CAPACITY - if is_out(call) { slot.received.write } else { slot.sent.write };
    m.refuse_if(length > room, -Code::FI_ENOSPC, Rule::GniPackFits);
    let state = m.proceed()?;

    buffer(state, id, call).put(&call.data());
    Some(Due::Number(Rule::GniPackFits, length as i32))
}

pub(crate) fn unpack(mut m: Guards, call: &Call) -> Option<Due> {
    let (id, wanted) = (check_buffer(&mut m, call)?, call.length() as usize);
    let state = m.proceed()?;

    let buffer = buffer(state, id, call);
    let bytes = buffer.take(wanted);
    let shaped_by = buffer.shaped_by.unwrap_or(Rule::GniKeepsBytes);
    let counted_by = if bytes.len() < wanted { Rule::GniUnpackClips } else { shaped_by };
    state.gni_mut().unpacks.insert(call.id, Unpacked { bytes, counted_by, shaped_by });
    Some(Due::Waiting(counted_by))
}

pub(crate) fn rewind(mut m: Guards, call: &Call) -> Option<Due> {
    let id = check_buffer(&mut m, call)?;
    let buffer = buffer(m.proceed()?, id, call);

    (buffer.read, buffer.write, buffer.shaped_by) = (0, 0, Some(Rule::GniRewind));
    Some(Due::success(Rule::GniRewind))
}

/// The call's datagram, if the call may touch the buffer that it names.
fn check_buffer(m: &mut Guards, call: &Call) -> Option<Id> {
    let (function, id) = (call.function, handles::datagram(m, call)?);
    require!(m, Rule::GniOutIsBusy, id, !is_out(call) || m.gni.post_of(id).is_none(),
        seen: "{function} touched the OUT buffer of {id}, which was posted",
        allowed: "leaving that buffer to the kernel until the callback");
    m.go_on().and(Some(id))
}

fn is_out(call: &Call) -> bool {
    call.choice(Param::Side) == Some("GNIX_DGRAM_OUT_BUF")
}

fn buffer<'s>(state: &'s mut State, datagram: Id, call: &Call) -> &'s mut Buffer {
    let slot = &mut state.gni_mut().datagram_mut(datagram).slot;
    if is_out(call) { &mut slot.received } else { &mut slot.sent }
}

/// An unpack hands over its bytes, after which it may return.
pub(crate) fn hand_over(m: &mut Machine, thread: Thread, id: Id, completion: &Completion) {
    let Some(Unpacked { bytes, counted_by, shaped_by }) = m.gni_mut().unpacks.remove(&id) else {
        return;
    };
    let data = completion.data.as_ref().unwrap_or(&bytes);
    let (count, due) = (completion.length.unwrap_or(data.len() as u64), bytes.len() as u64);
    let (text, due_text) = (data.escape_ascii(), bytes.escape_ascii());

    let is_inside = m.current_call(thread).is_some_and(|open| open.call.id == id);
    require!(m, Rule::GniCallbackThread, id, is_inside,
        seen: "{id} gave its bytes outside its own call", allowed: "before it returns");
    if require!(m, counted_by, id, count == due,
        seen: "{id} gave {count} bytes", allowed: "{due}")
    {
        require!(m, shaped_by, id, *data == bytes,
            seen: "{id} gave \"{text}\"", allowed: "\"{due_text}\"");
    }

    m.set_due(id, Due::Number(counted_by, due as i32));
}

pub(crate) fn owe(m: &Machine, scope: Scope, owed: &mut Vec<Obligation>) {
    for (id, _) in m.gni.unpacks.within(scope) {
        m.owe(owed, Rule::CallReturns, Owed::Callback(id));
    }
}
