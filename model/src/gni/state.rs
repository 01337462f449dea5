//! What the model remembers of the GNI provider, and plain questions about it. No rule lives here.

use super::slot::{Bytes, Slot};
use crate::core::datagram::matching::Mailbox;
use crate::core::store::{Group, Member, Table};
use crate::{Id, Rule, State};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gni {
    pub nics: Table<Id, Nic>,
    /// The slots that the application holds.
    pub datagrams: Table<Id, Datagram>,
    /// For each NIC and pool, the free slots that have been used, the last freed last. The rest are
    /// blank.
    pub used_slots: Table<Id, [Vec<Slot>; 2]>,
    /// Who may run callbacks: a progress thread under its NIC's id, and a call under its own.
    pub reapers: Table<Id, Reaper>,
    // An operation is in one of the next three tables until its callback begins.
    pub posts: Table<Id, Post>,
    pub transfers: Table<Id, Transfer>,
    pub unpacks: Table<Id, Unpacked>,
    /// Operations that ended with no callback, each with the rule that forbids a late one.
    pub silenced: Table<Id, Rule>,
    /// What was still allocated when its NIC was freed, by that NIC and the first datagram.
    pub abandoned: Table<(Id, Id), Leak>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Nic {
    pub node: i32,
    /// Its cdm_id, unless the provider made one up.
    pub service: Option<i32>,
    pub is_manual: bool,
    pub layer: Option<Layer>,
    pub mailbox: Mailbox,
    pub manager: Manager,
}

/// Who posts a NIC's datagrams: the application, or the provider's connection manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layer {
    Raw,
    Managed,
}

/// A NIC's connection manager.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Manager {
    pub is_enabled: bool,
    /// The wildcards that it keeps posted.
    pub wildcards: usize,
    /// The messages that have been sent to it, counted up to the size of the wildcard pool.
    pub messages: usize,
    /// The other NICs that it has had traffic with, in either direction.
    pub peers: BTreeSet<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pool {
    Bound,
    Wildcard,
}

impl Pool {
    pub fn size(self) -> usize {
        if self == Pool::Bound { 128 } else { 4 }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Pool::Bound { "bound" } else { "wildcard" })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Datagram {
    pub nic: Id,
    pub pool: Pool,
    pub slot: Slot,
    /// Its callback began only after the call that frees its NIC had.
    pub was_posted_at_teardown: bool,
}

/// The datagrams of one pool that were never freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Leak {
    pub nic: Id,
    pub pool: Pool,
    pub first: Id,
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Post {
    pub nic: Id,
    pub datagram: Id,
    /// A bound post's target, or the NIC whose request a wildcard took.
    pub peer: Option<Id>,
    pub phase: Phase,
    pub reaped_by: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// It waits for a partner, with its IN buffer as that stood at the post.
    Offering(Bytes),
    Paired {
        partner: Id,
        received: Bytes,
        /// The partner has been cancelled, and word of that is on its way.
        partner_cancelled: bool,
    },
    Failed(Failure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    TimedOut,
    Terminated,
}

impl Post {
    pub fn is_unmatched(&self) -> bool {
        matches!(self.phase, Phase::Offering(_))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.phase, Phase::Failed(_))
    }

    /// Whether the kernel is done with it and still has it.
    pub fn is_reapable(&self) -> bool {
        !self.is_unmatched() && self.reaped_by.is_none()
    }
}

/// A send or a connect, whose datagrams the connection manager handles out of sight.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub from: Id,
    pub to: Id,
    pub purpose: Purpose,
    /// The rule to blame if it is due and never completes.
    pub owed_by: Rule,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Deliver(Vec<u8>),
    Connect { may_be_answered: bool },
}

impl Transfer {
    /// The NIC that reports its completion, and the one that is reported.
    pub fn ends(&self) -> (Id, Id) {
        match self.purpose {
            Purpose::Deliver(_) => (self.to, self.from),
            Purpose::Connect { .. } => (self.from, self.to),
        }
    }

    pub fn is_connect(&self) -> bool {
        matches!(self.purpose, Purpose::Connect { .. })
    }
}

/// Bytes that an unpack has yet to hand over, with the rules that decide their number and value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unpacked {
    pub bytes: Vec<u8>,
    pub counted_by: Rule,
    pub shaped_by: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reaper {
    pub nic: Id,
    pub task: Task,
    /// The operation whose callback it is running.
    pub calling: Option<Id>,
    /// It has had all that it came for.
    pub is_done: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// The progress thread.
    Serve,
    /// One look, which may find nothing.
    PollOnce,
    /// A blocking poll. It loses the race if another reaper takes what might have woken it.
    Wait { lost_race: bool },
    /// A loop of progress calls, until this operation's callback has begun.
    SpinFor(Id),
}

impl Reaper {
    pub fn new(nic: Id, task: Task) -> Reaper {
        Reaper { nic, task, calling: None, is_done: false }
    }
}

impl Member for Nic {}
impl Member for [Vec<Slot>; 2] {}
impl Member for Unpacked {}
impl Member for Leak {}
impl Member for Rule {}

impl Member for Datagram {
    fn groups(&self) -> impl Iterator<Item = Group> {
        [Group::OfNic(self.nic)].into_iter()
    }
}

impl Member for Transfer {
    fn groups(&self) -> impl Iterator<Item = Group> {
        [self.from, self.to].map(Group::OfNic).into_iter()
    }
}

