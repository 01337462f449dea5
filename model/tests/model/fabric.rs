//! What a libfabric provider owes, and why a program waits in vain.

use crate::run::{OTHER, Run, rules};
use std::sync::Arc;
use tenure_model::Version::{Dgram, Rdm};
use tenure_model::*;

/// `a` and `b` are polled in the background, and `h` by hand.
const ENDPOINTS: &str = "a = fi_endpoint; b = fi_endpoint; h = fi_endpoint by_hand";

/// An endpoint `e` with automatic progress, whose queue `q` is read by hand.
const ASSEMBLED: &str = "f = fi_fabric; d = fi_domain fabric=f progress=FI_PROGRESS_AUTO;
    v = fi_av_open domain=d; q = fi_cq_open domain=d by_hand; e = fi_endpoint domain=d;
    fi_ep_bind endpoint=e fid=v; fi_ep_bind endpoint=e fid=q; fi_enable endpoint=e";

const PAIR: &str = "r = fi_recv endpoint=a; s = fi_send endpoint=b to=a";

fn reliable(script: &str) -> Run {
    Run::of(Rdm, ENDPOINTS).then(script)
}

fn completing(run: &Run, name: &str, status: Code) -> Step {
    let completion = Arc::new(Completion::new(status));
    Step::Complete { thread: Thread::Numbered(9), operation: run.id(name), completion }
}

#[test]
fn a_provider_owes_only_what_both_ends_are_attended_for() {
    assert_eq!(reliable(PAIR).obligations(), ["r matches s: message.arrives"]);
    assert_eq!(Run::of(Dgram, ENDPOINTS).then(PAIR).obligations(), ["s is called: send.completes"]);
    assert_eq!(reliable("fi_recv endpoint=h; fi_send endpoint=b to=h").obligations(), [""; 0]);

    for script in [
        "r = fi_recv endpoint=h; s = fi_send endpoint=b to=h",
        "r = fi_recv endpoint=a; s = fi_send endpoint=h to=a",
    ] {
        let mut run = reliable(script);
        run.take(&Step::Match { receive: run.id("r"), message: run.id("s") });
        assert_eq!(run.obligations(), [""; 0], "{script}");
    }
}

#[test]
fn a_send_that_no_receive_takes_is_owed_an_end_only_by_a_close_or_a_cancel() {
    let owed = |script| reliable("s = fi_send endpoint=b to=a").then(script).obligations();
    assert_eq!(owed("fi_fabric"), [""; 0]);
    assert_eq!(owed("fi_close fid=a"), ["s is called: send.ends-if-peer-closes"]);
    assert_eq!(owed("fi_cancel operation=s"), ["s is called: cancel.does-not-wait-for-peer"]);
    assert_eq!(
        owed("fi_cancel operation=s; fi_close fid=a"),
        ["s is called: cancel.completes", "s is called: send.ends-if-peer-closes"]
    );
    assert_eq!(owed("fi_cancel operation=s; fi_close fid=b"), [""; 0]);
}

#[test]
fn an_endpoint_has_the_progress_of_its_domain() {
    let run = reliable(ASSEMBLED).then("r = fi_recv endpoint=e; s = fi_send endpoint=b to=e");
    assert_eq!(run.obligations(), ["r matches s: progress.automatic"]);
    assert_eq!(run.then("settle").obligations(), ["s is called: progress.automatic"]);
    assert_eq!(
        run.then("settle; run s; @1! fi_cq_sread cq=q").obligations(),
        ["r is called: message.arrives"]
    );
}

#[test]
fn a_send_may_be_held_up_only_by_an_unmatched_one_from_the_same_endpoint() {
    let owed = |other| reliable(other).then(PAIR).then("settle; run r").obligations();
    assert_eq!(owed("fi_tsend endpoint=b to=a"), ["s is called: message.passes-unexpected"]);
    assert_eq!(owed("fi_tsend endpoint=a to=a"), ["s is called: send.completes"]);
}

