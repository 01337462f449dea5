//! Legal traces of any length, in which the number of live things stays the same.

mod ranks;

use std::collections::VecDeque;
use std::fmt::Arguments;
use std::io::{Result, Write};

pub type Workload = fn(&mut Trace) -> Result<()>;

pub const WORKLOADS: [(&str, Workload); 7] = [
    ("plain", |trace| commands(trace, 0)),
    ("objects", |trace| buffers(trace, 100_000)),
    ("commands", |trace| commands(trace, 10_000)),
    ("threads", |trace| threads(trace, 64)),
    ("receives", |trace| receives(trace, 10_000, false)),
    ("tagged", |trace| receives(trace, 10_000, true)),
    ("ranks", ranks::write),
];

const OPENCL: &str = r#"{"tenure_trace":1,"api":"opencl","version":"3.0"}"#;
const LIBFABRIC: &str = r#"{"tenure_trace":1,"api":"libfabric","version":"rdm"}"#;
const MAIN: usize = 1;
const DRIVER: usize = 0;

pub struct Trace<'a> {
    out: &'a mut dyn Write,
    wanted: usize,
    records: usize,
    serial: u64,
    random: fastrand::Rng,
}

macro_rules! call {
    ($trace:ident, $thread:expr, $function:literal, $($args:tt)*) => {
        $trace.record(format_args!(
            r#""thread":{},"call":"{}","args":{{{}}}"#, $thread, $function, format_args!($($args)*)
        ))?
    };
}

