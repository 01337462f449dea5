//! Follows a trace, and sorts its calls into the threads and callbacks that made them.

use super::names::Names;
use super::statement::Statement;
use super::{Turn, entry};
use crate::trace::completion::UNKNOWN_SOURCE;
use crate::{End, Record};
use std::collections::HashMap;
use tenure_model::{Code, Info, Operation, Param, Stage};
use tenure_scenario::Role;
use tenure_scenario::limits::MAX_THREADS;

pub(super) const MAIN: usize = 0;

/// A trace in the shape of a scenario. Its sites are indices into `calls`, in order of entry.
#[derive(Default)]
pub(super) struct Script {
    pub routines: Vec<Routine>,
    pub calls: Vec<Statement>,
    pub order: Vec<Turn>,
    pub listing: Vec<String>,
}

pub(super) struct Routine {
    pub name: String,
    pub role: Role,
    pub body: Vec<Item>,
    /// Where its block stands in the text. Callbacks, and what they start, have no place.
    place: Option<Place>,
}

/// The indices of the statements that lead from `main` to somewhere. They sort in textual order.
type Place = Vec<usize>;

#[derive(Clone, Copy)]
pub(super) enum Item {
    Call(usize),
    Spawn(usize),
    Join(usize),
    Await(usize),
}

/// A routine that a thread is in the middle of.
struct Frame {
    routine: usize,
    /// The call that it is in, and that call's line in the listing.
    call: Option<(usize, usize)>,
}

#[derive(Default)]
struct Follower<'a> {
    script: Script,
    names: Names,
    main: Option<u64>,
    stacks: HashMap<u64, Vec<Frame>>,
    /// The routine of each application thread, and of each callback number.
    threads: HashMap<u64, usize>,
    callbacks: HashMap<u64, usize>,
    /// The scenario's name for each name and address in the trace.
    variables: HashMap<&'a str, String>,
    /// Where each of the scenario's names is assigned.
    assigned: HashMap<String, Place>,
    /// Whether `main` is in a call, a join or an await.
    main_is_blocked: bool,
}

impl Script {
    pub fn of(records: &[Record]) -> Result<Script, String> {
        let mut follower = Follower::default();
        follower.add_routine("main".to_owned(), Role::Main, Some(Vec::new()));
        for (index, record) in records.iter().enumerate() {
            follower.follow(record).map_err(|why| format!("record {}: {why}", index + 1))?;
        }
        Ok(follower.script)
    }
}

impl<'a> Follower<'a> {
    fn follow(&mut self, record: &'a Record) -> Result<(), String> {
        match *record {
            Record::Note(_) => {}
            Record::Call { .. } => self.enter(record)?,
            Record::Return { .. } => self.leave(record)?,
            Record::Callback { thread, id, status, .. } => {
                let routine = self.callback(id)?;
                let status = status.map(|status| format!(" with {}", Stage::describe(status)));
                self.begin(thread, routine, "begins", &status.unwrap_or_default());
            }
            Record::Completion { thread, id, ref completion } => {
                let routine = self.callback(id)?;
                let sender =
                    |sent: &u64| self.callbacks.get(sent).map(|&routine| self.name(routine));
                let named = completion.map(|source| self.source(source.as_deref()), sender);
                match completion.more {
                    true => self.list(routine, format!("has an entry{}", entry::describe(&named))),
                    false => self.begin(thread, routine, "completes", &entry::describe(&named)),
                }
            }
            Record::CallbackReturn { thread, id } => {
                let routine = self.callback(id)?;
                let stack = self.stacks.entry(thread).or_default();
                stack
                    .pop_if(|frame| frame.routine == routine)
                    .ok_or("the callback has not begun")?;
                self.script.order.push(Turn::CallbackReturn(routine));
                self.list(routine, "ends".to_owned());
            }
            Record::Spawn { thread, child, ref name } => {
                let parent = self.routine_on(thread)?;
                self.start(child, name.as_deref(), parent)?;
            }
            Record::Join { thread, child } => {
                let child = *self.threads.get(&child).ok_or("the joined thread has not begun")?;
                self.block_in(thread, Item::Join(child))?;
            }
            Record::Await { thread, callback } => {
                self.block_in(thread, Item::Await(self.callback(callback)?))?;
            }
            Record::Resume { thread } => {
                let routine = self.routine_on(thread)?;
                self.main_is_blocked &= routine != MAIN;
            }
            Record::Exit { .. } | Record::End { how: End::Finished, .. } => {}
            Record::End { how, .. } => {
                self.script.listing.push(format!("the run ends in a {}", how.name()));
            }
        }
        Ok(())
    }

