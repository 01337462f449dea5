//! A program's findings: one for each rule and site, and none for a consequence.

use super::registry::{Registry, Thing};
use super::threads::{Open, Threads};
use crate::Finding;
use crate::judge::blame::{MAX_PER_RULE, Standing};
use foldhash::HashMap;
use std::cell::OnceCell;
use tenure_model::{Breach, Function, Id, Operation, Party, Rule, State};

/// The most objects whose faults are remembered.
const MAX_OBJECTS: usize = 1 << 16;

/// A finding, with the sites of its `at`, `created` and `released`.
pub(super) type Charge = (Finding, [u64; 3]);

type Cause = (Rule, bool, Option<Function>, u64);

#[derive(Default)]
pub(super) struct Ledger {
    pub charges: Vec<Charge>,
    pub standing: Standing,
    /// For each cause, its place in `charges` and the latest call that was counted.
    causes: HashMap<Cause, (usize, Option<Id>)>,
    /// How each object was first misused.
    misused: HashMap<Id, Cause>,
    /// Where the driver was first seen to break each rule on each object.
    mistreated: HashMap<(Id, Rule, bool), Cause>,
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
    /// or failing that where its object was made.
    pub fn add(
        &mut self,
        directory: &Directory,
        breach: &Breach,
        line: usize,
        during: Option<Id>,
    ) -> Option<&mut Finding> {
        if self.standing.misused && breach.rule.party() == Party::Driver {
            return None;
        }
        let disputed = self.standing.weigh(breach)?;
        let call = breach.call.map(|(id, _)| id);
        let origin = directory.origin(call.or(during).unwrap_or(breach.about));
        let (function, site) = (origin.map(|it| it.0), origin.map_or(0, |it| it.1));
        let cause = self.first_sight(breach, (breach.rule, disputed, function, site));
        if self.follows_from_another(breach, cause) {
            return None;
        }

        if let Some((index, latest)) = self.causes.get_mut(&cause) {
            let is_new = call.is_none() || std::mem::replace(latest, call) != call;
            self.charges[*index].0.count += u64::from(is_new);
            return None;
        }
        let alike = self.causes.keys().filter(|it| (it.0, it.1) == (breach.rule, disputed));
        if alike.count() >= MAX_PER_RULE {
            return None;
        }
        let thing = directory.thing(breach.about);
        let mut finding = Finding {
            call: function,
            object: thing.map(Thing::to_string),
            ..Finding::new(breach, disputed, line, &|id| directory.name(id))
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
        if breach.is_misuse() {
            if self.misused.len() >= MAX_OBJECTS {
                self.misused.clear();
            }
            self.misused.insert(breach.about, cause);
        }
        false
    }
}
