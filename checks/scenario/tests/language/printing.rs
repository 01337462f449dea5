//! Printing a scenario and parsing it again gives the same scenario.

use crate::{DESTRUCTORS, EVERYTHING, FABRIC, GNI, SAMPLES, parsed};
use tenure_model::{Api, Function, Param, Type};
use tenure_scenario::{Scenario, parse};

const MANUAL: &str = concat!(
    include_str!("../../../../docs/scenario-language.md"),
    include_str!("../../../../docs/datagram-scenarios.md"),
);

#[track_caller]
fn assert_round_trip(scenario: Scenario) {
    let printed = scenario.to_string();
    assert_eq!(parsed(&printed).without_positions(), scenario.without_positions(), "{printed}");
}

#[test]
fn tidy_text_prints_as_it_was_written() {
    for sample in [DESTRUCTORS, FABRIC, GNI] {
        let (_comment, text) = sample.split_once('\n').unwrap();
        assert_eq!(parsed(text).to_string(), text);
    }
    for claim in parsed(EVERYTHING).claims {
        assert_eq!(claim.text, EVERYTHING[claim.span]);
    }
}

#[test]
fn the_samples_survive_printing() {
    SAMPLES.map(parsed).into_iter().for_each(assert_round_trip);
}

#[test]
fn every_function_survives_with_every_parameter() {
    for &function in Function::ALL {
        let argument = |param: Param| match param.ty() {
            Type::Handles(_) if function.list_length(param) == Some(1) => "[it]",
            Type::Handles(_) => "[it, NULL]",
            Type::Index => "1",
            Type::Status => "CL_RUNNING",
            Type::Code => "fail: -1234",
            Type::Flag => "true",
            Type::Callback => "called",
            Type::Info => function.infos().last().unwrap().name(),
            Type::Signature => "[sampler]",
            Type::UpTo(_) => "7",
            Type::Choice(names) => names[names.len() - 1],
            Type::Flags if function == Function::FiTrecvmsg => "[FI_PEEK, FI_CLAIM]",
            Type::Flags if function == Function::FiEpBind || param == Param::Counted => "[FI_RECV]",
            Type::Flags => "[FI_COMPLETION]",
            Type::Region if function.takes_rectangles() => "0..8 every 16 times 2",
            Type::Region => "8..16",
            Type::Bits => "0xffffffffffffffff",
            Type::Bytes(_) => r#""\xff""#,
            _ => "it",
        };
        // An endpoint that has a domain takes these from its domain and its queue.
        let fits = |param: &Param| {
            function != Function::FiEndpoint
                || !matches!(
                    param,
                    Param::Progress | Param::ByHand | Param::Selective | Param::Counted
                )
        };
        let mut arguments: Vec<&str> = function.params().filter(fits).map(argument).collect();
        // A buffer is made from SVM or from host memory.
        if function == Function::CreateBuffer {
            arguments.splice(1..4, ["host: it", "host_bytes: 8..16"]);
        }
        // A peek has nothing to claim.
        if function == Function::FiTrecvmsg {
            arguments.splice(7.., ["until: found"]);
        }
        if function == Function::FiEndpoint {
            arguments.splice(2.., ["op_flags: [FI_COMPLETION]", "inject_size: 7"]);
        }
        let opening = match function.api() {
            Api::OpenCl => "opencl 3.1\nit = clCreateContext()",
            Api::Fabric => "libfabric dgram\nit = fi_fabric()",
            _ => "gni 1.19\nit = _gnix_cm_nic_alloc()",
        };
        let scenario = parsed(&format!("{opening}\nmade = {function}({})", arguments.join(", ")));
        assert_eq!(scenario.sites[1].call.args().count(), arguments.len());
        assert_round_trip(scenario);
    }
}

#[test]
fn a_callback_is_named_where_its_position_would_mean_another_parameter() {
    let scenario = parsed("opencl 1.1\nctx = clCreateContext(notify: complaint)");
    assert_eq!(scenario.sites[0].text, "ctx = clCreateContext(notify: complaint)");
    assert_round_trip(scenario);
}

#[test]
fn damaged_text_survives_printing_or_is_refused_at_a_real_place() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..3000 {
        let sample = SAMPLES[random.usize(..SAMPLES.len())];
        let mut pieces: Vec<&str> = match random.bool() {
            true => sample.split_inclusive('\n').collect(),
            false => sample.split_inclusive(|c: char| !c.is_alphanumeric()).collect(),
        };
        let (one, other) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
        match random.u8(..5) {
            0 => pieces.swap(one, other),
            1 => pieces[one] = pieces[other],
            2 => pieces[one] = "",
            3 => pieces[one] = ["é", "{", "}", "[", "(", "\0", "99999999999"][other % 7],
            _ => pieces.truncate(one),
        }
        let text = pieces.concat();
        match parse(&text) {
            Ok(scenario) => {
                accepted += 1;
                assert_round_trip(scenario);
            }
            Err(mistakes) => {
                refused += 1;
                assert!(mistakes.iter().all(|m| text.get(m.span.clone()).is_some()), "{text}");
            }
        }
    }
    assert!(accepted > 300 && refused > 300, "{accepted} accepted, {refused} refused");
}

#[test]
fn the_manuals_examples_parse() {
    let blocks = MANUAL.split("```scenario").skip(1);
    let examples: Vec<&str> = blocks.map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!examples.is_empty());
    examples.into_iter().map(parsed).for_each(assert_round_trip);
}

#[test]
fn the_manual_lists_every_function_with_its_parameters() {
    let is_shown = |param: &Param| !matches!(param, Param::Fail | Param::WantEvent);
    for &function in Function::ALL {
        let names: Vec<&str> = function.params().filter(is_shown).map(Param::name).collect();
        let (required, optional) = names.split_at(function.required().len());
        let (required, optional) = (required.join(", "), optional.join(", "));
        let mut row = format!("| `{function}({required})` | {optional} |");
        if function.api() == Api::OpenCl {
            row += &format!(" {} |", function.since());
        }
        assert!(MANUAL.contains(&row), "the manual lacks: {row}");
        assert!(function.infos().all(|info| MANUAL.contains(info.name())), "{function}");
    }
}
