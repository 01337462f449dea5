//! Printing a scenario and parsing it again gives the same scenario.

use crate::{DESTRUCTORS, EVERYTHING, SAMPLES, parsed};
use tenure_model::{Function, Param, Type};
use tenure_scenario::{Scenario, parse};

const MANUAL: &str = include_str!("../../../../docs/scenario-language.md");

#[track_caller]
fn assert_round_trip(scenario: Scenario) {
    let printed = scenario.to_string();
    assert_eq!(parsed(&printed).without_positions(), scenario.without_positions(), "{printed}");
}

#[test]
fn tidy_text_prints_as_it_was_written() {
    let (_comment, text) = DESTRUCTORS.split_once('\n').unwrap();
    assert_eq!(parsed(text).to_string(), text);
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
            Type::Handles(_) => "[it, NULL]",
            Type::Index => "1",
            Type::Status => "CL_RUNNING",
            Type::Code => "fail: -1234",
            Type::Flag => "true",
            Type::Callback => "called",
            Type::Info => function.infos().last().unwrap().name(),
            Type::Signature => "[sampler]",
            _ => "it",
        };
        let arguments = function.params().map(argument).collect::<Vec<_>>().join(", ");
        let text = format!("opencl 3.1\nit = clCreateContext()\nmade = {function}({arguments})");
        let scenario = parsed(&text);
        assert_eq!(scenario.sites[1].call.args().count(), function.params().count());
        assert_round_trip(scenario);
    }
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
        let row = format!("| `{function}({required})` | {optional} | {} |", function.since());
        assert!(MANUAL.contains(&row), "the manual lacks: {row}");
        assert!(function.infos().all(|info| MANUAL.contains(info.name())), "{function}");
    }
}
