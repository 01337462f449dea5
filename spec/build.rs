//! `include_dir!` does not notice a new file, so tell Cargo to watch the directories.

fn main() {
    println!("cargo::rerun-if-changed=rules");
    println!("cargo::rerun-if-changed=questions");
    println!("cargo::rerun-if-changed=scenarios");
}
