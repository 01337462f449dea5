//! What a program's addresses stand for, what each thing is called, and where it came from.

use super::lap::Made;
use foldhash::{HashMap, HashSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use tenure_model::{Class, Function, Id, Kind};

/// How many calls back a deleted object is still known, so that its misuse can be named.
const RECENT_CALLS: u64 = 10_000;

/// How many deleted memory objects and samplers are still known, however long ago they went. Unlike
/// any other handle, a kernel's argument that is not known passes for a number.
const RECENT_ARGUMENTS: usize = 16_384;

/// How many entries may pile up, beyond twice those that were needed, before a sweep.
const SLACK: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Noun {
    Object(Kind),
    /// A command whose event the program did not ask for.
    Command,
    Callback,
}

impl Noun {
    pub fn name(self) -> &'static str {
        match self {
            Noun::Object(kind) => kind.name(),
            Noun::Command => "command",
            Noun::Callback => "callback",
        }
    }

    pub fn can_be_argument(self) -> bool {
        matches!(self, Noun::Object(kind) if matches!(kind.class(), Class::Memory | Class::Sampler))
    }

    fn index(self) -> usize {
        match self {
            Noun::Command => 0,
            Noun::Callback => 1,
            Noun::Object(kind) => 2 + kind as usize,
        }
    }
}

/// A thing's name and history.
#[derive(Clone, Copy)]
pub(super) struct Thing {
    pub id: Id,
    pub noun: Noun,
    /// Its place among the things of its noun, from 1.
    pub ordinal: u64,
    pub function: Function,
    pub address: u64,
    pub created: u64,
    /// The site of its latest release.
    pub released: u64,
    /// How many calls there had been when it was made or last released.
    pub touched: u64,
    /// It came and went in a lap that the model was spared.
    pub was_skipped: bool,
}

impl fmt::Display for Thing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}#{}", self.noun.name(), self.ordinal)
    }
}

/// What was last seen at an address.
#[derive(Clone, Copy)]
pub(super) enum Tenant {
    Known(Thing),
    /// It came from a call whose effect the model could not follow.
    Unknown,
}

/// Memory and objects share addresses over time, and a pointer is never mistaken for a handle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Address {
    Handle(u64),
    Pointer(u64),
}

impl Hash for Address {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let (Address::Handle(word) | Address::Pointer(word)) = *self;
        hasher.write_u64(word);
    }
}

impl Address {
    pub fn new(class: Class, word: u64) -> Address {
        if class == Class::Svm { Address::Pointer(word) } else { Address::Handle(word) }
    }
}

/// A callback, with the object that it was registered on and that object's address.
#[derive(Clone, Copy)]
pub(super) struct Registration {
    pub thing: Thing,
    pub target: Option<(Id, u64)>,
}

#[derive(Default)]
pub(super) struct Registry {
    pub tenants: HashMap<Address, Tenant>,
    /// By memory object and pointer, oldest first: mapped pointers need not be unique.
    pub mappings: HashMap<(Id, u64), Vec<Thing>>,
    pub callbacks: HashMap<u64, Registration>,
    /// The commands of native kernels that have not begun, by the numbers of their functions.
    pub native_kernels: HashMap<u64, Id>,
    /// Things that no address leads to, which the model may still mention.
    pub homeless: Vec<Thing>,
    /// A handle that has never been seen may be valid all the same.
    pub has_gaps: bool,
    /// How many things there have been of each noun.
    tally: [u64; Kind::ALL.len() + 2],
    calls: u64,
    sweep_at: usize,
}

impl Registry {
    pub fn next_id(&mut self) -> Id {
        self.calls += 1;
        Id::nth(self.calls)
    }

    pub fn counted(&self, noun: Noun) -> u64 {
        self.tally[noun.index()]
    }

    /// Names a new thing.
    pub fn christen(&mut self, id: Id, noun: Noun, function: Function, created: u64) -> Thing {
        let count = &mut self.tally[noun.index()];
        *count += 1;
        Thing {
            id,
            noun,
            ordinal: *count,
            function,
            address: 0,
            created,
            released: 0,
            touched: self.calls,
            was_skipped: false,
        }
    }

