//! Turning traces back into scenarios.

use tenure_explore::schedule;
use tenure_explore::walk;
use tenure_judge::{Reader, Record, Restaged, Turn, listing, restage};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

const HEADER: &str = r#"{"tenure_trace":1,"api":"opencl","version":"3.0"}"#;

fn records(lines: &str) -> Vec<Record> {
    let text = format!("{HEADER}\n{lines}\n");
    Reader::new(text.as_bytes()).unwrap().map(|record| record.unwrap().1).collect()
}

fn try_restage(lines: &str) -> Result<Restaged, String> {
    restage(Reader::new(HEADER.as_bytes()).unwrap().header(), &records(lines))
}

fn text(lines: &str) -> Vec<String> {
    try_restage(lines).unwrap().text.lines().skip(1).map(str::to_owned).collect()
}

const INLINE_DESTRUCTOR: &str = r#"
    {"thread":7,"call":"clCreateContext"}
    {"thread":7,"return":0,"handle":"0x10"}
    {"thread":7,"call":"clCreateBuffer","args":{"context":"0x10"}}
    {"thread":7,"return":0,"handle":"0x20"}
    {"thread":7,"call":"clSetMemObjectDestructorCallback","args":{"memory":"0x20","notify":5}}
    {"thread":7,"return":0}
    {"thread":7,"call":"clReleaseMemObject","args":{"memory":"0x20"}}
    {"thread":7,"callback":5,"handle":"0x20"}
    {"thread":7,"call":"clReleaseContext","args":{"context":"0x10"}}
    {"thread":7,"return":0}
    {"thread":7,"callback_return":5}
    {"thread":7,"return":0}"#;

#[test]
fn a_callbacks_calls_go_in_its_block_and_keep_their_turn() {
    let Restaged { scenario, order, .. } = try_restage(INLINE_DESTRUCTOR).unwrap();
    let routine = |index: usize| &scenario.routines[index].name;
    let spell = |turn: &Turn| match *turn {
        Turn::Enter(site) => {
            format!("{}: {}", routine(scenario.sites[site].routine), scenario.sites[site].text)
        }
        Turn::Return(site) => format!("{} returns", scenario.sites[site].call.function),
        Turn::CallbackReturn(index) => format!("{} returns", routine(index)),
    };
    assert_eq!(
        order[6..].iter().map(spell).collect::<Vec<_>>(),
        [
            "main: clReleaseMemObject(buffer_1)",
            "callback_1: clReleaseContext(context_1)",
            "clReleaseContext returns",
            "callback_1 returns",
            "clReleaseMemObject returns",
        ]
    );
}

