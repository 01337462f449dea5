//! What `tenure run` adds to a call, beside the bare driver and a peer layer.
//!
//! `cargo bench --bench overhead -- [--peer LAYER] [--runs N]`. See `docs/performance.md`.

use anyhow::{Context, ensure};
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// Each loop, with enough iterations to dwarf the time that a run takes to start.
const LOOPS: [(&str, u32); 3] =
    [("retain", 10_000_000), ("buffer", 2_000_000), ("marker", 300_000)];

#[derive(Parser)]
struct Args {
    /// Another loader layer to compare with
    #[arg(long, value_name = "LAYER")]
    peer: Option<PathBuf>,

    /// How many runs each median is taken from
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,

    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

enum Setting {
    Bare,
    Tenure,
    Peer(PathBuf),
}

impl Setting {
    /// The seconds from start to exit, so that a judge that lags behind is paid for in full.
    fn time(
        &self,
        program: &Path,
        name: &str,
        threads: u32,
        iterations: u32,
    ) -> anyhow::Result<f64> {
        let mut command = Command::new(program);
        match self {
            Setting::Bare => {}
            Setting::Tenure => {
                command = Command::new(env!("CARGO_BIN_EXE_tenure"));
                command.args(["run", "--"]).arg(program);
            }
            Setting::Peer(layer) => drop(command.env("OPENCL_LAYERS", layer)),
        }
        command
            .arg(name)
            .args([threads, iterations].map(|number| number.to_string()))
            .stdin(Stdio::null());
        let start = Instant::now();
        let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{command:?} failed: {complaint}");
        Ok(start.elapsed().as_secs_f64())
    }
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut settings = vec![Setting::Bare, Setting::Tenure];
    if let Some(peer) = &args.peer {
        // A loader passes over a layer that it cannot find, without a word.
        let found = peer.canonicalize().with_context(|| format!("cannot find {}", peer.display()));
        settings.push(Setting::Peer(found?));
    }
    let program = compile()?;

    println!("Nanoseconds a call, as one thread sees them\n");
    println!(
        "loop    threads  {}",
        ["bare", "tenure", "peer"].map(|heading| format!("{heading:<17}"))[..settings.len()]
            .concat()
    );
    for threads in [1, 2] {
        for (name, iterations) in LOOPS {
            let mut samples = vec![Vec::new(); settings.len()];
            // Taking turns spreads any drift in the machine's speed evenly.
            for _ in 0..args.runs {
                for (setting, samples) in settings.iter().zip(&mut samples) {
                    let time = |iterations| setting.time(&program, name, threads, iterations);
                    samples.push((time(iterations)? - time(0)?) * 1e9 / f64::from(2 * iterations));
                }
            }
            let medians: Vec<f64> = samples.into_iter().map(median).collect();
            let cell =
                |time: &f64| format!("{:<17}", format!("{time:.0} ({:.2}x)", time / medians[0]));
            println!("{name:<8}{threads:<9}{}", medians.iter().map(cell).collect::<String>());
        }
    }
    Ok(())
}

fn compile() -> anyhow::Result<PathBuf> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/overhead.c");
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("overhead");
    let mut cc = Command::new("cc");
    cc.arg("-O2").arg(source).arg("-o").arg(&program).args(["-lOpenCL", "-pthread"]);
    ensure!(cc.status().context("cannot run cc")?.success(), "cannot compile overhead.c");
    Ok(program)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
