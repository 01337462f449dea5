//! Native kernels. When one runs, the program learns that the commands before it have ended.
//!
//! A native kernel has no user data, only a block of arguments that the driver copies. So the layer
//! passes a longer block, which begins with what its trampoline needs.

use crate::peek::{self, WORD};
use crate::registrations::Registration;
use crate::session::Session;
use crate::wire::Tag;

/// Longer than it need be, so that the program's arguments are aligned as the driver's copy is.
const PREFIX: usize = 128;

/// What the driver is given in place of the program's arguments. It must outlast the enqueue.
pub(crate) struct Arguments {
    pub number: u32,
    block: Vec<u8>,
    /// Where the block has memory objects.
    places: Vec<usize>,
}

impl Arguments {
    /// Takes the place of `args`, which begin with the function. A call that the driver has to
    /// refuse is left as it is.
    #[cold]
    pub fn substitute(args: &mut [usize]) -> Option<Arguments> {
        let [function, start, size, count, _, places, ..] = args else { return None };
        let count = *count as u32 as usize;
        if *function == 0 || (*start == 0) != (*size == 0) || (count == 0) != (*places == 0) {
            return None;
        }
        let own = if *size == 0 { &[] } else { peek::block(*start, *size)? };
        let offset = |index: usize| {
            let offset = peek::word(places.checked_add(index * WORD)?)?.checked_sub(*start)?;
            (offset < *size).then_some(offset)
        };
        let offsets: Vec<usize> = (0..count).map(offset).collect::<Option<_>>()?;

        let Registration { number, .. } = Registration::new(*function, 0);
        let mut block = [*function, number as usize, *size].map(usize::to_ne_bytes).concat();
        block.resize(PREFIX, 0);
        block.extend(own);
        let moved =
            offsets.iter().map(|offset| block.as_ptr() as usize + PREFIX + offset).collect();

        let longer = Arguments { number, block, places: moved };
        *function = trampoline as *const () as usize;
        (*start, *size) = (longer.block.as_ptr() as usize, longer.block.len());
        *places = if count == 0 { 0 } else { longer.places.as_ptr() as usize };
        Some(longer)
    }
}

unsafe extern "C-unwind" fn trampoline(block: usize) {
    // SAFETY: the driver passes its copy of a block that `substitute` has made.
    let [function, number, size] = unsafe { (block as *const [usize; 3]).read_unaligned() };
    let note = |tag| Session::get().inspect(|session| session.note(tag, &[number as u64]));
    note(Tag::Native).inspect(|session| session.checkpoint());
    // SAFETY: it is the program's function, which has this type.
    let function = unsafe { std::mem::transmute::<usize, extern "C-unwind" fn(usize)>(function) };
    function(if size == 0 { 0 } else { block + PREFIX });
    note(Tag::NativeReturn);
}
