//! The further fields of a recorded program's result.

use serde::{Serialize, Serializer};
use tenure_judge::{Frame, Test};

/// What a result has only for a recorded program.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    /// How many findings a suppression file has silenced.
    pub suppressed: usize,
    pub waits: Vec<Wait>,
    pub tests: Vec<Test>,
}

/// What a thread was waiting for when the program was stopped.
#[derive(Clone, Debug, Serialize)]
pub struct Wait {
    pub process: u64,
    pub thread: u64,
    pub call: Option<&'static str>,
    pub at: Stack,
    pub explanation: String,
    pub related: Vec<super::Related>,
}

/// What a finding has only for a recorded program.
#[derive(Clone, Debug, Serialize)]
pub struct Sites {
    pub count: u64,
    pub object: Option<String>,
    /// The source file of the finding's `line`.
    pub file: Option<String>,
    pub at: Stack,
    pub created: Stack,
    pub released: Stack,
    /// The frame by which it is known.
    #[serde(skip)]
    pub site: Option<Frame>,
    pub process: Option<u64>,
    pub command: Option<String>,
    pub test: Option<String>,
    pub driver: Option<String>,
    pub caution: Option<String>,
}

/// Frames, innermost first.
#[derive(Clone, Debug)]
pub struct Stack(pub Vec<Frame>);

impl Serialize for Stack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|frame| {
            serde_json::json!({
                "function": frame.function, "file": frame.file, "line": frame.line,
                "module": frame.module, "offset": frame.offset,
            })
        }))
    }
}
