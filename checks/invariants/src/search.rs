//! The exhaustive search, as a model for stateright.

use crate::moves::{Move, Moves};
use crate::world::{Setting, World};
use crate::{Family, Invariant, Run, Violation, driver};
use stateright::{Checker, HasDiscoveries, Model, Property};
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard};
use tenure_model::{Activity, Code, Function, Profile, RuleSet, Semantics, Step, Version};

/// What to search, and how far.
#[derive(Clone, Debug)]
pub struct Plan {
    pub family: Family,
    /// The version and readings.
    pub semantics: Semantics,
    /// If there are any, each run is also taken without them, and the two are compared.
    pub profiles: Vec<Profile>,
    /// The application's threads. Callbacks run, and make calls, on further ones.
    pub threads: u64,
    /// Calls after the set-up, on all threads together.
    pub calls: usize,
    /// How many arguments of one call may be NULL, garbage, released or of the wrong type.
    pub bad_arguments: usize,
    pub reduces: bool,
    /// The search is cut short when it has visited this many states.
    pub max_states: usize,
}

impl Plan {
    /// The bounds of `cargo test`, on OpenCL 3.0 with every question open.
    pub fn new(family: Family) -> Plan {
        Plan {
            family,
            semantics: Semantics::new(Version::V3_0),
            profiles: Vec::new(),
            threads: 2,
            calls: 6,
            bad_arguments: 1,
            reduces: true,
            max_states: 5_000_000,
        }
    }
}

/// What a search has found.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub states: usize,
    /// The calls and driver's steps that were tried, whether or not the model allowed them.
    pub attempts: usize,
    /// It stopped at `max_states`, and so proves nothing.
    pub is_cut: bool,
    /// A run that breaks an invariant. The search stops at the first.
    pub counterexample: Option<Run>,
    /// The invariants whose [witness](Invariant::witness) arose.
    pub exercised: BTreeSet<Invariant>,
    /// The functions that returned `CL_SUCCESS` somewhere.
    pub succeeded: BTreeSet<Function>,
    /// The application's rules that the client broke.
    pub misuses: RuleSet,
    /// Fingerprints of the monitor's ledger, without names, wherever nothing is in progress.
    pub idle_ledgers: BTreeSet<u64>,
}

/// Tries every run of the plan's client against every driver that the model allows.
pub fn search(plan: &Plan) -> Summary {
    let setting = Setting::new(plan.semantics.clone(), &plan.profiles);
    let (start, set_up) = Moves::new(plan, &setting).set_up();
    let semantics = setting.semantics.clone();
    let (summary, fewest_calls) = Default::default();
    let search = Search { plan: plan.clone(), setting, start, summary, fewest_calls };
    // One thread, so that counts and counterexamples are the same every time.
    let checker = search.checker().finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join();

    let mut summary = lock(&checker.model().summary).clone();
    summary.states = lock(&checker.model().fewest_calls).len();
    let mut discoveries = checker.discoveries();
    for &invariant in Invariant::ALL {
        if discoveries.contains_key(invariant.witness()) {
            summary.exercised.insert(invariant);
        }
        if let Some(path) = discoveries.remove(invariant.statement()) {
            let violation = path.last_state().violation().cloned();
            let moves = path.into_actions().into_iter().flat_map(|(steps, _)| steps);
            let steps = set_up.iter().cloned().chain(moves).collect();
            summary.counterexample = Some(Run { semantics: semantics.clone(), steps, violation });
        }
    }
    summary
}

struct Search {
    plan: Plan,
    setting: Setting,
    start: World,
    summary: Mutex<Summary>,
    /// For each world's fingerprint, the fewest calls that have led to it.
    fewest_calls: Mutex<HashMap<u64, usize>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("a panic in the search's thread has already been passed on")
}

fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Stateright's properties see only states, so what is true of a move gets a state of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Going { world: Box<World>, calls: usize },
    Broken(Violation),
    Witness(Invariant),
}

impl Node {
    fn violation(&self) -> Option<&Violation> {
        if let Node::Broken(violation) = self { Some(violation) } else { None }
    }
}

impl Search {
    /// The node that a move leads to, if the search should go on from there.
    fn follow(before: &World, calls: usize, next: Move) -> Option<(Vec<Step>, Node)> {
        let Move { steps, result } = next;
        let node = match result {
            Err(violation) => Node::Broken(violation),
            // Most calls change nothing, and comparing is cheaper than `within_boundary`.
            Ok(world) if world.monitor == before.monitor && world.model == before.model => {
                return None;
            }
            Ok(world) => {
                let calls = calls + usize::from(matches!(steps[0], Step::Enter(..)));
                Node::Going { world: Box::new(world), calls }
            }
        };
        Some((steps, node))
    }

