//! Finds the functions in a source file, for links to them. The source is formatted by rustfmt, so
//! indentation shows where each ends.
//!
//! ```
//! let source = "impl A {\n    /// Why.\n    pub fn b() {\n        c()\n    }\n    fn d() {}\n}";
//! let found = tenure_book::functions(source);
//! assert_eq!((found[0].name, &*found[0].text), ("b", "/// Why.\npub fn b() {\n    c()\n}\n"));
//! assert_eq!((found[1].name, &*found[1].text), ("d", "fn d() {}\n"));
//! ```

/// What stands between a file and a function's name in a link. It is a text fragment, to which
/// browsers scroll.
pub const FUNCTION_ANCHOR: &str = "#:~:text=fn%20";

pub struct Function<'a> {
    pub name: &'a str,
    /// With its comment, and without its indentation.
    pub text: String,
}

pub fn functions(source: &str) -> Vec<Function<'_>> {
    let lines: Vec<_> = source.lines().collect();
    let function = |start: usize| {
        let heading = lines[start].trim_start();
        let (qualifiers, rest) = heading.split_once("fn ")?;
        let mut qualifiers = qualifiers.split_whitespace();
        qualifiers.all(|word| word.starts_with("pub") || word == "const").then_some(())?;
        let indent = lines[start].len() - heading.len();
        let is_last = |line: &&str| {
            line.get(indent..)
                .is_some_and(|rest| !rest.starts_with(' ') && rest.ends_with(['}', ';']))
        };
        let end = start + lines[start..].iter().position(is_last)?;
        let above =
            lines[..start].iter().rev().take_while(|line| line.trim().starts_with(['/', '#']));
        let own = lines[start - above.count()..=end].iter();
        let text =
            own.map(|line| format!("{}\n", line.get(indent..).unwrap_or_default())).collect();
        Some(Function { name: rest.split(['(', '<']).next()?, text })
    };
    (0..lines.len()).filter_map(function).collect()
}
