//! The text between `<!-- generated: WHAT -->` and `<!-- end generated -->`.

use super::{CHECKOUT, guards, read};
use crate::common::Sandbox;
use libtest_mimic::{Failed, Trial};
use serde_json::Value;
use std::path::Path;
use std::sync::LazyLock;
use tenure_model::Rule;

const BEGIN: &str = "\n<!-- generated: ";
const END: &str = "<!-- end generated -->";
const MAX_OUTCOMES: usize = 12;

pub fn trial(page: &Path) -> Option<Trial> {
    let (path, text) = (page.to_owned(), read(page));
    text.contains(BEGIN).then(|| {
        Trial::test(format!("generated::{}", page.display()), move || {
            let current = regenerated(&path, &text);
            match std::env::var_os("TENURE_UPDATE") {
                Some(_) => Ok(std::fs::write(Path::new(CHECKOUT).join(path), current)?),
                None => is_current(&text, &current),
            }
        })
    })
}

fn is_current(text: &str, current: &str) -> Result<(), Failed> {
    let diff = similar::TextDiff::from_lines(text, current).unified_diff().to_string();
    let cure = "TENURE_UPDATE=1 cargo test -p tenure --test system generated";
    if text == current { Ok(()) } else { Err(format!("{diff}\nIt is stale. Run: {cure}").into()) }
}

pub fn stale_text_is_noticed() -> Result<(), Failed> {
    let page = Path::new("spec/rules/05-destructors.md");
    let current = regenerated(page, &read(page));
    for (right, wrong) in [("second before first", "first before second"), ("fn%20", "fn%20old_")] {
        let (written, generated) = current.split_at(current.find(BEGIN).unwrap());
        let stale = written.to_owned() + &generated.replacen(right, wrong, 1);
        assert!(is_current(&stale, &regenerated(page, &stale)).is_err(), "{right}");
    }
    Ok(())
}

fn regenerated(page: &Path, text: &str) -> String {
    let top = "../".repeat(page.components().count() - 1);
    let spec = if page.starts_with("spec") { top[3..].to_owned() } else { format!("{top}spec/") };
    let mut pieces = text.split(BEGIN);
    let mut new = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (what, rest) = piece.split_once(" -->").expect("the marker is closed");
        let (_, after) = rest.split_once(END).expect("generated text has an end");
        let block = match what.split_once(' ').unwrap_or((what, "")) {
            ("rule", name) => rule(name, &top, &spec),
            ("outcomes", name) => outcomes(&format!("{name}.scenario"), &spec),
            ("drivers", name) => report(&format!("--scenario {name} --spec {spec}")),
            ("comparison", "") => report(&format!("--spec {spec}")),
            _ => panic!("`{what}` is nothing that can be generated"),
        };
        new += &format!("{BEGIN}{what} -->\n\n{block}\n{END}{after}");
    }
    new
}

fn rule(name: &str, top: &str, spec: &str) -> String {
    let link = |(file, function): &guards::Guard| {
        let target = format!("{top}{}{}{function}", file.display(), tenure_book::FUNCTION_ANCHOR);
        format!("[`{function}`]({target} \"include\")")
    };
    let rule = Rule::from_name(name).unwrap();
    let scenario = tenure_spec::entry(name).unwrap().scenarios().next().unwrap();
    if rule.concerns_results() {
        return outcomes(scenario, spec);
    }
    let links: Vec<_> = guards::of(rule).map(link).collect();
    assert!(!links.is_empty(), "no function of the model names `{name}`");
    format!("{}\nIn the model: {}.\n", outcomes(scenario, spec), links.join(",\n"))
}

fn outcomes(scenario: &str, spec: &str) -> String {
    static CHECKED: LazyLock<Value> =
        LazyLock::new(|| Sandbox::without_drivers().report("check").exits(0).json);
    let mut results = CHECKED["results"].as_array().unwrap().iter();
    let result =
        results.find(|result| result["subject"] == scenario).expect("it is a built-in scenario");
    let outcomes = result["outcomes"].as_array().unwrap();

    let name = scenario.trim_end_matches(".scenario");
    let mut text = format!("Scenario: [`{name}`]({spec}scenarios/{scenario} \"include\").\n\n");
    text += &match outcomes.len() {
        1 => "Its one outcome:\n\n".to_owned(),
        count if count > MAX_OUTCOMES => {
            format!("The first {MAX_OUTCOMES} of its {count} outcomes:\n\n")
        }
        _ => "Its outcomes:\n\n".to_owned(),
    };
    for (number, outcome) in (1..=MAX_OUTCOMES).zip(outcomes) {
        let readings = outcome["readings"].as_array().into_iter().flatten();
        let readings: Vec<_> =
            readings.map(|name| format!("`{}`", name.as_str().unwrap())).collect();
        let only = (!readings.is_empty()).then(|| format!(", only under {}", readings.join(", ")));
        let outcome = outcome["outcome"].as_str().unwrap();
        text += &format!("{number}. `{outcome}`{}\n", only.unwrap_or_default());
    }
    text
}

fn report(flags: &str) -> String {
    let results = shlex::try_quote(CHECKOUT).unwrap() + "/docs/results";
    Sandbox::without_drivers().run(&format!("report {results} {flags}")).exits(0).stdout
}
