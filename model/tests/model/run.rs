//! Brings a state about from a script, whose statements are separated by `;`.
//!
//! `name = Function param=value flag` makes a whole call on thread 0, which must break no rule.
//! After `@N` the call is only entered, on thread N, and after `@N!` it also takes effect.
//! `settle` takes the hidden steps that are owed, and `run NAME` a callback or a completion.

use std::collections::HashMap;
use std::sync::Arc;
use tenure_model::*;

pub const MAIN: Thread = Thread::Numbered(0);
pub const OTHER: Thread = Thread::Numbered(1);

/// A context `c`, in-order queues `q` and `r`, and buffers `b` and `b2`.
const SET_UP: &str = "c = CreateContext; q = CreateCommandQueue context=c;
    r = CreateCommandQueue context=c; b = CreateBuffer context=c; b2 = CreateBuffer context=c";

/// A kernel `k` of the program `p`, with `b` as its argument.
pub const KERNEL: &str = "p = CreateProgramWithSource context=c; BuildProgram program=p;
    k = CreateKernel program=p; SetKernelArg kernel=k index=0 value=b";

pub fn standard() -> Semantics {
    Semantics::new(Version::V3_0)
}

pub fn reading(name: &str) -> Semantics {
    standard().with_readings(&[Reading::from_name(name).unwrap()])
}

pub fn rules(breaches: &[Breach]) -> Vec<Rule> {
    breaches.iter().map(|breach| breach.rule).collect()
}

/// A call that names no object.
pub fn call(text: &str) -> Call {
    Run::new(standard(), "").call(text)
}

#[derive(Clone)]
pub struct Run {
    pub state: State,
    pub semantics: Semantics,
    names: HashMap<String, Id>,
    calls: u64,
    has_unknown_arguments: bool,
}

impl Run {
    /// In OpenCL the script follows [`SET_UP`].
    pub fn new(semantics: Semantics, script: &str) -> Run {
        let set_up = if semantics.version().api() == Api::OpenCl { SET_UP } else { "" };
        let (state, names, calls, has_unknown_arguments) = Default::default();
        let run = Run { state, semantics, names, calls, has_unknown_arguments };
        run.then(set_up).then(script)
    }

    /// As the judge takes the recording of a program.
    pub fn of_program(script: &str) -> Run {
        let semantics = standard().with_incidental_failures().with_unordered_enqueues();
        Run { has_unknown_arguments: true, ..Run::new(semantics, "") }.then(script)
    }

    pub fn of(version: Version, script: &str) -> Run {
        Run::new(Semantics::new(version), script)
    }

    pub fn then(&self, script: &str) -> Run {
        let mut run = self.clone();
        for statement in script.split(';').map(str::trim).filter(|statement| !statement.is_empty())
        {
            match statement.split_once(' ').unwrap_or((statement, "")) {
                ("settle", _) => run.settle(),
                ("run", name) => {
                    let thread = run.begin(name);
                    run.take(&Step::EndCallback(thread));
                }
                (at, text) if at.starts_with('@') => {
                    let thread = Thread::Numbered(at.trim_matches(['@', '!']).parse().unwrap());
                    let call = run.enter(thread, text);
                    if at.ends_with('!') {
                        run.step(&Step::TakeEffect(call.id));
                    }
                }
                _ => run.make(statement),
            }
        }
        run
    }

    pub fn id(&self, name: &str) -> Id {
        self.names[name]
    }

    pub fn name(&self, id: Id) -> String {
        self.names.iter().find(|entry| *entry.1 == id).map_or("?", |entry| entry.0).to_owned()
    }

    /// Takes a step, and gives the rules that it breaks.
    pub fn step(&mut self, step: &Step) -> Vec<Rule> {
        rules(&self.state.step(&self.semantics, step).breaches)
    }

    /// The rules that a step would break.
    pub fn breaks(&self, step: &Step) -> Vec<Rule> {
        self.clone().step(step)
    }

    /// The rules that [`OTHER`] would break by returning `code`.
    pub fn returning(&self, code: Code) -> Vec<Rule> {
        self.breaks(&Step::Return(OTHER, Reply::code(code)))
    }

    pub fn take(&mut self, step: &Step) {
        assert_eq!(self.step(step), [], "{step:?}");
    }

    pub fn hidden_steps(&self) -> Vec<String> {
        let steps = self.state.hidden_steps(&self.semantics);
        steps.iter().filter_map(|step| step.describe(&|id| self.name(id))).collect()
    }

