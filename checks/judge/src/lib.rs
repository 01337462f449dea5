//! The trace format, and the judge of traces. `docs/trace-format.md` describes the format.
//!
//! A [`Reader`] streams [`Record`]s out of a trace, and a [`Judge`] checks them against the model.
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

mod finding;
pub mod inference;
mod judge;
mod restage;
mod sites;
mod trace;

pub use finding::{Finding, History, Judgement, Related, Test, Unchecked, Waiting};
pub use judge::{Comparison, Held, Judge, Returned, compare_judges};
pub use restage::{Restaged, Turn, listing, restage};
pub use sites::{Frame, outline, site_depth};
pub use trace::note::{Note, THREADS_PER_PROCESS, ThreadStack};
pub use trace::reader::{MAX_LINE_BYTES, Reader, TraceError};
pub use trace::record::{End, Header, Record};
