//! A context's error callback. It may come at any time, until a destructor callback says otherwise.
//!
//! Nothing else shows when a context goes, so the registration outlasts the context.

use crate::core::machine::Machine;
use crate::opencl::*;
use crate::*;

impl State {
    /// It also reports on the creation itself, so the creation need not have succeeded.
    pub(crate) fn allow_error_callback(&mut self, creation: &Call) {
        if creation.reports_errors() && !self.opencl.callbacks.contains(&creation.id) {
            self.register(creation, creation.id, Trigger::Error(Reporting::NotYet));
        }
    }

    pub(crate) fn close_error_callback(&mut self, context: Id) {
        self.move_reporting_on(context, Reporting::Closed);
    }

    fn move_reporting_on(&mut self, context: Id, reporting: Reporting) {
        if let Some(&callback) = self.opencl.callbacks.get(&context)
            && matches!(callback.trigger, Trigger::Error(Reporting::NotYet | Reporting::Begun))
        {
            let trigger = Trigger::Error(reporting);
            self.opencl.callbacks.insert(context, Callback { trigger, ..callback });
        }
    }
}

impl Machine<'_> {
    pub(crate) fn begin_error_callback(&mut self, context: Id, reporting: Reporting) {
        require!(self, Rule::NoErrorAfterDestructor, context, reporting != Reporting::Closed,
            seen: "the error callback of {context} was called after a destructor callback",
            allowed: "no call once the first destructor callback has begun");
        self.move_reporting_on(context, Reporting::Begun);
    }
}
