//! The thread of each queue, which runs its commands and their callbacks.
//!
//! A worker does not hold its queue; each command does. So the last release of a queue never
//! waits, and the worker leaves once the last command has let go.

use super::context::{Context, Lists, Locked};
use super::decisions::Decisions;
use super::queue::Command;
use super::{Reference, device};
use crate::{Condvar, JoinHandle, Mutex, Primitives, RawHandle, ThreadId};
use std::sync::Arc;
use tenure_api::{Code, Stage};

pub struct Worker<P: Primitives> {
    context: Arc<Context<P>>,
    queue: RawHandle,
    thread: P::JoinHandle,
}

impl<P: Primitives, D: Decisions> Reference<P, D> {
    pub(super) fn start_worker(self: &Arc<Self>, context: &Arc<Context<P>>, queue: RawHandle) {
        let (driver, own_context) = (self.clone(), context.clone());
        let thread = P::spawn(move || {
            while let Some((lists, command)) = next_command(&own_context, queue) {
                driver.run(&own_context, lists, &command);
            }
        });
        self.workers.lock().push(Worker { context: context.clone(), queue, thread });
    }

    pub(super) fn thread_of(&self, queue: RawHandle) -> Option<ThreadId> {
        self.workers
            .lock()
            .iter()
            .rfind(|worker| worker.queue == queue)
            .map(|worker| worker.thread.id())
    }

    fn run<'c>(&self, context: &'c Context<P>, lists: Locked<'c, P>, command: &Command<P>) {
        let event = command.event.handle;
        if self.decisions.is_doomed(&lists.events, &command.wait_list) {
            self.end(context, lists, command, Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST.0);
        } else {
            let lists = self.advance(context, lists, event, Stage::Submitted);
            drop(self.advance(context, lists, event, Stage::Running));
            command.event.touch();
            let status = device::execute(&command.uses, command.aborts);
            if command.aborts {
                context.report_error();
            }
            for allocation in &command.frees {
                self.disown(allocation);
            }
            let end = || self.end(context, context.lock(), command, status);
            match &command.function {
                Some((call, handle)) => self.decisions.run_function(|| call(*handle, None), end),
                None => end(),
            }
        }

        // Only now, or a destructor could run while the command still seemed to need its object.
        let held = command.uses.iter().filter(|used| self.decisions.command_holds(used.kind));
        held.for_each(|object| self.let_go(object));
        if self.decisions.queue_holds_event() {
            self.let_go(&command.event);
        }
    }

    fn end(
        &self,
        context: &Context<P>,
        mut lists: Locked<'_, P>,
        command: &Command<P>,
        status: i32,
    ) {
        if let Some(queue) = lists.queues.get_mut(&command.event.queue) {
            queue.remove(command.place);
        }
        lists.commands_ended += 1;
        self.end_event(context, lists, command.event.handle, status);
    }

    /// Moves a command on, giving up the lock only if there are callbacks to run.
    fn advance<'c>(
        &self,
        context: &'c Context<P>,
        mut lists: Locked<'c, P>,
        event: RawHandle,
        stage: Stage,
    ) -> Locked<'c, P> {
        let due = lists.events.set(event, stage.number(), &self.decisions);
        context.progress.notify_all();
        if due.is_empty() {
            return lists;
        }
        drop(lists);
        for listener in &due {
            self.decisions.call_listener::<P>(listener, event, stage.number());
        }
        context.lock()
    }

    /// Lets the workers do all that they can, then stops them.
    pub(super) fn stop_workers(&self) {
        // One worker's callback can give work to another that was already found asleep. When
        // two rounds agree, none did.
        let mut seen = (0, 0);
        loop {
            let contexts: Vec<_> =
                self.workers.lock().iter().map(|worker| worker.context.clone()).collect();
            let now = (contexts.len(), contexts.iter().map(|context| await_idle(context)).sum());
            if std::mem::replace(&mut seen, now) == now {
                break;
            }
        }

        let workers = std::mem::take(&mut *self.workers.lock());
        for Worker { context, queue, thread } in workers {
            if let Some(queue) = context.lock().queues.get_mut(&queue) {
                queue.close();
            }
            thread.join();
        }
    }
}

/// Sleeps until a command is ready, or gives `None` when the worker is to leave.
fn next_command<P: Primitives>(
    context: &Context<P>,
    handle: RawHandle,
) -> Option<(Locked<'_, P>, Arc<Command<P>>)> {
    let mut lists = context.lock();
    loop {
        let Lists { queues, events, .. } = &mut *lists;
        let queue = queues.get_mut(&handle)?;
        if let Some(command) = queue.next_ready(events).cloned() {
            return Some((lists, command));
        }
        context.idle.notify_all();
        if queue.closed {
            queues.remove(&handle);
            return None;
        }
        queue.asleep = true;
        let has_work = queue.has_work.clone();
        lists = has_work
            .wait_while(lists, |lists| lists.queues.get(&handle).is_some_and(|queue| queue.asleep));
    }
}

/// Waits until no worker of a context is awake, and gives how many commands have ended there.
fn await_idle<P: Primitives>(context: &Context<P>) -> u64 {
    let is_busy = |lists: &mut Lists<P>| lists.queues.values().any(|queue| !queue.asleep);
    context.idle.wait_while(context.lock(), is_busy).commands_ended
}
