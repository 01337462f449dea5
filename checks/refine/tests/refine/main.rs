//! The reference drivers under loom and shuttle. Each scenario is a test of its own.

/// A test for each of these functions, under the name of its group.
macro_rules! trials {
    ($group:expr; $($test:expr),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(format!("{}::{}", $group, stringify!($test).replace("::<F>", "")), || {
            $test();
            Ok(())
        })),*]
    };
}

mod common;
mod engines;
mod harness;
mod planted_faults;
mod under_loom;
mod under_shuttle;

fn main() -> std::process::ExitCode {
    let groups = [
        harness::trials(),
        planted_faults::trials(),
        engines::trials(),
        under_loom::trials(),
        under_shuttle::trials(),
    ];
    let trials = groups.into_iter().flatten().collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
