//! The judge of programs takes shortcuts that the judge of scenarios does not. On the explorer's
//! runs it must never blame the driver, and must find the same first misuse.

use crate::recorder::Recorder;
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_judge::{Finding, Judge, Judgement, Record, schedule};
use tenure_model::{Api, Function, Param, Party, Reading, Rule, Semantics, Value};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// Whether the run stages something that a program's trace cannot say.
fn is_staged(record: &Record) -> bool {
    use Param::{Device, Devices, Fail, Until};
    matches!(record, Record::Call { call, .. } if call.function == Function::GetDeviceIDs
        || call.info().is_some_and(|info| info.name().contains("DEVICE") || info.name().ends_with("AMD"))
        || [Fail, Until, Device, Devices].iter().any(|&param| call.get(param).is_some()))
}

fn as_program(semantics: &Semantics, records: &[Record]) -> Judgement {
    let mut recorder = Recorder::new(semantics.clone());
    recorder.write("GetDeviceIDs = 0 handle=the-device");
    for mut record in records.iter().cloned() {
        if let Record::Call { call, .. } = &mut record
            && call.function == Function::CreateContext
        {
            call.set(Param::Devices, Value::Handles(vec![Some("the-device".to_owned())]));
        }
        recorder.play(1, &record);
    }
    recorder.finish()
}

/// Whether the run had a misuse, if it can be compared at all.
fn compare(scenario: &Scenario, seed: u64) -> Option<bool> {
    let readings: Vec<Reading> = Reading::all().filter(|it| it.strict == (seed % 2 == 1)).collect();
    let semantics = Semantics::new(scenario.version).with_readings(&readings);
    let run = tenure_explore::walk(scenario, &semantics, &Watch::new(scenario, &[]), seed).unwrap();
    let (_, mut records) = schedule(scenario, &semantics, &run);
    // What an end shows depends on threads, of which a program's trace says less.
    records.retain(|record| !matches!(record, Record::End { .. }));
    if records.iter().any(is_staged) {
        return None;
    }

    let mut exact = Judge::new(semantics.clone());
    records.iter().for_each(|record| exact.feed(1, record).unwrap());
    let (exact, program) = (exact.finish(), as_program(&semantics, &records));
    let rule = |finding: &Finding| finding.rule;
    let [due, found] = [&exact, &program].map(|it| it.findings.first().map(rule));
    // In a program, a stray value in these places may be a number or come from an unseen call.
    let may_be_valid = exact.findings.first().is_some_and(|it| {
        it.call == Some(Function::SetKernelArg)
            || it.rule == Rule::SvmUseAfterFree
            || ["a valid platform", "a valid device"].contains(&it.allowed.as_str())
    });
    // A pointer that is passed for a handle is known by its name, and not by its address.
    let is_pointer = found == Some(Rule::NeverValid) && due.is_some();
    let agrees = found == due || may_be_valid || is_pointer;
    let is_fair = program.findings.iter().all(|it| it.rule.party() == Party::Application);
    let trace = || records.iter().map(Record::to_line).collect::<Vec<_>>().join("\n");
    assert!(agrees && is_fair, "seed {seed}: {:#?}, but {exact:#?}\n{}", program.findings, trace());
    Some(due.is_some())
}

fn assert_varied(results: impl Iterator<Item = Option<bool>>) {
    let results: Vec<bool> = results.flatten().collect();
    for misused in [true, false] {
        assert!(results.iter().filter(|&&it| it == misused).count() > 50, "of {}", results.len());
    }
}

fn runs(usual: u64) -> u64 {
    if std::env::var_os("TENURE_DEEP").is_some() { 20 * usual } else { usual }
}

#[test]
fn on_runs_of_the_suite() {
    let files = tenure_spec::scenarios();
    let suite = files.iter().map(|file| tenure_scenario::parse(file.text).unwrap());
    let suite: Vec<_> = suite.filter(|it| it.version.api() == Api::OpenCl).collect();
    assert_varied(suite.iter().flat_map(|it| (0..runs(20)).map(move |seed| compare(it, seed))));
}

#[test]
fn on_runs_of_generated_scenarios() {
    let mut random = fastrand::Rng::with_seed(1);
    assert_varied((0..runs(1000)).map(|seed| {
        let bytes: Vec<u8> = (0..400).map(|_| random.u8(..)).collect();
        let mode = if seed % 3 == 0 { Mode::Legal } else { Mode::Any };
        let scenario =
            tenure_generate::scenario(&mut Unstructured::new(&bytes), mode, Bounds::new(14, 3));
        compare(&scenario.unwrap(), seed)
    }));
}
