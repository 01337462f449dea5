//! What a driver's process prints, kept within a bound however much that is.

use memchr::{memmem, memrchr};
use std::io::Read;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// The most bytes of a run's output that are given out, and of one line.
const MAX_BYTES: usize = 16 << 10;
const MAX_LINE: usize = 1 << 10;
/// How much of that is the end, if the start of a report takes the rest. Otherwise it is the start.
const SMALL_PART: usize = MAX_BYTES / 4;
/// How much is held to choose from, at either end.
const HELD: usize = 128 << 10;

const GAP: &str = "[some output is left out here]";

/// What the first line of a sanitizer's report has.
const REPORT_MARK: &str = "Sanitizer: ";

/// A process that the driver has forked can keep the stream open.
const CLOSING: Duration = Duration::from_secs(1);

/// Reads a stream for as long as it is open, so that the writer never has to wait.
pub(crate) struct Capture {
    held: Arc<Mutex<Held>>,
    closed: Receiver<()>,
}

/// What has been printed, and what a tool says in it.
#[derive(Default)]
pub(crate) struct Output {
    /// It has no control characters but tabs and line feeds.
    pub text: String,
    /// The fault that a sanitizer or valgrind has reported.
    pub summary: Option<String>,
    /// The name of the signal at which a debugger has last stopped the process.
    pub signal: Option<String>,
}

#[derive(Default)]
struct Held {
    /// From the first report on, or else from the start.
    first: Vec<u8>,
    has_report: bool,
    last: Vec<u8>,
    has_gap: bool,
}

impl Capture {
    /// `echo` sees each piece as it comes.
    pub fn of(
        mut stream: impl Read + Send + 'static,
        mut echo: impl FnMut(&[u8]) + Send + 'static,
    ) -> Capture {
        let (is_open, closed) = mpsc::channel();
        let capture = Capture { held: Arc::default(), closed };
        let held = capture.held.clone();
        std::thread::spawn(move || {
            let (_is_open, mut piece) = (is_open, vec![0; 64 << 10]);
            while let Ok(length @ 1..) = stream.read(&mut piece) {
                lock(&held).add(&piece[..length]);
                echo(&piece[..length]);
            }
        });
        capture
    }

    /// Call it once the writers are dead.
    pub fn await_end(&self) {
        let _ = self.closed.recv_timeout(CLOSING);
    }

    pub fn clear(&self) {
        *lock(&self.held) = Held::default();
    }

    /// `program` is Tenure's own file, whose frames would only lengthen a report.
    pub fn output(&self, program: &str) -> Output {
        lock(&self.held).output(program)
    }
}

fn lock(held: &Mutex<Held>) -> MutexGuard<'_, Held> {
    held.lock().expect("no thread unwinds")
}

impl Held {
    fn add(&mut self, piece: &[u8]) {
        let unsearched = self.last.len().saturating_sub(REPORT_MARK.len());
        self.last.extend_from_slice(piece);
        let mark = (!self.has_report)
            .then(|| memmem::find(&self.last[unsearched..], REPORT_MARK.as_bytes()));
        if let Some(Some(at)) = mark {
            let line = memrchr(b'\n', &self.last[..unsearched + at]).map_or(0, |end| end + 1);
            let start = line.max((unsearched + at).saturating_sub(MAX_LINE / 2));
            (self.first, self.has_report) = (self.last[start..].to_vec(), true);
        } else if self.first.len() < HELD {
            self.first.extend_from_slice(piece);
        }
        if self.last.len() > 4 * HELD {
            self.last.drain(..self.last.len() - HELD);
            self.has_gap = true;
        }
    }

