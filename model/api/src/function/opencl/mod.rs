//! OpenCL's rows.

#[macro_use]
mod builds;
#[macro_use]
mod command_buffers;
#[macro_use]
mod contexts;
#[macro_use]
mod devices;
#[macro_use]
mod events;
#[macro_use]
mod host;
#[macro_use]
mod kernels;
#[macro_use]
mod mappings;
#[macro_use]
mod memory;
#[macro_use]
mod programs;
#[macro_use]
mod queues;
#[macro_use]
mod sharing;
#[macro_use]
mod svm;
#[macro_use]
mod tracing;
#[macro_use]
mod transfers;
#[macro_use]
mod usm;
#[macro_use]
mod waits;
