//! Runs a page's examples in order, in one empty directory.
//!
//! - A block with `file=NAME` after its language is saved under that name.
//! - In a `console` block, each `$` line is run, and must print what follows it. `...` is any text.
//! - A `sh` block that uses `tenure` is run too. No line may be refused or be inconclusive.

use super::read;
use crate::common::{Sandbox, TENURE, is_ci, is_usable};
use libtest_mimic::{Failed, Trial};
use std::path::Path;
use wildmatch::WildMatchPattern;

const DRIVERS: [&str; 4] = ["pocl", "oclgrind", "fabric:sockets", "fabric:shm"];

enum Step {
    Save { name: String, text: String },
    Run { command: String, output: Option<String> },
}

pub fn trial(page: &Path) -> Option<Trial> {
    let steps = steps(&read(page));
    let is_ignored = !is_ci() && !DRIVERS.into_iter().all(is_usable);
    let name = format!("examples::{}", page.display());
    (!steps.is_empty()).then(|| Trial::test(name, || follow(steps)).with_ignored_flag(is_ignored))
}

pub fn a_wrong_example_is_noticed() -> Result<(), Failed> {
    let page =
        "```console\n$ tenure check reverse-order\nallowed ...\n```\n```sh\ntenure explain\n```";
    follow(steps(page))?;
    assert!(follow(steps(&page.replace("allowed", "refuted"))).is_err());
    assert!(follow(steps(&page.replace("explain", "explain --gone"))).is_err());
    Ok(())
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in format!("\n{page}").split("\n```").skip(1).step_by(2) {
        let (info, text) = block.split_once('\n').unwrap_or_default();
        if let Some((_, name)) = info.split_once(" file=") {
            steps.push(Step::Save { name: name.to_owned(), text: format!("{text}\n") });
        } else if info == "console" {
            for example in format!("\n{text}").split("\n$ ").skip(1) {
                let (command, output) = example.split_once('\n').unwrap_or((example, ""));
                steps.push(Step::Run { command: command.into(), output: Some(output.into()) });
            }
        } else if info == "sh" && text.lines().any(uses_tenure) {
            let run = |line| Step::Run { command: shortened(line), output: None };
            steps.extend(text.lines().map(run));
        }
    }
    steps
}

fn uses_tenure(line: &str) -> bool {
    line.split_whitespace().find(|word| !word.contains('=')) == Some("tenure")
}

/// A hunt gets a second, and a replay of the whole suite a scenario of each API.
fn shortened(line: &str) -> String {
    let mut words: Vec<_> = line.split(' ').collect();
    if let Some(at) = words.iter().position(|&word| word == "--seconds") {
        words.drain(at..at + 2);
    }
    (words.join(" ").replace("tenure hunt ", "tenure hunt --seconds 1 "))
        .replace("tenure replay --", "tenure replay outlives-sub-buffers posted-order --")
}

fn follow(steps: Vec<Step>) -> Result<(), Failed> {
    let directory = Path::new(TENURE).parent().unwrap().display();
    let mut sandbox = Sandbox::with_drivers()
        .env("PATH", format!("{directory}:{}", std::env::var("PATH")?))
        .env("SLURM_ARRAY_TASK_ID", "1");
    let mut status = 0;
    for step in steps {
        let (command, expected) = match step {
            Step::Run { command, output } => (command, output),
            Step::Save { name, text } => {
                sandbox = sandbox.file(&name, text);
                continue;
            }
        };
        let script = format!("exec 2>&1; (exit {status})\n{command}");
        let ran = sandbox.command("bash", "-c").arg(script).output()?;
        let output = String::from_utf8_lossy(&ran.stdout);
        status = ran.status.code().unwrap_or(-1);
        let is_right = match &expected {
            Some(expected) => {
                WildMatchPattern::<'\0', '\x01'>::new(&expected.trim().replace("...", "\0"))
                    .matches(output.trim())
            }
            // So short a hunt may well judge too little.
            None => matches!(status, 0 | 1) || status == 3 && command.contains(" hunt "),
        };
        if !is_right {
            let expected =
                expected.map_or(String::new(), |text| format!("\nThe page has:\n{text}"));
            return Err(format!("$ {command}\n{output}\nexit status {status}{expected}").into());
        }
    }
    Ok(())
}
