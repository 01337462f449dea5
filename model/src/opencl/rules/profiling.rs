//! Profiling queries. The times are not modelled, but getting them shows that a command is complete.

use crate::core::machine::{Guards, Machine};
use crate::opencl::*;
use crate::*;

const NOT_AVAILABLE: Code = Code::PROFILING_INFO_NOT_AVAILABLE;

impl Timing {
    pub(crate) fn of_queue(creation: &Call) -> Timing {
        match creation.flag(Param::Profiling) {
            _ if creation.has_unknown_arguments => Timing::Unknown,
            true => Timing::On,
            false => Timing::Off,
        }
    }
}

impl Guards<'_> {
    /// Before 3.0, a driver need not time an enqueued free.
    pub(crate) fn timing_of_command(&self, enqueue: &Call) -> Option<Timing> {
        let is_exempt =
            enqueue.function.has(Effect::Frees) && self.semantics.version() < Version::V3_0;
        Some(match self.queue(self.queue_of(enqueue)?)?.timing {
            Timing::On if is_exempt => Timing::Unknown,
            timing => timing,
        })
    }

    pub(crate) fn profile(mut self, call: &Call) -> Option<Due> {
        let event = call.subject().and_then(|id| self.event(id));
        let is_untimed = event.is_some_and(|event| event.timing == Timing::Off);
        self.refuse_if(is_untimed, NOT_AVAILABLE, Rule::ProfilingNeedsFlag);
        self.proceed()?;
        Some(Due::Times(call.subject()?))
    }
}

impl Machine<'_> {
    /// The query may go by any status that the event had between its entry and its return.
    pub(crate) fn check_times(&mut self, query: &Activation, id: Id, code: Code) {
        let Some(&Event { stage, timing, .. }) = self.event(id) else { return };
        if code == NOT_AVAILABLE {
            let was_complete = query.at_entry.status == Stage::Complete.number()
                && stage == Stage::Complete
                && !self.may_have_failed_unseen(id, self.semantics);
            require!(self, Rule::ProfilingIsAvailable, id, !(was_complete && timing == Timing::On),
                seen: "{id} had no times although it was complete", allowed: "CL_SUCCESS");
        } else if self.check_success(&query.call, code)
            && require!(self, Rule::ProfilingNeedsCompletion, id, stage == Stage::Complete,
                seen: "{id} had times although it cannot have been complete",
                allowed: "{NOT_AVAILABLE}")
        {
            self.confirm_success(id);
        }
    }
}
