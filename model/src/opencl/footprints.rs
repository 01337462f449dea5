//! What OpenCL's steps read and write. See [`dependence`](crate::dependence).

use crate::dependence::Access::*;
use crate::dependence::Resource::{self, *};
use crate::dependence::{Accesses, Part, Program};
use crate::{
    Call, Effect, Function, Id, Kind, Operation, Param, Rule, Semantics, Stage, State, Step, Topic,
};

/// A function with any other effect depends on everything.
const DESCRIBED: &[Effect] = {
    use Effect::*;
    &[
        Blocks, Flushes, Maps, Unmaps, Marker, Barrier, Launches, Frees, Clones, Links, Compiles,
        Several, Counts, Untracked,
    ]
};

/// Gives `None` if the part depends on everything.
pub(crate) fn add(
    call: &Call,
    part: Part,
    program: &dyn Program,
    semantics: &Semantics,
    to: &mut Accesses,
) -> Option<()> {
    call.function.has_only(DESCRIBED).then_some(())?;
    let mut operands = program.arguments(call);
    operands.extend(call.mentioned());
    for &operand in &operands {
        hold(operand, program, to);
    }
    if claims_bytes(call, program) {
        let access = if part == Part::Call { Write } else { Update };
        to.extend(spaces(call, &operands, program).map(|space| (Bytes(space), access)));
        to.push((Claims, Read));
    }
    match part {
        Part::Call => {
            operands.iter().for_each(|&operand| name(call, operand, program, to));
            effect(call, program, semantics, to)
        }
        Part::Work => work(call, to),
        Part::Callback => callback(call, program, semantics, to),
        Part::Failure => {
            to.push((Fate(call.id), Write));
            to.extend(call.ids(Param::Queue).map(|queue| (Fate(queue), Update)));
            to.extend(is_gated(call, program).then_some((Gates, Write)));
            to.push((Claims, Update));
            Some(())
        }
    }
}

/// Whether a call enqueues a command that the rules about bytes apply to.
fn claims_bytes(call: &Call, program: &dyn Program) -> bool {
    let names_bytes = |call: &Call| {
        let params = [Param::Bytes, Param::Host, Param::HostBytes, Param::HostTargetBytes];
        call.args().any(|(param, _)| params.contains(&param))
    };
    let undoes_claim = |mapping| program.maker(mapping).is_none_or(names_bytes);
    call.function.operation() == Operation::Enqueue
        && (names_bytes(call)
            || call.function == Function::EnqueueNativeKernel && call.has_unknown_arguments
            || call.ids(Param::Mapping).any(undoes_claim)
            || call.function.has(Effect::Launches) && program.kernels_use_bytes())
}

fn spaces(call: &Call, operands: &[Id], program: &dyn Program) -> impl Iterator<Item = Id> {
    use Kind::*;
    let has_bytes = move |&id: &Id| {
        matches!(program.kind(id), Some(Buffer | SubBuffer | Image | Svm | HostMemory | Mapping))
    };
    let named = operands.iter().copied().filter(has_bytes).map(|id| program.space(id));
    // A recorded program's host memory has no name.
    named.chain(call.has_unknown_arguments.then_some(Id::ADDRESS_SPACE))
}

/// Any step about an object may take or drop a hold on it, and so on what it was made from.
fn hold(object: Id, program: &dyn Program, to: &mut Accesses) {
    for id in program.owners(object) {
        to.push((Existence(id), Update));
        if matches!(program.kind(id), Some(Kind::Svm | Kind::HostMemory)) {
            to.push((Users(id), Update));
        }
    }
}

/// What the guards of any call look at in an object that it is given.
fn name(call: &Call, object: Id, program: &dyn Program, to: &mut Accesses) {
    use Operation::*;
    let operation = call.function.operation();
    to.extend([(Validity(object), Read), (Existence(object), Read)]);
    if operation != Query {
        to.push((Count(object), Update));
    }
    match program.kind(object) {
        Some(Kind::Event | Kind::UserEvent) if !matches!(operation, Retain | Release) => {
            to.push((Fate(object), if matches!(operation, Query | Wait) { Report } else { Read }));
        }
        Some(Kind::Mapping) => to.push((Mapping(object), Read)),
        Some(Kind::Program) => to.push((Resource::Build(object), Read)),
        Some(Kind::Kernel | Kind::CommandBuffer) => {
            to.extend(program.parent(object).map(|source| (Resource::Build(source), Read)));
            if !matches!(operation, Retain | Release | Query) {
                to.push((Arguments(object), Read));
            }
        }
        _ => {}
    }
}

