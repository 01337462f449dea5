//! The recording of eight ranks. On each, several threads post wildcard receives and sends on one
//! endpoint, in calls that overlap, and entries are read out of order.

use super::{OPENCL, Trace};
use std::collections::VecDeque;
use std::io::Result;
use tenure_judge::THREADS_PER_PROCESS;

const RANKS: usize = 8;
const THREADS: usize = 8;

#[derive(Clone, Copy)]
struct Message {
    number: u64,
    tag: usize,
}

#[derive(Default)]
struct Rank {
    endpoint: u64,
    /// The threads whose receives are posted, with the receives' numbers.
    posted: VecDeque<(usize, u64)>,
    unexpected: VecDeque<Message>,
    /// Operations that have ended. A receive has its thread and its message.
    entries: Vec<(u64, Option<(usize, Message)>)>,
}

/// A thread posts a receive, sends, and reads entries until its receive has ended.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Begin,
    /// The post has been entered, and then has had its effect.
    Receiving(u64),
    Received,
    Between,
    Sending(u64),
    Sent,
    Reading,
}

pub fn write(trace: &mut Trace) -> Result<()> {
    writeln!(trace.out, r#"{},"recorded_program":"ranks"}}"#, OPENCL.trim_end_matches('}'))?;
    trace.record(format_args!(r#""note":"job","version":"rdm""#))?;
    let number = |rank: usize, thread: usize| (rank + 1) * THREADS_PER_PROCESS as usize + thread;
    let mut ranks: [Rank; RANKS] = Default::default();
    for (index, rank) in ranks.iter_mut().enumerate() {
        let (process, thread) = (index + 1, number(index, 0));
        trace.record(format_args!(
            r#""note":"joined","process":{process},"rank":{index},"command":"rank""#
        ))?;
        trace.record(format_args!(r#""thread":{thread},"call":"fi_endpoint","args":{{}}"#))?;
        rank.endpoint = trace.give(thread, "handle")?;
    }

    let mut stages = [[Stage::Begin; THREADS]; RANKS];
    let mut has_message = [[false; THREADS]; RANKS];
    let is_in_call =
        |stage: &Stage| !matches!(stage, Stage::Begin | Stage::Between | Stage::Reading);
    while trace.is_short() || stages.iter().flatten().any(is_in_call) {
        let (rank, own) = (trace.random.usize(..RANKS), trace.random.usize(..THREADS));
        let (thread, endpoint, peer) =
            (number(rank, own), ranks[rank].endpoint, (rank + own) % RANKS);
        let post = |trace: &mut Trace, function: &str, args: String| {
            let operation = trace.fresh();
            let args = format!(
                r#""endpoint":"{endpoint:#x}","len":8,"op_context":"{operation:#x}",{args}"#
            );
            let args = args.replace("DIGEST", &format!("{operation:#x}"));
            trace.record(format_args!(r#""thread":{thread},"call":"{function}","args":{{{args}}},"operation":{operation}"#))
                .map(|()| operation)
        };
        stages[rank][own] = match stages[rank][own] {
            stage if !trace.is_short() && !is_in_call(&stage) => stage,
            Stage::Begin => {
                Stage::Receiving(post(trace, "fi_trecv", r#""tag":"0x0","ignore":"0xff""#.into())?)
            }
            Stage::Receiving(receive) => {
                ranks[rank].posted.push_back((own, receive));
                ranks[rank].match_oldest();
                Stage::Received
            }
            Stage::Received => trace.give(thread, "handle").map(|_| Stage::Between)?,
            Stage::Between => {
                let to = ranks[peer].endpoint;
                Stage::Sending(post(
                    trace,
                    "fi_tsend",
                    format!(r#""to":"{to:#x}","tag":"{own:#x}","digest":"DIGEST""#),
                )?)
            }
            Stage::Sending(send) => {
                ranks[peer].unexpected.push_back(Message { number: send, tag: own });
                ranks[peer].match_oldest();
                ranks[rank].entries.push((send, None));
                Stage::Sent
            }
            Stage::Sent => trace.give(thread, "handle").map(|_| Stage::Reading)?,
            Stage::Reading => {
                // Reading them all keeps the queue from growing.
                trace.random.shuffle(&mut ranks[rank].entries);
                for (operation, receipt) in ranks[rank].entries.drain(..) {
                    let details =
                        receipt.map_or(String::new(), |(waiter, Message { number, tag })| {
                            has_message[rank][waiter] = true;
                            format!(r#","tag":"{tag:#x}","length":8,"digest":"{number:#x}""#)
                        });
                    trace.call_back(
                        thread,
                        "completion",
                        operation,
                        format_args!(r#""status":0{details}"#),
                    )?;
                }
                if std::mem::take(&mut has_message[rank][own]) {
                    Stage::Begin
                } else {
                    Stage::Reading
                }
            }
        };
    }
    Ok(())
}

impl Rank {
    fn match_oldest(&mut self) {
        if let Some((&(thread, receive), &message)) =
            self.posted.front().zip(self.unexpected.front())
        {
            self.entries.push((receive, Some((thread, message))));
            self.posted.pop_front();
            self.unexpected.pop_front();
        }
    }
}
