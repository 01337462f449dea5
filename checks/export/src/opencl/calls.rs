//! One OpenCL call as C, with the arguments that `tenure replay` gives it.

use super::{OpenCl, c_type};
use tenure_drivers::staging::{IMAGE_SIDE, compute_units, implied_device};
use tenure_model::{
    Call, Class, Code, Excuse, Function, Info, Operation, Param, Semantics, Stage, Type, Version,
};
use tenure_scenario::{Operand, Site};

pub(super) struct Spelling<'a> {
    program: &'a OpenCl<'a>,
    index: usize,
    site: &'a Site,
    call: &'a Call<Operand>,
}

impl<'a> Spelling<'a> {
    pub fn new(program: &'a OpenCl<'a>, index: usize) -> Spelling<'a> {
        let site = &program.scenario.sites[index];
        Spelling { program, index, site, call: &site.call }
    }

    pub fn statement(&self) -> String {
        let mut parts = vec![match self.call.function.operation() {
            Operation::Discover(_) => self.discovery(),
            Operation::Create(_) => self.creation(),
            Operation::Query => self.query(),
            Operation::Enqueue => self.command(),
            _ => self.other(),
        }];
        let is_lack = |&&(_, code): &&(&str, Code)| {
            let mut versions =
                Version::ALL.iter().filter(|&&it| it >= self.program.scenario.version);
            versions.any(|&it| {
                Excuse::of(self.call, code, &Semantics::new(it)) == Some(Excuse::Feature)
            })
        };
        let lacks: Vec<String> =
            Code::NAMED.iter().filter(is_lack).map(|it| format!("code != {}", it.0)).collect();
        // `check_features` has seen to the rest.
        if matches!(
            self.call.function.operation(),
            Operation::SetDestructor | Operation::SetEventCallback
        ) && !lacks.is_empty()
            || matches!(self.call.function, Function::CreateSubDevices | Function::CreateImage)
        {
            parts.push(format!("require({}, \"{}\")", lacks.join(" && "), self.call.function));
        }
        if let Some(mark) = self.program.names.call_mark(self.index) {
            let made =
                self.site.event.or(self.site.result).map(|it| self.program.names.variable(it));
            parts.extend(made.as_ref().map(|it| format!("handle = {it}")));
            let queue = made.filter(|_| self.program.checks.needs_thread_of(self.index));
            parts.extend(queue.map(|queue| format!("note_queue_thread({mark}, {queue})")));
        }
        parts.join(";\n         ")
    }

    /// With a cast, if the scenario passes the wrong type on purpose.
    fn operand(&self, operand: Operand, class: Option<Class>) -> String {
        let cast = |it: &str| format!("({}){it}", c_type(class));
        match operand {
            Operand::Null => "NULL".to_owned(),
            Operand::Garbage => cast("garbage"),
            Operand::Variable(variable) => {
                let name = self.program.names.variable(variable);
                if class.is_none() || self.program.class_of(variable) == class {
                    name
                } else {
                    cast(&name)
                }
            }
        }
    }

    fn handle(&self, param: Param) -> String {
        let class = if let Type::Handle(class) = param.ty() { Some(class) } else { None };
        self.operand(self.call.handles(param).first().copied().unwrap_or(Operand::Null), class)
    }

    fn subject(&self) -> String {
        self.handle(self.call.function.required()[0])
    }

    /// A list as the API takes it: its length, and NULL if it is empty.
    fn list(&self, param: Param) -> String {
        let (Type::Handles(class), handles @ [_, ..]) = (param.ty(), self.call.handles(param))
        else {
            return "0, NULL".to_owned();
        };
        let items: Vec<String> = handles.iter().map(|&it| self.operand(it, Some(class))).collect();
        format!("{}, ({}[]){{{}}}", items.len(), c_type(Some(class)), items.join(", "))
    }

    /// Where the handle that the call gives goes.
    fn result(&self) -> String {
        self.site.result.map_or("handle".to_owned(), |it| self.program.names.variable(it))
    }

    fn place_for_result(&self, class: Class) -> String {
        match self.site.result {
            Some(_) => format!("&{}", self.result()),
            None => format!("({} *)&handle", c_type(Some(class))),
        }
    }

    fn device(&self) -> String {
        let scenario = self.program.scenario;
        let implied = implied_device(scenario, self.site).and_then(|it| scenario.sites[it].result);
        match (self.call.get(Param::Device), implied) {
            (Some(_), _) => self.handle(Param::Device),
            (None, Some(variable)) => {
                self.operand(Operand::Variable(variable), Some(Class::Device))
            }
            (None, None) => "device".to_owned(),
        }
    }

    fn discovery(&self) -> String {
        let found = match self.call.function {
            Function::GetPlatformIDs => "platform".to_owned(),
            _ => format!("nth_device({})", self.call.number(Param::Index).unwrap_or(0)),
        };
        format!("{} = {found}; code = CL_SUCCESS", self.result())
    }

    fn creation(&self) -> String {
        use Function::*;
        let (function, layout, result) = (self.call.function, &self.program.layout, self.result());
        let ordering = if self.call.flag(Param::OutOfOrder) {
            "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
        } else {
            "0"
        };
        let is_given = |param| self.handle(param) != "NULL";
        let rest = match function {
            CreateContext => {
                let devices = self
                    .call
                    .get(Param::Devices)
                    .map_or("1, &device".to_owned(), |_| self.list(Param::Devices));
                return format!("{result} = {function}(properties, {devices}, NULL, NULL, &code)");
            }
            CreateSubDevices => {
                let units = compute_units(self.program.scenario, self.index);
                let counts = format!(
                    "(cl_device_partition_property[]){{CL_DEVICE_PARTITION_BY_COUNTS, {units}, 0, 0}}"
                );
                return format!(
                    "code = {function}({},\n             {counts}, 1, {}, NULL)",
                    self.subject(),
                    self.place_for_result(Class::Device)
                );
            }
            SvmAlloc => {
                let failure = if is_given(Param::Context) {
                    "CL_OUT_OF_HOST_MEMORY"
                } else {
                    "CL_INVALID_CONTEXT"
                };
                let call = format!(
                    "{function}({}, CL_MEM_READ_WRITE, {}, 0)",
                    self.subject(),
                    layout.buffer_size()
                );
                return format!("code = ({result} = {call}) ? CL_SUCCESS : {failure}");
            }
            CreateCommandQueue => format!("{}, {ordering}, ", self.device()),
            CreateCommandQueueWithProperties => {
                format!(
                    "{}, (cl_queue_properties[]){{CL_QUEUE_PROPERTIES, {ordering}, 0}}, ",
                    self.device()
                )
            }
            CreateBuffer => {
                let flags = if is_given(Param::Svm) { " | CL_MEM_USE_HOST_PTR" } else { "" };
                format!(
                    "CL_MEM_READ_WRITE{flags}, {}, {}, ",
                    layout.buffer_size(),
                    self.handle(Param::Svm)
                )
            }
            CreateSubBuffer => {
                let bytes = layout.sub_buffer(self.index);
                format!(
                    "0, CL_BUFFER_CREATE_TYPE_REGION,\n             &(cl_buffer_region){{{}, {}}}, ",
                    bytes.start,
                    bytes.len()
                )
            }
            CreateImage => {
                let shape = match is_given(Param::Buffer) {
                    true => format!(
                        "CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = {IMAGE_SIDE}, .image_height = 1, .buffer = {}",
                        self.handle(Param::Buffer)
                    ),
                    false => format!(
                        "CL_MEM_OBJECT_IMAGE2D, .image_width = {IMAGE_SIDE}, .image_height = {IMAGE_SIDE}"
                    ),
                };
                format!(
                    "CL_MEM_READ_ONLY, &(cl_image_format){{CL_RGBA, CL_UNORM_INT8}},\n             &(cl_image_desc){{.image_type = {shape},\n                              .image_depth = 1, .image_array_size = 1}}, NULL, "
                )
            }
            CreateSampler => "CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, ".to_owned(),
            CreateProgramWithSource if self.call.flag(Param::Broken) => {
                "1, &broken_source, NULL, ".to_owned()
            }
            CreateProgramWithSource => "1, &source, NULL, ".to_owned(),
            CreateKernel => format!("\"{}\", ", self.program.kernels.name(self.index)),
            _ => String::new(),
        };
        format!("{result} = {function}({}, {rest}&code)", self.subject())
    }

    fn query(&self) -> String {
        let info = self.call.info().expect("a query says what it asks for");
        let answer = match (info, info.handle_class()) {
            (Info::PlatformProfile, _) => format!("{info}, 256, (char[256]){{0}}"),
            (Info::QueueThread, _) => {
                format!("0x403E /* {info} */, sizeof(pthread_t), &(pthread_t){{0}}")
            }
            (_, Some(class)) => format!("{info}, sizeof(void *), {}", self.place_for_result(class)),
            (_, None) => format!("{info}, sizeof number, &number"),
        };
        let device =
            if info == Info::BuildStatus { format!("{}, ", self.device()) } else { String::new() };
        let query =
            format!("code = {}({}, {device}{answer}, NULL)", self.call.function, self.subject());
        match self.call.number(Param::Until) {
            Some(until) => format!(
                "do {query};\n         while (code == CL_SUCCESS && number > {} && nap())",
                Stage::describe(until)
            ),
            None => query,
        }
    }

    fn command(&self) -> String {
        use Function::*;
        let (function, long) = (self.call.function, self.call.flag(Param::Long));
        let blocking = if self.call.flag(Param::Blocking) { "CL_TRUE" } else { "CL_FALSE" };
        let region = self.program.layout.region(self.index, long);
        let (at, size) = (region.start, region.len());
        let pattern = "&(cl_uint){0x5EED}, 4";
        let rest = match function {
            EnqueueReadBuffer | EnqueueWriteBuffer => {
                format!(
                    "{}, {blocking}, {at}, {size}, host_bytes({size}), ",
                    self.handle(Param::Buffer)
                )
            }
            EnqueueCopyBuffer => {
                format!(
                    "{}, {}, {at}, {}, {size}, ",
                    self.handle(Param::Buffer),
                    self.handle(Param::Target),
                    region.end
                )
            }
            EnqueueFillBuffer => {
                format!("{}, {pattern}, {at}, {size}, ", self.handle(Param::Buffer))
            }
            EnqueueReadImage | EnqueueWriteImage => format!(
                "{}, {blocking}, (size_t[]){{{}, 0, 0}}, (size_t[]){{1, 1, 1}},\n             0, 0, host_bytes({size}), ",
                self.handle(Param::Image),
                self.index % IMAGE_SIDE
            ),
            EnqueueMapBuffer => {
                format!("{}, {blocking}, CL_MAP_READ, {at}, {size}, ", self.handle(Param::Buffer))
            }
            EnqueueUnmapMemObject => {
                format!("{}, {}, ", self.handle(Param::Memory), self.handle(Param::Mapping))
            }
            EnqueueNDRangeKernel => {
                let spins = if long { "long_launch(&long_spins)" } else { "NULL" };
                format!("{}, 1, {spins}, (size_t[]){{1}}, NULL, ", self.handle(Param::Kernel))
            }
            EnqueueSvmMemFill => match self.handle(Param::Svm) {
                svm if svm == "NULL" || at == 0 => format!("{svm}, {pattern}, {size}, "),
                svm => format!("(char *){svm} + {at}, {pattern}, {size}, "),
            },
            EnqueueSvmFree => format!("{}, NULL, NULL, ", self.list(Param::Pointers)),
            _ => String::new(),
        };
        let event = match self.site.event {
            Some(variable) => format!("&{}", self.program.names.variable(variable)),
            None if self.call.flag(Param::WantEvent) => "&(cl_event){0}".to_owned(),
            None => "NULL".to_owned(),
        };
        let arguments = format!("{}, {rest}{}, {event}", self.subject(), self.list(Param::After));
        match function {
            EnqueueMapBuffer => format!("{} = {function}({arguments}, &code)", self.result()),
            _ => format!("code = {function}({arguments})"),
        }
    }

    fn other(&self) -> String {
        use Function::*;
        let (function, names) = (self.call.function, self.program.names);
        let notify = |trampoline| match self.site.callback {
            Some(it) => {
                format!("{trampoline}, calling({}, {})", names.mark(it), names.optional_body(it))
            }
            None => "NULL, NULL".to_owned(),
        };
        let status = Stage::describe(self.call.number(Param::Status).unwrap_or(0));
        let index = self.call.number(Param::Index).unwrap_or(0);
        let rest = match function {
            WaitForEvents => return format!("code = {function}({})", self.list(Param::Events)),
            SvmFree => {
                return format!(
                    "{function}({}, {}); code = CL_SUCCESS",
                    self.subject(),
                    self.handle(Param::Svm)
                );
            }
            SetContextDestructorCallback => notify("on_context"),
            SetMemObjectDestructorCallback => notify("on_memory"),
            SetProgramReleaseCallback => notify("on_program"),
            BuildProgram => format!("0, NULL, NULL, {}", notify("on_program")),
            SetEventCallback => format!("{status}, {}", notify("on_event")),
            SetUserEventStatus => status,
            SetKernelArg => {
                format!("{index}, sizeof(void *), &(void *){{{}}}", self.handle(Param::Value))
            }
            SetKernelArgSvmPointer => format!("{index}, {}", self.handle(Param::Svm)),
            _ => return format!("code = {function}({})", self.subject()),
        };
        format!("code = {function}({}, {rest})", self.subject())
    }
}
