//! Faulty libfabric providers. Thread 9 is the one that polls in the background.

use super::{Fault, assert_covers, misjudged, spell_out};
use crate::shorthand::judge_alone;
use tenure_judge::Judgement;
use tenure_model::Api;

const ABBREVIATIONS: &[(&str, &str)] = &[
    ("$set_up", "fi_endpoint = 0 handle=a; fi_endpoint = 0 handle=b; fi_endpoint = 0 handle=c"),
    ("$pair", "$recv endpoint=a op=1 = 0 handle=r; $send endpoint=b to=a op=2 = 0"),
    ("$short", "$recv endpoint=a len=4 op=1 = 0; $send endpoint=b to=a op=2 = 0"),
    ("$refused", "$assembled; fi_close fid=v = -16"),
    // `b` sends to `e`, which learns its address only afterwards.
    (
        "$late",
        "$assembled; $send endpoint=b to=e op=1 = 0; @9 done 1; fi_av_insert av=v endpoint=b = 0",
    ),
    // An endpoint `e` whose address vector is empty.
    (
        "$assembled",
        "fi_fabric = 0 handle=f; fi_domain fabric=f = 0 handle=d; fi_av_open domain=d = 0 handle=v;
        fi_cq_open domain=d = 0 handle=q; fi_endpoint domain=d = 0 handle=e;
        fi_ep_bind endpoint=e fid=v = 0; fi_ep_bind endpoint=e fid=q = 0; fi_enable endpoint=e = 0",
    ),
    (
        "$reserved",
        "fi_tsend endpoint=b to=a op=1 = 0; fi_tsend endpoint=b to=a op=2 = 0;
        $peek,FI_CLAIM] op=3 = 0 handle=p; @9 done 3 message=1",
    ),
    ("$peek", "fi_trecvmsg endpoint=a flags=[FI_PEEK"),
    ("$pool", "fi_recvmsg endpoint=a len=1024 flags=[FI_MULTI_RECV] op=1 = 0"),
    (
        "$filled",
        "fi_recvmsg endpoint=e len=1024 flags=[FI_MULTI_RECV] op=1 = 0;
        $send endpoint=b to=e len=1024 op=2 = 0; @9 done 1 message=2",
    ),
    (
        "$silent",
        "malloc = 0 handle=h; fi_endpoint selective=true = 0 handle=e;
        $send endpoint=e to=a host=h op=1 = 0",
    ),
    ("$counted", "fi_endpoint counts=[FI_SEND,FI_RECV] = 0 handle=e"),
    ("$hang", "timeout waited_ms=2000"),
];

const UNTAGGED: &[(&str, &str)] = &[("$recv", "fi_recv"), ("$send", "fi_send")];
const TAGGED: &[(&str, &str)] = &[("$recv", "fi_trecv tag=0x7"), ("$send", "fi_tsend tag=0x7")];

/// Judges the set-up and then an untagged trace, on reliable endpoints.
pub fn judge(trace: &str) -> Judgement {
    judge_under("", trace)
}

/// The same under these readings, which are separated by commas.
pub fn judge_under(readings: &str, trace: &str) -> Judgement {
    let trace = spell_out(&[ABBREVIATIONS, UNTAGGED].concat(), trace);
    judge_alone(&format!("api=libfabric version=rdm readings=[{readings}]"), &trace)
}

