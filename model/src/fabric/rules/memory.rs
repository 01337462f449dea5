//! An operation's buffer and context belong to the provider until the application knows that the
//! operation has ended.

use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::fabric::loans::{Loan, Purpose};
use crate::fabric::{Fabric, Reader};
use crate::*;

/// The memory from `malloc` that a call names.
fn host_memory(m: &mut Guards, call: &Call) -> Option<Id> {
    let (function, pointer) = (call.function, *call.handles(Param::Host).first()?);
    let is_allocated =
        |id: &Id| m.fabric.fids.get(id).is_some_and(|own| own.kind == Kind::HostMemory);
    let memory = pointer.id().filter(is_allocated);
    require!(m, Rule::HostUseAfterFree, pointer.id().unwrap_or(call.id), memory.is_some(),
        seen: "{function} was given {pointer}, which is freed or not host memory",
        allowed: "memory that the host may use");
    memory
}

/// The processes of one program may use the same addresses, and no two share a fabric.
fn address_space(fabric: &Fabric, call: &Call, endpoint: Id) -> Id {
    let lineage = std::iter::successors(Some(endpoint), |id| fabric.fids.get(id)?.parent);
    lineage.last().filter(|_| call.has_unknown_arguments).unwrap_or(Id::ADDRESS_SPACE)
}

/// An operation that reads or writes these bytes, if that clashes with what is done to them now.
fn user(fabric: &Fabric, space: Id, bytes: Region, writes: bool) -> Option<Id> {
    let first = |purpose| fabric.borrowers(Loan { space, bytes, purpose }).next();
    first(Purpose::Destination).or_else(|| first(Purpose::Source).filter(|_| writes))
}

/// A provider keeps a reserved message in its peek's context, whatever mode it has asked for.
fn is_for_claim(fabric: &Fabric, operation: Id) -> bool {
    fabric.reservations.contains(&operation)
        || fabric.receives.get(&operation).is_some_and(|receive| receive.intent == Intent::Reserve)
}

/// The loans that a post asks for.
pub(crate) fn borrow(m: &mut Guards, call: &Call, endpoint: Id, silent: bool) -> Vec<Loan> {
    let (function, process) = (call.function, address_space(&m.fabric, call, endpoint));
    let mut loans = Vec::new();

    let memory = host_memory(m, call);
    let bytes =
        call.region(Param::HostBytes).or(memory.map(|_| Region::run(0, call.length().into())));
    if let Some(bytes) = bytes.filter(|_| call.intent().is_some_and(Intent::has_buffer)) {
        let (space, writes) = (memory.unwrap_or(process), function.has(Effect::Receives));
        forbid!(m, Rule::BufferInUse, other = user(&m.fabric, space, bytes, writes) => other,
            seen: "{function} was given bytes that {other} was still using", allowed: "waiting for {other} first",
            presuming: Some(if m.fabric.is_silent(other) { Presumption::NoOtherNews } else { Presumption::ResultMatters }));
        let purpose = if writes { Purpose::Destination } else { Purpose::Source };
        loans.extend((!call.injects() && !bytes.is_empty()).then_some(Loan {
            space,
            bytes,
            purpose,
        }));
    }

    // A provider ignores the context of a silent operation, unless a claim or a release needs it.
    let is_used = !silent || call.has_flag(Flag::Claim) || call.has_flag(Flag::MultiRecv);
    if call.get(Param::OpContext).is_some() && is_used {
        let bytes = Region::run(call.bits(Param::OpContext), 1);
        let loan = Loan { space: process, bytes, purpose: Purpose::Context };
        let holder =
            m.fabric.borrowers(loan).find(|&other| call.object(Param::Claim) != Some(other));
        forbid!(m, Rule::ContextInUse, other = holder => other,
            seen: "{function} was given the context of {other}, which was still using it",
            allowed: "a context of its own, or waiting for {other} first",
            presuming: (call.flag(Param::ContextIsFree) && !is_for_claim(&m.fabric, other)).then_some(Presumption::ContextIsUsed));
        loans.push(loan);
    }
    loans
}

