//! Makes one call of a scenario on the driver, by evaluating its lowered arguments.

use super::callbacks::{trampoline, user_data};
use super::library::Pointer;
use super::loader;
use super::vendor::Vendor;
use std::cell::Cell;
use std::ptr::{from_ref, with_exposed_provenance_mut};
use std::time::Duration;
use tenure_model::c::Returns;
use tenure_model::{Call, Class, Code, Function, Group, Kind, Operation, Param};
use tenure_reference::{Callback, RawHandle, Returned, ThreadId};
use tenure_scenario::Operand;
use tenure_staging::{Expr, Field, Lowered, Output};

/// Starts out in `errcode_ret`, so that a driver which never writes there does not seem to succeed.
const UNWRITTEN: i32 = i32::MIN;
/// Slow enough for a polling thread to count as idle.
const SLOWEST_POLL: Duration = Duration::from_millis(10);

const WORD: usize = size_of::<usize>();
/// No function that a scenario can call has more arguments.
const MOST_ARGUMENTS: usize = 14;

/// A site's call, with its variables replaced by their values.
pub(super) struct Invocation<'a> {
    pub vendor: &'a Vendor,
    pub site: usize,
    pub call: Call<usize>,
    pub notify: Option<Callback>,
    pub address: &'a dyn Fn(Operand) -> usize,
}

/// The memory that a call's arguments point to.
#[derive(Default)]
struct Memory {
    inputs: Vec<Vec<usize>>,
    /// The address of a native kernel's block.
    block: usize,
    code: Cell<i32>,
    event: Cell<usize>,
    handle: Cell<usize>,
    number: Cell<i32>,
    thread: Cell<usize>,
}

impl Memory {
    /// The address of these words, which stay until the call is over.
    fn keep(&mut self, mut words: Vec<usize>) -> usize {
        let address = words.as_mut_ptr().expose_provenance();
        self.inputs.push(words);
        address
    }

    fn keep_bytes(&mut self, mut bytes: Vec<u8>) -> usize {
        bytes.resize(bytes.len().next_multiple_of(WORD), 0);
        self.keep(bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect())
    }

    fn keep_text(&mut self, text: &str) -> usize {
        self.keep_bytes(text.bytes().chain([0]).collect())
    }
}

