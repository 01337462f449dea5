//! libfabric scenarios.
//!
//! Any traffic at all is legal, so long as nobody waits for it. Two things are kept from going
//! wrong: an object is closed only when nothing else can be using it, and `main` waits only for
//! what its endpoint's [`ledger`] shows to be certain. No other thread ever waits.

mod ledger;
mod lending;
mod multi_receive;
mod objects;
mod peeks;
mod posts;
mod traffic;
mod waiting;

use crate::Bounds;
use crate::choices::Choices;
use crate::routine::Var;
use crate::script::{Action, Actor, Script, World};
use ledger::Ledger;
use lending::Loans;
use std::collections::BTreeMap;
use tenure_model::{Direction, Version};

type Draft<'a, 'bytes> = Script<'a, 'bytes, Fabric>;

/// What the language supplies where a call gives none.
const USUAL_LENGTH: i32 = 16;
const USUAL_INJECT_SIZE: i32 = 64;

pub(crate) struct Fabric {
    is_reliable: bool,
    uses: Features,
    /// That of every endpoint.
    inject_size: i32,
    loans: Loans,
    fids: BTreeMap<Var, Fid>,
    /// The endpoints, all of which have been enabled.
    endpoints: BTreeMap<Var, Endpoint>,
}

/// Providers lack some of these, so a scenario that does without them runs on more. It also fails
/// for fewer known reasons, and so gets further.
struct Features {
    tags: bool,
    automatic_progress: bool,
    /// The vector and `msg` forms, where a plain one would do.
    forms: bool,
    injects: bool,
    data: bool,
    selective_completion: bool,
    counters: bool,
    separate_queues: bool,
    /// Buffers and contexts that the scenario names.
    loans: bool,
}

/// Anything that can be closed.
#[derive(Default)]
struct Fid {
    /// What it was opened on or is bound to.
    needs: Vec<Var>,
    users: Vec<Actor>,
    closed_by: Option<Actor>,
    is_automatic: bool,
    /// For an address vector: the endpoints that `main` has put in it.
    addresses: Vec<Var>,
    /// For a queue that is read by hand, or its bare endpoint: how many reads have been written.
    reads: Option<usize>,
}

struct Endpoint {
    /// A bare endpoint has none, and knows everyone.
    vector: Option<Var>,
    /// By direction.
    halves: [Half; 2],
    /// Its `op_flags` have `FI_COMPLETION`.
    asks_by_default: bool,
    is_directed: bool,
    ledger: Ledger,
}

/// Where one direction of an endpoint reports. A bare endpoint stands for its queue and counter.
#[derive(Clone, Copy)]
struct Half {
    queue: Var,
    is_selective: bool,
    counter: Option<Var>,
}

impl Endpoint {
    fn half(&self, direction: Direction) -> &Half {
        &self.halves[direction as usize]
    }
}

/// What a thread or a callback may do.
const ERRANDS: &[(usize, Action<Fabric>)] = &[
    (6, |draft| draft.send_any()),
    (6, |draft| draft.receive_any()),
    (4, |draft| draft.exchange()),
    (3, |draft| draft.cancel()),
    (3, |draft| draft.read()),
    (1, |draft| draft.insert_any()),
    (2, |draft| draft.close_any()),
    (2, |draft| draft.glance()),
    (1, |draft| draft.fill_buffer()),
];

impl World for Fabric {
    const ACTIONS: &[(usize, Action<Self>)] = &[
        (10, |draft| draft.exchange()),
        (8, |draft| draft.contest()),
        (5, |draft| draft.wait()),
        (3, |draft| draft.send_any()),
        (3, |draft| draft.receive_any()),
        (5, |draft| draft.cancel()),
        (3, |draft| draft.read()),
        (3, |draft| draft.add_endpoint()),
        (2, |draft| draft.insert_any()),
        (5, |draft| draft.close_any()),
        (6, |draft| draft.spawn()),
        (2, |draft| draft.join_one()),
        (2, |draft| draft.receive_with_callback()),
        (4, |draft| draft.wait_for_sender()),
        (11, |draft| draft.probe()),
        (2, |draft| draft.reserve_two()),
        (3, |draft| draft.glance()),
        (6, |draft| draft.fill_buffer()),
    ];

    fn new(choices: &mut Choices, bounds: Bounds) -> Fabric {
        let is_reliable = bounds.version == Version::Rdm;
        let uses = Features {
            tags: choices.one_in(4) != is_reliable,
            automatic_progress: choices.one_in(4),
            forms: choices.one_in(3),
            injects: choices.one_in(3),
            data: choices.one_in(3),
            selective_completion: choices.one_in(5),
            counters: choices.one_in(3),
            separate_queues: choices.one_in(3),
            loans: choices.one_in(10),
        };
        Fabric {
            is_reliable,
            inject_size: if uses.injects && choices.one_in(8) { 1200 } else { USUAL_INJECT_SIZE },
            uses,
            loans: Loans::default(),
            fids: BTreeMap::new(),
            endpoints: BTreeMap::new(),
        }
    }

    fn open(script: &mut Draft) {
        for _ in 0..2 + script.choices.up_to(1) {
            script.add_endpoint();
        }
    }

    /// Teardown is implicit, unless it is written out.
    fn wind_down(script: &mut Draft) {
        if script.choices.one_in(3) {
            script.close_all();
        }
    }
}

impl Draft<'_, '_> {
    fn spawn(&mut self) -> Option<()> {
        (self.may_spawn() && self.bounds.actions > 0).then_some(())?;
        let errands = 1 + self.choices.up_to(2);
        self.aside(|thread| thread.fill(errands, ERRANDS));
        Some(())
    }
}
