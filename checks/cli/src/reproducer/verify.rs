//! Compiles a finding's program, and looks for the simplest way to make it show the finding.

use super::process::{self, Ended};
use super::{Case, claim, markdown};
use crate::interrupt;
use crate::schema::{Need, Verification};
use crate::terminal::{counted, shell_command};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use tenure_export::{Options, Program, to_c};
use tenure_model::Rule;
use tenure_scenario::Scenario;

/// glibc does not overwrite the small blocks that it keeps in its threads' caches.
pub const NO_CACHE: [&str; 2] = ["GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"];

/// A plain program ends itself sooner, unless its driver has taken over the alarm.
const LONGEST_RUN: Duration = Duration::from_secs(70);
const LONGEST_FULL_RUN: Duration = Duration::from_secs(25);
const FULL_RUNS: u32 = 100;
/// For each search of the model. One that is cut short only makes the report more cautious.
const MODEL_TIME: Duration = Duration::from_secs(3);
const INTERRUPTED: &str = "the command was interrupted";

/// Runs that all show the finding make a program reliable. A hang leaves time for only one.
const CONFIRMATION: (u32, Duration) = (5, Duration::from_secs(2));
/// How long a race is looked for, unless it shows this often before.
const SEARCH: (u32, Duration) = (100, Duration::from_secs(5));
const SIGHTINGS: u32 = 3;

/// A program, and what came of running it.
pub struct Trial {
    pub program: Option<Program>,
    pub result: Verification,
    pub needs: Vec<Need>,
    pub failures: u32,
    pub runs: u32,
    pub reason: Option<String>,
    pub output: String,
    flags: Vec<&'static str>,
    environment: Vec<(String, String)>,
    arguments: Vec<String>,
}

impl Trial {
    fn new(case: &Case, program: Option<Program>) -> Trial {
        let (needs, failures, runs, reason, output, flags, arguments) = Default::default();
        let (result, environment) = (Verification::NotTried, environment(case));
        Trial {
            program,
            result,
            needs,
            failures,
            runs,
            reason,
            output,
            flags,
            environment,
            arguments,
        }
    }

    fn because(self, reason: String) -> Trial {
        Trial { reason: Some(reason), ..self }
    }

    /// What a person types to build and run the file of this name.
    pub fn commands(&self, file: &str) -> Vec<String> {
        let Some(program) = &self.program else { return Vec::new() };
        let file = if file.starts_with('-') { format!("./{file}") } else { file.to_owned() };
        let build =
            [&["cc", &file, "-o", "reproducer", program.library, "-pthread"], &self.flags[..]];
        let settings = self
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={} ", shell_command([value])));
        let words = ["./reproducer"].into_iter().chain(self.arguments.iter().map(String::as_str));
        let run = String::from_iter(settings) + &shell_command(words);
        let run = match self.needs.contains(&Need::Repeats) {
            true => format!(
                "for run in $(seq {}); do {run} || break; done",
                10 * self.runs / self.failures
            ),
            false => run,
        };
        vec![shell_command(build.concat()), run]
    }

    fn has_shown(&self) -> bool {
        self.failures > 0
    }
}

/// What makes a program load the driver that Tenure did, and no other.
fn environment(case: &Case) -> Vec<(String, String)> {
    let driver = &case.on.driver;
    let mut settings = Vec::new();
    let inherited = |name: &'static str| {
        Some((name, std::env::var(name).ok().filter(|value| !value.is_empty())?))
    };
    if let (Some(library), None) = (&driver.library, &driver.provider) {
        // ocl-icd takes a library in the first. The Khronos loader takes it in the second.
        let library = library.display().to_string();
        settings.extend([("OCL_ICD_VENDORS", library.clone()), ("OCL_ICD_FILENAMES", library)]);
    }
    settings.extend(
        (case.on.capabilities.platforms.len() > 1)
            .then(|| ("OCL_ICD_PLATFORM_SORT", "none".to_owned())),
    );
    if let Some(runtime) = &driver.sanitizer {
        settings.push(("LD_PRELOAD", runtime.display().to_string()));
    }
    if case.on.capabilities.platform.contains("rusticl") {
        settings
            .push(inherited("RUSTICL_ENABLE").unwrap_or(("RUSTICL_ENABLE", "llvmpipe".to_owned())));
    }
    settings.extend(inherited("LD_LIBRARY_PATH").filter(|_| driver.provider.is_some()));
    settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn export(case: &Case, scenario: &Scenario, plain: bool) -> Result<Program, String> {
    let mut options = Options::default();
    options.heading = markdown::summary(case);
    (options.plain, options.runs) = (plain, FULL_RUNS);
    options.search_time = Some(MODEL_TIME);
    options.provider = case.on.capabilities.provider.as_ref().map(|provider| provider.name.clone());
    let can = &case.on.capabilities;
    for (nth, platform) in can.platforms.iter().enumerate() {
        if let Some(device) =
            platform.devices.iter().position(|device| device.number == can.device_number)
        {
            (options.platform, options.device) = (nth, device);
        }
    }
    to_c(scenario, &options)
}

