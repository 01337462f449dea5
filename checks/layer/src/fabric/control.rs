//! Opening, configuring and closing objects. All but a close are recorded once they have succeeded.

use super::abi::{self, Info, Provider, QueueAttributes, VectorAttributes};
use super::objects::Object;
use super::patch::{self, table};
use super::wire::*;
use super::{Call, buffers};
use crate::peek::{self, WORD};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

/// More than any provider's address takes.
const MAX_NAME: usize = 512;
const MIN_MULTI_RECV: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Control {
    OpenDomain,
    OpenVector,
    OpenQueue,
    OpenCounter,
    OpenEndpoint,
    OpenOther(Feature),
    Bind,
    /// `fi_control`, which `fi_enable` is a case of.
    Command,
    SetOption,
    Insert,
    InsertService,
    InsertSymmetric,
    Remove,
    Close,
}

/// A layered provider opens a fabric for itself in the same way as the program. So a fabric is
/// recorded only once the program has opened a domain on it.
pub(super) fn adopt_fabric(fabric: usize, provider: &Provider, stack: u64) {
    let function = provider.fabric.map_or(0, |function| function as usize as u64);
    let facts = &Object::open(fabric, Class::Fabric).facts;
    *facts.unrecorded.lock().unwrap_or_else(PoisonError::into_inner) = Some((stack, function));
    patch::hook(fabric, Class::Fabric);
}

#[cold]
pub(super) fn perform(call: &Call, control: Control) -> usize {
    let args = call.args;
    match control {
        Control::Close => return close(call),
        Control::Command => return command(call),
        _ => {}
    }
    let (result, code) = call.pass_on_for_code();
    if code < 0 {
        return result;
    }
    match control {
        Control::OpenDomain => open_domain(call),
        Control::OpenVector => open_vector(call),
        Control::OpenQueue => open_queue(call),
        Control::OpenCounter => {
            let (counter, _) = open(call, Class::Counter, 0);
            if peek::number(args[1]).is_some_and(|events| events != 0) {
                call.write(Unmodelled { object: counter, feature: Feature::CountedBytes as u64 });
            }
        }
        Control::OpenEndpoint => open_endpoint(call),
        Control::OpenOther(feature) => {
            let (object, _) = open(call, Class::Other, 0);
            call.write(Unmodelled { object, feature: feature as u64 });
        }
        Control::Bind => bind(call),
        Control::SetOption if args[1] as i32 == 0 && args[2] as u32 as usize == MIN_MULTI_RECV => {
            let min_multi_recv = peek::word(args[3]).unwrap_or(usize::MAX) as u64;
            call.write(SetMinimum {
                stack: call.stack(),
                endpoint: call.subject(),
                min_multi_recv,
            });
        }
        Control::Insert => insert(call, code as usize),
        Control::InsertService => insert_looked_up(call, args[3], 1),
        Control::InsertSymmetric => insert_looked_up(call, args[5], args[2] * args[4]),
        Control::Remove => {
            for address in peek::handles(args[1], args[2]) {
                call.write(Removed { vector: call.subject(), address: address as u64 });
            }
        }
        Control::SetOption | Control::Command | Control::Close => {}
    }
    call.session.checkpoint();
    result
}

/// What the call that is returning has just read, and so is sure to be there.
fn given<'call, T>(address: usize) -> Option<&'call T> {
    // SAFETY: it is NULL or points to the structure that the provider has accepted.
    unsafe { (address as *const T).as_ref() }
}

/// Every function that opens an object gives it through its third argument.
fn adopt(call: &Call, class: Class) -> (u64, &'static Object) {
    let address = peek::word(call.args[2]).unwrap_or(0);
    (address as u64, Object::open(address, class))
}

fn open(call: &Call, class: Class, detail: u64) -> (u64, &'static Object) {
    let ((object, adopted), stack) = (adopt(call, class), call.stack());
    call.write(Opened { stack, class: class as u64, object, parent: call.subject(), detail });
    hook(call, object, class);
    (object, adopted)
}

fn hook(call: &Call, object: u64, class: Class) {
    if !patch::hook(object as usize, class) {
        call.write(Unmodelled { object, feature: Feature::Unhooked as u64 });
    }
}

