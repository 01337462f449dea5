//! Turns one file into one page: links lead to pages, names become links, and what a link with the
//! title `include` points to is shown beneath its paragraph.

use crate::place::Place;
use anyhow::{Context, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use tenure_book::{FUNCTION_ANCHOR, functions};
use tenure_model::Reading;

const INCLUDE: &str = "include";

pub struct Pages {
    checkout: PathBuf,
    /// What each name of a rule, question, reading, profile or scenario links to, from the top.
    names: HashMap<String, String>,
    written: BTreeSet<Place>,
    linked: BTreeSet<Place>,
}

impl Pages {
    pub fn new(checkout: PathBuf) -> Pages {
        let entries = tenure_spec::entries().into_iter();
        let mut names: HashMap<_, _> = entries
            .map(|entry| (entry.name.to_owned(), format!("spec/{}", entry.link())))
            .collect();
        for reading in Reading::all() {
            names.insert(reading.name().to_owned(), names[reading.question.name()].clone());
        }
        for file in tenure_spec::scenarios() {
            for name in [file.name, file.name.trim_end_matches(".scenario")] {
                names.insert(name.to_owned(), format!("spec/scenarios/{}", file.name));
            }
        }
        Pages { checkout, names, written: BTreeSet::new(), linked: BTreeSet::new() }
    }

    /// A file that some page links to, and that has no page yet.
    pub fn next_missing(&self) -> Option<Place> {
        self.linked.difference(&self.written).next().cloned()
    }

    pub fn of_file(&mut self, place: &Place) -> anyhow::Result<String> {
        let text = self.read(place)?;
        if place.extension() == "md" {
            return self.of_markdown(place, &text);
        }
        self.written.insert(place.clone());
        Ok(format!("# {}\n\n{}", place.short_name(), fenced(place, &text)))
    }

    pub fn of_markdown(&mut self, place: &Place, text: &str) -> anyhow::Result<String> {
        self.written.insert(place.clone());
        let mut page = text.to_owned();
        let mut edits = self.edits(place, text).with_context(|| place.to_string())?;
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        edits.into_iter().for_each(|(span, new)| page.replace_range(span, &new));
        Ok(page)
    }

    fn edits(&mut self, from: &Place, text: &str) -> anyhow::Result<Vec<(Range<usize>, String)>> {
        let (mut edits, mut included, mut is_linkable) = (Vec::new(), String::new(), true);
        for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url: link, title, .. }) => {
                    is_linkable = false;
                    if link.contains("://") || link.starts_with('#') {
                        continue;
                    }
                    if &*title == INCLUDE {
                        included += &self.excerpt(from, &link)?;
                    }
                    let label = text[span.clone()].rfind("](").context("a link is not inline")?;
                    let (open, rest) = (span.start..span.start + 1, span.start + label..span.end);
                    match self.target(from, &link)? {
                        Some(target) => edits.push((rest, format!("]({target})"))),
                        None => edits.extend([(open, String::new()), (rest, String::new())]),
                    }
                }
                // mdBook copies only the files under `docs/`.
                Event::Start(Tag::Image { dest_url: link, .. }) => {
                    edits.push((span, self.read(&from.join(&link)?)?.trim().to_owned()));
                }
                Event::Start(Tag::Heading { .. }) => is_linkable = false,
                Event::End(TagEnd::Link | TagEnd::Heading(_)) => is_linkable = true,
                Event::End(TagEnd::Paragraph) if !included.is_empty() => {
                    edits.push((span.end..span.end, std::mem::take(&mut included)));
                }
                Event::Code(name) if is_linkable => {
                    let Some(link) = self.names.get(&*name) else { continue };
                    if link != from.as_str() {
                        let target = self.target(from, &format!("{}{link}", from.to_top()))?;
                        edits.extend(target.map(|target| (span, format!("[`{name}`]({target})"))));
                    }
                }
                _ => {}
            }
        }
        Ok(edits)
    }

    /// Where a link leads in the site. A folder has no page.
    fn target(&mut self, from: &Place, link: &str) -> anyhow::Result<Option<String>> {
        let (file, anchor) = link.split_at(link.find('#').unwrap_or(link.len()));
        let place = from.join(file)?;
        let path = self.checkout.join(place.as_str());
        ensure!(path.exists(), "there is no {link}");
        if path.is_dir() {
            return Ok(None);
        }
        let is_kept = place.extension() == "md" || anchor.starts_with(FUNCTION_ANCHOR);
        let anchor = if is_kept { anchor } else { "" };
        let target = format!("{}{}{anchor}", from.to_top(), place.page());
        self.linked.insert(place);
        Ok(Some(target))
    }

    /// A file, or the function in it that the link names.
    fn excerpt(&self, from: &Place, link: &str) -> anyhow::Result<String> {
        let (file, name) = link.split_once(FUNCTION_ANCHOR).unzip();
        let place = from.join(file.unwrap_or(link))?;
        let text = self.read(&place)?;
        let Some(name) = name else { return Ok(fenced(&place, &text)) };
        let named = functions(&text).into_iter().filter(|function| function.name == name);
        let code: String = named.map(|function| function.text).collect();
        ensure!(!code.is_empty(), "{place} has no function `{name}`");
        Ok(fenced(&place, &code))
    }

    fn read(&self, place: &Place) -> anyhow::Result<String> {
        std::fs::read_to_string(self.checkout.join(place.as_str()))
            .with_context(|| place.to_string())
    }
}

fn fenced(place: &Place, text: &str) -> String {
    let language = match place.extension() {
        "rs" => "rust,ignore",
        "c" | "h" => "c",
        _ => "text",
    };
    format!("\n````{language}\n{}\n````\n", text.trim_end())
}
