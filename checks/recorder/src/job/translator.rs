//! Turns the hook's events into the model's calls, and leaves out what the model does not have.
//!
//! An endpoint is *followed* for as long as the trace shows every transfer that it is party to. After
//! that the judge takes it to be closed, and so expects nothing of it.

use super::Departure;
use super::entries::Contexts;
use super::expected::Expected;
use super::intake::{Event, Item, is_failure, is_progress};
use super::launcher::Placement;
use super::objects::{Handle, Objects};
use super::polling::Polling;
use super::posts::{Destinations, Key};
use super::window::{Place, Step, Window};
use crate::Driver;
use crate::stream::Sink;
use foldhash::{HashMap, HashSet};
use std::time::Instant;
use tenure_judge::{End, Note, Returned, THREADS_PER_PROCESS};
use tenure_layer::fabric::wire::{Any, Class};
use tenure_model::Version;

pub(super) struct Translator {
    pub window: Window,
    pub members: HashMap<u64, Member>,
    pub threads: HashMap<u64, Thread>,
    pub objects: Objects,
    pub contexts: Contexts,
    /// The messages to unknown names, which a provider may take for those of recorded endpoints.
    pub astray: Expected,
    /// The latest handle. An operation's is also its number.
    pub serial: u64,
    /// The type of the endpoints that are followed, once there is one.
    pub version: Option<Version>,
    /// No endpoint is followed any more.
    pub is_blind: bool,
    /// Some transfer is missing from the trace.
    pub has_omissions: bool,
    /// How many processes have joined.
    pub joined: u64,
    unchecked: HashSet<(&'static str, String)>,
    test: String,
    pub progressed: Instant,
    /// When the first process was stopped.
    stopped: Option<Instant>,
    /// Nothing that comes now says anything of the program or of the provider.
    is_over: bool,
    ending: Option<(End, u64, Option<String>)>,
}

#[derive(Default)]
pub(super) struct Member {
    pub placement: Placement,
    command: String,
    test: String,
    /// It starts operations that the hook does not record.
    pub has_unseen_operations: bool,
    pub destinations: Destinations,
}

#[derive(Default)]
pub(super) struct Thread {
    pub call: Option<OpenCall>,
    pub polling: Polling,
}

/// A call whose return is still to come.
pub(super) struct OpenCall {
    /// The judge has had its entry, and the handle that it is made on.
    pub judged: Option<Handle>,
    pub purpose: Purpose,
}

pub(super) enum Purpose {
    Post { number: u64, key: Option<Key> },
    Close(Handle),
    Other,
}

impl Translator {
    pub fn new(serial: u64, time: Instant) -> Translator {
        let (members, threads, objects, contexts, unchecked, test) = Default::default();
        let mut window = Window::new(time);
        window.note(Note::Job { version: Version::Rdm, provider: None });
        Translator {
            window,
            members,
            threads,
            objects,
            contexts,
            astray: Expected::default(),
            serial,
            version: None,
            is_blind: false,
            has_omissions: false,
            joined: 0,
            unchecked,
            test,
            progressed: time,
            stopped: None,
            is_over: false,
            ending: None,
        }
    }

    pub fn process(&self) -> u64 {
        self.window.thread / THREADS_PER_PROCESS
    }

    pub fn member(&mut self) -> &mut Member {
        self.members.entry(self.process()).or_default()
    }

