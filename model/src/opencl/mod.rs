//! OpenCL.

mod choices;
pub mod object;
pub mod rules;
