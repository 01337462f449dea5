//! Where a file is in the checkout, and where its page is in the site.

use anyhow::Context;
use std::fmt;

/// A path from the top of the checkout, with no `.` or `..` in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(String);

impl Place {
    /// The table of contents, from which mdBook's own paths start.
    pub fn summary() -> Place {
        Place("docs/SUMMARY.md".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short_name(&self) -> &str {
        self.0.trim_start_matches("spec/scenarios/").trim_end_matches(".scenario")
    }

    pub fn extension(&self) -> &str {
        self.0.rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// Where a relative link in this file leads.
    pub fn join(&self, link: &str) -> anyhow::Result<Place> {
        let mut parts: Vec<_> = self.0.split('/').collect();
        parts.pop();
        for part in link.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().with_context(|| format!("{link} leaves the checkout"))?),
                _ => parts.push(part),
            }
        }
        Ok(Place(parts.join("/")))
    }

    /// What leads from this file's folder to the top.
    pub fn to_top(&self) -> String {
        "../".repeat(self.0.matches('/').count())
    }

    /// The path of its page, as mdBook wants it.
    pub fn page(&self) -> String {
        match self.0.strip_suffix("README.md") {
            Some(folder) => format!("{folder}index.md"),
            None if self.extension() == "md" => self.0.clone(),
            // mdBook takes all after the last dot for an extension.
            None => format!("{}.md", self.0),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
