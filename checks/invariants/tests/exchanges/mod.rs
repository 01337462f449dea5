//! GNI's exchanges: three NICs make every mix of up to two posts each, in every order.

mod books;
mod client;
mod world;

use books::{Books, NICS, POSTS, Place};
use client::{Client, passing_id};
use stateright::{Checker, Model, Property};
use std::collections::HashSet;
use std::sync::Mutex;
use world::{Move, World};

const AUTO: &str = "FI_PROGRESS_AUTO";

struct Exchanges {
    /// By all the NICs together.
    most_posts: usize,
    is_exact: bool,
    /// The books of every state visited, up to which NIC is which.
    seen: Mutex<HashSet<Books>>,
}

impl Model for Exchanges {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        vec![World::new(Client::new(AUTO), self.is_exact)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Move>) {
        self.seen.lock().unwrap().insert(world.books.canonical());
        actions.extend(world.moves(self.most_posts));
    }

    fn next_state(&self, world: &World, next: Move) -> Option<World> {
        world.after(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("no post matches twice", |_, world: &World| !world.matched_twice),
            Property::sometimes("two requests compete for one post", |_, world: &World| {
                let pairs = || world.books.matchable();
                pairs().any(|one| pairs().any(|other| one.0 == other.0 && one.1 != other.1))
            }),
            Property::always("payloads swap exactly", |_, world: &World| !world.swapped_wrongly),
            Property::sometimes("a wildcard is paired", |_, world: &World| {
                has_pair(world, |one, _| world.books.is_wildcard(one))
            }),
            Property::sometimes("two requests cross", |_, world: &World| {
                has_pair(world, |one, other| {
                    one != other && !world.books.is_wildcard(one) && !world.books.is_wildcard(other)
                })
            }),
            Property::sometimes("a post pairs with itself", |_, world: &World| {
                has_pair(world, |one, other| one == other)
            }),
            Property::always("slots are conserved", |_, world: &World| world.conserves_slots()),
            Property::sometimes("every post is out at once", |search: &Self, world: &World| {
                world.books.posted().count() == search.most_posts
            }),
            Property::always("a matchable pair completes", |_, world: &World| {
                world.owes_completion()
            }),
            Property::sometimes("every post is over", |search: &Self, world: &World| {
                world.moves(search.most_posts).is_empty()
            }),
        ]
    }
}

/// Whether two outstanding posts are partners, and pass a test.
fn has_pair(world: &World, test: impl Fn(Place, Place) -> bool) -> bool {
    let books = world.books;
    books.posted().any(|(one, _, other)| {
        other.is_some_and(|other| books.partner(other).is_some() && test(one, other))
    })
}

/// Searches to the end, finds each property as it should be, and gives the states and their books.
fn search(most_posts: usize, is_exact: bool) -> (usize, HashSet<Books>) {
    let exchanges = Exchanges { most_posts, is_exact, seen: Mutex::default() };
    let checker = exchanges.checker().spawn_dfs().join();
    checker.assert_properties();
    let states = checker.unique_state_count();
    println!("{most_posts} posts, exact: {is_exact}: {states} states");
    (states, std::mem::take(&mut checker.model().seen.lock().unwrap()))
}

/// A change to the rules may move the count.
#[test]
fn every_mix_keeps_the_invariants() {
    assert_eq!(search(NICS * POSTS, false).0, 38_822);
}

#[test]
fn the_books_tell_apart_all_states_that_matter() {
    let most_posts = if crate::is_deep() { 4 } else { 3 };
    assert!(search(most_posts, true).1 == search(most_posts, false).1);
}

/// NIC 0 has a wildcard, which has taken NIC 1's request.
fn paired(progress: &str, request: Vec<u8>) -> World {
    let mut world = World::new(Client::new(progress), false);
    world.take(Move::Post((0, 0), None));
    world.post((1, 0), Some(0), request);
    world.after(Move::Pair((0, 0), (1, 0))).unwrap()
}

#[test]
fn each_invariant_can_fail() {
    let sound = paired(AUTO, world::payload((1, 0)));
    assert!(sound.conserves_slots() && sound.owes_completion());

    let mut forced = sound.after(Move::Post((2, 0), Some(0))).unwrap();
    assert!(!forced.take(Move::Pair((0, 0), (2, 0))) && forced.matched_twice);

    let mut garbled = world::payload((1, 0));
    garbled[127] = 0;
    assert!(paired(AUTO, garbled).after(Move::Finish((0, 0))).unwrap().swapped_wrongly);

    let mut robbed = sound.clone();
    assert!(robbed.client.alloc(passing_id(), 2, false) && !robbed.conserves_slots());

    assert!(!paired("FI_PROGRESS_MANUAL", world::payload((1, 0))).owes_completion());
}