fn open_domain(call: &Call) {
    let Some(info) = given::<Info>(call.args[1]) else { return };
    let mut unrecorded =
        call.object.facts.unrecorded.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((stack, detail)) = unrecorded.take() {
        let name = info.fabric.and_then(|fabric| text(fabric.provider as usize));
        let (class, object) = (Class::Fabric as u64, call.subject());
        call.write_with(Opened { stack, class, object, parent: 0, detail }, name);
    }
    drop(unrecorded);
    let progress = info.domain.map_or(0, |domain| domain.progress);
    let (_, domain) = open(call, Class::Domain, progress.into());
    domain.facts.format.store(info.address_format.into(), Relaxed);
    domain.facts.address_length.store(info.address_length as u64, Relaxed);
}

fn open_vector(call: &Call) {
    let (object, vector) = open(call, Class::Vector, 0);
    let domain = &call.object.facts;
    vector.facts.format.store(domain.format.load(Relaxed), Relaxed);
    vector.facts.address_length.store(domain.address_length.load(Relaxed), Relaxed);
    let is_special = |attributes: &VectorAttributes| {
        attributes.name != 0 || attributes.flags & (abi::EVENT | abi::AV_USER_ID) != 0
    };
    if given(call.args[1]).is_some_and(is_special) {
        call.write(Unmodelled { object, feature: Feature::SpecialVector as u64 });
    }
}

fn open_queue(call: &Call) {
    let attributes = given::<QueueAttributes>(call.args[1]);
    // With no format given, nothing says how long an entry is.
    let format = attributes.map_or(0, |attributes| attributes.format.into());
    let (_, queue) = open(call, Class::Queue, format);
    queue.facts.format.store(format, Relaxed);
    let has_threshold = attributes.is_some_and(|attributes| attributes.wait_condition != 0);
    queue.facts.has_threshold.store(has_threshold, Relaxed);
}

fn open_endpoint(call: &Call) {
    let Some(info) = given::<Info>(call.args[1]) else { return };
    let (object, endpoint) = adopt(call, Class::Endpoint);
    let [transmit, receive] =
        [info.transmit, info.receive].map(|direction| direction.copied().unwrap_or_default());
    let (own, domain) = (info.endpoint.copied(), info.domain.copied());
    let (own, domain) = (own.unwrap_or_default(), domain.unwrap_or_default());
    endpoint.facts.op_flags[0].store(transmit.op_flags, Relaxed);
    endpoint.facts.op_flags[1].store(receive.op_flags, Relaxed);
    endpoint.facts.caps.store(info.caps, Relaxed);
    call.write(OpenedEndpoint {
        stack: call.stack(),
        object,
        parent: call.subject(),
        kind: own.kind.into(),
        caps: info.caps,
        mode: info.mode | transmit.mode | receive.mode,
        order: transmit.order & receive.order,
        inject_size: transmit.inject_size,
        tag_format: own.tag_format,
        cq_data_size: domain.cq_data_size,
        resource_management: domain.resource_management.into(),
    });
    hook(call, object, Class::Endpoint);
}

fn bind(call: &Call) {
    let (resource, flags) = (call.args[1], call.args[2] as u64);
    let is_queue =
        Object::called(resource, call.local).is_some_and(|bound| bound.class() == Class::Queue);
    for (direction, is_selective) in
        [abi::SEND, abi::RECV].iter().zip(&call.object.facts.is_selective)
    {
        if is_queue && flags & direction != 0 {
            is_selective.store(flags & abi::SELECTIVE_COMPLETION != 0, Relaxed);
        }
    }
    call.write(Bound {
        stack: call.stack(),
        endpoint: call.subject(),
        resource: resource as u64,
        flags,
    });
}

fn command(call: &Call) -> usize {
    const SET_OPS_FLAG: i32 = 3;
    const ALIAS: i32 = 4;
    const ENABLE: i32 = 6;
    let (result, code) = call.pass_on_for_code();
    match call.args[1] as i32 {
        _ if code < 0 || call.object.class() != Class::Endpoint => {}
        SET_OPS_FLAG => {
            let flags = peek::word(call.args[2]).unwrap_or(0) as u64;
            let op_flags = &call.object.facts.op_flags[usize::from(flags & abi::SEND == 0)];
            op_flags.store(flags & !(abi::SEND | abi::RECV), Relaxed);
        }
        ALIAS => call.note_unmodelled(Feature::Alias),
        ENABLE => enable(call),
        _ => {}
    }
    result
}

