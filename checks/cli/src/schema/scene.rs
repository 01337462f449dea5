//! The further fields of a finding that comes from a run on a driver.

use super::program::Stack;
use serde::{Serialize, Serializer};
use tenure_drivers::{Activity, Evidence};

/// The driver's process, as the run that had the finding left it.
#[derive(Clone, Debug, Serialize)]
pub struct Scene {
    /// The result has it in the JSON.
    #[serde(skip)]
    pub output: String,
    pub threads: Vec<Threads>,
    /// The driver's own frames in the thread that crashed. The first few tell causes apart.
    pub crash_site: Stack,
}

/// The threads that have one stack.
#[derive(Clone, Debug, Serialize)]
pub struct Threads {
    #[serde(serialize_with = "by_name")]
    pub activity: Activity,
    pub count: usize,
    pub stack: Stack,
}

impl From<Evidence> for Scene {
    fn from(Evidence { output, stacks, .. }: Evidence) -> Scene {
        let threads = stacks.threads().into_iter().map(|threads| Threads {
            activity: threads.activity,
            count: threads.count,
            stack: Stack(threads.frames),
        });
        Scene { output, threads: threads.collect(), crash_site: Stack(stacks.crash_site()) }
    }
}

fn by_name<S: Serializer>(activity: &Activity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(activity.name())
}
