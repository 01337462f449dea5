//! The reader's side of the file that holds the layer and its rings.

use crate::os;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::SeqCst;
use tenure_layer::ring::Ring;
use tenure_layer::shared::{FILE_SIZE, Guest, Lobby, Mapped, ring_extent};

/// The variable in which a loader finds its layers.
pub(crate) const LAYERS: &str = "OPENCL_LAYERS";

pub(crate) struct Channel {
    file: File,
    pub lobby: Mapped<Lobby>,
    arrivals_seen: u32,
}

impl Channel {
    pub fn new(frames: u32) -> io::Result<Channel> {
        if tenure_layer::IMAGE.is_empty() {
            return Err(io::Error::other("the layer needs glibc on x86-64 or AArch64"));
        }
        let mut file = os::memory_file(c"tenure-layer", FILE_SIZE)?;
        file.write_all(tenure_layer::IMAGE)?;
        let lobby = Mapped::lobby(&file)?;
        lobby.frames.store(frames, SeqCst);
        Ok(Channel { file, lobby, arrivals_seen: 0 })
    }

    /// The user's layers, then ours. A loader calls the last one first.
    pub fn layers(&self) -> OsString {
        let mut layers = std::env::var_os(LAYERS).unwrap_or_default();
        if !layers.is_empty() {
            layers.push(":");
        }
        // Through this process, so that no descendant needs to inherit a descriptor.
        layers.push(format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()));
        layers
    }

    pub fn has_newcomers(&self) -> bool {
        self.lobby.arrivals.load(SeqCst) != self.arrivals_seen
    }

    /// The processes that wait to be admitted, with their seats.
    pub fn newcomers(&mut self) -> Vec<(usize, Guest)> {
        if !self.has_newcomers() {
            return Vec::new();
        }
        self.arrivals_seen = self.lobby.arrivals.load(SeqCst);
        let seats = self.lobby.seats.iter().enumerate();
        seats.filter_map(|(index, seat)| Some((index, seat.newcomer()?))).collect()
    }

    pub fn admit(&self, seat: usize) -> io::Result<Mapped<Ring>> {
        let ring = Mapped::ring(&self.file, seat)?;
        self.lobby.seats[seat].admit();
        self.lobby.admissions.ring();
        Ok(ring)
    }

    /// Gives back the memory of a dead process's ring, which leaves it empty for the next.
    pub fn vacate(&self, seat: usize) -> io::Result<()> {
        os::discard(&self.file, ring_extent(seat))?;
        self.lobby.seats[seat].vacate();
        Ok(())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.lobby.is_closed.store(1, SeqCst);
    }
}
