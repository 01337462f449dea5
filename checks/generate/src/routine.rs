//! One thread or callback in the making: what it may touch, and what it knows to have happened.

use std::collections::BTreeSet;

/// An index into the draft's objects.
pub(crate) type Var = usize;
/// Calls, by their number, that have returned on every schedule.
pub(crate) type Past = BTreeSet<usize>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Main,
    Thread,
    /// It is `prompt` if it comes without waiting for a release or for a user event to be set.
    Callback {
        prompt: bool,
    },
}

#[derive(Default)]
pub(crate) struct Routine {
    pub name: String,
    pub role: Role,
    /// How many `thread` blocks its lines stand in.
    pub depth: usize,
    pub lines: Vec<String>,
    /// An entry for each reference that it holds.
    pub owned: Vec<Var>,
    /// What it may use without a reference of its own.
    pub on_loan: BTreeSet<Var>,
    /// The part of that which it has used, and which its parent must keep until the join.
    pub borrowed: BTreeSet<Var>,
    pub past: Past,
    /// What it must still wait for: its threads, and the callbacks that have borrowed from it.
    pub children: Vec<Routine>,
    /// The other callbacks that it has registered and can safely await.
    pub awaitable: Vec<Routine>,
    /// It may be waiting behind a gate, so it must not be the one to open it.
    pub is_stalled: bool,
}

impl Routine {
    pub fn is_callback(&self) -> bool {
        matches!(self.role, Role::Callback { .. })
    }

    pub fn usable(&self) -> BTreeSet<Var> {
        self.owned.iter().chain(&self.on_loan).copied().collect()
    }

    pub fn can_use(&self, object: Var) -> bool {
        self.owned.contains(&object) || self.on_loan.contains(&object)
    }

    pub fn note_use(&mut self, object: Var) {
        if !self.owned.contains(&object) {
            self.borrowed.insert(object);
        }
    }

    pub fn adopt(&mut self, child: Routine) {
        child.borrowed.iter().for_each(|&object| self.note_use(object));
        self.children.push(child);
    }

    pub fn references_to(&self, object: Var) -> usize {
        self.owned.iter().filter(|&&other| other == object).count()
    }

    pub fn has_lent(&self, object: Var) -> bool {
        self.children.iter().any(|child| child.borrowed.contains(&object))
    }

    pub fn give_up(&mut self, object: Var) {
        if let Some(place) = self.owned.iter().rposition(|&other| other == object) {
            self.owned.remove(place);
        }
    }

    pub fn block(&self, keyword: &str) -> Vec<String> {
        block(keyword, &self.name, &self.lines)
    }
}

/// Statements as a block, one line in each entry.
pub(crate) fn block(keyword: &str, name: &str, lines: &[String]) -> Vec<String> {
    let body = lines.iter().map(|line| format!("    {line}"));
    [format!("{keyword} {name} {{")].into_iter().chain(body).chain(["}".into()]).collect()
}
