//! What a query may answer. No query adds a reference to the handle that it returns.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

impl State {
    /// An event's status now, with any failure as -1.
    pub(crate) fn status_number(&self, id: Id) -> i32 {
        self.event(id)
            .map_or(0, |event| if event.failure.is_some() { -1 } else { event.stage.number() })
    }
}

impl Guards<'_> {
    pub(crate) fn query(self, call: &Call) -> Option<Due> {
        let state = self.proceed()?;
        let Some((id, info)) = call.subject().zip(call.info()) else {
            return Some(Due::Success);
        };
        let object = state.object(id)?;
        Some(match info.topic() {
            Topic::Count => {
                let idle = !object.ever_held && object.kind.class() != Class::Event;
                let exactness = match object.kind {
                    Kind::RootDevice => Some(Rule::RootDeviceIsPermanent),
                    _ => idle.then_some(Rule::CountExactWhenIdle),
                };
                Due::Count(object.references, exactness)
            }
            Topic::Context => Due::Owner(object.context),
            // A buffer's SVM allocation is not a memory object.
            Topic::Parent(_) => Due::Owner(object.parent.filter(|_| object.kind != Kind::Buffer)),
            Topic::Status => Due::Status(id),
            Topic::BuildStatus => {
                state.build_status(id).map_or(Due::Success, |status| Due::BuildStatus(id, status))
            }
            Topic::Thread => Due::QueueThread(id),
            Topic::Text => Due::Success,
        })
    }
}

impl Machine<'_> {
    /// An answer that a trace leaves out is not checked.
    pub(crate) fn check_answer(&mut self, query: &Activation, due: &Due, answer: Answer) {
        let Some(id) = query.call.subject() else { return };
        match (due, answer) {
            (&Due::Count(references, exactness), Answer::Number(count)) => {
                self.check_count(id, references, exactness, count.cast_unsigned());
            }
            (&Due::Owner(owner), Answer::Handle(handle)) => self.check_owner(id, owner, handle),
            (Due::Status(_), Answer::Number(status)) => self.check_status(query, id, status),
            (&Due::BuildStatus(_, status), Answer::Number(answer)) => {
                self.check_build_status(id, status, answer);
            }
            _ => {}
        }
    }

    fn check_count(&mut self, id: Id, references: u32, exactness: Option<Rule>, count: u32) {
        if require!(self, Rule::CountCoversReferences, id, count >= references,
            seen: "the count of {id} was {count}", allowed: "at least {references}")
            && let Some(rule) = exactness
        {
            require!(self, rule, id, count == references,
                seen: "the count of {id} was {count}", allowed: "{references}");
        }
    }

    fn check_owner(&mut self, id: Id, owner: Option<Id>, answer: Handle) {
        let due = owner.map_or(Handle::Null, Handle::Of);
        match owner {
            // The handle of a released object may be stale, or by now another's.
            Some(owner) if !self.is_valid(owner) => {
                if answer == due {
                    self.update(owner, |object| object.recovered = !object.dying);
                }
            }
            _ => {
                require!(self, Rule::QueryNamesOwner, id, answer == due,
                    seen: "a query of {id} answered {answer}", allowed: "{due}");
            }
        }
    }

    /// The answer may be any status that the event had between the query's entry and its return.
    fn check_status(&mut self, query: &Activation, id: Id, status: i32) {
        let Some(event) = self.event(id).cloned() else { return };
        let (got, oldest) = (Stage::describe(status), query.at_entry.status);
        let is_user_event = self.kind(id) == Some(Kind::UserEvent);
        let had_it = match (Stage::from_number(status), event.failure) {
            (Some(stage), _) if is_user_event => stage == Stage::Submitted || stage == event.stage,
            (Some(stage), _) => stage <= event.stage,
            (None, Some(Failure::Code(code))) => status == code,
            (None, failure) => status < 0 && failure.is_some(),
        };

        let rule = match self.obstacle(id) {
            _ if is_user_event => Rule::UserEventStatus,
            _ if event.failure.is_some() => Rule::FailureTerminatesDependants,
            _ if status < 0 => Rule::FailureNeedsCause,
            _ if status == Stage::Submitted.number() => Rule::SubmittedAfterWaitList,
            Some((_, rule)) => rule,
            None if self.awaits_only_function(id) => Rule::NativeRunsAsCommand,
            None => Rule::StatusAdvances,
        };
        let rule = if had_it || self.semantics.binds(rule) { rule } else { Rule::StatusAdvances };
        let furthest = match event.failure {
            Some(Failure::Code(code)) => code.to_string(),
            Some(Failure::AnyCode) => "a negative status".to_owned(),
            None => format!("{} at the furthest", event.stage),
        };
        if !require!(self, rule, id, had_it,
            seen: "the status of {id} was {got}", allowed: "{furthest}")
        {
            return;
        }

        let earlier = if oldest < 0 {
            "failed".to_owned()
        } else {
            format!("reached {}", Stage::describe(oldest))
        };
        require!(self, Rule::StatusAdvances, id, status < 0 || status <= oldest,
            seen: "the status of {id} was {got}, after the driver had acted as if it had {earlier}",
            allowed: "no earlier status");
        let until = query.call.number(Param::Until).unwrap_or(i32::MAX);
        require!(self, Rule::StatusAdvances, id, status <= until.max(0),
            seen: "a loop polling {id} ended on {got}", allowed: "the status that it waits for");
        if status == Stage::Complete.number() {
            self.confirm_success(id);
        }
    }
}
