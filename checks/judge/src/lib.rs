//! The trace format, and the judge of traces. `docs/trace-format.md` describes the format.
//!
//! A [`Reader`] streams [`Record`]s out of a trace, and a [`Judge`] checks them against the model.
//! A [`ProgramJudge`] does the same for the recording of a real program.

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

pub use finding::{Finding, Judgement, Waiting};
pub use judge::{Comparison, Judge, compare_judges};
pub use note::{Frame, Note};
pub use program::{ProgramJudge, Returned};
pub use reader::{MAX_LINE_BYTES, Reader, TraceError};
pub use record::{End, Header, Record};
pub use restage::{Restaged, Turn, listing, restage};
pub use schedule::schedule;
