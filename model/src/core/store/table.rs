//! An ordered map. It is persistent, so a copy costs the same at any size.

use super::{Collection, Content, Group, Key, Place, Stored, Tap, unwrap};
use crate::{Id, Scope};
use imbl::OrdMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// With no `V`, it is a set.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Table<K: TableKey, V: Member = ()> {
    entries: OrdMap<K, V>,
    tap: Tap,
}

pub trait TableKey: Copy + Ord + Hash + Into<Key> {
    fn from_key(key: Key) -> Option<Self>;
}

/// A value in a table.
pub trait Member: Clone + Eq + Hash + Send + Sync + 'static {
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

    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.tap.read(*key);
        let value = self.entries.get_mut(key)?;
        self.tap.write(*key, || Some(content(value)));
        Some(value)
    }

    pub fn contains(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        self.tap.read(key);
        let replaced = self.entries.insert(key, value);
        self.tap.write(key, || replaced.as_ref().map(content));
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        self.tap.read(*key);
        // Removing copies the nodes that are shared, even if the key is not there.
        let removed = if self.entries.is_empty() { None } else { self.entries.remove(key) }?;
        self.tap.write(*key, || Some(content(&removed)));
        Some(removed)
    }

    /// Changes the entry, if there is one.
    pub(crate) fn update(&mut self, key: K, change: impl FnOnce(&mut V)) {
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

    pub(crate) fn keys_in(&self, group: Group) -> impl Iterator<Item = K> {
        self.members(group).map(|(&key, _)| key)
    }

    pub(crate) fn group(&self, group: Group) -> impl Iterator<Item = (K, &V)> {
        self.members(group)
            .map(|(&key, value)| (key, value))
            .inspect(|&(key, _)| self.tap.read(key))
    }

    /// Changes each entry of a group.
    pub(crate) fn update_group(&mut self, group: Group, mut change: impl FnMut(K, &mut V)) {
        for key in self.keys_in(group).collect::<Vec<_>>() {
            self.update(key, |value| change(key, value));
        }
    }

    fn members(&self, group: Group) -> impl Iterator<Item = (&K, &V)> {
        self.tap.read(group);
        self.entries.iter().filter(move |(_, value)| Member::groups(*value).any(|own| own == group))
    }
}

impl<V: Member> Table<Id, V> {
    pub(crate) fn within(&self, scope: Scope) -> impl Iterator<Item = (Id, &V)> {
        let one = scope.only.and_then(|id| Some((id, self.get(&id)?)));
        let all = scope.only.is_none().then(|| self.iter());
        one.into_iter().chain(all.into_iter().flatten().map(|(&id, value)| (id, value)))
    }
}

impl<K: TableKey> Table<K> {
    pub(crate) fn add(&mut self, key: K) {
        self.insert(key, ());
    }
}

impl<V: Member> Table<(Id, Id), V> {
    /// The second halves of the pairs that begin with `first`.
    pub fn partners(&self, first: Id) -> impl Iterator<Item = Id> {
        self.tap.read(Group::From(first));
        self.entries.range(first.pairs()).map(|(&(_, second), _)| second)
    }

    /// The same, each with its value.
    pub fn under(&self, first: Id) -> impl Iterator<Item = (Id, &V)> {
        self.tap.read(Group::From(first));
        let entries = self.entries.range(first.pairs()).inspect(|&(key, _)| self.tap.read(*key));
        entries.map(|(&(_, second), value)| (second, value))
    }
}

impl<K: TableKey, V: Member> Collection for Table<K, V> {
    fn tap(&mut self) -> &mut Tap {
        &mut self.tap
    }

    fn content(&self, key: Key) -> Option<Content> {
        self.entries.get(&K::from_key(key)?).map(content)
    }

    fn put(&mut self, key: Key, content: Option<&Content>) {
        let Some(key) = K::from_key(key) else { return };
        match content {
            Some(content) => self.entries.insert(key, unwrap(content)),
            None => self.entries.remove(&key),
        };
    }
}

fn content<V: Member>(value: &V) -> Content {
    Arc::new(value.clone())
}

impl<V: Member> Stored for V {
    fn hash_into(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }

    fn groups(&self, place: Place) -> Vec<Place> {
        let first = if let Key::Pair(first, _) = place.key { Some(first) } else { None };
        place.with_groups(Member::groups(self).chain(first.map(Group::From)))
    }
}

impl<K: TableKey, V: Member> Default for Table<K, V> {
    fn default() -> Self {
        Table { entries: OrdMap::new(), tap: Tap::default() }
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
        Key::Group(group)
    }
}
