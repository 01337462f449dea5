//! Links to the standards. A page cites with `[label]`, and gives each label's address at its foot.

/// The standards that are published. GNI has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    OpenCl,
    Libfabric,
}

impl Standard {
    /// How the address of each of its sections begins.
    pub fn site(self) -> &'static str {
        match self {
            Standard::OpenCl => {
                "https://registry.khronos.org/OpenCL/specs/unified/html/OpenCL_API.html"
            }
            Standard::Libfabric => "https://ofiwg.github.io/libfabric/",
        }
    }
}

/// A section of a published standard or man page.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Citation {
    /// As plain text, such as `Contexts, clReleaseContext`.
    pub section: String,
    pub url: &'static str,
}

/// A page's link reference definitions, one to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Definitions(&'static str);

impl Definitions {
    /// The page without the definitions that end it, and those.
    pub fn split(page: &'static str) -> (&'static str, Definitions) {
        match page.rsplit_once("\n\n") {
            Some((body, foot)) if foot.lines().all(|line| definition(line).is_some()) => {
                (body, Definitions(foot))
            }
            _ => (page, Definitions("")),
        }
    }

    pub fn citations(self, markdown: &str) -> Vec<Citation> {
        let cited = markdown.split('[').skip(1).filter_map(|piece| self.reference(piece));
        cited
            .map(|(label, url, _)| Citation {
                section: one_line(label).replace(['*', '`'], ""),
                url,
            })
            .collect()
    }

    /// The Markdown with each address beside its label, so that it needs no definitions.
    pub fn inline(self, markdown: &str) -> String {
        let mut pieces = markdown.split('[');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| match self.reference(piece) {
            Some((label, url, rest)) => format!("{text}[{label}]({url}){rest}"),
            None => format!("{text}[{piece}"),
        })
    }

    /// The label that follows a `[`, its address, and the text after its `]`.
    fn reference(self, piece: &str) -> Option<(&str, &'static str, &str)> {
        let (label, rest) = piece.split_once(']').filter(|(_, rest)| !rest.starts_with('('))?;
        let wanted = one_line(label);
        let (_, url) = self.0.lines().filter_map(definition).find(|(name, _)| *name == wanted)?;
        Some((label, url, rest))
    }
}

fn definition(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix('[')?.split_once("]: ")
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
