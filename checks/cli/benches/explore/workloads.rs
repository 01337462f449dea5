//! Scenarios of the sort that people write, and calls that have nothing to do with them.

use std::path::Path;
use tenure_model::Api;

/// The name and the text of each.
pub fn all() -> std::io::Result<Vec<(String, String)>> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/explore/scenarios");
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, std::fs::read_to_string(path)?))
    };
    let mut all = std::fs::read_dir(directory)?.map(read).collect::<std::io::Result<Vec<_>>>()?;
    all.sort();
    Ok(all)
}

/// The scenario with something unrelated added in several ways: to the end of `main`, or in a thread.
pub fn with_unrelated_calls(text: &str, api: Api) -> impl Iterator<Item = String> {
    let additions: &[&str] = match api {
        Api::OpenCl => &[
            "unrelated = clCreateContext(); clReleaseContext(unrelated)",
            "clGetPlatformIDs()",
            "clFlush(NULL)",
        ],
        _ => &["unrelated = fi_endpoint(); fi_close(unrelated)", "unrelated = fi_fabric()"],
    };
    additions.iter().flat_map(move |calls| {
        [format!("{text}\n{calls}\n"), format!("{text}\nthread aside {{ {calls} }}\n")]
    })
}
