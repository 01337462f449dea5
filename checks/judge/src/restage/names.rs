//! Chooses a scenario's names. A trace's own may be repeated, reserved, or no names at all.

use std::collections::{HashMap, HashSet};
use tenure_scenario::limits::MAX_NAME_LENGTH;

/// Leaves room for the number that makes a name unique.
const MAX_STEM_LENGTH: usize = MAX_NAME_LENGTH - 8;

#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    /// The last number given to each stem.
    numbers: HashMap<String, usize>,
}

impl Names {
    /// An unused name: `wish` if it will do, or one like it, or `fallback` with a number.
    pub fn fresh(&mut self, wish: Option<&str>, fallback: &str) -> String {
        let wish =
            wish.map(word).filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
        if let Some(wish) = wish.as_deref().filter(|wish| self.take(wish)) {
            return wish.to_owned();
        }
        let wish = wish.map(|wish| wish.chars().take(MAX_STEM_LENGTH).collect::<String>());
        let stem = wish.filter(|stem| is_name(&format!("{stem}_1"))).unwrap_or(word(fallback));
        loop {
            let number = self.numbers.entry(stem.clone()).or_default();
            *number += 1;
            let name = format!("{stem}_{number}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    fn take(&mut self, name: &str) -> bool {
        is_name(name) && self.taken.insert(name.to_owned())
    }
}

/// Keeps letters, digits and underscores, so that `buf[2]` becomes `buf_2`.
fn word(text: &str) -> String {
    let pieces = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("_")
}

/// Asks the parser, which alone knows what is reserved.
fn is_name(word: &str) -> bool {
    tenure_scenario::parse(&format!("opencl 1.1\n{word} = clCreateContext()\n")).is_ok()
}
