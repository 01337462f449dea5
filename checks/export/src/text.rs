//! Text inside C, where it must stay text.

/// A string literal, with one line of source for each line of text.
pub(crate) fn literal(text: &str) -> String {
    let spell = |byte: u8| match byte {
        b'\n' => "\\n".to_owned(),
        // Two question marks could begin a trigraph.
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let lines = text.split_inclusive('\n').map(|line| line.bytes().map(spell).collect::<String>());
    format!("\"{}\"", lines.collect::<Vec<_>>().join("\"\n    \""))
}

/// A type and what is declared with it.
pub(crate) fn declaration(ty: &str, declared: &str) -> String {
    format!("{ty}{}{declared}", if ty.ends_with('*') { "" } else { " " })
}

/// Text that can neither end a block comment nor hide in it.
pub(crate) fn inert(text: &str) -> String {
    let is_plain = |c: char| {
        c == '\n'
            || !c.is_control() && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let plain = text.replace(|c| !is_plain(c), " ");
    plain.replace("*/", "* /").replace("/*", "/ *").replace("??/", "?? /")
}

/// A block comment.
pub(crate) fn comment(text: &str) -> String {
    let inert = inert(text);
    // A line spliced to the next begins with the margin, and so can end nothing.
    let lines: Vec<&str> = inert.lines().map(str::trim_end).collect();
    match lines[..] {
        [line] => format!("/* {line} */"),
        _ => format!(
            "/*\n{} */",
            lines
                .iter()
                .map(|line| format!(" * {line}").trim_end().to_owned() + "\n")
                .collect::<String>()
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_gets_out_of_a_comment_or_a_string() {
        assert_eq!(comment("a */ b /*/ c\r??/"), "/* a * / b / * / c ?? / */");
        assert_eq!(comment("a *\\\n/ b"), "/*\n * a *\\\n * / b\n */");
        assert_eq!(literal("\"??/\\é1\nx"), "\"\\\"\\?\\?/\\\\\\303\\2511\\n\"\n    \"x\"");
    }
}
