//! The handle table. A handle is a slot's number and generation, never an address, so any value
//! can be checked without reading through it and a stale one never names a newer object.

use super::object::{Blueprint, Ref};
use crate::{Mutex, Primitives, RawHandle};
use std::sync::Arc;

pub struct Handles<P: Primitives>(P::Mutex<Table<P>>);

struct Table<P: Primitives> {
    slots: Vec<Option<Ref<P>>>,
    /// The next handle of each empty slot.
    spare: Vec<RawHandle>,
}

/// The low half of a handle is its slot, and the high half its generation. Generations start at
/// one, so no handle is NULL or a small number.
pub const GENERATION: RawHandle = 1 << 32;

fn slot_of(handle: RawHandle) -> usize {
    (handle % GENERATION) as usize
}

impl<P: Primitives> Handles<P> {
    pub fn new() -> Self {
        Handles(Mutex::new(Table { slots: Vec::new(), spare: Vec::new() }))
    }

    pub fn insert(&self, blueprint: Blueprint<P>) -> Ref<P> {
        let mut table = self.0.lock();
        let handle = table.spare.pop().unwrap_or_else(|| {
            table.slots.push(None);
            GENERATION + (table.slots.len() - 1) as RawHandle
        });
        let object = Arc::new(blueprint.build(handle));
        table.slots[slot_of(handle)] = Some(object.clone());
        object
    }

    /// The object with this very handle, whether or not the application has released it.
    pub fn find(&self, handle: RawHandle) -> Option<Ref<P>> {
        let table = self.0.lock();
        table.slots.get(slot_of(handle))?.clone().filter(|object| object.handle == handle)
    }

    /// Empties a slot. With no `successor` it is never used again.
    pub fn remove(&self, handle: RawHandle, successor: Option<RawHandle>) {
        let mut table = self.0.lock();
        if let Some(slot) = table.slots.get_mut(slot_of(handle)) {
            *slot = None;
            table.spare.extend(successor);
        }
    }

    pub fn clear(&self) {
        let mut table = self.0.lock();
        table.spare.clear();
        let leaked = std::mem::take(&mut table.slots);
        drop(table);
        drop(leaked);
    }
}
