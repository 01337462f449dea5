//! Generates the layer's table, then compiles this crate once more, as the shared library that it
//! carries as bytes. `cargo install` installs only programs, so the layer has to travel inside one.

mod acts;
mod generate;
mod parts;

use std::env::{var, var_os};
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(shared_library)");
    let cargo = |name| var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let out = PathBuf::from(cargo("OUT_DIR"));
    let write =
        |name, text: &str| std::fs::write(out.join(name), text).expect("OUT_DIR is writable");
    write("rows.rs", &generate::rows());
    write("conducts.rs", &generate::conducts());
    write("counts.rs", &acts::counts());
    write("wrappers.rs", &generate::wrappers());

    let is_supported = cargo("CARGO_CFG_TARGET_ENV") == "gnu"
        && matches!(&*cargo("CARGO_CFG_TARGET_ARCH"), "x86_64" | "aarch64");
    if !is_supported {
        return write("layer.so", "");
    }

    let mut rustc = Command::new(cargo("RUSTC"));
    rustc.args(["src/lib.rs", "--crate-name=tenure_layer", "--crate-type=cdylib"]);
    rustc.args(["--edition=2024", "--cfg=shared_library", "--cap-lints=allow"]);
    rustc.args(["-Copt-level=3", "-Ccodegen-units=1", "-Cstrip=symbols"]);
    // The wrappers find their caller through the frame pointer.
    rustc.arg("-Cforce-frame-pointers=yes");
    // A loader may unload its layers while a driver still holds their trampolines.
    rustc.arg("-Clink-arg=-Wl,-z,nodelete");
    if let Some(linker) = var_os("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={}", linker.display()));
    }
    rustc.arg("--target").arg(cargo("TARGET")).arg("-o").arg(out.join("layer.so"));
    let status = rustc.status();
    assert!(status.is_ok_and(|status| status.success()), "the layer does not compile");
}
