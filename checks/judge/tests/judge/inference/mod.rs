//! How hidden steps are inferred: what no trace shows, or only as slowness.

mod dependence;
mod hazards;
mod search;
mod shortcuts;

#[path = "../../../../../model/tests/model/run.rs"]
#[allow(dead_code, reason = "the model's own tests use the rest")]
mod run;

use tenure_judge::inference::Hypothesis;

impl run::Run {
    fn hypothesis(&self) -> Hypothesis {
        Hypothesis::new(self.state.clone(), &self.semantics)
    }
}
