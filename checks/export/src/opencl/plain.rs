//! An OpenCL scenario's part of a plain program.

use super::arguments::{Arguments, Local, Spelling, declarations};
use super::{OpenCl, Signature, lacking_codes, query_of};
use crate::plain::{Condition, Dialect, Function, MAY_FAIL, Note, Test, Variable, Writer};
use crate::text::literal;
use std::cell::RefCell;
use std::collections::BTreeMap;
use tenure_model::c::{Returns, Role};
use tenure_model::{Effect, Handle, Info, Kind, Operation, Param, Stage, Version};
use tenure_scenario::{Expected, Fact, Host, Site, Subject};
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
    pub const HELPERS: &'static str = include_str!("plain.c");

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

    fn with_driver(&self, index: usize, result: Option<String>) -> Vec<String> {
        let (writer, names, site) =
            (self.writer, self.shared.names, &self.shared.scenario.sites[index]);
        let (subject, function) = (Subject::Call(index), site.call.function);
        let until = site.call.number(Param::Until).map(Stage::describe);
        let number = until.as_ref().map(|_| writer.note(subject, Note::Number));
        let code = writer.noted(subject, Note::Code);
        let spelling = Spelling {
            // A context's devices say which platform it is on.
            platform: (function != tenure_model::Function::CreateContext)
                .then(|| self.platform.clone()),
            device: self.device.clone(),
            code: code.clone().unwrap_or("err".to_owned()),
            number: writer.noted(subject, Note::Number),
            handle: writer.noted(subject, Note::Handle),
            function: site.callback.map(|routine| self.function_of(routine)).unwrap_or_default(),
            user_data: match site.callback.filter(|&routine| !self.is_idle(routine)) {
                Some(routine) => format!("&{}", names.mark(routine)),
                None => "NULL".to_owned(),
            },
            long_spins: "&long_spins".to_owned(),
            has_union: self.target >= Version::V2_0,
        };
        let mut all = self.locals.borrow_mut();
        let locals = all.entry(site.routine).or_default();
        let known = locals.len();
        let arguments = Arguments::of(self.shared, index, &spelling, writer.pool, locals);
        let mut lines =
            Vec::from_iter(declarations(&locals[known..]).into_iter().map(|line| line + ";"));
        let call = format!("{function}({})", arguments.join(", "));

        let assign = |result: &Option<String>| {
            result.as_ref().map(|result| format!("{result} = ")).unwrap_or_default()
        };
        let must_succeed = writer.must_succeed(index);
        match (function.returns(), until.zip(number)) {
            (_, Some((until, number))) => {
                // Statuses count down.
                let is_early = Condition::less(&until, &number);
                let succeeds = code.as_ref().map(|code| !Condition::is(code));
                let statement = match &code {
                    Some(code) => format!("{code} = CALL({call})"),
                    None => format!("CHECK({call})"),
                };
                let again = Condition::all(succeeds.into_iter().chain([is_early]));
                lines.extend([
                    "do {".to_owned(),
                    format!("    {statement};"),
                    format!("}} while ({again} && !usleep(1000));"),
                ]);
            }
            (Returns::Code, _) => lines.push(writer.statement(index, &call)),
            (Returns::Nothing, _) => {
                lines.push(format!("CALL({call});"));
                lines.extend(code.iter().map(|code| format!("{code} = CL_SUCCESS;")));
            }
            _ if function.roles().any(|role| role == Role::CodeOut) => {
                let remark = if must_succeed || code.is_some() { "" } else { MAY_FAIL };
                lines.push(format!("{}CALL({call});{remark}", assign(&result)));
                lines.extend(must_succeed.then(|| "check(err);".to_owned()));
            }
            _ => {
                let result = result.unwrap_or_else(|| writer.note(subject, Note::Handle));
                let lack = self.shared.lowered[index].code_if_null.expect("it reports no code");
                lines.push(format!("{result} = CALL({call});"));
                let outcome = format!("{result} ? CL_SUCCESS : {lack}");
                lines.extend(code.iter().map(|code| format!("{code} = {outcome};")));
                lines.extend(must_succeed.then(|| format!("check({outcome});")));
            }
        }
        if let Some(code) = code {
            let lacks = lacking_codes(self.shared.scenario, site).into_iter();
            let is_lacking =
                Condition::any(lacks.map(|lack| Condition::equal(&code, &lack.to_string())));
            let skip = format!("if ({is_lacking}) STOP(77, \"SKIP: it needs {function}\\n\");");
            lines.extend((is_lacking != Condition::FALSE).then_some(skip));
        }
        lines
    }

    /// Whether a callback does nothing, and nothing asks whether it has come.
    fn is_idle(&self, routine: usize) -> bool {
        let is_named =
            |fact: Fact| fact.subjects().any(|subject| subject == Subject::Routine(routine));
        self.shared.scenario.routines[routine].body.is_empty()
            && !self.writer.is_awaited(routine)
            && !self.writer.checks.facts().any(is_named)
    }

    /// Callbacks that only take note of their call share a function.
    fn function_of(&self, routine: usize) -> String {
        match self.shared.scenario.registration_of(routine) {
            _ if self.is_idle(routine) => self.shared.names.body(routine),
            Some(site) if !self.writer.counts_on_entry(routine) => {
                Signature::of(site).name().to_owned()
            }
            _ => self.shared.names.body(routine),
        }
    }

    /// Whether some callback with the same function as this one has such a fact.
    fn is_asked(&self, routine: usize, about: impl Fn(Fact) -> Option<usize>) -> bool {
        let mut others = self.writer.checks.facts().filter_map(about);
        others.any(|other| {
            self.writer.is_callback(other) && self.function_of(other) == self.function_of(routine)
        })
    }
}

