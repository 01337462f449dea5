//! The few parts of the C library that the layer needs and `std` lacks.

pub mod raw;
mod signals;

pub use raw::{sleep_on, wake};
pub use signals::{FAULTS, handle_if_default, raise, restore_default, with_signals_blocked};

use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;

const IS_X86: bool = cfg!(target_arch = "x86_64");
const SYS_GETTID: c_long = if IS_X86 { 186 } else { 178 };
const SYS_RT_SIGPROCMASK: c_long = if IS_X86 { 14 } else { 135 };
const SYS_PROCESS_VM_READV: c_long = if IS_X86 { 310 } else { 270 };
const SYS_PROCESS_VM_WRITEV: c_long = SYS_PROCESS_VM_READV + 1;
pub const EFAULT: c_int = 14;
pub const PT_LOAD: u32 = 1;

/// The start of `struct dl_phdr_info`.
#[repr(C)]
pub struct LoadedObject {
    pub bias: usize,
    pub name: *const c_char,
    pub segments: *const Segment,
    pub segment_count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
pub struct Segment {
    pub kind: u32,
    flags: u32,
    offset: usize,
    pub address: usize,
    physical_address: usize,
    file_size: usize,
    pub size: usize,
    alignment: usize,
}

/// `struct flock`.
#[repr(C)]
struct Lock {
    kind: i16,
    whence: i16,
    start: u64,
    length: u64,
    owner: c_int,
}

type Entry = extern "C" fn(*mut c_void) -> c_int;
type Handler = Option<extern "C" fn()>;

unsafe extern "C" {
    safe fn __errno_location() -> *mut c_int;
    fn syscall(number: c_long, ...) -> c_long;
    safe fn getpagesize() -> c_int;
    safe fn getauxval(name: usize) -> usize;
    fn dlopen(path: *const c_char, flags: c_int) -> usize;
    fn clone(run: Entry, stack: *mut c_void, flags: c_int, data: *mut c_void, ...) -> c_int;
    fn fcntl(file: c_int, request: c_int, ...) -> c_int;
    pub fn mmap(
        at: usize,
        size: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        from: i64,
    ) -> isize;
    fn mprotect(at: usize, size: usize, access: c_int) -> c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [i64; 2]) -> c_int;
    pub fn munmap(at: usize, size: usize) -> c_int;
    pub safe fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> c_int;
    pub safe fn pthread_key_create(key: &mut c_uint, at_exit: extern "C" fn(usize)) -> c_int;
    pub safe fn pthread_setspecific(key: c_uint, value: usize) -> c_int;
    #[cfg(target_env = "gnu")]
    pub safe fn on_exit(handler: extern "C" fn(c_int, usize), data: usize) -> c_int;
    fn dlsym(library: usize, name: *const c_char) -> usize;
    safe fn dlerror() -> usize;
    pub fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(&LoadedObject, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    pub fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    pub fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    pub fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
}

/// Runs `work` without the program seeing `errno` change.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = __errno_location();
    // SAFETY: the location is this thread's own, and lives as long as it.
    let before = unsafe { *errno };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = before };
    result
}

/// The address of a global symbol. A miss leaves no error for the program to find.
pub fn symbol(name: &CStr) -> Option<usize> {
    // SAFETY: 0 is `RTLD_DEFAULT`, and the name is terminated.
    let address = unsafe { dlsym(0, name.as_ptr()) };
    dlerror();
    (address != 0).then_some(address)
}

pub fn thread_id() -> u32 {
    // SAFETY: gettid takes no arguments and cannot fail.
    unsafe { syscall(SYS_GETTID) as u32 }
}

/// Makes this process the owner of a lock on one byte, until it closes the file.
pub fn lock_byte(file: &File, start: u64) -> bool {
    const SET_LOCK: c_int = 6;
    const WRITE: i16 = 1;
    let lock = Lock { kind: WRITE, whence: 0, start, length: 1, owner: 0 };
    // SAFETY: the request only reads a `struct flock`.
    unsafe { fcntl(file.as_raw_fd(), SET_LOCK, &raw const lock) == 0 }
}

/// Whether reading the aligned word at `address`, which is not NULL, would succeed.
pub fn is_readable(address: usize) -> bool {
    keeping_errno(|| {
        // SAFETY: the kernel reads the new mask, then rejects the operation -1 and changes nothing.
        // Unlike process_vm_readv, this call is one that sandboxes allow.
        unsafe { syscall(SYS_RT_SIGPROCMASK, -1, address, 0_usize, 8_usize) };
        std::io::Error::last_os_error().raw_os_error() != Some(EFAULT)
    })
}

pub fn page_size() -> usize {
    getpagesize() as usize
}

