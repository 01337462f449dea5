//! What holds for every callback, and the rules of event callbacks.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

impl State {
    pub(crate) fn register(&mut self, call: &Call, object: Id, trigger: Trigger) {
        let (context, registered_by) = (self.context_of(object), Some(call.function));
        let callback = Callback { object, context, trigger, registered_by };
        self.opencl.callbacks.insert(call.id, callback);
        if trigger.follows_event() || trigger == Trigger::Build {
            self.opencl.unreturned.add((object, call.id));
        }
    }

    /// Whether a build that does not go ahead calls back is not specified.
    pub(crate) fn allow_callback_of_failed_call(&mut self, call: &Call) {
        match call.function.operation() {
            Operation::Build | Operation::Create(Kind::Program) => self.allow_stray_callback(call),
            _ => self.allow_error_callback(call),
        }
    }

    /// The object whose handle a callback is passed.
    pub(crate) fn handle_for(&self, callback: Callback) -> Option<Id> {
        match callback.trigger {
            Trigger::FreeFunction => self.parent(callback.object),
            Trigger::NativeKernel | Trigger::Error(_) => None,
            _ => Some(callback.object),
        }
    }
}

impl Guards<'_> {
    pub(crate) fn set_event_callback(mut self, call: &Call) -> Option<Due> {
        let stage = call.number(Param::Status).and_then(Stage::from_number);
        let wrong = !call.flag(Param::Notify) || stage.is_none_or(|stage| stage == Stage::Queued);
        self.refuse_if(wrong, Code::INVALID_VALUE, Rule::CallbackArguments);
        let state = self.proceed()?;

        let (event, stage) = (call.subject()?, stage?);
        let late = state.event(event)?.has_reached(stage);
        // For callbacks a user event counts as a command, so this call follows a termination.
        if state.has_failed(event) {
            state.spoil(event);
        }
        state.register(call, event, Trigger::Status { stage, late });
        Some(Due::Success)
    }

    /// The standard spells these limits out for event callbacks and memory destructors.
    pub(crate) fn check_call_from_callback(&mut self, call: &Call) {
        let function = call.function;
        let spelt_out = self.registrations_around(call.id).map(|callback| match callback.trigger {
            Trigger::Status { .. } => true,
            Trigger::Deletion(kind) => kind.class() == Class::Memory,
            _ => false,
        });
        let Some(spelt_out) = spelt_out.max() else { return };
        let rule = |firm| if spelt_out { firm } else { Rule::CallbackAnyKind };

        require!(self, rule(Rule::CallbackNoBlocking), call.id, !call.blocks(),
            seen: "a callback made a blocking call, {function}",
            allowed: "a non-blocking call, with another callback for the rest of the work");
        let sets_up = matches!(function.makes(), Some(Kind::Context | Kind::Queue));
        require!(self, rule(Rule::CallbackNoSetUp), call.id, !sets_up,
            seen: "a callback called {function}", allowed: "making contexts and queues elsewhere");
    }
}

