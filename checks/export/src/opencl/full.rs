//! An OpenCL scenario's part of a full program.

use super::arguments::{Arguments, Spelling, declarations};
use super::{OpenCl, Signature, lacking_codes, query_of};
use crate::full::{Dialect, function};
use crate::names::Pool;
use crate::text::{declaration, literal};
use tenure_model::c::Returns;
use tenure_model::{Effect, Kind, Operation, Param, Stage, Version};
use tenure_staging::{Feature, c_type, kernels};

/// What starts a further line of a statement, and of a call's arguments.
const NEW_LINE: &str = "\n         ";
const CONTINUED: &str = "\n             ";
/// How much of a call's arguments goes on one line.
const WIDTH: usize = 80;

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
            let ty = c_type(self.class_of(variable));
            format!("static {};", declaration(ty, &self.names.variable(variable)))
        };
        let (platform, device) = (self.options.platform, self.options.device);
        let mut lines = vec![format!("enum {{ FIRST_PLATFORM = {platform}, DEVICE = {device} }};")];
        lines.extend((0..self.scenario.variables.len()).map(declare));
        lines.extend(self.sources().into_iter().map(|(name, text)| declare_source(&name, text)));
        lines.extend(self.has_garbage().then(|| "static uint64_t garbage[8192];".to_owned()));
        lines.extend(self.has_long_launch.then(calibration));
        format!("{}\n\n{}", lines.join("\n"), self.check_features())
    }

    fn call(&self, index: usize) -> Result<String, String> {
        let (names, site) = (self.names, &self.scenario.sites[index]);
        let result = site.result.map_or("handle".to_owned(), |made| names.variable(made));
        let mut parts = match site.call.function.operation() {
            Operation::Discover(kind) => {
                let found = match (kind, site.call.number(Param::Index).unwrap_or(0)) {
                    (Kind::Platform, _) => "platform".to_owned(),
                    (_, index) => format!("nth_device({})", self.device_at(index as usize)),
                };
                vec![format!("{result} = {found}; code = CL_SUCCESS")]
            }
            Operation::Create(Kind::HostMemory) | Operation::Touch => {
                vec![format!("{}; code = CL_SUCCESS", self.without_driver(site, &result))]
            }
            _ => self.with_driver(index, &result),
        };
        let lacks = lacking_codes(self.scenario, site).into_iter();
        let tests = Vec::from_iter(lacks.map(|code| format!("code != {}", code.0))).join(" && ");
        parts.extend(
            (!tests.is_empty()).then(|| format!("require({tests}, \"{}\")", site.call.function)),
        );
        if let Some(mark) = names.call_mark(index) {
            let made = site.event.or(site.result).map(|made| names.variable(made));
            parts.extend(made.as_ref().map(|made| format!("handle = {made}")));
            let queue = made.filter(|_| self.checks.needs_thread_of(index));
            parts.extend(queue.map(|queue| format!("note_queue_thread({mark}, {queue})")));
        }
        Ok(parts.join(&format!(";{NEW_LINE}")))
    }

    /// A link's callback can use the new program before the call has returned it.
    fn prologue(&self, routine: usize) -> Option<String> {
        let site = self.scenario.registration_of(routine)?;
        let program = site.result.filter(|_| site.call.function.has(Effect::Links))?;
        let (program, mark) = (self.names.variable(program), self.names.mark(routine));
        Some(format!("{program} = (cl_program)passed_to({mark});"))
    }
}

impl OpenCl<'_> {
    fn with_driver(&self, index: usize, result: &str) -> Vec<String> {
        let (names, site, lowered) =
            (self.names, &self.scenario.sites[index], &self.lowered[index]);
        let user_data = site.callback.map(|routine| {
            format!("calling({}, {})", names.mark(routine), names.optional_body(routine))
        });
        let spelling = Spelling {
            platform: Some("platform".to_owned()),
            device: "device".to_owned(),
            code: "code".to_owned(),
            number: Some("number".to_owned()),
            handle: site.call.info().map(|_| "handle".to_owned()),
            function: Signature::of(site).name().to_owned(),
            user_data: user_data.unwrap_or_default(),
            long_spins: "long_launch(&long_spins)".to_owned(),
            has_union: true,
        };
        let mut locals = Vec::new();
        let arguments = Arguments::of(self, index, &spelling, &Pool::default(), &mut locals);
        let call = format!("{}({})", site.call.function, separated(arguments));
        let statement = match (site.call.function.returns(), lowered.code_if_null) {
            (_, Some(code)) => format!("code = ({result} = {call}) ? CL_SUCCESS : {code}"),
            (Returns::Code, _) => format!("code = {call}"),
            (Returns::Nothing, _) => format!("{call}; code = CL_SUCCESS"),
            (Returns::Pointer | Returns::Function, _) => format!("{result} = {call}"),
        };
        let mut parts = declarations(&locals);
        parts.push(match site.call.number(Param::Until).map(Stage::describe) {
            Some(until) => format!(
                "do {statement};{NEW_LINE}while (code == CL_SUCCESS && number > {until} && nap())"
            ),
            None => statement,
        });
        parts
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
        for feature in self.features() {
            let (_, query, test) = query_of(feature);
            lines
                .push(format!("require(device_has({query}) {test}, {});", literal(feature.name())));
        }
        let compiles = self.features().contains(&Feature::Compiler);
        lines.extend(compiles.then(|| "note_compiler();".to_owned()));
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

/// With commas between them, and a new line where one grows long.
fn separated(items: Vec<String>) -> String {
    let join = |text: String, item: String| {
        let line = text.len() - text.rfind(CONTINUED).map_or(0, |at| at + CONTINUED.len());
        let gap = if line + item.len() > WIDTH { CONTINUED } else { " " };
        format!("{text},{gap}{item}")
    };
    items.into_iter().reduce(join).unwrap_or_default()
}
