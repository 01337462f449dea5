//! The reader's side of the file that holds the layer and its rings.

use crate::chaos::{self, Plan};
use crate::handle::ProcessHandle;
use crate::os;
use crate::providers::{self, Providers};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::SeqCst;
use tenure_layer::ring::Ring;
use tenure_layer::shared::{AttachRequest, Control, FILE_SIZE, LAYERS, Mapped, ring_extent};

/// The name under which a process has the layer mapped.
pub(crate) const LAYER_FILE: &str = "tenure-layer";

pub(crate) struct Channel {
    file: File,
    /// Chaos's place in the list of layers.
    copy: Option<File>,
    /// An error leaves libfabric unrecorded, and OpenCL as it is.
    pub providers: io::Result<Providers>,
    pub control: Mapped<Control>,
    requests_seen: u32,
}

impl Channel {
    pub fn new(frames: u32, breaks: bool, plan: Option<&Plan>) -> io::Result<Channel> {
        if tenure_layer::IMAGE.is_empty() {
            return Err(io::Error::other("the layer needs glibc on x86-64 or AArch64"));
        }
        let mut file = os::memory_file(LAYER_FILE, FILE_SIZE)?;
        file.write_all(tenure_layer::IMAGE)?;
        let control = Mapped::control(&file)?;
        control.frames.store(frames, SeqCst);
        control.breaks.store(breaks.into(), SeqCst);
        let copy = plan.map(|_| chaos::copy_of_layer()).transpose()?;
        let providers = Providers::new(&path_of(&file));
        let channel = Channel { file, copy, providers, control, requests_seen: 0 };
        if let Some((copy, plan)) = channel.copy.as_ref().zip(plan) {
            chaos::write_plan(copy, &channel.layers(), plan)?;
        }
        Ok(channel)
    }

    /// What a program needs in its environment.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        let hook =
            self.providers.iter().flat_map(|own| providers::variables(&path_of(&own.opened)));
        hook.chain([(LAYERS, self.layers())])
    }

    /// Chaos, the user's layers, and then the recorder. A loader calls the last one first.
    fn layers(&self) -> OsString {
        let users = std::env::var_os(LAYERS).filter(|layers| !layers.is_empty());
        let chaos = self.copy.as_ref().map(|copy| path_of(copy).into());
        let all = chaos.into_iter().chain(users).chain([self.path().into()]);
        Vec::from_iter(all).join(":".as_ref())
    }

    fn path(&self) -> String {
        path_of(&self.file)
    }

    /// False if a process was surely started without the layer in its environment.
    pub fn is_offered_to(&self, process: u32) -> bool {
        let environment = std::fs::read(format!("/proc/{process}/environ"));
        environment
            .map_or(true, |variables| String::from_utf8_lossy(&variables).contains(&self.path()))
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

    pub fn has_requests(&self) -> bool {
        self.control.requests.load(SeqCst) != self.requests_seen
    }

    /// The requests that wait for an answer, with their slots.
    pub fn requests(&mut self) -> Vec<(usize, AttachRequest)> {
        if !self.has_requests() {
            return Vec::new();
        }
        self.requests_seen = self.control.requests.load(SeqCst);
        let slots = self.control.slots.iter().enumerate();
        slots.filter_map(|(index, slot)| Some((index, slot.request()?))).collect()
    }

    /// The process that waits in a slot, as the kernel names it.
    pub fn identify(&self, slot: usize) -> Option<ProcessHandle> {
        let owner = || os::lock_owner(&self.file, ring_extent(slot).start);
        // If it still has the lock afterwards, its number has not changed hands.
        ProcessHandle::of(owner()?).filter(|handle| owner() == Some(handle.id))
    }

    pub fn accept(&self, slot: usize) -> io::Result<Mapped<Ring>> {
        let ring = Mapped::ring(&self.file, slot)?;
        self.control.slots[slot].accept();
        self.control.answers.wake();
        Ok(ring)
    }

    pub fn refuse(&self, slot: usize) {
        self.control.slots[slot].refuse();
        self.control.answers.wake();
    }

    /// Gives back the memory of a dead process's ring, which leaves it empty for the next.
    pub fn free(&self, slot: usize) -> io::Result<()> {
        os::discard(&self.file, ring_extent(slot))?;
        self.control.slots[slot].free();
        Ok(())
    }
}

/// Through this process, so that no descendant needs to inherit a descriptor.
fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.control.is_closed.store(1, SeqCst);
    }
}
