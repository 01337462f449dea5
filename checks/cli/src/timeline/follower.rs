//! Follows one process's records, and remembers the latest as bars and words.

use super::Mark;
use super::commands::Commands;
use super::parts::{Activity, Bar, Lane, Step, Timeline};
use super::words::{self, Words, ending};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use tenure_judge::{Header, History, Judge, Record};
use tenure_model::{Api, Code, Id, Operation, Stage};

/// The most records in one timeline. A trace that is no longer is shown whole.
pub const WINDOW: usize = 64;
/// The most objects and commands in one timeline.
const MAX_LIVES: usize = 40;
const MAX_COMMANDS: usize = 16;

pub struct Follower {
    api: Api,
    judge: Judge,
    thread_names: HashMap<u64, String>,
    /// Each thread's open bars, with the objects that they act on.
    stacks: BTreeMap<u64, Vec<(Bar, Vec<Id>)>>,
    closed: VecDeque<(u64, Bar)>,
    /// Each with the objects that it concerns.
    steps: VecDeque<(Step, Vec<Id>)>,
    commands: Commands,
    count: usize,
}

impl Follower {
    /// `parties` are the lines of the calls that are party to a finding.
    pub fn new(header: &Header, parties: BTreeSet<usize>) -> Follower {
        Follower {
            api: header.version.api(),
            judge: Judge::for_trace(header, header.semantics()).past_misuse(),
            thread_names: HashMap::from_iter(header.scenario.as_ref().map(|_| (0, "main".into()))),
            stacks: BTreeMap::new(),
            closed: VecDeque::new(),
            steps: VecDeque::new(),
            commands: Commands::new(parties),
            count: 0,
        }
    }

