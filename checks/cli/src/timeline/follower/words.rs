//! Puts records into words, with the names that findings use.

use super::{Follower, Handle};
use tenure_judge::End;
use tenure_model::{Call, Completion, Param, Payload, Value};
use tenure_scenario::{Operand, value_text};

impl Follower<'_> {
    pub(super) fn arguments(
        &mut self,
        line: usize,
        call: &Call<Handle>,
        callback: Option<&str>,
    ) -> Vec<String> {
        let unnamed = call.map(|_, _| Operand::Null);
        let argument = |((param, value), (_, unnamed)): ((Param, &Value<Handle>), (Param, _))| {
            let handles: Vec<_> = value.handles().iter().map(|it| self.spell(line, it)).collect();
            let text = match value {
                Value::Handle(Some(pointer)) if param == Param::Mapping => {
                    let mapping = self.cast.find_mapping(pointer, line);
                    mapping.and_then(|it| self.cast.name(it)).unwrap_or(pointer).to_owned()
                }
                Value::Handle(_) => handles.concat(),
                Value::Handles(_) => format!("[{}]", handles.join(", ")),
                _ => value_text(param, unnamed, callback, |_| ""),
            };
            format!("{param}: {text}")
        };
        call.args().zip(unnamed.args()).map(argument).collect()
    }

    pub(super) fn details(&mut self, line: usize, completion: &Completion<Handle, u64>) -> String {
        let message = match completion.message {
            Payload::Of(sent) => Some(format!("matching {}", self.name_of_number(sent))),
            Payload::Corrupt => Some("bytes that no one sent".to_owned()),
            _ => None,
        };
        let source = completion.source.as_ref().map(|source| match source {
            Some(_) => format!("from {}", self.spell(line, source)),
            None => "from an unknown source".to_owned(),
        });
        let details = [
            Some(self.api.describe(completion.status)),
            message,
            source,
            completion.tag.map(|tag| format!("tag {tag:#x}")),
            completion.length.map(|length| format!("length {length}")),
            completion.overflow.map(|overflow| format!("overflow {overflow}")),
            completion.data.as_deref().map(tenure_scenario::quote),
        ];
        details.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// A handle as findings name it.
    pub(super) fn spell(&mut self, line: usize, handle: &Handle) -> String {
        let Some(handle) = handle else { return "NULL".to_owned() };
        let member = self.cast.find(handle, line);
        member.and_then(|it| self.cast.name(it)).unwrap_or(handle).to_owned()
    }

    pub(super) fn christen(&mut self, noun: &'static str) -> Option<String> {
        self.is_program.then(|| self.cast.christen(noun))
    }

    pub(super) fn name_of_number(&self, number: u64) -> String {
        let begun = || self.begun.iter().find(|it| it.0 == number).map(|it| &it.1);
        let name = self.awaited.get(&number).map(|it| &it.name).or_else(begun);
        name.cloned().unwrap_or_else(|| format!("#{number}"))
    }

    pub(super) fn thread_name(&self, thread: u64) -> String {
        self.thread_names.get(&thread).cloned().unwrap_or_else(|| format!("thread {thread}"))
    }
}

pub(super) fn ending(how: End, waited_ms: Option<u64>, detail: Option<&str>) -> String {
    let mut text = match how {
        End::Finished => "the run ends",
        End::Timeout => "time runs out",
        End::Crash => "the process crashes",
    }
    .to_owned();
    text.extend(waited_ms.filter(|_| how == End::Timeout).map(|ms| format!(" after {ms} ms")));
    text.extend(detail.map(|detail| format!(": {detail}")));
    text
}
