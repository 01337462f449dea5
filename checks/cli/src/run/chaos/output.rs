//! Compares what runs have printed, leaving aside what a legal program may vary: the order of its
//! lines, how often each comes, and numbers that are never the same twice, such as times.

use std::collections::{BTreeMap, BTreeSet};

/// Only so much of a line is quoted.
const MAX_QUOTED: usize = 100;

/// The lines, by their shape: their words without the numbers.
#[derive(Clone, Debug, Default)]
pub struct Output(BTreeMap<String, BTreeSet<String>>);

/// The shapes of the lines whose numbers do not count.
#[derive(Clone, Debug, Default)]
pub struct Noise(BTreeSet<String>);

impl From<&str> for Output {
    fn from(text: &str) -> Output {
        let mut output = Output::default();
        for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
            output.0.entry(shape(line)).or_default().insert(line.to_owned());
        }
        output
    }
}

/// A unit may change along with its number, and padding too.
fn shape(line: &str) -> String {
    let is_number = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
    let is_unit = |word: &&str| ["", "s", "ms", "us", "µs", "ns"].contains(word);
    let words = line.split(|c: char| !c.is_alphanumeric());
    Vec::from_iter(words.filter(|word| !is_number(word) && !is_unit(word))).join(" ")
}

impl Output {
    /// Whether each has a line whose words the other lacks.
    pub fn has_other_words(&self, other: &Output) -> bool {
        let has_own =
            |one: &Output, other: &Output| one.0.keys().any(|shape| !other.0.contains_key(shape));
        has_own(self, other) && has_own(other, self)
    }
}

impl Noise {
    /// Adds the shapes for which no two of these runs have the same lines.
    pub fn add(&mut self, outputs: &[&Output]) {
        for shape in outputs.iter().flat_map(|output| output.0.keys()) {
            let all = Vec::from_iter(outputs.iter().filter_map(|output| output.0.get(shape)));
            if all.len() > 1 && BTreeSet::from_iter(&all).len() == all.len() {
                self.0.insert(shape.clone());
            }
        }
    }

    pub fn differ(&self, one: &Output, other: &Output) -> bool {
        self.only_in(one, other).or_else(|| self.only_in(other, one)).is_some()
    }

    /// The start of a line of `one` that `other` lacks.
    pub fn only_in(&self, one: &Output, other: &Output) -> Option<String> {
        let line = one.0.iter().find_map(|(shape, lines)| match other.0.get(shape) {
            None => lines.first(),
            Some(_) if self.0.contains(shape) => None,
            Some(others) => lines.difference(others).next(),
        });
        Some(line?.chars().take(MAX_QUOTED).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the second run has printed that the first has not.
    fn difference(texts: &[&str]) -> Option<String> {
        let (outputs, mut noise) =
            (Vec::from_iter(texts.iter().copied().map(Output::from)), Noise::default());
        noise.add(&Vec::from_iter(&outputs));
        noise.only_in(&outputs[1], &outputs[0])
    }

    #[test]
    fn order_repeats_times_and_addresses_are_no_difference() {
        assert_eq!(difference(&["a\nb\n", "b\r\na\r\na"]), None);
        assert_eq!(
            difference(&["took 900 us at 0x7f1a", "took  1.25 ms at 0x55c0", "took 3ms at 0x1"]),
            None
        );
    }

    #[test]
    fn words_differ_whatever_the_numbers_and_numbers_only_if_they_can_repeat() {
        assert_eq!(difference(&["right in 1 ms", "WRONG in 2 ms"]).unwrap(), "WRONG in 2 ms");
        assert_eq!(
            difference(&["sum 5\ntook 1", "sum 0\ntook 2", "sum 5\ntook 3"]).unwrap(),
            "sum 0"
        );
    }
}
