//! Which of CTest's tests a process belongs to.
//!
//! CTest tells a test nothing of its name. But it lists each test's command, directory and
//! environment, and those can be compared with the process that it has started.

use crate::handle::command_line;
use foldhash::HashMap;
use procfs::process::{FDTarget, Process};
use serde_json::Value as Json;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The tests of each run of CTest, by its process's number and start time.
#[derive(Default)]
pub(crate) struct Ctest(HashMap<(i32, u64), Vec<Listed>>);

struct Listed {
    name: String,
    command: Vec<String>,
    directory: Option<PathBuf>,
    environment: Vec<String>,
}

impl Ctest {
    /// If CTest's list has no such test, its command line stands for the name.
    pub fn test_of(&mut self, process: u32) -> Option<String> {
        let mut test = Process::new(process as i32).ok()?;
        let mut parent = test.stat().ok()?.ppid;
        loop {
            let runner = Process::new(parent).ok()?;
            let stat = runner.stat().ok()?;
            if stat.comm == "ctest"
                && let Some(build) = build_directory(&runner)
            {
                let list = || list(&runner, &build).unwrap_or_default();
                return Some(name(
                    &test,
                    self.0.entry((stat.pid, stat.starttime)).or_insert_with(list),
                ));
            }
            (test, parent) = (runner, stat.ppid);
        }
    }
}

/// CTest changes its own directory for each test, but keeps its log open.
fn build_directory(ctest: &Process) -> Option<PathBuf> {
    ctest.fd().ok()?.flatten().find_map(|file| {
        let FDTarget::Path(log) = file.target else { return None };
        let logs = log.parent().filter(|logs| logs.ends_with("Testing/Temporary"))?;
        Some(logs.parent()?.parent()?.to_owned())
    })
}

fn list(ctest: &Process, build: &Path) -> Option<Vec<Listed>> {
    // In the build directory itself, this would overwrite the log of the run in progress.
    let elsewhere = tempfile::tempdir().ok()?;
    std::os::unix::fs::symlink(build, elsewhere.path().join("build")).ok()?;
    let script = "get_filename_component(build build REALPATH)\nsubdirs(\"${build}\")\n";
    std::fs::write(elsewhere.path().join("CTestTestfile.cmake"), script).ok()?;

    let mut command = Command::new(ctest.exe().ok()?);
    command.arg("--show-only=json-v1").current_dir(&elsewhere).stdin(Stdio::null());
    command.args(configuration(&command_line(ctest)).iter().flat_map(|name| ["-C", name]));
    let document: Json = serde_json::from_slice(&command.output().ok()?.stdout).ok()?;
    Some(document["tests"].as_array()?.iter().filter_map(Listed::read).collect())
}

/// The value of `-C`, by which a build with several configurations picks its tests.
fn configuration(words: &[String]) -> Option<&str> {
    words.iter().enumerate().find_map(|(index, word)| {
        let rest = word.strip_prefix("-C").or(word.strip_prefix("--build-config"))?;
        let attached = Some(rest.trim_start_matches('=')).filter(|rest| !rest.is_empty());
        attached.or(words.get(index + 1).map(String::as_str))
    })
}

impl Listed {
    fn read(test: &Json) -> Option<Listed> {
        let texts = |list: &Json| {
            let items = list.as_array().into_iter().flatten();
            Vec::from_iter(items.filter_map(Json::as_str).map(str::to_owned))
        };
        let property = |name: &str| {
            let mut properties = test["properties"].as_array()?.iter();
            Some(&properties.find(|property| property["name"] == name)?["value"])
        };
        let directory = property("WORKING_DIRECTORY").and_then(Json::as_str);
        Some(Listed {
            name: test["name"].as_str()?.to_owned(),
            command: Some(texts(&test["command"])).filter(|words| !words.is_empty())?,
            directory: directory.and_then(|path| Path::new(path).canonicalize().ok()),
            environment: property("ENVIRONMENT").map(texts).unwrap_or_default(),
        })
    }

    /// How well its command fits a process's, if at all. An interpreter or a memory checker puts
    /// words in front, and `env` or `sh -c` becomes the command that it is given.
    fn fit(&self, running: &[String]) -> Option<u8> {
        let is_script = |last: &String| last.ends_with(&running.join(" "));
        match &self.command[..] {
            listed if listed == running => Some(3),
            listed if running.ends_with(listed) || listed.ends_with(running) => Some(2),
            listed => listed.last().is_some_and(is_script).then_some(1),
        }
    }
}

/// Tests that nothing tells apart are all named.
fn name(test: &Process, listed: &[Listed]) -> String {
    let (running, directory) = (command_line(test), test.cwd().ok());
    let environment = test.environ().unwrap_or_default();
    let is_set = |setting: &String| {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        environment.get(OsStr::new(name)).is_some_and(|set| set == value)
    };
    let score = |test: &Listed| {
        let fit = test.fit(&running)?;
        let settings = test.environment.iter().all(is_set).then_some(test.environment.len());
        Some((fit, test.directory == directory, settings))
    };
    let Some(best) = listed.iter().filter_map(score).max() else { return running.join(" ") };
    let names = listed.iter().filter(|test| score(test) == Some(best));
    Vec::from_iter(names.map(|test| test.name.as_str())).join(" or ")
}
