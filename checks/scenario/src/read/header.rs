//! Reads the lines that open a scenario: its format, API, profiles and readings.

use super::cursor::{Cursor, Parsed};
use super::lexer::Lexeme;
use tenure_model::{Api, Profile, Reading, Version};

const FORMAT: &str = "1";

pub(super) struct Header {
    pub version: Version,
    pub profiles: Vec<Profile>,
    pub readings: Vec<Reading>,
}

pub(super) fn read(cursor: &mut Cursor) -> Parsed<Header> {
    cursor.skip_blank_statements();
    if cursor.eat_keyword("format") {
        format(cursor)?;
        end_line(cursor)?;
    }
    let mut header =
        Header { version: version(cursor)?, profiles: Vec::new(), readings: Vec::new() };
    let api = header.version.api();
    end_line(cursor)?;
    while is_at_setting(cursor) {
        if cursor.eat_keyword("format") {
            format(cursor)?;
        } else if cursor.eat_keyword("reading") {
            add_readings(cursor, api, &mut header.readings)?;
        } else {
            cursor.advance();
            add_profiles(cursor, api, &mut header.profiles)?;
        }
        end_line(cursor)?;
    }
    Ok(header)
}

/// These words are not reserved, so `reading = clEnqueueReadBuffer(..)` is no setting.
pub(super) fn is_at_setting(cursor: &Cursor) -> bool {
    use Lexeme::{Colon, Comma, Equals, OpenBracket};
    matches!(cursor.text(), "format" | "profile" | "reading")
        && !matches!(cursor.ahead().token().lexeme, Colon | Comma | Equals | OpenBracket)
}

/// Reads `READING, READING`, refusing two answers to one question.
pub(super) fn add_readings(
    cursor: &mut Cursor,
    api: Api,
    readings: &mut Vec<Reading>,
) -> Parsed<()> {
    loop {
        let word = cursor.word("a reading")?;
        if let Some(question) = tenure_model::Question::from_name(word.text) {
            let [strict, lenient] = question.readings();
            let mistake = word.mistake(format!("`{question}` is a question, not a reading"));
            return Err(mistake.help(format!("its readings are `{strict}` and `{lenient}`")));
        }
        let reading = word
            .one_of("reading", Reading::all().map(|reading| (reading.name(), reading)))
            .map_err(|mistake| mistake.help("`tenure explain` lists the open questions"))?;
        if !reading.question.concerns(api) {
            return Err(word.foreign_to(api));
        }
        match readings.iter().find(|earlier| earlier.question == reading.question) {
            None => readings.push(reading),
            Some(&earlier) if earlier == reading => {}
            Some(earlier) => {
                let mistake = word.mistake(format!("`{reading}` contradicts `{earlier}`"));
                return Err(mistake.help(format!("both answer `{}`; keep one", reading.question)));
            }
        }
        if !cursor.eat(Lexeme::Comma) {
            return Ok(());
        }
    }
}

fn add_profiles(cursor: &mut Cursor, api: Api, profiles: &mut Vec<Profile>) -> Parsed<()> {
    loop {
        let known = Profile::ALL.iter().map(|&profile| (profile.name(), profile));
        let word = cursor.word("a profile")?;
        let profile = word.one_of("profile", known)?;
        if !profile.concerns(api) {
            return Err(word.foreign_to(api));
        }
        if !profiles.contains(&profile) {
            profiles.push(profile);
        }
        if !cursor.eat(Lexeme::Comma) {
            return Ok(());
        }
    }
}

fn version(cursor: &mut Cursor) -> Parsed<Version> {
    let Some(api) = Api::from_name(cursor.text()) else {
        return Err(cursor
            .expected("the API and its version")
            .suggesting(cursor.text(), Api::ALL.iter().map(|api| api.name()))
            .help("a scenario begins with a line such as `opencl 1.2`, `libfabric rdm` or `gni`"));
    };
    cursor.advance();
    let (lexeme, what, example) = match (api, api.versions()) {
        (_, &[only]) if cursor.is_at_statement_end() => return Ok(only),
        (Api::Fabric, _) => (Lexeme::Word, "endpoint type", "an endpoint type such as `rdm`"),
        (Api::Gni, _) => (Lexeme::Number, "version", "`1.19` or the end of the line"),
        _ => (Lexeme::Number, "version", "a version such as `1.2`"),
    };
    let word = cursor.take(lexeme, example)?;
    let versions = || api.versions().iter().copied();
    versions().find(|version| version.name() == word.text).ok_or_else(|| {
        let names: Vec<&str> = versions().map(Version::name).collect();
        word.mistake(format!("unknown {} {what} `{}`", api.title(), word.text))
            .help(format!("use one of: {}", names.join(", ")))
    })
}

fn format(cursor: &mut Cursor) -> Parsed<()> {
    let word = cursor.take(Lexeme::Number, "a format number")?;
    if word.text != FORMAT {
        let mistake = word.mistake(format!("format {} is not supported", word.text));
        return Err(mistake.help(format!("this version of Tenure reads format {FORMAT}")));
    }
    Ok(())
}

fn end_line(cursor: &mut Cursor) -> Parsed<()> {
    cursor.expect_statement_end()?;
    cursor.skip_blank_statements();
    Ok(())
}