/// Faults on either type of endpoint.
#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    ("call.succeeds", "$recv endpoint=a op=1 = -22"),
    ("call.returns", "fi_close fid=a; $hang"),
    ("call.does-not-crash", "$pair; crash"),
    ("close.busy-is-refused", "$assembled; fi_close fid=q = 0"),
    ("close.busy-is-refused", "$assembled; fi_close fid=v = -22"),
    ("close.refusal-changes-nothing?", "$refused; fi_av_insert av=v endpoint=a = -22"),
    ("close.refusal-changes-nothing?", "$refused; fi_close fid=v; crash"),
    ("close.refusal-changes-nothing?", "$refused; $pair; @9 done 1 message=2 source=c"),
    ("close.discards-silently", "$recv endpoint=a op=1 = 0; fi_close fid=a = 0; @9 done 1 status=125"),
    ("receive.posted-order", "$pair; $recv endpoint=a op=3 = 0; @9 done 3 message=2"),
    ("receive.posted-order", "fi_endpoint directed=true = 0 handle=e; $recv endpoint=e op=1 = 0; $recv endpoint=e from=b op=2 = 0; $send endpoint=b to=e op=3 = 0; @9 done 2 message=3"),
    ("receive.same-kind", "fi_recv endpoint=a op=1 = 0; fi_tsend endpoint=b to=a op=2 = 0; @9 done 1 message=2"),
    ("receive.same-kind", "fi_trecv endpoint=a op=1 = 0; fi_send endpoint=b to=a op=2 = 0; @9 done 1 message=2"),
    ("receive.tag-matches", "fi_trecv endpoint=a tag=0x10 ignore=0xf op=1 = 0; fi_tsend endpoint=b to=a tag=0x8000000000000010 op=2 = 0; @9 done 1 message=2"),
    ("receive.source-matches", "fi_endpoint directed=true = 0 handle=e; $recv endpoint=e from=c op=1 = 0; $send endpoint=b to=e op=2 = 0; @9 done 1 message=2"),
    ("receive.source-is-ignored", "fi_endpoint directed=false = 0 handle=e; $recv endpoint=e from=c op=1 = 0; $recv endpoint=e op=2 = 0; $send endpoint=b to=e op=3 = 0; @9 done 2 message=3"),
    ("message.delivered-once", "$pair; $recv endpoint=a op=3 = 0; @9 done 1 message=2; @9 done 3 message=2"),
    ("message.delivered-once", "$recv endpoint=a op=1 = 0; $send endpoint=b to=c op=2 = 0; @9 done 1 message=2"),
    ("message.delivered-once", "$recv endpoint=a op=1 = 0; @9 done 1"),
    ("message.intact", "$pair; @9 done 1 message=corrupt"),
    ("message.intact", "$pair; @9 done 1 message=2 length=15"),
    ("send.completes", "$pair; @9 done 1 message=2; await 2; $hang"),
    ("completion.once", "$pair; @9 done 1 message=2; @9 done 1 message=2"),
    ("completion.once", "$pair; @9 done 2; @9 done 2"),
    ("completion.once", "@9 done 7"),
    ("completion.once", "$send endpoint=b to=a op=1 = -11; @9 done 1"),
    ("completion.own-queue", "fi_endpoint by_hand=true = 0 handle=e; $pair; fi_cq_read cq=e; done 1 message=2"),
    ("completion.error-needs-a-cause", "$pair; @9 done 1 status=5"),
    ("completion.error-is-positive", "$short; @9 done 1 status=-265 message=2 overflow=12"),
    ("completion.reports-tag", "fi_trecv endpoint=a ignore=0xf op=1 = 0; fi_tsend endpoint=b to=a tag=0x3 op=2 = 0; @9 done 1 message=2 tag=0x0"),
    ("source.names-sender", "$pair; @9 done 1 message=2 source=c"),
    ("source.names-sender", "$pair; @9 done 1 message=2 source=FI_ADDR_NOTAVAIL"),
    ("source.unknown-sender", "$assembled; fi_av_insert av=v endpoint=a = 0; $recv endpoint=e op=1 = 0; $send endpoint=b to=e op=2 = 0; @9 done 1 message=2 source=a"),
    ("truncation.reports-length", "$short; @9 done 1 message=2 length=16"),
    ("truncation.reports-overflow", "$short; @9 done 1 status=265 message=2 length=4 overflow=0"),
    ("truncation.endpoint-survives?", "$short; @9 done 1 status=265 message=2; $recv endpoint=a op=3 = 0; $send endpoint=b to=a op=4 = 0; @9 done 3 status=107"),
    ("cancel.completes", "$recv endpoint=a op=1 = 0 handle=r; fi_cancel operation=r = 0; await 1; $hang"),
    ("cancel.only-on-request", "$recv endpoint=a op=1 = 0 handle=r; $recv endpoint=a op=2 = 0; fi_cancel operation=r = 0; @9 done 2 status=125"),
    ("completion.only-on-request", "fi_inject endpoint=b to=a op=1 = 0; @9 done 1"),
    ("completion.only-on-request", "fi_endpoint selective=true = 0 handle=e; $recv endpoint=e op=1 = 0; $send endpoint=b to=e op=2 = 0; @9 done 1 message=2"),
    ("data.reaches-entry", "fi_recv endpoint=a op=1 = 0; fi_injectdata endpoint=b to=a data=0x9 op=2 = 0; @9 done 1 message=2 cq_data=0x8"),
    ("data.reaches-entry", "fi_recv endpoint=a op=1 = 0; fi_senddata endpoint=b to=a data=0x0 op=2 = 0; @9 done 1 cq_data=none"),
    ("data.only-if-sent", "$pair; @9 done 1 message=2 cq_data=0x0"),
    ("counter.counts-completions", "$counted; $recv endpoint=e op=1 = 0; fi_cntr_read cntr=e = 0 value=1"),
    ("counter.counts-completions", "$counted; $send endpoint=e to=a op=1 = 0; fi_cntr_read cntr=e = 0 value=1; fi_cntr_read cntr=e = 0 value=0"),
    ("counter.counts-completions", "$counted; $send endpoint=e to=a op=1 = 0; fi_cntr_wait cntr=e threshold=2 = 0"),
    ("counter.wait-ends", "$counted; $send endpoint=e to=a op=1 = 0; @9 done 1; fi_cntr_wait cntr=e threshold=1; $hang"),
    ("counter.wait-ends", "$counted; $send endpoint=e to=a op=1 = 0; fi_cntr_wait cntr=e threshold=1 = -259"),
    ("peek.completes", "$peek] op=1 = 0; await 1; $hang"),
    ("peek.reports-message", "fi_tsend endpoint=b to=a op=1 = 0; $peek] op=2 = 0; @9 done 2 length=0"),
    ("peek.reports-message", "fi_tsend endpoint=b to=a tag=0x1 op=1 = 0; $peek] ignore=0x1 op=2 = 0; @9 done 2 tag=0x0"),
    ("peek.reports-message", "fi_tsenddata endpoint=b to=a data=0x9 op=1 = 0; $peek] op=2 = 0; @9 done 2 cq_data=none"),
    ("peek.names-sender?", "fi_tsend endpoint=b to=a op=1 = 0; $peek] op=2 = 0; @9 done 2 source=c"),
    ("multi-receive.kept-until-full", "$pool; fi_send endpoint=b to=a len=500 op=2 = 0; fi_send endpoint=b to=a len=260 op=3 = 0; @9 got 1 message=2 length=500 offset=0 more=true; @9 done 1 message=3 length=260 offset=500"),
    ("message.intact", "fi_recvmsg endpoint=a len=256 flags=[FI_MULTI_RECV] op=1 = 0; fi_send endpoint=b to=a op=2 = 0; fi_send endpoint=b to=a op=3 = 0; @9 got 1 message=2 more=true; @9 done 1 message=3 length=8"),
    ("completion.once", "$pair; @9 got 1 message=2 more=true"),
    ("peek.finds-arrived", "fi_tsend endpoint=b to=a op=1 = 0; $peek] op=2 = 0; @9 done 2; $peek] op=3 = 0; @9 done 3 status=42"),
    ("message.delivered-once", "$peek] op=1 = 0; @9 done 1"),
    ("message.delivered-once", "fi_tsend endpoint=b to=a op=1 = 0; $peek,FI_DISCARD] op=2 = 0; @9 done 2; fi_trecv endpoint=a op=3 = 0; @9 done 3 message=1"),
    ("claim.reserves", "$reserved; fi_trecv endpoint=a op=4 = 0; @9 done 4 message=1"),
    ("claim.gets-reserved", "$reserved; fi_trecvmsg endpoint=a flags=[FI_CLAIM] claim=p op=4 = 0; @9 done 4 message=2"),
    ("multi-receive.packs-messages", "$pool; fi_send endpoint=b to=a op=2 = 0; @9 got 1 message=2 length=16 offset=1009 more=true"),
    ("multi-receive.packs-messages", "$pool; fi_send endpoint=b to=a op=2 = 0; fi_send endpoint=b to=a op=3 = 0; @9 got 1 message=2 length=16 offset=0 more=true; @9 got 1 message=3 length=16 offset=15 more=true"),
    ("multi-receive.kept-until-full", "$pool; fi_send endpoint=b to=a len=768 op=2 = 0; @9 done 1 message=2"),
    ("multi-receive.not-passed-over?", "$pool; fi_send endpoint=b to=a len=1025 op=2 = 0; @9 done 1 message=none"),
    ("multi-receive.released-when-full", "$pool; fi_send endpoint=b to=a len=961 op=2 = 0; @9 got 1 message=2 more=true; @9 done 2; await 1; $hang"),
    ("message.delivered-once", "$pool; fi_send endpoint=b to=a op=2 = 0; @9 got 1 message=2 more=true; @9 got 1 message=2 more=true"),
];

