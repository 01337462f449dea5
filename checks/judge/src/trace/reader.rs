//! Reads a trace a line at a time.

use super::fields::{Fault, Fields};
use crate::{Header, Record};
use serde_json::Value as Json;
use std::fmt;
use std::io::{BufRead, Read};
use tenure_model::Version;

/// The longest line that a trace may have.
pub const MAX_LINE_BYTES: usize = 1 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A mistake in a trace. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceError {
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: Option<String>,
}

impl fmt::Display for TraceError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for TraceError {}

/// An iterator over a trace's records, each with its line number. It stops after an error.
///
/// A last line that breaks off, as a crash may leave it, ends the trace without an error.
pub struct Reader<R> {
    source: R,
    header: Header,
    bytes: Vec<u8>,
    line: usize,
    stopped: bool,
}

impl<R: BufRead> Reader<R> {
    /// Reads the header.
    pub fn new(source: R) -> Result<Self, TraceError> {
        let header = Header::new(Version::V1_1);
        let mut reader = Reader { source, header, bytes: Vec::new(), line: 0, stopped: false };
        let Some(header) = reader.read(|fields| fields.header())? else {
            let message = "the trace has no complete header".to_owned();
            return Err(TraceError { line: 1, column: 1, message, help: None });
        };
        Ok(Reader { header, ..reader })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The length of the line that was last read.
    pub fn line_bytes(&self) -> usize {
        self.bytes.len()
    }

    fn read<T>(
        &mut self,
        decode: impl Fn(Fields) -> Result<T, Fault>,
    ) -> Result<Option<T>, TraceError> {
        if !self.next_line()? {
            return Ok(None);
        }
        match serde_json::from_slice(self.bytes.trim_ascii_end()) {
            Ok(Json::Object(fields)) => decode(Fields(&fields)).map(Some).map_err(|fault| {
                let offset = fault.key.and_then(|key| offset_of_key(&self.bytes, &key));
                TraceError { help: fault.help, ..self.error(offset.unwrap_or(0), fault.message) }
            }),
            Ok(_) => Err(self.error(0, "each line of a trace must be a JSON object".to_owned())),
            Err(error) if error.is_eof() && !self.bytes.ends_with(b"\n") => Ok(None),
            Err(error) => {
                // serde_json appends its own position, in which the line is always 1.
                let text = error.to_string();
                let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
                let cause = cause.replace("EOF", "the line ends");
                Err(self.error(error.column().saturating_sub(1), format!("invalid JSON: {cause}")))
            }
        }
    }

    /// Loads the next line that is not blank, if there is one.
    fn next_line(&mut self) -> Result<bool, TraceError> {
        loop {
            self.bytes.clear();
            self.line += 1;
            let mut limited = (&mut self.source).take(MAX_LINE_BYTES as u64 + 1);
            match limited.read_until(b'\n', &mut self.bytes) {
                Ok(0) => return Ok(false),
                Ok(length) if length > MAX_LINE_BYTES => {
                    let message = format!("the line is longer than {MAX_LINE_BYTES} bytes");
                    return Err(self.error(0, message));
                }
                Ok(_) => {}
                Err(error) => return Err(self.error(0, format!("cannot read the trace: {error}"))),
            }
            if self.line == 1 && self.bytes.starts_with(BYTE_ORDER_MARK) {
                self.bytes.drain(..BYTE_ORDER_MARK.len());
            }
            if !self.bytes.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }

    fn error(&self, offset: usize, message: String) -> TraceError {
        let before = String::from_utf8_lossy(&self.bytes[..offset.min(self.bytes.len())]);
        TraceError { line: self.line, column: before.chars().count() + 1, message, help: None }
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<(usize, Record), TraceError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.stopped {
            return None;
        }
        let of_program = self.header.program.is_some();
        let record = self.read(|fields| fields.record(of_program)).transpose();
        self.stopped = !matches!(record, Some(Ok(_)));
        Some(record?.map(|record| (self.line, record)))
    }
}

/// Where a field's name stands. The parsed JSON keeps no positions, so this searches the text.
fn offset_of_key(line: &[u8], key: &str) -> Option<usize> {
    let quoted = Json::from(key).to_string();
    let line = std::str::from_utf8(line).ok()?;
    let is_key = |&offset: &usize| line[offset + quoted.len()..].trim_start().starts_with(':');
    line.match_indices(&quoted).map(|(offset, _)| offset).find(is_key)
}
