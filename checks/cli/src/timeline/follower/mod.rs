//! Follows one process's records, and remembers the latest as bars and words.

mod effects;
mod words;

use super::cast::{Cast, Member};
use super::parts::{Activity, Bar, Lane, Step, Timeline};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use tenure_judge::{Header, Record};
use tenure_model::{Api, Code, Function, Operation, Stage};
use words::ending;

/// The most records in one timeline. A trace that is no longer is shown whole.
pub const WINDOW: usize = 64;

type Handle = Option<String>;

pub struct Follower<'a> {
    api: Api,
    is_program: bool,
    /// The names in the findings, whose objects must not be forgotten.
    named: &'a HashSet<String>,
    cast: Cast,
    /// The callbacks and operations that have not begun, by number.
    awaited: HashMap<u64, Awaited>,
    /// The names that `await`s and completions may still refer to, by number.
    begun: VecDeque<(u64, String)>,
    thread_names: HashMap<u64, String>,
    stacks: BTreeMap<u64, Vec<Open>>,
    closed: VecDeque<(u64, Bar)>,
    steps: VecDeque<Step>,
    count: usize,
}

struct Awaited {
    name: String,
    /// The object that a callback is registered on, or the operation itself.
    on: Option<Member>,
    is_destructor: bool,
}

struct Open {
    bar: Bar,
    call: Option<Entered>,
}

/// What a call's return needs of its entry.
struct Entered {
    function: Function,
    is_seen: bool,
    /// The objects that it retains or gives up.
    targets: Vec<Member>,
    /// The operation that it has started.
    operation: Option<Member>,
    name: Option<String>,
    event_name: Option<String>,
}

impl<'a> Follower<'a> {
    pub fn new(header: &Header, named: &'a HashSet<String>) -> Follower<'a> {
        Follower {
            api: header.version.api(),
            is_program: header.program.is_some(),
            named,
            cast: Cast::default(),
            awaited: HashMap::new(),
            begun: VecDeque::new(),
            thread_names: HashMap::from_iter(header.scenario.as_ref().map(|_| (0, "main".into()))),
            stacks: BTreeMap::new(),
            closed: VecDeque::new(),
            steps: VecDeque::new(),
            count: 0,
        }
    }

    /// How many records it has had, not counting notes.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn take(&mut self, line: usize, record: &Record) {
        let Some(text) = self.follow(line, record) else { return };
        let thread = record.thread().map(|thread| self.thread_name(thread));
        remember(&mut self.steps, Step { line, thread, text });
        self.count += 1;
        self.cast.sweep(self.first_line(), self.named);
    }

    /// The latest records, with the objects that they concern and those that are `named`. The
    /// objects of calls in progress count as named, since a hang is about them.
    pub fn timeline(&self, marked: usize, mut named: HashSet<String>) -> Timeline {
        let first = self.first_line();
        let closed = self.closed.iter().filter(|(_, bar)| bar.ends >= Some(first)).cloned();
        let open = (self.stacks.iter())
            .flat_map(|(&thread, stack)| stack.iter().map(move |open| (thread, open.bar.clone())));
        let mut lanes = BTreeMap::<u64, Vec<Bar>>::new();
        closed.chain(open).for_each(|(thread, bar)| lanes.entry(thread).or_default().push(bar));
        let lane = |(thread, bars)| Lane { thread: self.thread_name(thread), bars };
        named.extend(self.stacks.values().flatten().map(|open| open.bar.subject.clone()));
        let (lives, omitted) = self.cast.lives(first, marked, &named);
        Timeline {
            steps: self.steps.iter().cloned().collect(),
            skipped: self.count - self.steps.len(),
            lanes: lanes.into_iter().map(lane).collect(),
            lives,
            omitted,
        }
    }

