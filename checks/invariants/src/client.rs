//! The arbitrary client: the calls that it can make, legal or not, and where it can make them.

use crate::Monitor;
use crate::driver::FAILURE;
use crate::ledger::subject;
use tenure_model::{
    Activity, Call, Class, Code, Function, Handle, Id, Kind, Operation, Param, Region, State,
    Thread, Type, Value,
};

/// One way to fill in a parameter.
pub(crate) struct Choice {
    /// `None` leaves an optional parameter out.
    pub value: Option<Value>,
    /// It has a handle that is NULL, garbage, released or of the wrong type.
    pub is_bad: bool,
}

/// Every argument that the client knows for a parameter.
pub(crate) fn choices(monitor: &Monitor, function: Function, param: Param) -> Vec<Choice> {
    let plain = |value| Choice { value: Some(value), is_bad: false };
    let numbers = |all: &[i32]| all.iter().map(|&number| plain(Value::Number(number))).collect();
    let single = |classes: &[Class]| {
        let choose = |(handle, is_bad)| Choice { value: Some(Value::Handle(handle)), is_bad };
        handles(monitor, classes).map(choose).collect()
    };
    let is_required = function.required().contains(&param);

    let mut choices: Vec<Choice> = match param.ty() {
        Type::Handle(Class::Host) => single(&[Class::Host, Class::Mapping]),
        Type::Handle(class) => single(&[class]),
        Type::KernelArgument => single(&[Class::Memory, Class::Sampler]),
        Type::Handles(class) => lists(monitor, class, param != Param::After),
        Type::Index => numbers(&[0, 1]),
        Type::Status if param == Param::Until => numbers(&[0]),
        Type::Status if function == Function::SetUserEventStatus => numbers(&[0, FAILURE, 1]),
        Type::Status => numbers(&[0, 1, 2, 3]),
        Type::Code => numbers(&[Code::OUT_OF_HOST_MEMORY.0]),
        Type::Info => function.infos().map(|info| plain(Value::Info(info))).collect(),
        Type::Signature => vec![plain(Value::Signature(vec![Kind::Buffer]))],
        Type::Region => [0, 64].map(|start| plain(Value::Region(Region::run(start, 96)))).into(),
        Type::Choice(_) => numbers(&[0, 1]),
        _ if is_required => vec![plain(Value::Flag(true)), plain(Value::Flag(false))],
        _ => vec![plain(Value::Flag(true))],
    };
    if !is_required {
        choices.insert(0, Choice { value: None, is_bad: false });
    }
    choices
}

/// Every handle that the client has been given, then NULL and garbage. Each comes with whether it
/// is bad where one of `classes` is expected.
fn handles(monitor: &Monitor, classes: &[Class]) -> impl Iterator<Item = (Handle, bool)> {
    let named = monitor.ledger.objects.iter().filter(|(_, entry)| entry.is_named);
    named
        .map(|(&id, entry)| {
            (Handle::Of(id), entry.references == 0 || !classes.contains(&entry.kind.class()))
        })
        .chain([(Handle::Null, true), (Handle::Garbage, true)])
}

/// Each handle alone, and each pair of good ones.
fn lists(monitor: &Monitor, class: Class, with_empty: bool) -> Vec<Choice> {
    let list = |handles, is_bad| Choice { value: Some(Value::Handles(handles)), is_bad };
    let all: Vec<(Handle, bool)> = handles(monitor, &[class]).collect();
    let good = || all.iter().filter(|(_, is_bad)| !is_bad).map(|&(handle, _)| handle);
    let pairs = good().flat_map(|a| good().filter(move |&b| a < b).map(move |b| vec![a, b]));
    (all.iter().map(|&(handle, is_bad)| list(vec![handle], is_bad)))
        .chain(pairs.map(|pair| list(pair, false)))
        .chain(with_empty.then(|| list(Vec::new(), false)))
        .collect()
}

/// Every call of a function with up to `max_bad` bad arguments, and the `optional` parameters.
pub(crate) fn calls(
    monitor: &Monitor,
    function: Function,
    optional: &[Param],
    max_bad: usize,
) -> impl Iterator<Item = Call> {
    let is_used = |param: &Param| {
        function.required().contains(param)
            || optional.contains(param)
            || (function, *param) == (Function::EnqueueMarker, Param::WantEvent)
    };
    let mut calls = vec![(Call::new(Id::nth(0), function), 0)];
    for param in function.params().filter(is_used) {
        let mut longer = Vec::new();
        for choice in choices(monitor, function, param) {
            for (call, bad) in &calls {
                let bad = bad + usize::from(choice.is_bad);
                if bad <= max_bad {
                    longer.push((choice.given_to(call.clone(), param), bad));
                }
            }
        }
        calls = longer;
    }
    calls.into_iter().map(|(call, _)| with_canonical_id(monitor, call))
}

impl Choice {
    pub fn given_to(&self, call: Call, param: Param) -> Call {
        match &self.value {
            Some(value) => call.with(param, value.clone()),
            None => call,
        }
    }
}

/// Names a call by what it makes ("the second sampler", "this buffer's first callback") instead of
/// by when it was made, so that independent calls reach one state in either order.
pub(crate) fn with_canonical_id(monitor: &Monitor, mut call: Call) -> Call {
    /// The distance between two series of names. The first series is left to the set-up.
    const SERIES: u64 = 100;
    let of_kind = |kind: Kind| (2 + kind as u64) * SERIES;
    let first = match call.function.operation() {
        Operation::Create(kind) => of_kind(kind),
        Operation::Enqueue => of_kind(Kind::Event),
        _ if call.flag(Param::Notify) => {
            let object = subject(&call).and_then(Id::call_number).unwrap_or(SERIES);
            (SERIES + object) * SERIES
        }
        _ => SERIES,
    };
    let mut number = first;
    while monitor.knows(Id::nth(number)) {
        number += 1;
    }
    call.id = Id::nth(number);
    call
}

/// The application's threads that are between calls.
pub(crate) fn idle_threads(model: &State, threads: u64) -> impl Iterator<Item = Thread> {
    (0..threads).map(Thread::Numbered).filter(|&thread| model.activity(thread).is_none())
}

/// The threads on which a callback is between calls.
pub(crate) fn callback_threads(model: &State) -> impl Iterator<Item = Thread> {
    let inside =
        model.activities().filter(|(_, activity)| matches!(activity, Activity::Callback(_)));
    inside.map(|(thread, _)| thread)
}
