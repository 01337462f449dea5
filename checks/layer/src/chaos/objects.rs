//! The program's objects, and the last reference to each, which chaos keeps back.
//!
//! It keeps one back for three reasons. To release an object behind a shut gate is undefined. A
//! destructor callback comes late if the deletion does. And while a released object is in
//! quarantine, the driver can neither give its address to another nor crash on it.

use super::act::Class;
use super::chooser::Site;
use super::driver::Entry;
use super::graph::Id;
use crate::geometry::Shape;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// The most that the quarantine holds, and also the most that waits behind gates to be released.
pub const BUDGET: usize = 256 << 20;
/// No object counts for less.
const LIGHTEST: usize = 64 << 10;
/// How many deleted objects are remembered, unless the driver uses their addresses again.
const MAX_GONE: usize = 1 << 16;
/// How many deleted memory objects a new one keeps clear of.
pub const AVOIDED: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Life {
    Valid,
    /// The program has released it with this function, and it is pinned or its deletion is put off.
    Released(Entry),
    Quarantined(Entry),
    Gone,
}

pub struct Object {
    pub class: Class,
    pub life: Life,
    pub context: usize,
    /// What it was made from, other than its context.
    pub parent: usize,
    pub references: u32,
    /// How many held commands, pending callbacks and released children need it.
    pins: u32,
    /// Whether it has pinned its parent and its context, so that they are released after it.
    has_pinned: bool,
    /// Its deletion has been put off already.
    pub is_doomed: bool,
    /// While this is not 0, a callback may use it without a reference.
    pub lent: u32,
    /// A query has handed it out after its last release, so the count is no longer known.
    pub is_recovered: bool,
    /// Releases that were not the last, and that wait until it is not pinned.
    pub withheld: Vec<Entry>,
    /// Roughly how much memory it takes.
    pub weight: usize,
    /// How many of its destructor callbacks have yet to run, and where the latest was registered.
    pub destructors: u32,
    pub destructor_site: Option<Site>,
    /// For an event.
    pub command: Option<Id>,
    /// For a kernel, how many arguments it takes, and by index those that are set. One that cannot
    /// be a handle is 0.
    pub parameters: usize,
    pub arguments: BTreeMap<u32, usize>,
    /// For an image.
    pub shape: Option<Shape>,
    /// The program's memory under a memory object.
    pub host: Option<Range<usize>>,
    /// For a program, the callback until which its build seems to go on.
    pub build: Option<Id>,
    /// For a program.
    pub has_had_kernels: bool,
    /// For a context, how many destructor callbacks its released objects have yet to get.
    pub awaited: u32,
    /// For a context, whether the program has made a user event of it fail.
    pub has_failed: bool,
}

impl Object {
    pub fn new(class: Class, context: usize, parent: usize) -> Object {
        let weight = match class {
            Class::Context => BUDGET / 2,
            Class::Queue => BUDGET / 16,
            Class::Program | Class::CommandBuffer => BUDGET / 64,
            _ => LIGHTEST,
        };
        Object {
            class,
            life: Life::Valid,
            context,
            parent,
            references: 1,
            pins: 0,
            has_pinned: false,
            is_doomed: false,
            lent: 0,
            is_recovered: false,
            withheld: Vec::new(),
            weight,
            destructors: 0,
            destructor_site: None,
            command: None,
            parameters: 0,
            arguments: BTreeMap::new(),
            shape: None,
            host: None,
            build: None,
            has_had_kernels: false,
            awaited: 0,
            has_failed: false,
        }
    }

    pub fn is_valid(&self) -> bool {
        matches!(self.life, Life::Valid)
    }

    pub fn is_pinned(&self) -> bool {
        self.pins > 0
    }

    /// Whether no driver would keep anything but the context alive for it.
    fn is_leaf(&self) -> bool {
        matches!(self.class, Class::Memory | Class::Sampler) && self.parent == 0
    }
}

