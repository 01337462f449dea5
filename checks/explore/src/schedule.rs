//! Writes a run of the model as the trace that a driver would have left.

use crate::{Deed, Witness};
use std::collections::HashMap;
use tenure_judge::{End, Header, Record};
use tenure_model::{Answer, Call, Code, Handle, Id, Param, Reply};
use tenure_model::{Semantics, Step, Thread};
use tenure_scenario::outcome::Ending;
use tenure_scenario::{Operand, Scenario, Site};

/// An address that no call returns.
const GARBAGE: &str = "0xbad";
/// The first number for the driver's threads, above any routine's.
const DRIVER_THREADS: u64 = 100_000;

/// The trace of a run that the explorer found. A run that stops short has no end record.
pub fn schedule(
    scenario: &Scenario,
    semantics: &Semantics,
    witness: &Witness,
) -> (Header, Vec<Record>) {
    let semantics = semantics.clone().with_readings(&witness.readings);
    let mut header = Header::new(semantics.version());
    header.profiles = semantics.profiles().to_vec();
    header.readings = semantics.readings().to_vec();

    let mut writer = Writer::new(scenario);
    let mut records = Vec::new();
    for done in &witness.moves() {
        records.extend(writer.record(&done.deed));
        if let Deed::Join(thread, _) | Deed::Await(thread, _) = done.deed {
            records.push(Record::Resume { thread: writer.number(thread) });
        }
    }
    records.extend(witness.blocked.iter().filter_map(|stuck| writer.record(&stuck.deed)));
    let how = match witness.outcome.ending {
        Ending::Clean | Ending::Leak(_) => Some(End::Finished),
        Ending::Deadlock(_) => Some(End::Timeout),
        Ending::Misuse(_) | Ending::ImplementationDefined => None,
    };
    records.extend(how.map(|how| Record::End { how, waited_ms: None, detail: None }));
    (header, records)
}

/// What a thread is inside.
enum Frame<'a> {
    Call(&'a Site),
    /// The callback with this routine, which is also its number in the trace.
    Callback(u64),
}

struct Writer<'a> {
    scenario: &'a Scenario,
    stacks: HashMap<Thread, Vec<Frame<'a>>>,
    driver_threads: HashMap<Thread, u64>,
    addresses: HashMap<Id, String>,
}

impl<'a> Writer<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        let (stacks, driver_threads, addresses) = Default::default();
        Writer { scenario, stacks, driver_threads, addresses }
    }

    /// Hidden steps have no record.
    fn record(&mut self, deed: &Deed) -> Option<Record> {
        Some(match *deed {
            Deed::Model(Step::Enter(thread, ref call)) => self.enter(thread, call)?,
            Deed::Model(Step::Return(thread, reply)) => self.leave(thread, reply)?,
            Deed::Model(Step::BeginCallback { thread, callback, handle, status }) => {
                let id = self.scenario.site_of(callback)?.callback? as u64;
                self.stacks.entry(thread).or_default().push(Frame::Callback(id));
                let handle = handle.and_then(|handle| self.address_of(handle));
                Record::Callback { thread: self.number(thread), id, handle, status }
            }
            Deed::Model(Step::Complete { thread, operation, ref completion }) => {
                let scenario = self.scenario;
                let number = |operation: &Id| Some(scenario.site_of(*operation)?.callback? as u64);
                let id = number(&operation)?;
                if !completion.more {
                    self.stacks.entry(thread).or_default().push(Frame::Callback(id));
                }
                let completion = completion.map(|&source| self.address_of(source), number);
                Record::Completion { thread: self.number(thread), id, completion }
            }
            Deed::Model(Step::EndCallback(thread)) => {
                let Frame::Callback(id) = self.stacks.get_mut(&thread)?.pop()? else { return None };
                Record::CallbackReturn { thread: self.number(thread), id }
            }
            Deed::Model(_) => return None,
            Deed::Spawn(thread, routine) => Record::Spawn {
                thread: self.number(thread),
                child: routine as u64,
                name: Some(self.scenario.routines[routine].name.clone()),
            },
            Deed::Join(thread, routine) => {
                Record::Join { thread: self.number(thread), child: routine as u64 }
            }
            Deed::Await(thread, routine) => {
                Record::Await { thread: self.number(thread), callback: routine as u64 }
            }
            Deed::Exit(thread) => Record::Exit { thread: self.number(thread) },
        })
    }

    fn enter(&mut self, thread: Thread, call: &Call) -> Option<Record> {
        let scenario = self.scenario;
        let site = scenario.site_of(call.id)?;
        self.stacks.entry(thread).or_default().push(Frame::Call(site));
        let name = |variable: usize| scenario.variables[variable].name.clone();

        // Both calls list their handles in the same order. Only the run's says what each held.
        let mut held = call.args().flat_map(|(_, value)| value.handles());
        let mut call = site.call.map(|_, operand| match (*operand, held.next()) {
            // A trace names only what a call makes, so a queried handle goes by its address.
            (Operand::Variable(variable), Some(&handle @ Handle::Of(_))) => scenario
                .kind_of(variable)
                .map_or_else(|| self.address_of(handle), |_| Some(name(variable))),
            (_, Some(Handle::Null)) => None,
            _ => Some(GARBAGE.to_owned()),
        });
        call.id = Id::nth(0);
        // An operation goes by the name of its handle.
        let named_callback =
            site.callback.filter(|&routine| scenario.operation_of(routine).is_none());
        Some(Record::Call {
            thread: self.number(thread),
            call,
            callback: site.callback.map(|routine| routine as u64),
            line: Some(site.line),
            name: site.result.filter(|&variable| scenario.kind_of(variable).is_some()).map(name),
            event_name: site.event.map(name),
            callback_name: named_callback.map(|routine| scenario.routines[routine].name.clone()),
        })
    }

    fn leave(&mut self, thread: Thread, Reply { code, answer }: Reply) -> Option<Record> {
        let Frame::Call(site) = self.stacks.get_mut(&thread)?.pop()? else { return None };
        let succeeded = code == Code::SUCCESS;
        let product = site.call.product().filter(|_| succeeded);
        let event = (succeeded && site.call.flag(Param::WantEvent)).then_some(site.call.id);

        let (mut handle, mut value, mut queue_thread) = (product.map(Handle::Of), None, None);
        match answer {
            Answer::Created { reuses: Some(old) } => {
                let address = self.address(old);
                self.addresses.extend(event.or(product).map(|new| (new, address)));
            }
            Answer::Handle(queried) => handle = Some(queried),
            Answer::Number(number) => value = Some(number),
            Answer::Thread(thread) => queue_thread = Some(self.number(thread)),
            _ => {}
        }
        Some(Record::Return {
            thread: self.number(thread),
            code,
            handle: handle.and_then(|handle| self.address_of(handle)),
            event: event.map(|event| self.address(event)),
            value,
            queue_thread,
        })
    }

    fn number(&mut self, thread: Thread) -> u64 {
        let fresh = DRIVER_THREADS + self.driver_threads.len() as u64;
        match thread {
            Thread::Numbered(number) => number,
            _ => *self.driver_threads.entry(thread).or_insert(fresh),
        }
    }

    fn address_of(&mut self, handle: Handle) -> Option<String> {
        match handle {
            Handle::Null => None,
            Handle::Garbage => Some(GARBAGE.to_owned()),
            Handle::Of(id) => Some(self.address(id)),
        }
    }

    fn address(&mut self, id: Id) -> String {
        let fresh = 0x1000 + 0x10 * self.addresses.len();
        self.addresses.entry(id).or_insert_with(|| format!("{fresh:#x}")).clone()
    }
}
