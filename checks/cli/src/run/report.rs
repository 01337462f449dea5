//! The findings on a recorded program, as results and as text. `tenure judge` shares them, so a
//! saved trace reads the same as the run did.

use super::suppressions::Suppressions;
use crate::findings::Row;
use crate::reports;
use crate::results::{Entry, Finding};
use crate::terminal::counted;
use crate::verdict::Verdict;
use serde::{Serialize, Serializer};
use tenure_judge::{Frame, Judgement};

/// What a result has only for a recorded program.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// How many findings a suppression file has silenced.
    pub suppressed: usize,
    pub waits: Vec<Wait>,
}

/// What a thread was waiting for when the program was stopped.
#[derive(Clone, Debug, Serialize)]
pub struct Wait {
    process: u64,
    thread: u64,
    call: Option<&'static str>,
    at: Stack,
    pub explanation: String,
}

/// What a finding has only for a recorded program.
#[derive(Clone, Debug, Serialize)]
pub struct Sites {
    count: u64,
    pub object: Option<String>,
    /// The source file of the finding's `line`.
    pub file: Option<String>,
    at: Stack,
    created: Stack,
    released: Stack,
    process: Option<u64>,
    pub driver: Option<String>,
    pub caution: Option<String>,
}

/// Frames, innermost first.
#[derive(Clone, Debug)]
struct Stack(Vec<Frame>);

impl Serialize for Stack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|frame| {
            serde_json::json!({
                "function": frame.function, "file": frame.file, "line": frame.line,
                "module": frame.module, "offset": frame.offset,
            })
        }))
    }
}

/// Puts a judgement into `entry`. Repeats from one site are one finding, whoever called the site.
pub fn fill(
    entry: &mut Entry,
    mut judgement: Judgement,
    suppressions: &Suppressions,
    reports: &reports::Args,
    again: &str,
) {
    let suppressed = judgement.findings.extract_if(.., |it| suppressions.cover(it)).count();
    judgement.merge_findings(|finding| Some(finding.site().map(Frame::to_string)));
    for found in judgement.findings {
        let (file, line) = found.site().map(|it| (it.file.clone(), it.line)).unzip();
        let sites = Sites {
            count: found.count,
            object: found.object.clone(),
            file: file.flatten(),
            at: Stack(found.at.clone()),
            created: Stack(found.created.clone()),
            released: Stack(found.released.clone()),
            process: found.process,
            driver: found.driver.clone(),
            caution: found.caution.clone(),
        };
        let (line, reproduce) = (line.flatten(), Some(again.to_owned()));
        entry.add(Finding { line, reproduce, sites: Some(sites), ..found.into() });
    }
    // A finding that turns out to be expected would no longer make the run fail.
    let is_explained = entry.verdict >= Verdict::Misuse && reports.expect.is_empty();
    let unfinished = judgement.unfinished.filter(|_| !is_explained);
    let reasons = Vec::from_iter(unfinished.into_iter().chain(judgement.inconclusive));
    if !reasons.is_empty() {
        entry.cut_short(reasons.join("; "));
    }
    entry.unchecked = judgement.unchecked;
    let waits = judgement.waits.into_iter().map(|wait| Wait {
        process: wait.process,
        thread: wait.thread,
        call: wait.call.map(|call| call.name()),
        at: Stack(wait.at),
        explanation: wait.explanation,
    });
    entry.run = Some(Run { suppressed, waits: waits.collect() });
}

impl Sites {
    /// The end of a finding's headline. `call` says in which function it shows.
    pub fn particulars(&self, call: &str) -> String {
        let object = self.object.as_ref().map_or(String::new(), |object| format!(", {object}"));
        let times = (self.count > 1).then(|| format!(", {}", counted(self.count as usize, "time")));
        format!("{object}{}{call}{}", of_process(self.process), times.unwrap_or_default())
    }

    pub fn rows(&self) -> Vec<Row> {
        // A leak has no place but its object's creation.
        let at = if self.at.0 == self.created.0 { Vec::new() } else { self.at.rows("at") };
        [at, self.released.rows("released"), self.created.rows("created")].concat()
    }
}

impl Wait {
    pub fn headline(&self) -> String {
        let call = self.call.map_or(String::new(), |call| format!(", in {call}"));
        format!("thread {}{}{call}", self.thread, of_process(Some(self.process)))
    }

    pub fn rows(&self) -> Vec<Row> {
        self.at.rows("at")
    }
}

impl Stack {
    fn rows(&self, label: &'static str) -> Vec<Row> {
        let labels = [label].into_iter().chain(std::iter::repeat("  from"));
        labels.zip(self.0.iter().map(Frame::to_string)).collect()
    }
}

/// Most programs are one process, which needs no name.
fn of_process(process: Option<u64>) -> String {
    process.filter(|&number| number > 1).map_or(String::new(), |it| format!(" of process {it}"))
}
