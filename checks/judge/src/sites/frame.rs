//! One frame of a stack, and the ways to write it.

use serde::Serialize;
use std::fmt;

/// One frame of a stack, with as much as is known of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Frame {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// The user has named it as a library's.
    #[serde(skip)]
    pub(crate) is_library: bool,
}

impl Frame {
    /// Equal for frames on one source line or, without lines, at one address.
    pub fn place(&self) -> Frame {
        match (&self.file, self.line) {
            (file @ Some(_), line @ Some(_)) => {
                Frame { file: file.clone(), line, ..Frame::default() }
            }
            _ => self.clone(),
        }
    }

    /// Whether it is a line of a script, which has no machine code.
    pub fn is_script(&self) -> bool {
        self.file.is_some() && self.module.is_none() && self.offset.is_none()
    }

    /// Its module's name without the directory, or else nothing.
    pub fn module_name(&self) -> &str {
        self.module.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    /// Every way to write it. A path may lack any number of its leading directories.
    pub fn names(&self) -> Vec<String> {
        let line = self.line.map(|line| format!(":{line}"));
        let offset = self.offset.map(|offset| format!("+{offset:#x}"));
        let mut names = Vec::from_iter(self.function.clone());
        for (path, position) in [(&self.file, line), (&self.module, offset)] {
            let Some(path) = path else { continue };
            for start in path.match_indices('/').map(|(slash, _)| slash + 1).chain([0]) {
                let path = &path[start..];
                names.push(path.to_owned());
                names.extend(position.as_ref().map(|position| format!("{path}{position}")));
            }
        }
        names
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line, &self.module, self.offset) {
            (Some(file), Some(line), ..) => write!(f, "{file}:{line}")?,
            (.., Some(module), Some(offset)) => write!(f, "{module}+{offset:#x}")?,
            (.., None, Some(address)) => write!(f, "{address:#x}")?,
            (file, _, module, _) => f.write_str(
                file.as_ref().or(module.as_ref()).map_or("an unknown place", |place| place),
            )?,
        }
        self.function.iter().try_for_each(|function| write!(f, " ({function})"))
    }
}
