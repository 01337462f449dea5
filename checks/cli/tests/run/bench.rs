//! Builds the C programs, and runs them bare or under `tenure run`.

use crate::common::{Ran, TENURE, is_ci, on_driver};
use libtest_mimic::Trial;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{LazyLock, Mutex};
use tempfile::TempDir;
use tenure_drivers::Driver;

pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

/// A test that needs a driver, OpenCL's headers and `tools`. Only CI insists on having them.
pub fn trial(
    driver: &'static str,
    name: &str,
    tools: &[&str],
    test: impl FnOnce() + Send + 'static,
) -> Trial {
    static CAN_BUILD: LazyLock<bool> = LazyLock::new(|| compile("ordinary", &[]).is_ok());
    let is_installed = |tool: &&str| Command::new(tool).arg("--help").output().is_ok();
    let is_lacking = !(*CAN_BUILD && tools.iter().all(is_installed));
    let trial = on_driver(driver, name, move || {
        test();
        Ok(())
    });
    let is_ignored = trial.has_ignored_flag() || is_lacking && !is_ci();
    trial.with_ignored_flag(is_ignored)
}

/// The arguments of `unshare` for a PID namespace, in which nothing outside can be signalled.
const ISOLATED: &str = "--map-root-user --pid --fork --mount-proc --kill-child";

pub fn can_isolate() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let output = Command::new("unshare").args(ISOLATED.split(' ')).arg("true").output();
        output.is_ok_and(|output| output.status.success())
    });
    *CAN
}

/// The path of a program built from `NAME.c`, with debug information unless `flags` say otherwise.
pub fn build(name: &str, flags: &[&str]) -> String {
    compile(name, flags).unwrap_or_else(|errors| panic!("cannot build {name}: {errors}"))
}

fn compile(name: &str, flags: &[&str]) -> Result<String, String> {
    static BUILT: Mutex<BTreeMap<PathBuf, Result<String, String>>> = Mutex::new(BTreeMap::new());
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}{}", flags.concat()));
    let mut command = Command::new("cc");
    command.args(["-g", &format!("{SOURCES}/{name}.c"), "-lOpenCL", "-pthread", "-ldl"]);
    command.args(flags).arg("-o").arg(&program);
    let path = program.display().to_string();
    let compile = || match command.output().map_err(|error| error.to_string())? {
        output if output.status.success() => Ok(path),
        output => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    };
    BUILT.lock().unwrap().entry(program).or_insert_with(compile).clone()
}

pub fn library_of(driver: &str) -> String {
    Driver::named(driver).unwrap().library.unwrap().display().to_string()
}

/// A directory and an environment in which programs find one driver.
pub struct Bench {
    directory: TempDir,
    environment: Vec<(&'static str, String)>,
    /// Its programs have a network of their own, with only the loopback device.
    is_on_loopback: bool,
}

impl Bench {
    pub fn on(driver: &str) -> Bench {
        Bench::on_library(&library_of(driver))
    }

    pub fn on_library(library: &str) -> Bench {
        let bench = Bench::without_driver();
        std::fs::write(bench.path("only.icd"), library).unwrap();
        bench.with("RUSTICL_ENABLE", "llvmpipe")
    }

    pub fn without_driver() -> Bench {
        let directory = tempfile::tempdir().unwrap();
        let vendors = directory.path().display().to_string();
        Bench { directory, environment: vec![("OCL_ICD_VENDORS", vendors)], is_on_loopback: false }
    }

    /// With `faulty-driver.c` between the layer and PoCL.
    pub fn with_fault(fault: &str) -> Bench {
        let layer = build("faulty-driver", &["-shared", "-fPIC"]);
        Bench::on("pocl").with("OPENCL_LAYERS", &layer).with("FAULT", fault)
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Bench {
        self.environment.push((variable, value.to_owned()));
        self
    }

    pub fn on_loopback(self) -> Bench {
        Bench { is_on_loopback: true, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A command line, split as a shell would. `tenure` is the one that has been built.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut words = words.iter().map(|word| if word == "tenure" { TENURE } else { word });
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.directory).env("NO_COLOR", "1");
        command.envs(self.environment.iter().cloned());
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Runs a shell script in a PID namespace of its own, with the command in `$TENURE`.
    pub fn script(&self, script: &str) -> Ran {
        let (network, setup) = match self.is_on_loopback {
            true => ("--net", "PATH=$PATH:/sbin ip link set lo up || exit"),
            false => ("", ""),
        };
        let mut command = self.command(&format!("unshare {ISOLATED} {network} sh -c"));
        command.arg(format!("{setup}\n{script}\nexit")).env("TENURE", TENURE);
        self.collect(command.output().unwrap())
    }

    pub fn run(&self, arguments: &str) -> Ran {
        let _ = std::fs::remove_file(self.path("results.json"));
        let arguments = format!("run --json results.json {arguments}");
        match self.is_on_loopback || arguments.contains("--timeout") && can_isolate() {
            true => self.script(&format!("$TENURE {arguments}")),
            false => self.collect(self.output(&format!("tenure {arguments}"))),
        }
    }

    /// Like [`Bench::run`], and checks that `tenure judge` finds the same in the trace.
    pub fn run_and_judge(&self, arguments: &str) -> Ran {
        let ran = self.run(&format!("--trace trace.jsonl {arguments}"));
        let judged = self.collect(self.output("tenure judge --json results.json trace.jsonl"));
        let essence = |ran: &Ran| {
            let mut findings = findings(ran).to_vec();
            findings.iter_mut().for_each(|finding| finding["reproduce"] = Value::Null);
            (findings, ["verdict", "waits", "unchecked"].map(|field| result(ran)[field].clone()))
        };
        assert_eq!(essence(&ran), essence(&judged), "{}{}", ran.stderr, judged.stderr);
        ran
    }

    /// Runs a program that hangs. A loaded machine may need longer to get it that far.
    pub fn run_into_hang(&self, program: &str, has_hung: impl Fn(&Ran) -> bool) -> Ran {
        let attempt = |seconds| self.run_and_judge(&format!("--timeout {seconds} -- {program}"));
        [1.5, 6.0].into_iter().map(attempt).find(has_hung).unwrap_or_else(|| attempt(24.0))
    }

    pub fn collect(&self, output: Output) -> Ran {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        let json = std::fs::read(self.path("results.json")).unwrap_or_default();
        let json = serde_json::from_slice(&json).unwrap_or_default();
        Ran { status: output.status.code(), stdout, stderr, json }
    }
}

pub fn result(ran: &Ran) -> &Value {
    &ran.json["results"][0]
}

#[track_caller]
pub fn findings(ran: &Ran) -> &[Value] {
    result(ran)["findings"].as_array().unwrap_or_else(|| panic!("no result:\n{}", ran.stderr))
}

#[track_caller]
pub fn rules(ran: &Ran) -> Vec<&str> {
    findings(ran).iter().filter_map(|finding| finding["rule"].as_str()).collect()
}

pub fn source(name: &str) -> String {
    std::fs::read_to_string(format!("{SOURCES}/{name}.c")).unwrap()
}

/// The line of `NAME.c` whose comment starts with `mark`.
pub fn marked_line(name: &str, mark: &str) -> Option<usize> {
    source(name).lines().position(|line| line.contains(&format!("/* {mark}"))).map(|at| at + 1)
}
