//! Puts the entries of all processes into one order, by their tickets.
//!
//! An entry is written after its ticket is drawn. So if one entry comes before another by any
//! chain of cause and effect, it was in its ring before the other had a ticket.

use super::Departure;
use super::launcher::Placement;
use crate::calls::Lost;
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use tenure_layer::fabric::abi;
use tenure_layer::fabric::wire::{Any, POLL_INTERVAL, Posting, marks};
use tenure_layer::ring::Ring;
use tenure_layer::wire::Body;
use tenure_model::Code;

/// How long a post is held back in case it is refused, and an error in case a peer's death, which
/// shows only afterwards, has caused it.
const HOLD: Duration = Duration::from_millis(150);

/// Some providers linger in a close.
const HOLD_CLOSE: Duration = Duration::from_secs(5);

pub(crate) enum Event {
    Joined {
        placement: Placement,
        command: String,
    },
    /// With the name that ends the entry, if any.
    Hook(Any, Box<[u8]>),
    /// A post has returned `-FI_EAGAIN`, and left no other event.
    Retried(Posting),
    Test(String),
    ThreadExit,
    Checkpoint(Checkpoint),
    Left(Box<Departure>),
}

/// A thread that waits to hear whether it is to stop.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint {
    /// The kernel's number for it.
    pub thread: u32,
    pub slot: u64,
}

pub(crate) struct Item {
    ticket: u64,
    /// When it was read.
    pub time: Instant,
    /// The judge's number for the thread, which also tells the process.
    pub thread: u64,
    pub event: Event,
}

pub(crate) struct Intake {
    items: VecDeque<Item>,
    /// The next ticket, and the time, just before the rings were last read.
    pub ticket: u64,
    pub now: Instant,
}

impl Intake {
    pub fn new() -> Intake {
        Intake { items: VecDeque::new(), ticket: 0, now: Instant::now() }
    }

    /// The items whose tickets are below the horizon, in order. With `is_urgent` none is held back.
    pub fn take(&mut self, horizon: u64, is_urgent: bool) -> impl Iterator<Item = Item> + use<> {
        let items = self.items.make_contiguous();
        items.sort_by_key(|item| item.ticket);
        let is_held =
            |item: &Item| !is_urgent && is_failure(&item.event) && item.time + HOLD > self.now;
        let count = items.iter().take_while(|item| item.ticket < horizon && !is_held(item)).count();
        let rest = self.items.split_off(count);
        std::mem::replace(&mut self.items, rest).into_iter()
    }
}

pub(super) fn is_failure(event: &Event) -> bool {
    match event {
        Event::Hook(Any::Entry(entry), _) => {
            entry.marks & marks::ERROR != 0 && !is_miss(entry.error)
        }
        _ => false,
    }
}

/// Whether an entry's error says that a peek has found nothing.
pub(super) fn is_miss(error: u64) -> bool {
    (error as i32).saturating_abs() == Code::FI_ENOMSG.0
}

/// Whether an event is more than a turn of a loop that waits.
pub(super) fn is_progress(event: &Any) -> bool {
    match event {
        Any::Polled(_) | Any::Returned(_) => false,
        Any::Posting(posting) => posting.flags & abi::PEEK == 0,
        Any::Entry(entry) => !is_miss(entry.error),
        _ => true,
    }
}

/// One process's side of the intake.
#[derive(Default)]
pub(crate) struct Feeder {
    pub has_joined: bool,
    /// All its entries with lower tickets that could have caused another have been read.
    horizon: u64,
    /// The horizon moves to this ticket once the ring has been read so far.
    goal: Option<(u64, u64)>,
    latest: u64,
    /// Posts and closes that have not returned.
    held: Vec<Item>,
    /// For each thread that retries a post, when that was last passed on.
    retries: Vec<(u64, Instant)>,
}

impl Feeder {
    pub fn before_reading(&mut self, ring: &Ring, intake: &Intake) {
        self.goal.get_or_insert_with(|| (intake.ticket, ring.claimed()));
    }

    pub fn after_reading(&mut self, ring: &Ring, intake: &mut Intake) {
        if let Some((ticket, _)) = self.goal.take_if(|&mut (_, end)| ring.freed() >= end) {
            self.horizon = ticket;
        }
        let is_due = |call: &mut Item| {
            let is_close = matches!(call.event, Event::Hook(Any::Closing(_), _));
            call.time + if is_close { HOLD_CLOSE } else { HOLD } < intake.now
        };
        intake.items.extend(self.held.extract_if(.., is_due));
    }

    pub fn horizon(&self) -> u64 {
        self.held.iter().map(|post| post.ticket).fold(self.horizon, u64::min)
    }

    /// Adds an event that has no ticket of its own, after all that has been read of this process.
    pub fn push(&mut self, thread: u64, event: Event, intake: &mut Intake) {
        let is_last = matches!(event, Event::Left(_));
        intake.items.extend(self.held.extract_if(.., |post| is_last || post.thread == thread));
        intake.items.push_back(Item { ticket: self.latest, time: intake.now, thread, event });
    }

    /// Takes an entry of the hook's, and says whether it is progress. `joining` introduces the process.
    #[inline]
    pub fn take(
        &mut self,
        thread: u64,
        row: u16,
        mut body: Body,
        intake: &mut Intake,
        joining: impl FnOnce() -> Vec<Event>,
    ) -> Result<bool, Lost> {
        let (ticket, time) = (body.word().ok_or(Lost::Malformed)?, intake.now);
        let any = Any::read(row, &mut body).ok_or(Lost::Malformed)?;
        let previous = self.latest;
        self.latest = previous.max(ticket);
        if !std::mem::replace(&mut self.has_joined, true) {
            joining().into_iter().for_each(|event| self.push(thread, event, intake));
        }
        let words = body.list().and_then(Result::ok).unwrap_or_default();
        let name = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let item = Item { ticket, time, thread, event: Event::Hook(any, name) };
        let Any::Returned(returned) = any else {
            let is_post = matches!(any, Any::Posting(_));
            if is_post || matches!(any, Any::Closing(_)) {
                self.held.push(item)
            } else {
                intake.items.push_back(item)
            }
            return Ok(!is_post && is_progress(&any));
        };

        let held = self.held.iter().position(|post| post.thread == thread);
        let call = held.map(|index| self.held.swap_remove(index));
        let posting = match call {
            Some(Item { event: Event::Hook(Any::Posting(posting), _), .. }) => Some(posting),
            _ => None,
        };
        match posting {
            Some(posting) if returned.code as i32 == -abi::EAGAIN => {
                let interval = Duration::from_millis(POLL_INTERVAL);
                self.retries.retain(|&(_, passed)| passed + interval > time);
                if self.retries.iter().all(|&(other, _)| other != thread) {
                    self.retries.push((thread, time));
                    intake.items.push_back(Item { event: Event::Retried(posting), ..item });
                }
                Ok(false)
            }
            _ => {
                // A close that nothing of its own process overlaps may as well end at once. That
                // spares the judge every order of the closes with which ranks finish together.
                let is_alone = posting.is_none()
                    && call.as_ref().is_some_and(|close| close.ticket == previous);
                let item = if is_alone { Item { ticket: previous, ..item } } else { item };
                intake.items.extend(call.into_iter().chain([item]));
                Ok(posting.is_some_and(|posting| is_progress(&Any::Posting(posting))))
            }
        }
    }
}
