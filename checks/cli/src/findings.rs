//! The judge's findings, as results and as text. The terminal, the page and JUnit say the same.

use crate::results::{Entry, Finding};
use crate::terminal::Stream;
use crate::verdict::Verdict;
use tenure_model::Party;

impl From<tenure_judge::Finding> for Finding {
    fn from(found: tenure_judge::Finding) -> Finding {
        let mut finding =
            Finding::new(found.rule, found.disputed, found.call, found.seen, found.allowed);
        finding.line = found.line;
        finding.record = Some(found.record);
        finding.waited_ms = found.waited_ms;
        if let Some(waited) = found.waited_ms {
            finding.message += &format!(" (after a wait of {waited} ms)");
        }
        finding
    }
}

/// A label and its text.
pub type Row = (&'static str, String);

pub fn line((label, text): Row) -> String {
    format!("  {label:10} {text}")
}

/// Prints each of an entry's findings, what a stopped program's threads wait for, and why the
/// result is inconclusive if it is.
pub fn print(entry: &Entry, stream: Stream) {
    let print_rows = |rows: Vec<Row>| rows.into_iter().for_each(|row| stream.print(&line(row)));
    for finding in &entry.findings {
        stream.print_verdict_first(&format!("\n{}", headline(entry, finding)));
        print_rows(rows(entry, finding));
    }
    for wait in entry.run.iter().flat_map(|run| &run.waits) {
        stream.print(&format!("\nwaiting: {}\n  {}", wait.headline(), wait.explanation));
        print_rows(wait.rows());
    }
    if let Some(reason) = entry.reason.as_ref().filter(|_| entry.verdict != Verdict::Unsupported) {
        let driver = entry.driver.as_ref().filter(|_| entry.run.is_none());
        let text = format!("\ninconclusive: {}{}: {reason}", entry.subject, on(driver));
        stream.print_verdict_first(&text);
    }
}

pub fn headline(entry: &Entry, finding: &Finding) -> String {
    let kind = match finding.verdict() {
        Verdict::Allowed => "as claimed".to_owned(),
        verdict => verdict.to_string(),
    };
    let rest = match &finding.sites {
        Some(sites) => {
            let driver = sites.driver.as_ref().filter(|_| finding.blame == Party::Driver);
            on(driver) + &sites.particulars(&within(finding))
        }
        None => on(entry.driver.as_ref()),
    };
    format!("{kind}: {} ({}){rest}", finding.rule, finding.blame)
}

/// What stands under a finding's headline.
pub fn rows(entry: &Entry, finding: &Finding) -> Vec<Row> {
    let mut rows = vec![("seen", finding.seen.clone()), ("allowed", finding.allowed.clone())];
    match &finding.sites {
        Some(sites) => rows.extend(sites.rows()),
        None => {
            let line = entry.line_of(finding).map_or(String::new(), |line| format!(":{line}"));
            rows.insert(0, ("at", format!("{}{line}{}", entry.subject, within(finding))));
        }
    }
    let waited = |ms| format!("a wait of {ms} ms; the standard sets no deadline");
    let question = finding.rule.question().filter(|_| finding.disputed);
    let excused = |aftermath| format!("{aftermath}, for which the driver is not blamed");
    let optional = [
        ("rests on", finding.waited_ms.map(waited)),
        ("hangs on", question.map(|question| format!("the open question {question}"))),
        ("then", finding.aftermath.as_ref().map(excused)),
        ("caution", finding.sites.as_ref().and_then(|sites| sites.caution.clone())),
        ("reproduce", finding.reproduce.clone()),
    ];
    rows.extend(optional.into_iter().filter_map(|(label, text)| Some((label, text?))));
    rows
}

fn on(driver: Option<&String>) -> String {
    driver.map_or(String::new(), |name| format!(" on {name}"))
}

fn within(finding: &Finding) -> String {
    finding.call.map_or(String::new(), |call| format!(", in {call}"))
}
