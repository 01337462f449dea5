//! The model, following the scenario on one schedule: statements in the order of their writing,
//! and no command ever starting.

use std::sync::Arc;
use tenure_model::*;

#[derive(Clone)]
pub(crate) struct Shadow {
    state: State,
    semantics: Semantics,
}

/// What the model makes of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opinion {
    Succeeds,
    /// It is legal, and returns an error.
    Refused,
    /// Some reading forbids it.
    Misuse,
}

impl Shadow {
    pub fn new(version: Version) -> Shadow {
        Shadow { state: State::default(), semantics: Semantics::new(version) }
    }

    /// Makes the call, if it succeeds.
    pub fn attempt(&mut self, mut call: Call) -> Opinion {
        const THREAD: Thread = Thread::Numbered(0);
        if call.flag(Param::Blocking) {
            call.set(Param::Blocking, Value::Flag(false));
        }
        let mut state = self.state.clone();
        for step in [Step::Enter(THREAD, Arc::new(call.clone())), Step::TakeEffect(call.id)] {
            if !state.step(&self.semantics, &step).breaches.is_empty() {
                return Opinion::Misuse;
            }
        }
        let replies = state.replies(&self.semantics, THREAD, &[0]);
        let success = replies.iter().find(|reply| reply.code == Code::SUCCESS);
        if success.is_none() && !replies.is_empty() {
            return Opinion::Refused;
        }
        // A wait is cut short, which breaks only the driver's rules.
        let reply = success.copied().unwrap_or(Reply::code(Code::SUCCESS));
        let built = match call.function.operation() {
            Operation::Build => call.first_handle().and_then(|program| program.id()),
            _ => call.product().filter(|_| call.function.has(Effect::Links)),
        };
        if let Some(program) = built {
            state.step(&self.semantics, &Step::EndBuild(program));
        }
        state.step(&self.semantics, &Step::Return(THREAD, reply));
        self.state = state;
        Opinion::Succeeds
    }
}
