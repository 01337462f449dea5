//! How an exploration is set up.

use crate::conclusions::conclude;
use crate::limits::Budget;
use crate::surveyor::Surveyor;
use crate::{Exploration, Limits, Monitor};
use std::num::NonZeroUsize;
use std::time::Duration;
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
    pub(crate) method: Option<Method>,
    max_time: Option<Duration>,
}

/// The ways to search, in the order in which they are tried.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Breadth first and with no invisible steps, for as long as the search is small.
    Shortest,
    /// Depth first, for as long as the search is small.
    Brief,
    /// With a table of turns and stubborn sets, for as long as the table pays.
    Tabled,
    /// Depth first, to the end.
    Direct,
}

impl Explorer {
    pub fn new(limits: Limits) -> Explorer {
        let monitor = Monitor::default();
        Explorer { limits, monitor, reduces: true, jobs: None, method: None, max_time: None }
    }

    /// One for a command that can do without the search's answer. It keeps to one thread, and gives
    /// up after 100,000 states, 256 MiB or 20 seconds.
    pub fn modest() -> Explorer {
        let explorer = Explorer::new(Limits { max_states: 100_000, max_memory: 256 << 20 });
        Explorer {
            max_time: Some(Duration::from_secs(20)),
            ..explorer.with_jobs(NonZeroUsize::MIN)
        }
    }

    pub fn with_time_limit(self, max_time: Duration) -> Explorer {
        Explorer { max_time: Some(max_time), ..self }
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

    /// Keeps to one method however large the search is, so that tests can compare them.
    #[doc(hidden)]
    pub fn with_method(self, method: Method) -> Explorer {
        Explorer { method: Some(method), ..self }
    }

    /// See [`explore`].
    pub fn explore(
        &self,
        scenario: &Scenario,
        semantics: &Semantics,
        watch: &Watch,
    ) -> Exploration {
        let budget = Budget::starting_now(self.limits, self.max_time, self.monitor.clone());
        conclude(Surveyor::new(scenario, semantics, watch, self, budget), semantics)
    }
}
