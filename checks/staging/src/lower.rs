//! What a scenario's call passes for each role.

use crate::expr::{Expr, Field, Lowered, Output, Trampoline, c_type};
use crate::kernels::Kernels;
use crate::layout::{IMAGE_SIDE, Layout, PIXEL};
use crate::origins::{compute_units, implied_device};
use std::ops::Range;
use tenure_api::c::{Access, Returns, Role};
use tenure_api::{Call, Class, Code, Info, Kind, Param, Region, Stage, Type};
use tenure_scenario::{Operand, Scenario};

const POINTER: usize = size_of::<usize>();
/// Enough for the name of any profile.
const TEXT_ANSWER: usize = 256;

/// The constants of OpenCL's headers with these names, or-ed together.
macro_rules! named {
    ($($name:ident)|+) => {
        Expr::Named([$(stringify!($name)),+].join(" | "), ($(opencl_sys::$name)|+) as i64)
    };
}

/// What the calls of one OpenCL scenario have in common.
pub struct Staged {
    layout: Layout,
    kernels: Kernels,
}

impl Staged {
    /// Fails for some of the scenarios that [`cannot_stage`](crate::cannot_stage) refuses.
    pub fn new(scenario: &Scenario) -> Result<Staged, &'static str> {
        Ok(Staged { layout: Layout::of(scenario), kernels: Kernels::of(scenario)? })
    }

    pub fn has_long_launch(&self) -> bool {
        self.kernels.has_long_launch()
    }

    /// The size of what a scenario's `malloc` gives.
    pub fn allocation_size(&self) -> usize {
        self.layout.buffer_size()
    }

    /// The call at `site`. A variable is NULL if its call has failed, which only a replay knows.
    pub fn lower(
        &self,
        scenario: &Scenario,
        site: usize,
        is_null: &dyn Fn(Operand) -> bool,
    ) -> Lowered {
        let call = &scenario.sites[site].call;
        let own = self.layout.region(site, call.flag(Param::Long));
        // A transfer is as long as its part of the host's memory.
        let length = call.region(Param::HostBytes).map_or(own.len(), |host| host.width as usize);
        let bytes = call.region(Param::Bytes).map_or(own.start..own.start + length, first_row);
        let lowering = Lowering { staged: self, scenario, site, call, bytes, is_null };
        let roles: Vec<Role> = call.function.roles().collect();
        let lower = |(at, &role): (usize, &Role)| match role {
            Role::Pitch => {
                lowering.pitch(roles[..at].iter().filter(|&&other| other == role).count())
            }
            _ => lowering.argument(role, roles.get(at + 1).copied()),
        };

        let lacks_code =
            call.function.returns() == Returns::Pointer && !lowering.has_role(Role::CodeOut);
        let likeliest = match lowering.is_given(Param::Context) {
            true => Code::OUT_OF_HOST_MEMORY,
            false => Code::INVALID_CONTEXT,
        };
        Lowered {
            args: roles.iter().enumerate().map(lower).collect(),
            block: lowering.block(),
            code_if_null: lacks_code.then_some(likeliest),
        }
    }
}

struct Lowering<'a> {
    staged: &'a Staged,
    scenario: &'a Scenario,
    site: usize,
    call: &'a Call<Operand>,
    /// The bytes that a command works on.
    bytes: Range<usize>,
    is_null: &'a dyn Fn(Operand) -> bool,
}

