//! Parses a trace on one thread while another judges it.

use crate::traces::malformed;
use std::io::BufRead;
use std::sync::mpsc::{channel, sync_channel};
use tenure_judge::{Reader, Record, TraceError};

/// A batch ends once it has this much of the trace, so long lines cannot fill the memory.
const BATCH_BYTES: usize = 64 << 10;
const BATCHES_AHEAD: usize = 4;

type Entry = Result<(usize, Record), TraceError>;
type Batch = Vec<Entry>;

/// Gives `take` each record with its line, and counts them. A source that may stall, such as a pipe,
/// is not read ahead, so that a mistake in it is reported as soon as it comes.
pub fn feed(
    reader: Reader<impl BufRead + Send>,
    may_stall: bool,
    mut take: impl FnMut(usize, &Record) -> Result<(), String>,
) -> Result<usize, TraceError> {
    let mut records = 0;
    let mut judge = |entry: &Entry| {
        let (line, record) = entry.as_ref().map_err(TraceError::clone)?;
        records += 1;
        take(*line, record).map_err(|message| malformed(*line, message))
    };
    if may_stall {
        reader.into_iter().try_for_each(|entry| judge(&entry))?;
    } else {
        read_ahead(reader, judge)?;
    }
    Ok(records)
}

fn read_ahead(
    mut reader: Reader<impl BufRead + Send>,
    mut judge: impl FnMut(&Entry) -> Result<(), TraceError>,
) -> Result<(), TraceError> {
    let (full, filled) = sync_channel::<Batch>(BATCHES_AHEAD);
    // Batches go back, because memory is freed fastest by the thread that has allocated it.
    let (spent, used) = channel::<Batch>();
    let read = move || {
        loop {
            let (mut batch, mut bytes) = (used.try_recv().unwrap_or_default(), 0);
            batch.clear();
            while bytes < BATCH_BYTES
                && let Some(record) = reader.next()
            {
                batch.push(record);
                bytes += reader.line_bytes();
            }
            if batch.is_empty() || full.send(batch).is_err() {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(read);
        filled.into_iter().try_for_each(|batch| {
            batch.iter().try_for_each(&mut judge)?;
            // The other thread may have ended.
            let _ = spent.send(batch);
            Ok(())
        })
    })
}
