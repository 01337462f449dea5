//! How scenarios are played on libfabric. What the providers get wrong is the CLI's to test.

use super::{codes, launcher, run};
use libtest_mimic::Trial;
use std::sync::Mutex;
use std::time::Duration;
use tenure_drivers::{Driver, Options, Probed, Run};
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
        "fabric:udp": [what_a_provider_lacks_is_named,],
        "fabric:rxm": [
            a_first_send_is_retried,
            a_send_to_a_closed_peer_returns,
            every_form_of_post_carries_its_message,
            a_multi_receive_buffer_has_an_entry_for_each_message,
            a_repeated_peek_has_one_completion,
            each_direction_has_its_own_queue_and_counter,
        ],
        "fabric:net": [reserved_tag_bits_are_left_alone,],
        "fabric:shm": [
            a_run_leaves_no_shared_memory,
            the_longest_message_arrives_in_another_process,
            a_ranks_crash_is_the_runs,
        ],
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
    play_in(on, text, false)
}

fn play_in(on: &Probed, text: &str, separate: bool) -> Run {
    let run = run(on, &parse(text).unwrap(), |options| {
        (options.patience, options.separate) = (Duration::from_secs(1), separate);
    });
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
        ("fi_inject(a, to: b, len: 65)", Rule::InjectWithinLimit),
        (
            "r = fi_trecv(a)\nfi_trecvmsg(a, flags: [FI_CLAIM], claim: r)",
            Rule::ClaimNeedsReservation,
        ),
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

fn what_a_provider_lacks_is_named(on: &Probed) {
    for (calls, lacking) in [
        ("fi_senddata(b, to: a, data: 0)", "FI_REMOTE_CQ_DATA"),
        ("fi_tinject(b, to: a)", "FI_TAGGED"),
        ("fi_recvmsg(a, flags: [FI_MULTI_RECV])", "FI_MULTI_RECV"),
        ("fi_recvv(a, iov_count: 5)", "a larger iov_limit"),
        ("c = fi_endpoint(inject_size: 9000)\nfi_inject(c, to: a)", "a larger inject_size"),
        ("fi_endpoint(counts: [FI_SEND])", "counters"),
    ] {
        let scenario = parse(&format!("libfabric dgram\n{PAIR}\n{calls}")).unwrap();
        assert_eq!(on.capabilities.lacks(&scenario), Some(format!("needs {lacking}")));
    }
    let crowd = parse(&format!("libfabric dgram\n{}", "fi_endpoint()\n".repeat(65))).unwrap();
    let mut options = Options::default();
    assert_eq!(on.capabilities.lacks_with(&crowd, &options), None);
    options.separate = true;
    assert_eq!(
        on.capabilities.lacks_with(&crowd, &options).unwrap(),
        "needs more than 64 processes"
    );
}

fn every_form_of_post_carries_its_message(on: &Probed) {
    let pairs = [
        ("send(b, to: a", "recv(a"),
        ("sendv(b, to: a, iov_count: 3", "recvv(a, iov_count: 2"),
        ("sendmsg(b, to: a, iov_count: 2, data: 1, flags: [FI_INJECT]", "recvmsg(a, iov_count: 4"),
        ("senddata(b, to: a, data: 2", "recv(a"),
        ("inject(b, to: a", "recv(a"),
        ("injectdata(b, to: a, data: 3", "recv(a"),
    ];
    let mut text = format!("libfabric rdm\n{PAIR}\nmemory = malloc()\nfree(memory)");
    for (prefix, tag) in [("fi_", ""), ("fi_t", ", tag: 5")] {
        for (send, receive) in pairs {
            text += &format!("\n{prefix}{receive}{tag})\n{prefix}{send}{tag})");
        }
    }
    let run = play(on, &text);
    assert_eq!(messages_received(&run), 12, "{run:#?}");
    let data = Vec::from_iter(completions(&run).filter_map(|completion| completion.cq_data?));
    assert_eq!(data, [1, 2, 3, 1, 2, 3]);
}

fn a_multi_receive_buffer_has_an_entry_for_each_message(on: &Probed) {
    let text = "pool = fi_recvmsg(a, len: 100, flags: [FI_MULTI_RECV])
        fi_send(b, to: a, len: 32)
        fi_send(b, to: a, len: 32)
        await pool";
    let run = play(on, &format!("libfabric rdm\n{PAIR}\n{text}"));
    let offsets = Vec::from_iter(completions(&run).filter_map(|completion| completion.offset));
    assert!(has_finished(&run) && messages_received(&run) == 2 && offsets == [0, 32], "{run:#?}");
}

fn a_repeated_peek_has_one_completion(on: &Probed) {
    // rxm gives address 0 as the source of every peek, so that is the sender's.
    let text = "libfabric rdm
        b = fi_endpoint()
        a = fi_endpoint()
        thread sender {
            fi_tsend(b, to: a, tag: 1)
        }
        look = fi_trecvmsg(a, tag: 1, flags: [FI_PEEK, FI_CLAIM], until: found)
        fi_trecvmsg(a, flags: [FI_CLAIM], claim: look)";
    let run = play_in(on, text, true);
    assert!(has_finished(&run) && messages_received(&run) == 1, "{run:#?}");
    assert_eq!(Vec::from_iter(completions(&run).map(|entry| entry.status)), [Code::SUCCESS; 3]);
}

fn each_direction_has_its_own_queue_and_counter(on: &Probed) {
    let text = "libfabric rdm
        fabric = fi_fabric()
        domain = fi_domain(fabric)
        av = fi_av_open(domain)
        sent = fi_cq_open(domain)
        received = fi_cq_open(domain)
        sends = fi_cntr_open(domain)
        a = fi_endpoint(domain)
        fi_ep_bind(a, av)
        fi_ep_bind(a, sent, flags: [FI_TRANSMIT, FI_SELECTIVE_COMPLETION])
        fi_ep_bind(a, received, flags: [FI_RECV])
        fi_ep_bind(a, sends, flags: [FI_SEND])
        fi_enable(a)
        b = fi_endpoint()
        fi_av_insert(av, b)
        fi_recv(a)
        fi_send(b, to: a)
        fi_cq_sread(received)
        fi_recv(b)
        fi_send(a, to: b)
        fi_cntr_wait(sends, 1)
        fi_cntr_read(sends)";
    let run = play(on, text);
    let count = run.records.iter().find_map(|record| match record {
        Record::Return { value, .. } => *value,
        _ => None,
    });
    assert!(has_finished(&run) && completions(&run).count() == 3 && count == Some(1), "{run:#?}");
}

/// Held by each test that uses shared memory, so that it sees no other's files.
static SHARED_MEMORY: Mutex<()> = Mutex::new(());

fn assert_no_shared_memory_stays() {
    let own = format!("tenure-{}-", std::process::id());
    let mut files = std::fs::read_dir("/dev/shm").unwrap().map(|file| file.unwrap().file_name());
    assert_eq!(files.find(|name| name.to_string_lossy().starts_with(&own)), None);
}

fn a_run_leaves_no_shared_memory(on: &Probed) {
    let _alone = SHARED_MEMORY.lock();
    let text = format!("libfabric rdm\n{PAIR}\nfi_recv(a)\nfi_send(b, to: a)\nfi_close(b)");
    assert_eq!(messages_received(&play(on, &text)), 1);
    assert_no_shared_memory_stays();
}

fn the_longest_message_arrives_in_another_process(on: &Probed) {
    let _alone = SHARED_MEMORY.lock();
    let calls = "fi_recvv(a, len: 67108864, iov_count: 3)\nfi_send(b, to: a, len: 67108864)";
    let run = play_in(on, &format!("libfabric rdm\n{PAIR}\n{calls}"), true);
    assert_eq!(messages_received(&run), 1, "{run:#?}");
    assert_no_shared_memory_stays();
}

/// shm crashes if an address is inserted into the vector of a disabled endpoint.
fn a_ranks_crash_is_the_runs(on: &Probed) {
    let _alone = SHARED_MEMORY.lock();
    let text = "libfabric rdm
        b = fi_endpoint()
        fabric = fi_fabric()
        domain = fi_domain(fabric)
        av = fi_av_open(domain)
        a = fi_endpoint(domain)
        fi_ep_bind(a, av)
        fi_av_insert(av, b)";
    let run = run(on, &parse(text).unwrap(), |options| options.separate = true);
    let Some(Record::End { how, detail, .. }) = run.records.last() else { panic!("{run:#?}") };
    assert_eq!((*how, detail.as_deref()), (End::Crash, Some("SIGSEGV")));
    assert_no_shared_memory_stays();
}
