//! Hears which places are read.

use super::{Key, Place};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

/// A log of reads. Its copies share the one log.
#[derive(Clone, Default)]
pub struct Probe(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    reads: Vec<Place>,
    is_muted: bool,
}

impl Probe {
    pub fn note(&self, place: Place) {
        let mut log = self.log();
        if !log.is_muted {
            log.reads.push(place);
        }
    }

    /// The places read since the last call, in order and with repeats.
    pub fn take(&self) -> Vec<Place> {
        std::mem::take(&mut *self.log()).reads
    }

    /// A probe goes deaf when a step proves to be forbidden, since nothing that the step reads
    /// after that can make it allowed. This ends that.
    pub fn resume(&self) {
        self.log().is_muted = false;
    }

    pub(super) fn tap(&self, table: u8) -> Tap {
        Tap(Some(Arc::new((table, self.clone()))))
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().expect("nothing panics while it holds the log")
    }
}

/// A table's line to a probe, if it has one. It is no part of the table's value.
#[derive(Clone, Default)]
pub(crate) struct Tap(Option<Arc<(u8, Probe)>>);

impl Tap {
    #[inline]
    pub(super) fn read(&self, key: impl Into<Key>) {
        if let Some(line) = &self.0 {
            line.1.note(Place { table: line.0, key: key.into() });
        }
    }

    pub(super) fn mute(&self) {
        if let Some(line) = &self.0 {
            line.1.log().is_muted = true;
        }
    }
}

impl PartialEq for Tap {
    fn eq(&self, _: &Tap) -> bool {
        true
    }
}

impl Eq for Tap {}

impl Hash for Tap {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
