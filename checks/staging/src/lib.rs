//! Fills in what a scenario leaves out: sizes, offsets, flags and the source of its kernels.
//!
//! [`Staged::lower`] turns a call into the arguments of its C function, by the roles in the
//! function's row. A replay evaluates them and an export prints them, so both make the same call.
//!
//! ```
//! use tenure_scenario::Operand;
//! use tenure_staging::{Expr, Staged};
//!
//! let scenario = tenure_scenario::parse("opencl 1.1\nclWaitForEvents([])").unwrap();
//! let lowered = Staged::new(&scenario)?.lower(&scenario, 0, &|operand| operand == Operand::Null);
//! assert_eq!(lowered.args, [Expr::Number(0), Expr::Null]);
//! # Ok::<(), &str>(())
//! ```

#![forbid(unsafe_code)]

mod bytes;
mod expr;
pub mod kernels;
mod layout;
mod lower;
mod needs;
mod origins;

pub use expr::{Expr, Field, Lowered, Output, Trampoline, c_type};
pub use layout::Layout;
pub use lower::Staged;
pub use needs::{Feature, MAX_FOOTPRINT, cannot_stage, is_automatic, is_directed};
pub use origins::{compute_units, maker};
