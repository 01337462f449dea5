//! Prints one OpenCL call as C, with the arguments that `tenure replay` gives it.
//!
//! C++ has no compound literals, so whatever an argument points to is a variable.

use super::OpenCl;
use crate::names::Pool;
use crate::text::{declaration, literal};
use tenure_model::Class;
use tenure_model::c::Role;
use tenure_scenario::{Operand, Site};
use tenure_staging::{Expr, Output, c_type};

/// What one kind of program writes for the arguments that are its own business.
pub(super) struct Spelling {
    /// Without it, a context has no properties.
    pub platform: Option<String>,
    pub device: String,
    /// The variables that get the call's code, and a query's number or handle. The call
    /// declares any that it needs and is not given.
    pub code: String,
    pub number: Option<String>,
    pub handle: Option<String>,
    pub function: String,
    pub user_data: String,
    pub long_spins: String,
    /// Whether `cl_image_desc` ends in a union, as it does from the headers of OpenCL 2.0 on.
    pub has_union: bool,
}

/// A variable that an argument points to.
#[derive(PartialEq, Eq)]
pub(super) struct Local {
    ty: String,
    name: String,
    /// What follows its name.
    rest: String,
}

/// The statements that declare these, with neighbours of one type together.
pub(super) fn declarations(locals: &[Local]) -> Vec<String> {
    let alike = |one: &Local, other: &Local| one.ty == other.ty && !one.ty.ends_with('*');
    let declare = |group: &[Local]| {
        let names = group.iter().map(|local| format!("{}{}", local.name, local.rest));
        declaration(&group[0].ty, &Vec::from_iter(names).join(", "))
    };
    locals.chunk_by(alike).map(declare).collect()
}

pub(super) struct Arguments<'a> {
    program: &'a OpenCl<'a>,
    site: &'a Site,
    spelling: &'a Spelling,
    pool: &'a Pool,
    /// Those in scope, to which the call adds its own.
    locals: &'a mut Vec<Local>,
    block: String,
}

impl<'a> Arguments<'a> {
    /// The arguments of the call at a site.
    pub fn of(
        program: &'a OpenCl<'a>,
        site: usize,
        spelling: &'a Spelling,
        pool: &'a Pool,
        locals: &'a mut Vec<Local>,
    ) -> Vec<String> {
        let (lowered, site) = (&program.lowered[site], &program.scenario.sites[site]);
        let mut printer = Arguments { program, site, spelling, pool, locals, block: String::new() };
        if !lowered.block.is_empty() {
            printer.block = printer.array("void *", "block", &lowered.block);
        }
        let roles = site.call.function.roles();
        lowered.args.iter().zip(roles).map(|(expr, role)| printer.argument(expr, role)).collect()
    }

    fn argument(&mut self, expr: &Expr, role: Role) -> String {
        let name = match role {
            Role::ContextProperties | Role::QueueProperties => "properties",
            Role::Partition => "partition",
            Role::SubBufferRegion | Role::Region => "region",
            Role::Origin | Role::HostOrigin => "origin",
            Role::TargetOrigin => "target_origin",
            Role::ImageFormat => "format",
            Role::ImageDescription => "description",
            Role::WorkSize => "work_size",
            Role::PitchOut => "pitch",
            Role::Pattern => "pattern",
            Role::Color => "color",
            Role::NativePlaces => "places",
            Role::Names => "header_names",
            Role::List(_) | Role::ExecInfo => "list",
            _ => "value",
        };
        match expr {
            _ if role == Role::ContextProperties && self.spelling.platform.is_none() => {
                "NULL".to_owned()
            }
            Expr::Array(ty, items) => match items[..] {
                [Expr::Handle(Operand::Variable(variable), _)]
                    if role == Role::ArgumentValue
                        || *ty == c_type(self.program.class_of(variable)) =>
                {
                    format!("&{}", self.program.names.variable(variable))
                }
                [Expr::FirstDevice] => format!("&{}", self.spelling.device),
                _ => self.array(ty, name, items),
            },
            // Two outputs of one call must not share a place.
            Expr::Zeros(ty, count) => self.declare(ty, name, format!("[{count}] = {{0}}")),
            Expr::Struct(ty, fields) => {
                let values = fields.iter().map(|field| match self.expr(&field.value) {
                    value if field.name == "buffer" && self.spelling.has_union => {
                        format!("{{{value}}}")
                    }
                    value => value,
                });
                let values = Vec::from_iter(values).join(", ");
                let value = if fields.len() > 1 { format!("{{{values}}}") } else { values };
                format!("&{}", self.constant(ty, name, format!(" = {value}")))
            }
            Expr::Out(output) => format!("&{}", self.output(*output)),
            _ => self.expr(expr),
        }
    }

