//! Datagrams that are not posted: their pools and their buffers.

use super::Draft;
use crate::draft::call_on;
use crate::routine::Var;
use crate::script::choice;
use tenure_model::{Call, Function, Param, Value};
use tenure_scenario::Operand;

pub const WILDCARDS: usize = 4;
pub const IN: &str = "GNIX_DGRAM_IN_BUF";
pub const OUT: &str = "GNIX_DGRAM_OUT_BUF";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Bound,
    Wildcard,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub datagram: Var,
    pub nic: Var,
    pub pool: Pool,
}

fn allocation(nic: Var, pool: Pool) -> Call<Operand> {
    let name = if pool == Pool::Bound { "GNIX_DGRAM_BND" } else { "GNIX_DGRAM_WC" };
    call_on(Function::DgramAlloc, &[nic]).with(Param::Pool, choice(Param::Pool, name))
}

fn on_buffer(function: Function, slot: Slot, side: &str) -> Call<Operand> {
    call_on(function, &[slot.datagram]).with(Param::Side, choice(Param::Side, side))
}

impl Draft<'_, '_> {
    /// An idle datagram or a new one, which the caller must post, free or put back.
    pub(super) fn take_slot(&mut self, nic: Var, pool: Pool) -> Option<Slot> {
        let idle = &mut self.nic(nic).idle;
        match idle.iter().position(|slot| slot.pool == pool) {
            Some(place) => Some(idle.remove(place)),
            None => self.allocate(nic, pool),
        }
    }

    fn allocate(&mut self, nic: Var, pool: Pool) -> Option<Slot> {
        if pool == Pool::Wildcard {
            (self.nic(nic).wildcards_out < WILDCARDS).then(|| self.nic(nic).wildcards_out += 1)?;
        }
        Some(Slot { datagram: self.make("dgram", &allocation(nic, pool)), nic, pool })
    }

    pub(super) fn put_back(&mut self, slot: Slot) {
        self.nic(slot.nic).idle.push(slot);
    }

    pub(super) fn free(&mut self, slot: Slot) {
        self.call(&call_on(Function::DgramFree, &[slot.datagram]));
        // A callback may not have run yet.
        if slot.pool == Pool::Wildcard && !self.is_in_callback() {
            self.nic(slot.nic).wildcards_out -= 1;
        }
    }

    pub(super) fn free_any_datagram(&mut self) -> Option<()> {
        let nic = self.choose_nic(|draft, nic| !draft.world.nics[&nic].idle.is_empty())?;
        let slot = self.nic(nic).idle.remove(0);
        self.free(slot);
        Some(())
    }

    pub(super) fn hold_wildcards(&mut self, nic: Var, most: usize) {
        for _ in 0..most {
            let slot = self.allocate(nic, Pool::Wildcard);
            self.nic(nic).idle.extend(slot);
        }
    }

    /// Allocates until that must fail.
    pub(super) fn exhaust_wildcards(&mut self) -> Option<()> {
        let nic = self.choose_nic(|draft, id| {
            let nic = &draft.world.nics[&id];
            let idle = nic.idle.iter().filter(|slot| slot.pool == Pool::Wildcard).count();
            // The pool's state is known only if `main` holds all that is missing from it.
            if draft.world.uses_connections { nic.is_enabled } else { nic.wildcards_out == idle }
        })?;
        self.hold_wildcards(nic, WILDCARDS);
        self.call(&allocation(nic, Pool::Wildcard));
        Some(())
    }

    pub(super) fn use_buffers(&mut self) -> Option<()> {
        let (nic, pool) =
            (self.choose_nic(|_, _| true)?, self.choices.pick(&[Pool::Bound, Pool::Wildcard])?);
        let side = self.choices.pick(&[IN, OUT])?;
        let slot = self.take_slot(nic, pool)?;
        for _ in 0..2 + self.choices.up_to(2) {
            match self.choices.up_to(4) {
                0 | 1 => self.pack(slot, side),
                2 | 3 => self.unpack(slot, side),
                _ => self.call(&on_buffer(Function::DgramRewind, slot, side)),
            }
        }
        if self.choices.one_in(2) {
            self.free(slot);
            // The slot's next owner finds what this one left in it.
            let next = self.choices.one_in(2).then(|| self.allocate(nic, pool))??;
            self.unpack(next, side);
            self.put_back(next);
        } else {
            self.put_back(slot);
        }
        Some(())
    }

    /// Gives a call its bytes, now and then padded to about the size of a buffer.
    pub(super) fn with_data(&mut self, call: Call<Operand>) -> Call<Operand> {
        let call = call.with(Param::Data, Value::Bytes(self.choices.bytes()));
        match self.choices.one_in(3).then(|| self.choices.pick(&[100, 127, 128, 129])).flatten() {
            Some(length) => call.with(Param::Length, Value::Number(length)),
            None => call,
        }
    }

    pub(super) fn pack(&mut self, slot: Slot, side: &str) {
        let call = self.with_data(on_buffer(Function::DgramPack, slot, side));
        self.call(&call);
    }

    pub(super) fn unpack(&mut self, slot: Slot, side: &str) {
        let length = Value::Number(self.choices.pick(&[4, 2, 0, 100, 128, 200]).unwrap_or(4));
        self.make(
            "bytes",
            &on_buffer(Function::DgramUnpack, slot, side).with(Param::Length, length),
        );
    }
}
