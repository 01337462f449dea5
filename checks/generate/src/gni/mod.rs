//! GNI scenarios. Each uses either raw datagrams or the connection layer.
//!
//! An action joins the threads that it starts, so between actions only `main` and the NICs' own
//! threads run.

mod connections;
mod datagrams;
mod loose;
mod rendezvous;

use crate::Bounds;
use crate::choices::Choices;
use crate::draft::{call_on, one};
use crate::routine::Var;
use crate::script::{Action, Script, World, progress};
use datagrams::Slot;
use std::collections::BTreeMap;
use tenure_model::{Function, Param, Value};
use tenure_scenario::Operand;

type Draft<'a, 'bytes> = Script<'a, 'bytes, Gni>;

const MAX_LIVE_NICS: usize = 4;

pub(crate) struct Gni {
    uses_connections: bool,
    nics: BTreeMap<Var, Nic>,
}

#[derive(Default)]
struct Nic {
    is_automatic: bool,
    is_freed: bool,
    is_enabled: bool,
    /// The datagrams that `main` holds and has not posted.
    idle: Vec<Slot>,
    /// The most wildcards that may be out of the pool.
    wildcards_out: usize,
    /// It has a wildcard posted whose end nobody has waited for.
    has_loose_wildcard: bool,
    /// The peers that its loose posts, sends and connects may keep it busy with.
    aimed_at: Vec<Var>,
    /// Under one reading, reaping a loose post that has failed would leak its datagram.
    must_not_poll: bool,
}

impl Nic {
    fn has_loose_posts(&self) -> bool {
        self.has_loose_wildcard || !self.aimed_at.is_empty()
    }

    /// Something has happened that fails the partners of a peer's posts.
    fn expect_failures(&mut self) {
        self.must_not_poll |= self.has_loose_posts();
    }
}

impl World for Gni {
    const ACTIONS: &[(usize, Action<Self>)] = &[
        (
            20,
            |draft| if draft.world.uses_connections { draft.connect() } else { draft.rendezvous() },
        ),
        (14, |draft| if draft.world.uses_connections { draft.send() } else { draft.post_loose() }),
        (
            8,
            |draft| {
                if draft.world.uses_connections { draft.enable_any() } else { draft.use_buffers() }
            },
        ),
        (3, |draft| draft.exhaust_wildcards()),
        (2, |draft| draft.free_any_datagram()),
        (4, |draft| draft.poll_any()),
        (2, |draft| draft.add_nic().map(drop)),
        (2, |draft| draft.free_any_nic()),
        (2, |draft| draft.ask_name()),
        (1, |draft| draft.call_on_null()),
    ];

    fn new(choices: &mut Choices, _: Bounds) -> Gni {
        Gni { uses_connections: choices.one_in(3), nics: BTreeMap::new() }
    }

    fn open(script: &mut Draft) {
        script.add_nic();
        script.add_nic();
    }

    fn wind_down(script: &mut Draft) {
        for nic in script.choices.shuffled(script.live_nics()) {
            script.free_nic(nic);
        }
    }
}

impl Draft<'_, '_> {
    fn nic(&mut self, nic: Var) -> &mut Nic {
        self.world.nics.entry(nic).or_default()
    }

    fn live_nics(&self) -> Vec<Var> {
        self.world.nics.iter().filter(|entry| !entry.1.is_freed).map(|entry| *entry.0).collect()
    }

    fn choose_nic(&mut self, fits: impl Fn(&Self, Var) -> bool) -> Option<Var> {
        let mut fitting = self.live_nics();
        fitting.retain(|&nic| fits(self, nic));
        self.choices.pick(&fitting)
    }

    /// Mostly another live NIC, but also this one, or one that has been freed.
    fn choose_peer(&mut self, nic: Var) -> Option<Var> {
        match self.choices.one_in(5) {
            true => self.choices.pick(&self.world.nics.keys().copied().collect::<Vec<_>>()),
            false => self.choose_nic(|_, other| other != nic),
        }
    }

    fn add_nic(&mut self) -> Option<Var> {
        (self.live_nics().len() < MAX_LIVE_NICS).then_some(())?;
        let is_automatic = self.choices.one_in(2);
        let mut call =
            call_on(Function::NicAlloc, &[]).with(Param::Progress, progress(is_automatic));
        if self.choices.one_in(3) {
            // Two nodes may use one service.
            let place = if self.slips() { 0 } else { self.world.nics.len() as i32 };
            call.set(Param::Service, Value::Number(3000 + place / 2));
            call.set(Param::Node, Value::Number(place % 2));
        }
        let nic = self.make("nic", &call);
        self.nic(nic).is_automatic = is_automatic;
        if self.world.uses_connections && !self.choices.one_in(6) {
            self.enable(nic);
        }
        Some(nic)
    }

    fn free_any_nic(&mut self) -> Option<()> {
        let nic = self.choose_nic(|draft, _| draft.live_nics().len() > 1)?;
        self.free_nic(nic);
        Some(())
    }

    fn free_nic(&mut self, nic: Var) {
        while let Some(slot) = self.nic(nic).idle.pop() {
            self.free(slot);
        }
        self.call(&call_on(Function::NicFree, &[nic]));
        self.nic(nic).is_freed = true;
        self.world.nics.values_mut().for_each(Nic::expect_failures);
    }

    fn ask_name(&mut self) -> Option<()> {
        let nic = self.choose_nic(|_, _| true)?;
        self.call(&call_on(Function::NicName, &[nic]));
        Some(())
    }

    fn call_on_null(&mut self) -> Option<()> {
        let function = self.choices.pick(&[Function::NicFree, Function::NicEnable])?;
        self.call(&call_on(function, &[]).with(Param::Nic, Value::Handle(Operand::Null)));
        Some(())
    }

    fn poll_any(&mut self) -> Option<()> {
        let nic = self.choose_nic(|draft, nic| !draft.world.nics[&nic].must_not_poll)?;
        self.poll(nic);
        Some(())
    }

    /// It never blocks.
    fn poll(&mut self, nic: Var) {
        let is_raw = !self.world.uses_connections && !self.choices.one_in(3);
        self.call(&call_on(
            if is_raw { Function::DgramPoll } else { Function::NicProgress },
            &[nic],
        ));
    }

    fn poll_blocking(&mut self, nic: Var) {
        self.call(&call_on(Function::DgramPoll, &[nic]).with(Param::Blocking, Value::Flag(true)));
    }

    /// Waits for an operation, and sees to it that `nic` makes progress meanwhile.
    fn drive_until(&mut self, nic: Var, operation: Var) {
        if self.nic(nic).is_automatic && !self.choices.one_in(4) {
            self.await_operation(operation);
        } else {
            self.call(
                &call_on(Function::NicProgress, &[nic]).with(Param::Awaiting, one(operation)),
            );
        }
    }
}
