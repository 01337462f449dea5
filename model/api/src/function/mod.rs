//! The table of functions. Scenarios, traces, the layer, the recorder and the calls on real drivers
//! are all read or made from it.
//!
//! A row looks like this:
//!
//! ```text
//! clEnqueueMapBuffer(QUEUE, reads(BUFFER), Blocking, ...) -> Pointer
//!     as EnqueueMapBuffer: Enqueue + Maps, slot(56, V1_1), also [Long];
//! ```
//!
//! It gives the C function with the [`Role`] of each argument and what it [`Returns`] unless that
//! is a code; then its name in Rust, its [`Operation`], any [`Effect`]s and its [`Binding`]. The
//! parameters of scenarios and traces follow from the roles. `needs` and `also` list required and
//! optional ones that no argument stands for.
//!
//! Scenarios can call the rows under `Scenarios`. Only a recorded program has those under
//! `Programs`.

#[macro_use]
mod row;
#[macro_use]
mod fabric;
#[macro_use]
mod gni;
#[macro_use]
mod opencl;
mod role;

pub use role::{Access, Arg, Callback, Need, Operand, Role};
pub use row::{Binding, Effect, Operation, Returns};
pub use table::{Function, Group};

use crate::{Api, Code, Info, Kind, Param, Type, Version};
use row::{Callers, Row};
use std::fmt;
use table::ROWS;

mod table {
    use super::role::{Role::*, *};
    use super::row::*;
    use crate::{Kind, Param, Version::*};

    table!([
        Devices Contexts Queues Memory Svm Programs Builds Kernels Events Waits Transfers Mappings
        Sharing CommandBuffers Usm Tracing Host Fabric Gni
    ]);
}

/// The functions with these callers, at the start of an array, and how many they are.
const fn called_by(callers: Callers) -> ([Function; Function::TABLE.len()], usize) {
    let (mut found, mut count, mut at) = ([Function::TABLE[0]; Function::TABLE.len()], 0, 0);
    while at < ROWS.len() {
        if ROWS[at].callers as u8 == callers as u8 {
            found[count] = Function::TABLE[at];
            count += 1;
        }
        at += 1;
    }
    (found, count)
}

impl Function {
    /// The functions that scenarios can call.
    pub const ALL: &[Function] = {
        let (found, count) = &const { called_by(Callers::Scenarios) };
        found.split_at(*count).0
    };
    /// The functions that only the trace of a program has.
    pub const RECORDED_ONLY: &[Function] = {
        let (found, count) = &const { called_by(Callers::Programs) };
        found.split_at(*count).0
    };

    #[inline(always)]
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The function of this name, if scenarios can call it.
    pub fn from_name(name: &str) -> Option<Function> {
        Function::recorded(name).filter(|function| function.row().callers == Callers::Scenarios)
    }

    pub fn group(self) -> Group {
        self.row().group
    }

