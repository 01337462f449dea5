//! The connection layer, which posts and reaps for itself once its NIC is enabled.

use super::Draft;
use super::datagrams::WILDCARDS;
use crate::draft::call_on;
use crate::routine::Var;
use tenure_model::Function;

/// The layer keeps one byte of a datagram for itself.
const MAX_MESSAGE: u32 = 127;
/// With this much traffic, a NIC is still far from running out of bound datagrams.
const MAX_TRAFFIC: usize = 32;

impl Draft<'_, '_> {
    pub(super) fn enable(&mut self, nic: Var) {
        // With a single wildcard, the layer has to post it again for each message.
        if !self.nic(nic).is_enabled && self.choices.one_in(3) {
            self.hold_wildcards(nic, WILDCARDS - 1);
        }
        self.call(&call_on(Function::NicEnable, &[nic]));
        self.nic(nic).wildcards_out = WILDCARDS;
        self.nic(nic).is_enabled = true;
    }

    pub(super) fn enable_any(&mut self) -> Option<()> {
        let again = self.choices.one_in(8);
        let nic = self.choose_nic(|draft, nic| again || !draft.world.nics[&nic].is_enabled)?;
        self.enable(nic);
        Some(())
    }

    fn choose_ends(&mut self) -> Option<(Var, Var)> {
        let traffic: usize = self.world.nics.values().map(|nic| nic.aimed_at.len()).sum();
        let nic = self
            .choose_nic(|draft, nic| traffic < MAX_TRAFFIC && draft.world.nics[&nic].is_enabled)?;
        Some((nic, self.choose_peer(nic)?))
    }

    /// Freeing a NIC fails its peers' posts, and under one reading that stops their progress.
    fn will_answer(&self, peer: Var) -> bool {
        self.world.nics[&peer].is_enabled && self.world.nics.values().all(|nic| !nic.is_freed)
    }

    pub(super) fn send(&mut self) -> Option<()> {
        let (nic, peer) = self.choose_ends()?;
        self.send_from(nic, peer);
        if self.choices.one_in(2) {
            let second = self.choose_nic(|draft, nic| draft.world.nics[&nic].is_enabled)?;
            self.send_from(second, peer);
        }
        Some(())
    }

    fn send_from(&mut self, nic: Var, peer: Var) {
        let has_aimed = |from: Var, to| self.world.nics[&from].aimed_at.contains(&to);
        let may_be_refused = nic != peer && (has_aimed(nic, peer) || has_aimed(peer, nic));
        let call = self.with_data(call_on(Function::NicSend, &[nic, peer]));
        let operation = self.make("send", &call);
        self.nic(nic).aimed_at.push(peer);

        let arrives = !may_be_refused && call.length() <= MAX_MESSAGE && self.will_answer(peer);
        if arrives && !self.choices.one_in(3) {
            self.drive_until(peer, operation);
        }
    }

    /// Now and then the peer connects back at the same time.
    pub(super) fn connect(&mut self) -> Option<()> {
        let (nic, peer) = self.choose_ends()?;
        if self.will_answer(peer) && self.choices.one_in(3) {
            self.aside(|racer| {
                racer.start_connect(peer, nic);
            });
        }
        let operation = self.start_connect(nic, peer);

        let mut manual = vec![nic, peer];
        manual.dedup();
        manual.retain(|nic| !self.world.nics[nic].is_automatic);
        if self.will_answer(peer) && !self.choices.one_in(4) {
            match manual[..] {
                [] => self.drive_until(nic, operation),
                [only] => self.drive_until(only, operation),
                _ if self.may_spawn() => {
                    self.aside(|helper| helper.drive_until(peer, operation));
                    self.drive_until(nic, operation);
                }
                _ => {}
            }
        }
        self.join_all();
        Some(())
    }

    fn start_connect(&mut self, nic: Var, peer: Var) -> Var {
        self.nic(nic).aimed_at.push(peer);
        self.make("connect", &call_on(Function::VcConnect, &[nic, peer]))
    }
}
