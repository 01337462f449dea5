//! A process that need not be this one's child.

use libc::c_int;
use rustix::process::{self, Pid, PidfdFlags, Signal};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// A reference to one process, whoever gets its number later.
pub struct PidFd(OwnedFd);

impl PidFd {
    pub fn of(process: u32) -> Option<PidFd> {
        let process = Pid::from_raw(process.try_into().ok()?)?;
        process::pidfd_open(process, PidfdFlags::empty()).ok().map(PidFd)
    }

    pub fn send(&self, signal: c_int) {
        // A process that has ended needs no signal.
        let _ = Signal::from_named_raw(signal)
            .map(|signal| process::pidfd_send_signal(&self.0, signal));
    }

    /// From Linux 6.15, it is known even after another process has reaped this one.
    #[allow(unsafe_code, reason = "rustix lacks this request")]
    pub fn status(&self) -> Option<ExitStatus> {
        let wanted = u64::from(libc::PIDFD_INFO_EXIT);
        // SAFETY: all zeros is a `pidfd_info`, which is what this request fills in.
        let (result, info) = unsafe {
            let mut info: libc::pidfd_info = zeroed();
            info.mask = wanted;
            (libc::ioctl(self.0.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info), info)
        };
        (result >= 0 && info.mask & wanted != 0).then(|| ExitStatus::from_raw(info.exit_code))
    }
}