#[test]
fn a_listing_shows_threads_and_codes_but_not_their_numbering() {
    let list = |lines: &str| listing(&records(lines)).unwrap();
    let original = list(INLINE_DESTRUCTOR);
    assert_eq!(original[7], "callback_1: begins on main");
    let renumbered = INLINE_DESTRUCTOR.replace(":7", ":0").replace(":5", ":1").replace("0x", "0xf");
    assert_eq!(list(&renumbered), original);
    assert_ne!(list(&INLINE_DESTRUCTOR.replace(r#""return":0}"#, r#""return":-5}"#)), original);
}

#[test]
fn an_address_means_its_newest_object_and_a_query_can_introduce_one() {
    let trace = r#"
        {"thread":0,"call":"clCreateContext"}
        {"thread":0,"return":0,"handle":"0x10"}
        {"thread":0,"call":"clCreateContext"}
        {"thread":0,"return":0,"handle":"0x10"}
        {"thread":0,"call":"clCreateCommandQueue","args":{"context":"0x10"}}
        {"thread":0,"return":0,"handle":"0x20"}
        {"thread":0,"call":"clGetCommandQueueInfo","args":{"queue":"0x20","info":"CL_QUEUE_DEVICE"}}
        {"thread":0,"return":0,"handle":"0x30"}
        {"thread":0,"call":"clCreateContext","args":{"devices":["0x30","0x99",null]}}"#;
    assert_eq!(
        text(trace)[2..],
        [
            "queue_1 = clCreateCommandQueue(context_2)",
            "answer_1 = clGetCommandQueueInfo(queue_1, CL_QUEUE_DEVICE)",
            "context_3 = clCreateContext(devices: [answer_1, GARBAGE, NULL])",
        ]
    );
}

#[test]
fn a_traces_names_are_never_read_as_statements() {
    let wishes = ["ctx", "ctx", "ctx[2]", "thread", "NULL", "clFlush", "é", "a\\nclFinish(NULL)"];
    let create = |name: &str| {
        format!(r#"{{"thread":0,"call":"clCreateContext","name":"{name}"}}"#)
            + "\n{\"thread\":0,\"return\":0}\n"
    };
    let trace = wishes.map(create).concat() + &create(&"x".repeat(500));
    let scenario = try_restage(&trace).unwrap().scenario;
    assert_eq!(scenario.sites.len(), wishes.len() + 1);
    let names: Vec<_> = scenario.variables.iter().map(|variable| &variable.name).collect();
    assert_eq!(names[..4], ["ctx", "ctx_1", "ctx_2", "thread_1"]);
}

#[test]
fn an_unannounced_thread_starts_before_main_blocks_and_splits_to_see_later_names() {
    let trace = r#"
        {"thread":0,"call":"clCreateContext","name":"ctx"}
        {"thread":0,"return":0,"handle":"0x10"}
        {"thread":0,"call":"clCreateSampler","args":{"context":"ctx"},"name":"late"}
        {"thread":1,"call":"clRetainContext","args":{"context":"0x10"}}
        {"thread":1,"return":0}
        {"thread":0,"return":0,"handle":"0x20"}
        {"thread":1,"call":"clReleaseSampler","args":{"sampler":"0x20"}}"#;
    assert_eq!(
        text(trace),
        [
            "ctx = clCreateContext()",
            "thread thread_1 {",
            "    clRetainContext(ctx)",
            "}",
            "late = clCreateSampler(ctx)",
            "thread thread_1_1 {",
            "    join thread_1",
            "    clReleaseSampler(late)",
            "}",
        ]
    );
}

#[test]
fn a_malformed_trace_is_refused() {
    for (trace, why) in [
        (r#"{"thread":0,"return":0}"#, "record 1: a return without a call"),
        (r#"{"thread":0,"callback":3}"#, "record 1: no call registered callback 3"),
        (r#"{"thread":0,"join":3}"#, "record 1: the joined thread has not begun"),
    ] {
        assert_eq!(try_restage(trace).unwrap_err(), why);
    }
}

#[test]
fn an_operation_has_one_name_for_its_handle_its_block_and_its_message() {
    let trace = r#"{"tenure_trace":1,"api":"libfabric","version":"rdm"}
        {"thread":0,"call":"fi_endpoint","name":"a"}
        {"thread":0,"return":0,"handle":"0x10"}
        {"thread":0,"call":"fi_trecv","args":{"endpoint":"a","ignore":"0xff"},"operation":8,"name":"r"}
        {"thread":0,"return":0,"handle":"0x20"}
        {"thread":0,"call":"fi_tsend","args":{"endpoint":"a","to":"0x10","len":4},"operation":9}
        {"thread":0,"return":0,"handle":"0x30"}
        {"thread":5,"completion":8,"message":9,"source":"0x10","tag":"0x0","length":4}
        {"thread":5,"call":"fi_cancel","args":{"operation":"0x30"}}
        {"thread":5,"return":-2}
        {"thread":5,"callback_return":8}"#;
    let reader = Reader::new(trace.as_bytes()).unwrap();
    let header = reader.header().clone();
    let records: Vec<Record> = reader.map(|record| record.unwrap().1).collect();
    assert_eq!(
        restage(&header, &records).unwrap().text.lines().collect::<Vec<_>>(),
        [
            "libfabric rdm",
            "callback r {",
            "    fi_cancel(operation_1)",
            "}",
            "a = fi_endpoint()",
            "r = fi_trecv(a, ignore: 0xff)",
            "operation_1 = fi_tsend(a, to: a, len: 4)",
        ]
    );
    assert_eq!(
        listing(&records).unwrap()[6..],
        [
            "r: completes on a driver thread with FI_SUCCESS, matching operation_1, from a, tag 0x0, length 4",
            "r: fi_cancel(operation_1)",
            "r: fi_cancel returns -FI_ENOENT",
            "r: ends",
        ]
    );
}

/// The arguments of each call, in an order that does not depend on how they were written.
fn calls(scenario: &Scenario, sites: impl Iterator<Item = usize>) -> Vec<String> {
    let describe = |site: usize| {
        let call = scenario.sites[site].call.map(|_, _| ());
        let given = call.function.params().filter_map(|param| Some((param, call.get(param)?)));
        let given: Vec<_> =
            given.filter(|(_, value)| **value != tenure_model::Value::Flag(false)).collect();
        format!("{}{given:?}", call.function)
    };
    sites.map(describe).collect()
}

#[test]
fn every_run_of_the_suite_is_saved_read_and_restaged_with_the_same_calls() {
    use tenure_explore::Deed;
    use tenure_model::Step;

    for file in tenure_spec::scenarios() {
        let scenario = tenure_scenario::parse(file.text).unwrap();
        let (semantics, watch) = (scenario.semantics(), Watch::new(&scenario, &[]));
        for seed in 0..2 {
            let run = walk(&scenario, &semantics, &watch, seed).unwrap();
            let (header, written) = schedule(&scenario, &semantics, &run);
            let lines: Vec<_> = written.iter().map(Record::to_line).collect();
            assert_eq!(records(&lines.join("\n")), written, "{}", file.name);

            let again =
                restage(&header, &written).unwrap_or_else(|why| panic!("{}: {why}", file.name));
            let moves = run.moves();
            let made = moves.iter().filter_map(|made| match &made.deed {
                Deed::Model(Step::Enter(_, call)) => Some(call.id.call_number()? as usize),
                _ => None,
            });
            let remade = again.order.iter().filter_map(|turn| match *turn {
                Turn::Enter(site) => Some(site),
                _ => None,
            });
            assert_eq!(calls(&again.scenario, remade), calls(&scenario, made), "{}", file.name);
        }
    }
}
