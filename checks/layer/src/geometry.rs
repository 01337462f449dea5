//! The bytes that a call's sizes, origins and pitches stand for.

use crate::peek;
use crate::table::Layout;
use crate::wire::{BodyWriter, Field};

/// Rows of `width` bytes, in slices. Each pair is a count and a pitch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub start: usize,
    pub width: usize,
    pub rows: (usize, usize),
    pub slices: (usize, usize),
}

const ONE: (usize, usize) = (1, 0);

/// How an image's pixels lie in its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pixel: usize,
    row_pitch: usize,
    slice_pitch: usize,
    /// Its second coordinate counts slices.
    pub is_array_of_rows: bool,
}

impl Region {
    pub fn run(start: usize, width: usize) -> Region {
        Region { start, width, rows: ONE, slices: ONE }
    }

    /// Rows that touch become one. `None` if it is empty, or too large to exist.
    fn new(start: usize, [width, rows, slices]: [usize; 3], pitches: [usize; 2]) -> Option<Region> {
        let mut region = Region::run(start, width);
        for (count, pitch) in
            [rows, slices].into_iter().zip(pitches).filter(|&(count, _)| count != 1)
        {
            match region.rows {
                ONE if pitch == region.width => region.width = region.width.checked_mul(count)?,
                ONE => region.rows = (count, pitch),
                _ => region.slices = (count, pitch),
            }
        }
        region.last_byte().and(Some(region))
    }

    pub fn last_byte(self) -> Option<usize> {
        let reach = |(count, pitch): (usize, usize)| count.checked_sub(1)?.checked_mul(pitch);
        let last_row =
            self.start.checked_add(reach(self.rows)?)?.checked_add(reach(self.slices)?)?;
        last_row.checked_add(self.width.checked_sub(1)?)
    }

    /// Whether the first rows of the two share a byte.
    pub fn surely_overlaps(self, other: Region) -> bool {
        let starts_in = |a: Region, b: Region| {
            a.start.checked_sub(b.start).is_some_and(|offset| offset < b.width)
        };
        starts_in(self, other) || starts_in(other, self)
    }

    /// How many bytes it has.
    pub fn size(self) -> usize {
        self.width.saturating_mul(self.rows.0).saturating_mul(self.slices.0)
    }

    /// The address of its nth byte, and how many of its bytes lie in a row from there.
    pub fn locate(self, nth: usize) -> (usize, usize) {
        let (row, within) = (nth / self.width, nth % self.width);
        let (slice, row) = (row / self.rows.0, row % self.rows.0);
        (self.start + slice * self.slices.1 + row * self.rows.1 + within, self.width - within)
    }

    #[inline]
    pub fn write(self, field: Field, entry: &mut BodyWriter) {
        let Region { start, width, rows, slices } = self;
        let words = [start, width, rows.0, rows.1, slices.0, slices.1].map(|word| word as u64);
        entry.field(field, &words[..if rows == ONE { 2 } else { 6 }]);
    }
}

/// A pitch of 0 asks for the least that there can be.
fn pitches([width, rows, _]: [usize; 3], [row, slice]: [usize; 2]) -> Option<[usize; 2]> {
    let row = if row == 0 { width } else { row };
    Some([row, if slice == 0 { row.checked_mul(rows)? } else { slice }])
}

fn offset([x, y, z]: [usize; 3], [row, slice]: [usize; 2]) -> Option<usize> {
    x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
}

impl Layout {
    /// Where a map has put these pixels. It returns its two pitches in the arguments after the region.
    pub(crate) fn mapped(
        self,
        args: &[usize],
        start: usize,
        shape_of: impl Fn(usize) -> Option<Shape>,
    ) -> Option<Region> {
        let Layout::Pixels { image, region, .. } = self else { return None };
        let sizes = shape_of(args[image])?.in_bytes(peek::words(args[region])?, 1)?;
        let given = [1, 2].map(|after| peek::word(args[region + after]).unwrap_or(0));
        Region::new(start, sizes, pitches(sizes, given)?)
    }

    /// `shape_of` gives the shape of an image.
    #[inline]
    pub(crate) fn region(
        self,
        args: &[usize],
        shape_of: impl Fn(usize) -> Option<Shape>,
    ) -> Option<Region> {
        let triple = |at: usize| peek::words::<3>(args[at]);
        match self {
            Layout::Run { start, size } => {
                Some(Region::run(args[start], args[size])).filter(|run| run.last_byte().is_some())
            }
            Layout::Rectangle { start, origin, region, pitch } => {
                let sizes = triple(region)?;
                let pitches = pitches(sizes, [args[pitch], args[pitch + 1]])?;
                let start = start
                    .map_or(0, |at| args[at])
                    .checked_add(offset(triple(origin)?, pitches)?)?;
                Region::new(start, sizes, pitches)
            }
            Layout::Pixels { image, origin, region } => {
                let shape = shape_of(args[image])?;
                let pitches = [shape.row_pitch, shape.slice_pitch];
                let start = offset(shape.in_bytes(triple(origin)?, 0)?, pitches)?;
                Region::new(start, shape.in_bytes(triple(region)?, 1)?, pitches)
            }
            Layout::Unpacked { image, start, region, pitch } => {
                let sizes = shape_of(args[image])?.in_bytes(triple(region)?, 1)?;
                let given = pitch.map_or([0, 0], |at| [args[at], args[at + 1]]);
                Region::new(args[start], sizes, pitches(sizes, given)?)
            }
        }
    }
}

