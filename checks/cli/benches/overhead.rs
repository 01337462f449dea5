//! What `tenure run` adds to a call, beside the bare driver and a peer layer.
//!
//! `cargo bench --bench overhead -- [calls|traffic|chaos|pingpong] [--peer LAYER] [--runs N]`. See `docs/performance.md`.

#[allow(dead_code, reason = "each benchmark reads only some of a run's figures")]
#[path = "common/measure.rs"]
mod measure;

use anyhow::{Context, ensure};
use clap::Parser;
use measure::Run;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each loop, with enough iterations to dwarf the time that a run takes to start.
const LOOPS: [(&str, u32); 3] = [("retain", 300_000), ("buffer", 200_000), ("marker", 100_000)];

/// The loops of `traffic.c`, each with its threads and their turns.
const TRAFFIC: [(&str, u32, u32); 4] = [
    ("launches", 1, 40_000),
    ("callbacks", 1, 200_000),
    ("callbacks", 64, 3_000),
    ("transfers", 1, 1_000),
];

/// A provider, the bytes of a message, and the round trips.
const PINGPONGS: [(&str, u32, u32); 4] = [
    ("tcp;ofi_rxm", 8, 30_000),
    ("tcp;ofi_rxm", 64 << 10, 10_000),
    ("tcp;ofi_rxm", 1 << 20, 1_000),
    ("shm", 8, 100_000),
];

#[derive(Parser)]
struct Args {
    /// Runs only this part
    #[arg(value_parser = ["calls", "traffic", "chaos", "pingpong"])]
    part: Option<String>,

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
    /// With this seed.
    Chaos(u8),
    Peer(PathBuf),
}

impl Setting {
    /// From start to exit, so that a judge that lags behind is paid for in full.
    fn run(&self, program: &Path, name: &str, size: u32, iterations: u32) -> anyhow::Result<Run> {
        let mut command = Command::new(program);
        match self {
            Setting::Bare => {}
            Setting::Tenure => {
                command = Command::new(env!("CARGO_BIN_EXE_tenure"));
                command.args(["run", "--"]).arg(program);
            }
            Setting::Chaos(seed) => {
                command = Command::new(env!("CARGO_BIN_EXE_tenure"));
                command.args(["run", "--chaos", "--seed", &seed.to_string(), "--"]).arg(program);
            }
            Setting::Peer(layer) => drop(command.env("OPENCL_LAYERS", layer)),
        }
        command.arg(name).args([size, iterations].map(|number| number.to_string()));
        let run = measure::run(&mut command)?;
        ensure!(run.status.success(), "{command:?} failed: {}", run.output);
        Ok(run)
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
    let wants = |part: &str| args.part.as_ref().is_none_or(|only| only == part);
    if wants("calls") {
        cheap_calls(&settings, args.runs)?;
    }
    if wants("traffic") {
        traffic(args.runs)?;
    }
    if wants("chaos") {
        chaos(args.runs)?;
    }
    if wants("pingpong") {
        pingpong(args.runs)?;
    }
    Ok(())
}

fn cheap_calls(settings: &[Setting], runs: u8) -> anyhow::Result<()> {
    let program = compile("overhead", "-lOpenCL")?;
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
            for _ in 0..runs {
                for (setting, samples) in settings.iter().zip(&mut samples) {
                    let time = |iterations| {
                        setting.run(&program, name, threads, iterations).map(|run| run.seconds)
                    };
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

fn traffic(runs: u8) -> anyhow::Result<()> {
    let program = compile("traffic", "-lOpenCL")?;
    println!("\nCPU seconds of the whole run, with the judge's\n");
    println!("loop       threads  bare   tenure  ratio");
    for (name, threads, turns) in TRAFFIC {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..runs {
            for (setting, samples) in [Setting::Bare, Setting::Tenure].iter().zip(&mut samples) {
                samples.push(setting.run(&program, name, threads, turns)?.cpu_seconds);
            }
        }
        let [bare, tenure] = samples.map(median);
        println!("{name:<11}{threads:<9}{bare:<7.2}{tenure:<8.2}{:.2}", tenure / bare);
    }
    Ok(())
}

/// Chaos mostly costs waiting, which CPU time would not show.
fn chaos(runs: u8) -> anyhow::Result<()> {
    let program = compile("traffic", "-lOpenCL")?;
    let settings = Vec::from_iter(
        [Setting::Bare, Setting::Tenure].into_iter().chain((0..4).map(Setting::Chaos)),
    );
    println!("\nSeconds from start to exit, and times that\n");
    println!("loop       threads  bare   tenure  seeds 0 to 3");
    for (name, threads, turns) in TRAFFIC {
        let mut samples = vec![Vec::new(); settings.len()];
        for _ in 0..runs {
            for (setting, samples) in settings.iter().zip(&mut samples) {
                samples.push(setting.run(&program, name, threads, turns / 4)?.seconds);
            }
        }
        let times = Vec::from_iter(samples.into_iter().map(median));
        let ratios: String =
            times[1..].iter().map(|time| format!("{:<8.1}", time / times[0])).collect();
        println!("{name:<11}{threads:<9}{:<7.2}{ratios}", times[0]);
    }
    Ok(())
}

/// Both ranks spin, so the judge has a core of its own only if there are three.
fn pingpong(runs: u8) -> anyhow::Result<()> {
    let program = compile("pingpong", "-lfabric")?;
    println!("\nMicroseconds a round trip, on libfabric\n");
    println!("provider     bytes    bare     tenure   ratio");
    for (provider, bytes, rounds) in PINGPONGS {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..runs {
            for (setting, samples) in [Setting::Bare, Setting::Tenure].iter().zip(&mut samples) {
                let time =
                    |rounds| setting.run(&program, provider, bytes, rounds).map(|run| run.seconds);
                // The first round makes the connection.
                samples.push((time(rounds + 1)? - time(1)?) * 1e6 / f64::from(rounds));
            }
        }
        let [bare, tenure] = samples.map(median);
        println!("{provider:<13}{bytes:<9}{bare:<9.1}{tenure:<9.1}{:.2}", tenure / bare);
    }
    Ok(())
}

fn compile(name: &str, library: &str) -> anyhow::Result<PathBuf> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/{name}.c"));
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut cc = Command::new("cc");
    cc.arg("-O2").arg(source).arg("-o").arg(&program).args([library, "-pthread"]);
    ensure!(cc.status().context("cannot run cc")?.success(), "cannot compile {name}.c");
    Ok(program)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
