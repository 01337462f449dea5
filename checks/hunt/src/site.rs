//! Where in a driver a crash or a hang is, as far as that tells causes apart.
//!
//! A site is written as the driver's innermost frame, and then what led there.

use tenure_drivers::Run;
use tenure_judge::{Finding, Frame};
use tenure_model::Rule;

const CALLED_FROM: &str = " from ";
const STACK: &str = "stack ";
/// A stripped library does not say where its functions end, so this many bytes stand for one.
const NEAR: u64 = 512;
/// The signals that an instruction itself raises.
const FAULTS: [&str; 4] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE"];

pub(crate) fn of_run(run: &Run, finding: &Finding) -> Option<String> {
    let stacks = || run.stacks.threads().into_iter().map(|group| group.frames).collect();
    of(finding.rule, &finding.seen, || run.stacks.crash_site(), stacks)
}

/// That of a finding, from the driver's frames in the thread that crashed, or from all the stacks.
pub fn of(
    rule: Rule,
    seen: &str,
    crashed: impl FnOnce() -> Vec<Frame>,
    stacks: impl FnOnce() -> Vec<Vec<Frame>>,
) -> Option<String> {
    match rule {
        Rule::CallDoesNotCrash => of_crash(seen, &crashed()),
        Rule::CallReturns => stacks().iter().find_map(|stack| of_hang(stack)),
        _ => None,
    }
}

fn of_crash(seen: &str, frames: &[Frame]) -> Option<String> {
    let mut places = Vec::from_iter(frames.iter().filter_map(place));
    places.dedup();
    let callers = places.split_off(places.len().min(2));
    let mut site = Some(places.join(CALLED_FROM)).filter(|site| !site.is_empty())?;
    // All of a driver's aborts may share their first frames, and a panic's are a dozen.
    if !callers.is_empty() && !FAULTS.iter().any(|signal| seen.contains(signal)) {
        let hash = |sum: u32, byte: u8| sum.wrapping_mul(31).wrapping_add(byte.into());
        site += &format!("{CALLED_FROM}{STACK}{:08x}", callers.concat().bytes().fold(0, hash));
    }
    Some(site)
}

/// Of a thread that is stuck in a call from a callback: where it waits, and what called back. Any
/// call that needs a lock which the driver holds meanwhile is stuck there. Other hangs have no
/// site, since a thread may wait in one place for many reasons.
fn of_hang(frames: &[Frame]) -> Option<String> {
    let callback =
        frames.iter().position(|frame| frame.module.is_some() && frame.offset.is_none())?;
    let first =
        |frames: &[Frame]| frames.iter().filter(|frame| !frame.is_runtime()).find_map(place);
    let (waiter, caller) = (first(&frames[..callback])?, first(&frames[callback..])?);
    Some(format!("{waiter}{CALLED_FROM}a callback of {caller}"))
}

fn place(frame: &Frame) -> Option<String> {
    Some(format!("{}+{:#x}", frame.module_name(), frame.offset?))
}

/// Whether two sites' innermost frames are near enough to be in one function.
pub(crate) fn end_alike(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|site| site.split(CALLED_FROM).next().unwrap_or(site));
    let distance = || {
        let ((module, own), (its_module, its)) =
            (one.rsplit_once("+0x")?, other.rsplit_once("+0x")?);
        let [own, its] = [own, its].map(|offset| u64::from_str_radix(offset, 16).ok());
        (module == its_module).then_some(own?.abs_diff(its?))
    };
    one == other || distance().is_some_and(|bytes| bytes < NEAR)
}

/// Whether its innermost frame may be no more than the driver's way of giving up.
pub(crate) fn is_abort(site: &str) -> bool {
    site.contains(STACK)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 0 stands for a callback.
    fn frames(offsets: &[u64]) -> Vec<Frame> {
        let frame = |&offset: &u64| {
            let mut frame = Frame::default();
            (frame.module, frame.offset) =
                (Some("/lib/acme.so".into()), Some(offset).filter(|&at| at > 0));
            frame
        };
        offsets.iter().map(frame).collect()
    }

    #[test]
    fn a_fault_goes_by_its_first_frames_and_an_abort_by_all() {
        let sites =
            |seen| [[1, 2, 3], [1, 2, 4]].map(|stack| of_crash(seen, &frames(&stack)).unwrap());
        assert_eq!(sites("died (SIGSEGV)"), ["acme.so+0x1 from acme.so+0x2"; 2]);
        let [one, other] = sites("died (SIGABRT)");
        assert!(one != other && end_alike(&one, &other));
        assert_eq!(of_crash("died (SIGSEGV)", &[]), None);
        assert!(end_alike("a.so+0x1000", "a.so+0x1010 from a.so+0x9000"));
        assert!(!end_alike("a.so+0x1000", "a.so+0x2000") && !end_alike("a.so+0x10", "b.so+0x10"));
    }

    #[test]
    fn only_a_hang_inside_a_callback_has_a_site() {
        assert_eq!(
            of_hang(&frames(&[1, 2, 0, 5, 6])).unwrap(),
            "acme.so+0x1 from a callback of acme.so+0x5"
        );
        assert_eq!(of_hang(&frames(&[1, 2])), None);
    }
}
