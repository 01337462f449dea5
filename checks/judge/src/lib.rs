//! The trace format, and the judge of traces. `docs/trace-format.md` describes the format.
//!
//! A [`Reader`] streams [`Record`]s out of a trace, and a [`Judge`] checks them against the model.
//! A [`ProgramJudge`] does the same for the recording of a real program.
//!
//! ```
//! use tenure_judge::{Judge, Reader};
//!
//! let trace = r#"{"tenure_trace":1,"api":"opencl","version":"3.0"}
//!     {"thread":1,"call":"clRetainContext","args":{"context":null}}
//!     {"thread":1,"return":0}
//!     {"end":"finished"}"#;
//! let reader = Reader::new(trace.as_bytes())?;
//! let mut judge = Judge::new(reader.header().semantics());
//! for record in reader {
//!     let (line, record) = record?;
//!     judge.feed(line, &record)?;
//! }
//! assert_eq!(judge.finish().findings[0].rule.name(), "handle.null-is-refused");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod completion;
mod fields;
mod finding;
mod hex;
mod judge;
mod note;
mod program;
mod reader;
mod record;
mod restage;
mod schedule;

pub use finding::{Finding, Judgement, Unchecked, Waiting};
pub use judge::{Comparison, Judge, compare_judges};
pub use note::{Frame, Note, site_depth};
pub use program::{ProgramJudge, Returned};
pub use reader::{MAX_LINE_BYTES, Reader, TraceError};
pub use record::{End, Header, Record};
pub use restage::{Restaged, Turn, listing, restage};
pub use schedule::schedule;
