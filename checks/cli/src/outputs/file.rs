//! Writes a file so that it appears whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// A file that is being written. If it is dropped unfinished, the old one stays.
pub enum Output {
    Beside(NamedTempFile, PathBuf),
    /// A pipe, a device or a standard stream, which cannot be replaced.
    Direct(File),
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Output> {
        let Ok(old) = path.metadata() else {
            if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let target = resolve(path)?;
            return Ok(Output::Beside(draft_beside(&target)?, target));
        };
        for stream in [io::stdout().as_fd(), io::stderr().as_fd()] {
            let stream = File::from(stream.try_clone_to_owned()?);
            if is_same_file(&stream.metadata()?, &old) {
                return Ok(Output::Direct(stream));
            }
        }
        // For a file, this only sees that it may be written.
        let opened = File::options().append(true).open(path)?;
        if !old.is_file() {
            return Ok(Output::Direct(opened));
        }
        let target = resolve(path)?;
        let draft = draft_beside(&target)?;
        draft.as_file().set_permissions(old.permissions())?;
        Ok(Output::Beside(draft, target))
    }

    pub fn file(&self) -> &File {
        match self {
            Output::Beside(draft, _) => draft.as_file(),
            Output::Direct(file) => file,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        let Output::Beside(draft, target) = self else { return Ok(()) };
        // Some file systems tell of a full disk only now.
        draft.as_file().sync_all()?;
        Ok(draft.persist(target).map(drop)?)
    }
}

/// A finished file that has yet to be given its name.
pub fn draft(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let draft = draft_beside(path)?;
    draft.as_file().write_all(text.as_bytes())?;
    Ok(draft)
}

/// Writes a file that the command has named itself. A link of that name is replaced, not followed.
pub fn save(path: &Path, text: &str) -> io::Result<()> {
    Ok(draft(path, text)?.persist(path).map(drop)?)
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".tenure-");
    builder.make_in(directory_of(path), |name| File::create_new(name))
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// Where a write to `path` would go, whether or not a file is there yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), fs::read_link(path), path.file_name()) {
        (Err(error), link, Some(name)) if error.kind() == io::ErrorKind::NotFound => match link {
            Ok(link) => resolve(&directory_of(path).join(link)),
            Err(_) => Ok(directory_of(path).canonicalize()?.join(name)),
        },
        (found, ..) => found,
    }
}

/// Whether two paths lead to one file, or will.
pub fn is_same(one: &Path, other: &Path) -> bool {
    match (one.metadata(), other.metadata()) {
        (Ok(one), Ok(other)) => is_same_file(&one, &other),
        _ => resolve(one).is_ok_and(|place| resolve(other).is_ok_and(|same| same == place)),
    }
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}
