//! Reads a call's arguments, each by the type of its parameter.

use super::cursor::{Cursor, Parsed, Word};
use super::lexer::Lexeme;
use super::values;
use crate::Diagnostic;
use crate::limits::{MAX_INDEX, MAX_MESSAGE};
use tenure_model::{Call, Flag, Function, Id, Info, Kind, Param, Stage, Type, Value};

/// Reads `(arguments)`. Gives the call, and the name of the callback that it registers.
pub(super) fn read<'a>(
    cursor: &mut Cursor<'a>,
    function: Function,
    function_name: &Word,
) -> Parsed<(Call<Word<'a>>, Option<Word<'a>>)> {
    let call = Call::new(Id::nth(0), function);
    let mut arguments = Arguments { call, callback: None, has_named: false };
    cursor.expect(Lexeme::OpenParen, "`(`")?;
    separated(cursor, Lexeme::CloseParen, "`,` or `)`", |cursor| arguments.add(cursor))?;

    let Arguments { call, callback, .. } = arguments;
    if let Some(missing) = function.required().iter().find(|&&param| call.get(param).is_none()) {
        let mistake = function_name.mistake(format!("`{function}` lacks its `{missing}` argument"));
        return Err(mistake.help(usage(function)));
    }
    if call.get(Param::Until).is_some() && call.info() != Some(Info::EventStatus) {
        let message = format!("`until` can poll only {}", Info::EventStatus);
        return Err(function_name.mistake(message));
    }
    super::fabric::check(&call, function_name)?;
    if let Some(message) = mismatch_of_bytes(&call) {
        return Err(function_name.mistake(message).help(usage(function)));
    }
    Ok((without_unspecified_source(call), callback))
}

fn mismatch_of_bytes(call: &Call<Word>) -> Option<String> {
    let has = |param| call.get(param).is_some();
    let takes = |param| call.function.params().any(|own| own == param);
    let needs = [
        (Param::HostBytes, Param::Host),
        (Param::TargetBytes, Param::Bytes),
        (Param::Bytes, Param::TargetBytes),
        (Param::Access, Param::Bytes),
    ];
    if let Some((given, lacking)) = needs.iter().find(|&&(a, b)| has(a) && takes(b) && !has(b)) {
        return Some(format!("`{given}` needs `{lacking}`"));
    }
    if has(Param::Host) && has(Param::Svm) {
        return Some("a buffer is made from `svm` or from `host`, not both".to_owned());
    }
    let has_rows = |(_, value): (Param, &Value<Word>)| matches!(value, Value::Region(region) if !region.is_run());
    (call.args().any(has_rows) && !call.function.takes_rectangles())
        .then(|| format!("`{}` takes one run of bytes, and no rows", call.function))
}

/// `from: FI_ADDR_UNSPEC` is how C leaves the source out.
fn without_unspecified_source(call: Call<Word>) -> Call<Word> {
    if !matches!(call.handles(Param::From), [source] if source.text == "FI_ADDR_UNSPEC") {
        return call;
    }
    let others = call.args().filter(|&(param, _)| param != Param::From);
    others
        .fold(Call::new(call.id, call.function), |to, (param, value)| to.with(param, value.clone()))
}

struct Arguments<'a> {
    call: Call<Word<'a>>,
    callback: Option<Word<'a>>,
    has_named: bool,
}

impl<'a> Arguments<'a> {
    fn add(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let param = self.param(cursor)?;
        let value = self.value(cursor, param);
        self.call.set(param, value.map_err(|mistake| mistake.help(usage(self.call.function)))?);
        Ok(())
    }