    /// How many records it has had, not counting notes.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn take(&mut self, line: usize, record: &Record) {
        // A call's handles mean what they did before it. Anything else is known only afterwards.
        let mut concerned = Vec::new();
        let arguments = match record {
            Record::Call { call, .. } => self.words(&mut concerned).handles(call),
            _ => Vec::new(),
        };
        // At the end the judge forgets the objects. It has already reported any malformed record.
        if !matches!(record, Record::End { .. }) {
            self.judge.feed(line, record).ok();
            self.commands.follow(&self.judge, line, record);
        }
        let Some(text) = self.follow(line, record, arguments, &mut concerned) else { return };
        let thread = record.thread().map(|thread| self.thread_name(thread));
        remember(&mut self.steps, (Step { line, thread, text }, concerned));
        self.count += 1;
    }

    /// The latest records, with the objects that they concern and those that are `named`. The
    /// objects of calls in progress count as named, since a hang is about them.
    pub fn timeline(&self, Mark { line, named, related }: &Mark) -> Timeline {
        let marked = line.unwrap_or(0);
        let first = self.steps.front().map_or(0, |(step, _)| step.line);
        let closed = self.closed.iter().filter(|(_, bar)| bar.ends >= Some(first)).cloned();
        let open = (self.stacks.iter())
            .flat_map(|(&thread, stack)| stack.iter().map(move |(bar, _)| (thread, bar.clone())));
        let mut lanes = BTreeMap::<u64, Vec<Bar>>::new();
        closed.chain(open).for_each(|(thread, bar)| lanes.entry(thread).or_default().push(bar));
        let lane = |(thread, bars)| Lane { thread: self.thread_name(thread), bars };

        let mut lives = self.lives(marked, named);
        let mut commands = self.commands.around(first, marked, related);
        let omitted =
            lives.len().saturating_sub(MAX_LIVES) + commands.len().saturating_sub(MAX_COMMANDS);
        commands.truncate(MAX_COMMANDS);
        commands.sort_by_key(|command| command.enqueued);
        lives.truncate(MAX_LIVES);
        lives.sort_by_key(|life| life.created);
        Timeline {
            steps: self.steps.iter().map(|(step, _)| step.clone()).collect(),
            skipped: self.count - self.steps.len(),
            lanes: lanes.into_iter().map(lane).collect(),
            commands,
            lives,
            omitted,
        }
    }

    /// The named come first, then those that were used nearest to the marked line.
    fn lives(&self, marked: usize, named: &[History]) -> Vec<History> {
        let mut steps = Vec::from_iter(&self.steps);
        steps.sort_by_key(|(step, _)| step.line.abs_diff(marked));
        let in_progress = self.stacks.values().flatten().flat_map(|(_, ids)| ids);
        let nearby = steps.into_iter().flat_map(|(_, ids)| ids);
        let latest = |old: &History| self.judge.history(old.id).unwrap_or_else(|| old.clone());
        let mut lives: Vec<History> = named.iter().map(latest).collect();
        for &id in in_progress.chain(nearby) {
            if lives.iter().all(|life| life.id != id) {
                lives.extend(self.judge.history(id));
            }
        }
        lives
    }

    fn words<'a>(&'a self, concerned: &'a mut Vec<Id>) -> Words<'a> {
        Words { api: self.api, judge: &self.judge, concerned }
    }

    /// Opens or closes a record's bar, and puts the record into words.
    fn follow(
        &mut self,
        line: usize,
        record: &Record,
        handles: Vec<Vec<String>>,
        concerned: &mut Vec<Id>,
    ) -> Option<String> {
        Some(match *record {
            Record::Call { thread, ref call, callback, ref name, .. } => {
                let callback = callback.map(|number| self.words(concerned).callback(number));
                let is_post = call.function.operation() == Operation::Post;
                let first = call.function.required().first();
                let position = call.args().position(|(param, _)| Some(&param) == first);
                let subject = (name.as_ref().or(callback.as_ref().filter(|_| is_post)))
                    .or_else(|| handles[position?].first());
                let subject = subject.cloned().unwrap_or_default();
                let arguments = words::arguments(call, &handles, callback.as_deref());
                self.open(
                    line,
                    thread,
                    Activity::Call,
                    [call.function.to_string(), subject],
                    concerned,
                );
                format!("{}({arguments})", call.function)
            }
            Record::Return { thread, code, ref handle, ref event, value, .. } => {
                let bar = self.pop(thread)?;
                let mut said = vec![self.api.describe(code)];
                said.extend(value.map(|number| number.to_string()));
                for address in handle.iter().chain(event) {
                    let is_bound = code == Code::SUCCESS;
                    said.push(if is_bound {
                        self.words(concerned).result(address)
                    } else {
                        address.clone()
                    });
                }
                let text = format!("{} returns {}", bar.title, said.join(", "));
                let error = (code != Code::SUCCESS).then(|| self.api.describe(code));
                self.close(thread, Bar { error, ..bar }, line);
                text
            }
            Record::Callback { thread, id, status, .. } => {
                let name = self.words(concerned).callback(id);
                let on = self.words(concerned).target_of(id);
                let passed = status.map(|status| format!(", passed {}", Stage::describe(status)));
                let of = on.as_ref().map_or(String::new(), |on| format!(" of {on}"));
                let text = format!("callback {name}{of} begins{}", passed.unwrap_or_default());
                self.open(line, thread, Activity::Callback, [name, on.unwrap_or_default()], &[]);
                text
            }
            Record::Completion { thread, id, ref completion } => {
                let name = self.words(concerned).callback(id);
                let details = self.words(concerned).details(completion);
                if completion.more {
                    format!("{name} has an entry with {details}")
                } else {
                    let text = format!("{name} completes with {details}");
                    self.open(
                        line,
                        thread,
                        Activity::Callback,
                        [name, "completes".to_owned()],
                        &[],
                    );
                    text
                }
            }
            Record::Join { thread, child } => {
                self.wait(line, thread, "join", self.thread_name(child))
            }
            Record::Await { thread, callback } => {
                let name = self.words(concerned).callback(callback);
                self.wait(line, thread, "await", name)
            }
            Record::CallbackReturn { thread, .. } | Record::Resume { thread } => {
                let bar = self.pop(thread)?;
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
            Record::Note(_) => return None,
        })
    }

    fn thread_name(&self, thread: u64) -> String {
        self.thread_names.get(&thread).cloned().unwrap_or_else(|| format!("thread {thread}"))
    }

    fn wait(&mut self, line: usize, thread: u64, verb: &str, subject: String) -> String {
        let text = format!("{verb} {subject}");
        self.open(line, thread, Activity::Wait, [verb.to_owned(), subject], &[]);
        text
    }

    fn open(
        &mut self,
        begins: usize,
        thread: u64,
        activity: Activity,
        [title, subject]: [String; 2],
        objects: &[Id],
    ) {
        let stack = self.stacks.entry(thread).or_default();
        let depth = stack.len();
        let bar = Bar { activity, depth, title, subject, error: None, begins, ends: None };
        stack.push((bar, objects.to_vec()));
    }

    fn pop(&mut self, thread: u64) -> Option<Bar> {
        Some(self.stacks.get_mut(&thread)?.pop()?.0)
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
