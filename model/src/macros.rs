/// A guard: unless `holds`, the step breaks `rule`. Evaluates to `holds`.
macro_rules! require {
    (
        $machine:ident, $rule:expr, $about:expr, $holds:expr,
        seen: $seen:literal, allowed: $allowed:literal $(, presuming: $presumption:expr)? $(,)?
    ) => {{
        let holds = $holds;
        let holds = $machine.require($rule, $about, holds, || (format!($seen), format!($allowed)));
        $(if !holds {
            $machine.presume($presumption);
        })?
        holds
    }};
}

/// A guard that holds unless a counter-example is found, whose parts the text can name.
macro_rules! forbid {
    ($machine:ident, $rule:expr, $found:pat = $search:expr => $about:expr, $($text:tt)*) => {
        match $search {
            Some($found) => require!($machine, $rule, $about, false, $($text)*),
            None => $machine.require($rule, $crate::Id::NOTHING, true, Default::default),
        }
    };
}
