//! The `app-`, `clean-` and `drv-` programs, each a test of its own.

use super::bench::{Bench, SOURCES, build, findings, marked_line, result, rules, source, trial};
use crate::common::Ran;
use libtest_mimic::Trial;
use serde_json::json;

const DRIVERS: [&str; 3] = ["pocl", "rusticl", "oclgrind"];

pub fn trials() -> Vec<Trial> {
    let files = std::fs::read_dir(SOURCES).unwrap().map(|file| file.unwrap().file_name());
    let mut names: Vec<String> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".c")?.to_owned())).collect();
    names.sort();

    let mut trials = Vec::new();
    for name in names {
        let (drivers, test): (_, fn(&str, &str)) = match name.split('-').next() {
            Some("app") => (&DRIVERS[..1], has_its_one_finding),
            Some("clean") => (&DRIVERS[..1], runs_as_it_does_bare),
            Some("drv") => (&DRIVERS[..], blames_only_the_known_drivers),
            _ => continue,
        };
        for &driver in drivers {
            let case = name.clone();
            trials.push(trial(driver, &name, &[], move || test(driver, &case)));
        }
    }
    trials
}

/// The words after `// KEY:` in a program's source.
fn stated(name: &str, key: &str) -> Vec<String> {
    let prefix = format!("// {key}:");
    let source = source(name);
    let rest = source.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap_or_default();
    rest.split_whitespace().map(String::from).collect()
}

fn has_its_one_finding(driver: &str, name: &str) {
    let expected = stated(name, "expect");
    // After a misuse the driver may hang.
    let ran =
        Bench::on(driver).run_and_judge(&format!("--timeout 60 {}", build(name, &[]))).exits(1);
    assert_eq!(rules(&ran), expected[..1], "{}", ran.stderr);

    let finding = &findings(&ran)[0];
    assert_eq!(finding["blame"], "application");
    assert_eq!(finding["count"].to_string(), expected.get(1).map_or("1", String::as_str));
    assert_eq!(finding["line"], marked_line(name, "FAULT").unwrap(), "{}", ran.stderr);
    for (mark, field) in [("FAULT", "at"), ("CREATED", "created"), ("RELEASED", "released")] {
        let Some(line) = marked_line(name, mark) else { continue };
        let site = finding[field].as_array().and_then(|frames| frames.last());
        assert_eq!(site.map(|frame| &frame["line"]), Some(&line.into()), "{field}\n{}", ran.stderr);
        ran.complains(&[&format!("{name}.c:{line}")]);
    }
}

fn runs_as_it_does_bare(driver: &str, name: &str) {
    let (bench, program) = (Bench::on(driver), build(name, &[]));
    let bare = bench.output(&program);
    let ran = bench.run(&program).exits(0);
    assert_eq!((&result(&ran)["verdict"], rules(&ran)), (&"allowed".into(), vec![]));
    match &stated(name, "unchecked")[..] {
        [] => assert_eq!(ran.stderr, ""),
        cause => ran.complains(&["unchecked: ", &cause.join(" ")]),
    }
    assert_eq!(ran.stdout, String::from_utf8_lossy(&bare.stdout));
}

fn blames_only_the_known_drivers(driver: &str, name: &str) {
    let (bench, program, expected) = (Bench::on(driver), build(name, &[]), stated(name, driver));
    let hangs = stated(name, "hangs").iter().any(|name| name == driver);
    let is_explained = |ran: &Ran| result(ran)["waits"] != json!([]) && rules(ran) == expected;
    let ran = match hangs {
        true => bench.run_into_hang(&program, is_explained),
        false => bench.run_and_judge(&program),
    };
    assert_eq!(rules(&ran), expected, "{}", ran.stderr);
    assert!(findings(&ran).iter().all(|finding| finding["blame"] == "driver"));
    assert!(
        if hangs { is_explained(&ran) } else { result(&ran)["reason"].is_null() },
        "{}",
        ran.stderr
    );
}
