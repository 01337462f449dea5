#![no_main]

use std::sync::LazyLock;
use tenure_fuzz_targets::{DriverInput, Harness};

static HARNESS: LazyLock<Harness> = LazyLock::new(|| {
    Harness::from_environment().unwrap_or_else(|reason| {
        eprintln!("error: {reason}");
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&HARNESS), |input: DriverInput| input.check(&HARNESS));
