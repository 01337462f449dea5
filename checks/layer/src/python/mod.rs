//! Reads a thread's Python frames out of CPython's memory.
//!
//! CPython's functions for this need the GIL, which a binding gives up round a call, and waiting for
//! it could deadlock. So this follows the interpreter's structures, and only reads. The layer does
//! that for a thread's own frames, and the reader for those of a process that hangs.

mod layout;
mod lines;
pub(crate) mod local;
mod pages;

use layout::{Instruction, Layout};

/// Fills a buffer from an address, and says whether that could be read.
pub type Memory<'a> = &'a dyn Fn(usize, &mut [u8]) -> bool;

/// Bounds on what is followed, since a structure that is being freed may lead anywhere.
const MAX_LINKS: usize = 4096;
const MAX_NAME: usize = 1024;
const MAX_LINE_TABLE: usize = 1 << 22;

/// A Python function that is running, and the line that it has reached.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScriptFrame {
    pub file: String,
    pub function: String,
    pub line: u32,
}

/// The CPython of some process.
#[derive(Clone, Copy, Debug)]
pub struct Interpreter {
    layout: Layout,
    /// Its minor version, and the addresses of the types `code` and `str`.
    words: [usize; 3],
}

/// A `PyThreadState`.
#[derive(Clone, Copy, Debug)]
pub struct ThreadState {
    pub address: usize,
    /// Its thread's `pthread_t`.
    pub pthread: usize,
}

impl Interpreter {
    /// `None` for a version whose structures are not known.
    pub fn new(words @ [minor, ..]: [usize; 3]) -> Option<Interpreter> {
        Some(Interpreter { layout: Layout::of(minor)?, words })
    }

    /// The state of each thread, from the `oldest` on.
    pub fn threads(&self, memory: Memory, oldest: usize) -> Vec<ThreadState> {
        let state = |address: usize| {
            let pthread = word(memory, address.wrapping_add(self.layout.pthread))?;
            Some(ThreadState { address, pthread })
        };
        chain(memory, oldest, layout::NEWER_THREAD).map_while(state).collect()
    }

    /// A thread's frames, innermost first. They end at anything that is not as expected.
    pub fn frames(&self, memory: Memory, thread: usize) -> impl Iterator<Item = ScriptFrame> {
        let follow = |at: usize, &offset: &usize| word(memory, at.wrapping_add(offset));
        let mut next = self.layout.current_frame.iter().try_fold(thread, follow).unwrap_or(0);
        let step = move || {
            let (frame, caller) = self.frame(memory, next)?;
            next = caller;
            Some(frame)
        };
        std::iter::from_fn(step).take(MAX_LINKS).flatten()
    }

    /// A frame, unless it is one of the interpreter's own, and the address of its caller's.
    fn frame(&self, memory: Memory, address: usize) -> Option<(Option<ScriptFrame>, usize)> {
        let (layout, [_, code_type, _]) = (&self.layout, self.words);
        let frame = Block::read(memory, address, layout.frame_size)?;
        let caller = frame.word(layout.caller);
        if layout.owner.is_some_and(|owner| frame.0[owner] >= layout::OWNED_BY_INTERPRETER) {
            return Some((None, caller));
        }
        // From 3.14 on, a reference has flags in its low bits.
        let code_address = frame.word(layout.code) & !7;
        let code = Block::read(memory, code_address, layout.line_table + 8)?;
        if code.word(layout::TYPE) != code_type {
            return None;
        }
        let offset = match layout.instruction {
            Instruction::Index { at, unit } => (frame.int(at) as usize).wrapping_mul(unit),
            Instruction::Pointer { at, bytecode } => {
                frame.word(at).wrapping_sub(code_address + bytecode)
            }
        };
        let table = bytes(memory, code.word(layout.line_table))?;
        // A frame that has yet to start has no line.
        let Some(line) = (layout.find_line)(&table, code.int(layout.first_line), offset) else {
            return Some((None, caller));
        };
        let file = self.string(memory, code.word(layout.file))?;
        let function = self.string(memory, code.word(layout.name))?;
        Some((Some(ScriptFrame { file, function, line }), caller))
    }

    fn string(&self, memory: Memory, address: usize) -> Option<String> {
        let ([ascii_start, other_start], [.., str_type]) = (self.layout.characters, self.words);
        let header = Block::read(memory, address, layout::STRING_STATE + 8)?;
        let state = header.0[layout::STRING_STATE];
        let (width, is_compact, is_ascii) = (state >> 2 & 7, state & 32 != 0, state & 64 != 0);
        if header.word(layout::TYPE) != str_type || !is_compact || !matches!(width, 1 | 2 | 4) {
            return None;
        }
        let mut units = vec![0; header.word(layout::LENGTH).min(MAX_NAME) * usize::from(width)];
        let start = address + if is_ascii { ascii_start } else { other_start };
        memory(start, &mut units).then_some(())?;
        if is_ascii {
            return String::from_utf8(units).ok();
        }
        let character = |unit: &[u8]| {
            let number = unit.iter().rev().fold(0, |high, &byte| high << 8 | u32::from(byte));
            char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        Some(units.chunks(width.into()).map(character).collect())
    }
}

/// The start of a structure.
struct Block([u8; 144]);

impl Block {
    fn read(memory: Memory, address: usize, size: usize) -> Option<Block> {
        let mut block = Block([0; 144]);
        (address != 0 && memory(address, &mut block.0[..size])).then_some(block)
    }

    fn word(&self, offset: usize) -> usize {
        usize::from_ne_bytes(std::array::from_fn(|nth| self.0[offset + nth]))
    }

    fn int(&self, offset: usize) -> i32 {
        i32::from_ne_bytes(std::array::from_fn(|nth| self.0[offset + nth]))
    }
}

fn word(memory: Memory, address: usize) -> Option<usize> {
    Some(Block::read(memory, address, 8)?.word(0))
}

/// The content of a `bytes` object.
fn bytes(memory: Memory, address: usize) -> Option<Vec<u8>> {
    let length = word(memory, address.wrapping_add(layout::LENGTH))?;
    let mut content = vec![0; length.min(MAX_LINE_TABLE)];
    memory(address.wrapping_add(layout::BYTES), &mut content).then_some(content)
}

/// The nodes of a linked list whose links are at this offset.
fn chain(memory: Memory, first: usize, link: usize) -> impl Iterator<Item = usize> {
    let next = move |node: &usize| word(memory, node.wrapping_add(link)).filter(|&next| next != 0);
    std::iter::successors(Some(first), next).take(MAX_LINKS)
}
