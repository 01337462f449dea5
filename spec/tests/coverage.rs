//! Every rule has its prose, its guard and its scenario, and the prose agrees with the model.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use tenure_model::{Api, Basis, Profile, Question, Reading, Rule};
use tenure_spec::{Entry, Topic, entries, entry, scenario, scenarios};

const GROUNDS: [&str; 4] = ["(stated)", "(inferred)", "(settled)", "(convention)"];

fn prose(name: &str) -> Entry {
    entry(name).unwrap_or_else(|| panic!("`{name}` has no prose"))
}

/// A field's value on one line.
fn field(entry: &Entry, name: &str) -> String {
    let value = entry.field(name).unwrap_or_else(|| panic!("`{}` has no {name}", entry.name));
    value.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn sorted(names: impl IntoIterator<Item = &'static str>) -> Vec<&'static str> {
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort();
    names
}

fn rules_with(basis: Basis) -> Vec<&'static str> {
    sorted(Rule::ALL.iter().filter(|rule| rule.basis() == basis).map(|rule| rule.name()))
}

/// The Rust code under a directory, without its comments.
fn code_in(dir: &Path) -> String {
    let code_of = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        text.lines().filter_map(|line| line.split("//").next()).collect::<Vec<_>>().join("\n")
    };
    let paths = fs::read_dir(dir).unwrap().map(|file| file.unwrap().path());
    paths.map(|path| if path.is_dir() { code_in(&path) } else { code_of(&path) } + "\n").collect()
}

#[test]
fn the_prose_and_the_model_have_the_same_names() {
    let written = |topic| {
        sorted(entries().iter().filter(|entry| entry.topic == topic).map(|entry| entry.name))
    };
    assert_eq!(written(Topic::Rule), sorted(Rule::ALL.iter().map(|rule| rule.name())));
    assert_eq!(
        written(Topic::Question),
        sorted(Question::ALL.iter().map(|question| question.name()))
    );
    assert_eq!(written(Topic::Profile), sorted(Profile::ALL.iter().map(|profile| profile.name())));
}

#[test]
fn every_entry_has_a_statement_and_scenarios_that_exist() {
    for entry in entries() {
        let (name, statement) = (entry.name, entry.statement());
        assert!(!statement.is_empty() && !statement.starts_with('-'), "`{name}` states nothing");
        assert!(entry.scenarios().next().is_some(), "`{name}` lists no scenario");
        for file in entry.scenarios() {
            assert!(scenario(file).is_some(), "`{name}` lists {file}, which does not exist");
        }
    }
}

#[test]
fn every_rule_has_a_source_and_a_scenario_of_its_own_name() {
    for rule in Rule::ALL {
        let entry = prose(rule.name());
        assert!(!field(&entry, "Source").is_empty(), "`{rule}` has no source");
        let own = format!("{}.scenario", rule.name().replace('.', "/"));
        assert_eq!(entry.scenarios().next(), Some(own.as_str()));
    }
}

#[test]
fn every_rule_about_messages_is_shown_tagged_and_untagged_directed_and_not() {
    use Rule::*;
    let form = |line: &str| {
        let is_tagged = line.contains("fi_trecv");
        (is_tagged || line.contains("fi_recv")).then_some((is_tagged, line.contains("from:")))
    };
    let is_libfabrics = |rule: &&Rule| rule.concerns(Api::Fabric) && !rule.concerns(Api::OpenCl);
    for &rule in Rule::ALL.iter().filter(is_libfabrics) {
        let applies = |&(is_tagged, is_directed): &(bool, bool)| match rule {
            FidIsOpen | BindBeforeEnable | DependantsCloseFirst | FabricClosesLast
            | ReadNeedsEndpoint => false,
            TagMatches | ReportsTag => is_tagged,
            SourceMatches | SourceIsIgnored | KnowsLateSender => is_directed,
            // These hold whichever receive takes which message.
            SilentIsNotAwaited | InjectWithinLimit | BufferInUse | ContextInUse => false,
            CounterCounts | CounterWaitEnds | ClaimNeedsReservation | LeakedClaim => false,
            OnlyOnRequest | DataReachesEntry | DataOnlyIfSent => !is_directed,
            // Only tagged receives can peek, and only untagged ones can take several messages.
            _ if (PeekCompletes..=ClaimGetsReserved).contains(&rule) => is_tagged,
            _ if (PoolPacksMessages..=ReleaseIsLast).contains(&rule) => !is_tagged && !is_directed,
            // No receive takes the message concerned.
            SendEndsIfPeerCloses | CancelDespitePeer => !is_directed,
            _ => true,
        };
        let texts = prose(rule.name()).scenarios().filter_map(scenario).map(|file| file.text);
        let shown: BTreeSet<_> = texts.flat_map(str::lines).filter_map(form).collect();
        let forms = [(false, false), (false, true), (true, false), (true, true)];
        let missing: Vec<_> =
            forms.into_iter().filter(applies).filter(|form| !shown.contains(form)).collect();
        assert_eq!(missing, [], "`{rule}` lacks these (tagged, directed) forms");
    }
}

