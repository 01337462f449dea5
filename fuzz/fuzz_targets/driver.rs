#![no_main]

use std::sync::LazyLock;
use tenure_fuzz_targets::{Bench, DriverInput};

static BENCH: LazyLock<Bench> = LazyLock::new(|| {
    Bench::from_environment().unwrap_or_else(|reason| {
        eprintln!("error: {reason}");
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&BENCH), |input: DriverInput| input.check(&BENCH));