pub fn verify(case: &Case, deadline: Instant) -> Trial {
    let write = |strict| {
        let lack = || {
            if interrupt::is_requested() {
                INTERRUPTED
            } else {
                "no claim was found that states this finding"
            }
        };
        let scenario = claim::focused(case, strict).ok_or_else(lack)?;
        match export(case, &scenario, true)? {
            plain if plain.may_wrong_a_driver => Err(plain.cautions.join("; ")),
            plain => Ok((scenario, plain)),
        }
    };
    // Where the strict reading binds the application, it is the lenient one that binds the driver.
    let leniently = |reason| if case.finding.disputed { write(false) } else { Err(reason) };
    let (scenario, plain) = match write(true).or_else(leniently) {
        Ok(written) => written,
        Err(reason) => return Trial::new(case, None).because(reason),
    };
    let untried = |reason: String| Trial::new(case, Some(plain.clone())).because(reason);
    let tried =
        tempfile::tempdir().map_err(|error| format!("there is no temporary directory: {error}"));
    let tried = tried.and_then(|directory| {
        Bench { case, directory: directory.path(), deadline }.try_all(&scenario, &plain)
    });
    match tried {
        Ok(trial) if trial.has_shown() || !interrupt::is_requested() => trial,
        Err(reason) if !interrupt::is_requested() => untried(reason),
        _ => untried(INTERRUPTED.to_owned()),
    }
}

struct Bench<'a> {
    case: &'a Case<'a>,
    directory: &'a Path,
    deadline: Instant,
}

