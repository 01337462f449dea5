/// A guard: unless `holds`, the step breaks `rule`. Evaluates to `holds`.
macro_rules! require {
    ($machine:ident, $rule:expr, $about:expr, $holds:expr, seen: $seen:literal, allowed: $allowed:literal $(,)?) => {{
        let holds = $holds;
        $machine.require($rule, $about, holds, || (format!($seen), format!($allowed)))
    }};
}
