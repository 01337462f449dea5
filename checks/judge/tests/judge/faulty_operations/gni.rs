//! Faulty GNI providers. Threads 8 and 9 are the progress threads of `a` and `b`, and `m` has none.

use super::{Fault, assert_covers, misjudged, spell_out};
use crate::shorthand::{broken, judge_alone};
use tenure_judge::Judgement;
use tenure_model::Api;

const HEADER: &str = "api=gni version=\"1.19\"";

#[rustfmt::skip]
const ABBREVIATIONS: &[(&str, &str)] = &[
    ("$set_up", "$nic service=3000 = 0 handle=a; $nic = 0 handle=b; $nic progress=FI_PROGRESS_MANUAL = 0 handle=m"),
    // Wildcard 1 of `b` and request 2 of `a`, in the datagrams `w` and `d`. Then the same for `m`.
    ("$pair", "$wc nic=b = 0 handle=w; $listen dgram=w op=1 = 0; $bnd nic=a = 0 handle=d; $call dgram=d to=b op=2 = 0"),
    ("$manual", "$wc nic=m = 0 handle=w; $listen dgram=w op=1 = 0 handle=r; $bnd nic=a = 0 handle=d; $call dgram=d to=m op=2 = 0"),
    ("$slot", "$bnd nic=a = 0 handle=d; $pack $in data=\"6162\" = 0 value=2"),
    ("$enabled", "$enable nic=a = 0; $enable nic=b = 0"),
    ("$nic", "_gnix_cm_nic_alloc"), ("$close", "_gnix_cm_nic_free"), ("$free", "_gnix_dgram_free"),
    ("$wc", "_gnix_dgram_alloc type=GNIX_DGRAM_WC"), ("$bnd", "_gnix_dgram_alloc type=GNIX_DGRAM_BND"),
    ("$pack", "_gnix_dgram_pack_buf"), ("$unpack", "_gnix_dgram_unpack_buf"), ("$rewind", "_gnix_dgram_rewind_buf"),
    ("$in", "dgram=d buf=GNIX_DGRAM_IN_BUF"), ("$out", "dgram=d buf=GNIX_DGRAM_OUT_BUF"),
    ("$listen", "_gnix_dgram_wc_post"), ("$call", "_gnix_dgram_bnd_post"), ("$cancel", "GNI_EpPostDataCancel"),
    ("$poll", "_gnix_dgram_poll"), ("$progress", "_gnix_cm_nic_progress"), ("$enable", "_gnix_cm_nic_enable"),
    ("$send", "_gnix_cm_nic_send data=\"6869\""), ("$connect", "_gnix_vc_connect"),
    ("$hang", "timeout waited_ms=2000"),
];

