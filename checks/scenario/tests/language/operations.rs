//! Operations: what their names mean, and what is made of their completions.

use crate::{FABRIC, GNI, parsed};
use tenure_model::{Answer, Code, Completion, Handle, Id, Param, Payload, Reply};
use tenure_scenario::outcome::{Ending, Outcome, Watch};
use tenure_scenario::{Action, Fact, Host, Operand, Scenario, Subject, parse_observation};

const PROGRAM: &str = "libfabric rdm
    a = fi_endpoint(); b = fi_endpoint()
    r = fi_recv(a, len: 4)
    s = fi_send(b, to: a)
    repeat 2 { fi_send(b, to: a) }
";
const RECEIVE: usize = 1;

/// `r` takes the message of this site.
fn received(site: u64) -> Completion {
    let mut completion = Completion::new(Code::SUCCESS);
    completion.message = Payload::Of(Id::nth(site));
    (completion.source, completion.length) = (Some(Handle::Of(Id::nth(1))), Some(4));
    completion
}

fn truncated(status: Code) -> Completion {
    let mut completion = received(3);
    (completion.status, completion.source, completion.overflow) = (status, None, Some(12));
    completion
}

fn watching(claims: &str) -> (Scenario, Watch) {
    let scenario = parsed(&format!("{PROGRAM}{claims}"));
    let watch = Watch::new(&scenario, &[]);
    (scenario, watch)
}

fn run(watch: &Watch, completion: Option<&Completion>) -> Outcome {
    let mut notes = watch.notes();
    if let Some(completion) = completion {
        watch.completed(&mut notes, RECEIVE, Host::Driver, completion);
    }
    Outcome { notes, ending: Ending::Clean }
}

#[test]
fn one_name_is_the_handle_the_block_the_completion_and_the_call() {
    let text = "callback r { fi_cancel(r) }\nawait r\nalways r runs and r returns FI_EAGAIN";
    let (scenario, _) = watching(text);
    assert_eq!(scenario.sites[2].callback, Some(RECEIVE));
    assert_eq!(scenario.routines[0].body.last().unwrap().action, Action::Await(RECEIVE));

    let cancel = scenario.sites.last().unwrap();
    assert_eq!(cancel.routine, RECEIVE);
    assert_eq!(cancel.call.handles(Param::Posted), [Operand::Variable(2)]);
    assert_eq!(cancel.call.handles(Param::Endpoint), [Operand::Variable(0)]);

    let claim = &scenario.claims[0];
    assert_eq!(claim.conjuncts[0].fact, Fact::Runs(Subject::Routine(RECEIVE)));
    assert!(matches!(claim.conjuncts[1].fact, Fact::Returns(2, _)));
    assert_eq!(claim.text, "always r completes and r returns -FI_EAGAIN");
}

#[test]
fn an_unnamed_operation_has_a_routine_and_goes_by_its_label_or_line() {
    let scenario = parsed(FABRIC);
    let posts = scenario.sites.iter().filter(|site| site.callback.is_some());
    let names: Vec<String> = posts.map(|site| scenario.name_of(site.call.id)).collect();
    assert_eq!(names, ["r", "s", "quiet", "the fi_send of line 13"]);
}

#[test]
fn a_queue_is_by_hand_if_it_is_read_or_says_so() {
    let (scenario, _) = watching(
        "cq = fi_cq_open(NULL); polled = fi_cq_open(NULL); idle = fi_cq_open(NULL, by_hand: true)
         thread reader { fi_cq_sread(cq) }; callback r { fi_cq_read(b) }",
    );
    let by_hand = scenario.sites.iter().filter(|site| site.call.flag(Param::ByHand));
    let names: Vec<String> = by_hand.map(|site| scenario.name_of(site.call.id)).collect();
    assert_eq!(names, ["b", "cq", "idle"]);
}

#[test]
fn literals_have_the_values_that_c_gives_them() {
    assert_eq!(parsed(GNI).sites[3].call.data(), b"#;}\0\\\"\xff\0\0");
    let (scenario, _) = watching("fi_trecv(a, FI_ADDR_UNSPEC, 18446744073709551615, 0XfF)");
    let call = &scenario.sites.last().unwrap().call;
    assert_eq!((call.bits(Param::Tag), call.bits(Param::Ignore)), (u64::MAX, 255));
    assert_eq!(call.get(Param::From), None);
}

#[test]
fn the_new_words_are_still_names_in_opencl() {
    for name in ["completes", "from", "receives", "overflows", "carries", "FI_ADDR_UNSPEC"] {
        parsed(&format!("opencl 1.2\n{name} = clCreateContext()\nalways {name} runs"));
    }
}

