//! Shared virtual memory. It has no count, so the application alone decides when it is unused.

use crate::core::machine::Machine;
use crate::core::state::Expected;
use crate::*;

impl Machine<'_> {
    pub(crate) fn check_svm_pointers(&mut self, call: &Call, param: Param) {
        let function = call.function;
        let context = call.subject().and_then(|id| self.context_of(id));
        for &pointer in call.handles(param) {
            if pointer == Handle::Null {
                let needed = function == Function::EnqueueSvmMemFill;
                self.refuse_if(needed, Code::INVALID_VALUE, Rule::NullIsRefused);
                continue;
            }
            let id = pointer.id().unwrap_or(call.id);
            let allocated = self.is_valid(id) && self.kind(id) == Some(Kind::Svm);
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

    pub(crate) fn svm_free(&mut self, call: &Call) -> Option<Expected> {
        self.check_svm_pointers(call, Param::Svm);
        self.proceed()?;
        // With no context there is no driver to ask, and no way to report an error.
        if call.subject().is_some() {
            self.free_svm_for(call.id, call.object(Param::Svm).as_slice());
        }
        Some(Expected::Success)
    }

    /// Frees allocations on behalf of a call or a command. Neither waits for other commands.
    pub(crate) fn free_svm_for(&mut self, freer: Id, allocations: &[Id]) {
        for &id in allocations {
            require!(self, Rule::SvmUseAfterFree, id, self.is_valid(id),
                seen: "{id} was freed twice", allowed: "one free");
            for holder in self.dependants(id, freer) {
                if self.command(holder).is_some() {
                    require!(self, Rule::SvmFreeAfterCommands, id, false,
                        seen: "{id} was freed while {holder} may still have been using it",
                        allowed: "waiting for {holder} first");
                } else if require!(self, Rule::SvmFreeAfterRelease, id, !self.is_valid(holder),
                    seen: "{id} was freed under {holder}", allowed: "releasing {holder} first")
                {
                    let destroyed = self.object(holder).is_none_or(|buffer| buffer.dying);
                    require!(self, Rule::SvmFreeAfterDeletion, id, destroyed,
                        seen: "{id} was freed while the released {holder} may still have existed",
                        allowed: "waiting for the destructor callback of {holder}");
                }
            }
            self.disown(id);
        }
    }

    /// The buffers and commands that rest on an allocation, directly or through one another.
    fn dependants(&self, id: Id, except: Id) -> Vec<Id> {
        let mut found: Vec<Id> = self.holders(id).filter(|&holder| holder != except).collect();
        let mut next = 0;
        while let Some(&holder) = found.get(next) {
            if self.command(holder).is_none() {
                found.extend(self.holders(holder));
            }
            next += 1;
        }
        found
    }
}
