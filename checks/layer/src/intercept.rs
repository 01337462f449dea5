//! The wrappers: each records a call, passes it on and records its return.
//!
//! Every argument and result in the table is an integer or a pointer, which both supported
//! processors pass as one word. So a wrapper depends only on the number of arguments, and hands on
//! each word as it came, including the unspecified upper half of a 32-bit one.

use crate::capture::{self, Outcome, Scratch};
use crate::session::Session;
use crate::table::{Part, ROWS, Returns};
use crate::unwind::Frame;
use crate::wire::{BodyWriter, Header, Tag};
use crate::{chaos, extensions, loader, queries, thread};

macro_rules! wrappers {
    ($($index:literal $name:ident($($arg:ident $at:literal)*))*) => {
        /// The address of the wrapper for a row of the table.
        pub(crate) fn wrapper(row: usize) -> usize {
            const ALL: [*const (); ROWS.len()] = [$($name as *const ()),*];
            ALL[row] as usize
        }

        // "C-unwind", because a cancelled thread or a callback's exception may pass through.
        $(#[allow(non_snake_case)]
        unsafe extern "C-unwind" fn $name($($arg: usize),*) -> usize {
            type Next = extern "C-unwind" fn($($arg: usize),*) -> usize;
            let (row, local) = (const { &ROWS[$index] }, thread::local());
            let looked_up = local.stub_target.take();
            let next = |$($arg),*| {
                let function = match (looked_up, row.slot) {
                    (0, Some(slot)) => loader::next(slot),
                    _ if chaos::is_on() => chaos::beneath($index, looked_up),
                    _ => looked_up,
                };
                // SAFETY: a wrapper is reached only in place of a function with these arguments:
                // through a slot that the next table fills, or through a stub that has set its target.
                (unsafe { std::mem::transmute::<usize, Next>(function) })($($arg),*)
            };
            let Some(session) = Session::get() else { return next($($arg),*) };
            let header = |tag| Header { tag, row: $index, thread: local.id() };
            let (mut args, scratch) = ([$($arg),*], Scratch::new());
            local.check_callback(session, &raw const scratch as usize);
            local.check_test(session);

            // The steps for each argument are spelt out, so that the compiler keeps only those
            // that this row needs.
            let mut entry = BodyWriter::new();
            let stack = local.stack(session, Frame::caller());
            entry.word(stack);
            $(capture::input(row.args[$at], $at, &mut args, &scratch, &mut entry);)*
            let mut lending = row.part.describe(session, &args, &mut entry);
            session.write(header(Tag::Call), entry.words());
            drop(entry);
            row.part.before(session, &args, &mut lending);
            session.checkpoint();

            // Counting would slow a loop that polls, which then might not show as one.
            let threads = match row.part {
                Part::AskStatus => None,
                _ => session.census.before(session, row.part.waits(&args)),
            };
            let [$($arg),*] = args;
            let outer = local.call_stack.replace(stack);
            let result = next($($arg),*);
            local.call_stack.set(0);
            if let Some(before) = threads {
                session.census.after(before);
            }

            let mut entry = BodyWriter::new();
            let outcome = Outcome::capture(row, result, &scratch, &mut entry);
            $(capture::output(row.args[$at], $at, &args, outcome, &mut entry);)*
            if !session.is_current() {
                return result;
            }
            if outcome.code == 0 {
                if matches!(row.returns, Returns::Pointer) {
                    row.part.describe_mapping(session, &args, result, &mut entry);
                }
                row.part.after(session, &args, result, lending);
            }
            session.write(header(Tag::Return), entry.words());
            if let Some(follow_up) = row.follow_up.filter(|_| outcome.code == 0) {
                for object in outcome.products(row, &args, result) {
                    queries::record(session, header, follow_up, object);
                }
            }
            session.checkpoint();
            local.call_stack.set(outer);
            match (row.returns, &args[..]) {
                (Returns::Function, [platform @ .., name]) if result != 0 => {
                    extensions::stub_for(session, platform.first().copied(), *name, result)
                }
                _ => result,
            }
        })*
    };
}

include!(concat!(env!("OUT_DIR"), "/wrappers.rs"));
