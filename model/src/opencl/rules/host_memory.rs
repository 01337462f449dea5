//! The application's memory belongs to the driver for as long as a command may use it, and for as
//! long as a memory object is made from it.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

/// What has been found to have happened to memory that the application has lent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tampering {
    Changed,
    Freed,
}

impl Guards<'_> {
    /// A host pointer is memory of the host's own, an SVM allocation or a mapped pointer.
    pub(super) fn check_host_pointer(&mut self, call: &Call) {
        let (function, Some(&pointer)) = (call.function, call.handles(Param::Host).first()) else {
            return;
        };
        let is_transfer = function.operation() == Operation::Enqueue;
        if pointer == Handle::Null && !matches!(function, Function::HostRead | Function::HostWrite)
        {
            return self.refuse_if(is_transfer, Code::INVALID_VALUE, Rule::NullIsRefused);
        }
        let fits = match pointer.id().filter(|&id| self.is_valid(id)).and_then(|id| self.kind(id)) {
            Some(Kind::HostMemory) => true,
            Some(Kind::Svm | Kind::Mapping) => {
                function != Function::Free && function.makes().is_none()
            }
            _ => false,
        };
        require!(self, Rule::HostUseAfterFree, pointer.id().unwrap_or(call.id), fits,
            seen: "{function} was given {pointer}, which is freed, unmapped or not host memory",
            allowed: "memory that the host may use");
    }

    /// The host reads, writes or frees memory.
    pub(crate) fn touch(mut self, call: &Call) -> Option<Due> {
        self.go_on()?;
        let Some(id) = call.subject() else { return self.proceed().map(|_| Due::Success) };
        if call.function == Function::Free {
            let borrowers = self.holders(id).filter_map(|holder| self.still_borrows(holder));
            let borrower = borrowers.min_by_key(|&borrower| self.command(borrower).is_none());
            self.check_is_returned(&id.to_string(), borrower);
            self.proceed()?.disown(id);
            return Some(Due::Success);
        }
        let extent = self.extent(id)?.part(call.region(Param::Bytes).unwrap_or(Region::WHOLE));
        let writes = call.function == Function::HostWrite;
        let user = self.claims_against(extent, writes, |_| true).next().map(|claim| claim.by);
        let map = id.call_number().map(Id::nth).filter(|&map| self.command(map).is_some());
        self.check_is_unused(&id.to_string(), if writes { "wrote" } else { "read" }, user.or(map));
        self.proceed()?;
        Some(Due::Success)
    }

    fn check_is_unused(&mut self, memory: &str, did: &str, user: Option<Id>) {
        forbid!(self, Rule::HostInUse, command = user => command,
            seen: "the host {did} {memory}, before it knew that {command} had ended",
            allowed: "waiting for {command} first");
    }

    fn check_is_returned(&mut self, memory: &str, borrower: Option<Id>) {
        let command = borrower.filter(|&id| self.command(id).is_some());
        forbid!(self, Rule::HostFreeAfterCommands, command = command => command,
            seen: "the host freed {memory}, before it knew that {command} had ended",
            allowed: "waiting for {command} first");
        forbid!(self, Rule::HostFreeAfterBuffer, object = borrower.filter(|_| command.is_none()) => object,
            seen: "the host freed {memory}, while it still held {object}",
            allowed: "releasing {object} first, or freeing in its destructor callback");
    }
}

impl Machine<'_> {
    /// The end of the process takes all its memory away.
    pub(super) fn check_transfers_have_ended(&mut self) {
        let lends = |claim: &Claim| claim.via == Via::HostPointer;
        let transfers = self
            .commands()
            .filter(|&id| !self.is_doomed(id))
            .filter_map(|id| Some((id, self.command(id)?.claims.iter().copied().find(lends)?)));
        for (id, claim) in transfers.collect::<Vec<_>>() {
            let does = claim.verb();
            require!(self, Rule::HostNeverAwaited, id, false,
                seen: "the program ended without waiting for {id}, which {does} its memory",
                allowed: "clFinish, or a wait for its event",
                presuming: Some(Presumption::ResultMatters));
        }
    }
}

impl State {
    /// The application's breach, supposing that this has happened to the memory which it lent to
    /// a command or a memory object.
    pub fn blame_tampering(
        &self,
        semantics: &Semantics,
        borrower: Id,
        tampering: Tampering,
    ) -> Option<Breach> {
        let may_run = |&user: &Id| !self.waited_for([user]).iter().any(|&id| self.is_doomed(id));
        let user = self.still_borrows(borrower).filter(may_run)?;
        let memory = format!("the memory that it had lent to {borrower}");
        let mut report = self.inspect(semantics, |machine| match tampering {
            Tampering::Changed => machine.guards().check_is_unused(&memory, "changed", Some(user)),
            Tampering::Freed => machine.guards().check_is_returned(&memory, Some(user)),
        });
        report.breaches.pop()
    }

    /// The application's breach, supposing that a call's host pointer is one that `unmap` took back.
    pub fn blame_stale_pointer(
        &self,
        semantics: &Semantics,
        call: &Call,
        unmap: Id,
    ) -> Option<Breach> {
        let function = call.function;
        let mut report = self.inspect(semantics, |machine| {
            machine.call = Some((call.id, function));
            require!(machine, Rule::HostUseAfterFree, unmap, false,
                seen: "{function} was given a pointer that {unmap} had unmapped",
                allowed: "using a mapped pointer only before its unmap");
        });
        report.breaches.pop()
    }

    /// Unfinished commands that write these bytes.
    pub fn writers_of(&self, extent: Extent) -> impl Iterator<Item = Id> {
        self.claims_against(extent, false, |_| true).map(|claim| claim.by)
    }

    /// Unfinished commands that read these bytes. Of like ones in an in-order queue, the last.
    pub fn readers_of(&self, extent: Extent) -> impl Iterator<Item = Id> {
        let queues = self.opencl.readers.under(extent.space);
        queues.flat_map(move |(_, claims)| claims.overlapping(extent.bytes)).map(|claim| claim.by)
    }

    /// The unfinished command, or else the object that the application holds, by way of which a
    /// borrower still has its memory.
    fn still_borrows(&self, borrower: Id) -> Option<Id> {
        if self.event(borrower).is_some() {
            return self.command(borrower).map(|_| borrower);
        }
        let all = [vec![borrower], self.dependants(borrower, Id::NOTHING)].concat();
        let held = all.iter().find(|&&id| self.is_valid(id) && self.command(id).is_none());
        held.or(all.iter().find(|&&id| self.command(id).is_some())).copied()
    }
}