fn effect(
    call: &Call,
    program: &dyn Program,
    semantics: &Semantics,
    to: &mut Accesses,
) -> Option<()> {
    let Some(subject) = call.subject() else { return Some(()) };
    to.extend(call.built().map(|built| (Build(built), Write)));
    match call.function.operation() {
        Operation::Create(_) if call.function.has(Effect::Clones) => {
            to.push((Arguments(subject), Write));
        }
        Operation::Discover(_) | Operation::Create(_) | Operation::Build => {}
        Operation::SetEventCallback | Operation::Use => {}
        Operation::Retain => to.extend([(LastRelease(subject), Write), (Recovery(subject), Read)]),
        Operation::Release => release(subject, program, to),
        Operation::Query => match call.info().map(|info| info.topic()) {
            // In a recorded program, a count that overlaps another call is not judged.
            Some(Topic::Count) if !call.has_unknown_arguments => to.push((Count(subject), Report)),
            Some(Topic::Status) => {
                let awaits_stage = call.number(Param::Until).is_some_and(|until| until > 0);
                let stages = (Stages(subject), if awaits_stage { Read } else { Report });
                to.extend([(Progress(subject), Report), stages]);
            }
            Some(Topic::Thread) if semantics.binds(Rule::QueueThread) => return None,
            _ => to.extend(program.answer(call).map(|owner| (Recovery(owner), Update))),
        },
        Operation::Profile => to.push((Progress(subject), Report)),
        Operation::SetDestructor => to.push((Destructors(subject), Write)),
        Operation::SetUserEventStatus => {
            to.extend([(Status(subject), Write), (Progress(subject), Write), (Gates, Write)]);
            to.push((Claims, Write));
            if call.number(Param::Status).is_some_and(|status| status < 0) {
                to.push((Fate(subject), Write));
            }
        }
        Operation::SetArgument | Operation::Record => to.push((Arguments(subject), Write)),
        Operation::Enqueue => enqueue(call, program, to),
        Operation::Flush => to.push((Unflushed(subject), Read)),
        Operation::Finish => to.extend([(Unflushed(subject), Read), (Order(subject), Read)]),
        Operation::Wait => {
            let queues = call.ids(Param::Events).filter_map(|event| program.parent(event));
            to.extend(queues.map(|queue| (Unflushed(queue), Read)));
        }
        Operation::SvmFree => free(call.ids(Param::Svm), to),
        Operation::Touch if call.function == Function::Free => free(call.ids(Param::Host), to),
        Operation::Touch => {
            to.push((Bytes(program.space(subject)), Read));
            let map =
                subject.call_number().filter(|_| program.kind(subject) == Some(Kind::Mapping));
            to.extend(map.map(|map| (Progress(Id::nth(map)), Read)));
        }
        Operation::Post | Operation::Poll | Operation::Cancel | Operation::Configure => {
            return None;
        }
    }
    Some(())
}

fn release(object: Id, program: &dyn Program, to: &mut Accesses) {
    to.extend([(Validity(object), Write), (LastRelease(object), Write), (Recovery(object), Read)]);
    to.extend(program.context(object).map(|context| (LastRelease(context), Read)));
    match program.kind(object) {
        Some(Kind::Event) => {}
        Some(Kind::UserEvent) => {
            to.push((Gates, Write));
            to.extend(program.context(object).map(|context| (LastRelease(context), Update)));
        }
        Some(Kind::Queue) => {
            to.extend([(Gates, Read), (Unflushed(object), Read), (Order(object), Read)]);
        }
        Some(Kind::Buffer) if program.parent(object).is_some() => {
            to.extend([(Gates, Read), (Bytes(program.space(object)), Update)]);
        }
        _ => to.push((Gates, Read)),
    }
}

