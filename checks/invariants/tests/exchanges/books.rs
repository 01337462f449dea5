//! The search's own record of who has posted what, kept without asking the model.

pub const NICS: usize = 3;
pub const POSTS: usize = 2;

/// A NIC, and which of its posts.
pub type Place = (usize, usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Entry {
    #[default]
    Unposted,
    /// A wildcard has no target.
    Posted { target: Option<usize>, partner: Option<Place> },
    /// It was refused or called back, and its datagram is freed.
    Done,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Books([[Entry; POSTS]; NICS]);

impl Books {
    pub fn set(&mut self, (nic, index): Place, entry: Entry) {
        self.0[nic][index] = entry;
    }

    pub fn next_place(&self, nic: usize) -> Option<Place> {
        Some((nic, self.0[nic].iter().position(|&entry| entry == Entry::Unposted)?))
    }

    pub fn posts_made(&self) -> usize {
        self.0.as_flattened().iter().filter(|&&entry| entry != Entry::Unposted).count()
    }

    /// Each outstanding post, with its target and its partner.
    pub fn posted(&self) -> impl Iterator<Item = (Place, Option<usize>, Option<Place>)> {
        let places = (0..NICS).flat_map(|nic| (0..POSTS).map(move |index| (nic, index)));
        places.filter_map(|place @ (nic, index)| match self.0[nic][index] {
            Entry::Posted { target, partner } => Some((place, target, partner)),
            Entry::Unposted | Entry::Done => None,
        })
    }

    pub fn partner(&self, place: Place) -> Option<Place> {
        self.posted().find(|&(at, ..)| at == place)?.2
    }

    pub fn is_wildcard(&self, place: Place) -> bool {
        self.posted().any(|(at, target, _)| at == place && target.is_none())
    }

    /// The posts and requests that are made for each other, and have no partners yet.
    pub fn matchable(&self) -> impl Iterator<Item = (Place, Place)> {
        let single = || self.posted().filter(|(.., partner)| partner.is_none());
        single().flat_map(move |(request, aim, _)| {
            let takers = single().filter(move |&(post, open_to, _)| {
                aim == Some(post.0) && open_to.is_none_or(|nic| nic == request.0)
            });
            takers.map(move |(post, ..)| (post, request))
        })
    }

    pub fn pair(&mut self, one: Place, other: Place) {
        for ((nic, index), place) in [(one, other), (other, one)] {
            if let Entry::Posted { partner, .. } = &mut self.0[nic][index] {
                *partner = Some(place);
            }
        }
    }

    /// The same for all books that differ only in which NIC is which.
    pub fn canonical(&self) -> Books {
        let renamed = |names: [usize; NICS]| {
            let mut books = Books::default();
            for (nic, entries) in self.0.iter().enumerate() {
                books.0[names[nic]] = entries.map(|entry| match entry {
                    Entry::Posted { target, partner } => Entry::Posted {
                        target: target.map(|nic| names[nic]),
                        partner: partner.map(|(nic, index)| (names[nic], index)),
                    },
                    Entry::Unposted | Entry::Done => entry,
                });
            }
            books
        };
        let orders = [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        orders.into_iter().map(renamed).fold(*self, Books::min)
    }
}
