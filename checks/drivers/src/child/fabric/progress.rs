//! Whatever takes time: the polling thread, retries, blocking reads, and letting a call settle.

use super::objects::{Queue, or_give_up};
use super::operations::{Delivery, Operation};
use super::{Fabric, INVALID, Shared};
use std::ffi::c_int;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{park_timeout, sleep};
use std::time::Duration;
use tenure_model::Code;
use tenure_reference::RawHandle;

const SHORTEST_PAUSE: Duration = Duration::from_micros(200);
/// Long enough for the parent to see a driver with nothing to do as asleep.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// A blocking read holds the one lock, so it is made again and again with this timeout.
const BLOCKING_READ_MS: c_int = 1;

/// How many rounds without a completion show that a call has settled. They are counted, not
/// timed, so that a loaded machine does not cut them short.
const QUIET_ROUNDS: u32 = 8;
/// The same for a send that has not completed. It may be connecting, or waiting for its receive.
const QUIET_ROUNDS_OF_A_SEND: u32 = 60;

/// Pauses that grow with the time spent in them.
#[derive(Default)]
struct Pauses {
    total: Duration,
}

impl Pauses {
    fn next(&mut self) -> Duration {
        let pause = (self.total / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.total += pause;
        pause
    }
}

impl Shared {
    fn read(&mut self, queue: RawHandle, timeout: Option<c_int>) -> Result<Option<Delivery>, Code> {
        let queue = self.objects.queues.get(&queue).filter(|queue| queue.is_readable());
        let entry = queue.ok_or(INVALID)?.fid.read(timeout)?;
        self.events += u64::from(entry.is_some());
        Ok(entry.map(|entry| self.operations.interpret(&self.objects, &entry)))
    }

    fn polled_queues(&self) -> Vec<RawHandle> {
        // There is nothing to read yet, and a read would race with the scenario's set-up.
        if self.operations.is_empty() {
            return Vec::new();
        }
        let polled =
            self.objects.queues.iter().filter(|(_, queue)| queue.is_readable() && !queue.by_hand);
        polled.map(|(&handle, _)| handle).collect()
    }
}

impl Fabric {
    /// Reads every queue that the scenario does not read by hand, until the run is over.
    pub(super) fn poll(&self) {
        let (mut pauses, mut events) = (Pauses::default(), 0);
        while !self.shared().is_over {
            let queues = self.shared().polled_queues();
            queues.into_iter().for_each(|queue| self.poll_once(queue));
            let mut shared = self.shared();
            shared.rounds += 1;
            if std::mem::replace(&mut events, shared.events) != shared.events {
                pauses = Pauses::default();
                continue;
            }
            drop(shared);
            park_timeout(pauses.next());
        }
    }

    fn poll_once(&self, queue: RawHandle) {
        let mut shared = self.shared();
        // The scenario may have closed it, or its last endpoint, since the round began.
        if !shared.objects.queues.get(&queue).is_some_and(Queue::is_readable) {
            return;
        }
        let Some((complete, completion)) = or_give_up("poll a queue", shared.read(queue, None))
        else {
            return;
        };
        self.unrecorded.fetch_add(1, SeqCst);
        shared.is_delivering = true;
        drop(shared);
        complete(completion);
        self.shared().is_delivering = false;
    }

    /// Hands over at most one entry, on the calling thread.
    pub(super) fn read_by_hand(&self, queue: RawHandle, blocks: bool) -> Result<(), Code> {
        let mut pauses = Pauses::default();
        loop {
            let mut shared = self.shared();
            if let Some((complete, completion)) =
                shared.read(queue, blocks.then_some(BLOCKING_READ_MS))?
            {
                self.unrecorded.fetch_add(1, SeqCst);
                drop(shared);
                complete(completion);
                return Ok(());
            }
            if !blocks {
                return Err(-Code::FI_EAGAIN);
            }
            drop(shared);
            sleep(pauses.next());
        }
    }

    pub(super) fn post(&self, new: RawHandle, operation: Operation) -> Result<(), Code> {
        let mut shared = self.retry(
            |shared| operation.attempt(&shared.objects),
            |shared| shared.operations.may_stay_refused(&shared.objects, &operation),
        )?;
        shared.operations.add(new, operation);
        Ok(())
    }

    pub(super) fn cancel(&self, endpoint: RawHandle, operation: RawHandle) -> Result<(), Code> {
        let attempt =
            |shared: &Shared| shared.operations.cancel(&shared.objects, endpoint, operation);
        self.retry(attempt, |_| false).map(drop)
    }

    /// Tries again after `-FI_EAGAIN`. A connection may need progress at both ends first.
    fn retry(
        &self,
        attempt: impl Fn(&Shared) -> Result<(), Code>,
        may_stay_refused: impl Fn(&Shared) -> bool,
    ) -> Result<MutexGuard<'_, Shared>, Code> {
        let mut pauses = Pauses::default();
        loop {
            let shared = self.shared();
            let Err(code) = attempt(&shared) else { return Ok(shared) };
            // Well before the parent would take the silence for a hang.
            let is_overdue = pauses.total > self.patience / 4;
            if code != -Code::FI_EAGAIN || (is_overdue && may_stay_refused(&shared)) {
                return Err(code);
            }
            let queues = shared.objects.queues.values();
            queues.filter(|queue| queue.is_readable()).for_each(|queue| queue.fid.drive());
            drop(shared);
            sleep(pauses.next());
        }
    }

    /// Waits until the effects of a call have had time to show.
    pub(super) fn settle(&self, call: RawHandle) {
        let (mut quiet, mut events, mut rounds) = (0, 0, 0);
        loop {
            let shared = self.shared();
            // The poller may be held up in a block, perhaps by this very thread.
            let has_polled = std::mem::replace(&mut rounds, shared.rounds) != shared.rounds;
            quiet = match std::mem::replace(&mut events, shared.events) == shared.events {
                true => quiet + u32::from(has_polled || shared.is_delivering),
                false => 0,
            };
            let is_sending = shared.operations.is_under_way(&shared.objects, call);
            if quiet >= if is_sending { QUIET_ROUNDS_OF_A_SEND } else { QUIET_ROUNDS } {
                return;
            }
            if shared.is_delivering {
                shared
                    .polled_queues()
                    .iter()
                    .for_each(|handle| shared.objects.queues[handle].fid.drive());
            }
            drop(shared);
            self.wake_poller();
            sleep(SHORTEST_PAUSE);
        }
    }

    /// Keeps a completion that has been read from appearing in the trace after its queue's close.
    pub(super) fn await_records(&self) {
        while self.unrecorded.load(SeqCst) > 0 {
            sleep(SHORTEST_PAUSE);
        }
    }
}
