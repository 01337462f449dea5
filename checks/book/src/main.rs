//! mdBook runs this on `docs/`. The pages are plain Markdown that links to the files around it, so
//! here each page gets its place in the checkout, and each linked file a page.

mod page;
mod place;

use anyhow::Context;
use page::Pages;
use place::Place;
use serde_json::{Value, json};
use std::path::Path;

fn main() -> anyhow::Result<()> {
    // `supports RENDERER` is answered by the exit status.
    if std::env::args().nth(1).is_some() {
        return Ok(());
    }
    let (context, mut book): (Value, Value) = serde_json::from_reader(std::io::stdin().lock())?;
    let docs = context["root"].as_str().context("mdBook gave no root")?;
    let mut pages = Pages::new(Path::new(docs).join(".."));
    let items = book["items"].as_array_mut().context("this needs mdBook 0.5")?;
    items.iter_mut().try_for_each(|item| place_chapters(item, &mut pages))?;

    let mut files = Vec::new();
    while let Some(place) = pages.next_missing() {
        files.push((pages.of_file(&place)?, place));
    }
    files.sort_by(|(_, one), (_, other)| one.cmp(other));
    items.push(json!({"PartTitle": "Appendix"}));
    items.push(appendix(&files));
    Ok(serde_json::to_writer(std::io::stdout().lock(), &book)?)
}

fn place_chapters(item: &mut Value, pages: &mut Pages) -> anyhow::Result<()> {
    let Some(chapter) = item.get_mut("Chapter") else { return Ok(()) };
    if let (Some(path), Some(text)) = (chapter["path"].as_str(), chapter["content"].as_str()) {
        let place = Place::summary().join(path)?;
        chapter["content"] = pages.of_markdown(&place, text)?.into();
        chapter["path"] = place.page().into();
    }
    let mut nested = chapter["sub_items"].as_array_mut().into_iter().flatten();
    nested.try_for_each(|item| place_chapters(item, pages))
}

/// The files' pages, folded under one that lists them.
fn appendix(files: &[(String, Place)]) -> Value {
    const TITLE: &str = "Scenarios and source files";
    let chapter = |name: &str, path: &str, content: &str, sub_items: Vec<Value>| {
        json!({"Chapter": {
            "name": name, "path": path, "source_path": path, "content": content,
            "sub_items": sub_items, "number": null, "parent_names": [],
        }})
    };
    let list: String =
        files.iter().map(|(_, place)| format!("- [{place}]({})\n", place.page())).collect();
    let nested = files.iter().zip(1..).map(|((content, place), number)| {
        let mut item = chapter(place.short_name(), &place.page(), content, Vec::new());
        item["Chapter"]["number"] = json!([1, number]);
        item
    });
    let mut item = chapter(TITLE, "files.md", &format!("# {TITLE}\n\n{list}"), nested.collect());
    item["Chapter"]["number"] = json!([1]);
    item
}