    pub fn thread(&mut self) -> &mut Thread {
        self.threads.entry(self.window.thread).or_default()
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn take(&mut self, Item { time, thread, event, .. }: Item, sink: &mut Sink) {
        (self.window.thread, self.window.time, self.window.now) = (thread, time, sink.intake.now);
        // The processes of a program that is stopped die one by one, and their peers see that.
        self.is_over |= self.stopped.is_some() && is_failure(&event);
        match event {
            Event::Joined { placement, command } => {
                let (process, rank) = (self.process(), placement.rank);
                self.window.note(Note::Joined { process, rank, command: command.clone() });
                *self.member() = Member { placement, command, ..Member::default() };
                self.joined += 1;
            }
            Event::Checkpoint(checkpoint) => _ = self.window.push(Step::Checkpoint(checkpoint)),
            Event::Left(departure) => self.leave(*departure, sink),
            _ if self.is_over => {}
            Event::Test(name) => self.member().test = name,
            Event::ThreadExit => {
                if self.threads.get(&thread).is_some_and(|known| known.call.is_none()) {
                    self.threads.remove(&thread);
                    self.window.push(Step::Exit);
                }
            }
            Event::Retried(posting) => self.note_retry(&posting),
            Event::Hook(any, name) => self.translate(any, &name, sink),
        }
    }

    fn translate(&mut self, any: Any, name: &[u8], sink: &mut Sink) {
        if is_progress(&any) {
            self.progressed = self.progressed.max(self.window.time);
            self.thread().polling.note_progress();
            self.follow_test();
        } else if matches!(any, Any::Entry(_)) {
            self.thread().polling.wake();
        }
        match any {
            Any::Opened(opened) => {
                if opened.class == Class::Fabric as u64 {
                    let name = String::from_utf8_lossy(super::addresses::text(name)).into_owned();
                    let (version, provider) =
                        (self.version.unwrap_or(Version::Rdm), Some(name.clone()));
                    self.window.note(Note::Job { version, provider });
                    sink.provider.get_or_insert(Driver {
                        name,
                        version: String::new(),
                        opencl: version,
                    });
                }
                self.open(&opened);
            }
            Any::OpenedEndpoint(opened) => {
                self.open_endpoint(&opened);
                let first = sink.provider.as_mut().zip(self.version);
                first.into_iter().for_each(|(provider, version)| provider.opencl = version);
            }
            Any::Bound(bound) => self.bind(&bound),
            Any::Enabled(enabled) => self.enable(&enabled, name),
            Any::SetMinimum(set) => self.set_minimum(set.stack, set.endpoint, set.min_multi_recv),
            Any::Inserted(inserted) => self.insert(&inserted, name),
            Any::Removed(removed) => self.remove(&removed),
            Any::Closing(closing) => self.close(&closing),
            Any::Cancelling(cancelling) => self.cancel(&cancelling),
            Any::Posting(posting) => self.post(&posting),
            Any::Returned(returned) => self.finish_call(returned.code as i32),
            Any::Entry(entry) => self.read_entry(&entry),
            Any::Polled(polled) => self.note_poll(&polled),
            Any::Counted(counted) => self.count(&counted),
            Any::Unmodelled(unmodelled) => self.note_unmodelled(&unmodelled),
        }
    }

    fn follow_test(&mut self) {
        let own = self.members.get(&self.process()).map(|member| &member.test);
        if let Some(name) = own.filter(|&name| *name != self.test) {
            self.test.clone_from(name);
            self.window.note(Note::Test { name: name.clone() });
        }
    }

    fn finish_call(&mut self, code: i32) {
        let Some(OpenCall { judged, purpose }) = self.thread().call.take() else { return };
        let handle = match purpose {
            Purpose::Post { number, .. } if code == 0 => number,
            _ => 0,
        };
        let step = judged.map(|_| Step::Leave(Returned::new(code.min(0)).handle(handle)));
        let place: Option<Place> = step.map(|step| self.window.push(step));
        match purpose {
            Purpose::Post { number, key: Some(key) } => self.finish_post(key, number, code, place),
            Purpose::Close(object) if code == 0 => self.finish_close(object),
            _ => {}
        }
    }

    /// Names a check that is dropped, once.
    pub fn drop_check(&mut self, what: &'static str, why: impl Into<String>) {
        let why = why.into();
        if self.unchecked.insert((what, why.clone())) {
            self.window.note(Note::Unchecked { what: what.to_owned(), why });
        }
    }

    /// From now on the trace lacks some transfers.
    pub fn omit(&mut self, what: &'static str, why: impl Into<String>) {
        self.drop_check(what, why);
        if !std::mem::replace(&mut self.has_omissions, true) {
            self.window.note(Note::Unfollowed { endpoint: None });
        }
    }

    pub fn unfollow(&mut self, handle: Handle, why: &str) {
        let Some(object) = self.objects.get_mut(handle).filter(|object| object.is_followed) else {
            return;
        };
        object.is_followed = false;
        self.omit("an endpoint's messages", why);
        self.window.note(Note::Unfollowed { endpoint: Some(handle) });
        let calls = self.threads.values_mut().filter_map(|thread| thread.call.as_mut());
        calls.for_each(|call| _ = call.judged.take_if(|on| *on == handle));
        self.doubt_queues_of(handle);
    }

    fn leave(&mut self, departure: Departure, sink: &mut Sink) {
        let process = self.process();
        let command = self.members.remove(&process).unwrap_or_default().command;
        if sink.options.objects_at_exit {
            self.window.push(Step::List(command));
        }
        let is_its = |thread: u64| thread / THREADS_PER_PROCESS == process;
        let is_in_call = |thread| {
            let call = self.threads.get(&thread).and_then(|known| known.call.as_ref());
            call.is_some_and(|call| call.judged.is_some())
        };
        let leaks = match departure {
            Departure::Stopped(notes) => {
                self.stopped.get_or_insert(self.window.time);
                return notes.into_iter().for_each(|note| self.window.note(note));
            }
            _ if self.is_over => return,
            Departure::Crashed { thread: Some(thread), detail } if is_in_call(thread) => {
                self.window.note(Note::Crashed { thread });
                (self.is_over, self.ending) = (true, Some((End::Crash, 0, Some(detail))));
                return;
            }
            Departure::Lost => return self.is_over = true,
            Departure::Crashed { .. } => Some(false),
            Departure::Ended { leaks } => leaks,
        };
        self.window.note(Note::Left { process, leaks });
        self.threads.retain(|&thread, _| !is_its(thread));
        for handle in self.objects.of_process(process) {
            self.finish_close(handle);
        }
        self.objects.forget_process(process);
    }

    /// How the job has ended, if it has, with how long it had been silent and any detail.
    pub fn ending(&mut self) -> Option<(End, u64, Option<String>)> {
        match self.stopped {
            _ if self.ending.is_some() || !self.members.is_empty() => self.ending.take(),
            Some(stopped) => Some((End::Timeout, self.tell_of_waits(stopped), None)),
            None => Some((End::Finished, 0, None)),
        }
    }
}
