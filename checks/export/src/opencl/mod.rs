//! OpenCL scenarios: their variables and the features that they need.

mod calls;

use crate::claims::Checks;
use crate::names::Names;
use crate::program::{Dialect, function};
use crate::text::literal;
use std::collections::{BTreeMap, BTreeSet};
use tenure_model::{Class, Effect, Kind, Version};
use tenure_scenario::{Operand, Scenario};
use tenure_staging::{Expr, Feature, Lowered, Staged, c_type, cannot_stage, kernels};

pub(crate) struct OpenCl<'a> {
    scenario: &'a Scenario,
    names: &'a Names<'a>,
    checks: &'a Checks<'a>,
    /// By site.
    lowered: Vec<Lowered>,
    has_long_launch: bool,
    allocation_size: usize,
}

impl<'a> OpenCl<'a> {
    pub fn new(names: &'a Names<'a>, checks: &'a Checks<'a>) -> Result<OpenCl<'a>, &'static str> {
        let scenario = names.scenario;
        cannot_stage(scenario).map_or(Ok(()), Err)?;
        let staged = Staged::new(scenario)?;
        let lower = |site| staged.lower(scenario, site, &|operand| operand == Operand::Null);
        let lowered = (0..scenario.sites.len()).map(lower).collect();
        let (has_long_launch, allocation_size) =
            (staged.has_long_launch(), staged.allocation_size());
        Ok(OpenCl { scenario, names, checks, lowered, has_long_launch, allocation_size })
    }

    fn class_of(&self, variable: usize) -> Option<Class> {
        let query = self.scenario.sites[self.scenario.variables[variable].site].call.info();
        self.scenario
            .kind_of(variable)
            .map(Kind::class)
            .or(query.and_then(|info| info.handle_class()))
    }

    fn check_features(&self) -> String {
        let (version, number) =
            (self.scenario.version, |version: Version| version.name().replace('.', ""));
        let mut lines =
            vec![format!("require(version() >= {}, \"OpenCL {version}\");", number(version))];
        for exempt in self.checks.exempt_versions() {
            let needs =
                format!("a version other than {exempt}, whose rules do not promise what it claims");
            lines.push(format!("require(version() != {}, {});", number(exempt), literal(&needs)));
        }
        let features: BTreeSet<Feature> =
            self.scenario.sites.iter().flat_map(|site| Feature::needed_by(&site.call)).collect();
        for feature in features {
            let has = match feature {
                Feature::Compiler => "device_has(CL_DEVICE_COMPILER_AVAILABLE) != 0",
                Feature::Images => "device_has(CL_DEVICE_IMAGE_SUPPORT) != 0",
                Feature::Svm => "device_has(CL_DEVICE_SVM_CAPABILITIES) != 0",
                Feature::SubDevices => "device_has(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > 1",
                Feature::OutOfOrder => {
                    "device_has(CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
                }
                Feature::NativeKernels => {
                    "device_has(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL"
                }
            };
            lines.push(format!("require({has}, {});", literal(feature.name())));
        }
        lines.extend(self.has_long_launch.then(|| "time_a_kernel();".to_owned()));
        function("check_features", "void", &lines)
    }
}

fn declare_source(name: &str, source: &str) -> String {
    let source: String = source.lines().map(|line| line.trim().to_owned() + "\n").collect();
    format!("static const char *{name} =\n    {};", literal(&source))
}

/// `time_a_kernel`, with the kernel and the bounds that a replay uses.
fn calibration() -> String {
    use kernels::{FEWEST_SPINS, LONG_MS, MOST_SPINS, UNTIMED_SPINS};
    let (name, source) = kernels::timed_kernel();
    format!(
        "\nenum {{ LONG_MS = {LONG_MS}, FEWEST_SPINS = {FEWEST_SPINS}, MOST_SPINS = {MOST_SPINS}, \
         UNTIMED_SPINS = {UNTIMED_SPINS} }};\nstatic const char *timed_name = {};\n{}\n\n{}",
        literal(&name),
        declare_source("timed_source", &source),
        include_str!("long_kernel.c").trim_end()
    )
}

impl Dialect for OpenCl<'_> {
    const USAGE: &'static str =
        "    cc this.c -lOpenCL -pthread && ./a.out [PART-OF-A-PLATFORM'S-NAME]";
    const HEADERS: &'static str = "\
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
";
    const PRELUDE: &'static str = include_str!("prelude.h");
    const PLUMBING: &'static [&'static str] = &[include_str!("plumbing.c")];

    fn declarations(&self) -> String {
        let declare = |variable| {
            format!("static {} {};", c_type(self.class_of(variable)), self.names.variable(variable))
                .replace("* ", "*")
        };
        let mut lines: Vec<String> = (0..self.scenario.variables.len()).map(declare).collect();
        let args = self.lowered.iter().flat_map(|call| &call.args);
        let sources: BTreeMap<_, _> = args
            .filter_map(|arg| {
                if let Expr::Source { name, text } = arg { Some((name, text)) } else { None }
            })
            .collect();
        lines.extend(sources.into_iter().map(|(name, text)| declare_source(name, text)));
        let mut values = self.scenario.sites.iter().flat_map(|site| site.call.args());
        let has_garbage = values.any(|(_, value)| value.handles().contains(&Operand::Garbage));
        lines.extend(has_garbage.then(|| "static uint64_t garbage[8192];".to_owned()));
        lines.extend(self.has_long_launch.then(calibration));
        format!("{}\n\n{}", lines.join("\n"), self.check_features())
    }

    fn call(&self, site: usize) -> Result<String, String> {
        Ok(calls::Printer::new(self, site).statement())
    }

    /// A link's callback can use the new program before the call has returned it.
    fn prologue(&self, routine: usize) -> Option<String> {
        let site = self.scenario.registration_of(routine)?;
        let program = site.result.filter(|_| site.call.function.has(Effect::Links))?;
        Some(format!("{} = passed_to({});", self.names.variable(program), self.names.mark(routine)))
    }
}
