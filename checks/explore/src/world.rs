//! A state of the search: the model's state, and how far the scenario's program has come.

use crate::witness::Trail;
use std::hash::{Hash, Hasher};
use tenure_model::{Activity, Answer, Call, Code, Handle, Reply, RuleSet, State, Thread};
use tenure_scenario::outcome::{Notes, Watch};
use tenure_scenario::{Operand, Role, Scenario, Site};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct World {
    pub model: State,
    /// One for each routine.
    pub progress: Vec<Progress>,
    pub variables: Vec<Handle>,
    pub notes: Notes,
    pub past: Past,
}

/// How far a thread or callback has come.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Progress {
    NotStarted,
    /// Before or inside this statement.
    At(u32),
    Done,
}

/// How a world was reached. All pasts compare equal, so the search keeps the first that it finds
/// for each world, which in a breadth-first search is a shortest.
#[derive(Clone, Default)]
pub(crate) struct Past {
    pub trail: Trail,
    /// The rules of open questions that the run has broken.
    pub disputes: RuleSet,
}

impl PartialEq for Past {
    fn eq(&self, _: &Past) -> bool {
        true
    }
}

impl Eq for Past {}

impl Hash for Past {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl World {
    pub fn new(scenario: &Scenario, watch: &Watch) -> World {
        let mut world = World {
            model: State::default(),
            progress: vec![Progress::NotStarted; scenario.routines.len()],
            // A program that reads a variable too early finds whatever the memory held.
            variables: vec![Handle::Garbage; scenario.variables.len()],
            notes: watch.notes(),
            past: Past::default(),
        };
        world.progress[0] = Progress::At(0);
        watch.began(&mut world.notes, tenure_scenario::Subject::Routine(0));
        world
    }

    /// The routines that are between statements, each with its thread and its next statement.
    pub fn between_statements(&self, scenario: &Scenario) -> Vec<(Thread, usize, usize)> {
        let threads = scenario.routines.iter().enumerate().filter_map(|(index, routine)| {
            let thread = Thread::Numbered(index as u64);
            let is_thread = !matches!(routine.role, Role::Callback { .. });
            (is_thread && self.model.activity(thread).is_none()).then_some((thread, index))
        });
        let callbacks = self.model.activities().filter_map(|(thread, activity)| match activity {
            Activity::Callback(id) => Some((thread, scenario.site_of(id)?.callback?)),
            _ => None,
        });
        let with_position = |(thread, routine): (Thread, usize)| match self.progress[routine] {
            Progress::At(next) => Some((thread, routine, next as usize)),
            Progress::NotStarted | Progress::Done => None,
        };
        threads.chain(callbacks).filter_map(with_position).collect()
    }

    pub fn finish_statement(&mut self, routine: usize) {
        if let Progress::At(next) = &mut self.progress[routine] {
            *next += 1;
        }
    }

    /// The site's call, with the variables' present values.
    pub fn bind(&self, site: &Site) -> Call {
        site.call.map(|_, operand| match *operand {
            Operand::Null => Handle::Null,
            Operand::Garbage => Handle::Garbage,
            Operand::Variable(variable) => self.variables[variable],
        })
    }

    /// Stores the handles that the site's call gives back. A call that fails gives NULL.
    pub fn assign(&mut self, site: &Site, reply: Reply) {
        let made = |id: Option<_>| {
            id.filter(|_| reply.code == Code::SUCCESS).map_or(Handle::Null, Handle::Of)
        };
        if let Some(variable) = site.result {
            self.variables[variable] = match reply.answer {
                Answer::Handle(handle) => handle,
                _ => made(site.call.product()),
            };
        }
        if let Some(variable) = site.event {
            self.variables[variable] = made(Some(site.call.id));
        }
    }
}
