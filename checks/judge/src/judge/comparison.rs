//! Checks the judge against its definition.

use super::Judge;
use super::plain::Plain;
use crate::Record;
use tenure_model::{Party, Reading, Semantics};

/// How the judge fared against the plain set-of-states judge on one trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    let lenient: Vec<Reading> = Reading::all().filter(|it| is_open(it) && !it.strict).collect();
    let semantics = semantics.clone().with_readings(&lenient).with_mishaps();
    let mut judges = [Judge::new(semantics.clone()), Judge::over(Box::new(Plain::new(semantics)))];

    for (index, record) in records.iter().enumerate() {
        if judges.iter_mut().any(|judge| judge.feed(index, record).is_err()) {
            break;
        }
        if judges.iter().any(|judge| judge.overflowed) {
            return Comparison::TooLarge;
        }
        let [fast, plain] = judges.each_ref().map(|judge| judge.ledger.findings.first());
        let [blamed, due] = [fast, plain].map(|first| first.map(|finding| finding.rule.party()));
        if blamed != due || judges[0].is_settled() != judges[1].is_settled() {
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
