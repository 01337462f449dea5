//! A scenario's calls and objects, as they are when every call succeeds.

use super::precedence::Precedence;
use std::collections::{BTreeMap, HashSet};
use tenure_model::dependence::Program;
use tenure_model::{Call, Effect, Handle, Id, Kind, Operation, Param};
use tenure_scenario::{Operand, Scenario, Site};

pub(super) struct Objects {
    calls: Vec<Call>,
    distinct_calls: Vec<Call>,
    origins: BTreeMap<Id, Origin>,
    /// For a call that is given a kernel.
    arguments: BTreeMap<Id, Vec<Id>>,
    kernels_use_bytes: bool,
}

#[derive(Clone, Copy)]
struct Origin {
    kind: Kind,
    parent: Option<Id>,
    context: Option<Id>,
}

/// The index of the site that makes this call, command or object.
pub(super) fn site_of(id: Id) -> Option<usize> {
    id.call_number().map(|index| index as usize)
}

/// The sites whose results a site is given.
pub(super) fn sources(scenario: &Scenario, site: usize) -> impl Iterator<Item = usize> {
    let operands = scenario.sites[site].call.args().flat_map(|(_, value)| value.handles());
    operands.filter_map(|operand| match *operand {
        Operand::Variable(variable) => Some(scenario.variables[variable].site),
        Operand::Null | Operand::Garbage => None,
    })
}

impl Objects {
    pub fn of(scenario: &Scenario) -> Objects {
        let (calls, distinct_calls, origins, arguments) = Default::default();
        let kernels_use_bytes = scenario.sites.iter().any(|Site { call, .. }| {
            call.function.operation() == Operation::SetArgument && call.get(Param::Access).is_some()
        });
        let mut objects = Objects { calls, distinct_calls, origins, arguments, kernels_use_bytes };
        // A site may name what a later one makes, and a query's answer follows from both.
        let mut answers = BTreeMap::new();
        loop {
            let handle = |operand: &Operand| match *operand {
                Operand::Null => Handle::Null,
                Operand::Garbage => Handle::Garbage,
                Operand::Variable(variable) => (scenario.object_of(variable))
                    .or(answers.get(&variable).copied())
                    .map_or(Handle::Null, Handle::Of),
            };
            let calls = scenario.sites.iter().map(|site| site.call.map(|_, given| handle(given)));
            objects.calls = calls.collect();
            let has_grown = objects.trace_origins();
            let results = scenario.sites.iter().zip(&objects.calls);
            let found: BTreeMap<usize, Id> = results
                .filter_map(|(site, call)| Some((site.result?, objects.answer(call)?)))
                .collect();
            if std::mem::replace(&mut answers, found) == answers && !has_grown {
                break;
            }
        }
        let anonymous = |call: &Call| {
            let mut call = call.clone();
            call.id = Id::NOTHING;
            call
        };
        let mut seen = HashSet::new();
        let distinct = objects.calls.iter().filter(|call| seen.insert(anonymous(call)));
        Objects { distinct_calls: distinct.cloned().collect(), ..objects }
    }

    /// One for each site.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// Gives whether it has learnt anything.
    fn trace_origins(&mut self) -> bool {
        let mut has_grown = false;
        for call in &self.calls {
            let context = call.subject().and_then(|subject| self.context(subject));
            let is_command = call.function.operation() == Operation::Enqueue;
            let command = is_command.then(|| (call.id, Kind::Event, call.object(Param::Queue)));
            let product = call.product().zip(call.function.makes());
            let product = product.map(|(id, kind)| (id, kind, self.parent_of_new(call, kind)));
            for (id, kind, parent) in command.into_iter().chain(product) {
                let context = if kind == Kind::Context { Some(id) } else { context };
                let old = self.origins.insert(id, Origin { kind, parent, context });
                has_grown |= old.is_none_or(|old| (old.parent, old.context) != (parent, context));
            }
        }
        has_grown
    }

    fn parent_of_new(&self, call: &Call, kind: Kind) -> Option<Id> {
        let first_device = || {
            let creation = self.maker(call.subject()?)?;
            creation.object(Param::Devices).or(Some(Id::FIRST_DEVICE))
        };
        match kind {
            Kind::Queue => call.object(Param::Device).or_else(first_device),
            Kind::Buffer => call.object(Param::Svm).or(call.object(Param::Host)),
            Kind::Image | Kind::Mapping => call.object(Param::Buffer).or(call.object(Param::Image)),
            Kind::Kernel if call.function.has(Effect::Clones) => self.parent(call.subject()?),
            Kind::SubDevice | Kind::SubBuffer | Kind::Kernel | Kind::Datagram => call.subject(),
            _ => None,
        }
        // A misuse may have an object made from itself, or from something that is made later.
        .filter(|&parent| self.lineage(parent).all(|ancestor| Some(ancestor) != call.product()))
    }

    /// Works out what may be set on the kernel of each call that is given one.
    pub fn trace_arguments(
        &mut self,
        scenario: &Scenario,
        order: &Precedence,
        trusts: impl Fn(Id) -> bool,
    ) {
        let mut setters: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
        for (site, call) in self.calls.iter().enumerate() {
            if let (Operation::SetArgument, Some(kernel)) =
                (call.function.operation(), call.subject())
            {
                setters.entry(kernel).or_default().push(site);
            }
        }
        let is_launch = |call: &Call| call.function.has(Effect::Launches);
        for (launch, call) in self.calls.iter().enumerate().filter(|(_, call)| is_launch(call)) {
            let Some(kernel) = call.object(Param::Kernel) else { continue };
            // Of one routine's earlier settings of a parameter, only the last is left.
            let (mut last, mut others) = (BTreeMap::new(), Vec::new());
            for &setter in setters.get(&kernel).into_iter().flatten() {
                let setting = &self.calls[setter];
                if order.is_call_before(setter, launch) && trusts(setting.id) {
                    let parameter = setting.number(Param::Index);
                    last.insert((scenario.sites[setter].routine, parameter), setter);
                } else if !order.is_call_before(launch, setter) {
                    others.push(setter);
                }
            }
            let inherited = self.originals(kernel).filter_map(|original| setters.get(&original));
            let settings = last.values().chain(&others).chain(inherited.flatten());
            let values = settings.flat_map(|&setter| self.calls[setter].mentioned().skip(1));
            self.arguments.insert(call.id, values.collect());
        }
    }

    /// The kernel that this one is a clone of, and so on.
    fn originals(&self, kernel: Id) -> impl Iterator<Item = Id> {
        let original = |&clone: &Id| {
            let creation = self.maker(clone)?;
            creation.subject().filter(|_| creation.function.has(Effect::Clones))
        };
        std::iter::successors(Some(kernel), original).skip(1).take(self.calls.len())
    }

    fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }
}

impl Program for Objects {
    fn kind(&self, id: Id) -> Option<Kind> {
        Some(self.origins.get(&id)?.kind)
    }

    fn parent(&self, id: Id) -> Option<Id> {
        self.origins.get(&id)?.parent
    }

    fn context(&self, id: Id) -> Option<Id> {
        self.origins.get(&id)?.context
    }

    fn arguments(&self, call: &Call) -> Vec<Id> {
        self.arguments.get(&call.id).cloned().unwrap_or_default()
    }

    fn kernels_use_bytes(&self) -> bool {
        self.kernels_use_bytes
    }

    fn maker(&self, id: Id) -> Option<&Call> {
        self.calls.get(site_of(id)?)
    }

    fn distinct_calls(&self) -> &[Call] {
        &self.distinct_calls
    }
}
