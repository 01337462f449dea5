//! Ctrl-C and its like, after which a command reports what it has so far.

use anyhow::Context;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::fs::File;
use std::io::{self, Read};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on these signals only set the flag that this returns.
pub fn catch() -> anyhow::Result<Arc<AtomicBool>> {
    let status = procfs::process::Process::myself().and_then(|process| process.status());
    let is_under_nohup = status.is_ok_and(|status| status.sigign & 1 << (SIGHUP - 1) != 0);
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_under_nohup).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, flag()).context("cannot catch Ctrl-C")?;
    }
    Ok(flag())
}

pub fn flag() -> Arc<AtomicBool> {
    FLAG.clone()
}

pub fn is_requested() -> bool {
    FLAG.load(Relaxed)
}

/// A file that ends at an interrupt, even if it is a pipe whose writer has stalled.
pub struct Interruptible<'a>(pub &'a File);

impl Read for Interruptible<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
        while !is_requested() {
            if poll(&mut [PollFd::new(self.0, PollFlags::IN)], Some(&PAUSE))? > 0 {
                return self.0.read(buffer);
            }
        }
        Ok(0)
    }
}
