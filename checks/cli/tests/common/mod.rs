//! Runs the built program in a directory of its own.

// Each test program uses its own part of this.
#![allow(dead_code)]

use libtest_mimic::{Failed, Trial};
use serde_json::Value;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;
use tempfile::TempDir;

pub const TENURE: &str = env!("CARGO_BIN_EXE_tenure");

pub const DESTRUCTORS: &str = "opencl 1.1
ctx = clCreateContext()
buf = clCreateBuffer(ctx)
clSetMemObjectDestructorCallback(buf, first)
clSetMemObjectDestructorCallback(buf, second)
clReleaseMemObject(buf)
clReleaseContext(ctx)
always second before first
";

/// With `CI` set no test is ignored: a missing driver fails, and SPIN and Chromium are used.
pub fn is_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| !value.is_empty())
}

/// Whether `tenure drivers` lists this driver as usable. `fabric:NAME@RELEASE` asks for a release.
pub fn is_usable(driver: &str) -> bool {
    static LISTING: LazyLock<String> =
        LazyLock::new(|| Sandbox::with_drivers().run("drivers").stdout);
    let (name, release) = driver.split_once('@').unzip();
    LISTING.lines().any(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [listed, "OpenCL", ..] => listed == driver,
        [listed, "libfabric", .., its] => {
            listed == name.unwrap_or(driver) && release.is_none_or(|release| release == its)
        }
        _ => false,
    })
}

/// A test that needs a driver. Without the driver it is ignored, except in CI, where it fails.
pub fn on_driver(
    driver: &'static str,
    name: &str,
    test: impl FnOnce() -> Result<(), Failed> + Send + 'static,
) -> Trial {
    let is_usable = is_usable(driver);
    let test = move || {
        if is_usable { test() } else { Err(format!("{driver} is missing or has no device").into()) }
    };
    Trial::test(format!("{driver}::{name}"), test).with_ignored_flag(!is_usable && !is_ci())
}

/// The tests of these functions, each on the driver that it names.
#[macro_export]
macro_rules! trials {
    ($($driver:literal: $test:ident,)*) => {
        vec![$($crate::common::on_driver($driver, stringify!($test), || { $test(); Ok(()) })),*]
    };
}

pub struct Sandbox {
    pub directory: TempDir,
    environment: Vec<(&'static str, OsString)>,
}

/// What came of one command.
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub json: Value,
}

impl Sandbox {
    pub fn with_drivers() -> Sandbox {
        Sandbox { directory: tempfile::tempdir().unwrap(), environment: Vec::new() }
    }

    /// The loader's variable then gives no driver, so an OpenCL replay must name `reference`.
    pub fn without_drivers() -> Sandbox {
        let sandbox = Sandbox::with_drivers().file("hidden/libfabric.so.1", "");
        let hidden = sandbox.path("hidden");
        let sandbox = sandbox.env("OCL_ICD_VENDORS", &hidden).env("OCL_ICD_FILENAMES", "");
        sandbox.env("LD_LIBRARY_PATH", &hidden)
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Sandbox {
        self.environment.push((name, value.into()));
        self
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Sandbox {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A program and its arguments, split as a shell would, to be run in this directory.
    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.directory);
        command.envs(self.environment.iter().cloned()).env("NO_COLOR", "1");
        command
    }

    /// Runs `tenure` with these arguments.
    pub fn run(&self, arguments: &str) -> Ran {
        self.command(TENURE, arguments).output().unwrap().into()
    }

    /// Like [`Sandbox::run`], and reads what `--json` writes.
    pub fn report(&self, arguments: &str) -> Ran {
        self.with_results(self.run(&format!("{arguments} --json results.json")))
    }

    pub fn with_results(&self, ran: Ran) -> Ran {
        let json = std::fs::read(self.path("results.json"));
        let json = json.unwrap_or_else(|_| panic!("no results:\n{}", ran.stderr));
        Ran { json: serde_json::from_slice(&json).unwrap(), ..ran }
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        Ran { status: output.status.code(), stdout, stderr, json: Value::Null }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(&self, pieces: &[&str]) {
        for piece in pieces {
            assert!(self.stdout.contains(piece), "no `{piece}` in:\n{}", self.stdout);
        }
    }

    #[track_caller]
    pub fn complains(&self, pieces: &[&str]) {
        for piece in pieces {
            assert!(self.stderr.contains(piece), "no `{piece}` in:\n{}", self.stderr);
        }
    }
}
