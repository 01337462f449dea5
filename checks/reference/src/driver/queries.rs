//! Queries. None adds a reference to the handle that it returns.

use super::context::COMPLETE;
use super::count;
use super::decisions::Decisions;
use super::object::Object;
use super::request::{Outcome, Request, invalid};
use crate::{Condvar, Primitives, Returned};
use tenure_api::{Class, Code, Info, Kind, Param};

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    pub fn query(&mut self) -> Outcome {
        let info = self.call.info().ok_or(Code::INVALID_VALUE)?;
        // NULL stands for the only platform.
        if self.subject_handle()? == (0, Class::Platform) {
            return Ok(Returned::SUCCESS);
        }
        let object = self.subject()?;
        match info {
            Info::EventStatus => self.event_status(&object),
            Info::BuildStatus => self.build_status(&object),
            Info::QueueThread => self
                .driver
                .thread_of(object.handle)
                .map(Returned::queue_thread)
                .ok_or(Code::INVALID_VALUE),
            _ if info.is_count() => self.reference_count(&object),
            _ => Ok(match info.handle_class() {
                Some(Class::Context) => {
                    Returned::handle(object.context.as_ref().map_or(0, |owner| owner.handle))
                }
                Some(Class::Queue) => Returned::handle(object.queue),
                Some(_) => {
                    // A buffer's SVM allocation is not a memory object.
                    let parent = object.parent.as_ref().filter(|owner| owner.kind != Kind::Svm);
                    Returned::handle(parent.map_or(0, |owner| owner.handle))
                }
                None => Returned::SUCCESS,
            }),
        }
    }

    /// The devices keep no clock, so this says only whether there would be times to give.
    pub fn profile(&mut self) -> Outcome {
        let event = self.subject()?;
        let events = &self.lock(event.home()?)?.events;
        let (is_timed, status) = (events.is_timed(event.handle), events.status(event.handle));
        let has_times = self.driver.decisions.has_times(is_timed, status);
        has_times.then_some(Returned::SUCCESS).ok_or(Code::PROFILING_INFO_NOT_AVAILABLE)
    }

    fn reference_count(&self, object: &Object<P>) -> Outcome {
        match count::current(&object.references) {
            0 => Err(invalid(object.kind.class())),
            count => Ok(Returned::value(self.driver.decisions.reported_count(count).cast_signed())),
        }
    }

    fn event_status(&self, event: &Object<P>) -> Outcome {
        let context = event.home()?;
        let until = self.call.number(Param::Until).map_or(i32::MAX, |status| status.max(COMPLETE));
        let lists = self.lock(context)?;
        let lists =
            context.progress.wait_while(lists, |lists| lists.events.status(event.handle) > until);
        Ok(Returned::value(lists.events.status(event.handle)))
    }
}
