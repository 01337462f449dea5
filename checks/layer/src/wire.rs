//! The entries that the layer writes: a header word, then a body of words.

/// What an entry tells, and so what its body holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// The stack's number, then each argument as its [`Capture`](crate::table::Capture) says,
    /// then any number of [`Field`]s, each followed by a list.
    Call = 1,
    /// The code, the result unless it is that code, then each output as its `Capture` says.
    /// The map of an image adds a [`Field`] with the addresses that it has handed out.
    Return,
    /// The callback's number and function, the handle that it was given and, for an event's, the status.
    Callback,
    /// The callback's number.
    CallbackReturn,
    /// A stack's number and how many Python frames it has. Then for each of those the line, and as
    /// text the file and the function. Then for each native frame the return address within its
    /// file, and that file's path as text. Both lists start with the innermost frame. It comes
    /// before the first call with that stack.
    Stack,
    /// The three words of a Python [`Interpreter`](crate::python::Interpreter), then the address
    /// of its oldest thread's state.
    Interpreter,
    /// The context just made, the address of one of its driver's functions, lists of its devices
    /// and of their SVM capabilities, then as text the platform's name and version, the first
    /// device's version and the driver's.
    Driver,
    /// The program just made, and as text the next piece of its source. An empty one is the last.
    Source,
    /// The kernel just made, its program, and as text its name.
    Kernel,
    /// As text, the name of a function with no row, when the program first calls it.
    Extension,
    /// The number of a native kernel's function, which has begun to run.
    Native,
    /// The same number, once the function has returned.
    NativeReturn,
    /// The number of a loan whose memory has changed.
    Changed,
    /// The number of a loan whose memory is no longer mapped.
    Unmapped,
    /// Some loans are not watched: 0 if there are too many, or else the error that reading gives.
    Unwatched,
    /// 1 if the process has threads besides the driver's and this one, which is about to wait.
    Threads,
    /// As text, the value of `PYTEST_CURRENT_TEST`, when it may have changed.
    Test,
    /// The slot of the [`Gate`](crate::breakpoint::Gate) in which the thread waits for an answer.
    Checkpoint,
    /// The thread has left a callback without returning from it.
    Jumped,
    ThreadExit,
    /// The status that was passed to `exit`.
    Exit,
    /// A liberty that chaos has taken, its site's key, then that site's stack and row. Once the
    /// other party is known, the entry comes again with that call's stack and row added.
    Liberty,
    /// For how many milliseconds chaos has held a command for want of a flush. It now supplies it.
    Withheld,
    /// The program has gone on soon after the callback came that was withheld: 1 if at once.
    Awaited,
    /// Chaos holds no more commands.
    GaveWay,
    /// The thread is about to die of a fault. The [`Owner`] of its stack.
    Crashed,
    /// An event of [libfabric's](crate::fabric::wire).
    Fabric,
}

impl Tag {
    const ALL: [Tag; 27] = [
        Tag::Call,
        Tag::Return,
        Tag::Callback,
        Tag::CallbackReturn,
        Tag::Stack,
        Tag::Interpreter,
        Tag::Driver,
        Tag::Source,
        Tag::Kernel,
        Tag::Extension,
        Tag::Native,
        Tag::NativeReturn,
        Tag::Changed,
        Tag::Unmapped,
        Tag::Unwatched,
        Tag::Threads,
        Tag::Test,
        Tag::Checkpoint,
        Tag::Jumped,
        Tag::ThreadExit,
        Tag::Exit,
        Tag::Liberty,
        Tag::Withheld,
        Tag::Awaited,
        Tag::GaveWay,
        Tag::Crashed,
        Tag::Fabric,
    ];
}

/// What a list at the end of a call's entry holds. A region is its start and width, and for a box
/// its rows, row pitch, slices and slice pitch. In the program's memory the start is an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The region of a command's first operand, and of its second.
    First,
    Second,
    /// The region of a new memory object, and of the program's memory that it is made from.
    Object,
    Host,
    /// The number under which the program's memory is watched.
    Loan,
}

impl Field {
    pub const ALL: [Field; 5] =
        [Field::First, Field::Second, Field::Object, Field::Host, Field::Loan];
}

/// Whose file has the innermost frame of a stack, of the program's own and the drivers'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Unknown,
    Program,
    Driver,
}

/// The most commands of one process whose loans are watched at one time.
pub const MAX_WATCHED: usize = 1 << 16;

/// Who wrote an entry, and about what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub tag: Tag,
    /// For a call, a return or a driver, the index of the function's row.
    pub row: u16,
    /// The kernel's number for the thread, which is below 2^22.
    pub thread: u32,
}

