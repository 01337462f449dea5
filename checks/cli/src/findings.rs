//! Findings as text, which is the same on the terminal, on the page and in JUnit.

use crate::schema::{Entry, Finding, Related, Stack, Threads, Wait};
use crate::terminal::{Stream, counted};
use crate::verdict::Verdict;
use std::collections::{BTreeMap, HashMap};
use tenure_drivers::Activity;
use tenure_judge::{Frame, outline};
use tenure_model::{Party, Rule};

/// The most findings of one rule that are printed for one result.
const MAX_PRINTED: usize = 100;

/// The most frames of a thread, and lines at each end of a driver's output, that are printed.
const MAX_FRAMES: usize = 16;
const OUTPUT_ENDS: (usize, usize) = (60, 20);

/// A label and its text.
pub type Row = (&'static str, String);

pub fn line((label, text): Row) -> String {
    format!("  {label:10} {text}").trim_end().to_owned()
}

/// Prints a headline and its rows at once, so that a running program's output does not split them.
pub fn print_paragraph(headline: &str, rows: Vec<Row>, stream: Stream) {
    let lines = [format!("\n{headline}")].into_iter().chain(rows.into_iter().map(line));
    stream.print_verdict_first(&Vec::from_iter(lines).join("\n"));
}

/// Prints an entry's findings, and [the rest](print_rest).
pub fn print(entry: &Entry, stream: Stream) {
    let (shown, omitted) = Quota::default().select(Vec::from_iter(&entry.findings));
    shown.into_iter().for_each(|finding| print_one(entry, finding, stream));
    print_rest(entry, omitted, stream);
}

pub fn print_one(entry: &Entry, finding: &Finding, stream: Stream) {
    print_paragraph(&headline(entry, finding), all_rows(entry, finding), stream);
}

/// Prints how many findings of each rule are `omitted`, what a stopped program's threads wait for,
/// the checks that were dropped, and why the result is inconclusive if it is.
pub fn print_rest(entry: &Entry, omitted: BTreeMap<Rule, usize>, stream: Stream) {
    let print_rows = |rows: Vec<Row>| rows.into_iter().for_each(|row| stream.print(&line(row)));
    for (rule, count) in omitted {
        let more = counted(count, "more finding");
        stream.print(&format!("\nnot shown: {more} of {rule}; --json has them all"));
    }
    for (headline, wait) in waits(entry) {
        stream.print(&format!("\n{headline}\n  {}", wait.explanation));
        print_rows(wait_rows(wait));
    }
    for (headline, rows) in unchecked(entry) {
        stream.print(&format!("\n{headline}"));
        print_rows(rows);
    }
    if let Some(reason) = entry.reason.as_ref().filter(|_| entry.verdict != Verdict::Unsupported) {
        let driver = entry.driver.as_ref().filter(|_| entry.run.is_none());
        let text = format!("\ninconclusive: {}{}: {reason}", entry.subject, on(driver));
        stream.print_verdict_first(&text);
    }
}

/// How many findings of each rule have been printed: in all, and of those that are firm and new.
#[derive(Default)]
pub struct Quota(BTreeMap<Rule, [usize; 2]>);

impl Quota {
    /// The findings to print, and how many of each rule are left out. Expected findings, disputed
    /// ones and warnings are left out first, and those of earlier calls take no room from the rest.
    pub fn select<'a>(
        &mut self,
        findings: Vec<&'a Finding>,
    ) -> (Vec<&'a Finding>, BTreeMap<Rule, usize>) {
        let rank = |finding: &Finding| (finding.expected == Some(true), !finding.is_firm());
        let mut ranked: Vec<_> = findings.into_iter().enumerate().collect();
        ranked.sort_by_key(|(_, finding)| rank(finding));
        let mut omitted = BTreeMap::new();
        ranked.retain(|(_, finding)| {
            let [all, urgent] = self.0.entry(finding.rule).or_default();
            let is_urgent = rank(finding) == (false, false);
            let has_room = if is_urgent { *urgent } else { *all } < MAX_PRINTED;
            if has_room {
                (*all, *urgent) = (*all + 1, *urgent + usize::from(is_urgent));
            } else {
                *omitted.entry(finding.rule).or_default() += 1;
            }
            has_room
        });
        ranked.sort_by_key(|&(index, _)| index);
        (ranked.into_iter().map(|(_, finding)| finding).collect(), omitted)
    }
}

