//! Operations and their completions, and the schedules that may be skipped among them.

use crate::{check, parse, statuses};
use tenure_explore::ClaimStatus::{Holds, Refuted};
use tenure_explore::{Exploration, Explorer, Limits, Method, explore, explore_unreduced};

const PAIR: &str = "libfabric rdm\na = fi_endpoint()\nb = fi_endpoint()\n";

#[test]
fn three_senders_give_every_order_in_few_states() {
    let program = "libfabric rdm
        a = fi_endpoint()
        repeat 3 { r = fi_recv(a) }
        repeat 3 { sender = fi_endpoint(); s = fi_send(sender, to: a) }";
    let (scenario, watch) = parse(program, "");
    let explorer = Explorer::new(Limits::default()).with_method(Method::Direct);
    let found = explorer.explore(&scenario, &scenario.semantics(), &watch);
    assert_eq!(found.outcomes.len(), 6);
    assert!(found.states < 30, "{} states", found.states);
}

#[test]
fn a_completion_may_come_before_its_post_returns() {
    let program =
        format!("{PAIR}r = fi_recv(a); sent: s = fi_send(b, to: a); callback r {{ fi_cancel(s) }}");
    let found = check(&program, "sometimes not sent before r\nsometimes sent before r");
    assert_eq!(statuses(&found), [Holds, Holds]);
}

#[test]
fn a_queue_that_is_read_hands_over_completions_only_inside_a_read() {
    let program = format!("{PAIR}r = fi_recv(a); fi_send(b, to: a); read: fi_cq_read(a)");
    let claims = "sometimes r on main\nsometimes not r completes\nnever read before r
        never r completes and read returns -FI_EAGAIN";
    assert_eq!(statuses(&check(&program, claims)), [Holds; 4]);
}

#[test]
fn the_code_that_the_model_offers_for_any_error_makes_no_claim_true() {
    let program = format!("{PAIR}r = fi_recv(a, len: 4); fi_send(b, to: a); done: fi_cancel(r)");
    for claim in [
        "never r gets error and not r gets FI_ETRUNC and not r gets FI_ECANCELED",
        "never r gets FI_EMSGSIZE",
        "never done returns -FI_EBUSY",
        "sometimes r gets -FI_ETRUNC",
    ] {
        assert_eq!(statuses(&check(&program, claim)), [Refuted], "{claim}");
    }
}

/// A few statements that race, with claims that leave most of them unwatched.
fn fabric_race(random: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let version = pick(&["rdm", "rdm", "dgram"]);
    let progress = pick(&["", "progress: FI_PROGRESS_AUTO"]);
    let posts = [
        format!("r = fi_recv(a{})", pick(&["", ", len: 4", ", from: b"])),
        format!("s = fi_send({}, to: a)", pick(&["a", "b"])),
        pick(&["fi_send(b, to: a)", "fi_recv(a)", "fi_tsend(b, to: a)", ""]).to_owned(),
    ];
    let deeds = [
        "fi_cancel(r)",
        "fi_cancel(s)",
        "fi_close(a)",
        "fi_close(b)",
        "fi_cq_read(a)",
        "fi_cq_sread(a)",
        "fi_cq_sread(b)",
        "await r",
        "await s",
        "fi_send(b, to: a)",
    ];
    let (last, aside) = (pick(&deeds), pick(&deeds));
    let block = pick(&["callback r", "callback s", "thread other"]);
    let claim = pick(&[
        "r matches s",
        "r gets error",
        "s gets error",
        "r before s",
        "s before main",
        "r on main",
        "deadlock",
    ]);
    let turn = random.usize(..posts.len());
    let posts = [&posts[turn..], &posts[..turn]].concat().join("\n");
    format!(
        "libfabric {version}\na = fi_endpoint({progress})\nb = fi_endpoint()\n{posts}
         {block} {{ {aside} }}\n{last}\nsometimes {claim}"
    )
}

fn gni_race(random: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let progress = pick(&["", "progress: FI_PROGRESS_MANUAL"]);
    let raw = (
        "x = _gnix_dgram_alloc(a, GNIX_DGRAM_WC); y = _gnix_dgram_alloc(b, GNIX_DGRAM_BND)
         r = _gnix_dgram_wc_post(x); s = _gnix_dgram_bnd_post(y, to: a)",
        [
            "GNI_EpPostDataCancel(x)",
            "GNI_EpPostDataCancel(y)",
            "_gnix_dgram_free(x)",
            "_gnix_dgram_wc_post(x)",
            "_gnix_dgram_poll(a, blocking: true)",
            "_gnix_dgram_unpack_buf(x, GNIX_DGRAM_OUT_BUF, 1)",
        ]
        .as_slice(),
    );
    let managed = (
        "_gnix_cm_nic_enable(a); _gnix_cm_nic_enable(b)
         r = _gnix_cm_nic_send(b, to: a, data: \"x\"); s = _gnix_vc_connect(b, to: a)",
        ["_gnix_vc_connect(a, to: b)", "_gnix_cm_nic_progress(a)"].as_slice(),
    );
    let (posts, own_deeds) = if pick(&["raw", "managed"]) == "raw" { raw } else { managed };
    let common = [
        "_gnix_cm_nic_free(a)",
        "_gnix_cm_nic_free(b)",
        "_gnix_cm_nic_progress(a, awaiting: r)",
        "await r",
        "await s",
    ];
    let deeds = [own_deeds, &common].concat();
    let (last, aside) = (pick(&deeds), pick(&deeds));
    let block = pick(&["callback r", "callback s", "thread other"]);
    let claim = pick(&["r from b", "s gets error", "r before s", "r on main", "deadlock"]);
    format!(
        "gni\na = _gnix_cm_nic_alloc({progress})\nb = _gnix_cm_nic_alloc()\n{posts}
         {block} {{ {aside} }}\n{last}\nsometimes {claim}"
    )
}

#[test]
fn reductions_keep_the_outcomes_and_the_faults_of_libfabric_races() {
    assert_reductions_lose_nothing(fabric_race);
}

#[test]
fn reductions_keep_the_outcomes_and_the_faults_of_gni_races() {
    assert_reductions_lose_nothing(gni_race);
}

fn assert_reductions_lose_nothing(race: fn(&mut fastrand::Rng) -> String) {
    let rounds = if std::env::var_os("TENURE_DEEP").is_some() { 2000 } else { 120 };
    let mut random = fastrand::Rng::with_seed(4);
    let (mut reduced_states, mut all_states) = (0, 0);
    for _ in 0..rounds {
        let text = race(&mut random);
        let (scenario, watch) = parse(&text, "");
        let [reduced, full] = [explore, explore_unreduced]
            .map(|search| search(&scenario, &scenario.semantics(), &watch, &Limits::default()));
        let summary = |found: &Exploration| {
            assert_eq!(found.cut, None, "{text}");
            let outcomes = found
                .outcomes
                .iter()
                .map(|allowed| (watch.describe(&allowed.outcome), allowed.disputed));
            let faults =
                found.faults.iter().map(|fault| (fault.breach.rule.to_string(), fault.disputed));
            outcomes.chain(faults).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(summary(&reduced), summary(&full), "{text}");
        reduced_states += reduced.states;
        all_states += full.states;
    }
    assert!(2 * reduced_states < all_states, "{reduced_states} of {all_states} states");
}
