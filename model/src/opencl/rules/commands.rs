//! Commands: what each waits for, what it keeps alive, and how it moves.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

impl Guards<'_> {
    pub(crate) fn enqueue(mut self, call: &Call) -> Option<Due> {
        let arguments = self.check_operands(call);
        self.check_is_whole(call);
        self.check_sole_write_map(call);
        self.go_on()?;

        let (id, queue) = (call.id, self.queue_of(call)?);
        let mut command = self.new_command(call, queue)?;
        self.check_svm_unmap(call);
        self.check_own_arguments(call);
        if !command.claims.is_empty() {
            self.check_clashes(self.clashes(queue, &command));
            command.claims.iter().for_each(|&claim| self.check_sole_wrapper(claim));
        }
        let timing = self.timing_of_command(call)?;
        let is_unordered = self.semantics.leaves_enqueues_unordered();
        let state = self.proceed()?;

        let own_queue = Some(queue).filter(|_| call.object(Param::Queue).is_none());
        // Pointers that go to the application's own function are nothing to the driver.
        let is_used = |param| param != Param::Pointers || !call.flag(Param::Notify);
        let params = call.args().map(|(param, _)| param).filter(|&param| is_used(param));
        let operands = params.flat_map(|param| call.ids(param));
        command.uses = operands.chain(own_queue).chain(arguments).collect();
        if is_unordered {
            command.overlapped = state.calls_overlapping(call, queue);
        }
        let first_claim = command.claims.first().copied();
        state.add_command(call, queue, command, timing)?;
        state.register_function(call);
        state.note_wait_list(call);
        state.note_launch(call);
        state.map_or_unmap(call, queue, first_claim);
        if !call.blocks() {
            return Some(Due::Success);
        }
        state.flush_queue(queue, call, Rule::FlushOnBlockingCall);
        Some(Due::Waited(vec![id], Rule::BlockingEnqueueWaits))
    }

    /// The guards on what a command works on. Gives the arguments of its kernel, if it has one.
    pub(crate) fn check_operands(&mut self, call: &Call) -> Vec<Id> {
        self.check_memory_kind(call, Param::Buffer, &[Kind::Buffer, Kind::SubBuffer]);
        self.check_memory_kind(call, Param::Target, &[Kind::Buffer, Kind::SubBuffer]);
        self.check_memory_kind(call, Param::Image, &[Kind::Image]);
        match call.function {
            Function::EnqueueCopyImage => {
                self.check_memory_kind(call, Param::Memories, &[Kind::Image]);
            }
            Function::EnqueueNativeKernel => {
                self.check_memory_kind(call, Param::Memories, &[Kind::Buffer, Kind::SubBuffer]);
            }
            _ => {}
        }
        self.check_mapping(call);
        self.check_svm_pointers(call, Param::Svm);
        self.check_svm_pointers(call, Param::Pointers);
        self.check_svm_pointers(call, Param::Regions);
        self.arguments_to_launch(call)
    }

    /// A command must have something to work on, and a copy needs two ends.
    fn check_is_whole(&mut self, call: &Call) {
        use Function::*;
        let is_known = !call.has_unknown_arguments;
        let lacks = |param| call.handles(param).is_empty() && !call.flag(Param::Unseen);
        let is_empty = match call.function {
            EnqueueMarker => !call.flag(Param::WantEvent),
            EnqueueMigrateMemObjects => lacks(Param::Memories),
            EnqueueSvmMigrateMem => is_known && lacks(Param::Regions),
            EnqueueNativeKernel => is_known && !call.flag(Param::Notify),
            _ => false,
        };
        self.refuse_if(is_empty, Code::INVALID_VALUE, Rule::CommandArguments);
        let awaits_nothing = call.function == EnqueueWaitForEvents && lacks(Param::After);
        self.refuse_if(awaits_nothing, Code::INVALID_VALUE, Rule::WaitNeedsEvent);

        // That holds for a 1D image only. A scenario makes no other sort from a buffer.
        let source = call.object(Param::Image).and_then(|image| self.parent(image));
        let is_one_object = is_known && source.is_some() && source == call.object(Param::Buffer);
        self.refuse_if(is_one_object, Code::INVALID_MEM_OBJECT, Rule::CommandArguments);
    }
}

impl Machine<'_> {
    /// A command may skip stages, and may be submitted whenever the driver likes.
    pub(crate) fn advance(&mut self, id: Id, stage: Stage) {
        let Some(command) = self.command(id).cloned() else { return };
        let Some(from) = self.event(id).map(|event| event.stage).filter(|&from| from < stage)
        else {
            return;
        };
        self.context = self.context_of(id);

        self.check_submission(id);
        if stage >= Stage::Running {
            for &(other, rule) in &command.prerequisites {
                require!(self, rule, id, self.is_met(other, rule),
                    seen: "{id} ran before {other} had completed", allowed: "{other} first");
            }
            if from < Stage::Running {
                for &allocation in &command.frees {
                    self.guards().check_svm_is_unused(allocation, id, false);
                    self.disown(allocation);
                }
            }
        }

        if stage == Stage::Complete {
            self.check_function_has_returned(id);
        }

        if let Some(event) = self.event_mut(id) {
            event.stage = stage;
        }
        if stage == Stage::Complete {
            self.retire(id);
        }
    }

    /// A flushed command must end once nothing stands in its way.
    pub(crate) fn owe_progress(&self, id: Id, owed: &mut Vec<Obligation>) {
        let Some(Command { flushed: Some(flush_rule), .. }) = self.command(id) else { return };
        if self.is_doomed(id) {
            // A driver need not notice until the command's turn comes.
            if self.prerequisites(id).all(|(other, _)| self.has_ended(other)) {
                let termination = Owed::Hidden(Step::Terminate(id));
                self.owe(owed, Rule::FailureTerminatesDependants, termination);
            }
        } else if self.obstacle(id).is_none() && self.stuck_peer(id).is_none() {
            let rule = if self.overtakes(id) { Rule::IndependentProgress } else { *flush_rule };
            if !self.awaits_only_function(id) {
                self.owe(owed, rule, Owed::Hidden(Step::Advance(id, Stage::Complete)));
            } else if !self.has_started(id) {
                self.owe(owed, rule, Owed::Hidden(Step::Advance(id, Stage::Running)));
            }
        }
    }

    /// Whether an earlier command of the same out-of-order queue may be stuck. A driver that
    /// runs such a queue in order would not start this one yet.
    fn overtakes(&self, id: Id) -> bool {
        let Some(queue) = self.parent(id) else { return false };
        let place = |command| self.command(command).map(|command| command.place);
        self.queue(queue).is_some_and(|queue| !queue.in_order)
            && !(self.opencl.gates.is_empty() && self.opencl.unflushed.is_empty())
            && self.users(queue).any(|other| place(other) < place(id))
    }
}

