//! The steps that the driver might take. The model may yet forbid any of them.

use super::Stepper;
use crate::plan::Granularity;
use crate::world::World;
use std::sync::Arc;
use tenure_model::Scope;
use tenure_model::{Activity, Code, Completion, Operation, Reply, Stage, Step, Thread};

impl Stepper {
    pub(super) fn driver_steps(&self, world: &World, scope: Scope) -> Vec<Step> {
        let mut steps = world.model.hidden_steps_in(&self.semantics, scope);
        let Granularity { opaque_commands, queried_commands, .. } = &self.plan.granularity;
        let is_unseen = |id| {
            opaque_commands.contains(&id)
                || queried_commands.contains(&id) && world.model.calls_on(id).next().is_none()
        };
        steps.retain(|step| !matches!(*step, Step::Advance(id, stage) if stage != Stage::Complete && is_unseen(id)));
        for (thread, _) in world.model.current_calls(scope) {
            steps.extend(self.returns(world, thread));
        }
        steps.extend(self.callback_starts(world, scope));
        steps
    }

    pub(super) fn returns(
        &self,
        world: &World,
        thread: Thread,
    ) -> impl Iterator<Item = Step> + use<> {
        let mut replies = world.model.replies(&self.semantics, thread, self.watch.samples());
        // These may return any code, for which the model offers a few. A claim may name another.
        if let Some(Activity::Call(call)) = world.model.activity(thread)
            && matches!(call.function.operation(), Operation::Post | Operation::Cancel)
            && !replies.is_empty()
        {
            for named in self.watch.named_returns(self.site(call.id).0) {
                if named != Code::SUCCESS && replies.iter().all(|reply| reply.code != named) {
                    replies.push(Reply::code(named));
                }
            }
        }
        replies.into_iter().map(move |reply| Step::Return(thread, reply))
    }

    pub(super) fn callback_starts(&self, world: &World, scope: Scope) -> Vec<Step> {
        let any_thread = |callback| !self.plan.granularity.one_thread_callbacks.contains(&callback);
        let mut starts = world.model.callback_starts_in(
            &self.semantics,
            scope,
            self.watch.samples(),
            &any_thread,
        );
        let others: Vec<Step> =
            starts.iter().flat_map(|start| self.with_other_errors(start)).collect();
        starts.extend(others);
        starts
    }

    /// The model offers one error where any will do. So that a claim about one code is not true
    /// by accident, this gives the same completion with each code that is named and one that is not.
    fn with_other_errors(&self, step: &Step) -> Vec<Step> {
        let &Step::Complete { thread, operation, ref completion } = step else { return Vec::new() };
        let is_any_error =
            |code: &Code| !matches!(*code, Code::SUCCESS | Code::FI_ECANCELED | Code::FI_ENOMSG);
        let routine = self.site(operation).1.callback.expect("an operation has a routine");
        let named: Vec<Code> = self.watch.named_statuses(routine).filter(is_any_error).collect();
        if named.is_empty() || !is_any_error(&completion.status) {
            return Vec::new();
        }
        let unnamed = (1..).map(Code).filter(is_any_error).find(|code| !named.contains(code));
        let with_status = |status| {
            let mut completion = Completion::clone(completion);
            completion.status = status;
            Step::Complete { thread, operation, completion: Arc::new(completion) }
        };
        named.into_iter().chain(unnamed).map(with_status).collect()
    }
}
