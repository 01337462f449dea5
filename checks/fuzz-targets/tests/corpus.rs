//! Every target on its committed corpus and on seeded random bytes, with no fuzzer.

mod oracle;

use arbitrary::Arbitrary;
use libtest_mimic::{Arguments, Failed, Trial};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use tenure_drivers::Launcher;
use tenure_fuzz_targets::*;

const CHILD: &str = "--host-driver";

/// What a fuzzer adds to the corpus has no extension, and is not committed.
fn corpus(target: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/corpus").join(target);
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some())
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

fn random_bytes(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; random.usize(..400)];
    random.fill(&mut bytes);
    bytes
}

fn run<T: for<'a> Arbitrary<'a> + Debug>(
    target: &str,
    random_inputs: u64,
    check: impl Fn(&T),
) -> Result<(), Failed> {
    let is_deep = std::env::var_os("TENURE_DEEP").is_some_and(|value| value == "1");
    let seeds = 0..random_inputs * if is_deep { 20 } else { 1 };
    let committed: Vec<T> = corpus(target).iter().filter_map(|bytes| decode(bytes)).collect();
    assert!(!committed.is_empty(), "{target} has no corpus");
    for input in committed.into_iter().chain(seeds.filter_map(|seed| decode(&random_bytes(seed)))) {
        catch_unwind(AssertUnwindSafe(|| check(&input))).map_err(|_| format!("{input:?}"))?;
    }
    Ok(())
}

fn generated_inputs_print_as_scenarios() -> Result<(), Failed> {
    let targets = [
        shown::<ParserInput>,
        shown::<JudgeInput>,
        shown::<ModelInput>,
        shown::<ReferenceInput>,
        shown::<DriverInput>,
    ];
    for show in targets {
        let mut unseen = vec!["opencl", "libfabric dgram", "libfabric rdm", "gni"];
        for seed in 0..40 {
            // An even first byte selects the generator in each target that has a choice.
            let text = show(&[vec![0xfe], random_bytes(seed), random_bytes(0)].concat());
            let scenario =
                tenure_scenario::parse(&text).map_err(|why| format!("{why:?}\n{text}"))?;
            unseen
                .retain(|api| scenario.sites.len() <= 2 || !scenario.to_string().starts_with(api));
        }
        assert_eq!(unseen, [""; 0], "a target never makes scenarios of these");
    }
    Ok(())
}

fn shown<T: for<'a> Arbitrary<'a> + Debug>(bytes: &[u8]) -> String {
    format!("{:?}", decode::<T>(bytes).unwrap())
}

fn main() {
    if std::env::args().nth(1).as_deref() == Some(CHILD) {
        tenure_drivers::child_main();
    }
    let corpus = [
        Trial::test("parser", || run("parser", 600, ParserInput::check)),
        Trial::test("judge", || run("judge", 600, JudgeInput::check)),
        Trial::test("model", || run("model", 600, ModelInput::check)),
        Trial::test("reference", || run("reference", 600, ReferenceInput::check)),
        Trial::test("driver", || {
            let harness =
                Harness::new(Launcher::new(std::env::current_exe()?, &[CHILD]), "reference")?;
            run("driver", 20, |input: &DriverInput| input.check(&harness))
        }),
        Trial::test("generated_inputs_print_as_scenarios", generated_inputs_print_as_scenarios),
    ];
    let trials = oracle::trials().into_iter().chain(corpus).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
