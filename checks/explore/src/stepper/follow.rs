//! What a step of the model means for the program and for its outcome.

use super::Stepper;
use crate::world::{Progress, World};
use tenure_model::{Activity, Code, Effect, Reply, Stage, Step, Thread};
use tenure_scenario::{Host, Subject};

impl Stepper {
    /// Brings the program and the notes in line with a step, and says where the step belongs.
    pub(super) fn follow(
        &self,
        before: &World,
        step: &Step,
        after: &mut World,
    ) -> (Option<usize>, Option<u32>) {
        let site_on = |thread| match before.model.activity(thread) {
            Some(Activity::Call(call)) => self.site(call.id),
            Some(Activity::Callback(callback)) => self.site(callback),
            _ => unreachable!("only a busy thread returns"),
        };
        match *step {
            Step::Enter(_, ref call) => {
                let (index, site) = self.site(call.id);
                self.begin(after, Subject::Call(index));
                (Some(site.routine), Some(site.line))
            }
            Step::Return(thread, reply) => {
                let (index, site) = site_on(thread);
                self.watch.replied(
                    after.notes_about(&self.watch, Subject::Call(index)),
                    index,
                    reply,
                );
                after.assign(site, reply);
                after.finish_statement(site.routine);
                (Some(site.routine), Some(site.line))
            }
            Step::BeginCallback { thread, callback, handle, status } => {
                let site = self.site(callback).1;
                let routine = site.callback.expect("a registered callback has a routine");
                let notes = after.notes_about(&self.watch, Subject::Routine(routine));
                self.watch.called_back(notes, routine, host(thread), status);
                if let Some(handle) = handle {
                    self.watch.passed(notes, routine, handle);
                }
                // A link's callback can use the new program before the call has returned it.
                if site.call.function.has(Effect::Links)
                    && before.model.activation(callback).is_some()
                {
                    let is_made = before.model.is_valid(callback);
                    let code = if is_made { Code::SUCCESS } else { Code::INVALID_OPERATION };
                    after.assign(site, Reply::code(code));
                }
                after.set_progress(routine, Progress::At(0));
                (Some(routine), None)
            }
            Step::Complete { thread, operation, ref completion } => {
                let site = self.site(operation).1;
                let routine = site.callback.expect("an operation has a routine");
                let notes = after.notes_about(&self.watch, Subject::Routine(routine));
                self.watch.completed(notes, routine, host(thread), completion);
                if !completion.more {
                    after.set_progress(routine, Progress::At(0));
                }
                (Some(routine), Some(site.line))
            }
            Step::EndCallback(thread) => {
                let routine = site_on(thread).1.callback;
                self.finish_routine(after, routine.expect("a running callback has a routine"));
                (routine, None)
            }
            Step::TakeEffect(call) => {
                let site = self.site(call).1;
                for made in site.call.product().into_iter().chain([call]) {
                    if self.watch.sees(Subject::Deletion(made)) {
                        after.model.watch(made);
                    }
                }
                (None, Some(site.line))
            }
            Step::Advance(command, stage) => {
                // A command that skips ahead still starts, and only its first start is noted.
                if stage >= Stage::Running {
                    self.instant(after, Subject::Start(command));
                }
                if stage == Stage::Complete {
                    self.instant(after, Subject::End(command));
                }
                (None, Some(self.site(command).1.line))
            }
            Step::Terminate(command) => {
                self.instant(after, Subject::End(command));
                (None, Some(self.site(command).1.line))
            }
            _ => (None, step.continues().and_then(|call| Some(self.scenario.site_of(call)?.line))),
        }
    }

    pub(super) fn finish_routine(&self, world: &mut World, routine: usize) {
        world.set_progress(routine, Progress::Done);
        self.end(world, Subject::Routine(routine));
    }

    pub(super) fn instant(&self, world: &mut World, subject: Subject) {
        self.begin(world, subject);
        self.end(world, subject);
    }

    pub(super) fn begin(&self, world: &mut World, subject: Subject) {
        self.watch.began(world.notes_about(&self.watch, subject), subject);
    }

    fn end(&self, world: &mut World, subject: Subject) {
        self.watch.ended(world.notes_about(&self.watch, subject), subject);
    }
}

fn host(thread: Thread) -> Host {
    match thread {
        Thread::Numbered(routine) => Host::Thread(routine as usize),
        Thread::OfQueue(queue) => Host::Queue(queue),
        _ => Host::Driver,
    }
}
