//! What can be said of a process while its recording goes on. None of it touches the trace.

use super::names::{Address, Entity};
use super::process::Process;
use super::{Judge, leaks};
use crate::{Finding, Frame};
use foldhash::HashMap;
use tenure_model::{Kind, Region, Rule};

/// The objects of one kind that a process holds, and has created from one stack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Held {
    pub kind: Kind,
    /// The stack's number, as [`Judge::enter`] was given it.
    pub site: u64,
    pub count: u64,
    /// The sum of the sizes that are known.
    pub bytes: u64,
}

impl Judge {
    /// How many findings a process has had so far. They are numbered from 0, and keep their numbers.
    pub fn finding_count(&self, process: u64) -> usize {
        self.processes.get(&process).map_or(0, |process| process.ledger.entries.len())
    }

    /// Whether later records may still withdraw a finding, or prove it.
    pub fn is_provisional(&self, process: u64, number: usize) -> bool {
        let Some(process) = self.processes.get(&process) else { return false };
        let is_one_buffer = |found: &Finding| found.warning && found.rule == Rule::HostOneBuffer;
        process.flushes.may_revise(number)
            || process.ledger.entries.get(number).is_some_and(|entry| is_one_buffer(&entry.finding))
    }

    /// A process's findings with these numbers as they stand, without those that have been
    /// withdrawn. `stack` looks up a site.
    pub fn interim_findings(
        &self,
        id: u64,
        numbers: &[usize],
        stack: &dyn Fn(u64) -> Vec<Frame>,
    ) -> Vec<Finding> {
        let Some(process) = self.processes.get(&id) else { return Vec::new() };
        let entries = numbers.iter().filter_map(|&number| process.ledger.entries.get(number));
        let mut entries: Vec<_> =
            entries.filter(|entry| entry.finding.count > 0).cloned().collect();
        for entry in &mut entries {
            entry.locate(Some(id), &process.noted, stack);
            if !process.has_ended {
                entry.finding.driver = process.driver_behind(entry.finding.call);
            }
        }
        leaks::confirm_repeated_leaks(&mut entries);
        entries.into_iter().map(|entry| entry.finding).collect()
    }

    /// Gives the size of the allocation or mapping that the latest call has returned.
    pub fn set_size(&mut self, address: u64, bytes: u64) {
        let Some(process) = self.processes.get_mut(&self.current) else { return };
        if let Some(id) = process.names.identify(&Address::Word(address), None) {
            process.names.update(id, |entity| entity.size = bytes);
        }
    }

    /// The objects of which a running process has a reference, in no order.
    pub fn held_objects(&self, process: u64) -> Vec<Held> {
        let own = self.processes.get(&process).map(|own| held_in(own, None));
        let jobs = self.processes.values().filter(|job| job.noted.job.is_some());
        own.into_iter().chain(jobs.map(|job| held_in(job, Some(process)))).flatten().collect()
    }
}

/// Of a job's objects, only those of one `member`.
fn held_in(process: &Process, member: Option<u64>) -> Vec<Held> {
    let (state, mut groups) = (process.state(), HashMap::default());
    for (id, entity @ Entity { site, .. }) in
        process.names.all().filter(|(_, own)| own.process == member)
    {
        let Some(kind) = entity.kind().filter(|kind| !kind.is_permanent()) else { continue };
        // A queued free gives up its allocation before it runs.
        let fabric = &state.fabric;
        let is_open = fabric.fids.contains(&id)
            || fabric
                .poster(id)
                .is_some_and(|(endpoint, _)| !fabric.is_closed(endpoint) && !fabric.is_silent(id));
        if !(state.is_valid(id) || is_open) || kind == Kind::Svm && entity.released.is_some() {
            continue;
        }
        let region = state.memory(id).map(|memory| memory.extent.bytes);
        let size = region.filter(|region| region.width < Region::WHOLE.width);
        let empty = Held { kind, site: site.stack, count: 0, bytes: 0 };
        let held = groups.entry((kind, site.stack)).or_insert(empty);
        held.count += 1;
        held.bytes = held.bytes.saturating_add(size.map_or(entity.size, |size| size.width));
    }
    groups.into_values().collect()
}
