//! Copies of a trace that tell a slightly different story, legal or not, about its operations.

use fastrand::Rng;
use tenure_judge::{End, Record};
use tenure_model::{Code, Completion, Operation, Payload};

type Recorded = Completion<Option<String>, u64>;

pub fn copies(run: &[Record], random: &mut Rng) -> impl Iterator<Item = Vec<Record>> {
    let copy = move |_| {
        let mut copy = run.to_vec();
        for _ in 0..random.u8(1..=2) {
            match random.u8(..9) {
                0 => swap_results(&mut copy, random)?,
                1 => restate(&mut copy, random)?,
                2 => blind(&mut copy),
                3 | 4 => shift(&mut copy, random)?,
                5 => forget(&mut copy, random)?,
                6 => repeat(&mut copy, random)?,
                7 => refuse(&mut copy, random)?,
                _ => stall(&mut copy, random),
            }
        }
        (copy != run).then_some(copy)
    };
    // A run may have nothing to damage.
    (0..200).filter_map(copy)
}

/// The trace without one record, and without the return that belongs to it.
pub fn without(records: &[Record], at: usize) -> Vec<Record> {
    let mut depth = 0;
    let closes = |&index: &usize| {
        depth += match &records[index] {
            record if record.thread() != records[at].thread() => 0,
            Record::Call { .. } | Record::Completion { .. } => 1,
            Record::Return { .. } | Record::CallbackReturn { .. } => -1,
            _ => 0,
        };
        depth <= 0
    };
    let end = (at..records.len()).find(closes);
    let kept = (0..records.len()).filter(|&index| index != at && Some(index) != end);
    kept.map(|index| records[index].clone()).collect()
}

fn pick(records: &[Record], random: &mut Rng, is_apt: fn(&Record) -> bool) -> Option<usize> {
    random.choice((0..records.len()).filter(|&at| is_apt(&records[at])).collect::<Vec<_>>())
}

fn pick_completion(records: &[Record], random: &mut Rng) -> Option<usize> {
    pick(records, random, |record| matches!(record, Record::Completion { .. }))
}

fn result(record: &mut Record) -> Option<&mut Recorded> {
    let Record::Completion { completion, .. } = record else { return None };
    Some(completion)
}

/// Takes out a completion and the end of its reaction, and says where they began.
fn take_completion(records: &mut Vec<Record>, random: &mut Rng) -> Option<(usize, [Record; 2])> {
    let at = pick_completion(records, random)?;
    let Record::Completion { thread, id, .. } = records[at] else { return None };
    let end = at
        + records[at..]
            .iter()
            .position(|record| *record == Record::CallbackReturn { thread, id })?;
    let end = records.remove(end);
    Some((at, [records.remove(at), end]))
}

fn swap_results(records: &mut [Record], random: &mut Rng) -> Option<()> {
    let places = [pick_completion(records, random)?, pick_completion(records, random)?];
    let [one, other] = records.get_disjoint_mut(places).ok()?;
    std::mem::swap(result(one)?, result(other)?);
    Some(())
}

/// Changes one thing that a completion says, or leaves it unsaid.
fn restate(records: &mut [Record], random: &mut Rng) -> Option<()> {
    let posted = records.iter().filter_map(|record| match record {
        Record::Call { call, callback, .. } if call.function.operation() == Operation::Post => {
            *callback
        }
        _ => None,
    });
    let message = random.choice(posted.collect::<Vec<_>>())?;
    let at = pick_completion(records, random)?;
    let result = result(&mut records[at])?;
    match random.u8(..6) {
        0 => *result = Completion::new(result.status),
        1 => *result = Completion::new(Code::FI_ECANCELED),
        2 => *result = Completion::new(Code::SUCCESS),
        3 => result.message = Payload::Unknown,
        4 => result.message = Payload::Of(message),
        _ => {
            *result = Completion::new(Code::SUCCESS);
            result.message = Payload::Of(message);
        }
    }
    Some(())
}

/// No completion says more than its status.
fn blind(records: &mut [Record]) {
    records
        .iter_mut()
        .filter_map(result)
        .for_each(|completion| *completion = Completion::new(completion.status));
}

fn shift(records: &mut Vec<Record>, random: &mut Rng) -> Option<()> {
    let (at, pair) = take_completion(records, random)?;
    let to = at.saturating_add_signed(random.isize(-14..=8)).min(records.len().checked_sub(1)?);
    records.splice(to..to, pair);
    Some(())
}

fn forget(records: &mut Vec<Record>, random: &mut Rng) -> Option<()> {
    take_completion(records, random).map(drop)
}

fn repeat(records: &mut Vec<Record>, random: &mut Rng) -> Option<()> {
    let (at, pair) = take_completion(records, random)?;
    records.splice(at..at, [pair.clone(), pair].concat());
    Some(())
}

fn refuse(records: &mut [Record], random: &mut Rng) -> Option<()> {
    let at = pick(records, random, |record| matches!(record, Record::Return { .. }))?;
    let Record::Return { code, .. } = &mut records[at] else { return None };
    *code = -random.choice([Code::SUCCESS, Code::FI_EAGAIN, Code::FI_EBUSY, Code::FI_ENOENT])?;
    Some(())
}

/// Everything stops, so the judge has to say what was owed.
fn stall(records: &mut Vec<Record>, random: &mut Rng) {
    records.truncate(random.usize(records.len() / 3..records.len()));
    records.push(Record::End { how: End::Timeout, waited_ms: Some(1000), detail: None });
}
