//! What the model says of a thread that reads a libfabric queue in vain.

use crate::run::Run;
use tenure_model::Version::Rdm;

/// An endpoint `e` whose queue is `q`, and its peers `a` and `b`.
const SET_UP: &str = "a = fi_endpoint; b = fi_endpoint; f = fi_fabric; d = fi_domain fabric=f;
    v = fi_av_open domain=d; q = fi_cq_open domain=d by_hand; idle = fi_cq_open domain=d by_hand;
    n = fi_cntr_open domain=d; e = fi_endpoint domain=d; fi_ep_bind endpoint=e fid=v;
    fi_ep_bind endpoint=e fid=q; fi_ep_bind endpoint=e fid=n; fi_enable endpoint=e;
    fi_av_insert av=v endpoint=a; fi_av_insert av=v endpoint=b";

fn explanation(script: &str) -> String {
    let run = Run::of(Rdm, SET_UP).then(script);
    run.state.outstanding(run.id("x")).explanation(&|id| run.name(id))
}

#[test]
fn a_receive_that_takes_anything_is_the_least_likely_to_be_awaited() {
    let run = Run::of(Rdm, SET_UP).then(
        "any = fi_recv endpoint=e; tagged = fi_trecv endpoint=e tag=1;
        directed = fi_recv endpoint=e from=a; silent = fi_inject endpoint=e to=a;
        fi_recv endpoint=b",
    );
    let awaited = |run: &Run, object| {
        Vec::from_iter(run.state.awaited_through(run.id(object)).into_iter().map(|id| run.name(id)))
    };
    assert_eq!(awaited(&run, "q"), ["tagged", "directed", "any"]);
    assert_eq!(awaited(&run, "n"), ["tagged", "directed", "silent", "any"]);
    assert_eq!(awaited(&run, "idle"), [""; 0]);
    assert_eq!(awaited(&run.then("fi_close fid=e"), "q"), [""; 0]);
}

#[test]
#[rustfmt::skip]
fn a_receive_is_explained_by_the_closest_messages() {
    let closest = "x, which wants tag 0x0 from a: the closest unmatched message is";
    for (messages, words) in [
        ("m = fi_tsend endpoint=a to=e tag=0", "m (tag 0x0), which fits"),
        ("m = fi_send endpoint=a to=e; o = fi_tsend endpoint=b to=e tag=255",
            "o (tag 0xff), which differs in the bits 0xff and comes from b, then m (an untagged message), which is of the other kind"),
        // A wrong peer counts as four bits, and only two messages are named.
        ("fi_tsend endpoint=a to=e tag=31; m = fi_tsend endpoint=b to=e tag=0; o = fi_tsend endpoint=a to=e tag=7",
            "o (tag 0x7), which differs in the bits 0x7, then m (tag 0x0), which comes from b"),
        ("fi_tsend endpoint=a to=e tag=31; m = fi_tsend endpoint=a to=b tag=0; o = fi_tsend endpoint=a to=e tag=7",
            "o (tag 0x7), which differs in the bits 0x7, then m (tag 0x0), which went to b"),
    ] {
        let script = format!("x = fi_trecv endpoint=e from=a tag=0; {messages}");
        assert_eq!(explanation(&script), format!("{closest} {words}"));
    }
    assert_eq!(
        explanation("x = fi_trecv endpoint=e tag=6 ignore=3; m = fi_tsend endpoint=a to=e tag=13; fi_send endpoint=a to=b"),
        "x, which wants tag 0x6 (ignoring 0x3) from anyone: the closest unmatched message is m (tag 0xd), which differs in the bits 0x8",
    );
    assert_eq!(
        explanation("x = fi_recv endpoint=e; fi_send endpoint=a to=b; fi_close fid=b"),
        "x, which wants an untagged message from anyone, and has no unmatched message",
    );
}

#[test]
fn a_send_is_explained_by_what_became_of_its_message() {
    for (script, fate) in [
        ("", "where no receive is known to have taken it"),
        ("fi_close fid=a", "which has been closed"),
        ("fi_recv endpoint=a; settle", "where a receive has taken it"),
    ] {
        let words = explanation(&format!("x = fi_send endpoint=b to=a; {script}"));
        assert_eq!(words, format!("x, which sends an untagged message to a, {fate}"));
    }
}
