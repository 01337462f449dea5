//! OpenCL scenarios: their variables and the features that they need.

mod calls;

use crate::claims::Checks;
use crate::names::Names;
use crate::program::{Dialect, function};
use crate::text::literal;
use std::collections::BTreeSet;
use tenure_drivers::staging::{self, BROKEN, Feature, Kernels, Layout, cannot_stage};
use tenure_model::{Call, Class, Function, Kind, Param, Version};
use tenure_scenario::{Operand, Scenario};

pub(crate) struct OpenCl<'a> {
    scenario: &'a Scenario,
    names: &'a Names<'a>,
    checks: &'a Checks<'a>,
    layout: Layout,
    kernels: Kernels,
}

impl<'a> OpenCl<'a> {
    pub fn new(names: &'a Names<'a>, checks: &'a Checks<'a>) -> Result<OpenCl<'a>, &'static str> {
        let scenario = names.scenario;
        cannot_stage(scenario).map_or(Ok(()), Err)?;
        Ok(OpenCl {
            scenario,
            names,
            checks,
            layout: Layout::of(scenario),
            kernels: Kernels::of(scenario)?,
        })
    }

    fn has_call(&self, fits: impl Fn(&Call<Operand>) -> bool) -> bool {
        self.scenario.sites.iter().any(|site| fits(&site.call))
    }

    fn class_of(&self, variable: usize) -> Option<Class> {
        let query = self.scenario.sites[self.scenario.variables[variable].site].call.info();
        self.scenario.kind_of(variable).map(Kind::class).or(query.and_then(|it| it.handle_class()))
    }

    fn check_features(&self) -> String {
        let (version, number) = (self.scenario.version, |it: Version| it.name().replace('.', ""));
        let mut lines =
            vec![format!("require(version() >= {}, \"OpenCL {version}\");", number(version))];
        for exempt in self.checks.exempt_versions() {
            let needs =
                format!("a version other than {exempt}, whose rules do not promise what it claims");
            lines.push(format!("require(version() != {}, {});", number(exempt), literal(&needs)));
        }
        let features: BTreeSet<Feature> =
            self.scenario.sites.iter().flat_map(|it| Feature::needed_by(&it.call)).collect();
        for feature in features {
            let has = match feature {
                Feature::Compiler => "device_has(CL_DEVICE_COMPILER_AVAILABLE) != 0",
                Feature::Images => "device_has(CL_DEVICE_IMAGE_SUPPORT) != 0",
                Feature::Svm => "device_has(CL_DEVICE_SVM_CAPABILITIES) != 0",
                Feature::SubDevices => "device_has(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > 1",
                Feature::OutOfOrder => {
                    "device_has(CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
                }
            };
            lines.push(format!("require({has}, {});", literal(feature.name())));
        }
        lines.extend(self.kernels.has_long_launch().then(|| "time_a_kernel();".to_owned()));
        function("check_features", "void", &lines)
    }
}

fn declare_source(name: &str, source: &str) -> String {
    let source: String = source.lines().map(|line| line.trim().to_owned() + "\n").collect();
    format!("static const char *{name} =\n    {};", literal(&source))
}

/// `time_a_kernel`, with the kernel and the bounds that a replay uses.
fn calibration() -> String {
    use staging::{FEWEST_SPINS, LONG_MS, MOST_SPINS, UNTIMED_SPINS};
    let (name, source) = staging::timed_kernel();
    format!(
        "\nenum {{ LONG_MS = {LONG_MS}, FEWEST_SPINS = {FEWEST_SPINS}, MOST_SPINS = {MOST_SPINS}, \
         UNTIMED_SPINS = {UNTIMED_SPINS} }};\nstatic const char *timed_name = {};\n{}\n\n{}",
        literal(&name),
        declare_source("timed_source", &source),
        include_str!("long_kernel.c").trim_end()
    )
}

fn c_type(class: Option<Class>) -> &'static str {
    match class {
        Some(Class::Platform) => "cl_platform_id",
        Some(Class::Device) => "cl_device_id",
        Some(Class::Context) => "cl_context",
        Some(Class::Queue) => "cl_command_queue",
        Some(Class::Memory) => "cl_mem",
        Some(Class::Sampler) => "cl_sampler",
        Some(Class::Program) => "cl_program",
        Some(Class::Kernel) => "cl_kernel",
        Some(Class::Event) => "cl_event",
        _ => "void *",
    }
}

impl Dialect for OpenCl<'_> {
    const USAGE: &'static str =
        "    cc this.c -lOpenCL -pthread && ./a.out [PART-OF-A-PLATFORM'S-NAME]";
    const HEADERS: &'static str = "\
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
";
    const PRELUDE: &'static str = include_str!("prelude.h");
    const PLUMBING: &'static [&'static str] = &[include_str!("plumbing.c")];

    fn declarations(&self) -> String {
        let declare = |it| {
            format!("static {} {};", c_type(self.class_of(it)), self.names.variable(it))
                .replace("* ", "*")
        };
        let mut lines: Vec<String> = (0..self.scenario.variables.len()).map(declare).collect();
        let creates_program = |broken| {
            self.has_call(|it| {
                it.function == Function::CreateProgramWithSource && it.flag(Param::Broken) == broken
            })
        };
        let is_garbage = |call: &Call<Operand>| {
            call.args().any(|(_, it)| it.handles().contains(&Operand::Garbage))
        };
        let optional = [
            (creates_program(false), declare_source("source", &self.kernels.source())),
            (
                creates_program(true),
                format!("static const char *broken_source = {};", literal(BROKEN)),
            ),
            (self.has_call(is_garbage), "static uint64_t garbage[8192];".to_owned()),
            (self.kernels.has_long_launch(), calibration()),
        ];
        lines
            .extend(optional.into_iter().filter_map(|(is_needed, text)| is_needed.then_some(text)));
        format!("{}\n\n{}", lines.join("\n"), self.check_features())
    }

    fn call(&self, site: usize) -> Result<String, String> {
        Ok(calls::Spelling::new(self, site).statement())
    }
}
