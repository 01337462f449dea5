//! A world as cells: the model's, and one for each routine's progress, variable and note.

use super::{Progress, World};
use crate::cells::{Cell, Place, Probe};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// The probe, if there is one, that logs what is read. It is no part of the world's value.
#[derive(Clone, Default)]
pub(super) struct ReadLog(Option<Arc<Probe>>);

impl ReadLog {
    pub fn note(&self, place: fn(usize) -> Place, indices: impl IntoIterator<Item = usize>) {
        if let Some(probe) = &self.0 {
            indices.into_iter().for_each(|index| probe.note(place(index)));
        }
    }
}

impl PartialEq for ReadLog {
    fn eq(&self, _: &ReadLog) -> bool {
        true
    }
}

impl Eq for ReadLog {}

impl Hash for ReadLog {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl World {
    pub fn attach(&mut self, probe: &Arc<Probe>) {
        self.model.attach(probe.clone());
        self.reads = ReadLog(Some(probe.clone()));
    }

    pub fn resume_probe(&self) {
        self.reads.0.iter().for_each(|probe| probe.resume());
    }

    pub fn cell(&mut self, place: Place) -> Option<Cell> {
        Some(match place {
            Place::Model(place) => Cell::of_model(place, self.model.content(place)?),
            Place::Progress(index) => Cell::new(place, self.progress[index]),
            Place::Finish(index) => Cell::new(place, self.progress[index] == Progress::Done),
            Place::Variable(index) => Cell::new(place, self.variables[index]),
            Place::Note(index) => Cell::new(place, self.notes.part(index)),
        })
    }

    /// Puts back what [`World::cell`] gave.
    pub fn put(&mut self, place: Place, cell: Option<&Cell>) {
        match (place, cell) {
            (Place::Model(place), _) => self.model.put(place, cell.map(Cell::value)),
            (Place::Progress(index), Some(cell)) => self.progress[index] = *cell.value(),
            (Place::Variable(index), Some(cell)) => self.variables[index] = *cell.value(),
            (Place::Note(index), Some(cell)) => self.notes.set_part(index, cell.value()),
            (Place::Finish(_), _) | (_, None) => {}
        }
    }
}
