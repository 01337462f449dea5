//! Shows that long work is getting on.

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
    let earlier_visits = monitor.visits();
    showing(|| format!("{subject}: {} states visited", monitor.visits() - earlier_visits), search)
}

/// Does `work`, and meanwhile reports on standard error what `done` says of it.
pub fn showing<T>(done: impl Fn() -> String + Send, work: impl FnOnce() -> T) -> T {
    let (start, is_watched) = (Instant::now(), std::io::stderr().is_terminal());
    let (running, ended) = channel::<()>();
    let report = move || {
        let interval = || {
            if is_watched {
                ON_A_TERMINAL
            } else {
                (start.elapsed() / 4).clamp(IN_A_LOG, 3 * IN_A_LOG)
            }
        };
        let mut has_shown = false;
        while ended.recv_timeout(interval()) == Err(RecvTimeoutError::Timeout) {
            if crate::wrap::has_terminal() {
                continue;
            }
            let line = format!("{} in {} s", done(), start.elapsed().as_secs());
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
        work()
    })
}
