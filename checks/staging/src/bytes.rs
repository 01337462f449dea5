//! Whether a real driver can be given the bytes that a scenario names.

use crate::layout::{IMAGE_SIDE, PAGE, PIXEL};
use crate::origins::maker_of;
use tenure_api::c::{Operand as Argument, Role};
use tenure_api::{Call, Function, Kind, Operation, Param, Region};
use tenure_scenario::{Operand, Scenario};

/// Why the driver would refuse the call, or run past the end of an object.
pub(crate) fn misfit(scenario: &Scenario, call: &Call<Operand>) -> Option<&'static str> {
    let named =
        [Param::Bytes, Param::TargetBytes, Param::HostBytes].map(|param| call.region(param));
    let shapes: Vec<_> = named.iter().flatten().map(|bytes| (bytes.width, bytes.rows)).collect();
    let is_aligned = |to: usize| {
        let numbers = named.iter().flatten().flat_map(|bytes| [bytes.start, bytes.width]);
        numbers.into_iter().all(|number| number.is_multiple_of(to as u64))
    };
    match (call.function.operation(), named) {
        (Operation::Create(Kind::SubBuffer), [Some(bytes), ..]) => {
            let parent = made_by(scenario, call.handles(Param::Buffer).first());
            let fits = bytes.start.is_multiple_of(PAGE as u64) && lies_in(bytes, parent);
            (!fits).then_some("a sub-buffer must lie in its buffer, at a multiple of 4096 bytes")
        }
        (Operation::Enqueue, _) if shapes.windows(2).any(|pair| pair[0] != pair[1]) => {
            Some("the two ends of a transfer differ in size")
        }
        (Operation::Enqueue, [None, _, Some(_)]) => Some("a transfer's `host_bytes` need `bytes`"),
        (Operation::Enqueue, [Some(_), ..]) if call.flag(Param::Long) => {
            Some("a long command needs more bytes than can be named")
        }
        (Operation::Enqueue, _) if !is_aligned(PIXEL) => {
            Some("a command's bytes must start and end at multiples of 4")
        }
        (Operation::Enqueue, _) => {
            let fits = call.function.operands().all(|operand| fits(scenario, call, operand));
            let problem = "a command's bytes must lie in its objects, and in an image's first row";
            (!fits).then_some(problem).or_else(|| copies_onto_itself(scenario, call))
        }
        _ => None,
    }
}

fn fits(scenario: &Scenario, call: &Call<Operand>, argument: Argument) -> bool {
    let maker = made_by(scenario, handle(call, argument.role));
    // Without a name the bytes lie beyond all that can be named.
    let unnamed = Region::run(Region::NAMED_BYTES, 1);
    let from_start =
        call.region(Param::Bytes).map(|bytes| Region::run(0, bytes.width * u64::from(bytes.rows)));
    match (call.region(argument.bytes), argument.role, maker.map(|maker| maker.function)) {
        (None, Role::Host, Some(_)) => lies_in(from_start.unwrap_or(unnamed), maker),
        (Some(bytes), _, Some(Function::CreateImage)) => bytes.end() <= (IMAGE_SIDE * PIXEL) as u64,
        (bytes, ..) => lies_in(bytes.unwrap_or(unnamed), maker),
    }
}

fn copies_onto_itself(scenario: &Scenario, call: &Call<Operand>) -> Option<&'static str> {
    let (source, target) = call.region(Param::Bytes).zip(call.region(Param::TargetBytes))?;
    let mut places = call.function.operands().map(|argument| {
        let bytes = if argument.bytes == Param::Bytes { source } else { target };
        let (mut maker, mut offset) = (made_by(scenario, handle(call, argument.role))?, 0);
        while let Some(parent) = made_by(scenario, maker.handles(Param::Buffer).first())
            .filter(|parent| parent.id < maker.id)
        {
            offset += maker.region(Param::Bytes).map_or(0, |part| part.start);
            maker = parent;
        }
        Some((maker.id, bytes.shifted(offset)))
    });
    let ((one, from), (other, to)) = (places.next()??, places.next()??);
    let overlaps = from.overlaps(to) || from.row_pitch != to.row_pitch;
    (one == other && overlaps).then_some("a copy within one object overlaps itself")
}

fn handle(call: &Call<Operand>, role: Role) -> Option<&Operand> {
    match role {
        Role::Host => call.handles(Param::Host).first(),
        Role::NthImage(nth) | Role::NthPointer(nth) => call.handles(role.param()?).get(nth),
        _ => call.handles(role.param()?).first(),
    }
}

fn made_by<'a>(scenario: &'a Scenario, handle: Option<&Operand>) -> Option<&'a Call<Operand>> {
    Some(&scenario.sites[maker_of(scenario, *handle?)?].call)
}

/// Whether the bytes lie within what a call makes: a buffer, an allocation or a mapping.
fn lies_in(bytes: Region, maker: Option<&Call<Operand>>) -> bool {
    let Some(maker) = maker else { return true };
    match maker.region(Param::Bytes).or(maker.region(Param::HostBytes)) {
        Some(whole) => bytes.end() <= whole.width,
        None => !maker.function.maps(),
    }
}
