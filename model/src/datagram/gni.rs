//! State.

use crate::Id;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gni {}

impl Gni {
    pub fn remembers(&self, _: Id) -> bool {
        false
    }
}
