//! What a row of the table holds, and the macros that turn the groups' files into the table.

use super::role::{Arg, Need};
use crate::{Kind, Param, Version};
use std::ops::RangeInclusive;

/// The family of rules that governs a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Hands out the platform or a root device.
    Discover(Kind),
    /// Makes an object, which holds its context and what it is made from.
    Create(Kind),
    Retain,
    Release,
    Query,
    SetDestructor,
    SetEventCallback,
    SetUserEventStatus,
    SetArgument,
    /// Builds or compiles a program.
    Build,
    /// Asks when a command ran, and succeeds only if the command has completed.
    Profile,
    /// Makes a command, which holds every object that the call names until it ends.
    Enqueue,
    /// Adds a command to a command buffer, which from then on holds what the call names.
    Record,
    Flush,
    Finish,
    Wait,
    SvmFree,
    /// The host reads, writes or frees memory, without the driver.
    Touch,
    /// Needs its handles to be valid, and changes nothing that is modelled.
    Use,
    /// Starts something that ends in a [`Completion`](crate::Completion).
    Post,
    /// Makes progress on the caller's thread, and may hand over completions before it returns.
    Poll,
    Cancel,
    /// Reads or changes an object at once.
    Configure,
}

/// What sets a function apart from the others of its [`Operation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It waits for work, whatever its arguments are.
    Blocks,
    /// It submits commands that have been enqueued, whatever its arguments are.
    Flushes,
    /// It returns a mapped pointer.
    Maps,
    Unmaps,
    /// With no wait list, its command waits for all the earlier ones of the queue.
    Marker,
    /// Later commands of the queue wait for its command.
    Barrier,
    /// It uses the arguments of its kernel.
    Launches,
    /// Its command frees SVM.
    Frees,
    /// It copies a kernel with its arguments.
    Clones,
    /// It links programs, and may return a handle along with an error.
    Links,
    /// It builds a program only as far as an object to link.
    Compiles,
    /// It makes any number of objects, none included.
    Several,
    /// It returns a count or an id when it succeeds.
    Counts,
    /// It posts a message.
    Sends,
    /// It posts a buffer for a message, or looks for one.
    Receives,
    Tagged,
    /// Its buffer is free at once, and it has no completion unless it fails.
    Injects,
    /// It does more than the model can follow, so a program that calls it loses some checks.
    Untracked,
}

/// What a C function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Code,
    Nothing,
    /// A handle, or an address in SVM or mapped memory.
    Pointer,
    /// The address of the function that the last argument names.
    Function,
}

/// Where a program gets a function from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// This place in an OpenCL driver's dispatch table, from this version on.
    Slot(u8, Version),
    /// It looks the function up by name. If the extension has changed its signatures, the row
    /// holds only for these revisions, as major, minor and patch.
    Extension { name: &'static str, revisions: Option<RangeInclusive<[u32; 3]>> },
    /// The library exports it, from this version on.
    Library(Version),
}

pub(super) const fn slot(index: u8, since: Version) -> Binding {
    Binding::Slot(index, since)
}

pub(super) const fn extension(name: &'static str) -> Binding {
    Binding::Extension { name, revisions: None }
}

pub(super) const fn library(since: Version) -> Binding {
    Binding::Library(since)
}

pub(super) const USM: Binding = extension("cl_intel_unified_shared_memory");

/// Revision 0.9.5 put a new argument in the middle of most functions. From 1.0, only a new major
/// revision may change them.
pub(super) const COMMAND_BUFFERS: Binding = Binding::Extension {
    name: "cl_khr_command_buffer",
    revisions: Some([0, 9, 5]..=[1, u32::MAX, 0]),
};

/// Intel's CPU runtime hands these out without listing an extension for them.
pub(super) const INTEL_RUNTIME: Binding = extension("Intel's CPU runtime");

/// Who can call a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Callers {
    /// Scenarios, and programs too.
    Scenarios,
    Programs,
}

pub(super) struct Row {
    pub name: &'static str,
    pub args: &'static [Arg],
    pub returns: Returns,
    pub operation: Operation,
    /// A bit for each [`Effect`].
    pub effects: u32,
    pub binding: Binding,
    pub group: super::Group,
    pub callers: Callers,
    pub required: Params,
    pub optional: Params,
}

/// A set of parameters in a fixed order, which can be built at compile time.
pub(super) struct Params {
    list: [Param; 12],
    length: usize,
}

impl Params {
    const NONE: Params = Params { list: [Param::Fail; 12], length: 0 };
    /// A scenario may give options by position. These come first and in this order, then any others.
    const FIRST: [Param; 7] = {
        use Param::*;
        [Devices, After, Blocking, Long, Abort, WantEvent, Notify]
    };

