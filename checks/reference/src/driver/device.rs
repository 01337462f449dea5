//! The layer that would talk to hardware. Here the devices compute nothing.

use super::object::{Object, Ref};
use crate::{Assertion, Primitives};
use tenure_api::{Code, Stage};

/// What one device keeps for one object.
pub struct Resource;

pub fn set_up<P: Primitives>(device: &Object<P>, failure: Option<Code>) -> Result<Resource, Code> {
    device.touch();
    failure.map_or(Ok(Resource), Err)
}

pub fn release<P: Primitives>(device: &Object<P>, resource: Option<Resource>) {
    device.touch();
    Assertion::DeviceWasSetUp.check(resource.is_some());
}

/// Runs a command, and gives its final status.
pub fn execute<P: Primitives>(uses: &[Ref<P>], aborts: bool) -> i32 {
    for object in uses {
        object.touch();
        object.parent.iter().for_each(|parent| parent.touch());
    }
    if aborts { Code::OUT_OF_RESOURCES.0 } else { Stage::Complete.number() }
}
