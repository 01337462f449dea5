//! The model keeps its invariants under any sequence of calls and choices.

use crate::operations::OperationMonitor;
use crate::run::Run;
use arbitrary::{Arbitrary, Result, Unstructured};
use std::fmt;
use tenure_explore::Deed;
use tenure_generate::Bounds;
use tenure_invariants::{Monitor, drive};
use tenure_model::{Api, State};

/// By its first byte, a run of a generated scenario or of a client that goes step by step.
pub struct ModelInput(Source);

enum Source {
    Generated(Box<Run>),
    Steps(Vec<u8>),
}

impl<'a> Arbitrary<'a> for ModelInput {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        Ok(ModelInput(match bytes.arbitrary()? {
            false => Source::Generated(Box::new(Run::new(bytes, Bounds::new(20, 4))?)),
            true => Source::Steps(crate::rest(bytes)?.to_vec()),
        }))
    }
}

impl ModelInput {
    pub fn check(&self) {
        let violation = match &self.0 {
            Source::Generated(run) => follow(run).err(),
            Source::Steps(bytes) => drive(bytes).violation,
        };
        if let Some(violation) = violation {
            panic!("{violation}");
        }
    }
}

fn follow(run: &Run) -> Result<(), tenure_invariants::Violation> {
    let semantics = run.scenario.semantics();
    let (mut state, mut monitor, mut operations) =
        (State::default(), Monitor::default(), OperationMonitor::default());
    for done in run.walk().moves() {
        let Deed::Model(step) = done.deed else { continue };
        let report = state.step(&semantics, &step);
        if report.breaches.iter().any(|breach| breach.is_misuse()) {
            break;
        }
        match semantics.version().api() {
            Api::OpenCl => monitor.observe(&semantics, &step, &report, &state)?,
            _ => operations.observe(&step),
        }
    }
    Ok(())
}

impl fmt::Debug for ModelInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Source::Generated(run) => run.fmt(f),
            Source::Steps(bytes) => write!(f, "{}", drive(bytes)),
        }
    }
}
