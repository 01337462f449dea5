//! Runs on the installed drivers. A missing driver's tests are ignored, except in CI.

mod providers;

use libtest_mimic::{Arguments, Trial};
use std::collections::BTreeSet;
use tenure_drivers::{Driver, Launcher, Options, Probed, Replay, Run};
use tenure_judge::{End, Record, Turn};
use tenure_model::{Code, Function, Rule};
use tenure_scenario::{Scenario, parse};

const THREADS: &str = include_str!("scenarios/threads.scenario");

/// Legal programs that between them show that the arguments filled in for a scenario are legal.
const TOURS: &[(&str, &str)] = &[
    ("transfers", include_str!("scenarios/transfers.scenario")),
    ("kernels", include_str!("scenarios/kernels.scenario")),
    ("images", include_str!("scenarios/images.scenario")),
    ("svm", include_str!("scenarios/svm.scenario")),
    ("sub_devices", include_str!("scenarios/sub-devices.scenario")),
    ("rectangles", include_str!("scenarios/rectangles.scenario")),
    ("image_copies", include_str!("scenarios/image-copies.scenario")),
    ("links", include_str!("scenarios/links.scenario")),
    ("native_kernel", include_str!("scenarios/native-kernel.scenario")),
    ("threads", THREADS),
];

type Test = fn(&Probed);

const TESTS: &[(&str, Test)] = &[
    ("seeds_turn_a_race_both_ways", seeds_turn_a_race_both_ways),
    ("an_order_is_followed", an_order_is_followed),
    ("the_loader_answers_null", the_loader_answers_null),
    ("misuse_is_not_blamed_on_the_driver", misuse_is_not_blamed_on_the_driver),
];

fn main() {
    if std::env::args().nth(1).as_deref() == Some("--child") {
        tenure_drivers::child_main();
    }
    let is_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    let mut trials = vec![Trial::test("a_file_that_is_no_library_is_unusable", || {
        let error = launcher().probe(&Driver::named("Cargo.toml")?).unwrap_err();
        assert!(error.to_string().contains("ELF"), "{error}");
        Ok(())
    })];
    for name in ["pocl", "rusticl", "oclgrind"] {
        let probed = Driver::named(name).and_then(|driver| launcher().probe(&driver));
        let trial = |title: &str, test: Box<dyn FnOnce(&Probed) + Send>| {
            let (is_ignored, probed) = (probed.is_err() && !is_ci, probed.clone());
            let run = move || Ok(probed.map(|probed| test(&probed))?);
            Trial::test(format!("{name}::{title}"), run).with_ignored_flag(is_ignored)
        };
        for &(title, text) in TOURS {
            let scenario = parse(text).unwrap();
            if !probed.as_ref().is_ok_and(|driver| driver.capabilities.lacks(&scenario).is_some()) {
                trials.push(trial(title, Box::new(move |on| runs_cleanly(on, &scenario))));
            }
        }
        trials.extend(TESTS.iter().map(|&(title, test)| trial(title, Box::new(test))));
    }
    trials.extend(providers::trials(is_ci));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn launcher() -> Launcher {
    Launcher::new(std::env::current_exe().unwrap(), &["--child"])
}

fn run(on: &Probed, scenario: &Scenario, adjust: impl FnOnce(&mut Options)) -> Run {
    let mut options = Options::default();
    adjust(&mut options);
    match launcher().run(on, scenario, &options).unwrap() {
        Replay::Ran(run) => *run,
        Replay::Unsupported(reason) => panic!("unsupported: {reason}"),
    }
}

fn calls(run: &Run) -> impl Iterator<Item = (Function, Option<u32>)> {
    run.records.iter().filter_map(|record| match record {
        Record::Call { call, line, .. } => Some((call.function, *line)),
        _ => None,
    })
}

fn codes(run: &Run) -> impl Iterator<Item = Code> {
    run.records.iter().filter_map(|record| match record {
        Record::Return { code, .. } => Some(*code),
        _ => None,
    })
}

fn runs_cleanly(on: &Probed, scenario: &Scenario) {
    let run = run(on, scenario, |_| {});
    let trace: Vec<String> = run.records.iter().map(Record::to_line).collect();
    let story = format!("{}\n{:#?}\n{}", trace.join("\n"), run.judgement, run.output);

    let made: BTreeSet<_> = calls(&run).collect();
    let written = scenario.sites.iter().map(|site| (site.call.function, Some(site.line)));
    assert!(made == written.collect(), "{story}");
    let is_expected = |code| [Code::SUCCESS, Code::BUILD_PROGRAM_FAILURE].contains(&code);
    assert!(codes(&run).all(is_expected), "{story}");
    assert!(matches!(run.records.last(), Some(Record::End { how: End::Finished, .. })), "{story}");
    assert!(run.judgement.findings.iter().all(|found| found.disputed), "{story}");
}

/// Which of the two racing retains in [`THREADS`] was entered first.
fn winner(run: &Run) -> Function {
    let racers = [Function::RetainEvent, Function::RetainMemObject];
    calls(run).map(|(function, _)| function).find(|function| racers.contains(function)).unwrap()
}

fn seeds_turn_a_race_both_ways(on: &Probed) {
    let scenario = parse(THREADS).unwrap();
    let mut winners =
        (0..200).map(|seed| winner(&run(on, &scenario, |options| options.seed = seed)));
    let first = winners.next().unwrap();
    assert!(winners.any(|other| other != first));
}

fn an_order_is_followed(on: &Probed) {
    let scenario = parse(THREADS).unwrap();
    let site =
        |function| scenario.sites.iter().position(|site| site.call.function == function).unwrap();
    let (helper, main) = (Function::RetainEvent, Function::RetainMemObject);
    for (first, second) in [(helper, main), (main, helper)] {
        let order =
            vec![Turn::Enter(site(first)), Turn::Return(site(first)), Turn::Enter(site(second))];
        assert_eq!(winner(&run(on, &scenario, |options| options.order = order)), first);
    }
}

fn the_loader_answers_null(on: &Probed) {
    let text = "opencl 1.1\nclReleaseKernel(NULL)\nclCreateContext(devices: [])\nclFinish(NULL)";
    let run = run(on, &parse(text).unwrap(), |_| {});
    let expected = [Code::INVALID_KERNEL, Code::INVALID_VALUE, Code::INVALID_COMMAND_QUEUE];
    assert_eq!(codes(&run).collect::<Vec<_>>(), expected);
    assert_eq!(run.judgement.findings, []);
}

fn misuse_is_not_blamed_on_the_driver(on: &Probed) {
    let run = run(on, &parse("opencl 1.1\nclReleaseMemObject(GARBAGE)").unwrap(), |_| {});
    let rules: Vec<_> = run.judgement.findings.iter().map(|found| found.rule).collect();
    assert_eq!(rules, [Rule::NeverValid]);
}
