//! A state of the search: the model's state, and how far the scenario's program has come.

mod cells;

use crate::Move;
use crate::cells::Place;
use crate::trail::Trail;
use cells::ReadLog;
use imbl::Vector;
use std::hash::{Hash, Hasher};
use std::iter::repeat_n;
use tenure_model::{Activity, Answer, Call, Code, Handle, Reply, RuleSet, State, Thread};
use tenure_scenario::outcome::{Notes, Watch};
use tenure_scenario::{Operand, Role, Scenario, Site, Subject};

/// The private parts are read and written through methods that log the access.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct World {
    pub model: State,
    /// One for each routine.
    progress: Vector<Progress>,
    variables: Vector<Handle>,
    notes: Notes,
    pub past: Past,
    reads: ReadLog,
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
    pub trail: Trail<Move>,
    /// The rules of open questions that the run has broken.
    pub disputes: RuleSet,
}

impl Past {
    /// Goes on as `rest` does, which begins where this ends.
    pub fn extend(&mut self, rest: &Past) {
        rest.trail.steps().into_iter().for_each(|one| self.trail.push(one));
        self.disputes |= rest.disputes;
    }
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
            progress: repeat_n(Progress::NotStarted, scenario.routines.len()).collect(),
            // A program that reads a variable too early finds whatever the memory held.
            variables: repeat_n(Handle::Garbage, scenario.variables.len()).collect(),
            notes: watch.notes(),
            past: Past::default(),
            reads: ReadLog::default(),
        };
        world.progress[0] = Progress::At(0);
        watch.began(&mut world.notes, Subject::Routine(0));
        world
    }

    pub fn with_model(&self, model: State) -> World {
        World {
            model,
            progress: self.progress.clone(),
            variables: self.variables.clone(),
            notes: self.notes.clone(),
            past: self.past.clone(),
            reads: self.reads.clone(),
        }
    }

    pub fn progress(&self, routine: usize) -> Progress {
        self.reads.note(Place::Progress, [routine]);
        self.progress[routine]
    }

    pub fn set_progress(&mut self, routine: usize, progress: Progress) {
        self.reads.note(Place::Progress, [routine]);
        if self.progress[routine] == Progress::Done || progress == Progress::Done {
            self.reads.note(Place::Finish, [routine]);
        }
        self.progress[routine] = progress;
    }

    pub fn is_done(&self, routine: usize) -> bool {
        self.reads.note(Place::Finish, [routine]);
        self.progress[routine] == Progress::Done
    }

    pub fn has_unfinished_routines(&self) -> bool {
        (0..self.progress.len()).any(|routine| matches!(self.progress(routine), Progress::At(_)))
    }

    pub fn notes(&self) -> &Notes {
        self.reads.note(Place::Note, self.notes.indices());
        &self.notes
    }

    /// For comparing with the notes after a move, which differ only in those that it has read.
    pub fn unlogged_notes(&self) -> &Notes {
        &self.notes
    }

    /// The notes, for `watch` to change those about this subject and no other.
    pub fn notes_about(&mut self, watch: &Watch, subject: Subject) -> &mut Notes {
        self.reads.note(Place::Note, watch.notes_about(subject));
        &mut self.notes
    }

    fn variable(&self, variable: usize) -> Handle {
        self.reads.note(Place::Variable, [variable]);
        self.variables[variable]
    }

    fn set_variable(&mut self, variable: usize, handle: Handle) {
        self.reads.note(Place::Variable, [variable]);
        self.variables[variable] = handle;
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
        let with_position = |(thread, routine): (Thread, usize)| match self.progress(routine) {
            Progress::At(next) => Some((thread, routine, next as usize)),
            Progress::NotStarted | Progress::Done => None,
        };
        threads.chain(callbacks).filter_map(with_position).collect()
    }

    pub fn finish_statement(&mut self, routine: usize) {
        if let Progress::At(next) = self.progress(routine) {
            self.set_progress(routine, Progress::At(next + 1));
        }
    }

    /// The site's call, with the variables' present values.
    pub fn bind(&self, site: &Site) -> Call {
        site.call.map(|_, &operand| self.handle(operand))
    }

    pub fn handle(&self, operand: Operand) -> Handle {
        match operand {
            Operand::Null => Handle::Null,
            Operand::Garbage => Handle::Garbage,
            Operand::Variable(variable) => self.variable(variable),
        }
    }

    /// Stores the handles that the site's call gives back. A call that fails gives NULL.
    pub fn assign(&mut self, site: &Site, reply: Reply) {
        let made = |id: Option<_>| {
            id.filter(|_| reply.code == Code::SUCCESS).map_or(Handle::Null, Handle::Of)
        };
        if let Some(variable) = site.result {
            let handle = match reply.answer {
                Answer::Handle(handle) => handle,
                _ => made(site.call.product()),
            };
            self.set_variable(variable, handle);
        }
        if let Some(variable) = site.event {
            self.set_variable(variable, made(Some(site.call.id)));
        }
    }
}