#[derive(Default)]
pub struct Objects {
    all: BTreeMap<usize, Object>,
    quarantine: VecDeque<usize>,
    quarantined_weight: usize,
    /// Some of the quarantine may be no leaves.
    has_holders: bool,
    is_quarantine_over: bool,
    pub released_weight: usize,
    gone: VecDeque<usize>,
    gone_memory: VecDeque<usize>,
    /// The releases to pass on to the driver, in order.
    pub releases: VecDeque<(Entry, usize)>,
    /// The objects whose release runs a destructor callback, each with that callback's site. Their
    /// callers choose when to [`Objects::delete`] them.
    pub doomed: Vec<(usize, Site)>,
}

impl Objects {
    /// An object of which the driver still has a reference from the program or from chaos.
    pub fn get(&self, handle: usize) -> Option<&Object> {
        self.all.get(&handle).filter(|object| !matches!(object.life, Life::Gone))
    }

    pub fn get_mut(&mut self, handle: usize) -> Option<&mut Object> {
        self.all.get_mut(&handle).filter(|object| !matches!(object.life, Life::Gone))
    }

    /// The same, or the last object that had this address.
    pub fn last_at(&mut self, handle: usize) -> Option<&mut Object> {
        self.all.get_mut(&handle)
    }

    pub fn add(&mut self, handle: usize, mut object: Object) {
        object.weight = object.weight.max(LIGHTEST);
        match self.get_mut(handle) {
            // A device's default queue is handed out again and again.
            Some(same) if same.is_valid() => same.references += 1,
            Some(same) => same.is_recovered = true,
            None => drop(self.all.insert(handle, object)),
        }
    }

    /// The driver has handed out this address, whatever it may be.
    pub fn recover(&mut self, handle: usize) {
        match self.all.get_mut(&handle) {
            Some(Object { life: Life::Gone, .. }) => drop(self.all.remove(&handle)),
            Some(object) => object.is_recovered |= !object.is_valid(),
            None => {}
        }
    }

    /// `knows_all` says that no object can have been made out of sight.
    pub fn is_dead(&self, handle: usize, class: Class, knows_all: bool) -> bool {
        self.all.get(&handle).is_some_and(|object| match object.life {
            _ if object.class != class || object.is_recovered || object.lent > 0 => false,
            Life::Valid => false,
            Life::Released(_) | Life::Quarantined(_) => true,
            Life::Gone => knows_all && class != Class::Device,
        })
    }

    pub fn was_just_deleted(&self, memory: usize) -> bool {
        self.gone_memory.contains(&memory)
    }

    pub fn pin(&mut self, handle: usize) -> bool {
        self.get_mut(handle).map(|object| object.pins += 1).is_some()
    }

    pub fn unpin(&mut self, handle: usize) {
        let Some(object) = self.all.get_mut(&handle).filter(|object| object.pins > 0) else {
            return;
        };
        object.pins -= 1;
        if object.pins == 0 {
            self.releases.extend(object.withheld.drain(..).map(|entry| (entry, handle)));
            self.settle(handle);
        }
    }

    /// The program has given up its last reference.
    pub fn release(&mut self, handle: usize, entry: Entry) {
        let Some(object) = self.all.get_mut(&handle) else { return };
        (object.life, object.has_pinned) = (Life::Released(entry), true);
        self.released_weight += object.weight;
        let (context, parent, destructors) = (object.context, object.parent, object.destructors);
        let (is_watched, is_context) =
            (destructors > 0 || object.host.is_some(), context == handle);
        if let Some(context) = self.last_at(context) {
            context.awaited += destructors;
        }
        match (is_watched, is_context) {
            (true, true) => self.purge(|other| other.context == context),
            (true, false) => self.purge_holders(context),
            (false, _) => {}
        }
        for owner in [parent, context].into_iter().filter(|&owner| owner != handle) {
            self.pin(owner);
        }
        self.settle(handle);
    }