const ROW_BITS: u32 = 10;
const _: () = assert!(crate::table::ROWS.len() <= 1 << ROW_BITS);

impl Header {
    /// Leaves the low 24 bits to the ring.
    #[inline]
    pub(crate) fn pack(self) -> u64 {
        (u64::from(self.thread) << ROW_BITS | u64::from(self.row)) << 32 | (self.tag as u64) << 24
    }

    #[inline]
    pub(crate) fn unpack(word: u64) -> Option<Header> {
        let tag = *Tag::ALL.get(usize::from((word >> 24) as u8).checked_sub(1)?)?;
        let high = (word >> 32) as u32;
        Some(Header { tag, row: (high % (1 << ROW_BITS)) as u16, thread: high >> ROW_BITS })
    }
}

/// The most words in one list.
pub const MAX_LIST: usize = 1 << 15;

/// The most error callbacks of one process that are recorded.
pub const MAX_ERROR_CALLBACKS: usize = 256;
/// Stands in place of the number of any further one.
pub const UNRECORDED_CALLBACK: u64 = u64::MAX;

/// Why something that an argument points to is not in the entry. It stands in place of a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// There is nothing to read: the pointer is NULL, the count is 0 or the call has failed.
    Absent = MAX_LIST as isize + 1,
    Unreadable,
    /// It is longer than [`MAX_LIST`].
    TooLong,
}

/// Reads a body from front to back. `None` means that it is shorter than it should be.
#[derive(Clone, Debug)]
pub struct Body<'a>(pub &'a [u64]);

impl<'a> Body<'a> {
    #[inline]
    pub fn word(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// A length, then as many words.
    #[inline]
    pub fn list(&mut self) -> Option<Result<&'a [u64], Gap>> {
        let length = self.word()?;
        if length <= MAX_LIST as u64 {
            return self.0.split_off(..length as usize).map(Ok);
        }
        let gaps = [Gap::Absent, Gap::Unreadable, Gap::TooLong];
        gaps.into_iter().find(|&gap| gap as u64 == length).map(Err)
    }

    /// A list of bytes, padded with zeros. A gap reads as empty.
    pub fn text(&mut self) -> Option<Vec<u8>> {
        let bytes = self.list()?.unwrap_or_default().iter().flat_map(|word| word.to_le_bytes());
        Some(bytes.take_while(|&byte| byte != 0).collect())
    }
}

/// A body being written. Most fit on the stack.
pub(crate) struct BodyWriter {
    inline: [u64; 20],
    length: usize,
    /// The whole body, once it has outgrown `inline`.
    spilled: Vec<u64>,
}

impl BodyWriter {
    #[inline]
    pub fn new() -> BodyWriter {
        BodyWriter { inline: [0; 20], length: 0, spilled: Vec::new() }
    }

    #[inline]
    pub fn word(&mut self, word: u64) {
        match self.inline.get_mut(self.length) {
            Some(place) => *place = word,
            None => self.spill(word),
        }
        self.length += 1;
    }

    #[cold]
    fn spill(&mut self, word: u64) {
        if self.spilled.is_empty() {
            self.spilled.reserve(64);
            self.spilled.extend(self.inline);
        }
        self.spilled.push(word);
    }

    #[inline]
    pub fn field(&mut self, field: Field, words: &[u64]) {
        self.word(field as u64);
        self.word(words.len() as u64);
        words.iter().for_each(|&word| self.word(word));
    }

    pub fn gap(&mut self, gap: Gap) {
        self.word(gap as u64);
    }

    /// Writes bytes as a list of words, or the gap that stands for them.
    pub fn list(&mut self, bytes: Result<&[u8], Gap>) {
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(gap) => return self.gap(gap),
        };
        self.word(bytes.len().div_ceil(8) as u64);
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.word(u64::from_le_bytes(word));
        }
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        self.inline.get(..self.length).unwrap_or(&self.spilled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_reads_back_after_it_has_outgrown_the_stack() {
        let path = "/a/long/path".repeat(20);
        let mut writer = BodyWriter::new();
        writer.word(7);
        writer.list(Ok(path.as_bytes()));
        writer.list(Err(Gap::Unreadable));

        let mut body = Body(writer.words());
        assert_eq!(body.word(), Some(7));
        assert_eq!(body.text(), Some(path.into_bytes()));
        assert_eq!(body.list(), Some(Err(Gap::Unreadable)));
        assert_eq!(body.word(), None);
        assert_eq!(Body(&[2, 0]).list(), None);
    }
}
