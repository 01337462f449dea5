//! What MPI's launcher has told a process.

use crate::handle::ProcessHandle;
use std::ffi::OsStr;

const RANKS: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"];
/// How many ranks there are, and how many of them are on this host.
const SIZES: [[&str; 2]; 2] =
    [["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"], ["PMI_SIZE", "MPI_LOCALNRANKS"]];

#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    pub rank: Option<u64>,
    pub ranks: Option<u64>,
    pub spans_hosts: bool,
}

impl Placement {
    pub fn of(process: &ProcessHandle) -> Placement {
        let environment = process.directory().environ().unwrap_or_default();
        let number = |name: &str| environment.get(OsStr::new(name))?.to_str()?.parse::<u64>().ok();
        let sizes = SIZES.iter().find_map(|[all, here]| number(all).zip(number(here)));
        Placement {
            rank: RANKS.into_iter().find_map(number),
            ranks: sizes.map(|(all, _)| all),
            spans_hosts: sizes.is_some_and(|(all, here)| all > here),
        }
    }
}
