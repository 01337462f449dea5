//! The parser never panics, points inside the text, and reads back whatever is printed.

use crate::run::any_api;
use arbitrary::{Arbitrary, Result, Unstructured};
use std::fmt;
use tenure_generate::{Bounds, Mode};
use tenure_scenario::{limits, parse};

/// The input itself if it is UTF-8, and otherwise the scenario that it generates.
pub struct ParserInput(String);

impl<'a> Arbitrary<'a> for ParserInput {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let bytes = crate::rest(bytes)?;
        let generate = || {
            // The first byte may be there only to spoil the encoding.
            let mut bytes = Unstructured::new(&bytes[1..]);
            let bounds = any_api(&mut bytes, Bounds::default())?;
            tenure_generate::scenario(&mut bytes, Mode::Any, bounds)
        };
        Ok(ParserInput(match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => generate()?.to_string(),
        }))
    }
}

impl ParserInput {
    pub fn check(&self) {
        match parse(&self.0) {
            Ok(scenario) => {
                let printed = scenario.to_string();
                // Unrolling can make a scenario outgrow the largest file.
                if printed.len() <= limits::MAX_BYTES {
                    let again = parse(&printed).unwrap_or_else(|why| panic!("{why:?}\n{printed}"));
                    let is_same = again.without_positions() == scenario.without_positions();
                    assert!(is_same, "its printed form means something else:\n{printed}");
                }
            }
            Err(mistakes) => {
                assert!((1..=limits::MAX_DIAGNOSTICS).contains(&mistakes.len()));
                for mistake in mistakes {
                    assert!(self.0.get(mistake.span.clone()).is_some(), "bad span: {mistake:?}");
                }
            }
        }
    }
}

impl fmt::Debug for ParserInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