    pub const fn required(args: &[Arg], needs: &[Param]) -> Params {
        Params::NONE.with_args(args, Need::Required).with_all(needs)
    }

    pub const fn optional(
        args: &[Arg],
        also: &[Param],
        operation: Operation,
        effects: u32,
    ) -> Params {
        let mut all = Params::NONE.with_args(args, Need::Optional).with_all(also);
        if matches!(operation, Operation::Enqueue) {
            all = all.with(Param::Abort);
        }
        if effects & (1 << Effect::Sends as u32 | 1 << Effect::Receives as u32) != 0 {
            all = all.with(Param::Host).with(Param::HostBytes);
            if effects & 1 << Effect::Injects as u32 == 0 {
                all = all.with(Param::OpContext);
            }
        }
        let (mut sorted, mut at) = (Params::NONE, 0);
        while at < Params::FIRST.len() {
            if all.has(Params::FIRST[at]) {
                sorted = sorted.with(Params::FIRST[at]);
            }
            at += 1;
        }
        sorted.with_all(all.as_slice())
    }

    #[inline]
    pub const fn as_slice(&self) -> &[Param] {
        self.list.split_at(self.length).0
    }

    const fn has(&self, param: Param) -> bool {
        let mut at = 0;
        while at < self.length && self.list[at] as usize != param as usize {
            at += 1;
        }
        at < self.length
    }

    const fn with(mut self, param: Param) -> Params {
        if !self.has(param) {
            self.list[self.length] = param;
            self.length += 1;
        }
        self
    }

    const fn with_all(self, params: &[Param]) -> Params {
        let [first, rest @ ..] = params else { return self };
        self.with(*first).with_all(rest)
    }

    const fn with_args(self, args: &[Arg], need: Need) -> Params {
        let [first, rest @ ..] = args else { return self };
        match first.role.param() {
            Some(param) if first.need as u8 == need as u8 => self.with(param),
            _ => self,
        }
        .with_args(rest, need)
    }
}

/// Holds the rows of one group, as a macro of the group's name, until [`table!`] asks for them.
/// An enum cannot be declared in pieces.
#[rustfmt::skip]
macro_rules! group {
    ($group:ident $rows:tt) => {
        macro_rules! $group {
            ($later:tt $earlier:tt) => { table!($later $earlier $group $rows); };
        }
    };
}

/// Collects the rows of the groups in brackets, then declares `Group`, `Function` and `ROWS`.
macro_rules! table {
    ([$next:ident $($later:ident)*] $({$($earlier:tt)*} $group:ident $rows:tt)?) => {
        $next!([$($later)*] {$($($earlier)* $group $rows)?});
    };
    ([] {$($earlier:tt)*} $group:ident $rows:tt) => {
        table!(@declare $($earlier)* $group $rows);
    };
    (@returns) => { Returns::Code };
    (@returns $returns:ident) => { Returns::$returns };
    (@declare $($group:ident {$($callers:ident {$(
        $name:ident $(($($arg:expr),*))? $(-> $returns:ident)?
            as $variant:ident: $operation:ident $(($kind:ident))? $(+ $effect:ident)*, $binding:expr
            $(, needs [$($needs:ident),*])? $(, also [$($also:ident),*])?;
    )*})*})*) => {
        /// A group of related functions, whose rows share a file.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Group { $($group,)* }

        /// A function of one of the APIs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Function { $($($(#[doc = concat!("`", stringify!($name), "`")] $variant,)*)*)* }

        impl Function {
            /// Every row of the table. `function as usize` is its index here.
            pub const TABLE: &[Function] = &[$($($(Function::$variant,)*)*)*];

            /// The function of this name, even if only a program can call it.
            pub fn recorded(name: &str) -> Option<Function> {
                match name {
                    $($($(stringify!($name) => Some(Function::$variant),)*)*)*
                    _ => None,
                }
            }
        }

        pub(super) static ROWS: [Row; Function::TABLE.len()] = [$($($({
            const ARGS: &[Arg] = &[$($($arg.arg()),*)?];
            let operation = Operation::$operation $((Kind::$kind))?;
            let effects = 0 $(| 1 << Effect::$effect as u32)*;
            Row {
                name: stringify!($name),
                args: ARGS,
                returns: table!(@returns $($returns)?),
                operation,
                effects,
                binding: $binding,
                group: Group::$group,
                callers: Callers::$callers,
                required: Params::required(ARGS, &[$($(Param::$needs),*)?]),
                optional: Params::optional(ARGS, &[$($(Param::$also),*)?], operation, effects),
            }
        },)*)*)*];
    };
}
