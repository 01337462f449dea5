//! Parses a trace on one thread while another judges it.

use crate::traces::malformed;
use std::io::BufRead;
use std::sync::mpsc::{channel, sync_channel};
use tenure_judge::{Reader, Record, TraceError};

/// A batch ends once it has this much of the trace, so long lines cannot fill the memory.
const BATCH_BYTES: usize = 64 << 10;
const BATCHES_AHEAD: usize = 4;

type Batch = Vec<Result<(usize, Record), TraceError>>;

/// Gives `take` each record with its line, and counts them.
pub fn feed(
    mut reader: Reader<impl BufRead + Send + 'static>,
    mut take: impl FnMut(usize, &Record) -> Result<(), String>,
) -> Result<usize, TraceError> {
    let (full, filled) = sync_channel::<Batch>(BATCHES_AHEAD);
    // Batches go back, because memory is freed fastest by the thread that has allocated it.
    let (spent, used) = channel::<Batch>();
    let reading = std::thread::spawn(move || {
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
    });

    let mut records = 0;
    for batch in filled {
        // After a mistake the other thread is not joined, since it may be waiting on a pipe.
        for record in &batch {
            let (line, record) = record.as_ref().map_err(TraceError::clone)?;
            take(*line, record).map_err(|message| malformed(*line, message))?;
        }
        records += batch.len();
        let _ = spent.send(batch);
    }
    reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    Ok(records)
}
