//! The specification and the manual say what the program does: generated text is current, and
//! example commands work. `TENURE_UPDATE=1` rewrites the generated text instead.

mod examples;
mod generated;
mod guards;

use libtest_mimic::Trial;
use std::path::{Path, PathBuf};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The files with this extension at or under `places`, by their paths from the top.
fn files(places: &[&str], extension: &str) -> Vec<PathBuf> {
    let walk = |place| walkdir::WalkDir::new(Path::new(CHECKOUT).join(place)).sort_by_file_name();
    let paths = places.iter().flat_map(walk).map(|file| file.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|found| found == extension));
    paths.map(|path| path.strip_prefix(CHECKOUT).unwrap().to_owned()).collect()
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(Path::new(CHECKOUT).join(path)).unwrap()
}

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        Trial::test("stale_text_is_noticed", generated::stale_text_is_noticed),
        Trial::test("a_wrong_example_is_noticed", examples::a_wrong_example_is_noticed),
    ];
    for page in files(&["README.md", "docs", "spec"], "md") {
        trials.extend(generated::trial(&page));
        trials.extend(examples::trial(&page));
    }
    trials
}
