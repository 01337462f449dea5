//! What a program's recorder has seen of the memory that was lent to the driver.
//!
//! A scenario says when its host writes or frees. Of a program there are only samples, which show
//! that memory has changed or gone, and not who did it.

use super::ledger::{Doubt, Occasion};
use super::process::Process;
use foldhash::{HashMap, HashSet};
use tenure_model::c::{Access, Role};
use tenure_model::opencl::{Claim, Extent, Tampering, Via};
use tenure_model::*;

#[derive(Default)]
pub(super) struct Loans {
    /// The command or the memory object that has each loan.
    borrowers: HashMap<u64, Id>,
    /// The commands whose sources may have changed since their enqueues through no fault.
    overwritten: HashSet<Id>,
    /// The borrowers whose memory has been found to be gone, which is one fault however often.
    freed: HashSet<Id>,
    /// Non-blocking maps that may not have ended, and of which the trace does not give the bytes.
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

/// The standard does not lend an SVM copy its source from the enqueue, as it does a write.
fn reads_when_it_runs(call: &Call) -> bool {
    call.function.operands().any(|operand| matches!(operand.role, Role::NthPointer(_)))
}

/// Whether only the host can have taken away what was lent. The model sees for itself when SVM or a
/// mapping goes, and the driver may then free it before the program knows that a command has ended.
fn is_hosts_to_free(state: &State, borrower: Id) -> bool {
    let Some(command) = state.command(borrower) else {
        return state
            .memory(borrower)
            .is_none_or(|memory| memory.extent.space == Id::ADDRESS_SPACE);
    };
    let lent = || command.claims.iter().filter(|claim| is_through_pointer(claim));
    let is_plain = |claim: &Claim| claim.memory == Id::ADDRESS_SPACE;
    lent().any(is_plain)
        && lent().all(|claim| is_plain(claim) || !state.is_being_freed(claim.memory))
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
        let is_open_map =
            call.function.maps() && !call.blocks() && call.get(Param::Bytes).is_none();
        if number.is_some() || is_open_map && self.loans.maps.len().is_power_of_two() {
            self.loans.maps.retain(|&map| !state.has_ended(map) || state.activation(map).is_some());
        }
        self.loans.maps.extend(is_open_map.then_some(call.id));

        if number.is_some() || !self.loans.borrowers.is_empty() {
            let claims = state.claims_of(call);
            self.turns.note(state, call, &claims);
            for claim in claims {
                let is_on_host =
                    is_through_pointer(&claim) || claim.extent.space == Id::ADDRESS_SPACE;
                if claim.writes && is_on_host {
                    self.loans.overwritten.extend(state.readers_of(claim.extent));
                } else if is_through_pointer(&claim)
                    && (state.writers_of(claim.extent).next().is_some()
                        || claim.memory == Id::ADDRESS_SPACE && !self.loans.maps.is_empty()
                        || reads_when_it_runs(call) && state.would_be_held_back(call))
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

    /// A source in the driver's own mapped memory, as a buffer that is made from that pointer sees it.
    fn by_address(&self, state: &State, source: Claim) -> Option<Extent> {
        let mapped = state.parent(source.memory)?;
        state.memory(state.extent(mapped)?.space)?;
        let bytes = source.extent.bytes.shifted(self.address_of(source.memory)?);
        Some(Extent { space: Id::ADDRESS_SPACE, bytes })
    }

    pub(super) fn note_tampering(
        &mut self,
        line: usize,
        thread: u64,
        number: u64,
        tampering: Tampering,
    ) {
        let Some(&borrower) = self.loans.borrowers.get(&number) else {
            return;
        };
        let semantics = self.states.semantics();
        let blame = |state: &State| state.blame_tampering(semantics, borrower, tampering);
        let found: Option<Vec<Breach>> = self.states.states().map(blame).collect();
        let Some(mut breach) = found.and_then(|mut all| all.pop()) else { return };
        let state = self.with_calls_done(self.state());
        if tampering == Tampering::Freed
            && !(is_hosts_to_free(&state, borrower) && self.loans.freed.insert(borrower))
        {
            return;
        }
        breach.call = self.call_on(thread).map(|call| (call.id, call.function));

        let mut doubt = None;
        if tampering == Tampering::Changed {
            let claims = state.command(borrower).into_iter().flat_map(|command| &command.claims);
            let source = claims.copied().find(|claim| !claim.writes && is_through_pointer(claim));
            let Some(source) = source else { return };
            let extents = || [source.extent].into_iter().chain(self.by_address(&state, source));
            if self.loans.overwritten.contains(&borrower)
                || source.memory != Id::ADDRESS_SPACE && state.is_being_freed(source.memory)
                || extents().any(|extent| state.writers_of(extent).next().is_some())
            {
                return;
            }
            let is_shared = state.kind(source.memory) == Some(Kind::Svm);
            let has_copy = extents().any(|extent| state.is_under_written_wrapper(extent));
            doubt = (is_shared || self.loans.has_unseen_writers).then_some(Doubt::UnseenWriter);
            doubt = doubt.or(has_copy.then_some(Doubt::WriteBack));
        }
        match doubt {
            Some(_) => drop(self.add_finding(&breach, Occasion::at(line), doubt)),
            None => self.charge(&[breach], Occasion::at(line)),
        }
    }
}
