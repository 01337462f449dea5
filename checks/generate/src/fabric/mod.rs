//! libfabric scenarios.
//!
//! Any traffic at all is legal, so long as nobody waits for it. Two things are kept from going
//! wrong: an object is closed only when nothing else can be using it, and `main` waits only for
//! what its endpoint's [`ledger`] shows to be certain. No other thread ever waits.

mod ledger;
mod objects;
mod traffic;
mod waiting;

use crate::Bounds;
use crate::dice::Dice;
use crate::routine::Var;
use crate::script::{Action, Actor, Script, World};
use ledger::Ledger;
use std::collections::BTreeMap;
use tenure_model::Version;

type Draft<'a, 'bytes> = Script<'a, 'bytes, Fabric>;

pub(crate) struct Fabric {
    is_reliable: bool,
    /// Providers lack these, so a scenario that does without them runs on more.
    uses_tags: bool,
    uses_automatic_progress: bool,
    fids: BTreeMap<Var, Fid>,
    /// The endpoints, all of which have been enabled.
    endpoints: BTreeMap<Var, Endpoint>,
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
    /// A bare endpoint stands for its own.
    queue: Var,
    is_directed: bool,
    ledger: Ledger,
}

/// What a thread or a callback may do.
const ERRANDS: &[(usize, Action<Fabric>)] = &[
    (6, |it| it.send_any()),
    (6, |it| it.receive_any()),
    (4, |it| it.exchange()),
    (3, |it| it.cancel()),
    (3, |it| it.read()),
    (1, |it| it.insert_any()),
    (2, |it| it.close_any()),
];

impl World for Fabric {
    const ACTIONS: &[(usize, Action<Self>)] = &[
        (10, |it| it.exchange()),
        (8, |it| it.contest()),
        (5, |it| it.wait()),
        (3, |it| it.send_any()),
        (3, |it| it.receive_any()),
        (5, |it| it.cancel()),
        (3, |it| it.read()),
        (3, |it| it.add_endpoint()),
        (2, |it| it.insert_any()),
        (5, |it| it.close_any()),
        (6, |it| it.spawn()),
        (2, |it| it.join_one()),
        (2, |it| it.receive_with_callback()),
    ];

    fn new(dice: &mut Dice, bounds: Bounds) -> Fabric {
        let is_reliable = bounds.version == Version::Rdm;
        Fabric {
            is_reliable,
            uses_tags: dice.one_in(4) != is_reliable,
            uses_automatic_progress: dice.one_in(4),
            fids: BTreeMap::new(),
            endpoints: BTreeMap::new(),
        }
    }

    fn open(script: &mut Draft) {
        for _ in 0..2 + script.dice.up_to(1) {
            script.add_endpoint();
        }
    }

    /// Teardown is implicit, unless it is written out.
    fn wind_down(script: &mut Draft) {
        if script.dice.one_in(3) {
            script.close_all();
        }
    }
}

impl Draft<'_, '_> {
    fn spawn(&mut self) -> Option<()> {
        (self.may_spawn() && self.bounds.actions > 0).then_some(())?;
        let errands = 1 + self.dice.up_to(2);
        self.aside(|thread| thread.fill(errands, ERRANDS));
        Some(())
    }
}
