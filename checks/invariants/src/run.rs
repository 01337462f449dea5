//! One run of the model, in a form that people can read.

use crate::Violation;
use std::fmt;
use tenure_model::{Answer, Call, Semantics, Step, Thread, Value};

/// The steps of a run, from the empty state on.
#[derive(Clone, Debug)]
pub struct Run {
    pub semantics: Semantics,
    pub steps: Vec<Step>,
    /// The invariant that was broken by the last step.
    pub violation: Option<Violation>,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let semantics = &self.semantics;
        writeln!(f, "opencl {}", semantics.version())?;
        semantics.profiles().iter().try_for_each(|profile| writeln!(f, "profile {profile}"))?;
        semantics.readings().iter().try_for_each(|reading| writeln!(f, "reading {reading}"))?;
        self.steps.iter().try_for_each(|step| writeln!(f, "  {}", describe(step)))?;
        self.violation.iter().try_for_each(|violation| writeln!(f, "{violation}"))
    }
}

fn describe(step: &Step) -> String {
    let on = |thread: &Thread| match thread {
        Thread::Numbered(number) => format!("thread {number}"),
        Thread::OfQueue(queue) => format!("the thread of {queue}"),
        Thread::Spare(callback) => format!("the thread of {callback}"),
    };
    match step {
        Step::Enter(thread, call) => format!("{}: {} = {}", on(thread), call.id, spell(call)),
        Step::Return(thread, reply) => match reply.answer {
            Answer::Number(number) => format!("{}: answers {number}", on(thread)),
            Answer::Handle(handle) => format!("{}: answers {handle}", on(thread)),
            _ => format!("{}: returns {}", on(thread), reply.code),
        },
        Step::BeginCallback { thread, callback, .. } => {
            format!("{}: callback {callback} begins", on(thread))
        }
        Step::EndCallback(thread) => format!("{}: its callback ends", on(thread)),
        Step::TakeEffect(call) => format!("{call} takes effect"),
        Step::Advance(command, stage) => format!("{command} reaches {stage}"),
        Step::Terminate(command) => format!("{command} is terminated"),
        Step::EndBuild(program) => format!("the build of {program} ends"),
        Step::Delete(object) => format!("{object} is deleted"),
        other => format!("{other:?}"),
    }
}

fn spell(call: &Call) -> String {
    let argument = |(param, value): (_, &Value)| match value {
        Value::Handle(handle) => format!("{param}: {handle}"),
        Value::Handles(handles) => {
            let handles: Vec<String> = handles.iter().map(ToString::to_string).collect();
            format!("{param}: [{}]", handles.join(", "))
        }
        Value::Number(number) => format!("{param}: {number}"),
        Value::Flag(flag) => format!("{param}: {flag}"),
        Value::Info(info) => info.to_string(),
        other => format!("{param}: {other:?}"),
    };
    format!("{}({})", call.function, call.args().map(argument).collect::<Vec<_>>().join(", "))
}
