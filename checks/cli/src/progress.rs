//! Shows that a long search is getting on.

use crate::terminal::{note, show_progress};
use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use tenure_explore::Monitor;

/// A terminal has one line, which is rewritten. A log gets a new line, so less often.
const ON_A_TERMINAL: Duration = Duration::from_millis(500);
const IN_A_LOG: Duration = Duration::from_secs(5);

/// Runs `search`, and meanwhile reports on standard error what `monitor` says of it.
pub fn during<T>(subject: &str, monitor: &Monitor, search: impl FnOnce() -> T) -> T {
    let (start, earlier_visits) = (Instant::now(), monitor.visits());
    let is_watched = std::io::stderr().is_terminal();
    let (running, ended) = channel::<()>();
    let report = move || {
        let interval = if is_watched { ON_A_TERMINAL } else { IN_A_LOG };
        let mut has_shown = false;
        while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            let (visits, seconds) = (monitor.visits() - earlier_visits, start.elapsed().as_secs());
            let line = format!("{subject}: {visits} states visited in {seconds} s");
            if is_watched {
                show_progress(&line)
            } else {
                note(&line)
            }
            has_shown = true;
        }
        if has_shown {
            show_progress("");
        }
    };
    std::thread::scope(|scope| {
        let _running = running;
        scope.spawn(report);
        search()
    })
}
