//! The search for large scenarios, which seldom asks the model anything.
//!
//! A state is a row of numbers, one for each cell of the world ([`layout`]). An actor's turn depends
//! only on the few cells that it reads, so the model works it out once and a [`table`] remembers it.
//! The [`footprints`] of the turns show which commute, and so which a state may leave for later
//! ([`stubborn`]). They are learnt on the way, so a [`pass`] that finds a new one is repeated.

mod cursor;
mod footprints;
mod layout;
mod pass;
mod recent;
mod stubborn;
mod table;
mod worker;

use crate::limits::Budget;
use crate::stepper::{Actors, Stepper};
use crate::survey::{Effort, Survey};
use crate::{Cut, Explorer};
use footprints::Footprints;
use std::num::NonZeroUsize;
use std::sync::Arc;
use worker::Worker;

/// Random runs learn most footprints before the first pass. They stop when this many in a row
/// have found no new one, or at the limit.
const IDLE_WALKS: usize = 20;
const MAX_WALKS: usize = 400;

/// Why a search has not come to its end.
#[derive(Clone)]
pub(crate) enum Stop {
    Cut(Cut),
    /// Its turns read so much that they seldom recur. The direct search will do better.
    TooFewHits,
}

impl From<Cut> for Stop {
    fn from(cut: Cut) -> Stop {
        Stop::Cut(cut)
    }
}

/// Adds everything that the scenario can do to `survey`. It stops early once `is_futile` says so.
pub(crate) fn search(
    mut stepper: Stepper,
    budget: &Budget,
    explorer: &Explorer,
    survey: &mut Survey,
    effort: &mut Effort,
    is_futile: impl FnMut(&Survey) -> bool,
) -> Result<(), Stop> {
    stepper.callbacks_return = stepper.no_callback_waits();
    let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let (jobs, earlier_states) = (explorer.jobs.unwrap_or_else(cores).get(), effort.states);
    let (actors, stepper) = (Arc::new(Actors::of(&stepper)), Arc::new(stepper));
    let worker = |_| Worker::new(stepper.clone(), actors.clone(), explorer.reduces);
    let mut workers = (0..jobs).map(worker).collect();
    let mut search = Search { budget, earlier_states, survey, effort };

    match explorer.reduces {
        true => search.passes(workers, is_futile),
        false => search.pass(&mut workers, None).map(drop),
    }
}

struct Search<'a> {
    budget: &'a Budget,
    earlier_states: usize,
    survey: &'a mut Survey,
    effort: &'a mut Effort,
}

impl Search<'_> {
    /// Makes passes until one has known all the footprints that it met, or `is_futile` says to stop.
    fn passes(
        &mut self,
        mut workers: Vec<Worker>,
        mut is_futile: impl FnMut(&Survey) -> bool,
    ) -> Result<(), Stop> {
        let walked = self.walk(&mut workers[0]);
        self.collect(&workers);
        walked?;

        let mut known = Arc::new(Footprints::default());
        Arc::make_mut(&mut known).absorb(workers.iter().flat_map(|worker| &worker.footprints));
        while !is_futile(self.survey) {
            let has_pruned = self.pass(&mut workers, Some(known.clone()))?;
            let has_learnt = Arc::make_mut(&mut known)
                .absorb(workers.iter().flat_map(|worker| &worker.footprints));
            if !(has_pruned && has_learnt) {
                break;
            }
        }
        Ok(())
    }

    fn walk(&self, worker: &mut Worker) -> Result<(), Stop> {
        let mut random = fastrand::Rng::with_seed(0);
        let revision = |worker: &Worker| worker.footprints.as_ref().map(Footprints::revision);
        let mut idle = 0;
        for _ in 0..MAX_WALKS {
            let before = revision(worker);
            worker.walk(&mut random, self.budget)?;
            idle = if revision(worker) == before { idle + 1 } else { 0 };
            if idle == IDLE_WALKS {
                break;
            }
        }
        Ok(())
    }

    /// Gives whether any move was left out.
    fn pass(
        &mut self,
        workers: &mut Vec<Worker>,
        known: Option<Arc<Footprints>>,
    ) -> Result<bool, Stop> {
        let totals = pass::run(workers, known, self.budget, self.earlier_states);
        self.effort.states = totals.states;
        self.collect(workers);
        totals.stop.map_or(Ok(totals.has_pruned), Err)
    }

    fn collect(&mut self, workers: &[Worker]) {
        for worker in workers {
            self.survey.absorb(&worker.survey);
            self.effort.consulted |= worker.consulted;
        }
    }
}
