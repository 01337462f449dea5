//! Builds the site with mdBook, and reads it as a visitor would.

use libtest_mimic::{Arguments, Trial};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tenure_book::FUNCTION_ANCHOR;

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Every file of the site, by its path.
static SITE: LazyLock<BTreeMap<PathBuf, String>> = LazyLock::new(|| {
    let out = tempfile::tempdir().unwrap();
    let mut mdbook = Command::new("mdbook");
    mdbook.args(["build", "docs", "--dest-dir"]).arg(out.path()).current_dir(CHECKOUT);
    let preprocessor = format!("'{}'", env!("CARGO_BIN_EXE_tenure-book"));
    let built = mdbook.env("MDBOOK_PREPROCESSOR__TENURE__COMMAND", preprocessor).output().unwrap();
    let said = String::from_utf8_lossy(&built.stderr);
    assert!(built.status.success() && !said.contains("WARN"), "{said}");
    let read = |path: &Path| {
        Some((path.strip_prefix(&out).ok()?.to_owned(), std::fs::read_to_string(path).ok()?))
    };
    walkdir::WalkDir::new(&out).into_iter().filter_map(|file| read(file.unwrap().path())).collect()
});

fn main() {
    let is_ignored = std::env::var_os("CI").is_none_or(|value| value.is_empty());
    let tests: [(&str, fn()); 4] = [
        ("every_page_is_in_the_contents", every_page_is_in_the_contents),
        ("every_link_leads_somewhere", every_link_leads_somewhere),
        ("a_rule_shows_its_code_and_its_scenario", a_rule_shows_its_code_and_its_scenario),
        (
            "diagrams_are_drawn_and_rules_are_searchable",
            diagrams_are_drawn_and_rules_are_searchable,
        ),
    ];
    let trial = |(name, test): (&str, fn())| {
        let test = move || {
            test();
            Ok(())
        };
        Trial::test(name, test).with_ignored_flag(is_ignored)
    };
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit();
}

fn values<'a>(html: &'a str, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    html.split(attribute).skip(1).filter_map(|rest| rest.split('"').next())
}

fn every_page_is_in_the_contents() {
    let contents = include_str!("../../../docs/SUMMARY.md");
    for (folder, prefix) in [("docs", ""), ("spec", "../spec/")] {
        let folder = Path::new(CHECKOUT).join(folder);
        for file in walkdir::WalkDir::new(&folder) {
            let name = file.unwrap().path().strip_prefix(&folder).unwrap().display().to_string();
            if name.ends_with(".md") && name != "SUMMARY.md" {
                assert!(contents.contains(&format!("]({prefix}{name})")), "{name} is not listed");
            }
        }
    }
}

fn every_link_leads_somewhere() {
    let pages = SITE
        .iter()
        .filter(|(path, _)| path.extension().is_some_and(|extension| extension == "html"));
    let anchors: BTreeMap<_, BTreeSet<_>> = pages
        .clone()
        .map(|(path, html)| (path.clone(), values(html, " id=\"").collect()))
        .collect();
    let (mut links, mut broken) = (0, BTreeSet::new());
    for (path, html) in pages.filter(|(path, _)| *path != Path::new("print.html")) {
        let main = html.split_once("<main>").and_then(|(_, rest)| rest.split_once("</main>"));
        for link in
            values(main.unwrap_or_default().0, " href=\"").filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let mut target = path.clone();
            if !file.is_empty() {
                target.pop();
                file.split('/').for_each(|part| {
                    if part == ".." { _ = target.pop() } else { target.push(part) }
                });
            }
            links += 1;
            let has_anchor = |ids: &BTreeSet<_>| match link.split_once(FUNCTION_ANCHOR) {
                Some((_, name)) => SITE[&target].contains(&format!("fn {name}")),
                None => anchor.is_empty() || ids.contains(anchor),
            };
            if !anchors.get(&target).is_some_and(has_anchor) {
                broken.insert(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    assert!(links > tenure_spec::scenarios().len());
}

fn a_rule_shows_its_code_and_its_scenario() {
    for rule in tenure_model::Rule::ALL {
        let prose = tenure_spec::entry(rule.name()).unwrap();
        let link = prose.link();
        let (page, anchor) = link.split_once(".md#").unwrap();
        let html = &SITE[Path::new(&format!("spec/{page}.html"))];
        let section =
            html.split("<h2 ").find(|section| section.starts_with(&format!("id=\"{anchor}\"")));
        let own = tenure_spec::scenario(&format!("{}.scenario", rule.name().replace('.', "/")));
        let call = own
            .unwrap()
            .text
            .lines()
            .find(|line| line.ends_with(')') && !line.starts_with('#'))
            .unwrap();
        let guard = (!rule.concerns_results()).then(|| format!("Rule::{rule:?}"));
        for piece in ["Strength:", "Source:", call, "<ol>"]
            .into_iter()
            .chain(guard.as_deref())
            .chain(prose.citations().iter().map(|citation| citation.url))
        {
            assert!(section.unwrap().contains(piece), "{rule} lacks {piece}");
        }
    }
}

fn diagrams_are_drawn_and_rules_are_searchable() {
    assert_eq!(SITE[Path::new("spec/lives.html")].matches("class=\"life\"").count(), 3);
    let index = SITE.iter().find(|(path, _)| path.to_string_lossy().starts_with("searchindex"));
    assert!(index.unwrap().1.contains("spec/rules/05-destructors.html#destructorreverse-order"));
}
