//! What a trace does not show, and what may then no longer be concluded.
//!
//! The model hears of this in two ways only: a call has unknown arguments, or a named rule is off.

use super::names::Address;
use super::process::Process;
use crate::Unchecked;
use tenure_model::{Class, Function, Rule, Stance, Version};

/// The rules that take a trace to show every command, and every wait for one.
const NEED_EVERY_COMMAND: &[Rule] = &[
    Rule::SvmFreeAfterCommands,
    Rule::SvmFreeAfterDeletion,
    Rule::UnmapAfterMap,
    Rule::LeakedMapping,
    Rule::CountExactWhenIdle,
    Rule::BuildDespiteBusyKernels,
    Rule::HostInUse,
    Rule::HostFreeAfterCommands,
    Rule::HostNeverAwaited,
    Rule::CommandNeedsOrder,
    Rule::UnmapBeforeUse,
    Rule::MapOverlapIsRefused,
    Rule::SvmUnmapNeedsMap,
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

/// What a trace is a record of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// It gives every argument that matters, makes no call in secret, has no code of its own to
    /// crash in, says what its threads wait for, and waits for the driver before it ends.
    Scenario,
    /// It does none of those.
    Program,
}

impl Source {
    /// A handle as the trace writes it, or NULL.
    pub fn address(self, text: Option<&str>) -> Result<Option<Address>, String> {
        let Some(text) = text else { return Ok(None) };
        if self == Source::Scenario {
            return Ok(Some(Address::of_text(text)));
        }
        let word = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        word.map(Address::of_word).ok_or_else(|| {
            let shown: String = text.escape_debug().take(80).collect();
            format!("a program's handle is an address such as 0x1f0, and `{shown}` is not")
        })
    }

    /// The most calls and callbacks that may be in progress at once, on all threads together.
    pub fn max_in_progress(self) -> usize {
        match self {
            Source::Scenario => 256,
            Source::Program => 4096,
        }
    }

    pub fn why_empty_is_inconclusive(self) -> &'static str {
        match self {
            Source::Scenario => self.why_unended_is_inconclusive(),
            Source::Program => "the trace has no process in it",
        }
    }

    pub fn why_unended_is_inconclusive(self) -> &'static str {
        match self {
            Source::Scenario => {
                "the trace has no end record, so leaks and what the driver still owed are not judged"
            }
            Source::Program => {
                "a process has no end record, so its leaks and what the driver still owed are not judged"
            }
        }
    }
}

/// How much of one process's run the trace shows.
#[derive(Default)]
pub(super) struct Coverage {
    /// The classes of handle that can come from calls that are not shown.
    pub unseen: Vec<Class>,
    /// A handle that has never been seen may be valid all the same.
    pub has_gaps: bool,
    /// Commands may be enqueued, or waited for, unseen.
    pub misses_commands: bool,
    /// The judge has taken one message for another.
    pub has_misguessed: bool,
    /// The oldest and the newest version among the drivers in use, once one is known.
    versions: Option<(Version, Version)>,
}

impl Process {
    /// With several drivers, only the rules that they share apply.
    pub(super) fn note_driver(&mut self, version: Version) {
        let (oldest, newest) = self.coverage.versions.unwrap_or((version, version));
        let (oldest, newest) = (oldest.min(version), newest.max(version));
        self.coverage.versions = Some((oldest, newest));
        let semantics = self.states.semantics_mut();
        *semantics = semantics.clone().with_versions(oldest, newest);
    }

    /// The program calls this function unseen. Its name is all that there is to go by, and a name
    /// that says nothing may stand for anything.
    pub(super) fn note_extension(&mut self, name: &str) {
        if name.starts_with("clGet") || name.starts_with("clIcd") {
            return;
        }
        let row = Function::recorded(name);
        let how = if row.is_some() { "in a way that" } else { "which" };
        let why = format!("the program calls {name}, {how} is not recorded");
        if name.contains("KernelArg") {
            self.waive(&[Rule::ArgumentReleased, Rule::KernelOwnArguments], &why);
        }
        self.waive(NEED_EVERY_COMMAND, &why);
        // The API's own functions are recorded, with all that they hand out.
        if row.is_none_or(Function::is_extension) {
            let known = PRODUCTS.iter().find(|(word, _)| name.contains(word));
            for &class in known.map_or(Class::ALL, |(_, classes)| classes) {
                if !self.coverage.unseen.contains(&class) {
                    self.coverage.unseen.push(class);
                    self.ledger.unchecked.push(Unchecked::new(format!("{class} handles"), &why));
                }
            }
        }
        self.miss_commands(|| why);
    }

    /// From now on the program may enqueue commands, or wait for them, without the trace showing it.
    pub(super) fn miss_commands(&mut self, why: impl FnOnce() -> String) {
        if !std::mem::replace(&mut self.coverage.misses_commands, true) {
            let why = why();
            self.waive(NEED_EVERY_COMMAND, &why);
            self.ledger.unchecked.push(Unchecked::new("hangs and missing callbacks", why));
        }
    }

    /// Switches rules off, and names each that was in force.
    fn waive(&mut self, rules: &[Rule], why: &str) {
        let semantics = self.states.semantics_mut();
        let is_lost =
            |rule: &&Rule| rules.contains(rule) && semantics.stance(**rule) != Stance::Off;
        let lost = Rule::ALL.iter().filter(is_lost);
        self.ledger.unchecked.extend(lost.map(|rule| Unchecked::new(rule.name(), why)));
        *semantics = semantics.clone().without(rules);
    }
}
