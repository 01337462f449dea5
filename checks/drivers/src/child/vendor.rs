//! A vendor's library, as the target of a scenario's calls.

use super::calls::Invocation;
use super::library::Platform;
use std::io;
use std::sync::{Arc, LazyLock, OnceLock};
use tenure_layer::chaos::Plan;
use tenure_model::Version;
use tenure_reference::{RawHandle, Returned, ThreadId};
use tenure_runner::{Request, Target};
use tenure_scenario::{Operand, Scenario};
use tenure_staging::Staged;

/// Large enough for a driver to take for any of its objects.
const GARBAGE_WORDS: usize = 8192;

/// The address of a zeroed block.
static GARBAGE: LazyLock<usize> =
    LazyLock::new(|| vec![0_u64; GARBAGE_WORDS].leak().as_mut_ptr().expose_provenance());

/// A process has one device, so it is timed once.
static LONG_SPINS: OnceLock<Option<usize>> = OnceLock::new();

/// The library, and what it takes to fill in the arguments that a scenario leaves out.
pub(super) struct Vendor {
    pub platform: Arc<Platform>,
    pub bare: bool,
    pub scenario: Arc<Scenario>,
    pub staged: Staged,
    /// How often a long kernel spins.
    pub long_spins: usize,
    /// The dispatch table of chaos, if that lies on top of the driver.
    pub chaos: Vec<usize>,
}

impl Vendor {
    pub fn new(platform: Arc<Platform>, bare: bool, scenario: Arc<Scenario>) -> io::Result<Vendor> {
        let staged = Staged::new(&scenario).map_err(io::Error::other)?;
        let long_spins = if staged.has_long_launch() {
            LONG_SPINS
                .get_or_init(|| super::calibration::long_spins(&platform))
                .ok_or_else(|| io::Error::other("the driver cannot run a kernel to time it"))?
        } else {
            0
        };
        Ok(Vendor { platform, bare, staged, long_spins, scenario, chaos: Vec::new() })
    }

    pub fn put_under_chaos(&mut self, version: Version, seed: u64) {
        let Platform { dispatch, first_device, .. } = &*self.platform;
        // SAFETY: only the functions of the driver's version are read, each into its own slot.
        self.chaos = unsafe {
            let table = dispatch.copy(*first_device, |function| function.since() <= version);
            tenure_layer::chaos::wrap(&table, Plan::new(seed, Plan::FOR_SCENARIOS))
        };
    }
}

impl Target for Vendor {
    fn call(&self, Request { site, call, notify, variables, .. }: Request) -> Returned {
        let call = call.map(|_, &handle| handle as usize);
        let address = |operand| match operand {
            Operand::Null => 0,
            Operand::Garbage => *GARBAGE,
            Operand::Variable(variable) => variables(variable).map_or(*GARBAGE, |at| at as usize),
        };
        Invocation { vendor: self, site, call, notify, address: &address }.perform()
    }

    fn garbage(&self) -> RawHandle {
        *GARBAGE as RawHandle
    }

    fn current_thread(&self) -> ThreadId {
        // SAFETY: `pthread_self` has no preconditions.
        unsafe { libc::pthread_self() as ThreadId }
    }
}
