//! OpenCL scenarios: what a full program and a plain one both need to know of them.

mod arguments;
mod full;
mod plain;

pub(crate) use plain::Plain;

use crate::Options;
use crate::claims::Checks;
use crate::names::Names;
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::c::Callback;
use tenure_model::{
    Class, Code, Excuse, Function, Kind, Operation, Param, Semantics, Type, Version,
};
use tenure_scenario::{Operand, Scenario, Site};
use tenure_staging::{Expr, Feature, Lowered, Staged, cannot_stage};

pub(crate) struct OpenCl<'a> {
    scenario: &'a Scenario,
    names: &'a Names<'a>,
    checks: &'a Checks<'a>,
    options: &'a Options,
    /// By site.
    lowered: Vec<Lowered>,
    has_long_launch: bool,
    allocation_size: usize,
}

impl<'a> OpenCl<'a> {
    pub fn new(
        names: &'a Names<'a>,
        checks: &'a Checks<'a>,
        options: &'a Options,
    ) -> Result<OpenCl<'a>, &'static str> {
        let scenario = names.scenario;
        cannot_stage(scenario).map_or(Ok(()), Err)?;
        let staged = Staged::new(scenario)?;
        let lower = |site| staged.lower(scenario, site, &|operand| operand == Operand::Null);
        let lowered = (0..scenario.sites.len()).map(lower).collect();
        let (has_long_launch, allocation_size) =
            (staged.has_long_launch(), staged.allocation_size());
        Ok(OpenCl { scenario, names, checks, options, lowered, has_long_launch, allocation_size })
    }

    fn class_of(&self, variable: usize) -> Option<Class> {
        let query = self.scenario.sites[self.scenario.variables[variable].site].call.info();
        self.scenario
            .kind_of(variable)
            .map(Kind::class)
            .or(query.and_then(|info| info.handle_class()))
    }

    fn features(&self) -> BTreeSet<Feature> {
        self.scenario.sites.iter().flat_map(|site| Feature::needed_by(&site.call)).collect()
    }

    /// The programs' sources, by their names in C.
    fn sources(&self) -> BTreeMap<String, &str> {
        let args = self.lowered.iter().flat_map(|call| &call.args);
        args.filter_map(|arg| match arg {
            Expr::Source { name, text } => Some((format!("kernel_{name}"), text.as_str())),
            _ => None,
        })
        .collect()
    }

    fn has_garbage(&self) -> bool {
        let mut values = self.scenario.sites.iter().flat_map(|site| site.call.args());
        values.any(|(_, value)| value.handles().contains(&Operand::Garbage))
    }

    /// The platform's number for the scenario's device. The chosen one comes first.
    fn device_at(&self, index: usize) -> usize {
        match index {
            0 => self.options.device,
            _ if index <= self.options.device => index - 1,
            _ => index,
        }
    }

    /// What the host does to its own memory. It reads or writes the first of its bytes.
    fn without_driver(&self, site: &Site, result: &str) -> String {
        let call = &site.call;
        let memory = call.first_handle().map_or(String::new(), |&host| self.operand(host, None));
        let start = call.region(Param::Bytes).map_or(0, |bytes| bytes.start);
        match call.function {
            Function::Malloc => format!("{result} = memalign(4096, {})", self.allocation_size),
            Function::Free => format!("free({memory})"),
            Function::HostRead => format!("(void)+((volatile char *){memory})[{start}]"),
            _ => format!("((volatile char *){memory})[{start}] = 1"),
        }
    }
}

/// The type of a feature's query, its name, and the test of its answer.
fn query_of(feature: Feature) -> (&'static str, &'static str, &'static str) {
    match feature {
        Feature::Compiler => ("cl_uint", "CL_DEVICE_COMPILER_AVAILABLE", "!= 0"),
        Feature::Images => ("cl_uint", "CL_DEVICE_IMAGE_SUPPORT", "!= 0"),
        Feature::Svm => ("cl_bitfield", "CL_DEVICE_SVM_CAPABILITIES", "!= 0"),
        Feature::SubDevices => ("cl_uint", "CL_DEVICE_PARTITION_MAX_SUB_DEVICES", "> 1"),
        Feature::OutOfOrder => (
            "cl_bitfield",
            "CL_DEVICE_QUEUE_PROPERTIES",
            "& CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE",
        ),
        Feature::NativeKernels => {
            ("cl_bitfield", "CL_DEVICE_EXECUTION_CAPABILITIES", "& CL_EXEC_NATIVE_KERNEL")
        }
    }
}

/// The codes with which the call says that the driver lacks a feature which no query shows.
fn lacking_codes(scenario: &Scenario, site: &Site) -> Vec<Code> {
    let call = &site.call;
    let registers =
        matches!(call.function.operation(), Operation::SetDestructor | Operation::SetEventCallback);
    let creates = matches!(call.function, Function::CreateSubDevices | Function::CreateImage);
    let is_lack = |code: &Code| {
        let excuse = |version| Excuse::of(call, *code, &Semantics::new(version));
        (registers || creates)
            && (Version::ALL.iter().filter(|&&version| version >= scenario.version))
                .any(|&version| excuse(version) == Some(Excuse::Feature))
    };
    Code::NAMED.iter().map(|&(_, code)| code).filter(is_lack).collect()
}

/// The type of the function that a call hands to the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Signature {
    Event,
    Error,
    SvmFree,
    Program,
    Context,
    Memory,
    NativeKernel,
}

impl Signature {
    fn of(site: &Site) -> Signature {
        let function = site.call.function;
        match (function.callback(), function.required().first().map(|param| param.ty())) {
            (None, _) => Signature::NativeKernel,
            (Some(Callback::Event), _) => Signature::Event,
            (Some(Callback::Error), _) => Signature::Error,
            (Some(Callback::SvmFree), _) => Signature::SvmFree,
            (Some(Callback::Build), _) | (_, Some(Type::Handle(Class::Program))) => {
                Signature::Program
            }
            (_, Some(Type::Handle(Class::Context))) => Signature::Context,
            (Some(Callback::Destructor), _) => Signature::Memory,
        }
    }

    /// Of the function that serves many callbacks.
    fn name(self) -> &'static str {
        match self {
            Signature::Event => "on_event",
            Signature::Error => "on_error",
            Signature::SvmFree => "on_svm_free",
            Signature::Program => "on_program",
            Signature::Context => "on_context",
            Signature::Memory => "on_memory",
            Signature::NativeKernel => "on_native_kernel",
        }
    }
}