impl Lowering<'_> {
    /// A count or size is that of the `next` argument.
    fn argument(&self, role: Role, next: Option<Role>) -> Expr {
        let (call, layout, kernels) = (self.call, &self.staged.layout, &self.staged.kernels);
        match role {
            Role::Handle(Param::Device) => self.device(),
            Role::Handle(param) => self.handle(param, 0),
            Role::NthImage(nth) => self.handle(Param::Memories, nth),
            Role::HostPointer | Role::Host if call.get(Param::Host).is_some() => {
                self.within(Param::Host, 0, self.start_of(Param::HostBytes).unwrap_or(0))
            }
            Role::HostPointer | Role::AnyPointer => self.handle(Param::Svm, 0),
            Role::ArgumentValue => Expr::Array("void *", vec![self.handle(Param::Value, 0)]),
            Role::SvmPointer(param) if param == Param::Regions || self.has_role(Role::Size) => {
                self.within(param, 0, self.bytes.start)
            }
            Role::SvmPointer(param) => self.handle(param, 0),
            // The destination comes first.
            Role::NthPointer(0) => self.within(Param::Regions, 0, self.target()),
            Role::NthPointer(nth) => self.within(Param::Regions, nth, self.bytes.start),

            Role::List(Param::Regions) | Role::ExecInfo => {
                array("const void *", self.list(Param::Regions))
            }
            Role::List(param) => array(c_type(class_of(param)), self.list(param)),
            Role::Count => {
                number(next.and_then(Role::param).map_or(0, |param| self.list(param).len()))
            }
            Role::ValueSize => match next {
                Some(Role::ExecInfo) => pointers(self.list(Param::Regions).len()),
                _ => pointers(1),
            },
            Role::ExecInfoName => named!(CL_KERNEL_EXEC_INFO_SVM_PTRS),
            Role::Number(param) => {
                let value = call.number(param).unwrap_or(0);
                match param.ty() {
                    Type::Status => Expr::Named(Stage::describe(value), value.into()),
                    _ => Expr::Number(value.into()),
                }
            }
            Role::Constant(name, value) => Expr::Named(name.to_owned(), value as i64),

            Role::Notify(_) | Role::NativeFunction | Role::UserData if !self.has_callback() => {
                Expr::Null
            }
            Role::Notify(kind) => Expr::Function(Trampoline::Callback(kind)),
            Role::NativeFunction => Expr::Function(Trampoline::NativeKernel),
            Role::UserData => Expr::UserData,
            Role::NativeBlock => Expr::InBlock(0),
            Role::NativeBlockSize => pointers(self.block().len()),
            Role::NativePlaces => {
                array("const void *", (1..self.block().len()).map(Expr::InBlock).collect())
            }

            Role::Query => self.query(),
            Role::Room => self.output(next).0,
            Role::Answer | Role::OtherAnswer | Role::Products => self.output(Some(role)).1,
            Role::EventOut if call.flag(Param::WantEvent) => Expr::Out(Output::Event),
            Role::EventOut => Expr::Null,
            Role::CodeOut => Expr::Out(Output::Code),
            Role::PitchOut => Expr::Zeros("size_t", 1),

            Role::ContextProperties => {
                let properties = vec![named!(CL_CONTEXT_PLATFORM), Expr::Platform, number(0)];
                Expr::Array("cl_context_properties", properties)
            }
            Role::Partition => {
                let units = number(compute_units(self.scenario, self.site));
                let counts =
                    vec![named!(CL_DEVICE_PARTITION_BY_COUNTS), units, number(0), number(0)];
                Expr::Array("cl_device_partition_property", counts)
            }
            Role::QueueFlags => self.queue_flags(),
            Role::QueueProperties => {
                let properties = vec![named!(CL_QUEUE_PROPERTIES), self.queue_flags(), number(0)];
                Expr::Array("cl_queue_properties", properties)
            }
            Role::MemoryFlags if self.is_given(Param::Svm) || self.is_given(Param::Host) => {
                named!(CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR)
            }
            Role::MemoryFlags | Role::SvmFlags => named!(CL_MEM_READ_WRITE),
            Role::ImageFlags => named!(CL_MEM_READ_ONLY),
            Role::MapFlags if call.access() == Some(Access::Write) => named!(CL_MAP_WRITE),
            Role::MapFlags => named!(CL_MAP_READ),
            Role::BufferSize if call.get(Param::HostBytes).is_some() => number(self.bytes.len()),
            Role::BufferSize | Role::SvmSize => number(layout.buffer_size()),
            Role::SubBufferRegion => {
                let part =
                    call.region(Param::Bytes).map_or(layout.sub_buffer(self.site), first_row);
                let fields = vec![wide("origin", part.start), wide("size", part.len())];
                Expr::Struct("cl_buffer_region", fields)
            }
            // Every device that has images has this format.
            Role::ImageFormat => {
                let order = narrow("image_channel_order", named!(CL_RGBA));
                let data_type = narrow("image_channel_data_type", named!(CL_UNORM_INT8));
                Expr::Struct("cl_image_format", vec![order, data_type])
            }
            Role::ImageDescription => self.image_description(),

            Role::Sources => {
                let (name, text) = kernels.source(self.scenario, self.site);
                Expr::Source { name, text }
            }
            Role::Name => Expr::Text(kernels.name(self.scenario, self.site)),
            Role::Names => {
                let header = |nth| Expr::Text(format!("header{nth}.h"));
                array("const char *", (0..self.list(Param::Programs).len()).map(header).collect())
            }
            Role::WorkOffset if call.flag(Param::Long) => Expr::LongSpins,
            Role::WorkOffset => Expr::Null,
            Role::WorkSize => sizes(&[1]),

            Role::Blocking if call.flag(Param::Blocking) => named!(CL_TRUE),
            Role::Blocking => named!(CL_FALSE),
            Role::Offset if self.is_target(Role::Handle(Param::Buffer)) => number(self.target()),
            Role::Offset => number(self.bytes.start),
            Role::TargetOffset => number(self.target()),
            Role::Size => number(self.bytes.len()),
            Role::Origin if self.is_target(Role::Handle(Param::Image)) => {
                sizes(&[self.target() / PIXEL, 0, 0])
            }
            Role::Origin => sizes(&[self.span().start, 0, 0]),
            Role::TargetOrigin if self.is_target(Role::NthImage(1)) => {
                sizes(&[self.target() / PIXEL, 0, 0])
            }
            Role::TargetOrigin if self.takes_image() => {
                sizes(&[(self.site + IMAGE_SIDE / 2) % IMAGE_SIDE, 0, 0])
            }
            Role::TargetOrigin => sizes(&[self.target(), 0, 0]),
            Role::HostOrigin => sizes(&[0, 0, 0]),
            Role::Region => sizes(&[self.span().len(), self.rows(), 1]),
            Role::Host => Expr::HostMemory(self.bytes.len() * self.rows()),
            Role::Pattern => Expr::Struct("cl_uint", vec![narrow("", number(0x5eed))]),
            Role::PatternSize => number(size_of::<u32>()),
            Role::Color => Expr::Zeros("cl_float", 4),

            Role::Flags | Role::SubBufferFlags | Role::Pitch | Role::Alignment => number(0),
            Role::OtherQuery => number(0),
            Role::ImagePointer => Expr::Null,
            Role::Options | Role::Properties | Role::Sizes | Role::Queues => Expr::Null,
            Role::SizeOut | Role::CountOut | Role::Foreign | Role::Other => Expr::Null,
        }
    }

    fn has_role(&self, role: Role) -> bool {
        self.call.function.roles().any(|other| other == role)
    }

    fn start_of(&self, param: Param) -> Option<usize> {
        Some(self.call.region(param)?.start as usize)
    }

    /// Where a copy puts its bytes.
    fn target(&self) -> usize {
        self.start_of(Param::TargetBytes).unwrap_or(self.bytes.end)
    }

    /// Whether the scenario's `target_bytes` are those of this argument.
    fn is_target(&self, role: Role) -> bool {
        let mut operands = self.call.function.operands();
        self.call.get(Param::TargetBytes).is_some()
            && operands.any(|operand| operand.role == role && operand.bytes == Param::TargetBytes)
    }

    fn rows(&self) -> usize {
        self.call.region(Param::Bytes).map_or(1, |bytes| bytes.rows as usize)
    }

    /// A rectangle has a pitch for its rows and one for its slices, and then the same for its other end.
    fn pitch(&self, nth: usize) -> Expr {
        let region = match nth {
            0 => self.call.region(Param::Bytes),
            2 => self.call.region(Param::TargetBytes).or(self.call.region(Param::HostBytes)),
            _ => None,
        };
        number(region.map_or(0, |region| region.row_pitch as usize))
    }

    fn has_callback(&self) -> bool {
        self.scenario.sites[self.site].callback.is_some()
    }

    fn operand(&self, param: Param, nth: usize) -> Operand {
        self.call.handles(param).get(nth).copied().unwrap_or(Operand::Null)
    }

    fn is_given(&self, param: Param) -> bool {
        !(self.is_null)(self.operand(param, 0))
    }

    fn handle(&self, param: Param, nth: usize) -> Expr {
        Expr::Handle(self.operand(param, nth), class_of(param))
    }

    fn within(&self, param: Param, nth: usize, offset: usize) -> Expr {
        match self.operand(param, nth) {
            start if offset == 0 || (self.is_null)(start) => self.handle(param, nth),
            start => Expr::Within(start, offset),
        }
    }

    fn list(&self, param: Param) -> Vec<Expr> {
        let makes_context = self.call.function.makes() == Some(Kind::Context);
        match self.call.get(param) {
            None if makes_context => vec![Expr::FirstDevice],
            _ => (0..self.call.handles(param).len()).map(|nth| self.handle(param, nth)).collect(),
        }
    }

    /// The device that the call names, or else the first one of its context.
    fn device(&self) -> Expr {
        let sites = &self.scenario.sites;
        if self.call.get(Param::Device).is_some() {
            return self.handle(Param::Device, 0);
        }
        let implied = implied_device(self.scenario, &sites[self.site]);
        let variable = implied.and_then(|maker| sites[maker].result).map(Operand::Variable);
        variable.map_or(Expr::FirstDevice, |device| Expr::Handle(device, Some(Class::Device)))
    }

    /// A native kernel's user data, then its memory objects.
    fn block(&self) -> Vec<Expr> {
        if !self.has_role(Role::NativeBlock) {
            return Vec::new();
        }
        [vec![self.argument(Role::UserData, None)], self.list(Param::Memories)].concat()
    }

    fn query(&self) -> Expr {
        let info = self.call.info().expect("a query says what it asks for");
        let spelling = match info {
            // Only AMD's own headers define it.
            Info::QueueThread => format!("{:#x} /* {info} */", info.number()),
            _ => info.to_string(),
        };
        Expr::Named(spelling, info.number().into())
    }

    /// The room that an output needs, and its address.
    fn output(&self, role: Option<Role>) -> (Expr, Expr) {
        let size_of = |ty: &str, size: usize| Expr::Named(format!("sizeof({ty})"), size as i64);
        let made = self.call.function.makes().filter(|_| role == Some(Role::Products));
        match (made, self.call.info()) {
            (Some(kind), _) => (number(1), Expr::Out(Output::Handle(kind.class()))),
            (_, None) => (size_of("cl_ulong", 8), Expr::Zeros("cl_ulong", 1)),
            (_, Some(Info::PlatformProfile)) => {
                (number(TEXT_ANSWER), Expr::Zeros("char", TEXT_ANSWER))
            }
            (_, Some(Info::QueueThread)) => {
                (size_of("pthread_t", POINTER), Expr::Out(Output::Thread))
            }
            (_, Some(info)) => match info.handle_class() {
                Some(class) => (pointers(1), Expr::Out(Output::Handle(class))),
                None => (size_of("cl_int", 4), Expr::Out(Output::Number)),
            },
        }
    }

    fn queue_flags(&self) -> Expr {
        match (self.call.flag(Param::OutOfOrder), self.call.flag(Param::Profiling)) {
            (false, false) => number(0),
            (false, true) => named!(CL_QUEUE_PROFILING_ENABLE),
            (true, false) => named!(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
            (true, true) => {
                named!(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
            }
        }
    }

    fn image_description(&self) -> Expr {
        let (ty, height) = match self.is_given(Param::Buffer) {
            true => (named!(CL_MEM_OBJECT_IMAGE1D_BUFFER), 1),
            false => (named!(CL_MEM_OBJECT_IMAGE2D), IMAGE_SIDE),
        };
        let fields = vec![
            narrow("image_type", ty),
            wide("image_width", IMAGE_SIDE),
            wide("image_height", height),
            wide("image_depth", 1),
            wide("image_array_size", 1),
            wide("image_row_pitch", 0),
            wide("image_slice_pitch", 0),
            narrow("num_mip_levels", number(0)),
            narrow("num_samples", number(0)),
            Field { name: "buffer", is_narrow: false, value: self.handle(Param::Buffer, 0) },
        ];
        Expr::Struct("cl_image_desc", fields)
    }

    fn takes_image(&self) -> bool {
        self.has_role(Role::Handle(Param::Image)) || self.has_role(Role::NthImage(0))
    }

    /// What the command covers of a row: pixels of an image, or bytes of a buffer.
    fn span(&self) -> Range<usize> {
        let pixel = self.site % IMAGE_SIDE;
        match (self.takes_image(), self.call.get(Param::Bytes)) {
            (true, Some(_)) => self.bytes.start / PIXEL..self.bytes.end / PIXEL,
            (true, None) => pixel..pixel + 1,
            (false, _) => self.bytes.clone(),
        }
    }
}

fn first_row(region: Region) -> Range<usize> {
    region.start as usize..(region.start + region.width) as usize
}

fn class_of(param: Param) -> Option<Class> {
    if let Type::Handle(class) | Type::Handles(class) = param.ty() { Some(class) } else { None }
}

fn number(value: usize) -> Expr {
    Expr::Number(value as i64)
}

/// The size of this many pointers.
fn pointers(count: usize) -> Expr {
    let times = if count == 1 { String::new() } else { format!("{count} * ") };
    Expr::Named(format!("{times}sizeof(void *)"), (count * POINTER) as i64)
}

/// OpenCL takes NULL for an empty array.
fn array(ty: &'static str, items: Vec<Expr>) -> Expr {
    if items.is_empty() { Expr::Null } else { Expr::Array(ty, items) }
}

fn sizes(values: &[usize]) -> Expr {
    Expr::Array("size_t", values.iter().copied().map(number).collect())
}

fn wide(name: &'static str, value: usize) -> Field {
    Field { name, is_narrow: false, value: number(value) }
}

fn narrow(name: &'static str, value: Expr) -> Field {
    Field { name, is_narrow: true, value }
}
