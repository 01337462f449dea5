//! Sends one run's trace to the parent.

use super::pacing::Pacing;
use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, MutexGuard};
use tenure_judge::{End, Header, Record, Turn};
use tenure_runner::Recorder;

pub(super) struct Pipe {
    /// None once the run is over, so that a late callback cannot get into the next one's trace.
    out: Mutex<Option<File>>,
    pacing: Pacing,
}

impl Pipe {
    pub fn new(out: File, pacing: Pacing) -> Pipe {
        Pipe { out: Mutex::new(Some(out)), pacing }
    }

    pub fn begin(&self, header: &Header) {
        send(self.out().as_ref(), header.to_line());
    }

    pub fn close(&self) {
        let end = Record::End { how: End::Finished, waited_ms: None, detail: None };
        send(self.out().take().as_ref(), end.to_line());
    }

    fn out(&self) -> MutexGuard<'_, Option<File>> {
        self.out.lock().expect("no thread unwinds")
    }
}

/// One unbuffered write, so that a crash loses nothing that came before it.
fn send(out: Option<&File>, line: String) {
    if let Some(mut out) = out {
        out.write_all((line + "\n").as_bytes()).expect("the parent reads the trace");
    }
}

impl Recorder for Pipe {
    fn write(&self, record: Record) {
        send(self.out().as_ref(), record.to_line());
    }

    fn pace(&self, turn: Turn, take: &mut dyn FnMut()) {
        self.pacing.take(turn, take);
    }

    fn is_closed(&self) -> bool {
        self.out().is_none()
    }
}
