//! The parts of a full program that are the same for every API, and their order.

use crate::Options;
use crate::claims::Checks;
use crate::fabric::Fabric;
use crate::names::Names;
use crate::opencl::OpenCl;
use crate::text::{comment, literal};
use tenure_model::Api;
use tenure_scenario::{Action, Role, Scenario};

/// One API's way of writing a scenario.
pub(crate) trait Dialect {
    /// How to build the program and choose its driver.
    const USAGE: &str;
    /// What must come before and after the common declarations.
    const HEADERS: &str;
    const PRELUDE: &str;
    /// What the common plumbing calls: `set_up`, `clean_up`, `describe` and the like.
    const PLUMBING: &[&str];

    /// The scenario's constants and variables, and `check_features`.
    fn declarations(&self) -> String;

    /// A statement that makes the call and leaves its result in `code`.
    fn call(&self, site: usize) -> Result<String, String>;

    /// A statement that must come before a routine's own.
    fn prologue(&self, _routine: usize) -> Option<String> {
        None
    }
}

pub(crate) fn source(
    scenario: &Scenario,
    checks: &Checks,
    options: &Options,
) -> Result<String, String> {
    let names = Names::prefixed(scenario, &checks.watched());
    match scenario.version.api() {
        Api::OpenCl => write(&OpenCl::new(&names, checks, options)?, &names, checks, options),
        _ => write(&Fabric::new(&names), &names, checks, options),
    }
}

fn write<D: Dialect>(
    dialect: &D,
    names: &Names,
    checks: &Checks,
    options: &Options,
) -> Result<String, String> {
    let (marks, words): (Vec<String>, Vec<String>) =
        names.marks().map(|(mark, word)| (mark, literal(&word))).unzip();
    let is_defined = |&routine: &usize| {
        let routine = &names.scenario.routines[routine];
        !(routine.body.is_empty() && matches!(routine.role, Role::Callback { .. }))
    };
    let routines: Vec<usize> = (0..names.scenario.routines.len()).filter(is_defined).collect();
    let prototypes =
        routines.iter().map(|&routine| format!("static void {}(void);\n", names.body(routine)));

    let mut parts = vec![
        heading::<D>(checks, options),
        format!(
            "#ifndef RUNS\n#define RUNS {}\n#endif\n#ifndef PATIENCE\n#define PATIENCE 2\n#endif",
            options.runs
        ),
        format!(
            "#undef _GNU_SOURCE\n#define _GNU_SOURCE\n{}{}{}",
            D::HEADERS,
            include_str!("c/prelude.h"),
            D::PRELUDE
        ),
        "/* ---- The scenario ---- */".to_owned(),
        format!("enum {{ {}, MARKS }};", wrapped(&marks)),
        format!("static const char *const names[] = {{{}}};", wrapped(&words)),
        prototypes.collect(),
        dialect.declarations(),
    ];
    for routine in routines {
        parts.push(function(&names.body(routine), "void", &statements(dialect, names, routine)?));
    }
    parts.push(function("check_claims", "void", &checks.statements(names)));
    let plumbing =
        [&[include_str!("c/marks.c")], D::PLUMBING, &[include_str!("c/main.c")]].concat();
    let parts = parts.iter().map(String::as_str).chain(plumbing);
    Ok(parts.map(str::trim_end).collect::<Vec<_>>().join("\n\n") + "\n")
}

fn heading<D: Dialect>(checks: &Checks, options: &Options) -> String {
    let cautions: String =
        checks.all_cautions().iter().map(|caution| format!("Caution: {caution}.\n")).collect();
    let about = "\
The calls are in `run_main`, and what must be true of them is in `check_claims`.
It makes RUNS runs, each in a new process and with other delays. With -DRUNS=0 it
makes one in its own process, for a debugger. What has not come after PATIENCE
seconds counts as never coming.

Exit status: 0 no claim is broken, 1 one is, 2 no answer, 77 the driver lacks a feature.";
    let paragraphs = [options.heading.trim(), cautions.trim(), D::USAGE, about];
    comment(
        &Vec::from_iter(paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()))
            .join("\n\n"),
    )
}

fn statements(
    dialect: &impl Dialect,
    names: &Names,
    routine: usize,
) -> Result<Vec<String>, String> {
    let statement = |action| {
        Ok(match action {
            Action::Call(site) => {
                let call = dialect.call(site).map_err(|reason| {
                    format!("line {}: {reason}", names.scenario.sites[site].line)
                })?;
                names
                    .call_mark(site)
                    .map_or(format!("CALL({call});"), |mark| format!("WATCH({mark}, {call});"))
            }
            Action::Spawn(thread) => {
                format!("start({}, {});", names.mark(thread), names.body(thread))
            }
            Action::Join(other) | Action::Await(other) => format!("await({});", names.mark(other)),
        })
    };
    let body = names.scenario.routines[routine].body.iter().map(|step| statement(step.action));
    dialect.prologue(routine).map(Ok).into_iter().chain(body).collect()
}

pub(crate) fn function(name: &str, parameters: &str, statements: &[String]) -> String {
    let body: String = statements.iter().map(|statement| format!("    {statement}\n")).collect();
    format!("static void {name}({parameters}) {{\n{body}}}")
}

fn wrapped(items: &[String]) -> String {
    items.chunks(6).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n    ")
}
