//! Commands on named bytes, and the host's own memory. Whether bytes are used in good order is
//! nothing that references can ensure, so the whole life of such memory stays within one action.

use crate::Mode;
use crate::draft::{Draft, call_on, list, one};
use crate::routine::{Routine, Var};
use tenure_model::Function::*;
use tenure_model::*;
use tenure_scenario::Operand;

const SIZE: u64 = 64;

/// The nth of some runs of bytes that do not overlap.
fn run(nth: usize) -> Value<Operand> {
    Value::Region(Region::run(nth as u64 * SIZE, SIZE))
}

fn for_writing(call: Call<Operand>, writes: bool) -> Call<Operand> {
    call.with(Param::Access, Value::Number(writes.into()))
}

/// What the commands of one action work on.
struct Shared {
    queue: Var,
    buffer: Var,
    host: Var,
}

impl Draft<'_, '_> {
    /// Two steps on the same bytes, of which the second comes after the first by one means or another.
    pub fn share_bytes(&mut self, routine: &mut Routine) -> Option<()> {
        // A failure would leave it open which commands have run.
        (self.may_block(routine) && self.may_release(routine) && !self.allows_failure)
            .then_some(())?;
        let queue = self.provide(routine, Kind::Queue)?;
        let context = self.objects[queue].source?;
        let host = self.call(routine, call_on(Malloc, &[]))?.result?;
        routine.give_up(host);
        let buffer = self.call(routine, call_on(CreateBuffer, &[context]))?.result?;
        let shared = Shared { queue, buffer, host };

        let first = self.use_bytes(routine, &shared, None)?;
        let is_beside = |draft: &Self, other| {
            draft.is(other, Kind::Queue) && draft.objects[other].source == Some(context)
        };
        let other = self.choose(routine, is_beside).unwrap_or(queue);
        let order = match self.choices.up_to(2) {
            _ if self.slips() => None,
            0 => self.call(routine, call_on(Finish, &[queue])).and(None),
            _ => self.call(routine, call_on(Flush, &[queue])).and(Some(first)),
        };
        let second = self.use_bytes(routine, &Shared { queue: other, ..shared }, order)?;
        if !self.slips() {
            self.call(routine, call_on(WaitForEvents, &[]).with(Param::Events, list(&[second])));
        }
        let look = self.choices.pick(&[HostRead, HostWrite])?;
        self.write_call(routine, call_on(look, &[host]));
        self.write_call(routine, call_on(Free, &[host]));
        // Nothing else may use the buffer, since it would not know of these commands.
        self.release(routine, buffer)
    }

    /// Whether to leave out something that the scenario needs in order to be legal.
    fn slips(&mut self) -> bool {
        self.mode == Mode::Any && self.choices.one_in(3)
    }

    /// Gives the event of the last command. The shadow's commands never end, so it is not asked.
    fn use_bytes(
        &mut self,
        routine: &mut Routine,
        shared: &Shared,
        after: Option<Var>,
    ) -> Option<Var> {
        let Shared { queue, buffer, host } = *shared;
        let on = |function| call_on(function, &[queue, buffer]).with(Param::Bytes, run(0));
        let mut call = match self.choices.up_to(3) {
            0 => {
                let map = for_writing(on(EnqueueMapBuffer), self.choices.one_in(2));
                return self.map_and_transfer(routine, shared, with_wait_list(map, after));
            }
            1 => {
                let kernel = self
                    .own_kernel(routine)
                    .filter(|&kernel| self.objects[kernel].parameter == Some(Kind::Buffer));
                match kernel {
                    Some(kernel) => {
                        let set =
                            call_on(SetKernelArg, &[kernel]).with(Param::Index, Value::Number(0));
                        let set = for_writing(
                            set.with(Param::Value, one(buffer)),
                            self.choices.one_in(2),
                        );
                        self.call(routine, set)?;
                        call_on(EnqueueNDRangeKernel, &[queue, kernel])
                    }
                    None => on(EnqueueReadBuffer),
                }
            }
            _ => {
                let functions = [EnqueueReadBuffer, EnqueueWriteBuffer, EnqueueReadBufferRect];
                let transfer = on(self.choices.pick(&functions)?).with(Param::Host, one(host));
                transfer.with(Param::HostBytes, run(self.choices.up_to(1)))
            }
        };
        call = with_wait_list(call, after);
        self.command_with_event(routine, call)
    }

    fn map_and_transfer(
        &mut self,
        routine: &mut Routine,
        shared: &Shared,
        map: Call<Operand>,
    ) -> Option<Var> {
        let Shared { queue, buffer, .. } = *shared;
        let is_for_writing = map.access() == Some(c::Access::Write);
        let map = map.with(Param::Blocking, Value::Flag(true));
        let mapping = self.write_call(routine, map.clone()).result?;
        match self.choices.up_to(2) {
            0 if is_for_writing => drop(self.write_call(routine, map)),
            1 if !is_for_writing || self.slips() => {
                let read = call_on(EnqueueReadBuffer, &[queue, buffer]).with(Param::Bytes, run(1));
                self.write_call(routine, read.with(Param::Blocking, Value::Flag(true)));
            }
            _ => drop(self.write_call(routine, call_on(HostRead, &[mapping]))),
        }
        self.command_with_event(routine, call_on(EnqueueUnmapMemObject, &[queue, buffer, mapping]))
    }

    fn command_with_event(&mut self, routine: &mut Routine, call: Call<Operand>) -> Option<Var> {
        let call = call.with(Param::WantEvent, Value::Flag(true));
        self.vouch_for(routine, call).event
    }
}

fn with_wait_list(call: Call<Operand>, event: Option<Var>) -> Call<Operand> {
    event.into_iter().fold(call, |call, event| call.with(Param::After, list(&[event])))
}
