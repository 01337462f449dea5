//! What every object has: two counts, what it was made from, and its devices' resources.

use super::context::Context;
use super::count;
use super::device::Resource;
use crate::{Assertion, AtomicU32, Cell, Primitives, RawHandle};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tenure_api::{Code, Kind};

/// A pointer to an object. It keeps the counts readable, as memory from a pool would be, but
/// only a hold keeps the object from being destroyed.
pub type Ref<P> = Arc<Object<P>>;

pub struct Object<P: Primitives> {
    pub handle: RawHandle,
    pub kind: Kind,
    /// The application's references. The handle is valid while there are any.
    ///
    /// With the driver's own mixed in, a double release could not be told from a proper one.
    pub references: P::AtomicU32,
    /// The driver's references, and one for all of the application's. The object is destroyed
    /// by whoever drops the last.
    pub holds: P::AtomicU32,
    /// The context that it belongs to, which it holds.
    pub context: Option<Ref<P>>,
    /// The device, memory, allocation or program that it was made from, which it holds.
    pub parent: Option<Ref<P>>,
    /// Where in its parent a memory object starts.
    pub origin: u64,
    /// A command's queue. An event may outlive that, so it keeps only the handle.
    pub queue: RawHandle,
    /// The shared part of the context that it is or belongs to.
    home: Option<Arc<Context<P>>>,
    /// An entry for each device of the context, until the object is freed. No lock guards this:
    /// the counts alone must put every use before the freeing.
    resources: P::Cell<Option<Vec<Option<Resource>>>>,
}

/// An object before it has a handle.
pub struct Blueprint<P: Primitives> {
    pub kind: Kind,
    pub context: Option<Ref<P>>,
    pub parent: Option<Ref<P>>,
    pub origin: u64,
    pub queue: RawHandle,
    pub home: Option<Arc<Context<P>>>,
}

impl<P: Primitives> Blueprint<P> {
    pub fn new(kind: Kind) -> Self {
        Blueprint { kind, context: None, parent: None, origin: 0, queue: 0, home: None }
    }

    /// An object in the context that `neighbour` is or belongs to.
    pub fn beside(kind: Kind, neighbour: &Ref<P>) -> Self {
        let context = match neighbour.kind {
            Kind::Context => Some(neighbour.clone()),
            _ => neighbour.context.clone(),
        };
        Blueprint { context, home: neighbour.home.clone(), ..Blueprint::new(kind) }
    }

    pub fn from_parent(kind: Kind, parent: &Ref<P>) -> Self {
        Blueprint { parent: Some(parent.clone()), ..Blueprint::beside(kind, parent) }
    }

    pub fn build(self, handle: RawHandle) -> Object<P> {
        let Blueprint { kind, context, parent, origin, queue, home } = self;
        let devices = home.iter().flat_map(|home| &home.devices);
        let resources = Cell::new(Some(devices.map(|_| None).collect()));
        let (references, holds) = (AtomicU32::new(1), AtomicU32::new(1));
        Object { handle, kind, references, holds, context, parent, origin, queue, home, resources }
    }
}

impl<P: Primitives> Object<P> {
    /// Platforms and root devices are not counted.
    pub fn is_permanent(&self) -> bool {
        matches!(self.kind, Kind::Platform | Kind::RootDevice)
    }

    pub fn is_valid(&self) -> bool {
        self.is_permanent() || count::current(&self.references) > 0
    }

    /// Takes a hold. The caller has one already, on this object or on one that holds it.
    pub fn hold(&self) {
        if !self.is_permanent() {
            self.holds.fetch_add(1, Relaxed);
        }
    }

    /// Takes a hold, unless the object's destruction has begun.
    pub fn try_hold(&self) -> bool {
        self.is_permanent() || count::increment_if_positive(&self.holds)
    }

    /// The shared part of its context. Platforms and devices have none.
    pub fn home(&self) -> Result<&Arc<Context<P>>, Code> {
        self.home.as_ref().ok_or(Code::INVALID_CONTEXT)
    }

    pub fn shares_context_with(&self, other: &Object<P>) -> bool {
        self.home.as_ref().map(Arc::as_ptr) == other.home.as_ref().map(Arc::as_ptr)
    }

    /// The devices of its context, which must not have been freed.
    pub fn devices(&self) -> &[Ref<P>] {
        self.context.iter().for_each(|context| context.touch());
        self.home.as_ref().map_or(&[], |home| &home.devices)
    }

    /// What it holds for as long as it exists, besides its parent.
    pub fn surroundings(&self) -> &[Ref<P>] {
        match self.kind {
            Kind::Context => self.devices(),
            _ => self.context.as_slice(),
        }
    }

    /// Stands for any read of the object's memory.
    pub fn touch(&self) {
        Assertion::NoUseAfterFree.check(self.resources.with(Option::is_some));
    }

    pub fn keep_resource(&self, device: usize, resource: Resource) {
        self.resources.with_mut(|all| all.as_mut().map(|all| all[device] = Some(resource)));
    }

    /// Frees the object's memory, and gives what its devices have yet to release.
    pub fn free(&self) -> Vec<Option<Resource>> {
        let resources = self.resources.with_mut(Option::take);
        Assertion::NoUseAfterFree.check(resources.is_some());
        resources.unwrap_or_default()
    }
}

impl<P: Primitives> Drop for Object<P> {
    /// Rust would drop a long line of parents by recursion, and overflow the stack.
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.take().and_then(Arc::into_inner) {
            self.parent = parent.parent.take();
        }
    }
}
