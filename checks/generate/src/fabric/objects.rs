//! Opening and closing. Only `main` opens anything, or closes anything but an endpoint.

use super::{Draft, Endpoint, Fid};
use crate::draft::{call_on, one};
use crate::routine::Var;
use crate::script::{MAIN, choice, progress};
use tenure_model::{Call, Function, Kind, Param, Value};
use tenure_scenario::Operand;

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
        // A scenario with one explicit domain is more telling if that has several endpoints.
        let rarity = if self.choose_open(Kind::Domain).is_some() { 2 } else { 5 };
        let (endpoint, vector, queue) = if self.choices.one_in(rarity) {
            self.assemble(call)
        } else {
            let endpoint = self.open_object("ep", call, None);
            (endpoint, None, endpoint)
        };
        let ledger = Default::default();
        self.world.endpoints.insert(endpoint, Endpoint { vector, queue, is_directed, ledger });
        Some(())
    }

    /// Gives the endpoint, its address vector and its queue.
    fn assemble(&mut self, call: Call<Operand>) -> (Var, Option<Var>, Var) {
        let fabric = self.provide("fabric", Function::FiFabric, None);
        let domain = self.provide("domain", Function::FiDomain, Some(fabric));
        let vector = self.provide("av", Function::FiAvOpen, Some(domain));
        let queue = self.provide("cq", Function::FiCqOpen, Some(domain));
        let endpoint = self.open_object("ep", call.with(Param::Domain, one(domain)), Some(domain));
        for resource in self.choices.shuffled(vec![vector, queue]) {
            self.call(&call_on(Function::FiEpBind, &[endpoint, resource]));
            self.fid(endpoint).needs.push(resource);
        }
        if !self.slips() {
            self.call(&call_on(Function::FiEnable, &[endpoint]));
        }
        (endpoint, Some(vector), queue)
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
        if chooses_progress && self.world.uses_automatic_progress && !self.choices.one_in(3) {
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
