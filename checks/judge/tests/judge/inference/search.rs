//! The hidden steps that are taken to explain a record, and the orders that are kept open.

use super::run::*;
use std::sync::Arc;
use tenure_judge::inference::Sight;
use tenure_model::*;

/// `a` and `b` are polled in the background, and `h` by hand.
const ENDPOINTS: &str = "a = fi_endpoint; b = fi_endpoint; h = fi_endpoint by_hand";
const PAIR: &str = "r = fi_recv endpoint=a; s = fi_send endpoint=b to=a";

/// A queue `q` that an endpoint needs.
const IN_USE: &str = "f = fi_fabric; d = fi_domain fabric=f; q = fi_cq_open domain=d by_hand;
    e = fi_endpoint domain=d; fi_ep_bind endpoint=e fid=q";

/// `a` and `b` have progress threads, and `m` has none.
const NICS: &str = "a = _gnix_cm_nic_alloc; b = _gnix_cm_nic_alloc;
    m = _gnix_cm_nic_alloc progress=FI_PROGRESS_MANUAL";

fn reliable(script: &str) -> Run {
    Run::of(Version::Rdm, ENDPOINTS).then(script)
}

#[test]
fn a_bare_callback_is_given_the_match_that_it_needs() {
    let run = reliable(PAIR);
    let bare =
        Step::BeginCallback { thread: MAIN, callback: run.id("r"), handle: None, status: None };
    assert_eq!(run.hypothesis().observe(&run.semantics, &bare, Sight::NONE)[0].1, []);
}

#[test]
fn a_return_keeps_two_orders_open_only_against_a_dependent_call() {
    let run = reliable(IN_USE);
    let (receive, success) = ("x = fi_recv endpoint=a", Code::SUCCESS);
    for (own, code, other, orders) in [
        (receive, success, "fi_recv endpoint=a", 1),
        (receive, success, "fi_cancel operation=x", 2),
        (receive, success, "fi_recv endpoint=b", 1),
        (receive, success, "fi_send endpoint=a to=b", 1),
        (receive, success, "fi_cancel operation=null", 1),
        (receive, success, "fi_cq_read cq=h", 1),
        (receive, success, "fi_fabric", 1),
        ("fi_close fid=q", -Code::FI_EBUSY, "fi_cq_read cq=h", 1),
    ] {
        let run = run.then(&format!("@1 {own}; @2 {other}"));
        let found = run.hypothesis().observe(
            &run.semantics,
            &Step::Return(OTHER, Reply::code(code)),
            Sight::NONE,
        );
        assert_eq!(found.len(), orders, "{own}; {other}");
    }
}

#[test]
fn a_completion_takes_the_effects_of_its_own_calls_and_no_others() {
    let run = reliable("@1 s = fi_send endpoint=b to=a; @2 fi_recv endpoint=h");
    let completion = Arc::new(Completion::new(Code::SUCCESS));
    let sent = Step::Complete { thread: Thread::Numbered(9), operation: run.id("s"), completion };
    assert_eq!(run.hypothesis().observe(&run.semantics, &sent, Sight::NONE).len(), 1);
}

#[test]
fn a_call_that_hangs_may_be_all_that_holds_a_completion_up() {
    let run = reliable(PAIR).then("settle; @1! fi_fabric");
    assert_eq!(rules(&run.hypothesis().fall_silent(&run.semantics).unwrap()), [Rule::CallReturns]);
}

#[test]
fn a_return_keeps_no_order_open_against_what_cannot_bear_on_it() {
    let post = |nic| {
        format!(
            "d = _gnix_dgram_alloc nic={nic} type=GNIX_DGRAM_BND; _gnix_dgram_bnd_post dgram=d to=b timeout"
        )
    };
    for (before, other, is_open) in [
        (post("a"), "fi_getname nic=m", false),
        (post("a"), "_gnix_dgram_poll nic=m", false),
        (post("m"), "_gnix_dgram_poll nic=m", true),
    ] {
        let own = "@1 _gnix_dgram_alloc nic=m type=GNIX_DGRAM_WC";
        let run = Run::of(Version::Gni, NICS).then(&format!("{before}; {own}; @2 {other}"));
        let found = run.hypothesis().observe(
            &run.semantics,
            &Step::Return(OTHER, Reply::code(Code::SUCCESS)),
            Sight::NONE,
        );
        assert_eq!(found.len() > 1, is_open, "{before}; {other}");
    }
}

#[test]
fn a_wait_that_runs_out_of_memory_shows_no_progress() {
    let script = "e = EnqueueFillBuffer queue=q buffer=b want_event; @1! WaitForEvents events=e";
    let mut run = Run::new(standard().with_incidental_failures(), script);
    let owed = run.obligations();
    let failure = Step::Return(OTHER, Reply::code(Code::OUT_OF_HOST_MEMORY));
    let (state, breaches) =
        run.hypothesis().observe(&run.semantics, &failure, Sight::NONE).remove(0);
    run.state = State::clone(&state);
    assert_eq!(breaches, []);
    assert_eq!(owed, ["e reaches CL_COMPLETE: flush.on-blocking-call"]);
    assert_eq!(run.obligations(), owed);
}
