//! Traces in which a match stays undecided until a later record. Thread 9 polls in the background.

use crate::shorthand::{broken, judge_alone};
use tenure_judge::Judgement;

const ENDPOINTS: &str =
    "fi_endpoint = 0 handle=a; fi_endpoint = 0 handle=b; fi_endpoint = 0 handle=c";
const HANG: &str = "timeout waited_ms=2000";

fn judge(version: &str, trace: &str) -> Judgement {
    judge_alone(&format!("api=libfabric version={version}"), &format!("{ENDPOINTS}; {trace}"))
}

#[track_caller]
fn assert_breaks(trace: &str, rules: &[&str]) {
    let judgement = judge("rdm", trace);
    assert_eq!(broken(&judgement), rules, "{judgement:#?}");
    assert!(judgement.inconclusive.is_none_or(|why| why.contains("no end record")));
}

fn each(numbers: std::ops::Range<u32>, records: impl Fn(u32) -> String) -> String {
    numbers.map(records).collect::<Vec<_>>().join("; ")
}

#[test]
fn two_senders_may_meet_wildcard_receives_in_any_order_but_their_own() {
    let posts = "fi_send endpoint=b to=a op=1 = 0; fi_send endpoint=b to=a op=2 = 0;
        fi_send endpoint=c to=a op=3 = 0; fi_recv endpoint=a op=4 = 0; fi_recv endpoint=a op=5 = 0;
        fi_recv endpoint=a op=6 = 0";
    // The newest receive completes first, which leaves the others' messages to be worked out.
    let taking = |[x, y, z]: [u32; 3]| {
        format!("{posts}; @9 done 6 message={z}; @9 done 5 message={y}; @9 done 4 message={x}")
    };
    for legal in [[1, 2, 3], [1, 3, 2], [3, 1, 2]] {
        assert_breaks(&taking(legal), &[]);
    }
    for overtaken in [[2, 1, 3], [2, 3, 1], [3, 2, 1]] {
        let judgement = judge("rdm", &taking(overtaken));
        let first = broken(&judgement).into_iter().next().unwrap_or_default();
        assert!(["message.sender-order", "receive.posted-order"].contains(&&*first), "{first}");
        assert_eq!(broken(&judge("dgram", &taking(overtaken))), [""; 0]);
    }
}

#[test]
fn a_completion_that_does_not_say_its_message_may_have_had_either() {
    let blind = "fi_send endpoint=b to=a op=1 = 0; fi_send endpoint=c to=a op=2 = 0; @9 done 1;
        @9 done 2; fi_recv endpoint=a op=3 = 0; @9 done 3";
    let from = |peer, op| format!("fi_recv endpoint=a from={peer} op={op} = 0; @9 done {op}");
    assert_breaks(&format!("{blind}; {}", from("b", 4)), &[]);
    assert_breaks(&format!("{blind}; {}", from("c", 4)), &[]);
    let both = format!("{blind}; {}; {}", from("b", 4), from("c", 5));
    assert_breaks(&both, &["message.delivered-once"]);
}

#[test]
fn a_hang_is_the_providers_only_if_no_match_explains_it() {
    let hang = |first: &str| {
        format!(
            "fi_recv endpoint=a op=1 = 0; fi_recv endpoint=a from=b op=2 = 0;
            fi_send endpoint=b to=a op=3 = 0; fi_send endpoint=c to=a op=4 = 0;
            @9 done 3; @9 done 4; @9 done 1 {first}; await 2; {HANG}"
        )
    };
    assert_breaks(&hang(""), &["deadlock.circular-wait"]);
    assert_breaks(&hang("source=b"), &["deadlock.circular-wait"]);
    assert_breaks(&hang("source=c"), &["message.arrives"]);
}

#[test]
fn overlapping_posts_keep_their_order_open() {
    let send = "fi_send endpoint=b to=a op=3 = 0; @9 done 2 message=3";
    assert_breaks(
        &format!("fi_recv endpoint=a op=1; @1 fi_recv endpoint=a op=2; = 0; @1 = 0; {send}"),
        &[],
    );
    assert_breaks(
        &format!("fi_recv endpoint=a op=1 = 0; @1 fi_recv endpoint=a op=2 = 0; {send}"),
        &["receive.posted-order"],
    );
}

#[test]
fn a_cancel_that_races_a_match_may_win_or_lose_but_not_both() {
    let race = "fi_recv endpoint=a op=1 = 0 handle=r; fi_recv endpoint=a op=2 = 0;
        fi_send endpoint=b to=a op=3 = 0; fi_cancel operation=r = 0";
    assert_breaks(&format!("{race}; @9 done 1 message=3"), &[]);
    assert_breaks(&format!("{race}; @9 done 1 status=125; @9 done 2 message=3"), &[]);
    assert_breaks(&format!("{race}; @9 done 2 message=3; @9 done 1 status=125"), &[]);
    assert_breaks(
        &format!("{race}; @9 done 2 message=3; @9 done 1 message=3"),
        &["receive.posted-order"],
    );
    // A cancelled receive must not swallow the message.
    assert_breaks(
        &format!("{race}; @9 done 3; @9 done 1 status=125; await 2; {HANG}"),
        &["message.arrives"],
    );
}

