//! Events: their callbacks, setting a user event, and waiting.

use super::Reference;
use super::context::{COMPLETE, Context, Listener, Locked};
use super::decisions::Decisions;
use super::request::{Outcome, Request};
use crate::{Condvar, Primitives, RawHandle, Returned};
use tenure_api::{Class, Code, Kind, Param, Stage};

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    pub fn set_event_callback(&mut self) -> Outcome {
        let event = self.subject()?;
        let statuses = COMPLETE..=Stage::Submitted.number();
        let wanted = self.call.number(Param::Status).filter(|status| statuses.contains(status));
        let (wanted, callback) = wanted.zip(self.notify.take()).ok_or(Code::INVALID_VALUE)?;
        let listener = Listener { wanted, callback };

        let (context, decisions) = (event.home()?, &self.driver.decisions);
        let lists = self.lock(context)?;
        let status = lists.events.status(event.handle);
        if decisions.is_due(wanted, status) {
            // The change of status has been and gone, so nobody else will call it.
            drop(lists);
            decisions.call_late(&listener, event.handle, status);
        } else {
            decisions.add_listener(context, lists, event.handle, listener);
        }
        Ok(Returned::SUCCESS)
    }

    pub fn set_user_event_status(&mut self) -> Outcome {
        let is_user_event = |kind| kind == Kind::UserEvent;
        let event = self.look_up(self.handle(Param::Event), is_user_event, Code::INVALID_EVENT)?;
        let status = self.call.number(Param::Status).unwrap_or(COMPLETE);
        if status > COMPLETE {
            return Err(Code::INVALID_VALUE);
        }

        let context = event.home()?;
        let lists = self.lock(context)?;
        if lists.events.have_ended(&[event.handle]) {
            return Err(Code::INVALID_OPERATION);
        }
        self.driver.end_event(context, lists, event.handle, status);
        Ok(Returned::SUCCESS)
    }

    pub fn wait_for_events(&mut self) -> Outcome {
        let handles = self.call.handles(Param::Events);
        let events = handles.iter().map(|&event| self.object(event, Class::Event));
        let events = events.collect::<Result<Vec<_>, _>>()?;
        let context = events.first().ok_or(Code::INVALID_VALUE)?.home()?;
        self.check_one_context(Code::INVALID_CONTEXT)?;
        self.wait(context, self.lock(context)?, handles)?;
        Ok(Returned::SUCCESS)
    }

    /// Waits for events to end, though not for their callbacks. The caller keeps them alive.
    pub fn wait<'c>(
        &self,
        context: &'c Context<P>,
        lists: Locked<'c, P>,
        events: &[RawHandle],
    ) -> Result<(), Code> {
        let lists = context.progress.wait_while(lists, |lists| !lists.events.have_ended(events));
        self.driver.decisions.wait_result(lists.events.any_failed(events))
    }
}

impl<P: Primitives, D: Decisions> Reference<P, D> {
    /// Gives an event its final status and wakes whoever waits for that. Then, with the lock
    /// released, it calls back. The caller holds the event.
    pub(super) fn end_event(
        &self,
        context: &Context<P>,
        mut lists: Locked<'_, P>,
        event: RawHandle,
        status: i32,
    ) {
        let due = lists.events.set(event, status, &self.decisions);
        self.decisions.wake_dependants::<P>(&mut lists);
        context.progress.notify_all();
        drop(lists);
        for listener in &due {
            self.decisions.call_listener::<P>(listener, event, status);
        }
    }
}
