//! Virtual circuits. Each side sends the other exactly one set-up datagram, and is connected once
//! it has both sent its own and received the peer's.
//!
//! That is a request and its reply or, if the two connect at once, two requests.

use super::decisions::Decisions;
use super::kernel::PortId;
use super::messages::Tag;
use super::nic::NicState;
use super::operations::Operation;
use super::{Answer, GniReference};
use crate::{Primitives, RawHandle, Returned};
use std::collections::BTreeMap;
use tenure_api::Code;

#[derive(Default)]
pub struct Circuits {
    by_peer: BTreeMap<PortId, Circuit>,
    /// The set-up datagrams that the kernel has not taken yet, oldest first.
    backlog: Vec<(PortId, SetUp)>,
}

#[derive(Clone, Copy)]
enum SetUp {
    Request,
    Reply,
}

#[derive(Default)]
struct Circuit {
    has_sent: bool,
    is_connected: bool,
    /// The calls that wait for it to be connected.
    waiting: Vec<Operation>,
}

impl NicState {
    fn circuit(&mut self, peer: PortId) -> &mut Circuit {
        self.circuits.by_peer.entry(peer).or_default()
    }

    fn establish(&mut self, peer: PortId) {
        let circuit = self.circuit(peer);
        circuit.is_connected = true;
        let waiting = std::mem::take(&mut circuit.waiting);
        self.due.extend(waiting.into_iter().map(|waiter| waiter.ending(Code::SUCCESS, Some(peer))));
    }
}

impl<P: Primitives, D: Decisions> GniReference<P, D> {
    /// Only queues the work, as the provider does.
    pub(super) fn connect(&self, nic: RawHandle, peer: PortId, operation: Operation) -> Answer {
        let nic = self.nic(nic)?;
        let mut state = nic.lock()?;
        state.circuit(peer).waiting.push(operation);
        if peer == nic.port || state.circuit(peer).is_connected {
            state.establish(peer);
        } else {
            state.circuits.backlog.push((peer, SetUp::Request));
        }
        self.announce_work(nic.port);
        Ok(Returned::SUCCESS)
    }

    pub(super) fn take_request(&self, state: &mut NicState, peer: PortId) {
        if !state.circuit(peer).has_sent {
            state.circuits.backlog.push((peer, SetUp::Reply));
        } else if self.decisions.crossed_request_connects() {
            state.establish(peer);
        }
    }

    /// A reply that follows a request is the peer's second set-up datagram.
    pub(super) fn take_reply(&self, state: &mut NicState, peer: PortId) -> Result<(), Code> {
        if state.circuit(peer).is_connected {
            return Err(-Code::FI_EINVAL);
        }
        state.establish(peer);
        Ok(())
    }

    /// Tries each datagram of the backlog once. One that is refused holds up no other.
    pub(super) fn retry_backlog(&self, port: PortId, state: &mut NicState) {
        for (peer, set_up) in std::mem::take(&mut state.circuits.backlog) {
            let has_sent = state.circuit(peer).has_sent;
            let (tag, is_needed) = match set_up {
                SetUp::Request => (Tag::Request, !has_sent),
                SetUp::Reply => (Tag::Reply, self.decisions.needs_reply(has_sent)),
            };
            if is_needed && self.transmit(port, state, peer, tag, None).is_err() {
                state.circuits.backlog.push((peer, set_up));
                continue;
            }
            state.circuit(peer).has_sent = true;
            if let SetUp::Reply = set_up {
                state.establish(peer);
            }
        }
    }
}
