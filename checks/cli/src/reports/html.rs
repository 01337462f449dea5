//! `--html`: one page that needs no other file, no network and no script.

use super::figure;
use super::text::Text;
use crate::findings::{self, Row};
use crate::schema::{Entry, Finding, InputError, Origin};
use crate::timeline::MAX_DRAWN;
use crate::verdict::Verdict;
use maud::{DOCTYPE, Markup, PreEscaped, html};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// The most lines of a scenario that are shown on each side of a finding.
const SOURCE_RADIUS: usize = 60;

pub fn page(entries: &[Entry], errors: &[InputError], command: &str, tally: &str) -> String {
    // Among many results, what a scenario sets out to provoke would bury the real findings.
    let is_shown = |entry: &Entry| entries.len() == 1 || entry.needs_attention();
    let (mut shown, quiet): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| is_shown(entry));
    shown.sort_by_key(|entry| std::cmp::Reverse(entry.verdict));
    let title = match entries {
        [entry] => format!("{}: {}", entry.subject, entry.verdict),
        _ => tally.to_owned(),
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (Text::brief(&title)) " · Tenure" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { (Text::whole(&title)) }
                    p { "Tenure " (env!("CARGO_PKG_VERSION")) ": " code { (Text::whole(command)) } }
                }
                @for error in errors {
                    p.bad-input {
                        b { "Not judged: " } (Text::whole(&error.subject))
                        @if let Some(line) = error.line { ":" (line) }
                        ": " (Text::whole(&error.message))
                    }
                }
                @if entries.len() > 1 && !shown.is_empty() { (index(&shown, true)) }
                @for (number, entry) in shown.iter().enumerate() { (result(entry, number)) }
                @if !quiet.is_empty() {
                    details { summary { "The results with nothing wrong" } (index(&quiet, false)) }
                }
            }
        }
    };
    page.into_string()
}

fn index(entries: &[&Entry], has_sections: bool) -> Markup {
    html! {
        table.index {
            tr { th { "Verdict" } th { "Subject" } th { "Driver" } th { "Why" } }
            @for (number, entry) in entries.iter().enumerate() {
                @let subject = Text::whole(&entry.subject);
                tr {
                    td { (badge(entry.verdict)) }
                    td { @if has_sections { a href={ "#result-" (number) } { (subject) } } @else { (subject) } }
                    td { (Text::whole(entry.driver.as_deref().unwrap_or_default())) }
                    td {
                        @for finding in entry.findings.iter().filter(|finding| !finding.claimed) {
                            code { (finding.rule) }
                            @if finding.expected == Some(true) { " (expected)" } " "
                        }
                        (Text::whole(entry.reason.as_deref().unwrap_or_default()))
                    }
                }
            }
        }
    }
}

fn result(entry: &Entry, number: usize) -> Markup {
    let device = entry.device_number.zip(entry.device.as_ref());
    let device = device.map(|(number, name)| format!("device {number}: {name}"));
    let driver = [&entry.driver, &entry.driver_version, &device].into_iter().flatten();
    let rules = [entry.api, entry.version].into_iter();
    let rules = rules.chain(entry.profiles.iter().chain(&entry.readings).copied());
    let mut facts = vec![
        ("driver", driver.cloned().collect::<Vec<_>>().join(" · ")),
        ("rules", rules.collect::<Vec<_>>().join(" ")),
        ("cut short", entry.reason.clone().unwrap_or_default()),
    ];
    if entry.verdict == Verdict::Unsupported {
        facts[2].0 = "because";
    }
    facts.retain(|(_, text)| !text.is_empty());
    html! {
        section id={ "result-" (number) } {
            h2 { (badge(entry.verdict)) " " (Text::whole(&entry.subject)) }
            (rows(facts))
            @for (index, found) in entry.findings.iter().enumerate() {
                (finding(entry, found, &format!("record-{number}-{index}")))
            }
            @if entry.findings.len() > MAX_DRAWN {
                p { "Only the first " (MAX_DRAWN) " findings of a trace are drawn." }
            }
            @for (headline, wait) in findings::waits(entry) {
                h3 { (headline) }
                p { (Text::whole(&wait.explanation)) }
                (rows(findings::wait_rows(wait)))
            }
            @for (headline, why) in findings::unchecked(entry) {
                h3 { (Text::whole(&headline)) }
                (rows(why))
            }
        }
    }
}

fn finding(entry: &Entry, finding: &Finding, id: &str) -> Markup {
    html! {
        article.(finding.verdict().to_string()).warning[finding.warning] {
            h3 {
                (Text::whole(&findings::headline(entry, finding)))
                @if finding.expected == Some(true) { " (expected)" }
            }
            // The rule's own box, below, links to its sources.
            (rows(findings::rows(entry, finding).into_iter().filter(|row| row.0 != "source").collect()))
            (scene(entry, finding))
            @if let Some(timeline) = &finding.timeline { (figure::draw(timeline, finding, id)) }
            @if let Some(rule) = tenure_spec::entry(finding.rule.name()) {
                aside {
                    h4 { "The rule " code { (rule.name) } }
                    p { (prose(rule.statement())) }
                    dl {
                        @for field in ["Strength", "Versions"] {
                            dt { (field.to_lowercase()) }
                            dd { (prose(rule.field(field).unwrap_or_default())) }
                        }
                        dt { "source" }
                        dd { (prose(&rule.source().unwrap_or_default())) }
                    }
                }
            }
            @if let Origin::Scenario(text) = &entry.origin { (scenario(text, finding.line)) }
        }
    }
}

/// The threads' stacks and the driver's output.
fn scene(entry: &Entry, finding: &Finding) -> Markup {
    let threads = finding.scene.iter().flat_map(|scene| &scene.threads);
    let stacks = Vec::from_iter(threads.flat_map(|group| findings::thread_rows(group, usize::MAX)));
    let output = findings::new_output(entry, finding);
    html! {
        @if !stacks.is_empty() { details.stacks open { summary { "The threads" } (rows(stacks)) } }
        @if !output.is_empty() {
            details open { summary { "What the driver printed" } pre { (Text::whole(output)) } }
        }
    }
}

fn scenario(text: &str, marked: Option<u32>) -> Markup {
    let marked = marked.map(|line| line as usize);
    let lines = (1usize..).zip(text.trim_start_matches('\u{feff}').lines());
    let lines = lines.filter(|(number, _)| number.abs_diff(marked.unwrap_or(0)) <= SOURCE_RADIUS);
    html! {
        details open {
            summary { "The scenario" }
            table.source {
                @for (number, line) in lines {
                    tr.marked[Some(number) == marked] { td { (number) } td { (Text::whole(line)) } }
                }
            }
        }
    }
}

fn rows(rows: Vec<Row>) -> Markup {
    html! { dl { @for (label, text) in rows { dt { (label) } dd { (Text::whole(&text)) } } } }
}

fn badge(verdict: Verdict) -> Markup {
    html! { span.badge.(verdict.to_string()) { (verdict) } }
}

/// The specification's own Markdown. Of a link to another of its files, only the words stay.
fn prose(markdown: &str) -> Markup {
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};
    let mut is_published = false;
    let inline = Parser::new(markdown).filter(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            is_published = dest_url.starts_with("https://");
            is_published
        }
        Event::End(TagEnd::Link) => is_published,
        Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => false,
        _ => true,
    });
    let mut text = String::new();
    pulldown_cmark::html::push_html(&mut text, inline);
    PreEscaped(text)
}
