//! The calls that enqueue a command: each gets a gate.

use super::act::{Class, Reach};
use super::call::Call;
use super::chooser::Timing;
use super::driver::{self, Gate, OwnEvent, SUCCESS};
use super::graph::{Event, FOREIGN, Hold, Id, MAX_HELD};
use super::objects::Object;
use super::poison::{self, hull, overlap};
use super::state::State;
use crate::geometry::Region;
use crate::peek;
use crate::table::{Capture, Enqueue, Layout, Owner, Part, Returns};
use std::cell::Cell;
use std::ops::Range;
use std::time::Instant;

const INVALID_KERNEL_ARGS: i32 = -52;
const ANYWHERE: Range<usize> = 0..usize::MAX;

/// A command that the driver has taken.
struct Enqueued {
    gate: Option<Gate>,
    own_event: Option<OwnEvent>,
    /// The commands and user events of its wait list.
    after: Vec<Id>,
    waits_for_all: bool,
    /// The copies that the driver got of the program's other lists. Behind a user event, some
    /// drivers read them long after the call.
    lists: Vec<Vec<usize>>,
}

impl Call {
    pub fn enqueue(&self, reach: Reach) -> usize {
        let Part::Enqueue(enqueue) = &self.row.part else { return self.pass_on() };
        let queue = self.args[0];
        let list = enqueue.wait_list.map_or(Vec::new(), |at| peek::list(&self.args, at));
        let waits_for_all = enqueue.is_marker && list.is_empty();

        if enqueue.kernel.is_some_and(|at| self.has_dead_argument(self.args[at])) {
            return self.refuse(INVALID_KERNEL_ARGS);
        }
        // Behind a user event, some drivers put off the check that would refuse it.
        let is_doubtful = enqueue.kernel.is_some_and(|at| self.lacks_argument(self.args[at]));
        if is_doubtful {
            self.chaos.start_all(Some(self.site));
        }
        self.fill_sources(enqueue, &list, waits_for_all);
        self.get_ahead_of_user_events(&list);
        let mut state = self.chaos.lock();
        state.enter_queue(queue);
        let after = state.commands_of(&list);
        let result = if enqueue.blocks(&self.args) {
            let targets = state.graph.place(queue, after, waits_for_all).after;
            drop(state);
            let result = self.wait(&[queue], &targets);
            if self.code_of(result) == SUCCESS {
                self.note_outputs(&mut self.chaos.lock(), enqueue, None, result);
            }
            result
        } else {
            let context =
                self.context_for_gate(&state).filter(|_| reach != Reach::OtherApi && !is_doubtful);
            let has_markers = state.graph.queues.get(&queue).is_some_and(|queue| queue.has_markers);
            drop(state);
            let gate = context.filter(|_| has_markers || !waits_for_all).and_then(Gate::new);
            let mut command =
                Enqueued { gate, own_event: None, after, waits_for_all, lists: Vec::new() };
            let result = self.enqueue_behind_gate(enqueue, list, &mut command);
            if self.code_of(result) == SUCCESS {
                self.hold(enqueue, reach, command, result);
            }
            result
        };
        self.chaos.lock().leave_queue(queue);
        result
    }

    fn lacks_argument(&self, kernel: usize) -> bool {
        let state = self.chaos.lock();
        state.objects.get(kernel).is_some_and(|kernel| kernel.arguments.len() < kernel.parameters)
    }

    fn has_dead_argument(&self, kernel: usize) -> bool {
        let state = self.chaos.lock();
        let arguments = state.objects.get(kernel).into_iter().flat_map(|kernel| &kernel.arguments);
        let dead = arguments.filter(|&(_, &value)| state.is_dead(value, Class::Memory));
        let dead = Vec::from_iter(dead.map(|(&index, _)| index));
        drop(state);
        dead.into_iter().any(|index| driver::clear_if_buffer(kernel, index))
    }

