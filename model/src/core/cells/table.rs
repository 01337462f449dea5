//! An ordered map whose entries are cells. It is persistent, so a copy costs the same at any size.

use super::journal::Journal;
use super::probe::Tap;
use super::{Cell, Group, Key, Place, Scope, Store};
use crate::Id;
use imbl::OrdMap;
use std::fmt;
use std::hash::Hash;
use std::ops::{Index, IndexMut};

/// With no `V`, it is a set.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Table<K: TableKey, V: Member = ()> {
    entries: OrdMap<K, V>,
    tap: Tap,
    journal: Journal<(K, Option<V>)>,
}

pub(crate) trait TableKey: Copy + Ord + Hash + Into<Key> {
    fn from_key(key: Key) -> Option<Self>;
}

/// A value in a table.
pub(crate) trait Member: Clone + Eq + Hash + Send + Sync + 'static {
    fn groups(&self) -> impl Iterator<Item = Group> {
        std::iter::empty()
    }
}

impl Member for () {}

impl<K: TableKey, V: Member> Table<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.tap.read(*key);
        self.entries.get(key)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.tap.read(*key);
        let value = self.entries.get_mut(key)?;
        self.journal.record(|| (*key, Some(value.clone())));
        Some(value)
    }

    pub fn contains(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.tap.read(key);
        let replaced = self.entries.insert(key, value);
        self.journal.record(|| (key, replaced));
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.tap.read(*key);
        // Removing copies the nodes that are shared, even if the key is not there.
        let removed = if self.entries.is_empty() { None } else { self.entries.remove(key) }?;
        self.journal.record(|| (*key, Some(removed.clone())));
        Some(removed)
    }

    /// Changes the entry, if there is one.
    pub fn update(&mut self, key: K, change: impl FnOnce(&mut V)) {
        if let Some(value) = self.get_mut(&key) {
            change(value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tap.read(Group::All);
        self.entries.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.tap.read(Group::All);
        self.entries.keys()
    }

    pub fn first(&self) -> Option<K> {
        self.tap.read(Group::All);
        self.entries.get_min().map(|&(key, _)| key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.tap.read(Group::All);
        self.entries.iter().inspect(|&(key, _)| self.tap.read(*key))
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    pub fn keys_in(&self, group: Group) -> impl Iterator<Item = K> {
        self.members(group).map(|(&key, _)| key)
    }

    pub fn group(&self, group: Group) -> impl Iterator<Item = (K, &V)> {
        self.members(group).map(|(&key, value)| (key, value)).inspect(|it| self.tap.read(it.0))
    }

    /// Changes each entry of a group.
    pub fn update_group(&mut self, group: Group, mut change: impl FnMut(K, &mut V)) {
        for key in self.keys_in(group).collect::<Vec<_>>() {
            self.update(key, |value| change(key, value));
        }
    }

    fn members(&self, group: Group) -> impl Iterator<Item = (&K, &V)> {
        self.tap.read(group);
        self.entries.iter().filter(move |(_, value)| value.groups().any(|it| it == group))
    }
}

impl<V: Member> Table<Id, V> {
    pub fn within(&self, scope: Scope) -> impl Iterator<Item = (Id, &V)> {
        let one = scope.only().and_then(|id| Some((id, self.get(&id)?)));
        let all = scope.only().is_none().then(|| self.iter());
        one.into_iter().chain(all.into_iter().flatten().map(|(&id, value)| (id, value)))
    }
}

impl<K: TableKey> Table<K> {
    pub fn add(&mut self, key: K) {
        self.insert(key, ());
    }
}

impl Table<(Id, Id)> {
    /// The second halves of the pairs that begin with `first`.
    pub fn partners(&self, first: Id) -> impl Iterator<Item = Id> {
        self.tap.read(Group::From(first));
        self.entries.range(first.pairs()).map(|(&(_, second), ())| second)
    }
}

impl<K: TableKey, V: Member> Store for Table<K, V> {
    fn tap(&mut self) -> &mut Tap {
        &mut self.tap
    }

    fn cell(&self, place: Place) -> Option<Cell> {
        let value = self.entries.get(&K::from_key(place.key)?)?;
        let first = if let Key::Pair(first, _) = place.key { Some(first) } else { None };
        let groups = value.groups().chain(first.map(Group::From));
        Some(Cell::new(place, value.clone()).in_groups(place, groups))
    }

    fn put(&mut self, place: Place, cell: Option<&Cell>) {
        let Some(key) = K::from_key(place.key) else { return };
        set(&mut self.entries, key, cell.map(Cell::value));
    }

    fn open_journal(&mut self) {
        self.journal.open();
    }

    fn close_journal(&mut self, keep: bool) {
        self.journal.close(keep).for_each(|(key, value)| set(&mut self.entries, key, value));
    }
}

fn set<K: TableKey, V: Member>(entries: &mut OrdMap<K, V>, key: K, value: Option<V>) {
    match value {
        Some(value) => entries.insert(key, value),
        None => entries.remove(&key),
    };
}

impl<K: TableKey, V: Member> Default for Table<K, V> {
    fn default() -> Self {
        Table { entries: OrdMap::new(), tap: Tap::default(), journal: Journal::default() }
    }
}

impl<K: TableKey + fmt::Debug, V: Member + fmt::Debug> fmt::Debug for Table<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.entries.fmt(f)
    }
}

impl<K: TableKey, V: Member> Index<&K> for Table<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        self.get(key).expect("a guard has found the entry")
    }
}

impl<K: TableKey, V: Member> IndexMut<&K> for Table<K, V> {
    fn index_mut(&mut self, key: &K) -> &mut V {
        self.get_mut(key).expect("a guard has found the entry")
    }
}

impl TableKey for Id {
    fn from_key(key: Key) -> Option<Id> {
        if let Key::One(id) = key { Some(id) } else { None }
    }
}

impl TableKey for (Id, Id) {
    fn from_key(key: Key) -> Option<(Id, Id)> {
        if let Key::Pair(first, second) = key { Some((first, second)) } else { None }
    }
}

impl From<Id> for Key {
    fn from(id: Id) -> Key {
        Key::One(id)
    }
}

impl From<(Id, Id)> for Key {
    fn from((first, second): (Id, Id)) -> Key {
        Key::Pair(first, second)
    }
}

impl From<Group> for Key {
    fn from(group: Group) -> Key {
        Key::Roll(group)
    }
}