    /// Moves a released object on, unless it is pinned.
    fn settle(&mut self, handle: usize) {
        let Some(object) = self.get(handle).filter(|object| object.pins == 0) else { return };
        let Life::Released(entry) = object.life else { return };
        if object.is_doomed {
            return;
        }
        if let Some(site) = self.destructor_behind(object) {
            self.all.entry(handle).and_modify(|object| object.is_doomed = true);
            return self.doomed.push((handle, site));
        }
        let context = self.get(object.context);
        let is_harmless = context.is_some_and(|context| context.awaited == 0 || object.is_leaf());
        if !(is_harmless && object.has_pinned && object.host.is_none()) || self.is_quarantine_over {
            return self.delete(handle);
        }
        let is_holder = !object.is_leaf();
        self.quarantined_weight += object.weight;
        self.quarantine.push_back(handle);
        self.has_holders |= is_holder;
        self.leave_released(handle, Life::Quarantined(entry));
        while self.quarantined_weight > BUDGET
            && let Some(oldest) = self.quarantine.pop_front()
        {
            self.evict(oldest);
        }
    }

    /// The site of a destructor callback that may be waiting for nothing but this object.
    fn destructor_behind<'a>(&'a self, object: &'a Object) -> Option<Site> {
        let parent = |object: &&Object| self.all.get(&object.parent);
        // The longest line is an image, a sub-buffer and a buffer.
        let line = std::iter::successors(Some(object), parent).take(3);
        let mut owners = line.chain(self.all.get(&object.context));
        owners.find(|owner| !owner.is_valid() && owner.destructors > 0)?.destructor_site
    }

    /// Has a released object's last reference passed on to the driver, unless it is pinned.
    pub fn delete(&mut self, handle: usize) {
        let Some(object) = self.all.get_mut(&handle) else { return };
        object.is_doomed = false;
        let (Life::Released(entry), class, 0) = (object.life, object.class, object.pins) else {
            return;
        };
        // The driver is to get the releases in the program's order.
        if matches!(class, Class::Context | Class::Device) {
            self.purge(|other| other.context == handle || class == Class::Device);
        }
        self.releases.push_back((entry, handle));
        self.leave_released(handle, Life::Gone);
        if self.all[&handle].is_recovered {
            self.all.remove(&handle);
            return;
        }
        if class == Class::Memory {
            self.gone_memory.truncate(AVOIDED - 1);
            self.gone_memory.push_front(handle);
        }
        self.gone.push_back(handle);
        if self.gone.len() > MAX_GONE
            && let Some(oldest) = self.gone.pop_front().filter(|&oldest| self.get(oldest).is_none())
        {
            self.all.remove(&oldest);
        }
    }

    fn leave_released(&mut self, handle: usize, life: Life) {
        let Some(object) = self.all.get_mut(&handle) else { return };
        (object.life, object.arguments) = (life, BTreeMap::new());
        self.released_weight -= object.weight;
        if std::mem::take(&mut object.has_pinned) {
            for owner in [object.parent, object.context].into_iter().filter(|&one| one != handle) {
                self.unpin(owner);
            }
        }
    }

    fn evict(&mut self, handle: usize) {
        let Some(object) = self.all.get_mut(&handle) else { return };
        let Life::Quarantined(entry) = object.life else { return };
        object.life = Life::Released(entry);
        self.quarantined_weight -= object.weight;
        self.released_weight += object.weight;
        self.delete(handle);
    }

    /// Ends the quarantine of all that may keep another object of the context alive.
    pub fn purge_holders(&mut self, context: usize) {
        if self.has_holders {
            self.purge(|object| object.context == context && !object.is_leaf());
            self.has_holders = self.quarantine.iter().any(|handle| !self.all[handle].is_leaf());
        }
    }

    pub fn end_quarantine(&mut self) {
        self.is_quarantine_over = true;
        self.purge(|_| true);
    }

    /// Ends the quarantine of some objects, since the program could tell that they still exist.
    pub fn purge(&mut self, is_meant: impl Fn(&Object) -> bool) {
        let all = std::mem::take(&mut self.quarantine).into_iter();
        let (meant, others): (VecDeque<_>, _) = all.partition(|handle| is_meant(&self.all[handle]));
        self.quarantine = others;
        meant.into_iter().for_each(|handle| self.evict(handle));
    }
}
