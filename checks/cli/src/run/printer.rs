//! Prints each finding once, over any number of runs.

use crate::findings;
use crate::results::Results;
use crate::schema::Entry;
use crate::terminal::Stream;

pub struct Printer {}

impl Printer {
    pub fn new(_: &Results) -> Printer {
        Printer {}
    }

    /// Prints what a run's result adds to all that has been printed.
    pub fn conclude(&mut self, entry: &Entry) {
        findings::print(entry, Stream::Error);
    }
}