impl State {
    /// The command that a call would enqueue, as far as its guards need to know it.
    fn new_command(&self, call: &Call, queue: Id) -> Option<Command> {
        let prerequisites = self.prerequisites_of(call, queue)?;
        Some(Command {
            place: self.queue(queue)?.enqueued,
            overlapped: Vec::new(),
            uses: Vec::new(),
            merely_named: self.merely_named_for(call),
            frees: call.freed().collect(),
            awaits_function: call.flag(Param::Notify) && !call.function.has(Effect::Frees),
            flushed: None,
            may_fail: call.flag(Param::Abort),
            claims: self.claims_of(call),
            past: self.past_of(queue, &prerequisites),
            held_back_by: self.holdup(&prerequisites),
            prerequisites,
        })
    }

    fn add_command(
        &mut self,
        call: &Call,
        queue: Id,
        command: Command,
        timing: Timing,
    ) -> Option<()> {
        let id = call.id;
        self.put_to_use(&command.uses, id);
        self.line_up(call, queue, !command.overlapped.is_empty())?;
        if !command.frees.is_empty() {
            self.opencl.queued_frees.add(id);
        }
        self.opencl.unflushed.add((queue, id));
        self.stake(id, queue, &command);
        command.claims.iter().for_each(|&claim| self.note_usage(claim));

        let event = Detail::Event(Event::of_command(command, timing));
        let mut object = Object::new(Kind::Event, self.context_of(queue), Some(queue), event);
        // A blocking call keeps the event until it returns, to learn how the command ended.
        object.references = u32::from(call.flag(Param::WantEvent) || call.blocks());
        self.add(id, object);
        Some(())
    }

    /// Has `user` hold these objects, and marks them and what they were made from as used.
    pub(crate) fn put_to_use(&mut self, objects: &[Id], user: Id) {
        for &used in objects {
            self.hold(used, user);
            let mut next = Some(used);
            let is_unused = |object: &Object| !(object.ever_used || object.kind.is_permanent());
            while let Some(id) = next.filter(|&id| self.object(id).is_some_and(is_unused)) {
                self.update(id, |object| object.ever_used = true);
                next = self.parent(id);
            }
        }
    }

    /// An ended command lets go of everything that it used.
    pub(crate) fn retire(&mut self, id: Id) {
        let Some(command) = self.event_mut(id).and_then(|event| event.command.take()) else {
            return;
        };
        for &used in &command.uses {
            self.let_go(used, id);
            if self.opencl.gates.contains(&used) && self.users(used).next().is_none() {
                self.opencl.gates.remove(&used);
            }
        }
        if let Some(queue) = self.parent(id) {
            self.opencl.unflushed.remove(&(queue, id));
            self.unstake(id, queue, &command);
            if command.held_back_by.is_some() {
                self.free_commands_behind(id, |_, _, _| {});
            }
            if self.queue(queue).is_some_and(|line| line.fences.contains(&id))
                && let Some(queue) = self.queue_mut(queue)
            {
                queue.fences.retain(|fence| *fence != id);
            }
        }
        self.opencl.queued_frees.remove(&id);
        self.opencl.maybe_unneeded.push(id);
    }

    pub fn prerequisites(&self, id: Id) -> impl Iterator<Item = (Id, Rule)> {
        self.command(id).into_iter().flat_map(|command| command.prerequisites.iter().copied())
    }

    /// An event in a wait list must have succeeded; an earlier command need only have ended.
    pub(crate) fn is_met(&self, prerequisite: Id, rule: Rule) -> bool {
        self.has_ended(prerequisite)
            && !(rule == Rule::CommandWaitsForList && self.has_failed(prerequisite))
    }

    /// The first prerequisite that keeps a command from running.
    pub fn obstacle(&self, id: Id) -> Option<(Id, Rule)> {
        self.prerequisites(id).find(|&(other, rule)| !self.is_met(other, rule))
    }

    /// The unfinished events that these wait for, directly or not, and these themselves.
    pub fn waited_for(&self, events: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut found = std::collections::BTreeSet::new();
        let mut pending: Vec<Id> = events.into_iter().collect();
        while let Some(event) = pending.pop() {
            if !self.has_ended(event) && found.insert(event) {
                pending.extend(self.prerequisites(event).map(|(other, _)| other));
            }
        }
        found.into_iter().collect()
    }
}
