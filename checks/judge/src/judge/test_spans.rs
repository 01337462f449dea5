//! Which lines of a process's trace belong to which of a test runner's tests.

use std::sync::Arc;

/// The line at which each span begins, with its test if it has one.
#[derive(Default)]
pub(super) struct TestSpans(Vec<(usize, Option<Arc<str>>)>);

impl TestSpans {
    /// An empty name stands for no test.
    pub fn begin(&mut self, line: usize, name: &str) {
        self.0.push((line, (!name.is_empty()).then(|| name.into())));
    }

    pub fn at(&self, line: usize) -> Option<Arc<str>> {
        let begun = self.0.partition_point(|&(start, _)| start <= line);
        self.0[..begun].last()?.1.clone()
    }

    /// Each span's first line and test, and whether it is the process's last span.
    pub fn all(&self) -> impl Iterator<Item = (usize, &str, bool)> {
        self.0.iter().enumerate().filter_map(|(index, (line, name))| {
            Some((*line, name.as_deref()?, index + 1 == self.0.len()))
        })
    }
}