impl Machine<'_> {
    /// Any thread may run a callback, even one that is inside a call, unless a profile says more.
    pub(crate) fn begin_callback(
        &mut self,
        thread: Thread,
        id: Id,
        handle: Option<Handle>,
        status: Option<i32>,
    ) {
        if let Some(creation) = self.activation(id).map(|(_, open)| open.call.clone()) {
            self.allow_error_callback(&creation);
        }
        let registered = self.opencl.callbacks.get(&id).copied();
        let host = self.current_call(thread).map(|host| (host.call.id, host.call.function));
        self.call = host.or(registered.and_then(|callback| Some((id, callback.registered_by?))));
        self.context = match registered {
            Some(callback) => callback.context,
            None => self.opencl.spoiled.first(),
        };
        require!(self, Rule::CallbackOnce, id, registered.is_some(),
            seen: "{id} was called again, or without having been registered",
            allowed: "one call for each registration");
        let stray =
            Callback { object: id, context: None, trigger: Trigger::Stray, registered_by: None };
        let callback @ Callback { object, trigger, .. } = registered.unwrap_or(stray);

        if let Some(passed) = handle.filter(|_| trigger != Trigger::Stray)
            && let Some(due) = self.handle_for(callback)
        {
            require!(self, Rule::CallbackHandle, id, passed == Handle::Of(due),
                seen: "{id} was passed {passed}", allowed: "the handle of {due}");
        }
        match trigger {
            Trigger::Deletion(_) => self.begin_destructor(id, object),
            Trigger::Status { stage, .. } => {
                self.begin_event_callback(id, object, stage, status);
                self.check_affinity(thread, id, object);
            }
            Trigger::Build => self.begin_build_callback(id, object),
            Trigger::NativeKernel => self.begin_function(object, Rule::NativeRunsAsCommand),
            Trigger::FreeFunction => self.begin_function(object, Rule::SvmCallsFreeFunction),
            Trigger::Error(reporting) => self.begin_error_callback(object, reporting),
            Trigger::Stray => {}
        }
        if !matches!(trigger, Trigger::Error(_)) {
            self.opencl.callbacks.remove(&id);
        }
        self.enter_callback(thread, id, Some(callback));
    }

    fn begin_event_callback(&mut self, callback: Id, id: Id, stage: Stage, status: Option<i32>) {
        let Some(event) = self.event(id) else { return };
        let (reached, failed) = (event.has_reached(stage), event.failure.is_some());
        let furthest = event.stage;
        if !require!(self, Rule::CallbackNotEarly, id, reached,
            seen: "{callback} was called before {id} could have reached {stage}",
            allowed: "a call once it has")
        {
            return;
        }

        let Some(status) = status else { return };
        let got = Stage::describe(status);
        if status < 0 || (failed && stage == Stage::Complete) {
            let (fate, due) =
                if failed { ("failed", "a negative status") } else { ("not failed", stage.name()) };
            require!(self, Rule::CallbackErrorArgument, id, failed && status < 0,
                seen: "{callback} was passed {got} although {id} had {fate}", allowed: "{due}");
            return;
        }
        require!(self, Rule::CallbackStatusArgument, id, status == stage.number(),
            seen: "{callback} was registered for {stage} and passed {got}", allowed: "{stage}");
        let so_far = stage..=furthest.max(stage);
        let is_current = Stage::from_number(status).is_some_and(|passed| so_far.contains(&passed));
        require!(self, Rule::CallbackStatusReached, id, is_current,
            seen: "{callback} was registered for {stage} and passed {got}",
            allowed: "{stage}, or a later status that {id} has reached");
        if stage == Stage::Complete {
            self.confirm_success(id);
        }
    }

    pub(crate) fn end_callback(&mut self, thread: Thread) {
        let Some((id, Some(callback))) = self.leave_callback(thread) else { return };
        match callback.trigger {
            Trigger::Deletion(_) => self.end_destructor(id, callback.object),
            trigger => {
                if trigger == Trigger::NativeKernel {
                    self.end_native_function(id);
                }
                self.opencl.unreturned.remove(&(callback.object, id));
                self.opencl.maybe_unneeded.push(callback.object);
            }
        }
    }

    pub(crate) fn owe_callback(&self, id: Id, callback: Callback, owed: &mut Vec<Obligation>) {
        let rule = match callback.trigger {
            Trigger::Status { stage, late } => {
                let Some(event) = self.event(callback.object) else { return };
                let is_user_event = self.kind(callback.object) == Some(Kind::UserEvent);
                let skipped = match event.failure {
                    Some(_) => stage != Stage::Complete,
                    None => is_user_event && stage == Stage::Running,
                };
                if !event.has_reached(stage) {
                    return;
                } else if skipped {
                    Rule::CallbackSkippedStatus
                } else if self.is_ahead_of_gate(callback.object) {
                    Rule::CallbackDespiteLaterCommands
                } else if late {
                    Rule::CallbackLateRegistration
                } else if event.failure.is_some() {
                    Rule::CallbackOnFailure
                } else {
                    Rule::CallbackEventually
                }
            }
            Trigger::Build if !self.is_building(callback.object, id) => Rule::BuildCallsBack,
            Trigger::NativeKernel if self.has_started(id) => Rule::NativeRunsAsCommand,
            Trigger::FreeFunction if self.has_started(id) => Rule::SvmCallsFreeFunction,
            _ => return,
        };
        self.owe(owed, rule, Owed::Callback(id));
    }

    /// Whether another command of the event's queue waits for a user event that is not yet set.
    fn is_ahead_of_gate(&self, event: Id) -> bool {
        let Some(queue) = self.parent(event).filter(|_| !self.opencl.gates.is_empty()) else {
            return false;
        };
        let others = self.users(queue).filter(|&other| other != event);
        self.waited_for(others).iter().any(|event| self.opencl.gates.contains(event))
    }
}
