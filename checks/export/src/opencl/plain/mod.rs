//! An OpenCL scenario's part of a plain program.

mod callbacks;
mod calls;

use super::arguments::Local;
use super::{OpenCl, query_of};
use crate::plain::{Condition, Dialect, Function, Test, Variable, Writer};
use crate::text::literal;
use std::cell::RefCell;
use std::collections::BTreeMap;
use tenure_model::{Kind, Operation, Param, Version};
use tenure_scenario::{Fact, Site};
use tenure_staging::{Feature, c_type};

/// Some milliseconds on a processor, and some seconds in an interpreter.
const SPINS: &str = "1 << 20";

pub(crate) struct Plain<'a> {
    shared: &'a OpenCl<'a>,
    writer: &'a Writer<'a>,
    platform: String,
    device: String,
    /// The version whose headers it asks for.
    target: Version,
    /// By routine, what its calls' arguments point to.
    locals: RefCell<BTreeMap<usize, Vec<Local>>>,
}

impl<'a> Plain<'a> {
    pub const HELPERS: &'static str = include_str!("helpers.c");

    pub fn new(shared: &'a OpenCl<'a>, writer: &'a Writer<'a>) -> Plain<'a> {
        let (scenario, names) = (shared.scenario, shared.names);
        for variable in 0..scenario.variables.len() {
            let declared =
                Variable::new(c_type(shared.class_of(variable)), &names.variable(variable));
            writer.declare(declared.initially("NULL"));
        }
        for routine in scenario.sites.iter().filter_map(|site| site.callback) {
            writer.declare(Variable::new("Callback", &names.mark(routine)).lasting());
        }
        // The scenario's own name for it, if it has one.
        let name = |kind, ty, otherwise| {
            let finds_it = |site: &&Site| {
                site.call.function.operation() == Operation::Discover(kind)
                    && site.call.number(Param::Index).unwrap_or(0) == 0
            };
            let own = scenario.sites.iter().filter(finds_it).find_map(|site| site.result);
            own.map(|variable| names.variable(variable)).unwrap_or_else(|| {
                let name = writer.pool.fresh(otherwise);
                writer.declare(Variable::new(ty, &name));
                name
            })
        };
        let platform = name(Kind::Platform, "cl_platform_id", "platform");
        let device = name(Kind::RootDevice, "cl_device_id", "device");
        shared.sources().keys().for_each(|name| drop(writer.pool.fresh(name)));

        let versions = scenario.sites.iter().map(|site| site.call.function.since());
        let svm = shared.features().contains(&Feature::Svm).then_some(Version::V2_0);
        let target = versions.chain(svm).fold(Version::V1_2, Version::max).min(Version::V3_0);
        Plain { shared, writer, platform, device, target, locals: RefCell::default() }
    }

    /// The statements that put the nth platform or device in a variable.
    fn find(&self, kind: Kind, nth: usize, variable: &str) -> Vec<String> {
        let (ty, call) = match kind {
            Kind::Platform => ("cl_platform_id", "clGetPlatformIDs(".to_owned()),
            _ => {
                ("cl_device_id", format!("clGetDeviceIDs({}, CL_DEVICE_TYPE_ALL, ", self.platform))
            }
        };
        if nth == 0 {
            return vec![format!("CHECK({call}1, &{variable}, NULL));")];
        }
        let (all, count) = (self.writer.pool.fresh("found"), nth + 1);
        vec![
            format!("{ty} {all}[{count}] = {{NULL}};"),
            format!("CHECK({call}{count}, {all}, NULL));"),
            format!("if (!{all}[{nth}]) STOP(77, \"SKIP: there is no {ty} number {nth}\\n\");"),
            format!("{variable} = {all}[{nth}];"),
        ]
    }

    fn query(&self, name: &str, size: &str, place: &str) -> String {
        format!("clGetDeviceInfo({}, {name}, sizeof {size}, {place}, NULL)", self.device)
    }

    /// A driver that lacks a feature may lack its functions too. A build fails in good order.
    fn needs_asking(&self, feature: Feature) -> bool {
        let mut sites = self.shared.scenario.sites.iter();
        let first = sites.position(|site| Feature::needed_by(&site.call).any(|own| own == feature));
        feature != Feature::Compiler || first.is_some_and(|site| !self.writer.must_succeed(site))
    }
}