    /// Some drivers wait in a flush for all that it takes in, or hold callbacks back for it. So the
    /// program's flush must reach the driver before a later command that waits for a user event.
    fn get_ahead_of_user_events(&self, list: &[usize]) {
        let mut state = self.chaos.lock();
        if state.commands_of(list).into_iter().any(|id| state.graph.awaits_program(id)) {
            let is_ahead = |hold: &Hold| hold.queue == self.args[0] && hold.ripe.is_some();
            let ahead = Vec::from_iter(
                state.graph.held.iter().filter(|(_, hold)| is_ahead(hold)).map(|(&id, _)| id),
            );
            state.graph.need(&ahead);
            drop(state);
            self.chaos.start(Some(self.site));
        }
    }

    /// Some drivers copy a source at the enqueue. So the earlier reads into it must be over by then,
    /// as they may well be without chaos.
    fn fill_sources(&self, enqueue: &Enqueue, list: &[usize], waits_for_all: bool) {
        let Some(source) = enqueue.operands.iter().find(|one| one.owner == Owner::Source) else {
            return;
        };
        let mut state = self.chaos.lock();
        let region = source.layout.region(&self.args, |image| state.objects.get(image)?.shape);
        let source = region.map_or(ANYWHERE, hull);
        let fills = |hold: &Hold| {
            hold.destination.as_ref().is_some_and(|written| overlap(written, &source))
        };
        if !state.graph.held.values().any(fills) {
            return;
        }
        let earlier = state.graph.place(self.args[0], state.commands_of(list), waits_for_all).after;
        let mut reads = Vec::from_iter(state.graph.held_behind(&earlier));
        reads.retain(|id| fills(&state.graph.held[id]));
        for id in &reads {
            state.graph.held.entry(*id).and_modify(|hold| hold.must_end = true);
        }
        state.graph.force(&reads);
        drop(state);
        self.chaos.start(Some(self.site));
    }

    /// After a failure, a driver may end a command without ever looking at its gate.
    fn context_for_gate(&self, state: &State) -> Option<usize> {
        let queue = state.objects.get(self.args[0]).filter(|queue| queue.class == Class::Queue)?;
        let is_sound = queue.is_valid() && !state.has_failed(self.args[0]);
        (is_sound && !state.has_given_way && state.leaving.is_none()).then_some(queue.context)
    }

    /// A call that fails leaves no gate.
    fn enqueue_behind_gate(
        &self,
        enqueue: &Enqueue,
        mut list: Vec<usize>,
        command: &mut Enqueued,
    ) -> usize {
        let (mut args, own_event) = (self.args.clone(), Cell::new(0_usize));
        // A list that the driver has to refuse stays as it is.
        let is_sound = |&at: &usize| {
            args[at - 1] as u32 as usize == list.len() && list.is_empty() == (args[at] == 0)
        };
        let is_gated = match (&command.gate, enqueue.wait_list.filter(is_sound)) {
            (None, _) => false,
            // With a list, it would no longer wait for all.
            (Some(gate), _) if command.waits_for_all => gate.enqueue(args[0]),
            (Some(gate), Some(at)) => {
                list.push(gate.event());
                (args[at - 1], args[at]) = (list.len(), list.as_ptr() as usize);
                true
            }
            (Some(_), None) => false,
        };
        for (at, &capture) in self.row.args.iter().enumerate() {
            if capture == Capture::Handles && Some(at) != enqueue.wait_list {
                let copy = peek::list(&args, at);
                if !copy.is_empty() && copy.len() == args[at - 1] as u32 as usize {
                    args[at] = copy.as_ptr() as usize;
                    command.lists.push(copy);
                }
            }
        }
        if let Some(at) = enqueue.event.filter(|&at| args[at] == 0 && enqueue.wait_list.is_some()) {
            args[at] = own_event.as_ptr() as usize;
        }
        let result = self.forward(&args, &[]);
        let has_failed = self.code_of(result) != SUCCESS;
        command.gate.take_if(|_| has_failed || !is_gated).into_iter().for_each(Gate::open);
        if has_failed && self.is_worth_a_retry(result) {
            return self.forward(&self.args, &[]);
        }
        command.own_event = Some(own_event.get()).filter(|&event| event != 0).map(OwnEvent);
        result
    }

