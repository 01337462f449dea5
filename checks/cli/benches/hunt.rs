//! What a warm process gains for `tenure hunt`, and how many planted faults it finds.
//!
//! `cargo bench --bench hunt -- speed|planted`. See `docs/hunt.md`.

use anyhow::Context;
use clap::{Parser, Subcommand};
use serde_json::Value;
use std::process::Command;
use tenure_model::Api;
use tenure_reference::faults::{FabricFault, Fault, GniFault};

#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    measure: Option<Measure>,

    #[arg(long, global = true, default_value_t = 0)]
    seed: u64,

    /// The longest that each hunt takes
    #[arg(long, global = true, default_value_t = 60)]
    seconds: u32,

    /// Passed by cargo
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Measure {
    /// Scenarios per second, in a warm process and in one process each (the default)
    Speed {
        #[arg(default_value = "pocl")]
        driver: String,
    },
    /// Hunts on the built-in driver with each planted fault, or with those named, until one is found
    Planted { names: Vec<String> },
}

impl Args {
    fn hunt(&self, arguments: &[&str]) -> anyhow::Result<Value> {
        let directory = tempfile::tempdir()?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_tenure"));
        command.args(["hunt", "--json", "results.json"]).args(arguments).current_dir(&directory);
        command.args(["--seed", &self.seed.to_string(), "--seconds", &self.seconds.to_string()]);
        let output = command.output()?;
        let results = std::fs::read(directory.path().join("results.json"))?;
        serde_json::from_slice(&results)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
    }

    fn speed(&self, driver: &str) -> anyhow::Result<()> {
        let rate = |label: &str, flags: &[&str]| -> anyhow::Result<f64> {
            let results = self.hunt(&[&["--driver", driver], flags].concat())?;
            let number = |field: &str| results[field].as_f64().context("the hunt did not run");
            let rate = number("scenarios")? / number("seconds")?;
            println!("{label:18} {rate:7.1} scenarios per second");
            Ok(rate)
        };
        let ratio = rate("warm process", &[])? / rate("one process each", &["--fresh"])?;
        println!("{:18} {ratio:7.1}", "ratio");
        Ok(())
    }

    fn planted(&self, wanted: &[String]) -> anyhow::Result<()> {
        fn names(faults: &[impl std::fmt::Debug]) -> Vec<String> {
            faults.iter().map(|fault| format!("{fault:?}")).collect()
        }
        let tables = [
            (Api::OpenCl, names(Fault::ALL)),
            (Api::Fabric, names(FabricFault::ALL)),
            (Api::Gni, names(GniFault::ALL)),
        ];
        for (api, mut faults) in tables {
            faults.retain(|name| wanted.is_empty() || wanted.contains(name));
            let mut found = 0;
            for name in &faults {
                let driver = format!("reference:{name}");
                let results = self.hunt(&[
                    "--driver",
                    &driver,
                    "--api",
                    api.name(),
                    "--strict",
                    "--faults",
                    "1",
                ])?;
                let first = &results["results"][0];
                let Some(rule) = first["findings"][0]["rule"].as_str() else {
                    println!("{name:28} not found in {} scenarios", results["scenarios"]);
                    continue;
                };
                found += 1;
                let claim = first["claims"][0]["claim"].as_str().unwrap_or("(no claim)");
                println!(
                    "{name:28} {rule} in scenario {}, {} calls: {claim}",
                    first["found_in"], first["calls"]
                );
            }
            println!("{}: {found} of {} found\n", api.title(), faults.len());
        }
        Ok(())
    }
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    match &args.measure {
        Some(Measure::Planted { names }) => args.planted(names),
        Some(Measure::Speed { driver }) => args.speed(driver),
        None => args.speed("pocl"),
    }
}
