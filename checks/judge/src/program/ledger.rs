//! A program's findings: one for each rule and site, and none for a consequence.

use super::registry::{Registry, Thing};
use super::threads::{Open, Threads};
use crate::judge::blame::{Quota, Standing, Weight};
use crate::{Finding, Unchecked};
use foldhash::HashMap;
use std::cell::OnceCell;
use tenure_model::{Breach, Function, Id, Operation, Party, Rule, State};

/// The most objects whose faults are remembered.
const MAX_OBJECTS: usize = 1 << 16;

/// A finding, with the sites of its `at`, `created` and `released`.
pub(super) type Charge = (Finding, [u64; 3]);

type Cause = (Rule, Weight, Option<Function>, u64);

#[derive(Default)]
pub(super) struct Ledger {
    pub charges: Vec<Charge>,
    pub unchecked: Vec<Unchecked>,
    pub standing: Standing,
    pub quota: Quota,
    /// For each cause, its place in `charges` and the latest call that was counted.
    causes: HashMap<Cause, (usize, Option<Id>)>,
    /// How each object was first misused.
    misused: HashMap<Id, Cause>,
    /// Where the driver was first seen to break each rule on each object.
    mistreated: HashMap<(Id, Rule, Weight), Cause>,
}

/// Looks things up by identity, which only a finding needs to.
pub(super) struct Directory<'a> {
    registry: &'a Registry,
    threads: &'a Threads,
    pub state: &'a State,
    index: OnceCell<HashMap<Id, &'a Thing>>,
}

impl<'a> Directory<'a> {
    pub fn new(registry: &'a Registry, threads: &'a Threads, state: &'a State) -> Self {
        Directory { registry, threads, state, index: OnceCell::new() }
    }

    pub fn thing(&self, id: Id) -> Option<&'a Thing> {
        let index = || self.registry.things().map(|thing| (thing.id, thing)).collect();
        self.index.get_or_init(index).get(&id).copied()
    }

    pub fn name(&self, id: Id) -> String {
        match (self.thing(id), self.in_progress(id)) {
            (Some(thing), _) => thing.to_string(),
            (None, Some((function, _))) => format!("the {function} in progress"),
            (None, None) => "an object deleted long before".to_owned(),
        }
    }

    fn in_progress(&self, id: Id) -> Option<(Function, u64)> {
        self.threads.open().map(Open::origin).find(|it| it.0 == id).map(|it| (it.1, it.2))
    }

    fn origin(&self, id: Id) -> Option<(Function, u64)> {
        self.in_progress(id).or_else(|| self.thing(id).map(|it| (it.function, it.created)))
    }

    /// Where the last reference went, or is going in a call that overlaps `culprit`.
    fn released(&self, thing: &Thing, culprit: Option<Id>) -> u64 {
        let releases = self.threads.open().filter_map(|open| match open {
            Open::Call(it) if it.call.function.operation() == Operation::Release => Some(it),
            _ => None,
        });
        let racing =
            releases.filter(|it| Some(it.call.id) != culprit && it.address == thing.address);
        let done = if self.state.is_valid(thing.id) { 0 } else { thing.released };
        racing.max_by_key(|it| it.line).map_or(done, |it| it.site)
    }
}

impl Ledger {
    /// Gives the finding if it is a new one. A breach that shows in no call is put at `during`,
    /// or failing that where its object was made. `doubt` is why the trace cannot prove it.
    pub fn add(
        &mut self,
        directory: &Directory,
        breach: &Breach,
        line: usize,
        during: Option<Id>,
        doubt: Option<&'static str>,
    ) -> Option<&mut Finding> {
        let Some(weight) = self.standing.weigh(breach, doubt) else {
            self.set_aside(breach.rule);
            return None;
        };
        let call = breach.call.map(|(id, _)| id);
        let origin = directory.origin(call.or(during).unwrap_or(breach.about));
        let (function, site) = (origin.map(|it| it.0), origin.map_or(0, |it| it.1));
        let cause = self.first_sight(breach, (breach.rule, weight, function, site));
        if self.follows_from_another(breach, cause) {
            return None;
        }

        if let Some((index, latest)) = self.causes.get_mut(&cause) {
            let is_new = call.is_none() || std::mem::replace(latest, call) != call;
            self.charges[*index].0.count += u64::from(is_new);
            return None;
        }
        if !self.quota.admits(breach.rule) {
            return None;
        }
        let thing = directory.thing(breach.about);
        let mut finding = Finding {
            call: function,
            object: thing.map(Thing::to_string),
            ..Finding::new(breach, weight, line, &|id| directory.name(id))
        };
        // A stable name says what its object is, so `the event event#1` would stutter.
        if let Some(thing) = thing {
            let (noun, name) = (thing.noun.name(), thing.to_string());
            finding.seen = finding.seen.replace(&format!("the {noun} {name}"), &name);
        }
        let created = thing.map_or(0, |it| it.created);
        let released = thing.map_or(0, |it| directory.released(it, call));
        self.causes.insert(cause, (self.charges.len(), call));
        self.charges.push((finding, [site, created, released]));
        self.charges.last_mut().map(|it| &mut it.0)
    }

    /// The earlier fault may be suppressed or expected, and must not hide this one in silence.
    fn set_aside(&mut self, rule: Rule) {
        let why = match rule.party() {
            Party::Driver => "after a misuse, the driver is not blamed",
            _ => "after a fault of the driver's, the program is not blamed",
        };
        if !self.unchecked.iter().any(|it| it.what == rule.name() && it.why == why) {
            self.unchecked.push(Unchecked::new(rule.name(), why));
        }
    }

    /// One fault of the driver is one finding, from however many sites the program sees it.
    fn first_sight(&mut self, breach: &Breach, cause: Cause) -> Cause {
        if breach.rule.party() != Party::Driver {
            return cause;
        }
        if self.mistreated.len() >= MAX_OBJECTS {
            self.mistreated.clear();
        }
        *self.mistreated.entry((breach.about, breach.rule, cause.1)).or_insert(cause)
    }

    /// Once an object has been misused, only repeats of that same call are worth counting.
    fn follows_from_another(&mut self, breach: &Breach, cause: Cause) -> bool {
        if let Some(&first) = self.misused.get(&breach.about) {
            return first != cause || breach.call.is_none();
        }
        if breach.is_misuse() && cause.1 == Weight::Firm {
            if self.misused.len() >= MAX_OBJECTS {
                self.misused.clear();
            }
            self.misused.insert(breach.about, cause);
        }
        false
    }
}
