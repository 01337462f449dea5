//! The rules that the reference drivers keep, which they cannot name without depending on them.

use tenure_model::{Api, Profile, Semantics, Version};

/// The promises that OpenCL's reference driver keeps beyond the standard.
pub const REFERENCE_PROFILES: &[Profile] = &[Profile::AmdQueueThread, Profile::CheckedHandles];

/// The rules that a reference driver keeps when it runs a scenario that needs `version`.
pub fn reference_semantics(version: Version) -> Semantics {
    match version.api() {
        Api::OpenCl => Semantics::new(tenure_reference::VERSION).with_profiles(REFERENCE_PROFILES),
        Api::Fabric | Api::Gni => Semantics::new(version),
    }
}
