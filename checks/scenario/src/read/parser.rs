//! Reads statements and blocks.

use super::cursor::{Cursor, Parsed, Word};
use super::lexer::Lexeme;
use super::syntax::{File, Form, Invocation, Item};
use super::{Mistakes, arguments, header};
use crate::limits::{MAX_NESTING, MAX_STATEMENTS};
use crate::{Diagnostic, Quantifier};
use tenure_model::{Api, Function, Info, Param, Value, Version};

const STATEMENT_WORDS: [&str; 10] = [
    "thread",
    "callback",
    "repeat",
    "join",
    "await",
    "always",
    "sometimes",
    "never",
    "profile",
    "reading",
];

pub(super) fn read<'a>(cursor: Cursor<'a>, version: Version, mistakes: &mut Mistakes) -> File<'a> {
    let mut parser = Parser { cursor, version, mistakes, claims: Vec::new() };
    let mut items = parser.items(Place::default());
    while parser.cursor.is_at(Lexeme::CloseBrace) {
        let span = &parser.cursor.token().span;
        parser.mistakes.add(Diagnostic::new(span, "this `}` closes no block"));
        parser.cursor.advance();
        items.extend(parser.items(Place::default()));
    }
    File { items, claims: parser.claims }
}

struct Parser<'a, 'm> {
    cursor: Cursor<'a>,
    version: Version,
    mistakes: &'m mut Mistakes,
    claims: Vec<Cursor<'a>>,
}

/// The blocks around a statement.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    in_callback: bool,
}