#[test]
fn a_completion_may_come_before_the_calls_that_cause_it_return() {
    assert_breaks(
        "fi_recv endpoint=a op=1; @1 fi_send endpoint=b to=a op=2; @9 done 1 message=2; @9 done 2;
        = 0; @1 = 0",
        &[],
    );
    assert_breaks(
        "fi_recv endpoint=a op=1 = 0 handle=r; fi_cancel operation=r; @9 done 1 status=125; = 0",
        &[],
    );
}

#[test]
fn a_cancel_can_name_an_operation_whose_post_has_not_returned() {
    let race = "fi_recv endpoint=a op=1 name=r; @1 fi_cancel operation=r = 0; = 0";
    assert_breaks(&format!("{race}; @9 done 1 status=125"), &[]);
    // It may also have come too early to find anything.
    assert_breaks(&format!("{race}; await 1; @1 await 1; {HANG}"), &["deadlock.circular-wait"]);
}

#[test]
fn a_post_that_overlaps_a_close_is_misuse_even_if_it_won() {
    assert_breaks(
        "fi_recv endpoint=a op=1; @1 fi_close fid=a; = 0; @1 = 0; crash",
        &["fid.is-open"],
    );
}

#[test]
fn a_source_is_not_mistaken_for_the_next_owner_of_its_address() {
    let reused = "fi_send endpoint=b to=a op=1 = 0; fi_close fid=b = 0; fi_endpoint = 0 handle=b;
        fi_recv endpoint=a op=2 = 0";
    assert_breaks(&format!("{reused}; @9 done 2 message=1 source=b"), &[]);
    assert_breaks(&format!("{reused}; @9 done 2 source=b"), &[]);
    assert_breaks(&format!("{reused}; @9 done 2 source=c"), &["source.names-sender"]);
}

#[test]
fn too_many_undecided_matches_are_inconclusive() {
    let sends = each(0..14, |n| format!("fi_send endpoint=b to=a op={n} = 0"));
    let blind = each(14..21, |n| format!("fi_recv endpoint=a op={n} = 0; @9 done {n}"));
    let receives = each(14..21, |n| format!("fi_recv endpoint=a op={n} = 0"));
    // Too many states to keep after a record, and too many to search before one.
    for trace in [format!("{sends}; {blind}"), format!("{sends}; {receives}; @9 done 20")] {
        let judgement = judge("dgram", &format!("{trace}; finished"));
        assert_eq!(broken(&judgement), [""; 0]);
        assert!(judgement.inconclusive.unwrap().contains("orders open"));
    }
}

#[test]
fn a_long_exchange_with_many_receives_posted_stays_decided() {
    let posts = each(0..64, |n| format!("fi_recv endpoint=a op={n} = 0"));
    let exchange = each(0..1000, |n| {
        let (send, sender) = (100_000 + n, ["b", "c"][n as usize % 2]);
        format!(
            "fi_send endpoint={sender} to=a op={send} = 0; @9 done {n} message={send};
            @9 done {send}; fi_recv endpoint=a op={} = 0",
            n + 64
        )
    });
    assert_eq!(judge("rdm", &format!("{posts}; {exchange}; finished")), Judgement::default());
}

#[test]
fn an_error_may_overtake_the_entries_of_a_multi_receive_buffer() {
    let posted = "fi_recvmsg endpoint=a len=1024 flags=[FI_MULTI_RECV] op=1 = 0 handle=p;
        fi_inject endpoint=b to=a op=2 = 0; fi_cancel operation=p = 0; @9 done 1 status=125";
    assert_breaks(&format!("{posted}; @9 got 1 message=2 more=true"), &[]);
    assert_breaks(&format!("{posted}; fi_recv endpoint=a op=3 = 0; @9 done 3 message=2"), &[]);
}

#[test]
fn a_multi_receive_buffer_need_not_have_taken_a_lost_datagram() {
    let trace = "fi_inject endpoint=b to=a op=1 = 0; fi_recvmsg endpoint=a len=1024 flags=[FI_MULTI_RECV] op=2 = 0;
        fi_inject endpoint=b to=a op=3 = 0; @9 got 2 message=3 more=true; finished waited_ms=1000";
    assert_eq!(broken(&judge("dgram", trace)), [""; 0]);
}

#[test]
fn the_message_that_fills_a_multi_receive_buffer_may_be_reported_first() {
    let trace = "fi_recvmsg endpoint=a len=1024 flags=[FI_MULTI_RECV] op=1 = 0;
        fi_send endpoint=b to=a len=1000 op=2 = 0; fi_inject endpoint=c to=a op=3 = 0;
        @9 got 1 message=2 more=true; @9 done 1 message=3";
    assert_breaks(trace, &[]);
}

#[test]
fn a_silent_multi_receive_buffer_may_have_taken_more_than_its_release_needs() {
    let trace = "fi_endpoint selective=true = 0 handle=e; fi_recvmsg endpoint=e len=95 flags=[FI_MULTI_RECV] op=1 = 0;
        fi_inject endpoint=b to=e op=2 = 0; fi_inject endpoint=b to=e op=3 = 0; fi_inject endpoint=b to=e op=4 = 0;
        @9 done 1 message=none; fi_recvmsg endpoint=e flags=[FI_COMPLETION] op=5 = 0; @9 done 5 message=4";
    assert_breaks(trace, &[]);
}
