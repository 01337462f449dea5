//! Text from outside, made safe for the page.

use crate::terminal::printable;
use maud::Render;

/// The most characters of a name or a record in a timeline.
const BRIEF: usize = 200;

/// Markup in it is escaped, and marks that would reorder the page are replaced.
pub struct Text<'a> {
    text: &'a str,
    limit: usize,
}

impl Text<'_> {
    pub fn whole(text: &str) -> Text<'_> {
        Text { text, limit: usize::MAX }
    }

    pub fn brief(text: &str) -> Text<'_> {
        Text { text, limit: BRIEF }
    }
}

impl Render for Text<'_> {
    fn render_to(&self, page: &mut String) {
        match self.text.char_indices().nth(self.limit) {
            Some((end, _)) => format!("{}…", printable(&self.text[..end])).render_to(page),
            None => printable(self.text).render_to(page),
        }
    }
}
