//! `tenure report`: merges saved results into a table of rules against drivers, in Markdown.

mod column;
mod markdown;
mod tables;

use crate::schema::saved::Document;
use crate::terminal::print_exactly;
use crate::verdict::Status;
use crate::{inputs, results::Results};
use anyhow::{bail, ensure};
use column::Column;
use markdown::Links;
use std::path::PathBuf;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// What `replay --json` or `hunt --json` has written, or directories of such files
    #[arg(value_name = "RESULTS.json", required = true)]
    results: Vec<PathBuf>,

    /// Give only what each driver did with this scenario
    #[arg(long, value_name = "NAME")]
    scenario: Option<PathBuf>,

    /// Link to the rules and scenarios in Tenure's spec folder, at this path or address
    #[arg(long, value_name = "DIR|URL")]
    spec: Option<String>,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut mistakes = Results::default();
    let mut documents = Vec::new();
    for path in inputs::files(&args.results, &["json"], &mut mistakes) {
        let document = Document::read(&path)?;
        ensure!(
            document.results.iter().any(|entry| entry.driver.is_some()),
            "{}: it has no result on a driver; `tenure replay --json` writes those",
            path.display()
        );
        documents.push(document);
    }
    if mistakes.has_errors() {
        return Ok(Status::BadInput);
    }
    let columns = Column::all(&documents);
    let mut links = Links::new(args.spec.as_deref());
    let text = match &args.scenario {
        None => tables::comparison(&columns, &mut links),
        Some(name) => {
            // The results' own subjects come first, as files do before built-in scenarios.
            let built_in = inputs::built_in(name).map(|source| source.subject);
            let subjects = [name.display().to_string()].into_iter().chain(built_in);
            match subjects
                .filter_map(|subject| tables::one_scenario(&columns, &subject, &links))
                .next()
            {
                Some(table) => table,
                None => bail!("{}: none of these results is of that scenario", name.display()),
            }
        }
    };
    print_exactly(&text);
    Ok(Status::Success)
}
