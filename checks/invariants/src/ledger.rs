//! The monitor's own counts and dependencies, worked out from the calls alone.
//!
//! This repeats what the model's rules say in other terms, so that the two can disagree.

use crate::{Invariant, Violation};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use tenure_model::{Call, Function, Id, Kind, Operation, Param, Question, Semantics};

/// Unlike the model, it remembers every object and callback that there has been.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ledger {
    pub objects: BTreeMap<Id, Entry>,
    pub callbacks: BTreeMap<Id, Registration>,
    /// `(command, object)`, until the command ends. Every command uses at least its queue.
    uses: BTreeSet<(Id, Id)>,
    /// `(command, allocation)`, until the command starts.
    frees: BTreeSet<(Id, Id)>,
    /// By kernel and index. The allocations that are only named for a kernel have negative ones.
    arguments: BTreeMap<(Id, i32), Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub references: u32,
    pub life: Life,
    /// A call has returned its handle.
    pub is_named: bool,
    /// It is a user event with no status yet.
    pub is_unset: bool,
    context: Option<Id>,
    /// What it was made from or on.
    source: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Life {
    Alive,
    /// A destructor callback has begun, or the allocation has been freed.
    Dying,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Registration {
    pub object: Id,
    pub purpose: Purpose,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Destructor,
    Event,
    Build,
    /// The function of a native kernel or of an enqueued free.
    Function,
    /// A context's error callback, which may come any number of times before a destructor.
    Error,
    /// The build was refused or the command terminated, so the callback may come or not.
    Optional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    Waiting,
    Running,
    Returned,
}

impl Purpose {
    /// That of a call's callback, if it may come although the call does nothing.
    pub fn despite_refusal(call: &Call) -> Option<Purpose> {
        match call.function.operation() {
            Operation::Build | Operation::Create(Kind::Program) => Some(Purpose::Optional),
            Operation::Create(Kind::Context) => Some(Purpose::Error),
            _ => None,
        }
    }

    pub fn is_owed(self) -> bool {
        !matches!(self, Purpose::Error | Purpose::Optional)
    }
}

impl Entry {
    pub fn is_permanent(&self) -> bool {
        matches!(self.kind, Kind::Platform | Kind::RootDevice)
    }
}

pub(crate) fn ids(call: &Call, param: Param) -> impl Iterator<Item = Id> {
    call.handles(param).iter().filter_map(|handle| handle.id())
}

pub(crate) fn subject(call: &Call) -> Option<Id> {
    call.first_handle()?.id()
}

/// Commands and mappings count, and the platform and root devices do not.
pub(crate) fn objects_made_by(function: Function) -> usize {
    match function.operation() {
        Operation::Create(_) => 1,
        Operation::Enqueue => 1 + usize::from(function.makes().is_some()),
        _ => 0,
    }
}

impl Ledger {
    /// Records a call that has done its work.
    pub fn record(&mut self, call: &Call) -> Result<(), Violation> {
        let operation = call.function.operation();
        match (operation, subject(call)) {
            (Operation::Discover(kind) | Operation::Create(kind), _) => self.create(call, kind),
            (Operation::Retain, Some(id)) => self.count(id, 1)?,
            (Operation::Release, Some(id)) => self.count(id, -1)?,
            (Operation::Enqueue, _) => self.enqueue(call),
            (Operation::SetDestructor, _) => self.register(call, Purpose::Destructor),
            (Operation::SetEventCallback, _) => self.register(call, Purpose::Event),
            (Operation::Build, _) => self.register(call, Purpose::Build),
            (Operation::SetUserEventStatus, Some(id)) => {
                self.update(id, |event| event.is_unset = false)
            }
            (Operation::SetArgument, Some(kernel)) if call.get(Param::Index).is_none() => {
                self.arguments.retain(|&(owner, index), _| owner != kernel || index >= 0);
                let slots = (1..).map(|nth| (kernel, -nth));
                self.arguments.extend(slots.zip(ids(call, Param::Regions)));
            }
            (Operation::SetArgument, Some(kernel)) => {
                let slot = (kernel, call.number(Param::Index).unwrap_or(0));
                self.arguments.remove(&slot);
                let value = ids(call, Param::Value).chain(ids(call, Param::Svm)).next();
                self.arguments.extend(value.map(|value| (slot, value)));
            }
            (Operation::Touch, Some(id)) if call.function == Function::Free => {
                self.count(id, -1)?
            }
            (Operation::SvmFree, Some(_)) => {
                ids(call, Param::Svm).try_for_each(|id| self.free(id))?
            }
            _ => {}
        }
        Ok(())
    }

    pub fn register(&mut self, call: &Call, purpose: Purpose) {
        if call.flag(Param::Notify) {
            let makes_it = objects_made_by(call.function) > 0;
            let object = subject(call).filter(|_| !makes_it).unwrap_or(call.id);
            self.callbacks.insert(call.id, Registration { object, purpose, phase: Phase::Waiting });
        }
    }

    pub fn update(&mut self, id: Id, change: impl FnOnce(&mut Entry)) {
        self.objects.get_mut(&id).map(change);
    }

    fn create(&mut self, call: &Call, kind: Kind) {
        let given = |param| ids(call, param).next();
        let source = match kind {
            Kind::Kernel if call.function == Function::CloneKernel => {
                subject(call).and_then(|original| self.objects.get(&original)?.source)
            }
            Kind::Kernel => given(Param::Program),
            Kind::SubBuffer | Kind::Image => given(Param::Buffer),
            Kind::Mapping => given(Param::Buffer).or(given(Param::Image)),
            Kind::Buffer => given(Param::Svm).or(given(Param::Host)),
            Kind::Queue => given(Param::Device),
            _ => None,
        };
        let copied: Vec<_> =
            ids(call, Param::Kernel).flat_map(|kernel| self.arguments(kernel)).collect();
        self.arguments.extend(copied.into_iter().map(|(index, value)| ((call.id, index), value)));
        if let Some(id) = call.product() {
            self.add(id, kind, call, source);
        }
        match kind {
            Kind::Program => self.register(call, Purpose::Build),
            Kind::Context => self.register(call, Purpose::Error),
            _ => {}
        }
    }

    fn add(&mut self, id: Id, kind: Kind, call: &Call, source: Option<Id>) {
        let context = subject(call).and_then(|id| match self.objects.get(&id)? {
            Entry { kind: Kind::Context, .. } => Some(id),
            entry => entry.context,
        });
        let (life, is_unset) = (Life::Alive, kind == Kind::UserEvent);
        let entry = Entry { kind, references: 1, life, is_named: false, is_unset, context, source };
        self.objects.entry(id).or_insert(entry);
    }

    fn count(&mut self, id: Id, change: i32) -> Result<(), Violation> {
        let counted = self.objects.get(&id).filter(|entry| !entry.is_permanent());
        let Some(count) = counted.map(|entry| entry.references.checked_add_signed(change)) else {
            return Ok(());
        };
        self.update(id, |entry| entry.references = count.unwrap_or(0));
        Invariant::CountsAgree.require(count.is_some(), || format!("{id} was released at zero"))
    }

    fn enqueue(&mut self, call: &Call) {
        let command = call.id;
        let mut used: Vec<Id> = (call.args().map(|(param, _)| param))
            .filter(|&param| param != Param::Pointers)
            .flat_map(|param| ids(call, param))
            .filter(|id| self.objects.get(id).is_none_or(|entry| entry.kind != Kind::Mapping))
            .collect();
        let arguments = ids(call, Param::Kernel).flat_map(|id| self.arguments(id));
        let arguments = arguments.filter(|&(index, value)| index >= 0 || self.is_valid(value));
        used.extend(arguments.map(|(_, value)| value));
        self.uses.extend(used.into_iter().map(|object| (command, object)));
        if !call.flag(Param::Notify) {
            self.frees.extend(ids(call, Param::Pointers).map(|allocation| (command, allocation)));
        }
        self.register(call, Purpose::Function);

        self.add(command, Kind::Event, call, None);
        // A blocking call borrows the event until it returns.
        let is_referenced = call.flag(Param::WantEvent) || call.blocks();
        self.update(command, |event| event.references = u32::from(is_referenced));
        if let Some(kind) = call.function.makes() {
            self.create(call, kind);
        }
        ids(call, Param::Mapping).for_each(|id| self.update(id, |mapping| mapping.references = 0));
    }

    fn arguments(&self, kernel: Id) -> impl Iterator<Item = (i32, Id)> {
        let slots = self.arguments.range((kernel, i32::MIN)..=(kernel, i32::MAX));
        slots.map(|(&(_, index), &value)| (index, value))
    }

    fn free(&mut self, id: Id) -> Result<(), Violation> {
        let is_alive = self.objects.get(&id).is_some_and(|entry| entry.life == Life::Alive);
        self.update(id, |entry| (entry.references, entry.life) = (0, Life::Dying));
        Invariant::DeletedOnce.require(is_alive, || format!("{id} was freed again"))
    }

    pub fn start_command(&mut self, command: Id) -> Result<(), Violation> {
        let freed: Vec<Id> =
            self.frees.range(command.pairs()).map(|&(_, allocation)| allocation).collect();
        self.frees.retain(|&(owner, _)| owner != command);
        freed.into_iter().try_for_each(|id| self.free(id))
    }

    pub fn end_command(&mut self, command: Id) {
        self.uses.retain(|&(owner, _)| owner != command);
        self.frees.retain(|&(owner, _)| owner != command);
    }

    pub fn terminate_command(&mut self, command: Id) {
        self.callbacks.entry(command).and_modify(|function| function.purpose = Purpose::Optional);
        self.end_command(command);
    }

    pub fn delete(&mut self, id: Id) -> Result<(), Violation> {
        let exists = self.objects.get(&id).is_some_and(|entry| entry.life != Life::Deleted);
        self.update(id, |entry| {
            (entry.life, entry.context, entry.source) = (Life::Deleted, None, None)
        });
        self.arguments.retain(|&(kernel, _), _| kernel != id);
        Invariant::DeletedOnce.require(exists, || format!("{id} was deleted, but did not exist"))
    }

    pub fn is_valid(&self, id: Id) -> bool {
        self.objects.get(&id).is_some_and(|entry| entry.references > 0)
    }

    /// An object, command or callback for whose sake `id` must go on existing.
    pub fn dependent(&self, id: Id, semantics: &Semantics) -> Option<Id> {
        let kind = self.objects.get(&id)?.kind;
        let is_strict =
            |question| semantics.reading_of(question).is_some_and(|reading| reading.strict);
        let depends = |other: Id, entry: &Entry| {
            let is_valid = entry.references > 0;
            match (kind, entry.kind) {
                (Kind::Svm | Kind::HostMemory, _) => {
                    let is_used = self.uses.iter().any(|&(_, used)| used == other);
                    other != id
                        && (is_valid || is_used)
                        && self.sources(other).any(|source| source == id)
                }
                (Kind::Context, _) if entry.context != Some(id) => false,
                (Kind::Context, Kind::Svm | Kind::Mapping) => false,
                (Kind::Context, Kind::Event | Kind::UserEvent) => {
                    is_valid && is_strict(Question::AttachedEvents)
                }
                (Kind::Context, _) => is_valid || is_strict(Question::ContextDeletion),
                _ if entry.source != Some(id) => false,
                (_, Kind::SubBuffer | Kind::Kernel) => true,
                (Kind::Buffer | Kind::SubBuffer, Kind::Image) => is_strict(Question::ImageSource),
                (_, Kind::Queue) => is_valid,
                _ => false,
            }
        };
        let awaits = |callback: &Registration| {
            callback.object == id
                && matches!(callback.purpose, Purpose::Event | Purpose::Function)
                && callback.phase != Phase::Returned
        };
        let command =
            self.uses.iter().find(|&&(user, used)| user == id || used == id).map(|&(user, _)| user);
        command
            .or_else(|| {
                self.callbacks.iter().find(|(_, callback)| awaits(callback)).map(|(&id, _)| id)
            })
            .or_else(|| {
                self.objects.iter().find(|&(&id, entry)| depends(id, entry)).map(|(&id, _)| id)
            })
    }

    /// What two ledgers share if they differ only in which object got which name.
    pub fn without_names(&self) -> impl Hash {
        let describe = |id: Id| {
            let entry = self.objects.get(&id)?;
            Some((entry.kind, entry.references, entry.life as u8, entry.is_unset))
        };
        let objects = (self.objects.iter())
            .map(|(&id, entry)| [Some(id), entry.context, entry.source].map(|id| describe(id?)));
        let uses = self.uses.iter().map(|&(command, used)| [command, used].map(describe));
        let callbacks = (self.callbacks.values()).map(|callback| {
            (describe(callback.object), callback.purpose as u8, callback.phase as u8)
        });
        (sorted(objects), sorted(uses), sorted(callbacks))
    }

    fn sources(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| self.objects.get(id)?.source)
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items
}
