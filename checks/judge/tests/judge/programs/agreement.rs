//! A program's trace says less than a scenario's. Given the explorer's runs in both forms, the judge
//! must find the same first misuse, the same leaks and the same crashes, and no other deadlock.

use super::recorder::Recorder;
use std::collections::BTreeSet;
use tenure_explore::schedule;
use tenure_generate::{Bounds, Mode, Unstructured};
use tenure_judge::{End, Finding, Judge, Judgement, Note, Record};
use tenure_model::{Api, Function, Param, Party, Reading, Region, Rule, Semantics, Value};
use tenure_scenario::Scenario;
use tenure_scenario::outcome::Watch;

/// Whether the run stages something that a program's trace cannot say.
fn is_staged(record: &Record) -> bool {
    use Param::{Device, Devices, Fail, Host, Until};
    matches!(record, Record::Call { call, .. } if matches!(call.function, Function::GetDeviceIDs | Function::Malloc)
        || call.info().is_some_and(|info| info.name().contains("DEVICE") || info.name().ends_with("AMD"))
        || [Fail, Until, Device, Devices, Host].iter().any(|&param| call.get(param).is_some()))
}

fn as_program(semantics: &Semantics, records: &[Record]) -> Judgement {
    let mut recorder = Recorder::new(semantics.clone());
    recorder.write("GetDeviceIDs = 0 handle=the-device");
    let (mut asleep, mut latest) = (BTreeSet::new(), 0);
    let mut native_kernels = BTreeSet::new();
    for mut record in records.iter().cloned() {
        let mut note = |note| recorder.judge.note(note).unwrap();
        // A recorder notes a native kernel's function, and does not take it for a callback.
        match record {
            Record::Call { ref call, callback, .. }
                if call.function == Function::EnqueueNativeKernel =>
            {
                native_kernels.extend(callback);
            }
            Record::Callback { id, .. } if native_kernels.contains(&id) => {
                record = Record::Note(Note::Native { id: id + 1 });
            }
            Record::CallbackReturn { id, .. } if native_kernels.contains(&id) => {
                record = Record::Note(Note::NativeReturn { id: id + 1 });
            }
            _ => {}
        }
        match record {
            Record::Join { thread, .. } | Record::Await { thread, .. } => _ = asleep.insert(thread),
            Record::Resume { thread } => _ = asleep.remove(&thread),
            Record::Call { thread, .. } => latest = thread,
            Record::End { how: End::Finished, .. } => note(Note::Leaks { report: true }),
            Record::End { how: End::Crash, .. } => note(Note::Crashed { thread: latest }),
            Record::End { how: End::Timeout, .. } => {
                asleep.iter().for_each(|&thread| note(Note::Asleep { thread, timed: false }));
            }
            _ => {}
        }
        if let Record::Call { call, .. } = &mut record
            && call.function == Function::CreateContext
        {
            call.set(Param::Devices, Value::Handles(vec![Some("the-device".to_owned())]));
        }
        if let Record::Call { call, .. } = &mut record
            && matches!(call.function, Function::CreateBuffer | Function::CreateImage)
        {
            call.set(Param::Bytes, Value::Region(Region::run(0, Region::NAMED_BYTES)));
        }
        recorder.play(1, &record);
    }
    recorder.finish()
}

