//! The registers of another process's threads. Only x86-64's are known.

use addr2line::gimli::{Register, X86_64};
use procfs::process::Process;
use std::io::Read;
use std::time::{Duration, Instant};

pub const FRAME_POINTER: Register = X86_64::RBP;
pub const STACK_POINTER: Register = X86_64::RSP;
pub const PROGRAM_COUNTER: Register = X86_64::RA;

/// Those that are known, by their numbers in DWARF.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers([Option<u64>; 17]);

impl Registers {
    pub fn get(&self, register: Register) -> Option<u64> {
        *self.0.get(usize::from(register.0))?
    }

    pub fn set(&mut self, register: Register, value: Option<u64>) {
        self.0.get_mut(usize::from(register.0)).into_iter().for_each(|place| *place = value);
    }

    /// The two that `/proc` shows while a thread is blocked. The thread notices nothing.
    pub fn of_sleeper(process: &Process, thread: i32) -> Option<Registers> {
        let call = system_call(process, thread)?;
        let mut words = call.split_whitespace().rev().map(hex);
        let mut registers = Registers::default();
        registers.set(PROGRAM_COUNTER, Some(words.next()??));
        registers.set(STACK_POINTER, Some(words.next()??));
        cfg!(target_arch = "x86_64").then_some(registers)
    }

    /// All of them, once a thread that was told to [`stop`] has done so. One that is blocked in a
    /// driver may never.
    pub fn of_stopped(thread: i32, deadline: Instant) -> Option<Registers> {
        loop {
            match read(thread) {
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(1)),
                registers => return registers,
            }
        }
    }
}

/// The number and arguments of the system call that a thread is blocked in, and two registers.
pub fn system_call(process: &Process, thread: i32) -> Option<String> {
    let mut text = String::new();
    let mut file = process.open_relative(format!("task/{thread}/syscall")).ok()?;
    file.read_to_string(&mut text).ok()?;
    Some(text)
}

pub fn hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}

/// Runs `trace` on a thread of its own. The end of a thread frees all that it has told to [`stop`],
/// even those that were late in stopping.
pub fn as_tracer<T: Send>(trace: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, trace).ok()?.join().ok()
    })
}

/// Tells a thread to stop, and says whether the kernel allows that. It goes on when the calling
/// thread exits, with any signal that it was about to take.
#[allow(unsafe_code, reason = "rustix has no ptrace")]
pub fn stop(process: &Process, thread: i32) -> bool {
    // SAFETY: neither request reads or writes memory.
    let ask = |request| unsafe { libc::ptrace(request, thread, 0_usize, 0_usize) == 0 };
    // Once the thread is attached, its number cannot change hands.
    let is_the_process = || process.task_from_tid(thread).is_ok();
    cfg!(target_arch = "x86_64")
        && is_the_process()
        && ask(libc::PTRACE_SEIZE)
        && is_the_process()
        && ask(libc::PTRACE_INTERRUPT)
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "rustix has no ptrace")]
fn read(thread: i32) -> Option<Registers> {
    // SAFETY: all zeros is a `user_regs_struct`, which is what this request fills in.
    let (result, all) = unsafe {
        let mut all: libc::user_regs_struct = std::mem::zeroed();
        (libc::ptrace(libc::PTRACE_GETREGS, thread, 0_usize, &raw mut all), all)
    };
    let libc::user_regs_struct { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, rip, .. } = all;
    let libc::user_regs_struct { r8, r9, r10, r11, r12, r13, r14, r15, .. } = all;
    let values =
        [rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip];
    (result == 0).then_some(Registers(values.map(Some)))
}

#[cfg(not(target_arch = "x86_64"))]
fn read(_: i32) -> Option<Registers> {
    None
}
