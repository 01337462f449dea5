//! Reads what an exported program has printed.

/// What made a program fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Crash,
    Hang,
    /// One of the scenario's own claims is broken.
    Claim,
}

impl Failure {
    /// The failure that a plain or a full program tells of, with the lines that do so. What goes
    /// wrong before the program has named its driver is the set-up's, and does not count.
    pub fn told_in(output: &str) -> Option<(Failure, Vec<&str>)> {
        let lines = output.lines().skip_while(|line| !line.starts_with("On "));
        let is_verdict = |line: &str| {
            line.starts_with("FAIL: ") || line.starts_with("BROKEN: ") || is_a_sanitizers(line)
        };
        let told: Vec<&str> = lines.skip_while(|line| !is_verdict(line)).collect();
        let has = |beginnings: &[&str]| {
            told.iter().any(|line| beginnings.iter().any(|words| line.starts_with(words)))
        };
        let failure = if told.is_empty() {
            return None;
        } else if has(&["FAIL: crash", "  The process crashed", "  The driver ended the process"])
            || told.iter().any(|line| is_a_sanitizers(line))
        {
            Failure::Crash
        } else if has(&["FAIL: hang", "  Nothing happened for"]) {
            Failure::Hang
        } else {
            Failure::Claim
        };
        Some((failure, told))
    }
}

/// A sanitizer ends the process before it can say anything itself.
fn is_a_sanitizers(line: &str) -> bool {
    line.contains("==ERROR: ") && line.contains("Sanitizer")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_from_its_consequences_and_from_the_set_up() {
        let told = |output| Failure::told_in(output).map(|(failure, _)| failure);
        assert_eq!(told("On x\nFAIL: expected `always a runs`, but"), Some(Failure::Claim));
        assert_eq!(told("On x\nFAIL: hang: still running"), Some(Failure::Hang));
        let crashed = "On x:\nBROKEN: always a runs\n  The process crashed: Aborted";
        assert_eq!(told(crashed), Some(Failure::Crash));
        assert_eq!(told("FAIL: crash: signal 11"), None);
        assert_eq!(told("On x\nERROR: -5 from clFlush(queue)"), None);
    }
}
