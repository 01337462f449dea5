//! Multi-receive buffers, of sizes near those at which their messages fill them.

use super::Draft;
use super::ledger::{Letter, PADDING, Side, Wanted};
use tenure_model::{Intent, Kind};

/// With whole multiples of the padding, every provider must fill a buffer at the same message.
const LENGTHS: &[(usize, i32)] = &[(4, PADDING), (3, 16), (1, 0), (1, 1001), (1, 80 * PADDING)];

impl Draft<'_, '_> {
    /// A buffer and messages for it in any order, perhaps with a receive for those left over.
    pub(super) fn fill_buffer(&mut self) -> Option<()> {
        let target = self.choose_open(Kind::Endpoint)?;
        let lengths = if self.world.is_reliable { LENGTHS } else { &LENGTHS[..4] };
        let length = self.choices.weighted(lengths)?;
        let count = 1 + self.choices.up_to(2);
        let letters = (0..count).filter_map(|_| self.letter(target, false));
        let letters: Vec<_> = letters.map(|letter| Letter { length, ..letter }).collect();
        let next = self.wanted_for(*letters.first()?);

        let minimum = self.world.endpoints[&target].ledger.minimum;
        let taken = length * (1 + self.choices.up_to(count - 1) as i32);
        // Nothing to spare, just too little for another message, just enough, and plenty.
        let spare = self.choices.pick(&[0, minimum - 1, minimum, 1 << 16])?;
        let buffer =
            Wanted { intent: Intent::TakeMany, capacity: minimum.max(taken + spare), ..next };
        let next = self.choices.pick(&[None, Some(next), Some(buffer)])?;

        let receives = [buffer].into_iter().chain(next).map(Side::Receive);
        self.post_shuffled(target, receives.chain(letters.into_iter().map(Side::Send)).collect());
        Some(())
    }
}
