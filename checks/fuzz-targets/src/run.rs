//! A generated scenario, and one of the model's runs of it.

use arbitrary::{Result, Unstructured};
use std::fmt;
use tenure_explore::{Witness, walk};
use tenure_generate::{Bounds, Mode};
use tenure_model::{Profile, Question, Version};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::{Ending, Watch};

pub(crate) struct Run {
    /// It answers every open question.
    pub scenario: Scenario,
    mode: Mode,
    seed: u16,
}

pub(crate) fn any_mode(bytes: &mut Unstructured) -> Result<Mode> {
    bytes.choose(&[Mode::Legal, Mode::Any]).copied()
}

/// `bounds` as they are, which is for OpenCL, or turned to another API.
pub(crate) fn any_api(bytes: &mut Unstructured, bounds: Bounds) -> Result<Bounds> {
    use Version::{Dgram, Gni, Rdm};
    let opencl = bounds.version;
    Ok(bounds.with_version(*bytes.choose(&[opencl, opencl, opencl, Rdm, Rdm, Dgram, Gni, Gni])?))
}

pub(crate) fn is_blameless(ending: &Ending) -> bool {
    matches!(ending, Ending::Clean | Ending::ImplementationDefined)
}

impl Run {
    pub fn new(bytes: &mut Unstructured, bounds: Bounds) -> Result<Run> {
        let (mode, (seed, mut bits)) = (any_mode(bytes)?, bytes.arbitrary::<(u16, u32)>()?);
        let mut next_bit = || {
            bits = bits.rotate_right(1);
            bits as usize & 1
        };
        let bounds = any_api(bytes, bounds)?;
        let (api, mut scenario) =
            (bounds.version.api(), tenure_generate::scenario(bytes, mode, bounds)?);
        let questions = Question::ALL.iter().filter(|question| question.concerns(api));
        scenario.readings = questions.map(|question| question.readings()[next_bit()]).collect();
        let profiles = Profile::ALL.iter().copied().filter(|profile| profile.concerns(api));
        scenario.profiles = profiles.filter(|_| next_bit() == 1).collect();
        Ok(Run { scenario, mode, seed })
    }

    /// Panics if the model gets stuck, or faults a scenario that is meant to be legal.
    pub fn walk(&self) -> Witness {
        let (semantics, watch) = (self.scenario.semantics(), Watch::new(&self.scenario, &[]));
        let run = walk(&self.scenario, &semantics, &watch, self.seed.into());
        let run = run.unwrap_or_else(|cut| panic!("{cut}"));
        let ending = &run.outcome.ending;
        assert!(self.mode == Mode::Any || is_blameless(ending), "a legal run ended in {ending:?}");
        run
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "# Mode::{:?}, walked with seed {}\n{}", self.mode, self.seed, self.scenario)
    }
}