#[test]
fn a_fact_is_true_false_or_unrecorded() {
    let (yes, no) = (Some(true), Some(false));
    let completions = [
        Some(received(3)),
        Some(received(4)),
        Some(truncated(Code::FI_ETRUNC)),
        Some(Completion::new(Code::SUCCESS)),
        Some(Completion::new(Code::FI_ECANCELED)),
        None,
    ];
    for (fact, truths) in [
        ("r completes", [yes, yes, yes, yes, yes, no]),
        ("r matches s", [yes, no, yes, None, no, no]),
        ("not r matches s", [no, yes, no, None, yes, yes]),
        ("r from b", [yes, yes, None, None, no, no]),
        ("r from FI_ADDR_NOTAVAIL", [no, no, None, None, no, no]),
        ("r receives 4", [yes, yes, None, None, no, no]),
        ("r overflows 12", [no, no, yes, no, no, no]),
        ("r gets FI_SUCCESS", [yes, yes, no, yes, no, no]),
        ("r gets error", [no, no, yes, no, yes, no]),
        ("r gets FI_ETRUNC", [no, no, yes, no, no, no]),
        ("r gets -FI_ETRUNC", [no; 6]),
        ("r gets FI_ECANCELED", [no, no, no, no, yes, no]),
    ] {
        let (scenario, watch) = watching(&format!("always {fact}"));
        let truth = |completion: &Option<_>| {
            watch.holds(&scenario.claims[0], &run(&watch, completion.as_ref()))
        };
        assert_eq!(completions.each_ref().map(truth), truths, "{fact}");
    }
}

#[test]
fn bytes_and_counts_are_compared_exactly() {
    let scenario = parsed(
        r#"gni
        read = _gnix_dgram_unpack_buf(NULL, GNIX_DGRAM_IN_BUF, 2)
        always not read carries "h" and read carries "hi" and read answers 2"#,
    );
    let watch = Watch::new(&scenario, &[]);
    for (data, count, truth) in [("hi", 2, true), ("ho", 2, false), ("hi", 3, false)] {
        let (mut notes, mut completion) = (watch.notes(), Completion::new(Code::SUCCESS));
        completion.data = Some(data.into());
        watch.completed(&mut notes, 1, Host::Thread(0), &completion);
        watch.replied(&mut notes, 0, Reply::success(Answer::Number(count)));
        let outcome = Outcome { notes, ending: Ending::Clean };
        assert_eq!(watch.holds(&scenario.claims[0], &outcome), Some(truth));
        assert_eq!(
            watch.describe(&outcome),
            format!("read carries {data:?}, read answers {count}")
        );
    }
}

#[test]
fn with_no_claims_the_outcome_is_each_named_receives_match() {
    let (_, watch) = watching("fi_recv(a)");
    let describe = |completion: Option<&Completion>| watch.describe(&run(&watch, completion));
    assert_eq!(describe(Some(&received(3))), "r matches s");
    assert_eq!(describe(Some(&received(5))), "r matches the fi_send of line 5 (number 2)");
    assert_eq!(describe(Some(&Completion::new(Code::FI_ECANCELED))), "r gets FI_ECANCELED");
    assert_eq!(describe(None), "r does not complete");
}

#[test]
fn observing_an_operation_shows_all_that_it_reports() {
    let (scenario, _) = watching("never deadlock");
    let watch = Watch::new(&scenario, &[parse_observation(&scenario, "r").unwrap()]);
    let outcome = run(&watch, Some(&truncated(Code::FI_ETRUNC)));
    assert_eq!(
        watch.describe(&outcome),
        "r on driver, r gets an error, r matches s, r from an unrecorded source, \
         r receives unrecorded bytes, r overflows 12"
    );
    assert_eq!(outcome, run(&watch, Some(&truncated(Code::FI_EMSGSIZE))));
    assert_eq!(watch.describe(&run(&watch, None)), "r does not complete");
}

#[test]
fn what_was_not_recorded_agrees_with_any_message_but_not_with_none() {
    let (_, watch) = watching("");
    let outcome = |completion: Completion| run(&watch, Some(&completion));
    let unrecorded = outcome(Completion::new(Code::SUCCESS));
    assert!(watch.explains(&outcome(received(3)), &unrecorded));
    assert!(!watch.explains(&outcome(received(3)), &outcome(received(4))));
    assert!(!watch.explains(&outcome(Completion::new(Code::FI_ECANCELED)), &unrecorded));
    assert!(!watch.explains(&run(&watch, None), &unrecorded));
}

#[test]
fn an_id_that_the_provider_chooses_may_be_any_number() {
    let scenario = parsed("gni\nname: fi_getname(NULL)\nnever name answers 7");
    let watch = Watch::new(&scenario, &[]);
    let outcome = |reply| {
        let mut notes = watch.notes();
        watch.replied(&mut notes, 0, reply);
        Outcome { notes, ending: Ending::Clean }
    };
    let unknown = outcome(Reply::code(Code::SUCCESS));
    assert_eq!(watch.holds(&scenario.claims[0], &unknown), None);
    assert!(watch.explains(&unknown, &outcome(Reply::success(Answer::Number(7)))));
    assert!(!watch.explains(&unknown, &outcome(Reply::code(-Code::FI_EINVAL))));
}