    pub fn known(&self, address: Address) -> Option<&Thing> {
        match self.tenants.get(&address)? {
            Tenant::Known(thing) => Some(thing),
            Tenant::Unknown => None,
        }
    }

    /// Gives an address to a new tenant, and says who had it before.
    pub fn house(&mut self, address: Address, tenant: Tenant) -> Option<Id> {
        let Tenant::Known(old) = self.tenants.insert(address, tenant)? else { return None };
        if !old.was_skipped {
            self.homeless.push(old);
        }
        Some(old.id)
    }

    /// The object at a handle's address, if the model has ever had it.
    #[inline]
    pub fn modelled(&self, word: u64) -> Option<Id> {
        self.known(Address::Handle(word)).filter(|thing| !thing.was_skipped).map(|thing| thing.id)
    }

    /// Names and houses the objects of a lap that the model is spared, and counts its commands.
    #[inline]
    pub fn pass_by(&mut self, objects: &[Made], commands: u64) {
        self.tally[Noun::Command.index()] += commands;
        for &Made { address, kind, function, created, released, .. } in objects {
            let id = self.next_id();
            let thing = self.christen(id, Noun::Object(kind), function, created);
            let thing = Thing { address, released, was_skipped: true, ..thing };
            self.house(Address::Handle(address), Tenant::Known(thing));
        }
    }

    pub fn note_release(&mut self, id: Id, address: Address, site: u64) {
        let thing = match self.tenants.get_mut(&address) {
            Some(Tenant::Known(thing)) if thing.id == id => Some(thing),
            // Another thread has been given the address already.
            _ => self.homeless.iter_mut().rfind(|thing| thing.id == id),
        };
        thing.into_iter().for_each(|it| (it.released, it.touched) = (site, self.calls));
    }

    pub fn things(&self) -> impl Iterator<Item = &Thing> {
        let housed = self.tenants.values().filter_map(|tenant| match tenant {
            Tenant::Known(thing) => Some(thing),
            Tenant::Unknown => None,
        });
        let callbacks = self.callbacks.values().map(|it| &it.thing);
        callbacks.chain(housed).chain(self.mappings.values().flatten()).chain(&self.homeless)
    }

    pub fn needs_sweep(&self) -> bool {
        self.len() >= self.sweep_at + SLACK
    }

    /// Forgets what is not `alive`, is no kernel's argument, and has no recent address to misuse.
    pub fn sweep(&mut self, alive: impl Fn(Id) -> bool, arguments: &HashSet<Id>) {
        let horizon = self.calls.saturating_sub(RECENT_CALLS);
        let is_needed = |thing: &Thing| alive(thing.id) || arguments.contains(&thing.id);
        let argument_horizon = self.argument_horizon(&alive).min(horizon);
        let is_kept = |it: &Thing| {
            let horizon = if it.noun.can_be_argument() { argument_horizon } else { horizon };
            it.id.call_number().is_none() || it.touched >= horizon || is_needed(it)
        };
        self.native_kernels.retain(|_, command| alive(*command));
        self.homeless.retain(is_needed);
        self.callbacks.retain(|_, it| is_kept(&it.thing));
        let is_crowded = self.tenants.len() >= SLACK;
        self.tenants.retain(|_, tenant| match tenant {
            Tenant::Known(thing) => is_kept(thing),
            // Nothing says when it dies.
            Tenant::Unknown => {
                self.has_gaps |= is_crowded;
                !is_crowded
            }
        });
        self.sweep_at = 2 * self.len();
    }

    fn argument_horizon(&self, alive: impl Fn(Id) -> bool) -> u64 {
        let deleted = self.things().filter(|it| it.noun.can_be_argument() && !alive(it.id));
        let mut times: Vec<u64> = deleted.map(|it| it.touched).collect();
        let oldest = times.len().checked_sub(RECENT_ARGUMENTS);
        oldest.map_or(0, |oldest| *times.select_nth_unstable(oldest).1)
    }

    fn len(&self) -> usize {
        self.native_kernels.len() + self.tenants.len() + self.callbacks.len() + self.homeless.len()
    }
}
