//! The trace as it is written, and the facts that must change in step with it.

use crate::Recorder;
use std::collections::HashMap;
use std::sync::Arc;
use tenure_judge::Record;
use tenure_model::{Call, Code, Completion, Id};
use tenure_reference::{RawHandle, Returned, ThreadId};
use tenure_scenario::{Operand, Scenario, Site};

/// Shared under one lock, so that a call sees a variable exactly if the trace has assigned it.
pub(crate) struct Journal {
    recorder: Arc<dyn Recorder>,
    /// Each variable's value, once its call has returned.
    pub variables: Vec<Option<RawHandle>>,
    garbage: RawHandle,
    /// The trace's number for each thread. The scenario's own have that of their routine.
    pub threads: HashMap<ThreadId, u64>,
    next_driver_thread: u64,
    /// For each routine, whether it has been called back.
    pub called_back: Vec<bool>,
}

impl Journal {
    pub fn new(scenario: &Scenario, garbage: RawHandle, recorder: Arc<dyn Recorder>) -> Journal {
        Journal {
            recorder,
            variables: vec![None; scenario.variables.len()],
            garbage,
            threads: HashMap::new(),
            next_driver_thread: scenario.routines.len() as u64,
            called_back: vec![false; scenario.routines.len()],
        }
    }

    pub fn write(&mut self, record: Record) {
        self.recorder.write(record);
    }

    pub fn number(&mut self, thread: ThreadId) -> u64 {
        *self.threads.entry(thread).or_insert_with(|| {
            self.next_driver_thread += 1;
            self.next_driver_thread - 1
        })
    }

    /// Records a call's entry, and returns the call with the handles to pass.
    pub fn enter(&mut self, scenario: &Scenario, thread: u64, site: &Site) -> Call<RawHandle> {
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
                name(variable).or_else(|| spell(at))
            }
            (_, at) => spell(at),
        };
        let call = site.call.map(|_, operand| address(operand));
        // An operation goes by the name of its handle.
        let named_callback =
            site.callback.filter(|&routine| scenario.operation_of(routine).is_none());
        self.write(Record::Call {
            thread,
            call: site.call.map(|_, operand| spelling(operand)),
            callback: site.callback.map(|routine| routine as u64),
            line: Some(site.line),
            name: site.result.and_then(name),
            event_name: site.event.and_then(name),
            callback_name: named_callback.map(|routine| scenario.routines[routine].name.clone()),
        });
        call
    }

    /// Records a call's return and assigns its variables, which a failure makes NULL.
    pub fn leave(&mut self, thread: u64, site: &Site, returned: Returned) {
        let Returned { code, handle, event, value, queue_thread, .. } = returned;
        for (variable, address) in [(site.result, handle), (site.event, event)] {
            if let Some(variable) = variable {
                self.variables[variable] = Some(if code == Code::SUCCESS { address } else { 0 });
            }
        }
        let queue_thread = queue_thread.map(|thread| self.number(thread));
        let (handle, event) = (spell(handle), spell(event));
        self.write(Record::Return { thread, code, handle, event, value, queue_thread });
    }
}

/// A completion as a trace has it, where an operation has the number of its routine.
pub(crate) fn recorded(
    scenario: &Scenario,
    completion: &Completion<RawHandle, Id>,
) -> Completion<Option<String>, u64> {
    completion.map(|&source| spell(source), |&sent| Some(scenario.site_of(sent)?.callback? as u64))
}

/// A handle as a trace has it.
fn spell(handle: RawHandle) -> Option<String> {
    (handle != 0).then(|| format!("{handle:#x}"))
}