    fn begin(&mut self, thread: u64, routine: usize, verb: &str, details: &str) {
        let host =
            self.threads.get(&thread).map_or("a driver thread", |&routine| self.name(routine));
        self.list(routine, format!("{verb} on {host}{details}"));
        self.stacks.entry(thread).or_default().push(Frame { routine, call: None });
    }

    fn enter(&mut self, record: &'a Record) -> Result<(), String> {
        let Record::Call { thread, call, callback, name, event_name, callback_name, .. } = record
        else {
            return Ok(());
        };
        let call = call.map(|_, handle| self.spell(handle.as_deref()));
        let here = self.routine_on(*thread).map(|routine| self.next_place(routine))?;
        let is_below =
            |name| here.as_ref().zip(self.assigned.get(name)).is_some_and(|(a, b)| a < b);
        if call.args().flat_map(|(_, value)| value.handles()).any(is_below) {
            // A block sees only the names above it, so the thread goes on in a new one.
            let earlier = self.threads[thread];
            let name = self.name(earlier).to_owned();
            let later = self.start(*thread, Some(&name), MAIN)?;
            self.script.routines[later].body.push(Item::Join(earlier));
        }

        let site = self.script.calls.len();
        let kind = call.function.makes().map(|kind| kind.name());
        let result = (kind.is_some() || name.is_some() && call.info().is_some())
            .then(|| self.names.fresh(name.as_deref(), kind.unwrap_or("answer")));
        let event =
            call.flag(Param::WantEvent).then(|| self.names.fresh(event_name.as_deref(), "event"));
        self.bind(name, &result);
        self.bind(event_name, &event);
        let callback = callback.map(|id| {
            // An operation's routine has the name of its handle.
            let name = result.clone().filter(|_| call.function.operation() == Operation::Post);
            let name =
                name.unwrap_or_else(|| self.names.fresh(callback_name.as_deref(), "callback"));
            let routine = self.add_routine(name.clone(), Role::Callback { site }, None);
            self.callbacks.insert(id, routine);
            name
        });

        self.script.calls.push(Statement { call, result, event, callback });
        self.script.order.push(Turn::Enter(site));
        let routine = self.block_in(*thread, Item::Call(site))?;
        if let Some(frame) = self.stacks.get_mut(thread).and_then(|stack| stack.last_mut()) {
            frame.call = Some((site, self.script.listing.len()));
        }
        self.list(routine, self.script.calls[site].to_string());
        Ok(())
    }

    fn leave(&mut self, record: &'a Record) -> Result<(), String> {
        let Record::Return { thread, code, handle, event, value, .. } = record else {
            return Ok(());
        };
        let frame = self.stacks.get_mut(thread).and_then(|stack| stack.last_mut());
        let open = frame.and_then(|frame| Some((frame.routine, frame.call.take()?)));
        let (routine, (site, entry_line)) = open.ok_or("a return without a call")?;
        self.main_is_blocked &= routine != MAIN;

        let info = self.script.calls[site].call.info();
        let is_new = handle.as_deref().is_some_and(|address| !self.variables.contains_key(address));
        if info.is_some() && is_new && self.script.calls[site].result.is_none() {
            // Later calls can get at this handle only through the query.
            self.script.calls[site].result = Some(self.names.fresh(None, "answer"));
            self.script.listing[entry_line] =
                format!("{}: {}", self.name(routine), self.script.calls[site]);
        }
        let statement = &self.script.calls[site];
        let function = statement.call.function;
        let (result, event_name) = (statement.result.clone(), statement.event.clone());
        if info.is_none() || is_new {
            self.bind(handle, &result);
        }
        self.bind(event, &event_name);
        if let Some(mut place) = self.script.routines[routine].place.clone() {
            place.push(self.script.routines[routine].body.len() - 1);
            self.assigned
                .extend(result.into_iter().chain(event_name).map(|name| (name, place.clone())));
        }

        let answer = self.answer(info.filter(|_| *code == Code::SUCCESS), handle, *value);
        let number = value.filter(|_| function.answers_number()).map(|number| number.to_string());
        let (answer, code) = (answer.or(number), function.api().describe(*code));
        let outcome =
            answer.map_or(format!("returns {code}"), |answer| format!("answers {answer}"));
        self.list(routine, format!("{function} {outcome}"));
        self.script.order.push(Turn::Return(site));
        Ok(())
    }

