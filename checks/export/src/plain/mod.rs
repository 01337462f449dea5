//! The short program that a person would write: one run, straight calls, and a test for each claim.
//!
//! The scenario's functions are written first. What they mention then decides where each variable
//! is declared, and which helpers and headers the program has.

mod claims;
mod condition;
mod helpers;
mod layout;
mod routines;
mod scope;

pub(crate) use claims::{Note, Test};
pub(crate) use condition::Condition;
pub(crate) use scope::{Function, Variable};

use crate::Options;
use crate::claims::Checks;
use crate::fabric::{self, Fabric};
use crate::names::{Names, Pool};
use crate::opencl::{self, OpenCl};
use helpers::Helpers;
use std::cell::RefCell;
use std::collections::BTreeMap;
use tenure_explore::ClaimStatus;
use tenure_model::Api;
use tenure_scenario::{Expected, Fact, Quantifier, Scenario, Subject};

/// It follows a call that is not checked, where the line has room.
pub(crate) const MAY_FAIL: &str = " /* It may fail. */";

/// One API's way of writing a plain program.
pub(crate) trait Dialect {
    /// The statements that open `main`, after those that guard against a crash and a hang.
    fn set_up(&self) -> Vec<String>;

    /// The statements of a call. It leaves what is [noted](Writer::noted) of it.
    fn call(&self, site: usize) -> Result<Vec<String>, String>;

    /// The function that runs a callback's statements. Those that have none may share one.
    fn callback(&self, routine: usize, body: Vec<String>) -> Option<Function>;

    /// A fact that only this API has.
    fn test(&self, fact: Fact) -> Option<Test>;

    /// The declarations that come before the functions.
    fn constants(&self) -> Vec<String> {
        Vec::new()
    }

    /// The flags and values that the helpers ask for.
    fn settings(&self) -> Vec<(&'static str, String)>;

    /// The seconds to wait for a callback. The whole run gets three times as many.
    fn patience(&self) -> u32;
}

/// What the parts of a program share while it is written.
pub(crate) struct Writer<'a> {
    pub scenario: &'a Scenario,
    pub names: &'a Names<'a>,
    pub checks: &'a Checks<'a>,
    pub pool: &'a Pool,
    variables: RefCell<Vec<Variable>>,
    notes: RefCell<BTreeMap<(Subject, Note), String>>,
    /// By site, whether it never fails in the model. By routine, whether it always runs.
    succeeds: Vec<ClaimStatus>,
    runs: Vec<ClaimStatus>,
}

impl Writer<'_> {
    pub fn declare(&self, variable: Variable) {
        self.variables.borrow_mut().push(variable);
    }

    /// Whether a failure of this call leaves the rest of the run without meaning.
    pub fn must_succeed(&self, site: usize) -> bool {
        let is_claimed = |fact| matches!(fact, Fact::Returns(claimed, _) if claimed == site);
        matches!(self.succeeds[site], ClaimStatus::Holds | ClaimStatus::Unknown)
            && !self.checks.facts().any(is_claimed)
    }

    /// The statement for a call that returns its code.
    pub fn statement(&self, site: usize, call: &str) -> String {
        match self.noted(Subject::Call(site), Note::Code) {
            Some(code) => format!("{code} = CALL({call});"),
            None if self.must_succeed(site) => format!("CHECK({call});"),
            None => format!("CALL({call});{MAY_FAIL}"),
        }
    }
}

pub(crate) fn source(
    scenario: &Scenario,
    checks: &Checks,
    options: &Options,
    library: &str,
) -> Result<String, String> {
    let is_opencl = scenario.version.api() == Api::OpenCl;
    let helpers =
        Helpers::new(if is_opencl { opencl::Plain::HELPERS } else { fabric::Plain::HELPERS });
    let pool = Pool::reserving(helpers.names());
    let names = Names::own(scenario, &pool);

    let sites = 0..scenario.sites.len();
    let fails = sites.map(|site| (Quantifier::Never, Fact::Returns(site, Expected::Error)));
    let routines = 0..scenario.routines.len();
    let runs = routines.map(|routine| (Quantifier::Always, Fact::Runs(Subject::Routine(routine))));
    let mut succeeds = checks.ask(fails.chain(runs));
    let runs = succeeds.split_off(scenario.sites.len());
    let (variables, notes) = Default::default();
    let writer =
        Writer { scenario, names: &names, checks, pool: &pool, variables, notes, succeeds, runs };

    let (code, usage) = if is_opencl {
        let shared = OpenCl::new(&names, checks, options)?;
        (writer.code(&opencl::Plain::new(&shared, &writer), &helpers)?, "")
    } else {
        let shared = Fabric::new(&names);
        let plain = fabric::Plain::new(&shared, &writer, options.provider.as_deref())?;
        (
            writer.code(&plain, &helpers)?,
            if options.provider.is_none() { " [PROVIDER]" } else { "" },
        )
    };
    let omitted = checks.omissions.len();
    let omitted =
        (omitted > 0).then(|| format!("{omitted} of the scenario's claims cannot be checked"));
    let cautions = Vec::from_iter(omitted.into_iter().chain(checks.cautions.iter().cloned()));
    let mut notes = Vec::from_iter(
        (!cautions.is_empty()).then(|| format!("Caution: {}.", cautions.join("; "))),
    );
    notes.push(format!(
        "cc this.c {library} -pthread && ./a.out{usage} # 0 is a pass, 1 a fault, 2 or 77 no answer"
    ));
    Ok(layout::page(&options.heading, &notes, &code))
}

impl Writer<'_> {
    /// The program's lines, of any length.
    fn code(&self, dialect: &impl Dialect, helpers: &Helpers) -> Result<Vec<String>, String> {
        let functions = self.functions(dialect)?;
        let mut own = dialect.constants();
        // A compiler would warn of a misuse that it can follow through a local.
        own.extend(scope::declare(functions, &self.variables.borrow(), self.checks.has_misuse));

        let mut settings = dialect.settings();
        settings.push(("deadline", (3 * dialect.patience()).to_string()));
        settings.push((self.meaning_of_a_hang(), String::new()));
        settings.extend(self.checks.has_misuse.then(|| ("misuse", String::new())));
        Ok([helpers.needed_by(&own, &settings), own].concat())
    }
}