    fn hold(&self, enqueue: &Enqueue, reach: Reach, command: Enqueued, result: usize) {
        let Enqueued { gate, own_event, after, waits_for_all, lists } = command;
        let (queue, mut guard) = (self.args[0], self.chaos.lock());
        let state = &mut *guard;
        let place = state.graph.place(queue, after, waits_for_all);
        let mut uses = self.uses(state, enqueue);
        let (sources, destination) = self.host_memory(state, enqueue, reach, &uses);

        let can_hold = gate.is_some()
            && self.context_for_gate(state).is_some()
            && state.graph.queues.get(&queue).is_some_and(|queue| !queue.is_contended);
        // A user event may stand for the host's own use of the memory.
        let poisonable =
            destination.filter(|_| !self.is_layout_doubtful(state, enqueue)).filter(|&region| {
                let range = hull(region);
                let is_read = sources.iter().any(|own| overlap(own, &range));
                !(is_read
                    || place.awaits_program()
                    || state.graph.may_read(&range)
                    || state.shared.overlaps(&range))
            });
        let is_free = state.graph.held_behind(&place.after).is_empty();
        let timing = match can_hold {
            true => state.chooser.timing(self.site, poisonable.is_some(), is_free),
            false => Timing::default(),
        };
        poisonable.filter(|_| timing.poisons).into_iter().for_each(poison::fill);

        let id = state.graph.next_id();
        let event = self.note_outputs(state, enqueue, Some(id), result);
        uses.extend(event);
        uses.retain(|&object| state.objects.pin(object));
        if reach == Reach::Program && self.conduct.callback.is_some() {
            // The function is given the queue, and nothing shows when it is done with it.
            state.objects.get_mut(queue).into_iter().for_each(|queue| queue.lent = u32::MAX / 2);
        }
        let hold = Hold {
            gate,
            event: event.map(Event::Programs).or(own_event.map(|own| Event::Own(own.into()))),
            queue,
            site: self.site,
            timing,
            uses,
            is_observable: reach == Reach::Program,
            destination: destination.map(hull),
            must_end: false,
            ripe: None,
            timer: None,
            polls: 0,
        };
        state.graph.add(id, place, enqueue.is_barrier, sources, lists, hold);
        state.begin_to_hold(id, !can_hold || timing.is_early);
        drop(guard);
        self.chaos.start(Some(self.site));
    }

    /// Drivers disagree on which pitch lies between the rows of an array of them.
    fn is_layout_doubtful(&self, state: &State, enqueue: &Enqueue) -> bool {
        enqueue.operands.iter().any(|operand| match operand.layout {
            Layout::Unpacked { image, pitch: Some(at), .. } => {
                let shape = state.objects.get(self.args[image]).and_then(|image| image.shape);
                shape.is_some_and(|shape| shape.is_array_of_rows) && self.args[at..at + 2] != [0, 0]
            }
            _ => false,
        })
    }

    /// The objects that the command uses. An event in its wait list may be released at any time.
    fn uses(&self, state: &State, enqueue: &Enqueue) -> Vec<usize> {
        let named = self.named.iter().filter(|(handle, _)| handle.class != Class::Event);
        let kernel = enqueue.kernel.and_then(|at| state.objects.get(self.args[at]));
        let arguments = kernel.into_iter().flat_map(|kernel| kernel.arguments.values().copied());
        named.map(|&(_, object)| object).chain(arguments).collect()
    }

    /// The program's memory that the command may read, and that which it writes.
    fn host_memory(
        &self,
        state: &State,
        enqueue: &Enqueue,
        reach: Reach,
        uses: &[usize],
    ) -> (Vec<Range<usize>>, Option<Region>) {
        let under = uses.iter().filter_map(|&object| state.objects.get(object)?.host.clone());
        let (mut sources, mut destination) = (Vec::from_iter(under), None);
        if reach == Reach::Program || reach == Reach::Pointers && enqueue.operands.is_empty() {
            sources.push(ANYWHERE);
        }
        for operand in enqueue.operands {
            let region =
                || operand.layout.region(&self.args, |image| state.objects.get(image)?.shape);
            match operand.owner {
                Owner::Object(_) => {}
                Owner::Destination => destination = region(),
                Owner::Source | Owner::Svm => sources.push(region().map_or(ANYWHERE, hull)),
            }
        }
        (sources, destination)
    }