/// A claim takes over the context of its peek.
pub(crate) fn note_loans(fabric: &mut Fabric, call: &Call, endpoint: Id, mut loans: Vec<Loan>) {
    if let Some(peek) = call.object(Param::Claim) {
        let inherited = fabric.take_back(endpoint, peek);
        loans.extend(inherited.into_iter().filter(|_| call.get(Param::OpContext).is_none()));
    }
    if !loans.is_empty() && fabric.is_silent(call.id) && !call.has_flag(Flag::Peek) {
        fabric.unconfirmed.add((endpoint, call.id));
    }
    fabric.lend(endpoint, call.id, loans);
}

/// The host reads, writes or frees memory.
pub(crate) fn touch(mut m: Guards, call: &Call) -> Option<Due> {
    let frees = call.function == Function::Free;
    if frees && call.first_handle() == Some(&Handle::Null) {
        return m.proceed().map(|_| Due::success(Rule::CallSucceeds));
    }
    let memory = host_memory(&mut m, call)?;
    let bytes = call.region(Param::Bytes).unwrap_or(Region::WHOLE);
    let writes = call.function != Function::HostRead;
    let did = if frees {
        "freed"
    } else if writes {
        "wrote"
    } else {
        "read"
    };
    let shared = Loan { space: memory, bytes, purpose: Purpose::Shared };
    let sharer = m.fabric.borrowers(shared).next().filter(|_| frees);
    forbid!(m, Rule::BufferInUse, operation = user(&m.fabric, memory, bytes, writes).or(sharer) => operation,
        seen: "the host {did} {memory}, before it knew that {operation} had ended",
        allowed: "waiting for {operation} first");
    let fabric = m.proceed()?.fabric_mut();

    if frees {
        fabric.fids.remove(&memory);
    }
    Some(Due::success(Rule::CallSucceeds))
}

/// A program's trace can show what its calls do not: that a send's buffer has changed.
pub(crate) fn check_unchanged(m: &mut Machine, send: Id, endpoint: Id, entry: &Completion) {
    let is_programs =
        m.fabric.endpoints[&endpoint].queues().any(|queue| queue.reader == Reader::Unseen);
    require!(m, Rule::BufferInUse, send, !is_programs || entry.message != Payload::Corrupt,
        seen: "the host changed the buffer of {send}, before it knew that {send} had ended",
        allowed: "waiting for {send} first");
}

/// An operation's last entry has been read.
pub(crate) fn hand_back(fabric: &mut Fabric, endpoint: Id, operation: Id) {
    if !fabric.reservations.contains(&operation) {
        fabric.take_back(endpoint, operation);
    }
}

/// A counter has shown that an operation has ended. Its entry may yet come, with its context.
pub(crate) fn return_buffer(fabric: &mut Fabric, endpoint: Id, operation: Id) {
    let mut loans = fabric.take_back(endpoint, operation);
    loans.retain(|loan| loan.purpose == Purpose::Context);
    fabric.lend(endpoint, operation, loans);
}

/// An entry has handed back a part of a multi-receive buffer. Which part is not followed.
pub(crate) fn share_buffer(fabric: &mut Fabric, endpoint: Id, pool: Id) {
    let mut loans = fabric.take_back(endpoint, pool);
    for loan in loans.iter_mut().filter(|loan| loan.purpose == Purpose::Destination) {
        loan.purpose = Purpose::Shared;
    }
    fabric.lend(endpoint, pool, loans);
}

/// The application may take any news from an endpoint to mean that its silent operations have ended.
pub(crate) fn confirm_silent(fabric: &mut Fabric, endpoint: Id) {
    for operation in Vec::from_iter(fabric.unconfirmed.partners(endpoint)) {
        fabric.take_back(endpoint, operation);
    }
}