fn enqueue(call: &Call, program: &dyn Program, to: &mut Accesses) {
    let own_queue = || program.parent(call.object(Param::CommandBuffer)?);
    if let Some(queue) = call.object(Param::Queue).or_else(own_queue) {
        to.extend([(Order(queue), Write), (Fate(queue), Read), (Gated(queue), Update)]);
        to.push((Unflushed(queue), if call.blocks() { Read } else { Update }));
        to.extend(program.context(queue).map(|context| (Events(context), Update)));
    }
    to.extend(is_gated(call, program).then_some((Gates, Write)));
    for mapping in call.ids(Param::Mapping) {
        to.push((Mapping(mapping), Write));
        to.extend(mapping.call_number().map(|map| (Progress(Id::nth(map)), Read)));
    }
}

fn is_gated(enqueue: &Call, program: &dyn Program) -> bool {
    enqueue.ids(Param::After).any(|event| program.kind(event) == Some(Kind::UserEvent))
}

fn free(allocations: impl Iterator<Item = Id>, to: &mut Accesses) {
    to.extend(allocations.flat_map(|svm| [(Validity(svm), Write), (Users(svm), Read)]));
}

fn work(call: &Call, to: &mut Accesses) -> Option<()> {
    match call.built() {
        Some(built) => to.push((Build(built), Write)),
        // The command of a native kernel waits for the application.
        None if call.flag(Param::Notify) => return None,
        None => to.extend([(Progress(call.id), Write), (Existence(call.id), Update)]),
    }
    free(call.freed(), to);
    Some(())
}

fn callback(
    call: &Call,
    program: &dyn Program,
    semantics: &Semantics,
    to: &mut Accesses,
) -> Option<()> {
    match call.function.operation() {
        Operation::SetEventCallback if semantics.binds(Rule::QueueThread) => return None,
        Operation::SetEventCallback => {
            let event = call.subject()?;
            to.extend(program.parent(event).map(|queue| (Gated(queue), Assume)));
            // One for an early stage is passed a later status, or skipped if the command fails.
            if call.number(Param::Status) != Some(Stage::Complete.number()) {
                let progress = [Assume, Report].map(|access| (Progress(event), access));
                to.extend(progress.into_iter().chain([(Stages(event), Read)]));
            }
        }
        Operation::SetDestructor => {
            let object = call.subject()?;
            to.extend(program.context(object).map(|context| (Events(context), Assume)));
            to.push((Destructors(object), Update));
        }
        Operation::Create(Kind::Context) => to.push((Destructors(call.id), Read)),
        _ => to.push((Existence(call.built()?), Update)),
    }
    Some(())
}

impl State {
    pub(super) fn sure_opencl_part(&self, step: &Step) -> Option<(Id, Part)> {
        match *step {
            Step::Advance(id, Stage::Complete) => {
                let may_fail = self.command(id)?.may_fail || self.has_cause_to_fail(id);
                (!may_fail).then_some((id, Part::Work))
            }
            Step::EndBuild(id) => match self.program(id)?.build {
                super::Build::Running(call) => Some((call, Part::Work)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether the driver is bound to owe a command's end, given that it and any other for which
    /// `will_be_flushed` holds get their flush.
    pub fn lacks_only_flush(&self, id: Id, will_be_flushed: impl Fn(Id) -> bool) -> bool {
        let Some((command, queue)) = self.command(id).zip(self.parent(id)) else { return false };
        let is_in_order = |queue| self.queue(queue).is_some_and(|queue| queue.in_order);
        // A driver need not let it overtake a command that is stuck.
        let will_end = |&other: &Id| {
            self.command(other).is_some_and(|own| own.flushed.is_some() || will_be_flushed(other))
                && self.parent(other).is_some_and(|own| own == queue || is_in_order(own))
        };
        let is_earlier =
            |&other: &Id| self.command(other).is_some_and(|own| own.place < command.place);
        command.flushed.is_none()
            && will_be_flushed(id)
            && self.obstacle(id).is_none()
            && (is_in_order(queue)
                || self.waited_for(self.users(queue).filter(is_earlier)).iter().all(will_end))
    }

    /// The commands and callbacks that an event or a queue may have been holding up.
    pub fn next_in_line(&self, id: Id) -> Vec<Id> {
        let ready = self.users(id).filter(|&command| self.obstacle(command).is_none());
        let most = if self.queue(id).is_some_and(|queue| queue.in_order) { 1 } else { usize::MAX };
        self.opencl.unreturned.partners(id).chain(ready.take(most)).collect()
    }
}