/// A headline and rows for each reason why checks were dropped.
pub fn unchecked(entry: &Entry) -> impl Iterator<Item = (String, Vec<Row>)> {
    // A scenario's result is one of many, so it has to be named.
    let subject = format!(", in {}{}", entry.subject, on(entry.driver.as_ref()));
    let place = if entry.run.is_none() { subject } else { String::new() };
    entry.unchecked.chunk_by(|a, b| a.why == b.why).map(move |group| {
        let checks: Vec<_> = group.iter().map(|check| check.what.as_str()).collect();
        (format!("unchecked: {}{place}", checks.join(", ")), vec![("why", group[0].why.clone())])
    })
}

pub fn headline(entry: &Entry, finding: &Finding) -> String {
    let rest = match &finding.sites {
        Some(sites) => {
            let driver = sites.driver.as_ref().filter(|_| finding.blame == Party::Driver);
            let object = sites.object.as_ref().map_or(String::new(), |name| format!(", {name}"));
            let (process, call) = (of_process(sites.process, sites.rank), within(finding.call));
            let times = (sites.count > 1).then(|| format!(", {} times", sites.count));
            format!("{}{object}{process}{call}{}", on(driver), times.unwrap_or_default())
        }
        None => on(entry.driver.as_ref()),
    };
    format!("{}: {} ({}){rest}", finding.kind(), finding.rule, finding.blame)
}

/// What stands under a finding's headline.
pub fn rows(entry: &Entry, finding: &Finding) -> Vec<Row> {
    let mut rows = vec![("seen", finding.seen.clone()), ("allowed", finding.allowed.clone())];
    match &finding.sites {
        Some(sites) => {
            // A leak has no place but its object's creation.
            if sites.at.0 != sites.created.0 {
                rows.extend(stack_rows("at", &sites.at));
            }
            // These two have rows of their own.
            let is_object =
                |other: &Related| other.name.split(" of ").next() == sites.object.as_deref();
            let is_new = |other: &&Related| {
                !is_object(other) || !matches!(other.role, "creation" | "release")
            };
            rows.extend(finding.related.iter().filter(is_new).flat_map(related_rows));
            rows.extend(stack_rows("released", &sites.released));
            let is_shown = |other: &Related| is_object(other) && is_new(&other);
            if !finding.related.iter().any(is_shown) {
                rows.extend(stack_rows("created", &sites.created));
            }
        }
        None => {
            let line = entry.line_of(finding).map_or(String::new(), |line| format!(":{line}"));
            rows.insert(0, ("at", format!("{}{line}{}", entry.subject, within(finding.call))));
            let others = finding.related.iter().filter(|other| other.role != "creation");
            rows.extend(others.filter_map(|other| {
                let line = other.line.filter(|&line| Some(line) != finding.line)?;
                Some(("related", format!("{}:{line}, in {}", entry.subject, other.call)))
            }));
        }
    }
    let waited = |ms| format!("a wait of {ms} ms; the standard sets no deadline");
    let excused = |aftermath| format!("{aftermath}, for which the driver is not blamed");
    let test = finding.sites.as_ref().and_then(|sites| sites.test.clone());
    // Where the process is the program itself, `reproduce` has its command.
    let is_implied = |command: &String| {
        let tail = format!(" -- {command}");
        test.is_none() && finding.reproduce.as_ref().is_some_and(|again| again.ends_with(&tail))
    };
    let command = finding.sites.as_ref().and_then(|sites| sites.command.clone());
    let command = command.filter(|command| !is_implied(command));
    let optional = [
        ("rests on", finding.waited_ms.map(waited)),
        ("hangs on", finding.question.map(|question| format!("the open question {question}"))),
        ("then", finding.aftermath.as_ref().map(excused)),
        ("caution", finding.sites.as_ref().and_then(|sites| sites.caution.clone())),
        ("test", test),
        ("command", command),
        // An accusation of a driver goes to its vendor, who will ask where the standard says so.
        ("source", finding.source.clone().filter(|_| finding.blame == Party::Driver)),
        ("reproduce", finding.reproduce.clone()),
    ];
    rows.extend(optional.into_iter().filter_map(|(label, text)| Some((label, text?))));
    rows.extend(finding.reproducer.as_deref().into_iter().flat_map(crate::reproducer::rows));
    rows
}

