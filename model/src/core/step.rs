//! The steps that change a state, and what taking one reports.

use crate::*;
use std::sync::Arc;

/// One move of the application or the driver. A trace shows the first five kinds only.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Enter(Thread, Arc<Call>),
    /// The thread's innermost call returns.
    Return(Thread, Reply),
    /// A callback, named by the call that registered it, is entered with these arguments.
    BeginCallback {
        thread: Thread,
        callback: Id,
        handle: Option<Handle>,
        status: Option<i32>,
    },
    /// The result of an operation, named by the call that posted it, is handed to the application.
    /// That begins a callback, in which the application reacts.
    Complete {
        thread: Thread,
        operation: Id,
        completion: Arc<Completion>,
    },
    /// The thread's innermost callback returns.
    EndCallback(Thread),

    /// A call that has been entered does its work, all at once.
    TakeEffect(Id),
    /// A command moves on to a later stage.
    Advance(Id, Stage),
    /// A command is terminated.
    Terminate(Id),
    /// The build of this program ends.
    EndBuild(Id),
    /// An object with no destructor callback is deleted.
    Delete(Id),
    /// The driver gives up on a context in which a command was terminated, or on an object whose
    /// close it has refused.
    Abandon(Id),
    /// A receive takes a message.
    Match {
        receive: Id,
        message: Id,
    },
    /// An operation is withdrawn, as the application has asked.
    Withdraw(Id),
    /// A peek gives up, or a multi-receive buffer is released.
    Retire(Id),
    /// A finished post is taken from the kernel, by a call or by the thread of this NIC.
    Reap {
        operation: Id,
        by: Id,
    },
    /// The request that a post has sent is dropped.
    Lose(Id),
    /// The request that a post has sent cannot be transmitted.
    TimeOut(Id),
}

impl Step {
    /// The call whose work a hidden step carries on.
    pub fn continues(&self) -> Option<Id> {
        match *self {
            Step::TakeEffect(id) | Step::Advance(id, _) | Step::Terminate(id) => Some(id),
            Step::Match { receive: id, .. } | Step::Withdraw(id) | Step::Retire(id) => Some(id),
            Step::Reap { operation: id, .. } | Step::Lose(id) | Step::TimeOut(id) => Some(id),
            _ => None,
        }
    }

    /// What the driver does by itself in a hidden step, with the caller's names for things.
    pub fn describe(&self, name: &dyn Fn(Id) -> String) -> Option<String> {
        let text = match *self {
            Step::Advance(command, stage) => format!("{command} reaches {stage}"),
            Step::Terminate(command) => format!("{command} is terminated"),
            Step::EndBuild(program) => format!("the build of {program} ends"),
            Step::Delete(object) => format!("{object} is deleted"),
            Step::Abandon(context) => format!("{context} becomes unusable"),
            Step::Match { receive, message } => format!("{receive} matches {message}"),
            Step::Withdraw(operation) => format!("{operation} is cancelled"),
            Step::Retire(receive) => format!("{receive} stops looking for messages"),
            Step::Reap { operation, by } => format!("{by} reaps {operation}"),
            Step::Lose(operation) => format!("the request of {operation} is dropped"),
            Step::TimeOut(operation) => format!("{operation} times out"),
            _ => return None,
        };
        Some(Id::spell_out(&text, name))
    }
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub rule: Rule,
    /// `Binding`, or `Open` if the rule hangs on an open question.
    pub stance: Stance,
    /// It came after a termination had made the context's behaviour implementation-defined.
    pub after_termination: bool,
    /// It came after a close of a libfabric object in use, and `close.refusal-changes-nothing` has
    /// this weight, which is less than binding. Report [`Breach::restated`] in its place.
    pub after_refusal: Option<Stance>,
    /// The object or callback concerned.
    pub about: Id,
    /// The call in which it shows.
    pub call: Option<(Id, Function)>,
    /// What it takes for granted of a program, whose calls do not show everything.
    pub presumes: Option<Presumption>,
    pub(crate) seen: String,
    pub(crate) allowed: String,
}

/// Something that a scenario states, and the calls of a program do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Presumption {
    /// A kernel does all that it may to every byte of its arguments.
    KernelTouchesAll,
    /// Two threads did not agree on what they did.
    NoAgreement,
    /// The program cared whether its command ran.
    ResultMatters,
    /// The provider keeps something in an operation's context.
    ContextIsUsed,
    /// The program had no other way to learn that a silent operation had ended.
    NoOtherNews,
    /// Of messages that look alike, each receive took the one that the judge has guessed.
    RightGuess,
}

impl Breach {
    /// Whether someone could defend the behaviour by the standard's text.
    pub fn is_disputed(&self) -> bool {
        self.question().is_some()
    }

    /// The open question that it hangs on, if it is disputed.
    pub fn question(&self) -> Option<Question> {
        let own = self.rule.question().filter(|_| self.stance == Stance::Open);
        own.or(self.after_termination.then_some(Question::FailureScope))
    }

    /// The breach as it is reported. After a refused close, only one reading promises anything.
    ///
    /// A search goes by the breach as it stands, or it would take every wrong step for a possible one.
    pub fn restated(&self) -> Breach {
        let Some(stance) = self.after_refusal else { return self.clone() };
        let seen = format!("{}, after an attempt to close an object in use", self.seen);
        Breach { rule: Rule::RefusalChangesNothing, stance, seen, ..self.clone() }
    }

    /// Whether the application has broken its side, after which anything may happen.
    pub fn is_misuse(&self) -> bool {
        self.rule.party() == Party::Application && !self.is_disputed()
    }

    /// Whether it is misuse that leaves its call with nothing to work on. After any other misuse
    /// the call still takes effect, so that what follows is judged by what the program meant.
    pub fn voids_call(&self) -> bool {
        use Rule::*;
        let lacks_object = matches!(
            self.rule,
            UseAfterRelease
                | DoubleRelease
                | WrongType
                | NeverValid
                | DestructorHandleIsDead
                | SvmUseAfterFree
                | HostUseAfterFree
        );
        let leaves_call_whole = self.rule.concerns(Api::OpenCl)
            || self.rule.guards_contents()
            || self.rule == InjectWithinLimit;
        self.is_misuse() && (lacks_object || !leaves_call_whole)
    }

    /// The objects, calls and callbacks that it is about or that its text names.
    pub fn mentioned(&self) -> Vec<Id> {
        let ids = std::cell::RefCell::new(vec![self.about]);
        self.seen(&|id| {
            ids.borrow_mut().push(id);
            String::new()
        });
        ids.into_inner()
    }

    /// What happened, with the caller's names for objects and callbacks.
    pub fn seen(&self, name: &dyn Fn(Id) -> String) -> String {
        Id::spell_out(&self.seen, name)
    }

    /// What would have been allowed instead.
    pub fn allowed(&self, name: &dyn Fn(Id) -> String) -> String {
        Id::spell_out(&self.allowed, name)
    }
}

/// What came of a step.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub breaches: Vec<Breach>,
    /// The rules that had a say, whether or not they were broken.
    pub consulted: RuleSet,
    pub deleted: Vec<Id>,
    /// The errors of which a call must return one, each with the rule that asks for it.
    pub refusals: Vec<(Code, Rule)>,
}

impl Report {
    pub(crate) fn voids_call(&self) -> bool {
        self.breaches.iter().any(Breach::voids_call)
    }
}