    pub fn binding(self) -> &'static Binding {
        &self.row().binding
    }

    /// Its place in an OpenCL driver's dispatch table.
    pub fn slot(self) -> Option<usize> {
        if let Binding::Slot(index, _) = *self.binding() { Some(index.into()) } else { None }
    }

    /// Whether a program has to look it up by name.
    pub fn is_extension(self) -> bool {
        matches!(self.binding(), Binding::Extension { .. })
    }

    /// The first version that can have this function.
    pub fn since(self) -> Version {
        match *self.binding() {
            Binding::Slot(_, version) | Binding::Library(version) => version,
            Binding::Extension { .. } => Version::V1_1,
        }
    }

    pub fn api(self) -> Api {
        self.since().api()
    }

    /// Whether this API's scenarios and traces have it. libfabric shares the host's with OpenCL.
    pub fn belongs_to(self, api: Api) -> bool {
        self.api() == api || (self.group() == Group::Host && api == Api::Fabric)
    }

    /// The arguments of an OpenCL function in C.
    pub fn args(self) -> &'static [Arg] {
        self.row().args
    }

    pub fn roles(self) -> impl Iterator<Item = Role> {
        self.args().iter().map(|arg| arg.role)
    }

    /// The arguments behind which its command reads or writes.
    pub fn operands(self) -> impl Iterator<Item = Operand> {
        let is_source = |arg: &Arg| arg.access == Some(Access::Read) && arg.role != Role::Host;
        self.args().iter().enumerate().filter_map(move |(at, arg)| {
            let bytes = match (arg.role, arg.access?) {
                (Role::Host, _) => Param::HostBytes,
                (_, Access::Write) if self.args().iter().any(is_source) => Param::TargetBytes,
                _ => Param::Bytes,
            };
            Some(Operand { at, role: arg.role, access: arg.access?, bytes })
        })
    }

    /// Whether its bytes may be the rows of a rectangle in a buffer.
    pub fn takes_rectangles(self) -> bool {
        self.roles().filter(|&role| role == Role::Pitch).count() == 4
    }

    pub fn returns(self) -> Returns {
        self.row().returns
    }

    #[inline]
    pub fn operation(self) -> Operation {
        self.row().operation
    }

    #[inline]
    pub fn has(self, effect: Effect) -> bool {
        self.row().effects & 1 << effect as u32 != 0
    }

    /// Whether it has no effect but some of these.
    #[inline]
    pub fn has_only(self, effects: &[Effect]) -> bool {
        effects.iter().fold(self.row().effects, |rest, &effect| rest & !(1 << effect as u32)) == 0
    }

    /// Whether it always waits for work. [`Call::blocks`](crate::Call::blocks) heeds arguments too.
    pub fn blocks(self) -> bool {
        self.has(Effect::Blocks)
    }

    pub fn flushes(self) -> bool {
        self.has(Effect::Flushes)
    }

    pub fn maps(self) -> bool {
        self.has(Effect::Maps)
    }

    /// The code with which a build, a compile or a link says that the program is at fault.
    pub fn build_failure(self) -> Code {
        match self {
            _ if self.has(Effect::Links) => Code::LINK_PROGRAM_FAILURE,
            _ if self.has(Effect::Compiles) => Code::COMPILE_PROGRAM_FAILURE,
            _ => Code::BUILD_PROGRAM_FAILURE,
        }
    }

    /// The kind of its `notify`, unless that is a native kernel.
    pub fn callback(self) -> Option<Callback> {
        self.roles().find_map(|role| if let Role::Notify(kind) = role { Some(kind) } else { None })
    }

    #[inline]
    pub fn required(self) -> &'static [Param] {
        self.row().required.as_slice()
    }

    /// A scenario's parameters, the required ones first. Any OpenCL call can be made to `fail`.
    pub fn params(self) -> impl Iterator<Item = Param> {
        let is_drivers = self.api() == Api::OpenCl && self.group() != Group::Host;
        let injected = is_drivers.then_some(Param::Fail);
        self.required().iter().chain(self.row().optional.as_slice()).copied().chain(injected)
    }

    /// The parameters that a program's trace can give.
    pub fn recorded_params(self) -> impl Iterator<Item = Param> {
        use Param::*;
        let is_staged =
            |param| matches!(param, Fail | Long | Abort | Broken | Until | Parameters | Profiling);
        let implied = self.args().iter().filter(|arg| arg.need == Need::Implied);
        (self.params().filter(move |&param| !is_staged(param)))
            .chain(implied.filter_map(|arg| arg.role.param()))
            .chain(self.roles().any(|role| role == Role::ArgumentValue).then_some(IsObject))
            .chain(self.recorded_extents())
            .chain([Unseen])
    }

    /// What only a program's trace says about a call, and the memory that it concerns.
    fn recorded_extents(self) -> impl Iterator<Item = Param> {
        use Param::*;
        let has_pointers =
            self.roles().any(|role| matches!(role, Role::NthPointer(_) | Role::Host));
        let all: &[Param] = match self.operation() {
            Operation::Create(Kind::Buffer | Kind::Image) => &[Bytes, HostBytes, Access, Loan],
            Operation::Create(Kind::SubBuffer) => &[Access],
            Operation::Create(Kind::Svm) => &[FineGrained],
            Operation::SetArgument => &[Access],
            Operation::Post if self.direction().is_some() => &[Flags, ContextIsFree, Digest],
            Operation::Enqueue if has_pointers => {
                &[Bytes, TargetBytes, Host, HostBytes, HostTargetBytes, Loan]
            }
            _ => &[],
        };
        all.iter().copied().filter(move |&param| self.params().all(|own| own != param))
    }

    /// How many handles a scenario must list for `param`, if the list stands for separate arguments.
    pub fn list_length(self, param: Param) -> Option<usize> {
        let roles = || self.roles().filter(|role| role.param() == Some(param));
        let is_list = matches!(param.ty(), Type::Handles(_));
        let is_single =
            |role| matches!(role, Role::NthImage(_) | Role::NthPointer(_) | Role::SvmPointer(_));
        (is_list && roles().any(is_single)).then(|| roles().count())
    }

    /// Whether a call that succeeds gives a count or an id, where the C function returns one.
    pub fn answers_number(self) -> bool {
        self.has(Effect::Counts)
    }

    /// Whether something can depend on how long a call lasts, and not only on its effect. Kernel
    /// setters clash by overlapping, a build's reply depends on when it returns, a poll makes
    /// progress for as long as it lasts, and a NIC's callbacks may begin until its free returns.
    pub fn duration_matters(self) -> bool {
        matches!(self.operation(), Operation::SetArgument | Operation::Build | Operation::Poll)
            || self.has(Effect::Clones)
            || self.has(Effect::Links)
            || self == Function::NicFree
    }

    /// The kind of handle that the function returns, not counting a command's event.
    #[inline]
    pub fn makes(self) -> Option<Kind> {
        match self.operation() {
            Operation::Discover(kind) | Operation::Create(kind) => Some(kind),
            Operation::Post => Some(Kind::Operation),
            _ => self.maps().then_some(Kind::Mapping),
        }
    }

    /// The queries that this function takes.
    pub fn infos(self) -> impl Iterator<Item = Info> {
        Info::ALL.iter().copied().filter(move |&info| {
            self.operation() == Operation::Query
                && self.required()[0].ty() == Type::Handle(info.class())
                && (info == Info::BuildStatus) == (self == Function::GetProgramBuildInfo)
        })
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
