//! The tables of a comparison.

use super::column::{Cell, Certainty, Column, Fault, subject_of};
use super::markdown::{Links, code, table, text};
use crate::schema::saved::Entry;
use crate::terminal::{counted, tally};
use crate::verdict::Verdict;
use std::collections::BTreeSet;
use tenure_model::{Api, Party, Rule};

const KEY: &str = "\
| Cell | Meaning |
|---|---|
| **fault** | The driver broke the rule. The link is to the smallest scenario that shows it |
| fault if read so | The same, in a run that had chosen a reading of an open question |
| disputed | The same, under one reading only, or where behaviour had become implementation-defined |
| ok | At least one of the rule's scenarios ran, and no breach was seen. A rare race can hide one, as can a deletion that has no callback |
| ? | The linked scenario of the rule ended in another fault, or was cut short |
| unseen | Its scenarios ran, but a breach would leave no record of its own |
| – | No scenario of the rule ran with the rule in force |
";

pub fn comparison(columns: &[Column], links: &mut Links) -> String {
    let mut page = KEY.to_owned();
    for &api in Api::ALL {
        let columns: Vec<_> = columns.iter().filter(|column| column.has_run(api)).collect();
        if !columns.is_empty() {
            page += &format!("\n## {}\n\n{}", api.title(), rules(api, &columns, links));
        }
    }
    page += "\n## Findings\n";
    for column in columns {
        page += &format!("\n### {}\n\n{}", title(column, " "), findings(column, links));
    }
    page + "\n## Runs\n\n" + &runs(columns) + &links.appendix()
}

fn rules(api: Api, columns: &[&Column], links: &mut Links) -> String {
    let faults: Vec<_> = columns.iter().map(|column| column.faults(Some(api))).collect();
    let row = |prose: tenure_spec::Entry| {
        let rule = Rule::from_name(prose.name)?;
        let scenarios: Vec<_> = prose.scenarios().collect();
        let cell = |(column, faults): (&&Column, &Vec<Fault>)| match column
            .cell(rule, api, faults, &scenarios)
        {
            Cell::Broken(fault) => links.scenario(label(fault.certainty), fault.subjects[0]),
            Cell::Undecided(entry) => links.scenario("?", subject_of(entry)),
            Cell::Kept if prose.field("Traces").is_some() => "unseen".to_owned(),
            Cell::Kept => "ok".to_owned(),
            Cell::NotTested => "–".to_owned(),
        };
        let is_shown = rule.party() == Party::Driver && rule.concerns(api);
        let cells: Vec<_> = is_shown.then(|| columns.iter().zip(&faults).map(cell).collect())?;
        Some([vec![links.rule(prose.name)], cells].concat())
    };
    let titles = columns.iter().map(|column| title(column, "<br>"));
    let heading: Vec<_> = ["Rule".to_owned()].into_iter().chain(titles).collect();
    table(&heading, tenure_spec::entries().into_iter().filter_map(row))
}

fn findings(column: &Column, links: &mut Links) -> String {
    let row = |Fault { certainty, finding, subjects }: Fault| {
        let mut link = |name: &str| links.scenario(&text(name.trim_end_matches(".scenario")), name);
        let smallest = link(subjects[0]);
        let others: Vec<_> = subjects[1..].iter().map(|name| link(name)).collect();
        let seen = format!("{}: {}", label(certainty), text(&finding.seen));
        vec![links.rule(&finding.rule), seen, smallest, others.join(", ")]
    };
    match column.faults(None) {
        faults if faults.is_empty() => "None.\n".to_owned(),
        faults => table(
            &["Rule", "Seen", "Smallest scenario", "Also in"].map(String::from),
            faults.into_iter().map(row),
        ),
    }
}

fn runs(columns: &[Column]) -> String {
    let rows = columns.iter().flat_map(|column| {
        let is_firm = |fault: &&Fault| fault.certainty == Certainty::Firm;
        let causes = column.faults(None).iter().filter(is_firm).count();
        column.runs.iter().map(move |(document, entries)| {
            let devices: BTreeSet<_> =
                entries.iter().filter_map(|entry| entry.device.clone()).collect();
            vec![
                title(column, " "),
                text(&Vec::from_iter(devices).join(", ")),
                causes.to_string(),
                tally(entries.iter().map(|entry| entry.verdict)),
                document.command.as_deref().map_or("Not recorded".to_owned(), code),
            ]
        })
    });
    table(&["Driver", "Device", "Causes of faults", "Results", "Command"].map(String::from), rows)
}

/// What each driver did with one subject, if any has a result for it.
pub fn one_scenario(columns: &[Column], subject: &str, links: &Links) -> Option<String> {
    let rows: Vec<_> = (columns.iter())
        .flat_map(|column| column.of_subject(subject).map(move |entry| (column, entry)))
        .map(|(column, entry)| {
            vec![title(column, " "), entry.verdict.to_string(), behaviour(entry, links)]
        })
        .collect();
    let heading = ["Driver", "Verdict", "What it did"].map(String::from);
    (!rows.is_empty()).then(|| table(&heading, rows))
}

fn behaviour(entry: &Entry, links: &Links) -> String {
    let outcomes = entry.outcomes.iter().filter_map(|row| {
        let count = row.count.filter(|&count| count > 0)?;
        Some(format!("{}: {}", counted(count, "run"), text(&row.outcome)))
    });
    let findings = entry.findings.iter().filter_map(|finding| match &finding.aftermath {
        Some(aftermath) => Some(format!("After the misuse, {}", text(aftermath))),
        None if finding.claimed => None,
        None => Some(format!("{}: {}", links.rule(&finding.rule), text(&finding.seen))),
    });
    let reason = entry.reason.iter().map(|reason| match entry.verdict {
        Verdict::Unsupported => format!("Not run: {}", text(reason)),
        _ => text(reason),
    });
    outcomes.chain(findings).chain(reason).collect::<Vec<_>>().join("<br>")
}

fn title(column: &Column, separator: &str) -> String {
    [column.name, column.version].map(text).join(separator)
}

fn label(certainty: Certainty) -> &'static str {
    match certainty {
        Certainty::Firm => "**fault**",
        Certainty::UnderReading => "fault if read so",
        Certainty::Disputed => "disputed",
    }
}