    /// Notes what a successful enqueue has mapped or unmapped, and gives its event. One that has
    /// blocked has no `command` left.
    fn note_outputs(
        &self,
        state: &mut State,
        enqueue: &Enqueue,
        command: Option<Id>,
        result: usize,
    ) -> Option<usize> {
        let (args, memory) = (&self.args, self.first_of(Class::Memory).unwrap_or(0));
        if let (Returns::Pointer, [operand]) = (self.row.returns, enqueue.operands) {
            let shape_of = |image| state.objects.get(image)?.shape;
            let run = || Some(Region { start: result, ..operand.layout.region(args, |_| None)? });
            let mapped = operand.layout.mapped(args, result, shape_of).or_else(run);
            state.shared.lend(memory, mapped.map_or(result..usize::MAX, hull));
        }
        if let Some(at) = enqueue.mapping {
            state.shared.take_back(memory, args[at]);
        }
        let event = peek::word(args[enqueue.event?]).filter(|&event| event != 0)?;
        state.add_event(event, args[0], command);
        Some(event)
    }

    /// Nothing is held in front of a command whose queue is not known.
    pub fn enqueue_unseen(&self, event: usize) -> usize {
        self.chaos.start_all(Some(self.site));
        let result = self.forward(&self.args, &[]);
        if result as i32 == SUCCESS {
            let mut state = self.chaos.lock();
            let commands =
                self.first_of(Class::CommandBuffer).and_then(|one| state.objects.get(one));
            let queue = self.first_of(Class::Queue).or(commands.map(|commands| commands.parent));
            if let Some(event) = peek::word(self.args[event]).filter(|&event| event != 0) {
                state.add_event(event, queue.unwrap_or(0), Some(FOREIGN));
            }
            state.graph.has_unseen = true;
        }
        result
    }
}

impl State {
    /// An event that chaos has not seen made counts as one that may never end.
    pub fn commands_of(&self, events: &[usize]) -> Vec<Id> {
        let command = |&event| self.objects.get(event).map_or(Some(FOREIGN), |event| event.command);
        events.iter().filter_map(command).collect()
    }

    fn add_event(&mut self, handle: usize, queue: usize, command: Option<Id>) {
        let context = self.objects.get(queue).map_or(0, |queue| queue.context);
        let mut event = Object::new(Class::Event, context, queue);
        event.command = command;
        self.objects.add(handle, event);
    }

    pub fn enter_queue(&mut self, queue: usize) {
        let queue = self.graph.queues.entry(queue).or_default();
        queue.is_contended |= queue.callers > 0;
        queue.callers += 1;
    }

    pub fn leave_queue(&mut self, queue: usize) {
        if let Some(queue) = self.graph.queues.get_mut(&queue) {
            queue.callers = queue.callers.saturating_sub(1);
            queue.is_contended &= queue.callers > 0;
        }
    }

    fn begin_to_hold(&mut self, id: Id, starts_now: bool) {
        let Hold { timing, queue, .. } = self.graph.held[&id];
        if starts_now {
            self.graph.force(&[id]);
        } else if !timing.awaits_flush {
            self.ripen(id);
        } else if let Some(queue) = self.graph.queues.get_mut(&queue) {
            let patience = self.chooser.plan.patience();
            self.clock.wake_by(*queue.deadline.get_or_insert_with(|| Instant::now() + patience));
        }
        if self.graph.held.len() > MAX_HELD {
            let older = self.graph.held.keys().take(MAX_HELD / 2);
            self.graph.force(&Vec::from_iter(older.copied()));
        }
    }
}