    /// The codes that [`OTHER`] is offered to return.
    pub fn codes(&self) -> Vec<Code> {
        self.state.replies(&self.semantics, OTHER, &[]).iter().map(|reply| reply.code).collect()
    }

    /// Each obligation, as what is owed and the rule.
    pub fn obligations(&self) -> Vec<String> {
        let describe = |obligation: &Obligation| {
            let owed = match &obligation.owed {
                Owed::Hidden(step) => step.describe(&|id| self.name(id)),
                Owed::Callback(id) => Some(format!("{} is called", self.name(*id))),
                Owed::Return(id) => Some(format!("{} returns", self.name(*id))),
            };
            format!("{}: {}", owed.as_deref().unwrap_or("an effect"), obligation.rule)
        };
        self.state.obligations(&self.semantics).iter().map(describe).collect()
    }

    pub fn enter(&mut self, thread: Thread, text: &str) -> Call {
        let call = self.call(text);
        self.take(&Step::Enter(thread, Arc::new(call.clone())));
        call
    }

    /// Begins a callback or a completion in the first way that is allowed, and gives its thread.
    pub fn begin(&mut self, name: &str) -> Thread {
        let starts = self.state.callback_starts(&self.semantics, &[], &|_| false);
        let fits = |step: &Step| match *step {
            Step::BeginCallback { thread, callback: id, .. }
            | Step::Complete { thread, operation: id, .. } => {
                (id == self.id(name) && self.breaks(step).is_empty()).then_some(thread)
            }
            _ => None,
        };
        let (step, thread) =
            starts.iter().find_map(|start| Some((start, fits(start)?))).expect(name);
        self.take(step);
        thread
    }

    pub fn call(&mut self, text: &str) -> Call {
        let (name, text) =
            text.split_once(" = ").map_or((None, text), |parts| (Some(parts.0), parts.1));
        let mut words = text.split_whitespace();
        let function = words.next().unwrap();
        let function = Function::recorded(function)
            .or(Function::recorded(&format!("cl{function}")))
            .expect(function);
        self.calls += 1;
        let mut call = Call::new(Id::nth(self.calls), function);
        call.has_unknown_arguments = self.has_unknown_arguments;
        for word in words {
            let (param, value) = word.split_once('=').unwrap_or((word, ""));
            let param = (function.params().find(|own| own.name() == param))
                .or(Param::from_name(param))
                .expect(param);
            call.set(param, self.value(param.ty(), value));
        }
        self.names.extend(name.map(|name| (name.to_owned(), call.product().unwrap_or(call.id))));
        call
    }

    fn value(&self, ty: Type, text: &str) -> Value {
        let handle = |name| match name {
            "null" => Handle::Null,
            "garbage" => Handle::Garbage,
            _ => Handle::Of(self.id(name)),
        };
        match ty {
            Type::Handle(_) | Type::KernelArgument => Value::Handle(handle(text)),
            Type::Handles(_) => Value::Handles(text.split(',').map(handle).collect()),
            Type::Flag | Type::Callback => Value::Flag(true),
            Type::Info => Value::Info(Info::from_name(text).expect(text)),
            Type::Signature => Value::Signature(vec![Kind::from_name(text).expect(text)]),
            Type::Bytes(_) => Value::Bytes(text.into()),
            Type::Bits => Value::Bits(text.parse().expect(text)),
            Type::Region => {
                let (start, length) = text.split_once('+').expect(text);
                Value::Region(Region::run(start.parse().unwrap(), length.parse().unwrap()))
            }
            Type::Choice(all) => {
                Value::Number(all.iter().position(|choice| *choice == text).unwrap() as i32)
            }
            _ => Value::Number(text.parse().expect(text)),
        }
    }

    fn make(&mut self, text: &str) {
        let call = self.enter(MAIN, text);
        self.take(&Step::TakeEffect(call.id));
        if call.blocks() {
            self.settle();
        }
        let replies = self.state.replies(&self.semantics, MAIN, &[]);
        let reply = replies.first().copied().unwrap_or(Reply::code(Code::SUCCESS));
        self.take(&Step::Return(MAIN, reply));
    }

    fn settle(&mut self) {
        let hidden = |obligation: Obligation| {
            if let Owed::Hidden(step) = obligation.owed { Some(step) } else { None }
        };
        while let Some(step) = self.state.obligations(&self.semantics).into_iter().find_map(hidden)
        {
            self.take(&step);
        }
    }
}
