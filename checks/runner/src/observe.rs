//! Reduces a driver's trace to an outcome, as the explorer does with the model's runs.

use std::collections::{HashMap, HashSet};
use tenure_judge::{End, Finding, Record};
use tenure_model::{Answer, Code, Effect, Function, Handle, Id, Info, Party, Reply};
use tenure_scenario::outcome::{Ending, Notes, Outcome, Watch};
use tenure_scenario::{Action, Host, Scenario, Site, Subject};

/// The line of a trace that holds its first record.
pub const FIRST_RECORD: usize = 2;

/// The outcome of a run, up to its misuse if it has one.
pub fn outcome(
    scenario: &Scenario,
    watch: &Watch,
    records: &[Record],
    findings: &[Finding],
) -> Outcome {
    let is_firm_fault =
        |found: &&Finding| found.rule.party() == Party::Application && !found.disputed;
    let faults: Vec<_> = findings.iter().filter(is_firm_fault).collect();
    let mut ending = ending(&faults);
    let length = match ending {
        Ending::Misuse(_) => culprit(records, faults[0]).map_or(records.len(), |call| call + 1),
        _ => records.len(),
    };
    let mut observer = Observer::new(scenario, watch, records);
    for record in &records[..length] {
        observer.follow(record);
    }
    let is_blocked = observer.stacks.values().any(|stack| !stack.is_empty());
    match records[..length].last() {
        Some(Record::End { how: End::Crash, .. }) => watch.crashed(&mut observer.notes),
        // The driver's hang breaks no rule of the application's, but is no clean end.
        Some(Record::End { how: End::Timeout, .. }) if is_blocked && ending == Ending::Clean => {
            ending = Ending::Deadlock(Default::default());
        }
        _ => {}
    }
    watch.visible(&Outcome { notes: observer.notes, ending })
}

/// How a run ends in which the application has these faults.
pub fn ending(faults: &[&Finding]) -> Ending {
    let rules = faults.iter().map(|fault| fault.rule).collect();
    if faults.is_empty() {
        Ending::Clean
    } else if faults.iter().all(|fault| fault.rule.is_leak()) {
        Ending::Leak(rules)
    } else if faults.iter().all(|fault| fault.waited_ms.is_some()) {
        // The rule cannot tell: a user event that is never set may be awaited or thrown away.
        Ending::Deadlock(rules)
    } else {
        Ending::Misuse(rules)
    }
}

/// What the driver did with a misuse: the call's answer, and a crash or hang if one followed.
pub fn aftermath(records: &[Record], misuse: &Finding) -> Option<String> {
    if !matches!(ending(&[misuse]), Ending::Misuse(_)) {
        return None;
    }
    let returned = culprit(records, misuse).and_then(|call| code_of(&records[call..]));
    let code = returned.zip(misuse.call).map(|(code, function)| function.api().describe(code));
    let returned = code.map(|code| format!("the call returned {code}"));
    let parts: Vec<_> = returned.into_iter().chain(crash_or_hang(records)).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}

/// The crash or hang that ended a run.
pub fn crash_or_hang(records: &[Record]) -> Option<String> {
    match records.last()? {
        Record::End { how: End::Crash, detail: Some(detail), .. } => {
            Some(format!("the process crashed ({detail})"))
        }
        Record::End { how: End::Crash, .. } => Some("the process crashed".to_owned()),
        Record::End { how: End::Timeout, .. } => Some("the run timed out".to_owned()),
        _ => None,
    }
}

/// The index of the call that a finding is about. The judge may notice only after its entry.
fn culprit(records: &[Record], finding: &Finding) -> Option<usize> {
    let noticed = finding.record.checked_sub(FIRST_RECORD)?;
    records.get(..=noticed)?.iter().rposition(|record| {
        matches!(record, Record::Call { call, line, .. }
            if Some(call.function) == finding.call && *line == finding.line)
    })
}

/// The code returned by the call with which `records` begin.
fn code_of(records: &[Record]) -> Option<Code> {
    let (thread, mut depth) = (records.first()?.thread(), 0);
    records.iter().filter(|record| record.thread() == thread).find_map(|record| {
        match record {
            Record::Call { .. } => depth += 1,
            Record::Return { code, .. } if depth == 1 => return Some(*code),
            Record::Return { .. } => depth -= 1,
            _ => {}
        }
        None
    })
}

/// A routine that some thread is in the middle of.
struct Frame {
    routine: usize,
    /// How many of its statements have been passed.
    passed: usize,
    /// The site of the call that it is in.
    site: Option<usize>,
    is_watched: bool,
}

impl Frame {
    fn new(routine: usize) -> Frame {
        Frame { routine, passed: 0, site: None, is_watched: true }
    }
}

struct Observer<'a> {
    scenario: &'a Scenario,
    watch: &'a Watch,
    notes: Notes,
    stacks: HashMap<u64, Vec<Frame>>,
    hosts: HashMap<u64, Host>,
    /// The routine of each of the trace's callback numbers.
    callbacks: HashMap<u64, usize>,
    /// The newest object at each address.
    objects: HashMap<&'a str, Id>,
    /// The error callbacks that have been called.
    reported: HashSet<usize>,
}

