//! Small faults in a trace, of the kind that a faulty driver or recorder leaves.

use arbitrary::{Arbitrary, Result, Unstructured};
use tenure_judge::Record;
use tenure_model::{Code, Completion, Payload};

/// A record dropped, doubled, moved or altered.
#[derive(Debug)]
pub struct Damage {
    /// Counted from the end, since the first records are mostly set-up.
    place: u8,
    change: Change,
}

#[derive(Clone, Copy, Debug)]
enum Change {
    Drop,
    Double,
    Move(i8),
    Alter(i32),
}

impl<'a> Arbitrary<'a> for Damage {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let distance = bytes.int_in_range(-16..=16)?;
        let number = *bytes.choose(&[0, 1, 2, 3, -1, -3, -5, -6, -11, -14, -16, -42, -45, -59])?;
        let changes = [Change::Move(distance), Change::Alter(number), Change::Drop, Change::Double];
        Ok(Damage { change: *bytes.choose(&changes)?, place: bytes.arbitrary()? })
    }
}

impl Damage {
    /// An entry and its return are damaged as one where they are adjacent.
    pub fn apply(&self, records: &mut Vec<Record>) {
        let Some(back) = usize::from(self.place).checked_rem(records.len()) else { return };
        let at = records.len() - 1 - back;
        let is_pair = matches!(
            &records[at..],
            [entry @ (Record::Call { .. } | Record::Callback { .. } | Record::Completion { .. }),
             exit @ (Record::Return { .. } | Record::CallbackReturn { .. }), ..]
            if entry.thread() == exit.thread()
        );
        let span = at..at + 1 + usize::from(is_pair);
        match self.change {
            Change::Drop => drop(records.drain(span)),
            Change::Double => drop(records.splice(at..at, records[span].to_vec())),
            Change::Move(distance) => {
                let moved: Vec<Record> = records.drain(span).collect();
                let to = at.saturating_add_signed(distance.into()).min(records.len());
                records.splice(to..to, moved);
            }
            Change::Alter(new) => records[span].iter_mut().for_each(|record| match record {
                Record::Return { value: Some(old), .. }
                | Record::Callback { status: Some(old), .. } => *old = new,
                Record::Return { code, .. } => *code = Code(new.min(0)),
                Record::Completion { completion, .. } => alter(completion, new),
                _ => {}
            }),
        }
    }
}

/// A completion has many fields, so the number also says which of them changes.
fn alter(completion: &mut Completion<Option<String>, u64>, number: i32) {
    match (number, completion.message) {
        (0, _) => *completion = Completion::new(Code::SUCCESS),
        (-5, _) => *completion = Completion::new(Code::FI_ECANCELED),
        (-3..=3, Payload::Of(sent)) => {
            completion.message = Payload::Of(sent.saturating_add_signed(number.into()));
        }
        (-6, _) => completion.message = Payload::Corrupt,
        (-11, _) => completion.source = Some(None),
        (-14, _) => completion.length = Some(1),
        (-16, _) => {
            completion.data.iter_mut().flatten().for_each(|byte| *byte ^= 1);
            completion.cq_data = completion.cq_data.map(|data| data.xor(Some(1)));
        }
        (-42, _) => *completion = Completion::new(Code::FI_ENOMSG),
        (-45, _) if completion.offset.is_some() => completion.offset = Some(0),
        (-59, _) if completion.more => completion.message = Payload::Absent,
        _ => completion.status = Code(number),
    }
}
