//! The files behind one child's shared memory, which outlive a child that is killed.

use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;

const DIRECTORY: &str = "/dev/shm";

/// How the name of each of one child's files begins.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FilePrefix(String);

impl FilePrefix {
    /// A process id alone is not unique where containers share the directory.
    pub fn fresh() -> FilePrefix {
        FilePrefix(format!("tenure-{}-{:016x}-", std::process::id(), fastrand::u64(..)))
    }

    /// The prefix of one of the child's runs.
    pub fn of_run(&self, run: usize) -> FilePrefix {
        FilePrefix(self.name(run) + "-")
    }

    pub fn name(&self, number: usize) -> String {
        format!("{}{number}", self.0)
    }

    pub fn begins(&self, name: &[u8]) -> bool {
        name.starts_with(self.0.as_bytes())
    }

    /// Call it once the child is dead.
    pub fn remove_files(&self) {
        self.remove_files_in(Path::new(DIRECTORY));
    }

    fn remove_files_in(&self, directory: &Path) {
        for file in fs::read_dir(directory).into_iter().flatten().flatten() {
            if self.begins(file.file_name().as_encoded_bytes()) {
                // Nothing more can be done about a file that will not go.
                let _ = fs::remove_file(file.path());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_childs_own_files_go() {
        let directory = tempfile::tempdir().unwrap();
        let (own, other) = (FilePrefix::fresh(), FilePrefix::fresh());
        for name in [own.name(0), own.name(1) + "_7", other.name(0)] {
            fs::write(directory.path().join(name), "").unwrap();
        }
        own.remove_files_in(directory.path());
        let left = fs::read_dir(&directory).unwrap().map(|file| file.unwrap().file_name());
        assert_eq!(left.collect::<Vec<_>>(), [&*other.name(0)]);
    }
}
