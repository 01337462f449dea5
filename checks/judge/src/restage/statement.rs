//! Writes a call as a scenario does.

use std::fmt;
use tenure_model::{Call, Code, Param, Stage, Type, Value};

/// A call whose handles, results and callback all have their scenario names.
pub(super) struct Statement {
    pub call: Call<String>,
    pub result: Option<String>,
    pub event: Option<String>,
    pub callback: Option<String>,
}

impl Statement {
    fn argument(&self, param: Param) -> Option<String> {
        let required = self.call.function.required().contains(&param);
        let text = match self.call.get(param)? {
            // Naming the event is what asks for it.
            _ if param == Param::WantEvent => return None,
            Value::Flag(false) if !required => return None,
            _ if param == Param::Notify => self.callback.as_deref().unwrap_or("NULL").to_owned(),
            _ if matches!(param.ty(), Type::Choice(_)) => self.call.choice(param)?.to_owned(),
            Value::Bits(bits) => format!("{bits:#x}"),
            Value::Bytes(bytes) => quote(bytes),
            Value::Flag(flag) => flag.to_string(),
            Value::Handle(handle) => handle.clone(),
            Value::Handles(handles) => format!("[{}]", handles.join(", ")),
            Value::Number(status) if param.ty() == Type::Status => Stage::describe(*status),
            Value::Number(code) if param.ty() == Type::Code => Code(*code).to_string(),
            Value::Number(number) => number.to_string(),
            Value::Info(info) => info.to_string(),
            Value::Signature(kinds) => {
                format!("[{}]", kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", "))
            }
            _ => unreachable!("a trace has no way to give the argument `{param}`"),
        };
        Some(if required && param != Param::To { text } else { format!("{param}: {text}") })
    }
}

fn quote(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    format!("\"{}\"", bytes.iter().map(spell).collect::<String>())
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let results: Vec<&str> = self.result.iter().chain(&self.event).map(|it| &**it).collect();
        if !results.is_empty() {
            write!(f, "{} = ", results.join(", "))?;
        }
        let arguments: Vec<_> =
            self.call.function.params().filter_map(|it| self.argument(it)).collect();
        write!(f, "{}({})", self.call.function, arguments.join(", "))
    }
}
