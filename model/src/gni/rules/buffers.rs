//! Pack, unpack and rewind, on either of a datagram's buffers.

use super::handles;
use crate::core::cells::Scope;
use crate::core::datagram::Due;
use crate::core::machine::Machine;
use crate::gni::slot::{Buffer, CAPACITY};
use crate::gni::state::Unpacked;
use crate::*;

pub(super) fn pack(m: &mut Machine, call: &Call) -> Option<Due> {
    let length = call.length() as usize;
    let room = CAPACITY - buffer(m, call)?.write;
    m.refuse_if(length > room, -Code::FI_ENOSPC, Rule::GniPackFits);
    m.proceed()?;

    buffer(m, call)?.put(&call.data());
    Some(Due::Number(Rule::GniPackFits, length as i32))
}

pub(super) fn unpack(m: &mut Machine, call: &Call) -> Option<Due> {
    let (buffer, wanted) = (buffer(m, call)?, call.length() as usize);

    let bytes = buffer.take(wanted);
    let shaped_by = buffer.shaped_by.unwrap_or(Rule::GniKeepsBytes);
    let counted_by = if bytes.len() < wanted { Rule::GniUnpackClips } else { shaped_by };
    m.gni_mut().unpacks.insert(call.id, Unpacked { bytes, counted_by, shaped_by });
    Some(Due::Waiting(counted_by))
}

pub(super) fn rewind(m: &mut Machine, call: &Call) -> Option<Due> {
    let buffer = buffer(m, call)?;

    (buffer.read, buffer.write, buffer.shaped_by) = (0, 0, Some(Rule::GniRewind));
    Some(Due::success(Rule::GniRewind))
}

/// The buffer that a call names, if the call may touch it.
fn buffer<'m>(m: &'m mut Machine, call: &Call) -> Option<&'m mut Buffer> {
    let (function, id) = (call.function, handles::datagram(m, call)?);
    let is_out = call.choice(Param::Side) == Some("GNIX_DGRAM_OUT_BUF");
    require!(m, Rule::GniOutIsBusy, id, !is_out || m.gni.post_of(id).is_none(),
        seen: "{function} touched the OUT buffer of {id}, which was posted",
        allowed: "leaving that buffer to the kernel until the callback");
    m.proceed()?;

    let slot = &mut m.gni_mut().datagram_mut(id).slot;
    Some(if is_out { &mut slot.received } else { &mut slot.sent })
}

/// An unpack hands over its bytes, after which it may return.
pub(super) fn hand_over(m: &mut Machine, thread: Thread, id: Id, completion: &Completion) {
    let Some(Unpacked { bytes, counted_by, shaped_by }) = m.gni_mut().unpacks.remove(&id) else {
        return;
    };
    let data = completion.data.as_ref().unwrap_or(&bytes);
    let (count, due) = (completion.length.unwrap_or(data.len() as u64), bytes.len() as u64);
    let (text, due_text) = (data.escape_ascii(), bytes.escape_ascii());

    let is_inside = m.current_call(thread).is_some_and(|it| it.call.id == id);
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

pub(super) fn owe(m: &Machine, scope: Scope, duties: &mut Vec<Duty>) {
    for (id, _) in m.gni.unpacks.within(scope) {
        m.owe(duties, Rule::CallReturns, Debt::Callback(id));
    }
}
