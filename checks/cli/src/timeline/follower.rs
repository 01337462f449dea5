//! Follows one process's records, and remembers the latest as bars and words.

use super::cast::{Cast, Member};
use super::{Activity, Bar, Lane, Step, Timeline, WINDOW};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use tenure_judge::{End, Header, Record};
use tenure_model::{Api, Call, Code, Completion, Function, Kind, Operation};
use tenure_model::{Param, Payload, Stage, Value};
use tenure_scenario::{Operand, value_text};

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

    fn enter(
        &mut self,
        line: usize,
        thread: u64,
        call: &Call<Handle>,
        number: Option<u64>,
        [name, event_name, callback_name]: [&Option<String>; 3],
    ) -> String {
        let (function, operation) = (call.function, call.function.operation());
        let given_up: &[Handle] = match function {
            Function::SvmFree => call.handles(Param::Svm),
            Function::EnqueueSvmFree => call.handles(Param::Pointers),
            Function::EnqueueUnmapMemObject => call.handles(Param::Mapping),
            _ if matches!(operation, Operation::Retain | Operation::Release) => {
                call.first_handle().map_or(&[], std::slice::from_ref)
            }
            _ => &[],
        };
        let find = if function == Function::EnqueueUnmapMemObject {
            Cast::find_mapping
        } else {
            Cast::find
        };
        let targets =
            given_up.iter().filter_map(|it| find(&mut self.cast, it.as_ref()?, line)).collect();

        let mut started = None;
        if let Some(number) = number {
            let subject = call.first_handle().and_then(|it| self.cast.find(it.as_ref()?, line));
            let awaited = if operation == Operation::Post {
                let name = name.clone().unwrap_or_else(|| format!("operation {number}"));
                let member = self.cast.create(name.clone(), Kind::Operation, line);
                self.cast.alias(&name, member);
                started = Some(member);
                Awaited { name, on: started, is_destructor: false }
            } else {
                let name = callback_name.clone().or_else(|| self.christen("callback"));
                let is_destructor = operation == Operation::SetDestructor;
                if let Some(life) = subject.and_then(|it| self.cast.touch(it, line)) {
                    life.is_watched |= is_destructor;
                }
                Awaited {
                    name: name.unwrap_or_else(|| format!("#{number}")),
                    on: subject,
                    is_destructor,
                }
            };
            self.awaited.insert(number, awaited);
        }

        let callback = number.map(|number| self.name_of_number(number));
        let arguments = self.arguments(line, call, callback.as_deref());
        let subject = name.clone().or_else(|| Some(self.spell(line, call.first_handle()?)));
        let entered = Entered {
            function,
            is_seen: !call.flag(Param::Unseen),
            targets,
            operation: started,
            name: name.clone(),
            event_name: event_name.clone(),
        };
        let (title, subject) = (function.to_string(), subject.unwrap_or_default());
        self.open(line, thread, Activity::Call, title, subject, Some(entered));
        format!("{function}({})", arguments.join(", "))
    }

    /// Takes the effect of a call that has returned, and names the handles that it gave.
    fn leave(
        &mut self,
        bar: &Bar,
        line: usize,
        call: Entered,
        code: Code,
        [handle, event]: [&Handle; 2],
    ) -> Vec<String> {
        if code != Code::SUCCESS {
            call.operation.into_iter().for_each(|refused| self.cast.release(refused, line));
            return handle.iter().chain(event).cloned().collect();
        }
        for target in call.targets {
            match call.function.operation() {
                Operation::Retain => self.cast.retain(target, line),
                _ => self.cast.release(target, bar.begins),
            }
        }
        let kind =
            call.function.makes().filter(|it| !matches!(it, Kind::Platform | Kind::RootDevice));
        let products = [(handle, kind, call.name), (event, Some(Kind::Event), call.event_name)];
        let mut names = Vec::new();
        for (address, kind, name) in products {
            let Some(address) = address else { continue };
            let member = match (kind, call.operation) {
                (_, Some(operation)) => Some(operation),
                (Some(_), _) if !call.is_seen => None,
                (Some(kind), _) => {
                    let name = name.clone().or_else(|| self.christen(kind.name()));
                    Some(self.cast.create(name.unwrap_or(address.clone()), kind, line))
                }
                // A query gives an object that is there already, perhaps under a further name.
                (None, _) => self.cast.find(address, line),
            };
            match member {
                Some(member) if kind == Some(Kind::Mapping) => self.cast.map(address, member),
                Some(member) => self.cast.alias(address, member),
                None => self.cast.disown(address),
            }
            name.zip(member).into_iter().for_each(|(name, member)| self.cast.alias(&name, member));
            names.push(match member.and_then(|it| self.cast.name(it)).filter(|it| it != address) {
                Some(name) => format!("{name} at {address}"),
                None => address.clone(),
            });
        }
        names
    }

    /// A callback or a completion begins. Gives its name, and that of its object.
    fn begin(&mut self, line: usize, number: u64) -> (String, Option<String>) {
        let Some(Awaited { name, on, is_destructor }) = self.awaited.remove(&number) else {
            return (self.name_of_number(number), None);
        };
        remember(&mut self.begun, (number, name.clone()));
        let Some((member, life)) = on.and_then(|it| Some((it, self.cast.touch(it, line)?))) else {
            return (name, None);
        };
        if is_destructor {
            life.destroyed.get_or_insert(line);
        }
        let object = life.name.clone();
        if life.kind == Kind::Operation {
            self.cast.release(member, line);
        }
        (name, Some(object))
    }

    fn arguments(
        &mut self,
        line: usize,
        call: &Call<Handle>,
        callback: Option<&str>,
    ) -> Vec<String> {
        let unnamed = call.map(|_, _| Operand::Null);
        let argument = |((param, value), (_, unnamed)): ((Param, &Value<Handle>), (Param, _))| {
            let handles: Vec<_> = value.handles().iter().map(|it| self.spell(line, it)).collect();
            let text = match value {
                Value::Handle(Some(pointer)) if param == Param::Mapping => {
                    let mapping = self.cast.find_mapping(pointer, line);
                    mapping.and_then(|it| self.cast.name(it)).unwrap_or(pointer).to_owned()
                }
                Value::Handle(_) => handles.concat(),
                Value::Handles(_) => format!("[{}]", handles.join(", ")),
                _ => value_text(param, unnamed, callback, |_| ""),
            };
            format!("{param}: {text}")
        };
        call.args().zip(unnamed.args()).map(argument).collect()
    }

    fn details(&mut self, line: usize, completion: &Completion<Handle, u64>) -> String {
        let message = match completion.message {
            Payload::Of(sent) => Some(format!("matching {}", self.name_of_number(sent))),
            Payload::Corrupt => Some("bytes that no one sent".to_owned()),
            _ => None,
        };
        let source = completion.source.as_ref().map(|source| match source {
            Some(_) => format!("from {}", self.spell(line, source)),
            None => "from an unknown source".to_owned(),
        });
        let details = [
            Some(self.api.describe(completion.status)),
            message,
            source,
            completion.tag.map(|tag| format!("tag {tag:#x}")),
            completion.length.map(|length| format!("length {length}")),
            completion.overflow.map(|overflow| format!("overflow {overflow}")),
            completion.data.as_deref().map(tenure_scenario::quote),
        ];
        details.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// A handle as findings name it.
    fn spell(&mut self, line: usize, handle: &Handle) -> String {
        let Some(handle) = handle else { return "NULL".to_owned() };
        let member = self.cast.find(handle, line);
        member.and_then(|it| self.cast.name(it)).unwrap_or(handle).to_owned()
    }

    fn christen(&mut self, noun: &'static str) -> Option<String> {
        self.is_program.then(|| self.cast.christen(noun))
    }

    fn name_of_number(&self, number: u64) -> String {
        let begun = || self.begun.iter().find(|it| it.0 == number).map(|it| &it.1);
        let name = self.awaited.get(&number).map(|it| &it.name).or_else(begun);
        name.cloned().unwrap_or_else(|| format!("#{number}"))
    }

    fn thread_name(&self, thread: u64) -> String {
        self.thread_names.get(&thread).cloned().unwrap_or_else(|| format!("thread {thread}"))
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

fn ending(how: End, waited_ms: Option<u64>, detail: Option<&str>) -> String {
    let mut text = match how {
        End::Finished => "the run ends",
        End::Timeout => "time runs out",
        End::Crash => "the process crashes",
    }
    .to_owned();
    text.extend(waited_ms.filter(|_| how == End::Timeout).map(|ms| format!(" after {ms} ms")));
    text.extend(detail.map(|detail| format!(": {detail}")));
    text
}
