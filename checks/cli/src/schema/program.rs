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
    pub rank: Option<u64>,
    pub thread: u64,
    pub call: Option<&'static str>,
    pub at: Stack,
    pub stack: Stack,
    /// The function of the callback that it is in.
    #[serde(serialize_with = "optional_frame")]
    pub callback: Option<Frame>,
    pub explanation: String,
    pub related: Vec<super::Related>,
}

/// What a finding has only for a recorded program.
#[derive(Clone, Debug, Default, Serialize)]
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
    pub rank: Option<u64>,
    pub command: Option<String>,
    pub test: Option<String>,
    pub driver: Option<String>,
    pub caution: Option<String>,
}

/// Frames, innermost first.
#[derive(Clone, Debug, Default)]
pub struct Stack(pub Vec<Frame>);

impl Serialize for Stack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(with_every_field))
    }
}

fn optional_frame<S: Serializer>(frame: &Option<Frame>, serializer: S) -> Result<S::Ok, S::Error> {
    frame.as_ref().map(with_every_field).serialize(serializer)
}

fn with_every_field(frame: &Frame) -> serde_json::Value {
    serde_json::json!({
        "function": frame.function, "file": frame.file, "line": frame.line,
        "module": frame.module, "offset": frame.offset,
    })
}
