//! The trace as it is written, and the facts that must change in step with it.

use super::calls::Returned;
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use tenure_judge::Record;
use tenure_model::{Call, Code};
use tenure_scenario::{Operand, Scenario, Site};

/// Large enough for a driver to take for any of its objects.
const GARBAGE_WORDS: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    NotBegun,
    Begun,
    Ended,
}

/// Shared under one lock, so that a call sees a variable exactly if the trace has assigned it.
pub(super) struct Journal {
    out: File,
    /// Each variable's address, once its call has returned.
    variables: Vec<Option<usize>>,
    /// The address of a zeroed block, which stands for any handle that no call has returned.
    garbage: usize,
    threads: HashMap<libc::pthread_t, u64>,
    next_driver_thread: u64,
    pub routines: Vec<Progress>,
}

impl Journal {
    pub fn new(scenario: &Scenario, out: File) -> Journal {
        Journal {
            out,
            variables: vec![None; scenario.variables.len()],
            garbage: vec![0_u64; GARBAGE_WORDS].leak().as_mut_ptr().expose_provenance(),
            threads: HashMap::new(),
            next_driver_thread: scenario.routines.len() as u64,
            routines: vec![Progress::NotBegun; scenario.routines.len()],
        }
    }

    /// One unbuffered write, so that a crash loses nothing that came before it.
    pub fn write(&mut self, record: Record) {
        let line = record.to_line() + "\n";
        self.out.write_all(line.as_bytes()).expect("the parent reads the trace");
    }

    /// Numbers the calling thread as the scenario's own.
    pub fn adopt_thread(&mut self, routine: usize) {
        self.threads.insert(this_thread(), routine as u64);
    }

    /// A thread that the driver starts later may get the calling thread's `pthread_t`.
    pub fn forget_thread(&mut self) {
        self.threads.remove(&this_thread());
    }

    /// The number of the calling thread.
    pub fn thread(&mut self) -> u64 {
        self.number(this_thread())
    }

    fn number(&mut self, thread: libc::pthread_t) -> u64 {
        *self.threads.entry(thread).or_insert_with(|| {
            self.next_driver_thread += 1;
            self.next_driver_thread - 1
        })
    }

    pub fn address_of(&self, variable: usize) -> Option<usize> {
        self.variables[variable]
    }

    /// Records a call's entry, and returns the call with the addresses to pass.
    pub fn enter(&mut self, scenario: &Scenario, thread: u64, site: &Site) -> Call<usize> {
        let address = |operand: &Operand| match *operand {
            Operand::Null => 0,
            Operand::Garbage => self.garbage,
            Operand::Variable(variable) => self.variables[variable].unwrap_or(self.garbage),
        };
        // A name stays exact when an address is reused, but only the judge can tell which object
        // a query has answered with.
        let name = |variable: usize| {
            let variable = &scenario.variables[variable];
            scenario.sites[variable.site].call.info().is_none().then(|| variable.name.clone())
        };
        let spelling = |operand: &Operand| match (*operand, address(operand)) {
            (Operand::Variable(variable), at) if at != 0 && at != self.garbage => {
                name(variable).or(spell(at))
            }
            (_, at) => spell(at),
        };
        let call = site.call.map(|_, operand| address(operand));
        self.write(Record::Call {
            thread,
            call: site.call.map(|_, operand| spelling(operand)),
            callback: site.callback.map(|routine| routine as u64),
            line: Some(site.line),
            name: site.result.and_then(name),
            event_name: site.event.and_then(name),
            callback_name: site.callback.map(|routine| scenario.routines[routine].name.clone()),
        });
        call
    }

    /// Records a call's return and assigns its variables, which a failure makes NULL.
    pub fn leave(&mut self, thread: u64, site: &Site, returned: Returned) {
        let Returned { code, handle, event, value, queue_thread } = returned;
        for (variable, address) in [(site.result, handle), (site.event, event)] {
            if let Some(variable) = variable {
                self.variables[variable] = Some(if code == 0 { address } else { 0 });
            }
        }
        let queue_thread = queue_thread.map(|thread| self.number(thread));
        let (code, handle, event) = (Code(code), spell(handle), spell(event));
        self.write(Record::Return { thread, code, handle, event, value, queue_thread });
    }
}

/// An address as a trace has it.
pub(super) fn spell(address: usize) -> Option<String> {
    (address != 0).then(|| format!("{address:#x}"))
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() }
}
