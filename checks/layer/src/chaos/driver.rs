//! The driver beneath chaos, and the calls that chaos makes on it of its own accord.

use crate::lending::EXECUTION_STATUS;
use crate::table::{self, ROWS, SLOTS};
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub const SUCCESS: i32 = 0;
pub const COMPLETE: i32 = 0;

/// No function has more arguments.
const MOST_ARGUMENTS: usize = 16;
const _: () = {
    let mut row = 0;
    while row < ROWS.len() {
        assert!(ROWS[row].args.len() <= MOST_ARGUMENTS);
        row += 1;
    }
};

static TABLE: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; SLOTS];

pub fn set_table(table: &[usize]) {
    TABLE.iter().zip(table).for_each(|(slot, &function)| slot.store(function, Relaxed));
}

/// One of the driver's functions.
#[derive(Clone, Copy, Debug)]
pub struct Entry(pub usize);

impl Entry {
    pub fn in_slot(slot: usize) -> Entry {
        Entry(TABLE[slot].load(Relaxed))
    }

    /// # Safety
    /// The arguments must be those that the program has passed to this function, or as good.
    pub unsafe fn call(self, args: &[usize]) -> usize {
        #[rustfmt::skip]
        type Function = extern "C-unwind" fn(
            usize, usize, usize, usize, usize, usize, usize, usize,
            usize, usize, usize, usize, usize, usize, usize, usize,
        ) -> usize;
        let mut words = [0; MOST_ARGUMENTS];
        words[..args.len()].copy_from_slice(args);
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = words;
        // SAFETY: each argument is one word, and the calling conventions let a caller pass more
        // than are taken. The rest is the caller's promise.
        let function = unsafe { std::mem::transmute::<usize, Function>(self.0) };
        function(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
    }
}

macro_rules! entry {
    ($name:literal) => {{
        static SLOT: LazyLock<usize> = LazyLock::new(|| {
            table::find($name).and_then(|row| ROWS[row].slot).expect("it is a core function")
        });
        Entry::in_slot(*SLOT)
    }};
}

/// Calls a function whose handles chaos or the calling program holds, and whose pointers lead to
/// locals. It gives `None` if the driver lacks the function.
fn own_call(entry: Entry, args: &[usize]) -> Option<usize> {
    // SAFETY: only the functions below call this, each with its function's arguments.
    (entry.0 != 0).then(|| unsafe { entry.call(args) })
}

fn succeeds(entry: Entry, args: &[usize]) -> bool {
    own_call(entry, args).is_some_and(|code| code as i32 == SUCCESS)
}

/// The hidden user event that holds a command back.
pub struct Gate(usize);

impl Gate {
    pub fn new(context: usize) -> Option<Gate> {
        own_call(entry!(b"clCreateUserEvent"), &[context, 0]).filter(|&event| event != 0).map(Gate)
    }

    pub fn event(&self) -> usize {
        self.0
    }

    /// Holds back whichever later command waits for all that the queue has.
    pub fn enqueue(&self, queue: usize) -> bool {
        let list = [self.0];
        succeeds(entry!(b"clEnqueueMarkerWithWaitList"), &[queue, 1, list.as_ptr() as usize, 0])
    }

    pub fn open(self) {
        succeeds(entry!(b"clSetUserEventStatus"), &[self.0, COMPLETE as usize]);
        drop(OwnEvent(self.0));
    }
}

/// An event that chaos has asked for. To drop it is a call on the driver.
pub struct OwnEvent(pub usize);

impl Drop for OwnEvent {
    fn drop(&mut self) {
        succeeds(entry!(b"clReleaseEvent"), &[self.0]);
    }
}

pub fn release_memory(memory: usize) {
    succeeds(entry!(b"clReleaseMemObject"), &[memory]);
}

pub fn retain_program(program: usize) -> bool {
    succeeds(entry!(b"clRetainProgram"), &[program])
}

pub fn release_program(program: usize) {
    succeeds(entry!(b"clReleaseProgram"), &[program]);
}

/// How many arguments a kernel takes, or 0 if the driver will not say.
pub fn parameters(kernel: usize) -> usize {
    const NUM_ARGS: usize = 0x1191;
    let mut count = 0_u32;
    let args = [kernel, NUM_ARGS, size_of::<u32>(), &raw mut count as usize, 0];
    succeeds(entry!(b"clGetKernelInfo"), &args);
    count as usize
}

/// Whether a kernel's parameter is a buffer. Only that can be set to NULL, and then it is.
pub fn clear_if_buffer(kernel: usize, index: u32) -> bool {
    succeeds(entry!(b"clSetKernelArg"), &[kernel, index as usize, size_of::<usize>(), 0])
}

pub fn flush(queue: usize) {
    succeeds(entry!(b"clFlush"), &[queue]);
}

/// The event of a marker that waits for all that the queue has.
pub fn enqueue_marker(queue: usize) -> Option<OwnEvent> {
    let mut event = 0_usize;
    succeeds(entry!(b"clEnqueueMarkerWithWaitList"), &[queue, 0, 0, &raw mut event as usize])
        .then(|| OwnEvent(event))
}

/// It polls, since a wait in the driver could not be given up.
pub fn ends_within(event: usize, limit: Duration) -> bool {
    let began = Instant::now();
    // A query that fails counts as an end, since there is nothing more to learn.
    while status(event).is_some_and(|status| status > COMPLETE) {
        let waited = began.elapsed();
        if waited >= limit {
            return false;
        }
        std::thread::sleep((waited / 8).clamp(Duration::from_micros(10), Duration::from_millis(2)));
    }
    true
}

pub fn status(event: usize) -> Option<i32> {
    let mut status = COMPLETE;
    let query = [event, EXECUTION_STATUS as usize, size_of::<i32>(), &raw mut status as usize, 0];
    succeeds(entry!(b"clGetEventInfo"), &query).then_some(status)
}

/// Whether a device has markers with wait lists. An older driver's table may end before them.
pub fn is_1_2_or_later(device: usize) -> bool {
    const DEVICE_VERSION: usize = 0x102f;
    let mut text = [0_u8; 1024];
    let query = [device, DEVICE_VERSION, text.len(), text.as_mut_ptr() as usize, 0];
    succeeds(entry!(b"clGetDeviceInfo"), &query) && text[..10] >= b"OpenCL 1.2"[..]
}
