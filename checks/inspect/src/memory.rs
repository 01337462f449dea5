//! Another process's memory, and the modules that are loaded into it.
//!
//! Call frame information is read from memory too, which also serves for the layer, the vDSO and
//! files that have been deleted.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{NativeEndian, elf};
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Process};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

const PAGE: u64 = 4096;

/// An instruction within a file. Generated code has no file.
pub type Place = (Option<PathBuf>, u64);

pub struct Memory {
    file: File,
    maps: Vec<MemoryMap>,
}

pub struct Module {
    pub path: PathBuf,
    /// What was added to the addresses that its file gives.
    pub bias: u64,
    /// The address of its `.eh_frame_hdr`, and the size.
    pub frame_index: Option<(u64, u64)>,
}

impl Memory {
    /// `thread` must be alive. A main thread that has left before the others shows no memory.
    pub fn of(process: &Process, thread: i32) -> Option<Memory> {
        let thread = process.task_from_tid(thread).ok()?;
        let directory = format!("/proc/{}/task/{}", thread.pid, thread.tid);
        let process = Process::new_with_root(directory.into()).ok()?;
        Some(Memory { file: process.mem().ok()?, maps: process.maps().ok()?.0 })
    }

    pub fn fill(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.file.read_exact_at(buffer, address).is_ok()
    }

    pub fn array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(address, &mut bytes).then_some(bytes)
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        self.array(address).map(u64::from_ne_bytes)
    }

    /// Up to `length` bytes, as far as their mapping goes.
    pub fn bytes(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length.min(self.mapping(address)?.end - address) as usize];
        self.fill(address, &mut bytes).then_some(bytes)
    }

    pub fn mapping(&self, address: u64) -> Option<Range<u64>> {
        let (start, end) = self.maps[self.index(address)?].address;
        Some(start..end)
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.index(address).is_some_and(|at| self.maps[at].perms.contains(MMPermissions::EXECUTE))
    }

    fn index(&self, address: u64) -> Option<usize> {
        let index = self.maps.partition_point(|map| map.address.1 <= address);
        (self.maps.get(index)?.address.0 <= address).then_some(index)
    }

    pub fn place(&self, address: u64) -> Place {
        match self.module(address) {
            Some(module) => (Some(module.path), address.wrapping_sub(module.bias)),
            None => (None, address),
        }
    }

    pub fn module(&self, address: u64) -> Option<Module> {
        let maps = &self.maps[..=self.index(address)?];
        let name = &maps.last()?.pathname;
        let path = match name {
            MMapPath::Path(path) => path.clone(),
            MMapPath::Vdso => "[vdso]".into(),
            _ => return None,
        };
        // A small file's first page may be mapped once for each of its segments.
        let starts = maps.iter().rev().filter(|map| map.pathname == *name && map.offset == 0);
        starts.map(|map| map.address.0).find_map(|start| self.module_at(start, &path, address))
    }

    /// The module whose header is at `start`, if its code then has this address.
    fn module_at(&self, start: u64, path: &std::path::Path, address: u64) -> Option<Module> {
        let page = self.bytes(start, PAGE)?;
        let header = elf::FileHeader64::<NativeEndian>::parse(&*page).ok()?;
        let segments = header.program_headers(NativeEndian, &*page).ok()?;
        let of_kind = |kind| segments.iter().filter(move |at| at.p_type(NativeEndian) == kind);
        let first = of_kind(elf::PT_LOAD).next()?.p_vaddr(NativeEndian);
        let bias = start.wrapping_sub(first / PAGE * PAGE);
        let extent = |segment: &elf::ProgramHeader64<NativeEndian>| {
            (bias.wrapping_add(segment.p_vaddr(NativeEndian)), segment.p_memsz(NativeEndian))
        };
        let covers = |(start, size): (u64, u64)| address.wrapping_sub(start) < size;
        let is_code = |segment: &&elf::ProgramHeader64<NativeEndian>| {
            segment.p_flags(NativeEndian).contains(elf::PF_X)
        };
        let frame_index = of_kind(elf::PT_GNU_EH_FRAME).next().map(extent);
        let mut code = of_kind(elf::PT_LOAD).filter(is_code).map(extent);
        code.any(covers).then(|| Module { path: path.into(), bias, frame_index })
    }
}