    /// The parameter that the next argument is for, taking its `name:` if it has one.
    fn param(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Param> {
        let function = self.call.function;
        let span = &cursor.token().span;
        let here = |message: String| Diagnostic::new(span, message);
        if !(cursor.is_at(Lexeme::Word) && cursor.ahead().is_at(Lexeme::Colon)) {
            if self.has_named {
                return Err(here("this argument needs a name, as it follows a named one".into())
                    .help(usage(function)));
            }
            // One argument too many must not inject a failure.
            let mut positional = function.params().filter(|&param| param != Param::Fail);
            let param = positional.nth(self.call.args().count());
            let too_many = || here(format!("too many arguments for `{function}`"));
            return param.ok_or_else(|| too_many().help(usage(function)));
        }
        self.has_named = true;
        let name = cursor.word("a parameter")?.text;
        cursor.advance();
        cursor.skip_line_ends();
        match function.params().find(|param| param.name() == name) {
            Some(param) if self.call.get(param).is_none() => Ok(param),
            Some(param) => Err(here(format!("`{param}` is given twice"))),
            None => Err(here(format!("`{function}` has no parameter `{name}`"))
                .suggesting(name, function.params().map(Param::name))
                .help(usage(function))),
        }
    }

    fn value(&mut self, cursor: &mut Cursor<'a>, param: Param) -> Parsed<Value<Word<'a>>> {
        Ok(match param.ty() {
            Type::Handles(_) => Value::Handles(handles(cursor, self.call.function, param)?),
            Type::Index => Value::Number(cursor.number_in("an index", 0..=MAX_INDEX)?),
            Type::Status if param == Param::Until => {
                let stages = Stage::ALL.iter().map(|stage| (stage.name(), stage.number()));
                Value::Number(values::named_number(cursor, "status", stages, 0..=3)?)
            }
            Type::Status => Value::Number(values::status(cursor)?),
            Type::Code => Value::Number(values::error_code(cursor)?.0),
            Type::Flag => {
                let word = cursor.word(&format!("`true` or `false` for `{param}`"))?;
                Value::Flag(match word.text {
                    "CL_TRUE" => true,
                    "CL_FALSE" => false,
                    _ => word.one_of("flag value", [("true", true), ("false", false)])?,
                })
            }
            Type::Callback => {
                self.callback = Some(cursor.name("a callback")?).filter(|name| name.text != "NULL");
                Value::Flag(self.callback.is_some())
            }
            Type::Info => Value::Info(info(cursor, self.call.function)?),
            Type::Signature => Value::Signature(signature(cursor)?),
            Type::Flags => {
                let known = self.call.function.flags_for(param);
                Flag::list(list(cursor, param, |cursor| {
                    let flags = known.iter().map(|&flag| (flag.name(), flag));
                    cursor.word("a flag")?.one_of("flag of this call", flags)
                })?)
            }
            Type::UpTo(most) => {
                let most = most.min(MAX_MESSAGE);
                Value::Number(cursor.number_in(&format!("a number for `{param}`"), 0..=most)?)
            }
            Type::Choice(names) => {
                let word = cursor.word(&format!("{} for `{param}`", names.join(" or ")))?;
                Value::Number(word.one_of("choice", names.iter().copied().zip(0..))?)
            }
            Type::Bits => Value::Bits(values::bits(cursor, &format!("bits for `{param}`"))?),
            Type::Bytes(limit) => Value::Bytes(values::bytes(cursor, limit)?),
            Type::Region => Value::Region(values::region(cursor)?),
            _ => Value::Handle(cursor.name(&format!("a handle for `{param}`"))?),
        })
    }
}

/// A list of handles. Where it stands for separate arguments of the C function, its length is fixed,
/// and a single one needs no brackets.
fn handles<'a>(cursor: &mut Cursor<'a>, function: Function, param: Param) -> Parsed<Vec<Word<'a>>> {
    let (start, length) = (cursor.token(), function.list_length(param));
    if length == Some(1) && cursor.is_at(Lexeme::Word) {
        return Ok(vec![cursor.name("a handle")?]);
    }
    let handles = list(cursor, param, |cursor| cursor.name("a handle"))?;
    match length.filter(|&length| length != handles.len()) {
        Some(length) => {
            let message = format!("`{function}` takes exactly {length} in `{param}`");
            Err(Diagnostic::new(&cursor.span_from(start), message))
        }
        None => Ok(handles),
    }
}

fn info(cursor: &mut Cursor, function: Function) -> Parsed<Info> {
    let word = cursor.word("the name of a query")?;
    let owner = Info::from_name(word.text)
        .and_then(|info| Function::ALL.iter().find(|owner| owner.infos().any(|its| its == info)));
    match owner {
        Some(&owner) if owner != function => Err(word
            .mistake(format!("`{function}` cannot query {}", word.text))
            .help(format!("use `{owner}`"))),
        _ => word.one_of("query", function.infos().map(|info| (info.name(), info))),
    }
}

fn signature(cursor: &mut Cursor) -> Parsed<Vec<Kind>> {
    let start = cursor.token();
    let kinds = list(cursor, Param::Parameters, |cursor| {
        let kinds = Kind::PARAMETERS.iter().map(|&kind| (kind.name(), kind));
        cursor.word("a kind of parameter")?.one_of("kind of parameter", kinds)
    })?;
    let most = MAX_INDEX as usize + 1;
    if kinds.len() > most {
        let message = format!("the kernel has more parameters than the limit of {most}");
        return Err(Diagnostic::new(&cursor.span_from(start), message));
    }
    Ok(kinds)
}

fn list<'a, T>(
    cursor: &mut Cursor<'a>,
    param: Param,
    mut element: impl FnMut(&mut Cursor<'a>) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    cursor
        .expect(Lexeme::OpenBracket, &format!("a list for `{param}`"))
        .map_err(|mistake| mistake.help("a list stands in brackets: `[a, b]`, `[a]` or `[]`"))?;
    let mut elements = Vec::new();
    separated(cursor, Lexeme::CloseBracket, "`,` or `]`", |cursor| {
        elements.push(element(cursor)?);
        Ok(())
    })?;
    Ok(elements)
}

/// Reads elements and commas, over any number of lines, up to and including `close`.
fn separated<'a>(
    cursor: &mut Cursor<'a>,
    close: Lexeme,
    what_follows: &str,
    mut element: impl FnMut(&mut Cursor<'a>) -> Parsed<()>,
) -> Parsed<()> {
    loop {
        cursor.skip_line_ends();
        if cursor.eat(close) {
            return Ok(());
        }
        if cursor.is_at_statement_end() {
            return Err(cursor.expected(what_follows));
        }
        element(cursor)?;
        if !cursor.eat(Lexeme::Comma) {
            // A forgotten bracket is reported where it belongs, not on the next line.
            let after_element = *cursor;
            cursor.skip_line_ends();
            if cursor.eat(close) {
                return Ok(());
            }
            *cursor = after_element;
            return Err(cursor.expected(what_follows));
        }
    }
}

fn usage(function: Function) -> String {
    let required: Vec<&str> = function.required().iter().map(|param| param.name()).collect();
    let optional: Vec<&str> = function.params().skip(required.len()).map(Param::name).collect();
    let others = if optional.is_empty() { "" } else { "; optional: " };
    format!("write `{function}({})`{others}{}", required.join(", "), optional.join(", "))
}
