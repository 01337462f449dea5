//! A loaded driver, and the stage that is set on it for each scenario.

use super::fabric::{self, Fabric, Guard, Obey, Plan, Pool, Rank, Settling};
use super::library::Platform;
use super::pacing::Pacing;
use super::pipe::Pipe;
use super::vendor::Vendor;
use super::{probe, reference};
use crate::Capabilities;
use crate::job::{Job, Role, Script};
use crate::offers::ranks_of;
use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};
use tenure_judge::Header;
use tenure_reference::Std;
use tenure_runner::Runner;

pub(super) struct Host {
    job: Job,
    loaded: Loaded,
    pub capabilities: Capabilities,
}

enum Loaded {
    Reference,
    Vendor(Arc<Platform>),
    Provider(fabric::Library, Guard, Pool),
}

/// Undoes what a scenario may leave behind.
pub(super) type Teardown = Box<dyn FnOnce()>;

/// One run. It is kept until the next, since the driver may still call back.
pub(super) struct Stage {
    runner: Arc<Runner<Std>>,
    pipe: Arc<Pipe>,
    header: Header,
    teardown: Teardown,
}

impl Host {
    pub fn load(job: Job) -> Result<Host, String> {
        let (loaded, capabilities) = match (&job.driver.library, &job.driver.provider) {
            (None, _) => (Loaded::Reference, reference::capabilities()),
            (Some(path), None) => {
                let (platform, capabilities) = probe::open(path, job.driver.device)?;
                overwrite_freed_memory();
                (Loaded::Vendor(platform.into()), capabilities)
            }
            (Some(path), Some(provider)) => {
                let (library, capabilities) =
                    fabric::open(path, provider, job.role == Role::Probe)?;
                let guard = Guard::new(job.prefix.clone())?;
                (Loaded::Provider(library, guard, Pool::default()), capabilities)
            }
        };
        if job.driver.fault.is_some() {
            // Where a planted fault trips an assertion, a driver in C would crash.
            std::panic::set_hook(Box::new(|_| std::process::abort()));
        }
        Ok(Host { job, loaded, capabilities })
    }

    /// Prepares the process's run with this number, whose trace goes to `out`.
    pub fn stage(&mut self, script: &Script, number: usize, out: File) -> io::Result<Stage> {
        let scenario = Arc::new(script.scenario().map_err(io::Error::other)?);
        let header = Header::new(self.capabilities.semantics(&scenario).version());
        let pipe = Arc::new(Pipe::new(out, Pacing::new(script.seed, &script.order)));
        let (runner, teardown): (_, Teardown) = match &mut self.loaded {
            Loaded::Reference => {
                reference::stage(scenario, self.job.driver.fault.as_deref(), pipe.clone())
            }
            Loaded::Vendor(platform) => {
                let mut vendor =
                    Vendor::new(platform.clone(), self.job.driver.bare, scenario.clone())?;
                if script.chaos {
                    vendor.put_under_chaos(header.version, script.seed);
                }
                // An OpenCL scenario releases what it has made, or else it has leaked.
                (Runner::new(scenario, vendor, pipe.clone()), Box::new(|| ()))
            }
            Loaded::Provider(library, guard, pool) => {
                let prefix = self.job.prefix.of_run(number);
                let plan =
                    Plan::new(&self.capabilities, &scenario, prefix).map_err(io::Error::other)?;
                let ranks: Vec<Arc<dyn Obey>> = match script.separate {
                    true => pool.ranks(ranks_of(&scenario), &self.job, &plan)?,
                    false => {
                        vec![Arc::new(Mutex::new(Rank::new(*library, guard.clone(), plan.clone())))]
                    }
                };
                let fabric = Fabric::start(scenario.clone(), script, &plan, ranks);
                let recorder = Settling::new(pipe.clone(), fabric.clone(), &scenario, script.seed);
                let runner =
                    Runner::new(scenario, fabric::Calls(fabric.clone()), Arc::new(recorder));
                (runner, Box::new(move || fabric.stop()))
            }
        };
        Ok(Stage { runner, pipe, header, teardown })
    }
}

/// So a driver's use of freed memory shows, whatever the heap is like. An export does the same.
/// It waits until the driver is loaded, which it would slow down.
fn overwrite_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a parameter, under the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_PERTURB, 0xa5)
    };
}

impl Stage {
    pub fn run(&self) {
        self.pipe.begin(&self.header);
        self.runner.run();
    }

    pub fn clear(self) {
        self.pipe.close();
        (self.teardown)();
    }
}
