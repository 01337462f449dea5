//! Programs with many ranks, whose threads post wildcard receives and sends on one endpoint each.

use crate::shorthand::{broken, expand};
use std::collections::VecDeque;
use tenure_judge::{Judge, Judgement, Reader, Record};
use tenure_model::Id;

const RANKS: usize = 8;
const THREADS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    /// Every message has bytes of its own.
    Distinct,
    /// Only the tag, which is the sending thread's, tells messages apart.
    Alike,
    /// The threads of different ranks use the same tags too.
    Anonymous,
}

#[derive(Clone, Copy)]
enum Post {
    Receive,
    Send { to: usize, tag: usize },
}

/// A correct provider, which reports completions in any order.
#[derive(Default)]
struct Endpoint {
    receives: VecDeque<usize>,
    /// What the entry will say of each.
    messages: VecDeque<String>,
    entries: Vec<String>,
}

fn handle(rank: usize) -> String {
    format!("{:#x}", 0x100 + rank)
}

/// A run of so many posts. With `swaps`, the provider once lets a message pass its sender's last.
fn run(seed: u64, posts: usize, contents: Contents, mut swaps: bool) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut trace =
        Vec::from_iter((0..RANKS).map(|rank| format!("fi_endpoint = 0 handle={}", handle(rank))));
    let mut endpoints: [Endpoint; RANKS] = Default::default();
    // Each thread's call, and whether that has taken effect.
    let mut calls: [Option<(usize, Post, bool)>; RANKS * THREADS] = [None; RANKS * THREADS];
    let mut posted = 0;
    while posted < posts
        || calls.iter().any(Option::is_some)
        || endpoints.iter().any(|own| !own.entries.is_empty())
    {
        let thread = random.usize(..calls.len());
        let (rank, own) = (thread / THREADS, handle(thread / THREADS));
        let digest = |number| if contents == Contents::Distinct { number } else { 0 };
        match calls[thread] {
            None if random.bool() && !endpoints[rank].entries.is_empty() => {
                let entries = &mut endpoints[rank].entries;
                trace.push(format!(
                    "@{thread} done {}",
                    entries.swap_remove(random.usize(..entries.len()))
                ));
            }
            None if posted < posts => {
                posted += 1;
                let (to, tag) = (
                    random.usize(..RANKS),
                    if contents == Contents::Anonymous { thread % THREADS } else { thread },
                );
                let is_receive = random.usize(..endpoints[rank].receives.len() + 2)
                    < 1 + endpoints[rank].messages.len();
                trace.push(match is_receive {
                    true => format!("@{thread} fi_trecv endpoint={own} ignore=0xff op={posted}"),
                    false => format!("@{thread} fi_tinject endpoint={own} to={} tag={tag:#x} digest={:#x} op={posted}", handle(to), digest(posted)),
                });
                calls[thread] = Some((
                    posted,
                    if is_receive { Post::Receive } else { Post::Send { to, tag } },
                    false,
                ));
            }
            None => {}
            Some((number, post, false)) => {
                let target =
                    &mut endpoints[if let Post::Send { to, .. } = post { to } else { rank }];
                match post {
                    Post::Receive => target.receives.push_back(number),
                    Post::Send { tag, .. } => target
                        .messages
                        .push_back(format!("tag={tag:#x} length=16 digest={:#x}", digest(number))),
                }
                if !target.receives.is_empty()
                    && let Some(message) = target.messages.pop_front()
                {
                    target
                        .entries
                        .push(format!("{} {message}", target.receives.pop_front().unwrap()));
                }
                calls[thread] = Some((number, post, true));
            }
            Some((_, _, true)) => {
                trace.push(format!("@{thread} = 0"));
                calls[thread] = None;
            }
        }
        if swaps && posted > posts / 2 {
            let (a, b, next) = (handle(0), handle(1), posts + 1);
            let send = |n: usize| {
                format!("@99 fi_tinject endpoint={b} to={a} tag=0x100 digest={n:#x} op={n} = 0")
            };
            let receive = |n: usize| format!("@99 fi_trecv endpoint={a} tag=0x100 op={n} = 0");
            trace.extend([send(next), send(next + 1), receive(next + 2), receive(next + 3)]);
            endpoints[0].entries.extend(
                [(2, 1), (3, 0)]
                    .map(|(n, m)| format!("{} tag=0x100 digest={:#x}", next + n, next + m)),
            );
            swaps = false;
        }
    }
    trace.join(";")
}

