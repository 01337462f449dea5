//! Puts records into words, with the names that findings use.

use tenure_judge::{End, Judge};
use tenure_model::{Api, Call, Completion, Id, Param, Payload, Value};
use tenure_scenario::{Operand, value_text};

type Handle = Option<String>;

/// Asks the judge for names, and notes each object that is named.
pub(super) struct Words<'a> {
    pub api: Api,
    pub judge: &'a Judge,
    pub concerned: &'a mut Vec<Id>,
}

impl Words<'_> {
    /// For each argument of a call, its handles.
    pub fn handles(&mut self, call: &Call<Handle>) -> Vec<Vec<String>> {
        let names = |(param, value): (Param, &Value<Handle>)| {
            value.handles().iter().map(|handle| self.handle(param, handle)).collect()
        };
        call.args().map(names).collect()
    }

    /// A handle that a call has returned.
    pub fn result(&mut self, address: &str) -> String {
        match self.name(self.judge.identify(address, None)).filter(|name| name != address) {
            Some(name) => format!("{name} at {address}"),
            None => address.to_owned(),
        }
    }

    /// The callback or the operation that has this number.
    pub fn callback(&mut self, number: u64) -> String {
        let name = self.name(self.judge.callback(number).map(|(id, _)| id));
        name.unwrap_or_else(|| match self.api {
            Api::OpenCl => format!("#{number}"),
            Api::Fabric | Api::Gni => format!("operation {number}"),
        })
    }

    /// The object that a callback was registered on.
    pub fn target_of(&mut self, number: u64) -> Option<String> {
        self.name(self.judge.callback(number)?.1)
    }

    pub fn details(&mut self, completion: &Completion<Handle, u64>) -> String {
        let message = match completion.message {
            Payload::Of(sent) => Some(format!("matching {}", self.callback(sent))),
            Payload::Absent => Some("no message".to_owned()),
            Payload::Corrupt => Some("bytes that no one sent".to_owned()),
            _ => None,
        };
        let source = completion.source.as_ref().map(|source| match source {
            Some(_) => format!("from {}", self.handle(Param::From, source)),
            None => "from an unknown source".to_owned(),
        });
        let details = [
            Some(self.api.describe(completion.status)),
            message,
            source,
            completion.tag.map(|tag| format!("tag {tag:#x}")),
            completion.length.map(|length| format!("length {length}")),
            completion.overflow.map(|overflow| format!("overflow {overflow}")),
            completion.cq_data.flatten().map(|data| format!("data {data:#x}")),
            completion.offset.map(|offset| format!("offset {offset}")),
            completion.data.as_deref().map(tenure_scenario::quote),
        ];
        details.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn handle(&mut self, param: Param, handle: &Handle) -> String {
        let Some(text) = handle else { return "NULL".to_owned() };
        self.name(self.judge.identify(text, Some(param))).unwrap_or_else(|| text.clone())
    }

    fn name(&mut self, id: Option<Id>) -> Option<String> {
        self.concerned.extend(id);
        self.judge.name(id?)
    }
}

pub(super) fn arguments(
    call: &Call<Handle>,
    handles: &[Vec<String>],
    callback: Option<&str>,
) -> String {
    let argument = |((param, value), handles): ((Param, &Value<Handle>), &Vec<String>)| match value
    {
        Value::Handle(_) => format!("{param}: {}", handles.concat()),
        Value::Handles(_) => format!("{param}: [{}]", handles.join(", ")),
        _ => format!(
            "{param}: {}",
            value_text(param, &value.map(|_| Operand::Null), callback, |_| "")
        ),
    };
    call.args().zip(handles).map(argument).collect::<Vec<_>>().join(", ")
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
