//! What a rank is told to do, and what it answers. Both may cross from one process to another.

use crate::Capabilities;
use crate::offers::{Offer, uses_multi_receive};
use crate::shared_memory::FilePrefix;
use serde::{Deserialize, Serialize};
use tenure_model::{Code, Function};
use tenure_reference::RawHandle;
use tenure_scenario::Scenario;

/// The providers' usual size.
const MIN_QUEUE_SIZE: usize = 1024;

/// A rank, in this process or in another.
pub trait Obey: Send + Sync {
    fn obey(&self, order: Order) -> Result<Answer, Code>;
}

/// What every rank must know about a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub provider: String,
    pub offer: Offer,
    pub prefix: FilePrefix,
    pub endpoints: usize,
    /// Enough for every operation, so that a queue that nobody reads cannot overrun.
    pub queue_size: usize,
    pub multi_receive: bool,
    /// The length of each message. Its number is its place among the scenario's sends.
    pub lengths: Vec<usize>,
}

impl Plan {
    pub fn new(
        capabilities: &Capabilities,
        scenario: &Scenario,
        prefix: FilePrefix,
    ) -> Result<Plan, &'static str> {
        let provider = capabilities.provider.as_ref().ok_or("the driver is no provider")?;
        let calls = scenario.sites.iter().map(|site| &site.call);
        Ok(Plan {
            provider: provider.name.clone(),
            offer: provider.offer(scenario.version).ok_or("the provider has changed its offer")?,
            prefix,
            endpoints: calls.filter(|call| call.function == Function::FiEndpoint).count().max(1),
            queue_size: MIN_QUEUE_SIZE.max(2 * scenario.sites.len()),
            multi_receive: uses_multi_receive(scenario),
            lengths: super::sends(scenario).map(|send| send.length() as usize).collect(),
        })
    }
}

/// A call into libfabric. A handle that is not open, or not of the right kind, is refused.
#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    Open {
        new: RawHandle,
        parent: RawHandle,
        object: Opening,
    },
    Bind {
        endpoint: RawHandle,
        other: RawHandle,
        flags: u64,
    },
    SetMinMultiRecv {
        endpoint: RawHandle,
        bytes: usize,
    },
    /// Answered with the endpoint's name.
    Enable(RawHandle),
    /// Answered with the address.
    Insert {
        vector: RawHandle,
        name: Vec<u8>,
    },
    Close(RawHandle),
    Post(Post),
    Cancel {
        endpoint: RawHandle,
        operation: RawHandle,
    },
    /// Makes progress on a queue, and takes no entry.
    Drive(RawHandle),
    /// Answered with an entry, if there is one.
    Read {
        queue: RawHandle,
        manner: Manner,
    },
    /// Answered with the counter's value.
    Count(RawHandle),
    /// Waits for a moment only, and then fails with `-FI_ETIMEDOUT`.
    Wait {
        counter: RawHandle,
        threshold: u64,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Opening {
    Fabric,
    Domain(Traits),
    Vector,
    Queue {
        can_block: bool,
    },
    Counter {
        can_block: bool,
    },
    /// Its progress is its domain's.
    Endpoint(Traits),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traits {
    pub automatic: bool,
    pub directed: bool,
    /// Whether its `op_flags` have `FI_COMPLETION`.
    pub completes: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Manner {
    /// Up to so many reads, one straight after another.
    Polling(u32),
    /// One blocking read, which waits for a moment only.
    Blocking,
}

/// A send or a receive. The same one may be posted again, after a refusal or a peek that missed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Post {
    pub operation: RawHandle,
    pub endpoint: RawHandle,
    pub form: Form,
    /// The number of the message, if it is a send.
    pub message: Option<usize>,
    pub address: u64,
    pub tag: Option<u64>,
    pub ignore: u64,
    pub data: Option<u64>,
    /// As in C.
    pub flags: u64,
    pub length: usize,
    pub pieces: usize,
    /// The peek whose context it uses.
    pub claims: Option<RawHandle>,
}

/// Which of a direction's functions makes a post.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    Plain,
    Vector,
    Message,
    Inject,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Done,
    Number(u64),
    Name(Vec<u8>),
    Entry(Entry),
}

/// An entry of a completion queue, and what its operation's buffer then held.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// None if its context is no operation's.
    pub operation: Option<RawHandle>,
    pub outcome: Outcome,
    pub flags: u64,
    pub length: usize,
    pub tag: u64,
    pub data: u64,
    pub contents: Contents,
    /// Where its message begins in a multi-receive buffer.
    pub offset: Option<usize>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Outcome {
    Success { source: u64 },
    Error { code: i32, overflow: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contents {
    Unknown,
    Message(usize),
    Corrupt,
}

impl Answer {
    pub fn number(self) -> u64 {
        let Answer::Number(number) = self else { unreachable!("the order asks for a number") };
        number
    }

    pub fn name(self) -> Vec<u8> {
        let Answer::Name(name) = self else { unreachable!("the order asks for a name") };
        name
    }

    pub fn entry(self) -> Option<Entry> {
        if let Answer::Entry(entry) = self { Some(entry) } else { None }
    }
}
