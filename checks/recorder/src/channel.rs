//! The reader's side of the file that holds the layer and its rings.

use crate::life::Life;
use crate::os;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::SeqCst;
use tenure_layer::ring::Ring;
use tenure_layer::shared::{FILE_SIZE, Guest, LAYERS, Lobby, Mapped, ring_extent};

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
        layers.push(self.path());
        layers
    }

    /// Through this process, so that no descendant needs to inherit a descriptor.
    fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    /// False if a process was surely started without the layer in its environment.
    pub fn is_offered_to(&self, process: u32) -> bool {
        let environment = std::fs::read(format!("/proc/{process}/environ"));
        environment.map_or(true, |it| String::from_utf8_lossy(&it).contains(&self.path()))
    }

    /// Whether a process has a `/proc` of its own, or none, so that it cannot find the layer.
    pub fn is_hidden_from(&self, process: u32) -> bool {
        let root = format!("/proc/{process}/root");
        let identity = |file: std::fs::Metadata| (file.dev(), file.ino());
        match std::fs::metadata(format!("{root}{}", self.path())) {
            Ok(found) => self.file.metadata().is_ok_and(|own| identity(own) != identity(found)),
            Err(error) => {
                error.kind() == io::ErrorKind::NotFound && std::fs::metadata(root).is_ok()
            }
        }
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

    /// The process that waits in a seat, as the kernel names it.
    pub fn identify(&self, seat: usize) -> Option<Life> {
        let owner = || os::lock_owner(&self.file, ring_extent(seat).start);
        // If it still has the lock afterwards, its number has not changed hands.
        Life::of(owner()?).filter(|life| owner() == Some(life.id))
    }

    pub fn admit(&self, seat: usize) -> io::Result<Mapped<Ring>> {
        let ring = Mapped::ring(&self.file, seat)?;
        self.lobby.seats[seat].admit();
        self.lobby.admissions.ring();
        Ok(ring)
    }

    pub fn refuse(&self, seat: usize) {
        self.lobby.seats[seat].refuse();
        self.lobby.admissions.ring();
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
