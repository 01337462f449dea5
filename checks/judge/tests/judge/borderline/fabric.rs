//! libfabric's reliable endpoints.

use super::{Case, assert_verdicts};
use crate::faulty_operations::fabric::{judge, judge_under};

#[rustfmt::skip]
const CASES: &[Case] = &[
    // NULL is anyone for a receive, and no one for a send.
    ("", "$recv endpoint=a from=null op=1 = 0"),
    ("address.is-inserted", "$send endpoint=a to=null op=1"),
    // A send may fail at once only if its peer has closed.
    ("", "fi_close fid=b = 0; $send endpoint=a to=b op=1 = -113"),
    ("call.succeeds", "$send endpoint=a to=b op=1 = -113"),
    // An overrun may disable posts, even before it is reported, and nothing else.
    ("truncation.endpoint-survives?", "$short; @9 done 1 status=265 message=2; @9 done 2; $recv endpoint=a op=3 = -107"),
    ("truncation.endpoint-survives?", "$send endpoint=b to=a op=1 = 0; @1 $recv endpoint=a len=4 op=2; $recv endpoint=b op=3 = -107"),
    ("call.succeeds", "$short; @9 done 1 status=265 message=2; fi_close fid=a = -107"),
    // A send can be cancelled until it is matched.
    ("", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1 status=125"),
    ("cancel.only-on-request", "$recv endpoint=a op=1 = 0; $send endpoint=b to=a op=2 = 0 handle=s; @9 done 1 message=2; fi_cancel operation=s = 0; @9 done 2 status=125"),
    ("", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1; $recv endpoint=a op=2 = 0; @9 done 2 message=1"),
    ("message.delivered-once", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1 status=125; $recv endpoint=a op=2 = 0; @9 done 2 message=1"),
    // A wrong completion that overtakes its post's return is blamed like one that follows it.
    ("message.delivered-once", "$send endpoint=b to=c op=1 = 0; $recv endpoint=a op=2; @9 done 2 message=1"),
    ("completion.error-needs-a-cause", "$recv endpoint=a op=1; @9 done 1 status=5"),
    ("cancel.only-on-request", "$recv endpoint=a op=1; @9 done 1 status=125"),
    // What is in a cancelled receive's buffer means nothing, and a wrong sign is one fault.
    ("", "$pair; $recv endpoint=a op=3 = 0; fi_cancel operation=r = 0; @9 done 1 status=125 message=2; @9 done 3 message=2"),
    ("completion.error-is-positive", "$recv endpoint=a op=1 = 0 handle=r; fi_cancel operation=r = 0; @9 done 1 status=-125"),
    // An error needs a cause, such as a receive that is too short for the message.
    ("completion.error-needs-a-cause", "$recv endpoint=a op=1 = 0; @9 done 1 status=5"),
    ("", "$short; @9 done 2 status=265"),
    // A wait for a counter may end in an error once one of its operations can have failed.
    ("", "$counted; $recv endpoint=e op=1 = 0 handle=r; fi_cancel operation=r = 0; fi_cntr_wait cntr=e threshold=1 = -259"),
    ("", "$counted; $recv endpoint=e len=4 op=1 = 0; $send endpoint=b to=e op=2 = 0; fi_cntr_wait cntr=e threshold=1 = -259"),
    // The release of a multi-receive buffer may be counted, beside its message, which must be.
    ("", "$counted; $filled; fi_cntr_read cntr=e = 0 value=2"),
    ("counter.counts-completions", "$counted; $filled; fi_cntr_read cntr=e = 0 value=3"),
    ("counter.wait-ends", "$counted; $filled; @9 done 2; fi_cntr_wait cntr=e threshold=1; $hang"),
    // A silent send's buffer is free once there is any news from its endpoint.
    ("operation.buffer-in-use", "$silent; free host=h"),
    ("", "$silent; fi_recvmsg endpoint=e flags=[FI_COMPLETION] op=2 = 0; $send endpoint=a to=e op=3 = 0; @9 done 2 message=3; free host=h = 0"),
    // A stranger may be named once its address has been inserted.
    ("", "$assembled; $recv endpoint=e op=1 = 0; $send endpoint=b to=e op=2 = 0; fi_av_insert av=v endpoint=b = 0; @9 done 1 message=2 source=b"),
    // A source that is ignored is to blame only if it is not the sender.
    ("receive.source-is-ignored", "fi_endpoint directed=false = 0 handle=e; $recv endpoint=e from=c op=1 = 0; $send endpoint=b to=e op=2 = 0; @9 done 2; await 1; $hang"),
    ("message.arrives", "fi_endpoint directed=false = 0 handle=e; $recv endpoint=e from=b op=1 = 0; $send endpoint=b to=e op=2 = 0; @9 done 2; await 1; $hang"),
    // The first close of an object in use owes its code, and what came before it stays firm.
    ("", "$refused; fi_close fid=e = 0; fi_close fid=v = 0"),
    ("call.returns", "$assembled; fi_close fid=q; $hang"),
    ("source.names-sender", "$pair; @9 done 1 message=2 source=c; $refused"),
    ("call.does-not-crash", "fi_close fid=a = 0; fi_close fid=b = 0; fi_close fid=c = 0; fi_fabric = 0 handle=f; fi_domain fabric=f = 0 handle=d; fi_av_open domain=d = 0 handle=v; fi_close fid=d; crash"),
    // The polling thread may feel the refusal before its return is recorded.
    ("close.refusal-changes-nothing?", "$assembled; fi_close fid=q; crash"),
    ("close.refusal-changes-nothing?", "$assembled; $pair; fi_close fid=v; @9 done 1 message=2 source=c"),
    // Nothing after it is firm, even once the object is gone, and the program is not blamed for it.
    ("close.refusal-changes-nothing?", "$refused; fi_close fid=q = 0"),
    ("close.refusal-changes-nothing?", "$refused; fi_close fid=e = 0; fi_close fid=v = 0; crash"),
    ("close.refusal-changes-nothing?", "$refused; $pair; @9 done 2; await 1; $hang"),
    ("close.refusal-changes-nothing?", "$refused; fi_av_insert av=v endpoint=a = -22; $send endpoint=e to=a op=1"),
    // A message from a sender that was inserted late is owed to a wildcard under both readings.
    ("receive.takes-unexpected", "$late; $recv endpoint=e op=2 = 0; await 2; $hang"),
    ("", "$late; $recv endpoint=e from=b op=2 = 0; @9 done 2 message=1"),
    ("", "$late; $send endpoint=b to=e op=2 = 0; $recv endpoint=e from=b op=3 = 0; $recv endpoint=e from=b op=4 = 0; @9 done 4 message=2; @9 done 3 message=1"),
    // Any status ends a cancelled send to a closed peer.
    ("", "fi_close fid=a = 0; $send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1; exit; finished waited_ms=2000"),
    ("", "fi_close fid=a = 0; $send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1 status=107; exit; finished waited_ms=2000"),
    ("endpoint.bind-before-enable", "$assembled; fi_cq_open domain=d = 0 handle=p; fi_ep_bind endpoint=e fid=p"),
    ("endpoint.bind-before-enable", "$assembled; fi_endpoint domain=d = 0 handle=g; fi_ep_bind endpoint=g fid=v = 0; fi_ep_bind endpoint=g fid=v"),
];

#[test]
fn each_trace_has_its_verdict() {
    assert_verdicts(judge, CASES);
}

#[test]
fn a_reading_settles_what_was_disputed() {
    let crash = "$refused; fi_close fid=v; crash";
    let insertion = "$refused; fi_av_insert av=v endpoint=a = -22";
    let overtaking = "$late; $send endpoint=b to=e op=2 = 0; $recv endpoint=e from=b op=3 = 0; @9 done 3 message=2";
    let stranded = "$send endpoint=b to=a op=1 = 0; fi_close fid=a = 0; await 1; $hang";
    let unwanted =
        "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; await 1; $hang";
    for (reading, case) in [
        ("refusal-is-harmless", ("call.does-not-crash", crash)),
        ("refusal-is-harmless", ("close.refusal-changes-nothing", insertion)),
        ("refusal-may-do-harm", ("", crash)),
        ("refusal-may-do-harm", ("", insertion)),
        ("refusal-may-do-harm", ("close.busy-is-refused", "$assembled; fi_close fid=q = 0")),
        ("insertion-names-waiting-messages", ("receive.knows-late-sender", overtaking)),
        ("source-is-fixed-on-arrival", ("", overtaking)),
        ("send-to-closed-peer-ends", ("send.ends-if-peer-closes", stranded)),
        ("send-may-be-retried-for-ever", ("deadlock.circular-wait", stranded)),
        ("cancel-needs-no-peer", ("cancel.does-not-wait-for-peer", unwanted)),
        ("transfer-may-run-its-course", ("send.may-wait-for-receive", unwanted)),
    ] {
        assert_verdicts(|trace| judge_under(reading, trace), &[case]);
    }
}

#[test]
fn waiting_for_a_post_that_was_turned_down_is_no_misuse() {
    for code in [-11, -113] {
        let send = format!("$send endpoint=b to=a op=1 = {code}");
        let judgement = judge(&format!("fi_close fid=a = 0; {send}; await 1; $hang"));
        assert_eq!(judgement.findings, [], "{code}");
        assert!(judgement.inconclusive.is_some_and(|why| why.contains("turned down")), "{code}");
    }
}
