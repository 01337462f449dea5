//! The calls that make, retain and release objects, and that give kernels memory.

use super::act::{Act, Class};
use super::call::Call;
use super::chooser::Site;
use super::crashes;
use super::driver::{self, SUCCESS};
use super::graph::Queue;
use super::objects::{AVOIDED, BUDGET, Object};
use super::poison::hull;
use super::state::{Chaos, State};
use crate::geometry::Region;
use crate::lending::{self, OUT_OF_ORDER, USE_HOST_PTR};
use crate::peek::{self, WORD};
use crate::table::{Capture, Part};

const FINE_GRAINED: usize = 1 << 10;

impl Call {
    pub fn create(&self, class: Class) -> usize {
        let mut result = self.forward(&self.args, &[]);
        if self.is_worth_a_retry(result) {
            result = self.forward(&self.args, &[]);
        }
        if self.code_of(result) != SUCCESS {
            self.chaos.lock().objects.recover(result);
            return result;
        }
        let result = self.avoid_deleted(result);
        let has_markers = class == Class::Queue && driver::is_1_2_or_later(self.args[1]);
        let parameters = |one| if class == Class::Kernel { driver::parameters(one) } else { 0 };
        let products = self.products(result).into_iter();
        let products = Vec::from_iter(products.map(|handle| (handle, parameters(handle))));
        let mut state = self.chaos.lock();
        for (handle, parameters) in products {
            self.add(&mut state, class, handle);
            if let Some(object) = state.objects.get_mut(handle) {
                object.parameters = parameters;
            }
            if class == Class::Queue {
                self.add_queue(&mut state, handle, has_markers);
            }
        }
        if class == Class::Context {
            self.chaos.start_threads(state);
            crashes::watch(result);
        }
        result
    }

    /// A memory object that had to be deleted at once has left its address free. If the new one has
    /// it, then that one keeps it occupied while another is made.
    fn avoid_deleted(&self, mut made: usize) -> usize {
        let is_repeatable = match self.row.part {
            // Properties may hand over a file descriptor.
            Part::MakeBuffer { flags } | Part::MakeImage { flags, .. } => {
                flags == 1 || self.args[1] == 0
            }
            ref part => matches!(part, Part::MakeSubBuffer),
        };
        let (mut spare, mut args) = (Vec::new(), self.args.clone());
        while is_repeatable
            && spare.len() < AVOIDED
            && self.chaos.lock().objects.was_just_deleted(made)
        {
            args[self.args.len() - 1] = 0;
            match self.forward(&args, &[]) {
                0 => break,
                other => spare.push(std::mem::replace(&mut made, other)),
            }
        }
        spare.into_iter().for_each(driver::release_memory);
        made
    }

    fn products(&self, result: usize) -> Vec<usize> {
        let Some(at) = self.row.args.iter().position(|&capture| capture == Capture::Products)
        else {
            return Vec::from_iter((result != 0).then_some(result));
        };
        let count = peek::number(self.args[at + 1]).unwrap_or(0).min(self.args[at - 1] as u32);
        peek::handles(self.args[at], count as usize)
    }

    pub fn add(&self, state: &mut State, class: Class, handle: usize) {
        let first = self.named.first().map(|&(first, object)| (first.class, object));
        let source = first.and_then(|(_, object)| state.objects.get(object));
        let mut object = match (first, source) {
            _ if class == Class::Context => Object::new(class, handle, 0),
            (Some((Class::Context, context)), _) => Object::new(class, context, 0),
            (Some((Class::Kernel, _)), Some(original)) => {
                let mut clone = Object::new(class, original.context, original.parent);
                clone.arguments = original.arguments.clone();
                clone
            }
            (Some((_, parent)), Some(known)) => Object::new(class, known.context, parent),
            _ => Object::new(class, 0, 0),
        };
        match class {
            Class::Context | Class::Queue => {
                object.parent = self.first_of(Class::Device).unwrap_or(0)
            }
            Class::Memory => self.measure(state, &mut object),
            Class::Kernel => {
                state
                    .objects
                    .get_mut(object.parent)
                    .into_iter()
                    .for_each(|program| program.has_had_kernels = true);
            }
            Class::Event => object.command = Some(state.graph.add_user_event()),
            _ => {}
        }
        if let Some(range) = object.host.clone() {
            state.shared.lend(handle, range);
        }
        state.objects.add(handle, object);
    }

