//! Prints a fuzzer's input as a scenario: `show TARGET FILE`.

use std::error::Error;
use tenure_fuzz_targets::*;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [target, file] = &arguments[..] else { return Err("usage: show TARGET FILE".into()) };
    let bytes = std::fs::read(file)?;
    let text = match target.as_str() {
        "parser" => decode::<ParserInput>(&bytes).map(|input| format!("{input:?}")),
        "judge" => decode::<JudgeInput>(&bytes).map(|input| format!("{input:?}")),
        "model" => decode::<ModelInput>(&bytes).map(|input| format!("{input:?}")),
        "reference" => decode::<ReferenceInput>(&bytes).map(|input| format!("{input:?}")),
        "driver" => decode::<DriverInput>(&bytes).map(|input| format!("{input:?}")),
        _ => return Err("the targets are parser, judge, model, reference and driver".into()),
    };
    print!("{}", text.ok_or("the input is too short to make anything")?);
    Ok(())
}