impl Member for Reaper {
    fn groups(&self) -> impl Iterator<Item = Group> {
        let running = self.calling.map(Group::Running);
        [Group::OfNic(self.nic)].into_iter().chain(running)
    }
}

impl Member for Post {
    fn groups(&self) -> impl Iterator<Item = Group> {
        let holder = self.reaped_by.map_or(Group::OfNic(self.nic), Group::ReapedBy);
        [holder, Group::OfDatagram(self.datagram)].into_iter()
    }
}

impl State {
    pub(crate) fn gni_mut(&mut self) -> &mut Gni {
        Arc::make_mut(&mut self.gni)
    }
}

impl Gni {
    pub fn remembers(&self, id: Id) -> bool {
        let names_it = |post: &Post| {
            post.peer == Some(id)
                || matches!(post.phase, Phase::Paired { partner, .. } if partner == id)
        };
        self.nics.contains(&id)
            || self.datagrams.contains(&id)
            || self.is_awaitable(id)
            || self.posts.values().any(names_it)
            || self.transfers.values().any(|transfer| transfer.from == id || transfer.to == id)
            || self.abandoned.values().any(|leak| leak.nic == id || leak.first == id)
    }

    /// A NIC that a guard has found to be live.
    pub(crate) fn nic_mut(&mut self, id: Id) -> &mut Nic {
        self.nics.get_mut(&id).expect("a guard has found the NIC")
    }

    /// A datagram that a guard has found to be allocated.
    pub(crate) fn datagram_mut(&mut self, id: Id) -> &mut Datagram {
        self.datagrams.get_mut(&id).expect("a guard has found the datagram")
    }

    /// Whether this is an operation whose callback has not begun, and perhaps never will.
    pub fn is_awaitable(&self, id: Id) -> bool {
        self.posts.contains(&id)
            || self.transfers.contains(&id)
            || self.unpacks.contains(&id)
            || self.silenced.contains(&id)
    }

    /// The free slots of a pool.
    pub fn vacancies(&self, nic: Id, pool: Pool) -> usize {
        let held = self.datagrams_of(nic).filter(|(_, datagram)| datagram.pool == pool).count();
        let kept = if pool == Pool::Wildcard { self.nics[&nic].manager.wildcards } else { 0 };
        pool.size() - held - kept
    }

    pub fn datagrams_of(&self, nic: Id) -> impl Iterator<Item = (Id, &Datagram)> {
        self.datagrams.group(Group::OfNic(nic))
    }

    /// The transfers to or from a NIC.
    pub fn transfers_of(&self, nic: Id) -> impl Iterator<Item = (Id, &Transfer)> {
        self.transfers.group(Group::OfNic(nic))
    }

    pub(crate) fn update_transfers_of(&mut self, nic: Id, mut change: impl FnMut(&mut Transfer)) {
        self.transfers.update_group(Group::OfNic(nic), |_, transfer| change(transfer));
    }

    pub(crate) fn update_reapers_of(&mut self, nic: Id, change: impl FnMut(Id, &mut Reaper)) {
        self.reapers.update_group(Group::OfNic(nic), change);
    }

    /// Frees the reaper that was running this operation's callback.
    pub(crate) fn end_callback(&mut self, id: Id) {
        self.reapers.update_group(Group::Running(id), |_, reaper| reaper.calling = None);
    }

    /// Gives these NICs to one layer for good. A freed one is passed over.
    pub(crate) fn commit(&mut self, nics: &[Id], layer: Layer) {
        for &nic in nics {
            self.nics.update(nic, |nic| nic.layer = Some(layer));
        }
    }

    pub fn post_of(&self, datagram: Id) -> Option<(Id, &Post)> {
        self.posts.group(Group::OfDatagram(datagram)).next()
    }

    /// A NIC's posts that are still in the kernel.
    pub fn unreaped(&self, nic: Id) -> impl Iterator<Item = (Id, &Post)> {
        self.posts.group(Group::OfNic(nic))
    }

    /// The post that a reaper has taken from the kernel and has yet to call back.
    pub fn held_by(&self, reaper: Id) -> Option<(Id, &Post)> {
        self.posts.group(Group::ReapedBy(reaper)).next()
    }

    pub fn reapers_of(&self, nic: Id) -> impl Iterator<Item = (Id, Reaper)> {
        self.reapers.group(Group::OfNic(nic)).map(|(id, &reaper)| (id, reaper))
    }

    /// Whether a post's request has been sent, and has neither found a partner nor been dropped.
    pub fn is_requesting(&self, id: Id) -> bool {
        let target = self.posts.get(&id).and_then(|post| self.nics.get(&post.peer?));
        target.is_some_and(|nic| nic.mailbox.offer(id).is_some())
    }

    /// Takes a post, and its request if it has one, out of matching.
    pub(crate) fn unlist(&mut self, id: Id) {
        let Some(&Post { nic, peer, .. }) = self.posts.get(&id) else { return };
        for nic in [nic].into_iter().chain(peer) {
            self.nics.update(nic, |nic| nic.mailbox.remove(id));
        }
    }

    pub(crate) fn set_phase(&mut self, id: Id, phase: Phase) {
        self.unlist(id);
        self.posts.update(id, |post| post.phase = phase);
    }

    /// Ends an operation with no callback. `rule` is the one that a callback would now break.
    pub(crate) fn silence(&mut self, id: Id, rule: Rule) {
        self.unlist(id);
        self.posts.remove(&id);
        self.transfers.remove(&id);
        self.silenced.insert(id, rule);
    }
}