impl Invocation<'_> {
    pub fn perform(&self) -> Returned {
        let Vendor { bare, staged, scenario, .. } = self.vendor;
        if self.call.function.group() == Group::Host {
            return self.without_driver();
        }
        if let Some(code) = loader::answer(&self.call).filter(|_| !bare) {
            return Returned::code(code);
        }
        if let Operation::Discover(kind) = self.call.function.operation() {
            return self.discover(kind);
        }
        let lowered = staged.lower(scenario, self.site, &|operand| (self.address)(operand) == 0);
        let mut pause = Duration::from_micros(20);
        loop {
            let returned = self.call_once(&lowered);
            // Statuses count down.
            match returned.value.zip(self.call.number(Param::Until)) {
                Some((status, until)) if status > until => std::thread::sleep(pause),
                _ => return returned,
            }
            pause = SLOWEST_POLL.min(2 * pause);
        }
    }

    /// No outcome depends on what memory holds, so the host leaves it alone and never frees it.
    /// The trace has the calls all the same, and the judge holds the scenario to them.
    fn without_driver(&self) -> Returned {
        const PAGE: usize = 4096;
        if self.call.function != Function::Malloc {
            return Returned::SUCCESS;
        }
        let block = vec![0_u8; self.vendor.staged.allocation_size() + PAGE].leak();
        Returned::handle(block.as_mut_ptr().expose_provenance().next_multiple_of(PAGE) as RawHandle)
    }

    /// A scenario asks for the platform under test, or for one of its devices by number.
    fn discover(&self, kind: Kind) -> Returned {
        let platform = &self.vendor.platform;
        let index = self.call.number(Param::Index).unwrap_or(0) as usize;
        let nth = |all: Vec<Pointer>| all.get(index).copied().ok_or(Code::DEVICE_NOT_FOUND);
        let found = match kind {
            Kind::Platform => Ok(platform.handle),
            _ => platform.devices().map_err(Code).and_then(nth),
        };
        let mut returned = Returned::code(found.err().unwrap_or(Code::SUCCESS));
        returned.handle = found.map_or(0, |handle| handle.expose_provenance() as RawHandle);
        returned
    }

    fn call_once(&self, lowered: &Lowered) -> Returned {
        let function = self.call.function;
        let mut memory = Memory { code: Cell::new(UNWRITTEN), ..Memory::default() };
        let block = self.evaluate_all(&lowered.block, &mut memory);
        memory.block = memory.keep(block);
        let result = self.call_with(&self.evaluate_all(&lowered.args, &mut memory));

        let code = match (function.returns(), lowered.code_if_null) {
            (Returns::Code, _) => Code(result as i32),
            (_, Some(code)) if result == 0 => code,
            (Returns::Nothing, _) | (_, Some(_)) => Code::SUCCESS,
            _ => Code(memory.code.get()),
        };
        let mut returned = Returned::code(code).with_event(memory.event.get() as RawHandle);
        // Only a returned handle has to be NULL after a failure.
        returned.handle = match function.returns() {
            Returns::Pointer => result as RawHandle,
            _ if code == Code::SUCCESS => memory.handle.get() as RawHandle,
            _ => 0,
        };
        if code == Code::SUCCESS {
            let has_number = lowered.args.contains(&Expr::Out(Output::Number));
            returned.value = has_number.then(|| memory.number.get());
            returned.queue_thread = Some(memory.thread.get() as ThreadId).filter(|&id| id != 0);
            self.adopt(memory.event.get());
            let class = function.makes().map(Kind::class);
            if !matches!(class, None | Some(Class::Svm | Class::Mapping)) {
                self.adopt(returned.handle as usize);
            }
        }
        returned
    }

    fn call_with(&self, args: &[usize]) -> usize {
        #[rustfmt::skip]
        type Entry = unsafe extern "C" fn(
            usize, usize, usize, usize, usize, usize, usize,
            usize, usize, usize, usize, usize, usize, usize,
        ) -> usize;
        let mut words = [0; MOST_ARGUMENTS];
        words[..args.len()].copy_from_slice(args);
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = words;
        let platform = &self.vendor.platform;
        let object = loader::dispatching_object(&self.call, platform);
        let chaos = self.call.function.slot().and_then(|slot| self.vendor.chaos.get(slot));
        // SAFETY: a scenario runs only if the driver's version has its functions. Every argument
        // and result is an integer or a pointer, which 64-bit Linux passes as one word, and its
        // calling conventions let a caller pass more than are taken. The handles are the
        // scenario's to get right, and what the other pointers lead to outlives the call.
        unsafe {
            let entry = match chaos {
                Some(&wrapper @ 1..) => with_exposed_provenance_mut(wrapper),
                _ => platform.dispatch.entry(object, self.call.function),
            };
            std::mem::transmute::<Pointer, Entry>(entry)(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
        }
    }

    /// Notes the dispatch table of what the call has made. Without one, the scenario cannot go on.
    fn adopt(&self, object: usize) {
        let dispatch = &self.vendor.platform.dispatch;
        // SAFETY: the call has succeeded, so what it has made is alive.
        if let Err(flaw) = unsafe { dispatch.adopt(with_exposed_provenance_mut(object)) } {
            super::give_up(&format!("the object that {} made {flaw}", self.call.function));
        }
    }

    fn evaluate_all(&self, all: &[Expr], memory: &mut Memory) -> Vec<usize> {
        all.iter().map(|expr| self.evaluate(expr, memory)).collect()
    }

    fn evaluate(&self, expr: &Expr, memory: &mut Memory) -> usize {
        let platform = &self.vendor.platform;
        match *expr {
            Expr::Null => 0,
            Expr::Number(value) | Expr::Named(_, value) => value as usize,
            Expr::Handle(operand, _) => (self.address)(operand),
            Expr::Within(start, offset) => (self.address)(start).wrapping_add(offset),
            Expr::Platform => platform.handle.expose_provenance(),
            Expr::FirstDevice => platform.first_device.expose_provenance(),
            Expr::Array(_, ref items) => {
                let words = self.evaluate_all(items, memory);
                memory.keep(words)
            }
            Expr::Zeros(_, count) => memory.keep(vec![0; count]),
            Expr::Struct(_, ref fields) => {
                let bytes = self.lay_out(fields, memory);
                memory.keep_bytes(bytes)
            }
            Expr::Text(ref text) => memory.keep_text(text),
            Expr::Source { ref text, .. } => {
                let source = memory.keep_text(text);
                memory.keep(vec![source])
            }
            Expr::HostMemory(size) => vec![0_u8; size].leak().as_mut_ptr().expose_provenance(),
            Expr::LongSpins => from_ref(&self.vendor.long_spins).expose_provenance(),
            Expr::Function(kind) => trampoline(kind),
            Expr::UserData => self.notify.clone().map_or(0, user_data),
            Expr::InBlock(nth) => memory.block + nth * WORD,
            Expr::Out(Output::Code) => memory.code.as_ptr().expose_provenance(),
            Expr::Out(Output::Event) => memory.event.as_ptr().expose_provenance(),
            Expr::Out(Output::Handle(_)) => memory.handle.as_ptr().expose_provenance(),
            Expr::Out(Output::Number) => memory.number.as_ptr().expose_provenance(),
            Expr::Out(Output::Thread) => memory.thread.as_ptr().expose_provenance(),
        }
    }

    /// As C does, with each field aligned to its size.
    fn lay_out(&self, fields: &[Field], memory: &mut Memory) -> Vec<u8> {
        let mut bytes = Vec::new();
        for field in fields {
            let value = self.evaluate(&field.value, memory);
            if field.is_narrow {
                bytes.extend((value as u32).to_ne_bytes());
            } else {
                bytes.resize(bytes.len().next_multiple_of(WORD), 0);
                bytes.extend(value.to_ne_bytes());
            }
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_of_a_scenario_can_be_called() {
        for function in tenure_model::Api::OpenCl.functions() {
            assert!(
                function.slot().is_some() || function.group() == super::Group::Host,
                "{function}"
            );
            assert!(function.args().len() <= super::MOST_ARGUMENTS, "{function}");
        }
    }
}
