//! The findings on a recorded program, as results and as text. `tenure judge` shares them, so a
//! saved trace reads the same as the run did.

use super::suppressions::Suppressions;
use crate::results::{Entry, Finding};
use crate::terminal::counted;
use serde::{Serialize, Serializer};
use std::collections::HashMap;
use tenure_judge::{Frame, Judgement};
use tenure_model::Party;
use tenure_recorder::site_depth;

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
    explanation: String,
}

/// What a finding has only for a recorded program.
#[derive(Clone, Debug, Serialize)]
pub struct Sites {
    count: u64,
    object: Option<String>,
    /// The source file of the finding's `line`.
    file: Option<String>,
    at: Stack,
    created: Stack,
    released: Stack,
    process: Option<u64>,
    driver: Option<String>,
    caution: Option<String>,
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

/// The frames by which a finding is known: where it shows, or else where its object was made.
pub fn frames_of(finding: &tenure_judge::Finding) -> &[Frame] {
    if finding.at.is_empty() { &finding.created } else { &finding.at }
}

fn site(frames: &[Frame]) -> Option<&Frame> {
    frames.get(site_depth(frames))
}

/// Puts a judgement into `entry`. Repeats from one site are one finding, whoever called the site.
pub fn fill(entry: &mut Entry, judgement: Judgement, suppressions: &Suppressions, again: &str) {
    let (suppressed, kept): (Vec<_>, Vec<_>) =
        judgement.findings.into_iter().partition(|finding| suppressions.cover(finding));
    let (mut merged, mut places) = (Vec::<tenure_judge::Finding>::new(), HashMap::new());
    for finding in kept {
        let site = site(frames_of(&finding)).map(Frame::to_string);
        let key = (finding.rule.name(), finding.disputed, finding.call.map(|it| it.name()), site);
        let place = *places.entry(key).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(first) => first.count += finding.count,
            None => merged.push(finding),
        }
    }
    for found in merged {
        let (file, line) = site(frames_of(&found)).map(|it| (it.file.clone(), it.line)).unzip();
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
    if let Some(reason) = judgement.inconclusive {
        entry.cut_short(reason);
    }
    let waits = judgement.waits.into_iter().map(|wait| Wait {
        process: wait.process,
        thread: wait.thread,
        call: wait.call.map(|call| call.name()),
        at: Stack(wait.at),
        explanation: wait.explanation,
    });
    entry.run = Some(Run { suppressed: suppressed.len(), waits: waits.collect() });
}

/// Prints the findings, what each thread waits for, and why the result is inconclusive if it is.
pub fn print(entry: &Entry, print: fn(&str)) {
    let row = |label: &str, text: &str| print(&format!("  {label:10} {text}"));
    let stack = |label, stack: &Stack| {
        for (depth, frame) in stack.0.iter().enumerate() {
            row(if depth == 0 { label } else { "  from" }, &frame.to_string());
        }
    };
    for (finding, sites) in entry.findings.iter().filter_map(|it| Some((it, it.sites.as_ref()?))) {
        print(&format!("\n{}", headline(finding, sites)));
        row("seen", &finding.seen);
        row("allowed", &finding.allowed);
        // A leak has no place but its object's creation.
        if sites.at.0 != sites.created.0 {
            stack("at", &sites.at);
        }
        stack("released", &sites.released);
        stack("created", &sites.created);
        if let Some(waited) = finding.waited_ms {
            row("rests on", &format!("a wait of {waited} ms; the standard sets no deadline"));
        }
        if let Some(question) = finding.rule.question().filter(|_| finding.disputed) {
            row("hangs on", &format!("the open question {question}"));
        }
        if let Some(caution) = &sites.caution {
            row("caution", caution);
        }
        if let Some(command) = &finding.reproduce {
            row("reproduce", command);
        }
    }
    for wait in entry.run.iter().flat_map(|run| &run.waits) {
        let call = wait.call.map_or(String::new(), |call| format!(", in {call}"));
        print(&format!(
            "\nwaiting: thread {}{}{call}",
            wait.thread,
            of_process(Some(wait.process))
        ));
        print(&format!("  {}", wait.explanation));
        stack("at", &wait.at);
    }
    if let Some(reason) = &entry.reason {
        print(&format!("\ninconclusive: {}: {reason}", entry.subject));
    }
}

fn headline(finding: &Finding, sites: &Sites) -> String {
    let mut text = format!("{}: {} ({})", finding.verdict(), finding.rule, finding.blame);
    let driver = sites.driver.as_ref().filter(|_| finding.blame == Party::Driver);
    text.extend(driver.map(|driver| format!(" on {driver}")));
    text.extend(sites.object.as_ref().map(|object| format!(", {object}")));
    text += &of_process(sites.process);
    text.extend(finding.call.map(|call| format!(", in {call}")));
    text.extend((sites.count > 1).then(|| format!(", {}", counted(sites.count as usize, "time"))));
    text
}

/// Most programs are one process, which needs no name.
fn of_process(process: Option<u64>) -> String {
    process.filter(|&number| number > 1).map_or(String::new(), |it| format!(" of process {it}"))
}
