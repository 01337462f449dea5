//! The judge's findings, as results and as text.

use crate::results::{Entry, Finding};
use crate::verdict::Verdict;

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

/// Prints each of an entry's findings, and why it is inconclusive if it is.
pub fn print(entry: &Entry, line_of: impl Fn(&Finding) -> Option<usize>) {
    let driver = entry.driver.as_ref().map_or(String::new(), |name| format!(" on {name}"));
    for finding in &entry.findings {
        let kind = match finding.verdict() {
            Verdict::Allowed => "as claimed".to_owned(),
            verdict => verdict.to_string(),
        };
        let line = line_of(finding).map_or(String::new(), |line| format!(":{line}"));
        let call = finding.call.map_or(String::new(), |call| format!(", in {call}"));
        say!("\n{kind}: {} ({}){driver}", finding.rule, finding.blame);
        say!("  at         {}{line}{call}", entry.subject);
        say!("  seen       {}", finding.seen);
        say!("  allowed    {}", finding.allowed);
        if let Some(waited) = finding.waited_ms {
            say!("  rests on   a wait of {waited} ms; the standard sets no deadline");
        }
        if let Some(question) = finding.rule.question().filter(|_| finding.disputed) {
            say!("  hangs on   the open question {question}");
        }
        if let Some(aftermath) = &finding.aftermath {
            say!("  then       {aftermath}, for which the driver is not blamed");
        }
        if let Some(command) = &finding.reproduce {
            say!("  reproduce  {command}");
        }
    }
    if let Some(reason) = entry.reason.as_ref().filter(|_| entry.verdict != Verdict::Unsupported) {
        say!("\ninconclusive: {}{driver}: {reason}", entry.subject);
    }
}
