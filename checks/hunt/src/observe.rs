//! Reads from a real run's trace which situations the driver was in.

use crate::lineage::{Lineage, callback_of, subject, variables};
use std::collections::{BTreeMap, BTreeSet};
use tenure_generate::{Act, Callback, Relation, Situation, Verb};
use tenure_judge::Record;
use tenure_model::{Call, Code, Effect, Function, Kind, Operation, Param, Payload};
use tenure_scenario::{Action, Operand, Scenario};

#[derive(Default)]
pub(crate) struct Observation {
    pub situations: BTreeSet<Situation>,
    /// The functions that have returned with success.
    pub succeeded: BTreeSet<Function>,
    /// The site of the latest call that never returned.
    pub unfinished: Option<usize>,
}

struct Observer<'a> {
    scenario: &'a Scenario,
    lineage: Lineage,
    found: Observation,
    /// By routine, the sites that are still to come, the next one last.
    ahead: Vec<Vec<usize>>,
    /// By thread, the routines of the callbacks that it is in.
    callbacks: BTreeMap<u64, Vec<usize>>,
    open: Vec<OpenCall>,
    /// By variable, the application's references.
    references: Vec<i32>,
    /// The sites of the posts so far, and whether each is still pending.
    posts: Vec<(usize, bool)>,
}

struct OpenCall {
    thread: u64,
    site: usize,
    /// What it does to each of its objects.
    acts: Vec<(Act, usize)>,
}

pub(crate) fn observe(scenario: &Scenario, records: &[Record]) -> Observation {
    let sites = |routine: &tenure_scenario::Routine| {
        let actions = routine.body.iter().rev().map(|statement| statement.action);
        actions
            .filter_map(|action| if let Action::Call(site) = action { Some(site) } else { None })
            .collect()
    };
    let mut observer = Observer {
        scenario,
        lineage: Lineage::of(scenario),
        found: Observation::default(),
        ahead: scenario.routines.iter().map(sites).collect(),
        callbacks: BTreeMap::new(),
        open: Vec::new(),
        references: vec![1; scenario.variables.len()],
        posts: Vec::new(),
    };
    records.iter().for_each(|record| _ = observer.take(record));
    Observation { unfinished: observer.open.last().map(|open| open.site), ..observer.found }
}

impl Observer<'_> {
    /// A trace numbers the scenario's threads and callbacks by their routines.
    fn take(&mut self, record: &Record) -> Option<()> {
        match *record {
            Record::Call { thread, .. } => {
                let inside = self.callbacks.get(&thread).and_then(|stack| stack.last());
                let routine = inside.copied().unwrap_or(thread as usize);
                let site = self.ahead.get_mut(routine)?.pop()?;
                self.enter(thread, site);
            }
            Record::Return { thread, code, .. } => {
                let place = self.open.iter().rposition(|open| open.thread == thread)?;
                let site = self.open.remove(place).site;
                let call = &self.scenario.sites[site].call;
                if code == Code::SUCCESS {
                    self.found.succeeded.insert(call.function);
                } else {
                    self.posts.retain(|&(post, _)| post != site);
                    self.references[subject(call)?] -= change_of_count(call);
                }
            }
            Record::Callback { thread, id, .. } => {
                self.callbacks.entry(thread).or_default().push(id as usize);
            }
            Record::Completion { thread, id, ref completion } => {
                if !completion.more {
                    self.callbacks.entry(thread).or_default().push(id as usize);
                }
                let receive = self.post_of(id)?;
                self.posts[receive].1 &= completion.more;
                let Payload::Of(send) = completion.message else { return None };
                self.note_match(self.post_of(send)?, receive);
            }
            Record::CallbackReturn { thread, .. } => _ = self.callbacks.get_mut(&thread)?.pop(),
            _ => {}
        }
        Some(())
    }

    fn enter(&mut self, thread: u64, site: usize) {
        let scenario = self.scenario;
        let (call, routine) = (&scenario.sites[site].call, scenario.sites[site].routine);
        let mut verb = Verb::of(call);
        if let Some(object) = subject(call) {
            self.references[object] += change_of_count(call);
            if change_of_count(call) < 0 && self.references[object] == 0 {
                verb = Verb::LastRelease;
            }
            self.note_inside(routine, verb, object);
        }
        let act =
            |object| Some((Act { verb: verb.broadly(), kind: scenario.kind_of(object)? }, object));
        let acts = Vec::from_iter(variables(call).filter_map(act));
        for &(act, object) in &acts {
            self.note_outliving(act, object);
            self.note_overlaps(thread, act, object);
        }
        if call.function == Function::FiClose {
            self.note_close(call);
        } else if call.function.direction().is_some() {
            self.posts.push((site, !call.function.has(Effect::Injects)));
        }
        self.open.push(OpenCall { thread, site, acts });
    }

    fn note_inside(&mut self, routine: usize, verb: Verb, object: usize) -> Option<()> {
        let callback = callback_of(self.scenario, routine)?;
        let registration = self.scenario.registration_of(routine)?;
        let own = match (callback, registration.call.function.operation()) {
            (Callback::SvmFree | Callback::NativeKernel, _) => registration.event,
            (_, Operation::Create(_) | Operation::Post) => registration.result,
            _ => subject(&registration.call),
        };
        let is_parent = |named| named == object || self.lineage.has(named, object);
        let relation = match own == Some(object) {
            true => Relation::Own,
            false if variables(&registration.call).any(is_parent) => Relation::Parent,
            false => Relation::Other,
        };
        let act = Act { verb, kind: self.scenario.kind_of(object)? };
        self.found.situations.insert(Situation::Inside { callback, act, relation });
        Some(())
    }

    fn note_outliving(&mut self, act: Act, object: usize) {
        let parents = self.lineage.parents(object).iter();
        let released = parents.filter(|&&parent| self.references[parent] == 0);
        let kinds = released.filter_map(|&parent| self.scenario.kind_of(parent));
        self.found.situations.extend(kinds.map(|parent| Situation::Outlives { parent, act }));
    }

    fn note_overlaps(&mut self, thread: u64, act: Act, object: usize) {
        let elsewhere = self.open.iter().filter(|open| open.thread != thread);
        for &(other_act, other) in elsewhere.flat_map(|open| &open.acts) {
            if other == object || self.lineage.has(object, other) || self.lineage.has(other, object)
            {
                self.found.situations.insert(Situation::overlap(act, other_act));
            }
        }
    }

    fn note_close(&mut self, close: &Call<Operand>) -> Option<()> {
        let endpoint =
            subject(close).filter(|&fid| self.scenario.kind_of(fid) == Some(Kind::Endpoint))?;
        for &(site, _) in self.posts.iter().filter(|&&(_, is_pending)| is_pending) {
            let post = &self.scenario.sites[site].call;
            let is_own = subject(post) == Some(endpoint);
            if is_own || post.handles(Param::To).contains(&Operand::Variable(endpoint)) {
                let (pending, is_long) = (Verb::of(post), is_long(post));
                self.found.situations.insert(Situation::Close { pending, is_own, is_long });
            }
        }
        Some(())
    }

    /// Both are places among the posts.
    fn note_match(&mut self, send: usize, receive: usize) {
        let [sent, taken] =
            [send, receive].map(|post| &self.scenario.sites[self.posts[post].0].call);
        if taken.function.has(Effect::Receives) {
            self.found.situations.insert(Situation::Match {
                send: sent.function,
                receive: Verb::of(taken),
                is_early: send < receive,
                is_long: is_long(sent),
            });
        }
    }

    fn post_of(&self, operation: u64) -> Option<usize> {
        let routine = Some(operation as usize);
        self.posts.iter().position(|&(site, _)| self.scenario.sites[site].callback == routine)
    }
}