    fn output(&mut self, output: Output) -> String {
        let (spelling, names) = (self.spelling, self.program.names);
        let (given, ty) = match output {
            Output::Code => return spelling.code.clone(),
            Output::Number => (spelling.number.clone(), "cl_int"),
            Output::Thread => (None, "pthread_t"),
            Output::Event => (self.site.event.map(|event| names.variable(event)), "cl_event"),
            Output::Handle(class) => {
                let variable = self.site.result.map(|result| names.variable(result));
                (variable.or(spelling.handle.clone()), c_type(Some(class)))
            }
        };
        given.unwrap_or_else(|| self.declare(ty, "unused", String::new()))
    }

    fn array(&mut self, ty: &str, name: &str, items: &[Expr]) -> String {
        let items = Vec::from_iter(items.iter().map(|item| self.expr(item))).join(", ");
        self.constant(ty, name, format!("[] = {{{items}}}"))
    }

    /// An earlier call's variable serves again if it has the same purpose and value.
    fn constant(&mut self, ty: &str, name: &str, rest: String) -> String {
        let is_same =
            |local: &&Local| local.ty == ty && local.rest == rest && local.name.starts_with(name);
        let earlier = self.locals.iter().find(is_same).map(|local| local.name.clone());
        earlier.unwrap_or_else(|| self.declare(ty, name, rest))
    }

    fn declare(&mut self, ty: &str, name: &str, rest: String) -> String {
        let name = self.pool.fresh(name);
        self.locals.push(Local { ty: ty.to_owned(), name: name.clone(), rest });
        name
    }

    fn expr(&self, expr: &Expr) -> String {
        let (program, spelling) = (self.program, self.spelling);
        match expr {
            Expr::Null => "NULL".to_owned(),
            Expr::Number(value) => value.to_string(),
            Expr::Named(name, _) => name.clone(),
            Expr::Handle(operand, class) => program.operand(*operand, *class),
            Expr::Within(start, offset) => {
                format!("(char *){} + {offset}", program.operand(*start, None))
            }
            Expr::Platform => {
                format!("(cl_context_properties){}", spelling.platform.as_deref().unwrap_or("0"))
            }
            Expr::FirstDevice => spelling.device.clone(),
            Expr::Text(text) => literal(text),
            Expr::Source { name, .. } => format!("&kernel_{name}"),
            // Never freed, since nothing here knows when the command is done with it.
            Expr::HostMemory(size) => format!("calloc(1, {size})"),
            Expr::LongSpins => spelling.long_spins.clone(),
            Expr::Function(_) => spelling.function.clone(),
            Expr::UserData if self.site.callback.is_none() => "NULL".to_owned(),
            Expr::UserData => spelling.user_data.clone(),
            Expr::InBlock(0) => self.block.clone(),
            Expr::InBlock(nth) => format!("&{}[{nth}]", self.block),
            Expr::Array(..) | Expr::Zeros(..) | Expr::Struct(..) | Expr::Out(_) => {
                unreachable!("only a whole argument points to something")
            }
        }
    }
}

impl OpenCl<'_> {
    /// With a cast, if the scenario passes the wrong type on purpose.
    pub(super) fn operand(&self, operand: Operand, class: Option<Class>) -> String {
        let cast = |name: &str| format!("({}){name}", c_type(class));
        match operand {
            Operand::Null => "NULL".to_owned(),
            Operand::Garbage => cast("garbage"),
            Operand::Variable(variable) => {
                let name = self.names.variable(variable);
                let fits = class.is_none() || self.class_of(variable) == class;
                if fits { name } else { cast(&name) }
            }
        }
    }
}
