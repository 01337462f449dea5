//! The program and its descendants: the only processes that may be signalled.
//!
//! Who belongs is learnt from the kernel alone. A recorded process need not belong, since any
//! process can load the layer.

use crate::handle::is_dead;
use crate::os;
use libc::c_int;
use procfs::process::{Process, Stat};
use std::io;
use tenure_inspect::PidFd;

/// A process. Its number can be used again, but not with the same start time.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub id: u32,
    start_time: u64,
    pub name: String,
}

impl Member {
    fn new(stat: &Stat) -> Member {
        Member { id: stat.pid as u32, start_time: stat.starttime, name: stat.comm.clone() }
    }

    fn is(&self, stat: &Stat) -> bool {
        (self.id, self.start_time) == (stat.pid as u32, stat.starttime)
    }

    fn stat(&self) -> Option<Stat> {
        stat_of(self.id).filter(|stat| self.is(stat))
    }

    pub fn signal(&self, signal: c_int) {
        // The number is checked once the pidfd is open, so the signal cannot reach a successor.
        match (PidFd::of(self.id), self.stat()) {
            (Some(pidfd), Some(_)) => pidfd.send(signal),
            // Before Linux 5.3. A child keeps its number until this process reaps it.
            (None, Some(stat)) if is_own_child(&stat) => os::send_to_child(self.id, signal),
            _ => {}
        }
    }
}

pub(crate) struct ProcessTree {
    /// Parents come before their children.
    members: Vec<Member>,
    /// Whether every child of this process is the program or an orphan of its descendants.
    adopts_orphans: bool,
}

impl ProcessTree {
    /// Call it before the program starts.
    pub fn new() -> io::Result<ProcessTree> {
        if Process::myself().map_err(io::Error::other)?.pid as u32 != std::process::id() {
            let cause = "/proc belongs to another PID namespace (`unshare` needs --mount-proc)";
            return Err(io::Error::other(cause));
        }
        // A shell can leave children to the command that it becomes, as for `2> >(tee log)`. Their
        // orphans could not be told from the program's.
        let adopts_orphans = !os::has_children() && os::adopt_orphans();
        Ok(ProcessTree { members: Vec::new(), adopts_orphans })
    }

    pub fn set_root(&mut self, program: u32) {
        self.members.extend(stat_of(program).as_ref().map(Member::new));
    }

    pub fn adopts_orphans(&self) -> bool {
        self.adopts_orphans
    }

    /// As of the last [`ProcessTree::refresh`].
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// Drops the members that have died, and adds the new ones.
    pub fn refresh(&mut self) {
        let everyone = procfs::process::all_processes().into_iter().flatten().flatten();
        let mut others: Vec<Stat> = everyone
            .filter_map(|process| process.stat().ok())
            .filter(|stat| !is_dead(stat))
            .collect();
        let mut members = Vec::new();
        for old in &self.members {
            members
                .extend(others.extract_if(.., |stat| old.is(stat)).map(|stat| Member::new(&stat)));
        }
        let is_adopted = |stat: &mut Stat| self.adopts_orphans && is_own_child(stat);
        members.extend(others.extract_if(.., is_adopted).map(|stat| Member::new(&stat)));

        let mut next = 0;
        while let Some(parent) = members.get(next).cloned() {
            // If the parent is still there, its number cannot have changed hands during the scan.
            let is_child =
                |stat: &mut Stat| stat.ppid as u32 == parent.id && parent.stat().is_some();
            members.extend(others.extract_if(.., is_child).map(|stat| Member::new(&stat)));
            next += 1;
        }
        self.members = members;
    }

    /// Parents go first, so that none reacts to a death.
    pub fn kill(&mut self) {
        self.refresh();
        self.members.iter().for_each(|member| member.signal(libc::SIGKILL));
    }
}

fn stat_of(id: u32) -> Option<Stat> {
    Process::new(id as i32).ok()?.stat().ok()
}

fn is_own_child(process: &Stat) -> bool {
    process.ppid as u32 == std::process::id()
}
