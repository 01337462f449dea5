//! Where each version of CPython keeps what a stack needs, as byte offsets in a 64-bit build.
//!
//! A free-threaded build, or one that traces references, has a longer header on each object. Its
//! objects then show no known [`TYPE`], and it gives no frames.

use super::lines;

/// In every object, and in a `bytes` or a `str`.
pub const TYPE: usize = 8;
pub const LENGTH: usize = 16;
pub const BYTES: usize = 32;
pub const STRING_STATE: usize = 32;

/// `prev` and `next` in a `PyThreadState`.
pub const NEWER_THREAD: usize = 0;
pub const OLDER_THREAD: usize = 8;

/// A frame with this owner or a higher one only marks an entry from C.
pub const OWNED_BY_INTERPRETER: u8 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// In a thread's state: `thread_id`, and the pointers that lead to its innermost frame.
    pub pthread: usize,
    pub current_frame: &'static [usize],

    /// In a frame, of which `frame_size` bytes are needed.
    pub caller: usize,
    pub code: usize,
    pub instruction: Instruction,
    pub owner: Option<usize>,
    pub frame_size: usize,

    /// In a code object, where the table of lines comes last.
    pub first_line: usize,
    pub file: usize,
    pub name: usize,
    pub line_table: usize,
    pub find_line: fn(table: &[u8], first_line: i32, offset: usize) -> Option<u32>,

    /// In a string that is ASCII, and in any other.
    pub characters: [usize; 2],
}

/// How a frame says which instruction it has reached.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    /// An `int` that counts units of so many bytes.
    Index { at: usize, unit: usize },
    /// A pointer into the code object, whose instructions start at `bytecode`.
    Pointer { at: usize, bytecode: usize },
}

const V3_8: Layout = Layout {
    pthread: 176,
    current_frame: &[24],
    caller: 24,
    code: 32,
    instruction: Instruction::Index { at: 104, unit: 1 },
    owner: None,
    frame_size: 108,
    first_line: 40,
    file: 104,
    name: 112,
    line_table: 120,
    find_line: lines::in_increments,
    characters: [48, 72],
};

const V3_10: Layout = Layout {
    instruction: Instruction::Index { at: 96, unit: 2 },
    find_line: lines::in_ranges,
    ..V3_8
};

const V3_11: Layout = Layout {
    pthread: 152,
    current_frame: &[56, 8],
    caller: 48,
    instruction: Instruction::Pointer { at: 56, bytecode: 184 },
    frame_size: 72,
    first_line: 72,
    file: 112,
    name: 120,
    line_table: 136,
    find_line: lines::in_locations,
    ..V3_10
};

const V3_12: Layout = Layout {
    pthread: 136,
    current_frame: &[56, 0],
    caller: 8,
    code: 0,
    instruction: Instruction::Pointer { at: 56, bytecode: 192 },
    owner: Some(70),
    first_line: 68,
    characters: [40, 56],
    ..V3_11
};

const V3_13: Layout = Layout {
    pthread: 152,
    current_frame: &[72],
    instruction: Instruction::Pointer { at: 56, bytecode: 200 },
    ..V3_12
};

const V3_14: Layout = Layout {
    instruction: Instruction::Pointer { at: 56, bytecode: 208 },
    owner: Some(74),
    frame_size: 80,
    ..V3_13
};

impl Layout {
    pub fn of(minor_version: usize) -> Option<Layout> {
        Some(match minor_version {
            8 | 9 => V3_8,
            10 => V3_10,
            11 => V3_11,
            12 => V3_12,
            13 => V3_13,
            14 => V3_14,
            _ => return None,
        })
    }
}
