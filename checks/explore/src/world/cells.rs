//! A world as cells: the model's, and one for each routine's progress, variable and note.

use super::{Progress, World};
use std::hash::{Hash, Hasher};
use tenure_model::cells::{Cell, Place, Probe};

#[derive(Clone, Copy)]
pub(super) enum Part {
    Progress,
    /// Whether a routine is done, which is all that those who wait for it care about.
    Finish,
    Variable,
    Note,
}

impl Part {
    fn at(place: Place) -> Option<(Part, usize)> {
        let (part, index) = place.as_outside()?;
        Some(([Part::Progress, Part::Finish, Part::Variable, Part::Note][usize::from(part)], index))
    }
}

/// The probe, if there is one, that hears what is read. It is no part of the world's value.
#[derive(Clone, Default)]
pub(super) struct Listener(Option<Probe>);

impl Listener {
    pub fn hear(&self, part: Part, indices: impl IntoIterator<Item = usize>) {
        if let Some(probe) = &self.0 {
            indices.into_iter().for_each(|index| probe.note(Place::outside(part as u8, index)));
        }
    }
}

impl PartialEq for Listener {
    fn eq(&self, _: &Listener) -> bool {
        true
    }
}

impl Eq for Listener {}

impl Hash for Listener {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl World {
    /// Whether all who read the place, other than to write it, wait for its one change.
    pub fn is_latch(place: Place) -> bool {
        matches!(Part::at(place), Some((Part::Finish, _)))
    }

    pub fn attach(&mut self, probe: &Probe) {
        self.model.attach(probe);
        self.listener = Listener(Some(probe.clone()));
    }

    pub fn resume_probe(&self) {
        self.listener.0.iter().for_each(Probe::resume);
    }

    pub fn cell(&mut self, place: Place) -> Option<Cell> {
        match Part::at(place) {
            None => self.model.cell(place),
            Some((Part::Progress, index)) => Some(Cell::new(place, self.progress[index])),
            Some((Part::Finish, index)) => {
                Some(Cell::new(place, self.progress[index] == Progress::Done))
            }
            Some((Part::Variable, index)) => Some(Cell::new(place, self.variables[index])),
            Some((Part::Note, index)) => Some(Cell::new(place, self.notes.part(index))),
        }
    }

    /// Puts back what [`World::cell`] gave.
    pub fn put(&mut self, place: Place, cell: Option<&Cell>) {
        match Part::at(place).zip(cell) {
            None => self.model.put(place, cell),
            Some(((Part::Progress, index), cell)) => self.progress[index] = cell.value(),
            Some(((Part::Finish, _), _)) => {}
            Some(((Part::Variable, index), cell)) => self.variables[index] = cell.value(),
            Some(((Part::Note, index), cell)) => self.notes.set_part(index, &cell.value()),
        }
    }
}
