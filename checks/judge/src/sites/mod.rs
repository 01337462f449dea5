//! Which frame of a stack is the user's own code, and how much of the stack is shown.

mod frame;
mod origin;

pub use frame::Frame;

use origin::{Origin, is_header};
use wildmatch::WildMatch;

/// Which frame is the call's site: the innermost of those that are most likely the user's.
pub fn site_depth(frames: &[Frame]) -> usize {
    // What calls Rust's runtime is the compiler's `main`, which has no file to show whose it is.
    let is_above_start = |frame: &&Frame| {
        !frame.function.as_ref().is_some_and(|name| name.starts_with("std::rt::lang_start"))
    };
    let origins = frames.iter().take_while(is_above_start).map(Origin::of);
    match origins.enumerate().min_by_key(|&(_, origin)| origin) {
        Some((depth, origin)) if origin != Origin::Binding => depth,
        _ => past_headers(frames).unwrap_or(frames.len().saturating_sub(1)),
    }
}

/// The first native frame that is not a wrapper from a header file.
fn past_headers(frames: &[Frame]) -> Option<usize> {
    frames.iter().position(|frame| !frame.is_script() && !is_header(frame))
}

/// How many frames it takes to show the site. They always reach past the headers, since a
/// suppression may name the frame there.
fn extent(frames: &[Frame]) -> usize {
    // Without a line, a wrapper cannot be told from a site, so its caller is shown too.
    let through = |depth: usize| {
        let mut native = (depth + 1..frames.len()).filter(|&outer| !frames[outer].is_script());
        let has_line = frames.get(depth).is_none_or(|frame| frame.line.is_some());
        native.next().filter(|_| !has_line).unwrap_or(depth) + 1
    };
    through(site_depth(frames)).max(past_headers(frames).map_or(0, through)).min(frames.len())
}

/// What a reader needs of a stack that ends at its site: not the insides of a binding. A stack
/// that goes further was asked for, and stays whole.
pub fn outline(frames: &[Frame]) -> &[Frame] {
    if frames.is_empty() || extent(frames) < frames.len() {
        return frames;
    }
    let site = site_depth(frames);
    let first = frames[..site].iter().position(|frame| Origin::of(frame) <= Origin::Header);
    let end = if frames[site].line.is_some() { site + 1 } else { frames.len().min(site + 2) };
    &frames[first.unwrap_or(site)..end]
}

/// The innermost frame that does more than pass a call on. One site may reach many of them.
pub(crate) fn maker(frames: &[Frame]) -> Option<&Frame> {
    frames.iter().find(|frame| Origin::of(frame) <= Origin::Dependency)
}

/// Whether the site stands for any line of a script. An interpreter makes all its foreign calls
/// through libffi, and only Python's lines are known.
pub(crate) fn is_shared(frames: &[Frame]) -> bool {
    let up_to_site = frames.get(..=site_depth(frames)).unwrap_or_default();
    up_to_site.iter().any(Frame::is_ffi) && !up_to_site.iter().any(Frame::is_script)
}

/// What the user has asked of stacks.
#[derive(Default)]
pub(crate) struct View {
    libraries: Vec<WildMatch>,
    pub ends_at_site: bool,
}

impl View {
    /// A pattern also stands for everything in a directory of that name.
    pub fn add_libraries(&mut self, patterns: &[String]) {
        for pattern in patterns {
            let inside = format!("{}/*", pattern.trim_end_matches('/'));
            self.libraries.extend([pattern, &inside].map(|pattern| WildMatch::new(pattern)));
        }
    }

    /// A stack as a finding has it.
    pub fn show(&self, frames: &[Frame]) -> Vec<Frame> {
        let mut frames = frames.to_vec();
        for frame in frames.iter_mut().filter(|_| !self.libraries.is_empty()) {
            let is_named = |name: &String| self.libraries.iter().any(|named| named.matches(name));
            frame.is_library = frame.names().iter().any(is_named);
        }
        if self.ends_at_site {
            frames.truncate(extent(&frames));
        }
        frames
    }
}