/// [`rows`], and then the gist of the threads' stacks and of the driver's output.
pub fn all_rows(entry: &Entry, finding: &Finding) -> Vec<Row> {
    let mut rows = rows(entry, finding);
    let threads = finding.scene.as_ref().map_or(&[][..], |scene| &scene.threads);
    // Where all threads are idle, that is what there is to see.
    let is_dull = |group: &&Threads| {
        group.activity == Activity::Idle && threads[0].activity != Activity::Idle
    };
    for group in threads.iter().filter(|group| !is_dull(group)) {
        rows.extend(thread_rows(group, MAX_FRAMES));
    }
    let idle: usize = threads.iter().filter(is_dull).map(|group| group.count).sum();
    rows.extend(
        (idle > 0).then(|| ("idle", format!("{} of the driver's", counted(idle, "more thread")))),
    );

    let mut lines = Vec::from_iter(new_output(entry, finding).lines().map(str::to_owned));
    let (head, tail) = OUTPUT_ENDS;
    if lines.len() > head + tail + 1 {
        let gap = head..lines.len() - tail;
        lines.splice(gap.clone(), [format!("[{} more lines are in --json and --html]", gap.len())]);
    }
    rows.extend(["output"].into_iter().chain(std::iter::repeat("")).zip(lines));
    rows
}

pub fn thread_rows(Threads { activity, count, stack }: &Threads, max_frames: usize) -> Vec<Row> {
    let (shown, rest) = stack.0.split_at(stack.0.len().min(max_frames));
    let mut rows = frame_rows(activity.name(), shown);
    if let Some((_, first)) = rows.first_mut().filter(|_| *count > 1) {
        *first += &format!(", in {count} threads");
    }
    rows.extend((!rest.is_empty()).then(|| ("  from", counted(rest.len(), "more frame"))));
    rows
}

/// What the driver printed in a finding's run, unless an earlier finding of the entry shows that.
pub fn new_output<'a>(entry: &'a Entry, finding: &'a Finding) -> &'a str {
    let output = |finding: &'a Finding| finding.scene.as_ref().map_or("", |scene| &scene.output);
    let mut earlier = entry.findings.iter().take_while(|other| !std::ptr::eq(*other, finding));
    if earlier.any(|other| output(other) == output(finding)) { "" } else { output(finding) }
}

fn related_rows(other: &Related) -> Vec<Row> {
    let Related { name, call, at, .. } = other;
    let what = if name.contains(call) { (*call).to_owned() } else { format!("{name}, in {call}") };
    [("related", what)].into_iter().chain(stack_rows("  at", at)).collect()
}

/// What stands under a wait's explanation.
pub fn wait_rows(wait: &Wait) -> Vec<Row> {
    // Outside a call, `at` is only the start of the stack.
    let mut rows = wait.call.map_or(Vec::new(), |_| stack_rows("at", &wait.at));
    rows.extend(frame_rows("callback", wait.callback.as_slice()));
    rows.extend(wait.related.iter().flat_map(related_rows));
    rows.extend(frame_rows("stack", &wait.stack.0));
    rows
}

/// Each wait under its headline. One stands for all the threads of a pool, which look alike.
pub fn waits(entry: &Entry) -> Vec<(String, &Wait)> {
    let (mut groups, mut indices) = (Vec::<(&Wait, usize)>::new(), HashMap::new());
    for wait in entry.run.iter().flat_map(|run| &run.waits) {
        // Threads that are at work in one function are each at another instruction.
        let mut like = wait.clone();
        like.stack.0.iter_mut().take(1).for_each(|innermost| innermost.offset = None);
        let key = (wait.process, wait.call, &wait.explanation, wait_rows(&like));
        match *indices.entry(key).or_insert(groups.len()) {
            index if index < groups.len() => groups[index].1 += 1,
            _ => groups.push((wait, 0)),
        }
    }
    let headline = |wait: &Wait, others: usize| {
        let (process, call) = (of_process(Some(wait.process), wait.rank), within(wait.call));
        let others = if others > 0 { format!(" and {others} more like it") } else { String::new() };
        format!("waiting: thread {}{process}{others}{call}", wait.thread)
    };
    groups.into_iter().map(|(wait, others)| (headline(wait, others), wait)).collect()
}

fn stack_rows(label: &'static str, stack: &Stack) -> Vec<Row> {
    frame_rows(label, outline(&stack.0))
}

fn frame_rows(label: &'static str, frames: &[Frame]) -> Vec<Row> {
    let labels = [label].into_iter().chain(std::iter::repeat("  from"));
    labels.zip(frames.iter().map(Frame::to_string)).collect()
}

/// Most programs are one process, which needs no name.
fn of_process(process: Option<u64>, rank: Option<u64>) -> String {
    if let Some(rank) = rank {
        return format!(" of rank {rank}");
    }
    let number = process.filter(|&number| number > 1);
    number.map_or(String::new(), |number| format!(" of process {number}"))
}

fn on(driver: Option<&String>) -> String {
    driver.map_or(String::new(), |name| format!(" on {name}"))
}

fn within(call: Option<&str>) -> String {
    call.map_or(String::new(), |call| format!(", in {call}"))
}
