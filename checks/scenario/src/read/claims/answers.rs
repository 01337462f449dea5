//! Reads the codes, statuses and answers that a claim expects.

use super::Reader;
use crate::Expected;
use crate::limits::MAX_COUNT;
use crate::read::cursor::Parsed;
use crate::read::values;
use tenure_model::{Handle, Info};

impl Reader<'_> {
    pub(super) fn code(&mut self) -> Parsed<Expected> {
        if self.cursor.eat_keyword("error") {
            return Ok(Expected::Error);
        }
        values::code(&mut self.cursor, self.scenario.version.api()).map(Expected::Code)
    }

    pub(super) fn status(&mut self) -> Parsed<Expected> {
        if self.cursor.eat_keyword("error") {
            return Ok(Expected::Error);
        }
        values::status(&mut self.cursor).map(Expected::Number)
    }

    /// Reads an answer of the type that the site's query gives, if a claim can name one.
    pub(super) fn answer(&mut self, site: usize) -> Parsed<Option<Expected>> {
        let call = &self.scenario.sites[site].call;
        Ok(Some(match call.info() {
            _ if call.function.answers_number() => self.count(i32::MAX)?,
            Some(Info::EventStatus) => self.status()?,
            Some(Info::BuildStatus) => Expected::Number(values::build_status(&mut self.cursor)?),
            Some(info) if info.is_count() => self.count(MAX_COUNT)?,
            Some(info) if info.handle_class().is_some() => {
                let word = self.cursor.name("an object or NULL")?;
                let is_null = word.text == "NULL";
                Expected::Handle(if is_null {
                    Handle::Null
                } else {
                    Handle::Of(self.object(&word)?.0)
                })
            }
            _ => return Ok(None),
        }))
    }

    fn count(&mut self, most: i32) -> Parsed<Expected> {
        let is_bound = self.cursor.eat_keyword("at");
        if is_bound && !self.cursor.eat_keyword("least") {
            return Err(self.cursor.expected("`least`"));
        }
        let count = self.cursor.number_in("a count", 0..=most)?;
        Ok(if is_bound { Expected::AtLeast(count) } else { Expected::Number(count) })
    }
}
