//! What chaos says of a run: the liberties that it has taken, and where.

use crate::calls::Lost;
use crate::os;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use tenure_judge::Frame;
use tenure_layer::chaos::PLAN_OFFSET;
pub use tenure_layer::chaos::{Choice, Liberty, Plan, Rest, Scope};
use tenure_layer::wire::Body;
use tenure_model::Function;

/// A liberty that chaos has taken.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Taken {
    pub choice: Choice,
    /// The enqueue or the registration.
    pub call: Place,
    /// The call that the command or callback first came after, or ran in.
    pub party: Option<Place>,
}

/// A call, with its stack from the innermost frame.
pub type Place = (Function, Vec<Frame>);

/// A call, with the number of its stack.
type Unresolved = (Function, u64);

/// In the order in which they were first taken, by any process.
#[derive(Default)]
pub(crate) struct Liberties {
    taken: Vec<(Choice, Unresolved, Option<Unresolved>)>,
    indices: BTreeMap<Choice, usize>,
}

impl Liberties {
    pub fn add(&mut self, Body(words): Body) -> Result<(), Lost> {
        let &[liberty, site, stack, row, ref party @ ..] = words else {
            return Err(Lost::Malformed);
        };
        let call = |stack, row| Some((*Function::TABLE.get(row as usize)?, stack));
        let (liberty, own) =
            Liberty::ALL.get(liberty as usize).zip(call(stack, row)).ok_or(Lost::Malformed)?;
        let choice = Choice { liberty: *liberty, site };
        let index = *self.indices.entry(choice).or_insert(self.taken.len());
        if index == self.taken.len() {
            self.taken.push((choice, own, None));
        }
        if let (&[stack, row], known @ None) = (party, &mut self.taken[index].2) {
            *known = call(stack, row);
        }
        Ok(())
    }

    pub fn choices(&self) -> Vec<Choice> {
        self.taken.iter().map(|&(choice, ..)| choice).collect()
    }

    pub fn resolve(&self, frames: impl Fn(u64) -> Vec<Frame>) -> Vec<Taken> {
        let place = |(function, stack)| (function, frames(stack));
        let resolve = |&(choice, own, party): &(Choice, Unresolved, Option<Unresolved>)| Taken {
            choice,
            call: place(own),
            party: party.map(place),
        };
        self.taken.iter().map(resolve).collect()
    }
}

/// The copy of the layer that takes chaos's place in the list of layers.
pub(crate) fn copy_of_layer() -> io::Result<File> {
    let mut file = os::memory_file("tenure-chaos", PLAN_OFFSET)?;
    file.write_all(tenure_layer::IMAGE)?;
    Ok(file)
}

pub(crate) fn write_plan(copy: &File, layers: &OsStr, plan: &Plan) -> io::Result<()> {
    let words = plan.to_words().into_iter().flat_map(u64::to_ne_bytes);
    let bytes = Vec::from_iter(layers.as_bytes().iter().copied().chain([0]).chain(words));
    copy.write_all_at(&bytes, PLAN_OFFSET)
}
