//! A call and its reply, as the model sees them.

use crate::c::Access;
use crate::{Code, Effect, Function, Info, Kind, Operation, Param, Region, Type};
use std::fmt;

/// The identity of a call, and of the object, command or callback that it makes.
///
/// Unlike an address, an `Id` is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u64);

impl Id {
    /// How many root devices the model tells apart.
    pub const ROOT_DEVICES: u64 = 64;
    /// The root device of a context that names none.
    pub const FIRST_DEVICE: Id = Id(0);
    const PLATFORM: Id = Id(Id::ROOT_DEVICES);
    /// What a breach is about when it concerns no object or call.
    pub const NOTHING: Id = Id(Id::ROOT_DEVICES + 1);
    /// A program's own memory, in which a region starts at its address. No call has made it.
    pub const ADDRESS_SPACE: Id = Id::NOTHING;
    const FIRST_CALL: u64 = Id::ROOT_DEVICES + 2;

    /// The identity of the caller's `n`th call, in any numbering that it likes.
    pub fn nth(n: u64) -> Id {
        Id(Id::FIRST_CALL + 2 * n)
    }

    /// The `n` of the call that made this. The platform and root devices have none.
    pub fn call_number(self) -> Option<u64> {
        Some(self.0.checked_sub(Id::FIRST_CALL)? / 2)
    }

    /// A map call makes two things: its command has the call's `Id`, and its mapping this one.
    pub fn mapping(self) -> Id {
        Id(self.0 + 1)
    }

    pub fn root_device(index: i32) -> Id {
        Id(u64::from(index.unsigned_abs()) % Id::ROOT_DEVICES)
    }

    /// Every pair whose first half is this, in an ordered set.
    pub fn pairs(self) -> std::ops::RangeInclusive<(Id, Id)> {
        (self, Id(0))..=(self, Id(u64::MAX))
    }

    /// Replaces each `Id` that `Display` wrote into `text` with the caller's name for it.
    pub fn spell_out(text: &str, name: &dyn Fn(Id) -> String) -> String {
        let spell = |(index, piece): (usize, &str)| match piece.parse() {
            Ok(number) if index % 2 == 1 => name(Id(number)),
            _ => piece.to_owned(),
        };
        text.split(['⟨', '⟩']).enumerate().map(spell).collect()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "⟨{}⟩", self.0)
    }
}

/// What the application passes where an object is expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Handle {
    Null,
    /// A value that no call has returned.
    Garbage,
    /// The handle of this object, whether or not it still exists.
    Of(Id),
}

impl Handle {
    pub fn id(self) -> Option<Id> {
        match self {
            Handle::Of(id) => Some(id),
            Handle::Null | Handle::Garbage => None,
        }
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Handle::Null => f.write_str("NULL"),
            Handle::Garbage => f.write_str("an unknown handle"),
            Handle::Of(id) => id.fmt(f),
        }
    }
}

/// A thread, of the application or of the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Thread {
    /// A thread that the caller has numbered.
    Numbered(u64),
    /// The driver's own thread for this queue.
    OfQueue(Id),
    /// Some other thread of the driver, which runs only this callback.
    Spare(Id),
}

/// An argument. `H` is how handles are written: the model's own [`Handle`], or a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value<H = Handle> {
    Handle(H),
    Handles(Vec<H>),
    Number(i32),
    /// A flag, or whether a function pointer is other than NULL.
    Flag(bool),
    Info(Info),
    Signature(Vec<Kind>),
    Bits(u64),
    Bytes(Vec<u8>),
    Region(Region),
}

impl<H> Value<H> {
    pub fn handles(&self) -> &[H] {
        match self {
            Value::Handle(handle) => std::slice::from_ref(handle),
            Value::Handles(handles) => handles,
            _ => &[],
        }
    }

    /// The same value with its handles written another way.
    pub fn map<T>(&self, mut convert: impl FnMut(&H) -> T) -> Value<T> {
        match self {
            Value::Handle(handle) => Value::Handle(convert(handle)),
            Value::Handles(handles) => Value::Handles(handles.iter().map(convert).collect()),
            Value::Number(number) => Value::Number(*number),
            Value::Flag(flag) => Value::Flag(*flag),
            Value::Info(info) => Value::Info(*info),
            Value::Signature(kinds) => Value::Signature(kinds.clone()),
            Value::Bits(bits) => Value::Bits(*bits),
            Value::Bytes(bytes) => Value::Bytes(bytes.clone()),
            Value::Region(region) => Value::Region(*region),
        }
    }
}

/// A function with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call<H = Handle> {
    pub id: Id,
    pub function: Function,
    /// Its sizes, flags and names are not given, and may be wrong. In a scenario they are right.
    pub has_unknown_arguments: bool,
    args: Vec<(Param, Value<H>)>,
}

impl<H> Call<H> {
    pub fn new(id: Id, function: Function) -> Self {
        Call { id, function, has_unknown_arguments: false, args: Vec::new() }
    }

    pub fn with(mut self, param: Param, value: Value<H>) -> Self {
        self.set(param, value);
        self
    }

    pub fn set(&mut self, param: Param, value: Value<H>) {
        self.args.retain(|(other, _)| *other != param);
        self.args.push((param, value));
    }

    pub fn args(&self) -> impl Iterator<Item = (Param, &Value<H>)> {
        self.args.iter().map(|(param, value)| (*param, value))
    }

    pub fn get(&self, param: Param) -> Option<&Value<H>> {
        self.args().find(|(other, _)| *other == param).map(|(_, value)| value)
    }

    /// The handles given for a parameter: none if it was left out.
    pub fn handles(&self, param: Param) -> &[H] {
        self.get(param).map_or(&[], Value::handles)
    }

