//! Walks a thread's stack in another process, with gimli's reader of call frame information.

use crate::memory::Memory;
use crate::registers::{FRAME_POINTER, PROGRAM_COUNTER, Registers, STACK_POINTER};
use addr2line::gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, Encoding, EndianSlice, EvaluationResult,
    Expression, Location, NativeEndian, RegisterRule, UnwindContext, UnwindSection, UnwindTableRow,
    Value,
};
use foldhash::HashMap;

const MAX_FRAMES: usize = 256;
/// `.eh_frame` does not say how long it is. The largest libraries have a tenth of this.
const MAX_SECTION: u64 = 128 << 20;

/// The tables of a process's modules, by the address and size of their indices.
#[derive(Default)]
pub struct Unwinder(HashMap<(u64, u64), Option<Table>>);

/// A module's `.eh_frame_hdr` and `.eh_frame`.
struct Table {
    index: Vec<u8>,
    entries: Vec<u8>,
    bases: BaseAddresses,
}

/// Where one frame is.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub address: u64,
    /// A signal came here, so the frames before this one are a handler's.
    pub is_interrupted: bool,
}

impl Unwinder {
    /// An instruction in each frame, innermost first. The stack ends early at code that has no
    /// call frame information.
    pub fn walk(&mut self, memory: &Memory, mut registers: Registers) -> Vec<Instruction> {
        let (mut frames, mut is_interrupted) = (Vec::new(), true);
        while let Some(next) = registers.get(PROGRAM_COUNTER).filter(|_| frames.len() < MAX_FRAMES)
        {
            let is_code = memory.is_code(next);
            if !is_code && !is_interrupted {
                break;
            }
            // A caller is still in the instruction before the one that it will return to.
            let address = next - u64::from(!is_interrupted);
            frames.push(Instruction { address, is_interrupted });
            let caller = match is_code {
                true => {
                    self.table(memory, address).and_then(|at| at.step(memory, address, registers))
                }
                false => undo_call(memory, registers).map(|caller| (caller, false)),
            };
            let Some(caller) = caller else { break };
            (registers, is_interrupted) = caller;
        }
        frames
    }

    fn table(&mut self, memory: &Memory, address: u64) -> Option<&Table> {
        let place = memory.module(address)?.frame_index?;
        self.0.entry(place).or_insert_with(|| Table::read(memory, place)).as_ref()
    }
}

impl Table {
    fn read(memory: &Memory, (address, size): (u64, u64)) -> Option<Table> {
        let index = memory.bytes(address, size.min(MAX_SECTION))?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(address);
        let parsed = EhFrameHdr::new(&index, NativeEndian).parse(&bases, 8).ok()?;
        let start = parsed.eh_frame_ptr().direct().ok()?;
        let entries = memory.bytes(start, MAX_SECTION)?;
        Some(Table { index, entries, bases: bases.set_eh_frame(start) })
    }

    /// The caller's registers, and whether a signal has interrupted it.
    fn step(&self, memory: &Memory, address: u64, mut own: Registers) -> Option<(Registers, bool)> {
        let (section, bases) = (EhFrame::new(&self.entries, NativeEndian), &self.bases);
        let index = EhFrameHdr::new(&self.index, NativeEndian).parse(bases, 8).ok()?;
        let entry =
            index.table()?.fde_for_address(&section, bases, address, EhFrame::cie_from_offset);
        let (entry, mut context) = (entry.ok()?, UnwindContext::new());
        let row = entry.unwind_info_for_address(&section, bases, &mut context, address).ok()?;
        let encoding = entry.cie().encoding();

        let frame = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                if register == FRAME_POINTER && own.get(register).is_none() {
                    own.set(register, frame_pointer(memory, &own, entry.initial_address(), row));
                }
                own.get(register)?.wrapping_add_signed(offset)
            }
            CfaRule::Expression(rule) => {
                evaluate(rule.get(&section).ok()?, encoding, None, memory, &own)?
            }
        };
        let mut caller = own;
        caller.set(PROGRAM_COUNTER, None);
        caller.set(STACK_POINTER, Some(frame));
        for (register, rule) in row.registers() {
            let value = || match *rule {
                RegisterRule::SameValue => own.get(*register),
                RegisterRule::Register(other) => own.get(other),
                RegisterRule::Offset(offset) => memory.word(frame.wrapping_add_signed(offset)),
                RegisterRule::Expression(rule) => {
                    let rule = rule.get(&section).ok()?;
                    memory.word(evaluate(rule, encoding, Some(frame), memory, &own)?)
                }
                _ => None,
            };
            caller.set(*register, value());
        }
        Some((caller, entry.is_signal_trampoline()))
    }
}

/// The registers before a call through a bad pointer, which has only pushed its return address.
fn undo_call(memory: &Memory, mut registers: Registers) -> Option<Registers> {
    let stack = registers.get(STACK_POINTER)?;
    let next = memory.word(stack).filter(|&next| follows_a_call(memory, next))?;
    registers.set(PROGRAM_COUNTER, Some(next));
    registers.set(STACK_POINTER, Some(stack + 8));
    Some(registers)
}

fn evaluate(
    rule: Expression<EndianSlice<NativeEndian>>,
    encoding: Encoding,
    frame: Option<u64>,
    memory: &Memory,
    registers: &Registers,
) -> Option<u64> {
    let mut evaluation = rule.evaluation(encoding);
    evaluation.set_max_iterations(100);
    frame.into_iter().for_each(|frame| evaluation.set_initial_value(frame));
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(registers.get(register)?))
            }
            EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                evaluation.resume_with_memory(Value::Generic(memory.word(address)?))
            }
            EvaluationResult::Complete => break,
            _ => return None,
        };
    }
    match evaluation.as_result().first()?.location {
        Location::Address { address } => Some(address),
        _ => None,
    }
}

/// The frame pointer of a sleeping thread, which `/proc` does not give. A frame of fixed size is as
/// large as the registers that the `function` saves and the room that its prologue makes.
fn frame_pointer(
    memory: &Memory,
    registers: &Registers,
    function: u64,
    row: &UnwindTableRow<usize>,
) -> Option<u64> {
    // `mov %rsp,%rbp`, and the two forms of `sub $N,%rsp`.
    let prologue = memory.bytes(function, 64)?;
    let start = prologue.windows(3).position(|bytes| bytes == [0x48, 0x89, 0xe5])?;
    let room = prologue[start..].windows(7).find_map(|bytes| match *bytes {
        [0x48, 0x83, 0xec, room, ..] => Some(u32::from(room)),
        [0x48, 0x81, 0xec, a, b, c, d] => Some(u32::from_le_bytes([a, b, c, d])),
        _ => None,
    });
    let saved = row.registers().filter(|(_, rule)| matches!(rule, RegisterRule::Offset(_))).count();
    let without_room = registers.get(STACK_POINTER)? + 8 * saved.saturating_sub(2) as u64;
    // A function that makes no room may be followed by one that does. After `alloca`, neither fits.
    let candidates = [room.map(|room| without_room + u64::from(room)), Some(without_room)];
    let is_frame = |&at: &u64| memory.word(at + 8).is_some_and(|next| follows_a_call(memory, next));
    candidates.into_iter().flatten().find(is_frame)
}

fn follows_a_call(memory: &Memory, address: u64) -> bool {
    let before = memory.array::<7>(address.wrapping_sub(7)).filter(|_| memory.is_code(address));
    let is_indirect = |pair: &[u8]| pair[0] == 0xff && pair[1] >> 3 & 7 == 2;
    before.is_some_and(|before| before[2] == 0xe8 || before.windows(2).any(is_indirect))
}