impl Shape {
    /// From a `cl_image_desc`'s first words. It gives all the image's bytes too.
    pub fn described(format: usize, description: [usize; 8]) -> Option<(Shape, Region)> {
        const PLANE: u32 = 0x10f1;
        const VOLUME: u32 = 0x10f2;
        const PLANES: u32 = 0x10f3;
        const ROWS: u32 = 0x10f5;
        let [kind, width, height, depth, count, row_pitch, slice_pitch, levels] = description;
        let sizes = match kind as u32 {
            PLANE => [width, height, 1],
            VOLUME => [width, height, depth],
            PLANES => [width, height, count],
            ROWS => [width, 1, count],
            _ => [width, 1, 1],
        };
        let (shape, bytes) = Shape::new(format, sizes, [row_pitch, slice_pitch])?;
        // A mipmap's coordinates name its level too.
        (levels as u32 <= 1)
            .then_some((Shape { is_array_of_rows: kind as u32 == ROWS, ..shape }, bytes))
    }

    pub fn new(
        format: usize,
        [width, rows, slices]: [usize; 3],
        given: [usize; 2],
    ) -> Option<(Shape, Region)> {
        let format = peek::word(format)?;
        let pixel = pixel_size(format as u32, (format >> 32) as u32)?;
        let sizes = [width.checked_mul(pixel)?, rows, slices];
        let pitches @ [row_pitch, slice_pitch] = pitches(sizes, given)?;
        let size = Region::new(0, sizes, pitches)?.last_byte()?.checked_add(1)?;
        Some((
            Shape { pixel, row_pitch, slice_pitch, is_array_of_rows: false },
            Region::run(0, size),
        ))
    }

    /// An origin or a size as bytes, rows and slices. `unused` is what an unused coordinate has.
    fn in_bytes(self, [x, y, z]: [usize; 3], unused: usize) -> Option<[usize; 3]> {
        let x = x.checked_mul(self.pixel)?;
        Some(if self.is_array_of_rows { [x, unused, y] } else { [x, y, z] })
    }
}

/// For the channel orders and types of the core standard.
fn pixel_size(order: u32, data_type: u32) -> Option<usize> {
    let channel = match data_type {
        0x10d4 | 0x10d5 => return Some(2),
        0x10d6 | 0x10e0 => return Some(4),
        0x10d0 | 0x10d2 | 0x10d7 | 0x10da => 1,
        0x10d1 | 0x10d3 | 0x10d8 | 0x10db | 0x10dd => 2,
        0x10d9 | 0x10dc | 0x10de => 4,
        _ => return None,
    };
    match order {
        0x10b0 | 0x10b1 | 0x10b8 | 0x10b9 | 0x10bd => Some(channel),
        0x10b2 | 0x10b3 => Some(2 * channel),
        0x10b5..=0x10b7 | 0x10c1..=0x10c3 => Some(4 * channel),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address<T>(value: &T) -> usize {
        std::ptr::from_ref(value) as usize
    }

    #[test]
    fn a_rectangle_has_its_gaps_and_a_full_one_is_a_run() {
        let layout = Layout::Rectangle { start: Some(0), origin: 1, region: 2, pitch: 3 };
        let (origin, sizes) = ([4_usize, 1, 0], [8_usize, 3, 2]);
        let region =
            |row| layout.region(&[1000, address(&origin), address(&sizes), row, 0], |_| None);
        let gapped = Region { start: 1036, width: 8, rows: (3, 32), slices: (2, 96) };
        assert_eq!(region(32), Some(gapped));
        assert_eq!(gapped.locate(8 * 4 + 3), (1036 + 96 + 32 + 3, 5));
        assert_eq!(region(0), Some(Region::run(1012, 48)));
        assert_eq!(region(usize::MAX), None);
    }

    #[test]
    fn pixels_count_by_their_format_and_an_array_of_rows_by_its_slices() {
        let rgba_of_shorts = [0x10b5_u32, 0x10d3];
        let description = [0x10f5, 10, 0, 0, 5, 0, 128, 0];
        let (shape, all) = Shape::described(address(&rgba_of_shorts), description).unwrap();
        assert_eq!(all, Region::run(0, 4 * 128 + 80));
        let (origin, sizes) = ([1_usize, 2, 0], [3_usize, 2, 1]);
        let layout = Layout::Pixels { image: 0, origin: 1, region: 2 };
        let region = layout.region(&[0, address(&origin), address(&sizes)], |_| Some(shape));
        assert_eq!(region, Some(Region { start: 264, width: 24, rows: (2, 128), slices: ONE }));
    }
}
