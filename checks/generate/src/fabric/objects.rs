//! Opening and closing. Only `main` opens anything, or closes anything but an endpoint.

use super::ledger::Ledger;
use super::{Draft, Endpoint, Fid, Half, USUAL_INJECT_SIZE};
use crate::draft::{call_on, one};
use crate::routine::Var;
use crate::script::{MAIN, choice, progress};
use tenure_model::{Call, Flag, Function, Kind, MIN_MULTI_RECV, Param, Value};
use tenure_scenario::Operand;

/// The flag that names each direction.
const DIRECTIONS: [Flag; 2] = [Flag::Send, Flag::Recv];
const MINIMUMS: &[i32] = &[16, 1, 256, 1024];

impl Draft<'_, '_> {
    pub(super) fn fid(&mut self, object: Var) -> &mut Fid {
        self.world.fids.entry(object).or_default()
    }

    pub(super) fn is_open(&self, object: Var) -> bool {
        self.world.fids[&object].closed_by.is_none()
    }

    pub(super) fn note_use(&mut self, object: Var) {
        let actor = self.actor;
        self.fid(object).users.push(actor);
    }

    pub(super) fn choose(&mut self, fits: impl Fn(&Self, Var) -> bool) -> Option<Var> {
        let fitting = self.world.fids.keys().copied().filter(|&object| fits(self, object));
        self.choices.pick(&fitting.collect::<Vec<_>>())
    }

    pub(super) fn choose_open(&mut self, kind: Kind) -> Option<Var> {
        self.choose(|draft, object| draft.kind(object) == kind && draft.is_open(object))
    }

    pub(super) fn knows(&self, endpoint: Var, peer: Var) -> bool {
        let vector = self.world.endpoints[&endpoint].vector;
        vector.is_none_or(|vector| self.world.fids[&vector].addresses.contains(&peer))
    }

    pub(super) fn add_endpoint(&mut self) -> Option<()> {
        let mut call = call_on(Function::FiEndpoint, &[]);
        let is_directed = self.choices.one_in(8) != self.world.is_reliable;
        if is_directed != self.world.is_reliable {
            call.set(Param::Directed, choice(Param::Directed, &is_directed.to_string()));
        }
        let asks_by_default = self.world.uses.selective_completion && self.choices.one_in(2);
        if asks_by_default {
            call.set(Param::OpFlags, Flag::list([Flag::Completion]));
        }
        if self.world.inject_size != USUAL_INJECT_SIZE {
            call.set(Param::InjectSize, Value::Number(self.world.inject_size));
        }
        let minimum = self.choices.one_in(8).then(|| self.choices.pick(MINIMUMS)).flatten();
        // A scenario with one explicit domain is more telling if that has several endpoints.
        let is_rare = self.choose_open(Kind::Domain).is_none() && !self.world.uses.separate_queues;
        let is_assembled = self.choices.one_in(if is_rare { 8 } else { 2 });
        // A provider need not heed fi_setopt once the endpoint is enabled, as a bare one is at once.
        let is_option = is_assembled && minimum.is_some() && self.choices.one_in(2);
        if let Some(minimum) = minimum.filter(|_| !is_option) {
            call.set(Param::MinMultiRecv, Value::Number(minimum));
        }
        let (endpoint, vector, halves) =
            if is_assembled { self.assemble(call) } else { self.open_bare(call) };
        let minimum = minimum.unwrap_or(MIN_MULTI_RECV as i32);
        if is_option {
            let call = call_on(Function::FiSetopt, &[endpoint]);
            self.call(&call.with(Param::MinMultiRecv, Value::Number(minimum)));
        }
        let ledger = Ledger { minimum, ..Ledger::default() };
        if vector.is_some() && self.slips() && self.choices.one_in(4) {
            self.call(&call_on(Function::FiCqRead, &[halves[0].queue]));
        }
        if vector.is_some() && !self.slips() {
            self.call(&call_on(Function::FiEnable, &[endpoint]));
        }
        let entry = Endpoint { vector, halves, asks_by_default, is_directed, ledger };
        self.world.endpoints.insert(endpoint, entry);
        Some(())
    }

