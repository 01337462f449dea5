//! `tenure explain`: the specification's prose, by name.

use crate::terminal::table;
use crate::verdict::Status;
use anyhow::bail;
use pulldown_cmark::{Event, Parser, Tag};
use tenure_model::{Basis, Profile, Question, Reading, Rule};
use tenure_spec::{Entry, Topic};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A rule, a question, a reading, a profile or a built-in scenario
    name: Option<String>,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let Some(name) = args.name.as_deref() else {
        list();
        return Ok(Status::Success);
    };
    // A reading is explained with the other reading of its question.
    let topic = Reading::from_name(name).map_or(name, |reading| reading.question.name());
    if let Some(entry) = tenure_spec::entry(topic) {
        let markdown = entry.with_addresses(&format!("{}\n\n{}", entry.text, entry.discussion));
        let (text, addresses) = footnoted(markdown.trim_end());
        say!("{}  ({})\n\n{}", entry.name, summary(&entry), plain(&text));
        let notes = (1..).zip(addresses).map(|(number, url)| format!("\n[{number}] {url}"));
        let notes: String = notes.collect();
        if !notes.is_empty() {
            say!("{notes}");
        }
    } else if let Ok(source) = crate::inputs::built_in(name.as_ref()) {
        say!("{}", source.text.trim_end());
    } else {
        let names = tenure_spec::entries().into_iter().map(|entry| entry.name);
        let names: Vec<_> = names.chain(Reading::all().map(Reading::name)).collect();
        let hint = match tenure_scenario::suggest(name, names.iter().copied()) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => "`tenure explain` lists the names".to_owned(),
        };
        bail!("no rule, question or profile is named `{name}`; {hint}");
    }
    Ok(Status::Success)
}

/// Markdown as a terminal can show it: without comments, and with tables aligned.
fn plain(markdown: &str) -> String {
    let mut lines: Vec<_> = markdown.lines().filter(|line| !line.starts_with("<!--")).collect();
    lines.dedup_by(|one, other| one.is_empty() && other.is_empty());
    let blocks = lines.chunk_by(|one, next| one.starts_with('|') && next.starts_with('|'));
    let block = |lines: &[&str]| match lines {
        [heading, _rule, rows @ ..] => table([heading].into_iter().chain(rows).map(|row| {
            let cells = row.trim_matches('|').split(" | ");
            cells.map(|cell| cell.trim().replace("<br>", "\n")).collect()
        })),
        _ => lines.concat(),
    };
    blocks.map(block).collect::<Vec<_>>().join("\n")
}

/// Each link as its words, and a link to the web with the number of its address as well.
fn footnoted(markdown: &str) -> (String, Vec<String>) {
    let (mut text, mut addresses, mut done) = (String::new(), Vec::<String>::new(), 0);
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        let Event::Start(Tag::Link { dest_url: url, .. }) = event else { continue };
        let Some((label, _)) = markdown[span.clone()].rsplit_once("](") else { continue };
        text.extend([&markdown[done..span.start], &label[1..]]);
        done = span.end;
        if url.starts_with("https://") {
            let index = addresses.iter().position(|known| **known == *url).unwrap_or_else(|| {
                addresses.push(url.into_string());
                addresses.len() - 1
            });
            text += &format!(" [{}]", index + 1);
        }
    }
    (text + &markdown[done..], addresses)
}

fn list() {
    for chapter in tenure_spec::entries().chunk_by(|one, next| one.chapter == next.chapter) {
        let rows = chapter.iter().map(|entry| vec![format!("  {}", entry.name), summary(entry)]);
        say!("{}\n{}\n", chapter[0].chapter, table(rows));
    }
    say!("`tenure explain NAME` gives the text of one.");
}

/// What the model itself knows about an entry, in a few words.
fn summary(entry: &Entry) -> String {
    let summary = match entry.topic {
        Topic::Rule => Rule::from_name(entry.name).map(scope),
        Topic::Question => Question::from_name(entry.name).map(|question| {
            let [strict, lenient] = question.readings();
            format!("{strict} or {lenient}")
        }),
        Topic::Settled => Some("settled".to_owned()),
        _ => Profile::from_name(entry.name).map(|profile| format!("--profile {profile}")),
    };
    summary.unwrap_or_default()
}

fn scope(rule: Rule) -> String {
    let condition = match rule.basis() {
        Basis::Since(version) => format!(" since {}", version.title()),
        Basis::Before(version) => format!(" before {}", version.title()),
        Basis::Only(version) => format!(" in {} only", version.title()),
        Basis::Disputed(question) => format!(" under the reading {}", question.readings()[0]),
        Basis::Promised(profile) => format!(" under the profile {profile}"),
        _ => String::new(),
    };
    format!("binds the {}{condition}", rule.party())
}