/// A field of a callback's record.
struct Field {
    ty: &'static str,
    name: &'static str,
    value: &'static str,
    /// The callback of which a fact needs it.
    needed_by: fn(Fact) -> Option<usize>,
}

const FIELDS: [Field; 6] = [
    Field {
        ty: "cl_int ",
        name: "status",
        value: "passed_status",
        needed_by: |fact| if let Fact::Gets(routine, _) = fact { Some(routine) } else { None },
    },
    Field {
        ty: "void *",
        name: "given",
        value: "passed",
        needed_by: |fact| if let Fact::Given(routine, _) = fact { Some(routine) } else { None },
    },
    Field {
        ty: "const char *",
        name: "thread",
        value: "thread_name",
        needed_by: |fact| {
            if let Fact::On(routine, Host::Thread(_) | Host::Driver) = fact {
                Some(routine)
            } else {
                None
            }
        },
    },
    Field {
        ty: "pthread_t ",
        name: "id",
        value: "pthread_self()",
        needed_by: |fact| {
            if let Fact::On(routine, Host::Queue(_)) = fact { Some(routine) } else { None }
        },
    },
    Field {
        ty: "int ",
        name: "began",
        value: "tick()",
        needed_by: |fact| {
            if let Fact::Before(_, Subject::Routine(routine)) = fact { Some(routine) } else { None }
        },
    },
    Field {
        ty: "volatile int ",
        name: "ended",
        value: "tick()",
        needed_by: |fact| {
            if let Fact::Before(Subject::Routine(routine), _) = fact { Some(routine) } else { None }
        },
    },
];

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

    fn call(&self, index: usize) -> Result<Vec<String>, String> {
        let (site, subject) = (&self.shared.scenario.sites[index], Subject::Call(index));
        let result = site.result.map(|result| self.shared.names.variable(result));
        let own_result =
            || result.clone().unwrap_or_else(|| self.writer.note(subject, Note::Handle));
        let mut lines = match (site.call.function.operation(), site.call.number(Param::Index)) {
            (Operation::Discover(kind), Some(nth @ 1..)) => match &result {
                Some(result) => self.find(kind, self.shared.device_at(nth as usize), result),
                None => Vec::new(),
            },
            (Operation::Discover(kind), _) => {
                let found = if kind == Kind::Platform { &self.platform } else { &self.device };
                let other = result.iter().filter(|&result| result != found);
                other.map(|result| format!("{result} = {found};")).collect()
            }
            (Operation::Create(Kind::HostMemory), _) => {
                vec![self.shared.without_driver(site, &own_result()) + ";"]
            }
            (Operation::Touch, _) => vec![self.shared.without_driver(site, "") + ";"],
            _ => {
                let mut lines = self.with_driver(index, result.clone());
                if let Some((thread, queue)) = self.writer.noted(subject, Note::Thread).zip(result)
                {
                    let query = format!("{:#x}", Info::QueueThread.number());
                    lines.push(format!("CHECK(clGetCommandQueueInfo({queue}, {query}, sizeof(pthread_t), &{thread}, NULL));"));
                }
                return Ok(lines);
            }
        };
        lines.extend(
            self.writer.noted(subject, Note::Code).map(|code| format!("{code} = CL_SUCCESS;")),
        );
        Ok(lines)
    }

    fn callback(&self, routine: usize, body: Vec<String>) -> Option<Function> {
        let site = self.shared.scenario.registration_of(routine)?;
        let (name, signature) = (self.function_of(routine), Signature::of(site));
        let parameters = match signature {
            Signature::Event => "cl_event passed, cl_int passed_status, ",
            Signature::Error => "const char *text, const void *info, size_t size, ",
            Signature::SvmFree => "cl_command_queue passed, cl_uint count, void **pointers, ",
            Signature::Program => "cl_program passed, ",
            Signature::Context => "cl_context passed, ",
            Signature::Memory => "cl_mem passed, ",
            Signature::NativeKernel => "",
        };
        if self.is_idle(routine) {
            let parameters = parameters.replace("passed_", "").replace("passed", "object");
            let signature = format!("static void CL_CALLBACK {name}({parameters}void *data)");
            return Some(Function { name, signature, lines: Vec::new() });
        }

        let mut lines = vec![match signature {
            Signature::NativeKernel => "Callback *self = *(Callback **)user_data;".to_owned(),
            _ => "Callback *self = (Callback *)user_data;".to_owned(),
        }];
        let counts_on_entry = self.writer.counts_on_entry(routine);
        let [fields @ .., ended] = &FIELDS;
        let keep = |field: &Field| format!("self->{} = {};", field.name, field.value);
        let count = "__sync_fetch_and_add(&self->calls, 1)";
        // Only the first call does the work.
        lines.extend(counts_on_entry.then(|| format!("if ({count}) return;")));
        lines.extend(
            fields.iter().filter(|field| self.is_asked(routine, field.needed_by)).map(keep),
        );
        // A link's callback can use the new program before the call has returned it.
        let linked =
            site.result.filter(|_| site.call.function.has(Effect::Links) && counts_on_entry);
        lines.extend(
            linked.map(|program| format!("{} = passed;", self.shared.names.variable(program))),
        );
        lines.extend(body);
        lines.extend(
            (counts_on_entry || self.is_asked(routine, ended.needed_by)).then(|| keep(ended)),
        );
        lines.extend((!counts_on_entry).then(|| format!("{count};")));

        // No variable of the scenario's may be hidden.
        let own = |parameters: String, name| {
            parameters.replace(&format!("{name},"), &format!("passed_{name},"))
        };
        let parameters = ["text", "info", "size", "count", "pointers"]
            .into_iter()
            .fold(parameters.to_owned(), own);
        let signature = format!("static void CL_CALLBACK {name}({parameters}void *user_data)");
        Some(Function { name, signature, lines })
    }

    fn test(&self, fact: Fact) -> Option<Test> {
        let (writer, callback) = (self.writer, fact.subjects().next()?);
        let Subject::Routine(routine) = callback else { return None };
        let (record, title, ran) =
            (writer.names.mark(routine), writer.title(callback), writer.ran(callback));
        Some(match fact {
            Fact::Gets(_, expected) => {
                let status = format!("{record}.status");
                let holds = match expected {
                    Expected::Error => Condition::less(&status, "0"),
                    _ => Condition::equal(
                        &status,
                        &writer.checks.value(expected, Some(Info::EventStatus))?,
                    ),
                };
                ran.and(holds).seeing(format!("{title} got status %d"), &status)
            }
            Fact::Given(_, object) => writer.is_handle(
                ran,
                &format!("{title} was given"),
                &format!("{record}.given"),
                Handle::Of(object),
            )?,
            Fact::On(_, Host::Queue(queue)) => {
                let thread = writer.note(Subject::Call(writer.checks.maker(queue)?), Note::Thread);
                let is_same = format!("pthread_equal({record}.id, {thread})");
                ran.and(Condition::is(&is_same))
                    .seeing("on that queue's thread: %d".to_owned(), &is_same)
            }
            _ => return None,
        })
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
        let routines = (0..self.shared.scenario.routines.len())
            .filter(|&routine| self.writer.is_callback(routine) && !self.is_idle(routine));
        let is_kept = |field: &&Field| {
            routines.clone().any(|routine| {
                self.is_asked(routine, field.needed_by)
                    || field.name == "ended" && self.writer.counts_on_entry(routine)
            })
        };
        let fields =
            FIELDS.iter().filter(is_kept).map(|field| format!(" {}{};", field.ty, field.name));
        let mut settings = vec![
            ("target", self.target.name().replace('.', "") + "0"),
            ("members", format!("volatile int calls;{}", String::from_iter(fields))),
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
