//! `--wrap`: the command that a driver's process runs under.

use crate::terminal::{print_error, shell_command, show_progress};
use std::sync::{Mutex, MutexGuard};
use tenure_drivers::Probed;

static TERMINAL: Mutex<()> = Mutex::new(());

/// A program and its arguments.
pub type Words = Vec<String>;

pub fn parse(command: &str) -> Result<Words, String> {
    let words = shlex::split(command).ok_or("a quote is not closed, or it ends in a backslash")?;
    let program = words.first().ok_or("it is empty")?;
    match which::which(program) {
        Ok(_) => Ok(words),
        Err(_) if program.contains('=') => Err(format!("to set a variable, write `env {program}`")),
        Err(_) => Err(format!("there is no program `{program}` to run")),
    }
}

/// The flag that gives these words again, for a shell.
pub fn flag(words: &[String]) -> Option<String> {
    // No shell reads the inner words, so most need no quotes.
    let quote = |word: &String| match shlex::split(word) {
        Some(parts) if parts == [word.as_str()] => word.clone(),
        _ => shell_command([word]),
    };
    let command = Vec::from_iter(words.iter().map(quote)).join(" ");
    (!words.is_empty()).then(|| shell_command(["--wrap", &command]))
}

/// Wrappers share the user's terminal, so their runs take turns, each under a heading.
pub fn take_turn(on: &Probed, subject: &str, seed: u64) -> Option<MutexGuard<'static, ()>> {
    let wrapper = on.wrapper.first()?;
    let turn = TERMINAL.lock().expect("no thread unwinds");
    if !crate::interrupt::is_requested() {
        show_progress("");
        print_error(&format!("--- {subject} on {}, seed {seed}, under {wrapper}", on.driver.name));
    }
    Some(turn)
}

/// Whether a line of progress would get in a wrapper's way.
pub fn has_terminal() -> bool {
    TERMINAL.try_lock().is_err()
}
