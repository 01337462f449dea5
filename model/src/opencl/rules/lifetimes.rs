//! When an object may be deleted, and when it must be.
//!
//! A released object lives on while something *holds* it. Some holds the standard requires;
//! the rest it merely allows, so they put off the obligation to delete but do not forbid deletion.

use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

impl State {
    /// The rule by which `holder` keeps `held` alive, or `None` if it only may.
    pub fn hold_rule(&self, held: Id, holder: Id) -> Option<Rule> {
        use Kind::*;
        let holder_is_valid = self.is_valid(holder);
        Some(match (self.kind(held)?, self.kind(holder)?) {
            (Context, Mapping | Svm) => return None,
            (Context, Event | UserEvent) if holder_is_valid => Rule::ContextOutlivesEvents,
            (Context, Event | UserEvent) => return None,
            (Context, _) if holder_is_valid => Rule::ContextOutlivesAttached,
            (Context, _) => Rule::ContextOutlivesReleased,
            (SubDevice, Queue) if holder_is_valid => Rule::DeviceOutlivesQueues,
            (Buffer, SubBuffer) => Rule::BufferOutlivesSubBuffers,
            (Buffer | SubBuffer, Image) => Rule::BufferOutlivesImages,
            (Program, Kernel) => Rule::ProgramOutlivesKernels,
            // An event stands for its command, and holds these only until that ends.
            (Buffer | SubBuffer | Image, Event) => Rule::MemoryOutlivesCommands,
            (Sampler, Event) => Rule::SamplerOutlivesCommands,
            (Kernel, Event) => Rule::KernelOutlivesCommands,
            (Queue, Event) => Rule::QueueOutlivesCommands,
            (Event | UserEvent, Event) => Rule::EventOutlivesWaiters,
            _ => return None,
        })
    }

    /// Whether an object is released and nothing at all could be keeping it.
    pub(crate) fn is_unneeded(&self, id: Id) -> bool {
        self.object(id).is_some_and(|object| !object.is_valid())
            && self.command(id).is_none()
            && !self.has_callbacks(id)
            && self.holders(id).next().is_none()
    }

    /// Whether the event of a finished command could still be keeping the object.
    pub(crate) fn may_linger(&self, id: Id) -> bool {
        let Some(Object { ever_used: true, context: Some(context), .. }) = self.object(id) else {
            return false;
        };
        self.holders(*context).any(|other| self.kind(other) == Some(Kind::Event))
    }

    pub(crate) fn hold(&mut self, held: Id, holder: Id) {
        let Some(object) = self.object(held).filter(|object| !object.kind.is_permanent()) else {
            return;
        };
        if !object.ever_held {
            self.update(held, |object| object.ever_held = true);
        }
        self.opencl.holds.add((held, holder));
    }

    pub(crate) fn let_go(&mut self, held: Id, holder: Id) {
        self.opencl.holds.remove(&(held, holder));
        self.opencl.maybe_unneeded.push(held);
    }
}

impl Machine<'_> {
    /// The guards on deleting an object, which its first destructor callback must also pass.
    pub(crate) fn check_deletable(&mut self, id: Id) {
        let Some(object) = self.object(id) else { return };
        let (references, is_event) = (object.references, object.kind.class() == Class::Event);
        let has_work = self.command(id).is_some() || self.has_callbacks(id);

        require!(self, Rule::OutlivesReferences, id, references == 0,
            seen: "{id} was destroyed while the application held {references} reference(s) to it",
            allowed: "destruction after its last release");
        if is_event {
            require!(self, Rule::EventOutlivesItsWork, id, !has_work,
                seen: "{id} was destroyed with its command or a callback outstanding",
                allowed: "destruction after both");
        }
        let mut holds: Vec<(Rule, Id)> =
            self.holders(id).filter_map(|by| Some((self.hold_rule(id, by)?, by))).collect();
        holds.sort();
        holds.dedup_by_key(|(rule, _)| *rule);
        for (rule, holder) in holds {
            require!(self, rule, id, false,
                seen: "{id} was destroyed while {holder} still needed it",
                allowed: "destruction after {holder} is done with it");
        }
    }

    pub(crate) fn delete(&mut self, id: Id) {
        if self.object(id).is_some_and(|object| object.destructors.is_empty()) {
            self.context = self.context_of(id);
            self.check_deletable(id);
            self.remove(id);
        }
    }

    pub(crate) fn remove(&mut self, id: Id) {
        let Some(object) = self.opencl.objects.remove(&id) else { return };
        self.forget_maps(id, &object);
        self.unlist_wrapper(id, &object);
        for owner in object.owners() {
            self.let_go(owner, id);
        }
        self.opencl.gates.remove(&id);
        self.opencl.builds.remove(&id);
        self.report.deleted.push(id);
    }

    /// Deletes at once whatever is unneeded and has no destructor callback. Nothing could tell
    /// that from a later deletion, since what waits for it may itself come as late as it likes.
    pub(crate) fn forget_unneeded(&mut self) {
        while let Some(id) = self.opencl.maybe_unneeded.pop() {
            let is_unseen = |object: &&Object| {
                !object.is_valid() && object.destructors.is_empty() && !object.watched
            };
            let Some(object) = self.object(id).filter(is_unseen) else { continue };
            let is_event = object.kind.class() == Class::Event;
            if self.is_unneeded(id) && !(is_event && self.is_asked_about(id)) {
                self.remove(id);
            }
        }
    }
}
