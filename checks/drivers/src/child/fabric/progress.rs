//! Whatever takes time: the polling threads, retries, blocking calls, and letting a call settle.

use super::objects::Reader;
use super::operations::{Delivery, Stage};
use super::orders::{Answer, Manner, Order, Post};
use super::{Fabric, INVALID, Shared, or_give_up};
use std::thread::{park_timeout, sleep};
use std::time::Duration;
use tenure_model::Code;
use tenure_reference::RawHandle;

const SHORTEST_PAUSE: Duration = Duration::from_micros(200);
/// Long enough for the parent to see a driver with nothing to do as asleep.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// The least that a read is expected to move of a long message.
const BYTES_PER_READ: usize = 8 << 10;

/// How often a poller reads in a row as a call begins, so that the two meet inside the provider.
const RACING_READS: u32 = 100;

/// How many rounds without a completion show that a call has settled. They are counted, not
/// timed, so that a loaded machine does not cut them short.
const QUIET_ROUNDS: u32 = 8;
/// The same for a send that has not completed. It may be connecting, or waiting for its receive.
const QUIET_ROUNDS_OF_A_SEND: u32 = 60;

/// Pauses that grow with the time spent in them.
#[derive(Default)]
struct Pauses {
    /// How many are left out first.
    skipped: usize,
    total: Duration,
}

impl Pauses {
    /// A long message moves only while queues are read, and shows nothing until it has arrived.
    fn for_moving(bytes: usize) -> Pauses {
        Pauses { skipped: bytes / BYTES_PER_READ, total: Duration::ZERO }
    }

    fn next(&mut self) -> Duration {
        if let Some(left) = self.skipped.checked_sub(1) {
            self.skipped = left;
            return Duration::ZERO;
        }
        let pause = (self.total / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.total += pause;
        pause
    }
}

/// What the thread that polls a rank's queues is doing.
#[derive(Clone, Copy, Default)]
pub struct Poller {
    /// How often it has been round its queues.
    rounds: u64,
    /// Whether it is handing over a completion.
    is_delivering: bool,
}

impl Shared {
    fn polled_queues(&self, home: usize) -> Vec<Reader> {
        // Before the first post there is nothing to read, and a read would race with the set-up.
        let queues = self.objects.queues.values().filter(|_| self.has_posted);
        let polled = queues.filter(|queue| queue.is_readable() && !queue.by_hand);
        polled.map(|queue| queue.reader.clone()).filter(|reader| reader.home == home).collect()
    }
}

fn drive(readers: Vec<Reader>) {
    readers.iter().for_each(|reader| _ = reader.obey(Order::Drive(reader.queue)));
}

impl Fabric {
    /// Reads each of a rank's queues that the scenario does not read by hand, until the run is over.
    pub(super) fn poll(&self, home: usize) {
        let (mut pauses, mut events, mut calls) = (Pauses::default(), 0, 0);
        loop {
            let shared = self.shared();
            if shared.is_over {
                return;
            }
            let queues = shared.polled_queues(home);
            let is_racing = std::mem::replace(&mut calls, shared.calls) != shared.calls;
            drop(shared);
            let reads = if is_racing { RACING_READS } else { 1 };
            queues.iter().for_each(|reader| self.poll_once(reader, reads));
            let mut shared = self.shared();
            shared.pollers[home].rounds += 1;
            if std::mem::replace(&mut events, shared.events) != shared.events {
                pauses = Pauses::for_moving(shared.longest_send);
                continue;
            }
            drop(shared);
            park_timeout(pauses.next());
        }
    }

    fn poll_once(&self, reader: &Reader, reads: u32) {
        // The scenario may have closed its last endpoint since the round began.
        let read = self.read(reader, Manner::Polling(reads)).unwrap_or(Ok(None));
        if let Some((complete, completion)) = or_give_up("poll a queue", read) {
            self.shared().pollers[reader.home].is_delivering = true;
            complete(completion);
            self.shared().pollers[reader.home].is_delivering = false;
        }
    }

    /// None if the queue may not be read. The caller must hand over what it gets.
    fn read(&self, reader: &Reader, manner: Manner) -> Option<Result<Option<Delivery>, Code>> {
        let interpret = |answer: Answer| {
            let (entry, shared) = (answer.entry()?, &mut *self.shared());
            let delivery = shared.operations.interpret(&shared.objects, reader.queue, &entry)?;
            shared.events += 1;
            Some(delivery)
        };
        self.reads.begin(reader);
        let answer = reader.obey(Order::Read { queue: reader.queue, manner });
        let read = answer.map(|answer| answer.map(interpret));
        if !matches!(read, Some(Ok(Some(_)))) {
            self.reads.end();
        }
        read
    }

    /// Makes short calls that stand for one long wait, until one of them gives a result.
    fn block<T>(&self, mut attempt: impl FnMut() -> Option<T>) -> T {
        let (mut pauses, mut events) = (Pauses::default(), 0);
        loop {
            if let Some(result) = attempt() {
                return result;
            }
            let shared = self.shared();
            if std::mem::replace(&mut events, shared.events) != shared.events {
                pauses = Pauses::for_moving(shared.longest_send);
            }
            drop(shared);
            sleep(pauses.next());
        }
    }

