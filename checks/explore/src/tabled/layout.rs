//! Translates between worlds and rows of numbers.
//!
//! Each place that has been read gets a *slot*. A slot's value is 0 while its cell is as it was at
//! the start, and otherwise the cell's fingerprint. A group's is the XOR of a key for each member.
//! So a move is a few XORs, a second application undoes it, and it alters the fingerprint of the
//! whole state by the same amount wherever it is taken (Zobrist hashing).

use crate::cells::{Cell, Place, Probe};
use crate::world::World;
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

pub(super) type Slot = usize;

/// A slot with its value, or with what to XOR into its value.
pub(super) type Entry = (Slot, u64);

pub(super) struct Layout {
    /// The state at hand.
    pub values: Vec<u64>,
    places: Vec<Place>,
    slots: HashMap<Place, Slot>,
    cells: HashMap<Entry, Cell>,
    start: World,
    probe: Arc<Probe>,
    /// The world that the model was last asked about, and its values.
    world: World,
    world_values: Vec<u64>,
}

impl Layout {
    pub fn new(start: World) -> Layout {
        let (values, places, slots, cells, world_values) = Default::default();
        let (mut world, probe) = (start.clone(), Arc::new(Probe::default()));
        world.attach(&probe);
        Layout { values, places, slots, cells, start, probe, world, world_values }
    }

    pub fn place(&self, slot: Slot) -> Place {
        self.places[slot]
    }

    /// Asks about the state at hand. Also gives what the answer depends on, in the order in which
    /// it was first read.
    pub fn ask<T>(&mut self, question: impl FnOnce(&World) -> T) -> (T, Box<[Entry]>) {
        if self.world_values != self.values {
            self.update_world();
        }
        let answer = question(&self.world);
        let (mut places, mut seen) = (self.probe.take(), HashSet::default());
        places.retain(|&place| seen.insert(place));
        let with_value = |place| {
            let slot = self.slot(place);
            (slot, self.values[slot])
        };
        (answer, places.into_iter().map(with_value).collect())
    }

    /// What turns the state at hand into `after`, which differs from it only in what was read.
    pub fn changes(&mut self, reads: &[Entry], after: &mut World) -> Box<[Entry]> {
        let mut changes: Vec<Entry> = Vec::new();
        for &(slot, old) in reads {
            let place = self.places[slot];
            let new = if place.is_group() { old } else { self.intern(slot, after.cell(place)) };
            if new == old {
                continue;
            }
            changes.push((slot, old ^ new));
            let cells = [old, new].into_iter().filter_map(|value| self.cells.get(&(slot, value)));
            let groups: Vec<Place> = cells.flat_map(|cell| &cell.groups).copied().collect();
            let key = Cell::new(place, ()).fingerprint;
            for group in groups {
                let group = self.slot(group);
                match changes.iter_mut().find(|(changed, _)| *changed == group) {
                    Some((_, change)) => *change ^= key,
                    None => changes.push((group, key)),
                }
            }
        }
        changes.into_iter().filter(|&(_, change)| change != 0).collect()
    }

    /// What these changes XOR into the fingerprint of a state. Groups only repeat the rest.
    pub fn fingerprint(&self, changes: &[Entry]) -> u64 {
        let own = changes.iter().filter(|&&(slot, _)| !self.places[slot].is_group());
        own.fold(0, |sum, (_, change)| sum ^ change)
    }

    pub fn slot(&mut self, place: Place) -> Slot {
        *self.slots.entry(place).or_insert_with(|| {
            let slot = self.places.len();
            self.places.push(place);
            self.values.push(0);
            self.world_values.push(0);
            let first = if place.is_group() { None } else { self.start.cell(place) };
            self.cells.extend(first.map(|cell| ((slot, 0), cell)));
            slot
        })
    }

    fn intern(&mut self, slot: Slot, cell: Option<Cell>) -> u64 {
        let first = self.cells.get(&(slot, 0)).map(|cell| cell.fingerprint);
        let Some(cell) = cell.filter(|cell| Some(cell.fingerprint) != first) else { return 0 };
        self.cells.entry((slot, cell.fingerprint)).or_insert(cell).fingerprint
    }

    fn update_world(&mut self) {
        for (slot, (held, &wanted)) in self.world_values.iter_mut().zip(&self.values).enumerate() {
            if std::mem::replace(held, wanted) != wanted && !self.places[slot].is_group() {
                self.world.put(self.places[slot], self.cells.get(&(slot, wanted)));
            }
        }
    }
}
