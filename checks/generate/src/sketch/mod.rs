//! Sketches: the smallest scenarios that reach one given [`Situation`].
//!
//! The random generator stays legal by a discipline of ownership, which rules out much that is
//! legal, such as a callback that drops the reference with which `main` is setting its event. A
//! sketch keeps no discipline. It is small enough to be searched whole, and the caller does that.

mod acts;
mod callbacks;
mod fabric;
mod objects;
mod opencl;

use crate::Situation;
use crate::choices::Choices;
use arbitrary::Unstructured;
use tenure_model::{Api, Version};
use tenure_scenario::Scenario;

/// The situations of an API that have sketches.
pub fn situations(api: Api) -> Vec<Situation> {
    match api {
        Api::OpenCl => opencl::situations(),
        Api::Fabric => fabric::situations(),
        _ => Vec::new(),
    }
}

/// A scenario for one of the [`situations`], unless the version lacks a function for it.
///
/// `bytes` choose among its variants. With none it is the plainest, which is legal under every
/// reading. Another may not be.
pub fn sketch(situation: Situation, version: Version, bytes: &[u8]) -> Option<Scenario> {
    let mut bytes = Unstructured::new(bytes);
    let choices = Choices(&mut bytes);
    let lines = match version.api() {
        Api::Fabric => fabric::write(situation, version, choices)?,
        _ => objects::Sketch::new(version, choices).write(situation)?,
    };
    tenure_scenario::parse(&format!("{} {version}\n{}", version.api(), lines.join("\n"))).ok()
}