    fn choose_selective(&mut self) -> bool {
        self.world.uses.selective_completion && !self.choices.one_in(4)
    }

    /// Which directions have a counter.
    fn choose_counted(&mut self) -> [bool; 2] {
        let choices = [[true, true], [true, false], [false, true], [false, false]];
        self.world.uses.counters.then(|| self.choices.pick(&choices)).flatten().unwrap_or_default()
    }

    /// Gives the endpoint, no address vector, and its halves.
    fn open_bare(&mut self, mut call: Call<Operand>) -> (Var, Option<Var>, [Half; 2]) {
        let (is_selective, counted) = (self.choose_selective(), self.choose_counted());
        if is_selective {
            call.set(Param::Selective, Value::Flag(true));
        }
        if counted.contains(&true) {
            let flags = DIRECTIONS.into_iter().zip(counted).filter(|&(_, counts)| counts);
            call.set(Param::Counted, Flag::list(flags.map(|(flag, _)| flag)));
        }
        let endpoint = self.open_object("ep", call, None);
        let half = |counts: bool| Half {
            queue: endpoint,
            is_selective,
            counter: counts.then_some(endpoint),
        };
        (endpoint, None, counted.map(half))
    }

    /// Gives the endpoint, which is bound and not yet enabled, its address vector and its halves.
    fn assemble(&mut self, call: Call<Operand>) -> (Var, Option<Var>, [Half; 2]) {
        let fabric = self.provide("fabric", Function::FiFabric, None);
        let domain = self.provide("domain", Function::FiDomain, Some(fabric));
        let vector = self.provide("av", Function::FiAvOpen, Some(domain));
        let halves = self.choose_halves(domain);
        let endpoint = self.open_object("ep", call.with(Param::Domain, one(domain)), Some(domain));

        let queues = halves.map(|half| Some((half.queue, half.is_selective)));
        let counters = halves.map(|half| Some((half.counter?, false)));
        let all =
            [(vector, Vec::new())].into_iter().chain(bindings(queues)).chain(bindings(counters));
        for (resource, flags) in self.choices.shuffled(all.collect()) {
            let mut call = call_on(Function::FiEpBind, &[endpoint, resource]);
            if !flags.is_empty() {
                call.set(Param::Flags, Flag::list(flags));
            }
            self.call(&call);
            self.fid(endpoint).needs.push(resource);
        }
        (endpoint, Some(vector), halves)
    }

    fn choose_halves(&mut self, domain: Var) -> [Half; 2] {
        let queue = self.provide("cq", Function::FiCqOpen, Some(domain));
        let mut halves = [Half { queue, is_selective: self.choose_selective(), counter: None }; 2];
        if self.world.uses.separate_queues && !self.choices.one_in(4) {
            let queue =
                self.open_object("cq", call_on(Function::FiCqOpen, &[domain]), Some(domain));
            halves[self.choices.up_to(1)] =
                Half { queue, is_selective: self.choose_selective(), counter: None };
        }
        for (half, counts) in halves.iter_mut().zip(self.choose_counted()) {
            half.counter = counts.then(|| self.provide("cntr", Function::FiCntrOpen, Some(domain)));
        }
        halves
    }

    /// Mostly one that is already open on `parent`.
    fn provide(&mut self, stem: &str, function: Function, parent: Option<Var>) -> Var {
        let existing = self.choose(|draft, object| {
            let is_child = draft.world.fids[&object].needs.first() == parent.as_ref();
            Some(draft.kind(object)) == function.makes() && draft.is_open(object) && is_child
        });
        let rarity = if parent.is_some() { 4 } else { 16 };
        existing
            .filter(|_| !self.choices.one_in(rarity))
            .unwrap_or_else(|| self.open_object(stem, call_on(function, parent.as_slice()), parent))
    }

