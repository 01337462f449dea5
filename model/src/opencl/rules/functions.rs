//! Commands that call a function of the application: a native kernel, and a free that is given one.
//!
//! Either function may be called once its command has started. Only a native kernel's holds up the
//! end of its command.

use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

impl State {
    pub(crate) fn register_function(&mut self, enqueue: &Call) {
        if enqueue.flag(Param::Notify) {
            let frees = enqueue.function.has(Effect::Frees);
            let trigger = if frees { Trigger::FreeFunction } else { Trigger::NativeKernel };
            self.register(enqueue, enqueue.id, trigger);
        }
    }

    pub(crate) fn has_started(&self, command: Id) -> bool {
        self.event(command).is_some_and(|event| event.stage >= Stage::Running)
    }

    /// Whether it is a native kernel that needs nothing more than a call of its function.
    pub fn awaits_only_function(&self, id: Id) -> bool {
        self.command(id).is_some_and(|command| command.awaits_function)
            && self.obstacle(id).is_none()
    }

    pub(crate) fn end_native_function(&mut self, id: Id) {
        if let Some(command) = self.command_mut(id) {
            command.awaits_function = false;
        }
    }

    /// A terminated command calls nothing, unless it is a free that had started.
    pub(crate) fn cancel_function(&mut self, command: Id) {
        let is_cancelled = |callback: &Callback| {
            callback.trigger == Trigger::NativeKernel || !self.has_started(command)
        };
        if self.opencl.callbacks.get(&command).is_some_and(is_cancelled) {
            self.opencl.callbacks.remove(&command);
            self.opencl.unreturned.remove(&(command, command));
            self.opencl.maybe_unneeded.push(command);
        }
    }
}

impl Machine<'_> {
    pub(crate) fn begin_function(&mut self, command: Id, rule: Rule) {
        require!(self, rule, command, self.has_started(command),
            seen: "the function of {command} was called before the command could have started",
            allowed: "a call once all that the command waits for has ended");
    }

    pub(crate) fn check_function_has_returned(&mut self, id: Id) {
        if self.command(id).is_some_and(|command| command.awaits_function) {
            require!(self, Rule::NativeRunsAsCommand, id, false,
                seen: "{id} ended before its function had returned", allowed: "the return first");
        }
    }
}
