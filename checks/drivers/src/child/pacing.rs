//! Holds threads back: at random, so that races go both ways, or to follow a given order.

use crate::job::TURN_WAIT;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use tenure_judge::Turn;

/// A panic ends the process before any lock is released.
const UNPOISONED: &str = "no thread unwinds";

pub(super) struct Pacing {
    seed: u64,
    positions: HashMap<Turn, usize>,
    queue: Mutex<Queue>,
    moved: Condvar,
}

/// Progress through a forced order, by position in it.
#[derive(Default)]
struct Queue {
    /// The first turn that has been neither taken nor given up on.
    front: usize,
    waiting: BTreeSet<usize>,
}

impl Pacing {
    pub fn new(seed: u64, order: &[Turn]) -> Pacing {
        let positions = order.iter().copied().zip(0..).collect();
        Pacing { seed, positions, queue: Mutex::default(), moved: Condvar::new() }
    }

    /// Records a turn by calling `record`, when its time has come.
    pub fn take<T>(&self, turn: Turn, record: impl FnOnce() -> T) -> T {
        if let Some(delay) = delay(self.seed, turn) {
            std::thread::sleep(delay);
        }
        let Some(&position) = self.positions.get(&turn) else { return record() };
        let mut queue = self.queue.lock().expect(UNPOISONED);
        queue.waiting.insert(position);
        while queue.front < position {
            let front = queue.front;
            let waited =
                self.moved.wait_timeout_while(queue, TURN_WAIT, |queue| queue.front == front);
            let timeout;
            (queue, timeout) = waited.expect(UNPOISONED);
            if timeout.timed_out() {
                // This driver does things in another order, as it may. The earliest waiter goes on.
                queue.front = front.max(queue.waiting.first().copied().unwrap_or(position));
                self.moved.notify_all();
            }
        }
        queue.waiting.remove(&position);
        queue.front = queue.front.max(position + 1);
        self.moved.notify_all();
        record()
    }
}

/// It depends only on the seed and the turn, not on which thread comes first.
fn delay(seed: u64, turn: Turn) -> Option<Duration> {
    let place = match turn {
        Turn::Enter(site) => 2 * site,
        Turn::CallbackReturn(routine) => 2 * routine + 1,
        // A call that seems to last longer only hides what the driver did.
        Turn::Return(_) => return None,
    };
    let mut random =
        fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ place as u64);
    // From 16 microseconds to 4 ms: races are decided on all these scales.
    (seed != 0 && random.bool()).then(|| Duration::from_micros(1 << random.u32(4..=12)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_follow_the_seed() {
        let delays = |seed| (0..32).map(|site| delay(seed, Turn::Enter(site))).collect::<Vec<_>>();
        assert_eq!(delays(0), [None; 32]);
        assert_eq!(delays(1), delays(1));
        assert_ne!(delays(1), delays(2));
    }

    #[test]
    fn calls_wait_for_earlier_turns_but_not_for_ever() {
        let order = [Turn::Enter(1), Turn::Enter(0), Turn::CallbackReturn(9), Turn::Enter(2)];
        let (pacing, made) = (Pacing::new(0, &order), Mutex::new(Vec::new()));
        let make = |site| pacing.take(Turn::Enter(site), || made.lock().unwrap().push(site));
        std::thread::scope(|scope| {
            scope.spawn(|| [0, 2].map(make));
            std::thread::sleep(Duration::from_millis(10));
            make(1);
        });
        assert_eq!(*made.lock().unwrap(), [1, 0, 2]);
    }
}
