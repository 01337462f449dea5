//! A set of bytes: one run of them, or the rows of a rectangle or a box.

use std::fmt;
use std::ops::Range;

/// The most rows that are compared when two boxes meet.
const MAX_ROWS: usize = 1 << 20;

/// Rows of `width` bytes, of which the first begins at `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region {
    pub start: u64,
    pub width: u64,
    /// How many rows a slice has, and how far apart they begin.
    pub rows: u32,
    pub row_pitch: u64,
    pub slices: u32,
    pub slice_pitch: u64,
}

impl Region {
    /// How many bytes of each object a scenario can name.
    pub const NAMED_BYTES: u64 = 1 << 16;
    /// More than any object has.
    pub const WHOLE: Region = Region::run(0, 1 << 62);

    pub const fn run(start: u64, width: u64) -> Region {
        Region { start, width, rows: 1, row_pitch: 0, slices: 1, slice_pitch: 0 }
    }

    /// The region that [`Region::numbers`] has given.
    pub fn from_numbers(numbers: &[u64]) -> Option<Region> {
        match *numbers {
            [start, width] => Some(Region::run(start, width)),
            [start, width, rows, row_pitch, slices, slice_pitch] => {
                let [rows, slices] = [rows, slices].map(|n| n.try_into().unwrap_or(u32::MAX));
                Some(Region { start, width, rows, row_pitch, slices, slice_pitch })
            }
            _ => None,
        }
    }

    /// Its fields in order, or only the first two for a run.
    pub fn numbers(self) -> Vec<u64> {
        let Region { start, width, rows, row_pitch, slices, slice_pitch } = self;
        match self.is_run() {
            true => vec![start, width],
            false => vec![start, width, rows.into(), row_pitch, slices.into(), slice_pitch],
        }
    }

    pub fn is_run(self) -> bool {
        self.rows == 1 && self.slices == 1
    }

    pub fn is_empty(self) -> bool {
        self.width == 0 || self.rows == 0 || self.slices == 0
    }

    /// Just past its last byte.
    pub fn end(self) -> u64 {
        self.row(self.slices.saturating_sub(1), self.rows.saturating_sub(1)).end
    }

    pub fn shifted(self, by: u64) -> Region {
        Region { start: self.start.saturating_add(by), ..self }
    }

    /// Whether the two have a byte in common. The gaps between rows belong to neither.
    pub fn overlaps(self, other: Region) -> bool {
        let count = |region: Region| u64::from(region.rows) * u64::from(region.slices);
        let (few, many) = if count(self) <= count(other) { (self, other) } else { (other, self) };
        let mut rows = (0..few.slices)
            .flat_map(|slice| (0..few.rows).map(move |row| few.row(slice, row)))
            .take(MAX_ROWS);
        !(self.is_empty() || other.is_empty())
            && self.start < other.end()
            && other.start < self.end()
            && rows.any(|row| many.meets(row))
    }

    /// Whether it plainly has every byte of the other.
    pub fn covers(self, other: Region) -> bool {
        self == other || self.is_run() && self.start <= other.start && other.end() <= self.end()
    }

    fn row(self, slice: u32, row: u32) -> Range<u64> {
        let start = (self.start)
            .saturating_add(self.slice_pitch.saturating_mul(slice.into()))
            .saturating_add(self.row_pitch.saturating_mul(row.into()));
        start..start.saturating_add(self.width)
    }

    /// It is enough to try the last row that begins no later than `bytes`, and the next.
    fn meets(self, bytes: Range<u64>) -> bool {
        let nth = |offset: u64, pitch: u64, count: u32| {
            offset.checked_div(pitch).unwrap_or(0).min(u64::from(count) - 1) as u32
        };
        let slice = nth(bytes.start.saturating_sub(self.start), self.slice_pitch, self.slices);
        let within = bytes.start.saturating_sub(self.row(slice, 0).start);
        let row = nth(within, self.row_pitch, self.rows);
        let next = if row + 1 < self.rows { (slice, row + 1) } else { (slice + 1, 0) };
        let candidates = [(slice, row), next].into_iter().filter(|&(slice, _)| slice < self.slices);
        candidates
            .map(|(slice, row)| self.row(slice, row))
            .any(|row| row.start < bytes.end && bytes.start < row.end)
    }
}

/// As a scenario writes it.
impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}..{}", self.start, self.start.saturating_add(self.width))?;
        [(self.row_pitch, self.rows), (self.slice_pitch, self.slices)]
            .into_iter()
            .filter(|&(_, count)| count != 1)
            .try_for_each(|(pitch, count)| write!(f, " every {pitch} times {count}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn two_regions_overlap_exactly_if_they_share_a_byte() {
        let mut all = Vec::new();
        for (start, width) in [(0, 1), (1, 2), (3, 2), (5, 0), (9, 4), (14, 1)] {
            for (rows, row_pitch) in [(1, 0), (2, 4), (3, 5)] {
                for (slices, slice_pitch) in [(1, 0), (2, 15), (3, 17)] {
                    all.push(Region { start, width, rows, row_pitch, slices, slice_pitch });
                }
            }
        }
        let bytes = |region: Region| -> BTreeSet<u64> {
            let of_slice = |slice| (0..region.rows).flat_map(move |row| region.row(slice, row));
            (0..region.slices).flat_map(of_slice).collect()
        };
        for (&one, &other) in all.iter().flat_map(|one| all.iter().map(move |other| (one, other))) {
            assert_eq!(
                one.overlaps(other),
                !bytes(one).is_disjoint(&bytes(other)),
                "{one} {other}"
            );
        }
    }

    #[test]
    fn absurd_numbers_do_not_overflow() {
        let huge = Region::from_numbers(&[u64::MAX - 9; 6]).unwrap();
        assert!(huge.overlaps(huge) && !huge.overlaps(Region::WHOLE));
    }
}