fn feed(trace: &str) -> Judge {
    let header = r#"{"tenure_trace":1,"api":"libfabric","version":"rdm","recorded_program":"app"}"#;
    let text = format!("{header}\n{}", expand(trace));
    let reader = Reader::new(text.as_bytes()).unwrap();
    let mut judge = Judge::for_trace(reader.header(), reader.header().semantics());
    let records: Vec<(usize, Record)> = reader.map(Result::unwrap).collect();
    records.iter().for_each(|(_, record)| judge.foresee(record));
    records.iter().for_each(|(line, record)| judge.feed(*line, record).unwrap());
    judge
}

fn judge(trace: &str) -> Judgement {
    feed(&format!("{trace}; finished")).finish()
}

#[test]
fn threads_and_wildcards_leave_a_correct_run_conclusive() {
    for seed in 0..3 {
        for contents in [Contents::Distinct, Contents::Alike, Contents::Anonymous] {
            let judgement = judge(&run(seed, 3000, contents, false));
            assert_eq!(
                (broken(&judgement), judgement.inconclusive),
                (Vec::new(), None),
                "seed {seed}"
            );
            assert!(contents == Contents::Anonymous || judgement.unchecked.is_empty());
        }
    }
}

#[test]
fn one_swap_among_them_is_found() {
    for seed in 0..3 {
        let judgement = judge(&run(seed, 1500, Contents::Distinct, true));
        let rules = broken(&judgement);
        let is_about_order = |rule: &String| {
            ["message.sender-order", "receive.posted-order"].contains(&rule.as_str())
        };
        assert!(!rules.is_empty() && rules.iter().all(is_about_order), "{rules:?}");
        assert_eq!(judgement.inconclusive, None);
    }
}

#[test]
fn a_guess_between_like_messages_never_becomes_an_accusation() {
    // The wildcard has taken the later message, and nothing in its entry says so.
    let judgement = judge(
        "fi_endpoint = 0 handle=0xa; fi_endpoint = 0 handle=0xb; fi_endpoint = 0 handle=0xc;
        fi_inject endpoint=0xb to=0xa op=1 = 0; fi_inject endpoint=0xc to=0xa op=2 = 0;
        fi_recv endpoint=0xa op=3 = 0; done 3; fi_recv endpoint=0xa from=0xb op=4 = 0; done 4",
    );
    assert_eq!((broken(&judgement), judgement.inconclusive), (Vec::new(), None));
    assert_eq!(judgement.unchecked[0].what, "receive.source-matches");
}

#[test]
fn closed_endpoints_and_finished_injects_are_forgotten() {
    let round = |n: usize| {
        let (inject, receive) = (2 * n, 2 * n + 1);
        format!(
            "fi_endpoint = 0 handle=0xb; fi_inject endpoint=0xb to=0xa op={inject} = 0;
            fi_recv endpoint=0xa op={receive} = 0; done {receive}; fi_close fid=0xb = 0"
        )
    };
    let judge = feed(&format!(
        "fi_endpoint = 0 handle=0xa; {}",
        Vec::from_iter((0..7000).map(round)).join(";")
    ));
    let is_known = |call| judge.history(Id::nth(call)).is_some();
    assert_eq!([1, 2, 3, 27_998].map(is_known), [true, false, false, true]);
}
