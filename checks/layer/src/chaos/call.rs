//! One call on its way through chaos.

use super::act::{Act, CONDUCTS, COUNTS, Class, Conduct, Handle};
use super::chooser::{Site, note};
use super::driver::{Entry, SUCCESS};
use super::graph::Id;
use super::state::{Chaos, Rescue, State};
use super::{background, callbacks};
use crate::table::{Capture, ROWS, Returns, Row};
use crate::wire::Tag;
use crate::{peek, sys};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// `CL_MEM_OBJECT_ALLOCATION_FAILURE`, `CL_OUT_OF_RESOURCES` and `CL_OUT_OF_HOST_MEMORY`.
const EXHAUSTED: std::ops::RangeInclusive<i32> = -6..=-4;
/// How much of a query's answer is searched for handles, in words.
const MAX_ANSWER: usize = 64;

pub struct Call {
    pub chaos: &'static Chaos,
    pub row: &'static Row,
    pub conduct: &'static Conduct,
    pub entry: Entry,
    pub site: Site,
    pub args: Vec<usize>,
    pub named: Vec<(&'static Handle, usize)>,
}

/// # Safety
/// `entry` must be the driver's function for this row, and the arguments a program's for it.
pub unsafe fn perform(row: usize, entry: Entry, args: &[usize]) -> usize {
    // SAFETY: the caller's promise.
    let Some(chaos) = Chaos::get() else { return unsafe { entry.call(args) } };
    let (conduct, site, mut args) = (&CONDUCTS[row], Site::of_call(row), args.to_vec());
    let (row, code) = (&ROWS[row], Cell::new(SUCCESS));
    if let (Some(Capture::CodeOut), Some(pointer @ 0)) = (row.args.last(), args.last_mut()) {
        *pointer = code.as_ptr() as usize;
    }
    let count = Cell::new(0_u32);
    let products = row.args.iter().position(|&capture| capture == Capture::Products);
    if let Some(at) = products.filter(|&at| args[at] != 0 && args[at + 1] == 0) {
        args[at + 1] = count.as_ptr() as usize;
    }
    let named = conduct.named(&args);
    sys::keeping_errno(|| Call { chaos, row, conduct, entry, site, args, named }.run())
}

impl Call {
    fn run(&self) -> usize {
        let is_outer = self.site.is_programs() && !callbacks::is_inside();
        let mut state = self.chaos.lock();
        if is_outer {
            state.note_activity();
            background::await_exit();
        }
        let refusal = self.refuse_dead(&state).or_else(|| self.meet_build(&mut state));
        drop(state);
        let result = refusal.map_or_else(|| self.act(), |code| self.refuse(code));
        self.chaos.tidy(Some(self.site));
        if is_outer && self.conduct.act.can_call_back() {
            self.chaos.deliver_inline(self.site);
        }
        result
    }

    fn act(&self) -> usize {
        match self.conduct.act {
            Act::Create(class) => self.create(class),
            Act::Retain => self.retain(),
            Act::Release => self.release(),
            Act::SetDestructor => self.set_destructor(),
            Act::SetEventCallback => self.set_event_callback(),
            Act::SetUserEventStatus => self.set_user_event(),
            Act::Build | Act::Link => self.build(),
            Act::AskBuild => self.ask_build(),
            Act::AskEvent | Act::AskTimes => self.ask_event(),
            Act::Enqueue(reach) => self.enqueue(reach),
            Act::EnqueueUnseen { event } => self.enqueue_unseen(event),
            Act::Flush => self.flush(),
            Act::Finish => self.finish(),
            Act::Wait => self.wait_for_events(),
            Act::Allocate { size, flags } => self.allocate(size, flags),
            Act::Free { blocks } => self.free(blocks),
            Act::SetArgument => self.set_argument(),
            Act::SetPointer | Act::SetExecInfo | Act::LendAnything => self.lend(),
            Act::Untracked => {
                self.chaos.give_way();
                self.pass_on()
            }
            Act::Use => self.pass_on(),
        }
    }

    fn refuse_dead(&self, state: &State) -> Option<i32> {
        let is_dead = |&&(handle, object): &&(&Handle, usize)| state.is_dead(object, handle.class);
        self.named.iter().find(is_dead).map(|(handle, _)| handle.refusal)
    }

    pub fn refuse(&self, code: i32) -> usize {
        match (self.row.returns, self.row.args.last(), self.args.last()) {
            (Returns::Code, ..) => return code as usize,
            // SAFETY: the driver would have written its code there.
            (_, Some(Capture::CodeOut), Some(&out)) => unsafe {
                (out as *mut i32).write_unaligned(code)
            },
            _ => {}
        }
        0
    }

    pub fn code_of(&self, result: usize) -> i32 {
        match (self.row.returns, self.row.args.last(), self.args.last()) {
            (Returns::Code, ..) => result as i32,
            (_, Some(Capture::CodeOut), Some(&out)) => peek::number(out).unwrap_or(0) as i32,
            _ => SUCCESS,
        }
    }

    pub fn first_of(&self, class: Class) -> Option<usize> {
        self.named.iter().find(|(handle, _)| handle.class == class).map(|&(_, object)| object)
    }

    /// Gives the driver the call with these arguments, and no watch on how long it takes.
    pub fn forward_unwatched(&self, args: &[usize]) -> usize {
        // SAFETY: they are the program's, or else stand in for them and outlive the call.
        unsafe { self.entry.call(args) }
    }

    /// `targets` are the commands that the call waits for.
    pub fn forward(&self, args: &[usize], targets: &[Id]) -> usize {
        self.chaos.watching(targets, || self.forward_unwatched(args))
    }

    /// The driver may have run out of memory only because of what chaos holds.
    pub fn is_worth_a_retry(&self, result: usize) -> bool {
        EXHAUSTED.contains(&self.code_of(result)) && self.chaos.let_go()
    }

    /// Passes on a call that changes nothing, though it may hand out a handle.
    pub fn pass_on(&self) -> usize {
        let answer = self.conduct.answer.filter(|&at| self.args[at] != 0);
        if answer.is_some_and(|at| COUNTS.contains(&(self.args[at - 2] as u32))) {
            self.chaos.lock().objects.purge(|_| true);
            self.chaos.tidy(Some(self.site));
        }
        let result = self.forward(&self.args, &[]);
        let mut state = self.chaos.lock();
        if self.row.returns == Returns::Pointer {
            state.objects.recover(result);
        }
        if let Some(at) = answer.filter(|_| result as i32 == SUCCESS && self.site.is_programs()) {
            let length = (self.args[at - 1] / size_of::<usize>()).min(MAX_ANSWER);
            for word in peek::handles(self.args[at], length) {
                state.objects.recover(word);
            }
        }
        result
    }
}

impl State {
    pub fn is_dead(&self, handle: usize, class: Class) -> bool {
        self.objects.is_dead(handle, class, !self.has_given_way)
    }

    /// The program itself has made a call, or is exiting.
    pub fn note_activity(&mut self) {
        self.latest_call = Instant::now();
        let (lag, delay) = match self.rescue.take() {
            Some(Rescue::InCallback) => (Duration::ZERO, self.chooser.plan.delay),
            Some(Rescue::CalledBack(when)) => (when.elapsed(), self.chooser.plan.delay),
            Some(Rescue::Flushed) | None => return,
        };
        // The longer the lag, the likelier it is that other work has just happened to end.
        if lag < delay * 3 / 4 {
            note(Tag::Awaited, &[(lag < delay / 5).into()]);
        }
    }
}