fn enable(call: &Call) {
    let (endpoint, mut name) = (call.args[0], [0_u8; MAX_NAME]);
    let (mut length, mut minimum, mut size) = (name.len(), usize::MAX, WORD);
    let getname = [endpoint, name.as_mut_ptr() as usize, &raw mut length as usize];
    let is_named = patch::ask(table::NAMES, 1, getname) == Some(0);
    let getopt = [endpoint, 0, MIN_MULTI_RECV, &raw mut minimum as usize, &raw mut size as usize];
    let has_minimum = call.object.facts.caps.load(Relaxed) & abi::MULTI_RECV != 0
        && patch::ask(table::OWN, 1, getopt) == Some(0);
    let min_multi_recv = if has_minimum { minimum as u64 } else { u64::MAX };
    let enabled = Enabled { stack: call.stack(), endpoint: call.subject(), min_multi_recv };
    call.write_with(enabled, name.get(..length).filter(|_| is_named));
    // Some providers choose their tables only now.
    hook(call, call.subject(), Class::Endpoint);
    call.session.checkpoint();
}

fn text<'call>(address: usize) -> Option<&'call [u8]> {
    peek::terminated(address, 1, &[0]).ok()
}

/// The name at the start of an array, and how far on the next one is.
fn first_name<'call>(vector: &Object, names: usize) -> Option<(&'call [u8], usize)> {
    const INET: u16 = 2;
    let length = match vector.facts.format.load(Relaxed) as u32 {
        // The manual asks for pointers to strings, and shm for the strings themselves.
        abi::ADDR_STR => {
            let pointed = peek::word(names).and_then(text).map(|name| (name, WORD));
            return pointed.or_else(|| text(names).map(|name| (name, name.len() + 1)));
        }
        abi::SOCKADDR | abi::SOCKADDR_IN | abi::SOCKADDR_IN6 | abi::SOCKADDR_IP => {
            if peek::block(names, 2)? == INET.to_ne_bytes() { 16 } else { 28 }
        }
        _ => vector.facts.address_length.load(Relaxed) as usize,
    };
    Some((peek::block(names, length).filter(|_| (1..=MAX_NAME).contains(&length))?, length))
}

fn insert(call: &Call, inserted: usize) {
    let &[_, mut names, count, addresses, flags, ..] = call.args;
    // With no addresses given back, nothing says which insertions have failed.
    if flags as u64 & (abi::AV_USER_ID | abi::AUTH_KEY) != 0 || addresses == 0 && inserted != count
    {
        return call.note_unmodelled(Feature::SpecialVector);
    }
    let (stack, vector) = (call.stack(), call.subject());
    for nth in 0..count {
        let address = (addresses != 0).then(|| peek::word(addresses + nth * WORD)).flatten();
        let address = address.map(|address| address as u64);
        let name = match first_name(call.object, names) {
            Some((name, step)) => {
                names += step;
                Some(name.to_vec())
            }
            None => address.and_then(|address| look_up(call, address)),
        };
        if address != Some(abi::NO_ADDRESS) {
            let address = address.unwrap_or(abi::NO_ADDRESS);
            call.write_with(Inserted { stack, vector, address }, name.as_deref());
        }
    }
}

fn insert_looked_up(call: &Call, addresses: usize, count: usize) {
    if addresses == 0 {
        return call.note_unmodelled(Feature::SpecialVector);
    }
    let (stack, vector) = (call.stack(), call.subject());
    let addresses = peek::handles(addresses, count).into_iter().map(|address| address as u64);
    for address in addresses.filter(|&address| address != abi::NO_ADDRESS) {
        call.write_with(Inserted { stack, vector, address }, look_up(call, address).as_deref());
    }
}

fn look_up(call: &Call, address: u64) -> Option<Vec<u8>> {
    let (mut name, mut length) = (vec![0_u8; MAX_NAME], MAX_NAME);
    let lookup =
        [call.args[0], address as usize, name.as_mut_ptr() as usize, &raw mut length as usize];
    (address != abi::NO_ADDRESS && patch::ask(table::OWN, 4, lookup)? == 0).then(|| {
        name.truncate(length);
        name
    })
}

fn close(call: &Call) -> usize {
    let facts = &call.object.facts;
    if facts.unrecorded.lock().unwrap_or_else(PoisonError::into_inner).is_some() {
        return call.pass_on();
    }
    call.write(Closing { stack: call.stack(), object: call.subject() });
    // Once the object is freed, another thread may open one at its address.
    let was_closed = call.object.is_closed.swap(true, Relaxed);
    let is_endpoint = call.object.class() == Class::Endpoint;
    let (result, code) = call.pass_on_for_code();
    match code {
        0 if is_endpoint => buffers::forget_endpoint(call.args[0]),
        0 => {}
        _ => call.object.is_closed.store(was_closed, Relaxed),
    }
    call.write(Returned { code: code as u64 });
    call.session.checkpoint();
    result
}
