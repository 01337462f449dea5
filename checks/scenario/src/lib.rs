//! The scenario language: small programs in the API's own words, with claims about their runs.
//!
//! [`parse`] turns text into a [`Scenario`], whose `Display` turns it back. [`outcome`] reduces a
//! run to what the claims name. `docs/scenario-language.md` is the language's manual.
//!
//! ```
//! let text = "opencl 1.2\nctx = clCreateContext()\nclReleaseContext(ctx)\nnever leak\n";
//! let scenario = tenure_scenario::parse(text).unwrap();
//! assert_eq!(scenario.sites[1].text, "clReleaseContext(ctx)");
//!
//! let mistakes = tenure_scenario::parse(&text.replace("(ctx)", "(cxt)")).unwrap_err();
//! assert_eq!(mistakes[0].help.as_deref(), Some("did you mean `ctx`?"));
//! ```

#![forbid(unsafe_code)]

mod claim;
mod diagnostic;
mod inferred;
pub mod limits;
mod operation;
pub mod outcome;
mod print;
mod read;
mod scenario;
mod signature;

pub use claim::{Claim, Conjunct, Expected, Fact, Host, Quantifier, Subject};
pub use diagnostic::{Diagnostic, suggest};
pub use print::{quote, value_text};
pub use read::{parse, parse_observation};
pub use scenario::{Action, Operand, Role, Routine, Scenario, Site, Statement, Variable};
