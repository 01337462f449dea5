//! Decides by the seed what becomes of each command and callback, and tells the recorder.
//!
//! A decision depends only on the seed, the site and how often that site has been met. So it is the
//! same in a run that takes fewer liberties, and however the program's threads interleave.

use super::plan::{Choice, Liberty, Plan, Rest, Scope};
use super::state::Chaos;
use crate::session::Session;
use crate::thread;
use crate::unwind::mix;
use crate::wire::Tag;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// How often a site's delay is halved. From then on, it is also short enough to be asked away.
const HALVINGS: u32 = 8;
/// A program may reach one wait by very many stacks, so all delays shrink as sites use theirs up.
const SITES_PER_HALVING: u32 = 16;

/// Where a call comes from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The same in every run.
    pub key: u64,
    /// The recorder's number for the stack, or 0.
    stack: u64,
    row: usize,
}

impl Site {
    pub fn of_call(row: usize) -> Site {
        let stack = thread::local().call_stack.get();
        let key = Chaos::get().and_then(|chaos| chaos.lock().site_keys.get(&stack).copied());
        Site { key: key.unwrap_or(0) ^ row as u64, stack, row }
    }

    /// False for a query that the recorder makes for itself.
    pub fn is_programs(self) -> bool {
        self.stack != 0 || Session::current().is_none()
    }
}

/// `description` is what the recorder is told of a stack, and has no addresses.
pub fn name_site(stack: u64, description: &[u64]) {
    if let Some(chaos) = Chaos::get() {
        chaos.lock().site_keys.insert(stack, description.iter().copied().fold(0, stir));
    }
}

fn stir(hash: u64, word: u64) -> u64 {
    mix(hash ^ word).rotate_left(29)
}

/// When a command starts.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub awaits_flush: bool,
    pub awaits_need: bool,
    pub poisons: bool,
    /// Its enqueue starts it, with all that it waits for, and waits for its end.
    pub is_early: bool,
}

/// When and where a callback runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Bare,
    Late,
    /// In a call of the program's, once `skip` calls have gone by and the callback is due. If it
    /// `hurries`, that call makes it due.
    Inline {
        skip: u32,
        hurries: bool,
    },
}

#[derive(Default)]
struct History {
    visits: u64,
    /// How often the program has sat out a delay, and how often chaos has waited in vain.
    expiries: u32,
    vain_waits: u32,
    /// A command of it has lacked a flush.
    is_rescued: bool,
}

pub struct Chooser {
    pub plan: Plan,
    sites: BTreeMap<u64, History>,
    expired_sites: u32,
    /// Each choice that the recorder has heard of, with whether it has heard of the other party.
    told: BTreeSet<(Choice, bool)>,
}

impl Chooser {
    pub fn new(mut plan: Plan) -> Chooser {
        if let Scope::Only(choices, _) = &mut plan.scope {
            choices.sort();
        }
        Chooser { plan, sites: BTreeMap::new(), expired_sites: 0, told: BTreeSet::new() }
    }

    /// Any four seeds in a row have each of the four styles. The first four have them pure.
    fn style(&self) -> (u64, u64) {
        (self.plan.seed % 4, self.plan.seed / 4)
    }

    fn history(&mut self, site: Site) -> &mut History {
        self.sites.entry(site.key).or_default()
    }

    fn roll(&mut self, site: Site, sides: u64) -> u64 {
        let visits = self.history(site).visits;
        mix([self.plan.seed, site.key, visits].into_iter().fold(sides, stir)).swap_bytes() % sides
    }

    fn takes(&mut self, liberty: Liberty, site: Site) -> bool {
        let choice = Choice { liberty, site: site.key };
        let takes = match &self.plan.scope {
            Scope::All => true,
            Scope::Only(choices, _) => choices.binary_search(&choice).is_ok(),
        };
        if takes {
            self.tell(choice, site, None);
        }
        takes
    }

    fn is_rest_prompt(&self) -> bool {
        matches!(self.plan.scope, Scope::Only(_, Rest::Prompt))
    }