    fn property_pair<const INDEX: usize>() -> [Property<Self>; 2] {
        let invariant = Invariant::ALL[INDEX];
        let always = |_: &Self, node: &Node| {
            node.violation().is_none_or(|broken| broken.invariant != Invariant::ALL[INDEX])
        };
        let sometimes = |search: &Self, node: &Node| match node {
            Node::Going { world, .. } => {
                world.monitor.shows(Invariant::ALL[INDEX], &search.setting.semantics)
            }
            Node::Witness(invariant) => *invariant == Invariant::ALL[INDEX],
            Node::Broken(_) => false,
        };
        [
            Property::always(invariant.statement(), always),
            Property::sometimes(invariant.witness(), sometimes),
        ]
    }
}

impl Model for Search {
    type State = Node;
    /// Only taking a step shows whether it is allowed, so an action carries the node it leads to.
    type Action = (Vec<Step>, Node);

    fn init_states(&self) -> Vec<Node> {
        vec![Node::Going { world: Box::new(self.start.clone()), calls: 0 }]
    }

    fn actions(&self, node: &Node, actions: &mut Vec<Self::Action>) {
        let Node::Going { world, calls } = node else { return };
        let is_owing = match driver::check_obligations(world, &self.setting) {
            Ok(obligations) => obligations > 0,
            Err(violation) => return actions.push((Vec::new(), Node::Broken(violation))),
        };

        let mut moves = Moves::new(&self.plan, &self.setting);
        if !(self.plan.reduces && moves.end_a_wait(world)) {
            if *calls < self.plan.calls {
                moves.of_client(world, &self.start);
            }
            moves.of_driver(world);
        }
        lock(&self.summary).note(world, &moves);

        let witnesses = [
            is_owing.then_some(Invariant::DutiesCanBeMet),
            moves.is_narrowed.then_some(Invariant::ProfileOnlyRemoves),
        ];
        actions
            .extend(moves.found.into_iter().filter_map(|next| Self::follow(world, *calls, next)));
        actions.extend(
            witnesses.into_iter().flatten().map(|invariant| (Vec::new(), Node::Witness(invariant))),
        );
    }

    fn next_state(&self, _: &Node, (_, next): Self::Action) -> Option<Node> {
        Some(next)
    }

    /// A world has no new runs when it is reached again with fewer calls left to spend.
    fn within_boundary(&self, node: &Node) -> bool {
        let Node::Going { world, calls } = node else { return true };
        let (mut fewest_calls, key) = (lock(&self.fewest_calls), fingerprint(world));
        match fewest_calls.get(&key) {
            Some(fewest) if fewest <= calls => return false,
            None if fewest_calls.len() == self.plan.max_states => {
                lock(&self.summary).is_cut = true;
                return false;
            }
            _ => fewest_calls.insert(key, *calls),
        };
        true
    }

    fn properties(&self) -> Vec<Property<Self>> {
        // A property is a plain function, which can learn its invariant only from a constant.
        let pairs: [_; Invariant::ALL.len()] = [
            Self::property_pair::<0>(),
            Self::property_pair::<1>(),
            Self::property_pair::<2>(),
            Self::property_pair::<3>(),
            Self::property_pair::<4>(),
            Self::property_pair::<5>(),
            Self::property_pair::<6>(),
            Self::property_pair::<7>(),
        ];
        pairs.into_iter().flatten().collect()
    }
}

impl Summary {
    fn note(&mut self, world: &World, moves: &Moves) {
        self.attempts += moves.tried;
        self.misuses |= moves.misuses;
        for Move { steps, .. } in &moves.found {
            let function = match (steps.first(), steps.last()) {
                (_, Some(Step::Return(_, reply))) if reply.code != Code::SUCCESS => None,
                (Some(Step::Enter(_, call)), Some(Step::Return(..))) => Some(call.function),
                (Some(Step::Return(thread, _)), _) => match world.model.activity(*thread) {
                    Some(Activity::Call(call)) => Some(call.function),
                    _ => None,
                },
                _ => None,
            };
            self.succeeded.extend(function);
        }
        if world.model.activities().next().is_none() {
            self.idle_ledgers.insert(fingerprint(&world.monitor.ledger.without_names()));
        }
    }
}