    /// Finds a memory object's size, and the program's memory under it.
    fn measure(&self, state: &State, object: &mut Object) {
        let (flags, bytes) = match self.row.part {
            Part::MakeBuffer { flags } => {
                (self.args[flags], Some(Region::run(0, self.args[flags + 1])))
            }
            Part::MakeImage { flags, sizes } => {
                let (made, source) = lending::image_of(&self.args[flags..], sizes);
                (object.shape, object.parent) = (made.map(|(shape, _)| shape), source);
                (self.args[flags], made.map(|(_, bytes)| bytes))
            }
            _ => (0, None),
        };
        if flags & USE_HOST_PTR != 0 {
            let start = self.args[self.args.len() - 2];
            let extent = bytes.map(|bytes| hull(Region { start, ..bytes }));
            object.host = Some(extent.unwrap_or(start..usize::MAX));
        }
        match state.objects.get(object.parent) {
            Some(parent) => object.host = object.host.take().or(parent.host.clone()),
            None => object.weight = bytes.map_or(BUDGET / 16, Region::size).min(2 * BUDGET),
        }
    }

    fn add_queue(&self, state: &mut State, handle: usize, has_markers: bool) {
        let Part::MakeQueue { has_properties } = self.row.part else { return };
        if state.objects.get(handle).is_some_and(|queue| queue.references == 1) {
            let is_out_of_order =
                lending::queue_flags(self.args[2], has_properties) & OUT_OF_ORDER != 0;
            state.graph.queues.insert(handle, Queue::new(is_out_of_order, has_markers));
            // Chaos makes calls of its own with these, for as long as the queue takes commands.
            self.args[..2].iter().for_each(|&owner| _ = state.objects.pin(owner));
        }
    }

    pub fn retain(&self) -> usize {
        let result = self.forward(&self.args, &[]);
        if result as i32 == SUCCESS {
            let objects = &mut self.chaos.lock().objects;
            match objects.get_mut(self.args[0]) {
                Some(object) if object.is_valid() => object.references += 1,
                _ => objects.recover(self.args[0]),
            }
        }
        result
    }

    pub fn release(&self) -> usize {
        let (handle, role) = (self.args[0], self.named[0].0);
        if role.class == Class::Queue && self.chaos.lock().objects.get(handle).is_some() {
            self.chaos.flush(handle, self.site);
        }
        let mut guard = self.chaos.lock();
        let state = &mut *guard;
        match state.objects.last_at(handle).filter(|object| object.class == role.class) {
            None | Some(Object { is_recovered: true, .. }) => {}
            // A callback has only borrowed it.
            Some(object) if !object.is_valid() && object.lent > 0 => {
                return self.refuse(role.refusal);
            }
            Some(object) if !object.is_valid() => {}
            Some(object @ Object { references: 1, .. }) => {
                object.references = 0;
                self.release_last(state, handle);
                let is_too_much = state.objects.released_weight > BUDGET;
                drop(guard);
                if is_too_much {
                    self.chaos.start_all(Some(self.site));
                }
                return SUCCESS as usize;
            }
            Some(object) => {
                object.references -= 1;
                // The driver would take it for a flush.
                if role.class == Class::Queue && object.is_pinned() {
                    object.withheld.push(self.entry);
                    return SUCCESS as usize;
                }
            }
        }
        drop(guard);
        self.forward(&self.args, &[])
    }