/// Writes a trace of at least `wanted` records, and gives their number.
pub fn write(workload: Workload, wanted: usize, out: &mut dyn Write) -> Result<usize> {
    let random = fastrand::Rng::with_seed(0);
    let mut trace = Trace { out, wanted, records: 0, serial: 0x5600_0000_0000, random };
    workload(&mut trace)?;
    trace.record(format_args!(r#""end":"finished""#))?;
    trace.out.flush()?;
    Ok(trace.records)
}

impl Trace<'_> {
    fn is_short(&self) -> bool {
        self.records < self.wanted
    }

    /// A new address, or a new number for a callback.
    fn fresh(&mut self) -> u64 {
        self.serial += 64;
        self.serial
    }

    fn record(&mut self, fields: Arguments) -> Result<()> {
        self.records += 1;
        writeln!(self.out, "{{{fields}}}")
    }

    fn succeed(&mut self, thread: usize) -> Result<()> {
        self.record(format_args!(r#""thread":{thread},"return":0"#))
    }

    fn give(&mut self, thread: usize, field: &str) -> Result<u64> {
        let address = self.fresh();
        self.record(format_args!(r#""thread":{thread},"return":0,"{field}":"{address:#x}""#))?;
        Ok(address)
    }

    fn call_back(&mut self, thread: usize, kind: &str, number: u64, more: Arguments) -> Result<()> {
        self.record(format_args!(r#""thread":{thread},"{kind}":{number},{more}"#))?;
        self.record(format_args!(r#""thread":{thread},"callback_return":{number}"#))
    }

    fn open_context(&mut self) -> Result<u64> {
        writeln!(self.out, "{OPENCL}")?;
        call!(self, MAIN, "clCreateContext", "");
        self.give(MAIN, "handle")
    }

    fn close_context(&mut self, context: u64) -> Result<()> {
        call!(self, MAIN, "clReleaseContext", r#""context":"{context:#x}""#);
        self.succeed(MAIN)
    }

    /// Gives a buffer and its destructor.
    fn make_buffer(&mut self, context: u64) -> Result<(u64, u64)> {
        call!(self, MAIN, "clCreateBuffer", r#""context":"{context:#x}""#);
        let (buffer, destructor) = (self.give(MAIN, "handle")?, self.fresh());
        call!(
            self,
            MAIN,
            "clSetMemObjectDestructorCallback",
            r#""memory":"{buffer:#x}","notify":{destructor}"#
        );
        self.succeed(MAIN).map(|()| (buffer, destructor))
    }

    fn drop_buffer(&mut self, (buffer, destructor): (u64, u64)) -> Result<()> {
        call!(self, MAIN, "clReleaseMemObject", r#""memory":"{buffer:#x}""#);
        self.call_back(MAIN, "callback", destructor, format_args!(r#""handle":"{buffer:#x}""#))?;
        self.succeed(MAIN)
    }
}

/// Retains and releases a buffer chosen at random, and replaces another.
fn buffers(trace: &mut Trace, live: usize) -> Result<()> {
    let context = trace.open_context()?;
    let mut buffers = (0..live).map(|_| trace.make_buffer(context)).collect::<Result<Vec<_>>>()?;
    // Each takes four records to drop.
    while trace.records + 4 * live < trace.wanted {
        let (buffer, _) = buffers[trace.random.usize(..live)];
        call!(trace, MAIN, "clRetainMemObject", r#""memory":"{buffer:#x}""#);
        trace.succeed(MAIN)?;
        call!(trace, MAIN, "clReleaseMemObject", r#""memory":"{buffer:#x}""#);
        trace.succeed(MAIN)?;
        let replaced = &mut buffers[trace.random.usize(..live)];
        trace.drop_buffer(*replaced)?;
        *replaced = trace.make_buffer(context)?;
    }
    buffers.into_iter().try_for_each(|buffer| trace.drop_buffer(buffer))?;
    trace.close_context(context)
}

/// Enqueues writes, each with a callback that comes once `pending` more have been enqueued.
fn commands(trace: &mut Trace, pending: usize) -> Result<()> {
    let context = trace.open_context()?;
    call!(trace, MAIN, "clCreateCommandQueue", r#""context":"{context:#x}""#);
    let queue = trace.give(MAIN, "handle")?;
    let buffer @ (address, _) = trace.make_buffer(context)?;
    let mut waiting = VecDeque::new();
    while trace.is_short() || !waiting.is_empty() {
        if trace.is_short() {
            call!(
                trace,
                MAIN,
                "clEnqueueWriteBuffer",
                r#""queue":"{queue:#x}","buffer":"{address:#x}","want_event":true"#
            );
            let (event, callback) = (trace.give(MAIN, "event")?, trace.fresh());
            call!(
                trace,
                MAIN,
                "clSetEventCallback",
                r#""event":"{event:#x}","status":0,"notify":{callback}"#
            );
            trace.succeed(MAIN)?;
            call!(trace, MAIN, "clReleaseEvent", r#""event":"{event:#x}""#);
            trace.succeed(MAIN)?;
            call!(trace, MAIN, "clFlush", r#""queue":"{queue:#x}""#);
            trace.succeed(MAIN)?;
            waiting.push_back((event, callback));
        }
        if (waiting.len() > pending || !trace.is_short())
            && let Some((event, callback)) = waiting.pop_front()
        {
            trace.call_back(
                DRIVER,
                "callback",
                callback,
                format_args!(r#""handle":"{event:#x}","status":0"#),
            )?;
        }
    }
    trace.drop_buffer(buffer)?;
    call!(trace, MAIN, "clReleaseCommandQueue", r#""queue":"{queue:#x}""#);
    trace.succeed(MAIN)?;
    trace.close_context(context)
}

/// Each thread creates, retains and releases buffers in one context. They take turns at random, and
/// all are inside a call at almost every moment.
fn threads(trace: &mut Trace, threads: usize) -> Result<()> {
    let context = trace.open_context()?;
    // A thread, how many calls of its round it has entered, and its buffer.
    let mut busy: Vec<(usize, u8, u64)> = (1..=threads).map(|thread| (thread, 0, 0)).collect();
    while !busy.is_empty() {
        let chosen = trace.random.usize(..busy.len());
        let (thread, entered, buffer) = &mut busy[chosen];
        match entered {
            0 => {}
            1 => *buffer = trace.give(*thread, "handle")?,
            _ => trace.succeed(*thread)?,
        }
        *entered = *entered % 4 + 1;
        match entered {
            1 if !trace.is_short() => drop(busy.swap_remove(chosen)),
            1 => call!(trace, thread, "clCreateBuffer", r#""context":"{context:#x}""#),
            2 => call!(trace, thread, "clRetainMemObject", r#""memory":"{buffer:#x}""#),
            _ => call!(trace, thread, "clReleaseMemObject", r#""memory":"{buffer:#x}""#),
        }
    }
    trace.close_context(context)
}

/// Keeps receives posted on one endpoint. A message takes the oldest, or by its tag any of them.
fn receives(trace: &mut Trace, posted: usize, is_tagged: bool) -> Result<()> {
    writeln!(trace.out, "{LIBFABRIC}")?;
    call!(trace, MAIN, "fi_endpoint", "");
    let receiver = trace.give(MAIN, "handle")?;
    call!(trace, MAIN, "fi_endpoint", "");
    let sender = trace.give(MAIN, "handle")?;
    let post = |trace: &mut Trace, function: &str, args: String, tag: Option<u64>| {
        let number = trace.fresh();
        let (kind, tag) = match is_tagged {
            true => ("t", format!(r#","tag":"{:#x}""#, tag.unwrap_or(number))),
            false => ("", String::new()),
        };
        trace.record(format_args!(
            r#""thread":{MAIN},"call":"fi_{kind}{function}","args":{{{args}{tag}}},"operation":{number}"#
        ))?;
        trace.give(MAIN, "handle").map(|_| number)
    };
    let mut waiting = VecDeque::new();
    while trace.is_short() || !waiting.is_empty() {
        while trace.is_short() && waiting.len() < posted {
            waiting.push_back(post(trace, "recv", format!(r#""endpoint":"{receiver:#x}""#), None)?);
        }
        let chosen = if is_tagged { trace.random.usize(..waiting.len()) } else { 0 };
        let Some(receive) = waiting.swap_remove_front(chosen) else { break };
        let ends = format!(r#""endpoint":"{sender:#x}","to":"{receiver:#x}""#);
        let send = post(trace, "send", ends, Some(receive))?;
        trace.call_back(DRIVER, "completion", send, format_args!(r#""status":0"#))?;
        let report =
            format_args!(r#""status":0,"message":{send},"source":"{sender:#x}","length":16"#);
        trace.call_back(DRIVER, "completion", receive, report)?;
    }
    Ok(())
}
