//! What a finding says was seen and allowed, where that depends on the state.

use super::opencl;
use crate::faulty_operations::{fabric, gni};
use tenure_judge::Judgement;

/// Each case is a trace, and its first finding as `seen | allowed`.
#[track_caller]
fn assert_says(judge: impl Fn(&str) -> Judgement, cases: &[(&str, &str)]) {
    let say = |trace| {
        judge(trace)
            .findings
            .first()
            .map(|finding| format!("{} | {}", finding.seen, finding.allowed))
    };
    let found = cases.iter().map(|&(trace, due)| (say(trace).unwrap_or_default(), due));
    let wrong: Vec<_> = found.filter(|(found, due)| found != due).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[rustfmt::skip]
fn in_opencl() {
    assert_says(opencl(""), &[
        ("CreateSampler context=c name=s = 0 handle=s; GetSamplerInfo sampler=s info=CL_SAMPLER_REFERENCE_COUNT = 0 value=2",
            "the count of `s` was 2 | 1"),
        ("CreateUserEvent context=c name=g = 0 handle=g; SetUserEventStatus event=g status=-5 = 0; $status event=g = 0 value=2",
            "the status of `g` was CL_SUBMITTED, after the driver had acted as if it had failed | no earlier status"),
        ("CreateUserEvent context=c name=g = 0 handle=g; SetUserEventStatus event=g status=0 = 0; $status event=g = 0 value=2",
            "the status of `g` was CL_SUBMITTED, after the driver had acted as if it had reached CL_COMPLETE | no earlier status"),
        ("$gate; SetUserEventStatus event=g status=0 = 0; $write name=e = 0 event=e; CreateCommandQueue context=c = 0 handle=r;
            EnqueueReadBuffer queue=r buffer=b after=[g,e] blocking=true; $hang",
            "a thread waits for a command that needs `e`, in an unflushed queue | flushing the queue of `e` first"),
    ]);
}

#[test]
#[rustfmt::skip]
fn in_libfabric() {
    assert_says(fabric::judge, &[
        ("fi_fabric name=f = 0 handle=f; fi_enable endpoint=f",
            "fi_enable was given the fabric `f` | an open endpoint"),
        ("fi_endpoint name=e = 0 handle=e; fi_close fid=e = 0; fi_enable endpoint=e",
            "fi_enable was given `e`, which is not open | an open endpoint"),
        ("$recv endpoint=a len=4 op=1 name=r = 0; $send endpoint=b to=a op=2 = 0; @9 done 1 status=-265 message=2",
            "`r` completed with -FI_ETRUNC | FI_ETRUNC"),
    ]);
}

#[test]
#[rustfmt::skip]
fn in_gni() {
    assert_says(gni::judge, &[
        ("$bnd nic=a name=d = 0 handle=d; $listen dgram=d op=1",
            "_gnix_dgram_wc_post was given `d`, a bound datagram | a wildcard one"),
        ("$nic name=n = 0 handle=n; $wc nic=n name=w = 0 handle=w; $close nic=n = 0; $close nic=a = 0; $close nic=b = 0; $close nic=m = 0; finished",
            "the wildcard datagram `w` of `n` was never freed | _gnix_dgram_free for each allocation"),
        ("$nic name=n = 0 handle=n; $wc nic=n name=w = 0 handle=w; $wc nic=n = 0 handle=v; $close nic=n = 0; $close nic=a = 0; $close nic=b = 0; $close nic=m = 0; finished",
            "2 wildcard datagrams of `n` were never freed, from `w` on | _gnix_dgram_free for each allocation"),
        ("$wc nic=a name=w = 0 handle=w; $listen dgram=w op=1 = 0; $free dgram=w",
            "`w` was freed while it was still posted, with no partner | freeing it once its callback has begun, or cancelling the post first"),
        ("$bnd nic=a name=d = 0 handle=d; $call dgram=d to=b timeout=true op=1 = 0; $free dgram=d",
            "`d` was freed while it was still posted, and its callback had not begun | freeing it once its callback has begun, or cancelling the post first"),
    ]);
}
