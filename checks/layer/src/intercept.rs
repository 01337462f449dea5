//! The wrappers: each records a call, passes it on and records its return.
//!
//! Every argument and result in the dispatch table is an integer or a pointer, which both
//! supported processors pass as one word. So a wrapper depends only on the number of arguments,
//! and hands on each word as it came, including the unspecified upper half of a 32-bit one.

use crate::capture::{self, Outcome, Scratch};
use crate::session::Session;
use crate::table::{Returns, slot};
use crate::unwind::Frame;
use crate::wire::{Draft, Header, Tag};
use crate::{extensions, inquiry, loader, thread};

macro_rules! wrappers {
    ($($count:literal $name:ident($($arg:ident $at:literal)*))*) => {
        /// The address of the wrapper for this place in the dispatch table.
        pub(crate) const fn wrapper<const INDEX: u8>() -> *const () {
            match slot(INDEX).args.len() {
                $($count => $name::<INDEX> as *const (),)*
                _ => panic!("no wrapper takes this many arguments"),
            }
        }

        // "C-unwind", because a cancelled thread or a callback's exception may pass through.
        $(unsafe extern "C-unwind" fn $name<const INDEX: u8>($($arg: usize),*) -> usize {
            type Next = extern "C-unwind" fn($($arg: usize),*) -> usize;
            // SAFETY: a wrapper is installed only over a function with these arguments.
            let next = unsafe { std::mem::transmute::<usize, Next>(loader::next(INDEX)) };
            let Some(session) = Session::get() else { return next($($arg),*) };
            let (slot, local, scratch) = (const { slot(INDEX) }, thread::local(), Scratch::new());
            let header = |tag| Header { tag, slot: INDEX, thread: local.id() };
            let mut args = [$($arg),*];
            local.check_callback(session, &raw const scratch as usize);

            // The steps for each argument are spelt out, so that the compiler keeps only those
            // that this row of the table needs.
            let mut entry = Draft::new();
            entry.word(local.stack(session, Frame::caller()));
            $(capture::input(slot.args[$at], $at, &mut args, &scratch, &mut entry);)*
            session.write(header(Tag::Call), entry.words());
            drop(entry);

            let [$($arg),*] = args;
            let result = next($($arg),*);

            let mut entry = Draft::new();
            let outcome = Outcome::capture(slot, result, &scratch, &mut entry);
            $(capture::output(slot.args[$at], $at, &args, outcome, &mut entry);)*
            if !session.is_current() {
                return result;
            }
            session.write(header(Tag::Return), entry.words());
            if let Some(kind) = slot.inquiry.filter(|_| outcome.code == 0) {
                for object in outcome.products(slot, &args, result) {
                    inquiry::tell(session, header, kind, object);
                }
            }
            match slot.returns {
                Returns::Function if result != 0 => {
                    extensions::stand_in(session, args[$count - 1], result)
                }
                _ => result,
            }
        })*
    };
}

wrappers! {
    1 with_1(a 0)
    2 with_2(a 0 b 1)
    3 with_3(a 0 b 1 c 2)
    4 with_4(a 0 b 1 c 2 d 3)
    5 with_5(a 0 b 1 c 2 d 3 e 4)
    6 with_6(a 0 b 1 c 2 d 3 e 4 f 5)
    7 with_7(a 0 b 1 c 2 d 3 e 4 f 5 g 6)
    8 with_8(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7)
    9 with_9(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8)
    10 with_10(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8 j 9)
    11 with_11(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8 j 9 k 10)
    12 with_12(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8 j 9 k 10 l 11)
    13 with_13(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8 j 9 k 10 l 11 m 12)
    14 with_14(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8 j 9 k 10 l 11 m 12 n 13)
}