    /// Takes a record's effect, and puts it into words.
    fn follow(&mut self, line: usize, record: &Record) -> Option<String> {
        Some(match *record {
            Record::Call {
                thread,
                ref call,
                callback,
                line: site,
                ref name,
                ref event_name,
                ref callback_name,
            } => {
                // An operation with no name is called what findings call it.
                let is_post = call.function.operation() == Operation::Post;
                let place =
                    || Some(format!("{} of line {}", call.function, site.filter(|_| is_post)?));
                let names = [&name.clone().or_else(place), event_name, callback_name];
                self.enter(line, thread, call, callback, names)
            }
            Record::Return { thread, code, ref handle, ref event, value, .. } => {
                let Open { bar, call } = self.pop(thread)?;
                let made = call.map(|call| self.leave(&bar, line, call, code, [handle, event]));
                let said =
                    [self.api.describe(code)].into_iter().chain(value.map(|it| it.to_string()));
                let said: Vec<_> = said.chain(made.into_iter().flatten()).collect();
                let text = format!("{} returns {}", bar.title, said.join(", "));
                let error = (code != Code::SUCCESS).then(|| self.api.describe(code));
                self.close(thread, Bar { error, ..bar }, line);
                text
            }
            Record::Callback { thread, id, status, .. } => {
                let (name, on) = self.begin(line, id);
                let passed = status.map(|it| format!(", passed {}", Stage::describe(it)));
                let of = on.as_ref().map_or(String::new(), |on| format!(" of {on}"));
                let text = format!("callback {name}{of} begins{}", passed.unwrap_or_default());
                self.open(line, thread, Activity::Callback, name, on.unwrap_or_default(), None);
                text
            }
            Record::Completion { thread, id, ref completion } => {
                let details = self.details(line, completion);
                let (name, _) = self.begin(line, id);
                let text = format!("{name} completes with {details}");
                self.open(line, thread, Activity::Callback, name, "completes".to_owned(), None);
                text
            }
            Record::Join { thread, child } => {
                self.wait(line, thread, "join", self.thread_name(child))
            }
            Record::Await { thread, callback } => {
                self.wait(line, thread, "await", self.name_of_number(callback))
            }
            Record::CallbackReturn { thread, .. } | Record::Resume { thread } => {
                let Open { bar, .. } = self.pop(thread)?;
                let text = match bar.activity {
                    Activity::Wait => format!("{} {} is over", bar.title, bar.subject),
                    _ => format!("{} ends", bar.title),
                };
                self.close(thread, bar, line);
                text
            }
            Record::Spawn { child, ref name, .. } => {
                self.thread_names.extend(name.clone().map(|name| (child, name)));
                format!("starts {}", self.thread_name(child))
            }
            Record::Exit { .. } => "exits".to_owned(),
            Record::End { how, waited_ms, ref detail } => ending(how, waited_ms, detail.as_deref()),
            _ => return None,
        })
    }

    fn first_line(&self) -> usize {
        self.steps.front().map_or(0, |step| step.line)
    }

    fn wait(&mut self, line: usize, thread: u64, verb: &str, subject: String) -> String {
        let text = format!("{verb} {subject}");
        self.open(line, thread, Activity::Wait, verb.to_owned(), subject, None);
        text
    }

    fn open(
        &mut self,
        begins: usize,
        thread: u64,
        activity: Activity,
        title: String,
        subject: String,
        call: Option<Entered>,
    ) {
        let stack = self.stacks.entry(thread).or_default();
        let depth = stack.len();
        let bar = Bar { activity, depth, title, subject, error: None, begins, ends: None };
        stack.push(Open { bar, call });
    }

    fn pop(&mut self, thread: u64) -> Option<Open> {
        self.stacks.get_mut(&thread)?.pop()
    }

    fn close(&mut self, thread: u64, bar: Bar, line: usize) {
        remember(&mut self.closed, (thread, Bar { ends: Some(line), ..bar }));
    }
}

/// Adds to a list of which only the latest can be in a timeline.
fn remember<T>(latest: &mut VecDeque<T>, item: T) {
    if latest.len() == WINDOW {
        latest.pop_front();
    }
    latest.push_back(item);
}
