//! What a scenario needs of a real driver.

use crate::kernels::Kernels;
use crate::layout::Layout;
use crate::origins::{implied_device, maker, maker_of};
use std::collections::BTreeSet;
use tenure_api::c::Role;
use tenure_api::{Call, Effect, Function, Kind, Operation, Param, Version};
use tenure_scenario::{Operand, Scenario, Site};

/// The most memory that a run may need for its buffers and transfers.
pub const MAX_FOOTPRINT: usize = 2 << 30;

/// Something that an OpenCL driver need not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Compiler,
    Images,
    Svm,
    SubDevices,
    OutOfOrder,
    NativeKernels,
}

impl Feature {
    pub fn name(self) -> &'static str {
        match self {
            Feature::Compiler => "a compiler",
            Feature::Images => "images",
            Feature::Svm => "SVM",
            Feature::SubDevices => "sub-devices",
            Feature::OutOfOrder => "out-of-order queues",
            Feature::NativeKernels => "native kernels",
        }
    }

    pub fn needed_by(call: &Call<Operand>) -> impl Iterator<Item = Feature> {
        let makes = |kind| call.function.makes() == Some(kind);
        let takes = |kind| call.signature().is_some_and(|kinds| kinds.contains(&kind));
        let uses_images = [Kind::Image, Kind::Sampler].into_iter().any(|k| makes(k) || takes(k))
            || call.get(Param::Image).is_some();
        let uses_svm = makes(Kind::Svm)
            || call
                .args()
                .any(|(param, _)| matches!(param, Param::Svm | Param::Pointers | Param::Regions));
        let builds =
            call.function.operation() == Operation::Build || call.function.has(Effect::Links);
        [
            (builds, Feature::Compiler),
            (uses_images, Feature::Images),
            (uses_svm, Feature::Svm),
            (makes(Kind::SubDevice), Feature::SubDevices),
            (call.flag(Param::OutOfOrder), Feature::OutOfOrder),
            (
                call.function.roles().any(|role| role == Role::NativeFunction),
                Feature::NativeKernels,
            ),
        ]
        .into_iter()
        .filter_map(|(is_needed, feature)| is_needed.then_some(feature))
    }
}

/// Why no real OpenCL driver can run the scenario with legal values for what it leaves out.
pub fn cannot_stage(scenario: &Scenario) -> Option<&'static str> {
    let mut released = BTreeSet::new();
    for site @ Site { call, .. } in &scenario.sites {
        if call.get(Param::Fail).is_some() {
            return Some("a real driver cannot be made to fail a call");
        } else if call.flag(Param::Abort) {
            return Some("a real driver cannot be made to abort a command");
        } else if let Some(problem) = crate::bytes::misfit(scenario, call) {
            return Some(problem);
        } else if links_one_program_twice(scenario, call) {
            return Some("a real driver cannot link a program with itself");
        } else if call.function == Function::ReleaseDevice {
            let is_part =
                |&maker: &usize| scenario.sites[maker].call.function == Function::CreateSubDevices;
            released.extend(maker(scenario, site, Param::Device).filter(is_part));
        } else if implied_device(scenario, site).is_some_and(|device| released.contains(&device)) {
            return Some("a call would have to name a released sub-device");
        }
    }
    if Layout::of(scenario).footprint(scenario) > MAX_FOOTPRINT {
        return Some("needs too much memory");
    }
    Kernels::of(scenario).err()
}

fn links_one_program_twice(scenario: &Scenario, call: &Call<Operand>) -> bool {
    let mut inputs = BTreeSet::new();
    let operands = call.handles(Param::Programs).iter();
    let mut makers = operands.filter_map(|&operand| maker_of(scenario, operand));
    call.function.has(Effect::Links) && !makers.all(|maker| inputs.insert(maker))
}

/// Whether this `fi_endpoint` asks for `FI_DIRECTED_RECV`.
pub fn is_directed<H>(call: &Call<H>, version: Version) -> bool {
    call.choice(Param::Directed).map_or(version == Version::Rdm, |choice| choice == "true")
}

pub fn is_automatic<H>(call: &Call<H>) -> bool {
    call.choice(Param::Progress) == Some("FI_PROGRESS_AUTO")
}