    fn release_last(&self, state: &mut State, handle: usize) {
        let Some(object) = state.objects.get(handle) else { return };
        let (class, owners, is_awaited) =
            (object.class, [object.parent, object.context], object.destructors > 0);
        if let Some(host) = &object.host {
            state.shared.take_back(handle, host.start);
        }
        state.objects.release(handle, self.entry);
        if class == Class::Queue {
            owners.into_iter().for_each(|owner| state.objects.unpin(owner));
            state.graph.drop_queue_if_idle(handle);
        }
        if is_awaited {
            for id in Vec::from_iter(state.graph.held.keys().copied()) {
                state.observe(id);
            }
        }
    }

    pub fn allocate(&self, size: usize, flags: Option<usize>) -> usize {
        let mut start = self.forward(&self.args, &[]);
        if start == 0 && self.chaos.let_go() {
            start = self.forward(&self.args, &[]);
        }
        if start != 0 {
            let shared = &mut self.chaos.lock().shared;
            shared.allocate(start, self.args[size]);
            shared.is_fine_grained |= flags.is_none_or(|at| self.args[at] & FINE_GRAINED != 0);
        }
        start
    }

    pub fn free(&self, blocks: bool) -> usize {
        if blocks {
            self.chaos.start_all(Some(self.site));
        }
        self.chaos.lock().shared.free(self.args[1]);
        self.forward(&self.args, &[])
    }

    /// A value that equals a dead handle may be a number, so the driver is asked.
    pub fn set_argument(&self) -> usize {
        const INVALID_MEM_OBJECT: i32 = -38;
        let (kernel, index) = (self.args[0], self.args[1] as u32);
        let value = (self.args[2] == WORD).then(|| peek::word(self.args[3])).flatten().unwrap_or(0);
        let is_dead = self.chaos.lock().is_dead(value, Class::Memory);
        let is_refused = is_dead && driver::clear_if_buffer(kernel, index);
        let result = if is_refused {
            self.refuse(INVALID_MEM_OBJECT)
        } else {
            self.forward(&self.args, &[])
        };
        if let Some(kernel) = self
            .chaos
            .lock()
            .objects
            .get_mut(kernel)
            .filter(|_| is_refused || result as i32 == SUCCESS)
        {
            kernel.arguments.insert(index, value);
        }
        result
    }

    /// Passes on a call that gives a kernel or a command buffer something to use later.
    pub fn lend(&self) -> usize {
        const SVM_POINTERS: u32 = 0x11b6;
        const FINE_GRAIN_SYSTEM: u32 = 0x11b7;
        let result = self.forward(&self.args, &[]);
        if result as i32 != SUCCESS {
            return result;
        }
        let (State { shared, objects, .. }, args) = (&mut *self.chaos.lock(), &self.args);
        match (self.conduct.act, args[1] as u32) {
            (Act::SetPointer, index) => {
                shared.give_to_kernel(args[2]);
                if let Some(kernel) = objects.get_mut(args[0]) {
                    kernel.arguments.insert(index, 0);
                }
            }
            (Act::SetExecInfo, SVM_POINTERS) => {
                let pointers = peek::handles(args[3], args[2] / WORD);
                pointers.into_iter().for_each(|address| shared.give_to_kernel(address));
            }
            (Act::SetExecInfo, name) if name != FINE_GRAIN_SYSTEM => {}
            _ => shared.is_unbounded = true,
        }
        result
    }
}

impl Chaos {
    /// Passes on the releases that are due, and decides when those come that run destructor
    /// callbacks. `party` is the program's call that has made them due.
    pub fn tidy(&'static self, party: Option<Site>) {
        loop {
            let mut state = self.lock();
            state.schedule_deletions(party);
            let Some((entry, handle)) = state.objects.releases.pop_front() else { return };
            drop(state);
            // SAFETY: it is the function to which the program has passed this handle, in a call that
            // the driver has not had.
            self.watching(&[], || unsafe { entry.call(&[handle]) });
        }
    }

    /// Gives the driver back all that chaos holds, and says whether that was anything.
    pub fn let_go(&'static self) -> bool {
        let has_started = self.start_all(None);
        let mut state = self.lock();
        state.objects.purge(|_| true);
        let has_released = !state.objects.releases.is_empty();
        drop(state);
        self.tidy(None);
        has_started || has_released
    }
}
