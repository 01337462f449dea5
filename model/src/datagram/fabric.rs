//! State.

use crate::Id;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fabric {}

impl Fabric {
    pub fn remembers(&self, _: Id) -> bool {
        false
    }
}