    /// `is_free` says that the command waits for none that is held.
    pub fn timing(&mut self, site: Site, can_poison: bool, is_free: bool) -> Timing {
        self.history(site).visits += 1;
        let is_early = match self.style() {
            (1, _) => true,
            (3, 1..) => self.roll(site, 4) == 0,
            _ => false,
        };
        let mut timing = Timing::default();
        if is_early {
            timing.is_early = self.takes(Liberty::EarlyCommand, site);
        } else {
            timing.poisons = can_poison && self.takes(Liberty::Poison, site);
            timing.awaits_need = self.takes(Liberty::LateCommand, site) || timing.poisons;
            timing.awaits_flush =
                !self.history(site).is_rescued && self.takes(Liberty::Unflushed, site);
        }
        let is_held = timing.awaits_need || timing.awaits_flush;
        timing.is_early |= !is_held && is_free && self.is_rest_prompt();
        timing
    }

    pub fn delivery(&mut self, site: Site) -> Delivery {
        self.history(site).visits += 1;
        let when_due = Delivery::Inline { skip: 0, hurries: false };
        let delivery = match self.style() {
            (0, _) => Delivery::Late,
            (1, _) => Delivery::Inline { skip: 0, hurries: true },
            (2, _) => when_due,
            (_, 1..) if self.roll(site, 4) == 0 => Delivery::Late,
            (_, round) => {
                let skip = 1 + self.roll(site, 1 + round % 8) as u32;
                Delivery::Inline { skip, hurries: true }
            }
        };
        let liberty = if delivery == Delivery::Late {
            Liberty::LateCallback
        } else {
            Liberty::InlineCallback
        };
        match self.takes(liberty, site) {
            true => delivery,
            false if self.is_rest_prompt() => when_due,
            false => Delivery::Bare,
        }
    }

    /// Which of some commands that are in no order goes first. They are numbered from the oldest.
    pub fn first_of(&mut self, count: usize, newest: Site) -> usize {
        match self.style() {
            (_, 0) => count - 1,
            _ => self.roll(newest, count as u64) as usize,
        }
    }

    /// It shrinks each time that it runs out, so a loop that waits for it does not crawl.
    pub fn delay(&mut self, site: Site) -> Duration {
        let sixteenths = if self.style().1 == 0 { 16 } else { 4 + self.roll(site, 13) as u32 };
        let halvings =
            self.history(site).expiries.max((self.expired_sites / SITES_PER_HALVING).min(3));
        self.plan.delay * sixteenths / (16 << halvings)
    }

    pub fn expire(&mut self, site: Site) {
        self.expired_sites += u32::from(self.history(site).expiries == 0);
        let history = self.history(site);
        history.expiries = HALVINGS.min(history.expiries + 1);
    }

    pub fn is_spent(&mut self, site: Site) -> bool {
        self.history(site).expiries == HALVINGS
    }

    /// How long to wait for the driver on this site's behalf.
    pub fn wait_limit(&mut self, site: Site, is_vital: bool) -> Duration {
        let limit = if is_vital { 3 * self.plan.patience() } else { self.plan.stall() };
        limit / (1 << self.history(site).vain_waits)
    }

    pub fn note_vain_wait(&mut self, site: Site) {
        let history = self.history(site);
        history.vain_waits = (2 * HALVINGS).min(history.vain_waits + 2);
    }

    pub fn rescue(&mut self, site: Site) {
        self.history(site).is_rescued = true;
    }

    /// Whether a liberty has been taken, and the recorder has yet to hear of its other party.
    pub fn lacks_party(&self, liberty: Liberty, site: Site) -> bool {
        let choice = Choice { liberty, site: site.key };
        self.told.contains(&(choice, false)) && !self.told.contains(&(choice, true))
    }

    /// `party` is the call that the command or callback has come after, or runs in.
    pub fn tell_party(&mut self, liberty: Liberty, site: Site, party: Site) {
        if self.lacks_party(liberty, site) {
            self.tell(Choice { liberty, site: site.key }, site, Some(party));
        }
    }

    fn tell(&mut self, choice: Choice, site: Site, party: Option<Site>) {
        if self.told.insert((choice, party.is_some())) {
            let calls = [site].into_iter().chain(party).flat_map(|at| [at.stack, at.row as u64]);
            let body =
                Vec::from_iter([choice.liberty as u64, choice.site].into_iter().chain(calls));
            note(Tag::Liberty, &body);
        }
    }
}

/// Whether another thread could have supplied the flush depends on there being one.
pub fn note_withheld(waited: Duration) {
    if let Some(session) = Session::current() {
        session.census.before(session, true);
        session.note(Tag::Withheld, &[waited.as_millis() as u64]);
    }
}

/// A scenario has no recorder.
pub fn note(tag: Tag, body: &[u64]) {
    if let Some(session) = Session::current() {
        session.note(tag, body);
    }
}
