//! What the GNI provider is offered, and what it owes.

use crate::run::{OTHER, Run, rules};
use tenure_model::*;

/// `a` and `b` have progress threads, and `m` has none.
const NICS: &str = "a = _gnix_cm_nic_alloc; b = _gnix_cm_nic_alloc;
    m = _gnix_cm_nic_alloc progress=FI_PROGRESS_MANUAL";

const ENABLED: &str = "_gnix_cm_nic_enable nic=a; _gnix_cm_nic_enable nic=b";

fn nics(script: &str) -> Run {
    Run::of(Version::Gni, NICS).then(script)
}

#[test]
fn a_message_is_offered_whole_to_its_targets_thread_alone() {
    let run = nics(ENABLED).then("@1! s = _gnix_cm_nic_send nic=a to=b data=hi");
    let mut completion = Completion::new(Code::SUCCESS);
    completion.source = Some(Handle::Of(run.id("a")));
    (completion.data, completion.length) = (Some(b"hi".to_vec()), Some(2));
    let (thread, operation) = (Thread::Spare(run.id("b")), run.id("s"));
    let delivery = Step::Complete { thread, operation, completion: completion.into() };
    assert_eq!(run.state.callback_starts(&run.semantics, &[], &|_| true), [delivery]);
}

#[test]
fn a_send_is_refused_if_it_is_too_long_and_may_be_if_its_peer_is_busy() {
    let run = nics(ENABLED);
    let send = |length: u32| format!("@1! _gnix_cm_nic_send nic=a to=b data=x len={length}");
    assert_eq!(run.then(&send(127)).codes(), [Code::SUCCESS]);
    assert_eq!(run.then(&send(128)).codes(), [-Code::FI_ENOSPC]);
    let again = run.then("_gnix_cm_nic_send nic=a to=b data=x").then(&send(1));
    assert_eq!(again.codes(), [Code::SUCCESS, -Code::FI_EAGAIN]);
}

#[test]
fn a_poll_that_skips_a_failed_post_says_so() {
    let mut run = nics(
        "d = _gnix_dgram_alloc nic=m type=GNIX_DGRAM_BND; x = _gnix_dgram_bnd_post dgram=d to=a timeout;
        @1! poll = _gnix_dgram_poll nic=m",
    );
    run.take(&Step::Reap { operation: run.id("x"), by: run.id("poll") });
    let skipping = Step::Return(OTHER, Reply::code(-Code::FI_EIO));
    assert_eq!(run.breaks(&skipping), [Rule::GniFailureCallsBack]);
}

#[test]
fn a_first_message_may_be_refused_once_earlier_traffic_could_fill_the_bound_pool() {
    // Each peer may hold a datagram, and so may each message that has yet to be delivered.
    let message = "peer = _gnix_cm_nic_alloc; _gnix_cm_nic_send nic=a to=peer data=x;";
    let codes = |run: &Run| run.then("@1! _gnix_cm_nic_send nic=a to=b data=x").codes();
    let run = nics(ENABLED).then(&message.repeat(63));
    assert_eq!(codes(&run), [Code::SUCCESS]);
    assert_eq!(codes(&run.then(message)), [Code::SUCCESS, -Code::FI_EAGAIN]);
}

#[test]
fn a_request_that_meets_no_failed_post_is_not_dropped() {
    let run = nics(
        "d = _gnix_dgram_alloc nic=a type=GNIX_DGRAM_BND; x = _gnix_dgram_bnd_post dgram=d to=b",
    );
    assert_eq!(run.breaks(&Step::Lose(run.id("x"))), [Rule::GniParked]);
}

#[test]
fn a_loop_may_spin_until_the_callback_that_it_awaits_has_returned() {
    let mut run = nics(ENABLED)
        .then("x = _gnix_cm_nic_send nic=a to=b data=x; @1! spin = _gnix_cm_nic_progress nic=m awaiting=x");
    let thread = run.begin("x");
    assert_eq!(run.obligations(), [""; 0]);
    run.take(&Step::EndCallback(thread));
    assert_eq!(run.obligations(), ["spin returns: call.returns"]);
}

#[test]
fn a_nic_must_not_be_freed_under_a_call_that_can_call_back() {
    for (other, breaks) in [
        ("_gnix_cm_nic_progress nic=a", &[Rule::GniIdleAtTeardown][..]),
        ("_gnix_vc_connect nic=a to=b", &[Rule::GniIdleAtTeardown]),
        ("fi_getname nic=a", &[]),
    ] {
        let run = nics(ENABLED).then(&format!("@1! {other}; @2 x = _gnix_cm_nic_free nic=a"));
        assert_eq!(run.breaks(&Step::TakeEffect(run.id("x"))), breaks, "{other}");
    }
}

#[test]
fn a_datagram_is_no_leak_if_its_callback_came_after_its_nics_teardown_began() {
    let failed = nics(
        "d = _gnix_dgram_alloc nic=a type=GNIX_DGRAM_BND; x = _gnix_dgram_bnd_post dgram=d to=b timeout; settle",
    );
    for (meanwhile, is_leak) in [
        ("_gnix_cm_nic_free nic=a", false),
        ("_gnix_cm_nic_free nic=b", true),
        ("fi_getname nic=a", true),
    ] {
        let run = failed.then(&format!("@1 {meanwhile}; run x"));
        let leaks = rules(&run.state.leaks(&run.semantics).breaches);
        assert_eq!(leaks.contains(&Rule::LeakedDatagram), is_leak, "{meanwhile}");
    }
}
