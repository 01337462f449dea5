//! Decides which calls get time to settle, so that messages are early on some runs and late on
//! others.

use super::{Fabric, handle_of};
use std::sync::Arc;
use tenure_judge::{Record, Turn};
use tenure_model::Operation;
use tenure_runner::Recorder;
use tenure_scenario::{Action, Scenario};

/// A recorder that holds a thread back once its call's return is in the trace.
pub struct Settling<R> {
    recorder: Arc<R>,
    fabric: Arc<Fabric>,
    /// For each site, whether its call settles.
    settles: Vec<bool>,
}

impl<R> Settling<R> {
    pub(in crate::child) fn new(
        recorder: Arc<R>,
        fabric: Arc<Fabric>,
        scenario: &Scenario,
        seed: u64,
    ) -> Self {
        Settling { recorder, fabric, settles: choose(scenario, seed) }
    }
}

fn choose(scenario: &Scenario, seed: u64) -> Vec<bool> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut settles: Vec<bool> = (scenario.sites.iter())
        .map(|site| site.call.function.operation())
        .map(|operation| {
            !matches!(operation, Operation::Create(_) | Operation::Configure | Operation::Touch)
        })
        .map(|moves_messages| moves_messages && (seed == 0 || random.bool()))
        .collect();
    // The parent ends a run once the provider has nothing left to do, so a match that should not
    // happen needs time to show after each routine's last call.
    for routine in &scenario.routines {
        let last_call = routine.body.iter().rev().find_map(|statement| match statement.action {
            Action::Call(site) => Some(site),
            _ => None,
        });
        last_call.inspect(|&site| settles[site] = true);
    }
    settles
}

impl<R: Recorder> Recorder for Settling<R> {
    fn write(&self, record: Record) {
        let is_completion = matches!(record, Record::Completion { .. });
        self.recorder.write(record);
        if is_completion {
            self.fabric.reads.end();
        }
    }

    fn pace(&self, turn: Turn, take: &mut dyn FnMut()) {
        self.recorder.pace(turn, take);
        match turn {
            Turn::Return(site) if self.settles[site] => self.fabric.settle(handle_of(site)),
            _ => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.recorder.is_closed()
    }
}
