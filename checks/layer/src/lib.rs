//! The OpenCL loader layer behind `tenure run`. It records calls and callbacks, and knows no rule.
//! On request it also puts [`chaos`] on top of the driver. The same library is libfabric's hook,
//! in [`fabric`].
//!
//! This source is compiled twice: as the shared library that a program loads, and as an ordinary
//! crate. The crate carries the library as [`IMAGE`], and gives the process that reads the records
//! the same [`table`], [`wire`] format and [`shared`] memory. These three are an agreement between
//! two halves of one build, and may change in any release.
//!
//! ```
//! // A loader takes it from any file that `OPENCL_LAYERS` names.
//! let image = tenure_layer::IMAGE;
//! assert!(image.is_empty() || image.starts_with(b"\x7fELF"));
//! ```

// Everything here is on the foreign-function boundary.
#![allow(unsafe_code)]

#[doc(hidden)]
pub mod breakpoint;
mod callbacks;
mod capture;
mod census;
#[doc(hidden)]
pub mod chaos;
mod current_test;
mod error_callbacks;
mod extensions;
#[doc(hidden)]
pub mod fabric;
mod geometry;
mod intercept;
mod lending;
mod loader;
mod loans;
mod modules;
mod native;
mod peek;
#[doc(hidden)]
pub mod python;
mod queries;
mod registrations;
#[doc(hidden)]
pub mod ring;
mod sampling;
mod session;
#[doc(hidden)]
pub mod shared;
mod stacks;
mod sys;
#[doc(hidden)]
pub mod table;
mod thread;
mod unwind;
#[doc(hidden)]
pub mod wire;
#[doc(hidden)]
pub mod witness;

/// The shared library. It is empty on a target that the layer does not support.
#[cfg(not(shared_library))]
pub static IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));