    fn output(&self, program: &str) -> Output {
        let mut lines = lines_of(&self.last);
        let is_report = |line: &String| line.contains(REPORT_MARK);
        // A report that `first` holds to the very end is in `last` too.
        if self.has_gap && self.first.len() >= HELD {
            lines = [lines_of(&self.first), vec![GAP.to_owned()], lines].concat();
        }
        let (summary, signal) = (summary(&lines), stopping_signal(&lines));
        let lines = abridge(lines, program);
        let text = match lines.iter().position(is_report) {
            _ if !self.has_gap && size(&lines) <= MAX_BYTES => lines,
            Some(0) => ends(&lines, MAX_BYTES - SMALL_PART),
            Some(start) => {
                [vec![GAP.to_owned()], ends(&lines[start..], MAX_BYTES - SMALL_PART)].concat()
            }
            None => ends(&lines, SMALL_PART),
        };
        Output { text: text.iter().flat_map(|line| [line, "\n"]).collect(), summary, signal }
    }
}

/// Text that does nothing to a terminal. Colours go, and what is not UTF-8 is replaced.
pub(crate) fn harmless(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    // An escape sequence that never ends takes only its own line.
    let lines = text.split_inclusive('\n').map(|line| {
        let (line, end) = line.strip_suffix('\n').map_or((line, ""), |line| (line, "\n"));
        let mut line = anstream::adapter::strip_str(line).to_string();
        line.retain(|c| !c.is_control() || c == '\t');
        line + end
    });
    lines.collect()
}

fn lines_of(bytes: &[u8]) -> Vec<String> {
    let shorten = |line: &str| match line.char_indices().find(|&(at, _)| at >= MAX_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    };
    harmless(bytes).lines().map(shorten).collect()
}

/// Drops a sanitizer's shadow bytes and Tenure's frames, and counts a line that repeats.
fn abridge(mut lines: Vec<String>, program: &str) -> Vec<String> {
    // A sanitizer's way to name the file, and valgrind's.
    let (mut is_shadow, own) = (false, [format!("({program}+0x"), format!("(in {program})")]);
    let is_own_frame = |line: &str| {
        line.trim_start().starts_with('#') && line.contains(&own[0])
            || line.contains("==    by 0x") && line.ends_with(&own[1])
    };
    lines.retain(|line| {
        is_shadow = line.starts_with("Shadow byte")
            || is_shadow && (line.starts_with("  ") || line.starts_with("=>"));
        !is_shadow && !is_own_frame(line)
    });
    let counted = lines.chunk_by(PartialEq::eq).flat_map(|same| match same.len() {
        ..3 => same.to_vec(),
        count => vec![same[0].clone(), format!("[the line above comes at least {count} times]")],
    });
    counted.collect()
}

fn size(lines: &[String]) -> usize {
    lines.iter().map(|line| line.len() + 1).sum()
}

/// The lines that fit in so many bytes at the start, and as many at the end as the bound leaves.
fn ends(lines: &[String], start: usize) -> Vec<String> {
    fn fitting<'a>(lines: impl Iterator<Item = &'a String>, room: usize) -> usize {
        let left = |room: &mut usize, line: &String| {
            room.checked_sub(line.len() + 1).map(|left| *room = left)
        };
        lines.scan(room, left).count()
    }
    let (head, rest) = lines.split_at(fitting(lines.iter(), start));
    let room = MAX_BYTES - size(head) - 2 * (GAP.len() + 1);
    let (gap, tail) = rest.split_at(rest.len() - fitting(rest.iter().rev(), room));
    [head, &Vec::from_iter(gap.first().map(|_| GAP.to_owned())), tail].concat()
}