    /// Hands over at most one entry, on the calling thread.
    pub(super) fn read_by_hand(&self, queue: RawHandle, blocks: bool) -> Result<(), Code> {
        let reader = {
            let objects = &self.shared().objects;
            objects.queues.get(&objects.as_queue(queue)).ok_or(INVALID)?.reader.clone()
        };
        let read = |manner| match self.read(&reader, manner) {
            // A bare endpoint's queue is unreadable only while its understudy is enabled.
            None if reader.queue != queue => None,
            read => read.unwrap_or(Err(INVALID)).transpose(),
        };
        let (complete, completion) = match blocks {
            true => self.block(|| read(Manner::Blocking)),
            false => read(Manner::Polling(1)).unwrap_or(Err(-Code::FI_EAGAIN)),
        }?;
        complete(completion);
        Ok(())
    }

    pub(super) fn count(&self, counter: RawHandle) -> Result<u64, Code> {
        let counter = self.shared().objects.as_counter(counter);
        self.tell(counter, Order::Count(counter)).map(Answer::number)
    }

    pub(super) fn await_count(&self, counter: RawHandle, threshold: u64) -> Result<(), Code> {
        let counter = self.shared().objects.as_counter(counter);
        let wait = || self.tell(counter, Order::Wait { counter, threshold }).map(drop);
        self.block(|| Some(wait()).filter(|&waited| waited != Err(-Code::FI_ETIMEDOUT)))
    }

    pub(super) fn post(&self, post: Post) -> Result<(), Code> {
        let result = self.retry(post.endpoint, Order::Post(post), |shared| {
            shared.operations.may_stay_refused(&shared.objects, post.operation)
        });
        let mut shared = self.shared();
        result.inspect_err(|_| shared.operations.withdraw(&post))?;
        shared.has_posted = true;
        shared.longest_send = shared.longest_send.max(post.message.map_or(0, |_| post.length));
        Ok(())
    }

    /// Posts a peek again after each miss, until its completion is in the trace.
    pub(super) fn repeat_until_found(&self, peek: Post) -> Result<(), Code> {
        self.block(|| {
            self.wake_pollers();
            let mut shared = self.shared();
            match shared.operations.stage(peek.operation) {
                Some(Stage::Missed) => {
                    shared.operations.set_stage(peek.operation, Stage::Pending);
                    drop(shared);
                    self.post(peek).err().map(Err)
                }
                Some(Stage::Pending) if shared.objects.is_enabled(peek.endpoint) => None,
                Some(Stage::Pending) => Some(Err(INVALID)),
                _ => Some(Ok(())),
            }
        })?;
        self.await_records(peek.endpoint)
    }

    pub(super) fn cancel(&self, endpoint: RawHandle, operation: RawHandle) -> Result<(), Code> {
        let shared = self.shared();
        shared.objects.endpoints.get(&endpoint).ok_or(INVALID)?;
        // A post that failed has left no context to name.
        shared.operations.stage(operation).ok_or(-Code::FI_ENOENT)?;
        drop(shared);
        self.retry(endpoint, Order::Cancel { endpoint, operation }, |_| false)
    }

    /// Tries again after `-FI_EAGAIN`. A connection may need progress at both ends first.
    fn retry(
        &self,
        endpoint: RawHandle,
        order: Order,
        may_stay_refused: impl Fn(&Shared) -> bool,
    ) -> Result<(), Code> {
        let mut pauses = Pauses::default();
        loop {
            let Err(code) = self.tell(endpoint, order.clone()) else { return Ok(()) };
            let shared = self.shared();
            // Well before the parent would take the silence for a hang.
            let is_overdue = pauses.total > self.patience / 4;
            if code != -Code::FI_EAGAIN || (is_overdue && may_stay_refused(&shared)) {
                return Err(code);
            }
            let queues = shared.objects.queues.values().map(|queue| queue.reader.clone()).collect();
            drop(shared);
            drive(queues);
            sleep(pauses.next());
        }
    }

    /// Waits until the effects of a call have had time to show.
    pub(super) fn settle(&self, call: RawHandle) {
        let (mut quiet, mut events) = (0, 0);
        let mut earlier = vec![Poller::default(); self.pollers.len()];
        loop {
            let shared = self.shared();
            // A poller may be held up in a block, perhaps by this very thread.
            let has_polled =
                |(now, then): (&Poller, &Poller)| now.rounds != then.rounds || now.is_delivering;
            if shared.pollers.iter().zip(&earlier).all(has_polled) {
                earlier.clone_from(&shared.pollers);
                quiet += 1;
            }
            if std::mem::replace(&mut events, shared.events) != shared.events {
                quiet = 0;
            }
            let is_sending = shared.operations.is_under_way(&shared.objects, call);
            if quiet >= if is_sending { QUIET_ROUNDS_OF_A_SEND } else { QUIET_ROUNDS } {
                return;
            }
            let held_up = (0..earlier.len()).filter(|&home| shared.pollers[home].is_delivering);
            let unpolled = held_up.flat_map(|home| shared.polled_queues(home)).collect();
            drop(shared);
            drive(unpolled);
            self.wake_pollers();
            sleep(SHORTEST_PAUSE);
        }
    }
}
