//! What a program's recorder has seen of the memory that was lent to the driver.
//!
//! A scenario says when its host writes or frees. Of a program there are only samples, which show
//! that memory has changed or gone, and not who did it.

use super::ledger::{Doubt, Occasion};
use super::process::Process;
use foldhash::HashMap;
use tenure_model::c::{Access, Role};
use tenure_model::opencl::{Claim, Mishap, Via};
use tenure_model::*;

#[derive(Default)]
pub(super) struct Loans {
    by_number: HashMap<u64, Loan>,
    /// Non-blocking maps that may not have ended. A trace does not always say where they point.
    maps: Vec<Id>,
    /// The driver may write the host's memory in ways for which the trace gives no bytes.
    has_unseen_writers: bool,
}

#[derive(Clone, Copy)]
struct Loan {
    /// The command or the memory object.
    borrower: Id,
    /// No earlier command could still write the memory that it reads.
    was_steady: bool,
}

impl Loans {
    pub fn sweep(&mut self, is_alive: impl Fn(Id) -> bool) {
        super::names::retain(&mut self.by_number, |_, loan| is_alive(loan.borrower));
    }
}

fn source(claims: &[Claim]) -> Option<Claim> {
    let is_pointer = |claim: &Claim| matches!(claim.via, Via::HostPointer | Via::SvmPointer);
    claims.iter().copied().find(|claim| !claim.writes && is_pointer(claim))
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

        let Some(number) = number else { return };
        let was_steady = source(&state.claims_of(call)).is_some_and(|source| {
            !state.driver_may_write(source.extent)
                && (source.memory != Id::ADDRESS_SPACE || self.loans.maps.is_empty())
        });
        self.loans.by_number.insert(number as u64, Loan { borrower: call.id, was_steady });
    }

    pub(super) fn note_mishap(&mut self, line: usize, thread: u64, number: u64, mishap: Mishap) {
        let Some(&Loan { borrower, was_steady }) = self.loans.by_number.get(&number) else {
            return;
        };
        let semantics = self.states.semantics();
        let blame = |state: &State| state.mishap(semantics, borrower, mishap);
        let found: Option<Vec<Breach>> = self.states.states().map(blame).collect();
        let Some(mut breach) = found.and_then(|mut all| all.pop()) else { return };
        breach.call = self.call_on(thread).map(|call| (call.id, call.function));

        let mut doubt = None;
        if mishap == Mishap::Changed {
            let state = self.with_calls_done(self.state());
            let source = state.command(borrower).and_then(|command| source(&command.claims));
            let Some(source) =
                source.filter(|source| was_steady && !state.driver_may_write(source.extent))
            else {
                return;
            };
            let is_shared = state.kind(source.memory) == Some(Kind::Svm);
            doubt = (is_shared || self.loans.has_unseen_writers).then_some(Doubt::UnseenWriter);
        }
        match doubt {
            Some(_) => drop(self.add_finding(&breach, Occasion::at(line), doubt)),
            None => self.charge(&[breach], Occasion::at(line)),
        }
    }
}
