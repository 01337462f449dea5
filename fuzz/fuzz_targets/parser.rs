#![no_main]

libfuzzer_sys::fuzz_target!(|input: tenure_fuzz_targets::ParserInput| input.check());