impl<'a> Parser<'a, '_> {
    /// Reads up to a `}` or the end, going on with the next statement after a mistake.
    fn items(&mut self, place: Place) -> Vec<Item<'a>> {
        let mut items = Vec::new();
        loop {
            self.cursor.skip_blank_statements();
            if self.cursor.is_at_statement_end() {
                return items;
            }
            if self.mistakes.is_full() {
                self.cursor.skip_statement();
                continue;
            }
            match self.item(place) {
                Ok(item) => items.extend(item),
                Err(mistake) => {
                    self.mistakes.add(mistake);
                    self.cursor.skip_statement();
                }
            }
        }
    }

    fn item(&mut self, place: Place) -> Parsed<Option<Item<'a>>> {
        let start = self.cursor.token();
        let keyword = self.cursor.text();
        let here = |message: &str| Err(Diagnostic::new(&start.span, message));
        let form = match keyword {
            _ if self.is_at_call() => Form::Call(Box::new(self.invocation()?)),
            _ if header::is_at_setting(&self.cursor) => {
                return here(&format!("a `{keyword}` line belongs before the first statement"));
            }
            _ if Quantifier::ALL.iter().any(|quantifier| quantifier.name() == keyword) => {
                if place.depth > 0 {
                    return here("a claim belongs outside every block");
                }
                self.claims.push(self.cursor);
                self.cursor.skip_statement();
                return Ok(None);
            }
            _ if Api::from_name(keyword).is_some() => {
                return here("the API has been named already");
            }
            "thread" | "callback" if place.in_callback => {
                return here(&format!("a `{keyword}` block cannot stand inside a callback"));
            }
            "thread" | "callback" | "repeat" => return self.block_statement(place),
            _ if self.cursor.eat_keyword("join") => Form::Join(self.cursor.name("a thread")?),
            _ if self.cursor.eat_keyword("await") => Form::Await(self.cursor.name("a callback")?),
            _ => return Err(self.unknown_statement()),
        };
        self.cursor.expect_statement_end()?;
        Ok(Some(Item { span: self.cursor.span_from(start), line: start.line, form }))
    }

    fn is_at_call(&self) -> bool {
        use Lexeme::{Colon, Comma, Equals, OpenBracket, OpenParen};
        let is_keyword = STATEMENT_WORDS.contains(&self.cursor.text());
        self.cursor.is_at(Lexeme::Word)
            && match self.cursor.ahead().token().lexeme {
                Colon | Comma | Equals | OpenBracket => true,
                OpenParen => !is_keyword,
                _ => Function::recorded(self.cursor.text()).is_some(),
            }
    }

    fn unknown_statement(&self) -> Diagnostic {
        let mistake = self.cursor.expected("a statement");
        if self.cursor.text().starts_with("cl_") {
            return mistake.help("leave out the type: a result needs only a name");
        }
        let functions = self.version.api().functions().map(Function::name);
        mistake.suggesting(self.cursor.text(), STATEMENT_WORDS.into_iter().chain(functions))
    }

    fn block_statement(&mut self, place: Place) -> Parsed<Option<Item<'a>>> {
        let start = self.cursor.token();
        if place.depth == MAX_NESTING {
            let message = format!("blocks are nested deeper than the limit of {MAX_NESTING}");
            return Err(Diagnostic::new(&start.span, message));
        }
        let inside = Place { depth: place.depth + 1, ..place };
        let span;
        let form = if self.cursor.eat_keyword("repeat") {
            let times = self.cursor.number_in("a number of times", 1..=MAX_STATEMENTS as i32)?;
            span = self.cursor.span_from(start);
            match self.block(inside)? {
                // Dropped, so that nested empty repeats cost nothing to unroll.
                body if body.is_empty() => return Ok(None),
                body => Form::Repeat(times, body),
            }
        } else {
            let is_callback = self.cursor.text() == "callback";
            self.cursor.advance();
            let name = self.cursor.name("a name")?;
            span = self.cursor.span_from(start);
            let body = self.block(Place { in_callback: is_callback, ..inside })?;
            if is_callback { Form::Callback(name, body) } else { Form::Thread(name, body) }
        };
        Ok(Some(Item { span, line: start.line, form }))
    }

    fn block(&mut self, place: Place) -> Parsed<Vec<Item<'a>>> {
        let mut at_brace = self.cursor;
        at_brace.skip_line_ends();
        if !at_brace.is_at(Lexeme::OpenBrace) {
            return Err(self.cursor.expected("`{`"));
        }
        self.cursor = at_brace.ahead();
        let items = self.items(place);
        if !self.cursor.eat(Lexeme::CloseBrace) {
            return Err(Diagnostic::new(&at_brace.token().span, "this `{` is never closed"));
        }
        Ok(items)
    }

    /// Reads `label: name, name = function(arguments)`.
    fn invocation(&mut self) -> Parsed<Invocation<'a>> {
        let mut word = self.cursor.name("a name")?;
        let mut label = None;
        if self.cursor.eat(Lexeme::Colon) {
            label = Some(std::mem::replace(&mut word, self.cursor.name("a call")?));
        }
        let mut results = Vec::new();
        if self.cursor.is_at(Lexeme::Comma) || self.cursor.is_at(Lexeme::Equals) {
            results.push(word);
            while self.cursor.eat(Lexeme::Comma) {
                results.push(self.cursor.name("a name")?);
            }
            self.cursor.expect(Lexeme::Equals, "`=`")?;
            word = self.cursor.word("a function")?;
        }
        let function = self.function(&word)?;
        let (call, callback) = arguments::read(&mut self.cursor, function, &word)?;
        let mut invocation = Invocation { call, label, result: None, event: None, callback };
        name_results(&mut invocation, results)?;
        Ok(invocation)
    }

    fn function(&self, word: &Word) -> Parsed<Function> {
        if !word.indices.is_empty() {
            return Err(self.cursor.expected("`=` or `:`"));
        }
        let api = self.version.api();
        if let Some(foreign) =
            Function::from_name(word.text).filter(|function| !function.belongs_to(api))
        {
            let help = format!("it belongs in a scenario that begins with `{}`", foreign.api());
            return Err(word.foreign_to(api).help(help));
        }
        let page = if api == Api::OpenCl { "scenario-language" } else { "datagram-scenarios" };
        let where_listed = format!("docs/{page}.md lists the functions");
        if api.is_unmodelled(word.text) {
            let (name, title) = (word.text, api.title());
            let message = format!("`{name}` is a function of {title} that scenarios cannot call");
            return Err(word.mistake(message).help(format!("{where_listed} that they can")));
        }
        let function = word
            .one_of("function", api.functions().map(|function| (function.name(), function)))
            .map_err(|mistake| mistake.help(where_listed))?;
        let (since, stated) = (function.since(), self.version);
        if since > stated {
            let message = format!("`{function}` needs OpenCL {since}, not {stated}");
            return Err(word.mistake(message).help(format!("begin with `opencl {since}`")));
        }
        Ok(function)
    }
}

/// Gives the names before `=` to the call's handle and then to its event.
fn name_results<'a>(invocation: &mut Invocation<'a>, names: Vec<Word<'a>>) -> Parsed<()> {
    let function = invocation.call.function;
    let queries_handle = invocation.call.info().and_then(Info::handle_class).is_some();
    let has_event = function.params().any(|param| param == Param::WantEvent);
    let mut names = names.into_iter();
    if function.makes().is_some() || queries_handle {
        invocation.result = names.next();
    } else if !has_event && invocation.label.is_none() {
        // With no handle to receive, the name is only a label.
        invocation.label = names.next();
    }
    if has_event {
        invocation.event = names.next();
    }
    if let Some(extra) = names.next() {
        let message = format!("`{function}` returns no handle for `{}` to receive", extra.text);
        return Err(extra.mistake(message));
    }
    if let Some(event) = &invocation.event {
        if matches!(invocation.call.get(Param::WantEvent), Some(Value::Flag(false))) {
            return Err(event.mistake("this names an event, but the call has `want_event: false`"));
        }
        invocation.call.set(Param::WantEvent, Value::Flag(true));
    }
    Ok(())
}