fn summary(lines: &[String]) -> Option<String> {
    let of_sanitizer = |line: &String| {
        let (_, summary) = line.split_once("SUMMARY: ")?;
        summary.contains(REPORT_MARK).then(|| summary.trim().to_owned())
    };
    // GCC's UndefinedBehaviorSanitizer sums nothing up.
    let of_undefined = |line: &String| {
        let (place, what) = line.split_once(": runtime error: ")?;
        // The driver may have left a line unfinished.
        let place = place.rsplit(' ').next()?;
        Some(format!("UndefinedBehaviorSanitizer: {what} at {place}"))
    };
    // Each of valgrind's lines begins `==PID==`, and an error is followed by its stack.
    let of_valgrind = |pair: &[String]| {
        let [what, next] =
            [&pair[0], &pair[1]].map(|line| line.strip_prefix("==")?.split_once("== "));
        let (what, next) = (what?.1, next?.1);
        let is_error = !what.starts_with(' ') && !what.starts_with("Process terminating");
        (is_error && next.starts_with("   at 0x")).then(|| format!("valgrind: {what}"))
    };
    (lines.iter().rev().find_map(of_sanitizer))
        .or_else(|| lines.iter().rev().find_map(of_undefined))
        .or_else(|| lines.windows(2).find_map(of_valgrind))
}

/// The kernel tells only the debugger of a signal, so there is nothing to go by but its words.
fn stopping_signal(lines: &[String]) -> Option<String> {
    const NOTICES: [&str; 3] =
        [" received signal ", " terminated with signal ", "stop reason = signal "];
    let latest = lines.iter().rev().take_while(|line| *line != "Continuing.");
    let mut notices =
        latest.filter_map(|line| NOTICES.iter().find_map(|words| line.split_once(words)));
    Some(notices.next()?.1.split([',', ':', ' ']).next()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6
    #0 0x1 in release driver.c:4
    #1 0x2 in call (/bin/tenure+0x20)
SUMMARY: AddressSanitizer: heap-use-after-free driver.c:4 in release
Shadow bytes around the buggy address:
=>0x0c04: fa fa[fd]
Shadow byte legend (one shadow byte represents 8 application bytes):
  Addressable:           00
==7==ABORTING
";

    fn output(text: impl AsRef<[u8]>, piece: usize) -> Output {
        let mut held = Held::default();
        text.as_ref().chunks(piece).for_each(|piece| held.add(piece));
        assert!(held.first.len() + held.last.len() < 6 * HELD);
        held.output("/bin/tenure")
    }

    fn chatter(lines: usize) -> String {
        (0..lines).map(|number| format!("{number:99}\n")).collect()
    }

    #[test]
    fn a_report_outlasts_the_chatter_on_either_side() {
        for (before, after) in [(0, 0), (300, 0), (7000, 0), (0, 300), (5200, 300), (7000, 7000)] {
            let Output { text, summary, .. } =
                output(chatter(before) + REPORT + &chatter(after), 4000);
            assert!(text.len() <= MAX_BYTES, "{before} {after}");
            assert_eq!(
                text.matches("address 0x6\n    #0 0x1 in release driver.c:4\nSUMMARY").count(),
                1
            );
            assert!(text.contains("in release\n==7==ABORTING\n"), "{text}");
            assert_eq!(text.contains(GAP), before + after > 0);
            assert_eq!(
                summary.unwrap(),
                "AddressSanitizer: heap-use-after-free driver.c:4 in release"
            );
        }
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        for flood in
            [chatter(300), chatter(7000), "x".repeat(1 << 20) + "\n", "same\n".repeat(9999)]
        {
            let text = output(format!("first\n{flood}last"), 60_000).text;
            assert!(
                text.starts_with("first\n")
                    && text.ends_with("\nlast\n")
                    && text.len() <= MAX_BYTES
            );
        }
    }

    #[test]
    fn no_byte_can_reach_a_terminal_as_a_command() {
        let text =
            output(b"\x1b[31mred\x1b[0m\r\n\x1b]0;title\n\xff\0\x07gr\xc3\xb6\xc2\x9b\t!", 1).text;
        assert_eq!(text, "red\n\n\u{fffd}grö\t!\n");
    }

    #[test]
    fn a_debuggers_last_stop_counts() {
        let stop = "Thread 2 \"a\" received signal SIGSEGV, Segmentation fault.\n";
        assert_eq!(output(stop, 9).signal.unwrap(), "SIGSEGV");
        assert_eq!(output(format!("{stop}Continuing.\nBreakpoint 1, f ()\n"), 9).signal, None);
    }
}
