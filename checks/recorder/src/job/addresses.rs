//! Joins each `fi_addr_t` to an endpoint, through the name that the endpoint has and a vector is given.

use super::objects::{Detail, Handle};
use super::translator::{OpenCall, Purpose, Thread, Translator};
use foldhash::{HashMap, HashSet};
use tenure_layer::fabric::abi;
use tenure_layer::fabric::wire::{Inserted, Removed};
use tenure_model::{Function, Param};

#[derive(Default)]
pub(super) struct Vector {
    slots: HashMap<u64, Slot>,
    /// How many of them are no recorded endpoint's.
    pub unknown: usize,
    pub has_removed: bool,
    /// The endpoints that the judge knows to be in it.
    judged: HashSet<Handle>,
}

struct Slot {
    name: Box<[u8]>,
    peer: Option<Handle>,
    /// A message has been sent to it while it was no endpoint's.
    has_mail: bool,
}

/// What an address stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Peer {
    Followed(Handle),
    /// It is recorded, but the judge does not know it or no longer does.
    Unfollowed,
    Unrecorded,
}

pub(super) fn text(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// The part of a name that identifies it, and whether it stands for every address of its host.
fn canonical(name: &[u8]) -> (Box<[u8]>, bool) {
    let family = name.first_chunk().map(|&bytes| i32::from(u16::from_ne_bytes(bytes)));
    let (name, host) = match (family, name.len()) {
        // The rest is padding, or a flow label and a scope.
        (Some(libc::AF_INET), 16) => (name[..8].to_vec(), &name[4..8]),
        (Some(libc::AF_INET6), 32) => ([&name[..4], &name[8..24]].concat(), &name[8..24]),
        _ => {
            let length = name.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            (name[..length].to_vec(), name)
        }
    };
    (name.into(), host.iter().all(|&byte| byte == 0))
}

impl Translator {
    /// An endpoint has been enabled under this name, which some vectors may have already.
    pub fn publish(&mut self, handle: Handle, name: &[u8]) {
        let (name, is_vague) = canonical(name);
        if is_vague {
            return self.unfollow(
                handle,
                "it has no name by which to recognise it, or listens on every address",
            );
        }
        self.objects.endpoint(handle).into_iter().for_each(|own| own.name = name.clone());
        if let Some(other) = self.objects.by_name.insert(name.clone(), handle) {
            let why = "two endpoints have one name, as in different network namespaces";
            [handle, other].into_iter().for_each(|endpoint| self.unfollow(endpoint, why));
        }
        for vector in self.objects.select(|object| matches!(object.detail, Detail::Vector(_))) {
            let Some(own) = self.objects.vector(vector) else { continue };
            let (mut is_listed, mut has_mail) = (false, false);
            for slot in own.slots.values_mut().filter(|slot| slot.name == name) {
                let old = slot.peer.replace(handle);
                own.unknown -= usize::from(old.is_none());
                (is_listed, has_mail) = (true, has_mail || slot.has_mail || old.is_some());
            }
            if has_mail {
                self.unfollow(handle, "its name was in use before it was enabled");
            }
            if is_listed {
                self.introduce(0, vector, handle);
            }
        }
    }

    pub fn insert(&mut self, &Inserted { stack, vector, address }: &Inserted, name: &[u8]) {
        let (Some(handle), (name, _)) = (self.object(vector), canonical(name)) else { return };
        let peer = self.objects.by_name.get(&name).copied();
        let Some(own) = self.objects.vector(handle) else { return };
        // A table numbers its addresses in turn.
        let address = if address == abi::NO_ADDRESS { own.slots.len() as u64 } else { address };
        let old = own.slots.insert(address, Slot { name, peer, has_mail: false });
        own.unknown += usize::from(peer.is_none());
        own.unknown -= usize::from(old.as_ref().is_some_and(|old| old.peer.is_none()));
        if old.is_none() && peer.is_some_and(|peer| own.judged.contains(&peer)) {
            for endpoint in self.objects.endpoints(|own| own.vector == Some(handle)) {
                self.unfollow(endpoint, "its address vector has two addresses for one peer");
            }
        }
        peer.into_iter().for_each(|peer| self.introduce(stack, handle, peer));
    }

    fn introduce(&mut self, stack: u64, vector: Handle, peer: Handle) {
        let is_closing = |thread: &Thread| matches!(thread.call, Some(OpenCall { purpose: Purpose::Close(own), .. }) if own == peer || own == vector);
        let is_known = self.objects.is_followed(vector)
            && self.objects.is_followed(peer)
            && !self.threads.values().any(is_closing);
        if !is_known {
            // Its messages to this vector's endpoints would seem to come from a stranger.
            self.unfollow(
                peer,
                "its address was inserted while it was being closed, or where that is not followed",
            );
        } else if self.objects.vector(vector).is_some_and(|own| own.judged.insert(peer)) {
            let args = [(Param::AddressVector, vector), (Param::Endpoint, peer)];
            self.window.call(stack, Function::FiAvInsert, &args, 0);
        }
    }

    /// Most programs remove addresses only once they are done, so nothing is dropped until the
    /// vector is used again.
    pub fn remove(&mut self, removed: &Removed) {
        let vector = self.object(removed.vector).and_then(|handle| self.objects.vector(handle));
        vector.into_iter().for_each(|vector| vector.has_removed = true);
    }

    pub fn vector_of(&mut self, endpoint: Handle) -> Option<&mut Vector> {
        let vector = self.objects.endpoint(endpoint)?.vector?;
        self.objects.vector(vector)
    }

    /// `None` if the endpoint's vector has no such address.
    pub fn peer(&mut self, endpoint: Handle, address: u64, is_sent_to: bool) -> Option<Peer> {
        let vector = self.vector_of(endpoint)?;
        let slot = vector.slots.get_mut(&address)?;
        slot.has_mail |= is_sent_to && slot.peer.is_none();
        let Some(peer) = slot.peer else { return Some(Peer::Unrecorded) };
        let is_judged = vector.judged.contains(&peer);
        // One whose process has left is closed, to the judge too.
        let is_followed = self.objects.get_mut(peer).is_none_or(|object| object.is_followed);
        Some(if is_followed && is_judged { Peer::Followed(peer) } else { Peer::Unfollowed })
    }

    /// The recorded endpoint that has an address, however little the judge knows of it.
    pub fn recipient(&mut self, endpoint: Handle, address: u64) -> Option<Handle> {
        self.vector_of(endpoint)?.slots.get(&address)?.peer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_no_part_of_a_name() {
        let socket = |host: [u8; 4], padding| {
            let family = (libc::AF_INET as u16).to_ne_bytes();
            canonical(&[&family[..], &[0x1f, 0x90], &host, &[padding; 8]].concat())
        };
        assert_eq!(socket([127, 0, 0, 1], 0), socket([127, 0, 0, 1], 0xaa));
        assert_ne!(socket([127, 0, 0, 1], 0), socket([127, 0, 0, 2], 0));
        assert_eq!([[0; 4], [127, 0, 0, 1]].map(|host| socket(host, 0).1), [true, false]);
        assert_eq!(canonical(b"fi_shm://1\0\0\0\0\0\0"), canonical(b"fi_shm://1"));
        assert!(canonical(b"").1);
    }
}
