//! The bodies of the targets in `fuzz/`, kept here so that `cargo test` runs them too.
//!
//! Each target has an input type. Its `check` panics on a finding, and its `Debug` form, which
//! `cargo fuzz` prints after a crash, is the scenario. `docs/fuzzing.md` is the manual.
//!
//! ```
//! use tenure_fuzz_targets::{ParserInput, decode};
//!
//! decode::<ParserInput>(b"opencl 1.1\nclRetainContext(NULL)").unwrap().check();
//! ```

#![forbid(unsafe_code)]

mod damage;
mod driver;
mod judge;
mod model;
mod operations;
mod parser;
mod reference;
mod run;

pub use damage::Damage;
pub use driver::{DriverInput, Harness};
pub use judge::JudgeInput;
pub use model::ModelInput;
pub use parser::ParserInput;
pub use reference::ReferenceInput;

/// What the bytes make, or None if they make nothing.
pub fn decode<T: for<'a> arbitrary::Arbitrary<'a>>(bytes: &[u8]) -> Option<T> {
    T::arbitrary_take_rest(arbitrary::Unstructured::new(bytes)).ok()
}

fn rest<'a>(bytes: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<&'a [u8]> {
    bytes.bytes(bytes.len())
}

/// Writes text so that a scenario can carry it.
fn write_comment(f: &mut std::fmt::Formatter, text: &str) -> std::fmt::Result {
    text.lines().try_for_each(|line| writeln!(f, "# {line}"))
}
