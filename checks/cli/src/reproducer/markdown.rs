//! A finding as a bug report, for someone who has never heard of Tenure.

use super::Case;
use super::verify::{NO_CACHE, Trial};
use crate::findings;
use crate::schema::{Need, Verification};
use crate::terminal::{counted, printable};
use pulldown_cmark::{Event, Parser, Tag};
use tenure_drivers::{Activity, Probed};

/// How the sentence about a program that has shown its finding begins.
const REPRODUCED: &str = "The program was built and run on this driver, and showed the fault";
/// Of anything that was printed, so many lines are quoted from each end.
const QUOTED_LINES: usize = 15;
const QUOTED_THREADS: usize = 3;

/// One sentence, which also heads the program.
pub fn summary(case: &Case) -> String {
    let (seen, allowed) = (without_lines(&case.finding.seen), without_lines(&case.finding.allowed));
    match case.finding.call {
        _ if seen.starts_with("the ") => format!("T{}.", &seen[1..]),
        Some(call) if seen.starts_with(call) && case.finding.waited_ms.is_none() => {
            format!("{seen}; expected {allowed}.")
        }
        Some(call) if !seen.contains(call) => format!("{call}: {seen}."),
        _ => format!("{seen}."),
    }
}

/// Its reader has no scenario in which to look up `the clFlush of line 6`.
fn without_lines(words: &str) -> String {
    let mut pieces = words.split(" of line ");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, rest| {
        text + " call" + rest.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}

pub fn report(case: &Case, trial: &Trial, file: &str) -> String {
    let site = case
        .finding
        .scene
        .as_ref()
        .and_then(|scene| scene.crash_site.0.first()?.function.as_deref());
    let site = site.map(|function| format!(", at {}", code(function))).unwrap_or_default();
    let mut parts =
        vec![format!("# {}{site}", text(summary(case).trim_end_matches('.'))), facts(case)];
    parts.extend(rule(case, trial));
    parts.push("## To reproduce".to_owned());
    parts.push(outcome(trial, file));
    parts.extend(trial.program.iter().map(|_| block("sh", &trial.commands(file).join("\n"))));
    let is_opencl = trial.program.is_some() && case.on.capabilities.provider.is_none();
    parts.extend(is_opencl.then(|| {
        "The `OCL_ICD` variables only choose the driver: give them your library.".to_owned()
    }));
    if !trial.output.trim().is_empty() {
        parts.extend(["It printed:".to_owned(), block("text", &excerpt(&trial.output))]);
    }
    let shown = trial.program.as_ref().filter(|_| !trial.needs.contains(&Need::Delays));
    parts
        .extend(shown.map(|program| format!("{}:\n\n{}", code(file), block("c", &program.source))));
    parts.extend(first_sighting(case, shown.is_none() || trial.result != Verification::Reproduced));
    parts.join("\n\n") + "\n"
}

pub fn is_verified(report: &str, on: &Probed) -> bool {
    report.contains(REPRODUCED) && report.contains(&driver(on))
}

fn driver(on: &Probed) -> String {
    let can = &on.capabilities;
    let version = can.driver_version.trim_start_matches(&can.platform).trim_start();
    code(&format!("{} {version}", can.platform))
}

fn facts(case: &Case) -> String {
    let (can, finding) = (&case.on.capabilities, case.finding);
    let mut facts = vec![("Driver", driver(case.on))];
    match can.provider {
        Some(_) => {
            facts.push(("Endpoints", code(&format!("FI_EP_{}", case.entry.version.to_uppercase()))))
        }
        None => facts.push(("Device", format!("{}, OpenCL {}", code(&can.device), can.version))),
    }
    facts.push(("System", format!("Linux, {}", std::env::consts::ARCH)));
    facts.extend([
        ("Seen", text(&without_lines(&finding.seen))),
        ("Allowed", text(&without_lines(&finding.allowed))),
    ]);
    Vec::from_iter(facts.iter().map(|(name, value)| format!("- **{name}:** {value}"))).join("\n")
}

fn rule(case: &Case, trial: &Trial) -> Vec<String> {
    let finding = case.finding;
    let Some(rule) = tenure_spec::entry(finding.rule.name()) else { return Vec::new() };
    let field = |name| prose(&rule.with_addresses(rule.field(name).unwrap_or_default()));
    let mut parts = vec![
        "## The rule".to_owned(),
        format!("In Tenure's words: {}", prose(&rule.with_addresses(rule.statement()))),
        format!(
            "- **Source:** {}\n- **Strength:** {}\n- **Versions:** {}",
            field("Source"),
            field("Strength"),
            field("Versions")
        ),
    ];
    if let Some(question) = finding.question.and_then(tenure_spec::entry) {
        let statement = prose(&question.with_addresses(question.statement()));
        parts.push(format!(
            "**This is a fault under only one reading of the standard.** {statement}"
        ));
    }
    let mut notes = Vec::new();
    if finding.waited_ms.is_some() {
        notes.push(
            "The standard sets no deadline, so this rests on a wait of some seconds.".to_owned(),
        );
    }
    if let Some(program) = &trial.program {
        let legal = "A search of every order that a conforming driver may choose found no misuse in these calls.";
        notes.extend(program.is_legal.then(|| legal.to_owned()));
        notes.extend(program.cautions.iter().map(|caution| format!("Caution: {}.", text(caution))));
    }
    parts.extend((!notes.is_empty()).then(|| notes.join(" ")));
    parts
}

fn outcome(trial: &Trial, file: &str) -> String {
    let reason = text(trial.reason.as_deref().unwrap_or_default());
    let need = |need: &Need| match need {
        Need::Repeats => " It does not show every time, so the command repeats it.".to_owned(),
        Need::Environment => format!(
            " {} makes glibc overwrite small blocks when they are freed, too.",
            code(NO_CACHE[0])
        ),
        Need::Delays => format!(
            " A short program did not, so {} is attached: it repeats the calls in its `run_main` with random delays.",
            code(file)
        ),
    };
    match trial.result {
        Verification::Reproduced => format!(
            "{REPRODUCED} in {} of {}.{} Without the fault it exits with status 0.",
            trial.failures,
            counted(trial.runs as usize, "run"),
            String::from_iter(trial.needs.iter().map(need))
        ),
        Verification::NotReproduced => {
            format!("**The program did not reproduce the fault:** {reason}.")
        }
        Verification::NotTried if trial.program.is_none() => {
            format!("**There is no C program:** {reason}.")
        }
        Verification::NotTried => format!("**The program has not been tried:** {reason}."),
    }
}

/// What Tenure's own run showed. The scenario stands in where no short program does.
fn first_sighting(case: &Case, with_scenario: bool) -> Vec<String> {
    let finding = case.finding;
    let mut parts = vec![
        "## How it was found".to_owned(),
        format!(
            "Tenure {}, an executable model of the standard, ran these calls and judged them by its rule `{}`.",
            env!("CARGO_PKG_VERSION"),
            finding.rule
        ),
    ];
    let threads = finding.scene.iter().flat_map(|scene| &scene.threads);
    let threads = threads.filter(|threads| threads.activity != Activity::Idle).take(QUOTED_THREADS);
    let rows = threads.flat_map(|threads| findings::thread_rows(threads, QUOTED_LINES));
    let stacks = Vec::from_iter(rows.map(findings::line)).join("\n");
    if !stacks.is_empty() {
        parts.extend(["In that run, the threads were here:".to_owned(), block("text", &stacks)]);
    }
    if let Some(scene) = finding.scene.as_ref().filter(|scene| !scene.output.trim().is_empty()) {
        parts.extend(["The driver printed:".to_owned(), block("text", &excerpt(&scene.output))]);
    }
    if with_scenario {
        parts.push("These are the calls, in Tenure's notation:".to_owned());
        parts.push(block("text", &case.scenario.to_string()));
        parts.extend(finding.reproduce.iter().map(|command| block("sh", command)));
    }
    parts
}

/// The specification's own Markdown on one line. A link to another of its files keeps its words.
fn prose(markdown: &str) -> String {
    let mut result = markdown.to_owned();
    let links = Parser::new(markdown).into_offset_iter().filter_map(|(event, place)| match event {
        Event::Start(Tag::Link { dest_url, .. }) if !dest_url.starts_with("https://") => {
            Some(place)
        }
        _ => None,
    });
    for place in Vec::from_iter(links).into_iter().rev() {
        let words = markdown[place.clone()].rsplit_once("](").map(|(words, _)| &words[1..]);
        result.replace_range(place.clone(), words.unwrap_or(&markdown[place]));
    }
    Vec::from_iter(result.split_whitespace()).join(" ")
}

/// One line that stays text, but for what it has between backticks.
fn text(line: &str) -> String {
    let line = printable(line).replace('\n', " ");
    let pieces: Vec<&str> = line.split('`').collect();
    let piece = |(nth, piece): (usize, &&str)| match nth % 2 == 1 && nth + 1 < pieces.len() {
        true => code(piece),
        false => piece
            .chars()
            .flat_map(|c| r"\*[]<>&~|#@$".contains(c).then_some('\\').into_iter().chain([c]))
            .collect(),
    };
    pieces.iter().enumerate().map(piece).collect()
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn code(text: &str) -> String {
    let text = printable(text.trim()).replace('\n', " ");
    let (fence, gap) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", printable(text.trim_end()))
}

fn excerpt(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    match lines.len().saturating_sub(2 * QUOTED_LINES) {
        0 | 1 => lines.join("\n"),
        cut => {
            let gap = format!("... {cut} more lines");
            [&lines[..QUOTED_LINES], &[gap.as_str()], &lines[QUOTED_LINES + cut..]]
                .concat()
                .join("\n")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drivers_words_stay_text() {
        let words = "``` <img src=x> [a](b)\n```\n# `c` \u{1b}";
        let page = [text(words), code(words), block("text", words)].join("\n\n");
        let is_plain = |event: &Event| match event {
            Event::Start(tag) => matches!(tag, Tag::Paragraph | Tag::CodeBlock(_)),
            other => matches!(other, Event::Text(_) | Event::Code(_) | Event::End(_)),
        };
        assert!(Parser::new(&page).all(|event| is_plain(&event)), "{page}");
        assert!(!page.contains('\u{1b}'));
    }

    #[test]
    fn only_links_that_work_anywhere_are_kept() {
        let kept = prose("See [a\nrule](04.md#x) and [*b*](https://example.org/b).");
        assert_eq!(kept, "See a rule and [*b*](https://example.org/b).");
    }
}
