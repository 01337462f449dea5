//! The reader and the judge never panic, the judge agrees with the plain set-of-states judge, and
//! it allows whatever the model does.

use crate::damage::Damage;
use crate::run::Run;
use arbitrary::{Arbitrary, Result, Unstructured};
use std::fmt;
use tenure_explore::schedule;
use tenure_generate::Bounds;
use tenure_judge::{Comparison, Finding, Header, Judge, Reader, Record, compare_judges};
use tenure_model::{Operation, Party};

/// Each command or callback multiplies the plain judge's states, and counts two. An operation of
/// libfabric or GNI has fewer stages, and counts one.
const MAX_WORK_COMPARED: usize = 8;

/// A trace if the input begins with a brace, and otherwise a generated run with up to two faults.
pub struct JudgeInput(Source);

enum Source {
    Text(Vec<u8>),
    Generated(Box<Run>, Vec<Damage>),
}

impl<'a> Arbitrary<'a> for JudgeInput {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        if bytes.peek_bytes(1) == Some(b"{") {
            return Ok(JudgeInput(Source::Text(crate::rest(bytes)?.to_vec())));
        }
        let faults = bytes.int_in_range(0..=2)?;
        let mut damage = Vec::from(bytes.arbitrary::<[Damage; 2]>()?);
        damage.truncate(faults);
        let bounds = Bounds::new(bytes.int_in_range(1..=10)?, 3);
        Ok(JudgeInput(Source::Generated(Box::new(Run::new(bytes, bounds)?), damage)))
    }
}

impl JudgeInput {
    pub fn check(&self) {
        match &self.0 {
            Source::Text(text) => {
                if let Some((header, records)) = read(text) {
                    judge(&header, &records);
                }
            }
            Source::Generated(run, damage) => {
                let (header, records) = trace(run, damage);
                let text = write(&header, &records);
                let (_, read_back) = read(text.as_bytes()).expect("the header is unreadable");
                let findings = judge(&header, &read_back);
                if damage.is_empty() {
                    assert_eq!(write(&header, &read_back), text, "the trace reads back otherwise");
                    let accusation =
                        findings.iter().find(|finding| finding.rule.party() == Party::Driver);
                    assert_eq!(accusation, None, "the judge rejects a run of the model");
                }
            }
        }
    }
}

fn trace(run: &Run, damage: &[Damage]) -> (Header, Vec<Record>) {
    let (header, mut records) = schedule(&run.scenario, &run.scenario.semantics(), &run.walk());
    if let Some(Record::End { waited_ms, .. }) = records.last_mut() {
        *waited_ms = Some(1000);
    }
    damage.iter().for_each(|damage| damage.apply(&mut records));
    (header, records)
}

fn write(header: &Header, records: &[Record]) -> String {
    let lines = [header.to_line()].into_iter().chain(records.iter().map(Record::to_line));
    lines.map(|line| line + "\n").collect()
}

/// The records before the first mistake.
fn read(text: &[u8]) -> Option<(Header, Vec<Record>)> {
    let reader = Reader::new(text).ok()?;
    let header = reader.header().clone();
    Some((header, reader.map_while(|read| Some(read.ok()?.1)).collect()))
}

/// The start of a trace, as far as the plain judge can follow it quickly.
fn affordable(records: &[Record]) -> &[Record] {
    let mut work = 0;
    let is_too_much = |record: &Record| {
        if let Record::Call { call, callback, .. } = record {
            work += match (call.function.operation(), callback) {
                (Operation::Post, _) => 1,
                (Operation::Enqueue, _) | (_, Some(_)) => 2,
                _ => 0,
            };
        }
        work > MAX_WORK_COMPARED
    };
    &records[..records.iter().position(is_too_much).unwrap_or(records.len())]
}

fn judge(header: &Header, records: &[Record]) -> Vec<Finding> {
    if let Comparison::Disagree(how) = compare_judges(&header.semantics(), affordable(records)) {
        panic!("the judges disagree at {how}");
    }
    // The comparison stops at the first fault and leaves no question open. This does neither.
    let mut judge = Judge::new(header.semantics());
    for (index, record) in records.iter().enumerate() {
        if judge.feed(index, record).is_err() {
            break;
        }
    }
    judge.finish().findings
}

impl fmt::Debug for JudgeInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Source::Text(text) => f.write_str(&String::from_utf8_lossy(text)),
            Source::Generated(run, damage) => {
                writeln!(f, "{run:?}\n# Its trace, after {damage:?}:")?;
                let (header, records) = trace(run, damage);
                crate::write_comment(f, &write(&header, &records))
            }
        }
    }
}