    pub fn flag(&self, param: Param) -> bool {
        matches!(self.get(param), Some(Value::Flag(true)))
    }

    pub fn number(&self, param: Param) -> Option<i32> {
        match self.get(param) {
            Some(Value::Number(number)) => Some(*number),
            _ => None,
        }
    }

    /// A tag or a mask: zero if it was left out.
    pub fn bits(&self, param: Param) -> u64 {
        match self.get(param) {
            Some(Value::Bits(bits)) => *bits,
            _ => 0,
        }
    }

    pub fn region(&self, param: Param) -> Option<Region> {
        match self.get(param) {
            Some(Value::Region(region)) => Some(*region),
            _ => None,
        }
    }

    /// What a mapping is for, or the most that a kernel does with some memory.
    pub fn access(&self) -> Option<Access> {
        Some(if self.number(Param::Access)? == 0 { Access::Read } else { Access::Write })
    }

    /// The name that was chosen for a parameter of [`Type::Choice`].
    pub fn choice(&self, param: Param) -> Option<&'static str> {
        let Type::Choice(names) = param.ty() else { return None };
        names.get(usize::try_from(self.number(param)?).ok()?).copied()
    }

    /// The size of a message or a buffer: `len`, or else that of `data`, or else 16 bytes.
    pub fn length(&self) -> u32 {
        match (self.number(Param::Length), self.get(Param::Data)) {
            (Some(length), _) => length.unsigned_abs(),
            (None, Some(Value::Bytes(data))) => data.len() as u32,
            (None, _) => 16,
        }
    }

    /// `data`, cut or padded with zeros to [`Call::length`].
    pub fn data(&self) -> Vec<u8> {
        let Some(Value::Bytes(data)) = self.get(Param::Data) else { return Vec::new() };
        data.iter().copied().chain(std::iter::repeat(0)).take(self.length() as usize).collect()
    }

    pub fn info(&self) -> Option<Info> {
        match self.get(Param::Info) {
            Some(Value::Info(info)) => Some(*info),
            _ => None,
        }
    }

    pub fn signature(&self) -> Option<&[Kind]> {
        match self.get(Param::Parameters) {
            Some(Value::Signature(kinds)) => Some(kinds),
            _ => None,
        }
    }

    /// The handle that the function is applied to: its first parameter.
    pub fn first_handle(&self) -> Option<&H> {
        self.handles(*self.function.required().first()?).first()
    }

    /// The object whose handle a successful call returns, not counting a command's event.
    pub fn product(&self) -> Option<Id> {
        Some(match self.function.makes()? {
            Kind::Platform => Id::PLATFORM,
            Kind::RootDevice => Id::root_device(self.number(Param::Index).unwrap_or(0)),
            Kind::Mapping => self.id.mapping(),
            _ => self.id,
        })
    }

    /// Whether the call waits for work, which a callback must not do.
    pub fn blocks(&self) -> bool {
        let builds =
            self.function.operation() == Operation::Build || self.function.has(Effect::Links);
        self.function.blocks()
            || builds && !self.flag(Param::Notify)
            || self.flag(Param::Blocking)
            || self.args().any(|(param, _)| {
                matches!(param, Param::Until | Param::UntilFound | Param::Awaiting)
            })
    }

    /// Whether it registers a context's error callback, which may come any number of times.
    pub fn reports_errors(&self) -> bool {
        self.function.makes() == Some(Kind::Context) && self.flag(Param::Notify)
    }

    /// Whether the driver may keep it from returning for as long as some work is unfinished.
    pub fn may_block(&self) -> bool {
        self.blocks() || self.function == Function::ReleaseCommandQueue
    }

    /// The same call with its handles written another way.
    pub fn map<T>(&self, mut convert: impl FnMut(Param, &H) -> T) -> Call<T> {
        let mut convert_value =
            |param, value: &Value<H>| value.map(|handle| convert(param, handle));
        let args = self.args().map(|(param, value)| (param, convert_value(param, value))).collect();
        let Call { id, function, has_unknown_arguments, .. } = *self;
        Call { id, function, has_unknown_arguments, args }
    }
}

impl Call {
    /// The program that it builds, compiles or links.
    pub fn built(&self) -> Option<Id> {
        match self.function.operation() {
            Operation::Build => self.subject(),
            _ => self.function.has(Effect::Links).then_some(self.id),
        }
    }

    /// The allocations that its command frees. A function of the application's frees in its place.
    pub fn freed(&self) -> impl Iterator<Item = Id> {
        self.ids(Param::Pointers).filter(|_| !self.flag(Param::Notify))
    }

    pub fn ids(&self, param: Param) -> impl Iterator<Item = Id> {
        self.handles(param).iter().filter_map(|handle| handle.id())
    }

    pub fn object(&self, param: Param) -> Option<Id> {
        self.ids(param).next()
    }

    pub fn subject(&self) -> Option<Id> {
        self.first_handle()?.id()
    }

    pub fn mentioned(&self) -> impl Iterator<Item = Id> {
        self.args().flat_map(|(_, value)| value.handles()).filter_map(|handle| handle.id())
    }
}

/// What a call gives back besides its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Answer {
    Nothing,
    /// A handle for what the call made. `reuses` is the object that had the same address before.
    Created {
        reuses: Option<Id>,
    },
    Number(i32),
    Handle(Handle),
    Thread(Thread),
}

/// How a call returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reply {
    pub code: Code,
    pub answer: Answer,
}

impl Reply {
    pub fn code(code: Code) -> Reply {
        Reply { code, answer: Answer::Nothing }
    }

    pub fn success(answer: Answer) -> Reply {
        Reply { code: Code::SUCCESS, answer }
    }
}