/// What only reliable endpoints promise.
#[rustfmt::skip]
const RELIABLE_FAULTS: &[Fault] = &[
    ("receive.takes-unexpected", "$send endpoint=b to=a op=1 = 0; @9 done 1; $recv endpoint=a op=2 = 0; await 2; $hang"),
    ("message.arrives", "$pair; @9 done 2; await 1; $hang"),
    ("message.passes-unexpected?", "fi_send endpoint=b to=a op=1 = 0; fi_tsend endpoint=b to=a op=2 = 0; fi_trecv endpoint=a op=3 = 0; @9 done 1; @9 done 2; await 3; $hang"),
    ("truncation.endpoint-survives?", "$short; @9 done 1 status=265 message=2; @9 done 2; $recv endpoint=a op=3 = 0; $send endpoint=b to=a op=4 = 0; @9 done 4; await 3; $hang"),
    ("receive.knows-late-sender?", "$late; $recv endpoint=e from=b op=2 = 0; await 2; $hang"),
    ("receive.knows-late-sender?", "$late; $recv endpoint=e from=b op=2 = 0; $recv endpoint=e op=3 = 0; @9 done 3 message=1"),
    ("receive.knows-late-sender?", "$late; $send endpoint=b to=e op=2 = 0; $recv endpoint=e from=b op=3 = 0; @9 done 3 message=2"),
    ("send.ends-if-peer-closes?", "$send endpoint=b to=a op=1 = 0; fi_close fid=a = 0; await 1; $hang"),
    ("cancel.completes", "fi_close fid=a = 0; $send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; await 1; $hang"),
    ("cancel.completes", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = -2; fi_close fid=a = 0; await 1; $hang"),
    ("cancel.completes", "$pair; fi_close fid=b = 0; fi_cancel operation=r = 0; await 1; $hang"),
    ("cancel.does-not-wait-for-peer?", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; await 1; $hang"),
    ("cancel.does-not-wait-for-peer?", "fi_endpoint by_hand=true = 0 handle=e; $recv endpoint=a op=1 = 0 handle=r; $send endpoint=e to=a op=2 = 0; fi_cancel operation=r = 0; await 1; $hang"),
    ("message.sender-order", "$pair; $send endpoint=b to=a op=3 = 0; @9 done 1 message=3"),
    ("peek.finds-waiting", "fi_tsend endpoint=b to=a op=1 = 0; @9 done 1; $peek] until=found op=2; $hang"),
    ("multi-receive.release-is-last", "$pool; fi_send endpoint=b to=a len=512 op=2 = 0; fi_send endpoint=b to=a len=500 op=3 = 0; @9 done 1 message=3"),
    ("multi-receive.released-when-full", "$pool; fi_send endpoint=b to=a len=961 op=2 = 0; fi_send endpoint=b to=a op=3 = 0; @9 got 1 message=2 more=true; @9 got 1 message=3 more=true"),
    ("multi-receive.release-is-last", "$pool; fi_send endpoint=b to=a len=1000 op=2 = 0; @9 done 1 message=none; @9 got 1 message=2 more=true"),
    ("multi-receive.kept-until-full", "$pool; fi_recv endpoint=a len=600 op=2 = 0; fi_send endpoint=b to=a len=512 op=3 = 0; fi_send endpoint=b to=a len=512 op=4 = 0; @9 done 1 message=3; @9 done 2 message=4"),
    ("progress.automatic", "fi_endpoint progress=FI_PROGRESS_AUTO by_hand=true = 0 handle=e; $recv endpoint=a op=1 = 0; $send endpoint=e to=a op=2 = 0; await 1; $hang"),
];

#[test]
fn each_faulty_trace_breaks_its_rule_tagged_or_not() {
    let mut wrong = Vec::new();
    for form in [UNTAGGED, TAGGED] {
        let abbreviations = [ABBREVIATIONS, form].concat();
        for (version, faults) in [("dgram", FAULTS), ("rdm", FAULTS), ("rdm", RELIABLE_FAULTS)] {
            let header = format!("api=libfabric version={version}");
            wrong.extend(misjudged(&header, &abbreviations, faults));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_rule_on_providers_has_a_faulty_trace() {
    assert_covers(Api::Fabric, &[FAULTS, RELIABLE_FAULTS].concat());
}
