//! How an exploration is set up.

use crate::conclusions::conclude;
use crate::limits::Budget;
use crate::readings::Surveyor;
use crate::survey::Effort;
use crate::{Exploration, Limits, Monitor};
use std::num::NonZeroUsize;
use tenure_model::Semantics;
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// Explores every schedule of `scenario`, under every reading that `semantics` leaves open.
///
/// `watch` must have been made for the same scenario.
pub fn explore(
    scenario: &Scenario,
    semantics: &Semantics,
    watch: &Watch,
    limits: &Limits,
) -> Exploration {
    Explorer::new(*limits).explore(scenario, semantics, watch)
}

/// Like [`explore`], but also visits the schedules that cannot add an outcome.
pub fn explore_unreduced(
    scenario: &Scenario,
    semantics: &Semantics,
    watch: &Watch,
    limits: &Limits,
) -> Exploration {
    Explorer::new(*limits).reducing(false).explore(scenario, semantics, watch)
}

/// [`explore`], with more to choose.
#[derive(Clone, Debug)]
pub struct Explorer {
    limits: Limits,
    monitor: Monitor,
    pub(crate) reduces: bool,
    pub(crate) jobs: Option<NonZeroUsize>,
    pub(crate) direct_states: usize,
}

impl Explorer {
    pub fn new(limits: Limits) -> Explorer {
        let monitor = Monitor::default();
        Explorer { limits, monitor, reduces: true, jobs: None, direct_states: 5_000 }
    }

    /// Whether it skips the schedules that cannot add an outcome, as it does by default.
    pub fn reducing(self, reduces: bool) -> Explorer {
        Explorer { reduces, ..self }
    }

    /// The threads that a large search uses. The default is one for each core.
    pub fn with_jobs(self, jobs: NonZeroUsize) -> Explorer {
        Explorer { jobs: Some(jobs), ..self }
    }

    pub fn with_monitor(self, monitor: &Monitor) -> Explorer {
        Explorer { monitor: monitor.clone(), ..self }
    }

    /// How many states are searched directly before the tabled search takes over. Tests choose
    /// none or all, to compare the two.
    #[doc(hidden)]
    pub fn with_direct_states(self, direct_states: usize) -> Explorer {
        Explorer { direct_states, ..self }
    }

    /// See [`explore`].
    pub fn explore(
        &self,
        scenario: &Scenario,
        semantics: &Semantics,
        watch: &Watch,
    ) -> Exploration {
        let budget = Budget::starting_now(self.limits, self.monitor.clone());
        let effort = Effort::default();
        conclude(Surveyor { scenario, watch, budget, explorer: self, effort }, semantics)
    }
}
