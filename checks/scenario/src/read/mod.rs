//! Reads text into a [`Scenario`]: `lexer`, then `parser`, `unroll`, `resolve` and `claims`.

mod arguments;
mod claims;
mod cursor;
mod fabric;
mod header;
mod lexer;
mod names;
mod parser;
mod resolve;
mod syntax;
mod unroll;
mod values;

use crate::limits::{MAX_BYTES, MAX_DIAGNOSTICS};
use crate::outcome::Observation;
use crate::{Diagnostic, Scenario};
use cursor::Cursor;
use names::Names;

/// Reads a scenario, or lists its mistakes in the order in which they stand.
pub fn parse(text: &str) -> Result<Scenario, Vec<Diagnostic>> {
    let tokens = tokens(text).map_err(|mistake| vec![mistake])?;
    let mut cursor = Cursor::new(text, &tokens);
    let header = header::read(&mut cursor).map_err(|mistake| vec![mistake])?;

    // Each stage ends the work if it finds a mistake, which the next would only echo.
    let mut mistakes = Mistakes::default();
    let file = parser::read(cursor, header.version, &mut mistakes);
    mistakes.check()?;
    let unrolled = unroll::unroll(header, &file.items, &mut mistakes);
    mistakes.check()?;
    let (mut scenario, names) = resolve::resolve(unrolled, &mut mistakes);
    scenario.claims = claims::read_all(&scenario, &names, file.claims, &mut mistakes);
    mistakes.check()?;
    Ok(scenario)
}

/// Reads a fact, or a name, which stands for a call's result or a callback's thread and status.
///
/// A mistake's span lies in `text`.
pub fn parse_observation(scenario: &Scenario, text: &str) -> Result<Observation, Diagnostic> {
    let tokens = tokens(text)?;
    claims::read_observation(scenario, &Names::of(scenario), Cursor::new(text, &tokens))
}

fn tokens(text: &str) -> Result<Vec<lexer::Token>, Diagnostic> {
    if text.len() > MAX_BYTES {
        let message = format!("the scenario is larger than the limit of {MAX_BYTES} bytes");
        return Err(Diagnostic::new(&(0..0), message));
    }
    Ok(lexer::tokens(text))
}

/// The mistakes found so far: one for each place, however often a `repeat` passes it.
#[derive(Default)]
struct Mistakes(Vec<Diagnostic>);

impl Mistakes {
    fn is_full(&self) -> bool {
        self.0.len() >= MAX_DIAGNOSTICS
    }

    /// Whether a mistake at this place would be kept, and so is worth describing.
    fn wants(&self, span: &std::ops::Range<usize>) -> bool {
        !self.is_full() && self.0.iter().all(|mistake| mistake.span != *span)
    }

    fn add(&mut self, mistake: Diagnostic) {
        if self.wants(&mistake.span) {
            self.0.push(mistake);
        }
    }

    fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|mistake| self.add(mistake)).ok()
    }

    fn check(&mut self) -> Result<(), Vec<Diagnostic>> {
        self.0.sort_by_key(|mistake| mistake.span.start);
        if self.0.is_empty() { Ok(()) } else { Err(std::mem::take(&mut self.0)) }
    }
}
