//! Prints one OpenCL call as C, with the arguments that `tenure replay` gives it.

use super::OpenCl;
use crate::text::literal;
use tenure_model::c::{Callback, Returns};
use tenure_model::{
    Class, Code, Excuse, Function, Kind, Operation, Param, Semantics, Stage, Type, Version,
};
use tenure_scenario::{Operand, Site};
use tenure_staging::{Expr, Field, Lowered, Output, Trampoline, c_type};

/// What starts a further line of a statement, and of a call's arguments.
const NEW_LINE: &str = "\n         ";
const CONTINUED: &str = "\n             ";
/// How much of a call's arguments goes on one line.
const WIDTH: usize = 80;

pub(super) struct Printer<'a> {
    program: &'a OpenCl<'a>,
    index: usize,
    site: &'a Site,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a OpenCl<'a>, index: usize) -> Printer<'a> {
        Printer { program, index, site: &program.scenario.sites[index] }
    }

    pub fn statement(&self) -> String {
        let (names, call) = (self.program.names, &self.site.call);
        let mut parts = vec![match call.function.operation() {
            Operation::Discover(kind) => self.discovery(kind),
            Operation::Create(Kind::HostMemory) | Operation::Touch => self.without_driver(),
            _ => self.call(&self.program.lowered[self.index]),
        }];
        parts.extend(self.feature_check());
        if let Some(mark) = names.call_mark(self.index) {
            let made = self.site.event.or(self.site.result).map(|made| names.variable(made));
            parts.extend(made.as_ref().map(|made| format!("handle = {made}")));
            let queue = made.filter(|_| self.program.checks.needs_thread_of(self.index));
            parts.extend(queue.map(|queue| format!("note_queue_thread({mark}, {queue})")));
        }
        parts.join(&format!(";{NEW_LINE}"))
    }

    /// Gives up if the call's code says that the driver lacks a feature which no query shows.
    fn feature_check(&self) -> Option<String> {
        let call = &self.site.call;
        let registers = matches!(
            call.function.operation(),
            Operation::SetDestructor | Operation::SetEventCallback
        );
        let creates = matches!(call.function, Function::CreateSubDevices | Function::CreateImage);
        let is_lack = |code: &Code| {
            let excuse = |version| Excuse::of(call, *code, &Semantics::new(version));
            (Version::ALL.iter().filter(|&&version| version >= self.program.scenario.version))
                .any(|&version| excuse(version) == Some(Excuse::Feature))
        };
        let codes = Code::NAMED.iter().map(|&(_, code)| code).filter(is_lack);
        let tests: Vec<String> = codes.map(|code| format!("code != {}", code.0)).collect();
        ((registers || creates) && !tests.is_empty())
            .then(|| format!("require({}, \"{}\")", tests.join(" && "), call.function))
    }

    fn discovery(&self, kind: Kind) -> String {
        let found = match kind {
            Kind::Platform => "platform".to_owned(),
            _ => format!("nth_device({})", self.site.call.number(Param::Index).unwrap_or(0)),
        };
        format!("{} = {found}; code = CL_SUCCESS", self.result())
    }

    /// The host reads or writes the first of its bytes.
    fn without_driver(&self) -> String {
        let call = &self.site.call;
        let memory = call.first_handle().map_or(String::new(), |&host| self.operand(host, None));
        let start = call.region(Param::Bytes).map_or(0, |bytes| bytes.start);
        let statement = match call.function {
            Function::Malloc => {
                format!("{} = aligned_alloc(4096, {})", self.result(), self.program.allocation_size)
            }
            Function::Free => format!("free({memory})"),
            Function::HostRead => format!("(void)((volatile char *){memory})[{start}]"),
            _ => format!("((volatile char *){memory})[{start}] = 1"),
        };
        format!("{statement}; code = CL_SUCCESS")
    }

    fn call(&self, lowered: &Lowered) -> String {
        let function = self.site.call.function;
        let call = format!("{function}({})", self.all(&lowered.args));
        let result = self.result();
        let statement = match (function.returns(), lowered.code_if_null) {
            (_, Some(code)) => format!("code = ({result} = {call}) ? CL_SUCCESS : {code}"),
            (Returns::Code, _) => format!("code = {call}"),
            (Returns::Nothing, _) => format!("{call}; code = CL_SUCCESS"),
            (Returns::Pointer | Returns::Function, _) => format!("{result} = {call}"),
        };
        match self.site.call.number(Param::Until).map(Stage::describe) {
            Some(until) => format!(
                "do {statement};{NEW_LINE}while (code == CL_SUCCESS && number > {until} && nap())"
            ),
            None if lowered.block.is_empty() => statement,
            None => {
                format!("void *block[] = {{{}}};{NEW_LINE}{statement}", self.all(&lowered.block))
            }
        }
    }

    /// Where the handle that the call gives goes.
    fn result(&self) -> String {
        self.site.result.map_or("handle".to_owned(), |made| self.program.names.variable(made))
    }

    fn all(&self, items: &[Expr]) -> String {
        separated(items.iter().map(|item| self.expr(item)))
    }

    fn expr(&self, expr: &Expr) -> String {
        let names = self.program.names;
        match expr {
            Expr::Null => "NULL".to_owned(),
            Expr::Number(value) => value.to_string(),
            Expr::Named(name, _) => name.clone(),
            Expr::Handle(operand, class) => self.operand(*operand, *class),
            Expr::Within(start, offset) => {
                format!("(char *){} + {offset}", self.operand(*start, None))
            }
            Expr::Platform => "(cl_context_properties)platform".to_owned(),
            Expr::FirstDevice => "device".to_owned(),
            Expr::Array(ty, items) => format!("({ty}[]){{{}}}", self.all(items)),
            Expr::Zeros(ty, count) => format!("({ty}[{count}]){{0}}"),
            Expr::Struct(ty, fields) => {
                format!(
                    "&({ty}){{{}}}",
                    separated(fields.iter().filter_map(|field| self.field(field)))
                )
            }
            Expr::Text(text) => literal(text),
            Expr::Source { name, .. } => format!("&{name}"),
            Expr::HostMemory(size) => format!("host_bytes({size})"),
            Expr::LongSpins => "long_launch(&long_spins)".to_owned(),
            Expr::Function(kind) => self.trampoline(*kind).to_owned(),
            Expr::UserData => self.site.callback.map_or("NULL".to_owned(), |routine| {
                format!("calling({}, {})", names.mark(routine), names.optional_body(routine))
            }),
            Expr::InBlock(nth) => format!("&block[{nth}]"),
            Expr::Out(Output::Code) => "&code".to_owned(),
            Expr::Out(Output::Number) => "&number".to_owned(),
            Expr::Out(Output::Thread) => "&(pthread_t){0}".to_owned(),
            Expr::Out(Output::Event) => match self.site.event {
                Some(variable) => format!("&{}", names.variable(variable)),
                None => "&(cl_event){0}".to_owned(),
            },
            Expr::Out(Output::Handle(class)) => match self.site.result {
                Some(_) => format!("&{}", self.result()),
                None => format!("({} *)&handle", c_type(Some(*class))),
            },
        }
    }

    /// C fills in the fields that are zero.
    fn field(&self, field: &Field) -> Option<String> {
        match (field.name, self.expr(&field.value)) {
            ("", value) => Some(value),
            (_, value) if value == "0" || value == "NULL" => None,
            (name, value) => Some(format!(".{name} = {value}")),
        }
    }

    /// With a cast, if the scenario passes the wrong type on purpose.
    fn operand(&self, operand: Operand, class: Option<Class>) -> String {
        let cast = |name: &str| format!("({}){name}", c_type(class));
        match operand {
            Operand::Null => "NULL".to_owned(),
            Operand::Garbage => cast("garbage"),
            Operand::Variable(variable) => {
                let name = self.program.names.variable(variable);
                let fits = class.is_none() || self.program.class_of(variable) == class;
                if fits { name } else { cast(&name) }
            }
        }
    }

    fn trampoline(&self, kind: Trampoline) -> &'static str {
        let subject = self.site.call.function.required().first().map(|param| param.ty());
        match (kind, subject) {
            (Trampoline::NativeKernel, _) => "on_native_kernel",
            (Trampoline::Callback(Callback::Event), _) => "on_event",
            (Trampoline::Callback(Callback::Error), _) => "on_error",
            (Trampoline::Callback(Callback::SvmFree), _) => "on_svm_free",
            (Trampoline::Callback(Callback::Build), _) => "on_program",
            (_, Some(Type::Handle(Class::Context))) => "on_context",
            (_, Some(Type::Handle(Class::Program))) => "on_program",
            (Trampoline::Callback(Callback::Destructor), _) => "on_memory",
        }
    }
}

/// With commas between them, and a new line where one grows long.
fn separated(items: impl Iterator<Item = String>) -> String {
    let join = |text: String, item: String| {
        let line = text.len() - text.rfind(CONTINUED).map_or(0, |at| at + CONTINUED.len());
        let gap = if line + item.len() > WIDTH { CONTINUED } else { " " };
        format!("{text},{gap}{item}")
    };
    items.reduce(join).unwrap_or_default()
}