/// Judges the set-up and then the trace.
pub fn judge(trace: &str) -> Judgement {
    judge_alone(HEADER, &spell_out(ABBREVIATIONS, trace))
}

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    ("call.succeeds", "$nic = -22"),
    ("call.returns", "$close nic=a; $hang"),
    ("call.does-not-crash", "$pair; crash"),
    ("gni-handle.null-is-refused", "$close nic=null = 0"),
    ("gni-address.from-service", "fi_getname nic=a = 0 value=3001"),
    ("gni-pool.exhaustion", "$wc nic=a = -11"),
    ("gni-pool.exhaustion", "$wc nic=a = 0 handle=p; $wc nic=a = 0 handle=q; $wc nic=a = 0 handle=r; $wc nic=a = 0 handle=s; $wc nic=a = 0 handle=t"),
    ("gni-pool.reuse", "$slot; $free dgram=d = 0; $bnd nic=a = 0 handle=d; $unpack $in len=2 op=1; done 1 data=\"0000\""),
    ("gni-buffer.pack-fits", "$slot; $pack $in data=\"61\" len=127 = 0 value=126"),
    ("gni-buffer.keeps-bytes", "$slot; $unpack $in len=2 op=1; done 1 data=\"6261\""),
    ("gni-buffer.unpack-clips", "$slot; $unpack $in len=200 op=1; done 1 length=200"),
    ("gni-buffer.rewind", "$slot; $rewind $in = 0; $unpack $in len=2 op=1; done 1 data=\"0000\""),

    ("gni-post.busy-peer", "$slot; $call dgram=d to=b op=1 = -16"),
    ("gni-post.busy-peer", "$slot; $call dgram=d to=b op=1 = 0; $bnd nic=a = 0 handle=e; $call dgram=e to=b op=2 = 0"),
    ("gni-match.addressee", "$pair; $wc nic=a = 0 handle=v; $listen dgram=v op=3 = 0; @8 done 3 message=2"),
    ("gni-match.addressee", "$pair; $wc nic=a = 0 handle=v; $listen dgram=v op=3 = 0; @8 done 3 message=1"),
    ("gni-match.bound-first", "$bnd nic=b = 0 handle=e; $call dgram=e to=a op=3 = 0; $pair; @9 done 1 message=2"),
    ("gni-match.oldest-wildcard", "$wc nic=b = 0 handle=v; $listen dgram=v op=3 = 0; $pair; @9 done 1 message=2"),
    ("gni-match.self?", "$wc nic=a = 0 handle=w; $listen dgram=w op=1 = 0; $slot; $call dgram=d to=a op=2 = 0; @8 done 1 message=2"),
    ("gni-match.swaps-payloads", "$pair; @9 done 1 message=corrupt"),
    ("gni-match.swaps-payloads", "$pair; @8 done 2; $unpack $out len=1 op=3; done 3 data=\"61\""),
    ("gni-cancel.needs-a-post", "$slot; $cancel dgram=d = 0"),
    ("gni-cancel.wildcard-is-silent", "$wc nic=b = 0 handle=w; $listen dgram=w op=1 = 0; $cancel dgram=w = 0; @9 done 1 status=125"),
    ("gni-cancel.terminates", "$slot; $call dgram=d to=b op=1 = 0; $cancel dgram=d = 0; @8 done 1"),
    ("gni-cancel.terminates", "$slot; $call dgram=d to=b op=1 = 0; $cancel dgram=d = 0; $wc nic=b = 0 handle=w; $listen dgram=w op=2 = 0; @9 done 2 message=1"),
    ("gni-failure.timeout", "$slot; $call dgram=d to=b timeout=true op=1 = 0; @8 done 1"),
    ("gni-failure.needs-a-cause", "$pair; @8 done 2 status=125"),
    ("gni-failure.calls-back?", "$bnd nic=m = 0 handle=d; $call dgram=d to=b timeout=true op=1 = 0; $poll nic=m = -5"),
    ("gni-failure.calls-back?", "$slot; $call dgram=d to=b timeout=true op=1 = 0; await 1; $hang"),

    ("gni-callback.once", "$pair; @8 done 2; @8 done 2"),
    ("gni-callback.after-match", "$slot; $call dgram=d to=b op=1 = 0; @8 done 1"),
    ("gni-callback.names-peer", "$pair; @9 done 1 message=2 source=m"),
    ("gni-callback.thread", "$manual; @7 done 1"),
    ("gni-callback.thread", "$pair; $progress nic=a; done 2"),
    ("gni-progress.automatic", "$pair; @9 done 1; await 2; $hang"),
    ("gni-progress.manual", "$manual; @8 done 2; $progress nic=m awaiting=r; $hang"),
    ("gni-progress.manual", "$manual; $progress nic=m awaiting=r = 0"),
    ("gni-poll.reaps-one", "$manual; $bnd nic=m = 0 handle=e; $call dgram=e to=b timeout=true op=3 = 0; $poll nic=m; done 1; done 3 status=110"),
    ("gni-poll.result", "$manual; @1 $poll nic=m; $poll nic=m; done 1; = 0; @1 = -22"),
    ("gni-poll.blocks", "$poll nic=m blocking=true = 0"),
    ("gni-teardown.cancels-posts", "$slot; $call dgram=d to=b op=1 = 0; $close nic=a = 0; $wc nic=b = 0 handle=w; $listen dgram=w op=2 = 0; @9 done 2 message=1"),
    ("gni-teardown.is-silent", "$pair; $close nic=a = 0; @8 done 2"),
    ("gni-teardown.is-silent", "$pair; @8 got 2; $close nic=a = 0"),

    ("gni-cm.takes-wildcards", "$enable nic=a = -11"),
    ("gni-cm.reposts-wildcards", "$wc nic=b = 0 handle=p; $wc nic=b = 0 handle=q; $wc nic=b = 0 handle=r; $enabled; $send nic=a to=b op=1 = 0; @9 done 1; $send nic=a to=b op=2 = 0; await 2; $hang"),
    ("gni-cm.message-fits", "$enabled; $send nic=a to=b len=128 op=1 = 0"),
    ("gni-cm.busy-peer", "$enabled; $send nic=a to=b op=1 = -11"),
    ("gni-cm.busy-peer", "$enabled; $send nic=a to=b op=1 = 0; $send nic=a to=b op=2; @9 done 2; = -11"),
    ("gni-cm.delivers", "$enabled; $send nic=a to=b op=1 = 0; await 1; $hang"),
    ("gni-cm.delivers", "$enabled; $send nic=a to=b op=1 = 0; @9 done 1 data=\"68\""),
    ("gni-vc.connects", "$enabled; $connect nic=a to=b op=1 = 0; await 1; $hang"),
    ("gni-vc.connects", "$enable nic=a = 0; $connect nic=a to=b op=1 = 0; @8 done 1"),
    ("gni-vc.simultaneous", "$enabled; $connect nic=a to=b op=1 = 0; $connect nic=b to=a op=2 = 0; @8 done 1; await 2; $hang"),
    ("gni-vc.backlog-drains", "$enabled; $send nic=b to=a op=1 = 0; $connect nic=a to=b op=2 = 0; @8 done 1; await 2; $hang"),
];

