//! The promises of `amd-queue-thread`. The standard itself names no thread.

use crate::core::machine::Machine;
use crate::*;

impl Machine<'_> {
    pub(crate) fn check_submission(&mut self, id: Id) {
        let waits = |&(other, rule): &(Id, Rule)| {
            rule == Rule::CommandWaitsForList && !self.has_ended(other)
        };
        let awaited = self.prerequisites(id).find(waits).map(|(other, _)| other);
        let other = awaited.unwrap_or(id);
        require!(self, Rule::SubmittedAfterWaitList, id, awaited.is_none(),
            seen: "{id} was submitted before {other} had ended", allowed: "{other} first");
    }

    /// A command's callback runs on its queue's thread, or inside a registration that came late.
    pub(crate) fn check_affinity(&mut self, thread: Thread, callback: Id, event: Id) {
        let Some(queue) = self.parent(event) else { return };
        let inline = self.current_call(thread).is_some_and(|host| host.call.id == callback);
        if self.semantics.binds(Rule::QueueThread) && !inline {
            require!(self, Rule::QueueThread, callback, self.bind_queue_thread(queue, thread),
                seen: "{callback} ran on a thread other than that of {queue}",
                allowed: "the queue's own thread, or inside its own registration");
        }
    }

    /// Without the profile this query is an extension, which a driver may lack.
    pub(crate) fn check_queue_thread(&mut self, call: &Call, queue: Id, reply: Reply) {
        if !self.semantics.binds(Rule::QueueThread) {
            if reply.code != Code::INVALID_VALUE {
                self.check_success(call, reply.code);
            }
            return;
        }
        let named = match reply {
            Reply { code: Code::SUCCESS, answer: Answer::Thread(thread) } => {
                self.bind_queue_thread(queue, thread)
            }
            _ => false,
        };
        require!(self, Rule::QueueThread, queue, named,
            seen: "CL_QUEUE_THREAD_HANDLE_AMD did not name the thread of {queue}",
            allowed: "the driver's thread that runs this queue's callbacks");
    }

    /// Whether `thread` can be the queue's own. The first that can is taken to be it.
    fn bind_queue_thread(&mut self, queue: Id, thread: Thread) -> bool {
        let of_application = self.is_in_own_call(thread);
        let taken = !matches!(thread, Thread::Numbered(_)) && thread != Thread::OfQueue(queue);
        let fits = !of_application
            && !taken
            && self.opencl.queue_threads.get(&queue).is_none_or(|&bound| bound == thread);
        if fits {
            self.opencl.queue_threads.insert(queue, thread);
        }
        fits
    }
}
