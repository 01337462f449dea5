//! Judges the completion of an operation.

use super::Judge;
use crate::completion::Recorded;
use std::sync::Arc;
use tenure_model::{Api, Handle, Step, Thread};

impl Judge {
    pub(super) fn complete(
        &mut self,
        line: usize,
        thread: u64,
        number: u64,
        recorded: &Recorded,
    ) -> Result<(), String> {
        let api = self.account.semantics().version().api();
        if api == Api::OpenCl {
            return Err(format!("{} has callbacks, and no completions", api.title()));
        }
        let names = &mut self.names;
        let operation = names.callback(number).unwrap_or_else(|| names.stray_callback(number));

        let mut message = None;
        let mut completion = recorded.map(
            |_| Handle::Null,
            |&sent| {
                message = names.callback(sent);
                message
            },
        );
        if let Some(Some(source)) = &recorded.source {
            completion.source = names.source(source, message);
        }

        let (thread, completion) = (Thread::Numbered(thread), Arc::new(completion));
        self.nest();
        self.observe(line, &Step::Complete { thread, operation, completion });
        Ok(())
    }
}
