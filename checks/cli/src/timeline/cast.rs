//! The objects and operations of one process: what they are called, and how far each has got.

use super::parts::Life;
use std::collections::{BTreeMap, HashMap, HashSet};
use tenure_model::Kind;

/// The most objects in one timeline.
const MAX_LIVES: usize = 40;
/// How many objects may pile up, beyond twice those that were needed, before a sweep.
const SLACK: usize = 1024;

/// An object's number in order of creation.
pub type Member = usize;

#[derive(Default)]
pub struct Cast {
    members: BTreeMap<Member, Object>,
    created: Member,
    /// By name and by address.
    handles: HashMap<String, Member>,
    /// By address. A mapped pointer need not be unique, and may be an SVM allocation's as well.
    mappings: HashMap<String, Vec<Member>>,
    tally: HashMap<&'static str, u64>,
    kept_by_last_sweep: usize,
}

struct Object {
    life: Life,
    references: u64,
    /// The last line that concerned it.
    touched: usize,
}

impl Cast {
    /// The name of a recorded program's next thing of this sort, such as `buffer#3`.
    pub fn christen(&mut self, noun: &'static str) -> String {
        let count = self.tally.entry(noun).or_default();
        *count += 1;
        format!("{noun}#{count}")
    }

    pub fn create(&mut self, name: String, kind: Kind, line: usize) -> Member {
        self.created += 1;
        let (released, destroyed) = (None, None);
        let life = Life { name, kind, created: line, released, is_watched: false, destroyed };
        self.members.insert(self.created, Object { life, references: 1, touched: line });
        self.created
    }

    pub fn map(&mut self, address: &str, mapping: Member) {
        self.mappings.entry(address.to_owned()).or_default().push(mapping);
    }

    /// Like [`Cast::find`], for a mapped pointer: the newest mapping there that is still held.
    pub fn find_mapping(&mut self, handle: &str, line: usize) -> Option<Member> {
        let is_held = |it: &&Member| self.members.get(it).is_some_and(|it| it.references > 0);
        match self.mappings.get(handle).and_then(|it| it.iter().rfind(is_held)).copied() {
            Some(member) => self.touch(member, line).map(|_| member),
            None => self.find(handle, line),
        }
    }

    /// Lets a name or address stand for `member`.
    pub fn alias(&mut self, handle: &str, member: Member) {
        self.handles.insert(handle.to_owned(), member);
    }

    /// An address now belongs to something that is not followed.
    pub fn disown(&mut self, handle: &str) {
        self.handles.remove(handle);
    }

    /// The object that a handle on this line stands for.
    pub fn find(&mut self, handle: &str, line: usize) -> Option<Member> {
        let member = *self.handles.get(handle)?;
        self.touch(member, line).map(|_| member)
    }

    pub fn name(&self, member: Member) -> Option<&str> {
        Some(&self.members.get(&member)?.life.name)
    }

    pub fn touch(&mut self, member: Member, line: usize) -> Option<&mut Life> {
        let object = self.members.get_mut(&member)?;
        object.touched = line;
        Some(&mut object.life)
    }

    /// A retain that succeeds after the last release begins a second life, beside the first.
    pub fn retain(&mut self, member: Member, line: usize) {
        let Some(object) = self.members.get_mut(&member) else { return };
        object.references += 1;
        if object.references == 1 {
            let life = Life { is_watched: false, ..object.life.clone() };
            object.life = Life { created: line, released: None, ..object.life.clone() };
            self.created += 1;
            self.members.insert(self.created, Object { life, references: 0, touched: line });
        }
    }

    /// Gives up a reference as of `line`. A release too many changes nothing.
    pub fn release(&mut self, member: Member, line: usize) {
        if let Some(object) = self.members.get_mut(&member).filter(|it| it.references > 0) {
            object.references -= 1;
            object.life.released = (object.references == 0).then_some(line);
        }
    }

    /// The lives that lines from `first` on concern and those that are `named`, and how many more
    /// there are. The named come first, then those that were last used nearest to `marked`.
    pub fn lives(
        &self,
        first: usize,
        marked: usize,
        named: &HashSet<String>,
    ) -> (Vec<Life>, usize) {
        let mut shown: Vec<_> =
            self.members.values().filter(|it| it.matters(first, named)).collect();
        shown.sort_by_key(|it| (!named.contains(&it.life.name), it.touched.abs_diff(marked)));
        let mut lives: Vec<_> = shown.iter().take(MAX_LIVES).map(|it| it.life.clone()).collect();
        lives.sort_by_key(|life| life.created);
        (lives, shown.len().saturating_sub(MAX_LIVES))
    }

    /// Forgets the dead that no timeline from line `first` on will show.
    pub fn sweep(&mut self, first: usize, named: &HashSet<String>) {
        if self.members.len() < 2 * self.kept_by_last_sweep + SLACK {
            return;
        }
        self.members.retain(|_, it| {
            let awaits_destructor = it.life.is_watched && it.life.destroyed.is_none();
            it.references > 0 || awaits_destructor || it.matters(first, named)
        });
        self.handles.retain(|_, member| self.members.contains_key(member));
        self.mappings.retain(|_, stack| {
            stack.retain(|member| self.members.contains_key(member));
            !stack.is_empty()
        });
        self.kept_by_last_sweep = self.members.len();
    }
}

impl Object {
    fn matters(&self, first: usize, named: &HashSet<String>) -> bool {
        self.touched >= first || named.contains(&self.life.name)
    }
}