    fn open_object(&mut self, stem: &str, mut call: Call<Operand>, parent: Option<Var>) -> Var {
        let is_bare = call.function == Function::FiEndpoint && parent.is_none();
        let mut fid = Fid { needs: Vec::from_iter(parent), ..Fid::default() };
        fid.is_automatic = parent.is_some_and(|parent| self.world.fids[&parent].is_automatic);
        let chooses_progress = is_bare || call.function == Function::FiDomain;
        if chooses_progress && self.world.uses.automatic_progress && !self.choices.one_in(3) {
            fid.is_automatic = true;
            call.set(Param::Progress, progress(true));
        }
        let rarity = if fid.is_automatic { 2 } else { 5 };
        if (is_bare || call.function == Function::FiCqOpen) && self.choices.one_in(rarity) {
            fid.reads = Some(0);
            call.set(Param::ByHand, Value::Flag(true));
        }
        let object = self.make(stem, &call);
        self.world.fids.insert(object, fid);
        object
    }

    pub(super) fn insert_any(&mut self) -> Option<()> {
        let (vector, peer) =
            (self.choose_open(Kind::AddressVector)?, self.choose_open(Kind::Endpoint)?);
        self.insert(vector, peer);
        Some(())
    }

    /// Makes `peer` known to `endpoint`, unless it is too late or this is not `main`.
    pub(super) fn introduce(&mut self, endpoint: Var, peer: Var) -> Option<()> {
        if !self.knows(endpoint, peer) {
            (self.actor == MAIN && self.is_open(endpoint) && self.is_open(peer)).then_some(())?;
            self.insert(self.world.endpoints[&endpoint].vector?, peer);
        }
        Some(())
    }

    fn insert(&mut self, vector: Var, peer: Var) {
        self.call(&call_on(Function::FiAvInsert, &[vector, peer]));
        self.note_use(vector);
        self.note_use(peer);
        if self.actor == MAIN {
            self.fid(vector).addresses.push(peer);
        }
    }

    pub(super) fn close_any(&mut self) -> Option<()> {
        let object = self.choose(Self::is_open)?;
        let is_endpoint = self.kind(object) == Kind::Endpoint;
        // There is little left to do once the last endpoints are gone.
        let left = self.world.endpoints.keys().filter(|&&other| self.is_open(other)).count();
        let may_close =
            if is_endpoint { left > 1 && !self.is_in_callback() } else { self.actor == MAIN };
        may_close.then(|| self.close(object))?
    }

    pub(super) fn close_all(&mut self) {
        let objects: Vec<Var> = self.world.fids.keys().rev().copied().collect();
        for object in objects {
            if self.is_open(object) {
                self.close(object);
            }
        }
    }

    /// Writes a close that is certain to succeed, or certain to be refused.
    fn close(&mut self, object: Var) -> Option<()> {
        let dependants =
            self.world.fids.values().filter(|dependant| dependant.needs.contains(&object));
        let closers: Vec<_> = dependants.map(|dependant| dependant.closed_by).collect();
        if closers.contains(&None) {
            (self.kind(object) != Kind::Fabric).then_some(())?;
        } else {
            let mut others = closers.iter().flatten().chain(&self.world.fids[&object].users);
            others.all(|&other| self.comes_after(other)).then_some(())?;
            self.fid(object).closed_by = Some(self.actor);
        }
        self.call(&call_on(Function::FiClose, &[object]));
        Some(())
    }
}

/// The bindings that give each direction its resource, selective or not, each with its flags.
fn bindings(resources: [Option<(Var, bool)>; 2]) -> Vec<(Var, Vec<Flag>)> {
    let binding = |(resource, is_selective): (Var, bool), direction: Option<Flag>| {
        let selective = is_selective.then_some(Flag::SelectiveCompletion);
        (resource, direction.into_iter().chain(selective).collect())
    };
    if resources[0] == resources[1] {
        return Vec::from_iter(resources[0].map(|both| binding(both, None)));
    }
    let each = resources.into_iter().zip(DIRECTIONS);
    each.filter_map(|(resource, direction)| Some(binding(resource?, Some(direction)))).collect()
}