#[test]
fn every_rule_has_a_guard() {
    let code = code_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../model/src"));
    let variants = code.split("Rule::").skip(1);
    let guarded: BTreeSet<_> =
        variants.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next()).collect();
    for rule in Rule::ALL.iter().filter(|rule| !rule.concerns_results()) {
        assert!(guarded.contains(format!("{rule:?}").as_str()), "`{rule}` has no guard");
    }
}

#[test]
fn strength_and_versions_agree_with_the_model() {
    for rule in Rule::ALL {
        let entry = prose(rule.name());
        let must = format!("the {} must", rule.party());
        let strengths = match rule.basis() {
            Basis::Disputed(question) => {
                let [strict, _] = question.readings();
                vec![format!("{must}, under the reading `{strict}` of `{question}`")]
            }
            Basis::Promised(profile) => vec![format!("{must}, under the profile `{profile}`")],
            _ => GROUNDS.map(|ground| format!("{must} {ground}")).to_vec(),
        };
        assert!(strengths.contains(&field(&entry, "Strength")), "`{rule}` needs {strengths:?}");

        let versions = match rule.basis() {
            Basis::Since(version) => format!("{version} and later"),
            Basis::Before(version) => format!("before {version}"),
            Basis::Only(version) => format!("{version} only"),
            _ => "all".to_owned(),
        };
        assert_eq!(field(&entry, "Versions"), versions, "{rule}");
    }
}

#[test]
fn a_question_gives_both_readings_and_its_rules() {
    for &question in Question::ALL {
        let entry = prose(question.name());
        let named = ["Strict", "Lenient"].map(|field| entry.names_in(field).next());
        assert_eq!(named, question.readings().map(|reading| Some(reading.name())));
        assert_eq!(sorted(entry.names_in("Rules")), rules_with(Basis::Disputed(question)));
    }
}

#[test]
fn a_question_has_every_section_and_is_listed() {
    let sections = ["Sources", "The scenario", "What drivers do", "Advice", "Proposed wording"];
    for entry in
        entries().iter().filter(|entry| matches!(entry.topic, Topic::Question | Topic::Settled))
    {
        let headings = entry.discussion.lines().filter_map(|line| line.strip_prefix("## "));
        assert_eq!(headings.collect::<Vec<_>>(), sections, "{}", entry.name);
        assert!(include_str!("../questions.md").contains(&entry.link()), "{}", entry.name);
    }
}

#[test]
fn a_profile_gives_its_rules() {
    for &profile in Profile::ALL {
        let listed = sorted(prose(profile.name()).names_in("Rules"));
        assert_eq!(listed, rules_with(Basis::Promised(profile)));
    }
}

#[test]
fn the_prose_mentions_no_unknown_name() {
    let is_known = |name: &str| entry(name).is_some() || Reading::from_name(name).is_some();
    let is_name = |word: &&str| {
        word.contains(['.', '-'])
            && !word.starts_with('-')
            && word.chars().all(|c| c.is_ascii_lowercase() || c == '.' || c == '-')
    };
    let pages = entries().into_iter().flat_map(|entry| [entry.text, entry.discussion]);
    for page in pages.chain([include_str!("../questions.md"), include_str!("../lives.md")]) {
        for name in page.split('`').skip(1).step_by(2).filter(is_name) {
            assert!(is_known(name), "`{name}` is no rule, question, reading or profile");
        }
    }
}

#[test]
fn the_suite_is_embedded_in_order() {
    let names: Vec<_> = scenarios().iter().map(|file| Path::new(file.name)).collect();
    assert!(names.len() >= Rule::ALL.len() && names.is_sorted());
}
