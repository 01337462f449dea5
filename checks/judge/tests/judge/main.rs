//! The trace format and the judge.

mod agreement;
mod ambiguity;
mod borderline;
mod faulty_operations;
mod faulty_traces;
mod format;
mod inference;
mod matching;
mod oracle;
mod programs;
mod ranks;
mod restage;
mod shorthand;
