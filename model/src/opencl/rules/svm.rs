//! Shared virtual memory. It has no count, so the application alone decides when it is unused.

use crate::core::machine::Guards;
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(crate) fn check_svm_pointers(&mut self, call: &Call, param: Param) {
        use Function::*;
        let function = call.function;
        let context = call.subject().and_then(|id| self.context_of(id));
        for &pointer in call.handles(param) {
            // A migration has an error for a stray pointer only if a size goes with it.
            let needs_allocation = function == EnqueueSvmMigrateMem && !call.has_unknown_arguments;
            if pointer == Handle::Null && !needs_allocation {
                let needed = matches!(
                    function,
                    EnqueueSvmMemFill | EnqueueSvmMemcpy | EnqueueSvmMap | EnqueueSvmUnmap
                );
                self.refuse_if(needed, Code::INVALID_VALUE, Rule::NullIsRefused);
                continue;
            }
            let id = pointer.id().unwrap_or(call.id);
            let allocated = self.is_valid(id) && self.kind(id) == Some(Kind::Svm);
            // The application's own function may be given any of the host's memory to free.
            if param == Param::Pointers && call.flag(Param::Notify) && !allocated {
                continue;
            }
            if require!(self, Rule::SvmUseAfterFree, id, allocated,
                seen: "{function} was given {pointer}, which is not allocated",
                allowed: "a pointer from clSVMAlloc that has not been freed")
            {
                // To a buffer, another context's SVM is host memory like any other.
                let at_home = function.makes() == Some(Kind::Buffer)
                    || context.is_none_or(|context| self.context_of(id) == Some(context));
                require!(self, Rule::SvmSameContext, id, at_home,
                    seen: "{function} was given {id}, from another context",
                    allowed: "a pointer allocated in the same context");
            }
        }
    }

    pub(crate) fn svm_free(mut self, call: &Call) -> Option<Due> {
        self.check_svm_pointers(call, Param::Svm);
        self.go_on()?;
        // With no context there is no driver to ask, and no way to report an error.
        let Some(id) = call.subject().and(call.object(Param::Svm)) else {
            return Some(Due::Success);
        };
        self.check_svm_is_unused(id, call.id, call.blocks());
        let state = self.proceed()?;

        let mut commands = state.dependants(id, call.id);
        commands.retain(|&holder| state.command(holder).is_some());
        state.disown(id);
        if !call.blocks() {
            return Some(Due::Success);
        }
        for &command in &commands {
            state.flush_queue(state.parent(command)?, call, Rule::FlushOnBlockingCall);
        }
        Some(Due::Drained(commands))
    }

    /// `freer` is the call or command that frees the allocation. Only an extension's free `waits`.
    pub(crate) fn check_svm_is_unused(&mut self, id: Id, freer: Id, waits: bool) {
        require!(self, Rule::SvmUseAfterFree, id, self.is_valid(id),
            seen: "{id} was freed twice", allowed: "one free");
        let mut holders = self.dependants(id, freer);
        holders.sort_by_key(|&holder| self.merely_names(holder, id));
        for holder in holders {
            if self.command(holder).is_some() {
                require!(self, Rule::SvmFreeAfterCommands, id, waits,
                    seen: "{id} was freed while {holder} may still have been using it",
                    allowed: "waiting for {holder} first",
                    presuming: self.merely_names(holder, id).then_some(Presumption::KernelTouchesAll));
            } else if require!(self, Rule::SvmFreeAfterRelease, id, !self.is_valid(holder),
                seen: "{id} was freed under {holder}", allowed: "releasing {holder} first")
            {
                let destroyed = self.object(holder).is_none_or(|buffer| buffer.dying);
                require!(self, Rule::SvmFreeAfterDeletion, id, destroyed,
                    seen: "{id} was freed while the released {holder} may still have existed",
                    allowed: "waiting for the destructor callback of {holder}");
            }
        }
    }
}

impl State {
    /// Whether an allocation has been freed, or a command that frees it has been enqueued.
    pub fn is_being_freed(&self, id: Id) -> bool {
        let frees =
            |holder| self.command(holder).is_some_and(|command| command.frees.contains(&id));
        !self.is_valid(id) || self.holders(id).any(frees)
    }

    /// The allocations that a program has named for a launch, and that are behind no argument.
    pub(super) fn merely_named_for(&self, call: &Call) -> Vec<Id> {
        let kernel = call.object(Param::Kernel).and_then(|id| self.kernel(id));
        let Some(kernel) = kernel.filter(|_| call.has_unknown_arguments) else { return Vec::new() };
        let is_argument = |svm: Id| {
            let arguments = kernel.arguments.values().filter_map(|handle| handle.id());
            arguments.flat_map(|id| self.lineage(id)).any(|id| id == svm)
        };
        kernel.named_svm.iter().copied().filter(|&svm| !is_argument(svm)).collect()
    }

    fn merely_names(&self, command: Id, allocation: Id) -> bool {
        self.command(command).is_some_and(|command| command.merely_named.contains(&allocation))
    }

    /// The buffers and commands that rest on an allocation, directly or through one another.
    pub(super) fn dependants(&self, id: Id, except: Id) -> Vec<Id> {
        let mut found: Vec<Id> = self.holders(id).filter(|&holder| holder != except).collect();
        let mut next = 0;
        while let Some(&holder) = found.get(next) {
            if self.command(holder).is_none() {
                found.extend(self.holders(holder));
            }
            next += 1;
        }
        // A command buffer uses nothing until it is enqueued.
        found.retain(|&holder| self.kind(holder) != Some(Kind::CommandBuffer));
        found
    }
}
