//! Runs a scenario's routines, on threads of its own and on those that the driver calls back on.

use super::calls::Invocation;
use super::journal::{Journal, Progress, spell};
use super::library::Platform;
use super::pacing::Pacing;
use crate::job::Script;
use crate::kernels::Kernels;
use crate::layout::Layout;
use std::fs::File;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard};
use tenure_judge::{Record, Turn};
use tenure_model::{Function, Param};
use tenure_scenario::{Action, Scenario, Site};

/// A panic ends the process before any lock is released.
pub(super) const UNPOISONED: &str = "no thread unwinds";

pub(super) struct Runner {
    pub platform: Platform,
    pub bare: bool,
    pub scenario: Scenario,
    pub layout: Layout,
    pub kernels: Kernels,
    /// How often a long kernel spins.
    pub long_spins: usize,
    pacing: Pacing,
    journal: Mutex<Journal>,
    routine_ended: Condvar,
}

impl Runner {
    /// It is never dropped, because the driver may call back at any time.
    pub fn new(
        platform: Platform,
        bare: bool,
        script: Script,
        out: File,
    ) -> io::Result<&'static Runner> {
        let scenario = script.scenario().map_err(io::Error::other)?;
        let is_long_kernel = |site: &Site| {
            site.call.function == Function::EnqueueNDRangeKernel && site.call.flag(Param::Long)
        };
        let long_spins = if scenario.sites.iter().any(is_long_kernel) {
            super::calibration::long_spins(&platform)
                .ok_or_else(|| io::Error::other("the driver cannot run a kernel to time it"))?
        } else {
            0
        };
        Ok(Box::leak(Box::new(Runner {
            platform,
            bare,
            layout: Layout::of(&scenario),
            kernels: Kernels::of(&scenario).map_err(io::Error::other)?,
            long_spins,
            pacing: Pacing::new(script.seed, &script.order),
            journal: Mutex::new(Journal::new(&scenario, out)),
            routine_ended: Condvar::new(),
            scenario,
        })))
    }

    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().expect(UNPOISONED)
    }

    /// Runs `main` or a `thread` block on the calling thread.
    pub fn run_thread(&'static self, routine: usize) {
        let thread = routine as u64;
        self.journal().adopt_thread(routine);
        self.run_body(thread, routine);
        self.journal().forget_thread();
        self.end(routine, Record::Exit { thread });
    }

    pub fn run_callback(&'static self, routine: usize, handle: usize, status: Option<i32>) {
        let id = routine as u64;
        let mut journal = self.journal();
        let thread = journal.thread();
        journal.write(Record::Callback { thread, id, handle: spell(handle), status });
        if journal.routines[routine] != Progress::NotBegun {
            // Running the body again would turn the driver's fault into the application's.
            return journal.write(Record::CallbackReturn { thread, id });
        }
        journal.routines[routine] = Progress::Begun;
        drop(journal);

        self.run_body(thread, routine);
        let end = || self.end(routine, Record::CallbackReturn { thread, id });
        self.pacing.take(Turn::CallbackReturn(routine), end);
    }

    fn run_body(&'static self, thread: u64, routine: usize) {
        for statement in &self.scenario.routines[routine].body {
            match statement.action {
                Action::Call(site) => self.call(thread, site),
                Action::Spawn(child) => {
                    let name = Some(self.scenario.routines[child].name.clone());
                    self.journal().write(Record::Spawn { thread, child: child as u64, name });
                    std::thread::spawn(move || self.run_thread(child));
                }
                Action::Join(child) => {
                    self.wait(thread, child, Record::Join { thread, child: child as u64 });
                }
                Action::Await(callback) => {
                    self.wait(
                        thread,
                        callback,
                        Record::Await { thread, callback: callback as u64 },
                    );
                }
            }
        }
    }

    fn call(&'static self, thread: u64, index: usize) {
        let site = &self.scenario.sites[index];
        let enter = || self.journal().enter(&self.scenario, thread, site);
        let call = self.pacing.take(Turn::Enter(index), enter);
        let returned = Invocation { runner: self, site: index, call }.perform();
        self.pacing.take(Turn::Return(index), || self.journal().leave(thread, site, returned));
    }

    fn wait(&self, thread: u64, routine: usize, announcement: Record) {
        let mut journal = self.journal();
        journal.write(announcement);
        let is_pending = |journal: &mut Journal| journal.routines[routine] != Progress::Ended;
        let mut journal = self.routine_ended.wait_while(journal, is_pending).expect(UNPOISONED);
        journal.write(Record::Resume { thread });
    }

    fn end(&self, routine: usize, record: Record) {
        let mut journal = self.journal();
        journal.write(record);
        journal.routines[routine] = Progress::Ended;
        self.routine_ended.notify_all();
    }
}
