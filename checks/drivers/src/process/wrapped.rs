//! What there is to do with a child only if it is a wrapper.

use super::{Process, describe};
use crate::Error;
use crate::activity::{Allowance, Silence};
use crate::job::Role;
use crate::wrapper::Wrapped;
use std::thread;
use std::time::Duration;

/// For a wrapper to start a probe, and for a wrapped process to end once it has been told to.
const WRAPPER: Allowance =
    Allowance { idle: Duration::from_secs(3), busy: Duration::from_secs(30) };
const WRAPPER_POLL: Duration = Duration::from_millis(5);

impl Process {
    pub(super) fn await_first_guest(&mut self) -> Result<(), Error> {
        if self.await_wrapper() {
            return Ok(());
        }
        let has_failed = self.has_child_died();
        let (_, output) = self.end();
        let name = self.wrapped.as_ref().map_or("", Wrapped::name);
        Err(match self.status.filter(|status| has_failed && !status.success()) {
            Some(status) => {
                let first = output.text.lines().next().map(|line| format!(": {line}"));
                Error::Wrapper(format!(
                    "`{name}` ended with {} before it had started the driver's process{}",
                    describe(status),
                    first.unwrap_or_default()
                ))
            }
            None => Error::Child(format!("`{name}` did not start it")),
        })
    }

    /// Tells the guest to end. If it has not `finished`, a debugger stops it where it is.
    pub fn dismiss(&self, has_finished: bool) {
        match self.guest() {
            Some(guest) if has_finished => guest.dismiss(),
            Some(guest) => guest.send(libc::SIGTERM, false),
            None => {}
        }
    }

    /// Waits until the wrapper has ended, or has started a new guest, and says if it is the latter.
    pub(super) fn await_wrapper(&mut self) -> bool {
        let mut silence = Silence::begin();
        while let Some(wrapped) = self.wrapped.as_mut().filter(|wrapped| !wrapped.is_interrupted())
        {
            if wrapped.accept(&self.program) {
                let streams = [(); 2].map(|()| self.guest()?.socket.try_clone().ok());
                let [Some(orders), Some(answers)] = streams else { break };
                self.greet(orders, answers);
                self.order(&self.script.clone());
                return true;
            }
            if self.has_child_died() {
                break;
            }
            // Nobody is there to help a probe's wrapper on.
            if (self.job.role == Role::Probe || self.guest().is_some() && !self.has_died())
                && self.expiry(&mut silence, WRAPPER).is_some()
            {
                self.signal_group(libc::SIGKILL);
                if self.job.role == Role::Probe {
                    break;
                }
            }
            thread::sleep(WRAPPER_POLL);
        }
        false
    }

    /// Lets a wrapper have its last word. Says whether it has begun the same run again instead.
    pub fn is_run_again(&mut self) -> Result<bool, Error> {
        if !self.await_wrapper() {
            return Ok(false);
        }
        self.capture.clear();
        self.await_trace(true).map_err(Error::Child)?;
        Ok(true)
    }
}
