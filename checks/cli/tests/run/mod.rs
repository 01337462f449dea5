//! Runs C programs, clinfo and clpeak under `tenure run`. `programs/README.md` describes the cases.

mod bench;
mod cases;
mod chaos;
mod extensions;
mod fabric;
mod faults;
mod hangs;
mod harmlessness;
mod interface;
mod latent;
mod live;
mod processes;
mod sites;
mod suites;
mod verdicts;

use crate::common;
use libtest_mimic::Trial;

type Test = (&'static str, fn());

/// Each function, with its name.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[crate::run::Test] = &[$((stringify!($test), $test)),*];
    };
}
pub(crate) use tests;

pub fn trials() -> Vec<Trial> {
    let mut trials = cases::trials();
    trials.extend(latent::trials());
    trials.extend(chaos::trials());
    trials.extend(fabric::trials());
    let both =
        bench::trial("pocl", "libfabric too", &[], fabric::opencl_and_libfabric_are_both_judged);
    let is_ignored = both.has_ignored_flag() || !fabric::can_run();
    trials.push(both.with_ignored_flag(is_ignored));
    let on_pocl = [
        extensions::TESTS,
        faults::TESTS,
        harmlessness::TESTS,
        live::TESTS,
        suites::TESTS,
        verdicts::TESTS,
    ];
    for (name, test) in on_pocl.concat() {
        trials.push(bench::trial("pocl", name, &[], test));
    }
    for (name, test) in [hangs::TESTS, sites::TESTS].concat() {
        trials.push(bench::trial("pocl", name, &[], test));
    }
    for (name, test) in [hangs::with_python::TESTS, sites::with_python::TESTS].concat() {
        trials.push(bench::trial("pocl", name, &["python3"], test));
    }
    for &(name, test) in processes::TESTS {
        let trial = bench::trial("pocl", name, &[], test);
        let is_ignored = trial.has_ignored_flag() || !bench::can_isolate() && !common::is_ci();
        trials.push(trial.with_ignored_flag(is_ignored));
    }
    for &(name, test) in live::in_gdb::TESTS {
        trials.push(bench::trial("pocl", name, &["gdb"], test));
    }
    trials.push(bench::trial("pocl", "pytest", &["pytest-3"], suites::pytest_names_its_tests));
    trials.push(bench::trial("pocl", "ctest", &["ctest"], suites::ctest_names_its_tests));
    let name = "an_error_callback_gets_its_arguments";
    trials.push(bench::trial(
        "oclgrind",
        name,
        &[],
        harmlessness::an_error_callback_gets_its_arguments,
    ));
    for &(name, test) in verdicts::on_rusticl::TESTS {
        trials.push(bench::trial("rusticl", name, &[], test));
    }
    for (tool, arguments) in [("clinfo", ""), ("clpeak", "--kernel-latency")] {
        let test = move || harmlessness::a_real_program_is_undisturbed(tool, arguments);
        trials.push(bench::trial("pocl", tool, &[tool], test));
    }
    for &(name, test) in interface::TESTS {
        trials.push(Trial::test(name, move || {
            test();
            Ok(())
        }));
    }
    trials
}