    fn answer(
        &self,
        info: Option<Info>,
        at: &Option<String>,
        value: Option<i32>,
    ) -> Option<String> {
        match info?.handle_class() {
            Some(_) => Some(self.spell(at.as_deref())),
            None => Some(info?.describe(value?)),
        }
    }

    /// The innermost routine on a thread. One that appears unannounced is started from `main`.
    fn routine_on(&mut self, thread: u64) -> Result<usize, String> {
        if let Some(frame) = self.stacks.get(&thread).and_then(|stack| stack.last()) {
            return Ok(frame.routine);
        }
        if *self.main.get_or_insert(thread) != thread {
            return self.start(thread, None, MAIN);
        }
        self.run_on(thread, MAIN);
        Ok(MAIN)
    }

    fn start(&mut self, thread: u64, name: Option<&str>, parent: usize) -> Result<usize, String> {
        // Ahead of what `main` is blocked in, which may be waiting for this very thread.
        let blocked = usize::from(parent == MAIN && self.main_is_blocked);
        let Routine { body, place, .. } = &self.script.routines[parent];
        let index = body.len() - blocked;
        let place = place.as_ref().map(|place| [place, &[index][..]].concat());
        let is_thread = |routine: &&Routine| !matches!(routine.role, Role::Callback { .. });
        if self.script.routines.iter().filter(is_thread).count() == MAX_THREADS {
            return Err(format!("a scenario has at most {MAX_THREADS} threads"));
        }
        let name = self.names.fresh(name, "thread");
        let routine = self.add_routine(name, Role::Thread, place);
        self.script.routines[parent].body.insert(index, Item::Spawn(routine));
        self.run_on(thread, routine);
        Ok(routine)
    }

    fn run_on(&mut self, thread: u64, routine: usize) {
        self.threads.insert(thread, routine);
        self.stacks.insert(thread, vec![Frame { routine, call: None }]);
    }

    /// Adds the statement that a thread is now in, and gives its routine.
    fn block_in(&mut self, thread: u64, item: Item) -> Result<usize, String> {
        let routine = self.routine_on(thread)?;
        self.script.routines[routine].body.push(item);
        self.main_is_blocked |= routine == MAIN;
        Ok(routine)
    }

    fn add_routine(&mut self, name: String, role: Role, place: Option<Place>) -> usize {
        self.script.routines.push(Routine { name, role, body: Vec::new(), place });
        self.script.routines.len() - 1
    }

    fn next_place(&self, routine: usize) -> Option<Place> {
        let Routine { body, place, .. } = &self.script.routines[routine];
        Some([place.as_deref()?, &[body.len()]].concat())
    }

    fn callback(&self, id: u64) -> Result<usize, String> {
        self.callbacks.get(&id).copied().ok_or_else(|| format!("no call registered callback {id}"))
    }

    fn bind(&mut self, in_trace: &'a Option<String>, in_scenario: &Option<String>) {
        self.variables.extend(in_trace.as_deref().zip(in_scenario.clone()));
    }

    fn spell(&self, handle: Option<&str>) -> String {
        let name = |handle| self.variables.get(handle).map_or("GARBAGE", String::as_str);
        handle.map_or("NULL", name).to_owned()
    }

    fn source(&self, source: Option<&str>) -> String {
        source.map_or(UNKNOWN_SOURCE.to_owned(), |_| self.spell(source))
    }

    fn name(&self, routine: usize) -> &str {
        &self.script.routines[routine].name
    }

    fn list(&mut self, routine: usize, text: String) {
        self.script.listing.push(format!("{}: {text}", self.name(routine)));
    }
}
