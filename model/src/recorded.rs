//! What the trace of a real program leaves out, and what may then no longer be concluded.
//!
//! A scenario gives every argument that matters and makes no call in secret. A program passes
//! sizes and flags that may be wrong, and calls extensions that no recorder sees.

use crate::*;

/// The rules that take a trace to show every command, and every wait for one.
const NEED_EVERY_COMMAND: &[Rule] = &[
    Rule::SvmFreeAfterCommands,
    Rule::SvmFreeAfterDeletion,
    Rule::UnmapAfterMap,
    Rule::LeakedMapping,
    Rule::CountExactWhenIdle,
    Rule::BuildDespiteBusyKernels,
];

/// What a word in an extension function's name says that it hands out. The first match counts.
const PRODUCTS: &[(&str, &[Class])] = &[
    ("clEnqueue", &[Class::Event]),
    ("CommandBuffer", &[Class::CommandBuffer]),
    ("clCommand", &[]),
    ("Semaphore", &[]),
    ("clSet", &[]),
    ("clRetain", &[]),
    ("clRelease", &[]),
    ("Free", &[]),
    ("Alloc", &[Class::Svm]),
    ("Queue", &[Class::Queue]),
    ("Program", &[Class::Program]),
    ("Event", &[Class::Event]),
    ("Buffer", &[Class::Memory]),
    ("Image", &[Class::Memory]),
    ("Memory", &[Class::Memory]),
    ("Surface", &[Class::Memory]),
];

/// How much of a program's run its trace shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coverage {
    /// The rules that cannot be judged.
    pub waived: RuleSet,
    /// The classes of handle that can come from calls that are not shown.
    pub unseen: Vec<Class>,
    /// The latest version among the drivers in use, once one is known.
    pub newest: Option<Version>,
}

impl Semantics {
    /// Reads steps as the recording of a real program.
    ///
    /// A failure that an unrecorded argument could explain is nobody's fault. Overlapping
    /// enqueues are left unordered. A call that is misuse still takes effect if it can, so that
    /// what the program does next is judged by what it meant.
    pub fn for_program(mut self) -> Self {
        self.coverage.get_or_insert_default();
        self.with_mishaps()
    }

    /// Notes a driver that the program uses. With several, only the rules that they share apply.
    pub fn with_driver(mut self, version: Version) -> Self {
        let newest = &mut self.coverage.get_or_insert_default().newest;
        self.version = if newest.is_some() { self.version.min(version) } else { version };
        *newest = (*newest).max(Some(version));
        self
    }

    /// Notes that the program may enqueue commands, or wait for them, without the trace showing it.
    pub fn with_unseen_commands(mut self) -> Self {
        let waived = &mut self.coverage.get_or_insert_default().waived;
        NEED_EVERY_COMMAND.iter().for_each(|&rule| waived.insert(rule));
        self
    }

    /// Notes that the program calls this function unseen. Its name is all that there is to go
    /// by, and a name that says nothing may stand for anything.
    pub fn with_extension(mut self, name: &str) -> Self {
        if name.starts_with("clGet") || name.starts_with("clIcd") {
            return self;
        }
        let coverage = self.coverage.get_or_insert_default();
        if name.contains("KernelArg") {
            coverage.waived.insert(Rule::ArgumentReleased);
        }
        // The API's own functions are recorded, with all that they hand out.
        if Function::recorded(name).is_none_or(Function::is_extension) {
            let known = PRODUCTS.iter().find(|(word, _)| name.contains(word));
            coverage.unseen.extend(known.map_or(Class::ALL, |(_, classes)| classes));
            coverage.unseen.sort();
            coverage.unseen.dedup();
        }
        self.with_unseen_commands()
    }

    /// Whether a valid handle of this class may come from a call that the trace does not show.
    pub fn may_hide(&self, class: Class) -> bool {
        self.coverage.as_ref().is_some_and(|it| it.unseen.contains(&class))
    }

    /// Whether the trace shows enough to say what the driver owes, and what a wait waits for.
    pub fn sees_every_command(&self) -> bool {
        self.coverage.as_ref().is_none_or(|it| !it.waived.contains(Rule::SvmFreeAfterCommands))
    }

    /// Whether a call may have come to nothing, with this reply, for a reason that is not recorded.
    pub fn overlooks(&self, call: &Call, reply: Reply) -> bool {
        use Operation::*;
        let function = call.function;
        self.is_for_program()
            && match reply.code {
                Code::SUCCESS => function.makes_several() && reply.answer == Answer::Nothing,
                Code::BUILD_PROGRAM_FAILURE if function.operation() == Build => false,
                _ if call.flag(Param::Unseen) || function.since() > self.version() => true,
                Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST if call.blocks() => false,
                _ => match function.operation() {
                    // A device can be older than any that has a context.
                    Retain | Release => function.required() == [Param::Device],
                    SetDestructor | SetEventCallback | SetUserEventStatus | Wait => false,
                    // Even a flush fails on some drivers, once a kernel has gone out of bounds.
                    operation => operation != Create(Kind::UserEvent),
                },
            }
    }

    pub(crate) fn is_for_program(&self) -> bool {
        self.coverage.is_some()
    }
}

impl Breach {
    /// Whether it leaves its call with no object to work on.
    pub fn voids_call(&self) -> bool {
        use Rule::*;
        matches!(
            self.rule,
            UseAfterRelease
                | DoubleRelease
                | WrongType
                | NeverValid
                | DestructorHandleIsDead
                | SvmUseAfterFree
        )
    }
}
