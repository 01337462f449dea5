//! The cases of `latent.c`, each a test of its own.

use super::bench::{Bench, build, findings, result, source, trial};
use libtest_mimic::Trial;
use serde_json::{Value, json};

/// A comment at the end of a line of a case.
pub struct Mark {
    pub line: usize,
    pub text: String,
}

/// The name and the marks of each case in `PROGRAM.c`.
pub fn cases(program: &str) -> Vec<(String, Vec<Mark>)> {
    let (mut cases, mut is_inside) = (Vec::<(String, Vec<Mark>)>::new(), false);
    for (line, text) in (1..).zip(source(program).lines()) {
        if let Some(name) = text.strip_prefix("CASE(").and_then(|rest| rest.strip_suffix(") {")) {
            cases.push((name.to_owned(), Vec::new()));
        }
        is_inside = text.starts_with("CASE(") || is_inside && text != "}";
        if let Some((_, marks)) = cases.last_mut().filter(|_| is_inside)
            && let Some((_, comment)) = text.split_once("; /* ")
        {
            let texts = comment.trim_end_matches(" */").split(", ");
            marks.extend(texts.map(|text| Mark { line, text: text.to_owned() }));
        }
    }
    cases
}

pub fn trials() -> Vec<Trial> {
    let to_trial = |(name, marks): (String, Vec<Mark>)| {
        trial("pocl", &format!("latent/{name}"), &[], move || is_as_marked(&name, &marks))
    };
    cases("latent").into_iter().map(to_trial).collect()
}

fn is_as_marked(case: &str, marks: &[Mark]) {
    let program = build("latent", &["-rdynamic"]);
    let ran = Bench::on("pocl").run_and_judge(&format!("{program} {case}"));
    let (others, faults): (Vec<_>, Vec<_>) = marks.iter().partition(|mark| mark.text == "other");
    let summary = |finding: &Value| {
        let kind = if finding["warning"] == true { "warning" } else { "misuse" };
        json!([format!("{kind} {}", finding["rule"].as_str().unwrap()), finding["line"]])
    };
    let expected: Vec<_> = faults.iter().map(|fault| json!([fault.text, fault.line])).collect();
    assert_eq!(Vec::from_iter(findings(&ran).iter().map(summary)), expected, "{}", ran.stderr);

    for other in others {
        let related = findings(&ran)[0]["related"].as_array().unwrap();
        assert!(related.iter().any(|party| party["line"] == other.line), "{}", ran.stderr);
        ran.complains(&[&format!("latent.c:{}", other.line)]);
    }
    let fails = faults.iter().any(|fault| fault.text.starts_with("misuse"));
    assert_eq!(ran.status, Some(fails.into()), "{}{}", ran.stdout, ran.stderr);
    assert!(fails || result(&ran)["unchecked"] == json!([]), "{}", ran.stderr);
}
