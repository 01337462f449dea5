//! What a timeline is made of.

use tenure_judge::History;

/// A run of one process's records.
#[derive(Debug)]
pub struct Timeline {
    pub steps: Vec<Step>,
    /// How many of the process's records come before them.
    pub skipped: usize,
    pub lanes: Vec<Lane>,
    pub commands: Vec<Command>,
    pub lives: Vec<History>,
    /// How many further commands and objects its records concern.
    pub omitted: usize,
}

/// One record, in words.
#[derive(Clone, Debug)]
pub struct Step {
    pub line: usize,
    /// The thread's name, or nothing for the end of the run.
    pub thread: Option<String>,
    pub text: String,
}

#[derive(Debug)]
pub struct Lane {
    pub thread: String,
    pub bars: Vec<Bar>,
}

/// A command, for as long as the program cannot know that it has ended.
#[derive(Clone, Debug)]
pub struct Command {
    pub name: String,
    pub call: &'static str,
    pub enqueued: usize,
    /// The record that shows it to have ended.
    pub ended: Option<usize>,
}

/// A call, a callback or a wait, from its entry to its return.
#[derive(Clone, Debug)]
pub struct Bar {
    pub activity: Activity,
    /// How many other bars of its thread it stands in.
    pub depth: usize,
    pub title: String,
    /// What it acts on.
    pub subject: String,
    /// The error that it returned.
    pub error: Option<String>,
    pub begins: usize,
    pub ends: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Call,
    Callback,
    Wait,
}