#[test]
fn the_background_thread_polls_nothing_while_it_reacts_to_an_entry() {
    let mut run = reliable(PAIR).then("settle");
    run.begin("s");
    assert_eq!(run.obligations(), [""; 0]);
    assert_eq!(run.then("@1! x = fi_fabric").obligations(), ["x returns: call.returns"]);
}

#[test]
fn a_queue_that_is_read_by_hand_gives_one_entry_to_each_read() {
    let is_offered =
        |run: &Run| !run.state.callback_starts(&run.semantics, &[], &|_| true).is_empty();
    let run = reliable("s = fi_send endpoint=h to=a; fi_send endpoint=h to=a");
    assert!(!is_offered(&run));
    let reading = run.then("@1! fi_cq_read cq=h");
    assert!(is_offered(&reading));
    assert!(!is_offered(&reading.then("run s")));
}

#[test]
fn a_deadlock_is_put_down_to_its_most_telling_cause() {
    for (script, awaited, rule) in [
        ("fi_send endpoint=h to=a; @1! fi_cq_sread cq=h", None, Rule::SendMayWait),
        ("x = fi_recv endpoint=h; fi_cancel operation=x", Some("x"), Rule::ProgressNeedsPolling),
        ("x = fi_send endpoint=b to=a; fi_close fid=a", Some("x"), Rule::ProgramDeadlock),
        // A message may be stuck behind one that no receive takes.
        (
            "fi_tsend endpoint=b to=a; fi_send endpoint=b to=a; x = fi_recv endpoint=a",
            Some("x"),
            Rule::ProgramDeadlock,
        ),
    ] {
        let run = reliable(script);
        let report = run.state.deadlock(
            &run.semantics,
            awaited.map(|name| run.id(name)).as_slice(),
            &|_| false,
        );
        assert_eq!(rules(&report.breaches), [rule], "{script}");
    }
}

#[test]
fn a_queue_must_not_be_closed_under_a_read() {
    let run =
        reliable(ASSEMBLED).then("@1! fi_cq_sread cq=q; fi_close fid=e; @2 x = fi_close fid=q");
    assert_eq!(run.breaks(&Step::TakeEffect(run.id("x"))), [Rule::FidIsOpen]);
}

#[test]
fn a_call_whose_result_nothing_specifies_is_offered_success_and_an_error() {
    let enable = reliable("@1! fi_enable endpoint=a");
    assert_eq!(enable.codes(), [Code::SUCCESS, -Code::FI_EOPBADSTATE]);
    let cancel = reliable("r = fi_recv endpoint=a; @1! fi_cancel operation=r");
    assert_eq!(cancel.codes(), [Code::SUCCESS, -Code::FI_ENOENT]);
}

#[test]
fn after_an_overrun_only_a_receive_that_is_too_short_fails_by_its_own_fault() {
    let mut run = reliable("r = fi_recv endpoint=a len=4; s = fi_send endpoint=b to=a; settle");
    run.take(&completing(&run, "r", Code::FI_ETRUNC));
    run.take(&Step::EndCallback(Thread::Numbered(9)));
    let failing = |length: u32| {
        let run =
            run.then(&format!("x = fi_recv endpoint=a len={length}; fi_send endpoint=b to=a"));
        run.breaks(&completing(&run, "x", Code::FI_ENOTCONN))
    };
    assert_eq!([failing(16), failing(15)], [[Rule::EndpointSurvives], [Rule::ErrorNeedsCause]]);
}

#[test]
fn a_receive_that_its_senders_close_cuts_off_may_hold_anything() {
    let run = reliable(PAIR).then("other = fi_send endpoint=b to=a; settle; fi_close fid=b");
    let mut entry = Completion::new(Code::FI_ECANCELED);
    entry.message = Payload::Of(run.id("other"));
    let cut_off =
        Step::Complete { thread: OTHER, operation: run.id("r"), completion: entry.into() };
    assert_eq!(run.breaks(&cut_off), []);
}