impl<'a> Observer<'a> {
    fn new(scenario: &'a Scenario, watch: &'a Watch, records: &[Record]) -> Observer<'a> {
        let mut observer = Observer {
            scenario,
            watch,
            notes: watch.notes(),
            stacks: HashMap::new(),
            hosts: HashMap::new(),
            callbacks: HashMap::new(),
            objects: HashMap::new(),
            reported: HashSet::new(),
        };
        if let Some(main) = records.first().and_then(Record::thread) {
            observer.start_thread(main, 0);
        }
        observer
    }

    fn start_thread(&mut self, thread: u64, routine: usize) {
        self.stacks.insert(thread, vec![Frame::new(routine)]);
        self.hosts.insert(thread, Host::Thread(routine));
        self.watch.began(&mut self.notes, Subject::Routine(routine));
    }

    /// Gives `None` for a record that fits nothing in the scenario, and leaves it to the judge.
    fn follow(&mut self, record: &'a Record) -> Option<()> {
        let thread = record.thread()?;
        match record {
            Record::Call { call, callback, .. } => {
                let site = self.enter(thread, call.function)?;
                self.callbacks.extend(callback.zip(self.scenario.sites[site].callback));
                self.watch.began(&mut self.notes, Subject::Call(site));
            }
            Record::Return { .. } => {
                let site = self.stacks.get_mut(&thread)?.last_mut()?.site.take()?;
                let reply = self.reply(site, record)?;
                self.watch.replied(&mut self.notes, site, reply);
            }
            Record::Callback { id, handle, status, .. } => {
                let routine = *self.callbacks.get(id)?;
                let site = self.scenario.registration_of(routine)?;
                // An outcome has only the first call of an error callback, as the explorer's does.
                if site.call.reports_errors() && !self.reported.insert(routine) {
                    let frame = Frame { is_watched: false, ..Frame::new(routine) };
                    self.stacks.entry(thread).or_default().push(frame);
                    return None;
                }
                if site.call.function.has(Effect::Links) && self.is_in_call(site) {
                    self.objects.extend(handle.as_deref().zip(site.call.product()));
                }
                let host = self.begin_callback(thread, routine);
                self.watch.called_back(&mut self.notes, routine, host, *status);
                let handle = self.handle(handle);
                self.watch.passed(&mut self.notes, routine, handle);
            }
            Record::Completion { id, completion, .. } => {
                let routine = *self.callbacks.get(id)?;
                let host = if completion.more {
                    Host::Driver
                } else {
                    self.begin_callback(thread, routine)
                };
                let post = |sent: &u64| self.scenario.operation_of(*self.callbacks.get(sent)?);
                let result = completion.map(|at| self.handle(at), |sent| Some(post(sent)?.call.id));
                self.watch.completed(&mut self.notes, routine, host, &result);
            }
            Record::CallbackReturn { .. } | Record::Exit { .. } => {
                let frame = self.stacks.get_mut(&thread)?.pop().filter(|frame| frame.is_watched)?;
                self.watch.ended(&mut self.notes, Subject::Routine(frame.routine));
            }
            Record::Spawn { child, .. } => {
                let routine = self.advance(thread, |action| match action {
                    Action::Spawn(routine) => Some(routine),
                    _ => None,
                })?;
                self.start_thread(*child, routine);
            }
            _ => {}
        }
        Some(())
    }

    fn begin_callback(&mut self, thread: u64, routine: usize) -> Host {
        self.stacks.entry(thread).or_default().push(Frame::new(routine));
        self.hosts.get(&thread).copied().unwrap_or(Host::Driver)
    }

    fn is_in_call(&self, site: &Site) -> bool {
        let mut open = self.stacks.values().flatten().filter_map(|frame| frame.site);
        open.any(|index| self.scenario.sites[index].call.id == site.call.id)
    }

    fn handle(&self, address: &Option<String>) -> Handle {
        let object = |at| self.objects.get(at).map_or(Handle::Garbage, |&id| Handle::Of(id));
        address.as_deref().map_or(Handle::Null, object)
    }

    fn enter(&mut self, thread: u64, function: Function) -> Option<usize> {
        let sites = &self.scenario.sites;
        let site = self.advance(thread, |action| match action {
            Action::Call(site) if sites[site].call.function == function => Some(site),
            _ => None,
        })?;
        self.stacks.get_mut(&thread)?.last_mut()?.site = Some(site);
        Some(site)
    }

    /// Moves a thread past the next statement that `pick` accepts.
    fn advance(&mut self, thread: u64, pick: impl Fn(Action) -> Option<usize>) -> Option<usize> {
        let frame = self.stacks.get_mut(&thread)?.last_mut()?;
        let mut rest =
            self.scenario.routines[frame.routine].body.iter().enumerate().skip(frame.passed);
        let (index, picked) = rest.find_map(|(index, next)| Some((index, pick(next.action)?)))?;
        frame.passed = index + 1;
        Some(picked)
    }

    fn reply(&mut self, site: usize, record: &'a Record) -> Option<Reply> {
        let Record::Return { code, handle, event, value, queue_thread, .. } = record else {
            return None;
        };
        let site = &self.scenario.sites[site];
        self.objects.extend(event.as_deref().map(|address| (address, site.call.id)));
        self.objects.extend(handle.as_deref().zip(site.call.product()));
        if let (Some(thread), Some(&tenure_scenario::Operand::Variable(queue))) =
            (queue_thread, site.call.first_handle())
        {
            self.hosts.insert(*thread, Host::Queue(self.scenario.object_of(queue)?));
        }

        let asks_for_handle = site.call.info().and_then(Info::handle_class).is_some();
        let answer = match value {
            _ if *code != Code::SUCCESS => Answer::Nothing,
            Some(number) => Answer::Number(*number),
            None if asks_for_handle => Answer::Handle(self.handle(handle)),
            None => Answer::Nothing,
        };
        Some(Reply { code: *code, answer })
    }
}
