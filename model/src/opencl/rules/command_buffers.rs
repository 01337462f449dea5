//! Command buffers. The extension has no rules here: the model only follows what each one holds.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    /// A command buffer may keep whatever was recorded in it for as long as it exists.
    pub(crate) fn record(mut self, call: &Call) -> Option<Due> {
        let arguments = self.check_operands(call);
        let state = self.proceed()?;

        let buffer = call.subject()?;
        let uses: Vec<Id> = call.mentioned().chain(arguments).filter(|&id| id != buffer).collect();
        state.put_to_use(&uses, buffer);
        if let Detail::CommandBuffer { recorded } = &mut state.object_mut(buffer)?.detail {
            recorded.extend(uses);
        }
        Some(Due::Success)
    }
}

impl State {
    /// The queue that an enqueue is for. A command buffer has its own, unless the call names one.
    pub fn queue_of(&self, call: &Call) -> Option<Id> {
        call.object(Param::Queue).or_else(|| self.parent(call.object(Param::CommandBuffer)?))
    }
}
