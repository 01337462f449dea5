//! Hands a finding over: a C program that is tried on the driver, and a report to paste.

mod claim;
mod markdown;
mod process;
mod verify;

use crate::outputs;
use crate::schema::{Entry, Finding, Need, Reproducer, Verification};
use crate::terminal::{counted, show_progress};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tenure_drivers::Probed;
use tenure_scenario::Scenario;
pub use verify::{Trial, verify};

/// The programs mostly wait, and a GPU takes no more.
const JOBS: usize = 4;
/// After this, a finding gets only one run of its plain program.
pub const BUDGET: Duration = Duration::from_secs(60);

/// A driver's fault, and the scenario that showed it.
pub struct Case<'a> {
    pub on: &'a Probed,
    pub entry: &'a Entry,
    /// One of the entry's. Its lines are those of `scenario`.
    pub finding: &'a Finding,
    pub scenario: Scenario,
    /// The files are this with `.c` and `.md` added.
    pub stem: PathBuf,
}

/// Writes each case's files. After an interrupt it still writes them all, but runs nothing.
pub fn write_all(cases: &[Case], deadline: Instant) -> Vec<io::Result<Reproducer>> {
    let next = AtomicUsize::new(0);
    let written: Vec<OnceLock<_>> = cases.iter().map(|_| OnceLock::new()).collect();
    let work = || loop {
        let index = next.fetch_add(1, Relaxed);
        let Some(case) = cases.get(index) else { break };
        show_progress(&format!("trying the C program of finding {} of {}", index + 1, cases.len()));
        written[index].get_or_init(|| write(case, &verify(case, deadline)));
    };
    std::thread::scope(|scope| (0..JOBS).for_each(|_| _ = scope.spawn(work)));
    show_progress("");
    written.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Whether an earlier command has left a report here whose program failed on this release.
pub fn is_verified(stem: &Path, on: &Probed) -> bool {
    let reports = stems(stem).map(|stem| with_ending(&stem, "md"));
    let mut texts = reports.map_while(|path| crate::files::read(&path).ok());
    texts.any(|text| markdown::is_verified(&String::from_utf8_lossy(&text), on))
}

/// What its program does, as the end of a sentence.
pub fn outcome(reproducer: &Reproducer) -> String {
    let Reproducer { needs, failures, runs, reason, .. } = reproducer;
    let reason = reason.as_deref().unwrap_or_default();
    let need = |need: &Need| match need {
        Need::Repeats => String::new(),
        Need::Environment => format!(", with {}", verify::NO_CACHE.join("=")),
        Need::Delays => ", only as the full program with its delays".to_owned(),
    };
    match reproducer.result {
        Verification::Reproduced => {
            let needs = String::from_iter(needs.iter().map(need));
            format!("reproduces it in {failures} of {}{needs}", counted(*runs as usize, "run"))
        }
        Verification::NotReproduced => format!("did not reproduce it: {reason}"),
        Verification::NotTried => format!("was not tried: {reason}"),
    }
}

/// The rows that follow a finding's own.
pub fn rows(reproducer: &Reproducer) -> Vec<(&'static str, String)> {
    let program = match &reproducer.program {
        Some(file) => format!("{file} {}", outcome(reproducer)),
        None => format!("none: {}", reproducer.reason.as_deref().unwrap_or_default()),
    };
    vec![("as C", program), ("report", reproducer.report.clone())]
}

/// Writes the files of a case whose program has been tried.
pub fn write(case: &Case, trial: &Trial) -> io::Result<Reproducer> {
    for stem in stems(&case.stem) {
        match save(case, trial, &stem) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            saved => return saved,
        }
    }
    unreachable!("the numbers do not run out")
}

/// `a`, `a.2`, `a.3`... With a hyphen it would be the stem of another scenario.
fn stems(stem: &Path) -> impl Iterator<Item = PathBuf> {
    let numbered = (2_u64..).map(|number| with_ending(stem, &number.to_string()));
    std::iter::once(stem.to_owned()).chain(numbered)
}

fn with_ending(stem: &Path, ending: &str) -> PathBuf {
    let mut name = stem.as_os_str().to_owned();
    name.push(format!(".{ending}"));
    name.into()
}

/// Fails if either name is taken.
fn save(case: &Case, trial: &Trial, stem: &Path) -> io::Result<Reproducer> {
    let (program, report) = (with_ending(stem, "c"), with_ending(stem, "md"));
    if [&program, &report].iter().any(|path| path.symlink_metadata().is_ok()) {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let reproducer = Reproducer {
        report: report.display().to_string(),
        program: trial.program.as_ref().map(|_| program.display().to_string()),
        result: trial.result,
        needs: trial.needs.clone(),
        failures: trial.failures,
        runs: trial.runs,
        reason: trial.reason.clone(),
        commands: trial.commands(&name),
        output: trial.output.clone(),
    };
    let create = |path: &Path, text: &str| -> io::Result<()> {
        Ok(outputs::draft(path, text)?.persist_noclobber(path).map(drop)?)
    };
    if let Some(source) = &trial.program {
        create(&program, &source.source)?;
    }
    create(&report, &markdown::report(case, trial, &name))?;
    Ok(reproducer)
}
