//! Checks the judge against its definition.

use super::Judge;
use crate::Record;
use crate::inference::Plain;
use tenure_model::{Party, Reading, Semantics};

/// How the judge fared against the plain set-of-states judge on one trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Both found their first fault at the same record and blamed this party, or found none.
    Agree(Option<Party>),
    /// One of them hit its limit first.
    TooLarge,
    Disagree(String),
}

/// Judges the records both ways, up to the first fault or malformed record. Questions that
/// `semantics` leaves open take their lenient reading.
pub fn compare_judges(semantics: &Semantics, records: &[Record]) -> Comparison {
    let is_open = |reading: &Reading| semantics.reading_of(reading.question).is_none();
    let lenient =
        Vec::from_iter(Reading::all().filter(|reading| is_open(reading) && !reading.strict));
    let mut judges = [(); 2].map(|()| Judge::new(semantics.clone().with_readings(&lenient)));
    judges[1].new_states = |semantics| Box::new(Plain::new(semantics));

    for (index, record) in records.iter().enumerate() {
        if judges.iter_mut().any(|judge| judge.feed(index, record).is_err()) {
            break;
        }
        let [Some(fast), Some(plain)] = judges.each_ref().map(Judge::current) else { continue };
        if fast.overflow.is_some() || plain.overflow.is_some() {
            return Comparison::TooLarge;
        }
        let is_equally_sure =
            (fast.has_stopped(), &fast.doubt) == (plain.has_stopped(), &plain.doubt);
        let [fast, plain] =
            [fast, plain].map(|process| Some(&process.ledger.entries.first()?.finding));
        let [blamed, due] = [fast, plain].map(|first| first.map(|finding| finding.rule.party()));
        if blamed != due || !is_equally_sure {
            return Comparison::Disagree(format!(
                "record {index}: {fast:?}, but plainly {plain:?}"
            ));
        }
        if blamed.is_some() {
            return Comparison::Agree(blamed);
        }
    }
    Comparison::Agree(None)
}
