//! Rules.

use crate::datagram::{Due, Protocol};
use crate::machine::Machine;
use crate::*;

pub(crate) struct Libfabric;

impl Protocol for Libfabric {
    fn perform(&self, _: &mut Machine, _: &Call) -> Option<Due> {
        None
    }
    fn advance(&self, _: &mut Machine, _: &Step) {}
    fn complete(&self, _: &mut Machine, _: Thread, _: Id, _: &Completion) {}
    fn owe(&self, _: &Machine, _: &mut Vec<Duty>) {}
    fn explain_deadlock(&self, _: &mut Machine, _: &[Id]) {}
    fn progress(&self, _: &State, _: &Semantics) -> Vec<Step> {
        Vec::new()
    }
    fn completions(&self, _: &State, _: &Semantics) -> Vec<Step> {
        Vec::new()
    }
}
