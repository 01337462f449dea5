//! The entries that the layer writes: a header word, then a body of words.

/// What an entry tells, and so what its body holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// The stack's number, then each argument as [`Arg`](crate::table::Arg) says.
    Call = 1,
    /// The code, the result unless it is that code, then each output as its `Arg` says.
    Return,
    /// The callback's number, the handle that it was given and, for an event's, the status.
    Callback,
    /// The callback's number.
    CallbackReturn,
    /// A stack's number, then for each frame, innermost first, the return address within its
    /// file, and that file's path as text. It comes before the first call with that stack.
    Stack,
    /// The context just made, the address of one of its driver's functions, lists of its devices
    /// and of their SVM capabilities, then as text the platform's name and version, the first
    /// device's version and the driver's.
    Driver,
    /// The program just made, and as text the next piece of its source. An empty one is the last.
    Source,
    /// The kernel just made, its program, and as text its name.
    Kernel,
    /// As text, the name of a function that the program is calling unseen, for the first time.
    Extension,
    /// The number of a native kernel's function, which has begun to run.
    Native,
    /// The same number, once the function has returned.
    NativeReturn,
    /// The thread has left a callback without returning from it.
    Jumped,
    ThreadExit,
    /// The status that was passed to `exit`.
    Exit,
}

impl Tag {
    const ALL: [Tag; 14] = [
        Tag::Call,
        Tag::Return,
        Tag::Callback,
        Tag::CallbackReturn,
        Tag::Stack,
        Tag::Driver,
        Tag::Source,
        Tag::Kernel,
        Tag::Extension,
        Tag::Native,
        Tag::NativeReturn,
        Tag::Jumped,
        Tag::ThreadExit,
        Tag::Exit,
    ];
}

/// Who wrote an entry, and about what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub tag: Tag,
    /// For a call, a return or a driver, the function's place in the dispatch table.
    pub slot: u8,
    /// The kernel's number for the thread, which is below 2^22.
    pub thread: u32,
}

impl Header {
    /// Leaves the low 24 bits to the ring.
    #[inline]
    pub(crate) fn pack(self) -> u64 {
        u64::from(self.thread) << 40 | u64::from(self.slot) << 32 | (self.tag as u64) << 24
    }

    #[inline]
    pub(crate) fn unpack(word: u64) -> Option<Header> {
        let tag = *Tag::ALL.get(usize::from((word >> 24) as u8).checked_sub(1)?)?;
        Some(Header { tag, slot: (word >> 32) as u8, thread: (word >> 40) as u32 })
    }
}

/// The most words in one list.
pub const MAX_LIST: usize = 1 << 15;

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
pub(crate) struct Draft {
    near: [u64; 12],
    length: usize,
    /// The whole body, once it has outgrown `near`.
    far: Vec<u64>,
}

impl Draft {
    #[inline]
    pub fn new() -> Draft {
        Draft { near: [0; 12], length: 0, far: Vec::new() }
    }

    #[inline]
    pub fn word(&mut self, word: u64) {
        match self.near.get_mut(self.length) {
            Some(place) => *place = word,
            None => self.spill(word),
        }
        self.length += 1;
    }

    #[cold]
    fn spill(&mut self, word: u64) {
        if self.far.is_empty() {
            self.far.reserve(64);
            self.far.extend(self.near);
        }
        self.far.push(word);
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
        self.near.get(..self.length).unwrap_or(&self.far)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_reads_back_after_it_has_outgrown_the_stack() {
        let path = "/a/long/path".repeat(20);
        let mut draft = Draft::new();
        draft.word(7);
        draft.list(Ok(path.as_bytes()));
        draft.list(Err(Gap::Unreadable));

        let mut body = Body(draft.words());
        assert_eq!(body.word(), Some(7));
        assert_eq!(body.text(), Some(path.into_bytes()));
        assert_eq!(body.list(), Some(Err(Gap::Unreadable)));
        assert_eq!(body.word(), None);
        assert_eq!(Body(&[2, 0]).list(), None);
    }
}
