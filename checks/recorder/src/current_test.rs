//! Tells the judge which test a process is in.

use tenure_judge::{Judge, Note};

#[derive(Default)]
pub(crate) struct CurrentTest {
    /// The test of CTest's that the whole process belongs to.
    pub outer: Option<String>,
    /// What the judge has been told.
    pub name: String,
}

impl CurrentTest {
    /// `variable` is the value of `PYTEST_CURRENT_TEST`, which is empty outside pytest's tests.
    pub fn update(&mut self, variable: &str, judge: &mut Judge) -> Result<(), String> {
        let phases = [" (setup)", " (call)", " (teardown)"];
        let inner =
            phases.iter().find_map(|phase| variable.strip_suffix(phase)).unwrap_or(variable);
        let parts = self.outer.as_deref().into_iter().chain((!inner.is_empty()).then_some(inner));
        let name = Vec::from_iter(parts).join(" > ");
        if name == self.name {
            return Ok(());
        }
        self.name.clone_from(&name);
        judge.note(Note::Test { name })
    }
}
