//! What chaos does with each function. The build script generates it from `tenure-api`.

use crate::peek;

/// Indexed like [`ROWS`](crate::table::ROWS).
pub const CONDUCTS: &[Conduct] = &include!(concat!(env!("OUT_DIR"), "/conducts.rs"));

/// The names of the queries for a reference count.
pub const COUNTS: &[u32] = &include!(concat!(env!("OUT_DIR"), "/counts.rs"));

/// Numbers are places of arguments.
pub struct Conduct {
    pub act: Act,
    pub handles: &'static [Handle],
    /// The answer to a query, which follows the query's name and the room for it.
    pub answer: Option<usize>,
    /// A function, which its user data follows.
    pub callback: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Act {
    Use,
    /// It does more than chaos can follow.
    Untracked,
    Create(Class),
    Retain,
    Release,
    SetDestructor,
    SetEventCallback,
    SetUserEventStatus,
    SetArgument,
    SetPointer,
    SetExecInfo,
    /// It gives a command buffer addresses in the program's memory.
    LendAnything,
    Build,
    Link,
    AskBuild,
    AskEvent,
    AskTimes,
    Enqueue(Reach),
    /// It enqueues a command buffer, which need not name its queue.
    EnqueueUnseen {
        event: usize,
    },
    Flush,
    Finish,
    Wait,
    Allocate {
        size: usize,
        flags: Option<usize>,
    },
    Free {
        blocks: bool,
    },
}

impl Act {
    /// Whether a driver might plausibly run a callback in it: it makes progress, or learns of some.
    pub fn can_call_back(self) -> bool {
        use Act::*;
        let concerns_commands =
            matches!(self, Enqueue(_) | EnqueueUnseen { .. } | Flush | Finish | Wait);
        concerns_commands
            || matches!(self, SetEventCallback | SetUserEventStatus | AskEvent | AskTimes)
            || matches!(self, Build | Link | AskBuild | Release)
    }
}

/// The most that a command can affect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Objects,
    /// The program's memory.
    Pointers,
    /// It runs a function of the program's.
    Program,
    /// OpenGL or EGL, which wait for it unseen.
    OtherApi,
}

/// The types of object that have a reference count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Device,
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
    CommandBuffer,
}

/// An argument that names objects.
pub struct Handle {
    pub at: usize,
    /// The argument before it is the length.
    pub is_list: bool,
    pub class: Class,
    /// The code that refuses an invalid one.
    pub refusal: i32,
}

impl Conduct {
    /// Each handle among the arguments.
    pub fn named(&self, args: &[usize]) -> Vec<(&'static Handle, usize)> {
        let mut named = Vec::new();
        for handle in self.handles {
            match handle.is_list {
                true => {
                    named.extend(peek::list(args, handle.at).into_iter().map(|one| (handle, one)))
                }
                false => named.push((handle, args[handle.at])),
            }
        }
        named
    }
}