/// Makes sure that the page of some data, which is no code, can be written.
pub fn make_writable(address: usize) -> bool {
    const READ_WRITE: c_int = 3;
    // SAFETY: the page stays readable, and nothing runs from it.
    keeping_errno(|| unsafe { mprotect(address & !(page_size() - 1), 1, READ_WRITE) == 0 })
}

/// Milliseconds on a clock that is quick to read, and that moves in steps of a few.
#[inline]
pub fn coarse_ms() -> u64 {
    const MONOTONIC_COARSE: c_int = 6;
    let mut time = [0; 2];
    clock_gettime(MONOTONIC_COARSE, &mut time);
    (time[0] * 1000 + time[1] / 1_000_000) as u64
}

/// Whether nothing at all is mapped at an address.
pub fn is_unmapped(address: usize) -> bool {
    raw::is_unmapped(address & !(page_size() - 1))
}

/// Fills `buffer` from pieces of a thread's memory, each an address and a length, or gives the
/// error. Unlike a plain read, it is safe while another thread unmaps them.
pub fn gather(thread: u32, pieces: &[[usize; 2]], buffer: &mut [u8]) -> Result<(), c_int> {
    let (whole, thread) = ([buffer.as_mut_ptr() as usize, buffer.len()], thread as usize);
    keeping_errno(|| {
        // SAFETY: a pair of words is a `struct iovec`, and the kernel writes only within `buffer`.
        let count = unsafe {
            syscall(
                SYS_PROCESS_VM_READV,
                thread,
                &raw const whole,
                1_usize,
                pieces.as_ptr(),
                pieces.len(),
                0_usize,
            )
        };
        match usize::try_from(count) {
            Ok(count) if count == buffer.len() => Ok(()),
            Ok(_) => Err(EFAULT),
            Err(_) => Err(std::io::Error::last_os_error().raw_os_error().unwrap_or(EFAULT)),
        }
    })
}

/// Copies `source` to pieces of this process's memory, each an address and a length. It stops at
/// a piece that is not writable.
///
/// # Safety
/// Nothing may depend on what the pieces hold.
pub unsafe fn scatter(source: [usize; 2], pieces: &[[usize; 2]]) -> bool {
    let (own, count) = (std::process::id() as usize, pieces.len());
    // SAFETY: a pair of words is a `struct iovec`, and the rest is the caller's promise.
    let written = unsafe {
        syscall(
            SYS_PROCESS_VM_WRITEV,
            own,
            &raw const source,
            1_usize,
            pieces.as_ptr(),
            count,
            0_usize,
        )
    };
    written == source[1] as c_long
}

/// An address within the program's own file.
pub fn program_headers() -> usize {
    const AT_PHDR: usize = 3;
    getauxval(AT_PHDR)
}

/// Keeps a library that is loaded from ever being unloaded.
pub fn keep_loaded(library: &CStr) {
    const LAZY_NO_LOAD_NO_DELETE: c_int = 0x1 | 0x4 | 0x1000;
    // SAFETY: it is a C string, and nothing is loaded.
    unsafe { dlopen(library.as_ptr(), LAZY_NO_LOAD_NO_DELETE) };
}

/// Loads a library for good, and finds a function in it.
///
/// # Safety
/// The library's constructors must be fit to run.
pub unsafe fn function_of(library: &CStr, name: &CStr) -> Option<usize> {
    const LAZY: c_int = 1;
    // SAFETY: both are C strings, and the rest is the caller's promise.
    unsafe {
        let library = Some(dlopen(library.as_ptr(), LAZY)).filter(|&library| library != 0)?;
        Some(dlsym(library, name.as_ptr())).filter(|&function| function != 0)
    }
}

/// Starts a process that shares this one's memory and descriptors, with all signals blocked. No
/// debugger follows it, and its end sends no signal.
///
/// # Safety
/// `run` must need little stack and no thread-local storage, and `data` must last as long as it runs.
pub unsafe fn spawn_in_same_memory(run: Entry, data: *mut c_void) -> bool {
    const SET_MASK: c_int = 2;
    const VM_FILES_UNTRACED: c_int = 0x100 | 0x400 | 0x80_0000;
    let stack = vec![0_u128; 1024].leak().as_mut_ptr_range().end;
    let (all, mut mask) = (u64::MAX, 0_u64);
    // SAFETY: the stack is aligned and never freed, and the thread gets its mask back.
    keeping_errno(|| unsafe {
        syscall(SYS_RT_SIGPROCMASK, SET_MASK, &raw const all, &raw mut mask, 8_usize);
        let child = clone(run, stack.cast(), VM_FILES_UNTRACED, data);
        syscall(SYS_RT_SIGPROCMASK, SET_MASK, &raw const mask, 0_usize, 8_usize);
        child > 0
    })
}
