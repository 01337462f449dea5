//! Compares what two runs have printed, leaving aside what a legal program may vary: the order of
//! its lines, how often each comes, and at first all numbers.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek};

/// Only so much of an output is compared.
const MAX_BYTES: u64 = 16 << 20;
/// Only so much of a line is quoted.
const MAX_QUOTED: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output(BTreeSet<String>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// Any number is as good as another.
    Words,
    Exact,
}

impl Output {
    pub fn read(mut file: &File) -> io::Result<Output> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        Ok(Output::from(&*String::from_utf8_lossy(&bytes)))
    }
}

impl From<&str> for Output {
    fn from(text: &str) -> Output {
        Output(
            text.split(['\n', '\r'])
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }
}

impl Grain {
    /// The coarsest at which some runs differ. If every run has its own numbers, they are times or addresses.
    pub fn that_differs(outputs: &[&Output]) -> Option<Grain> {
        let varies = |grain: Grain| outputs.iter().any(|output| grain.differ(output, outputs[0]));
        let repeats = || (1..outputs.len()).any(|at| outputs[..at].contains(&outputs[at]));
        match varies(Grain::Words) {
            true => Some(Grain::Words),
            false => (varies(Grain::Exact) && repeats()).then_some(Grain::Exact),
        }
    }

    fn view(self, line: &str) -> String {
        if self == Grain::Exact {
            return line.to_owned();
        }
        // A unit may change along with its number, and padding too.
        let words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let is_number = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
        let is_unit = |word: &&str| ["s", "ms", "us", "µs", "ns"].contains(word);
        Vec::from_iter(words.filter(|word| !is_number(word) && !is_unit(word))).join(" ")
    }

    pub fn differ(self, one: &Output, other: &Output) -> bool {
        self.only_in(one, other).or_else(|| self.only_in(other, one)).is_some()
    }

    /// The start of a line of `one` that `other` lacks.
    pub fn only_in(self, one: &Output, other: &Output) -> Option<String> {
        let known: BTreeSet<String> = other.0.iter().map(|line| self.view(line)).collect();
        let line = one.0.iter().find(|line| !known.contains(&self.view(line)))?;
        Some(line.chars().take(MAX_QUOTED).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grain(texts: &[&str]) -> Option<Grain> {
        let outputs = Vec::from_iter(texts.iter().copied().map(Output::from));
        Grain::that_differs(&Vec::from_iter(&outputs))
    }

    #[test]
    fn order_repeats_times_and_addresses_are_no_difference() {
        assert_eq!(grain(&["a\nb\n", "b\r\na\r\na"]), None);
        assert_eq!(
            grain(&["took 900 us at 0x7f1a", "took  1.25 ms at 0x55c0", "took 3ms at 0x1"]),
            None
        );
    }

    #[test]
    fn words_differ_whatever_the_numbers_and_numbers_only_if_they_can_repeat() {
        assert_eq!(grain(&["right in 1 ms", "WRONG in 2 ms"]), Some(Grain::Words));
        assert_eq!(grain(&["sum 5", "sum 0", "sum 5"]), Some(Grain::Exact));
        assert_eq!(grain(&["sum 5.0", "sum nan"]), Some(Grain::Words));
    }
}
