//! The reference driver stays inside the model, on a schedule that the input dictates.

use crate::run::{any_api, any_mode, is_blameless};
use arbitrary::{Arbitrary, Result, Unstructured};
use std::fmt;
use tenure_explore::Limits;
use tenure_generate::{Bounds, Mode};
use tenure_reference::{AnyReference, VERSION};
use tenure_refine::{Cause, Check, Schedules, Shuttle, reference_semantics};
use tenure_scenario::Scenario;

/// Outcomes are compared only where the explorer can list them quickly.
const MAX_CALLS_EXPLORED: usize = 12;
const MAX_STATES: usize = 300;

/// A generated scenario. The bytes that it leaves over choose the thread at each step.
pub struct ReferenceInput {
    scenario: Scenario,
    mode: Mode,
    schedule: Vec<u8>,
}

impl<'a> Arbitrary<'a> for ReferenceInput {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let (mode, actions) = (any_mode(bytes)?, bytes.int_in_range(1..=16)?);
        let bounds = any_api(bytes, Bounds::new(actions, 4).with_version(VERSION))?;
        let scenario = tenure_generate::scenario(bytes, mode, bounds)?;
        Ok(ReferenceInput { scenario, mode, schedule: crate::rest(bytes)?.to_vec() })
    }
}

impl ReferenceInput {
    pub fn check(&self) {
        let version = self.scenario.version;
        let judged = || Check::new(&self.scenario, reference_semantics(version));
        let limits = Limits { max_states: MAX_STATES, ..Limits::default() };
        let is_small = self.scenario.sites.len() <= MAX_CALLS_EXPLORED;
        let compared = is_small.then(|| judged().comparing_outcomes(&limits).ok()).flatten();

        let new_driver = move || AnyReference::<Shuttle>::of(version);
        let schedule = Schedules::Exactly(self.schedule.clone());
        match compared.unwrap_or_else(judged).shuttle(new_driver, schedule) {
            Ok(seen) => {
                let fault = seen.outcomes.iter().find(|outcome| !is_blameless(&outcome.ending));
                assert!(self.mode == Mode::Any || fault.is_none(), "a legal run had {fault:?}");
            }
            Err(failure) => assert!(matches!(failure.cause, Cause::Cut(_)), "{failure}"),
        }
    }
}

impl fmt::Debug for ReferenceInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let schedule: String = self.schedule.iter().map(|byte| format!("{byte:02x}")).collect();
        write!(f, "# Mode::{:?}, Schedules::from_hex({schedule:?})\n{}", self.mode, self.scenario)
    }
}
