//! The judge's own time and memory for a program's calls, with no driver and no recorder.
//!
//! `cargo run --release -p tenure-judge --example cost -- LOOP ITERATIONS`

use std::time::Instant;
use tenure_judge::{End, Judge, Returned};
use tenure_model::{Function, Function::*, Info, Param, Semantics, Version};

const DEVICE: u64 = 0x10;
const CONTEXT: u64 = 0x20;
const QUEUE: u64 = 0x30;
const BUFFER: u64 = 0x40;
const LOOPS: &str = "retain, buffer, marker, counted or unawaited";

struct Program {
    judge: Judge,
    calls: u32,
}

impl Program {
    fn call(&mut self, function: Function, args: &[(Param, u64)], returned: Returned) {
        self.calls += 1;
        self.judge.enter(1, 1, function, args).expect("a well-formed entry");
        self.judge.leave(1, returned).expect("a well-formed return");
    }

    fn iterate(&mut self, name: &str, round: u64) -> Option<()> {
        let (done, fresh) = (Returned::new(0), 0x1000 + 0x10 * (round % 64));
        let (context, queue) = ((Param::Context, CONTEXT), (Param::Queue, QUEUE));
        match name {
            "retain" => {
                self.call(RetainMemObject, &[(Param::Memory, BUFFER)], done);
                self.call(ReleaseMemObject, &[(Param::Memory, BUFFER)], done);
            }
            "buffer" => {
                self.call(CreateBuffer, &[context], done.handle(fresh));
                self.call(ReleaseMemObject, &[(Param::Memory, fresh)], done);
            }
            "marker" => {
                self.call(
                    EnqueueMarkerWithWaitList,
                    &[queue, (Param::WantEvent, 1)],
                    done.event(fresh),
                );
                self.call(ReleaseEvent, &[(Param::Event, fresh)], done);
                if round % 64 == 63 {
                    self.call(Finish, &[queue], done);
                }
            }
            // A count is always put to the model, so no lap is skipped. No address is used twice.
            "counted" => {
                let fresh = 0x1000 + 0x10 * round;
                self.call(CreateBuffer, &[context], done.handle(fresh));
                let query = [(Param::Memory, fresh), (Param::Info, Info::MemoryCount as u64)];
                self.call(GetMemObjectInfo, &query, done.value(1));
                self.call(ReleaseMemObject, &[(Param::Memory, fresh)], done);
            }
            "unawaited" => {
                self.call(EnqueueFillBuffer, &[queue, (Param::Buffer, BUFFER)], done);
                self.call(Flush, &[queue], done);
            }
            _ => return None,
        }
        Some(())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [name, rounds] = args.as_slice() else {
        return Err(format!("give a loop ({LOOPS}) and a number of iterations").into());
    };
    let mut program =
        Program { judge: Judge::for_program(Semantics::new(Version::V3_0)), calls: 0 };
    let made = |address| Returned::new(0).handle(address);
    program.call(GetDeviceIDs, &[], made(DEVICE));
    program.call(CreateContext, &[(Param::Devices, DEVICE)], made(CONTEXT));
    program.call(
        CreateCommandQueue,
        &[(Param::Context, CONTEXT), (Param::Device, DEVICE)],
        made(QUEUE),
    );
    program.call(CreateBuffer, &[(Param::Context, CONTEXT)], made(BUFFER));

    let start = Instant::now();
    for round in 0..rounds.parse()? {
        program.iterate(name, round).ok_or_else(|| format!("the loops are {LOOPS}"))?;
    }
    let each = start.elapsed() / program.calls;
    program.judge.end(End::Crash, 0, None)?;
    assert_eq!(program.judge.finish().findings, []);

    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown");
    println!("{name}: {} ns a call, {} at the peak", each.as_nanos(), peak.trim());
    Ok(())
}
