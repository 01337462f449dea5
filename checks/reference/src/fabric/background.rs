//! Two threads, each started by its first job.
//!
//! One is the provider's automatic progress. The other reads the queues that the application does
//! not. They are kept apart because the second runs the application's code, which may block.

use super::FabricReference;
use super::decisions::Decisions;
use super::endpoint::Endpoint;
use super::queue::Queue;
use crate::{Condvar, JoinHandle, Mutex, Primitives};
use std::collections::VecDeque;
use std::sync::Arc;

pub enum Job<P: Primitives> {
    Progress(Arc<Endpoint<P>>),
    Drain(Arc<Queue<P>>),
}

pub struct Background<P: Primitives> {
    work: P::Mutex<Work<P>>,
    /// One for each lane.
    has_work: [P::Condvar; 2],
    idle: P::Condvar,
}

struct Work<P: Primitives> {
    lanes: [Lane<P>; 2],
    /// The jobs that wait or are being done.
    unfinished: usize,
    is_stopping: bool,
}

struct Lane<P: Primitives> {
    jobs: VecDeque<Job<P>>,
    thread: Option<P::JoinHandle>,
}

impl<P: Primitives> Background<P> {
    pub fn new() -> Self {
        let lanes = [(); 2].map(|()| Lane { jobs: VecDeque::new(), thread: None });
        Background {
            work: Mutex::new(Work { lanes, unfinished: 0, is_stopping: false }),
            has_work: [(); 2].map(|()| Condvar::new()),
            idle: Condvar::new(),
        }
    }

    /// Waits for every job, and for those that they give rise to.
    pub fn stop(&self) {
        let mut work = self.idle.wait_while(self.work.lock(), |work| work.unfinished > 0);
        work.is_stopping = true;
        let threads = work.lanes.each_mut().map(|lane| lane.thread.take());
        drop(work);
        for (thread, has_work) in threads.into_iter().zip(&self.has_work) {
            if let Some(thread) = thread {
                has_work.notify_all();
                thread.join();
            }
        }
    }

    fn serve(&self, lane: usize, perform: impl Fn(Job<P>)) {
        let mut work = self.work.lock();
        loop {
            let is_idle =
                |work: &mut Work<P>| work.lanes[lane].jobs.is_empty() && !work.is_stopping;
            work = self.has_work[lane].wait_while(work, is_idle);
            let Some(job) = work.lanes[lane].jobs.pop_front() else { return };
            drop(work);
            perform(job);
            work = self.work.lock();
            work.unfinished -= 1;
            if work.unfinished == 0 {
                self.idle.notify_all();
            }
        }
    }
}

impl<P: Primitives, D: Decisions> FabricReference<P, D> {
    pub(super) fn schedule(self: &Arc<Self>, job: Job<P>) {
        let lane = usize::from(matches!(job, Job::Drain(_)));
        let mut work = self.background.work.lock();
        work.unfinished += 1;
        work.lanes[lane].jobs.push_back(job);
        work.lanes[lane].thread.get_or_insert_with(|| {
            let provider = self.clone();
            P::spawn(move || provider.background.serve(lane, |job| provider.perform(job)))
        });
        self.background.has_work[lane].notify_all();
    }

    fn perform(self: &Arc<Self>, job: Job<P>) {
        match job {
            Job::Progress(endpoint) => self.progress(&endpoint),
            Job::Drain(queue) => while self.poll(&queue).is_ok() {},
        }
    }
}
