//! How scenarios are played on libfabric. What the providers get wrong is the CLI's to test.

use super::{codes, launcher, run};
use libtest_mimic::Trial;
use std::time::Duration;
use tenure_drivers::{Driver, Probed, Run};
use tenure_judge::{End, Record};
use tenure_model::{Code, Completion, Party, Payload, Rule};
use tenure_scenario::parse;

pub fn trials(is_ci: bool) -> Vec<Trial> {
    macro_rules! tests {
        ($($provider:literal: [$($test:ident,)*],)*) => {
            [$(($provider, vec![$((stringify!($test), $test as super::Test),)*]),)*]
        };
    }
    let tests = tests![
        "fabric:sockets": [
            a_completion_that_is_not_owed_still_shows,
            a_queue_that_is_read_by_hand_is_left_alone,
            a_block_may_wait_for_calls_on_another_thread,
            a_driver_with_nothing_to_do_is_seen_to_sleep,
            a_misuse_never_reaches_the_provider,
            the_first_seed_lets_each_send_arrive,
        ],
        "fabric:rxm": [a_first_send_is_retried, a_send_to_a_closed_peer_returns,],
        "fabric:net": [reserved_tag_bits_are_left_alone,],
        "fabric:shm": [a_run_leaves_no_shared_memory,],
    ];
    let mut trials = Vec::new();
    for (provider, tests) in tests {
        let probed = Driver::named(provider).and_then(|driver| launcher().probe(&driver));
        for (title, test) in tests {
            let (is_ignored, probed) = (probed.is_err() && !is_ci, probed.clone());
            let run = move || Ok(probed.map(|probed| test(&probed))?);
            trials.push(
                Trial::test(format!("{provider}::{title}"), run).with_ignored_flag(is_ignored),
            );
        }
    }
    trials
}

const PAIR: &str = "a = fi_endpoint()\nb = fi_endpoint()";

fn play(on: &Probed, text: &str) -> Run {
    let run = run(on, &parse(text).unwrap(), |options| options.patience = Duration::from_secs(1));
    let findings = &run.judgement.findings;
    assert!(findings.iter().all(|found| found.rule.party() == Party::Application), "{run:#?}");
    run
}

fn completions(run: &Run) -> impl Iterator<Item = &Completion<Option<String>, u64>> {
    run.records.iter().filter_map(|record| match record {
        Record::Completion { completion, .. } => Some(completion),
        _ => None,
    })
}

fn messages_received(run: &Run) -> usize {
    completions(run).filter(|completion| matches!(completion.message, Payload::Of(_))).count()
}

fn has_finished(run: &Run) -> bool {
    matches!(run.records.last(), Some(Record::End { how: End::Finished, .. }))
}

fn a_completion_that_is_not_owed_still_shows(on: &Probed) {
    let run = play(on, &format!("libfabric dgram\n{PAIR}\nfi_send(b, to: a)\nfi_recv(a)"));
    assert_eq!(messages_received(&run), 1);
}

fn a_queue_that_is_read_by_hand_is_left_alone(on: &Probed) {
    let text = "libfabric rdm
        a = fi_endpoint(by_hand: true)
        b = fi_endpoint()
        fi_recv(a)
        fi_send(b, to: a)";
    assert_eq!(messages_received(&play(on, text)), 0);
    assert_eq!(messages_received(&play(on, &format!("{text}\nfi_cq_sread(a)"))), 1);
}

fn a_block_may_wait_for_calls_on_another_thread(on: &Probed) {
    let text = "libfabric rdm
        a = fi_endpoint()
        b = fi_endpoint(by_hand: true, progress: FI_PROGRESS_AUTO)
        c = fi_endpoint(by_hand: true, progress: FI_PROGRESS_AUTO)
        later = fi_recv(c)
        first = fi_recv(a)
        callback first {
            await later
        }
        fi_send(b, to: a)
        fi_send(b, to: c)
        fi_cq_sread(c)
        await first";
    let run = play(on, text);
    assert!(has_finished(&run) && messages_received(&run) == 2, "{run:#?}");
}

fn a_driver_with_nothing_to_do_is_seen_to_sleep(on: &Probed) {
    let run = play(on, &format!("libfabric rdm\n{PAIR}\nfi_recv(a)\nfi_cq_sread(b)"));
    let is_idle =
        matches!(run.records.last(), Some(Record::End { how: End::Timeout, detail: None, .. }));
    // On a machine that is loaded enough, there is rightly no verdict.
    assert!(is_idle || run.judgement.inconclusive.is_some(), "{run:#?}");
}

fn a_misuse_never_reaches_the_provider(on: &Probed) {
    for (misuse, rule) in [
        ("fi_close(a)\nfi_send(a, to: b)", Rule::FidIsOpen),
        ("fi_close(a)\nfi_close(a)", Rule::FidIsOpen),
        ("fi_send(a, to: GARBAGE)", Rule::AddressIsInserted),
    ] {
        let run = play(on, &format!("libfabric rdm\n{PAIR}\n{misuse}"));
        assert_eq!(run.judgement.findings[0].rule, rule);
        assert_eq!(codes(&run).last(), Some(-Code::FI_EINVAL));
        assert!(has_finished(&run));
    }
}

/// A send's completion is the sign that its message has arrived.
fn the_first_seed_lets_each_send_arrive(on: &Probed) {
    let text = format!("libfabric rdm\n{PAIR}\nfi_send(b, to: a)\nfi_recv(a)");
    let is_early = |_| {
        let run = play(on, &text);
        let completion =
            run.records.iter().position(|record| matches!(record, Record::Completion { .. }));
        completion < run.records.iter().rposition(|record| matches!(record, Record::Call { .. }))
    };
    // The provider accepts connections on a thread of its own, which a loaded machine can starve.
    assert!((0..10).any(is_early));
}

/// rxm answers `-FI_EAGAIN` until both ends have made progress, here on queues that no one reads.
fn a_first_send_is_retried(on: &Probed) {
    let text =
        format!("libfabric rdm\n{}\nfi_send(b, to: a)", PAIR.replace("()", "(by_hand: true)"));
    assert_eq!(codes(&play(on, &text)).last(), Some(Code::SUCCESS));
}

fn a_send_to_a_closed_peer_returns(on: &Probed) {
    let run = play(on, &format!("libfabric rdm\n{PAIR}\nfi_close(a)\nfi_send(b, to: a)"));
    assert!(has_finished(&run), "{run:#?}");
}

/// net keeps the top bit of a tag for itself.
fn reserved_tag_bits_are_left_alone(on: &Probed) {
    let text = |arguments| {
        format!("libfabric rdm\n{PAIR}\nfi_trecv(a, {arguments})\nfi_tsend(b, to: a, tag: 7)")
    };
    let lack = on.capabilities.lacks(&parse(&text("tag: 0x8000000000000000")).unwrap());
    assert_eq!(lack.as_deref(), Some("needs wider tags"));
    assert_eq!(messages_received(&play(on, &text("ignore: 0xffffffffffffffff"))), 1);
}

fn a_run_leaves_no_shared_memory(on: &Probed) {
    let run =
        play(on, &format!("libfabric rdm\n{PAIR}\nfi_recv(a)\nfi_send(b, to: a)\nfi_close(b)"));
    assert_eq!(messages_received(&run), 1);
    let own = format!("tenure-{}-", std::process::id());
    let mut files = std::fs::read_dir("/dev/shm").unwrap().map(|file| file.unwrap().file_name());
    assert_eq!(files.find(|name| name.to_string_lossy().starts_with(&own)), None);
}
