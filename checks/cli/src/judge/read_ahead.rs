//! Parses a trace on one thread while another judges it.

use crate::traces::malformed;
use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::mpsc::{channel, sync_channel};
use tenure_judge::{Judge, Note, Reader, Record, TraceError};
use tenure_model::Api;

/// A batch ends once it has this much of the trace, so long lines cannot fill the memory.
const BATCH_BYTES: usize = 64 << 10;
const BATCHES_AHEAD: usize = 4;
/// How far the judge of a libfabric trace sees ahead.
const BATCHES_FORESEEN: usize = 32;

type Entry = Result<(usize, Record), TraceError>;
type Batch = Vec<Entry>;

/// Feeds the judge each record, and counts them. A source that may stall, such as a pipe, is not read
/// ahead, so that a mistake in it is reported as soon as it comes. A libfabric program's trace has to
/// be, wherever it comes from.
pub fn feed(
    mut reader: Reader<impl BufRead + Send>,
    may_stall: bool,
    judge: &mut Judge,
) -> Result<usize, TraceError> {
    let header = reader.header();
    let (is_fabric, mut records) = (header.version.api() == Api::Fabric, 0);
    let mut foresees = is_fabric;
    if may_stall && !(is_fabric && header.program.is_some()) {
        // Until a job begins, if one does.
        foresees = loop {
            let Some(entry) = reader.next() else { return Ok(records) };
            records += take(judge, std::slice::from_ref(&entry))?;
            if begins_job(&entry) {
                break true;
            }
        };
    }
    Ok(records + read_ahead(reader, judge, foresees)?)
}

fn begins_job(entry: &Entry) -> bool {
    matches!(entry, Ok((_, Record::Note(Note::Job { .. }))))
}

fn take(judge: &mut Judge, batch: &[Entry]) -> Result<usize, TraceError> {
    for entry in batch {
        let (line, record) = entry.as_ref().map_err(TraceError::clone)?;
        judge.feed(*line, record).map_err(|message| malformed(*line, message))?;
    }
    Ok(batch.len())
}

fn read_ahead(
    mut reader: Reader<impl BufRead + Send>,
    judge: &mut Judge,
    mut foresees: bool,
) -> Result<usize, TraceError> {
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
        let (mut window, mut records) = (VecDeque::new(), 0);
        for batch in filled {
            batch.iter().flatten().for_each(|(_, record)| judge.foresee(record));
            foresees = foresees || batch.iter().any(begins_job);
            let batches_foreseen = if foresees { BATCHES_FORESEEN } else { 0 };
            window.push_back(batch);
            for due in window.drain(..window.len().saturating_sub(batches_foreseen)) {
                records += take(judge, &due)?;
                // The other thread may have ended.
                let _ = spent.send(due);
            }
        }
        window.iter().try_fold(records, |records, batch| Ok(records + take(judge, batch)?))
    })
}