impl Bench<'_> {
    fn has_time(&self) -> bool {
        Instant::now() < self.deadline && !interrupt::is_requested()
    }

    /// Fails if no program can be built or started.
    fn try_all(&self, scenario: &Scenario, plain: &Program) -> Result<Trial, String> {
        let new = |program: &Program| Trial::new(self.case, Some(program.clone()));
        let binary = self.compile(&new(plain))?;
        let simple = self.repeat(&binary, new(plain))?;
        let is_crash = self.case.finding.rule == Rule::CallDoesNotCrash;
        if is_crash && simple.failures < simple.runs && self.has_time() {
            let mut trial = Trial { needs: vec![Need::Environment], ..new(plain) };
            trial.environment.push(NO_CACHE.map(str::to_owned).into());
            let trial = self.repeat(&binary, trial)?;
            if trial.failures == trial.runs || trial.has_shown() && !simple.has_shown() {
                return Ok(trial);
            }
        }
        if simple.has_shown() {
            return Ok(simple);
        }

        let mut reason = format!(
            "{} of the plain program {}",
            counted(simple.runs as usize, "run"),
            gist(&simple.output)
        );
        let mut rest = ", and no time was left for more";
        // Overwriting freed memory can bring out another fault first.
        for flags in [vec![], vec!["-DPERTURB=0"]].into_iter().take_while(|_| self.has_time()) {
            let provider = self.case.on.capabilities.provider.iter();
            let arguments = Vec::from_iter(provider.map(|provider| provider.name.clone()));
            let full = new(&export(self.case, scenario, false)?);
            let mut trial = Trial { flags, arguments, needs: vec![Need::Delays], ..full };
            let ended = self.run(&self.compile(&trial)?, &mut trial, LONGEST_FULL_RUN)?;
            if trial.has_shown() {
                return Ok(trial);
            }
            rest = ", and the full one did not show it either";
            if ended.status.is_none_or(|status| status.code() != Some(1)) {
                break;
            }
        }
        reason += rest;
        Ok(Trial { result: Verification::NotReproduced, ..simple }.because(reason))
    }

    fn compile(&self, trial: &Trial) -> Result<PathBuf, String> {
        let program = trial.program.as_ref().expect("only a program is tried");
        let (source, binary) =
            (self.directory.join("reproducer.c"), self.directory.join("reproducer"));
        std::fs::write(&source, &program.source).map_err(|error| error.to_string())?;
        let named = std::env::var("CC").ok().and_then(|words| shlex::split(&words));
        let words = named.filter(|words| !words.is_empty()).unwrap_or(vec!["cc".to_owned()]);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg(&source).arg("-o").arg(&binary);
        command.args([program.library, "-pthread"]).args(&trial.flags).env("LC_ALL", "C");

        let (api, package) = match program.library {
            "-lOpenCL" => ("OpenCL", "ocl-icd-opencl-dev"),
            _ => ("libfabric", "libfabric-dev"),
        };
        match process::run(&mut command, LONGEST_RUN) {
            Ok(Ended { status: Some(status), .. }) if status.success() => Ok(binary),
            Ok(Ended { status: None, .. }) => Err(format!("`{}` did not end", words[0])),
            Ok(Ended { output, .. }) => {
                let is_error = |line: &&str| line.contains("error") || line.contains("cannot find");
                let error = output
                    .lines()
                    .find(is_error)
                    .or(output.lines().next())
                    .unwrap_or("it said nothing");
                Err(
                    match ["CL/cl.h", "rdma/", program.library]
                        .iter()
                        .any(|part| error.contains(part))
                    {
                        true => format!(
                            "the compiler lacks {api}'s headers or library: install {package}"
                        ),
                        false => format!("`{}` failed: {error}", words[0]),
                    },
                )
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Err(format!(
                "there is no C compiler `{}`: install gcc and {package}, or set CC",
                words[0]
            )),
            Err(error) => Err(format!("cannot run `{}`: {error}", words[0])),
        }
    }

    /// Runs a plain program until it is clear how reliable it is.
    fn repeat(&self, binary: &Path, mut trial: Trial) -> Result<Trial, String> {
        let began = Instant::now();
        loop {
            let ended = self.run(binary, &mut trial, LONGEST_RUN)?;
            let is_reliable = trial.failures == trial.runs;
            let (runs, time) = if is_reliable { CONFIRMATION } else { SEARCH };
            let is_hopeless =
                !trial.has_shown() && ended.status.is_some_and(|status| status.code() == Some(77));
            let has_seen_enough = !is_reliable && trial.failures >= SIGHTINGS;
            if trial.runs >= runs
                || began.elapsed() > time
                || is_hopeless
                || has_seen_enough
                || !self.has_time()
            {
                trial.needs.extend((trial.has_shown() && !is_reliable).then_some(Need::Repeats));
                return Ok(trial);
            }
        }
    }

    /// Makes one run, and counts it.
    fn run(&self, binary: &Path, trial: &mut Trial, limit: Duration) -> Result<Ended, String> {
        let mut command = Command::new(binary);
        command.args(&trial.arguments).envs(trial.environment.iter().cloned());
        // Tenure loads a driver with no layers. It is in the directory that relative paths are from.
        command.env_remove("OPENCL_LAYERS").env("IPATH_NO_BACKTRACE", "1");
        let ended = process::run(&mut command, limit)
            .map_err(|error| format!("cannot run the program: {error}"))?;
        if ended.status.is_none() && interrupt::is_requested() {
            return Ok(ended);
        }
        let device = &self.case.on.capabilities.device;
        let is_on_device = ended
            .output
            .lines()
            .any(|line| line.starts_with("On ") && line.contains(device.trim()));
        let shows = is_on_device
            && ended.status.is_some_and(|status| claim::is_shown(self.case, status, &ended.output));
        if !trial.has_shown() {
            trial.output = ended.output.clone();
        }
        trial.runs += 1;
        if shows {
            (trial.failures, trial.result) = (trial.failures + 1, Verification::Reproduced);
        }
        Ok(ended)
    }
}

/// What became of the last of some runs that did not show the finding.
fn gist(output: &str) -> String {
    let is_verdict =
        |line: &&str| ["PASS", "FAIL", "ERROR", "SKIP"].iter().any(|word| line.starts_with(word));
    match output.lines().rfind(is_verdict) {
        Some("PASS") => "passed".to_owned(),
        Some(line) => format!("ended with \"{line}\""),
        None => "gave no verdict".to_owned(),
    }
}
