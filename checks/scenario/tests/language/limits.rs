//! Scenarios up to the limits are read, and larger ones are refused quickly.

use crate::{only_mistake, parsed};
use std::time::{Duration, Instant};
use tenure_scenario::limits::*;
use tenure_scenario::parse;

fn scenario(statements: &str) -> String {
    format!("opencl 1.2\n{statements}")
}

fn nested(depth: usize, times: usize, inside: &str) -> String {
    scenario(&format!("{}{inside}{}", format!("repeat {times}{{").repeat(depth), "}".repeat(depth)))
}

/// Far slower than reading, and far faster than unrolling what should have been refused.
fn promptly<T>(work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    assert!(start.elapsed() < Duration::from_secs(20));
    result
}

#[track_caller]
fn assert_limit(limit: usize, text_of_size: impl Fn(usize) -> String) {
    promptly(|| parsed(&text_of_size(limit)));
    let mistake = promptly(|| only_mistake(&text_of_size(limit + 1)));
    assert!(mistake.message.contains(&format!("limit of {limit}")), "{mistake}");
}

#[test]
fn each_limit_is_exact() {
    assert_limit(MAX_BYTES, |n| scenario(&"#".repeat(n - scenario("").len())));
    assert_limit(MAX_THREADS, |n| nested(1, n - 1, "thread worker {}"));
    assert_limit(MAX_STATEMENTS, |n| scenario(&"clFlush(NULL)\n".repeat(n)));
    assert_limit(MAX_HANDLES, |n| scenario(&format!("clWaitForEvents([{}])", "NULL,".repeat(n))));
    assert_limit(MAX_NESTING, |n| nested(n, 1, "ctx = clCreateContext()"));
    assert_limit(MAX_NAME_LENGTH, |n| scenario(&format!("{}: clFlush(NULL)", "a".repeat(n))));
    assert_limit(MAX_FACTS, |n| scenario(&"never leak\n".repeat(n)));
}

#[test]
fn huge_repetition_is_never_unrolled() {
    let mistake = promptly(|| only_mistake(&nested(MAX_NESTING, 10_000, "clFlush(NULL)")));
    assert!(mistake.message.contains("more statements"), "{mistake}");
    assert!(promptly(|| parsed(&nested(MAX_NESTING, 10_000, ""))).sites.is_empty());
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    assert!(only_mistake(&nested(90_000, 1, "")).message.contains("nested deeper"));
}

#[test]
fn a_flood_of_mistakes_is_cut_short() {
    let names = "repeat 5000 { context = clCreateContext() }\n";
    let floods = ["?\n".repeat(400_000), format!("{names}{}", "clFlush(contxt)\n".repeat(5000))];
    for flood in floods {
        assert_eq!(promptly(|| parse(&scenario(&flood))).unwrap_err().len(), MAX_DIAGNOSTICS);
    }
}
