//! What became of the C program that was written for a finding.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Reproducer {
    /// The Markdown file.
    pub report: String,
    /// The C file, unless none can be written.
    pub program: Option<String>,
    pub result: Verification,
    /// What it took beyond one run of the plain program.
    pub needs: Vec<Need>,
    /// In how many runs of that program the finding showed, and how many there were.
    pub failures: u32,
    pub runs: u32,
    /// Why it was not tried, or what happened in place of the finding.
    pub reason: Option<String>,
    /// The shell commands that build and run it, in its directory.
    pub commands: Vec<String>,
    /// What it printed.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verification {
    Reproduced,
    NotReproduced,
    NotTried,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    Repeats,
    Environment,
    /// The full program, which delays its calls at random.
    Delays,
}