impl Dialect for Plain<'_> {
    fn set_up(&self) -> Vec<String> {
        let (shared, text) = (self.shared, self.writer.pool.fresh("text"));
        let mut lines = self.find(Kind::Platform, shared.options.platform, &self.platform);
        lines.extend(self.find(Kind::RootDevice, shared.options.device, &self.device));
        self.writer.declare(Variable::new("char", &text).array("[1024]"));
        lines.push(format!("CHECK({});", self.query("CL_DEVICE_NAME", &text, &text)));
        lines.push(format!("printf(\"On %s\\n\", {text}), fflush(stdout);"));

        let (version, exempt) = (shared.scenario.version, shared.checks.exempt_versions());
        let compare = |version| format!("strncmp({text}, \"OpenCL {version}\", 10)");
        let is_older = (version > Version::V1_2).then(|| Condition::less(&compare(version), "0"));
        let is_exempt = exempt.iter().map(|&version| !Condition::is(&compare(version)));
        let is_unfit = Condition::any(is_older.into_iter().chain(is_exempt));
        if is_unfit != Condition::FALSE {
            lines.push(format!("CHECK({});", self.query("CL_DEVICE_VERSION", &text, &text)));
            lines.push(format!("if ({is_unfit}) STOP(77, \"SKIP: not for %s\\n\", {text});"));
        }
        for feature in shared.features().into_iter().filter(|&feature| self.needs_asking(feature)) {
            let ((ty, name, test), answer) = (query_of(feature), self.writer.pool.fresh("has"));
            self.writer.declare(Variable::new(ty, &answer).initially("0"));
            lines.push(format!("{};", self.query(name, &answer, &format!("&{answer}"))));
            let lacks =
                if test == "!= 0" { format!("!{answer}") } else { format!("!({answer} {test})") };
            lines.push(format!(
                "if ({lacks}) STOP(77, \"SKIP: no {}\\n\");",
                feature.name().trim_start_matches("a ")
            ));
        }
        lines
    }

    fn call(&self, site: usize) -> Result<Vec<String>, String> {
        Ok(self.statements(site))
    }

    fn callback(&self, routine: usize, body: Vec<String>) -> Option<Function> {
        self.function(routine, body)
    }

    fn test(&self, fact: Fact) -> Option<Test> {
        self.test_of_callback(fact)
    }

    fn constants(&self) -> Vec<String> {
        let declare = |(name, source): (String, &str)| {
            let lines = source.lines().map(str::trim).filter(|line| !line.is_empty());
            let lines = lines.map(|line| {
                if line.starts_with('#') { format!("\n{line}\n") } else { line.to_owned() }
            });
            let text = literal(&Vec::from_iter(lines).join(" ")).replace("\"\n    \"", "");
            format!("static const char *{name} = {text};")
        };
        self.shared.sources().into_iter().map(declare).collect()
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        let mut settings = vec![
            ("target", self.target.name().replace('.', "") + "0"),
            ("members", self.members()),
            ("nap", "usleep(1000)".to_owned()),
            ("spins", SPINS.to_owned()),
        ];
        let has_callback = self.shared.scenario.sites.iter().any(|site| site.callback.is_some());
        settings.extend(has_callback.then(|| ("callbacks", String::new())));
        settings.extend((self.target > Version::V1_2).then(|| ("after_1_2", String::new())));
        settings
    }

    fn patience(&self) -> u32 {
        match self.shared.features().contains(&Feature::Compiler) {
            _ if self.shared.has_long_launch => 20,
            true => 10,
            false => 3,
        }
    }
}
