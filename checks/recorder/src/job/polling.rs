//! Loops that wait: they are folded as they go on, and told to the judge if time runs out.

use super::entries::Operation;
use super::intake::is_miss;
use super::objects::Handle;
use super::posts::function_of;
use super::translator::Translator;
use super::window::{Arguments, Step};
use std::time::{Duration, Instant};
use tenure_judge::{Note, Returned};
use tenure_layer::fabric::abi;
use tenure_layer::fabric::wire::{Entry, Polled, Posting, marks};
use tenure_model::{Code, Completion, Function, Param};

/// A loop has ended if it has not shown itself for this long.
const LAPSE: Duration = Duration::from_millis(600);
/// The most peeks of one endpoint whose misses are folded.
const MAX_MISSES: usize = 1024;

/// What one thread keeps doing.
#[derive(Default)]
pub(super) struct Polling {
    loops: Vec<Loop>,
    /// Its latest peek, with how often it has come in a row and when it last did.
    peek: Option<(u64, Arguments, u32, Instant)>,
}

struct Loop {
    call: Function,
    handle: Handle,
    site: u64,
    threshold: Option<u64>,
    began: Instant,
    /// `None` while the thread is blocked.
    seen: Option<Instant>,
}

impl Polling {
    pub fn note_progress(&mut self) {
        self.loops.retain(|own| own.seen.is_some() && own.call.direction().is_none());
        self.peek = None;
    }

    pub fn wake(&mut self) {
        self.loops.retain(|own| own.seen.is_some());
    }

    fn note(&mut self, new: Loop) {
        self.loops.retain(|own| own.seen.is_none_or(|seen| seen + LAPSE >= new.began));
        let old = self.loops.iter().position(|own| own.handle == new.handle);
        let began = old.map_or(new.began, |old| self.loops.swap_remove(old).began);
        self.wake();
        self.loops.push(Loop { began, ..new });
    }
}

impl Translator {
    pub fn note_poll(&mut self, &Polled { stack, object, blocks, threshold }: &Polled) {
        let Some(handle) = self.object(object) else { return };
        let call = match (self.objects.counter(handle).is_some(), blocks != 0) {
            (true, true) => Function::FiCntrWait,
            (true, false) => Function::FiCntrRead,
            (false, true) => Function::FiCqSread,
            (false, false) => Function::FiCqRead,
        };
        let is_judged =
            call == Function::FiCntrWait && self.doubt_about_counter(handle, threshold).is_none();
        let (began, threshold) = (self.window.time, is_judged.then_some(threshold));
        let seen = (blocks == 0).then_some(began);
        self.thread().polling.note(Loop { call, handle, site: stack, threshold, began, seen });
    }

    pub fn note_retry(&mut self, posting: &Posting) {
        let Some(handle) = self.object(posting.endpoint) else { return };
        let (call, site, began) = (function_of(posting), posting.stack, self.window.time);
        self.thread().polling.note(Loop {
            call,
            handle,
            site,
            threshold: None,
            began,
            seen: Some(began),
        });
    }

    pub fn note_peek(&mut self, posting: &Posting, args: &Arguments) {
        // Each turn may have a context of its own.
        let is_fixed =
            |(param, _): &&(Param, u64)| !matches!(param, Param::OpContext | Param::ContextIsFree);
        let (now, args) = (self.window.time, args.iter().filter(is_fixed).copied());
        match &mut self.thread().polling.peek {
            Some((_, same, times, seen)) if args.clone().eq(same.iter().copied()) => {
                (*times, *seen) = (times.saturating_add(1), now);
            }
            peek => *peek = Some((posting.stack, args.collect(), 1, now)),
        }
    }

    /// Notes what a peek has found, and says whether it has been taken back as a repeated miss.
    /// Only a peek that has found a message can make a later miss wrong.
    pub fn follow_peek(&mut self, operation: &Operation, entry: &Entry) -> bool {
        let Operation { number, endpoint, posting, entered, returned, .. } = *operation;
        let is_peek =
            posting.flags & abi::PEEK != 0 && function_of(&posting) == Function::FiTrecvmsg;
        let Some(endpoint) = self.objects.endpoint(endpoint).filter(|_| is_peek) else {
            return false;
        };
        if !is_miss(entry.error) || endpoint.misses.len() >= MAX_MISSES {
            endpoint.misses.clear();
        }
        if entry.marks & marks::ERROR == 0 && posting.flags & abi::CLAIM != 0 {
            endpoint.reservations.insert(posting.context, number);
        }
        is_miss(entry.error)
            && !endpoint.misses.insert([
                posting.address,
                posting.tag,
                posting.ignore,
                posting.flags,
            ])
            && entered
                .zip(returned)
                .is_some_and(|(call, its_return)| self.window.retract(call, its_return))
    }

    /// Tells the judge of the loops that were going on, and gives for how many milliseconds they all
    /// had been in vain.
    pub fn tell_of_waits(&mut self, stopped: Instant) -> u64 {
        let may_hold_back = self.objects.endpoints(|own| {
            own.expects_more || own.opened.resource_management == abi::RM_DISABLED
        });
        let progressed = self.progressed;
        let is_current = |seen: Instant| seen + LAPSE >= stopped && seen >= progressed;
        let mut threads = Vec::from_iter(self.threads.drain());
        threads.sort_by_key(|&(thread, _)| thread);
        let (mut since, mut peeks) = (self.progressed, Vec::new());
        for (thread, known) in threads {
            let loops = known.polling.loops.into_iter();
            for own in loops.filter(|own| own.seen.is_none_or(is_current)) {
                let Loop { call, handle, site, threshold, began, .. } = own;
                since = since.max(began);
                self.window.note(Note::Polls { thread, call, handle, threshold, site });
            }
            let peek = known.polling.peek.filter(|&(.., seen)| is_current(seen));
            let call = known.call.filter(|call| call.judged.is_some());
            peeks.extend(peek.map(|peek| (thread, call.is_some(), peek)));
        }
        // In a program that is making progress, the peek in hand may well find something.
        peeks.retain(|_| progressed + LAPSE < stopped);
        for (thread, is_in_call, (site, mut args, times, _)) in peeks {
            // It was caught in one peek of many, which would have missed like the others.
            self.window.thread = thread;
            let endpoint = args[0].1;
            if is_in_call {
                self.window.push(Step::Leave(Returned::new(-abi::EAGAIN)));
            }
            if !self.objects.is_followed(endpoint) {
                continue;
            }
            for number in self.contexts.take_peeks(endpoint) {
                self.window.complete(number, Completion::new(Code::FI_ENOMSG), false);
            }
            if times > 1 {
                args.push((Param::UntilFound, 0));
                let (function, operation) = (Function::FiTrecvmsg, Some(self.next_serial()));
                self.window.push(Step::Enter { site, function, args, operation });
            }
        }
        if !may_hold_back.is_empty() {
            self.omit(
                "whose fault the hang is",
                "an endpoint has FI_RM_DISABLED, or its last post has FI_MORE",
            );
        }
        stopped.saturating_duration_since(since).as_millis() as u64
    }
}