/// Legal races, each of which turns on a step that no record shows.
#[rustfmt::skip]
const RACES: &[&str] = &[
    // The post is reaped, and its callback has yet to begin.
    "$pair; $bnd nic=a = 0 handle=e; $call dgram=e to=b op=3 = 0; @8 done 2",
    "$pair; $cancel dgram=d = -2; @8 done 2",
    // Teardown comes after the reap, or before it.
    "$pair; $close nic=a; @8 done 2; = 0; @9 done 1",
    "$pair; $close nic=a = 0; @9 done 1 status=125",
    // The cancel of a wildcard finds it matched, and the partner hears of that or does not.
    "$pair; $cancel dgram=w = 0; @9 done 1 status=125; @8 done 2 status=125",
    "$pair; $cancel dgram=w = 0; @9 done 1 status=125; @8 done 2 message=1",
    // A blocking poll loses its post to the progress thread.
    "$pair; $poll nic=a blocking=true = 0; @8 done 2",
    // A request times out by itself.
    "$pair; @8 done 2 status=110",
];

#[test]
fn each_faulty_trace_breaks_its_rule() {
    let wrong = misjudged(HEADER, ABBREVIATIONS, FAULTS);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_rule_on_the_provider_has_a_faulty_trace() {
    assert_covers(Api::Gni, FAULTS);
}

#[test]
fn a_callback_that_names_its_partner_settles_a_crowd_of_requests() {
    let request = |n| {
        format!(
            "$nic = 0 handle=c{n}; $bnd nic=c{n} = 0 handle=d{n}; $call dgram=d{n} to=b op={n} = 0;"
        )
    };
    let wildcard = |n| format!("$wc nic=b = 0 handle=w{n}; $listen dgram=w{n} op={n} = 0;");
    let posts: String = (10..40).map(request).chain((1..5).map(wildcard)).collect();
    let trace =
        spell_out(ABBREVIATIONS, &format!("{posts} @7 done 25 message=1; @7 done 26 message=1"));
    assert_eq!(broken(&judge_alone(HEADER, &trace)), ["gni-match.addressee"]);
}

#[test]
fn many_overlapping_calls_that_cannot_interfere_are_judged() {
    let each = |record: &str| -> String {
        (10..26).map(|n| format!("@{n} {};", record.replace('#', &n.to_string()))).collect()
    };
    let turns = [
        ["$nic", "= 0 handle=c#"],
        ["$enable nic=c#", "= 0"],
        ["$connect nic=c# to=b op=#", "= 0"],
        ["$progress nic=c#", "done #; @# = 0"],
        ["$poll nic=m", "= 0"],
    ];
    let calls: String = turns.as_flattened().iter().map(|record| each(record)).collect();
    let trace = spell_out(ABBREVIATIONS, &format!("$enabled; {calls} @8 done 10"));
    assert_eq!(broken(&judge_alone(HEADER, &trace)), ["gni-callback.once"]);
}

#[test]
fn a_legal_race_breaks_no_rule() {
    for race in RACES {
        let trace = spell_out(ABBREVIATIONS, race);
        assert_eq!(broken(&judge_alone(HEADER, &trace)), [""; 0], "{race}");
    }
}