fn change_of_count(call: &Call<Operand>) -> i32 {
    match call.function.operation() {
        Operation::Retain => 1,
        Operation::Release => -1,
        _ => 0,
    }
}

fn is_long(post: &Call<Operand>) -> bool {
    post.length() > Situation::LONG_MESSAGE
}

#[cfg(test)]
mod tests {
    use super::*;
    use tenure_model::Id;

    /// The situations of a run in which thread 0 is `main`. `N(` is a call on thread N and `N)` its
    /// return. `N[R` begins the callback with routine R there.
    fn situations(statements: &str, steps: &str) -> Vec<String> {
        let scenario = tenure_scenario::parse(&format!("opencl 1.2\n{statements}")).unwrap();
        let record = |step: &str| {
            let thread = step[..1].parse().unwrap();
            match &step[1..2] {
                "(" => {
                    let (callback, line, name, event_name, callback_name) = Default::default();
                    let call = Call::new(Id::nth(0), Function::Flush);
                    Record::Call { thread, call, callback, line, name, event_name, callback_name }
                }
                ")" => {
                    let (handle, event, value, queue_thread) = Default::default();
                    Record::Return {
                        thread,
                        code: Code::SUCCESS,
                        handle,
                        event,
                        value,
                        queue_thread,
                    }
                }
                _ => Record::Callback {
                    thread,
                    id: step[2..].parse().unwrap(),
                    handle: None,
                    status: None,
                },
            }
        };
        let records = Vec::from_iter(steps.split(' ').map(record));
        observe(&scenario, &records).situations.iter().map(Situation::to_string).collect()
    }

    #[test]
    fn the_trace_decides_which_release_is_the_last() {
        let text = "c = clCreateContext(); u = clCreateUserEvent(c); clRetainEvent(u)
            clSetEventCallback(u, CL_COMPLETE, done); clSetUserEventStatus(u, 0); clReleaseEvent(u)
            callback done { clReleaseEvent(u) }";
        let set_up = "0( 0) 0( 0) 0( 0) 0( 0) 0(";
        assert_eq!(
            situations(text, &format!("{set_up} 0[1 0(")),
            ["user event's callback: clReleaseEvent on its own user-event"]
        );
        assert_eq!(
            situations(text, &format!("{set_up} 0) 0( 0) 2[1 2(")),
            ["user event's callback: last release on its own user-event"]
        );
    }

    #[test]
    fn the_trace_decides_what_overlaps_and_what_outlives() {
        let text = "c = clCreateContext(); q = clCreateCommandQueue(c)
            thread t { clFlush(q) }; clReleaseContext(c)";
        let outlives = "clFlush on queue after the last release of its context";
        assert_eq!(situations(text, "0( 0) 0( 0) 1( 1) 0( 0)"), [""; 0]);
        assert_eq!(situations(text, "0( 0) 0( 0) 0( 0) 1( 1)"), [outlives]);
        assert_eq!(
            situations(text, "0( 0) 0( 0) 1( 0( 0) 1)"),
            ["last release on context during clFlush on queue"]
        );
    }
}
