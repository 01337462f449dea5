//! A state of the search, the moves from it, and what must hold of it.

use super::books::{Books, Entry, NICS, POSTS, Place};
use super::client::{Client, SEMANTICS, datagram_id, handle, nic_id, post_id};
use std::fmt;
use std::hash::{Hash, Hasher};
use tenure_model::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// A datagram is allocated, packed and posted: to this NIC, or as a wildcard.
    Post(Place, Option<usize>),
    /// The kernel pairs a post with a request.
    Pair(Place, Place),
    /// The progress thread reaps a post and calls back, and the client reads and frees it.
    Finish(Place),
}

#[derive(Clone)]
pub struct World {
    pub client: Client,
    pub books: Books,
    /// Whether it is told from others by the model's state too, and by which NIC is which.
    pub is_exact: bool,
    pub matched_twice: bool,
    pub swapped_wrongly: bool,
}

/// A full buffer that differs from every other post's in each byte.
pub fn payload((nic, index): Place) -> Vec<u8> {
    (0..128).map(|offset| (1 + offset + nic * POSTS + index) as u8).collect()
}

impl World {
    pub fn new(client: Client, is_exact: bool) -> World {
        let books = Books::default();
        World { client, books, is_exact, matched_twice: false, swapped_wrongly: false }
    }

    /// Every post that a NIC has left, and whatever a driver might try on those outstanding.
    pub fn moves(&self, most_posts: usize) -> Vec<Move> {
        let places = (0..NICS).filter_map(|nic| self.books.next_place(nic));
        let targets = || [None].into_iter().chain((0..NICS).map(Some));
        let posts = (places.filter(|_| self.books.posts_made() < most_posts))
            .flat_map(|place| targets().map(move |target| Move::Post(place, target)));
        let posted = || self.books.posted().map(|(place, ..)| place);
        let pairs =
            posted().flat_map(|post| posted().map(move |request| Move::Pair(post, request)));
        posts.chain(pairs).chain(posted().map(Move::Finish)).collect()
    }

    /// The world after a move, unless the model forbids it.
    pub fn after(&self, next: Move) -> Option<World> {
        let mut world = self.clone();
        world.take(next).then_some(world)
    }

    /// Makes a move as far as it goes, and says whether the model allows it.
    pub fn take(&mut self, next: Move) -> bool {
        match next {
            Move::Post(place, target) => self.post(place, target, payload(place)),
            Move::Pair(post, request) => {
                self.matched_twice |=
                    self.books.partner(post).or(self.books.partner(request)).is_some();
                self.swapped_wrongly |= !self.books.matchable().any(|pair| pair == (post, request));
                self.books.pair(post, request);
                return self.client.step(&pairing(post, request));
            }
            Move::Finish(place) => return self.finish(place),
        }
        true
    }

    pub fn post(&mut self, place: Place, target: Option<usize>, bytes: Vec<u8>) {
        assert!(self.client.alloc(datagram_id(place), place.0, target.is_none()));
        self.client.pack(place, bytes);
        let call = match target {
            None => Call::new(post_id(place), Function::WildcardPost),
            Some(nic) => {
                Call::new(post_id(place), Function::BoundPost).with(Param::To, handle(nic_id(nic)))
            }
        };
        if self.client.call(call.with(Param::Datagram, handle(datagram_id(place)))) {
            self.books.set(place, Entry::Posted { target, partner: None });
        } else {
            self.client.free(place);
            self.books.set(place, Entry::Done);
        }
    }

    fn finish(&mut self, place: Place) -> bool {
        if !self.client.step(&reaping(place)) {
            return false;
        }
        let Some((begin @ Step::Complete { thread, .. }, told)) =
            self.client.completion(post_id(place))
        else {
            panic!("a reaped post is not called back");
        };
        assert!(self.client.step(&begin) && self.client.step(&Step::EndCallback(thread)));
        self.matched_twice |= self.client.clone().step(&begin);

        let got = (told.status, told.source, told.message, self.client.received(place));
        let due = self.books.partner(place).map(|partner| {
            let source = Some(Handle::Of(nic_id(partner.0)));
            (Code::SUCCESS, source, Payload::Of(post_id(partner)), payload(partner))
        });
        self.swapped_wrongly |= Some(got) != due;
        self.client.free(place);
        self.books.set(place, Entry::Done);
        true
    }

    /// Each pool has as many slots left as the books say.
    pub fn conserves_slots(&self) -> bool {
        let mut pools = (0..NICS).flat_map(|nic| [(nic, false), (nic, true)]);
        pools.all(|(nic, is_wildcard)| {
            let holds = |&((owner, _), target, _): &(Place, Option<usize>, _)| {
                owner == nic && target.is_none() == is_wildcard
            };
            self.client.vacancies(nic, is_wildcard) + self.books.posted().filter(holds).count()
                == POSTS
        })
    }

    /// A request that some post could take is owed a partner, a paired post is owed its reaping,
    /// and both are allowed. No move can be undone, so every run that keeps its obligations ends well.
    pub fn owes_completion(&self) -> bool {
        let obligations = self.client.0.obligations(&SEMANTICS);
        let must = |step: Step| {
            obligations
                .iter()
                .any(|obligation| matches!(&obligation.owed, Owed::Hidden(owed) if *owed == step))
                && self.client.clone().step(&step)
        };
        let is_served = |request| {
            self.books
                .matchable()
                .any(|(post, other)| other == request && must(pairing(post, other)))
        };
        self.books.matchable().all(|(_, request)| is_served(request))
            && self
                .books
                .posted()
                .all(|(place, _, partner)| partner.is_none() || must(reaping(place)))
    }

    fn identity(&self) -> (Books, Option<&Client>, bool, bool) {
        let books = if self.is_exact { self.books } else { self.books.canonical() };
        (books, self.is_exact.then_some(&self.client), self.matched_twice, self.swapped_wrongly)
    }
}

fn pairing(post: Place, request: Place) -> Step {
    Step::Match { receive: post_id(post), message: post_id(request) }
}

fn reaping(place: Place) -> Step {
    Step::Reap { operation: post_id(place), by: nic_id(place.0) }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.books)
    }
}

impl PartialEq for World {
    fn eq(&self, other: &World) -> bool {
        self.identity() == other.identity()
    }
}

impl Hash for World {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}
