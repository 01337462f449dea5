//! Writes a call as a scenario does.

use std::fmt;
use tenure_model::{Call, Param, Value};
use tenure_scenario::{Operand, value_text};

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
            Value::Handle(handle) => handle.clone(),
            Value::Handles(handles) => format!("[{}]", handles.join(", ")),
            _ => {
                let unnamed = self.call.map(|_, _| Operand::Null);
                value_text(param, unnamed.get(param)?, self.callback.as_deref(), |_| "")
            }
        };
        // `to:` is always named, and so must be whatever follows it.
        let mut positional =
            self.call.function.required().iter().take_while(|&&own| own != Param::To);
        Some(if positional.any(|&own| own == param) { text } else { format!("{param}: {text}") })
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let results: Vec<&str> =
            self.result.iter().chain(&self.event).map(|name| &**name).collect();
        if !results.is_empty() {
            write!(f, "{} = ", results.join(", "))?;
        }
        let arguments: Vec<_> =
            self.call.function.params().filter_map(|param| self.argument(param)).collect();
        write!(f, "{}({})", self.call.function, arguments.join(", "))
    }
}
