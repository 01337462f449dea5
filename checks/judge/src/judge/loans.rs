//! What a program's recorder has seen of the memory that was lent to the driver.
//!
//! A scenario says when its host writes or frees. Of a program there are only samples, which show
//! that memory has changed or gone, and not who did it.

use super::ledger::{Doubt, Occasion};
use super::process::Process;
use foldhash::{HashMap, HashSet};
use tenure_model::c::{Access, Role};
use tenure_model::opencl::{Claim, Mishap, Via};
use tenure_model::*;

#[derive(Default)]
pub(super) struct Loans {
    /// The command or the memory object that has each loan.
    borrowers: HashMap<u64, Id>,
    /// The commands whose sources the driver itself may have written since their enqueues.
    overwritten: HashSet<Id>,
    /// The borrowers whose memory has been found to be gone, which is one fault however often.
    freed: HashSet<Id>,
    /// Non-blocking maps that may not have ended. A trace does not always say where they point.
    maps: Vec<Id>,
    /// The driver may write the host's memory in ways for which the trace gives no bytes.
    has_unseen_writers: bool,
}

impl Loans {
    pub fn sweep(&mut self, is_alive: impl Fn(Id) -> bool) {
        super::names::retain(&mut self.borrowers, |_, &borrower| is_alive(borrower));
        self.overwritten.retain(|&command| is_alive(command));
        self.freed.retain(|&borrower| is_alive(borrower));
    }
}

fn is_through_pointer(claim: &Claim) -> bool {
    matches!(claim.via, Via::HostPointer | Via::SvmPointer)
}

/// Whether a call lets the driver write memory of the host's without saying which.
fn hides_a_writer(call: &Call) -> bool {
    let lacks_bytes = |operand: c::Operand| {
        operand.access == Access::Write
            && matches!(operand.role, Role::Host | Role::NthPointer(_) | Role::SvmPointer(_))
            && call.get(operand.bytes).or(call.get(operand.host_bytes())).is_none()
    };
    match call.function {
        Function::EnqueueNativeKernel => true,
        // An address that lies in no allocation.
        Function::SetKernelArgSvmPointer | Function::SetKernelArgMemPointerIntel => {
            call.object(Param::Svm).is_none() && call.access().is_some()
        }
        Function::SetKernelExecInfo => call.object(Param::Regions).is_none(),
        function => function.operands().any(lacks_bytes),
    }
}

impl Process {
    pub(super) fn note_loan(&mut self, call: &Call) {
        use Operation::*;
        if !matches!(call.function.operation(), Enqueue | Record | SetArgument | Create(_)) {
            return;
        }
        self.loans.has_unseen_writers |= hides_a_writer(call);
        let (state, number) = (self.states.any(), call.number(Param::Loan));
        let is_open_map = call.function.maps() && !call.blocks();
        if number.is_some() || is_open_map && self.loans.maps.len().is_power_of_two() {
            self.loans.maps.retain(|&map| !state.has_ended(map) || state.activation(map).is_some());
        }
        self.loans.maps.extend(is_open_map.then_some(call.id));

        if number.is_some() || !self.loans.borrowers.is_empty() {
            for claim in state.claims_of(call).into_iter().filter(is_through_pointer) {
                if claim.writes {
                    self.loans.overwritten.extend(state.readers_of(claim.extent));
                } else if state.driver_may_write(claim.extent)
                    || claim.memory == Id::ADDRESS_SPACE && !self.loans.maps.is_empty()
                {
                    self.loans.overwritten.insert(call.id);
                }
            }
        }
        self.loans.borrowers.extend(number.map(|number| (number as u64, call.id)));
    }

    pub(super) fn open_loans(&self) -> Vec<(u64, Region)> {
        let (state, mut open) = (self.state(), Vec::new());
        for (&number, &borrower) in &self.loans.borrowers {
            let claims = state.command(borrower).into_iter().flat_map(|command| &command.claims);
            let lent =
                claims.filter(|claim| claim.via == Via::HostPointer).map(|claim| claim.extent);
            let extents = lent.chain(state.memory(borrower).map(|memory| memory.extent));
            let addressed = extents.filter(|extent| extent.space == Id::ADDRESS_SPACE);
            open.extend(addressed.map(|extent| (number, extent.bytes)));
        }
        open.sort();
        open
    }

    pub(super) fn note_mishap(&mut self, line: usize, thread: u64, number: u64, mishap: Mishap) {
        let Some(&borrower) = self.loans.borrowers.get(&number) else {
            return;
        };
        let semantics = self.states.semantics();
        let blame = |state: &State| state.mishap(semantics, borrower, mishap);
        let found: Option<Vec<Breach>> = self.states.states().map(blame).collect();
        let Some(mut breach) = found.and_then(|mut all| all.pop()) else { return };
        if mishap == Mishap::Freed && !self.loans.freed.insert(borrower) {
            return;
        }
        breach.call = self.call_on(thread).map(|call| (call.id, call.function));

        let mut doubt = None;
        if mishap == Mishap::Changed {
            let state = self.with_calls_done(self.state());
            let claims = state.command(borrower).into_iter().flat_map(|command| &command.claims);
            let source = claims.copied().find(|claim| !claim.writes && is_through_pointer(claim));
            let is_steady = |source: &Claim| {
                !self.loans.overwritten.contains(&borrower)
                    && !state.driver_may_write(source.extent)
            };
            let Some(source) = source.filter(is_steady) else { return };
            let is_shared = state.kind(source.memory) == Some(Kind::Svm);
            doubt = (is_shared || self.loans.has_unseen_writers).then_some(Doubt::UnseenWriter);
        }
        match doubt {
            Some(_) => drop(self.add_finding(&breach, Occasion::at(line), doubt)),
            None => self.charge(&[breach], Occasion::at(line)),
        }
    }
}
