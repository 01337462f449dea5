//! Conditions in C, which can be negated without a `!` round them.

use std::fmt;
use std::ops::Not;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Condition {
    /// An expression, and its opposite.
    Atom(String, String),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

use Condition::{All, Any, Atom};

impl Condition {
    pub const TRUE: Condition = All(Vec::new());
    pub const FALSE: Condition = Any(Vec::new());

    /// That a variable or a call is not zero.
    pub fn is(value: &str) -> Condition {
        Atom(value.to_owned(), format!("!{value}"))
    }

    pub fn equal(left: &str, right: &str) -> Condition {
        Atom(format!("{left} == {right}"), format!("{left} != {right}"))
    }

    pub fn less(left: &str, right: &str) -> Condition {
        Atom(format!("{left} < {right}"), format!("{left} >= {right}"))
    }

    pub fn all(conditions: impl IntoIterator<Item = Condition>) -> Condition {
        let mut parts = Vec::new();
        for condition in conditions {
            let own = if let All(own) = condition { own } else { vec![condition] };
            for part in own {
                if !parts.contains(&part) {
                    parts.push(part);
                }
            }
        }
        match parts.len() {
            _ if parts.contains(&Condition::FALSE) => Condition::FALSE,
            1 => parts.remove(0),
            _ => All(parts),
        }
    }

    pub fn any(conditions: impl IntoIterator<Item = Condition>) -> Condition {
        !Condition::all(conditions.into_iter().map(Condition::not))
    }
}

impl Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        let opposites = |parts: Vec<Condition>| parts.into_iter().map(Condition::not).collect();
        match self {
            Atom(expression, opposite) => Atom(opposite, expression),
            All(parts) => Any(opposites(parts)),
            Any(parts) => All(opposites(parts)),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (parts, operator, identity) = match self {
            Atom(expression, _) => return f.write_str(expression),
            All(parts) => (parts, " && ", "1"),
            Any(parts) => (parts, " || ", "0"),
        };
        let part = |part: &Condition| match part {
            Atom(..) => part.to_string(),
            _ => format!("({part})"),
        };
        let text = Vec::from_iter(parts.iter().map(part)).join(operator);
        f.write_str(if text.is_empty() { identity } else { &text })
    }
}
