//! Finds the line of the instruction at a byte `offset`, in each format of a code object's table.

fn positive(line: i32) -> Option<u32> {
    u32::try_from(line).ok().filter(|&line| line > 0)
}

/// Up to 3.9: pairs of a step in the code, and the step in lines that follows it.
pub fn in_increments(table: &[u8], mut line: i32, offset: usize) -> Option<u32> {
    isize::try_from(offset).ok()?;
    let mut start = 0;
    for &[bytes, lines] in table.as_chunks().0 {
        start += usize::from(bytes);
        if start > offset {
            break;
        }
        line = line.wrapping_add((lines as i8).into());
    }
    positive(line)
}

/// 3.10: pairs of a range's length, and the step in lines that comes before it.
pub fn in_ranges(table: &[u8], mut line: i32, offset: usize) -> Option<u32> {
    const NO_LINE: u8 = 0x80;
    let mut end = 0;
    for &[bytes, lines] in table.as_chunks().0 {
        end += usize::from(bytes);
        line = line.wrapping_add(if lines == NO_LINE { 0 } else { (lines as i8).into() });
        if offset < end {
            return positive(line);
        }
    }
    None
}

/// From 3.11: entries whose first byte alone has the high bit, with a form and a length.
pub fn in_locations(table: &[u8], mut line: i32, offset: usize) -> Option<u32> {
    let mut end = 0;
    for (at, &first) in table.iter().enumerate().filter(|(_, byte)| **byte >= 0x80) {
        end += 2 * usize::from((first & 7) + 1);
        line = line.wrapping_add(match first >> 3 & 15 {
            form @ 10..=12 => i32::from(form - 10),
            13 | 14 => signed_varint(&table[at + 1..]),
            _ => 0,
        });
        if offset < end {
            return positive(line);
        }
    }
    None
}

/// Six bits a byte, lowest first, of which the very lowest is the sign.
fn signed_varint(bytes: &[u8]) -> i32 {
    let mut number = 0_u32;
    for (byte, shift) in bytes.iter().zip((0..32).step_by(6)) {
        number |= u32::from(byte & 63) << shift;
        if byte & 64 == 0 {
            break;
        }
    }
    let size = (number >> 1) as i32;
    if number & 1 == 0 { size } else { -size }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each table has four bytes of code on line 10, two on line 210 and two on line 209.
    #[test]
    fn each_format_steps_far_and_back() {
        type Finder = fn(&[u8], i32, usize) -> Option<u32>;
        let formats: [(Finder, &[u8]); 3] = [
            (in_increments, &[4, 127, 0, 73, 2, 0xff]),
            (in_ranges, &[4, 0, 0, 127, 2, 73, 2, 0xff]),
            (in_locations, &[0xd1, 0, 9, 0xe8, 0x50, 6, 0xe8, 3]),
        ];
        for (find, table) in formats {
            let lines = [0, 2, 4, 6, usize::MAX].map(|offset| find(table, 10, offset));
            assert_eq!(lines, [Some(10), Some(10), Some(210), Some(209), None]);
        }
    }
}