/// The rule that the run broke first, if it can be compared at all.
fn compare(scenario: &Scenario, seed: u64) -> Option<Option<Rule>> {
    let readings: Vec<Reading> =
        Reading::all().filter(|reading| reading.strict == (seed % 2 == 1)).collect();
    let semantics = Semantics::new(scenario.version).with_readings(&readings);
    let run = tenure_explore::walk(scenario, &semantics, &Watch::new(scenario, &[]), seed).unwrap();
    let (_, mut records) = schedule(scenario, &semantics, &run);
    // Some runs are made to crash, or to hang, in one of their calls.
    let calls = (0..records.len()).filter(|&index| matches!(records[index], Record::Call { .. }));
    if let Some(how) = [End::Crash, End::Timeout].get(seed as usize / 2 % 5)
        && let Some(last) = fastrand::Rng::with_seed(seed).choice(calls.collect::<Vec<_>>())
    {
        records.truncate(last + 1);
        records.push(Record::End { how: *how, waited_ms: Some(5000), detail: None });
    }
    if records.iter().any(is_staged) {
        return None;
    }

    let mut exact = Judge::new(semantics.clone());
    (1..).zip(&records).for_each(|(line, record)| exact.feed(line, record).unwrap());
    let (exact, mut program) = (exact.finish(), as_program(&semantics, &records));
    // A scenario's missing flush is left to the search, unless the run hangs on it.
    program.findings.retain(|finding| {
        !matches!(finding.rule, Rule::FlushMissing | Rule::FlushCrossQueue)
            || finding.waited_ms.is_some()
    });
    let rule = |finding: &Finding| finding.rule;
    let [due, found] = [&exact, &program].map(|judgement| judgement.findings.first().map(rule));
    // In a program, a stray value in these places may be a number or come from an unseen call.
    let may_be_valid = exact.findings.first().is_some_and(|first| {
        first.call == Some(Function::SetKernelArg)
            || first.rule == Rule::SvmUseAfterFree
            || ["a valid platform", "a valid device"].contains(&first.allowed.as_str())
    });
    // A pointer that is passed for a handle is known by its name, and not by its address.
    let is_pointer = found == Some(Rule::NeverValid) && due.is_some();
    let rules = |judgement: &Judgement| BTreeSet::from_iter(judgement.findings.iter().map(rule));
    let ends_alike = match records.last() {
        _ if due.is_some_and(Rule::is_leak) => rules(&program) == rules(&exact),
        // A sleeping thread does not say what it waits for, so a hang may be left open, or be
        // laid on another of the things that the application has left undone.
        Some(Record::End { how: End::Timeout, .. })
            if exact.findings.first().is_some_and(|first| first.record == records.len()) =>
        {
            found.map_or(program.inconclusive.is_some(), |found| {
                Some(found.party()) == due.map(Rule::party)
            })
        }
        _ => found == due,
    };
    let agrees = ends_alike || may_be_valid || is_pointer;
    // What a program's kernel touches is only presumed, which excuses no crash or hang.
    let is_presumed = due.is_some_and(Rule::guards_contents)
        && program.findings.first().is_some_and(|first| first.warning);
    let is_fair = due.is_some_and(|due| due.party() == Party::Driver)
        || is_presumed
        || due == Some(Rule::SvmFreeAfterCommands)
            && program.findings.iter().all(|finding| finding.warning)
        || program.findings.iter().all(|finding| finding.rule.party() == Party::Application);
    let trace = || records.iter().map(Record::to_line).collect::<Vec<_>>().join("\n");
    assert!(agrees && is_fair, "seed {seed}: {:#?}, but {exact:#?}\n{}", program.findings, trace());
    Some(found)
}

fn assert_varied(results: impl Iterator<Item = Option<Option<Rule>>>) {
    use Rule::*;
    let results: Vec<Option<Rule>> = results.flatten().collect();
    let endings =
        [UseAfterRelease, LeakedReference, CallDoesNotCrash, CallReturns, UserEventNeverSet];
    for first in endings.map(Some).into_iter().chain([None]) {
        assert!(results.contains(&first), "none of {} runs had {first:?}", results.len());
    }
}

fn runs(usual: u64) -> u64 {
    if std::env::var_os("TENURE_DEEP").is_some() { 20 * usual } else { usual }
}

#[test]
fn on_runs_of_the_suite() {
    let files = tenure_spec::scenarios();
    let suite = files.iter().map(|file| tenure_scenario::parse(file.text).unwrap());
    let suite: Vec<_> = suite.filter(|scenario| scenario.version.api() == Api::OpenCl).collect();
    assert_varied(
        suite.iter().flat_map(|scenario| (0..runs(20)).map(move |seed| compare(scenario, seed))),
    );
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
